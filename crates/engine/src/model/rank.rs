//! A group's place among the others of its queue.

use std::cmp::Reverse;

use super::{GroupId, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    /// Pods that give a gang back what it was admitted with: replacements, late members and the rest of a cut bind.
    Completion,
    Minimum,
    /// Members beyond a minimum.
    Extra,
}

/// The least goes first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub tier: Tier,
    pub priority: Reverse<i32>,
    pub queued_at: Time,
    pub group: GroupId,
}
