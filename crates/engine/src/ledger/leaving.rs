//! Pods that are terminating, or are being evicted. Plans count on their room, unless they are stuck.

use std::time::Duration;

use super::Ledger;
use super::charge::{Charge, ChargeId};
use crate::model::Time;

/// A pod that outlasts its grace period by this much is stuck.
const SLACK: Duration = Duration::from_secs(30);

impl Charge {
    pub fn is_stuck(&self, now: Time) -> bool {
        self.occupant.gone_by.is_some_and(|time| time + SLACK <= now)
    }
}

impl Ledger {
    pub fn leaving(&self) -> impl Iterator<Item = (ChargeId, &Charge)> + Clone {
        self.leaving.iter().map(|id| (*id, self.get(*id)))
    }

    /// Releases those of the leaving charges that pass the test and are not stuck. Call it inside a transaction.
    pub fn release_leaving(&mut self, now: Time, test: impl Fn(&Charge) -> bool) {
        let going = self.leaving().filter(|(_, charge)| test(charge) && !charge.is_stuck(now));
        self.release_all(&Vec::from_iter(going.map(|(id, _)| id)));
    }

    /// When the next leaving pod will count as stuck.
    pub fn next_stuck_at(&self, now: Time) -> Option<Time> {
        let times = self.leaving().filter_map(|(_, charge)| Some(charge.occupant.gone_by? + SLACK));
        times.filter(|time| now < *time && *time < Time::NEVER).min()
    }
}
