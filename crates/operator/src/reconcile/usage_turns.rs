//! Says which queue may store its usage now. That is far more work than the rest of a status, so the queues take turns.

use std::collections::BTreeSet;
use std::time::Duration;

use muster_engine::{Name, Time};

use crate::backlog::Backlog;

/// In the long run, one queue stores its usage so often.
const EVERY: Duration = Duration::from_millis(500);
/// Unused turns are saved up for this long, so that a few queues never wait.
const SAVED_FOR: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct UsageTurns {
    waiting: Backlog<Name>,
    /// Their turn has come, and they have yet to use it.
    called: BTreeSet<Name>,
    next_at: Time,
}

impl UsageTurns {
    /// Whether the queue has a turn. If not, it is called later.
    pub fn take(&mut self, queue: &Name, now: Time) -> bool {
        let has_turn = self.called.remove(queue) || (self.deadline().is_none() && self.next_at <= now);
        if !has_turn {
            self.waiting.add(queue.clone(), now);
        }
        has_turn
    }

    /// A turn that leads to no write is free.
    pub fn note_write(&mut self, now: Time) {
        self.next_at = self.next_at.max(now - SAVED_FOR) + EVERY;
    }

    /// The queue that has waited longest, if its turn has come.
    pub fn call_next(&mut self, now: Time) -> Option<Name> {
        self.deadline().filter(|due| *due <= now)?;
        self.waiting.pop(now).inspect(|queue| _ = self.called.insert(queue.clone()))
    }

    pub fn forget(&mut self, queue: &Name) {
        self.called.remove(queue);
    }

    /// Lets the next turn come at once.
    pub fn hurry(&mut self) {
        self.next_at = Time::default();
    }

    pub fn deadline(&self) -> Option<Time> {
        self.waiting.deadline().map(|since| since.max(self.next_at))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn busy_queues_store_their_usage_at_a_steady_rate_and_none_is_left_out() {
        let (queues, start) = (Vec::from_iter((0..100).map(|n| Name::from(format!("q{n}")))), 1_000_000);
        let (mut turns, mut stored) = (UsageTurns::default(), Vec::new());
        for now in (start..=start + 40_000).step_by(100).map(Time) {
            let called = turns.call_next(now);
            for queue in called.iter().chain(&queues) {
                if turns.take(queue, now) {
                    turns.note_write(now);
                    stored.push((queue.clone(), now));
                }
            }
        }
        assert_eq!(stored.iter().filter(|(_, at)| at.0 == start).count(), 21);
        assert_eq!(stored.len(), 21 + 80);
        assert_eq!(BTreeSet::from_iter(stored.iter().map(|(queue, _)| queue)).len(), queues.len());
    }
}
