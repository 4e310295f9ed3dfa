//! The groups that wait for room or quota, each behind a gate.
//!
//! Nothing is woken in bulk. Finding the next group looks at the head of each open gate, so the
//! cost of an event does not grow with the number of groups that wait.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::gate::{Gate, Gauge};
use super::order::{self, Rank, Tier};
use super::quota::Ceiling;
use crate::ledger::{Changes, Ledger};
use crate::model::{Amount, GroupId, Name, QueueSpec};
use crate::place;

struct Place {
    gate: Gate,
    queue: Name,
    rank: Rank,
}

#[derive(Default)]
pub struct Line {
    places: FxHashMap<GroupId, Place>,
    ranks: BTreeSet<Rank>,
    /// By gauge, then by threshold and queue.
    waiting: BTreeMap<Gauge, BTreeMap<(Amount, Name), BTreeSet<Rank>>>,
    /// Invariant: every gauge with an open gate is here.
    to_read: BTreeSet<Gauge>,
    /// What [`Gauge::Version`] reads.
    version: u64,
}

impl Line {
    pub fn join(&mut self, queue: Name, rank: Rank, mut gate: Gate) {
        self.leave(&rank.group);
        if gate.gauge == Gauge::Version && rank.tier == Tier::Completion {
            gate.gauge = Gauge::UrgentVersion;
        }
        if gate == Gate::UNTRIED {
            self.to_read.insert(Gauge::Untried);
        }
        let thresholds = self.waiting.entry(gate.gauge.clone()).or_default();
        thresholds.entry((gate.threshold, queue.clone())).or_default().insert(rank.clone());
        self.ranks.insert(rank.clone());
        self.places.insert(rank.group.clone(), Place { gate, queue, rank });
    }

    pub fn leave(&mut self, group: &GroupId) {
        let Some(Place { gate, queue, rank }) = self.places.remove(group) else { return };
        self.ranks.remove(&rank);
        let Some(thresholds) = self.waiting.get_mut(&gate.gauge) else { return };
        let key = (gate.threshold, queue);
        if thresholds.get_mut(&key).is_some_and(|ranks| ranks.remove(&rank) && ranks.is_empty()) {
            thresholds.remove(&key);
        }
        if thresholds.is_empty() {
            self.waiting.remove(&gate.gauge);
        }
    }

    /// Has so many groups at the front tried again, whatever their gates say.
    pub fn reopen_first(&mut self, count: usize) {
        for rank in Vec::from_iter(self.ranks.iter().take(count).cloned()) {
            let queue = self.places.get(&rank.group).map(|place| place.queue.clone());
            queue.into_iter().for_each(|queue| self.join(queue, rank.clone(), Gate::UNTRIED));
        }
    }

    /// The groups by tier, priority and age, whatever their queue.
    pub fn groups(&self) -> impl Iterator<Item = &GroupId> {
        self.ranks.iter().map(|rank| &rank.group)
    }

    pub fn note(&mut self, changes: &Changes) {
        if !changes.room {
            return;
        }
        let risen = self.waiting.keys().filter(|gauge| match gauge {
            Gauge::Free(_) | Gauge::Slots(_) | Gauge::UrgentVersion => true,
            Gauge::Headroom(queue, _) => changes.queues.contains(queue),
            Gauge::Untried | Gauge::Version => false,
        });
        self.to_read.extend(risen.cloned());
    }

    /// Opens the gates of groups that wait for any change. Returns whether there may be any.
    ///
    /// The caller does so once per pass over the line. Were it done at each admission, these
    /// groups could keep all behind them from being tried.
    pub fn publish_version(&mut self, ledger: &Ledger) -> bool {
        if std::mem::replace(&mut self.version, ledger.version()) == ledger.version() {
            return false;
        }
        let gauges = [Gauge::Version, Gauge::UrgentVersion]
            .into_iter()
            .filter(|gauge| self.waiting.contains_key(gauge));
        let gauges: Vec<_> = gauges.collect();
        self.to_read.extend(gauges.iter().cloned());
        !gauges.is_empty()
    }

    /// The first group, in serving order, whose gate is open.
    pub fn next(&mut self, ledger: &mut Ledger, queues: &FxHashMap<Name, QueueSpec>) -> Option<Rank> {
        let mut heads = Vec::new();
        self.to_read.retain(|gauge| {
            let Some(thresholds) = self.waiting.get(gauge) else { return false };
            let level = match gauge {
                Gauge::Untried => 0,
                Gauge::Version => self.version.into(),
                Gauge::UrgentVersion => ledger.version().into(),
                Gauge::Free(resource) => ledger.nodes().uncordoned_free().get(resource),
                Gauge::Slots(shape) => {
                    let highest = thresholds.keys().next_back().map_or(0, |(threshold, _)| *threshold);
                    place::room_for(ledger.nodes_mut(), shape, highest as u32).into()
                }
                Gauge::Headroom(queue, resource) => Ceiling::new(queue, queues.get(queue), ledger)
                    .headroom(ledger, resource)
                    .unwrap_or(Amount::MAX),
            };
            let open = thresholds.iter().take_while(|((threshold, _), _)| *threshold <= level);
            let earlier = heads.len();
            heads.extend(open.filter_map(|((_, queue), ranks)| Some((queue, ranks.first()?))));
            heads.len() > earlier
        });
        order::first(ledger, heads).cloned()
    }
}
