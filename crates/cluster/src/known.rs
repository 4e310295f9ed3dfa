//! The objects of one kind that the translator has been given, so that a new list can tell which have gone.

use std::collections::BTreeMap;

use muster_engine::Uid;
use muster_translate::Object;

use crate::shared::Shared;
use crate::source::Source;
use crate::watch::Event;

pub struct Known<'a, S: Source> {
    pub shared: &'a Shared<'a>,
    pub source: S,
    pub path: String,
    /// Each object's UID, and the number of the last list that it was known at.
    uids: BTreeMap<S::Key, (Uid, u32)>,
    lists: u32,
    /// A watch has shown an object that could not be read, so its earlier state may still be known.
    has_missed_a_change: bool,
}

impl<'a, S: Source> Known<'a, S> {
    pub fn new(shared: &'a Shared<'a>, source: S) -> Self {
        Self {
            shared,
            path: source.path(),
            source,
            uids: BTreeMap::new(),
            lists: 0,
            has_missed_a_change: false,
        }
    }

    pub fn count(&self) -> usize {
        self.uids.len()
    }

    pub fn has_missed_a_change(&self) -> bool {
        self.has_missed_a_change
    }

    pub fn begin_list(&mut self) {
        self.lists += 1;
    }

    pub fn take(&mut self, event: Event<S::Object>) {
        let put = |key: &S::Key, object| self.source.put(self.shared, key.clone(), object);
        match &event {
            Event::Changed(object) => {
                let key = S::Key::from(object.meta());
                if self
                    .uids
                    .insert(key.clone(), (object.uid(), self.lists))
                    .is_some_and(|(uid, _)| uid != object.uid())
                {
                    put(&key, None);
                }
                put(&key, Some(object));
            }
            Event::Deleted(object) => {
                let key = S::Key::from(object.meta());
                self.uids.remove(&key);
                // Its last state may be news: a pod can succeed and be deleted in one write.
                put(&key, Some(object));
                put(&key, None);
            }
            Event::Unreadable(error) => {
                self.has_missed_a_change = true;
                tracing::error!(resource = self.path, %error, "skipped an unreadable object")
            }
        }
    }

    /// Call it when a list is complete.
    pub fn forget_unlisted(&mut self) {
        self.has_missed_a_change = false;
        for (key, _) in self.uids.extract_if(.., |_, (_, list)| *list != self.lists) {
            self.source.put(self.shared, key, None);
        }
    }
}
