//! The time limits that end a wait or a run: `maxWaitSeconds`, `maxRuntimeSeconds`, `recovery.timeoutSeconds`,
//! `recovery.readyTimeoutSeconds`, and the time that a cut bind has to be completed.
//!
//! Invariant: the run time is that of the start's terms, so it holds whatever becomes of the spec.

use super::members::MemberState;
use super::run::{Run, RunState, UNDO_AFTER, WaitState};
use super::state::{Group, Outlook};
use super::world::{Catalog, World};
use super::{evict, mending, readiness, stopping};
use crate::model::{Blocker, Cause, Failure, GroupSpec, OnMaxWait, Start, Time};

/// A gang that is bound in part is undone sooner, at this many refusals.
const MAX_REFUSALS: u32 = 3;

/// The failure of the group's run at a time limit. It is final while the spec stays the one that set the limit.
fn failure(group: &Group, cause: Cause, catalog: &Catalog) -> Failure {
    let sets_limit = |spec: &GroupSpec| {
        let granted =
            group.run.as_ref().and_then(|run| Some(run.start()?.terms.max_runtime? + run.earlier_runtime));
        let limit = |start: &Start| catalog.queues.caps(&start.terms.queue).runtime(spec.max_runtime);
        cause == Cause::WaitLimit
            || group
                .start()
                .is_none_or(|start| limit(start).map_or(granted.is_none(), |limit| granted >= Some(limit)))
    };
    let declaration = group.declaration().ok().filter(|it| it.spec.as_ref().is_ok_and(sets_limit));
    Failure { cause, spec: declaration.map_or(Failure::OF_EARLIER_SPEC, |it| it.fingerprint()) }
}

/// Lets a failed run go on once its spec has changed.
pub fn lift_failure(group: &mut Group, now: Time) {
    let Some(failure) = group.run.as_ref().and_then(|run| run.failure) else { return };
    let is_lifted = match failure.spec {
        Failure::OF_EARLIER_SPEC => group.members.any(MemberState::is_pending),
        spec => group.declaration().is_ok_and(|declaration| declaration.fingerprint() != spec),
    };
    let is_at_rest = !group.is_being_admitted() && !group.is_being_evicted();
    if let (Some(run), true) = (&mut group.run, is_lifted && is_at_rest) {
        run.failure = None;
        if !run.has_started {
            run.queued_at = now;
        }
    }
}

/// Notes whether a run has waited too long for its first start, and fails it if the spec says so.
///
/// A claimant's minimum is not relaxed: it would start in part, and its victims might have gone for nothing.
pub fn watch_wait(group: &mut Group, spec: &GroupSpec, awaits_victims: bool, world: &mut World) {
    let keeps_minimum = awaits_victims && spec.on_max_wait == OnMaxWait::Relax;
    let waits = group.members.any(MemberState::is_pending)
        && !keeps_minimum
        && group.held_by().is_none()
        && !group.is_being_admitted()
        && !group.is_being_evicted()
        && !group.is_cut()
        && group.current_run().is_some_and(|run| !run.has_started && run.failure.is_none());
    let has_been_tried = group.blocker().is_some() && !world.is_paused();
    let is_released = matches!(group.blocker(), Some(Blocker::OnHold(_))) && group.held_by().is_none();
    let Some(run) = &mut group.run else { return };
    run.released_at = is_released.then_some(world.now()).or(run.released_at);
    let end = spec.max_wait.map(|limit| run.queued_at.max(run.released_at.unwrap_or_default()) + limit);
    run.wait = match (run.wait, end.is_some_and(|end| end <= world.now())) {
        (WaitState::Overdue, _) if !waits => WaitState::Overdue,
        (_, is_past) if !waits || !is_past => WaitState::InTime,
        (state, _) if state == WaitState::Overdue || has_been_tried => WaitState::Overdue,
        _ => WaitState::Untried,
    };
    match (waits, run.wait, end) {
        (true, WaitState::InTime, Some(end)) => world.wake(&group.id, end),
        (true, WaitState::Overdue, _) if spec.on_max_wait == OnMaxWait::Fail => {
            fail(group, Cause::WaitLimit, &world.catalog);
            evict::whole_gang(group, world, Cause::WaitLimit);
        }
        _ => {}
    }
}

pub fn fail(group: &mut Group, cause: Cause, catalog: &Catalog) {
    let failure = failure(group, cause, catalog);
    if let Some(run) = &mut group.run {
        run.failure.get_or_insert(failure);
    }
}

/// Why the group's bound members must go now, if they must. `is_binding` says that an admission is under way
/// and is not stalled.
pub fn due_eviction(
    group: &mut Group,
    spec: Option<&GroupSpec>,
    is_binding: bool,
    world: &mut World,
) -> Option<Cause> {
    if !group.members.any(MemberState::is_live) && !group.is_restarting() {
        return None;
    }
    let runs_out = group.start().and_then(|start| Some(start.at + start.terms.max_runtime?));
    if has_come(runs_out, group, world) {
        fail(group, Cause::RuntimeLimit, &world.catalog);
        if group.is_restarting() {
            group.forfeit_restart(world);
            stopping::end_jobs(group, world);
            return None;
        }
    }
    let may_undo = group.is_cut() && !is_binding && !group.is_being_evicted();
    let is_claimant = group.is_claimant();
    let run = group.run.as_mut()?;
    let (cause, limit) = match &mut run.state {
        RunState::Started(_, milestones) => {
            if world.is_paused() || milestones.lost_at.is_none() {
                milestones.no_room_since = None;
            }
            let patience = if is_claimant { None } else { spec.and_then(|spec| spec.recovery.requeue_after) };
            (
                Cause::Requeued,
                milestones.no_room_since.zip(patience).map(|(since, patience)| since + patience),
            )
        }
        RunState::Binding(_, binding) if may_undo && world.is_paused() => {
            binding.undo_at = None;
            (Cause::BindUndone, None)
        }
        RunState::Binding(_, binding) if may_undo => {
            let undo_at = *binding.undo_at.get_or_insert(world.now() + UNDO_AFTER);
            (Cause::BindUndone, Some(if binding.refusals >= MAX_REFUSALS { world.now() } else { undo_at }))
        }
        _ => (Cause::BindUndone, None),
    };
    let failure = run.failure.map(|failure| failure.cause);
    // On facts that may be missing, a gang that is Ready may not look it.
    let ready_by = spec
        .and_then(|spec| readiness::deadline(group, spec))
        .filter(|_| !world.is_paused() && group.members.any(MemberState::is_live));
    failure
        .or(has_come(limit, group, world).then_some(cause))
        .or(has_come(ready_by, group, world).then_some(Cause::NotReady))
}

/// Whether the time has come. If not, the group is reviewed when it has.
fn has_come(time: Option<Time>, group: &Group, world: &mut World) -> bool {
    let Some(time) = time else { return false };
    if time > world.now() {
        world.wake(&group.id, time);
    }
    time <= world.now()
}

impl Group {
    /// A try of the group's demand has failed.
    pub fn note_failed_try(&mut self, blocker: Blocker, world: &mut World) {
        let Outlook::InLine(_, last) = &mut self.outlook else { return };
        *last = Some(Box::new(blocker));
        let patience = if self.is_claimant() { None } else { self.demand().and_then(|it| it.requeue_after) };
        if let (Some(patience), Some(milestones)) =
            (patience, self.run.as_mut().and_then(Run::milestones_mut))
        {
            let since = *milestones.no_room_since.get_or_insert(world.now());
            world.wake(&self.id, since + patience);
        }
        mending::note_failed_try(self, world);
        self.note_blocked(world);
    }

    /// A group whose wait limit has passed may have needed only a blocker to be overdue.
    pub(super) fn note_blocked(&mut self, world: &mut World) {
        if let Some(run) =
            self.run.as_mut().filter(|run| run.wait == WaitState::Untried && !world.is_paused())
        {
            run.wait = WaitState::InTime;
            world.wake(&self.id, world.now());
        }
    }
}
