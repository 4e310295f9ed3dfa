use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::pods::Pods;
use super::steps::Steps;
use crate::ledger::Ledger;
use crate::model::{Name, Namespace, Notice, ObjectKey, QueueSpec, Time, Uid};
use crate::place::Censuses;

/// Everything that a group's decisions read and change, apart from the group itself.
#[derive(Default)]
pub struct World {
    pub now: Time,
    /// False until the first decision.
    pub loaded: bool,
    /// No admission begins, and none is given up for taking too long.
    pub paused: bool,
    pub ledger: Ledger,
    pub censuses: Censuses,
    pub pods: Pods,
    /// Muster's pods that have no node yet, by the claims that they mount.
    pub claimants: BTreeSet<(ObjectKey, Uid)>,
    /// Claims whose pods may have become ready to be placed, or ceased to be.
    pub claims_to_restate: BTreeSet<ObjectKey>,
    pub queues: FxHashMap<Name, QueueSpec>,
    pub namespaces: FxHashMap<Name, Namespace>,
    pub priorities: FxHashMap<Name, i32>,
    pub steps: Steps,
    pub notices: Vec<Notice>,
}

impl World {
    pub fn has_quota(&self, queue: &str) -> bool {
        self.queues.get(queue).is_some_and(|queue| !queue.quota.is_empty())
    }
}
