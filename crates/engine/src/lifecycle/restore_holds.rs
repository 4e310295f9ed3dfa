//! At start-up: takes up the recorded holds, and presumes those that the record cannot know of.

use super::group::Group;
use super::holds::{Entitlement, Origin, Vacancy};
use super::members::{Cohort, Standing};
use super::pods::PodEntry;
use super::run::Run;
use super::world::World;
use super::{late, pods, reserve};
use crate::ledger::Occupant;
use crate::model::{GroupSpec, HoldRecord, Name, Resources, Shape, Shared, Start};
use crate::policy::quota::Ceiling;

/// The part of a record that can be judged only once the run is known.
#[derive(Default)]
pub struct RecordedHolds {
    /// Of the start that they belong to.
    pub start: Option<Start>,
    pub holds: Vec<HoldRecord>,
    pub more_holds: bool,
    pub reserve: Resources,
}

pub fn settle(group: &mut Group, spec: &GroupSpec, recorded: RecordedHolds, world: &mut World) {
    let Some(run) = group.run.as_ref().filter(|_| group.members.any(Standing::is_live)) else { return };
    let is_current = recorded.start.as_ref().map_or(!run.whole, |start| start.at == run.latest());
    let mut unheld = Entitlement::of(group, spec);
    let mut vacancies = Vec::new();

    for hold in recorded.holds.into_iter().filter(|_| is_current) {
        unheld.spend(&hold.role, hold.count);
        let (shape, occupant) = (shape_of(group, spec, &hold), occupant_of(group, world, &hold.role));
        let vacancy =
            Vacancy { shape, occupant, node: hold.node, devices: None, origin: Origin::Recorded(hold.until) };
        vacancies.extend(std::iter::repeat_n(vacancy, hold.count as usize));
    }
    // These leave their own vacancies when they go.
    for cohort in group.members.with(Standing::Leaving) {
        unheld.spend(&cohort.template.role, cohort.size());
    }
    if !is_current || recorded.start.is_none() || recorded.more_holds {
        for (role, shape, count) in late::placeholders(spec, &late::awaited(group, spec)) {
            let role = Some(role);
            vacancies.extend(presumed(
                occupant_of(group, world, &role),
                &shape,
                unheld.late.fill(&role, count),
            ));
        }
    }
    if run.whole && (run.lost_at.is_none() || recorded.more_holds) {
        for (cohort, most) in models_of_the_lost(group, run) {
            let role = &cohort.template.role;
            vacancies.extend(presumed(
                occupant_of(group, world, role),
                &cohort.template.shape,
                unheld.lost.fill(role, most),
            ));
        }
    }

    group.vacancies = vacancies;
    let amounts = if is_current { recorded.reserve } else { presumed_reserve(group, spec, world) };
    group.reserve = reserve::charge(&mut world.ledger, &group.queue, amounts);
}

fn presumed(occupant: Occupant, shape: &Shared<Shape>, count: u32) -> impl Iterator<Item = Vacancy> + use<> {
    let vacancy =
        Vacancy { occupant, shape: shape.clone(), node: None, devices: None, origin: Origin::Presumed };
    std::iter::repeat_n(vacancy, count as usize)
}

/// A failed member shows its own shape. For any number of deleted ones, a sibling's is the best guess.
fn models_of_the_lost<'a>(group: &'a Group, run: &'a Run) -> impl Iterator<Item = (&'a Cohort, u32)> {
    let failed = group.members.with(Standing::Failed).filter(|cohort| run.started_with(cohort));
    let siblings = group.members.that(Standing::is_live);
    failed.map(|cohort| (cohort, cohort.size())).chain(siblings.map(|cohort| (cohort, u32::MAX)))
}

fn presumed_reserve(group: &Group, spec: &GroupSpec, world: &World) -> Resources {
    let mut taken = Resources::default();
    for cohort in group.members.that(Standing::is_placed) {
        taken.add(&cohort.template.shape.requests, cohort.size().into());
    }
    group.vacancies.iter().for_each(|vacancy| taken.add(&vacancy.shape.requests, 1));
    let uncovered = spec.min_resources.less(&taken);
    let ceiling = Ceiling::new(&group.queue, &world.queues, &world.ledger);
    ceiling.check(&world.ledger, &uncovered).map(|()| uncovered).unwrap_or_default()
}

/// The record has the requests; the rest is that of the late role, or of a sibling.
fn shape_of(group: &Group, spec: &GroupSpec, hold: &HoldRecord) -> Shared<Shape> {
    let likeness = |cohort: &&Cohort| {
        (cohort.template.role == hold.role, cohort.template.shape.requests == hold.requests)
    };
    let role = spec.roles.iter().find(|role| Some(&role.name) == hold.role.as_ref());
    let sibling = || Some(&group.members.cohorts().max_by_key(likeness)?.template.shape);
    let model = role.and_then(|role| Some(&role.late.as_ref()?.shape)).or_else(sibling);
    Shared::new(Shape {
        requests: hold.requests.clone(),
        ..model.map(|shape| (**shape).clone()).unwrap_or_default()
    })
}

/// A sibling's labels are the best guess.
fn occupant_of(group: &Group, world: &World, role: &Option<Name>) -> Occupant {
    let mut siblings = group.members.cohorts().filter(|cohort| cohort.template.role == *role);
    let sibling = siblings.find_map(|cohort| world.pods.get(&cohort.pods.first()?.uid));
    let like = |entry: &PodEntry| pods::occupant(Some(group), &entry.pod).successor();
    sibling.map_or_else(|| Occupant::expected(&group.id, role.clone()), |entry| like(entry))
}
