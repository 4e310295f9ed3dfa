use rustc_hash::FxHashMap;

use super::pods::PodEntry;
use super::steps::Steps;
use crate::ledger::Ledger;
use crate::model::{Name, Namespace, Notice, QueueSpec, Time, Uid};
use crate::place::Censuses;
use crate::rules::Repellers;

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
    pub pods: FxHashMap<Uid, Box<PodEntry>>,
    pub repellers: Repellers,
    pub queues: FxHashMap<Name, QueueSpec>,
    pub namespaces: FxHashMap<Name, Namespace>,
    pub priorities: FxHashMap<Name, i32>,
    pub steps: Steps,
    pub notices: Vec<Notice>,
}
