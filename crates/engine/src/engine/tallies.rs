use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::lifecycle::{Group, Standing};
use crate::model::{GroupId, Name, Phase};

/// The groups of one queue, lone pods included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    by_phase: [u32; Phase::ALL.len()],
    /// Pending groups that have pods.
    pub waiting: u32,
}

impl Tally {
    pub fn in_phase(&self, phase: Phase) -> u32 {
        self.by_phase[phase as usize]
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Counted {
    queue: Name,
    phase: Phase,
    waiting: bool,
}

/// Counts of groups by queue, kept up as groups change.
#[derive(Default)]
pub struct Tallies {
    by_queue: BTreeMap<Name, Tally>,
    counted: FxHashMap<GroupId, Counted>,
}

impl Tallies {
    pub fn of(&self, queue: &str) -> Tally {
        self.by_queue.get(queue).copied().unwrap_or_default()
    }

    /// Returns the queues whose counts changed.
    pub fn update(&mut self, group: &Group) -> Vec<Name> {
        let waiting = group.phase == Phase::Pending && group.members.any(Standing::is_pending);
        let new =
            (!group.is_void()).then(|| Counted { queue: group.queue.clone(), phase: group.phase, waiting });
        if self.counted.get(&group.id) == new.as_ref() {
            return Vec::new();
        }
        let old = match new.clone() {
            Some(new) => self.counted.insert(group.id.clone(), new),
            None => self.counted.remove(&group.id),
        };
        let changes = [(old, -1), (new, 1)].into_iter();
        changes.filter_map(|(counted, sign)| Some(self.count(counted?, sign))).collect()
    }

    fn count(&mut self, Counted { queue, phase, waiting }: Counted, sign: i32) -> Name {
        let tally = self.by_queue.entry(queue.clone()).or_default();
        tally.by_phase[phase as usize] = tally.in_phase(phase).saturating_add_signed(sign);
        tally.waiting = tally.waiting.saturating_add_signed(sign * i32::from(waiting));
        if *tally == Tally::default() {
            self.by_queue.remove(&queue);
        }
        queue
    }
}
