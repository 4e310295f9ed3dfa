//! What a blocked group waits for.
//!
//! Invariant: while a group's gate is shut, trying it would fail, unless it may use reserved room; whoever
//! makes the reservations has such groups tried. A gate may open in vain.

use std::collections::BTreeMap;

use crate::admission::applicant;
use crate::group::{Catalog, Demand, Group, MemberState, Shortfall};
use crate::inventory::node_rules;
use crate::ledger::Ledger;
use crate::model::{Amount, Bill, Limit, Meter, Name, Resource, Resources, Shape, Shared, Tier};
use crate::place;

/// A figure that rises when room or quota comes free.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gauge {
    /// Always zero, for groups that have not been tried.
    Untried,
    /// Rises with any change at all, for groups that no one figure explains.
    Version,
    /// Rises as `Version` does, but never late. It is for gangs that must have freed room before anyone else.
    UrgentVersion,
    /// The free amount over all uncordoned nodes.
    Free(Resource),
    /// How many pods of the shape fit.
    PodsThatFit(Shared<Shape>),
    /// What the queue leaves unused of its quota, or of its guarantee.
    Headroom(Name, Limit, Meter),
}

/// Opens when the gauge reaches the threshold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gate {
    pub gauge: Gauge,
    pub threshold: Amount,
}

impl Gate {
    pub const UNTRIED: Gate = Gate { gauge: Gauge::Untried, threshold: 0 };

    pub fn any_change(ledger: &Ledger) -> Gate {
        Gate { gauge: Gauge::Version, threshold: Amount::from(ledger.version()) + 1 }
    }
}

/// The cheapest gate that is sure to be shut now, for a group whose try has just failed.
pub fn gate_for(group: &Group, catalog: &Catalog, ledger: &mut Ledger) -> Gate {
    // The gauges do not count what the group holds as free.
    let has_holds = ledger.held_for(group.id()).next().is_some();
    let demand = group.demand().filter(|demand| !has_holds && demand.rank.tier != Tier::Completion);
    let gate = demand.and_then(|demand| {
        let open = ledger.reserved_open_to(&applicant(group, demand, catalog, ledger));
        ledger.suppose(|ledger| {
            ledger.release_all(&open);
            shut_gate(group, demand, catalog, ledger)
        })
    });
    gate.unwrap_or_else(|| Gate::any_change(ledger))
}

/// `None` if no one figure shows that the demand cannot fit.
pub fn shut_gate(group: &Group, demand: &Demand, catalog: &Catalog, ledger: &mut Ledger) -> Option<Gate> {
    let LowerBound { requests, shapes } = LowerBound::of(group, demand);
    let allowance = group.allowance(catalog).for_admission(ledger);
    if let Some((bound, meter, threshold)) = allowance.first_passed(ledger, &Bill::of(&requests, [])) {
        return Some(Gate {
            gauge: Gauge::Headroom(bound.queue.clone(), bound.limit, meter.clone()),
            threshold,
        });
    }
    if !shapes.iter().any(|(shape, _)| node_rules::tolerates_cordon(&shape.constraints))
        && let Some((resource, threshold)) = requests.iter().find(|(it, needed)| ledger.spare(it) < *needed)
    {
        return Some(Gate { gauge: Gauge::Free(resource.clone()), threshold });
    }
    let (shape, needed) = shapes
        .into_iter()
        .find(|(shape, needed)| place::room_for(ledger.nodes_mut(), shape, *needed) < *needed)?;
    Some(Gate { gauge: Gauge::PodsThatFit(shape), threshold: needed.into() })
}

/// The least that a demand would take, whichever of the waiting pods were chosen.
struct LowerBound {
    requests: Resources,
    /// Every shape that might be chosen, and how many of it must be.
    shapes: Vec<(Shared<Shape>, u32)>,
}

impl LowerBound {
    fn of(group: &Group, Demand { shortfall, late, min_resources, .. }: &Demand) -> Self {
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
        let spare = by_shape.values().sum::<u32>().saturating_sub(shortfall.total());
        let mut shapes = Vec::from_iter(
            by_shape.into_iter().map(|(shape, count)| (shape.clone(), count.saturating_sub(spare))),
        );
        for (_, shape, count) in late {
            requests.add(&shape.requests, (*count).into());
            shapes.push((shape.clone(), *count));
        }
        requests.raise_to(min_resources);
        Self { requests, shapes }
    }
}
