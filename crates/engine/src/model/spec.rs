//! A PodGroup's spec, as its tenant writes it.

use std::time::Duration;

use super::{GangSize, Layout, Name, Resources, Shape, Shared};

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
pub fn fingerprint(text: &str) -> u64 {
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
    /// How often it saves its work.
    pub checkpoint_interval: Option<Duration>,
    pub booking: Option<Name>,
}

impl GroupSpec {
    pub fn new(min_member: u32) -> Self {
        Self { min_member, ..Self::default() }
    }

    /// How much of the minimum is made up of late roles.
    pub fn late_members(&self) -> u32 {
        self.roles.iter().filter(|role| role.late.is_some()).map(|role| role.min_member).sum()
    }

    /// Its minimums, as terms keep them.
    pub(crate) fn size(&self) -> GangSize {
        let mut roles = Vec::from_iter(self.roles.iter().map(|role| (role.name.clone(), role.min_member)));
        roles.sort();
        GangSize { min_member: self.min_member, minimums: self.minimums(), roles, ..GangSize::default() }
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
    /// How long the room is held when all members have gone, and their job will make them again.
    pub restart_hold: Duration,
    /// The survivors are deleted once replacements have found no room for this long.
    pub requeue_after: Option<Duration>,
    /// The gang is requeued unless it has been Ready within this time of its start.
    pub ready_within: Option<Duration>,
    pub spares: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RoleSpec {
    pub name: Name,
    pub min_member: u32,
    pub late: Option<Late>,
}

/// What to hold for each of a role's pods until it is created.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Late {
    pub shape: Shared<Shape>,
    /// Its labels, and the claims that it names. The namespace is left empty, as it is the group's.
    pub identity: Shared<super::Identity>,
    /// The ResourceClaimTemplates that the shape's devices are from.
    pub device_templates: Vec<Name>,
    /// Counted from when the other members are Ready.
    pub hold: Duration,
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
