//! The ledger's questions about holds: whose they are, and who may use them.

use std::sync::Arc;

use super::charge::{Charge, ChargeId, ChargeState};
use super::hold::{Applicant, Hold, HoldScope, Precedence};
use super::{Ledger, NodeId};
use crate::model::{Bill, GroupId, Name, Node, Resources, Shape, Shared};

impl Ledger {
    /// The holds of a group that has been admitted, but for its spares.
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

    pub fn spares_of(
        &self,
        group: &GroupId,
    ) -> impl Iterator<Item = (ChargeId, &Charge, &Shared<Shape>)> + Clone + use<'_> {
        let holds = self.holders.spares.get(group).into_iter().flatten().filter_map(|id| self.hold(*id));
        holds.filter_map(|(id, charge, hold)| Some((id, charge, hold.lent_shape()?)))
    }

    pub fn spare_holders(&self) -> impl Iterator<Item = &GroupId> {
        self.holders.spares.keys()
    }

    /// What is free on the node for a group that borrows no spares.
    pub fn free_beside_spares(&self, node: NodeId, group: Option<&GroupId>) -> Resources {
        let entry = self.nodes.get(node);
        let kept = entry.spares.iter().filter_map(|id| self.get(*id).hold()?.kept_from(group));
        let mut free = entry.free.clone();
        kept.for_each(|requests| free.add(requests, -1));
        free
    }

    pub fn running_holders(&self) -> impl Iterator<Item = &GroupId> {
        self.holders.running.keys()
    }

    pub fn waiting_holders(&self) -> impl Iterator<Item = &GroupId> {
        self.holders.waiting.keys()
    }

    /// The queue of a waiting group that has holds, and the quota that is kept for it.
    pub fn reserved_quota(&self, group: &GroupId) -> Option<(&Name, &Bill)> {
        self.reserved_for(group).find_map(|(_, charge, hold)| match &hold.scope {
            HoldScope::Quota(bill) => Some((charge.queue.as_ref()?, bill)),
            _ => None,
        })
    }

    /// What a running group's holds cost.
    pub fn held_bill(&self, group: &GroupId) -> Bill {
        self.bill(self.held_for(group).map(|(_, charge, _)| charge))
    }

    /// The holds of all waiting groups.
    pub fn all_reserved(&self) -> Vec<ChargeId> {
        self.holders.waiting.values().flatten().copied().collect()
    }

    /// The one node on which the hold is in anybody's way. Anti-affinity may close others too.
    pub fn confines_of(&self, hold: &Charge) -> Option<&Node> {
        self.node_of(hold).filter(|_| hold.shape.relations.anti_affinity.is_empty())
    }

    /// The holds of waiting groups that the applicant may use.
    pub fn reserved_open_to(&self, applicant: &Applicant) -> Vec<ChargeId> {
        let is_open = |id: &&ChargeId| {
            let charge = self.get(**id);
            charge.hold().is_some_and(|hold| hold.is_open_to(applicant, self.confines_of(charge)))
        };
        // One holder's holds differ only in their scope and their node, which matter only to a claimant.
        let scope_matters = applicant.precedence == Precedence::Claimant || !applicant.owed_in.is_empty();
        let holders = self
            .holders
            .waiting
            .values()
            .filter(|ids| scope_matters || ids.first().as_ref().is_some_and(is_open));
        holders.flatten().filter(is_open).copied().collect()
    }

    /// The room on nodes that stands idle for the queue's own groups.
    pub fn idle_for(&self, queue: &str) -> Bill {
        let held = self.holders.held.get(queue).into_iter().flatten().map(|id| self.get(*id));
        let is_own = |holder: &&GroupId| self.reserved_quota(holder).is_some_and(|(own, _)| **own == *queue);
        let reserved = self.waiting_holders().filter(is_own).flat_map(|holder| self.reserved_for(holder));
        let (mut idle, mut overall) = (Bill::default(), Resources::default());
        for charge in held.chain(reserved.map(|(_, charge, _)| charge)) {
            if let Some(node) = charge.node {
                overall.add(&charge.shape.requests, 1);
                let pools = self.nodes.get(node).pool_meters.iter();
                pools.for_each(|meter| idle.add_one(meter, charge.shape.requests.get(&meter.resource)));
            }
        }
        idle.add(&Bill::of(&overall, []), 1);
        idle
    }

    /// Gives a hold another purpose, start or end. Its holder, its room and its bill stay as they are.
    pub fn amend_hold(&mut self, id: ChargeId, hold: impl Into<Arc<Hold>>) {
        let hold: Arc<Hold> = hold.into();
        let kind = |it: &Hold| (it.is_reserved(), it.scope.clone());
        debug_assert!(self.get(id).hold().map(kind) == Some(kind(&hold)));
        self.charges[id.0 as usize].state = ChargeState::Held(hold);
    }

    /// Takes a running group's hold off its node. It keeps its quota, and gets another node when one has room.
    pub fn unplace_hold(&mut self, id: ChargeId) {
        let (cards, allotments) = Default::default();
        let charge = Charge { node: None, cards, allotments, ..self.get(id).clone() };
        self.release(id);
        self.add(charge);
    }

    fn hold(&self, id: ChargeId) -> Option<(ChargeId, &Charge, &Hold)> {
        Some((id, self.get(id), self.get(id).hold()?))
    }
}
