use std::collections::BTreeMap;

use super::tree::Queues;
use crate::ledger::Ledger;
use crate::model::{
    Amount, Blocker, Limit, Name, QueueState, Resource, Resources, Selector, Shared, amount_in, times_in,
};
use crate::rules::allowance::Quota;

/// The most that a queue and its ancestors may use once one decision is made.
pub struct Ceiling<'a> {
    pub queue: &'a Name,
    queues: &'a Queues,
    may_borrow: bool,
    /// The use of each queue of the lineage before the decision. That much may be used whatever the limit,
    /// as a group that trades its holds for pods takes nothing new, even if the quota has since been cut.
    used_before: Vec<Resources>,
}

/// One limit on one resource.
pub struct Bound<'a> {
    pub queue: &'a Name,
    pub limit: Limit,
    amount: Amount,
    used_before: Amount,
}

impl<'a> Ceiling<'a> {
    pub fn new(queue: &'a Name, queues: &'a Queues, ledger: &Ledger) -> Self {
        let ancestors = queues.lineage(queue).skip(1).map(|(name, _)| name);
        let used_before =
            [queue].into_iter().chain(ancestors).map(|name| ledger.used(name).clone()).collect();
        Self { used_before, ..Self::strict(queue, queues) }
    }

    /// For plans, in which others' pods go: what they leave above the quota is not to be had.
    pub fn strict(queue: &'a Name, queues: &'a Queues) -> Self {
        Self { queue, queues, may_borrow: true, used_before: Vec::new() }
    }

    pub fn borrowing(self, may_borrow: bool) -> Self {
        Self { may_borrow, ..self }
    }

    pub fn check(&self, ledger: &Ledger, demand: &Resources) -> Result<(), Blocker> {
        let Some((bound, resource, needed)) = self.first_passed(ledger, demand) else { return Ok(()) };
        let queue = bound.queue.clone();
        let Some(spec) = self.queues.get(&queue) else { return Err(Blocker::QueueNotFound { queue }) };
        if let state @ QueueState::Invalid(_) = self.queues.state(&queue, spec) {
            return Err(Blocker::QueueNotOpen { queue, state: state.clone() });
        }
        let taken = bound.taken(ledger, resource);
        let used = ledger.used(&queue).get(resource);
        let (resource, limit, quota) = (resource.clone(), bound.limit, bound.amount);
        let pool =
            spec.pools.iter().find(|(_, pool)| Some(pool) == resource.pool()).map(|(name, _)| name.clone());
        Err(Blocker::Quota { queue, pool, limit, resource, needed, used, quota, ahead: taken - used })
    }

    /// The first bound that the demand would pass, and its amount of that resource.
    pub fn first_passed<'d>(
        &self,
        ledger: &Ledger,
        demand: &'d Resources,
    ) -> Option<(Bound<'a>, &'d Resource, Amount)> {
        demand.iter().find_map(|(resource, needed)| {
            Some((
                self.bounds(resource).find(|bound| needed > bound.headroom(ledger, resource))?,
                resource,
                needed,
            ))
        })
    }

    /// Whether the queue's use of any of these resources is now beyond a bound.
    pub fn is_passed_in(&self, ledger: &Ledger, amounts: &Resources) -> bool {
        amounts
            .iter()
            .any(|(resource, _)| self.bounds(resource).any(|bound| bound.headroom(ledger, resource) < 0))
    }

    /// Those of the queue and its ancestors.
    pub fn pools(&self) -> Vec<Shared<Selector>> {
        let mut pools = Vec::new();
        for (_, pool) in self.queues.lineage(self.queue).flat_map(|(_, spec)| &spec.pools) {
            pools.extend((!pools.contains(pool)).then(|| pool.clone()));
        }
        pools
    }

    /// Whether the pool's own guarantee covers the demand.
    pub fn is_owed_in(&self, ledger: &Ledger, pool: &Shared<Selector>, demand: &Resources) -> bool {
        let pooled = || {
            demand
                .iter()
                .filter(|(it, _)| it.pool() == Some(pool))
                .map(|(it, amount)| (it.clone(), amount))
                .collect()
        };
        super::guarantee::covers(self.queues, ledger, self.queue, pooled)
    }

    /// Whether the demand would pass a bound even if nothing else were charged.
    pub fn is_ever_passed_by(&self, demand: &Resources) -> bool {
        demand.iter().any(|(resource, needed)| self.bounds(resource).any(|bound| needed > bound.amount))
    }

    /// How many more pods with these requests the queue can take.
    pub fn room_for(&self, ledger: &Ledger, requests: &Resources) -> u32 {
        let times = requests.iter().flat_map(|(resource, amount)| {
            self.bounds(resource).map(move |bound| times_in(bound.headroom(ledger, resource), amount))
        });
        times.min().unwrap_or(u32::MAX)
    }

    /// The queue's own come first. One that is missing or invalid allows nothing.
    pub fn bounds(&self, resource: &Resource) -> impl Iterator<Item = Bound<'a>> {
        let queues = self.queues;
        let bound = move |level: usize, queue, limit, amount| {
            let used_before = self.used_before.get(level).map_or(0, |used| used.get(resource));
            Bound { queue, limit, amount, used_before }
        };
        let lineage = queues.lineage(self.queue).enumerate();
        let missing = queues.get(self.queue).is_none().then(|| bound(0, self.queue, Limit::Quota, 0));
        let quotas = lineage.clone().filter_map(move |(level, (name, spec))| {
            let is_invalid = matches!(queues.state(name, spec), QueueState::Invalid(_));
            Some(bound(
                level,
                name,
                Limit::Quota,
                if is_invalid { 0 } else { amount_in(&spec.quota, resource)? },
            ))
        });
        let guarantees = lineage.take_while(|_| !self.may_borrow).filter_map(move |(level, (name, spec))| {
            Some(bound(level, name, Limit::Guarantee, amount_in(&spec.guaranteed, resource)?))
        });
        missing.into_iter().chain(quotas).chain(guarantees.take(1))
    }
}

impl Quota for Ceiling<'_> {
    fn left_by_node(&self, ledger: &Ledger) -> BTreeMap<Resource, Amount> {
        let limited =
            self.queues.lineage(self.queue).flat_map(|(_, spec)| spec.quota.iter().chain(&spec.guaranteed));
        let by_node =
            limited.map(|(resource, _)| resource).filter(|it| it.pool().is_some() || it.is_of_class());
        by_node
            .filter_map(|it| {
                Some((it.clone(), self.bounds(it).map(|bound| bound.headroom(ledger, it)).min()?))
            })
            .collect()
    }
}

impl Bound<'_> {
    pub fn headroom(&self, ledger: &Ledger, resource: &Resource) -> Amount {
        let used = ledger.used(self.queue).get(resource);
        (self.amount - self.taken(ledger, resource)).max(self.used_before - used)
    }

    fn taken(&self, ledger: &Ledger, resource: &Resource) -> Amount {
        let reserved = if self.limit == Limit::Quota { ledger.reserved(self.queue).get(resource) } else { 0 };
        ledger.used(self.queue).get(resource) + reserved
    }
}
