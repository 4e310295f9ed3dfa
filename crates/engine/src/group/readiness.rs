//! `recovery.readyTimeoutSeconds`: a gang that is bound and never Ready gives its room back, and sits out a back-off.

use std::time::Duration;

use super::late;
use super::members::MemberState;
use super::state::Group;
use super::world::World;
use crate::model::{Blocker, GroupSpec, Name, ReadyBackoff, Time};

/// Each further timeout doubles the back-off, up to the longest.
const FIRST_BACKOFF: Duration = Duration::from_secs(60);
const LONGEST_BACKOFF: Duration = Duration::from_secs(3600);

/// When the gang must have been Ready. `None` once it has been.
pub(super) fn deadline(group: &Group, spec: &GroupSpec) -> Option<Time> {
    group.milestones().filter(|it| !it.was_ready)?;
    Some(group.start()?.at + spec.recovery.ready_within?)
}

/// Notes when the gang is first Ready, which ends its back-offs. It does so with no timeout too, as one may be added.
pub(super) fn settle(group: &mut Group, spec: &GroupSpec, world: &mut World) {
    if group.milestones().is_none_or(|it| it.was_ready) || !group.members.any(MemberState::is_running) {
        return;
    }
    // A lone pod has no status to say that it has been Ready. If it had not, the last leader would have deleted it.
    let was_judged = !world.is_loaded()
        && group.id.lone.is_some()
        && deadline(group, spec).is_some_and(|time| time <= world.now());
    if (was_judged || late::are_others_ready(group, spec))
        && let Some(run) = &mut group.run
    {
        run.milestones_mut().into_iter().for_each(|it| it.was_ready = true);
        run.ready_backoff = None;
        if let Some(entry) = lone_maker(group).and_then(|maker| world.catalog.jobs.entry_mut(maker)) {
            entry.ready_backoff = None;
        }
    }
}

/// Call it when the gang's eviction begins. A back-off that has not ended is that of the same eviction, or of a
/// lone pod's sibling.
pub(super) fn begin_backoff(group: &mut Group, world: &mut World) {
    let last = backoff(group, world);
    if last.is_some_and(|it| it.until > world.now()) {
        return;
    }
    let earlier = last.map_or(0, |it| it.timeouts);
    let until = world.now() + (FIRST_BACKOFF * (1 << earlier.min(8))).min(LONGEST_BACKOFF);
    let next = Some(ReadyBackoff { timeouts: earlier.saturating_add(1), until });
    match lone_maker(group) {
        Some(maker) => world.catalog.jobs.edit(maker).ready_backoff = next,
        None => group.run.iter_mut().for_each(|run| run.ready_backoff = next),
    }
}

/// The back-off ends at once if the spec no longer has the timeout.
pub(super) fn check_backoff(group: &Group, spec: &GroupSpec, world: &mut World) -> Result<(), Blocker> {
    let lasting =
        backoff(group, world).filter(|it| it.until > world.now() && spec.recovery.ready_within.is_some());
    let Some(backoff) = lasting else { return Ok(()) };
    world.wake(&group.id, backoff.until);
    Err(Blocker::NotReadyInTime(backoff))
}

fn backoff(group: &Group, world: &World) -> Option<ReadyBackoff> {
    match lone_maker(group) {
        Some(maker) => world.catalog.jobs.entry(maker)?.ready_backoff,
        None => group.current_run()?.ready_backoff,
    }
}

/// A lone pod that is made again is another group, so its maker keeps the back-off.
fn lone_maker(group: &Group) -> Option<&Name> {
    group.members.sets().next().filter(|_| group.id.lone.is_some())?.template.maker()
}
