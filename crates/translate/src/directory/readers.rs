//! Who must be derived again when an object in the directory changes.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use muster_engine::{GroupId, Uid};

use super::Key;

/// A hash of a namespace and a name. A clash only costs a needless derivation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Topic(u64);

impl Topic {
    pub fn of(namespace: &str, name: &str) -> Self {
        Self(BuildHasherDefault::<DefaultHasher>::default().hash_one((namespace, name)))
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reader {
    Pod(Uid),
    Group(GroupId),
    Mirror(Arc<Key>),
}

#[derive(Default)]
pub struct Readers {
    by_topic: BTreeSet<(Topic, Reader)>,
    topics: BTreeMap<Reader, Box<[Topic]>>,
}

impl Readers {
    /// Returns the topics that nobody reads any more.
    pub fn set(&mut self, reader: Reader, topics: Vec<Topic>) -> Vec<Topic> {
        if self.topics.get(&reader).map_or(&[][..], |old| old) == topics {
            return Vec::new();
        }
        let mut old = self.topics.remove(&reader).unwrap_or_default().into_vec();
        old.iter().for_each(|topic| _ = self.by_topic.remove(&(*topic, reader.clone())));
        self.by_topic.extend(topics.iter().map(|topic| (*topic, reader.clone())));
        if !topics.is_empty() {
            self.topics.insert(reader, topics.into());
        }
        old.retain(|topic| self.of(*topic).next().is_none());
        old
    }

    pub fn of(&self, topic: Topic) -> impl Iterator<Item = &Reader> {
        self.by_topic
            .range((topic, Reader::Pod(Uid(0)))..)
            .take_while(move |(it, _)| *it == topic)
            .map(|(_, reader)| reader)
    }

    pub fn all(&self) -> impl Iterator<Item = &Reader> {
        self.topics.keys()
    }
}
