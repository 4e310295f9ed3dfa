//! The groups behind each gate, and which gates may be open.
//!
//! Nothing is woken in bulk. Finding the next group looks at the head of each open gate, so the
//! cost of an event does not grow with the number of groups that wait.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::gate::{Gate, Gauge};
use super::order::{self, Ranking};
use super::ranks::Ranks;
use crate::group::{Catalog, Groups};
use crate::ledger::{Change, Changes, Ledger, NodeId};
use crate::model::{Amount, Limit, Name, Payer, Rank, Resources, Time, count};
use crate::place;
use crate::quota::Allowance;

/// With more queues than this behind one gate, their order is kept from one decision to the next.
const FEW_QUEUES: usize = 16;
/// Each shape that has a gauge costs a little whenever room comes free, so one queue gets only so many such gates.
const MAX_SHAPE_GATES: u32 = 512;

/// A group, as the gates know it.
#[derive(Clone)]
pub struct Entrant {
    pub queue: Name,
    pub rank: Rank,
    pub runtime: Option<Duration>,
}

/// The groups behind one gate.
#[derive(Clone, Default)]
pub struct Behind {
    pub by_queue: BTreeMap<Name, Ranks>,
    /// Those that would end by a time limit.
    pub by_runtime: BTreeSet<(Duration, Name, Rank)>,
}

impl Behind {
    /// The queue's group that is to be served first.
    fn first(&self, queue: &Name, catalog: &Catalog, ledger: &Ledger) -> Option<(&Name, &Rank)> {
        let (queue, ranks) = self.by_queue.get_key_value(queue)?;
        Some((queue, order::first_in_queue(queue, ranks.heads(), catalog, ledger)?))
    }
}

/// The order of the queues behind one gate, but for those that have changed since.
#[derive(Clone, Default)]
struct Crowd {
    ranking: Ranking,
    changed: BTreeSet<Name>,
}

/// When a gauge must be read again.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Trigger {
    Room,
    /// Room has come free on a node that may now hold the gauge's shape.
    RoomOnNode,
    RoomIn(Name),
    Pass,
}

fn triggers(gauge: &Gauge) -> Vec<Trigger> {
    match gauge {
        Gauge::Untried | Gauge::Resting => Vec::new(),
        Gauge::Changes(..) => vec![Trigger::Pass],
        Gauge::UrgentChanges(_) => vec![Trigger::Pass, Trigger::Room],
        Gauge::Free(_) => vec![Trigger::Room],
        Gauge::PodsThatFit(..) => vec![Trigger::RoomOnNode],
        Gauge::Headroom(queue, ..) => vec![Trigger::RoomIn(queue.clone())],
    }
}

#[derive(Clone, Default)]
pub struct Gates {
    behind: BTreeMap<Gauge, BTreeMap<Amount, Behind>>,
    by_trigger: BTreeMap<Trigger, BTreeSet<Gauge>>,
    /// Invariant: every gauge with an open gate is here, unless a debt puts it off, or only the `opened` nodes have raised it.
    to_read: BTreeSet<Gauge>,
    /// The nodes on which room has come free since the gauges were last read.
    opened: FixedBitSet,
    /// What each [`Gauge::Changes`] reads.
    published: BTreeMap<Gauge, Amount>,
    crowds: BTreeMap<Gate, Crowd>,
    shape_gates: FxHashMap<Name, u32>,
}

impl Gates {
    /// The gate, or one that opens more often if the queue has too many of its kind.
    pub fn within_limit(&self, gate: Gate, queue: &Name, ledger: &Ledger) -> Gate {
        let is_full = self.shape_gates.get(queue).is_some_and(|gates| *gates >= MAX_SHAPE_GATES);
        match gate.gauge {
            Gauge::PodsThatFit(..) if is_full => Gate::next_change(queue, Change::Any, ledger),
            _ => gate,
        }
    }

    pub fn enter(&mut self, gate: &Gate, Entrant { queue, rank, runtime }: &Entrant) {
        let thresholds = self.behind.entry(gate.gauge.clone()).or_default();
        if thresholds.is_empty() {
            triggers(&gate.gauge)
                .into_iter()
                .for_each(|it| _ = self.by_trigger.entry(it).or_default().insert(gate.gauge.clone()));
        }
        let behind = thresholds.entry(gate.threshold).or_default();
        let ranks = behind.by_queue.entry(queue.clone()).or_default();
        if ranks.all().is_empty() && matches!(gate.gauge, Gauge::PodsThatFit(..)) {
            count(&mut self.shape_gates, queue.clone(), true);
        }
        ranks.insert(rank);
        behind.by_runtime.extend(runtime.map(|runtime| (runtime, queue.clone(), rank.clone())));
        self.crowds.get_mut(gate).into_iter().for_each(|crowd| _ = crowd.changed.insert(queue.clone()));
        if *gate == Gate::UNTRIED {
            self.to_read.insert(Gauge::Untried);
        }
    }

    pub fn leave(&mut self, gate: &Gate, Entrant { queue, rank, runtime }: &Entrant) {
        let Some(thresholds) = self.behind.get_mut(&gate.gauge) else { return };
        let Some(behind) = thresholds.get_mut(&gate.threshold) else { return };
        runtime
            .iter()
            .for_each(|runtime| _ = behind.by_runtime.remove(&(*runtime, queue.clone(), rank.clone())));
        self.crowds.get_mut(gate).into_iter().for_each(|crowd| _ = crowd.changed.insert(queue.clone()));
        if behind.by_queue.get_mut(queue).is_some_and(|ranks| ranks.remove(rank)) {
            behind.by_queue.remove(queue);
            if matches!(gate.gauge, Gauge::PodsThatFit(..)) {
                count(&mut self.shape_gates, queue.clone(), false);
            }
        }
        if behind.by_queue.is_empty() {
            thresholds.remove(&gate.threshold);
            self.crowds.remove(gate);
        }
        if thresholds.is_empty() {
            self.behind.remove(&gate.gauge);
            self.published.remove(&gate.gauge);
            for trigger in triggers(&gate.gauge) {
                if self.by_trigger.get_mut(&trigger).is_some_and(|it| it.remove(&gate.gauge) && it.is_empty())
                {
                    self.by_trigger.remove(&trigger);
                }
            }
        }
    }

    pub fn note(&mut self, changes: &Changes) {
        self.crowds.values_mut().for_each(|crowd| crowd.changed.extend(changes.queues.iter().cloned()));
        if changes.room {
            let triggers = changes.queues.iter().cloned().map(Trigger::RoomIn).chain([Trigger::Room]);
            let triggers = triggers.chain(changes.has_opened_all.then_some(Trigger::RoomOnNode));
            self.opened.union_with(&changes.opened);
            self.to_read.extend(triggers.filter_map(|it| self.by_trigger.get(&it)).flatten().cloned());
        }
    }

    /// Call it when a node or a Queue has changed, and with that every queue's share.
    pub fn forget_turns(&mut self) {
        self.crowds.clear();
    }

    /// Brings the gauges that count changes up to date. Returns whether that has opened a gate.
    pub fn publish_changes(&mut self, overdrawn: &BTreeSet<Name>, ledger: &Ledger) -> bool {
        let mut has_opened = false;
        for gauge in self.by_trigger.get(&Trigger::Pass).into_iter().flatten() {
            let Some(lowest) = self.behind.get(gauge).and_then(|it| it.keys().next()) else { continue };
            let level = match gauge {
                Gauge::Changes(_, change) => {
                    let level = self.published.entry(gauge.clone()).or_default();
                    if *level < *lowest {
                        *level = ledger.count_of(*change).into();
                    }
                    *level
                }
                _ => ledger.version().into(),
            };
            has_opened |=
                *lowest <= level && !is_put_off(gauge, overdrawn) && self.to_read.insert(gauge.clone());
        }
        has_opened
    }

    /// Most room that comes free is reserved again at once, or is too little for the shapes that wait.
    fn note_opened_nodes(&mut self, ledger: &Ledger) {
        let (opened, mut most) = (std::mem::take(&mut self.opened), Resources::default());
        let Some(gauges) = self.by_trigger.get(&Trigger::RoomOnNode).filter(|_| !opened.is_clear()) else {
            return;
        };
        let nodes = opened.ones().filter(|node| ledger.nodes().existing().contains(*node));
        nodes.for_each(|node| most.raise_to(&ledger.nodes().get(NodeId(node)).free));
        let may_have_risen = |gauge: &&Gauge| matches!(gauge, Gauge::PodsThatFit(shape, _) if shape.requests.iter().all(|(it, amount)| most.get(it) >= amount));
        self.to_read.extend(gauges.iter().filter(may_have_risen).cloned());
    }

    /// The first group, in serving order, whose gate is open, with its queue.
    pub fn next(
        &mut self,
        overdrawn: &BTreeSet<Name>,
        groups: &Groups,
        catalog: &Catalog,
        ledger: &mut Ledger,
    ) -> Option<(Name, Rank)> {
        self.note_opened_nodes(ledger);
        let (mut heads, mut crowded) = (Vec::new(), Vec::new());
        self.to_read.retain(|gauge| {
            let Some((gauge, thresholds)) =
                self.behind.get_key_value(gauge).filter(|(it, _)| !is_put_off(it, overdrawn))
            else {
                return false;
            };
            let level = level_of(gauge, thresholds, &self.published, catalog, ledger);
            for (threshold, behind) in thresholds.range(..=level) {
                match behind.by_queue.len() {
                    ..=FEW_QUEUES => heads.extend(
                        behind.by_queue.keys().filter_map(|queue| behind.first(queue, catalog, ledger)),
                    ),
                    _ => crowded.push((Gate { gauge: gauge.clone(), threshold: *threshold }, behind)),
                }
            }
            thresholds.range(..=level).next().is_some()
        });
        if !crowded.is_empty() {
            for (gate, behind) in &crowded {
                let new = || Crowd { changed: behind.by_queue.keys().cloned().collect(), ..Crowd::default() };
                self.crowds.entry(gate.clone()).or_insert_with(new).update(behind, groups, catalog, ledger);
            }
            add_crowds_heads(&mut heads, &crowded, &self.crowds, overdrawn, (catalog, ledger));
        }
        order::first(heads, overdrawn, groups, catalog, ledger)
            .map(|(queue, rank)| (queue.clone(), rank.clone()))
    }

    /// Those behind each gate that the ledger opens as it now is, of the gates that are `of_interest`.
    pub fn open(
        &self,
        of_interest: impl Fn(&Behind) -> bool,
        catalog: &Catalog,
        ledger: &mut Ledger,
    ) -> Vec<&Behind> {
        let mut open = Vec::new();
        for (gauge, thresholds) in self.behind.iter().filter(|(_, it)| it.values().any(&of_interest)) {
            let level = match gauge {
                Gauge::Untried | Gauge::Resting | Gauge::Changes(_, Change::Hardware) => continue,
                // Supposing that room is free is a change too.
                Gauge::Changes(..) | Gauge::UrgentChanges(_) => Amount::MAX,
                _ => level_of(gauge, thresholds, &self.published, catalog, ledger),
            };
            open.extend(thresholds.range(..=level).map(|(_, behind)| behind).filter(|it| of_interest(it)));
        }
        open
    }
}

impl Crowd {
    fn update(&mut self, behind: &Behind, groups: &Groups, catalog: &Catalog, ledger: &Ledger) {
        for queue in std::mem::take(&mut self.changed) {
            match behind.first(&queue, catalog, ledger) {
                Some((_, rank)) => self.ranking.insert(
                    &queue,
                    &order::turn(&queue, rank, groups, catalog, ledger),
                    Time::NEVER,
                    catalog,
                ),
                None => self.ranking.remove(&queue),
            }
        }
    }
}

/// Adds those of the crowded gates' heads that may be the first of all, and any that go before one of the `heads`.
fn add_crowds_heads<'a>(
    heads: &mut Vec<(&'a Name, &'a Rank)>,
    crowded: &[(Gate, &'a Behind)],
    crowds: &BTreeMap<Gate, Crowd>,
    overdrawn: &BTreeSet<Name>,
    (catalog, ledger): (&Catalog, &Ledger),
) {
    // Each queue's best head, with the position of its gate among the crowded ones.
    let mut bests = FxHashMap::<Name, Option<(usize, (&'a Name, &'a Rank))>>::default();
    let mut best_of = |queue: &Name| {
        *bests.entry(queue.clone()).or_insert_with(|| {
            let heads = crowded
                .iter()
                .enumerate()
                .filter_map(|(at, (_, it))| Some((at, it.first(queue, catalog, ledger)?)));
            heads.min_by_key(|(_, (_, rank))| {
                (rank.band(), order::user_share(queue, rank, catalog, ledger), *rank)
            })
        })
    };
    let listed = BTreeSet::from_iter(heads.iter().map(|(queue, _)| *queue).chain(overdrawn).cloned());
    heads.extend(listed.iter().filter_map(|queue| Some(best_of(queue)?.1)));
    for (position, (gate, _)) in crowded.iter().enumerate() {
        for queues in crowds[gate].ranking.lists(catalog, ledger) {
            let mut unlisted = queues.filter(|queue| !listed.contains(*queue)).filter_map(&mut best_of);
            heads.extend(unlisted.find(|(at, _)| *at == position).map(|(_, head)| head));
        }
    }
}

/// A queue that is overdrawn gets no tries that would most likely fail again.
fn is_put_off(gauge: &Gauge, overdrawn: &BTreeSet<Name>) -> bool {
    matches!(gauge, Gauge::Changes(queue, _) | Gauge::UrgentChanges(queue) if overdrawn.contains(queue))
}

fn level_of(
    gauge: &Gauge,
    thresholds: &BTreeMap<Amount, Behind>,
    published: &BTreeMap<Gauge, Amount>,
    catalog: &Catalog,
    ledger: &mut Ledger,
) -> Amount {
    match gauge {
        Gauge::Untried | Gauge::Resting => 0,
        Gauge::Changes(..) => published.get(gauge).copied().unwrap_or(0),
        Gauge::UrgentChanges(_) => ledger.version().into(),
        Gauge::Free(resource) => ledger.unreserved(resource),
        Gauge::PodsThatFit(shape, bookings) => {
            let mut closed = FixedBitSet::new();
            bookings
                .iter()
                .filter_map(|name| catalog.bookings.get(name))
                .for_each(|it| closed.union_with(&it.nodes));
            let highest = thresholds.keys().next_back().copied().unwrap_or(0);
            place::room_outside(&closed, ledger.nodes_mut(), shape, highest as u32).into()
        }
        Gauge::Headroom(queue, limit, meter) => {
            let user = if let Limit::UserQuota(user) = limit { user } else { &Name::default() };
            let allowance =
                Allowance::new(&catalog.queues, Payer { queue, user }, *limit != Limit::Guarantee);
            let own =
                allowance.bounds(ledger, meter).find(|bound| bound.queue == queue && bound.limit == *limit);
            own.map_or(Amount::MAX, |bound| bound.headroom())
        }
    }
}
