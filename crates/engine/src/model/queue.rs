//! What admins write: Queues, and the namespaces, PriorityClasses and disruption budgets that bear on them.

use std::time::Duration;

use super::{Labels, Limits, Name, Pool, Selector, Time};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QueueSpec {
    pub quota: Limits,
    pub guaranteed: Limits,
    /// The pools' limits are among those above.
    pub pools: Vec<(Name, Pool)>,
    pub parent: Option<Name>,
    /// Zero counts as one.
    pub weight: u32,
    /// A group may evict those of lower priority in the queue.
    pub preempts: bool,
    /// Its groups are not evicted for others until they have run this long.
    pub min_runtime: Duration,
    pub namespaces: Selector,
    pub state: QueueState,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PriorityClass {
    pub value: i32,
    pub never_preempts: bool,
}

/// A PodDisruptionBudget.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DisruptionBudget {
    pub pods: Selector,
    pub allowed: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum QueueState {
    #[default]
    Open,
    Paused,
    /// The time is `None` until the engine has seen the queue closed.
    Closed(Option<Time>),
    /// Says which field is wrong.
    Invalid(Name),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Namespace {
    pub labels: Labels,
    /// The namespace's own queue.
    pub queue: Option<Name>,
    /// For groups that name none, if it has none of its own. It ties nothing.
    pub usual_queue: Option<Name>,
}
