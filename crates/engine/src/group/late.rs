//! Roles whose pods are created only after the others run, such as Spark's executors.
//!
//! Until they come or their time is up, they count as present, and room is held for them.

use std::cell::LazyCell;
use std::time::Duration;

use super::members::{Headcount, MemberState};
use super::run::Run;
use super::shortfall::Shortfall;
use super::state::Group;
use super::world::{Catalog, World};
use crate::model::{GroupSpec, Late, Name, Shape, Shared, Time};

/// The late members that have not been bound, of the roles that are still expected.
pub fn awaited(group: &Group, spec: &GroupSpec) -> Headcount {
    lacking(group, spec, &Headcount::default())
}

/// Those of the awaited members that do not exist yet.
pub fn absent(group: &Group, spec: &GroupSpec) -> Headcount {
    lacking(group, spec, &Headcount::of(group.members.with(MemberState::Waiting)))
}

/// The late members that a running gang lacks again, and that do not exist, if it needs some pod that waits. They may be
/// made only once that one runs, as the first time.
pub fn lost(group: &Group, spec: &GroupSpec, counted: &Headcount) -> Headcount {
    let mut lost = Headcount::default();
    let Some(milestones) = group.milestones().filter(|it| !it.late_over.is_empty() && !group.has_segments())
    else {
        return lost;
    };
    let present = Headcount::of(group.members.with(MemberState::Waiting)).plus(counted);
    for (name, minimum, _) in roles(spec).filter(|(name, ..)| milestones.late_over.contains(*name)) {
        let role = Some(name.clone());
        lost.add(&role, minimum.saturating_sub(present.get(&role)));
    }
    let needs_pod = !Shortfall::of(spec, &absent(group, spec).plus(counted).plus(&lost)).is_met();
    if needs_pod && group.members.any(MemberState::is_live) { lost } else { Headcount::default() }
}

fn lacking(group: &Group, spec: &GroupSpec, besides: &Headcount) -> Headcount {
    // Each start of the minimum expects them afresh.
    let is_over = |role| {
        group.members.any(MemberState::is_placed)
            && group.milestones().is_some_and(|it| it.late_over.contains(role))
    };
    let (covered, mut count) = (LazyCell::new(|| group.covered()), Headcount::default());
    for (name, minimum, _) in roles(spec).filter(|(name, ..)| !is_over(*name)) {
        let role = Some(name.clone());
        count.add(&role, minimum.saturating_sub(covered.get(&role) + besides.get(&role)));
    }
    count
}

/// The role, shape and number of the members to hold room for.
pub fn placeholders(spec: &GroupSpec, count: &Headcount) -> Vec<(Name, Shared<Shape>, u32)> {
    let all =
        roles(spec).map(|(name, _, late)| (name.clone(), late.shape.clone(), count.get(&Some(name.clone()))));
    all.filter(|(.., count)| *count > 0).collect()
}

/// Stops expecting the roles that have come, and those whose time is up.
///
/// No time is up while pods wait for their victims. They cannot be bound without the late members, so the victims would
/// have gone for nothing.
pub fn settle(group: &mut Group, spec: &GroupSpec, awaits_victims: bool, world: &mut World) {
    let expects_more = roles(spec).next().is_some()
        || !spec.min_resources.is_empty()
        || world.ledger.held_for(&group.id).next().is_some();
    if !expects_more || group.is_being_admitted() || !group.members.any(MemberState::is_live) {
        return;
    }
    let (awaited, is_ready) = (awaited(group, spec), are_others_ready(group, spec));
    let Some(milestones) = group.run.as_mut().and_then(Run::milestones_mut) else { return };
    if is_ready {
        milestones.ready_at.get_or_insert(world.now());
    }
    let is_paused = awaits_victims && group.members.any(MemberState::is_waiting);
    for (name, _, late) in roles(spec) {
        let end = if is_paused { None } else { end_of_first_holds(group, late.hold, &world.catalog) };
        if awaited.get(&Some(name.clone())) == 0 || end.is_some_and(|end| end <= world.now()) {
            let milestones = group.run.as_mut().and_then(Run::milestones_mut);
            milestones.into_iter().for_each(|it| _ = it.late_over.insert(name.clone()));
        } else if let Some(end) = end {
            world.wake(&group.id, end);
        }
    }
}

/// When the holds that came with the start end: `period` after the gang is Ready, or when its queue says so.
pub(super) fn end_of_first_holds(group: &Group, period: Duration, catalog: &Catalog) -> Option<Time> {
    let milestones = group.milestones()?;
    let by_queue =
        group.start().zip(catalog.queues.caps(group.queue()).hold).map(|(start, cap)| start.at + cap);
    milestones.late_since().map(|since| since + period).into_iter().chain(by_queue).min()
}

pub fn roles(spec: &GroupSpec) -> impl Iterator<Item = (&Name, u32, &Late)> {
    spec.roles.iter().filter_map(|role| Some((&role.name, role.min_member, role.late.as_ref()?)))
}

/// Whether the minimum is Ready, but for the late members that are still to come.
pub(super) fn are_others_ready(group: &Group, spec: &GroupSpec) -> bool {
    let ready = Headcount::of(group.members.with(MemberState::Ready)).plus(&group.successes());
    Shortfall::of(spec, &ready.plus(&awaited(group, spec))).is_met()
}
