//! Which queues a round looks at, so that its cost does not grow with the queues that only wait their turn.
//!
//! Invariant: a queue is dormant only if its one class got nothing in a round because those ahead wanted all its
//! nodes, and nothing of its own has changed since. It can get something only after the dormant ones ahead of it have.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::contenders::Class;
use crate::group::Catalog;
use crate::model::{Constraints, Name, Resource, Shared, Time};
use crate::queueing::order::{Ranking, Turn};

/// No queue is put to sleep while only so many are awake.
const FEW_QUEUES: usize = 4;
/// So many of each family's first queues are woken for each round.
const WOKEN: usize = 2;

/// What settles which nodes a class wants.
type Hardware = (Shared<Constraints>, Resource);

#[derive(Clone, Default)]
pub struct Roster {
    awake: BTreeSet<Name>,
    dormant: BTreeMap<Hardware, Ranking>,
    hardware_of: FxHashMap<Name, Hardware>,
}

impl Roster {
    pub fn wake(&mut self, queue: &Name) {
        self.note_change(queue);
        self.awake.insert(queue.clone());
    }

    /// The queue's use has changed.
    pub fn note_change(&mut self, queue: &Name) {
        let Some(hardware) = self.hardware_of.remove(queue) else { return };
        self.awake.insert(queue.clone());
        if let Some(ranking) = self.dormant.get_mut(&hardware) {
            ranking.remove(queue);
            if ranking.is_empty() {
                self.dormant.remove(&hardware);
            }
        }
    }

    pub fn wake_all(&mut self) {
        self.awake.extend(std::mem::take(&mut self.hardware_of).into_keys());
        self.dormant.clear();
    }

    /// The queues for the next round. Those that no longer contend are forgotten.
    pub fn call(&mut self, contends: impl Fn(&Name) -> bool) -> Vec<Name> {
        let families = self.dormant.values().flat_map(Ranking::families);
        Vec::from_iter(families.flat_map(|family| family.take(WOKEN)).cloned())
            .iter()
            .for_each(|it| self.wake(it));
        self.awake.retain(contends);
        self.awake.iter().cloned().collect()
    }

    pub fn is_crowded(&self) -> bool {
        self.awake.len() > FEW_QUEUES
    }

    pub fn put_to_sleep(&mut self, class: &Class, turn: &Turn, idle_since: Time, catalog: &Catalog) {
        let hardware = (class.constraints.clone(), class.resource.clone());
        self.dormant.entry(hardware.clone()).or_default().insert(&class.queue, turn, idle_since, catalog);
        self.hardware_of.insert(class.queue.clone(), hardware);
        self.awake.remove(&class.queue);
    }
}
