//! What one decision may spend of its queue's quota, and of its ancestors'.

use super::balance::Balance;
use super::guarantee::outside_pools;
use super::tree::Queues;
use crate::ledger::{Charge, Ledger, Total};
use crate::model::{
    Amount, Bill, Blocker, Limit, Meter, Name, Payer, Pool, QueueSpec, QueueState, Resources, limit_on,
    times_in,
};

#[derive(Clone)]
pub struct Allowance<'a> {
    queue: &'a Name,
    user: &'a Name,
    queues: &'a Queues,
    /// A group that is not preemptible may not borrow, so its nearest guarantee limits it too.
    may_borrow: bool,
    basis: Basis,
}

/// The use that the limits are held against.
#[derive(Clone)]
enum Basis {
    Present,
    Before {
        /// Each level's use before the decision. That much may be used whatever the limit, as a group that trades
        /// its holds for pods takes nothing new, even if the quota has since been cut.
        used: Vec<Bill>,
        /// The same for the user, if any level has a quota for each.
        used_by_user: Vec<Bill>,
        /// What a claimant may add to that, whatever the guarantee.
        planned: Bill,
    },
    /// Only what is charged to this stand-in for the queue.
    Alone(Name),
}

/// One limit on one meter.
pub struct Bound<'a> {
    pub queue: &'a Name,
    pub limit: Limit,
    amount: Amount,
    used: Amount,
    reserved: Amount,
    used_before: Amount,
}

impl Bound<'_> {
    pub fn is_of_user(&self) -> bool {
        matches!(self.limit, Limit::UserQuota(_))
    }

    /// Whether the charge's queue and user are those whose use it limits.
    pub fn bears_on(&self, charge: &Charge, ledger: &Ledger) -> bool {
        ledger.is_under(charge, self.queue)
            && !matches!(&self.limit, Limit::UserQuota(user) if *user != charge.user)
    }

    /// Whether a waiting group has reserved some of it.
    pub fn is_reserved(&self) -> bool {
        self.reserved > 0
    }

    /// Negative if the limit is passed.
    pub fn headroom(&self) -> Amount {
        (self.amount - self.used - self.reserved).max(self.used_before - self.used)
    }
}

impl<'a> Allowance<'a> {
    /// Judges the limits against present use.
    pub fn new(queues: &'a Queues, Payer { queue, user }: Payer<'a>, may_borrow: bool) -> Self {
        Self { queue, user, queues, may_borrow, basis: Basis::Present }
    }

    /// The allowance for what is charged now. Make it before the group's holds are traded in.
    pub fn for_admission(self, ledger: &Ledger) -> Self {
        self.for_claimant(ledger, Bill::default())
    }

    /// A claimant's guarantee was checked when it planned, so it may have that bill. Whoever has started since borrows.
    pub fn for_claimant(self, ledger: &Ledger, planned: Bill) -> Self {
        let ancestors = self.queues.lineage(self.queue).skip(1).map(|(name, _)| name);
        let used = [self.queue].into_iter().chain(ancestors).map(|name| ledger.used(name).clone());
        let levels = if self.queues.has_user_quota(self.queue) { usize::MAX } else { 0 };
        let of_user = |(queue, _)| ledger.of_user(Payer { queue, user: self.user }, Total::Used).clone();
        let used_by_user = self.queues.lineage(self.queue).take(levels).map(of_user).collect();
        Self { basis: Basis::Before { used: used.collect(), used_by_user, planned }, ..self }
    }

    /// Whether it is that of a claimant whose plan had room for the bill.
    pub fn was_planned_for(&self, bill: &Bill) -> bool {
        matches!(&self.basis, Basis::Before { planned, .. } if !planned.is_empty() && bill.less(planned).is_empty())
    }

    /// The same allowance, for a group that is to stay within its guarantee.
    pub fn without_borrowing(self) -> Self {
        Self { may_borrow: false, ..self }
    }

    /// The allowance that the group would have if nothing else ran in its queues.
    pub fn if_alone(self) -> Self {
        Self { basis: Basis::Alone(Name::default()), ..self }
    }

    /// Whom whatever is placed under this allowance must be billed to.
    pub fn payer(&self) -> Payer<'_> {
        let queue = if let Basis::Alone(stand_in) = &self.basis { stand_in } else { self.queue };
        Payer { queue, user: self.user }
    }

    pub fn check(&self, ledger: &Ledger, bill: &Bill) -> Result<(), Blocker> {
        self.first_passed(ledger, bill).map_or(Ok(()), |passed| Err(self.blocker(passed)))
    }

    /// A pod that joins an allocated claim adds nothing to the bill. If it is not preemptible, it would still keep
    /// borrowed devices from being reclaimed.
    pub fn check_joining(&self, ledger: &Ledger, joined: impl FnOnce() -> Bill) -> Result<(), Blocker> {
        let joined = if self.may_borrow { return Ok(()) } else { joined() };
        let borrowed = joined.iter().find_map(|(meter, needed)| {
            let mut guarantees = self.bounds(ledger, meter).filter(|bound| bound.limit == Limit::Guarantee);
            Some((guarantees.find(|bound| bound.used > bound.amount)?, meter, needed))
        });
        borrowed.map_or(Ok(()), |passed| Err(self.blocker(passed)))
    }

    fn blocker(&self, (bound, meter, needed): (Bound, &Meter, Amount)) -> Blocker {
        let Bound { limit, amount: quota, used, reserved: ahead, .. } = bound;
        let queue = bound.queue.clone();
        let Some(spec) = self.queues.get(&queue) else { return Blocker::QueueNotFound { queue } };
        if let state @ QueueState::Invalid(_) = self.queues.state(&queue, spec) {
            return Blocker::QueueNotOpen { queue, state: state.clone() };
        }
        let (pool, resource) = (spec.pool_name(meter).cloned(), meter.resource.clone());
        Blocker::Quota { queue, pool, limit, resource, needed, used, quota, ahead, never: None }
    }

    /// The first bound that the bill would pass, with the meter and the bill's amount on it.
    pub fn first_passed<'b>(
        &self,
        ledger: &Ledger,
        bill: &'b Bill,
    ) -> Option<(Bound<'a>, &'b Meter, Amount)> {
        bill.iter().find_map(|(meter, needed)| {
            Some((
                self.bounds_on(ledger, bill, meter).find(|bound| needed > bound.headroom())?,
                meter,
                needed,
            ))
        })
    }

    /// The first of its user's quotas that the bill would pass.
    pub fn passed_user_quota(&self, ledger: &Ledger, bill: &Bill) -> Option<Bound<'a>> {
        bill.iter()
            .find_map(|(meter, needed)| self.user_bounds(ledger, meter).find(|it| needed > it.headroom()))
    }

    /// Whether the group may not borrow, and would have to.
    pub fn lacks_guarantee(&self, ledger: &Ledger, bill: &Bill) -> bool {
        let is_passed = |bound: Bound, needed| bound.limit == Limit::Guarantee && needed > bound.headroom();
        !self.may_borrow
            && bill
                .iter()
                .any(|(meter, needed)| self.bounds_on(ledger, bill, meter).any(|it| is_passed(it, needed)))
    }

    /// Whether the bill would pass a bound even if nothing else were charged.
    pub fn is_ever_passed_by(&self, ledger: &Ledger, bill: &Bill) -> bool {
        bill.iter()
            .any(|(meter, needed)| self.bounds_on(ledger, bill, meter).any(|bound| needed > bound.amount))
    }

    /// Runs `charge`, and takes back all that it did unless the queue is within every limit that it has added to.
    pub fn spend<T>(&self, ledger: &mut Ledger, charge: impl FnOnce(&mut Ledger) -> Option<T>) -> Option<T> {
        // A user who joins another's shared claim pays for it, and the queue has paid already.
        let before = ledger.used(self.payer().queue).clone();
        let by_user =
            self.queues.has_user_quota(self.queue).then(|| ledger.of_user(self.payer(), Total::Used).clone());
        let spent = ledger.transact(|ledger| {
            let result = charge(ledger).ok_or(())?;
            let mut added = ledger.used(self.payer().queue).less(&before);
            by_user
                .iter()
                .for_each(|before| added.raise_to(&ledger.of_user(self.payer(), Total::Used).less(before)));
            let is_passed = added
                .iter()
                .any(|(meter, _)| self.bounds_on(ledger, &added, meter).any(|it| it.headroom() < 0));
            if is_passed { Err(()) } else { Ok(result) }
        });
        spent.ok()
    }

    /// How many more pods with these requests the overall limits allow.
    pub fn room_for(&self, ledger: &Ledger, requests: &Resources) -> u32 {
        let times =
            |(resource, amount)| Some(times_in(self.headroom(ledger, &Meter::overall(resource))?, amount));
        requests.iter().filter_map(times).min().unwrap_or(u32::MAX)
    }

    /// What is left of the limits whose use depends on where pods go.
    pub fn balance(&self, ledger: &Ledger) -> Balance {
        let limits = self
            .queues
            .lineage(self.queue)
            .flat_map(|(_, it)| it.quota.iter().chain(&it.guaranteed).chain(&it.user_quota));
        let meters = limits.map(|(meter, _)| meter).filter(|it| {
            it.pool.is_some()
                || it.resource.is_of_class()
                || ledger.devices().aliases().contains(&it.resource)
        });
        // What goes to a guaranteed pool is not held to the overall guarantee, so only the whole bill can be judged by that.
        let left = |meter: &Meter| {
            let has_pools = |spec: &QueueSpec| {
                spec.guaranteed.iter().any(|(it, _)| it.pool.is_some() && it.resource == meter.resource)
            };
            let is_certain = |bound: &Bound| {
                bound.limit != Limit::Guarantee
                    || meter.pool.is_some()
                    || !self.queues.get(bound.queue).is_some_and(has_pools)
            };
            self.bounds(ledger, meter).filter(is_certain).map(|bound| bound.headroom()).min()
        };
        Balance(meters.filter_map(|meter| Some((meter.clone(), left(meter)?))).collect())
    }

    /// Whether the queue, or an ancestor, has a guarantee in some pool.
    pub fn has_pool_guarantee(&self) -> bool {
        self.queues
            .lineage(self.queue)
            .flat_map(|(_, it)| &it.guaranteed)
            .any(|(meter, _)| meter.pool.is_some())
    }

    /// The pools of the queue and its ancestors.
    pub fn pools(&self) -> Vec<&'a Pool> {
        let mut pools = Vec::new();
        for (_, pool) in self.queues.lineage(self.queue).flat_map(|(_, spec)| &spec.pools) {
            if !pools.contains(&pool) {
                pools.push(pool);
            }
        }
        pools
    }

    /// `None` if nothing limits the meter.
    fn headroom(&self, ledger: &Ledger, meter: &Meter) -> Option<Amount> {
        self.bounds(ledger, meter).map(|bound| bound.headroom()).min()
    }

    /// The bounds that the bill must keep to. What is all in guaranteed pools is not held to the overall guarantee.
    fn bounds_on(&self, ledger: &Ledger, bill: &Bill, meter: &Meter) -> impl Iterator<Item = Bound<'a>> {
        self.bounds(ledger, meter).filter(move |bound| {
            let is_in_pools = |spec| outside_pools(spec, bill, &meter.resource) <= 0;
            bound.limit != Limit::Guarantee
                || meter.pool.is_some()
                || !self.queues.get(bound.queue).is_some_and(is_in_pools)
        })
    }

    fn user_bounds(&self, ledger: &Ledger, meter: &Meter) -> impl Iterator<Item = Bound<'a>> {
        self.queues.lineage(self.queue).enumerate().filter_map(move |(level, (queue, spec))| {
            let amount = limit_on(&spec.user_quota, meter)?;
            let (account, used_before) = match &self.basis {
                Basis::Present => (queue, 0),
                Basis::Before { used_by_user, .. } => {
                    (queue, used_by_user.get(level).map_or(0, |it| it.get(meter)))
                }
                Basis::Alone(stand_in) => (stand_in, 0),
            };
            let [used, reserved] = [Total::Used, Total::Reserved]
                .map(|total| ledger.of_user(Payer { queue: account, user: self.user }, total).get(meter));
            Some(Bound {
                queue,
                limit: Limit::UserQuota(self.user.clone()),
                amount,
                used,
                reserved,
                used_before,
            })
        })
    }

    /// The user's bounds come first, and then the queue's own. A queue that is missing or invalid allows nothing.
    pub fn bounds(&self, ledger: &Ledger, meter: &Meter) -> impl Iterator<Item = Bound<'a>> {
        let queues = self.queues;
        let bound = move |level: usize, queue: &'a Name, limit, amount| {
            let (account, used_before) = match &self.basis {
                Basis::Present => (queue, 0),
                Basis::Before { used, planned, .. } => {
                    // What was planned wholly in guaranteed pools was never held to the overall guarantee.
                    let is_in_pools =
                        |spec| meter.pool.is_none() && outside_pools(spec, planned, &meter.resource) <= 0;
                    let was_judged = limit == Limit::Guarantee && !queues.get(queue).is_some_and(is_in_pools);
                    let planned = if was_judged { planned.get(meter) } else { 0 };
                    (queue, used.get(level).map_or(0, |used| used.get(meter)) + planned)
                }
                Basis::Alone(stand_in) => (stand_in, 0),
            };
            let reserved =
                if limit == Limit::Quota { ledger.reserved(account) } else { ledger.claimed(account) }
                    .get(meter);
            Bound { queue, limit, amount, used: ledger.used(account).get(meter), reserved, used_before }
        };
        let lineage = queues.lineage(self.queue).enumerate();
        let missing = queues.get(self.queue).is_none().then(|| bound(0, self.queue, Limit::Quota, 0));
        let quotas = lineage.clone().filter_map(move |(level, (name, spec))| {
            let is_invalid = matches!(queues.state(name, spec), QueueState::Invalid(_));
            Some(bound(level, name, Limit::Quota, if is_invalid { 0 } else { limit_on(&spec.quota, meter)? }))
        });
        let mut guarantees = lineage.clone().filter_map(move |(level, (name, spec))| {
            Some(bound(level, name, Limit::Guarantee, limit_on(&spec.guaranteed, meter)?))
        });
        let implied = || {
            let (level, (name, _)) = lineage.into_iter().find(|(_, (_, spec))| spec.reclaimable)?;
            self.would_keep_from_others(meter).then(|| bound(level, name, Limit::Guarantee, 0))
        };
        let nearest_guarantee = if self.may_borrow { None } else { guarantees.next().or_else(implied) };
        missing.into_iter().chain(self.user_bounds(ledger, meter)).chain(quotas).chain(nearest_guarantee)
    }

    /// Whether use on a meter that no guarantee names could keep another queue from its own. That goes for the GPUs
    /// that others are owed and, in a queue that is owed nothing, for all else too.
    fn would_keep_from_others(&self, Meter { pool, resource }: &Meter) -> bool {
        let owed = self.queues.owed_resources();
        let is_contested = match self.queues.has_guarantee(self.queue) {
            true => resource.is_accelerator() && owed.contains(resource),
            false => !owed.is_empty(),
        };
        pool.is_none() && is_contested
    }
}
