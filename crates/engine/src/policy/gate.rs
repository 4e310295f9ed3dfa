//! What a blocked group waits for.
//!
//! Invariant: while a group's gate is shut, trying it would fail, unless it may use reserved room; whoever
//! makes the reservations has such groups tried. A gate may open in vain.

use super::quota::Ceiling;
use crate::inventory::node_rules;
use crate::ledger::Ledger;
use crate::model::{Amount, Limit, Name, Resource, Resources, Shape, Shared};
use crate::place;

/// A figure that rises when room or quota comes free.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gauge {
    /// Always zero, for groups that have not been tried.
    Untried,
    /// Rises with any change at all, for groups that no one figure explains.
    Version,
    /// The same, but never late: for gangs that must have freed room before anyone else.
    UrgentVersion,
    /// The free amount over all uncordoned nodes.
    Free(Resource),
    /// How many pods of the shape fit.
    Slots(Shared<Shape>),
    /// What the queue leaves unused of its quota, or of its guarantee.
    Headroom(Name, Limit, Resource),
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

/// The least that a group would take, whichever of its pods were chosen.
#[derive(Default)]
pub struct Floor {
    pub resources: Resources,
    /// Every shape that might be chosen, and how many of it must be.
    pub shapes: Vec<(Shared<Shape>, u32)>,
}

/// The cheapest gate that is sure to be shut now.
pub fn gate_for(floor: &Floor, ceiling: &Ceiling, ledger: &mut Ledger) -> Gate {
    shut_gate(floor, ceiling, ledger).unwrap_or_else(|| Gate::any_change(ledger))
}

/// `None` if no one figure shows that the group cannot fit.
pub fn shut_gate(floor: &Floor, ceiling: &Ceiling, ledger: &mut Ledger) -> Option<Gate> {
    quota_gate(floor, ceiling, ledger)
        .or_else(|| free_gate(floor, ledger))
        .or_else(|| slots_gate(floor, ledger))
}

fn quota_gate(floor: &Floor, ceiling: &Ceiling, ledger: &Ledger) -> Option<Gate> {
    let (bound, resource, threshold) = ceiling.first_passed(ledger, &floor.resources)?;
    Some(Gate { gauge: Gauge::Headroom(bound.queue.clone(), bound.limit, resource.clone()), threshold })
}

fn free_gate(floor: &Floor, ledger: &Ledger) -> Option<Gate> {
    if floor.shapes.iter().any(|(shape, _)| node_rules::tolerates_cordon(&shape.constraints)) {
        return None;
    }
    let (resource, threshold) =
        floor.resources.iter().find(|(resource, needed)| ledger.spare(resource) < *needed)?;
    Some(Gate { gauge: Gauge::Free(resource.clone()), threshold })
}

fn slots_gate(floor: &Floor, ledger: &mut Ledger) -> Option<Gate> {
    let (shape, needed) = floor
        .shapes
        .iter()
        .find(|(shape, needed)| place::room_for(ledger.nodes_mut(), shape, *needed) < *needed)?;
    Some(Gate { gauge: Gauge::Slots(shape.clone()), threshold: Amount::from(*needed) })
}
