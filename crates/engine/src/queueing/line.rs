//! The groups that wait for room or quota, each behind a gate.
//!
//! Nothing is woken in bulk. Finding the next group looks at the head of each open gate, so the
//! cost of an event does not grow with the number of groups that wait.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::gate::{Gate, Gauge};
use super::order;
use crate::admission::relocate;
use crate::group::{Catalog, Group, Groups};
use crate::ledger::{Changes, Ledger};
use crate::model::{Amount, GroupId, Limit, Name, Rank, Tier};
use crate::place;
use crate::quota::Allowance;

/// So many groups behind each gate are offered the reservations that they are ahead of. The first that takes one
/// has the reservations made afresh, and with that the offer.
const OFFERED_PER_GATE: usize = 16;

/// The groups behind one gauge, by threshold and queue.
type Thresholds = BTreeMap<(Amount, Name), BTreeSet<Rank>>;

#[derive(Clone)]
struct Place {
    gate: Gate,
    queue: Name,
    rank: Rank,
    runtime: Option<Duration>,
}

#[derive(Clone, Default)]
pub struct Line {
    places: FxHashMap<GroupId, Place>,
    ranks: BTreeSet<Rank>,
    /// The groups that wait for their minimum.
    by_queue: BTreeMap<Name, BTreeSet<Rank>>,
    /// The groups that would end by a time limit.
    by_runtime: BTreeSet<(Duration, GroupId)>,
    waiting: BTreeMap<Gauge, Thresholds>,
    /// Invariant: every gauge with an open gate is here.
    to_read: BTreeSet<Gauge>,
    /// What [`Gauge::Version`] reads.
    version: u64,
}

impl Line {
    /// Puts the group in its place, to be tried, or takes it out of line if it has nothing to ask of the ledger.
    pub fn update(&mut self, group: &Group, ledger: &Ledger) {
        self.leave(group.id());
        let for_holds = || {
            relocate::misplaced(group, ledger).next()?;
            Some(Rank {
                tier: Tier::Completion,
                priority: Reverse(0),
                queued_at: group.queued_at()?,
                group: group.id().clone(),
            })
        };
        let Some(rank) = group.demand().map(|demand| demand.rank.clone()).or_else(for_holds) else { return };
        let (queue, runtime) = (group.queue().clone(), group.demand().and_then(|demand| demand.runtime()));
        self.ranks.insert(rank.clone());
        if rank.tier != Tier::Extra {
            self.by_queue.entry(queue.clone()).or_default().insert(rank.clone());
        }
        self.by_runtime.extend(runtime.map(|runtime| (runtime, rank.group.clone())));
        let group = rank.group.clone();
        self.places.insert(group.clone(), Place { gate: Gate::UNTRIED, queue, rank, runtime });
        self.reopen(&group);
    }

    pub fn leave(&mut self, group: &GroupId) {
        self.leave_gate(group);
        let Some(Place { queue, rank, runtime, .. }) = self.places.remove(group) else { return };
        self.ranks.remove(&rank);
        if self.by_queue.get_mut(&queue).is_some_and(|ranks| ranks.remove(&rank) && ranks.is_empty()) {
            self.by_queue.remove(&queue);
        }
        runtime.into_iter().for_each(|runtime| _ = self.by_runtime.remove(&(runtime, group.clone())));
    }

    /// Has the group tried again, whatever its gate says.
    pub fn reopen(&mut self, group: &GroupId) {
        self.to_read.insert(Gauge::Untried);
        self.wait_at(group, Gate::UNTRIED);
    }

    pub fn reopen_first(&mut self, count: usize) {
        Vec::from_iter(self.groups().take(count).cloned()).iter().for_each(|group| self.reopen(group));
    }

    pub fn wait_at(&mut self, group: &GroupId, mut gate: Gate) {
        self.leave_gate(group);
        let Some(place) = self.places.get_mut(group) else { return };
        if gate.gauge == Gauge::Version && place.rank.tier == Tier::Completion {
            gate.gauge = Gauge::UrgentVersion;
        }
        let thresholds = self.waiting.entry(gate.gauge.clone()).or_default();
        thresholds.entry((gate.threshold, place.queue.clone())).or_default().insert(place.rank.clone());
        place.gate = gate;
    }

    fn leave_gate(&mut self, group: &GroupId) {
        let Some(Place { gate, queue, rank, .. }) = self.places.get(group) else { return };
        let Some(thresholds) = self.waiting.get_mut(&gate.gauge) else { return };
        let key = (gate.threshold, queue.clone());
        if thresholds.get_mut(&key).is_some_and(|ranks| ranks.remove(rank) && ranks.is_empty()) {
            thresholds.remove(&key);
        }
        if thresholds.is_empty() {
            self.waiting.remove(&gate.gauge);
        }
    }

    /// The groups that wait for their minimum ahead of this rank in the queue.
    pub fn ahead_of(&self, queue: &Name, rank: &Rank) -> impl Iterator<Item = &GroupId> {
        self.by_queue
            .get(queue)
            .into_iter()
            .flat_map(move |ranks| ranks.range(..rank))
            .map(|rank| &rank.group)
    }

    /// Has the first groups tried that are ahead of the given rank in their queue, and whose gates the ledger opens.
    pub fn reopen_ahead_of(&mut self, last: &BTreeMap<&Name, &Rank>, catalog: &Catalog, ledger: &mut Ledger) {
        let mut due = Vec::new();
        for (gauge, thresholds) in &self.waiting {
            let mut level = None;
            for ((threshold, queue), ranks) in thresholds {
                let mut ahead = last.get(queue).into_iter().flat_map(|last| ranks.range(..*last)).peekable();
                let read = || level_of(gauge, thresholds, self.version, catalog, ledger);
                if ahead.peek().is_some() && *threshold <= *level.get_or_insert_with(read) {
                    due.extend(ahead.take(OFFERED_PER_GATE).map(|rank| rank.group.clone()));
                }
            }
        }
        due.iter().for_each(|group| self.reopen(group));
    }

    pub fn ending_within(&self, window: Duration) -> impl Iterator<Item = &GroupId> {
        self.by_runtime.iter().take_while(move |(runtime, _)| *runtime <= window).map(|(_, group)| group)
    }

    /// Each group that waits for its minimum, with its place in its queue, from 1.
    pub fn positions(&self) -> impl Iterator<Item = (&GroupId, u32)> {
        self.by_queue.values().flat_map(|ranks| ranks.iter().map(|rank| &rank.group).zip(1..))
    }

    /// The group's place in its queue, if it is one of the last few, as a new group is.
    pub fn position_near_end(&self, group: &GroupId) -> Option<u32> {
        let ranks = self.by_queue.get(&self.places.get(group)?.queue)?;
        let behind = ranks.iter().rev().take(1024).position(|rank| rank.group == *group)?;
        Some((ranks.len() - behind) as u32)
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
            Gauge::Free(_) | Gauge::PodsThatFit(_) | Gauge::UrgentVersion => true,
            Gauge::Headroom(queue, ..) => changes.queues.contains(queue),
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
    pub fn next(&mut self, groups: &Groups, catalog: &Catalog, ledger: &mut Ledger) -> Option<Rank> {
        let mut heads = Vec::new();
        self.to_read.retain(|gauge| {
            let Some(thresholds) = self.waiting.get(gauge) else { return false };
            let level = level_of(gauge, thresholds, self.version, catalog, ledger);
            let open = thresholds.iter().take_while(|((threshold, _), _)| *threshold <= level);
            let earlier = heads.len();
            heads.extend(open.filter_map(|((_, queue), ranks)| Some((queue, ranks.first()?))));
            heads.len() > earlier
        });
        order::first(heads, groups, catalog, ledger).cloned()
    }
}

fn level_of(
    gauge: &Gauge,
    thresholds: &Thresholds,
    version: u64,
    catalog: &Catalog,
    ledger: &mut Ledger,
) -> Amount {
    match gauge {
        Gauge::Untried => 0,
        Gauge::Version => version.into(),
        Gauge::UrgentVersion => ledger.version().into(),
        Gauge::Free(resource) => ledger.spare(resource),
        Gauge::PodsThatFit(shape) => {
            let highest = thresholds.keys().next_back().map_or(0, |(threshold, _)| *threshold);
            place::room_for(ledger.nodes_mut(), shape, highest as u32).into()
        }
        Gauge::Headroom(queue, limit, meter) => {
            let allowance = Allowance::new(&catalog.queues, queue, *limit == Limit::Quota);
            let own =
                allowance.bounds(ledger, meter).find(|bound| bound.queue == queue && bound.limit == *limit);
            own.map_or(Amount::MAX, |bound| bound.headroom())
        }
    }
}
