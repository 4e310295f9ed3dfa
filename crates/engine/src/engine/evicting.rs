//! Offers evictions to the groups that wait, in sweeps, and carries out the plans.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::Engine;
use crate::lifecycle::{Group, Standing, World, eviction, request};
use crate::model::{GroupId, Name};
use crate::policy::guarantee;
use crate::policy::order::Tier;
use crate::share::preemption::{self, Plan};

/// So many groups may wait for their victims at once.
const MAX_PREEMPTORS: usize = 64;
const PLANS_PER_DECISION: usize = 4;
const MAX_FAILURES_PER_SWEEP: usize = 256;

#[derive(Default)]
pub struct Sweep {
    groups: VecDeque<GroupId>,
    /// Of groups that are alike, one is enough to fail.
    failed: BTreeSet<u64>,
}

impl Sweep {
    pub fn is_under_way(&self) -> bool {
        !self.groups.is_empty()
    }
}

impl Engine {
    /// Queues take turns, each with its groups in their order.
    pub(super) fn begin_sweep(&mut self) {
        let World { queues, ledger, .. } = &self.world;
        let mut lowest = None;
        let mut has_prospects = |group: &Group| {
            let outranks = queues.get(&group.queue).is_some_and(|queue| queue.preempts) && {
                let lowest = lowest.get_or_insert_with(|| self.lowest_running_priorities());
                lowest.get(&group.queue).is_some_and(|lowest| *lowest < group.priority)
            };
            outranks
                || guarantee::has_room(queues, ledger, &group.queue, || {
                    request::least_demand(group, ledger).1
                })
        };
        let waiting =
            self.line.positions().filter_map(|(id, position)| Some((position, self.groups.get(id)?)));
        let mut hopeful: Vec<_> = waiting.filter(|(_, group)| has_prospects(group)).collect();
        hopeful.sort_by_key(|(position, group)| (*position, group.run.as_ref().map(|run| run.queued_at)));
        self.sweep = Sweep {
            groups: hopeful.into_iter().map(|(_, group)| group.id.clone()).collect(),
            ..Sweep::default()
        };
    }

    fn lowest_running_priorities(&self) -> BTreeMap<&Name, i32> {
        let running =
            self.groups.values().filter(|group| group.preemptible && group.members.any(Standing::is_live));
        running.fold(BTreeMap::new(), |mut lowest, group| {
            lowest
                .entry(&group.queue)
                .and_modify(|it| *it = group.priority.min(*it))
                .or_insert(group.priority);
            lowest
        })
    }

    pub(super) fn go_on_with_sweep(&mut self) {
        let mut plans_left = PLANS_PER_DECISION;
        while plans_left > 0
            && let Some(id) = self.sweep.groups.pop_front()
        {
            if self.preemptors.len() >= MAX_PREEMPTORS || self.sweep.failed.len() >= MAX_FAILURES_PER_SWEEP {
                return self.sweep.groups.clear();
            }
            let Some(group) = self.groups.get(&id).filter(|group| may_evict(group, &self.world)) else {
                continue;
            };
            let likeness = likeness(group, &self.world);
            if self.sweep.failed.contains(&likeness) {
                continue;
            }
            plans_left -= 1;
            match preemption::plan(group, &self.groups, &mut self.world) {
                Ok(plan) => self.carry_out(&id, plan),
                Err(retry_at) => {
                    self.sweep.failed.insert(likeness);
                    self.sweep_at = self.sweep_at.into_iter().chain(retry_at).min();
                }
            }
        }
    }

    fn carry_out(&mut self, id: &GroupId, plan: Plan) {
        // The budgets' own status will lag behind the evictions.
        for (key, count) in plan.disrupted {
            self.world
                .budgets
                .entry(key)
                .and_modify(|budget| budget.allowed = budget.allowed.saturating_sub(count));
        }
        for (victim, (cause, pods)) in plan.victims {
            let Some(group) = self.groups.get_mut(&victim) else { continue };
            eviction::begin_with(group, &mut self.world, cause, pods, Some(id.clone()));
            self.review(&victim);
        }
        if let Some(run) = self.groups.get_mut(id).and_then(|group| group.run.as_mut()) {
            (run.preempted_at, run.planned_nodes) = (Some(self.world.now), plan.nodes);
        }
        self.review(id);
        self.reserve_afresh();
        self.in_mid_pass = true;
    }
}

/// An admission that has failed might fail again, and its victims would have gone in vain.
fn may_evict(group: &Group, world: &World) -> bool {
    let backoffs = &world.ledger.storage().backoffs;
    let members = group
        .members
        .with(Standing::Waiting)
        .flat_map(|cohort| &cohort.pods)
        .take_while(|_| !backoffs.is_empty());
    let mut claims = members
        .filter_map(|member| world.pods.get(&member.uid))
        .flat_map(|entry| entry.pod.identity.claims());
    group.ask.as_ref().is_some_and(|ask| ask.may_preempt && ask.rank.tier != Tier::Extra)
        && group.blocker.is_some()
        && group.run.as_ref().is_some_and(|run| run.preempted_at.is_none())
        && !group.is_cut()
        && group.backoff.is_none()
        && !claims.any(|claim| backoffs.has_failed(&claim))
}

fn likeness(group: &Group, world: &World) -> u64 {
    let waiting = group.members.with(Standing::Waiting).map(|cohort| {
        let first = cohort.pods.first().and_then(|member| world.pods.get(&member.uid));
        (
            &cohort.template.shape,
            cohort.size(),
            first.map(|entry| {
                (&entry.pod.identity.mounts, Vec::from_iter(entry.pod.identity.shared_device_claims()))
            }),
        )
    });
    let need = group.ask.as_ref().map(|ask| (ask.minimums, &ask.min_resources, &ask.late));
    let running = group.members.any(Standing::is_placed).then_some(&group.id);
    let own =
        (&group.queue, &group.id.namespace, group.priority, group.preemptible, &group.layout, need, running);
    FxBuildHasher.hash_one((own, BTreeSet::from_iter(waiting)))
}
