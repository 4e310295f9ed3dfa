//! What room for each further pod on a node would cost.

use std::ops::Add;

use fixedbitset::FixedBitSet;

use super::card_plan::CardPlan;
use super::{Clearing, packing};
use crate::ledger::{ChargeId, Ledger, NodeId};
use crate::model::{Effort, Resources, Shape};
use crate::rules::IncomingPod;

/// Room for one more pod on a node, once the obstacles are gone.
pub struct Opening<P> {
    pub price: P,
    pub node: NodeId,
    pub obstacles: Vec<ChargeId>,
}

pub fn when_empty(ledger: &Ledger, node: NodeId, shape: &Shape) -> u32 {
    ledger.nodes().get(node).node.as_ref().map_or(0, |node| node.allocatable.holds(&shape.requests))
}

/// The openings for so many pods on these nodes, the cheapest first.
pub fn cheapest<C: Clearing>(
    ledger: &Ledger,
    (incoming, count): (&IncomingPod, u32),
    most_per_node: u32,
    usable: FixedBitSet,
    clearing: &C,
) -> Vec<Opening<C::Price>> {
    let nodes = ledger.nodes();
    let when_empty = |id| when_empty(ledger, id, incoming.shape).min(most_per_node);
    let mut capacity = 0_u32;
    if !usable.ones().any(|id| {
        capacity = capacity.saturating_add(when_empty(NodeId(id)));
        capacity >= count
    }) {
        return Vec::new();
    }

    let mut fullest_first = Vec::new();
    nodes.tightest_first(usable, packing::packed_by(incoming.shape), 0, |id| {
        fullest_first.push(id);
        true
    });
    let mut openings = Vec::new();
    for (priced, node) in fullest_first.into_iter().rev().enumerate() {
        if priced >= C::NODES_PRICED && openings.len() >= 2 * count as usize {
            break;
        }
        open_up(ledger, node, incoming, when_empty(node).min(count), clearing, &mut openings);
    }
    openings.sort_by_key(|opening| (opening.price, opening.node));
    openings
}

/// Adds the openings for up to `most` pods on the node.
pub fn open_up<C: Clearing>(
    ledger: &Ledger,
    node: NodeId,
    incoming @ IncomingPod { shape, .. }: &IncomingPod,
    most: u32,
    clearing: &C,
    openings: &mut Vec<Opening<C::Price>>,
) {
    if most == 0 {
        return;
    }
    let entry = ledger.nodes().get(node);
    ledger.work().spend(Effort::Nodes, 1 + entry.charges.len() + most as usize);
    let mut movable: Vec<_> =
        entry.charges.iter().filter_map(|id| Some((clearing.price(ledger, *id)?, *id))).collect();
    movable.sort();
    let (mut free, mut price, mut obstacles) =
        (incoming.free_on(ledger, node), C::Price::default(), Vec::new());
    let (requests, mut cards) = (&shape.requests, CardPlan::new(entry, shape));
    let gain = |id| incoming.gain_from(ledger.get(id));
    for _ in 0..most {
        if let Some(cards) = &mut cards {
            let Some(in_the_way) = cards.free_one_more(ledger, &mut movable) else { return };
            for (own, id) in in_the_way {
                free.add(gain(id), 1);
                price = price + own;
                obstacles.push(id);
            }
        }
        let mut in_the_way = Vec::new();
        while let Some((lacking, _)) = requests.iter().find(|(resource, amount)| free.get(resource) < *amount)
        {
            let holds_some = |(_, id): &(_, ChargeId)| gain(*id).get(lacking) > 0;
            let Some(index) = movable.iter().position(holds_some) else { return };
            let (own, id) = movable.remove(index);
            cards.iter_mut().for_each(|cards| cards.note_gone(id));
            free.add(gain(id), 1);
            in_the_way.push((own, id));
        }
        if C::IS_CHOICE_BINDING && in_the_way.len() > 1 && cards.is_none() {
            trade_for_one(&mut in_the_way, &mut movable, (&mut free, requests), gain);
        }
        for (own, id) in in_the_way {
            price = price + own;
            obstacles.push(id);
        }
        free.add(requests, -1);
        openings.push(Opening { price, node, obstacles: obstacles.clone() });
    }
}

/// Several cheap charges can cost more than one dearer charge that frees enough by itself. `movable` stays sorted.
fn trade_for_one<'c, P: Copy + Ord + Default + Add<Output = P>>(
    in_the_way: &mut Vec<(P, ChargeId)>,
    movable: &mut Vec<(P, ChargeId)>,
    (free, requests): (&mut Resources, &Resources),
    gain: impl Fn(ChargeId) -> &'c Resources,
) {
    let (sum, mut before) = (in_the_way.iter().fold(P::default(), |sum, it| sum + it.0), free.clone());
    in_the_way.iter().for_each(|(_, id)| before.add(gain(*id), -1));
    let suffices = |id| requests.iter().all(|(it, amount)| before.get(it) + gain(id).get(it) >= amount);
    let Some(index) = movable.iter().take_while(|(own, _)| *own < sum).position(|(_, id)| suffices(*id))
    else {
        return;
    };
    let one = movable.remove(index);
    before.add(gain(one.1), 1);
    movable.append(in_the_way);
    movable.sort();
    (*free, *in_the_way) = (before, vec![one]);
}
