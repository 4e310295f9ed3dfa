//! Roles whose pods are created only after the others run, such as Spark's executors.
//!
//! Until they come or their time is up, they count as present, and room is held for them.

use std::cell::LazyCell;

use super::group::Group;
use super::members::{Headcount, Standing};
use super::need::Need;
use crate::model::{GroupSpec, Late, Name, Shape, Shared, Time};

/// The late members that have not been bound, of the roles that are still expected.
pub fn awaited(group: &Group, spec: &GroupSpec) -> Headcount {
    lacking(group, spec, &Headcount::default())
}

/// Those of the awaited that do not exist yet.
pub fn absent(group: &Group, spec: &GroupSpec) -> Headcount {
    lacking(group, spec, &Headcount::of(group.members.with(Standing::Waiting)))
}

fn lacking(group: &Group, spec: &GroupSpec, besides: &Headcount) -> Headcount {
    // Each start of the minimum expects them afresh.
    let run = group.run.as_ref().filter(|_| group.members.any(Standing::is_placed));
    let covered = LazyCell::new(|| group.covered());
    let mut count = Headcount::default();
    for (name, minimum, _) in
        roles(spec).filter(|(name, ..)| run.is_none_or(|run| !run.late_over.contains(*name)))
    {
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
pub fn settle(group: &mut Group, spec: &GroupSpec, now: Time) {
    if group.admission.is_some() || (roles(spec).next().is_none() && group.reserve.is_none()) {
        return;
    }
    let (awaited, members) = (awaited(group, spec), &group.members);
    let Some(run) = group.run.as_mut().filter(|run| run.whole && members.any(Standing::is_live)) else {
        return;
    };
    let ready = Headcount::of(members.with(Standing::Ready)).plus(&run.successes(members));
    if Need::of(spec, &ready.plus(&awaited)).is_met() {
        run.ready_at.get_or_insert(now);
    }
    let mut next_end = None;
    for (name, _, late) in roles(spec) {
        let end = run.late_since().map(|since| since + late.hold);
        if awaited.get(&Some(name.clone())) == 0 || end.is_some_and(|end| end <= now) {
            run.late_over.insert(name.clone());
        } else {
            next_end = next_end.into_iter().chain(end).min();
        }
    }
    next_end.into_iter().for_each(|end| group.wake_at(end));
}

pub fn roles(spec: &GroupSpec) -> impl Iterator<Item = (&Name, u32, &Late)> {
    spec.roles.iter().filter_map(|role| Some((&role.name, role.min_member, role.late.as_ref()?)))
}
