//! Rebuilds a run from what the API server holds: the PodGroup's status and the pods' stamps.

use super::eviction;
use super::group::Group;
use super::members::Cohort;
use super::restore_holds::RecordedHolds;
use super::run::Run;
use super::surplus::Surplus;
use super::world::World;
use crate::model::{Cause, Failure, GroupSpec, Pod, Start};

/// At start-up only.
pub fn from_record(group: &mut Group) -> RecordedHolds {
    let Some(record) = group.object.as_mut().and_then(|object| object.record.take()) else {
        return RecordedHolds::default();
    };
    let mut run = Run {
        id: record.id,
        queued_at: record.queued_at,
        whole: record.start.is_some(),
        start: record.start.clone(),
        has_started: record.has_started,
        overdue: record.overdue,
        failure: record.failure,
        running_at: record.running_at,
        ready_at: record.ready_at,
        late_over: record.late_over.into_iter().collect(),
        lost_at: record.lost_at,
        preempted_at: record.preempted_at,
        planned_nodes: record.planned_nodes,
        owners: record.owners.into_iter().collect(),
        refused: record.refused,
        ..Run::default()
    };

    // Succeeded pods may have been deleted, or others have succeeded, since the status was written.
    let present = run.successes(&group.members);
    for recorded in record.successes {
        let deleted = recorded.deleted.max(recorded.count.saturating_sub(present.get(&recorded.role)));
        run.deleted_successes.add(&recorded.role, deleted);
    }
    group.run = Some(run);
    RecordedHolds {
        start: record.start,
        holds: record.holds,
        more_holds: record.more_holds,
        reserve: record.reserve,
    }
}

/// Takes up a start that the pods show and the status does not, as status is written late.
pub fn from_stamps(group: &mut Group, spec: Option<&GroupSpec>, world: &World) {
    let stamps = group.members.cohorts().filter_map(|cohort| cohort.stamp.clone());
    let Some(stamp) =
        stamps.filter(|stamp| stamp.group == group.id.name).max_by_key(|stamp| stamp.admitted_at)
    else {
        return;
    };
    let known = |run: &Run| stamp.admitted_at <= run.latest() && (run.start.is_some() || run.id != stamp.run);
    if group.run.as_ref().is_some_and(known) || group.admission.is_some() {
        return;
    }

    let mut run = group.run.take().filter(|run| run.id == stamp.run).unwrap_or_else(|| {
        group.vacancies.clear();
        Run { id: stamp.run.clone(), queued_at: stamp.admitted_at, ..Run::default() }
    });
    // The spec may have been edited since. It counts as admitted only if the stamps account for all of it.
    let of_start = group
        .members
        .cohorts()
        .filter_map(|cohort| cohort.stamp.as_ref())
        .filter(|other| other.admitted_at == stamp.admitted_at);
    let size = of_start.map(|stamp| stamp.size).max().unwrap_or(0);
    let accounted = size + run.successes(&group.members).total();
    let admitted = spec.filter(|spec| spec.min_member <= accounted + spec.late_members());
    let (min_member, minimums) = admitted.map_or((size.max(1), 0), |spec| (spec.min_member, spec.minimums()));
    run.restart(Start { at: stamp.admitted_at, queue: stamp.queue.clone(), min_member, minimums }, size);

    let bound: Vec<&Cohort> = group.members.cohorts().filter(|cohort| run.started_with(cohort)).collect();
    run.owners.extend(bound.iter().filter_map(|cohort| Some(cohort.template.owner.as_ref()?.uid.clone())));
    let joined_later = bound.iter().any(|cohort| cohort.stamp.as_ref().is_some_and(|stamp| stamp.size == 0));
    // A missing pod may have been bound and deleted. Only one left behind proves that the bind was cut.
    let pod = |uid| world.pods.get(&uid).map(|entry| &entry.pod);
    let mut members = bound.iter().flat_map(|cohort| &cohort.pods);
    let is_left_behind = |next: Option<&Pod>| next.is_some_and(|next| next.node.is_none());
    run.whole = joined_later
        || !members.any(|member| is_left_behind(pod(member.uid).and_then(|p| pod(p.next_member?))));
    group.run = Some(run);
}

/// At start-up only: a marked victim means that some of its siblings may be gone already.
pub fn resume_eviction(group: &mut Group, fingerprint: u64, world: &mut World) {
    let pods = group.members.that(|standing| !standing.is_over()).flat_map(|cohort| &cohort.pods);
    let marked: Vec<&Pod> = pods
        .filter_map(|member| Some(&world.pods.get(&member.uid)?.pod))
        .filter(|it| it.eviction_mark.is_some())
        .collect();
    let (mut surplus, Some(cause)) = (Surplus::of(group), marked.first().and_then(|pod| pod.eviction_mark))
    else {
        return;
    };
    let Some(run) = &mut group.run else { return };
    if cause.is_time_limit() {
        run.failure.get_or_insert(Failure { cause, spec: fingerprint });
    }
    // Members beyond the minimum are taken alone. If the whole gang was meant, the rest is planned for again.
    if matches!(cause, Cause::Preempted | Cause::Reclaimed)
        && marked.iter().all(|pod| surplus.take(&pod.template.role))
    {
        let victims = marked.iter().map(|pod| pod.uid).collect();
        return eviction::begin_with(group, world, cause, victims, None);
    }
    eviction::begin(group, world, cause);
}
