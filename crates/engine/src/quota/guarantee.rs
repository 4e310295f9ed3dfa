//! What a queue is owed, and what it has borrowed.
//!
//! Invariant: claimants and victims are judged by one function, [`Usage::is_within`]. So a group that has reclaimed is
//! no victim until its queue uses more, and no two queues evict each other in turn.

use std::collections::BTreeSet;

use super::tree::Queues;
use crate::ledger::Ledger;
use crate::model::{Amount, Bill, Meter, Name, Pool, QueueSpec, Resource, limit_on};

type Level<'a> = (&'a Name, &'a QueueSpec);

/// What each queue uses: now, or when a plan began.
pub trait Use {
    fn used(&self, queue: &Name) -> &Bill;
}

impl Use for Ledger {
    fn used(&self, queue: &Name) -> &Bill {
        Ledger::used(self, queue)
    }
}

/// The use of the queues that may lose something, before they have.
pub struct EarlierUse(Vec<(Name, Bill)>);

impl Use for EarlierUse {
    fn used(&self, queue: &Name) -> &Bill {
        self.0.iter().find(|(name, _)| name == queue).map_or(Bill::NONE, |(_, used)| used)
    }
}

/// What some pods use, or would.
#[derive(Clone, Copy)]
pub struct Usage<'a> {
    pub bill: &'a Bill,
    /// The part of their queue's present use that the bill takes the place of.
    pub replaces: &'a Bill,
}

impl<'a> Usage<'a> {
    pub fn new(bill: &'a Bill) -> Self {
        Self { bill, replaces: Bill::NONE }
    }

    fn charged(bill: &'a Bill) -> Self {
        Self { bill, replaces: bill }
    }

    fn resources(self) -> BTreeSet<&'a Resource> {
        self.bill.iter().map(|(meter, _)| &meter.resource).collect()
    }

    fn fits(self, queue: &Name, (meter, owed): &(Meter, Amount), ledger: &impl Use) -> bool {
        ledger.used(queue).get(meter) - self.replaces.get(meter) + self.bill.get(meter) <= *owed
    }

    /// Whether the queue's own guarantees cover this use of the resource. `None` if they say nothing of some of it.
    ///
    /// A pool's guarantee stands by itself, so the overall one judges only what is in no guaranteed pool.
    fn is_within(self, (queue, spec): Level, resource: &Resource, ledger: &impl Use) -> Option<bool> {
        let named = spec.guaranteed.iter().filter(|(meter, _)| meter.resource == *resource);
        let mut pools = named.clone().filter(|(meter, _)| meter.pool.is_some() && self.bill.get(meter) > 0);
        if !pools.all(|pool| self.fits(queue, pool, ledger)) {
            return Some(false);
        }
        if outside_pools(spec, self.bill, resource) <= 0 {
            return Some(true);
        }
        named.into_iter().find(|(meter, _)| meter.pool.is_none()).map(|it| self.fits(queue, it, ledger))
    }

    /// Whether these resources are the ones that matter. What a GPU pod needs besides comes with its GPUs.
    fn is_covered_by(self, mut owed: impl Iterator<Item = &'a Resource>) -> bool {
        let has_gpus = self.bill.iter().any(|(meter, _)| meter.resource.is_accelerator());
        owed.any(|resource| !has_gpus || resource.is_accelerator())
    }
}

/// The part of the bill's amount that may be in none of the pools in which the queue has a guarantee.
pub fn outside_pools(spec: &QueueSpec, bill: &Bill, resource: &Resource) -> Amount {
    bill.get(&Meter::overall(resource)) - sum_over_pools(spec, resource, |meter, _| bill.get(meter))
}

/// Sums an amount over the pools in which the queue has a guarantee. A node may be in two, so the largest amounts are
/// taken first, and none of a pool that may share nodes with one of theirs.
fn sum_over_pools(
    spec: &QueueSpec,
    resource: &Resource,
    amount: impl Fn(&Meter, Amount) -> Amount,
) -> Amount {
    let named = spec.guaranteed.iter().filter(|(meter, _)| meter.resource == *resource);
    let mut pools =
        Vec::from_iter(named.filter_map(|(it, owed)| Some((it.pool.as_ref()?, amount(it, *owed)))));
    pools.sort_by_key(|(_, amount)| std::cmp::Reverse(*amount));
    let mut apart: Vec<(&Pool, Amount)> = Vec::new();
    for (pool, amount) in pools {
        if apart.iter().all(|(other, _)| pool.excludes(other)) {
            apart.push((pool, amount));
        }
    }
    apart.into_iter().map(|(_, amount)| amount).sum()
}

/// Whether some guarantee covers the bill, and the nearest one for each resource does.
pub fn covers(queues: &Queues, ledger: &Ledger, queue: &Name, bill: impl FnOnce() -> Bill) -> bool {
    let bill = if queues.has_guarantee(queue) { bill() } else { return false };
    let usage = Usage::new(&bill);
    let nearest = |resource| queues.lineage(queue).find_map(|level| usage.is_within(level, resource, ledger));
    usage.resources().into_iter().filter_map(nearest).reduce(|a, b| a && b).unwrap_or(false)
}

/// Whether any guarantee above the queue has room for all of a resource of the usage, wherever that goes. If none has,
/// the queue can reclaim nothing for it.
pub fn has_room(queues: &Queues, ledger: &Ledger, queue: &Name, usage: Usage) -> bool {
    let has_room = |queue: &Name, (meter, owed): &(Meter, Amount)| {
        let needed = usage.bill.get(&Meter::overall(&meter.resource));
        needed > 0 && ledger.used(queue).get(meter) - usage.replaces.get(meter) + needed <= *owed
    };
    queues.lineage(queue).any(|(queue, spec)| spec.guaranteed.iter().any(|it| has_room(queue, it)))
}

/// The part of the queue's use that is above its guarantees.
pub fn borrowed(queues: &Queues, spec: &QueueSpec, used: &Bill) -> Bill {
    let is_named = |meter: &Meter| limit_on(&spec.guaranteed, meter).is_some();
    let implied =
        queues.owed_resources().iter().map(Meter::overall).filter(|it| spec.reclaimable && !is_named(it));
    let above = |(meter, owed): (Meter, Amount)| {
        let in_pools = sum_over_pools(spec, &meter.resource, |pool, owed| used.get(pool).min(owed));
        let owed = if meter.pool.is_none() { owed.max(in_pools) } else { owed };
        let amount = (used.get(&meter) - owed).max(0);
        (meter, amount)
    };
    spec.guaranteed.iter().cloned().chain(implied.map(|meter| (meter, 0))).map(above).collect()
}

/// What one queue may take back from another. Only the queues below their common ancestor count.
pub struct Reclaim<'a> {
    /// The meters on which the claimant's side would stay within its highest guarantee.
    owed: Vec<Meter>,
    /// Those meters include the claimant's GPUs, or it has none. It is then owed its CPU and memory too.
    is_covered: bool,
    other_side: Vec<Level<'a>>,
}

impl<'a> Reclaim<'a> {
    /// `None` if the claimant's side is owed nothing of the usage, or would borrow by it.
    pub fn new(
        queues: &'a Queues,
        ledger: &Ledger,
        claimant: &Name,
        usage: Usage,
        other: &Name,
    ) -> Option<Self> {
        let below = |own, other| {
            queues.lineage(own).take_while(move |(name, _)| queues.lineage(other).all(|it| it.0 != *name))
        };
        let (mut owed, mut resources) = (Vec::new(), Vec::new());
        for resource in usage.resources() {
            let verdict = |level| Some((level, usage.is_within(level, resource, ledger)?));
            let Some(((queue, spec), is_within)) = below(claimant, other).filter_map(verdict).last() else {
                continue;
            };
            if !is_within {
                return None;
            }
            let is_owed = |it: &&(Meter, Amount)| {
                it.0.resource == *resource && usage.bill.get(&it.0) > 0 && usage.fits(queue, it, ledger)
            };
            owed.extend(spec.guaranteed.iter().filter(is_owed).map(|(meter, _)| meter.clone()));
            resources.push(resource);
        }
        let is_covered = usage.is_covered_by(resources.into_iter());
        (!owed.is_empty()).then(|| Self { owed, is_covered, other_side: below(other, claimant).collect() })
    }

    /// Whether the claimant may evict a victim of the other side, given the bill of `each` of its charges and of `all`.
    /// The ledger has the victim's `planned` use too, which its eviction would call off.
    pub fn reaches<U: Use>(
        &self,
        ledger: &U,
        mut each: impl Iterator<Item = Bill>,
        all: impl FnOnce() -> Bill,
        planned: &Bill,
    ) -> bool {
        let is_reclaimable = self.other_side.iter().any(|(_, spec)| spec.reclaimable);
        let judge = |bill: Bill, test: fn(&Self, &U, Usage) -> bool| {
            if planned.is_empty() {
                return test(self, ledger, Usage::charged(&bill));
            }
            let mut replaces = planned.clone();
            replaces.add(&bill, 1);
            test(self, ledger, Usage { bill: &bill, replaces: &replaces })
        };
        each.any(|bill| judge(bill, Self::is_borrowed)) || (is_reclaimable && judge(all(), Self::outranks))
    }

    pub fn use_of_other_side(&self, ledger: &Ledger) -> EarlierUse {
        EarlierUse(
            self.other_side.iter().map(|&(queue, _)| (queue.clone(), ledger.used(queue).clone())).collect(),
        )
    }

    /// Whether a hold with this bill must make way. It is no running work, and has nothing that either side is owed.
    pub fn moves(&self, ledger: &Ledger, bill: &Bill) -> bool {
        let is_contested =
            |(meter, _): (&Meter, _)| meter.resource.is_accelerator() || self.owed.contains(meter);
        !bill.iter().any(is_contested) && self.outranks(ledger, Usage::charged(bill))
    }

    /// Whether the bill has something owed, of which the other side uses more than every guarantee that it has.
    fn is_borrowed(&self, ledger: &impl Use, usage: Usage) -> bool {
        self.owed.iter().filter(|meter| usage.bill.get(meter) > 0).any(|Meter { resource, .. }| {
            let verdicts = self.other_side.iter().map(|it| usage.is_within(*it, resource, ledger));
            verdicts.flatten().max() == Some(false)
        })
    }

    /// Whether a guarantee covers the claimant, and none covers the bill.
    fn outranks(&self, ledger: &impl Use, usage: Usage) -> bool {
        let is_owed = |resource: &&Resource| {
            self.other_side.iter().any(|level| usage.is_within(*level, resource, ledger) == Some(true))
        };
        self.is_covered && !usage.is_covered_by(usage.resources().into_iter().filter(is_owed))
    }
}
