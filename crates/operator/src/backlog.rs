//! The objects whose status may need a write, and their back-off.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_engine::Time;

const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(30);

/// Objects to be looked at, each at most once however often it changes, and one write at a time.
pub struct Backlog<K> {
    queue: BTreeSet<(Time, K)>,
    due: BTreeMap<K, Time>,
    /// Each with the time it is due again, if it has changed meanwhile.
    writing: BTreeMap<K, Option<Time>>,
    failures: BTreeMap<K, u32>,
}

impl<K> Default for Backlog<K> {
    fn default() -> Self {
        Self {
            queue: BTreeSet::new(),
            due: BTreeMap::new(),
            writing: BTreeMap::new(),
            failures: BTreeMap::new(),
        }
    }
}

impl<K: Ord + Clone> Backlog<K> {
    /// An earlier time stands, so an object that keeps changing is still looked at.
    pub fn add(&mut self, key: K, due: Time) {
        if let Some(again) = self.writing.get_mut(&key) {
            *again = Some(again.map_or(due, |earlier| earlier.min(due)));
            return;
        }
        match self.due.get(&key) {
            Some(earlier) if *earlier <= due || self.failures.contains_key(&key) => return,
            Some(later) => drop(self.queue.remove(&(*later, key.clone()))),
            None => {}
        }
        self.due.insert(key.clone(), due);
        self.queue.insert((due, key));
    }

    pub fn deadline(&self) -> Option<Time> {
        self.queue.first().map(|(due, _)| *due)
    }

    pub fn pop(&mut self, due_by: Time) -> Option<K> {
        self.deadline().filter(|due| *due <= due_by)?;
        let (_, key) = self.queue.pop_first()?;
        self.due.remove(&key);
        Some(key)
    }

    /// Looks at objects until one needs a write. The caller then owes a [`Backlog::finish`].
    pub fn next<W>(&mut self, due_by: Time, mut write_for: impl FnMut(&K) -> Option<W>) -> Option<W> {
        while let Some(key) = self.pop(due_by) {
            if let Some(write) = write_for(&key) {
                self.writing.insert(key, None);
                return Some(write);
            }
            self.failures.remove(&key);
        }
        None
    }

    /// A failed write is tried again later, at growing intervals.
    pub fn finish(&mut self, key: K, succeeded: bool, now: Time) {
        let again = self.writing.remove(&key).flatten();
        if succeeded {
            self.failures.remove(&key);
            again.into_iter().for_each(|due| self.add(key.clone(), due));
        } else {
            let failures = self.failures.get(&key).copied().unwrap_or(0);
            self.add(key.clone(), now + (FIRST_RETRY * (1 << failures.min(8))).min(LONGEST_RETRY));
            self.failures.insert(key, failures.saturating_add(1));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_coalesce_and_one_during_a_write_is_not_lost() {
        let mut backlog = Backlog::default();
        backlog.add("a", Time(10));
        backlog.add("a", Time(20));
        assert_eq!(backlog.next(Time(10), |key| Some(*key)), Some("a"));
        backlog.add("a", Time(30));
        assert_eq!(backlog.next(Time(99), |key| Some(*key)), None);
        backlog.finish("a", true, Time(99));
        assert_eq!((backlog.pop(Time(99)), backlog.pop(Time(99))), (Some("a"), None));
    }

    #[test]
    fn failed_writes_back_off_however_often_the_object_changes() {
        let mut backlog = Backlog::default();
        let pauses = [(); 9].map(|()| {
            backlog.add("a", Time(0));
            backlog.next(Time(i64::MAX), |_| Some(()));
            backlog.finish("a", false, Time(0));
            backlog.add("a", Time(0));
            backlog.deadline().unwrap().0
        });
        assert_eq!(pauses, [250, 500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000]);
    }
}
