//! Why pods wait, with the numbers that a user needs to act on it.

use std::time::Duration;

use super::{
    Amount, Cause, DeviceTrouble, Effort, GroupId, Name, QueueState, ReadyBackoff, Resource, Segment,
    SegmentName, Shape, Shared, Time,
};

/// Why pods wait. The reason, the message and the autoscaler signal all derive from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blocker {
    GroupNotFound {
        group: Name,
    },
    Unresolved {
        pod: Name,
        cause: Name,
    },
    InvalidSpec {
        problem: Name,
    },
    /// Two members declare different specs.
    Disagreement {
        pods: [Name; 2],
        specs: [Name; 2],
    },
    /// Its `maxRuntimeSeconds` is above that of this queue, which is its own or an ancestor.
    RuntimeTooLong {
        queue: Name,
        asked: Duration,
        most: Duration,
    },
    /// Holds the kind and name of the object that has the annotation.
    OnHold(Name),
    PriorityClassNotFound {
        class: Name,
    },
    /// Counts are of one role, or of the whole group.
    Members {
        role: Option<Name>,
        present: u32,
        needed: u32,
        gated: u32,
    },
    /// A segment's pods are bound only once they all exist.
    SegmentMembers {
        segment: Segment,
        present: u32,
        needed: u32,
    },
    /// The pod is to be in a segment, and nothing says in which.
    NoRank {
        pod: Name,
    },
    /// The job was deleted and made again, and pods of the old one still run.
    EarlierJob {
        kind: Name,
        name: Name,
    },
    /// The gang is being rolled out, and has pods of two revisions.
    EarlierRevision,
    /// The gang has lost members, and the pods that wait are of the larger size that it has asked for.
    LostRanks,
    WrongScheduler {
        pod: Name,
        scheduler: Name,
    },
    Unsupported {
        pod: Name,
        field: Name,
    },
    Claim {
        pod: Name,
        claim: Name,
        trouble: ClaimTrouble,
    },
    DeviceClaim {
        pod: Name,
        claim: Name,
        trouble: DeviceTrouble,
    },
    /// The pods of a late role could not use a claim, so its room cannot be held.
    LateClaim {
        role: Name,
        claim: Name,
        trouble: LateTrouble,
    },
    QueueNotFound {
        queue: Name,
    },
    QueueNotOpen {
        queue: Name,
        state: QueueState,
    },
    QueueNotAllowed {
        queue: Name,
        namespace: Name,
        denial: Denial,
    },
    /// It has queues below it, and takes no groups of its own.
    QueueIsInner {
        queue: Name,
    },
    Quota {
        queue: Name,
        /// Set if the limit is a pool's.
        pool: Option<Name>,
        limit: Limit,
        resource: Resource,
        needed: Amount,
        used: Amount,
        quota: Amount,
        /// What the groups ahead of it would take, were there nodes for them.
        ahead: Amount,
        /// Why more quota would not be enough. The reason stays the quota, so that no autoscaler adds nodes for it.
        never: Option<Box<Never>>,
    },
    Capacity(Box<Shortage>),
    /// Judging it takes more work than one search may spend, and most of that goes on this.
    TooCostly(Effort),
    /// It would fit, but for what is kept for the holder.
    BehindReservation {
        holder: GroupId,
        /// The holder's name, if it may be told: only within its namespace.
        group: Option<Name>,
        queue: Name,
        /// `None` if room on nodes is what is kept.
        quota: Option<Box<QuotaLimit>>,
        until: Option<Time>,
    },
    /// It will fit once the pods that are being evicted have gone.
    Preempting,
    /// The pods fit, and the rest of `minResources` does not.
    MinResources {
        resource: Resource,
        needed: Amount,
        free: Amount,
    },
    /// It would fit, but for this Booking of others.
    NodesBooked {
        booking: Name,
        /// It may use the nodes if its time limit ends it by then.
        end_by: Option<Time>,
        free_at: Time,
    },
    /// It does not fit yet, and its own Booking begins at this time.
    BookingAhead {
        booking: Name,
        start: Time,
    },
    NotReadyInTime(ReadyBackoff),
    /// The run has failed at this time limit.
    TimedOut(Cause),
    /// A time limit has ended the job, which has Muster's mark.
    JobEnded {
        kind: Name,
        name: Name,
        cause: Cause,
    },
    Suspended {
        kind: Name,
        name: Name,
        /// `None` if its owner suspended it.
        cause: Option<Cause>,
    },
    ResumeRefused {
        kind: Name,
        name: Name,
        message: Name,
    },
    /// The run has ended on a limit that its spec has since raised. Pods that are made again begin a new one.
    RanOutEarlierLimit,
    BindRefused {
        pod: Name,
        message: Name,
    },
    /// No member is bound until the victims among the others have been deleted.
    BeingEvicted(Cause),
    /// The group is being evicted, and the API server does not let this pod go.
    EvictionRefused {
        pod: Name,
        message: Name,
    },
}

impl Blocker {
    /// `None` unless quota is what it lacks.
    pub fn quota_limit(&self) -> Option<QuotaLimit> {
        match self {
            Self::Quota { queue, pool, limit, resource, .. } => Some(QuotaLimit {
                queue: queue.clone(),
                pool: pool.clone(),
                limit: limit.clone(),
                resource: resource.clone(),
            }),
            Self::BehindReservation { quota, .. } => quota.as_deref().cloned(),
            _ => None,
        }
    }

    /// Whether more nodes might cure it.
    pub fn wants_nodes(&self) -> bool {
        match self {
            Self::Capacity(shortage) => !shortage.census.rejected.iter().any(|(why, _)| {
                matches!(
                    why,
                    Rejection::ClaimInUse(_)
                        | Rejection::DeviceClaimFull(_)
                        | Rejection::DeviceSelector { .. }
                        | Rejection::DevicesTooCostly
                )
            }),
            _ => matches!(self, Self::MinResources { .. } | Self::BehindReservation { quota: None, .. }),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    Quota,
    /// The quota for each user, as it binds this one.
    UserQuota(Name),
    /// It binds only groups that are not preemptible.
    Guarantee,
}

/// Which of the limits along a queue's tree is in the way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QuotaLimit {
    pub queue: Name,
    pub pool: Option<Name>,
    pub limit: Limit,
    pub resource: Resource,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Denial {
    NamespaceUnknown,
    NotSelected,
    /// The namespace has this queue of its own.
    TiedTo(Name),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClaimTrouble {
    Missing,
    Lost,
    Deleting,
    /// An ephemeral volume's claim belongs to something other than its pod.
    NotOwned,
    /// Says which field is wrong.
    Invalid(Name),
    NoClass(Name),
    NoVolume(Name),
    /// Binding it is not the scheduler's job.
    Unbound,
    /// The group keeps its room while the claim gets a volume.
    Awaited,
    /// It had no volume after this long, so the room was given up.
    Overdue(Duration),
    /// The volume or node chosen for it was taken back.
    Retracted,
    /// The server's words.
    Refused(Name),
}

/// The pods of one shape that the nodes have no room for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shortage {
    pub shape: Shared<Shape>,
    pub needed: u32,
    pub fit: u32,
    /// They would fit, were it not for the group's other members.
    pub beside_others: bool,
    /// The node labels of the one domain that was counted, if the group must stay in one.
    pub domain: Vec<(Name, Name)>,
    /// Set if the pods are counted for a role that has a topology or segments of its own.
    pub role: Option<Name>,
    /// Set if they are those of one segment.
    pub segments: Option<SegmentShortage>,
    pub census: Census,
    pub never: Option<Never>,
}

impl Shortage {
    /// As `never`, or by the count of the nodes that are open to the pods.
    pub fn why_never(&self) -> Option<Never> {
        let Self { shape, needed, census: Census { capacity, .. }, .. } = self;
        let counted = || Never::Room { shape: shape.clone(), needed: *needed, capacity: *capacity };
        self.never.clone().or_else(|| (capacity < needed).then(counted))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SegmentShortage {
    pub needed: u32,
    pub fit: u32,
    /// The first that does not fit, if other members of it tie it to their domain.
    pub tied: Option<SegmentName>,
    /// Other exclusive segments have every domain.
    pub has_no_domain_left: bool,
}

/// Why a gang would not fit the nodes even if they were empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Never {
    /// Only `capacity` of these pods would fit, in one domain if the gang must stay in one.
    Room { shape: Shared<Shape>, needed: u32, capacity: u32 },
    /// A role, or each segment, needs so many `pods` in one domain of these node labels, and that is possible only
    /// `capacity` times.
    Domains { keys: Vec<Name>, pods: u32, needed: u32, capacity: u32 },
    /// The pods together need more than their nodes have.
    Sum { resource: Resource, needed: Amount, allocatable: Amount },
    /// Anti-affinity needs a value of this node label for each of so many pods.
    Apart { key: Name, needed: u32, domains: u32 },
    /// No node has devices that meet a pod's claims.
    Devices,
    /// More of its pods name one ResourceClaim than Kubernetes reserves a claim for.
    Consumers { claim: Name },
}

/// Why nodes take no pod of a shape. Each node is counted once, under its first cause.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Census {
    pub nodes: u32,
    /// How many pods the nodes that are open to it would hold if they were empty.
    pub capacity: u32,
    pub lacking: Vec<Lack>,
    pub rejected: Vec<(Rejection, u32)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lack {
    pub resource: Resource,
    pub nodes: u32,
    pub most_free: Amount,
    pub total_free: Amount,
}

/// Why a node is closed to a pod, whatever room it has.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rejection {
    Cordoned,
    Taint(Name),
    NodeSelector,
    NodeAffinity,
    /// It does not declare this feature.
    Feature(Name),
    /// Muster gives out none of a resource there. Holds the cause.
    Withheld(Name),
    Avoided,
    /// Holds the health signal that fires on it.
    Unhealthy(Name),
    /// It lacks this label of `topology.required`.
    NoDomain(Name),
    OtherDomain,
    HostPort(i32),
    PodsPerNode,
    // These four hold the topology key.
    Affinity(Name),
    AntiAffinity(Name),
    /// By another pod's anti-affinity.
    OthersAntiAffinity(Name),
    Spread(Name),
    // These three hold the claim.
    ClaimInUse(Name),
    VolumeOutOfReach(Name),
    NoVolume(Name),
    // These two hold the CSI driver.
    AttachLimit(Name),
    NoDriver(Name),
    /// Enough is free on its shared cards together, but not on single ones.
    Cards,
    CardsInDoubt,
    Devices,
    /// Holds the taint's key.
    DeviceTaint(Name),
    DevicePool(PoolFault),
    /// Holds a ResourceClaim that as many pods have as Kubernetes allows.
    DeviceClaimFull(Name),
    /// The search among its devices was given up.
    DevicesTooCostly,
    DevicesOutOfReach,
    /// The node serves none of the pod's extended resources from devices, and the pod's status names this claim for them.
    NeedsNoClaim(Name),
    /// A claim would need more than [`super::MAX_DEVICES`].
    TooManyDevices,
    DeviceSelector {
        /// `None` if the selector is the claim's own.
        class: Option<Name>,
        error: Name,
    },
    /// Holds the field of its devices.
    DeviceUnsupported(Name),
    Pool,
    Booked,
    /// What is free there is another gang's spare.
    Spare,
}

/// Why none of a pool's devices may be given out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PoolFault {
    Incomplete,
    /// Two devices, or two counter sets, have one name.
    DuplicateName,
    /// A device draws on a counter that the pool does not have.
    UnknownCounter,
}

/// What is wrong with a late role's claim, by the claim's kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LateTrouble {
    Volume(ClaimTrouble),
    Devices(DeviceTrouble),
    DeviceTemplate(DeviceTrouble),
}
