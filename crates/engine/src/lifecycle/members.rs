use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Name, Pod, Shared, Stamp, Template, Time, Uid};

/// What a pod is to its group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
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

impl Standing {
    /// It has no node, and would like one.
    pub fn is_pending(self) -> bool {
        matches!(self, Self::Waiting | Self::Gated | Self::Hindered)
    }

    pub fn is_live(self) -> bool {
        matches!(self, Self::Bound | Self::Running | Self::Ready)
    }

    pub fn is_running(self) -> bool {
        matches!(self, Self::Running | Self::Ready)
    }

    /// Live, or about to be.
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
    pub standing: Standing,
    pub template: Shared<Template>,
    pub stamp: Option<Shared<Stamp>>,
    pub trouble: Option<Name>,
}

/// Orders pods by age.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member {
    pub created: Time,
    pub name: Name,
    pub uid: Uid,
}

impl Member {
    pub fn of(pod: &Pod) -> Self {
        Self { created: pod.created, name: pod.name.clone(), uid: pod.uid }
    }
}

/// Members that are alike. Never empty.
pub struct Cohort {
    likeness: Likeness,
    pub pods: BTreeSet<Member>,
}

impl std::ops::Deref for Cohort {
    type Target = Likeness;

    fn deref(&self) -> &Likeness {
        &self.likeness
    }
}

impl Cohort {
    pub fn size(&self) -> u32 {
        self.pods.len() as u32
    }
}

/// A group's pods, in cohorts, so that counting 20,000 workers costs the same as counting two.
#[derive(Default)]
pub struct Members(Vec<Cohort>);

impl Members {
    pub fn insert(&mut self, likeness: Likeness, member: Member) {
        match self.0.binary_search_by(|cohort| cohort.likeness.cmp(&likeness)) {
            Ok(index) => drop(self.0[index].pods.insert(member)),
            Err(index) => self.0.insert(index, Cohort { likeness, pods: BTreeSet::from([member]) }),
        }
    }

    pub fn remove(&mut self, likeness: &Likeness, member: &Member) {
        let Ok(index) = self.0.binary_search_by(|cohort| cohort.likeness.cmp(likeness)) else { return };
        self.0[index].pods.remove(member);
        if self.0[index].pods.is_empty() {
            self.0.remove(index);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn cohorts(&self) -> impl Iterator<Item = &Cohort> + Clone {
        self.0.iter()
    }

    pub fn that(&self, test: fn(Standing) -> bool) -> impl Iterator<Item = &Cohort> + Clone {
        self.cohorts().filter(move |cohort| test(cohort.standing))
    }

    pub fn with(&self, standing: Standing) -> impl Iterator<Item = &Cohort> + Clone {
        self.cohorts().filter(move |cohort| cohort.standing == standing)
    }

    pub fn any(&self, test: fn(Standing) -> bool) -> bool {
        self.that(test).next().is_some()
    }

    pub fn count(&self, test: fn(Standing) -> bool) -> u32 {
        self.that(test).map(Cohort::size).sum()
    }

    /// When the youngest waiting member was made.
    pub fn newest_waiting(&self) -> Option<Time> {
        self.with(Standing::Waiting).filter_map(|cohort| Some(cohort.pods.last()?.created)).max()
    }
}

/// Numbers of members by role.
#[derive(Clone, Debug, Default)]
pub struct Headcount(BTreeMap<Option<Name>, u32>);

impl Headcount {
    pub fn of<'a>(cohorts: impl Iterator<Item = &'a Cohort>) -> Self {
        let mut count = Self::default();
        cohorts.for_each(|cohort| count.add(&cohort.template.role, cohort.size()));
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
