//! The one price by which victims, and whole plans, are compared.

use std::collections::BTreeMap;
use std::ops::Add;
use std::time::Duration;

use crate::ledger::Charge;
use crate::model::{DisruptionBudget, Name, ObjectKey};

/// Room that comes free within this time is as good as free now. Nobody else is evicted to have it sooner.
pub const PROMPT: Duration = Duration::from_secs(300);

/// Beside a group that reports checkpoints, one that says nothing is taken to have lost no more than this. Otherwise
/// every old job would be safe at the cost of the honest ones.
pub const ASSUMED_CHECKPOINT: Duration = Duration::from_secs(1800);

/// The least is the least harm. The grade of a set of victims is that of its worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Loss {
    /// How long the room takes to come free, if that is not prompt. It comes first, as any tenant can make it long.
    delay: Duration,
    pub grade: Grade,
    pub work: Work,
    time_to_leave: Duration,
}

/// Shares of the cluster times seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Work {
    /// Since the last checkpoint.
    pub unsaved: i128,
    /// Since the start. It decides between victims that lose alike.
    pub done: i128,
}

impl Work {
    /// The least that there is, for each of so many charges that run nothing.
    pub fn nominal(charges: usize) -> Self {
        Self { unsaved: charges as i128, done: 0 }
    }
}

impl Add for Work {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            unsaved: self.unsaved.saturating_add(other.unsaved),
            done: self.done.saturating_add(other.done),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Grade {
    pub breaks_budget: bool,
    /// No controller will make the pods again, or their job does not survive their loss.
    pub for_good: bool,
    pub whole_gang: bool,
    /// Some pod is deleted, as opposed to not being bound.
    pub is_running: bool,
    /// Borrowers go before the group's own queue.
    pub own_queue: bool,
    /// How many lower priorities are running in its queue. Priorities themselves do not compare across queues.
    pub priorities_below: usize,
}

impl Loss {
    pub fn new(grade: Grade, work: Work, time_to_leave: Duration) -> Self {
        let delay = if time_to_leave > PROMPT { time_to_leave } else { Duration::ZERO };
        Self { delay, grade, work, time_to_leave }
    }

    pub fn is_prompt(self) -> bool {
        self.delay.is_zero()
    }

    /// The loss of one of so many pods that go together.
    pub fn part(self, parts: usize) -> Self {
        let parts = parts.max(1) as i128;
        Self { work: Work { unsaved: self.work.unsaved / parts, done: self.work.done / parts }, ..self }
    }
}

impl Add for Loss {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let time_to_leave = self.time_to_leave.max(other.time_to_leave);
        Self::new(self.grade.max(other.grade), self.work + other.work, time_to_leave)
    }
}

pub fn in_namespace<'a>(
    budgets: &'a BTreeMap<ObjectKey, DisruptionBudget>,
    namespace: &Name,
) -> impl Iterator<Item = (&'a ObjectKey, &'a DisruptionBudget)> {
    budgets.range((namespace.clone(), Name::default())..).take_while(move |((own, _), _)| own == namespace)
}

/// Counts the pods against the budgets that select them. Returns whether every one allows that many.
pub fn within_budgets<'a, 'c>(
    budgets: &'a BTreeMap<ObjectKey, DisruptionBudget>,
    disrupted: &mut BTreeMap<&'a ObjectKey, u32>,
    pods: impl Iterator<Item = &'c Charge>,
) -> bool {
    if budgets.is_empty() {
        return true;
    }
    let mut within = true;
    for pod in pods.map(|charge| &charge.occupant.identity) {
        for (key, budget) in
            in_namespace(budgets, &pod.namespace).filter(|(_, it)| it.pods.matches(&pod.labels))
        {
            let count = disrupted.entry(key).or_default();
            *count += 1;
            within &= *count <= budget.allowed;
        }
    }
    within
}
