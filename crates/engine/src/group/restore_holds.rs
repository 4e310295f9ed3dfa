//! At start-up: takes up the recorded holds, and presumes those that the record cannot know of.

use super::holds::Entitlement;
use super::intake::Intake;
use super::members::{MemberSet, MemberState};
use super::run::Run;
use super::segments::Segments;
use super::shortfall::Shortfall;
use super::state::{Group, Origin, Vacancy};
use super::world::World;
use super::{late, pods};
use crate::ledger::{Charge, Hold, HoldScope, Occupant, Purpose};
use crate::model::{
    Bill, GroupSpec, HoldRecord, Name, Resources, Segment, SegmentName, SegmentRule, Shape, Shared, Template,
    Time,
};

/// The part of a record that can be judged only once the run is known.
#[derive(Default)]
pub struct RecordedHolds {
    /// The time of the start that they belong to.
    pub started_at: Option<Time>,
    pub holds: Vec<HoldRecord>,
    pub more_holds: bool,
    pub held_quota: Resources,
    pub spares: Vec<Name>,
}

pub fn settle(group: &mut Group, spec: &GroupSpec, recorded: RecordedHolds, world: &mut World) {
    let (Some(run), true) = (&group.run, group.members.any(MemberState::is_live) || group.is_restarting())
    else {
        return;
    };
    let is_current = recorded.started_at.map_or(run.milestones().is_none(), |at| at == run.latest());
    let mut unheld = Entitlement::of(group, spec);
    let mut vacancies = Vec::new();

    for hold in if is_current { recorded.holds } else { Vec::new() } {
        let rule = SegmentRule::among(&group.segment_rules, &hold.role);
        let segment = rule.zip(hold.segment.clone()).map(|(rule, name)| rule.segment(name));
        unheld.spend(&hold.role, &segment, hold.count);
        let (shape, occupant) =
            (shape_of(group, spec, &hold, &segment), occupant_of(group, world, &hold.role, segment));
        let vacancy =
            Vacancy { shape, occupant, node: hold.node, devices: None, origin: Origin::Recorded(hold.until) };
        vacancies.extend(std::iter::repeat_n(vacancy, hold.count as usize));
    }
    // Terminating members leave their own vacancies when they go.
    for set in group.members.with(MemberState::Leaving) {
        unheld.spend(&set.template.role, &set.segment, set.size());
    }
    let is_unrecorded = !is_current || recorded.started_at.is_none() || recorded.more_holds;
    if is_unrecorded {
        let mut late = late::placeholders(spec, &late::awaited(group, spec));
        late.iter_mut().for_each(|(role, _, count)| *count = unheld.late.fill(&Some(role.clone()), *count));
        for it in Segments::of(group, spec).seat(late, &Intake::default(), unused_number(&vacancies)) {
            unheld.fill_gap(&it.segment, it.count);
            vacancies.extend(presumed(occupant_of(group, world, &it.role, it.segment), &it.shape, it.count));
        }
    }
    if !group.is_restarting()
        && run.milestones().is_some_and(|it| it.lost_at.is_none() || recorded.more_holds)
    {
        // No status says that a segment beyond the minimum has lost a member, so its hold may have run out.
        let counted = group.counted(spec, MemberState::is_placed).plus(&late::awaited(group, spec));
        let fills_gaps = is_unrecorded || !Shortfall::of(spec, &counted).is_met();
        for (set, most) in likenesses_of_the_lost(group, run) {
            let Template { role, shape, .. } = &*set.template;
            let in_gap = if fills_gaps { unheld.fill_gap(&set.segment, most) } else { 0 };
            vacancies.extend(presumed(occupant_of(group, world, role, set.segment.clone()), shape, in_gap));
            let (rule, first) = (SegmentRule::among(&group.segment_rules, role), unused_number(&vacancies));
            let model = occupant_of(group, world, role, None);
            for index in 0..unheld.lost.fill(role, most - in_gap) {
                let segment = rule.map(|rule| rule.segment(SegmentName::Expected(first + index / rule.size)));
                vacancies.extend(presumed(Occupant { segment, ..model.clone() }, shape, 1));
            }
        }
    }

    group.vacancies = vacancies;
    let requests = if is_current { recorded.held_quota } else { presumed_min_resources(group, spec, world) };
    if !requests.is_empty() {
        let hold = Hold::new(&group.id, Purpose::MinResources, HoldScope::Anywhere);
        world.ledger.add(Charge::unplaced(requests, Some(group.payer()), hold));
    }
}

/// A number for segments that have no pods, which none of the vacancies has.
fn unused_number(vacancies: &[Vacancy]) -> u32 {
    let names = vacancies.iter().flat_map(|it| &it.occupant.segment).map(|segment| &segment.name);
    let after = |name: &SegmentName| {
        if let SegmentName::Expected(number) = name { number.saturating_add(1) } else { 0 }
    };
    names.map(after).max().unwrap_or(0).min(u32::MAX / 2)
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
fn shape_of(group: &Group, spec: &GroupSpec, hold: &HoldRecord, segment: &Option<Segment>) -> Shared<Shape> {
    let likeness = |set: &&MemberSet| {
        (
            set.template.role == hold.role,
            set.template.shape.requests == hold.requests,
            set.segment == *segment,
        )
    };
    let role = spec.roles.iter().find(|role| Some(&role.name) == hold.role.as_ref());
    let sibling = || Some(&group.members.sets().max_by_key(likeness)?.template.shape);
    let model = role.and_then(|role| Some(&role.late.as_ref()?.shape)).or_else(sibling);
    Shared::new(Shape {
        requests: hold.requests.clone(),
        ..model.map(|shape| (**shape).clone()).unwrap_or_default()
    })
}

/// A sibling's labels are the best guess.
fn occupant_of(group: &Group, world: &World, role: &Option<Name>, segment: Option<Segment>) -> Occupant {
    // Labels may name the segment, so a sibling in another one would mislead.
    let mut siblings =
        group.members.sets().filter(|set| set.template.role == *role && set.segment == segment);
    let is_late = role.as_ref().is_some_and(|role| group.late_roles.contains(role)) && segment.is_none();
    match siblings.find_map(|set| world.catalog.pod(set.pods.first()?.uid)).filter(|_| !is_late) {
        Some(sibling) => pods::occupant(Some(group), sibling).successor(),
        None => Occupant { segment, ..group.expected_occupant(role) },
    }
}
