//! Brings a group's run, terms and holds up to date, and derives what it asks for or what blocks it.

use super::members::MemberState;
use super::run::Run;
use super::state::{Group, Outlook};
use super::world::World;
use super::{
    bookings, derive, evict, following, holds, late, limits, mending, pods, progress, readiness, restart,
    restore, restore_holds, spares, terms,
};
use crate::model::{Blocker, GroupSpec, JobState, Phase, Time};

/// An admission that waits for something slow, and so keeps the group's room for a while.
pub struct Stall<'a> {
    pub blocker: &'a Blocker,
    /// The admission will have gone on, or have been given up, by then.
    pub until: Time,
}

/// What the group's admission waits for, if that may take long.
pub enum Wait<'a> {
    Victims,
    Stall(Stall<'a>),
}

pub fn review(group: &mut Group, wait: Option<Wait>, world: &mut World) {
    let (awaits_victims, stall) = match wait {
        Some(Wait::Stall(stall)) => (false, Some(stall)),
        wait => (wait.is_some(), None),
    };
    let declaration = group.declaration().cloned();
    let written = declaration.as_ref().map_err(Blocker::clone).and_then(|declaration| {
        declaration.spec.as_ref().map_err(|problem| Blocker::InvalidSpec { problem: problem.clone() })
    });
    if let Ok(written) = written {
        group.late_roles = late::roles(written).map(|(name, ..)| name.clone()).collect();
        pods::apply_segment_rules(world, group, &written.layout.segments);
    }
    let mut recorded_holds = restore::run(group, written.as_ref().ok().copied(), world);
    let recorded_spares = recorded_holds.as_mut().map(|it| std::mem::take(&mut it.spares));
    following::settle(group, world);
    super::late_claims::follow(group, written.as_ref().ok().copied(), world);
    evict::advance(group, world);
    progress::undo_growth(group);

    let asked = written.map(|written| {
        limits::lift_failure(group, world.now());
        progress::begin_run(group, written, world);
        limits::watch_wait(group, written, awaits_victims, world);
        group.relaxed(written)
    });
    restart::settle(group, asked.as_deref().ok(), world);
    terms::settle(group, asked.as_deref().ok(), &world.catalog);
    if let Ok(asked) = &asked {
        progress::note_size(group, asked, world);
    }
    let spec = asked.clone().map(|asked| group.as_admitted(asked));
    if let Ok(spec) = &spec {
        if let Some(recorded) = recorded_holds {
            restore_holds::settle(group, spec, recorded, world);
        }
        settle_run(group, spec, awaits_victims, world);
    }
    let mut is_due_for_eviction = evict_if_due(group, spec.as_deref().ok(), stall.is_some(), world);
    if let (Ok(spec), true) = (&spec, stall.is_some() || !group.is_being_admitted()) {
        mending::settle(group, spec, world);
    }
    holds::settle(group, spec.as_deref().ok(), world);
    if let Some(nodes) = recorded_spares {
        spares::restore(group, &nodes, world);
    }
    is_due_for_eviction |= bookings::settle(group, world);
    // An eviction that has just begun ends the group's holds.
    if group.is_doomed() {
        holds::settle(group, spec.as_deref().ok(), world);
    }
    spares::settle(group, world);
    let by_job = following::blocker(group, &world.catalog);
    group.phase = phase(group, by_job.as_ref());
    group.ends = ends(group, stall.as_ref());

    let demand = match (refusal(group, world), stall) {
        (Some(blocker), _) => Err(blocker),
        (None, Some(stall)) => Err(stall.blocker.clone()),
        (None, None) => match by_job.filter(|_| !group.is_being_admitted()) {
            Some(blocker) => Err(blocker),
            None => asked.and_then(|asked| derive::demand(group, &asked, world)),
        },
    };
    if let (Ok(Some(demand)), Some(_), Some(run)) = (&demand, group.queued_at(), &mut group.run) {
        run.queued_at = demand.rank.queued_at;
    }
    group.outlook = match (demand, std::mem::replace(&mut group.outlook, Outlook::Nothing)) {
        (_, Outlook::Eviction) if is_due_for_eviction => Outlook::Eviction,
        _ if is_due_for_eviction => {
            // The next review begins with the admission, which then gives way.
            world.wake(&group.id, world.now());
            Outlook::Eviction
        }
        // The last try's blocker stands until the next try.
        (Ok(Some(demand)), Outlook::InLine(_, blocker)) => Outlook::InLine(Box::new(demand), blocker),
        (Ok(Some(demand)), _) => Outlook::InLine(Box::new(demand), None),
        (Ok(None), _) => Outlook::Nothing,
        (Err(blocker), _) => Outlook::Blocked(Box::new(blocker)),
    };
    group.relocation =
        if group.demand().is_none() { derive::relocation(group, world).map(Box::new) } else { None };
    if group.demand().is_none_or(|demand| demand.requeue_after.is_none())
        && let Some(milestones) = group.run.as_mut().and_then(Run::milestones_mut)
    {
        milestones.no_room_since = None;
    }
    if group.blocker().is_some() {
        group.note_blocked(world);
    }
}

fn settle_run(group: &mut Group, spec: &GroupSpec, awaits_victims: bool, world: &mut World) {
    readiness::settle(group, spec, world);
    late::settle(group, spec, awaits_victims, world);
    mending::watch_followers(group, spec, world);
    let was_short = group.milestones().map(|it| it.lost_at.is_some());
    progress::settle(group, spec, world);
    // A late role whose time is up is a loss. A loss, or a start, in turn sets the other late roles' time going.
    if group.milestones().map(|it| it.lost_at.is_some()) != was_short {
        readiness::settle(group, spec, world);
        late::settle(group, spec, awaits_victims, world);
    }
    if let (Some(start), true) = (group.start(), group.members.any(MemberState::is_placed)) {
        group.terms = start.terms.clone();
    }
}

/// Returns whether an eviction is due, and has to wait for the admission to end.
fn evict_if_due(group: &mut Group, spec: Option<&GroupSpec>, is_stalled: bool, world: &mut World) -> bool {
    let is_being_admitted = group.is_being_admitted();
    match limits::due_eviction(group, spec, is_being_admitted && !is_stalled, world) {
        Some(_) if group.is_being_ended() => false,
        Some(_) if is_being_admitted => true,
        Some(cause) => {
            evict::whole_gang(group, world, cause);
            false
        }
        None => false,
    }
}

/// A gang whose eviction is held up gets no further pods, so that is what they wait for.
fn refusal(group: &Group, world: &World) -> Option<Blocker> {
    let is_due = group.is_being_ended() && evict::trial(group).is_none();
    let (pod, words) = if is_due { group.eviction.as_ref()?.refusal()? } else { return None };
    Some(Blocker::EvictionRefused { pod: world.catalog.pod(pod)?.name.clone(), message: words.clone() })
}

/// A start whose admission is stalled has not begun to use its time, so the latest that it may do so counts.
fn ends(group: &Group, stall: Option<&Stall>) -> Option<Time> {
    let has_room = group.members.any(MemberState::is_placed) || group.is_restarting();
    let start = if has_room { group.start()? } else { return None };
    let is_restart = group.run.as_ref().is_some_and(|run| !run.earlier_runtime.is_zero());
    let begins = match stall {
        Some(stall) if !group.members.any(MemberState::is_live) && !is_restart => stall.until.max(start.at),
        _ => start.at,
    };
    Some(begins + start.terms.max_runtime?)
}

fn phase(group: &Group, by_job: Option<&Blocker>) -> Phase {
    match (phase_by_members(group), group.end()) {
        _ if matches!(by_job, Some(Blocker::JobEnded { .. })) => Phase::Failed,
        _ if group.current_run().is_some_and(|run| run.failure.is_some()) => Phase::Failed,
        // An early stage of a job has succeeded, whatever becomes of the later ones.
        (phase, None) | (phase @ Phase::Succeeded, _) => phase,
        (_, Some(end)) if end.succeeded => Phase::Succeeded,
        (_, Some(_)) => Phase::Failed,
    }
}

fn phase_by_members(group: &Group) -> Phase {
    let members = &group.members;
    let (Some(run), Some(start), Some(milestones)) = (&group.run, group.start(), group.milestones()) else {
        return Phase::Pending;
    };
    if members.any(MemberState::is_live) {
        if milestones.running_at.is_some() { Phase::Running } else { Phase::Scheduled }
    } else if members.any(|state| !state.is_over()) {
        Phase::Pending
    } else if group.successes().total() >= start.terms.size.min_member {
        Phase::Succeeded
    } else if group.is_restarting() || group.job_state.is_some_and(|state| state != JobState::Over) {
        Phase::Pending
    } else if members.with(MemberState::Failed).any(|set| run.started_with(set)) {
        Phase::Failed
    } else {
        Phase::Pending
    }
}
