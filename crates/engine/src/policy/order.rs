//! The one order in which groups are served.

use std::cmp::Reverse;

use crate::ledger::Ledger;
use crate::model::{Amount, GroupId, Name, Resource, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    /// Pods that complete a gang whose other members already take up room.
    Completion,
    Minimum,
    /// Members beyond a minimum.
    Extra,
}

/// A group's place among the others of its queue; the least goes first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub tier: Tier,
    pub priority: Reverse<i32>,
    pub queued_at: Time,
    pub group: GroupId,
}

/// By tier; then the queue that holds the least of the cluster; then, inside it, priority and age.
///
/// Priority never decides between queues, or any tenant could put itself first.
pub fn first<'a>(ledger: &Ledger, mut candidates: Vec<(&Name, &'a Rank)>) -> Option<&'a Rank> {
    candidates.sort();
    candidates.dedup_by_key(|(queue, _)| *queue);
    let key = |(queue, rank): &(&Name, &'a Rank)| {
        (rank.tier, dominant_share(ledger, queue), rank.queued_at, &rank.group)
    };
    candidates.into_iter().min_by_key(key).map(|(_, rank)| rank)
}

/// The largest fraction, in billionths, of any of the cluster's resources that the queue uses.
fn dominant_share(ledger: &Ledger, queue: &str) -> Amount {
    let total = ledger.nodes().allocatable();
    let share = |(resource, used): (&Resource, Amount)| {
        used.saturating_mul(1_000_000_000).checked_div(total.get(resource))
    };
    ledger.used(queue).iter().filter_map(share).max().unwrap_or(0)
}
