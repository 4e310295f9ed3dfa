//! Waits for the pods that were evicted for the group, whose room is held for it as it comes free.
//!
//! The group stays in line meanwhile. The step ends well when a try of the group succeeds, and badly when the group
//! no longer asks for its minimum or its plan is spoilt.

use super::step::{Context, Prepare, Readiness};
use crate::ledger::Purpose;
use crate::model::{Blocker, Time};

#[derive(Clone, Default)]
pub struct AwaitVictims {
    next_stuck_at: Option<Time>,
}

impl Prepare for AwaitVictims {
    fn advance(&mut self, Context { group, world, .. }: &mut Context) -> Readiness {
        self.next_stuck_at = world.ledger().next_stuck_at(world.now());
        if group.minimum_demand().is_some() { Readiness::Pending } else { Readiness::Failed(None) }
    }

    /// An eviction cannot be taken back, so only the room is let go.
    fn undo(&mut self, Context { group, world, .. }: &mut Context) -> bool {
        let holds =
            world.ledger().reserved_for(group.id()).filter(|(.., hold)| hold.purpose == Purpose::Preemption);
        let holds = Vec::from_iter(holds.map(|(id, ..)| id));
        world.ledger_mut().release_all(&holds);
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
