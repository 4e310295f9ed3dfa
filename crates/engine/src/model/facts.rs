//! What the engine is told about the cluster.

use super::{
    BookingObject, Declaration, DeviceClaim, DeviceClass, DeviceSelector, DisruptionBudget, GroupId, Job,
    Name, Namespace, Node, ObjectKey, Pod, PriorityClass, QueueSpec, RunRecord, Shared, Slice, StorageFact,
    TaintRule, Template, Uid, UsageRecord, Verdicts,
};

/// The latest state of one object; `None` once it is deleted. Facts may repeat.
///
/// When loading, pods come last: a bound pod without a stamp is charged by what is known of its group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fact {
    Namespace(Name, Option<Namespace>),
    PriorityClass(Name, Option<PriorityClass>),
    Budget(ObjectKey, Option<DisruptionBudget>),
    Queue(Name, Option<QueueSpec>),
    /// What a Queue's status has stored, or why that cannot be used. It counts only before the first decision.
    Usage(Name, Option<Result<Box<UsageRecord>, Name>>),
    Node(Name, Option<Node>),
    Booking(Name, Option<Box<BookingObject>>),
    Storage(StorageFact),
    Devices(DeviceFact),
    /// The key is the UID. A job that is being deleted is `None` already.
    Job(Name, Option<Box<Job>>),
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

/// The latest state of one object; `None` once it is deleted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DeviceFact {
    Slice(Name, Option<Box<Slice>>),
    Class(Name, Option<DeviceClass>),
    TaintRule(Name, Option<Box<TaintRule>>),
    Verdicts(DeviceSelector, Option<Box<Verdicts>>),
    Claim(ObjectKey, Option<Box<DeviceClaim>>),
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
    pub is_on_hold: bool,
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
