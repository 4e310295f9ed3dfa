//! Picks nodes one pod at a time, for shapes that prefer pods or spread, so that each pod counts the last.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use rustc_hash::FxHashMap;

use super::fill::Choice;
use super::packing::{self, Tier};
use crate::ledger::{Charge, Ledger, NodeId};
use crate::model::{Name, Node, Rejection, Shape};
use crate::rules::peers::Domains;
use crate::rules::spread::Tally;
use crate::rules::{Liking, Newcomer};

pub fn any(shape: &Shape) -> bool {
    !shape.relations.leanings.is_empty() || !shape.relations.spread.is_empty()
}

struct Lean {
    weight: i64,
    peers: Domains,
    is_own_peer: bool,
}

struct Leanings {
    leans: Vec<Lean>,
    spreads: Vec<Tally>,
}

/// Nodes that always score alike, in the order of packing, each with its place in that order.
struct Bucket {
    distance: usize,
    liking: Liking,
    nodes: VecDeque<(usize, NodeId)>,
}

/// The least is the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    distance: usize,
    liking: Liking,
    crowding: u64,
    packing: usize,
}

pub fn choose(ledger: &mut Ledger, newcomer: &Newcomer, tiers: Vec<Tier>, choice: &mut Choice) {
    let mut leanings = Leanings::new(ledger, newcomer);
    let ledger = &*ledger;
    let mut buckets = leanings.buckets(ledger, newcomer.shape, tiers);
    let score = |leanings: &Leanings, buckets: &[Bucket], index: usize| {
        Some(Reverse((leanings.score(ledger, &buckets[index])?, index)))
    };
    let score_all = |leanings: &Leanings, buckets: &[Bucket]| {
        BinaryHeap::from_iter((0..buckets.len()).filter_map(|index| score(leanings, buckets, index)))
    };
    // Invariant: no score in the heap is worse than the true one.
    let mut heap = score_all(&leanings, &buckets);
    let mut skewed = Vec::new();
    while choice.left() > 0
        && let Some(best @ Reverse((_, index))) = heap.pop()
    {
        let current = score(&leanings, &buckets, index);
        let Some(&(_, id)) = buckets[index].nodes.front().filter(|_| current == Some(best)) else {
            heap.extend(current);
            continue;
        };
        if choice.fit.room(ledger, id) > 0 {
            choice.take(ledger, id, 1);
            heap.extend(skewed.drain(..).chain([best]));
            if ledger.nodes().check(id).is_some_and(|node| leanings.take(node)) {
                heap = score_all(&leanings, &buckets);
            }
        } else if matches!(choice.fit.objection(ledger, id), Some(Rejection::Spread(_))) {
            skewed.push(best);
        } else {
            buckets[index].nodes.pop_front();
            heap.push(best);
        }
    }
}

impl Leanings {
    fn new(ledger: &mut Ledger, newcomer: &Newcomer) -> Self {
        let relations = &newcomer.shape.relations;
        let leans = relations.leanings.iter().map(|(weight, term)| Lean {
            weight: (*weight).into(),
            peers: newcomer.count_peers(ledger, term, Charge::is_pod),
            is_own_peer: newcomer.selects_itself(term),
        });
        let leans = leans.collect();
        Self {
            leans,
            spreads: relations.spread.iter().map(|spread| Tally::new(ledger, newcomer, spread)).collect(),
        }
    }

    fn buckets(&self, ledger: &Ledger, shape: &Shape, tiers: Vec<Tier>) -> Vec<Bucket> {
        let keys = self
            .leans
            .iter()
            .map(|lean| &lean.peers.key)
            .chain(self.spreads.iter().map(|it| &it.domains.key));
        let keys: Vec<_> = keys.collect();
        let (mut buckets, mut index_of, mut place) = (Vec::new(), FxHashMap::default(), 0);
        for tier in tiers {
            let (distance, liking) = (tier.distance, tier.liking);
            let mut nodes = Vec::new();
            tier.visit(ledger.nodes(), shape, |id| {
                nodes.push(id);
                true
            });
            nodes.sort_by_cached_key(|id| packing::harmless(ledger.nodes().get(*id), shape, 1) == 0);
            for (id, node) in nodes.into_iter().filter_map(|id| Some((id, ledger.nodes().check(id)?))) {
                let domains: Vec<Option<&Name>> = keys.iter().map(|key| node.labels.get(key)).collect();
                let index = *index_of.entry((distance, liking, domains)).or_insert_with(|| {
                    buckets.push(Bucket { distance, liking, nodes: VecDeque::new() });
                    buckets.len() - 1
                });
                buckets[index].nodes.push_back((place, id));
                place += 1;
            }
        }
        buckets
    }

    /// `None` for an empty bucket.
    fn score(&self, ledger: &Ledger, bucket: &Bucket) -> Option<Score> {
        let &(packing, id) = bucket.nodes.front()?;
        let node = ledger.nodes().check(id)?;
        // One peer attracts as much as many, so scores seldom improve. Each peer repels.
        let pull = |Lean { weight, peers, .. }: &Lean| {
            let count = peers.at(node).unwrap_or(0);
            weight * i64::from(if *weight > 0 { count.min(1) } else { count })
        };
        let weight = Reverse(bucket.liking.weight.0 + self.leans.iter().map(pull).sum::<i64>());
        let crowding =
            self.spreads.iter().map(|tally| u64::from(tally.domains.at(node).unwrap_or(u32::MAX))).sum();
        Some(Score {
            distance: bucket.distance,
            liking: Liking { weight, ..bucket.liking },
            crowding,
            packing,
        })
    }

    /// Counts a pod on the node. Returns whether any score has improved.
    fn take(&mut self, node: &Node) -> bool {
        self.spreads.iter_mut().for_each(|tally| tally.take(node, 1));
        let mut improved = false;
        for lean in self.leans.iter_mut().filter(|lean| lean.is_own_peer) {
            improved |= lean.weight > 0 && lean.peers.at(node) == Some(0);
            lean.peers.add(node, 1);
        }
        improved
    }
}
