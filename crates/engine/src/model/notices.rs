//! What the engine announces.

use std::time::Duration;

use super::{
    Amount, Beneficiary, Cause, Checkpoint, GroupId, HealthNews, JobNews, Name, Owner, PodRef, Time, Uid,
};

/// Something that happened once, for Events, logs and metrics.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// The group's minimum is bound.
    Started {
        group: GroupId,
        queue: Name,
        size: u32,
        waited: Duration,
    },
    /// A plan has chosen these victims. Nothing happens to them unless their dry runs succeed.
    Chosen {
        group: GroupId,
        cause: Cause,
        victims: Vec<Uid>,
        claimant: GroupId,
    },
    /// Muster has begun to mark and delete these pods.
    Evicting {
        group: GroupId,
        cause: Cause,
        victims: Vec<Uid>,
    },
    /// Muster has deleted the pod.
    Evicted {
        pod: PodRef,
        /// Set for a lone pod, which has no PodGroup to remember the eviction.
        maker: Option<Box<Owner>>,
        queue: Name,
        cause: Cause,
        claimant: Option<Beneficiary>,
    },
    RunEnded(Box<EndedRun>),
    /// The Queue's stored usage cannot be used, for this cause, so it is counted afresh.
    UsageLost {
        queue: Name,
        cause: Name,
    },
    Job {
        job: Owner,
        namespace: Name,
        news: JobNews,
    },
    Health(HealthNews),
    /// The checkpoint of this pod or job is in the future, or is no time.
    CheckpointIgnored(Checkpointer, Checkpoint),
    /// The pod does not say soundly which of the node's shared cards it is on, so none is handed out.
    CardsInDoubt {
        pod: PodRef,
        node: Name,
    },
    /// A new pod has a group's label and names another scheduler.
    WrongScheduler {
        pod: PodRef,
        scheduler: Name,
    },
}

/// A run that has ended, with what a replay needs of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EndedRun {
    pub id: Name,
    pub group: GroupId,
    pub queue: Name,
    pub user: Name,
    pub priority: i32,
    /// The pool that its GPU pods' node selector tied it to.
    pub pool: Option<Name>,
    /// These two are the most that it had at once or, if it never started, what it asked for.
    pub pods: u32,
    pub gpus: Amount,
    pub submitted: Time,
    /// From its last start until its last pod had stopped.
    pub ran: Option<(Time, Time)>,
    pub evictions: u32,
    pub outcome: RunOutcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunOutcome {
    Succeeded,
    Failed,
    TimedOut,
    /// It was evicted, and did not start again.
    Evicted,
    /// Its pods were deleted, or its job was suspended.
    Stopped,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Checkpointer {
    Pod(PodRef),
    Job { job: Owner, namespace: Name },
}
