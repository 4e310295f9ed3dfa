//! The holds of a running gang: for the members that it has lost, for late ones, and for `minResources`.
//!
//! Invariant: a hold comes only from an admission or from room that a member has left, so no edit to the spec can
//! turn into more room or quota.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::demand::{Demand, DemandKind};
use super::late;
use super::members::MemberState;
use super::run::{FOLLOWERS_HELD_FOR, RunState, UNDO_AFTER};
use super::segments::Segments;
use super::shortfall::{self, Shortfall};
use super::state::{Group, Groups, Origin, Vacancy};
use super::world::{Catalog, World};
use crate::ledger::{Charge, ChargeId, Hold, HoldScope, Ledger, Occupant, Purpose};
use crate::model::{GroupId, GroupSpec, Health, JobState, Name, Segment, Tier, Time, capped};
use crate::place::{self, Gang};

/// How long `minResources` is held once the members are Ready.
const MIN_RESOURCES_HELD_FOR: Duration = Duration::from_secs(600);

/// The holds for members that a group may have.
#[derive(Default)]
pub struct Entitlement {
    pub late: Shortfall,
    /// What each segment that has members on nodes lacks, whether it is beyond the minimum or not.
    gaps: BTreeMap<Segment, u32>,
    /// What the minimum would lack even with those.
    pub lost: Shortfall,
}

impl Entitlement {
    pub fn of(group: &Group, spec: &GroupSpec) -> Self {
        if !is_entitled(group, spec) {
            return Self::default();
        }
        if group.is_restarting() {
            return Self { lost: Shortfall::of(spec, &group.successes()), ..Self::default() };
        }
        let (awaited, mut covered, mut gaps) = (late::awaited(group, spec), group.covered(), BTreeMap::new());
        for (segment, roster) in
            Segments::of(group, spec).all.iter().filter(|(_, it)| it.has(MemberState::is_placed))
        {
            let gap = roster.lack(MemberState::is_placed);
            covered.add(&roster.rule.role, if roster.awaited.is_empty() { gap } else { 0 });
            gaps.insert(Segment::clone(segment), gap);
        }
        Self { late: Shortfall::by_role(&awaited), gaps, lost: Shortfall::of(spec, &covered.plus(&awaited)) }
    }

    /// Counts so many members against it, for whom room is accounted for in another way.
    pub fn spend(&mut self, role: &Option<Name>, segment: &Option<Segment>, count: u32) {
        let kept = self.late.fill(role, count).max(self.fill_gap(segment, count));
        self.lost.fill(role, count - kept);
    }

    pub fn fill_gap(&mut self, segment: &Option<Segment>, count: u32) -> u32 {
        segment.as_ref().and_then(|it| self.gaps.get_mut(it)).map_or(0, |gap| shortfall::take(gap, count))
    }

    /// Counts one hold against it. `until` is when that hold would end as a lost member's.
    fn grant(
        &mut self,
        group: &GroupId,
        Occupant { role, segment, .. }: &Occupant,
        until: Option<Time>,
        now: Time,
    ) -> Option<Hold> {
        if self.late.fill(role, 1) == 1 {
            self.fill_gap(segment, 1);
            return Some(Hold::new(group, Purpose::LateMember, HoldScope::Node));
        }
        let is_due = until.is_some_and(|until| until > now)
            && (self.fill_gap(segment, 1) == 1 || self.lost.fill(role, 1) == 1);
        is_due.then(|| Hold { until, ..Hold::new(group, Purpose::LostMember, HoldScope::Node) })
    }
}

/// Whether the members that the group lacks were admitted once, and so need not queue again.
///
/// A higher minimum is a new request, not a loss.
pub fn is_entitled(group: &Group, spec: &GroupSpec) -> bool {
    group.run.as_ref().is_some_and(|run| run.failure.is_none())
        && group.has_been_granted(spec)
        && (group.members.any(MemberState::is_placed) || group.is_restarting())
        && group.job_state.is_none_or(|state| state == JobState::Active)
        && !group.is_doomed()
        && group.end().is_none()
}

/// How long room is held for a lost member.
pub(super) fn period(group: &Group, spec: &GroupSpec, catalog: &Catalog) -> Duration {
    capped(spec.recovery.hold, catalog.queues.caps(group.queue()).hold)
}

/// Whether the room of a leaving pod will be held for its replacement, so that nobody else can count on it.
pub fn will_be_held(charge: &Charge, groups: &Groups, catalog: &Catalog) -> bool {
    let is_held = || {
        let (group, pod) = (groups.get(charge.occupant.group.as_ref()?)?, catalog.pod(charge.occupant.pod?)?);
        let spec =
            group.spec().filter(|spec| group.is_restarting() || !period(group, spec, catalog).is_zero())?;
        let is_lost = pod.terminating && pod.eviction_mark.is_none();
        let hold =
            Entitlement::of(group, &spec).grant(&group.id, &charge.occupant, Some(Time::NEVER), catalog.now);
        Some(is_lost && hold.is_some() && !group.is_being_ended())
    };
    is_held() == Some(true)
}

/// Turns vacancies into holds, and ends the holds that are over or no longer needed.
pub fn settle(group: &mut Group, spec: Option<&GroupSpec>, world: &mut World) {
    let World { ledger, catalog, .. } = world;
    let mut holds = Vec::from_iter(ledger.held_for(&group.id).map(|(id, _, hold)| (hold.until, id)));
    if holds.is_empty() && group.vacancies.is_empty() {
        return;
    }
    let mut entitlement = spec.map(|spec| Entitlement::of(group, spec)).unwrap_or_default();
    let latest = latest_end(group, catalog);
    // The time of followers runs only once their segment's first pod is bound.
    let being_led =
        BTreeSet::from_iter(group.members.with(MemberState::Assumed).flat_map(|set| &set.segment));
    let renew = |until: Time, segment: &Option<Segment>| {
        let is_renewed = until < catalog.now + FOLLOWERS_HELD_FOR / 2
            && segment.as_ref().is_some_and(|it| being_led.contains(it) && group.is_leader_first(it));
        capped(if is_renewed { catalog.now + FOLLOWERS_HELD_FOR } else { until }, latest)
    };
    // Late members' holds count first: a lost member's can turn into one, but not the other way.
    holds.sort();
    for (until, id) in holds {
        let charge = ledger.get(id);
        let renewed = match charge.hold() {
            Some(hold) if hold.purpose == Purpose::MinResources => {
                spec.and(renew_min_resources(group, hold, catalog))
            }
            _ => entitlement.grant(
                &group.id,
                &charge.occupant,
                group.restart_until().or(until.map(|it| renew(it, &charge.occupant.segment))),
                catalog.now,
            ),
        };
        match renewed {
            Some(hold) if charge.hold() == Some(&hold) => {}
            Some(hold) => ledger.amend_hold(id, hold),
            None => ledger.release(id),
        }
    }

    let mut vacancies = std::mem::take(&mut group.vacancies);
    vacancies.sort_by_key(|vacancy| vacancy.origin != Origin::Recorded(None));
    if let Some(spec) = spec {
        vacancies
            .into_iter()
            .for_each(|vacancy| hold_vacancy(group, spec, vacancy, &mut entitlement, ledger, catalog));
    }
    // Such a node takes hours to mend. The hold keeps its quota, and looks for another.
    let is_unhealthy = |node| {
        ledger.nodes().get(node).node.as_ref().is_some_and(|it| matches!(it.health, Health::Unhealthy(_)))
    };
    let stranded = ledger.held_for(&group.id).filter(|(_, charge, _)| charge.node.is_some_and(is_unhealthy));
    Vec::from_iter(stranded.map(|(id, ..)| id)).into_iter().for_each(|id| ledger.unplace_hold(id));
    if let Some(first) = ledger.held_for(&group.id).filter_map(|(.., hold)| hold.until).min() {
        world.wake(&group.id, first);
    }
}

/// When its queue's cap ends a hold that begins now. That of a cut bind lasts until the bind is undone.
fn latest_end(group: &Group, catalog: &Catalog) -> Option<Time> {
    let least = if group.milestones().is_some() { Duration::ZERO } else { UNDO_AFTER };
    catalog.queues.caps(group.queue()).hold.map(|cap| catalog.now + cap.max(least))
}

fn renew_min_resources(group: &Group, hold: &Hold, catalog: &Catalog) -> Option<Hold> {
    let (until, now) = (late::end_of_first_holds(group, MIN_RESOURCES_HELD_FOR, catalog), catalog.now);
    let is_running = group.members.any(MemberState::is_placed) && !group.is_doomed();
    (is_running && until.is_none_or(|until| until > now)).then(|| Hold { until, ..hold.clone() })
}

fn hold_vacancy(
    group: &Group,
    spec: &GroupSpec,
    Vacancy { occupant, shape, node, devices, origin }: Vacancy,
    entitlement: &mut Entitlement,
    ledger: &mut Ledger,
    catalog: &Catalog,
) {
    let now = catalog.now;
    let until = match (origin, group.run.as_ref().map(|run| &run.state)) {
        _ if group.is_restarting() => group.restart_until(),
        (Origin::Recorded(until), _) => until.map(|until| capped(until, latest_end(group, catalog))),
        (_, Some(RunState::Binding(_, binding))) => Some(binding.undo_at.unwrap_or(now + UNDO_AFTER)),
        (Origin::Unbound, Some(RunState::Started(_, it))) => {
            let broken = occupant.segment.as_ref().and_then(|segment| group.broken.get(segment));
            let period =
                if broken.is_some_and(|it| it.is_cut) { UNDO_AFTER } else { period(group, spec, catalog) };
            Some(broken.map(|it| it.since).or(it.lost_at).unwrap_or(now) + period)
        }
        _ => Some(now + period(group, spec, catalog)),
    };
    if origin == Origin::Presumed && group.allowance(catalog).room_for(ledger, &shape.requests) == 0 {
        return;
    }
    let Some(hold) = entitlement.grant(&group.id, &occupant, until, now) else { return };
    let charge = Charge::new(shape, Some(group.payer()), hold.into(), occupant);
    let charge = match devices {
        Some((cards, allotments)) => Charge { cards, allotments, ..charge },
        None => {
            let node = node.as_ref().and_then(|name| ledger.nodes().find(name));
            place::with_devices(
                ledger,
                &Gang::new(&group.terms, &catalog.namespaces),
                Charge { node, ..charge },
            )
        }
    };
    ledger.add_on(node.as_ref(), charge);
}

/// The holds that have no node, or one that can no longer take them.
pub fn misplaced<'a>(group: &Group, ledger: &'a Ledger) -> impl Iterator<Item = ChargeId> + use<'a> {
    let on_nodes = ledger.held_for(&group.id).filter(|(.., hold)| hold.scope == HoldScope::Node);
    on_nodes.map(|(id, ..)| id).filter(|id| !ledger.is_well_placed(*id))
}

/// The holds that a group gives up for what it demands. Those of late roles that have not come stay.
pub fn traded_in(group: &Group, demand: &Demand, ledger: &Ledger) -> Vec<ChargeId> {
    match demand.kind {
        DemandKind::Relocate => misplaced(group, ledger).collect(),
        _ => {
            let holds = traded_for(group, &demand.shortfall, ledger);
            let spares = spares_traded_in(group, demand, holds.len(), ledger);
            [holds, spares].concat()
        }
    }
}

pub(super) fn traded_for(group: &Group, shortfall: &Shortfall, ledger: &Ledger) -> Vec<ChargeId> {
    let (mut arriving, holds) = (shortfall.of_roles_only(), ledger.held_for(&group.id));
    if holds.clone().next().is_none() {
        return Vec::new();
    }
    let begun = BTreeSet::from_iter(group.members.that(MemberState::is_placed).flat_map(|set| &set.segment));
    let held = BTreeSet::from_iter(holds.clone().flat_map(|(_, charge, _)| &charge.occupant.segment));
    let mut wanted =
        BTreeMap::from_iter(shortfall.segments.iter().map(|(segment, need)| (segment, need.members())));
    // A segment that comes with no holds under its name takes those of one that has no pods.
    let mut newcomers =
        Vec::from_iter(wanted.keys().copied().filter(|it| !begun.contains(it) && !held.contains(it)));
    let mut taken_over = BTreeSet::new();
    let traded = holds.filter(|(_, charge, hold)| {
        let is_late = hold.purpose == Purpose::LateMember;
        let Some(segment) = &charge.occupant.segment else {
            return !is_late || arriving.fill(&charge.occupant.role, 1) == 1;
        };
        match wanted.get_mut(segment) {
            Some(count) if *count > 0 || begun.contains(segment) => shortfall::take(count, 1) == 1,
            _ if begun.contains(segment) => false,
            _ if !is_late || taken_over.contains(segment) => true,
            _ => {
                let newcomer = newcomers.iter().position(|it| it.role == segment.role);
                newcomer.map(|index| newcomers.swap_remove(index)).is_some()
                    && taken_over.insert(segment.clone())
            }
        }
    });
    traded.map(|(id, ..)| id).collect()
}

/// The spares whose quota pays for replacements, where the lost members' own holds have run out.
fn spares_traded_in(group: &Group, demand: &Demand, holds: usize, ledger: &Ledger) -> Vec<ChargeId> {
    let unpaid = if demand.rank.tier == Tier::Completion {
        (demand.shortfall.total() as usize).saturating_sub(holds)
    } else {
        0
    };
    ledger.spares_of(&group.id).take(unpaid).map(|(id, ..)| id).collect()
}
