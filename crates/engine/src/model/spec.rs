use std::sync::Arc;

use super::{Amount, Labels, Name, Resource, Selector, Time, Uid};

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

/// A group's spec as a PodGroup or a pod gives it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Declaration {
    /// The error says which field is wrong.
    pub spec: Result<GroupSpec, Name>,
    /// The spec in the API's terms, passed through for generated PodGroups.
    pub source: Name,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupSpec {
    pub min_member: u32,
    pub queue: Option<Name>,
    pub priority_class: Option<Name>,
    pub roles: Vec<RoleSpec>,
}

impl GroupSpec {
    pub const fn new(min_member: u32) -> Self {
        Self { min_member, queue: None, priority_class: None, roles: Vec::new() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RoleSpec {
    pub name: Name,
    pub min_member: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QueueSpec {
    /// A list, because a ceiling of zero differs from none.
    pub quota: Vec<(Resource, Amount)>,
    pub namespaces: Selector,
    pub state: QueueState,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum QueueState {
    #[default]
    Open,
    Paused,
    /// The time is `None` until the engine has seen the queue closed.
    Closed(Option<Time>),
    /// Says which field is wrong.
    Invalid(Name),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Namespace {
    pub labels: Labels,
    /// The namespace's own queue.
    pub queue: Option<Name>,
}
