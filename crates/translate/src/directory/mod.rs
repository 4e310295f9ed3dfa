//! What grouping may look up, and the record of what it did.

mod catalog;
mod namespace;
mod readers;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub(crate) use catalog::Reading;
pub use catalog::{Catalog, ForeignKind};
use muster_engine::{DeviceAsk, Name, ObjectKey, Shared};
use namespace::NamespaceLookup;
pub use readers::{Reader, Readers, Topic};

use crate::grouping::Cast;
use crate::lookup::ForeignGroup;
use crate::workloads::Workload;

/// A kind's index in the catalog, and an object of it.
pub type Key = (usize, ObjectKey);

pub struct Directory {
    pub catalog: Arc<Catalog>,
    pub scheduler_names: Vec<Name>,
    pub workloads: BTreeMap<Key, Box<Workload>>,
    pub groups: BTreeMap<Key, Box<ForeignGroup>>,
    /// The server's words, for each kind that cannot be followed.
    pub unreadable: BTreeMap<usize, Name>,
    /// Owners that pods name, and that are known not to exist.
    pub missing: BTreeSet<(Topic, Sought)>,
    /// The UID of each budget's controller, and its `minAvailable`.
    pub budgets: BTreeMap<ObjectKey, (Name, u32)>,
    pub device_asks: BTreeMap<ObjectKey, Shared<DeviceAsk>>,
    /// By group, each with the number of members that supply it.
    casts: BTreeMap<ObjectKey, Vec<(Arc<Cast>, u32)>>,
}

/// An owner that a pod names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Default)]
pub struct Sought {
    pub kind: usize,
    pub namespace: Name,
    pub name: Name,
    pub uid: Option<Name>,
}

impl Directory {
    pub fn new(catalog: Arc<Catalog>, scheduler_names: &[String]) -> Self {
        Self {
            catalog,
            scheduler_names: scheduler_names.iter().map(|name| name.as_str().into()).collect(),
            workloads: BTreeMap::new(),
            groups: BTreeMap::new(),
            unreadable: BTreeMap::new(),
            missing: BTreeSet::new(),
            budgets: BTreeMap::new(),
            device_asks: BTreeMap::new(),
            casts: BTreeMap::new(),
        }
    }

    pub fn answers_to_any(&self, names: &[&str]) -> bool {
        self.scheduler_names.iter().any(|name| names.contains(&&**name))
    }

    pub fn lookup(&self, namespace: &Name) -> NamespaceLookup<'_> {
        NamespaceLookup::new(self, namespace.clone())
    }

    pub fn find(&self, sought: &Sought) -> Option<&Workload> {
        let found = self.workloads.get(&(sought.kind, (sought.namespace.clone(), sought.name.clone())))?;
        sought.uid.as_ref().is_none_or(|uid| *uid == found.itself.uid).then_some(found)
    }

    /// Also returns the group's topic, if the cast is new to it.
    pub fn supply_cast(&mut self, group: ObjectKey, cast: Cast) -> ((ObjectKey, Arc<Cast>), Option<Topic>) {
        let casts = self.casts.entry(group.clone()).or_default();
        let index = casts.iter().position(|(known, _)| **known == cast).unwrap_or_else(|| {
            casts.push((Arc::new(cast), 0));
            casts.len() - 1
        });
        casts[index].1 += 1;
        let topic = (casts[index].1 == 1).then(|| Topic::of(&group.0, &group.1));
        ((group, casts[index].0.clone()), topic)
    }

    /// Returns the group's topic, if no other member supplies the cast.
    pub fn withdraw_cast(&mut self, (group, cast): (ObjectKey, Arc<Cast>)) -> Option<Topic> {
        let casts = self.casts.get_mut(&group)?;
        let index = casts.iter().position(|(known, _)| Arc::ptr_eq(known, &cast))?;
        casts[index].1 -= 1;
        (casts[index].1 == 0).then(|| casts.remove(index))?;
        if casts.is_empty() {
            self.casts.remove(&group);
        }
        Some(Topic::of(&group.0, &group.1))
    }
}
