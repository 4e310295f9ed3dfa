//! Which queues a round looks at, so that its cost does not grow with the queues that only wait their turn.
//!
//! Invariant: a queue is dormant only if each of its classes got nothing in a round because those ahead wanted all its
//! nodes, and nothing of its own has changed since. It can get something only after the dormant ones ahead of it have.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::contenders::Class;
use crate::group::Catalog;
use crate::ledger::Ledger;
use crate::model::{Constraints, Name, Resource, Shared, Time};
use crate::queueing::order::{Ranking, Turn};

/// No queue is put to sleep while only so many contend.
const FEW_QUEUES: usize = 2;
/// So many of the first queues that want some hardware are woken for each round.
const WOKEN: usize = 2;

/// What settles which nodes a class wants.
type Hardware = (Shared<Constraints>, Resource);

#[derive(Clone, Default)]
pub struct Roster {
    awake: BTreeSet<Name>,
    dormant: BTreeMap<Hardware, Ranking>,
    hardware_of: FxHashMap<Name, Vec<Hardware>>,
    /// The hardware of dormant queues that nobody has been seen to wait for in vain in this round.
    unclaimed: BTreeSet<Hardware>,
}

impl Roster {
    pub fn wake(&mut self, queue: &Name) {
        self.note_change(queue);
        self.awake.insert(queue.clone());
    }

    /// The queue's use has changed.
    pub fn note_change(&mut self, queue: &Name) {
        let Some(wanted) = self.hardware_of.remove(queue) else { return };
        self.awake.insert(queue.clone());
        for hardware in wanted {
            let Some(ranking) = self.dormant.get_mut(&hardware) else { continue };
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
    pub fn call(
        &mut self,
        contends: impl Fn(&Name) -> bool,
        catalog: &Catalog,
        ledger: &Ledger,
    ) -> Vec<Name> {
        let lists = self.dormant.values().flat_map(|ranking| ranking.lists(catalog, ledger));
        Vec::from_iter(lists.flat_map(|queues| queues.take(WOKEN)).cloned())
            .iter()
            .for_each(|it| self.wake(it));
        self.unclaimed = self.dormant.keys().cloned().collect();
        self.awake.retain(contends);
        self.awake.iter().cloned().collect()
    }

    /// Those ahead of the class want all its nodes.
    pub fn note_waiting(&mut self, class: &Class) {
        self.unclaimed.remove(&(class.constraints.clone(), class.resource.clone()));
    }

    /// Whether a dormant queue may have its turn now, as those that were woken have left its nodes.
    pub fn has_any_due(&self) -> bool {
        self.unclaimed.iter().any(|hardware| self.dormant.contains_key(hardware))
    }

    pub fn is_crowded(&self) -> bool {
        self.awake.len() + self.hardware_of.len() > FEW_QUEUES
    }

    /// Call it for each of the queue's classes, in the order of their turns.
    pub fn put_to_sleep(&mut self, class: &Class, turn: &Turn, idle_since: Time, catalog: &Catalog) {
        let hardware = (class.constraints.clone(), class.resource.clone());
        let wanted = self.hardware_of.entry(class.queue.clone()).or_default();
        if !wanted.contains(&hardware) {
            self.dormant.entry(hardware.clone()).or_default().insert(&class.queue, turn, idle_since, catalog);
            wanted.push(hardware);
        }
        self.awake.remove(&class.queue);
    }
}
