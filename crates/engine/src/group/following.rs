//! What a group's jobs say of it: whether they want its pods, and how many of those have succeeded.
//!
//! Invariant: where Muster can read a job, the job's word counts before what its pods suggest.

use std::collections::{BTreeMap, BTreeSet};

use super::jobs::{JobEntry, MAY_NOT_PATCH};
use super::members::{Headcount, MemberState};
use super::run::Run;
use super::state::Group;
use super::world::{Catalog, World};
use crate::model::{
    Blocker, Cause, Ending, Failure, Gist, JobChange, JobMark, JobState, Name, OnMaxWait, Time,
};

/// Brings up to date which jobs the group follows, and what they say.
pub fn settle(group: &mut Group, world: &mut World) {
    let of_members = group.members.sets().filter_map(|set| set.template.maker());
    let mut followed = Vec::from_iter(of_members.chain(group.run.iter().flat_map(|run| &run.jobs)).cloned());
    followed.sort();
    followed.dedup();
    if group.is_void() {
        followed.clear();
    }
    if followed != group.followed {
        world.catalog.jobs.refollow(&group.id, &group.followed, &followed);
        group.followed = followed;
    }
    if !group.members.is_empty() {
        let as_made = group.members.sets().map(|set| &set.template).filter(|it| !it.has_own_limits);
        group.limited =
            BTreeSet::from_iter(as_made.filter_map(|it| it.maker())).into_iter().cloned().collect();
    }
    let jobs = &world.catalog.jobs;
    if let Some(run) = &mut group.run {
        run.is_orphaned = !run.jobs.is_empty() && run.jobs.iter().all(|uid| jobs.get(uid).is_none());
        if !run.is_orphaned {
            run.jobs.retain(|uid| jobs.get(uid).is_some());
        }
        // From then on the job's owner can lift the failure, by taking the mark off.
        let is_marked = |uid| jobs.entry(uid).is_some_and(|it| it.lasting_mark().is_some());
        if let Some(failure) = run.failure.as_mut().filter(|_| run.jobs.iter().any(is_marked)) {
            failure.spec = Failure::OF_EARLIER_SPEC;
        }
    }
    group.job_state = state(group, &world.catalog);
    group.reported_successes = reported_successes(group, &world.catalog);
    forget_earlier_attempt(group, &world.catalog);
    if !world.is_loaded() {
        recall_ending(group, world);
    }
}

/// That of the job which is most alive. `None` unless Muster can read them all.
fn state(group: &Group, catalog: &Catalog) -> Option<JobState> {
    let present = group.members.that(|state| !state.is_over());
    let of_members = present.map(|set| Some(catalog.jobs.get(&set.template.job.as_ref()?.uid)?.state));
    let run = group.current_run();
    let of_run = run.into_iter().flat_map(|run| &run.jobs).map(|uid| {
        let is_wanted = |replicas: u32| run.and_then(|run| run.replica).is_none_or(|own| own < replicas);
        let job = catalog.jobs.get(uid).filter(|job| job.replicas.is_none_or(is_wanted));
        Some(job.map_or(JobState::Over, |job| job.state))
    });
    let is_orphaned = run.is_some_and(|run| run.is_orphaned) && !group.members.any(MemberState::is_pending);
    if is_orphaned { Some(JobState::Over) } else { of_members.chain(of_run).min().flatten() }
}

/// A controller may count a success that no pod shows, as of one that exited with 0 when it was told to stop.
fn reported_successes(group: &Group, catalog: &Catalog) -> Headcount {
    let mut count = Headcount::default();
    if group.id.lone.is_some() || group.job_state.is_none() {
        return count;
    }
    let of_run = group
        .members
        .sets()
        .filter(|set| !set.state.is_over() || group.current_run().is_some_and(|run| run.includes(set)));
    let controllers = of_run.filter_map(|set| Some((&set.template.owner.as_ref()?.uid, &set.template.role)));
    let of_sole_controller =
        group.current_run().filter(|run| run.owners.len() == 1).map(|run| run.successes(&group.members));
    for (controller, role) in BTreeMap::from_iter(controllers) {
        // The count of a job whose pods are in several groups does not say whose they were.
        let is_shared = catalog.jobs.following(controller).nth(1).is_some();
        let reported =
            catalog.jobs.get(controller).and_then(|it| it.successes).filter(|_| !is_shared).unwrap_or(0);
        // A controller may make pods of several roles, and its count is of them all.
        let of_other_roles = of_sole_controller.as_ref().map_or(0, |seen| seen.total() - seen.get(role));
        count.add(role, reported.saturating_sub(of_other_roles));
    }
    count
}

/// A job that begins again makes its successful pods again too, so they must not stand in for those.
fn forget_earlier_attempt(group: &mut Group, catalog: &Catalog) {
    // A status that was written in mid-bind may have successes, and no start.
    let has_attempt = |run: &Run| run.start().is_some() || run.deleted_successes.total() > 0;
    if group.members.any(MemberState::is_placed) || !group.current_run().is_some_and(has_attempt) {
        return;
    }
    let (Some(run), late_roles) = (&mut group.run, &group.late_roles) else { return };
    let is_early = |role: &Option<Name>| role.as_ref().is_none_or(|role| !late_roles.contains(role));
    let pending = group.members.that(MemberState::is_pending).map(|set| &set.template);
    let of_jobs = pending.filter(|it| it.job.is_some() && is_early(&it.role));
    let controllers = Vec::from_iter(of_jobs.filter_map(|it| Some(&it.owner.as_ref()?.uid)));
    let is_new = controllers.iter().any(|uid| !run.owners.contains(*uid));
    if is_new {
        run.attempt_since = run.latest().just_after();
        run.owners = controllers.iter().copied().cloned().collect();
    }
    if is_new || controllers.iter().any(|uid| catalog.jobs.get(uid).is_some_and(|it| it.successes.is_none()))
    {
        (run.deleted_successes, run.deleted_by_segment) = Default::default();
    }
}

/// A lone pod has no status, so only its own condition tells a new leader that its job has ended.
fn recall_ending(group: &Group, world: &mut World) {
    let pod =
        group.id.lone.and_then(|uid| world.catalog.pod(uid)).filter(|pod| pod.told.gist == Gist::TimedOut);
    let (Some(maker), Ok(declaration)) =
        (pod.and_then(|pod| pod.template.maker()).cloned(), group.declaration())
    else {
        return;
    };
    // Without a limit of its own on the wait, only a run time can have ended it: its own, or its queue's.
    let has_runtime = declaration
        .spec
        .as_ref()
        .is_ok_and(|spec| spec.max_runtime.is_some() || spec.on_max_wait != OnMaxWait::Fail);
    let cause = if has_runtime { Cause::RuntimeLimit } else { Cause::WaitLimit };
    if group.members.any(MemberState::is_pending) {
        world.catalog.jobs.edit(&maker).ending =
            Some(Ending { cause, spec: Some(declaration.fingerprint()) });
    }
}

/// Why the group's jobs let none of its pods be bound.
pub fn blocker(group: &Group, catalog: &Catalog) -> Option<Blocker> {
    let pending =
        Vec::from_iter(group.members.that(MemberState::is_pending).filter_map(|it| it.template.maker()));
    let has_failed = group.current_run().is_some_and(|run| run.failure.is_some());
    // The operator of a suspended job may delete its pods one by one, and none of them is missed.
    let is_stopping = has_failed || group.job_state == Some(JobState::Suspended);
    let is_running = group.members.any(MemberState::is_placed) && !is_stopping;
    let makers = match !group.members.any(MemberState::is_pending) && !is_running {
        true => Vec::from_iter(group.current_run().into_iter().flat_map(|run| &run.jobs)),
        false => pending,
    };
    makers.into_iter().find_map(|uid| blocker_of(catalog.jobs.entry(uid)?, group))
}

fn blocker_of(entry: &JobEntry, group: &Group) -> Option<Blocker> {
    let applies = |ending: &Ending| {
        ending.spec.is_none_or(|spec| group.declaration().is_ok_and(|it| it.fingerprint() == spec))
    };
    // A PodGroup's own status keeps its failure.
    if let Some(ending) =
        entry.ending.filter(|it| group.id.lone.is_some() && applies(it) && !entry.serves_on(it))
    {
        return Some(Blocker::TimedOut(ending.cause));
    }
    let job = entry.job.as_ref()?;
    let (kind, name) = (job.itself.kind.clone(), job.itself.name.clone());
    match (job.mark, entry.refusal()) {
        (Some(JobMark::Ended(ending)), _) if applies(&ending) => {
            Some(Blocker::JobEnded { kind, name, cause: ending.cause })
        }
        _ if job.state != JobState::Suspended => None,
        (Some(JobMark::Suspended(_)), Some((JobChange::Resume, message))) => {
            Some(Blocker::ResumeRefused { kind, name, message: message.clone() })
        }
        (Some(JobMark::Suspended(_)), _) if job.controls.resume.is_none() => {
            Some(Blocker::ResumeRefused { kind, name, message: MAY_NOT_PATCH.into() })
        }
        (Some(JobMark::Suspended(cause)), _) => Some(Blocker::Suspended { kind, name, cause: Some(cause) }),
        _ => Some(Blocker::Suspended { kind, name, cause: None }),
    }
}

/// Leaves a lone pod's place in line to the pod that its job makes in its stead.
pub fn bequeath_place(group: &Group, world: &mut World) {
    let (Some(set), Some(queued_at), Some(_)) =
        (group.members.sets().next(), group.queued_at(), group.id.lone)
    else {
        return;
    };
    if let Some(maker) = set.template.maker() {
        world.catalog.jobs.edit(maker).places.push((queued_at, set.template.shape.requests.clone()));
    }
}

/// The place of an evicted pod that asked for no less than this lone pod does.
pub fn inherit_place(group: &Group, world: &mut World) -> Option<Time> {
    let template = &group.members.sets().next().filter(|_| group.id.lone.is_some())?.template;
    let places = &mut world.catalog.jobs.entry_mut(template.maker()?)?.places;
    let index = places.iter().position(|(_, had)| template.shape.requests.less(had).is_empty())?;
    Some(places.swap_remove(index).0)
}
