//! Keeps reservations up, so that an event costs what it changes: only the slots on nodes that have changed, and as many
//! of those that wait longest, look for room again.
//!
//! Invariant: a node on which no room has come free is no better than it was when others were chosen over it. That holds
//! only for pods that are judged node by node, so any other group searches afresh in each round.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::found::{Found, MAX_RUNNERS_UP};
use super::search::Search;
use super::standing::StandingHolds;
use super::units;
use super::waiting::Wait;
use crate::admission::ChosenPods;
use crate::ledger::{Change, Ledger, NodeId};
use crate::model::{GroupId, Shape, Shared};
use crate::place;

/// So many groups that have lost their turn keep what was found for them, as most have it back a moment later.
const MAX_WITHOUT_TURN: usize = 16;

#[derive(Clone, Default)]
pub struct Upkeep {
    bases: BTreeMap<GroupId, Basis>,
    searches: u64,
}

/// What was last found for a group, and what has happened since.
#[derive(Clone)]
struct Basis {
    found: Arc<Found>,
    pods: ChosenPods,
    /// The next best nodes, as far as they are known. The best is first.
    runners_up: Vec<(Wait, NodeId)>,
    /// The change that bears on all nodes at once, and the ledger's count of those.
    voided_by: (Change, u64),
    /// The nodes that may be better than the group knows: room has come free there, or it has never looked at them.
    unseen: FixedBitSet,
    /// The nodes on which room has been taken.
    filled: FixedBitSet,
    /// The number of the last search that used it.
    used_at: u64,
}

impl Basis {
    /// `None` unless it can be kept up.
    fn new(search: &Search, found: &Arc<Found>, ledger: &Ledger) -> Option<Self> {
        let has_volumes = search.selection.sets.iter().any(|set| !set.occupant.identity.mounts.is_empty());
        let change = if has_volumes { Change::Capacity } else { Change::Hardware };
        let is_local =
            search.is_judged_node_by_node(ledger) && found.plots().all(|(_, slots)| !slots.is_empty());
        is_local.then(|| Self {
            found: found.clone(),
            pods: search.selection.chosen_pods(),
            // A node is of no use by itself to pods that need a domain.
            runners_up: if search.needs_domains() { Vec::new() } else { found.runners_up.clone() },
            voided_by: (change, ledger.count_of(change)),
            unseen: ledger.nodes().existing().clone(),
            filled: FixedBitSet::new(),
            used_at: 0,
        })
    }

    /// Takes in what [`Basis::keep_up`] has found by searching these nodes.
    fn update(&mut self, found: &Arc<Found>, searched: &FixedBitSet) {
        // A node that is worse than the last runner-up may be worse than many that are not listed.
        let worst = self.runners_up.last().map(|(wait, _)| *wait);
        self.runners_up.retain(|(_, node)| !searched.contains(node.0) && !self.filled.contains(node.0));
        if !searched.is_clear() {
            self.runners_up.extend(found.runners_up.iter().filter(|(wait, _)| Some(*wait) <= worst));
            self.runners_up.sort();
            self.runners_up.truncate(MAX_RUNNERS_UP);
            self.unseen.union_with(&self.found.nodes);
            self.found = found.clone();
        }
        self.filled.clear();
    }

    /// The group's own nodes that must be looked at again.
    fn changed(&self) -> FixedBitSet {
        let mut changed = self.unseen.clone();
        changed.union_with(&self.filled);
        changed.intersect_with(&self.found.nodes);
        let leaving = self.found.plots().filter(|(plot, _)| plot.has_leavers);
        changed.extend(leaving.filter_map(|(plot, _)| Some(plot.node?.0)));
        changed
    }

    fn is_void(&self, ledger: &Ledger) -> bool {
        ledger.count_of(self.voided_by.0) != self.voided_by.1
    }

    /// Brings what was found up to date, and says which nodes it has searched. `None` if only a new search can tell what is best now.
    fn keep_up(
        &self,
        search: &Search,
        usable: &FixedBitSet,
        standing: &mut StandingHolds,
        ledger: &mut Ledger,
    ) -> Option<(Arc<Found>, FixedBitSet)> {
        let (old, shapes) = (&self.found, counts_by_shape(search));
        // Another reservation may have been made on its nodes while it had no turn.
        standing.release_on(&without(&old.nodes, standing.nodes_of(search.group.id())), ledger);
        let mut moving = self.changed();
        moving.union_with(&without(&old.nodes, usable));
        let mut offered = self.unseen.clone();
        offered.intersect_with(usable);
        let offers =
            Vec::from_iter(offered.ones().map(|node| (node, most_pods(&shapes, NodeId(node), ledger))));
        offers.iter().for_each(|(node, pods)| offered.set(*node, *pods > 0));
        if moving.is_clear() && offered.is_clear() {
            return Some((old.clone(), FixedBitSet::new()));
        }

        // A slot on a changed node may do better on a runner-up, and one that waits long on a node that is offered.
        let is_moving =
            |moving: &FixedBitSet, node: Option<NodeId>| node.is_some_and(|it| moving.contains(it.0));
        let displaced = old.earmark.slots.iter().filter(|slot| is_moving(&moving, slot.node)).count();
        let is_as_priced = |node: usize| usable.contains(node) && !self.filled.contains(node);
        let runners_up = self.runners_up.iter().filter(|(_, node)| is_as_priced(node.0)).take(displaced);
        let longest = runners_up.clone().map(|(wait, _)| *wait).fold(old.longest(), Wait::max);
        offered.extend(runners_up.map(|(_, node)| node.0));
        let on_offer = offers.iter().map(|(_, pods)| pods).sum();
        moving.extend(old.longest_waits(on_offer, &moving.clone()).into_iter().map(|node| node.0));
        let layout = search.selection.gang.layout;
        units::complete(&mut moving, &old.earmark.slots, layout);
        let mut slots = Vec::from_iter(old.earmark.slots.iter().filter(|slot| is_moving(&moving, slot.node)));
        slots.sort_by_key(|slot| (&slot.occupant.segment, &slot.occupant.role));
        if slots.is_empty() {
            return Some((old.clone(), FixedBitSet::new()));
        }

        // The slots that stay are not charged during the search, so it keeps off their nodes.
        offered.union_with(&moving);
        let mut searched = without(&units::with_domains(offered, layout, ledger), &old.nodes);
        searched.union_with(&moving);
        standing.release_on(&searched, ledger);
        let mut within = searched.clone();
        within.intersect_with(usable);
        let part = search.for_slots(&slots, within, ledger)?;
        let is_as_good = part.longest() <= longest && ledger.bill(&part.earmark.slots) == ledger.bill(slots);
        is_as_good.then(|| (Arc::new(old.with_part(&searched, part)), searched))
    }
}

fn without(nodes: &FixedBitSet, others: &FixedBitSet) -> FixedBitSet {
    let mut rest = nodes.clone();
    rest.difference_with(others);
    rest
}

impl Upkeep {
    pub fn note(&mut self, touched: &FixedBitSet, filled: &FixedBitSet) {
        for basis in self.bases.values_mut() {
            basis.unseen.union_with(touched);
            basis.filled.union_with(filled);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.bases.is_empty()
    }

    pub fn forget(&mut self, group: &GroupId) {
        self.bases.remove(group);
    }

    /// Call it after each round.
    pub fn forget_oldest(&mut self, has_reserved: impl Fn(&GroupId) -> bool) {
        if self.bases.len() > MAX_WITHOUT_TURN {
            let others = self.bases.iter().filter(|(group, _)| !has_reserved(group));
            let mut others = Vec::from_iter(others.map(|(group, it)| (Reverse(it.used_at), group.clone())));
            others.sort();
            others.iter().skip(MAX_WITHOUT_TURN).for_each(|(_, group)| self.forget(group));
        }
    }

    /// The nodes on which the holds that were made for `found` are still right.
    pub fn unchanged_nodes(&self, group: &GroupId, found: &Arc<Found>, ledger: &Ledger) -> FixedBitSet {
        let basis = self.bases.get(group).filter(|it| Arc::ptr_eq(&it.found, found) && !it.is_void(ledger));
        basis.map(|it| without(&found.nodes, &it.changed())).unwrap_or_default()
    }

    /// The group's pods as they were chosen for its last search, if that still holds.
    pub fn chosen_pods(&self, group: &GroupId, ledger: &Ledger) -> Option<ChosenPods> {
        let basis = self.bases.get(group).filter(|it| !it.is_void(ledger))?;
        basis
            .pods
            .iter()
            .all(|(set, _)| place::is_judged_node_by_node(ledger, set))
            .then(|| basis.pods.clone())
    }

    /// Finds the group's room among the `usable` nodes: by keeping up what it had, if that is `acceptable`, or else `afresh`.
    pub fn find(
        &mut self,
        (search, usable): (&Search, &FixedBitSet),
        acceptable: impl Fn(&Found) -> bool,
        afresh: impl FnOnce(&mut Ledger) -> Option<Found>,
        (standing, ledger): (&mut StandingHolds, &mut Ledger),
    ) -> Option<Arc<Found>> {
        let group = search.group.id();
        let basis = self
            .bases
            .get_mut(group)
            .filter(|it| !it.is_void(ledger) && search.is_judged_node_by_node(ledger));
        let kept_up = basis.and_then(|basis| {
            let (found, searched) =
                basis.keep_up(search, usable, standing, ledger).filter(|(it, _)| acceptable(it))?;
            basis.update(&found, &searched);
            Some(found)
        });
        let found = match kept_up {
            Some(found) => found,
            None => {
                standing.release(ledger);
                let found = Arc::new(afresh(ledger)?);
                self.forget(group);
                self.bases.extend(Basis::new(search, &found, ledger).map(|basis| (group.clone(), basis)));
                found
            }
        };
        self.searches += 1;
        if let Some(basis) = self.bases.get_mut(group) {
            basis.unseen.difference_with(usable);
            basis.used_at = self.searches;
        }
        Some(found)
    }
}

/// False if the pods of some shape have too little free room, even with the room that is held for them.
pub fn may_fit(search: &Search, found: &Found, ledger: &mut Ledger) -> bool {
    let mut closed = found.nodes.clone();
    closed.union_with(&search.selection.gang.access.closed);
    counts_by_shape(search).into_iter().all(|(shape, count)| {
        let own =
            found.plots().map(|(plot, _)| plot.free.holds(&shape.requests)).fold(0, u32::saturating_add);
        let lacking = count.saturating_sub(own);
        place::room_outside(&closed, ledger.nodes_mut(), shape, lacking) >= lacking
    })
}

fn counts_by_shape<'a>(search: &'a Search) -> BTreeMap<&'a Shared<Shape>, u32> {
    let mut counts = BTreeMap::new();
    search.selection.sets.iter().for_each(|set| *counts.entry(&set.shape).or_default() += set.count);
    counts
}

/// The most pods that the node could take if it were empty.
fn most_pods(shapes: &BTreeMap<&Shared<Shape>, u32>, node: NodeId, ledger: &mut Ledger) -> usize {
    let mut pods = |shape: &Shape, count: u32| match ledger
        .nodes_mut()
        .eligible(&shape.constraints)
        .all
        .contains(node.0)
    {
        true => place::when_empty(ledger, node, shape).min(count) as usize,
        false => 0,
    };
    shapes.iter().map(|(shape, count)| pods(shape, *count)).sum()
}
