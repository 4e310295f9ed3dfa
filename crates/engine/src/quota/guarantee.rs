//! What a queue is owed, and what it has borrowed. Only meters that a guarantee names are judged.

use super::tree::Queues;
use crate::ledger::Ledger;
use crate::model::{Amount, Bill, Meter, Name, QueueSpec, Resources, limit_on};

type Level<'a> = (&'a Name, &'a QueueSpec);

/// For each level that names the meter, how much of its guarantee is unused. Negative if it borrows.
fn unused<'a>(
    levels: impl Iterator<Item = Level<'a>>,
    ledger: &Ledger,
    meter: &Meter,
) -> impl Iterator<Item = Amount> {
    levels.filter_map(|(name, spec)| Some(limit_on(&spec.guaranteed, meter)? - ledger.used(name).get(meter)))
}

/// Whether some guarantee covers the bill, and the nearest one for each meter does.
pub fn covers(queues: &Queues, ledger: &Ledger, queue: &Name, bill: impl FnOnce() -> Bill) -> bool {
    if !queues.has_guarantee(queue) {
        return false;
    }
    let is_within = |(meter, needed)| Some(needed <= unused(queues.lineage(queue), ledger, meter).next()?);
    bill().iter().filter_map(is_within).reduce(|a, b| a && b).unwrap_or(false)
}

/// Whether any guarantee above the queue has room for any of the bill. If none has, the queue can reclaim nothing.
pub fn has_room(queues: &Queues, ledger: &Ledger, queue: &Name, bill: impl FnOnce() -> Bill) -> bool {
    queues.has_guarantee(queue)
        && Bill::of(&bill().part(None), ledger.nodes().pool_meters()).iter().any(|(meter, needed)| {
            unused(queues.lineage(queue), ledger, meter).any(|unused| needed <= unused)
        })
}

pub fn borrowed(spec: &QueueSpec, used: &Bill) -> Bill {
    spec.guaranteed.iter().map(|(meter, owed)| (meter.clone(), (used.get(meter) - owed).max(0))).collect()
}

/// What one queue may take back from another. Only the queues below their common ancestor count.
pub struct Reclaim<'a> {
    /// The meters on which the claimant's side would stay within its highest guarantee.
    owed: Vec<Meter>,
    other_side: Vec<Level<'a>>,
}

impl<'a> Reclaim<'a> {
    /// `None` if the bill would make the claimant's side a borrower itself.
    pub fn new(
        queues: &'a Queues,
        ledger: &Ledger,
        claimant: &Name,
        bill: &Bill,
        other: &Name,
    ) -> Option<Self> {
        let below = |own, other| {
            queues.lineage(own).take_while(move |(name, _)| queues.lineage(other).all(|it| it.0 != *name))
        };
        let mut owed = Vec::new();
        for (meter, needed) in bill.iter() {
            match unused(below(claimant, other), ledger, meter).last() {
                Some(unused) if needed > unused => return None,
                Some(_) => owed.push(meter.clone()),
                None => {}
            }
        }
        Some(Self { owed, other_side: below(other, claimant).collect() })
    }

    /// False if no pod with these requests can hold anything owed, whatever its node and its claims.
    pub fn may_reach(&self, requests: &Resources) -> bool {
        self.owed.iter().any(|Meter { resource, .. }| requests.get(resource) > 0 || resource.is_of_class())
    }

    /// Whether a pod with this bill holds something owed, of which the other side now uses more than every
    /// guarantee that it has.
    pub fn reaches(&self, ledger: &Ledger, bill: &Bill) -> bool {
        let most_unused = |meter: &Meter| unused(self.other_side.iter().copied(), ledger, meter).max();
        self.owed.iter().filter(|meter| bill.get(meter) > 0).any(|meter| {
            // A side with no guarantee in the pool is judged by the one that it has overall.
            most_unused(meter)
                .or_else(|| most_unused(&Meter::overall(&meter.resource)))
                .is_some_and(|it| it < 0)
        })
    }
}
