//! Condition types and reasons. Later releases may add more.

/// PodGroup condition: the minimum has been given quota and nodes.
pub const ADMITTED: &str = "Admitted";
/// PodGroup condition: the minimum is bound.
pub const SCHEDULED: &str = "Scheduled";
/// PodGroup condition: the minimum is Ready. Queue condition: the queue takes new groups. Booking condition: its nodes are free for it, or will be at its start.
pub const READY: &str = "Ready";
/// Booking condition: it is in force.
pub const ACCEPTED: &str = "Accepted";
/// Queue condition: the spec works, but is probably not what was meant.
pub const WARNING: &str = "Warning";

/// Fewer pods exist than the group, or one of its roles, needs.
pub const WAITING_FOR_MEMBERS: &str = "WaitingForMembers";
/// Pods with the group's label name another scheduler.
pub const WRONG_SCHEDULER: &str = "WrongScheduler";
/// The queue does not exist.
pub const QUEUE_NOT_FOUND: &str = "QueueNotFound";
/// The queue is paused, closed or invalid, or has queues below it.
pub const QUEUE_NOT_OPEN: &str = "QueueNotOpen";
/// The namespace may not use the queue.
pub const QUEUE_NOT_ALLOWED: &str = "QueueNotAllowed";
/// The queue's quota does not cover the group.
pub const QUOTA_EXCEEDED: &str = "QuotaExceeded";
/// The queue's quota for each user does not cover the group.
pub const USER_QUOTA_EXCEEDED: &str = "UserQuotaExceeded";
/// The group, its job or one of its pods has the annotation `muster.dev/hold`.
pub const ON_HOLD: &str = "OnHold";
/// The nodes do not have room for the group.
pub const INSUFFICIENT_CAPACITY: &str = "InsufficientCapacity";
/// The group would fit, but for what is reserved for one ahead of it.
pub const BEHIND_RESERVATION: &str = "BehindReservation";
/// The nodes that would hold the group are booked, or its own Booking has not begun. Also the reason of an eviction for a Booking.
pub const NODES_BOOKED: &str = "NodesBooked";
/// The group was not Ready within `recovery.readyTimeoutSeconds`, and sits out a back-off. Also the reason of that eviction.
pub const READY_TIMEOUT: &str = "ReadyTimeout";
/// The group waits for pods that are being evicted for it.
pub const PREEMPTING: &str = "Preempting";
/// A member's PersistentVolumeClaim is missing or unusable, or is still to get its volume.
pub const WAITING_FOR_VOLUMES: &str = "WaitingForVolumes";
/// A member's ResourceClaim, or its DeviceClass, is missing or cannot be used yet.
pub const WAITING_FOR_DEVICES: &str = "WaitingForDevices";
/// The API server refused a member's Binding.
pub const BIND_REFUSED: &str = "BindRefused";
/// Pods of the group are being evicted, and its others wait until those have been deleted.
pub const BEING_EVICTED: &str = "BeingEvicted";
/// The group is being evicted, and the API server refuses to let one of its pods go.
pub const EVICTION_REFUSED: &str = "EvictionRefused";
/// The group's job is suspended: by its owner, or by Muster until its evicted pods have gone.
pub const SUSPENDED: &str = "Suspended";
/// Muster has suspended the group's job, and the API server refuses to let it resume the job.
pub const RESUME_REFUSED: &str = "ResumeRefused";
/// A pod needs a scheduling rule that Muster cannot check.
pub const UNSUPPORTED: &str = "Unsupported";
/// Judging the group would take more work than one group may have. The message says what to simplify.
pub const TOO_COSTLY: &str = "TooCostly";
/// The object, or the annotations that stand for it, cannot be used as written.
pub const INVALID_SPEC: &str = "InvalidSpec";
/// The group has failed at `maxWaitSeconds` or `maxRuntimeSeconds`.
pub const TIMED_OUT: &str = "TimedOut";
/// On a pod only: the PodGroup that it names, or the owner that would tell its group, cannot be found or read.
pub const POD_GROUP_NOT_FOUND: &str = "PodGroupNotFound";
/// On a pod only, in place of [`INSUFFICIENT_CAPACITY`]: the reason that autoscalers act on.
pub const UNSCHEDULABLE: &str = "Unschedulable";

/// `Scheduled` or `Ready` is false because the group is not admitted.
pub const NOT_ADMITTED: &str = "NotAdmitted";
/// `Scheduled` is false because Bindings are being written.
pub const BINDING: &str = "Binding";
/// `Scheduled` is false because a group that started whole is below its minimum.
pub const MEMBER_LOST: &str = "MemberLost";
/// `Ready` is false because fewer members are Ready than the minimum.
pub const MEMBERS_NOT_READY: &str = "MembersNotReady";
/// `Ready` is false because the run is over.
pub const FINISHED: &str = "Finished";

/// `Warning`: no node has a resource that the queue limits.
pub const UNKNOWN_RESOURCE: &str = "UnknownResource";
/// `Warning`: a pool matches no node.
pub const EMPTY_POOL: &str = "EmptyPool";
/// `Warning`: a guarantee is above the quota, and counts as the quota.
pub const GUARANTEE_ABOVE_QUOTA: &str = "GuaranteeAboveQuota";
/// `Warning`: guarantees add up to more than the nodes, or the parent, have.
pub const OVER_PROMISED: &str = "OverPromised";
/// `Warning`: the queue `default` can keep what another queue is guaranteed.
pub const NOT_RECLAIMABLE: &str = "NotReclaimable";

/// A Booking is not `Accepted`, or not `Ready`: fewer nodes match, or are sound, than it asks for.
pub const TOO_FEW_NODES: &str = "TooFewNodes";
/// A Booking is not `Accepted`: another has nodes that it needs, for some of its time.
pub const OVERLAP: &str = "Overlap";
/// A Booking is not `Ready`: something is on its nodes that may not have gone at its start.
pub const NODES_IN_USE: &str = "NodesInUse";
/// A Booking is not `Ready`, as its time is over.
pub const ENDED: &str = "Ended";
