//! What room for each further pod on a node would cost.

use std::collections::VecDeque;
use std::ops::Add;

use fixedbitset::FixedBitSet;

use super::card_plan::CardPlan;
use super::{Clearing, ToPrice, packing};
use crate::ledger::{ChargeId, Ledger, NodeId};
use crate::model::{Effort, Resources, Shape};
use crate::rules::{self, IncomingPod};

/// Where a rule objects, nodes are emptied in the order of their prices, so some more are priced than are needed.
const PRICED_AT_ONCE: usize = 32;

/// Room for one more pod on a node, once the obstacles are gone.
pub struct Opening<P> {
    pub price: P,
    pub node: NodeId,
    pub obstacles: Vec<ChargeId>,
}

pub fn when_empty(ledger: &Ledger, node: NodeId, shape: &Shape) -> u32 {
    ledger.nodes().get(node).node.as_ref().map_or(0, |node| node.allocatable.holds(&shape.requests))
}

/// The openings for so many pods of one pod set, the cheapest first. A node is priced only once it may be the next.
pub struct Openings<'a, P> {
    incoming: IncomingPod<'a>,
    most_per_node: u32,
    pub priced: VecDeque<Opening<P>>,
    /// Each with the least that it can cost. The cheapest is last.
    unpriced: Vec<(P, NodeId)>,
}

impl<'a, P: Copy + Ord + Default> Openings<'a, P> {
    /// At least `count` are priced, if there are so many.
    pub fn find<C: Clearing<Price = P>>(
        ledger: &Ledger,
        (incoming, count): (IncomingPod<'a>, u32),
        usable: FixedBitSet,
        clearing: &C,
    ) -> Self {
        let (shape, most_per_node) = (incoming.shape, rules::most_per_node(&incoming).min(count));
        let mut it = Self { incoming, most_per_node, priced: VecDeque::new(), unpriced: Vec::new() };
        let mut capacities = usable.ones().scan(0_u32, |sum, id| {
            *sum = sum.saturating_add(when_empty(ledger, NodeId(id), shape).min(most_per_node));
            Some(*sum)
        });
        if !capacities.any(|capacity| capacity >= count) {
            return it;
        }

        let (main, mut first, mut openings) = (packing::packed_by(shape), Vec::new(), Vec::new());
        let (least_nodes, least_openings) =
            match clearing.to_price(ledger, usable, (main, shape.requests.get(main))) {
                ToPrice::Emptiest(usable, nodes) => {
                    ledger.nodes().tightest_first(usable, main, 0, |id| {
                        first.push(id);
                        true
                    });
                    (nodes, 2 * count as usize)
                }
                ToPrice::Bounded(nodes) => {
                    it.unpriced = nodes;
                    it.unpriced.sort_unstable_by(|a, b| b.cmp(a));
                    (PRICED_AT_ONCE, count as usize)
                }
            };
        let mut priced = 0;
        while (priced < least_nodes || openings.len() < least_openings)
            && let Some((bound, node)) =
                first.pop().map(|node| (P::default(), node)).or_else(|| it.unpriced.pop())
        {
            let known = openings.len();
            it.open_up(ledger, node, clearing, &mut openings);
            debug_assert!(openings[known..].iter().all(|opening| opening.price >= bound));
            priced += 1;
        }
        openings.sort_by_key(|opening| (opening.price, opening.node));
        Self { priced: openings.into(), ..it }
    }

    pub fn next<C: Clearing<Price = P>>(&mut self, ledger: &Ledger, clearing: &C) -> Option<Opening<P>> {
        let place = |opening: &Opening<P>| (opening.price, opening.node);
        while let Some((_, node)) =
            self.unpriced.pop_if(|bound| self.priced.front().is_none_or(|it| *bound < place(it)))
        {
            let mut openings = Vec::new();
            self.open_up(ledger, node, clearing, &mut openings);
            for opening in openings {
                self.priced.insert(self.priced.partition_point(|it| place(it) <= place(&opening)), opening);
            }
        }
        self.priced.pop_front()
    }

    /// The nodes of the openings that are left, the likely cheapest first.
    pub fn into_nodes(self) -> impl Iterator<Item = NodeId> {
        self.priced.into_iter().map(|it| it.node).chain(self.unpriced.into_iter().rev().map(|(_, node)| node))
    }

    fn open_up<C: Clearing<Price = P>>(
        &self,
        ledger: &Ledger,
        node: NodeId,
        clearing: &C,
        openings: &mut Vec<Opening<P>>,
    ) {
        let most = when_empty(ledger, node, self.incoming.shape).min(self.most_per_node);
        open_up(ledger, node, &self.incoming, most, clearing, openings);
    }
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
