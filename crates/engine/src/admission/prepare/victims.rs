//! Waits for the pods that were evicted for the group, whose room is held for it as it comes free.
//!
//! The group stays in line meanwhile. The step ends well when a try of the group succeeds, and badly when the group
//! no longer asks for what was planned, or its plan is spoilt.

use super::step::{Context, Prepare, Readiness};
use crate::group::DemandKind;
use crate::ledger::Purpose;
use crate::model::{Blocker, Time};

#[derive(Clone)]
pub struct AwaitVictims {
    /// What the victims were chosen for. `None` after a restart, until the group's first review.
    kind: Option<DemandKind>,
    next_stuck_at: Option<Time>,
}

impl AwaitVictims {
    pub fn new(kind: Option<DemandKind>) -> Self {
        Self { kind, next_stuck_at: None }
    }
}

impl Prepare for AwaitVictims {
    fn advance(&mut self, Context { group, world, .. }: &mut Context) -> Readiness {
        self.next_stuck_at = world.ledger().next_stuck_at(world.now());
        // Replacements may come while room is made for their holds, and take that room over.
        let is_further = |kind| kind == DemandKind::Extend;
        match group.any_demand() {
            Some(demand) if is_further(demand.kind) == is_further(*self.kind.get_or_insert(demand.kind)) => {
                Readiness::Pending
            }
            _ => Readiness::Failed(None),
        }
    }

    /// An eviction cannot be taken back, so only the room is let go.
    fn undo(&mut self, Context { group, world, .. }: &mut Context) -> bool {
        let holds =
            world.ledger().reserved_for(group.id()).filter(|(.., hold)| hold.purpose == Purpose::Preemption);
        let holds = Vec::from_iter(holds.map(|(id, ..)| id));
        world.ledger_mut().release_all(&holds);
        group.claim_members(0);
        true
    }

    /// The plan is judged again then, without the pod that has outlasted its grace period.
    fn deadline(&self) -> Time {
        self.next_stuck_at.unwrap_or(Time::NEVER)
    }

    fn blocker(&self) -> Option<&Blocker> {
        Some(&Blocker::Preempting)
    }
}
