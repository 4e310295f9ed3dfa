//! All state behind preemption: the sweep, and the claimants that wait for their victims.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::candidate::Take;
use super::departures::Scene;
use super::hopefuls::Hopefuls;
use super::index::VictimIndex;
use super::nominations::{self, Nomination, Nominations, Stage};
use super::plan::{Plan, Planner};
use super::price::within_budgets;
use super::sweep::{self, Sweep};
use super::victims::Victim;
use crate::admission::{Admissions, may_be_owed};
use crate::contention::earmark::Earmark;
use crate::group::evict::{self, Trial};
use crate::group::{Catalog, DemandKind, Group, Groups, MemberState, Timer, World};
use crate::ledger::{ChargeState, Ledger};
use crate::model::{Cause, GroupId, Name, Time, Uid, put};
use crate::queueing::budget::{self, Activity, Budget};

/// So many groups of one queue may wait for their victims at once.
const MAX_CLAIMANTS: usize = 64;
/// What a plan that fails costs its queue, besides the work that is counted.
const WORK_PER_FAILED_PLAN: u64 = 256;
/// A request to shorten a grace period may have been lost, so it can be made again after this long.
const HASTEN_AGAIN_AFTER: Duration = Duration::from_secs(30);

#[derive(Clone, Default)]
pub struct Preemptor {
    hopefuls: Hopefuls,
    index: VictimIndex,
    sweep: Sweep,
    /// Invariant: those that are waiting are the groups whose admissions wait for victims.
    nominations: Nominations,
    /// Each claimant's victim groups, while their dry runs are under way.
    trials: BTreeMap<GroupId, Vec<GroupId>>,
    /// For each group that was let down, a pod that was evicted for it and has not gone.
    stuck_victims: FxHashMap<GroupId, Uid>,
    /// The terminating pods whose grace period Muster has tried to shorten, and when it may try again.
    hastened: BTreeMap<Uid, Time>,
}

impl Preemptor {
    pub fn is_sweeping(&self) -> bool {
        self.sweep.is_under_way()
    }

    pub fn begin_sweep(&mut self, groups: &Groups, budget: &Budget, world: &mut World) {
        self.hastened.retain(|_, until| world.now() < *until);
        if let Some(time) = self.hastened.values().min() {
            world.timers_mut().set_no_later(Timer::Replan, *time);
        }
        self.index.update(groups, world.catalog(), world.ledger());
        self.sweep.begin(&self.hopefuls, &self.index, groups, budget, world);
    }

    /// Call it after each decision, if any queue evicts. No plan then has many groups to index first.
    pub fn keep_index_up(&mut self, groups: &Groups, world: &World) {
        if self.index.is_far_behind() {
            self.index.update(groups, world.catalog(), world.ledger());
        }
    }

    /// Call it when a queue has paid off its debt.
    pub fn resume_sweep(&mut self, budget: &Budget) {
        self.sweep.resume(budget);
    }

    /// Plans for the sweep's next group, and carries the plan out. Returns the groups that then need a review.
    pub fn plan_next(
        &mut self,
        groups: &mut Groups,
        admissions: &mut Admissions,
        budget: &mut Budget,
        world: &mut World,
    ) -> Vec<GroupId> {
        while let Some(offer) = self.sweep.next(budget, world) {
            let (id, scene) = (&offer.rank.group, Scene { groups, admissions, catalog: world.catalog() });
            let is_claimant = self.nominations.contains_key(id);
            let peers = self
                .nominations
                .keys()
                .filter(|id| groups.get(*id).is_some_and(|it| *it.queue() == offer.queue));
            if !is_claimant && peers.count() >= MAX_CLAIMANTS {
                continue;
            }
            // A claimant plans again while some pod is slow to go, as a quicker victim may have come.
            let may_plan =
                !self.trials.contains_key(id) && (!is_claimant || scene.has_slow_leavers(world.ledger()));
            let Some(group) = groups.get(id).filter(|group| may_plan && sweep::may_evict(group, world))
            else {
                self.sweep.pass_on(&offer, &self.hopefuls);
                continue;
            };
            self.index.update(groups, world.catalog(), world.ledger());
            self.index.audit(groups, world.catalog(), world.ledger());
            let before = world.ledger().work().total();
            // A plan counts only if it is found in the first half of its search.
            world.ledger().work().begin_search(2 * budget::long_search(group, world.ledger()));
            let plan = self.plan(id, groups, admissions, world);
            world.ledger().work().end_search();
            if plan.is_some() || is_claimant {
                self.sweep.pass_on(&offer, &self.hopefuls);
            }
            return match plan {
                Some(plan) => self.carry_out(id, plan, groups, admissions, world),
                None => {
                    let work = WORK_PER_FAILED_PLAN + world.ledger().work().total() - before;
                    budget.charge(Activity::Planning, &offer.queue, work, world.now());
                    Vec::new()
                }
            };
        }
        Vec::new()
    }

    /// For members beyond a minimum, it plans for as many as the guarantee covers, or else for half of those, and so on.
    fn plan(
        &self,
        id: &GroupId,
        groups: &mut Groups,
        admissions: &Admissions,
        world: &mut World,
    ) -> Option<Plan> {
        let group = groups.get_mut(id)?;
        if self.nominations.contains_key(id) {
            let plan = self.plan_as_asked(id, groups, admissions, world);
            return plan.filter(|plan| plan.takes_any() && plan.loss().is_prompt());
        }
        if group.any_demand()?.kind != DemandKind::Extend {
            return self.plan_as_asked(id, groups, admissions, world);
        }
        let counts = Vec::from_iter(1..=group.members().count(MemberState::is_waiting));
        let mut count = counts.partition_point(|count| {
            group.claim_members(*count);
            may_be_owed(group, world.catalog(), world.ledger())
        });
        loop {
            groups.get_mut(id)?.claim_members(count as u32);
            let plan =
                if count > 0 { self.plan_as_asked(id, groups, admissions, world) } else { return None };
            if plan.is_some() {
                return plan;
            }
            count = if world.ledger().work().is_half_spent() { 0 } else { count / 2 };
        }
    }

    fn plan_as_asked(
        &self,
        id: &GroupId,
        groups: &Groups,
        admissions: &Admissions,
        world: &mut World,
    ) -> Option<Plan> {
        let (ledger, catalog) = world.split();
        let mut planner = Planner {
            group: groups.get(id)?,
            scene: Scene { groups, admissions, catalog },
            nominations: &self.nominations,
            trials: &self.trials,
            borrowers: &self.sweep.borrowers,
            index: &self.index,
            hastened: &self.hastened,
            retry_at: None,
        };
        let plan = planner.plan(ledger);
        if let (None, Some(time)) = (&plan, planner.retry_at) {
            world.timers_mut().set_no_later(Timer::Replan, time);
        }
        plan
    }

    /// Returns the groups that need a review.
    fn carry_out(
        &mut self,
        claimant: &GroupId,
        Plan { victims, earmark }: Plan,
        groups: &mut Groups,
        admissions: &mut Admissions,
        world: &mut World,
    ) -> Vec<GroupId> {
        let group = &groups[claimant];
        let (own_queue, kind) = (group.queue().clone(), group.any_demand().map(|it| it.kind));
        self.nominations
            .insert(claimant.clone(), Nomination::new(world.now(), earmark, group, world.ledger()));
        admissions.await_victims(claimant, kind);
        spend_disruption_budgets(&victims, world);

        let mut evictions = BTreeMap::<GroupId, (Cause, BTreeSet<Uid>)>::new();
        let mut concerned = BTreeSet::from([claimant.clone()]);
        for Victim { take, cause, group, charges, .. } in
            victims.into_iter().filter(|it| it.take != Take::Wait)
        {
            let Some(id) = group else { continue };
            if let (Take::Admission, Some(victim)) = (take, groups.get_mut(&id)) {
                victim.forfeit_restart(world);
            }
            for (charge_id, charge) in charges {
                let is_own = charge.queue.as_ref() == Some(&own_queue);
                let cause = cause.unwrap_or(if is_own { Cause::Preempted } else { Cause::Reclaimed });
                match (take, charge.occupant.pod) {
                    (Take::Hold, _) => world.ledger_mut().unplace_hold(charge_id),
                    (Take::Spare, _) => world.ledger_mut().release(charge_id),
                    (Take::Grace, Some(pod)) => {
                        let until = world.now() + HASTEN_AGAIN_AFTER;
                        self.hastened.insert(pod, until);
                        world.timers_mut().set_no_later(Timer::Replan, until);
                        evict::hasten(&id, pod, cause, world);
                    }
                    _ if charge.state == ChargeState::Assumed && !admissions.is_binding(&id) => {
                        admissions.give_up(&id)
                    }
                    (_, Some(pod)) if charge.is_live() || charge.state == ChargeState::Assumed => {
                        evictions.entry(id.clone()).or_insert((cause, BTreeSet::new())).1.insert(pod);
                    }
                    _ => {}
                }
            }
            concerned.insert(id);
        }
        self.trials.insert(claimant.clone(), evictions.keys().cloned().collect());
        for (id, (cause, pods)) in evictions {
            if let Some(victim) = groups.get_mut(&id) {
                evict::try_for((claimant, &own_queue), victim, world, cause, pods);
            }
        }
        concerned.into_iter().collect()
    }

    /// Evicts a plan's victims once all their dry runs have passed. If one is refused, or the claimant no longer waits,
    /// none is evicted. Returns the groups that then need a review.
    pub fn settle_trials(
        &mut self,
        groups: &mut Groups,
        admissions: &mut Admissions,
        world: &mut World,
    ) -> Vec<GroupId> {
        let mut concerned = Vec::new();
        for (claimant, mut victims) in std::mem::take(&mut self.trials) {
            let trial = |id: &GroupId| evict::trial(groups.get(id)?);
            victims.retain(|id| trial(id).is_some());
            let refused = victims.iter().find(|id| trial(id) == Some(Trial::Refused));
            let settle = if let Some(refused) = refused {
                put(
                    &mut self.stuck_victims,
                    &claimant,
                    groups[refused].refused_eviction().map(|(pod, _)| pod),
                );
                if self.nominations.contains_key(&claimant) {
                    admissions.give_up(&claimant);
                }
                concerned.push(claimant);
                evict::call_off
            } else if !self.nominations.contains_key(&claimant) {
                evict::call_off
            } else if victims.iter().all(|id| trial(id) == Some(Trial::Passed)) {
                evict::proceed
            } else {
                self.trials.insert(claimant, victims);
                continue;
            };
            for id in &victims {
                if let Some(victim) = groups.get_mut(id) {
                    settle(victim, world);
                }
            }
            concerned.extend(victims);
        }
        concerned
    }

    /// Has the group wait for the victims on these nodes, which an earlier leader chose.
    pub fn restore(&mut self, group: &mut Group, since: Time, nodes: Vec<Name>, admissions: &mut Admissions) {
        group.claim_members(nodes.len() as u32);
        self.nominations.insert(
            group.id().clone(),
            Nomination { since, nodes, earmark: Earmark::default(), terms: None, stage: Stage::Waiting },
        );
        admissions.await_victims(group.id(), None);
    }

    /// Call it when a try has succeeded. A claimant that has got only some of its further members keeps the room of the rest.
    pub fn note_admission(&mut self, group: &Group, world: &World) {
        let (catalog, ledger) = (world.catalog(), world.ledger());
        let Some(nomination) = self.nominations.get_mut(group.id()).filter(|it| it.stage == Stage::Waiting)
        else {
            return;
        };
        let assumed = || group.members().pods(|state| state == MemberState::Assumed);
        let is_in_part = (1..nomination.earmark.slots.len()).contains(&assumed().count())
            && nomination.earmark.slots.iter().all(|slot| slot.state == ChargeState::Assumed)
            && group.members().any(MemberState::is_live);
        if is_in_part {
            *nomination =
                nomination.after(assumed().filter_map(|pod| catalog.charge_of(pod, ledger)), group, ledger);
        }
    }

    /// Has a claimant wait for the rest of its room, once the members that it has got are bound.
    pub fn follow_binds(&mut self, group: &mut Group, admissions: &mut Admissions, world: &mut World) {
        let has_ended = |it: &&mut Nomination| it.stage == Stage::Binding && !group.is_being_admitted();
        let Some(nomination) = self.nominations.get_mut(group.id()).filter(has_ended) else { return };
        nomination.stage = Stage::Waiting;
        group.claim_members(nomination.earmark.slots.len() as u32);
        admissions.await_victims(group.id(), Some(DemandKind::Extend));
        admissions.review(group, world);
    }

    /// Call it after each review. Returns whether the group is or was a claimant.
    pub fn note_review(&mut self, group: &Group, admissions: &Admissions, world: &World) -> bool {
        self.hopefuls.note(group, world.catalog(), world.ledger());
        self.index.note_review(group);
        if group.any_demand().is_none() {
            self.stuck_victims.remove(group.id());
        }
        let is_binding = self.nominations.get(group.id()).is_some_and(|it| it.stage == Stage::Binding);
        is_binding || admissions.awaits_victims(group.id()) || self.nominations.remove(group.id()).is_some()
    }

    /// The group's checkpoint has changed, which needs no review.
    pub fn note_checkpoint(&mut self, group: &GroupId) {
        self.index.outdate(group);
    }

    /// Call it after each try that failed.
    pub fn note_try(&mut self, group: &Group, catalog: &Catalog, ledger: &Ledger) {
        self.hopefuls.note(group, catalog, ledger);
    }

    /// Makes the claimants' holds afresh. Returns the groups whose plans are spoilt, which need a review.
    pub fn keep_room(
        &mut self,
        groups: &Groups,
        admissions: &mut Admissions,
        budget: &mut Budget,
        world: &mut World,
    ) -> Vec<GroupId> {
        if self.nominations.is_empty() {
            return Vec::new();
        }
        let (ledger, catalog) = world.split();
        let let_down = nominations::keep_room(
            &mut self.nominations,
            Scene { groups, admissions, catalog },
            budget,
            ledger,
        );
        for group in let_down.iter().filter_map(|id| groups.get(id)) {
            let stuck = self
                .nominations
                .remove(group.id())
                .and_then(|it| nominations::stuck_victim(&it, group.queue(), catalog.now, ledger));
            put(&mut self.stuck_victims, group.id(), stuck);
            admissions.give_up(group.id());
        }
        let_down
    }

    /// The claimants, the earliest first.
    pub fn claimants(&self) -> Vec<GroupId> {
        let mut claimants = Vec::from_iter(self.nominations.keys().cloned());
        claimants.sort_by_key(|group| self.nominations[group].since);
        claimants
    }

    pub fn claimed_nodes(&self) -> FixedBitSet {
        self.nominations
            .values()
            .flat_map(|nomination| nomination.earmark.nodes())
            .map(|node| node.0)
            .collect()
    }

    pub fn nomination_of(&self, group: &GroupId) -> Option<&Nomination> {
        self.nominations.get(group)
    }

    pub fn stuck_victim(&self, group: &GroupId) -> Option<Uid> {
        self.stuck_victims.get(group).copied()
    }
}

/// Counts the victims against their PodDisruptionBudgets, whose own status will lag behind.
fn spend_disruption_budgets(victims: &[Victim], world: &mut World) {
    let (mut disrupted, pods) =
        (BTreeMap::new(), victims.iter().flat_map(|it| &it.charges).map(|(_, it)| it));
    within_budgets(&world.catalog().budgets, &mut disrupted, pods.filter(|charge| charge.is_live()));
    let disrupted = Vec::from_iter(disrupted.into_iter().map(|(budget, pods)| (budget.clone(), pods)));
    disrupted.into_iter().for_each(|(budget, pods)| world.spend_budget(&budget, pods));
}
