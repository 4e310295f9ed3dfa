//! What a queue is owed, and what it has borrowed. Only resources that a guarantee names are judged.

use super::tree::Queues;
use crate::ledger::Ledger;
use crate::model::{Amount, Name, QueueSpec, Resource, Resources, amount_in};

type Level<'a> = (&'a Name, &'a QueueSpec);

/// For each level that names the resource, how much of its guarantee is unused. Negative if it borrows.
fn unused<'a>(
    levels: impl Iterator<Item = Level<'a>>,
    ledger: &Ledger,
    resource: &Resource,
) -> impl Iterator<Item = Amount> {
    levels.filter_map(|(name, spec)| {
        Some(amount_in(&spec.guaranteed, resource)? - ledger.used(name).get(resource))
    })
}

/// Whether some guarantee covers the demand, and the nearest one for each resource does.
pub fn covers(queues: &Queues, ledger: &Ledger, queue: &Name, demand: impl FnOnce() -> Resources) -> bool {
    if queues.lineage(queue).all(|(_, spec)| spec.guaranteed.is_empty()) {
        return false;
    }
    let demand = demand();
    let verdicts = demand
        .iter()
        .filter_map(|(r, needed)| Some(needed <= unused(queues.lineage(queue), ledger, r).next()?));
    verdicts.reduce(|a, b| a && b).unwrap_or(false)
}

/// Whether any guarantee above the queue has room for any of the demand. If none has, it can reclaim nothing.
pub fn has_room(queues: &Queues, ledger: &Ledger, queue: &Name, demand: impl FnOnce() -> Resources) -> bool {
    queues.lineage(queue).any(|(_, spec)| !spec.guaranteed.is_empty())
        && demand().also_in(ledger.nodes().pools()).iter().any(|(resource, needed)| {
            unused(queues.lineage(queue), ledger, resource).any(|unused| needed <= unused)
        })
}

pub fn borrowed(spec: &QueueSpec, used: &Resources) -> Resources {
    spec.guaranteed
        .iter()
        .map(|(resource, owed)| (resource.clone(), (used.get(resource) - owed).max(0)))
        .collect()
}

/// What one queue may take back from another. Only the queues below their common ancestor count.
pub struct Claim<'a> {
    /// The resources in which the claimant's side would stay within its highest guarantee.
    owed: Vec<Resource>,
    other_side: Vec<Level<'a>>,
}

impl<'a> Claim<'a> {
    /// `None` if the demand would make the claimant's side a borrower itself.
    pub fn new(
        queues: &'a Queues,
        ledger: &Ledger,
        claimant: &Name,
        demand: &Resources,
        other: &Name,
    ) -> Option<Self> {
        let below = |own, other| {
            queues.lineage(own).take_while(move |(name, _)| queues.lineage(other).all(|it| it.0 != *name))
        };
        let mut owed = Vec::new();
        for (resource, needed) in demand.iter() {
            match unused(below(claimant, other), ledger, resource).last() {
                Some(unused) if needed > unused => return None,
                Some(_) => owed.push(resource.clone()),
                None => {}
            }
        }
        Some(Self { owed, other_side: below(other, claimant).collect() })
    }

    /// False if no pod of these requests can hold anything owed, whatever its node and its claims.
    pub fn may_reach(&self, requests: &Resources) -> bool {
        self.owed
            .iter()
            .any(|resource| requests.get(resource.anywhere()) > 0 || resource.anywhere().is_of_class())
    }

    /// Whether a pod with these requests holds something owed, of which the other side now uses more than
    /// every guarantee that it has.
    pub fn reaches(&self, ledger: &Ledger, requests: &Resources) -> bool {
        let mut held = self.owed.iter().filter(|resource| requests.get(resource) > 0);
        held.any(|resource| {
            // A side with no guarantee in the pool is judged by the one that it has overall.
            let most_unused = |resource| unused(self.other_side.iter().copied(), ledger, resource).max();
            most_unused(resource).or_else(|| most_unused(resource.anywhere())).is_some_and(|most| most < 0)
        })
    }
}
