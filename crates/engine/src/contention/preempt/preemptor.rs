//! All state behind preemption: the sweep, and the claimants that wait for their victims.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::claims::{self, Claim, Claims};
use super::plan::{self, Plan};
use super::sweep::Sweep;
use crate::admission::Admissions;
use crate::contention::earmark::Earmark;
use crate::group::{Group, Groups, Timer, World, evict};
use crate::model::{GroupId, Name, Time, Uid, put};
use crate::queueing::Line;

/// So many groups may wait for their victims at once.
const MAX_CLAIMANTS: usize = 64;

#[derive(Clone, Default)]
pub struct Preemptor {
    sweep: Sweep,
    /// Invariant: these are the groups whose admissions wait for victims.
    claims: Claims,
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
        if self.claims.len() >= MAX_CLAIMANTS {
            self.sweep = Sweep::default();
        }
        let mut hopeful = std::iter::from_fn(|| self.sweep.next(groups, world));
        let Some(group) = hopeful.find(|group| !self.claims.contains_key(group.id())) else {
            return Vec::new();
        };
        let (ledger, catalog) = world.split();
        let Plan { victims, earmark, disrupted } =
            match plan::plan(group, &self.claims, groups, catalog, ledger) {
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
        let concerned = victims.keys().chain([&claimant]).cloned().collect();
        disrupted.into_iter().for_each(|(budget, pods)| world.spend_budget(&budget, pods));
        for (id, (cause, pods)) in victims {
            if let Some(victim) = groups.get_mut(&id) {
                evict::begin(victim, world, cause, pods, Some(claimant.clone()));
            }
        }
        self.claims.insert(claimant.clone(), Claim::new(world.now(), earmark, world.ledger()));
        admissions.await_victims(&claimant);
        concerned
    }

    /// Has the group wait for the victims on these nodes, which an earlier leader chose.
    pub fn restore(&mut self, group: &GroupId, since: Time, nodes: Vec<Name>, admissions: &mut Admissions) {
        self.claims.insert(group.clone(), Claim { since, nodes, earmark: Earmark::default() });
        admissions.await_victims(group);
    }

    /// Call it after each review. Returns whether the group is or was a claimant.
    pub fn note_review(&mut self, group: &Group, admissions: &Admissions) -> bool {
        if group.demand().is_none_or(|demand| !demand.is_for_minimum()) {
            self.stuck_victims.remove(group.id());
        }
        admissions.awaits_victims(group.id()) || self.claims.remove(group.id()).is_some()
    }

    /// Makes the claimants' holds afresh. Returns the groups whose plans are spoilt, which need a review.
    pub fn keep_room(
        &mut self,
        groups: &Groups,
        admissions: &mut Admissions,
        world: &mut World,
    ) -> Vec<GroupId> {
        if self.claims.is_empty() {
            return Vec::new();
        }
        let (ledger, catalog) = world.split();
        let let_down = claims::keep_room(&mut self.claims, groups, catalog, ledger);
        for group in let_down.iter().filter_map(|id| groups.get(id)) {
            let stuck = self
                .claims
                .remove(group.id())
                .and_then(|it| claims::stuck_victim(&it, group.queue(), catalog.now, ledger));
            put(&mut self.stuck_victims, group.id(), stuck);
            admissions.give_up(group.id());
        }
        let_down
    }

    /// The claimants, the earliest first.
    pub fn claimants(&self) -> Vec<GroupId> {
        let mut claimants = Vec::from_iter(self.claims.keys().cloned());
        claimants.sort_by_key(|group| self.claims[group].since);
        claimants
    }

    pub fn claimed_nodes(&self) -> FixedBitSet {
        self.claims.values().flat_map(|claim| claim.earmark.nodes()).map(|node| node.0).collect()
    }

    pub fn claim_of(&self, group: &GroupId) -> Option<&Claim> {
        self.claims.get(group)
    }

    pub fn stuck_victim(&self, group: &GroupId) -> Option<Uid> {
        self.stuck_victims.get(group).copied()
    }
}
