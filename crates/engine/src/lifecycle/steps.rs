use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::model::{STEP_TIMEOUT, Ticket, Time, Uid, Verb};

/// A step with no outcome after this long counts as unknown.
const LOST_AFTER: Duration = STEP_TIMEOUT.saturating_mul(3);

struct Pending {
    ticket: Ticket,
    verb: Verb,
    sent: bool,
    /// When its pause ends or, once sent, when it counts as lost.
    due: Option<Time>,
}

/// The requests to be made and those awaiting an outcome: at most one for each pod.
///
/// First in, first out, so that few gangs are half bound at any moment.
#[derive(Default)]
pub struct Steps {
    serial: u64,
    pending: FxHashMap<Uid, Pending>,
    binds: VecDeque<Ticket>,
    evictions: VecDeque<Ticket>,
    timed: BTreeSet<(Time, Ticket)>,
}

impl Steps {
    /// Replaces any earlier step for the pod, whose outcome will then be ignored.
    pub fn request(&mut self, pod: Uid, verb: Verb, not_before: Option<Time>) {
        self.cancel(pod);
        self.serial += 1;
        let ticket = Ticket { serial: self.serial, pod };
        self.pending.insert(pod, Pending { ticket, verb, sent: false, due: not_before });
        match not_before {
            Some(time) => drop(self.timed.insert((time, ticket))),
            None => self.enqueue(ticket),
        }
    }

    /// Moves the steps requested since `queued` was read from [`Steps::binds_queued`] to the front.
    pub fn hurry(&mut self, queued: usize) {
        self.binds.rotate_right(self.binds.len().saturating_sub(queued));
    }

    pub fn cancel(&mut self, pod: Uid) -> Option<Verb> {
        let pending = self.pending.remove(&pod)?;
        if let Some(due) = pending.due {
            self.timed.remove(&(due, pending.ticket));
        }
        Some(pending.verb)
    }

    /// Hands out the next step. Binds go before evictions.
    pub fn send(&mut self, now: Time) -> Option<(Ticket, Verb)> {
        loop {
            let ticket = self.binds.pop_front().or_else(|| self.evictions.pop_front())?;
            let Some(pending) = self.pending.get_mut(&ticket.pod).filter(|p| p.ticket == ticket) else {
                continue;
            };
            pending.sent = true;
            pending.due = Some(now + LOST_AFTER);
            self.timed.insert((now + LOST_AFTER, ticket));
            return Some((ticket, pending.verb.clone()));
        }
    }

    /// `None` for an outcome that is late or repeated.
    pub fn settle(&mut self, ticket: Ticket) -> Option<Verb> {
        self.pending.get(&ticket.pod).filter(|pending| pending.ticket == ticket)?;
        self.cancel(ticket.pod)
    }

    /// Ends the pauses that are over, and returns the next step whose outcome is overdue.
    pub fn next_lost(&mut self, now: Time) -> Option<Ticket> {
        while self.deadline()? <= now {
            let (_, ticket) = self.timed.pop_first()?;
            if self.pending.get(&ticket.pod).is_some_and(|pending| pending.sent) {
                return Some(ticket);
            }
            self.enqueue(ticket);
        }
        None
    }

    pub fn deadline(&self) -> Option<Time> {
        self.timed.first().map(|(time, _)| *time)
    }

    pub fn is_pending(&self, pod: Uid) -> bool {
        self.pending.contains_key(&pod)
    }

    pub fn binds_queued(&self) -> usize {
        self.binds.len()
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    fn enqueue(&mut self, ticket: Ticket) {
        match self.pending.get(&ticket.pod).map(|pending| &pending.verb) {
            Some(
                Verb::Bind { .. } | Verb::Read | Verb::Provide { .. } | Verb::Withdraw(_) | Verb::Claim(_),
            ) => self.binds.push_back(ticket),
            Some(Verb::MarkForEviction(_) | Verb::Delete(_)) => self.evictions.push_back(ticket),
            None => {}
        }
    }
}
