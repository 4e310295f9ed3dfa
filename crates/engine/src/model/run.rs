//! What is stored of a run, on its pods and in its PodGroup's status. A restart has nothing else.

use super::{Cause, Name, Resources, Time};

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
    /// The minimum has been bound whole at some time in this run.
    pub has_started: bool,
    /// It waited longer than its limit for that.
    pub overdue: bool,
    pub failure: Option<Failure>,
    pub running_at: Option<Time>,
    pub ready_at: Option<Time>,
    /// The late roles that have come, or whose time is up.
    pub late_over: Vec<Name>,
    pub lost_at: Option<Time>,
    pub preempted_at: Option<Time>,
    /// The nodes on which those evictions make room for it.
    pub planned_nodes: Vec<Name>,
    pub owners: Vec<Name>,
    pub successes: Vec<Successes>,
    pub refused: bool,
    pub holds: Vec<HoldRecord>,
    /// There were too many to list them all.
    pub more_holds: bool,
    /// What is left of `minResources`.
    pub reserve: Resources,
}

/// A time limit has ended the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure {
    pub cause: Cause,
    /// A fingerprint of the spec at the time. Another spec lifts the failure.
    pub spec: u64,
}

/// An admission of a group's minimum.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Start {
    pub at: Time,
    pub queue: Name,
    pub min_member: u32,
    /// A fingerprint of the minimums, the roles' included, that the gang has met.
    pub minimums: u64,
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
    /// `None` for late members.
    pub until: Option<Time>,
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
