//! Plans whom to evict so that a group can start.
//!
//! Invariant: a plan is returned only if the group's whole demand is granted once its victims are gone, and
//! no one of them can be spared.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::candidate::Take;
use super::candidates::Candidates;
use super::departures::Scene;
use super::index::VictimIndex;
use super::nominations::{self, Nominations};
use super::price::{Loss, PROMPT};
use super::rights::Claimant;
use super::take_back::Entitled;
use super::victims::{Approach, Parting, Victim, Victims};
use crate::admission::{Selection, as_claimant, joined_devices};
use crate::contention::Earmark;
use crate::group::{Demand, Group};
use crate::ledger::Ledger;
use crate::model::{Bill, Cause, GroupId, Name, Time, Uid, capped};
use crate::place::{self, Clearing};
use crate::quota::Allowance;
use crate::quota::guarantee::{Reclaim, Usage};

pub struct Plan {
    /// There are none if the holds of groups that the claimant outranks are all that is in the way.
    pub victims: Vec<Victim>,
    pub earmark: Earmark,
}

impl Plan {
    pub fn loss(&self) -> Loss {
        self.victims.iter().fold(Loss::default(), |sum, victim| sum + victim.loss)
    }

    /// Whether it does more than wait.
    pub fn takes_any(&self) -> bool {
        self.victims.iter().any(|victim| victim.take != Take::Wait)
    }
}

/// Finds the cheapest plan for one group.
pub struct Planner<'a> {
    pub group: &'a Group,
    pub scene: Scene<'a>,
    pub nominations: &'a Nominations,
    /// Each claimant's victim groups, while their dry runs are under way.
    pub trials: &'a BTreeMap<GroupId, Vec<GroupId>>,
    pub borrowers: &'a BTreeSet<Name>,
    pub index: &'a VictimIndex,
    /// The terminating pods whose grace period Muster has tried to shorten.
    pub hastened: &'a BTreeMap<Uid, Time>,
    /// When a plan may become possible by time alone.
    pub retry_at: Option<Time>,
}

/// The group needs no plan: it will fit once the pods that are terminating have gone.
struct WillFit;

impl Planner<'_> {
    pub fn plan(&mut self, ledger: &mut Ledger) -> Option<Plan> {
        let (group, catalog) = (self.group, self.scene.catalog);
        let (mut selection, demand) = Selection::oldest(group, catalog, ledger).zip(group.any_demand())?;
        // Booked nodes must still be open to it when its victims have gone.
        let later = group.access(demand.kind, catalog.now + PROMPT, catalog, ledger);
        selection.gang.access.closed.union_with(&later.closed);
        let allowance = &group.allowance(catalog);
        allowance.check_joining(ledger, || joined_devices(group, catalog, ledger)).ok()?;
        let goal = Goal { group, selection: &selection, allowance };

        // A pool's guarantee and quota can be judged beforehand only for a gang that goes there whole.
        let has_gpus = selection.sets.iter().any(|set| set.shape.requests.accelerator().is_some());
        let pools = if has_gpus { allowance.pools() } else { Vec::new() };
        let confined = Vec::from_iter(pools.into_iter().map(|pool| selection.confined(ledger, pool)));
        // The cheapest room may be where no guarantee covers it, and so may the best of what a pool's victims leave. As a
        // last resort, only covered room counts.
        let owed = allowance.clone().without_borrowing();
        let covered = allowance.has_pool_guarantee().then(|| [&selection].into_iter().chain(&confined));
        let last_resorts =
            covered.into_iter().flatten().map(|aim| (Goal { group, selection: aim, allowance: &owed }, aim));
        let aims = confined.iter().chain([&selection]).map(|aim| (goal, aim));
        let (mut plans, mut will_fit) = (Vec::new(), false);
        for (index, (goal, aim)) in aims.chain(last_resorts).enumerate() {
            if index > confined.len() && (will_fit || !plans.is_empty()) {
                break;
            }
            let plan = self.plan_for(demand, &goal, aim, ledger);
            // From then on the search skips work, so it may miss that a victim is not needed.
            if ledger.work().is_half_spent() {
                break;
            }
            match plan {
                Ok(plan) => plans.extend(plan),
                Err(WillFit) => will_fit = true,
            }
        }
        // A group that needs no victim may still need its pool's guarantee to get past a borrower's reservation.
        plans.into_iter().filter(|plan| !will_fit || plan.victims.is_empty()).min_by_key(Plan::loss)
    }

    fn plan_for(
        &mut self,
        demand: &Demand,
        goal: &Goal,
        aim: &Selection,
        ledger: &mut Ledger,
    ) -> Result<Option<Plan>, WillFit> {
        let (group, scene) = (self.group, self.scene);
        if goal.allowance.is_ever_passed_by(ledger, &aim.bill) {
            return Ok(None);
        }
        let added = aim.bill.less(&ledger.bill(aim.traded.iter().map(|id| ledger.get(*id))));
        let applicant = as_claimant(demand, &added, scene.catalog, ledger);
        let (open, displaces) = (ledger.reserved_open_to(&applicant), !applicant.outranked.is_empty());
        let plan = ledger.suppose(|ledger| {
            let ahead = self
                .nominations
                .iter()
                .filter(|(id, _)| *id != group.id() && !applicant.outranked.contains(id));
            let ahead = &nominations::fulfil(ahead, scene.groups, ledger);
            ledger.release_all(&open);
            ledger.release_all(&aim.traded);
            // A claimant that is displaced during its dry runs evicts nobody.
            let doubtful = applicant.outranked.iter().filter_map(|id| self.trials.get(id)).flatten();
            let slow = scene.release_prompt(&Vec::from_iter(doubtful), ledger);
            if let Some(earmark) = goal.earmark(ledger) {
                return if displaces {
                    Ok(Some(Plan { victims: Vec::new(), earmark }))
                } else {
                    Err(WillFit)
                };
            }
            let claimant = Claimant { group, bill: &aim.bill, borrowers: self.borrowers, ahead };
            let candidates = Candidates::find(&claimant, (&slow, self.hastened), self.index, scene, ledger);
            let plan = goal.cheapest(aim, ledger, &candidates);
            self.retry_at =
                candidates.seen().next_of_age.map(|time| capped(time, self.retry_at)).or(self.retry_at);
            Ok(plan)
        })?;
        // The nodes settle which guarantee the claimant stands on, and so whose holds stay open to it.
        let keeps_its_rank = |plan: &Plan| {
            let outranked = as_claimant(demand, &plan.earmark.bill, scene.catalog, ledger).outranked;
            applicant.outranked.iter().all(|holder| outranked.contains(holder))
        };
        Ok(plan.filter(|plan| (displaces || plan.takes_any()) && keeps_its_rank(plan)))
    }
}

/// That the group's whole demand is granted, wherever the selection may go.
#[derive(Clone, Copy)]
struct Goal<'a> {
    group: &'a Group,
    selection: &'a Selection<'a>,
    allowance: &'a Allowance<'a>,
}

impl Goal<'_> {
    fn is_met(&self, ledger: &mut Ledger) -> bool {
        !place::lacks_room(ledger, &self.selection.sets)
            && ledger.suppose(|ledger| self.selection.grant(ledger, self.allowance).is_ok())
    }

    /// Where the demand would be granted.
    fn earmark(&self, ledger: &mut Ledger) -> Option<Earmark> {
        ledger.suppose(|ledger| {
            let grant = self.selection.grant(ledger, self.allowance).ok()?;
            Some(Earmark::of(self.group, self.selection, grant.on_nodes(), ledger))
        })
    }

    /// The plan whose loss is least. A disruption budget is broken only if there is no other prompt way.
    fn cheapest(&self, aim: &Selection, ledger: &mut Ledger, candidates: &Candidates) -> Option<Plan> {
        let mut best_of = |may_break_budgets, may_be_slow| {
            let mut plan_by = |parting| {
                let victims = Victims::new(candidates, Approach { may_break_budgets, may_be_slow, parting });
                ledger.suppose(|ledger| self.reach(aim, ledger, candidates, victims))
            };
            let youngest = plan_by(Parting::Youngest);
            let pro_rata = if candidates.seen().has_several_pods { plan_by(Parting::ProRata) } else { None };
            let best = youngest.into_iter().chain(pro_rata).min_by_key(Plan::loss);
            best.or_else(|| candidates.seen().has_surplus.then(|| plan_by(Parting::Never))?)
        };
        // Where a rule objects, whole nodes are emptied whatever the price, so a slow plan may hide a prompt one.
        let mut cheapest = |may_break_budgets| match best_of(may_break_budgets, true)? {
            plan if plan.loss().is_prompt() => Some(plan),
            plan => best_of(may_break_budgets, false).or(Some(plan)),
        };
        if candidates.is_empty() {
            return None;
        }
        let within_budgets = cheapest(false);
        if !candidates.seen().has_budgets
            || within_budgets.as_ref().is_some_and(|plan| plan.loss().is_prompt())
        {
            return within_budgets;
        }
        within_budgets.into_iter().chain(cheapest(true)).min_by_key(Plan::loss)
    }

    /// Clears room for the `aim`, and then spares every victim that the goal does not need.
    fn reach(
        &self,
        aim: &Selection,
        ledger: &mut Ledger,
        candidates: &Candidates,
        mut victims: Victims,
    ) -> Option<Plan> {
        let Selection { gang, sets, bill, .. } = aim;
        let entitled = Entitled::of(self.group, ledger);
        let lacks_quota = self.allowance.first_passed(ledger, bill).is_some();
        let cheapest_first = |ledger: &Ledger, victims: &Victims| {
            let priced = candidates
                .charges_for_quota(ledger)
                .into_iter()
                .filter_map(|id| Some((victims.price(ledger, id)?, ledger.get(id).occupant.pod, id)));
            BTreeSet::from_iter(priced).into_iter().map(|(.., id)| id)
        };
        let for_quota =
            if lacks_quota { Vec::from_iter(cheapest_first(ledger, &victims)) } else { Vec::new() };
        for id in for_quota {
            let Some((bound, meter, _)) = self.allowance.first_passed(ledger, bill) else { break };
            let charge = ledger.get(id);
            if bound.bears_on(charge, ledger) && ledger.bill([charge]).get(meter) > 0 {
                victims.clear(ledger, id);
            }
        }
        self.allowance.check(ledger, bill).ok()?;
        if !self.is_met(ledger) {
            let slots = place::make_room(ledger, &gang.spending(self.allowance), sets, &mut victims)?;
            slots.into_iter().flatten().for_each(|id| ledger.release(id));
        }
        // Nobody is evicted for what `minResources` asks beyond the pods, as its room would not be held.
        if !self.is_met(ledger) {
            return None;
        }

        // Gangs are spared before single pods, and a pod cannot stay if its gang goes.
        let (mut gangs, pods): (Vec<_>, Vec<_>) =
            victims.taken.into_iter().partition(|victim| victim.take == Take::Gang);
        gangs = self.spare(ledger, gangs);
        let going = BTreeSet::from_iter(gangs.iter().map(|victim| victim.group.clone()));
        let (with_gangs, alone): (Vec<_>, Vec<_>) =
            pods.into_iter().partition(|victim| going.contains(&victim.group));
        let taken: Vec<_> = gangs.into_iter().chain(with_gangs).chain(self.spare(ledger, alone)).collect();
        let earmark = self.earmark(ledger)?;
        // The nodes settle the pools, and what a claim for all devices costs. A claimant that borrowed by them would be
        // reclaimed in turn.
        let (mut bill, own) = (ledger.bill(&earmark.slots), self.group.queue());
        bill.add(&Bill::of(&earmark.anywhere, []), 1);
        let queues = &candidates.scene.catalog.queues;
        let is_owed = |other: &Name| {
            other == own || Reclaim::new(queues, ledger, own, Usage::new(&bill), other).is_some()
        };
        let charges_of = |are_borrowers: bool| {
            let victims = taken.iter().filter(move |it| {
                it.take != Take::Wait && (it.cause == Some(Cause::SpareTaken)) == are_borrowers
            });
            victims.flat_map(|victim| &victim.charges).map(|(_, charge)| charge)
        };
        let losers = BTreeSet::from_iter(charges_of(false).filter_map(|charge| charge.queue.as_ref()));
        let is_allowed = losers.into_iter().all(is_owed) && entitled.covers(charges_of(true), &earmark);
        is_allowed.then_some(Plan { victims: taken, earmark })
    }

    /// Puts back the victims that are not needed, the dearest first, and returns the others.
    fn spare(&self, ledger: &mut Ledger, mut victims: Vec<Victim>) -> Vec<Victim> {
        victims.sort_by_key(|victim| Reverse(victim.loss));
        let (mut rest, mut needed, mut batch) = (VecDeque::from(victims), Vec::new(), 1);
        // The batches grow while victims are spared, so a try is made for each that is needed and for few of the others.
        while !rest.is_empty() {
            batch = batch.min(rest.len());
            let spared = ledger.transact(|ledger| {
                let charges = rest.iter().take(batch).flat_map(|victim| &victim.charges);
                charges.for_each(|(_, charge)| _ = ledger.add(charge.clone()));
                self.is_met(ledger).then_some(()).ok_or(())
            });
            match (spared, batch) {
                (Ok(()), _) => batch = 2 * rest.drain(..batch).count(),
                (Err(()), 1) => needed.extend(rest.pop_front()),
                (Err(()), _) => batch /= 2,
            }
        }
        needed
    }
}
