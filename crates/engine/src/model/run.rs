//! What is stored of a run, on its pods and in its PodGroup's status. A restart has nothing else.

use std::sync::Arc;
use std::time::Duration;

use super::{Cause, Name, Resources, SegmentName, Terms, Time};

/// What a Binding records on its pod, so that a restart can rebuild the run and its charges.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Stamp {
    pub run: Name,
    pub group: Name,
    /// The pod was admitted as a group of one, which has no PodGroup.
    pub is_lone: bool,
    pub admitted_at: Time,
    /// How many pods were admitted together. Zero for a pod that joined a gang already whole.
    pub size: u32,
    pub terms: Arc<Terms>,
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
    /// The run waited longer than `maxWaitSeconds` for its first start.
    pub overdue: bool,
    /// The gang has waited so long that it goes first in its queue.
    pub is_promoted: bool,
    pub released_at: Option<Time>,
    pub failure: Option<Failure>,
    pub ready_backoff: Option<ReadyBackoff>,
    pub running_at: Option<Time>,
    pub ready_at: Option<Time>,
    pub was_ready: bool,
    /// The late roles that have come, or whose time is up.
    pub late_over: Vec<Name>,
    pub lost_at: Option<Time>,
    /// Until when its room is held for a restart.
    pub restart_until: Option<Time>,
    /// How long it had run before `start` without giving up its room.
    pub earlier_runtime: Duration,
    pub seniority: Seniority,
    /// Since when it has waited for pods that were evicted for it.
    pub preempted_at: Option<Time>,
    /// The nodes on which those evictions make room for it.
    pub planned_nodes: Vec<Name>,
    pub owners: Vec<Name>,
    pub jobs: Vec<Name>,
    pub successes: Vec<Successes>,
    pub refused: bool,
    pub holds: Vec<HoldRecord>,
    /// The run has more holds than its status can list.
    pub more_holds: bool,
    /// What is left of `minResources`.
    pub held_quota: Resources,
    /// The node of each spare.
    pub spares: Vec<Name>,
}

/// The pause after starts that were not Ready in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReadyBackoff {
    /// How many there have been in a row.
    pub timeouts: u32,
    pub until: Time,
}

/// What has stood idle for a waiting group. That would be lost if the group yielded, so from then on it yields only
/// to a higher tier, to work within a guarantee, and to priority inside its queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seniority {
    /// When room on nodes first stood idle for the group, or a younger group of its queue took its turn.
    pub since: Option<Time>,
    /// Quota has stood idle for the group.
    pub in_quota: bool,
}

/// A time limit has ended the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure {
    pub cause: Cause,
    /// A fingerprint of the spec at the time. Another spec lifts the failure.
    pub spec: u64,
}

impl Failure {
    /// The value of `spec` when the group's next pods may start: the limit was one of the run's terms that its spec no
    /// longer had, or the job's own mark has taken over.
    pub(crate) const OF_EARLIER_SPEC: u64 = 0;
}

/// An admission of a group's minimum.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Start {
    pub at: Time,
    pub terms: Arc<Terms>,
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
    pub segment: Option<SegmentName>,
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
