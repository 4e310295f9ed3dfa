//! Rebuilds a run from what the API server holds: the PodGroup's status and the pods' stamps.

use super::eviction;
use super::group::Group;
use super::holds::{Origin, Vacancy};
use super::members::{Cohort, Headcount, Standing};
use super::run::Run;
use super::world::World;
use crate::model::{HoldRecord, Pod, RunRecord, Shape, Shared, Start};

/// At start-up only.
pub fn from_record(group: &mut Group) {
    let Some(record) = group.object.as_mut().and_then(|object| object.record.take()) else { return };
    let RunRecord { id, queued_at, start, running_at, lost_at, owners, successes, refused, holds } = *record;
    let (whole, owners) = (start.is_some(), owners.into_iter().collect());
    let mut run = Run { id, queued_at, start, whole, running_at, lost_at, owners, refused, ..Run::default() };

    // Succeeded pods may have been deleted, or others have succeeded, since the status was written.
    let present: Headcount = run.successes(&group.members);
    for recorded in successes {
        let deleted = recorded.deleted.max(recorded.count.saturating_sub(present.get(&recorded.role)));
        run.deleted_successes.add(&recorded.role, deleted);
    }
    group.run = Some(run);
    for hold in holds {
        let vacancy = Vacancy {
            shape: shape_of(group, &hold),
            role: hold.role,
            node: hold.node,
            origin: Origin::Recorded(hold.until),
        };
        group.vacancies.extend(std::iter::repeat_n(vacancy, hold.count as usize));
    }
}

/// The record has the requests; the constraints are those of a sibling.
fn shape_of(group: &Group, hold: &HoldRecord) -> Shared<Shape> {
    let likeness = |cohort: &&Cohort| {
        (cohort.template.role == hold.role, cohort.template.shape.requests == hold.requests)
    };
    let sibling = group.members.cohorts().max_by_key(likeness);
    let constraints = sibling.map(|cohort| cohort.template.shape.constraints.clone()).unwrap_or_default();
    Shared::new(Shape { requests: hold.requests.clone(), constraints })
}

/// Takes up a start that the pods show and the status does not, as status is written late.
pub fn from_stamps(group: &mut Group, min_member: Option<u32>, world: &World) {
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
    let min_member = min_member.unwrap_or(stamp.size);
    run.restart(Start { at: stamp.admitted_at, queue: stamp.queue.clone(), min_member }, stamp.size);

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
pub fn resume_eviction(group: &mut Group, world: &mut World) {
    let live = group.members.that(Standing::is_live).flat_map(|cohort| &cohort.pods);
    let cause = live.filter_map(|member| world.pods.get(&member.uid)?.pod.doomed).next();
    if let Some(cause) = cause {
        eviction::begin(group, world, cause);
    }
}
