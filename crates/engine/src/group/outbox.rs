//! The order in which steps go out.
//!
//! Invariant: a namespace's binds go in the order of their requests, so that few gangs are half bound at any moment.
//! Namespaces take turns, so a large gang delays another tenant's step by one turn at most.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::model::{Name, Ticket};

/// A namespace may send so many binds in its turn, and so many may pass an eviction.
const STEPS_PER_TURN: usize = 64;

#[derive(Clone, Default)]
pub struct Outbox {
    /// Binds, and the writes that prepare them, by namespace. No entry is empty.
    binds: FxHashMap<Name, VecDeque<Ticket>>,
    /// The keys of `binds`. The first has the turn.
    turns: VecDeque<Name>,
    sent_in_turn: usize,
    evictions: VecDeque<Ticket>,
    /// How many binds have gone out since an eviction was first in its line.
    evictions_passed: usize,
}

impl Outbox {
    pub fn push_bind(&mut self, namespace: &Name, ticket: Ticket) {
        match self.binds.get_mut(namespace) {
            Some(binds) => binds.push_back(ticket),
            None => {
                self.binds.insert(namespace.clone(), VecDeque::from([ticket]));
                self.turns.push_back(namespace.clone());
            }
        }
    }

    pub fn push_eviction(&mut self, ticket: Ticket) {
        self.evictions.push_back(ticket);
    }

    /// Binds go before evictions. Once a turn of them has, the evictions get a turn.
    pub fn pop(&mut self) -> Option<Ticket> {
        if self.evictions.is_empty() || self.evictions_passed >= 2 * STEPS_PER_TURN {
            self.evictions_passed = 0;
        }
        let is_evictions_turn = self.evictions_passed >= STEPS_PER_TURN;
        self.evictions_passed += usize::from(!self.evictions.is_empty());
        if is_evictions_turn {
            self.evictions.pop_front()
        } else {
            self.pop_bind().or_else(|| self.evictions.pop_front())
        }
    }

    fn pop_bind(&mut self) -> Option<Ticket> {
        let namespace = self.turns.front()?;
        let binds = self.binds.get_mut(namespace)?;
        let ticket = binds.pop_front();
        self.sent_in_turn += 1;
        if binds.is_empty() {
            self.binds.remove(namespace);
            self.turns.pop_front();
            self.sent_in_turn = 0;
        } else if self.sent_in_turn >= STEPS_PER_TURN {
            self.turns.rotate_left(1);
            self.sent_in_turn = 0;
        }
        ticket
    }

    pub fn binds_of(&self, namespace: &Name) -> usize {
        self.binds.get(namespace).map_or(0, VecDeque::len)
    }

    /// Moves the namespace's binds to its front, but for the first so many.
    pub fn hurry(&mut self, namespace: &Name, earlier: usize) {
        if let Some(binds) = self.binds.get_mut(namespace) {
            binds.rotate_right(binds.len().saturating_sub(earlier));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_gang_holds_up_another_namespace_and_an_eviction_for_one_turn() {
        let mut outbox = Outbox::default();
        (0..1000).for_each(|n| outbox.push_bind(&"large".into(), Ticket(n)));
        outbox.push_bind(&"small".into(), Ticket(2000));
        outbox.push_eviction(Ticket(3000));
        let order = Vec::from_iter(std::iter::from_fn(|| outbox.pop()).map(|Ticket(n)| n));
        assert_eq!(order, Vec::from_iter((0..64).chain([3000, 2000]).chain(64..1000)));
    }
}
