//! The one order in which groups are served.

use crate::admission::added_bill;
use crate::group::{Catalog, Groups};
use crate::ledger::Ledger;
use crate::model::{Amount, Bill, GroupId, Name, QueueSpec, Rank, Tier, Time};
use crate::quota::guarantee;

/// Whether a guarantee covers what a group asks for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cover {
    Owed,
    Borrowed,
}

/// A group's place among the first groups of all queues; the least goes first.
///
/// Priority never decides between queues, or any tenant could put itself first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn<'a> {
    pub standing: (Tier, Cover),
    /// From the root of its queue's tree down, so that siblings are compared.
    shares: Vec<Amount>,
    age: (Time, &'a GroupId),
}

pub fn turn<'a>(
    queue: &Name,
    rank: &'a Rank,
    groups: &Groups,
    catalog: &Catalog,
    ledger: &Ledger,
) -> Turn<'a> {
    let share = |(name, spec): (&Name, &QueueSpec)| {
        let beyond = ledger.used(name).less(&Bill::from_iter(spec.guaranteed.iter().cloned()));
        ledger.nodes().dominant_share(&beyond.part(None)).0 / Amount::from(spec.weight.max(1))
    };
    let mut shares: Vec<_> = catalog.queues.lineage(queue).map(share).collect();
    shares.reverse();
    let bill = || groups.get(&rank.group).map(|group| added_bill(group, ledger)).unwrap_or_default();
    let is_owed = guarantee::covers(&catalog.queues, ledger, queue, bill);
    Turn {
        standing: (rank.tier, if is_owed { Cover::Owed } else { Cover::Borrowed }),
        shares,
        age: (rank.queued_at, &rank.group),
    }
}

/// The candidate to serve next: inside a queue by rank, and between queues by turn.
pub fn first<'a>(
    mut candidates: Vec<(&Name, &'a Rank)>,
    groups: &Groups,
    catalog: &Catalog,
    ledger: &Ledger,
) -> Option<&'a Rank> {
    candidates.sort();
    candidates.dedup_by_key(|(queue, _)| *queue);
    if let [(_, only)] = candidates[..] {
        return Some(only);
    }
    candidates
        .into_iter()
        .min_by_key(|(queue, rank)| turn(queue, rank, groups, catalog, ledger))
        .map(|(_, rank)| rank)
}
