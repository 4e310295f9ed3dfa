//! Makes room for a gang by taking charges out of its way, the cheapest first. The caller sets the prices:
//! how long a pod may yet run, or what its eviction would lose.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Add;

use fixedbitset::FixedBitSet;

use super::card_plan::CardPlan;
use super::{Gang, Placement, PodSet, fill, packing, place};
use crate::ledger::{ChargeId, Ledger, NodeId, WORK_PER_CHARGE};
use crate::model::{Effort, Name, Shape};
use crate::rules::{self, PoolChoice};

pub trait Clearing {
    type Price: Copy + Ord + Default + Add<Output = Self::Price>;
    /// With enough to choose from, only so many nodes are priced, the emptiest.
    const NODES_PRICED: usize;

    /// `None` if the charge must stay.
    fn price(&self, ledger: &Ledger, id: ChargeId) -> Option<Self::Price>;

    /// Whether the charges may all go, one after another.
    fn may_clear_all(&self, _ledger: &mut Ledger, _ids: &[ChargeId]) -> bool {
        true
    }

    /// Releases the charge, if it may, and whatever must go with it. Returns the nodes that those were on.
    fn clear(&mut self, ledger: &mut Ledger, id: ChargeId) -> Vec<NodeId>;
}

/// Room for one more pod on a node, once the obstacles are gone.
struct Opening<P> {
    price: P,
    node: NodeId,
    obstacles: Vec<ChargeId>,
}

/// Releases charges, and charges the pod sets. Also returns the highest price of room for one pod.
/// Call it inside a transaction.
pub fn make_room<C: Clearing>(
    ledger: &mut Ledger,
    gang: &Gang,
    sets: &[PodSet],
    clearing: &mut C,
) -> Option<(Placement, C::Price)> {
    // Each pod is charged twice, and each time that is taken back.
    let pods: usize = sets.iter().map(|set| set.count as usize).sum();
    if !ledger.work().affords(Effort::Members, pods * WORK_PER_CHARGE * 4) {
        return None;
    }
    let mut by_shape = BTreeMap::new();
    for set in sets {
        by_shape.entry(&set.shape).or_insert_with(|| PodSet { count: 0, ..set.clone() }).count += set.count;
    }
    let mut merged: Vec<_> = by_shape.into_values().collect();
    merged.sort_by_key(|set| Reverse((set.shape.requests.accelerator().is_some(), set.count)));

    let (mut domain, mut stand_ins, mut dearest) = (None, Vec::new(), C::Price::default());
    let (mut cheapest_first, mut all) = (Vec::new(), FixedBitSet::new());
    for set in &merged {
        let mut usable = ledger.nodes_mut().eligible(&set.shape.constraints).all.clone();
        gang.within.iter().for_each(|within| usable.intersect_with(within));
        if gang.pools != PoolChoice::ANY && set.shape.requests.accelerator().is_some() {
            let is_chosen =
                |id: &usize| ledger.nodes().check(NodeId(*id)).is_some_and(|it| gang.pools.allows(it));
            usable = usable.ones().filter(is_chosen).collect();
        }
        all.union_with(&usable);
        domain.iter().for_each(|domain| usable.intersect_with(domain));
        let most_per_node = rules::most_per_node(&gang.incoming(set));
        let mut openings = openings(ledger, gang, set, most_per_node, usable.clone(), clearing);
        if openings.len() < set.count as usize && domain.is_none() && stand_ins.is_empty() {
            return None;
        }
        if domain.is_none() && !gang.layout.required.is_empty() {
            let nodes = cheapest_domain(ledger, gang, &openings, set.count)?;
            openings.retain(|opening| nodes.contains(opening.node.0));
            usable.intersect_with(&nodes);
            domain = Some(nodes);
        }
        cheapest_first.extend(openings.iter().map(|opening| opening.node));

        let (mut left, mut taken) = (set.count, BTreeMap::new());
        for Opening { price, node, mut obstacles } in openings {
            if ledger.work().is_spent() {
                return None;
            }
            obstacles.retain(|id| ledger.nodes().get(node).charges.contains(id));
            if obstacles.len() > 1 && !clearing.may_clear_all(ledger, &obstacles) {
                continue;
            }
            let has_room = |ledger: &Ledger, node| ledger.nodes().get(node).holds(&set.shape) > 0;
            let mut freed = vec![node];
            for id in obstacles {
                if left > 0 && !has_room(ledger, node) && ledger.nodes().get(node).charges.contains(&id) {
                    dearest = dearest.max(price);
                    freed.extend(clearing.clear(ledger, id));
                }
            }
            // What goes with a charge may leave room elsewhere, which then costs nothing.
            for node in freed.into_iter().filter(|node| usable.contains(node.0)) {
                let taken = taken.entry(node).or_insert(0);
                while left > 0 && *taken < most_per_node && has_room(ledger, node) {
                    stand_ins.push(fill::charge_on(ledger, gang, set, node));
                    (left, *taken) = (left - 1, *taken + 1);
                }
            }
            if left == 0 {
                break;
            }
        }
    }

    // So far only free room has counted. Where another rule objects, ever more nodes are emptied.
    let mut emptied = 0;
    let mut next = stand_ins.len().max(1);
    stand_ins.into_iter().for_each(|id| ledger.release(id));
    cheapest_first.extend(all.ones().map(NodeId));
    if sets.iter().any(|set| may_be_hindered_from_afar(ledger, set)) {
        cheapest_first.extend(ledger.nodes().ids().filter(|id| !all.contains(id.0)));
    }
    loop {
        if let Some(slots) = place(ledger, gang, sets) {
            return Some((slots, dearest));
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

/// Whether a pod on a node that the set cannot use may be in its way: by anti-affinity, or by having its volume or device.
fn may_be_hindered_from_afar(ledger: &Ledger, PodSet { shape, occupant, .. }: &PodSet) -> bool {
    let identity = &occupant.identity;
    !shape.relations.anti_affinity.is_empty()
        || !identity.mounts.is_empty()
        || identity.device_claims.is_some()
        || ledger.peers().anti_affinity_terms(identity, ledger.work()).next().is_some()
}

/// The openings for the pod set on these nodes, the cheapest first.
fn openings<C: Clearing>(
    ledger: &Ledger,
    gang: &Gang,
    set: &PodSet,
    most_per_node: u32,
    usable: FixedBitSet,
    clearing: &C,
) -> Vec<Opening<C::Price>> {
    let (nodes, requests) = (ledger.nodes(), &set.shape.requests);
    let when_empty = |id| {
        nodes.get(id).node.as_ref().map_or(0, |node| node.allocatable.holds(requests).min(most_per_node))
    };
    let mut capacity = 0_u32;
    if !usable.ones().any(|id| {
        capacity = capacity.saturating_add(when_empty(NodeId(id)));
        capacity >= set.count
    }) {
        return Vec::new();
    }

    let mut fullest_first = Vec::new();
    nodes.tightest_first(usable, packing::packed_by(&set.shape), 0, |id| {
        fullest_first.push(id);
        true
    });
    let mut openings = Vec::new();
    for (priced, node) in fullest_first.into_iter().rev().enumerate() {
        if priced >= C::NODES_PRICED
            && openings.len() >= 2 * set.count as usize
            && gang.layout.required.is_empty()
        {
            break;
        }
        open_up(ledger, node, &set.shape, when_empty(node).min(set.count), clearing, &mut openings);
    }
    openings.sort_by_key(|opening| (opening.price, opening.node));
    openings
}

fn open_up<C: Clearing>(
    ledger: &Ledger,
    node: NodeId,
    shape: &Shape,
    most: u32,
    clearing: &C,
    openings: &mut Vec<Opening<C::Price>>,
) {
    if most == 0 {
        return;
    }
    let entry = ledger.nodes().get(node);
    ledger.work().spend(Effort::Nodes, 1 + entry.charges.len() + most as usize);
    let mut movable: Vec<_> =
        entry.charges.iter().filter_map(|id| Some((clearing.price(ledger, *id)?, *id))).collect();
    movable.sort();
    let (mut free, mut price, mut obstacles) = (entry.free.clone(), C::Price::default(), Vec::new());
    let (requests, mut cards) = (&shape.requests, CardPlan::new(entry, shape));
    for _ in 0..most {
        if let Some(cards) = &mut cards {
            let Some(in_the_way) = cards.free_one_more(ledger, &mut movable) else { return };
            for (own, id) in in_the_way {
                free.add(&ledger.get(id).shape.requests, 1);
                price = price + own;
                obstacles.push(id);
            }
        }
        while let Some((lacking, _)) = requests.iter().find(|(resource, amount)| free.get(resource) < *amount)
        {
            let holds_some = |(_, id): &(_, ChargeId)| ledger.get(*id).shape.requests.get(lacking) > 0;
            let Some((own, id)) = movable.iter().position(holds_some).map(|index| movable.remove(index))
            else {
                return;
            };
            cards.iter_mut().for_each(|cards| cards.note_gone(id));
            free.add(&ledger.get(id).shape.requests, 1);
            price = price + own;
            obstacles.push(id);
        }
        free.add(requests, -1);
        openings.push(Opening { price, node, obstacles: obstacles.clone() });
    }
}

/// The nodes of the required domain in which room for so many pods costs least.
fn cheapest_domain<P: Copy + Ord + Default + Add<Output = P>>(
    ledger: &Ledger,
    gang: &Gang,
    openings: &[Opening<P>],
    count: u32,
) -> Option<FixedBitSet> {
    let nodes = ledger.nodes();
    let domain_of = |id: NodeId| -> Option<Vec<&Name>> {
        let node = nodes.get(id).node.as_ref()?;
        gang.layout.required.iter().map(|key| node.labels.get(key)).collect()
    };
    let mut totals = BTreeMap::<_, (u32, P)>::new();
    for (domain, opening) in openings.iter().filter_map(|it| Some((domain_of(it.node)?, it))) {
        let total = totals.entry(domain).or_default();
        if total.0 < count {
            *total = (total.0 + 1, total.1 + opening.price);
        }
    }
    let home = gang.occupied.iter().find_map(|node| domain_of(*node));
    let enough = totals
        .into_iter()
        .filter(|(domain, (pods, _))| *pods == count && home.as_ref().is_none_or(|home| home == domain));
    let (best, _) = enough.min_by_key(|(_, (_, price))| *price)?;
    Some(nodes.ids().filter(|id| domain_of(*id).as_ref() == Some(&best)).map(|id| id.0).collect())
}
