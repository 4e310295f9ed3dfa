//! Each group's holds.
//!
//! Invariant: the index has the holds that are committed. A transaction does not change it, so a hold that has
//! been released inside one is still listed, and must not be released again.

use std::collections::{BTreeMap, BTreeSet};

use super::charge::{Charge, ChargeId};
use crate::model::{GroupId, Name};

#[derive(Clone, Default, PartialEq)]
pub struct Holders {
    pub running: BTreeMap<GroupId, BTreeSet<ChargeId>>,
    pub waiting: BTreeMap<GroupId, BTreeSet<ChargeId>>,
    pub spares: BTreeMap<GroupId, BTreeSet<ChargeId>>,
    /// The holds on nodes of each queue's own running groups.
    pub held: BTreeMap<Name, BTreeSet<ChargeId>>,
}

impl Holders {
    pub fn list(&mut self, id: ChargeId, charge: &Charge, present: bool) {
        let Some(holder) = charge.hold().and_then(|hold| hold.holder.as_ref()) else { return };
        if charge.is_spare() {
            return list(&mut self.spares, holder, id, present);
        }
        let index = if charge.is_reserved() { &mut self.waiting } else { &mut self.running };
        list(index, holder, id, present);
        if let (Some(queue), Some(_)) = (&charge.queue, charge.node) {
            list(&mut self.held, queue, id, present);
        }
    }
}

fn list<K: Ord + Clone>(index: &mut BTreeMap<K, BTreeSet<ChargeId>>, key: &K, id: ChargeId, present: bool) {
    let holds = index.entry(key.clone()).or_default();
    if present {
        holds.insert(id);
    } else if holds.remove(&id) && holds.is_empty() {
        index.remove(key);
    }
}
