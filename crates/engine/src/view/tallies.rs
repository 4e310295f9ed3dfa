//! Counts of groups by queue, kept up as groups change.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::group::{Group, MemberState};
use crate::model::{GroupId, Name, Phase, Time};

/// The groups of one queue, lone pods included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    by_phase: [u32; Phase::ALL.len()],
    /// Pending groups that have pods.
    pub waiting: u32,
    /// Groups that started whole, and are now below their minimum.
    pub short: u32,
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
    /// Set while it waits with all its members present.
    since: Option<Time>,
    short: bool,
}

#[derive(Clone, Default)]
pub struct Tallies {
    by_queue: BTreeMap<Name, Tally>,
    counted: FxHashMap<GroupId, Counted>,
    waits: BTreeSet<(Name, Time, GroupId)>,
}

impl Tallies {
    pub fn of(&self, queue: &str) -> Tally {
        self.by_queue.get(queue).copied().unwrap_or_default()
    }

    pub fn oldest_wait(&self, queue: &str) -> Option<Time> {
        let first = (queue.into(), Time(i64::MIN), crate::model::GroupKey::named("", ""));
        self.waits.range(first..).next().filter(|(name, ..)| **name == *queue).map(|(_, since, _)| *since)
    }

    /// Returns the queues whose counts changed.
    pub fn update(&mut self, group: &Group) -> Vec<Name> {
        let waiting = group.phase() == Phase::Pending && group.members().any(MemberState::is_pending);
        let since = if waiting { group.queued_at() } else { None };
        let new = (!group.is_void()).then(|| Counted {
            queue: group.queue().clone(),
            phase: group.phase(),
            waiting,
            since,
            short: group.is_short(),
        });
        if self.counted.get(group.id()) == new.as_ref() {
            return Vec::new();
        }
        let old = match new.clone() {
            Some(new) => self.counted.insert(group.id().clone(), new),
            None => self.counted.remove(group.id()),
        };
        let changes = [(old, -1), (new, 1)].into_iter();
        changes.filter_map(|(counted, sign)| Some(self.count(group.id(), counted?, sign))).collect()
    }

    fn count(
        &mut self,
        id: &GroupId,
        Counted { queue, phase, waiting, since, short }: Counted,
        sign: i32,
    ) -> Name {
        if let Some(wait) = since.map(|since| (queue.clone(), since, id.clone())) {
            _ = if sign > 0 { self.waits.insert(wait) } else { self.waits.remove(&wait) };
        }
        let tally = self.by_queue.entry(queue.clone()).or_default();
        tally.by_phase[phase as usize] = tally.in_phase(phase).saturating_add_signed(sign);
        tally.waiting = tally.waiting.saturating_add_signed(sign * i32::from(waiting));
        tally.short = tally.short.saturating_add_signed(sign * i32::from(short));
        if *tally == Tally::default() {
            self.by_queue.remove(&queue);
        }
        queue
    }
}
