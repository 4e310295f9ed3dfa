//! Rebuilds a run from what the API server holds: the PodGroup's status and the pods' stamps.

use super::group::Group;
use super::holds::{Entitlement, Origin, Vacancy};
use super::members::{Cohort, Standing};
use super::run::Run;
use super::world::World;
use super::{eviction, late, reserve};
use crate::model::{Failure, GroupSpec, HoldRecord, Pod, Resources, RunRecord, Shape, Shared, Start};
use crate::policy::quota::Ceiling;

/// The part of a record that can be judged only once the run is known.
#[derive(Default)]
pub struct RecordedHolds {
    /// Of the start that they belong to.
    start: Option<Start>,
    holds: Vec<HoldRecord>,
    more_holds: bool,
    reserve: Resources,
}

/// At start-up only.
pub fn from_record(group: &mut Group) -> RecordedHolds {
    let Some(record) = group.object.as_mut().and_then(|object| object.record.take()) else {
        return RecordedHolds::default();
    };
    let RunRecord {
        id,
        queued_at,
        start,
        has_started,
        overdue,
        failure,
        running_at,
        ready_at,
        lost_at,
        refused,
        ..
    } = *record;
    let mut run = Run {
        whole: start.is_some(),
        start: start.clone(),
        owners: record.owners.into_iter().collect(),
        late_over: record.late_over.into_iter().collect(),
        id,
        queued_at,
        has_started,
        overdue,
        failure,
        running_at,
        ready_at,
        lost_at,
        refused,
        ..Run::default()
    };

    // Succeeded pods may have been deleted, or others have succeeded, since the status was written.
    let present = run.successes(&group.members);
    for recorded in record.successes {
        let deleted = recorded.deleted.max(recorded.count.saturating_sub(present.get(&recorded.role)));
        run.deleted_successes.add(&recorded.role, deleted);
    }
    group.run = Some(run);
    RecordedHolds { start, holds: record.holds, more_holds: record.more_holds, reserve: record.reserve }
}

/// At start-up only: takes up the recorded holds, and presumes those that the record cannot know of.
pub fn holds(group: &mut Group, spec: &GroupSpec, recorded: RecordedHolds, world: &mut World) {
    let Some(run) = group.run.as_ref().filter(|_| group.members.any(Standing::is_live)) else { return };
    let is_current = recorded.start.is_none() && !run.whole
        || recorded.start.as_ref().is_some_and(|start| start.at == run.latest());
    let lists_all = is_current && recorded.start.is_some() && !recorded.more_holds;
    let loss_is_news = run.whole && (run.lost_at.is_none() || recorded.more_holds);
    let mut unheld = Entitlement::of(group, spec);
    let mut account_for =
        |role: &_, count: u32| unheld.lost.fill(role, count - unheld.late.fill(role, count));

    let mut vacancies = Vec::new();
    for hold in recorded.holds.into_iter().filter(|_| is_current) {
        account_for(&hold.role, hold.count);
        let shape = shape_of(group, spec, &hold);
        let vacancy =
            Vacancy { shape, role: hold.role, node: hold.node, origin: Origin::Recorded(hold.until) };
        vacancies.extend(std::iter::repeat_n(vacancy, hold.count as usize));
    }
    // These leave their own vacancies when they go.
    group
        .members
        .with(Standing::Leaving)
        .for_each(|cohort| _ = account_for(&cohort.template.role, cohort.size()));

    let mut presume = |role, shape, count: u32| {
        vacancies.extend(std::iter::repeat_n(
            Vacancy { role, shape, node: None, origin: Origin::Presumed },
            count as usize,
        ));
    };
    for (role, shape, count) in
        late::placeholders(spec, &late::awaited(group, spec)).into_iter().filter(|_| !lists_all)
    {
        let role = Some(role);
        presume(role.clone(), shape, unheld.late.fill(&role, count));
    }
    // A failed member shows its own shape. For a deleted one, a sibling's is the best guess.
    let failed = group.members.with(Standing::Failed).filter(|cohort| run.started_with(cohort));
    let models = failed
        .map(|cohort| (cohort, cohort.size()))
        .chain(group.members.that(Standing::is_live).map(|cohort| (cohort, u32::MAX)));
    for (cohort, most) in models.filter(|_| loss_is_news) {
        let template = &cohort.template;
        presume(template.role.clone(), template.shape.clone(), unheld.lost.fill(&template.role, most));
    }

    let mut taken = Resources::default();
    group
        .members
        .that(Standing::is_placed)
        .for_each(|cohort| taken.add(&cohort.template.shape.requests, cohort.size().into()));
    vacancies.iter().for_each(|vacancy| taken.add(&vacancy.shape.requests, 1));
    let uncovered = spec.min_resources.less(&taken);
    let ceiling = Ceiling::new(&group.queue, world.queues.get(&group.queue), &world.ledger);
    let amounts = match is_current {
        true => recorded.reserve,
        false if ceiling.check(&world.ledger, &uncovered).is_ok() => uncovered,
        false => Resources::default(),
    };
    group.reserve = reserve::charge(&mut world.ledger, &group.queue, amounts);
    group.vacancies = vacancies;
}

/// The record has the requests; the constraints are those of the late role, or of a sibling.
fn shape_of(group: &Group, spec: &GroupSpec, hold: &HoldRecord) -> Shared<Shape> {
    let likeness = |cohort: &&Cohort| {
        (cohort.template.role == hold.role, cohort.template.shape.requests == hold.requests)
    };
    let role = spec.roles.iter().find(|role| Some(&role.name) == hold.role.as_ref());
    let sibling = || Some(&group.members.cohorts().max_by_key(likeness)?.template.shape);
    let model = role.and_then(|role| Some(&role.late.as_ref()?.shape)).or_else(sibling);
    let constraints = model.map(|shape| shape.constraints.clone()).unwrap_or_default();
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
pub fn resume_eviction(group: &mut Group, fingerprint: u64, world: &mut World) {
    let Some(run) = &mut group.run else { return };
    let pods = group.members.that(|standing| !standing.is_over()).flat_map(|cohort| &cohort.pods);
    let Some(cause) = pods.filter_map(|member| world.pods.get(&member.uid)?.pod.doomed).next() else {
        return;
    };
    if cause.is_time_limit() {
        run.failure.get_or_insert(Failure { cause, spec: fingerprint });
    }
    eviction::begin(group, world, cause);
}
