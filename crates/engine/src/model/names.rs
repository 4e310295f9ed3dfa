//! How objects are named and told apart.

use std::sync::Arc;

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

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupKey {
    pub namespace: Name,
    pub name: Name,
    /// The pod, for a group of one that has no PodGroup.
    pub lone: Option<Uid>,
}

impl GroupKey {
    pub fn named(namespace: impl Into<Name>, name: impl Into<Name>) -> GroupId {
        Arc::new(Self { namespace: namespace.into(), name: name.into(), lone: None })
    }
}
