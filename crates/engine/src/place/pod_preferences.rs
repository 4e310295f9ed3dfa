//! Picks nodes one pod at a time, for shapes that prefer pods or spread, so that each pod counts the last.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use rustc_hash::FxHashMap;

use super::choice::Choice;
use super::packing::{self, Tier};
use crate::inventory::node_rules::Preference;
use crate::ledger::{Charge, Ledger, NodeId};
use crate::model::{Effort, Name, Node, Rejection, Shape};
use crate::rules::IncomingPod;
use crate::rules::peers::Domains;
use crate::rules::spread::Tally;

pub fn any(shape: &Shape) -> bool {
    !shape.relations.preferred_affinities.is_empty() || !shape.relations.spread.is_empty()
}

struct PreferredTerm {
    weight: i64,
    peers: Domains,
    is_own_peer: bool,
}

struct PodPreferences {
    terms: Vec<PreferredTerm>,
    spreads: Vec<Tally>,
}

/// Nodes that always score alike, in the order of packing, each with its place in that order.
struct Bucket {
    distance: usize,
    preference: Preference,
    nodes: VecDeque<(usize, NodeId)>,
}

/// How well a bucket's first node suits the next pod. The least is the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    distance: usize,
    preference: Preference,
    crowding: u64,
    packing: usize,
}

pub fn choose(ledger: &mut Ledger, incoming: &IncomingPod, tiers: Vec<Tier>, choice: &mut Choice) {
    let mut preferences = PodPreferences::new(ledger, incoming);
    let ledger = &*ledger;
    let mut buckets = preferences.buckets(ledger, incoming.shape, tiers);
    let score = |preferences: &PodPreferences, buckets: &[Bucket], index: usize| {
        Some(Reverse((preferences.score(ledger, &buckets[index])?, index)))
    };
    let score_all = |preferences: &PodPreferences, buckets: &[Bucket]| {
        BinaryHeap::from_iter((0..buckets.len()).filter_map(|index| score(preferences, buckets, index)))
    };
    // Invariant: no score in the heap is worse than the true one.
    let mut heap = score_all(&preferences, &buckets);
    let mut skewed = Vec::new();
    while choice.left() > 0
        && !ledger.work().is_spent()
        && let Some(best @ Reverse((_, index))) = heap.pop()
    {
        let current = score(&preferences, &buckets, index);
        let (Some(&(_, id)), true) = (buckets[index].nodes.front(), current == Some(best)) else {
            heap.extend(current);
            continue;
        };
        if choice.fit.room(ledger, id) > 0 {
            choice.take(ledger, id, 1);
            heap.extend(skewed.drain(..).chain([best]));
            if ledger.nodes().check(id).is_some_and(|node| preferences.take(node)) {
                heap = score_all(&preferences, &buckets);
            }
        } else if matches!(choice.fit.objection(ledger, id), Some(Rejection::Spread(_))) {
            skewed.push(best);
        } else {
            buckets[index].nodes.pop_front();
            heap.push(best);
        }
    }
}

impl PodPreferences {
    fn new(ledger: &mut Ledger, incoming: &IncomingPod) -> Self {
        let relations = &incoming.shape.relations;
        let terms = relations.preferred_affinities.iter().map(|(weight, term)| PreferredTerm {
            weight: (*weight).into(),
            peers: incoming.count_peers(ledger, term, Charge::is_pod),
            is_own_peer: incoming.selects_itself(term),
        });
        let terms = terms.collect();
        Self {
            terms,
            spreads: relations.spread.iter().map(|spread| Tally::new(ledger, incoming, spread)).collect(),
        }
    }

    fn buckets(&self, ledger: &Ledger, shape: &Shape, tiers: Vec<Tier>) -> Vec<Bucket> {
        let keys = self
            .terms
            .iter()
            .map(|term| &term.peers.key)
            .chain(self.spreads.iter().map(|it| &it.domains.key));
        let keys: Vec<_> = keys.collect();
        let (mut buckets, mut index_of, mut place) = (Vec::new(), FxHashMap::default(), 0);
        for tier in tiers {
            let (distance, preference) = (tier.distance, tier.preference);
            let mut nodes = Vec::new();
            tier.visit(ledger.nodes(), shape, |id| {
                nodes.push(id);
                true
            });
            nodes.sort_by_cached_key(|id| packing::harmless(ledger.nodes().get(*id), shape, 1) == 0);
            for (id, node) in nodes.into_iter().filter_map(|id| Some((id, ledger.nodes().check(id)?))) {
                let domains: Vec<Option<&Name>> = keys.iter().map(|key| node.labels.get(key)).collect();
                let index = *index_of.entry((distance, preference, domains)).or_insert_with(|| {
                    buckets.push(Bucket { distance, preference, nodes: VecDeque::new() });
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
        ledger.work().spend(Effort::Terms, self.terms.len() + self.spreads.len());
        // One peer attracts as much as many, so scores seldom improve. Each peer repels.
        let pull = |PreferredTerm { weight, peers, .. }: &PreferredTerm| {
            let count = peers.at(node).unwrap_or(0);
            weight * i64::from(if *weight > 0 { count.min(1) } else { count })
        };
        let weight = Reverse(bucket.preference.weight.0 + self.terms.iter().map(pull).sum::<i64>());
        let crowding =
            self.spreads.iter().map(|tally| u64::from(tally.domains.at(node).unwrap_or(u32::MAX))).sum();
        Some(Score {
            distance: bucket.distance,
            preference: Preference { weight, ..bucket.preference },
            crowding,
            packing,
        })
    }

    /// Counts a pod on the node. Returns whether any score has improved.
    fn take(&mut self, node: &Node) -> bool {
        self.spreads.iter_mut().for_each(|tally| tally.take(node, 1));
        let mut improved = false;
        for term in self.terms.iter_mut().filter(|term| term.is_own_peer) {
            improved |= term.weight > 0 && term.peers.at(node) == Some(0);
            term.peers.add(node, 1);
        }
        improved
    }
}
