//! What a blocked group waits for.
//!
//! Invariant: while a group's gate is shut, trying it would fail. A gate may open in vain.

use super::quota::Ceiling;
use crate::ledger::Ledger;
use crate::model::{Amount, Blocker, Name, Resource, Resources, Shape, Shared};
use crate::{place, rules};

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
    /// The queue's unused quota.
    Headroom(Name, Resource),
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
pub fn gate_for(blocker: &Blocker, floor: &Floor, ceiling: &Ceiling, ledger: &mut Ledger) -> Gate {
    let gate = match blocker {
        Blocker::Quota { .. } => quota_gate(floor, ceiling, ledger),
        Blocker::Capacity(_) | Blocker::MinResources { .. } => {
            free_gate(floor, ledger).or_else(|| slots_gate(floor, ledger))
        }
        _ => None,
    };
    gate.unwrap_or_else(|| Gate::any_change(ledger))
}

fn quota_gate(floor: &Floor, ceiling: &Ceiling, ledger: &Ledger) -> Option<Gate> {
    let (resource, threshold) = floor
        .resources
        .iter()
        .find(|(resource, needed)| ceiling.headroom(ledger, resource).is_some_and(|left| left < *needed))?;
    Some(Gate { gauge: Gauge::Headroom(ceiling.queue.clone(), resource.clone()), threshold })
}

fn free_gate(floor: &Floor, ledger: &Ledger) -> Option<Gate> {
    if floor.shapes.iter().any(|(shape, _)| rules::tolerates_cordon(&shape.constraints)) {
        return None;
    }
    let free = ledger.nodes().uncordoned_free();
    let (resource, threshold) =
        floor.resources.iter().find(|(resource, needed)| free.get(resource) < *needed)?;
    Some(Gate { gauge: Gauge::Free(resource.clone()), threshold })
}

fn slots_gate(floor: &Floor, ledger: &mut Ledger) -> Option<Gate> {
    let (shape, needed) = floor
        .shapes
        .iter()
        .find(|(shape, needed)| place::room_for(ledger.nodes_mut(), shape, *needed) < *needed)?;
    Some(Gate { gauge: Gauge::Slots(shape.clone()), threshold: Amount::from(*needed) })
}
