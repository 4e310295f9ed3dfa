//! Which of the waiting pods make up a need, when there are more than enough.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::members::{Cohort, Members, Standing};
use super::need::Need;
use crate::model::{Amount, Resource, Resources, Shape};
use crate::policy::gate::Floor;

/// So many of the oldest pods of each cohort.
pub type Selection<'a> = Vec<(&'a Cohort, u32)>;

/// The oldest pods, so that rank 0 of a job is among the first to start.
pub fn oldest<'a>(members: &'a Members, need: &Need) -> Selection<'a> {
    let mut cohorts: Vec<_> = members.with(Standing::Waiting).collect();
    cohorts.sort_by_key(|cohort| cohort.pods.first());
    fill(cohorts, need, |_| u32::MAX).unwrap_or_default()
}

/// The smallest pods, and of each shape no more than `room_for` it.
pub fn smallest<'a>(
    members: &'a Members,
    need: &Need,
    room_for: impl FnMut(&Shape) -> u32,
) -> Option<Selection<'a>> {
    let mut cohorts: Vec<_> = members.with(Standing::Waiting).collect();
    cohorts.sort_by_key(|cohort| size_key(&cohort.template.shape.requests));
    fill(cohorts, need, room_for)
}

/// Orders by the scarcest resource first; a request without it is smaller than any with it.
fn size_key(requests: &Resources) -> Vec<(Reverse<Resource>, Amount)> {
    requests.iter().map(|(resource, amount)| (Reverse(resource.clone()), amount)).collect()
}

fn fill<'a>(
    cohorts: Vec<&'a Cohort>,
    need: &Need,
    mut room_for: impl FnMut(&Shape) -> u32,
) -> Option<Selection<'a>> {
    let mut need = need.clone();
    let mut room = BTreeMap::new();
    let mut selection = Selection::new();
    for cohort in cohorts {
        let shape = &cohort.template.shape;
        let room = room.entry(shape).or_insert_with(|| room_for(shape));
        let count = need.fill(&cohort.template.role, cohort.size().min(*room));
        *room -= count;
        selection.extend((count > 0).then_some((cohort, count)));
    }
    need.is_met().then_some(selection)
}

/// What any selection for the need would take at the least.
pub fn floor(members: &Members, need: &Need) -> Floor {
    let mut by_shape = BTreeMap::new();
    for cohort in members.with(Standing::Waiting) {
        *by_shape.entry(cohort.template.shape.clone()).or_insert(0) += cohort.size();
    }
    let spare = by_shape.values().sum::<u32>().saturating_sub(need.total());

    let mut requested = Resources::default();
    by_shape.keys().for_each(|shape| requested.raise_to(&shape.requests));
    let least = |(resource, _)| {
        let mut amounts: Vec<_> =
            by_shape.iter().map(|(shape, count)| (shape.requests.get(resource), *count)).collect();
        amounts.sort();
        let mut need = Need::any(need.total());
        let sum =
            amounts.into_iter().map(|(amount, count)| amount * Amount::from(need.fill(&None, count))).sum();
        (resource.clone(), sum)
    };
    let resources = requested.iter().map(least).collect();
    let shapes = by_shape.into_iter().map(|(shape, count)| (shape, count.saturating_sub(spare))).collect();
    Floor { resources, shapes }
}
