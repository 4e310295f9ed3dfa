//! Moves a running gang's holds off nodes that can no longer take them.

use super::pod_sets;
use crate::group::{Group, World};
use crate::ledger::{Charge, ChargeId, HoldScope, Ledger};
use crate::place::{self, Gang, PodSet};

pub fn misplaced<'a>(group: &Group, ledger: &'a Ledger) -> impl Iterator<Item = ChargeId> + use<'a> {
    let holds = ledger.held_for(group.id());
    holds
        .filter(|(id, _, hold)| hold.scope == HoldScope::Node && !ledger.is_well_placed(*id))
        .map(|(id, ..)| id)
}

/// A hold with nowhere to go stays, as its node may recover.
pub fn holds(group: &Group, world: &mut World) {
    let (ledger, catalog) = world.split();
    let misplaced = Vec::from_iter(misplaced(group, ledger));
    if misplaced.is_empty() {
        return;
    }
    let allowance = group.allowance(catalog).for_admission(ledger);
    let gang =
        Gang { waiting: 0, ..pod_sets::gang(group, group.terms(), catalog, ledger).spending(&allowance) };
    let mut homeless = None;
    for id in misplaced {
        let Charge { shape, occupant, state, .. } = ledger.get(id).clone();
        // Moving one hold may have made room for the next where it is.
        if homeless.as_ref() == Some(&shape) || ledger.is_well_placed(id) {
            continue;
        }
        let set = PodSet { shape, count: 1, state, occupant };
        let moved = ledger.transact(|ledger| {
            ledger.release(id);
            place::place_some(ledger, &gang, &set).pop().ok_or(())
        });
        if moved.is_err() {
            homeless = Some(set.shape);
        }
    }
}
