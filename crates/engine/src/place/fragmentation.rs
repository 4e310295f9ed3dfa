//! Scores a node or a card by how much GPU a pod would leave useless to the pods that the cluster usually gets.
//!
//! The measure is that of fragmentation gradient descent (Weng et al., USENIX ATC 2023), which looks one pod
//! ahead, plus a smaller part for what would be left if the node were filled with pods of one size.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::ledger::{FreeCard, Ledger, NodeEntry, NodeId, Size, narrow, pods_on};
use crate::model::{CardSet, CardShare, Cards, Resource, Shape};

/// The weight of the waste for the next pod, where that for filling the node has 1.
const NEXT_POD_WEIGHT: i64 = 8;

/// What is free on a node. GPUs that are not shared are only counted.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Room<'a> {
    kind: &'a Resource,
    cpu: i64,
    memory: i64,
    /// Sorted, so that nodes in the same state compare equal.
    cards: Vec<FreeCard>,
    plain_gpus: i64,
}

impl<'a> Room<'a> {
    fn of(entry: &'a NodeEntry) -> Option<Self> {
        let kind = entry.accelerator.as_ref()?;
        let [cpu, memory, gpus] =
            [&Resource::Cpu, &Resource::Memory, kind].map(|it| narrow(entry.free.get(it)));
        let mut cards: Vec<_> = entry.free_cards().collect();
        cards.sort_unstable();
        Some(Self {
            kind,
            cpu,
            memory,
            cards,
            plain_gpus: if entry.shared_cards().is_some() { 0 } else { gpus.min(1 << 20) },
        })
    }

    fn compute(&self) -> i64 {
        self.plain_gpus * CardShare::FULL
            + self.cards.iter().map(|card| card.share.compute.max(0)).sum::<i64>()
    }

    fn waste(&self, mix: &[(Size, i64)]) -> i64 {
        let free = self.compute();
        if free <= 0 {
            return 0;
        }
        let for_size = |Size { cards, cpu, memory }: &Size| {
            let by_gpus = i64::from(pods_on(self.cards.iter().copied(), cards))
                + self.plain_gpus / i64::from(cards.count.max(1));
            let by_others = [self.cpu.checked_div(*cpu), self.memory.checked_div(*memory)];
            let pods = by_others.into_iter().flatten().fold(by_gpus, i64::min);
            let too_small = self.cards.iter().filter(|card| card.holds(cards.each) == 0);
            let for_next =
                if pods == 0 { free } else { too_small.map(|card| card.share.compute.max(0)).sum() };
            NEXT_POD_WEIGHT * for_next + free - narrow(cards.compute()).saturating_mul(pods).min(free)
        };
        let sizes = mix.iter().filter(|(size, _)| size.cards.kind == *self.kind);
        sizes.map(|(size, pods)| pods.saturating_mul(for_size(size))).fold(0, i64::saturating_add)
    }

    /// The least waste with one more pod of the shape here, and the card that gives it if the pod needs just one.
    fn best_with(&self, shape: &Shape, mix: &[(Size, i64)]) -> (i64, Option<FreeCard>) {
        let mut after = self.clone();
        after.cpu = (self.cpu - narrow(shape.requests.get(&Resource::Cpu))).max(0);
        after.memory = (self.memory - narrow(shape.requests.get(&Resource::Memory))).max(0);
        after.plain_gpus = (self.plain_gpus - narrow(shape.requests.get(self.kind))).max(0);
        let Some(asked) = &shape.cards else { return (after.waste(mix), None) };
        if asked.count != 1 {
            roomiest(&self.cards, asked)
                .indexes()
                .for_each(|index| after.cards[index] = self.cards[index].less(asked.each));
            return (after.waste(mix), None);
        }
        let is_option = |index: &usize| {
            self.cards[*index].holds(asked.each) > 0 && self.cards.get(index + 1) != Some(&self.cards[*index])
        };
        let with = |index: usize| {
            after.cards[index] = self.cards[index].less(asked.each);
            let waste = after.waste(mix);
            after.cards[index] = self.cards[index];
            (waste, Some(self.cards[index]))
        };
        (0..self.cards.len()).filter(is_option).map(with).min().unwrap_or((i64::MAX, None))
    }
}

/// Taking from the roomiest cards is what lets as many pods of several cards fit as [`pods_on`] counts.
fn roomiest(cards: &[FreeCard], asked: &Cards) -> CardSet {
    let mut usable: Vec<_> = (0..cards.len()).filter(|index| cards[*index].holds(asked.each) > 0).collect();
    usable.sort_by_key(|index| Reverse(cards[*index].holds(asked.each)));
    usable.get(..asked.count as usize).unwrap_or_default().iter().copied().collect()
}

/// Puts first the nodes where one pod of the shape adds the least waste. Equal ones keep their order.
pub fn sort(ledger: &Ledger, shape: &Shape, nodes: &mut [NodeId]) {
    let (mix, mut known) = (ledger.mix().common(), FxHashMap::default());
    if mix.is_empty() || nodes.len() < 2 {
        return;
    }
    nodes.sort_by_cached_key(|id| {
        let Some(room) = Room::of(ledger.nodes().get(*id)) else { return 0 };
        *known
            .entry(room)
            .or_insert_with_key(|room| room.best_with(shape, mix).0.saturating_sub(room.waste(mix)))
    });
}

/// The cards for one pod of the shape. Empty if it needs none, or the node has too few.
pub fn cards_on(ledger: &Ledger, node: NodeId, shape: &Shape) -> CardSet {
    let (Some(asked), entry) = (&shape.cards, ledger.nodes().get(node)) else { return CardSet::default() };
    let cards: Vec<_> = entry.free_cards().collect();
    let best = |room: Room| room.best_with(shape, ledger.mix().common()).1;
    match if asked.count == 1 { Room::of(entry).and_then(best) } else { None } {
        Some(best) => cards.iter().position(|card| *card == best).into_iter().collect(),
        None => roomiest(&cards, asked),
    }
}
