//! Places a gang's pod sets one after another, the most constrained first, in a few orders.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::scope::Scope;
use super::{Gang, Placement, PodSet, fill, packing};
use crate::ledger::{ChargeId, Ledger, WORK_PER_CHARGE};
use crate::model::{Effort, Shape, Shared};

const MAX_ORDERS: usize = 4;

pub fn place(ledger: &mut Ledger, gang: &Gang, sets: &[PodSet], scope: &Scope) -> Option<Placement> {
    if ledger.work().is_spent() {
        return None;
    }
    let mut order = most_constrained_first(ledger, sets, scope);
    for _ in 0..MAX_ORDERS.min(sets.len().max(1)) {
        let attempt = in_order(ledger, sets, &order, |ledger, set, _| whole(ledger, gang, set, scope));
        match attempt {
            Ok(slots) => return Some(slots),
            Err(0) => break,
            // The pod set that was squeezed out chooses first next time.
            Err(position) => order[..=position].rotate_right(1),
        }
    }
    if sets.iter().all(|set| set.shape == sets[0].shape) {
        return None;
    }
    let order = most_constrained_first(ledger, sets, scope);
    in_order(ledger, sets, &order, |ledger, set, later| {
        let shapes = BTreeMap::from_iter(later.iter().map(|index| (&sets[*index].shape, ())));
        sparing(ledger, gang, set, scope, shapes.into_keys())
    })
    .ok()
}

/// `charge` is told which pod sets come later. The error is the position of the one that did not fit.
fn in_order(
    ledger: &mut Ledger,
    sets: &[PodSet],
    order: &[usize],
    mut charge: impl FnMut(&mut Ledger, &PodSet, &[usize]) -> Option<Vec<ChargeId>>,
) -> Result<Placement, usize> {
    ledger.transact(|ledger| {
        let mut slots = vec![Vec::new(); sets.len()];
        for (position, &index) in order.iter().enumerate() {
            slots[index] = charge(ledger, &sets[index], &order[position + 1..]).ok_or(position)?;
        }
        Ok(slots)
    })
}

/// Charges room for the whole pod set. If it fails, the caller must take back what it has charged.
pub fn whole(ledger: &mut Ledger, gang: &Gang, set: &PodSet, scope: &Scope) -> Option<Vec<ChargeId>> {
    let mut charges = fill::charge_first_consumer(ledger, gang, set, scope);
    let choice = fill::choose(ledger, gang, set, set.count - charges.len() as u32, scope);
    if choice.left() > 0 || !ledger.work().affords(Effort::Members, choice.nodes.len() * WORK_PER_CHARGE) {
        return None;
    }
    charges.extend(fill::charge_on_each(ledger, gang, set, choice.nodes));
    (charges.len() as u32 == set.count).then_some(charges)
}

/// Charges room for the whole pod set, taking first the nodes that none of the other shapes can use.
fn sparing<'a>(
    ledger: &mut Ledger,
    gang: &Gang,
    set: &PodSet,
    scope: &Scope,
    others: impl Iterator<Item = &'a Shared<Shape>>,
) -> Option<Vec<ChargeId>> {
    let mut uncontested = scope.candidates(ledger.nodes_mut(), &set.shape);
    others.for_each(|shape| uncontested.difference_with(&ledger.nodes_mut().candidates(shape)));
    let mut charges =
        fill::charge(ledger, gang, set, &Scope { within: Some(uncontested), near: scope.near.clone() });
    let rest = PodSet { count: set.count - charges.len() as u32, ..set.clone() };
    charges.extend(whole(ledger, gang, &rest, scope)?);
    Some(charges)
}

/// Orders the pod sets: those with the fewest nodes to choose from, then the largest. One that needs a peer comes last.
pub fn most_constrained_first(ledger: &mut Ledger, sets: &[PodSet], scope: &Scope) -> Vec<usize> {
    let mut order: Vec<usize> = (0..sets.len()).collect();
    order.sort_by_cached_key(|&index| {
        let PodSet { shape, occupant, .. } = &sets[index];
        let needs_peer = !shape.relations.affinity.is_empty();
        let nodes = scope.candidates(ledger.nodes_mut(), shape).count_ones(..);
        (needs_peer, nodes, Reverse(&shape.requests), occupant.identity.mounts.is_empty())
    });
    order
}

/// A shape for whose pods there is too little free room even with no others, and their number.
pub fn short_shape<'a>(
    ledger: &mut Ledger,
    sets: &'a [PodSet],
    scope: &Scope,
) -> Option<(&'a Shared<Shape>, u32)> {
    let mut counts = BTreeMap::new();
    sets.iter().for_each(|set| *counts.entry(&set.shape).or_insert(0) += set.count);
    counts
        .into_iter()
        .find(|(shape, needed)| packing::room_within(ledger.nodes_mut(), shape, *needed, scope) < *needed)
}
