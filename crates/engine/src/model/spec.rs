use std::sync::Arc;
use std::time::Duration;

use super::{Amount, Labels, Name, Resource, Resources, Selector, Shape, Shared, Time, Uid};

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

impl Declaration {
    pub(crate) fn fingerprint(&self) -> u64 {
        fingerprint(&self.source)
    }
}

/// FNV-1a. Statuses store it, so it must be the same in every release.
fn fingerprint(text: &str) -> u64 {
    text.bytes()
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupSpec {
    pub min_member: u32,
    pub queue: Option<Name>,
    pub priority_class: Option<Name>,
    /// `preemptible: false`.
    pub protected: bool,
    pub roles: Vec<RoleSpec>,
    pub min_resources: Resources,
    pub layout: Layout,
    pub max_runtime: Option<Duration>,
    pub max_wait: Option<Duration>,
    pub on_max_wait: OnMaxWait,
    pub recovery: Recovery,
}

impl GroupSpec {
    pub fn new(min_member: u32) -> Self {
        Self { min_member, ..Self::default() }
    }

    /// How much of the minimum is made up of late roles.
    pub fn late_members(&self) -> u32 {
        self.roles.iter().filter(|role| role.late.is_some()).map(|role| role.min_member).sum()
    }

    /// Differs when the spec asks for other members.
    pub(crate) fn minimums(&self) -> u64 {
        let role = |role: &RoleSpec| {
            format!("{}={}{}", role.name, role.min_member, if role.late.is_some() { " late" } else { "" })
        };
        let mut parts: Vec<_> = self.roles.iter().map(role).collect();
        parts.sort();
        fingerprint(&format!("{},{}", self.min_member, parts.join(",")))
    }
}

/// How a group's members lie across the nodes.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Layout {
    pub pods_per_node: Option<u32>,
    pub role_pods_per_node: Vec<(Name, u32)>,
    /// Node labels in which all members must agree.
    pub required: Vec<Name>,
    /// Node labels of which they should have as few values as they can.
    pub preferred: Vec<Name>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum OnMaxWait {
    #[default]
    Wait,
    Fail,
    Relax,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Recovery {
    /// How long a lost member's room is held.
    pub hold: Duration,
    /// The survivors are deleted once replacements have found no room for this long.
    pub requeue_after: Option<Duration>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RoleSpec {
    pub name: Name,
    pub min_member: u32,
    pub late: Option<Late>,
}

/// What to hold for each of a role's pods until it is created.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Late {
    pub shape: Shared<Shape>,
    /// Counted from when the other members are Ready.
    pub hold: Duration,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QueueSpec {
    /// A list, because a ceiling of zero differs from none.
    pub quota: Vec<(Resource, Amount)>,
    pub guaranteed: Vec<(Resource, Amount)>,
    /// Their limits are in the two lists above, under [`Resource::InPool`].
    pub pools: Vec<(Name, Shared<Selector>)>,
    pub parent: Option<Name>,
    /// Zero counts as one.
    pub weight: u32,
    /// A group may evict those of lower priority in the queue.
    pub preempts: bool,
    /// Its groups are not evicted for others until they have run this long.
    pub min_runtime: Duration,
    pub namespaces: Selector,
    pub state: QueueState,
}

/// `None` if the list does not name the resource.
pub fn amount_in(list: &[(Resource, Amount)], resource: &Resource) -> Option<Amount> {
    list.iter().find(|(named, _)| named == resource).map(|(_, amount)| *amount)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PriorityClass {
    pub value: i32,
    pub never_preempts: bool,
}

/// A PodDisruptionBudget.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Budget {
    pub pods: Selector,
    pub allowed: u32,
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
    /// For groups that name none, if it has none of its own. It ties nothing.
    pub usual_queue: Option<Name>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_fingerprints_do_not_change() {
        assert_eq!(fingerprint("a"), 0xaf63_dc4c_8601_ec8c);
        let roles = vec![RoleSpec { name: "ps".into(), min_member: 1, late: None }];
        assert_eq!(GroupSpec { roles, ..GroupSpec::new(3) }.minimums(), fingerprint("3,ps=1"));
    }
}
