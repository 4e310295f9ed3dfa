//! The ledger's questions about holds: whose they are, and who may use them.

use super::Ledger;
use super::charge::{Charge, ChargeId};
use super::hold::{Applicant, Hold, HoldScope, Precedence};
use crate::model::{GroupId, Resources};

impl Ledger {
    /// The holds of a group that has been admitted.
    pub fn held_for(
        &self,
        group: &GroupId,
    ) -> impl Iterator<Item = (ChargeId, &Charge, &Hold)> + Clone + use<'_> {
        self.holders.running.get(group).into_iter().flatten().filter_map(|id| self.hold(*id))
    }

    /// The holds of a group that waits.
    pub fn reserved_for(
        &self,
        group: &GroupId,
    ) -> impl Iterator<Item = (ChargeId, &Charge, &Hold)> + Clone + use<'_> {
        self.holders.waiting.get(group).into_iter().flatten().filter_map(|id| self.hold(*id))
    }

    pub fn running_holders(&self) -> impl Iterator<Item = &GroupId> {
        self.holders.running.keys()
    }

    pub fn waiting_holders(&self) -> impl Iterator<Item = &GroupId> {
        self.holders.waiting.keys()
    }

    /// The holds of all waiting groups.
    pub fn all_reserved(&self) -> Vec<ChargeId> {
        self.holders.waiting.values().flatten().copied().collect()
    }

    /// The holds of waiting groups that the applicant may use.
    pub fn reserved_open_to(&self, applicant: &Applicant) -> Vec<ChargeId> {
        let is_open = |id: &&ChargeId| self.get(**id).hold().is_some_and(|hold| hold.is_open_to(applicant));
        // One holder's holds differ only in their scope, which matters only to a claimant.
        let scope_matters = matches!(applicant.precedence, Precedence::Claimant { .. });
        let holders = self
            .holders
            .waiting
            .values()
            .filter(|ids| scope_matters || ids.first().as_ref().is_some_and(is_open));
        holders.flatten().filter(is_open).copied().collect()
    }

    /// The room on nodes that stands idle for the queue's own groups.
    pub fn idle_for(&self, queue: &str) -> Resources {
        let mut idle = self.holders.held_room.get(queue).cloned().unwrap_or_default();
        for holder in self.waiting_holders() {
            let holds = self.reserved_for(holder);
            if holds.clone().any(|(_, charge, _)| charge.queue.as_deref() == Some(queue)) {
                let on_nodes = holds.filter(|(.., hold)| hold.scope == HoldScope::Node);
                on_nodes.for_each(|(_, charge, _)| idle.add(&charge.shape.requests, 1));
            }
        }
        idle
    }

    /// Gives a running group's hold another purpose or end. Its room and its bill stay as they are.
    pub fn amend_hold(&mut self, id: ChargeId, hold: Hold) {
        debug_assert!(!hold.is_reserved() && self.get(id).hold().is_some_and(|old| old.scope == hold.scope));
        self.charges[id.0 as usize].state = hold.into();
    }

    fn hold(&self, id: ChargeId) -> Option<(ChargeId, &Charge, &Hold)> {
        Some((id, self.get(id), self.get(id).hold()?))
    }
}
