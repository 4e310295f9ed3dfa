//! How objects are named and told apart.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

/// Text that is cheap to clone.
pub type Name = Arc<str>;

/// A namespace and a name.
pub type ObjectKey = (Name, Name);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uid(pub u128);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PodRef {
    pub uid: Uid,
    pub namespace: Name,
    pub name: Name,
}

pub type GroupId = Arc<GroupKey>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct GroupKey {
    pub namespace: Name,
    pub name: Name,
    /// The pod, for a group of one that has no PodGroup.
    pub lone: Option<Uid>,
    /// Of the other fields. Groups are looked up all the time, and on a large cluster their names are rarely in the CPU's cache.
    hash: u64,
}

impl GroupKey {
    pub fn id(namespace: Name, name: Name, lone: Option<Uid>) -> GroupId {
        Arc::new(Self { hash: FxBuildHasher.hash_one((&namespace, &name, lone)), namespace, name, lone })
    }

    pub fn named(namespace: impl Into<Name>, name: impl Into<Name>) -> GroupId {
        Self::id(namespace.into(), name.into(), None)
    }
}

impl Hash for GroupKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl fmt::Debug for GroupKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { namespace, name, lone, .. } = self;
        formatter
            .debug_struct("GroupKey")
            .field("namespace", namespace)
            .field("name", name)
            .field("lone", lone)
            .finish()
    }
}
