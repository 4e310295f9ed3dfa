//! The one order in which groups are served.

use std::cmp::Reverse;

use super::guarantee;
use super::tree::Queues;
use crate::ledger::Ledger;
use crate::model::{Amount, GroupId, Name, QueueSpec, Resource, Resources, Time};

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

/// A group's place among the first groups of all queues; the least goes first.
///
/// Priority never decides between queues, or any tenant could put itself first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn<'a> {
    /// The tier, and whether no guarantee covers the group.
    pub precedence: (Tier, bool),
    /// From the root of its queue's tree down, so that siblings are compared.
    shares: Vec<Amount>,
    age: (Time, &'a GroupId),
}

pub fn turn<'a>(
    queues: &Queues,
    ledger: &Ledger,
    queue: &Name,
    rank: &'a Rank,
    demand: impl FnOnce() -> Resources,
) -> Turn<'a> {
    let share = |(name, spec): (&Name, &QueueSpec)| {
        let beyond = ledger.used(name).less(&spec.guaranteed.iter().cloned().collect());
        share_of_cluster(ledger, &beyond) / Amount::from(spec.weight.max(1))
    };
    let mut shares: Vec<_> = queues.lineage(queue).map(share).collect();
    shares.reverse();
    Turn {
        precedence: (rank.tier, !guarantee::covers(queues, ledger, queue, demand)),
        shares,
        age: (rank.queued_at, &rank.group),
    }
}

/// The candidate to serve next: inside a queue by rank, and between queues by turn.
pub fn first<'a>(
    queues: &Queues,
    ledger: &Ledger,
    mut candidates: Vec<(&Name, &'a Rank)>,
    demand: impl Fn(&GroupId, &Ledger) -> Resources,
) -> Option<&'a Rank> {
    candidates.sort();
    candidates.dedup_by_key(|(queue, _)| *queue);
    if let [(_, only)] = candidates[..] {
        return Some(only);
    }
    let turn =
        |(queue, rank): &(&Name, &'a Rank)| turn(queues, ledger, queue, rank, || demand(&rank.group, ledger));
    candidates.into_iter().min_by_key(turn).map(|(_, rank)| rank)
}

/// The largest fraction, in billionths, that the amounts are of any of the cluster's resources.
pub fn share_of_cluster(ledger: &Ledger, amounts: &Resources) -> Amount {
    let total = ledger.nodes().allocatable();
    let share = |(resource, amount): (&Resource, Amount)| {
        amount.saturating_mul(1_000_000_000).checked_div(total.get(resource))
    };
    amounts.iter().filter_map(share).max().unwrap_or(0)
}
