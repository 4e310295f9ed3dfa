use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::devices::ClaimBook;
use super::pods::Pods;
use super::steps::Steps;
use crate::ledger::Ledger;
use crate::model::{DisruptionBudget, Name, Namespace, Notice, ObjectKey, PriorityClass, Time, Uid};
use crate::place::Censuses;
use crate::policy::reservations::Reservations;
use crate::policy::tree::Queues;

/// Everything that a group's decisions read and change, apart from the group itself.
#[derive(Default)]
pub struct World {
    pub now: Time,
    /// False until the first decision.
    pub loaded: bool,
    /// No admission begins, and none is given up for taking too long.
    pub paused: bool,
    /// Nobody reads the views, so blockers need no numbers.
    pub terse: bool,
    pub ledger: Ledger,
    pub censuses: Censuses,
    pub pods: Pods,
    /// Muster's pods that have no node yet, by the claims that they mount.
    pub claimants: BTreeSet<(ObjectKey, Uid)>,
    /// Claims whose pods may have become ready to be placed, or ceased to be.
    pub claims_to_reevaluate: BTreeSet<ObjectKey>,
    pub claim_book: ClaimBook,
    pub queues: Queues,
    pub reservations: Reservations,
    pub budgets: BTreeMap<ObjectKey, DisruptionBudget>,
    pub namespaces: FxHashMap<Name, Namespace>,
    pub priorities: FxHashMap<Name, PriorityClass>,
    pub steps: Steps,
    pub notices: Vec<Notice>,
}
