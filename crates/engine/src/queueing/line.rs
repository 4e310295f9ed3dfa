//! The groups that wait for room or quota, each in its place and behind a gate.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::budget::{Activity, Budget};
use super::gate::{self, Gate, Gauge};
use super::gates::{Behind, Entrant, Gates};
use super::ranks::Ranks;
use crate::group::{Catalog, Group, Groups};
use crate::ledger::{Change, Changes, Ledger};
use crate::model::{Blocker, GroupId, Name, Rank, Tier};

/// So many of a queue's groups behind each gate are offered reserved room. The first that takes some
/// has the reservations made afresh, and with that the offer.
const OFFERED_PER_GATE: usize = 16;
/// A group behind a shut gate keeps the numbers of its last try. So many at the front of the queues are tried anyway at
/// a refresh, to bring their messages up to date.
const REFRESHED_GROUPS: usize = 32;
/// So many groups are tried at a refresh because the premise of their message has gone.
const CORRECTED_GROUPS: usize = 256;

#[derive(Clone, Default)]
pub struct Line {
    places: FxHashMap<GroupId, (Gate, Entrant)>,
    ranks: BTreeSet<Rank>,
    /// The groups that wait for their minimum.
    by_queue: BTreeMap<Name, Ranks>,
    gates: Gates,
    /// The last queue that a refresh got to. The next goes on from there.
    last_refreshed: Name,
    premises: BTreeMap<GroupId, Premise>,
}

/// What a group's message rests on, and its gate does not watch.
#[derive(Clone)]
enum Premise {
    /// This group has a reservation.
    Reservation(GroupId),
    /// The hardware has changed so many times.
    Hardware(u64),
}

impl Premise {
    fn of(blocker: &Blocker, ledger: &Ledger) -> Option<Self> {
        match blocker {
            Blocker::BehindReservation { holder, .. } => Some(Self::Reservation(holder.clone())),
            Blocker::Quota { never: Some(_), .. } => Some(Self::Hardware(ledger.count_of(Change::Hardware))),
            _ => None,
        }
    }

    fn holds(&self, ledger: &Ledger) -> bool {
        match self {
            Self::Reservation(holder) => ledger.reserved_for(holder).next().is_some(),
            Self::Hardware(changes) => ledger.count_of(Change::Hardware) == *changes,
        }
    }
}

impl Line {
    /// Puts the group in its place, to be tried, or takes it out of line if it has nothing to ask of the ledger.
    pub fn update(&mut self, group: &Group) {
        self.leave(group.id());
        let Some(rank) = group.any_demand().map(|demand| demand.rank.clone()) else { return };
        let (queue, runtime) = (group.queue().clone(), group.demand().and_then(|demand| demand.runtime()));
        self.ranks.insert(rank.clone());
        if rank.tier != Tier::Extra {
            self.by_queue.entry(queue.clone()).or_default().insert(&rank);
        }
        let entrant = Entrant { queue, rank, runtime };
        self.gates.enter(&Gate::UNTRIED, &entrant);
        self.places.insert(group.id().clone(), (Gate::UNTRIED, entrant));
    }

    pub fn leave(&mut self, group: &GroupId) {
        let Some((gate, entrant)) = self.places.remove(group) else { return };
        self.gates.leave(&gate, &entrant);
        self.premises.remove(group);
        let Entrant { queue, rank, .. } = entrant;
        self.ranks.remove(&rank);
        if self.by_queue.get_mut(&queue).is_some_and(|ranks| ranks.remove(&rank)) {
            self.by_queue.remove(&queue);
        }
    }

    /// Has the group tried again, whatever its gate says.
    pub fn reopen(&mut self, group: &GroupId) {
        self.wait_at(group, Gate::UNTRIED);
    }

    pub fn reopen_all(&mut self) {
        Vec::from_iter(self.groups().cloned()).iter().for_each(|group| self.reopen(group));
    }

    /// Has the first groups tried for their messages' sake. The queues take turns, so that none can use up the refresh.
    pub fn reopen_front(&mut self, budget: &Budget) {
        let is_worth_it = |group: &&GroupId| {
            let (gate, Entrant { queue, .. }) = &self.places[*group];
            !matches!(gate.gauge, Gauge::Untried | Gauge::Resting | Gauge::Changes(_, Change::Hardware))
                && !budget.is_overdrawn(Activity::Trying, queue)
        };
        let last = self.last_refreshed.clone();
        let later = self.by_queue.range::<Name, _>(&last..).filter(|(queue, _)| **queue != last);
        let queues =
            Vec::from_iter(later.chain(self.by_queue.range::<Name, _>(..=&last)).take(REFRESHED_GROUPS));
        let fronts = queues.iter().flat_map(|(_, ranks)| {
            ranks.all().iter().map(|it| &it.group).take(REFRESHED_GROUPS).filter(is_worth_it).enumerate()
        });
        let mut fronts = Vec::from_iter(
            fronts.chain(self.further().take(REFRESHED_GROUPS).filter(is_worth_it).enumerate()),
        );
        fronts.sort_by_key(|(position, _)| *position);
        let due =
            Vec::from_iter(fronts.into_iter().take(REFRESHED_GROUPS + 1).map(|(_, group)| group.clone()));
        self.last_refreshed = queues.last().map(|(queue, _)| (*queue).clone()).unwrap_or_default();
        due.iter().for_each(|group| self.reopen(group));
    }

    /// Has groups tried whose message has lost its premise. Returns whether more are left.
    pub fn reopen_mistold(&mut self, budget: &Budget, ledger: &Ledger) -> bool {
        let mistold = self.premises.iter().filter(|(_, premise)| !premise.holds(ledger));
        let mistold = Vec::from_iter(mistold.map(|(group, _)| group.clone()));
        let has_paid =
            |group: &&GroupId| !budget.is_overdrawn(Activity::Trying, &self.places[*group].1.queue);
        let due = Vec::from_iter(mistold.iter().filter(has_paid).take(CORRECTED_GROUPS));
        for group in &due {
            self.premises.remove(*group);
            self.reopen(group);
        }
        due.len() < mistold.len()
    }

    /// Puts a group whose try has just failed behind the gate that it must wait at.
    pub fn note_failed_try(&mut self, group: &Group, catalog: &Catalog, ledger: &mut Ledger) {
        let gate = if group.is_too_costly() { Gate::RESTING } else { gate::gate_for(group, catalog, ledger) };
        self.wait_at(group.id(), self.gates.within_limit(gate, group.queue(), ledger));
        let blocker = group.blocker().filter(|_| self.places.contains_key(group.id()));
        _ = match blocker.and_then(|it| Premise::of(it, ledger)) {
            Some(premise) => self.premises.insert(group.id().clone(), premise),
            None => self.premises.remove(group.id()),
        };
    }

    /// Has a group that rests tried again once the ledger has reached this version, and its queue has paid.
    pub fn end_rest(&mut self, group: &GroupId, version: u64) {
        if let Some((_, entrant)) = self.places.get(group).filter(|(gate, _)| *gate == Gate::RESTING) {
            self.wait_at(
                group,
                Gate { gauge: Gauge::Changes(entrant.queue.clone(), Change::Any), threshold: version.into() },
            );
        }
    }

    fn wait_at(&mut self, group: &GroupId, new: Gate) {
        let Some((gate, entrant)) = self.places.get_mut(group) else { return };
        self.gates.leave(gate, entrant);
        self.gates.enter(&new, entrant);
        *gate = new;
    }

    /// The groups that wait for their minimum ahead of this rank in the queue.
    pub fn ahead_of<'a>(
        &'a self,
        queue: &Name,
        rank: &'a Rank,
    ) -> impl Iterator<Item = &'a GroupId> + use<'a> {
        self.by_queue
            .get(queue)
            .into_iter()
            .flat_map(move |ranks| ranks.ahead_of(rank))
            .map(|rank| &rank.group)
    }

    /// Has the first groups tried that are ahead of one of the given ranks in its queue, and whose gates the ledger opens.
    pub fn reopen_ahead_of(&mut self, last: &[(&Name, &Rank)], catalog: &Catalog, ledger: &mut Ledger) {
        let ahead = |behind: &Behind| {
            let ranks =
                last.iter().filter_map(|(queue, last)| Some(behind.by_queue.get(*queue)?.ahead_of(last)));
            Vec::from_iter(
                ranks.flat_map(|ranks| ranks.take(OFFERED_PER_GATE)).map(|rank| rank.group.clone()),
            )
        };
        let open = self.gates.open(|behind| !ahead(behind).is_empty(), catalog, ledger);
        Vec::from_iter(open.into_iter().flat_map(ahead)).iter().for_each(|group| self.reopen(group));
    }

    /// Has the first groups tried whose time limit is within the window, and that may fit in the ledger.
    pub fn reopen_backfill(
        &mut self,
        window: Duration,
        budget: &Budget,
        groups: &Groups,
        catalog: &Catalog,
        ledger: &mut Ledger,
    ) {
        let has_short =
            |behind: &Behind| behind.by_runtime.first().is_some_and(|(runtime, ..)| *runtime <= window);
        let mut due = Vec::new();
        for behind in self.gates.open(has_short, catalog, ledger) {
            let short = behind.by_runtime.iter().take_while(|(runtime, ..)| *runtime <= window);
            let mut short = Vec::from_iter(short.map(|(_, queue, rank)| (queue, rank)));
            short.retain(|(queue, _)| !budget.is_overdrawn(Activity::Trying, queue));
            short.sort_unstable();
            for of_queue in short.chunk_by(|a, b| a.0 == b.0) {
                let may_fit = |group: &&Group| {
                    group
                        .demand()
                        .is_some_and(|demand| gate::shut_gate(group, demand, catalog, ledger).is_none())
                };
                let groups = of_queue.iter().filter_map(|(_, rank)| groups.get(&rank.group)).map(Box::as_ref);
                due.extend(groups.filter(may_fit).take(OFFERED_PER_GATE).map(Group::id));
            }
        }
        due.into_iter().for_each(|group| self.reopen(group));
    }

    /// Each group that waits for its minimum, with its place in its queue, from 1.
    pub fn positions(&self, catalog: &Catalog, ledger: &Ledger) -> impl Iterator<Item = (&GroupId, u32)> {
        let in_order = self.by_queue.iter().map(|(queue, ranks)| ranks.in_order(queue, catalog, ledger));
        in_order.flat_map(|ranks| ranks.into_iter().map(|rank| &rank.group).zip(1..))
    }

    /// The groups that wait for their minimum.
    pub fn minimums(&self) -> impl Iterator<Item = &GroupId> {
        self.ranks.iter().take_while(|rank| rank.tier != Tier::Extra).map(|rank| &rank.group)
    }

    /// The groups that wait only for members beyond their minimum.
    fn further(&self) -> impl Iterator<Item = &GroupId> {
        self.ranks.iter().rev().take_while(|rank| rank.tier == Tier::Extra).map(|rank| &rank.group)
    }

    /// The group's place in its queue, if it is one of the last few, as a new group is where users take no turns.
    pub fn position_near_end(&self, group: &GroupId) -> Option<u32> {
        let (_, entrant) = self.places.get(group).filter(|(_, entrant)| entrant.rank.user.is_none())?;
        let ranks = self.by_queue.get(&entrant.queue)?.all();
        let behind = ranks.iter().rev().take(1024).position(|rank| rank.group == *group)?;
        Some((ranks.len() - behind) as u32)
    }

    /// The groups by tier, priority and age, whatever their queue.
    pub fn groups(&self) -> impl Iterator<Item = &GroupId> {
        self.ranks.iter().map(|rank| &rank.group)
    }

    pub fn note(&mut self, changes: &Changes) {
        self.gates.note(changes);
    }

    /// Call it when a node or a Queue has changed, and with that every queue's share.
    pub fn forget_turns(&mut self) {
        self.gates.forget_turns();
    }

    /// Opens the gates of groups that wait for a change. Returns whether there are any.
    ///
    /// The caller does so once per pass over the line. Were it done at each admission, these
    /// groups could keep all behind them from being tried.
    pub fn publish_changes(&mut self, budget: &Budget, ledger: &Ledger) -> bool {
        self.gates.publish_changes(budget.overdrawn(Activity::Trying), ledger)
    }

    /// The first group, in serving order, whose gate is open, with its queue.
    pub fn next(
        &mut self,
        budget: &Budget,
        groups: &Groups,
        catalog: &Catalog,
        ledger: &mut Ledger,
    ) -> Option<(Name, Rank)> {
        self.gates.next(budget.overdrawn(Activity::Trying), groups, catalog, ledger)
    }
}
