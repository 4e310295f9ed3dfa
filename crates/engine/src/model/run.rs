use super::{Name, Resources, Time};

/// What a Binding records on its pod, so that a restart can rebuild the run and its charges.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Stamp {
    pub run: Name,
    pub group: Name,
    pub admitted_at: Time,
    /// How many pods were admitted together. Zero for a pod that joined a gang already whole.
    pub size: u32,
    pub queue: Name,
}

/// What a PodGroup's status keeps of a run: the things that its pods cannot tell.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RunRecord {
    pub id: Name,
    pub queued_at: Time,
    /// Present only once the minimum has been bound whole.
    pub start: Option<Start>,
    pub running_at: Option<Time>,
    pub lost_at: Option<Time>,
    pub owners: Vec<Name>,
    pub successes: Vec<Successes>,
    pub refused: bool,
    pub holds: Vec<HoldRecord>,
}

/// An admission of a group's minimum.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Start {
    pub at: Time,
    pub queue: Name,
    pub min_member: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Successes {
    pub role: Option<Name>,
    pub count: u32,
    /// The part of `count` whose pods are gone.
    pub deleted: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HoldRecord {
    pub role: Option<Name>,
    pub node: Option<Name>,
    pub requests: Resources,
    pub until: Time,
    pub count: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Pending,
    Scheduled,
    Running,
    Succeeded,
    Failed,
}

impl Phase {
    pub const ALL: [Phase; 5] =
        [Self::Pending, Self::Scheduled, Self::Running, Self::Succeeded, Self::Failed];
}
