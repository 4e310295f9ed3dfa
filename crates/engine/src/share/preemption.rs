//! Plans whom to evict so that a group can start.
//!
//! Invariant: a plan is returned only if the group's whole request is granted once its victims are gone, and
//! no one of them can be spared.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::victims::{self, Candidates, Claimant, Loss, Victim, Victims};
use super::{Groups, leaving};
use crate::ledger::Ledger;
use crate::lifecycle::request::{self, Request};
use crate::lifecycle::{Group, World};
use crate::model::{Cause, GroupId, Name, ObjectKey, Selector, Shared, Time, Uid};
use crate::place::{self, Clearing, Gang};
use crate::policy::guarantee;
use crate::policy::quota::Ceiling;

pub struct Plan {
    /// The pods to evict, by group. None if a reservation that must yield is all that is in the way.
    pub victims: BTreeMap<GroupId, (Cause, BTreeSet<Uid>)>,
    pub nodes: Vec<Name>,
    /// How many of the victims each PodDisruptionBudget selects.
    pub disrupted: Vec<(ObjectKey, u32)>,
}

/// The error is when a plan may become possible by time alone.
pub fn plan(group: &Group, groups: &Groups, world: &mut World) -> Result<Plan, Option<Time>> {
    let mut retry_at = None;
    // A pool's guarantee and quota can be judged only for a gang that goes there whole.
    let pools = Ceiling::strict(&group.queue, &world.queues).pools();
    let plan = pools.iter().map(Some).chain([None]).find_map(|pool| {
        plan_in(pool, group, groups, world)
            .map_err(|time| retry_at = retry_at.into_iter().chain(time).min())
            .ok()
    });
    plan.ok_or(retry_at)
}

fn plan_in(
    pool: Option<&Shared<Selector>>,
    group: &Group,
    groups: &Groups,
    world: &mut World,
) -> Result<Plan, Option<Time>> {
    let World { ledger, pods, namespaces, queues, budgets, reservations, now, .. } = world;
    let mut request = Request::of(group, pods, namespaces, ledger).ok_or(None)?;
    pool.into_iter().for_each(|pool| request.confine(ledger, pool));
    let ceiling = Ceiling::strict(&group.queue, queues).borrowing(group.preemptible);
    if ceiling.is_ever_passed_by(&request.demand) {
        return Err(None);
    }
    let is_owed = |group: &Group, ledger: &Ledger| {
        guarantee::covers(queues, ledger, &group.queue, || request::least_demand(group, ledger).1)
    };
    let owed = is_owed(group, ledger);
    let yields = |holder: &Group| match holder.queue == group.queue {
        true => holder.ask.as_ref().map(|ask| &ask.rank) >= group.ask.as_ref().map(|ask| &ask.rank),
        false => owed && !is_owed(holder, ledger),
    };
    let yielding: Vec<_> = reservations
        .all
        .iter()
        .map(|it| groups.get(&it.rank.group).is_none_or(|holder| yields(holder)))
        .collect();

    // A queue that will borrow only once its own preemptors have started does not borrow yet.
    let borrowers =
        queues.specs.iter().filter(|(name, spec)| !guarantee::borrowed(spec, ledger.used(name)).is_empty());
    let borrowers = borrowers.map(|(name, _)| name).collect();

    let (taken, nodes) = ledger.suppose(|ledger| {
        let mut displaces = false;
        for (reservation, yields) in reservations.all.iter().zip(yielding) {
            if reservation.firm {
                reservation.fulfil(ledger);
                continue;
            }
            // Quota that others wait for is no cause to evict more.
            let lifted = reservation.charges.iter().filter(|id| yields || ledger.get(**id).queue.is_some());
            Vec::from_iter(lifted).into_iter().for_each(|id| ledger.release(*id));
            displaces |= yields && reservation.class.queue != group.queue;
        }
        request::traded_in(group).for_each(|charge| ledger.release(charge));
        leaving::release_all(ledger, *now);
        let goal = Goal { request: &request, ceiling: &ceiling };
        if let Some(nodes) = goal.nodes(ledger) {
            return displaces.then(|| (Vec::new(), nodes)).ok_or(None);
        }

        let claimant = Claimant { group, demand: &request.demand, borrowers, now: *now };
        let candidates = Candidates::find(&claimant, groups, pods, queues, budgets, ledger);
        let mut cheapest = |may_break_budgets| {
            let variants =
                [false, true].map(|pro_rata| Victims::new(&candidates, pods, may_break_budgets, pro_rata));
            let plans = variants
                .into_iter()
                .filter_map(|victims| ledger.suppose(|ledger| goal.reach(ledger, &candidates, victims)));
            plans.min_by_key(|(taken, _)| taken.iter().fold(Loss::default(), |sum, victim| sum + victim.loss))
        };
        let tries = [!candidates.is_empty(), candidates.any_guarded()].into_iter().zip([false, true]);
        tries
            .filter(|(is_worth_it, _)| *is_worth_it)
            .find_map(|(_, may_break)| cheapest(may_break))
            .ok_or(candidates.next_of_age)
    })?;

    let mut disrupted = BTreeMap::new();
    victims::within_budgets(
        budgets,
        &mut disrupted,
        taken.iter().flat_map(|it| &it.charges).filter(|it| it.is_pod()),
    );
    let disrupted = disrupted.into_iter().map(|(key, count)| (key.clone(), count)).collect();
    let mut plan = Plan { victims: BTreeMap::new(), nodes, disrupted };
    for Victim { group, cause, charges, .. } in taken {
        plan.victims
            .entry(group)
            .or_insert((cause, BTreeSet::new()))
            .1
            .extend(charges.iter().filter_map(|it| it.occupant.pod));
    }
    Ok(plan)
}

struct Goal<'a> {
    request: &'a Request<'a>,
    ceiling: &'a Ceiling<'a>,
}

impl Goal<'_> {
    fn is_met(&self, ledger: &mut Ledger) -> bool {
        !place::lacks_room(ledger, &self.request.wants)
            && ledger.suppose(|ledger| self.request.grant(ledger, self.ceiling).is_ok())
    }

    /// Where the request would be granted.
    fn nodes(&self, ledger: &mut Ledger) -> Option<Vec<Name>> {
        ledger.suppose(|ledger| {
            let grant = self.request.grant(ledger, self.ceiling).ok()?;
            Some(grant.on_nodes().filter_map(|id| ledger.node_name(id).cloned()).collect())
        })
    }

    fn reach(
        &self,
        ledger: &mut Ledger,
        candidates: &Candidates,
        mut victims: Victims,
    ) -> Option<(Vec<Victim>, Vec<Name>)> {
        let Request { gang, wants, demand, .. } = self.request;
        let lacks_quota = self.ceiling.first_passed(ledger, demand).is_some();
        let cheapest_first = |ledger: &Ledger, victims: &Victims| {
            let priced = candidates
                .charges()
                .filter_map(|id| Some((victims.price(ledger, id)?, ledger.get(id).occupant.pod, id)));
            BTreeSet::from_iter(priced).into_iter().map(|(.., id)| id)
        };
        for id in lacks_quota.then(|| cheapest_first(ledger, &victims)).into_iter().flatten() {
            let Some((bound, resource, _)) = self.ceiling.first_passed(ledger, demand) else { break };
            let charge = ledger.get(id);
            let is_under = charge
                .queue
                .as_ref()
                .is_some_and(|queue| ledger.lineage(queue).any(|name| name == bound.queue));
            if is_under && ledger.billed(charge).get(resource) > 0 {
                victims.clear(ledger, id);
            }
        }
        self.ceiling.check(ledger, demand).ok()?;
        if !self.is_met(ledger) {
            let gang = &Gang { quota: Some(self.ceiling), ..gang.clone() };
            let (slots, _) = place::make_room(ledger, gang, wants, &mut victims)?;
            slots.into_iter().flatten().for_each(|id| ledger.release(id));
        }
        // Nobody is evicted for what `minResources` asks beyond the pods, as its room would not be held.
        self.is_met(ledger).then_some(())?;

        // Gangs are spared before single pods, and a pod cannot stay if its gang goes.
        let (mut gangs, pods): (Vec<_>, Vec<_>) = victims.taken.into_iter().partition(|victim| victim.whole);
        gangs = self.spare(ledger, gangs);
        let doomed = BTreeSet::from_iter(gangs.iter().map(|victim| victim.group.clone()));
        let (with_gangs, alone): (Vec<_>, Vec<_>) =
            pods.into_iter().partition(|victim| doomed.contains(&victim.group));
        let taken = gangs.into_iter().chain(with_gangs).chain(self.spare(ledger, alone)).collect();
        Some((taken, self.nodes(ledger)?))
    }

    /// Puts back the victims that are not needed, the dearest first, and returns the others.
    fn spare(&self, ledger: &mut Ledger, mut victims: Vec<Victim>) -> Vec<Victim> {
        victims.sort_by_key(|victim| Reverse(victim.loss));
        let (mut batches, mut needed) = (vec![victims], Vec::new());
        // Trying whole batches first costs little more than the number that are needed, however many are not.
        while let Some(mut batch) = batches.pop() {
            let spared = ledger.transact(|ledger| {
                batch
                    .iter()
                    .flat_map(|victim| &victim.charges)
                    .for_each(|charge| _ = ledger.add(charge.clone()));
                (batch.is_empty() || self.is_met(ledger)).then_some(()).ok_or(())
            });
            match (spared, batch.len()) {
                (Ok(()), _) => {}
                (Err(()), 1) => needed.append(&mut batch),
                (Err(()), size) => batches.extend([batch.split_off(size / 2), batch]),
            }
        }
        needed
    }
}
