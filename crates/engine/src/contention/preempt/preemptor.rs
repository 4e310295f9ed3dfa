//! All state behind preemption: the sweep, and the claimants that wait for their victims.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::nominations::{self, Nomination, Nominations};
use super::plan::{self, Plan};
use super::sweep::Sweep;
use crate::admission::Admissions;
use crate::contention::earmark::Earmark;
use crate::group::evict::{self, Trial};
use crate::group::{Group, Groups, Timer, World};
use crate::model::{GroupId, Name, Time, Uid, put};
use crate::queueing::Line;

/// So many groups may wait for their victims at once.
const MAX_CLAIMANTS: usize = 64;

#[derive(Clone, Default)]
pub struct Preemptor {
    sweep: Sweep,
    /// Invariant: these are the groups whose admissions wait for victims.
    nominations: Nominations,
    /// Each claimant's victim groups, while their dry runs are under way.
    trials: BTreeMap<GroupId, Vec<GroupId>>,
    /// For each group that was let down, a pod that was evicted for it and has not gone.
    stuck_victims: FxHashMap<GroupId, Uid>,
}

impl Preemptor {
    pub fn is_sweeping(&self) -> bool {
        self.sweep.is_under_way()
    }

    pub fn begin_sweep(&mut self, line: &Line, groups: &Groups, world: &World) {
        self.sweep = Sweep::begin(line, groups, world);
    }

    /// Plans for the sweep's next group, and carries the plan out. Returns the groups that then need a review.
    pub fn plan_next(
        &mut self,
        groups: &mut Groups,
        admissions: &mut Admissions,
        world: &mut World,
    ) -> Vec<GroupId> {
        if self.nominations.len() >= MAX_CLAIMANTS {
            self.sweep = Sweep::default();
        }
        let mut hopeful = std::iter::from_fn(|| self.sweep.next(groups, world));
        let Some(group) = hopeful.find(|group| {
            !self.nominations.contains_key(group.id()) && !self.trials.contains_key(group.id())
        }) else {
            return Vec::new();
        };
        let (ledger, catalog) = world.split();
        let Plan { victims, earmark, disrupted } =
            match plan::plan(group, &self.nominations, groups, catalog, ledger) {
                Ok(plan) => plan,
                Err(retry_at) => {
                    self.sweep.note_failure(group, catalog);
                    retry_at
                        .into_iter()
                        .for_each(|time| world.timers_mut().set_no_later(Timer::VictimOfAge, time));
                    return Vec::new();
                }
            };
        let claimant = group.id().clone();
        self.nominations
            .insert(claimant.clone(), Nomination::new(world.now(), earmark, group, world.ledger()));
        let concerned = victims.keys().chain([&claimant]).cloned().collect();
        disrupted.into_iter().for_each(|(budget, pods)| world.spend_budget(&budget, pods));
        self.trials.insert(claimant.clone(), victims.keys().cloned().collect());
        for (id, (cause, pods)) in victims {
            if let Some(victim) = groups.get_mut(&id) {
                evict::try_for(&claimant, victim, world, cause, pods);
            }
        }
        admissions.await_victims(&claimant);
        concerned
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
    pub fn restore(&mut self, group: &GroupId, since: Time, nodes: Vec<Name>, admissions: &mut Admissions) {
        self.nominations
            .insert(group.clone(), Nomination { since, nodes, earmark: Earmark::default(), terms: None });
        admissions.await_victims(group);
    }

    /// Call it after each review. Returns whether the group is or was a claimant.
    pub fn note_review(&mut self, group: &Group, admissions: &Admissions) -> bool {
        if group.minimum_demand().is_none() {
            self.stuck_victims.remove(group.id());
        }
        admissions.awaits_victims(group.id()) || self.nominations.remove(group.id()).is_some()
    }

    /// Makes the claimants' holds afresh. Returns the groups whose plans are spoilt, which need a review.
    pub fn keep_room(
        &mut self,
        groups: &Groups,
        admissions: &mut Admissions,
        world: &mut World,
    ) -> Vec<GroupId> {
        if self.nominations.is_empty() {
            return Vec::new();
        }
        let (ledger, catalog) = world.split();
        let let_down = nominations::keep_room(&mut self.nominations, groups, catalog, ledger);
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
