//! The holds on nodes that a round leaves in the ledger, as their reservations will most likely stay as they are.
//!
//! Invariant: a hold stands only on a node that has not changed since it was made, and bears on that node alone. A
//! search sees no standing hold on the nodes that it looks at, so it finds what it would if all had been released.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;

use super::found::Found;
use crate::contention::earmark::RoomHolder;
use crate::group::Group;
use crate::ledger::{ChargeId, HoldScope, Ledger, NodeId, Purpose};
use crate::model::GroupId;

#[derive(Clone, Default)]
pub struct StandingHolds {
    /// Those of each reservation that the round has yet to come to.
    nodes: BTreeMap<GroupId, FixedBitSet>,
    has_released: bool,
}

static NO_NODES: FixedBitSet = FixedBitSet::new();

impl StandingHolds {
    /// Releases the reservation's holds, but for those on these nodes.
    pub fn keep_only(&mut self, group: &GroupId, nodes: FixedBitSet, ledger: &mut Ledger) {
        ledger.release_all(&holds_of(group, ledger, |node| node.is_none_or(|node| !nodes.contains(node.0))));
        _ = if nodes.is_clear() { self.nodes.remove(group) } else { self.nodes.insert(group.clone(), nodes) };
    }

    pub fn nodes_of(&self, group: &GroupId) -> &FixedBitSet {
        self.nodes.get(group).unwrap_or(&NO_NODES)
    }

    pub fn release_on(&mut self, nodes: &FixedBitSet, ledger: &mut Ledger) {
        for (group, held) in self.nodes.iter_mut().filter(|(_, held)| !held.is_disjoint(nodes)) {
            ledger.release_all(&holds_of(group, ledger, |node| {
                node.is_some_and(|node| nodes.contains(node.0))
            }));
            held.difference_with(nodes);
            self.has_released = true;
        }
    }

    /// Returns whether there were any.
    pub fn release(&mut self, ledger: &mut Ledger) -> bool {
        let holders = std::mem::take(&mut self.nodes).into_keys();
        let holds = Vec::from_iter(holders.flat_map(|group| holds_of(&group, ledger, |node| node.is_some())));
        ledger.release_all(&holds);
        self.has_released |= !holds.is_empty();
        !holds.is_empty()
    }

    /// Whether any that stood may have been released since the last call.
    pub fn take_has_released(&mut self) -> bool {
        std::mem::take(&mut self.has_released)
    }

    /// Makes the reservation's holds, where they do not stand already.
    pub fn hold(&mut self, group: &Group, found: &Found, purpose: &Purpose, ledger: &mut Ledger) {
        let mut held = self.nodes.remove(group.id()).unwrap_or_default();
        let mut holder = RoomHolder::new(group, found.earmark.terms(group, purpose, HoldScope::Node));
        let terms = holder.terms.clone();
        let old = ledger.reserved_for(group.id()).next().map(|(.., hold)| hold).filter(|old| **old != *terms);
        // What is idle beside a spare depends on whether a start is promised.
        if !held.is_subset(&found.nodes) || old.is_some_and(|old| old.from.is_some() != terms.from.is_some())
        {
            ledger.release_all(&holds_of(group.id(), ledger, |_| true));
            held.clear();
        } else if old.is_some() {
            holds_of(group.id(), ledger, |_| true)
                .into_iter()
                .for_each(|id| ledger.amend_hold(id, terms.clone()));
        }
        for (plot, slots) in
            found.plots().filter(|(plot, _)| plot.node.is_none_or(|node| !held.contains(node.0)))
        {
            holder.hold(slots, &plot.coming, ledger);
        }
        found.earmark.hold_quota(group, purpose, ledger);
    }
}

/// The holds of the group's reservation whose node, or lack of one, passes the test.
pub fn holds_of(group: &GroupId, ledger: &Ledger, test: impl Fn(Option<NodeId>) -> bool) -> Vec<ChargeId> {
    let holds =
        ledger.reserved_for(group).filter(|(.., hold)| matches!(hold.purpose, Purpose::Reservation(_)));
    holds.filter(|(_, charge, _)| test(charge.node)).map(|(id, ..)| id).collect()
}
