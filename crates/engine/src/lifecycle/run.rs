//! A run is one start of a group: from when its members are all present until none is left.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::time::Duration;

use rustc_hash::FxBuildHasher;

use super::group::Group;
use super::late;
use super::members::{Headcount, Likeness, Members, Standing};
use super::need::Need;
use super::world::World;
use crate::model::{Failure, GroupSpec, Name, Start, Time};

/// How long a group that never started keeps its place in line with no pods at all.
const PLACE_KEPT_FOR: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Run {
    pub id: Name,
    pub queued_at: Time,
    /// The latest admission of the minimum.
    pub start: Option<Start>,
    /// How many pods that admission had.
    pub size: u32,
    /// All of them were bound.
    pub whole: bool,
    /// It has been whole, in this start or an earlier one.
    pub has_started: bool,
    /// It waited longer than its limit for its first start.
    pub overdue: bool,
    /// That limit has passed, and the group has not yet been tried.
    pub awaits_verdict: bool,
    pub failure: Option<Failure>,
    pub running_at: Option<Time>,
    /// When the members that are not late were first all Ready.
    pub ready_at: Option<Time>,
    /// The late roles that have come, or whose time is up.
    pub late_over: BTreeSet<Name>,
    /// Since when replacements have waited for room.
    pub no_room_since: Option<Time>,
    pub lost_at: Option<Time>,
    /// Since when it has waited for pods that were evicted for it.
    pub preempted_at: Option<Time>,
    /// The nodes of the last such plan.
    pub planned_nodes: Vec<Name>,
    /// UIDs of the members' controllers.
    pub owners: BTreeSet<Name>,
    pub deleted_successes: Headcount,
    pub refused: bool,
    /// How many admissions have met a refusal since the latest start.
    pub refusals: u32,
    /// When a cut bind is given up.
    pub undo_at: Option<Time>,
    pub forget_at: Option<Time>,
}

impl Run {
    /// Later runs and starts get later times, whatever the clock says, so stamps can be ordered.
    pub fn latest(&self) -> Time {
        self.start.as_ref().map_or(self.queued_at, |start| start.at)
    }

    pub fn restart(&mut self, start: Start, size: u32) {
        self.start = Some(start);
        self.size = size;
        (self.whole, self.refusals) = (false, 0);
        (self.running_at, self.ready_at, self.lost_at, self.undo_at) = (None, None, None, None);
        self.late_over.clear();
    }

    /// What the time for late members counts from. A gang that has lost a member may never be Ready.
    pub fn late_since(&self) -> Option<Time> {
        self.ready_at.or(self.lost_at)
    }

    pub fn includes(&self, pods: &Likeness) -> bool {
        match &pods.stamp {
            Some(stamp) => stamp.run == self.id,
            None => self.owns(pods),
        }
    }

    /// The pods were bound since the latest admission of the minimum.
    pub fn started_with(&self, pods: &Likeness) -> bool {
        pods.stamp.as_ref().is_some_and(|stamp| stamp.run == self.id && stamp.admitted_at == self.latest())
    }

    fn owns(&self, pods: &Likeness) -> bool {
        pods.template.owner.as_ref().is_some_and(|owner| self.owners.contains(&owner.uid))
    }

    pub fn successes(&self, members: &Members) -> Headcount {
        let present = members.with(Standing::Succeeded).filter(|cohort| self.includes(cohort));
        Headcount::of(present).plus(&self.deleted_successes)
    }

    /// Whether the pods that wait belong to this run, or would start another from nothing.
    pub fn continues_with(&self, members: &Members, late_roles: &[Name]) -> bool {
        if members.any(Standing::is_placed) || !members.any(Standing::is_pending) {
            return true;
        }
        let mut pending = members.that(Standing::is_pending);
        if self.failure.is_some() {
            // Only another owner escapes a time limit. Bare pods have none, so they do not.
            pending.all(|cohort| cohort.template.owner.is_none() || self.owns(cohort))
        } else if self.has_started || self.successes(members).total() > 0 {
            // A late role may have controllers of its own, and no other start begins with it.
            let is_late = |role: &Option<Name>| role.as_ref().is_some_and(|role| late_roles.contains(role));
            pending.all(|cohort| self.owns(cohort) || is_late(&cohort.template.role))
        } else {
            // Only the place in line is at stake, so recreated bare pods keep it too.
            pending.any(|cohort| cohort.template.owner.is_none() || self.owns(cohort))
        }
    }
}

/// Keeps the run's owners and milestones.
pub fn settle(group: &mut Group, spec: &GroupSpec, world: &World) {
    if group.current_run().is_none() {
        return;
    }
    let (awaited, covered, members) = (late::awaited(group, spec), group.covered(), &group.members);
    let Some(run) = &mut group.run else { return };

    // Once it has begun to bind, a pod that waits may belong to the job's next incarnation.
    let joining =
        if run.start.is_some() || run.failure.is_some() { Standing::is_placed } else { Standing::is_pending };
    run.owners.extend(owners(members, joining));

    if members.any(Standing::is_live) && group.admission.is_none() && group.eviction.is_none() {
        // Only members that are really there can meet minimums other than those admitted.
        if Need::of(spec, &covered).is_met() {
            // Pods that were never admitted as this gang go on in the queue that they are charged to.
            let admitted = run.start.take().map(|start| (start.at, start.queue));
            let (at, queue) = admitted
                .unwrap_or_else(|| (run.queued_at, charged_queue(members, world).unwrap_or_default()));
            run.start = Some(Start { at, queue, min_member: spec.min_member, minimums: spec.minimums() });
        }
        if run.start.is_some() && Need::of(spec, &covered.plus(&awaited)).is_met() {
            (run.whole, run.lost_at, run.undo_at) = (true, None, None);
        } else if run.whole {
            run.lost_at.get_or_insert(world.now);
        }
    }
    run.has_started |= run.whole;

    let running = Headcount::of(members.that(Standing::is_running)).plus(&awaited);
    if run.whole && Need::of(spec, &running.plus(&run.successes(members))).is_met() {
        run.running_at.get_or_insert(world.now);
    }

    if run.has_started || run.failure.is_some() || !members.is_empty() || run.deleted_successes.total() > 0 {
        run.forget_at = None;
    } else {
        match *run.forget_at.get_or_insert(world.now + PLACE_KEPT_FOR) {
            time if time <= world.now => group.run = None,
            time => group.wake_at(time),
        }
    }
}

/// Starts a run once the members, late ones aside, are all present.
pub fn begin_if_complete(group: &mut Group, spec: &GroupSpec, world: &World) {
    if group.current_run().is_some() {
        return;
    }
    let present =
        Headcount::of(group.members.that(|standing| standing.is_placed() || standing == Standing::Waiting));
    if present.total() == 0 || !Need::of(spec, &present.plus(&late::absent(group, spec))).is_met() {
        return;
    }
    // Pods found at start-up have been waiting since the last of them was made. That is known only to the
    // second, whose end is taken so that they pass no group whose exact time is recorded.
    let found = group.members.newest_waiting().filter(|_| !world.loaded);
    let complete_at = found.map_or(world.now, |newest| (newest + Duration::from_millis(999)).min(world.now));
    let queued_at =
        group.run.as_ref().map_or(complete_at, |last| complete_at.max(last.latest().just_after()));
    let pod = group.members.cohorts().find_map(|cohort| cohort.pods.first()).map(|member| member.uid);
    let id = format!("{:016x}", FxBuildHasher.hash_one((pod, queued_at))).into();
    group.run = Some(Run {
        id,
        queued_at,
        owners: owners(&group.members, |standing| !standing.is_over()).collect(),
        ..Run::default()
    });
    group.backoff = None;
}

fn owners(members: &Members, test: fn(Standing) -> bool) -> impl Iterator<Item = Name> {
    members.that(test).filter_map(|cohort| Some(cohort.template.owner.as_ref()?.uid.clone()))
}

fn charged_queue(members: &Members, world: &World) -> Option<Name> {
    let member = members.that(Standing::is_live).next()?.pods.first()?;
    world.ledger.get(world.pods.get(&member.uid)?.charge?).queue.clone()
}
