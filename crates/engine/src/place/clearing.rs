//! Makes room for a gang by taking charges out of its way, the cheapest first. The caller sets the prices:
//! how long a pod may yet run, or what its eviction would lose.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;

use super::descent::Descent;
use super::openings::{self, Opening, Openings};
use super::pricing::Clearing;
use super::scope::Scope;
use super::supply::{NodeOffer, Supply};
use super::tree::Tree;
use super::{Gang, Placement, PodSet, fill, place};
use crate::ledger::{ChargeId, Ledger, NodeId, WORK_PER_CHARGE};
use crate::model::{Access, Effort, Relations};
use crate::rules::{self, PoolChoice, volume_binding};

/// Room that is had by clearing. Only amounts count here, so the pods that it charges are stand-ins.
#[derive(Clone)]
struct PricedRoom<C: Clearing> {
    clearing: C,
    stand_ins: Vec<ChargeId>,

    /// The nodes that have been priced.
    cheapest_first: Vec<NodeId>,
}

/// Releases charges, and charges the pod sets. Call it inside a transaction.
pub fn make_room<C: Clearing>(
    ledger: &mut Ledger,
    gang: &Gang,
    sets: &[PodSet],
    clearing: &mut C,
) -> Option<Placement> {
    // Each pod is charged twice, and each time that is taken back.
    let pods: usize = sets.iter().map(|set| set.count as usize).sum();
    if !ledger.work().affords(Effort::Members, pods * WORK_PER_CHARGE * 4) {
        return None;
    }
    let (tree, (stand_ins, cheapest_first)) = (Tree::new(gang, sets), Default::default());
    let supply = PricedRoom { clearing: clearing.clone(), stand_ins, cheapest_first };
    let mut descent = Descent::new(ledger, gang, &tree, supply);
    // Branches that differ may fit in a way that the descent has missed.
    let is_conclusive = tree.inner_levels().is_empty() || is_uniform(&tree);
    if descent.run(ledger).is_none() && is_conclusive {
        return None;
    }
    let PricedRoom { stand_ins, mut cheapest_first, .. } = descent.supply;
    *clearing = descent.supply.clearing;

    // Where another rule objects, ever more nodes are emptied.
    let (mut emptied, mut next, mut all) = (0, stand_ins.len().max(1), FixedBitSet::new());
    ledger.release_all(&stand_ins);
    by_shape(sets).iter().for_each(|set| all.union_with(&usable(ledger, gang, set)));
    cheapest_first.extend(all.ones().map(NodeId));
    if sets.iter().any(|set| may_be_hindered_from_afar(ledger, set)) {
        cheapest_first.extend(ledger.nodes().ids().filter(|id| !all.contains(id.0)));
    }
    loop {
        if let Some(slots) = place(ledger, gang, sets) {
            return Some(slots);
        }
        if ledger.work().is_spent() {
            return None;
        }
        for &node in cheapest_first.get(emptied..).filter(|rest| !rest.is_empty())?.iter().take(next) {
            for id in ledger.nodes().get(node).charges.clone() {
                if ledger.nodes().get(node).charges.contains(&id) && clearing.price(ledger, id).is_some() {
                    clearing.clear(ledger, id);
                }
            }
        }
        (emptied, next) = (emptied + next, next * 4);
    }
}

/// Whether the tree's pod sets are segments of one rule that ask for the same, and are free to go to any domain.
fn is_uniform(tree: &Tree) -> bool {
    let mut of_segments = tree.inner_levels().into_iter().filter(|(level, _)| level.rule.is_some());
    let (Some((level, _)), None, Some(first)) = (of_segments.next(), of_segments.next(), tree.sets.first())
    else {
        return false;
    };
    level.branches.len() == tree.sets.len()
        && level.branches.iter().all(|branch| branch.occupied.is_empty())
        && tree.sets.iter().all(|set| (set.count, &set.shape) == (first.count, &first.shape))
}

/// One pod set for each shape: first those with GPUs, and then the most numerous.
fn by_shape(sets: &[PodSet]) -> Vec<PodSet> {
    let mut by_shape = BTreeMap::new();
    for set in sets {
        by_shape.entry(&set.shape).or_insert_with(|| PodSet { count: 0, ..set.clone() }).count += set.count;
    }
    let mut merged: Vec<_> = by_shape.into_values().collect();
    merged.sort_by_key(|set| Reverse((set.shape.requests.accelerator().is_some(), set.count)));
    merged
}

fn usable(ledger: &mut Ledger, gang: &Gang, set: &PodSet) -> FixedBitSet {
    let mut usable = ledger.nodes_mut().eligible(&set.shape.constraints).all.clone();
    gang.within.iter().for_each(|within| usable.intersect_with(within));
    usable.difference_with(&gang.access.closed);
    if gang.pools == PoolChoice::ANY || set.shape.requests.accelerator().is_none() {
        return usable;
    }
    usable
        .ones()
        .filter(|id| ledger.nodes().check(NodeId(*id)).is_some_and(|it| gang.pools.allows(it)))
        .collect()
}

/// Whether a pod on a node that the set cannot use may be in its way: by anti-affinity, or by having its volume or device.
fn may_be_hindered_from_afar(ledger: &Ledger, PodSet { shape, occupant, .. }: &PodSet) -> bool {
    let identity = &occupant.identity;
    !shape.relations.anti_affinity.is_empty()
        || !identity.mounts.is_empty()
        || identity.device_claims.is_some()
        || ledger.peers().anti_affinity_terms(identity, ledger.work()).next().is_some()
}

/// Whether nothing on one node bears on whether the set's pods fit on another. Their layout is not looked at.
pub fn is_judged_node_by_node(ledger: &Ledger, PodSet { shape, occupant, .. }: &PodSet) -> bool {
    let (identity, Relations { affinity, anti_affinity, spread, .. }) =
        (&occupant.identity, &*shape.relations);
    affinity.is_empty()
        && anti_affinity.is_empty()
        && spread.is_empty()
        && identity.device_claims.is_none()
        && shape.devices.is_empty()
        && !ledger.devices().may_serve(&shape.requests)
        && !volume_binding::is_undecided(ledger.storage(), identity)
        && ledger.storage().claims_of(identity).all(|(_, claim)| !claim.asks.access.contains(&Access::OnePod))
        && ledger.peers().anti_affinity_terms(identity, ledger.work()).next().is_none()
}

impl<C: Clearing> Supply for PricedRoom<C> {
    type Price = C::Price;
    const IS_FREE: bool = false;

    fn offers(
        &self,
        ledger: &mut Ledger,
        gang: &Gang,
        (set, most): (&PodSet, u32),
        nodes: impl Iterator<Item = NodeId>,
    ) -> Vec<NodeOffer<C::Price>> {
        let (usable, most) = (usable(ledger, gang, set), most.min(rules::most_per_node(&gang.incoming(set))));
        let offer = |node: NodeId| {
            let mut found = Vec::new();
            if usable.contains(node.0) {
                let most = most.min(openings::when_empty(ledger, node, &set.shape));
                openings::open_up(ledger, node, &gang.incoming(set), most, &self.clearing, &mut found);
            }
            NodeOffer {
                room: found.len() as u32,
                prices: found.into_iter().map(|opening| opening.price).collect(),
            }
        };
        nodes.map(offer).collect()
    }

    fn charge(
        &mut self,
        ledger: &mut Ledger,
        gang: &Gang,
        (_, sets): (usize, &[PodSet]),
        scope: &Scope,
    ) -> Option<()> {
        for (index, set) in by_shape(sets).iter().enumerate() {
            let mut usable = usable(ledger, gang, set);
            scope.within.iter().for_each(|within| usable.intersect_with(within));
            let mut openings =
                Openings::find(ledger, (gang.incoming(set), set.count), usable.clone(), &self.clearing);
            if index == 0 {
                if openings.priced.len() < set.count as usize {
                    return None;
                }
                self.clearing
                    .note_prices(openings.priced.iter().map(|opening| (opening.price, opening.node)));
            }
            self.take(ledger, gang, set, &mut openings, &usable);
            self.cheapest_first.extend(openings.into_nodes());
        }
        Some(())
    }
}

impl<C: Clearing> PricedRoom<C> {
    /// Clears the cheapest openings, and charges as much of the pod set as they hold.
    fn take(
        &mut self,
        ledger: &mut Ledger,
        gang: &Gang,
        set: &PodSet,
        openings: &mut Openings<C::Price>,
        usable: &FixedBitSet,
    ) {
        let (mut left, mut taken) = (set.count, BTreeMap::new());
        let most_per_node = rules::most_per_node(&gang.incoming(set));
        while left > 0
            && !ledger.work().is_spent()
            && let Some(Opening { node, mut obstacles, .. }) = openings.next(ledger, &self.clearing)
        {
            self.cheapest_first.push(node);
            obstacles.retain(|id| ledger.nodes().get(node).charges.contains(id));
            if obstacles.len() > 1 && !self.clearing.may_clear_all(ledger, &obstacles) {
                continue;
            }
            let has_room = |ledger: &Ledger, node| {
                ledger.nodes().get(node).holds(&set.shape) > 0
                    && gang.incoming(set).free_on(ledger, node).holds(&set.shape.requests) > 0
            };
            let mut freed = vec![node];
            for id in obstacles {
                if !has_room(ledger, node) && ledger.nodes().get(node).charges.contains(&id) {
                    freed.extend(self.clearing.clear(ledger, id));
                }
            }
            // What goes with a charge may leave room elsewhere, which then costs nothing.
            for node in freed.into_iter().filter(|node| usable.contains(node.0)) {
                let taken = taken.entry(node).or_insert(0);
                while left > 0 && *taken < most_per_node && has_room(ledger, node) {
                    self.stand_ins.push(fill::charge_on(ledger, gang, set, node));
                    (left, *taken) = (left - 1, *taken + 1);
                }
            }
        }
    }
}
