//! How a run begins, is admitted, becomes whole and reaches its milestones.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxBuildHasher;

use super::demand::{Demand, DemandKind};
use super::members::{Headcount, MemberState};
use super::run::{Binding, Milestones, Restart, Run, RunState};
use super::segments::Segments;
use super::shortfall::Shortfall;
use super::state::{Backoff, Group, Outlook};
use super::world::World;
use super::{following, late, restart, steering};
use crate::model::*;

/// Only the latest are avoided.
const MAX_FAILED_DEVICES: usize = 256;

/// How long a group that never started keeps its place in line with no pods at all.
const PLACE_KEPT_FOR: Duration = Duration::from_secs(600);

/// Begins a run once the members, late ones aside, are all present.
pub fn begin_run(group: &mut Group, spec: &GroupSpec, world: &mut World) {
    if group.current_run().is_some() {
        return;
    }
    let present = Headcount::of(group.members.that(|state| state.is_placed() || state.is_waiting()));
    let expected =
        || late::absent(group, spec).plus(&Segments::of(group, spec).followers()).plus(&group.successes());
    if present.total() == 0 || !Shortfall::of(spec, &present.plus(&expected())).is_met() {
        return;
    }
    // Pods found at start-up have been waiting since the last of them was made.
    let found_at = if world.is_loaded() { None } else { group.members.complete_at(world.now()) };
    let complete_at = following::inherit_place(group, world).or(found_at).unwrap_or(world.now());
    let queued_at =
        group.run.as_ref().map_or(complete_at, |last| complete_at.max(last.latest().just_after()));
    let id =
        format!("{:016x}", FxBuildHasher.hash_one((group.members.pods(|_| true).next(), queued_at))).into();
    let mut run = Run { id, queued_at, ..Run::default() };
    run.adopt(group.members.that(|state| !state.is_over()));
    (group.run, group.backoff) = (Some(run), None);
    following::settle(group, world);
}

/// Keeps the run's owners and milestones.
pub fn settle(group: &mut Group, spec: &GroupSpec, world: &mut World) {
    if group.current_run().is_none() {
        return;
    }
    let awaited = late::awaited(group, spec);
    let (is_at_rest, successes) = (is_at_rest(group), group.successes());
    let counted = if is_at_rest { group.counted(spec, MemberState::is_placed) } else { Headcount::default() };
    let (Some(run), members) = (&mut group.run, &group.members) else { return };

    // Once it has begun to bind, a pod that waits may belong to the job's next incarnation.
    let has_begun = run.start().is_some() || run.failure.is_some();
    run.adopt(members.that(if has_begun { MemberState::is_placed } else { MemberState::is_pending }));

    let is_whole = Shortfall::of(spec, &counted.plus(&awaited)).is_met();
    if is_at_rest && is_whole {
        run.complete();
    }
    let running = Headcount::of(members.that(MemberState::is_running)).plus(&awaited).plus(&successes);
    if let RunState::Started(_, milestones) = &mut run.state {
        run.has_started = true;
        if is_at_rest {
            milestones.lost_at = if is_whole { None } else { milestones.lost_at.or(Some(world.now())) };
        }
        if let (Restart::Possible { after_failure }, true) = (&mut milestones.restart, is_at_rest && is_whole)
        {
            *after_failure = false;
        }
        if Shortfall::of(spec, &running).is_met() {
            milestones.running_at.get_or_insert(world.now());
        }
    }

    if run.has_started || run.failure.is_some() || !members.is_empty() || run.deleted_successes.total() > 0 {
        run.forget_at = None;
        return;
    }
    match *run.forget_at.get_or_insert(world.now() + PLACE_KEPT_FOR) {
        time if time <= world.now() => group.run = None,
        time => world.wake(&group.id, time),
    }
}

fn is_at_rest(group: &Group) -> bool {
    group.members.any(MemberState::is_live) && !group.is_being_admitted() && !group.is_being_ended()
}

/// An admission that was to grow the gang has ended without all its pods, so the gang has its old size.
pub fn undo_growth(group: &mut Group) {
    let is_being_admitted = group.is_being_admitted();
    if let Some(size) = group.size_before.take_if(|_| !is_being_admitted)
        && let Some(start) = group.run.as_mut().and_then(Run::start_mut)
    {
        Arc::make_mut(&mut start.terms).size = *size;
    }
}

/// If the gang meets the minimums that are asked for, its present size is what it may have back after a loss.
pub fn note_size(group: &mut Group, spec: &GroupSpec, world: &World) {
    // Only members that are really there can meet minimums other than those admitted.
    let is_met = |count: Headcount| Shortfall::of(spec, &count).is_met();
    if !is_at_rest(group) || !is_met(group.covered()) || !is_met(group.counted(spec, MemberState::is_placed))
    {
        return;
    }
    let size = GangSize { requests: group.members.requests(MemberState::is_live), ..spec.size() };
    let Some(run) = &group.run else { return };
    // Pods that were never admitted as this gang go on in the queue that they are charged to.
    let found = run.start().is_none().then(|| {
        let queue = group.charged_queue(&world.catalog, &world.ledger).cloned().unwrap_or_default();
        Start { at: run.queued_at, terms: Arc::new(Terms { queue, ..(*group.terms).clone() }) }
    });
    let Some(run) = &mut group.run else { return };
    if let Some(start) = found {
        run.state = RunState::Started(start, Milestones::default());
    }
    if let Some(start) = run.start_mut().filter(|start| start.terms.size != size) {
        Arc::make_mut(&mut start.terms).size = size;
    }
}

impl Group {
    /// Records that the demand has been granted to so many pods, which with the late members ask for `requests`.
    pub fn admit(&mut self, pods: u32, requests: Resources, now: Time) -> Option<Box<Demand>> {
        let Outlook::InLine(demand, _) = std::mem::replace(&mut self.outlook, Outlook::Nothing) else {
            return None;
        };
        self.claimed_members = 0;
        let (is_restart, run) = (self.is_restarting(), self.run.as_mut()?);
        if demand.kind == DemandKind::Start {
            let (at, terms) = (run.next_start_at(now), demand.terms.clone());
            let mut start = Start { at: if is_restart { run.latest() } else { at }, terms };
            match is_restart {
                true => restart::carry_on(&mut start, &mut run.earlier_runtime, at),
                false => run.earlier_runtime = Duration::ZERO,
            }
            Arc::make_mut(&mut start.terms).size.requests = requests;
            run.state = RunState::Binding(start, Binding { size: pods, ..Binding::default() });
            return Some(demand);
        }
        if let Some(start) = run.start_mut() {
            if start.terms.layout != demand.terms.layout {
                Arc::make_mut(&mut start.terms).layout = demand.terms.layout.clone();
            }
            if let Some(mut size) = demand.grows_to.clone() {
                size.requests = start.terms.size.requests.clone();
                size.requests.add(&requests, 1);
                let before = std::mem::replace(&mut Arc::make_mut(&mut start.terms).size, *size);
                self.size_before = Some(Box::new(before));
            }
        }
        // Room has been found again for the rest of a late role, so that is expected afresh.
        let reopened = demand.late.iter().filter(|it| it.leader.is_none() && it.segment.is_none());
        for role in reopened.filter_map(|it| it.role.as_ref()) {
            if let Some(milestones) = run.milestones_mut().filter(|it| it.late_over.contains(role)) {
                milestones.late_over.remove(role);
                (milestones.ready_at, milestones.lost_at) = (None, None);
            }
        }
        Some(demand)
    }

    /// The time limit of a start that has had to wait counts from `now`. That of a restart has run on.
    pub fn postpone_start(&mut self, now: Time) {
        let Some(Run {
            state: RunState::Binding(start, _) | RunState::Started(start, _),
            earlier_runtime,
            ..
        }) = &mut self.run
        else {
            return;
        };
        match earlier_runtime.is_zero() {
            true => start.at = start.at.max(now),
            false => restart::carry_on(start, earlier_runtime, now),
        }
    }

    /// What the Bindings of the admission under way record on their pods.
    pub fn stamp(&self) -> Option<Shared<Stamp>> {
        let (run, start) = (self.run.as_ref()?, self.start()?);
        let (mut terms, mut size) = (start.terms.clone(), 0);
        match &run.state {
            RunState::Binding(_, binding) => size = binding.size,
            // Pods that join one by one would otherwise each get another stamp, and so a member set of their own.
            _ => Arc::make_mut(&mut terms).size.requests = Resources::default(),
        }
        let (group, is_lone) = (self.id.name.clone(), self.id.lone.is_some());
        Some(Shared::new(Stamp { run: run.id.clone(), group, is_lone, admitted_at: start.at, size, terms }))
    }

    /// Every pod of the admission is bound.
    pub fn note_all_bound(&mut self, world: &mut World) {
        (self.backoff, self.size_before) = (None, None);
        let Some(run) = &mut self.run else { return };
        if let RunState::Binding(start, Binding { size, .. }) = &run.state {
            let (queue, waited) = (start.terms.queue.clone(), world.now().since(run.queued_at));
            world.announce(Notice::Started { group: self.id.clone(), queue, size: *size, waited });
            run.complete();
            run.jobs.iter().for_each(|job| steering::note_start(world, job));
        }
    }

    /// The admission has ended on the refusal of the API server, or of a driver.
    pub fn note_refusal(&mut self, blocker: Blocker, world: &World) {
        let Some(run) = &mut self.run else { return };
        run.was_refused = true;
        if let RunState::Binding(_, binding) = &mut run.state {
            binding.refusals += 1;
        }
        let (refusals, mut failed_devices) =
            self.backoff.take().map(|it| (it.refusals, it.failed_devices)).unwrap_or_default();
        if let Blocker::DeviceClaim { claim, .. } = &blocker
            && let Some(claim) = world.ledger.devices().claim(&(self.id.namespace.clone(), claim.clone()))
        {
            let picks = claim.allocation.iter().flat_map(|it| &it.picks);
            let picks = picks.filter(|it| claim.unready_devices.contains(&it.device));
            failed_devices.extend(picks.map(|it| Pick { portion: Portion::Whole, ..it.clone() }));
            failed_devices.drain(..failed_devices.len().saturating_sub(MAX_FAILED_DEVICES));
        }
        let refusals = refusals.saturating_add(1);
        let until = world.now() + backoff_after(refusals);
        self.backoff = Some(Box::new(Backoff { until, blocker, refusals, failed_devices }));
    }

    pub fn failed_devices(&self) -> &[Pick] {
        self.backoff.as_ref().map_or(&[], |backoff| &backoff.failed_devices)
    }

    /// Call it when the group fits only with a device that has failed, so that all are tried in turn again.
    pub fn forgive_devices(&mut self) {
        self.backoff.iter_mut().for_each(|backoff| backoff.failed_devices.clear());
    }
}
