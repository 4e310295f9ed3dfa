//! The part of `minResources` that the group's pods do not yet cover. It is held as quota, on no node.
//!
//! Invariant: it only ever shrinks, so no edit to the spec can turn it into more quota.

use std::time::Duration;

use super::group::Group;
use super::members::Standing;
use super::world::World;
use crate::ledger::{Charge, ChargeId, ChargeKind, Ledger, Occupant};
use crate::model::{Blocker, Name, Resources, Shape, Shared};

/// Counted from when the members are Ready.
const KEPT_FOR: Duration = Duration::from_secs(600);

pub fn charge(ledger: &mut Ledger, queue: &Name, requests: Resources) -> Option<ChargeId> {
    let shape = (!requests.is_empty()).then(|| Shared::new(Shape { requests, ..Shape::default() }))?;
    Some(ledger.add(Charge::new(shape, Some(queue.clone()), ChargeKind::Held, Occupant::default())))
}

/// Whether the nodes have this much free, beyond what other groups have been promised in the same way.
pub fn check_free(ledger: &Ledger, reserve: &Resources) -> Result<(), Blocker> {
    let spare = ledger.nodes().uncordoned_free().less(ledger.unplaced()).less(ledger.reserved_anywhere());
    match reserve.iter().find(|(resource, needed)| spare.get(resource) < *needed) {
        Some((resource, needed)) => {
            Err(Blocker::MinResources { resource: resource.clone(), needed, free: spare.get(resource) })
        }
        None => Ok(()),
    }
}

pub fn settle(group: &mut Group, has_spec: bool, world: &mut World) {
    let Some(charge) = group.reserve else { return };
    let end = group.run.as_ref().and_then(|run| run.late_since()).map(|since| since + KEPT_FOR);
    let is_running = group.members.any(Standing::is_placed) && !group.is_being_ended() && has_spec;
    if is_running && end.is_none_or(|end| end > world.now) {
        end.into_iter().for_each(|end| group.wake_at(end));
    } else {
        world.ledger.release(charge);
        group.reserve = None;
    }
}
