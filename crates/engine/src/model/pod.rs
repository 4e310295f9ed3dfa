//! A pod, split into what its siblings share and what is its own.

use std::time::Duration;

use super::{
    CardSet, Cause, ContainerDevices, Declaration, GroupId, GroupKey, Identity, Name, PodRef, Segment,
    SegmentName, SegmentRule, Shape, Shared, Stamp, Time, Uid,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pod {
    pub uid: Uid,
    pub name: Name,
    /// The API object's version, passed through for writes that must not land late.
    pub version: Name,
    pub created: Time,
    /// When it was bound, and when its last container stopped, to the second. The epoch where its status does not say.
    pub scheduled_at: Time,
    pub finished_at: Time,
    pub template: Shared<Template>,
    /// Its number among the pods that have its template's `numbering`.
    pub index: Option<u32>,
    pub identity: Shared<Identity>,
    pub node: Option<Name>,
    /// Those that a bound pod is on. Empty if it does not say, or not soundly.
    pub cards: CardSet,
    pub phase: PodPhase,
    /// It failed because its kubelet found no room or no working device for it.
    pub rejected: bool,
    /// Why it has failed or does not start, for people.
    pub trouble: Option<Name>,
    pub terminating: bool,
    /// When its grace period ends, if it is terminating and the watch has shown that.
    pub gone_by: Option<Time>,
    pub gated: bool,
    pub stamp: Option<Shared<Stamp>>,
    /// The stamp's one part that differs between pods: who came next among those admitted together,
    /// in a ring. If that pod exists and has no node, the bind was cut short.
    pub next_member: Option<Uid>,
    pub own_marks: OwnMarks,
    pub told: Told,
    /// Set once Muster has marked the pod as a victim.
    pub eviction_mark: Option<Cause>,
    pub checkpoint: Option<Checkpoint>,
}

/// What a pod shows of why it is not scheduled.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Told {
    pub reason: Option<Name>,
    pub gist: Gist,
    /// Fingerprints of the message beside the reason, and of a lone pod's status. Each is 0 if there is none.
    pub message: u64,
    pub status: u64,
}

/// Those meanings of a pod's message that Muster must know again when it reads the pod.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Gist {
    #[default]
    Other,
    /// A time limit has ended its job.
    TimedOut,
    BehindReservation,
}

/// When a pod or a job says that it last saved its work. The error is the text, where that is no time.
pub type Checkpoint = Result<Time, Name>;

impl Pod {
    /// `None` for a pod that only takes up room. A pod stays in the group that it was bound in, whatever its labels
    /// say later, or it could shed its terms.
    pub fn group(&self) -> Option<GroupId> {
        let Template { namespace, group: labelled, other_scheduler, .. } = &*self.template;
        let (name, is_lone) = match (&self.stamp, labelled) {
            (Some(stamp), _) if stamp.terms.is_unrecorded() => {
                (&stamp.group, stamp.group == self.name && labelled.as_ref() != Some(&self.name))
            }
            (Some(stamp), _) => (&stamp.group, stamp.is_lone),
            (None, Some(name)) => (name, false),
            (None, None) if other_scheduler.is_none() => (&self.name, true),
            (None, None) => return None,
        };
        let lone = is_lone.then_some(self.uid);
        Some(GroupKey::id(namespace.clone(), name.clone(), lone))
    }

    /// When it got its node, as nearly as it shows. A pod that joins a running gang has the gang's time in its stamp.
    pub(crate) fn bound_at(&self) -> Time {
        self.created
            .max(self.scheduled_at)
            .max(self.stamp.as_ref().map(|it| it.admitted_at).unwrap_or_default())
    }

    /// Its place among all its group's members.
    pub fn rank(&self) -> Option<u32> {
        let Numbering { first_rank, role_offset, .. } = self.template.numbering;
        u32::try_from(i64::from(self.index?) + first_rank).ok()?.checked_add(role_offset)
    }

    pub fn reference(&self) -> PodRef {
        PodRef { uid: self.uid, namespace: self.template.namespace.clone(), name: self.name.clone() }
    }
}

impl SegmentRule {
    /// `None` if the pod has no rank, and no label names its segment.
    pub(crate) fn segment_of(&self, pod: &Pod) -> Option<Segment> {
        let by_rank = || Some(SegmentName::Number(self.own_rank(pod)? / self.size));
        Some(self.segment(pod.template.numbering.segment.clone().or_else(by_rank)?))
    }

    pub(crate) fn is_led_by(&self, pod: &Pod) -> bool {
        self.is_leader_first && self.own_rank(pod).is_some_and(|rank| rank.is_multiple_of(self.size))
    }

    /// A member's rank among those that the rule covers.
    fn own_rank(&self, pod: &Pod) -> Option<u32> {
        let offset = if self.role.is_some() { pod.template.numbering.role_offset } else { 0 };
        Some(pod.rank()?.saturating_sub(offset))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PodPhase {
    #[default]
    Pending,
    Running,
    Ready,
    Succeeded,
    Failed,
}

impl PodPhase {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed)
    }
}

/// Which of the annotations that a Binding may add the pod has already. The engine only passes it on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OwnMarks(pub [bool; 2]);

/// What sibling pods have in common.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Template {
    pub namespace: Name,
    pub shape: Shared<Shape>,
    /// Which containers use the extended resources that it asks for.
    pub container_devices: Vec<ContainerDevices>,
    pub other_scheduler: Option<Name>,
    pub group: Option<Name>,
    pub role: Option<Name>,
    pub numbering: Numbering,
    pub owner: Option<Owner>,
    /// The root of its owners, if Muster can read that.
    pub job: Option<Owner>,
    /// Which of that job's replicas it is in, if each is a gang.
    pub replica: Option<u32>,
    /// Set if its job replaces a gang whole in a rollout. Pods of two revisions never make one gang.
    pub revision: Option<Name>,
    /// It could have a time limit that its job, as that now is, does not give it. That limit does not end the job.
    pub has_own_limits: bool,
    /// What owns its generated PodGroup, if not `owner`.
    pub workload: Option<Owner>,
    /// Whose it is, if its job or the pod itself says so.
    pub user: Option<Name>,
    /// Names the object that puts it on hold, for people.
    pub held_by: Option<Name>,
    pub priority: i32,
    pub priority_class: Option<Name>,
    pub never_preempts: bool,
    /// It asks not to be evicted, which makes its whole group not preemptible.
    pub protected: bool,
    /// How long the pod may take to stop.
    pub grace: Duration,
    /// The group's spec, when pods carry it.
    pub declaration: Option<Shared<Declaration>>,
    /// That spec is as it was when the pod was made, so a younger member's replaces it.
    pub is_snapshot: bool,
    /// Why its group is not known.
    pub unresolved: Option<Name>,
    /// A field that the pod uses and no rule here can check.
    pub unsupported: Option<Name>,
    /// Says which of its selectors cannot be read.
    pub malformed: Option<Name>,
}

impl Template {
    /// The UID of what makes the pod again.
    pub fn maker(&self) -> Option<&Name> {
        self.job.as_ref().or(self.owner.as_ref()).map(|it| &it.uid)
    }
}

/// Turns a pod's index into its rank and its segment.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Numbering {
    /// The rank, within the role, of index 0. It is negative if the role's indexes begin higher.
    pub first_rank: i64,
    /// How many of the group's ranks come before those of the role.
    pub role_offset: u32,
    /// Set if a label names the segment, so that the rank does not.
    pub segment: Option<SegmentName>,
}

/// A pod's controller.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Owner {
    pub api_version: Name,
    pub kind: Name,
    pub name: Name,
    pub uid: Name,
}
