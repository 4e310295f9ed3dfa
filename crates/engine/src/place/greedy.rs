//! Places a gang's wants one after another, the most constrained first, in a few orders.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::topology::Scope;
use super::{Gang, Slots, Want, fill, packing};
use crate::ledger::{ChargeId, Ledger};
use crate::model::{Shape, Shared};

const MAX_ORDERS: usize = 4;

pub fn place(ledger: &mut Ledger, gang: &Gang, wants: &[Want], scope: &Scope) -> Option<Slots> {
    let mut order = most_constrained_first(ledger, wants, scope);
    for _ in 0..MAX_ORDERS.min(wants.len().max(1)) {
        let attempt = in_order(ledger, wants, &order, |ledger, want, _| whole(ledger, gang, want, scope));
        match attempt {
            Ok(slots) => return Some(slots),
            Err(0) => break,
            // The want that was squeezed out chooses first next time.
            Err(position) => order[..=position].rotate_right(1),
        }
    }
    if wants.iter().all(|want| want.shape == wants[0].shape) {
        return None;
    }
    let order = most_constrained_first(ledger, wants, scope);
    in_order(ledger, wants, &order, |ledger, want, later| {
        let shapes = BTreeMap::from_iter(later.iter().map(|index| (&wants[*index].shape, ())));
        sparing(ledger, gang, want, scope, shapes.into_keys())
    })
    .ok()
}

/// `charge` is told which wants come later. The error is the position of the one that did not fit.
fn in_order(
    ledger: &mut Ledger,
    wants: &[Want],
    order: &[usize],
    mut charge: impl FnMut(&mut Ledger, &Want, &[usize]) -> Option<Vec<ChargeId>>,
) -> Result<Slots, usize> {
    ledger.transact(|ledger| {
        let mut slots = vec![Vec::new(); wants.len()];
        for (position, &index) in order.iter().enumerate() {
            slots[index] = charge(ledger, &wants[index], &order[position + 1..]).ok_or(position)?;
        }
        Ok(slots)
    })
}

/// Charges room for the whole want. If it fails, the caller must take back what it has charged.
pub fn whole(ledger: &mut Ledger, gang: &Gang, want: &Want, scope: &Scope) -> Option<Vec<ChargeId>> {
    let mut charges = fill::charge_first_consumer(ledger, gang, want, scope);
    let choice = fill::choose(ledger, gang, want, want.count - charges.len() as u32, scope);
    let nodes = (choice.left() == 0).then_some(choice.nodes)?;
    charges.extend(nodes.into_iter().map(|node| fill::charge_on(ledger, gang, want, node)));
    Some(charges)
}

/// The same, taking first the nodes that none of the other shapes can use.
fn sparing<'a>(
    ledger: &mut Ledger,
    gang: &Gang,
    want: &Want,
    scope: &Scope,
    others: impl Iterator<Item = &'a Shared<Shape>>,
) -> Option<Vec<ChargeId>> {
    let mut uncontested = scope.candidates(ledger.nodes_mut(), &want.shape);
    others.for_each(|shape| uncontested.difference_with(&ledger.nodes_mut().candidates(shape)));
    let mut charges =
        fill::charge(ledger, gang, want, &Scope { within: Some(uncontested), near: scope.near.clone() });
    let rest = Want { count: want.count - charges.len() as u32, ..want.clone() };
    charges.extend(whole(ledger, gang, &rest, scope)?);
    Some(charges)
}

/// Those with the fewest nodes to choose from, then the largest. Those that need a peer come after it.
pub fn most_constrained_first(ledger: &mut Ledger, wants: &[Want], scope: &Scope) -> Vec<usize> {
    let mut order: Vec<usize> = (0..wants.len()).collect();
    order.sort_by_cached_key(|&index| {
        let Want { shape, occupant, .. } = &wants[index];
        let needs_peer = !shape.relations.attracted_by.is_empty();
        let nodes = scope.candidates(ledger.nodes_mut(), shape).count_ones(..);
        (needs_peer, nodes, Reverse(&shape.requests), occupant.identity.mounts.is_empty())
    });
    order
}

/// A shape for whose pods there is too little free room even with no others, and their number.
pub fn short_shape<'a>(
    ledger: &mut Ledger,
    wants: &'a [Want],
    scope: &Scope,
) -> Option<(&'a Shared<Shape>, u32)> {
    let mut counts = BTreeMap::new();
    wants.iter().for_each(|want| *counts.entry(&want.shape).or_insert(0) += want.count);
    counts
        .into_iter()
        .find(|(shape, needed)| packing::room_within(ledger.nodes_mut(), shape, *needed, scope) < *needed)
}
