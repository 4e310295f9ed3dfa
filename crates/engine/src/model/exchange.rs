//! What passes between the engine and whoever drives it.

use std::time::Duration;

use super::{
    Budget, CardSet, Cards, ClaimWrite, Declaration, DeviceFact, GroupId, Name, Namespace, Node, ObjectKey,
    Pod, PodRef, PriorityClass, Provision, QueueSpec, RunRecord, Shared, Stamp, StorageFact, Template, Uid,
};

/// The latest state of one object; `None` once it is deleted. Facts may repeat.
///
/// When loading, pods come last: a bound pod without a stamp is charged by what is known of its group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fact {
    Namespace(Name, Option<Namespace>),
    PriorityClass(Name, Option<PriorityClass>),
    Budget(ObjectKey, Option<Budget>),
    Queue(Name, Option<QueueSpec>),
    Node(Name, Option<Node>),
    Storage(StorageFact),
    Devices(DeviceFact),
    Group(GroupId, Option<GroupObject>),
    Pod(Uid, Option<Box<Pod>>),
    /// The pod is as it was, but for this. Its group can change with other objects.
    Template(Uid, Shared<Template>),
}

impl From<StorageFact> for Fact {
    fn from(fact: StorageFact) -> Self {
        Self::Storage(fact)
    }
}

impl From<DeviceFact> for Fact {
    fn from(fact: DeviceFact) -> Self {
        Self::Devices(fact)
    }
}

/// A PodGroup.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GroupObject {
    pub declaration: Shared<Declaration>,
    /// Muster made it from its pods, whose word therefore counts first.
    pub generated: bool,
    /// Read only before the first decision. From then on the engine knows better.
    pub record: Option<Box<RunRecord>>,
    /// Set once its owners have ended.
    pub end: Option<End>,
}

/// How a job has ended by its own account, which may not be how its pods did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct End {
    pub succeeded: bool,
    /// For a failure.
    pub words: Name,
}

/// The API server must abandon a step after this long, so that it cannot land much later.
pub const STEP_TIMEOUT: Duration = Duration::from_secs(5);

/// One request to the API server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub ticket: Ticket,
    pub pod: PodRef,
    pub verb: Verb,
}

/// Ties an [`Outcome`] to its step. Outcomes may be lost, late or repeated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket {
    pub(crate) serial: u64,
    pub(crate) pod: Uid,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verb {
    Bind {
        node: Name,
        stamp: Shared<Stamp>,
        next_member: Uid,
        /// What the pod asked for, and which it gets.
        cards: Option<Box<(Cards, CardSet)>>,
        dry_run: bool,
    },
    Read,
    /// Keep the volume for the claim, or ask for a new one, if the object written to still has this version.
    Provide {
        provision: Box<Provision>,
        version: Name,
    },
    /// Take that back, unless it has had its effect.
    Withdraw(Box<Provision>),
    Claim(Box<ClaimWrite>),
    /// Mark the pod as about to be deleted.
    Doom(Cause),
    Delete(Cause),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// It did not happen, and would not if repeated. Holds the server's words.
    Refused(Name),
    /// It did not happen; the server asks for a pause.
    Throttled(Duration),
    /// It may or may not have happened.
    Unknown(Name),
    /// No pod has this UID.
    Gone,
    /// The answer to [`Verb::Read`].
    Found {
        node: Option<Name>,
        terminating: bool,
    },
}

/// Why Muster deletes pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The gang never started whole.
    BindUndone,
    /// Replacements found no room in time, and the group asked to be requeued then.
    Requeued,
    WaitLimit,
    RuntimeLimit,
    /// For a group of higher priority in the same queue.
    Preempted,
    /// For a queue that is within its guarantee, from one that is beyond its own.
    Reclaimed,
}

impl Cause {
    pub const ALL: [Cause; 6] = [
        Self::BindUndone,
        Self::Requeued,
        Self::WaitLimit,
        Self::RuntimeLimit,
        Self::Preempted,
        Self::Reclaimed,
    ];

    pub(crate) fn is_time_limit(self) -> bool {
        matches!(self, Self::WaitLimit | Self::RuntimeLimit)
    }
}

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
    Evicting {
        group: GroupId,
        cause: Cause,
        victims: Vec<Uid>,
        /// The group that they make room for. A new leader that finishes an eviction does not know it.
        claimant: Option<GroupId>,
    },
    Evicted {
        pod: PodRef,
        queue: Name,
        cause: Cause,
    },
    /// The node's kubelet has rejected so many pods that it gets none for a while.
    NodeAvoided {
        node: Name,
        rejections: u32,
        period: Duration,
    },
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
