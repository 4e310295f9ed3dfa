//! A group's pods, and what each is to the group.
//!
//! Invariant: pods that are alike form one set, so counting 20,000 workers costs the same as counting two.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::jobs::Standing;
use crate::ledger::ChargeId;
use crate::model::{Name, Pod, Resources, Segment, Shared, Stamp, Template, Time, Uid};

/// All pods that the engine knows, those of other schedulers included.
pub type Pods = FxHashMap<Uid, Box<PodEntry>>;

#[derive(Clone)]
pub struct PodEntry {
    pub pod: Pod,
    pub state: MemberState,
    pub(super) segmenting: Segmenting,
    /// Present while the pod is bound and has not ended, and while it is assumed.
    pub charge: Option<ChargeId>,
    /// The ledger's version when this engine gave the pod a node.
    pub(super) placed_at: Option<u64>,
    /// Its checkpoint was in the future when it came.
    pub(super) ignores_checkpoint: bool,
    /// What its job counts it as.
    pub(super) standing: Standing,
}

/// What its group's segment rules make of a pod.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) enum Segmenting {
    #[default]
    Single,
    /// The other pods of a segment that has a leader are created only once that one is bound.
    In {
        segment: Segment,
        is_leader: bool,
    },
    NoRank,
}

impl PodEntry {
    pub fn segment(&self) -> Option<&Segment> {
        if let Segmenting::In { segment, .. } = &self.segmenting { Some(segment) } else { None }
    }

    /// The job that counts it, and as what.
    pub(super) fn counted_by(&self) -> Option<(&Name, Standing)> {
        Some((self.pod.template.maker()?, self.standing))
    }

    pub fn likeness(&self) -> Likeness {
        let Pod { template, stamp, trouble, .. } = &self.pod;
        Likeness {
            state: self.state,
            template: template.clone(),
            segment: self.segment().cloned(),
            is_leader: matches!(self.segmenting, Segmenting::In { is_leader: true, .. }),
            stamp: stamp.clone(),
            trouble: trouble.clone(),
        }
    }
}

/// What a pod is to its group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MemberState {
    Waiting,
    Gated,
    /// A field or a claim of its own keeps it from every node.
    Hindered,
    /// It names another scheduler.
    Foreign,
    /// It has a node in the ledger, and its Binding is on the way.
    Assumed,
    Bound,
    Running,
    Ready,
    /// Terminating, and still taking up room.
    Leaving,
    Succeeded,
    Failed,
    /// Deleted before it could succeed or fail, and taking up no room.
    Withdrawn,
}

impl MemberState {
    pub fn is_waiting(self) -> bool {
        self == Self::Waiting
    }

    /// The pod has no node, and would like one.
    pub fn is_pending(self) -> bool {
        matches!(self, Self::Waiting | Self::Gated | Self::Hindered)
    }

    pub fn is_live(self) -> bool {
        matches!(self, Self::Bound | Self::Running | Self::Ready)
    }

    pub fn is_running(self) -> bool {
        matches!(self, Self::Running | Self::Ready)
    }

    /// The pod is live, or about to be.
    pub fn is_placed(self) -> bool {
        self.is_live() || self == Self::Assumed
    }

    pub fn is_over(self) -> bool {
        self >= Self::Leaving
    }
}

/// What makes members alike for every purpose.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Likeness {
    pub state: MemberState,
    pub template: Shared<Template>,
    pub segment: Option<Segment>,
    pub is_leader: bool,
    pub stamp: Option<Shared<Stamp>>,
    pub trouble: Option<Name>,
}

/// Orders pods by age. That is known only to the second, so ranks decide among those that were made together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member {
    pub created: Time,
    pub rank: Option<u32>,
    pub name: Name,
    pub uid: Uid,
}

impl Member {
    pub fn of(pod: &Pod) -> Self {
        Self { created: pod.created, rank: pod.rank(), name: pod.name.clone(), uid: pod.uid }
    }
}

/// Members that are alike. Never empty.
#[derive(Clone)]
pub struct MemberSet {
    likeness: Likeness,
    pub pods: BTreeSet<Member>,
}

impl std::ops::Deref for MemberSet {
    type Target = Likeness;

    fn deref(&self) -> &Likeness {
        &self.likeness
    }
}

impl MemberSet {
    pub fn size(&self) -> u32 {
        self.pods.len() as u32
    }
}

#[derive(Clone, Default)]
pub struct Members(Vec<MemberSet>);

impl Members {
    pub(super) fn insert(&mut self, likeness: Likeness, member: Member) {
        match self.0.binary_search_by(|set| set.likeness.cmp(&likeness)) {
            Ok(index) => drop(self.0[index].pods.insert(member)),
            Err(index) => self.0.insert(index, MemberSet { likeness, pods: BTreeSet::from([member]) }),
        }
    }

    pub(super) fn remove(&mut self, likeness: &Likeness, member: &Member) {
        let Ok(index) = self.0.binary_search_by(|set| set.likeness.cmp(likeness)) else { return };
        self.0[index].pods.remove(member);
        if self.0[index].pods.is_empty() {
            self.0.remove(index);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn sets(&self) -> impl Iterator<Item = &MemberSet> + Clone {
        self.0.iter()
    }

    /// The sets in each state that passes the test. A gang of many segments has many sets, and few states.
    fn by_state(
        &self,
        test: impl Fn(MemberState) -> bool + Clone,
    ) -> impl Iterator<Item = &[MemberSet]> + Clone {
        let mut rest = &self.0[..];
        let runs = std::iter::from_fn(move || {
            let state = rest.first()?.state;
            rest.split_off(..rest.partition_point(|set| set.state == state))
        });
        runs.filter(move |sets| test(sets[0].state))
    }

    pub fn that(&self, test: fn(MemberState) -> bool) -> impl Iterator<Item = &MemberSet> + Clone {
        self.by_state(test).flatten()
    }

    pub fn with(&self, state: MemberState) -> impl Iterator<Item = &MemberSet> + Clone {
        self.by_state(move |own| own == state).flatten()
    }

    pub fn any(&self, test: fn(MemberState) -> bool) -> bool {
        self.by_state(test).next().is_some()
    }

    pub fn count(&self, test: fn(MemberState) -> bool) -> u32 {
        self.that(test).map(MemberSet::size).sum()
    }

    pub fn pods(&self, test: fn(MemberState) -> bool) -> impl Iterator<Item = Uid> + Clone {
        self.that(test).flat_map(|set| &set.pods).map(|member| member.uid)
    }

    pub fn requests(&self, test: fn(MemberState) -> bool) -> Resources {
        let mut sum = Resources::default();
        self.that(test).for_each(|set| sum.add(&set.template.shape.requests, set.size().into()));
        sum
    }

    /// When the youngest waiting member was made. That is known only to the second, whose end is taken so that the
    /// group passes none whose exact time is recorded.
    pub fn complete_at(&self, now: Time) -> Option<Time> {
        let newest =
            self.with(MemberState::Waiting).filter_map(|set| Some(set.pods.last()?.created)).max()?;
        Some((newest + Duration::from_millis(999)).min(now))
    }
}

/// Numbers of members by role.
#[derive(Clone, Debug, Default)]
pub struct Headcount(BTreeMap<Option<Name>, u32>);

impl Headcount {
    pub fn of<'a>(sets: impl Iterator<Item = &'a MemberSet>) -> Self {
        let mut count = Self::default();
        sets.for_each(|set| count.add(&set.template.role, set.size()));
        count
    }

    pub fn add(&mut self, role: &Option<Name>, count: u32) {
        let sum = self.0.entry(role.clone()).or_default();
        *sum = sum.saturating_add(count);
    }

    pub fn plus(mut self, other: &Headcount) -> Self {
        other.iter().for_each(|(role, count)| self.add(role, count));
        self
    }

    /// For each role, the greater of the two numbers.
    pub fn at_least(mut self, other: &Headcount) -> Self {
        other.iter().for_each(|(role, count)| self.add(role, count.saturating_sub(self.get(role))));
        self
    }

    pub fn get(&self, role: &Option<Name>) -> u32 {
        self.0.get(role).copied().unwrap_or(0)
    }

    pub fn total(&self) -> u32 {
        self.0.values().fold(0, |sum, count| sum.saturating_add(*count))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Option<Name>, u32)> {
        self.0.iter().map(|(role, count)| (role, *count))
    }
}
