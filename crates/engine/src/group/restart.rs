//! A gang that has lost all its members, and whose job will make them again, keeps its room for a while.
//!
//! Invariant: a restart has the terms of the start before it, and what is left of its time limit. A job that restarts
//! therefore keeps nothing for longer than one that runs on.

use std::sync::Arc;
use std::time::Duration;

use super::members::MemberState;
use super::run::{Restart, Run};
use super::shortfall::Shortfall;
use super::state::Group;
use super::terms;
use super::world::World;
use crate::model::{GroupSpec, JobState, Start, Terms, Time, capped};

/// Begins or ends the wait for a restart.
pub fn settle(group: &mut Group, spec: Option<&GroupSpec>, world: &mut World) {
    let (Some(run), Some(milestones)) = (&group.run, group.milestones()) else { return };
    let has_failed = group.members.with(MemberState::Failed).any(|set| run.started_with(set));
    let state = match milestones.restart {
        Restart::Possible { after_failure } => {
            Restart::Possible { after_failure: after_failure || has_failed }
        }
        state => state,
    };
    let state = match state {
        // A lone pod's replacement is another group, which could not use the room.
        _ if group.is_doomed() || group.id.lone.is_some() => Restart::Over,
        Restart::Over => Restart::Over,
        Restart::Possible { .. } if group.members.any(MemberState::is_placed) => state,
        _ => spec.and_then(|spec| awaited(group, spec, state, world)).unwrap_or(Restart::Over),
    };
    if let Restart::Awaited { until, .. } = state {
        world.wake(&group.id, until);
    }
    set(group, state, world);
}

fn set(group: &mut Group, state: Restart, world: &mut World) {
    let was_restarting = group.is_restarting();
    group.run.as_mut().and_then(Run::milestones_mut).into_iter().for_each(|it| it.restart = state);
    // Others may now count on the room of its terminating pods, or no longer.
    if was_restarting != group.is_restarting() {
        world.ledger.note_external_change();
    }
}

/// `None` if a gang with no member left has no claim to its room.
fn awaited(group: &Group, spec: &GroupSpec, state: Restart, world: &World) -> Option<Restart> {
    let (now, run) = (world.now(), group.current_run()?);
    let is_expected = match (group.job_state, state) {
        (Some(job_state), _) => job_state == JobState::Active,
        (None, Restart::Possible { after_failure }) => after_failure && !run.owners.is_empty(),
        (None, _) => true,
    };
    let cap = world.catalog.queues.caps(&run.start()?.terms.queue).hold;
    let period = capped(spec.recovery.restart_hold, cap);
    let is_done = Shortfall::of(spec, &group.successes()).is_met();
    if !is_expected || is_done || period.is_zero() || run.failure.is_some() || group.end().is_some() {
        return None;
    }
    if loosens(&terms::asked(group, Some(spec), &world.catalog), run)? {
        return None;
    }
    // The period counts from when the last pod has gone, and a slow one may not stretch it at will.
    let (is_vacant, longest) = (
        !group.members.any(|state| state == MemberState::Leaving),
        capped(spec.recovery.hold, cap).max(period),
    );
    let until = match state {
        Restart::Awaited { until, .. } if until <= now => return None,
        Restart::Awaited { until, is_vacant: was_vacant } if was_vacant == is_vacant => {
            until.min(now + longest)
        }
        _ => now + if is_vacant { period } else { longest },
    };
    Some(Restart::Awaited { until, is_vacant })
}

/// Looser terms are a new request, which must wait in line.
fn loosens(asked: &Terms, run: &Run) -> Option<bool> {
    let granted = &run.start()?.terms;
    let limit = granted.max_runtime.map(|left| left + run.earlier_runtime);
    let tightened = Terms { max_runtime: limit, ..(**granted).clone() }.tightened(asked);
    Some(Terms { size: asked.size.clone(), ..tightened } != *asked)
}

/// Moves the start to `now`, and counts the time since it against its limit.
pub(super) fn carry_on(start: &mut Start, earlier_runtime: &mut Duration, now: Time) {
    let spent = Duration::from_secs(now.since(start.at).as_millis().div_ceil(1000) as u64);
    let left = start.terms.max_runtime.map(|limit| limit.saturating_sub(spent));
    *earlier_runtime += start.terms.max_runtime.map_or(spent, |limit| limit.min(spent));
    (start.at, Arc::make_mut(&mut start.terms).max_runtime) = (start.at.max(now), left);
}

impl Group {
    /// Gives up the room that is held for its restart.
    pub fn forfeit_restart(&mut self, world: &mut World) {
        if self.is_restarting() {
            set(self, Restart::Over, world);
        }
    }
}
