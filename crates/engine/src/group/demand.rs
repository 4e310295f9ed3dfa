//! What a group asks to be admitted with.

use std::sync::Arc;
use std::time::Duration;

use super::shortfall::Shortfall;
use crate::model::{Name, Rank, Resources, Shape, Shared, Terms, Tier};

#[derive(Clone)]
pub struct Demand {
    pub kind: DemandKind,
    /// How many of the waiting pods it takes.
    pub shortfall: Shortfall,
    /// The role, shape and number of the late members to hold room for.
    pub late: Vec<(Name, Shared<Shape>, u32)>,
    pub min_resources: Resources,
    /// What shared claims add to the pods' requests, if it is known which pods will go.
    pub shared_devices: Resources,
    /// What it would be admitted on.
    pub terms: Arc<Terms>,
    pub rank: Rank,
    /// In [`Tier::Completion`], the most that the pods may ask for. They owe their precedence to what they replace.
    pub replaces: Resources,
    /// How long replacements may find no room before the group is requeued.
    pub requeue_after: Option<Duration>,
    pub may_preempt: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum DemandKind {
    /// Start the minimum.
    #[default]
    Start,
    /// Bring a gang that has started, in whole or in part, up to its minimum.
    Restore,
    /// Add members beyond the minimum.
    Extend,
    /// Find other nodes for the holds that have lost theirs. It takes no pod.
    Relocate,
}

impl Demand {
    pub fn is_for_minimum(&self) -> bool {
        self.rank.tier != Tier::Extra
    }

    /// The longest that a start will run. Members that join a running gang have no limit of their own.
    pub fn runtime(&self) -> Option<Duration> {
        if self.kind == DemandKind::Start { self.terms.max_runtime } else { None }
    }
}
