//! Everything that the engine must do at some time, in one queue.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::model::{GroupId, Name, ObjectKey, Ticket, Time};

/// Each timer is set to one time at most.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Timer {
    /// The step's pause ends or, once it is sent, its answer is overdue.
    Step(Ticket),
    /// An allocation that was sent to this ResourceClaim, and that the watch has not shown, never landed.
    UnseenAllocation(ObjectKey),
    /// A node has been avoided, or on probation, for long enough.
    NodeHealth,
    /// A Booking begins or ends.
    Booking,
    /// A PersistentVolumeClaim has sat out its pause.
    VolumeBackoff,
    /// The job with this UID needs a review.
    Job(Name),
    Review(GroupId),
    /// The group has sat out the pause after a try that was cut off.
    Rested(GroupId),
    /// A queue has paid off the work that it overdrew.
    Credit,
    /// A leaving pod has outlasted its grace period, so plans must do without its room.
    StuckPod,
    /// A plan may have become possible by time alone, as when a running group is old enough to be evicted.
    Replan,
    /// The messages are brought up to date, and evictions are planned.
    Refresh,
}

#[derive(Clone, Default)]
pub struct Timers {
    queue: BTreeSet<(Time, Timer)>,
    times: FxHashMap<Timer, Time>,
}

impl Timers {
    /// `None` stops the timer.
    pub fn set(&mut self, timer: Timer, time: Option<Time>) {
        if let Some((timer, old)) = self.times.remove_entry(&timer) {
            self.queue.remove(&(old, timer));
        }
        if let Some(time) = time {
            self.times.insert(timer.clone(), time);
            self.queue.insert((time, timer));
        }
    }

    /// Sets the timer, unless it is due sooner already.
    pub fn set_no_later(&mut self, timer: Timer, time: Time) {
        if self.times.get(&timer).is_none_or(|old| time < *old) {
            self.set(timer, Some(time));
        }
    }

    pub fn next_time(&self) -> Option<Time> {
        self.queue.first().map(|(time, _)| *time)
    }

    pub fn pop_due(&mut self, now: Time) -> Option<Timer> {
        let (_, timer) = if self.next_time()? <= now { self.queue.pop_first()? } else { return None };
        self.times.remove(&timer);
        Some(timer)
    }
}
