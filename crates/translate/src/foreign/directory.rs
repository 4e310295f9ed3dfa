//! What grouping may look up, and the record of what it did.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use muster_api::PodGroupSpec;
use muster_engine::{DeviceAsk, Name, ObjectKey, Owner, Shared};
use serde_json::Value;

use super::Catalog;
use super::readers::Topic;
use crate::dialects::GroupKind;
use crate::grouping::{Cast, Problem};
use crate::workloads::{Workload, WorkloadKind};

/// A kind's index in the catalog, and an object of it.
pub type Key = (usize, ObjectKey);

pub struct Directory {
    pub catalog: Arc<Catalog>,
    pub scheduler_names: Vec<Name>,
    pub(super) workloads: BTreeMap<Key, Box<Workload>>,
    pub(super) groups: BTreeMap<Key, Box<ForeignGroup>>,
    /// The server's words, for each kind that cannot be followed.
    pub(super) unreadable: BTreeMap<usize, Name>,
    /// Owners that pods name, and that are known not to exist.
    pub(super) missing: BTreeSet<(Topic, Sought)>,
    /// The UID of each budget's controller, and its `minAvailable`.
    pub(super) budgets: BTreeMap<ObjectKey, (Name, u32)>,
    pub(super) device_asks: BTreeMap<ObjectKey, Shared<DeviceAsk>>,
    /// By group, each with the number of members that supply it.
    pub(super) casts: BTreeMap<ObjectKey, Vec<(Arc<Cast>, u32)>>,
}

/// Another scheduler's PodGroup.
pub struct ForeignGroup {
    pub itself: Owner,
    pub controller: Option<Owner>,
    pub spec: Result<PodGroupSpec, Problem>,
    pub(super) status: Value,
    /// A pod of Muster's has named it.
    pub(super) is_claimed: bool,
}

/// An owner that a pod names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Default)]
pub struct Sought {
    pub kind: usize,
    pub namespace: Name,
    pub name: Name,
    pub uid: Option<Name>,
}

/// Why an owner is not in the directory.
pub enum Gap {
    /// Its watch may be a moment behind that of pods.
    Unseen,
    Missing,
    Unreadable(Name),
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

    pub fn lookup(&self, namespace: &Name) -> Lookup<'_> {
        Lookup {
            directory: self,
            namespace: namespace.clone(),
            topics: RefCell::default(),
            sought: RefCell::default(),
        }
    }

    pub(super) fn find(&self, sought: &Sought) -> Option<&Workload> {
        let found = self.workloads.get(&(sought.kind, (sought.namespace.clone(), sought.name.clone())))?;
        sought.uid.as_ref().is_none_or(|uid| *uid == found.itself.uid).then_some(found)
    }
}

/// One namespace of the directory. It notes all that is asked for, found or not.
pub struct Lookup<'a> {
    directory: &'a Directory,
    namespace: Name,
    pub(super) topics: RefCell<Vec<Topic>>,
    pub(super) sought: RefCell<Option<Sought>>,
}

impl<'a> Lookup<'a> {
    fn note(&self, name: &str) -> Topic {
        let (topic, mut topics) = (Topic::of(&self.namespace, name), self.topics.borrow_mut());
        if !topics.contains(&topic) {
            topics.push(topic);
        }
        topic
    }

    fn key(&self, name: &str) -> ObjectKey {
        self.note(name);
        (self.namespace.clone(), name.into())
    }

    pub fn answers_to(&self, scheduler: &str) -> bool {
        self.directory.answers_to_any(&[scheduler])
    }

    pub fn workload_kinds(&self) -> impl Iterator<Item = &'a WorkloadKind> + use<'a> {
        self.directory.catalog.kinds().iter().filter_map(|kind| kind.workload())
    }

    pub fn kind_of(&self, owner: &Owner) -> Option<&'a WorkloadKind> {
        let catalog = &self.directory.catalog;
        catalog.kinds()[catalog.index_of(&owner.api_version, &owner.kind)?].workload()
    }

    pub fn workload(&self, kind: &WorkloadKind, name: &str, uid: Option<&Name>) -> Result<&'a Workload, Gap> {
        let kind = self.directory.catalog.index_of(&kind.api_version, &kind.kind).ok_or(Gap::Missing)?;
        let (topic, sought) = (
            self.note(name),
            Sought { kind, namespace: self.namespace.clone(), name: name.into(), uid: uid.cloned() },
        );
        self.directory.find(&sought).ok_or_else(|| match self.directory.unreadable.get(&kind) {
            Some(error) => Gap::Unreadable(error.clone()),
            None if self.directory.missing.contains(&(topic, sought.clone())) => Gap::Missing,
            None => {
                self.sought.replace(Some(sought));
                Gap::Unseen
            }
        })
    }

    pub fn owner(&self, owner: &Owner) -> Option<&'a Workload> {
        self.workload(self.kind_of(owner)?, &owner.name, Some(&owner.uid)).ok()
    }

    pub fn group(&self, kind: &GroupKind, name: &str) -> Option<&'a ForeignGroup> {
        let kind = self.directory.catalog.index_of(kind.api_version, "PodGroup")?;
        self.directory.groups.get(&(kind, self.key(name))).map(|group| &**group)
    }

    /// Why there is none of this name. The first of the kinds is the likeliest.
    pub fn no_group(&self, kinds: &[&GroupKind], name: &str) -> Problem {
        let error = |kind: &&GroupKind| {
            self.directory.unreadable.get(&self.directory.catalog.index_of(kind.api_version, "PodGroup")?)
        };
        let group = format!("PodGroup {name} of {}", kinds.first().map_or("", |kind| kind.api_version));
        Problem::Unresolved(match kinds.iter().find_map(error) {
            Some(error) => format!("Muster cannot read {group}: {error}"),
            None => format!("{group} does not exist"),
        })
    }

    pub fn device_ask(&self, claim: &str) -> Option<&'a Shared<DeviceAsk>> {
        self.directory.device_asks.get(&self.key(claim))
    }

    pub fn budget_of(&self, controller: &Owner) -> Option<u32> {
        self.note(&controller.uid);
        let from_here = self.directory.budgets.range((self.namespace.clone(), Name::default())..);
        let mut budgets = from_here.take_while(|((namespace, _), _)| *namespace == self.namespace);
        budgets.find_map(|(_, (uid, size))| (*uid == controller.uid).then_some(*size))
    }

    /// All members must declare the same, so each counts the late members of every job in the group.
    pub fn cast_of(&self, group: &str, own: Option<&Cast>) -> Option<Cast> {
        let supplied = self.directory.casts.get(&self.key(group)).into_iter().flatten();
        Cast::merged(supplied.map(|(cast, _)| &**cast).chain(own))
    }
}
