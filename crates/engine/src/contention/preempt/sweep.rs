//! Offers a plan to each blocked group that may evict. Queues take turns, each with its groups in their order.
//!
//! Invariant: a queue that overdraws its work keeps its place among its own groups, and resumes there once it has paid.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::hopefuls::{Hopefuls, Kind};
use super::index::VictimIndex;
use crate::admission::may_be_owed;
use crate::group::{Group, Groups, MemberState, World, spares};
use crate::model::{Name, Rank};
use crate::queueing::budget::{Activity, Budget};
use crate::queueing::order;
use crate::quota::guarantee;

#[derive(Clone, Default)]
pub struct Sweep {
    /// The next group of each kind, by queue.
    due: BTreeMap<Name, Due>,
    /// The queues that have groups due, and are not waiting to have paid.
    turns: VecDeque<Name>,
    /// The queues that were reclaimable, or above their guarantee, when it began. One that will borrow only once its
    /// own claimants have started does not borrow yet.
    pub borrowers: BTreeSet<Name>,
}

#[derive(Clone, Default)]
struct Due {
    now: BTreeMap<Rank, Kind>,
    /// What later sweeps have found while those were put off.
    afterwards: BTreeMap<Rank, Kind>,
}

/// A group whose turn has come.
pub struct Offer {
    pub queue: Name,
    kind: Kind,
    pub rank: Rank,
}

impl Sweep {
    pub fn begin(
        &mut self,
        hopefuls: &Hopefuls,
        index: &VictimIndex,
        groups: &Groups,
        budget: &Budget,
        world: &World,
    ) {
        let (queues, ledger) = (&world.catalog().queues, world.ledger());
        let lowest = LazyCell::new(|| index.lowest_priorities(groups));
        let lenders =
            BTreeSet::from_iter(ledger.spare_holders().filter_map(|id| Some(groups.get(id)?.queue())));
        for (queue, firsts) in hopefuls.firsts() {
            let preempts = queues.get(queue).is_some_and(|queue| queue.preempts);
            if !preempts && !queues.has_guarantee(queue) && !lenders.contains(queue) {
                continue;
            }
            let has_prospects = |(rank, _): &(Rank, Kind)| {
                (preempts && lowest.get(queue).is_some_and(|lowest| *lowest < rank.priority.0))
                    || ledger.spares_of(&rank.group).next().is_some()
                    || groups.get(&rank.group).is_some_and(|it| may_be_owed(it, world.catalog(), ledger))
            };
            self.due.entry(queue.clone()).or_default().afterwards = firsts.filter(has_prospects).collect();
        }
        self.resume(budget);
        if !self.due.is_empty() {
            let borrows =
                |name: &Name, spec| !guarantee::borrowed(queues, spec, ledger.used(name)).is_empty();
            let borrowers = queues.specs.iter().filter(|(name, it)| it.reclaimable || borrows(name, it));
            self.borrowers = borrowers.map(|(name, _)| name.clone()).collect();
        }
    }

    /// Gives a turn to each queue that has groups due and is not overdrawn, the one with the oldest first.
    pub fn resume(&mut self, budget: &Budget) {
        self.due.retain(|_, due| due.first().is_some());
        let paid = self.due.iter().filter(|(queue, _)| !budget.is_overdrawn(Activity::Planning, queue));
        let by_age =
            BTreeSet::from_iter(paid.filter_map(|(queue, due)| Some((due.first()?.queued_at, queue))));
        self.turns = by_age.into_iter().map(|(_, queue)| queue.clone()).collect();
    }

    pub fn is_under_way(&self) -> bool {
        !self.turns.is_empty()
    }

    pub fn next(&mut self, budget: &Budget, world: &World) -> Option<Offer> {
        loop {
            let queue = self.turns.pop_front()?;
            if !budget.is_overdrawn(Activity::Planning, &queue)
                && let Some((rank, kind)) = self.due.get_mut(&queue).and_then(|due| due.pop(&queue, world))
            {
                self.turns.push_back(queue.clone());
                return Some(Offer { queue, kind, rank });
            }
        }
    }

    /// The group has not shown that its kind has no plan, so the next of them is due.
    pub fn pass_on(&mut self, Offer { queue, kind, rank }: &Offer, hopefuls: &Hopefuls) {
        if let Some((due, next)) = self.due.get_mut(queue).zip(hopefuls.after(queue, *kind, rank)) {
            due.now.insert(next.clone(), *kind);
        }
    }
}

impl Due {
    fn first(&self) -> Option<&Rank> {
        self.now.keys().chain(self.afterwards.keys()).next()
    }

    fn pop(&mut self, queue: &Name, world: &World) -> Option<(Rank, Kind)> {
        if self.now.is_empty() {
            std::mem::swap(&mut self.now, &mut self.afterwards);
        }
        let first = order::first_in_queue(queue, self.now.keys(), world.catalog(), world.ledger())?.clone();
        self.now.remove_entry(&first)
    }
}

/// An admission that has failed might fail again, and its victims would have gone in vain.
pub fn may_evict(group: &Group, world: &World) -> bool {
    let backoffs = &world.ledger().storage().backoffs;
    let pods = group.members().pods(MemberState::is_waiting).filter_map(|uid| world.catalog().pod(uid));
    let has_failed_claim =
        || pods.flat_map(|pod| pod.identity.claims()).any(|claim| backoffs.has_failed(&claim));
    group
        .any_demand()
        .is_some_and(|demand| demand.may_preempt || spares::may_take_back(group, demand, world.ledger()))
        && (group.blocker().is_some() || group.demand().is_none())
        && !group.is_cut()
        && !group.is_backing_off()
        && (backoffs.is_empty() || !has_failed_claim())
}
