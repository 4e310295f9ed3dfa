//! `maxWaitSeconds`, `maxRuntimeSeconds` and `recovery.timeoutSeconds`.

use std::borrow::Cow;

use super::group::Group;
use super::members::Standing;
use super::world::World;
use super::{binding, eviction};
use crate::model::{Cause, Failure, GroupSpec, OnMaxWait, Time};

/// The spec as it applies now. A relaxed group is no longer a gang.
pub fn in_force<'a>(group: &Group, spec: &'a GroupSpec) -> Cow<'a, GroupSpec> {
    if spec.on_max_wait != OnMaxWait::Relax || !group.current_run().is_some_and(|run| run.overdue) {
        return Cow::Borrowed(spec);
    }
    Cow::Owned(GroupSpec {
        min_member: 1,
        roles: Vec::new(),
        min_resources: Default::default(),
        ..spec.clone()
    })
}

/// Notes whether a run has waited too long for its first start. `fingerprint` is that of the spec.
pub fn watch_wait(group: &mut Group, spec: &GroupSpec, fingerprint: impl Fn() -> u64, world: &mut World) {
    let now = world.now;
    let at_rest = group.admission.is_none() && group.eviction.is_none();
    let waits = at_rest
        && group.current_run().is_some()
        && !group.is_cut()
        && group.members.any(Standing::is_pending);
    let Some(run) = &mut group.run else { return };
    if at_rest && run.failure.take_if(|failure| failure.spec != fingerprint()).is_some() && !run.has_started {
        run.queued_at = now;
    }
    run.awaits_verdict = false;
    if !waits || run.has_started || run.failure.is_some() {
        return;
    }
    let end = spec.max_wait.map(|limit| run.queued_at + limit);
    // A group that has had no try, as when Muster was down, has not been found wanting.
    let was_refused = run.overdue || (group.blocker.is_some() && !world.paused);
    run.overdue = was_refused && end.is_some_and(|end| end <= now);
    match end {
        Some(end) if end > now => group.wake_at(end),
        Some(_) if !run.overdue => run.awaits_verdict = true,
        Some(_) if spec.on_max_wait == OnMaxWait::Fail => {
            run.failure = Some(Failure { cause: Cause::WaitLimit, spec: fingerprint() });
            eviction::begin(group, world, Cause::WaitLimit);
        }
        _ => {}
    }
}

/// Call it when the group is found blocked: it may have needed only that to be overdue.
pub fn on_blocked(group: &mut Group, world: &World) {
    if !world.paused && group.run.as_mut().is_some_and(|run| std::mem::take(&mut run.awaits_verdict)) {
        group.wake_at(world.now);
    }
}

/// Deletes pods where a limit says so.
pub fn enforce(group: &mut Group, spec: &GroupSpec, fingerprint: impl Fn() -> u64, world: &mut World) {
    let live = group.members.any(Standing::is_live);
    let Some(run) = &mut group.run else { return };
    if world.paused || run.lost_at.is_none() {
        run.no_room_since = None;
    }
    let runs_out =
        spec.max_runtime.zip(run.start.as_ref()).map(|(limit, start)| start.at + limit).filter(|_| live);
    let gives_up = run.no_room_since.zip(spec.recovery.requeue_after).map(|(since, limit)| since + limit);
    let is_past = |end: Option<Time>| end.is_some_and(|end| end <= world.now);

    if is_past(runs_out) {
        run.failure.get_or_insert(Failure { cause: Cause::RuntimeLimit, spec: fingerprint() });
    }
    let failure = run.failure.as_ref().filter(|_| live).map(|failure| failure.cause);
    let cause = failure.or(is_past(gives_up).then_some(Cause::Requeued));
    if let Some(cause) = cause.filter(|_| group.eviction.is_none()) {
        binding::evict(group, world, cause);
    }
    [runs_out, gives_up]
        .into_iter()
        .flatten()
        .filter(|end| *end > world.now)
        .for_each(|end| group.wake_at(end));
}
