//! Each group's holds.
//!
//! Invariant: the index has the holds that are committed. A transaction does not change it, so a hold that has
//! been released inside one is still listed, and must not be released again.

use std::collections::{BTreeMap, BTreeSet};

use super::charge::{Charge, ChargeId};
use crate::model::{GroupId, Name, Resources};

#[derive(Clone, Default, PartialEq)]
pub struct Holders {
    pub running: BTreeMap<GroupId, BTreeSet<ChargeId>>,
    pub waiting: BTreeMap<GroupId, BTreeSet<ChargeId>>,
    /// The room on nodes that is held for each queue's own running groups.
    pub held_room: BTreeMap<Name, Resources>,
}

impl Holders {
    pub fn list(&mut self, id: ChargeId, charge: &Charge, present: bool) {
        let Some(holder) = charge.hold().and_then(|hold| hold.holder.as_ref()) else { return };
        let index = if charge.is_reserved() { &mut self.waiting } else { &mut self.running };
        let holds = index.entry(holder.clone()).or_default();
        if present {
            holds.insert(id);
        } else if holds.remove(&id) && holds.is_empty() {
            index.remove(holder);
        }
        if let (Some(queue), Some(_)) = (&charge.queue, charge.node) {
            let room = self.held_room.entry(queue.clone()).or_default();
            room.add(&charge.shape.requests, if present { 1 } else { -1 });
            if room.is_empty() {
                self.held_room.remove(queue);
            }
        }
    }
}
