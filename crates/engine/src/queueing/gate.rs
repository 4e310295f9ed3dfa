//! What a blocked group waits for.
//!
//! Invariant: while a group's gate is shut, trying it would fail, unless it may use reserved room; whoever
//! makes the reservations has such groups tried. A gate may open in vain.

use std::collections::BTreeMap;

use super::budget;
use crate::admission::{Selection, applicant};
use crate::group::{Catalog, Demand, DemandKind, Expected, Group, MemberState, Shortfall};
use crate::inventory::node_rules;
use crate::ledger::{Change, Ledger};
use crate::model::{Amount, Bill, Identity, Limit, Meter, Name, Resource, Resources, Shape, Shared, Tier};
use crate::place;

/// A figure that rises when room or quota comes free.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gauge {
    /// Always zero, for groups that have not been tried.
    Untried,
    /// Always zero, for groups whose search was cut off. A timer moves them on.
    Resting,
    /// Counts changes, for the queue's groups that no one figure explains. It is brought up to date once in each pass,
    /// and only after all the groups that it last let through have been tried.
    Changes(Name, Change),
    /// Counts all changes, and is never late. It is for gangs that must have freed room before anyone else.
    UrgentChanges(Name),
    /// The free amount over all uncordoned nodes.
    Free(Resource),
    /// How many pods of the shape fit, off the nodes of these Bookings.
    PodsThatFit(Shared<Shape>, Vec<Name>),
    /// What the queue leaves unused of its quota or its guarantee, or a user of the quota for each.
    Headroom(Name, Limit, Meter),
}

/// Opens when the gauge reaches the threshold.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gate {
    pub gauge: Gauge,
    pub threshold: Amount,
}

impl Gate {
    pub const UNTRIED: Gate = Gate { gauge: Gauge::Untried, threshold: 0 };
    pub const RESTING: Gate = Gate { gauge: Gauge::Resting, threshold: 1 };

    pub fn next_change(queue: &Name, change: Change, ledger: &Ledger) -> Gate {
        Gate {
            gauge: Gauge::Changes(queue.clone(), change),
            threshold: Amount::from(ledger.count_of(change)) + 1,
        }
    }
}

/// The cheapest gate that is sure to be shut now, for a group whose try has just failed.
pub fn gate_for(group: &Group, catalog: &Catalog, ledger: &mut Ledger) -> Gate {
    let queue = group.queue();
    let Some(demand) = group.demand().filter(|demand| demand.rank.tier != Tier::Completion) else {
        return Gate {
            gauge: Gauge::UrgentChanges(queue.clone()),
            threshold: Amount::from(ledger.version()) + 1,
        };
    };
    if group.never_fits() {
        return Gate::next_change(queue, Change::Hardware, ledger);
    }
    // The gauges do not count what the group holds as free.
    if ledger.held_for(group.id()).next().is_some() {
        return Gate::next_change(queue, Change::Any, ledger);
    }
    let open = ledger.reserved_open_to(&applicant(group, demand, catalog, ledger));
    let gate = ledger.suppose(|ledger| {
        ledger.release_all(&open);
        shut_gate(group, demand, catalog, ledger)
    });
    gate.unwrap_or_else(|| Gate::next_change(queue, helpful_change(group, demand, catalog, ledger), ledger))
}

/// Another group's start can help only pods that are drawn to other pods, or that may share a volume or a device with one.
/// It may also change which pods are chosen, and what is reserved.
fn helpful_change(group: &Group, demand: &Demand, catalog: &Catalog, ledger: &mut Ledger) -> Change {
    let is_drawn = |shape: &Shape| !shape.relations.affinity.is_empty() || !shape.relations.spread.is_empty();
    let shares = |pod: &Identity| !pod.mounts.is_empty() || pod.shared_device_claims().next().is_some();
    let mut pods = group.members().pods(MemberState::is_waiting).filter_map(|uid| catalog.pod(uid));
    let may_gain = !group.has_no_choice()
        || demand
            .late
            .iter()
            .any(|it| is_drawn(&it.shape) || shares(&group.expected_occupant(&it.role).identity))
        || pods.any(|pod| is_drawn(&pod.template.shape) || shares(&pod.identity));
    if may_gain || may_fit_without_reservations(group, catalog, ledger) {
        Change::Any
    } else {
        Change::Opening
    }
}

fn may_fit_without_reservations(group: &Group, catalog: &Catalog, ledger: &mut Ledger) -> bool {
    let (reserved, allowance) = (ledger.all_reserved(), group.allowance(catalog));
    if reserved.is_empty() {
        return false;
    }
    ledger.work().begin_search(budget::usual_search(group, ledger));
    let fits = ledger.suppose(|ledger| {
        ledger.release_all(&reserved);
        Selection::oldest(group, catalog, ledger).is_some_and(|it| it.grant(ledger, &allowance).is_ok())
    });
    ledger.work().end_search().is_some() || fits
}

/// `None` if no one figure shows that the demand cannot fit.
pub fn shut_gate(group: &Group, demand: &Demand, catalog: &Catalog, ledger: &mut Ledger) -> Option<Gate> {
    let LowerBound { requests, shapes } = LowerBound::of(group, demand);
    let allowance = group.allowance(catalog).for_admission(ledger);
    // A group that fits a pool's guarantee need not fit the overall one.
    if let Some((bound, meter, threshold)) = allowance.first_passed(ledger, &Bill::of(&requests, []))
        && (bound.limit != Limit::Guarantee || !allowance.has_pool_guarantee())
    {
        return Some(Gate {
            gauge: Gauge::Headroom(bound.queue.clone(), bound.limit, meter.clone()),
            threshold,
        });
    }
    if !shapes.iter().any(|(shape, _)| node_rules::tolerates_cordon(&shape.constraints))
        && let Some((resource, threshold)) =
            requests.iter().find(|(it, needed)| ledger.unreserved(it) < *needed)
    {
        return Some(Gate { gauge: Gauge::Free(resource.clone()), threshold });
    }
    let access = group.access(demand.kind, catalog.now, catalog, ledger);
    let (shape, needed) = shapes.into_iter().find(|(shape, needed)| {
        place::room_outside(&access.closed, ledger.nodes_mut(), shape, *needed) < *needed
    })?;
    Some(Gate { gauge: Gauge::PodsThatFit(shape, access.closed_by), threshold: needed.into() })
}

/// The least that a demand would take, whichever of the waiting pods were chosen.
struct LowerBound {
    requests: Resources,
    /// Every shape that might be chosen, and how many of it must be.
    shapes: Vec<(Shared<Shape>, u32)>,
}

impl LowerBound {
    fn of(group: &Group, Demand { kind, shortfall, late, min_resources, .. }: &Demand) -> Self {
        // Any other segment, however small, may fit where the first in line does not.
        let has_choice = *kind == DemandKind::Extend && group.has_segments();
        let (shortfall, late) =
            if has_choice { (&Shortfall::any(1), &[][..]) } else { (shortfall, &late[..]) };
        let (mut by_shape, mut requested) = (BTreeMap::new(), Resources::default());
        for set in group.members().with(MemberState::Waiting) {
            *by_shape.entry(&set.template.shape).or_insert(0) += set.size();
            requested.raise_to(&set.template.shape.requests);
        }
        let least = |(resource, _): (&Resource, _)| {
            let mut amounts =
                Vec::from_iter(by_shape.iter().map(|(shape, count)| (shape.requests.get(resource), *count)));
            amounts.sort();
            let mut left = Shortfall::any(shortfall.total());
            (
                resource.clone(),
                amounts.into_iter().map(|(each, count)| each * Amount::from(left.fill(&None, count))).sum(),
            )
        };
        let mut requests: Resources = requested.iter().map(least).collect();
        let beyond = by_shape.values().sum::<u32>().saturating_sub(shortfall.total());
        let mut shapes = Vec::from_iter(
            by_shape.into_iter().map(|(shape, count)| (shape.clone(), count.saturating_sub(beyond))),
        );
        for Expected { shape, count, .. } in late {
            requests.add(&shape.requests, (*count).into());
            shapes.push((shape.clone(), *count));
        }
        requests.raise_to(min_resources);
        Self { requests, shapes }
    }
}
