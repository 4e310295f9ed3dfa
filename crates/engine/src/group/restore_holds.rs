//! At start-up: takes up the recorded holds, and presumes those that the record cannot know of.

use super::holds::Entitlement;
use super::members::{MemberSet, MemberState};
use super::run::Run;
use super::state::{Group, Origin, Vacancy};
use super::world::World;
use super::{late, pods};
use crate::ledger::{Charge, Hold, HoldScope, Occupant, Purpose};
use crate::model::{Bill, GroupSpec, HoldRecord, Name, Resources, Shape, Shared, Time};

/// The part of a record that can be judged only once the run is known.
#[derive(Default)]
pub struct RecordedHolds {
    /// The time of the start that they belong to.
    pub started_at: Option<Time>,
    pub holds: Vec<HoldRecord>,
    pub more_holds: bool,
    pub held_quota: Resources,
}

pub fn settle(group: &mut Group, spec: &GroupSpec, recorded: RecordedHolds, world: &mut World) {
    let (Some(run), true) = (&group.run, group.members.any(MemberState::is_live)) else { return };
    let is_current = recorded.started_at.map_or(run.milestones().is_none(), |at| at == run.latest());
    let mut unheld = Entitlement::of(group, spec);
    let mut vacancies = Vec::new();

    for hold in if is_current { recorded.holds } else { Vec::new() } {
        unheld.spend(&hold.role, hold.count);
        let (shape, occupant) = (shape_of(group, spec, &hold), occupant_of(group, world, &hold.role));
        let vacancy =
            Vacancy { shape, occupant, node: hold.node, devices: None, origin: Origin::Recorded(hold.until) };
        vacancies.extend(std::iter::repeat_n(vacancy, hold.count as usize));
    }
    // Terminating members leave their own vacancies when they go.
    for set in group.members.with(MemberState::Leaving) {
        unheld.spend(&set.template.role, set.size());
    }
    if !is_current || recorded.started_at.is_none() || recorded.more_holds {
        for (role, shape, count) in late::placeholders(spec, &late::awaited(group, spec)) {
            let role = Some(role);
            vacancies.extend(presumed(
                occupant_of(group, world, &role),
                &shape,
                unheld.late.fill(&role, count),
            ));
        }
    }
    if run.milestones().is_some_and(|it| it.lost_at.is_none() || recorded.more_holds) {
        for (set, most) in likenesses_of_the_lost(group, run) {
            let role = &set.template.role;
            vacancies.extend(presumed(
                occupant_of(group, world, role),
                &set.template.shape,
                unheld.lost.fill(role, most),
            ));
        }
    }

    group.vacancies = vacancies;
    let requests = if is_current { recorded.held_quota } else { presumed_min_resources(group, spec, world) };
    if !requests.is_empty() {
        let hold = Hold::new(&group.id, Purpose::MinResources, HoldScope::Anywhere);
        world.ledger.add(Charge::unplaced(requests, Some(group.queue()), hold));
    }
}

fn presumed(occupant: Occupant, shape: &Shared<Shape>, count: u32) -> impl Iterator<Item = Vacancy> + use<> {
    let vacancy =
        Vacancy { occupant, shape: shape.clone(), node: None, devices: None, origin: Origin::Presumed };
    std::iter::repeat_n(vacancy, count as usize)
}

/// A failed member shows its own shape. For any number of deleted ones, a sibling's is the best guess.
fn likenesses_of_the_lost<'a>(group: &'a Group, run: &'a Run) -> impl Iterator<Item = (&'a MemberSet, u32)> {
    let failed = group.members.with(MemberState::Failed).filter(|set| run.started_with(set));
    let siblings = group.members.that(MemberState::is_live);
    failed.map(|set| (set, set.size())).chain(siblings.map(|set| (set, u32::MAX)))
}

fn presumed_min_resources(group: &Group, spec: &GroupSpec, world: &World) -> Resources {
    let mut taken = group.members.requests(MemberState::is_placed);
    group.vacancies.iter().for_each(|vacancy| taken.add(&vacancy.shape.requests, 1));
    let uncovered = spec.min_resources.less(&taken);
    let is_allowed = group.allowance(&world.catalog).check(&world.ledger, &Bill::of(&uncovered, [])).is_ok();
    if is_allowed { uncovered } else { Resources::default() }
}

/// The record has the requests; the rest is that of the late role, or of a sibling.
fn shape_of(group: &Group, spec: &GroupSpec, hold: &HoldRecord) -> Shared<Shape> {
    let likeness =
        |set: &&MemberSet| (set.template.role == hold.role, set.template.shape.requests == hold.requests);
    let role = spec.roles.iter().find(|role| Some(&role.name) == hold.role.as_ref());
    let sibling = || Some(&group.members.sets().max_by_key(likeness)?.template.shape);
    let model = role.and_then(|role| Some(&role.late.as_ref()?.shape)).or_else(sibling);
    Shared::new(Shape {
        requests: hold.requests.clone(),
        ..model.map(|shape| (**shape).clone()).unwrap_or_default()
    })
}

/// A sibling's labels are the best guess.
fn occupant_of(group: &Group, world: &World, role: &Option<Name>) -> Occupant {
    let mut siblings = group.members.sets().filter(|set| set.template.role == *role);
    match siblings.find_map(|set| world.catalog.pod(set.pods.first()?.uid)) {
        Some(sibling) => pods::occupant(Some(group), sibling).successor(),
        None => Occupant::expected(&group.id, role.clone()),
    }
}
