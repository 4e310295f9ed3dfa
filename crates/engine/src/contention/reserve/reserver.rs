//! All state behind the reservations, and when a round is due.

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::contenders::{Class, Contenders};
use super::roster::Roster;
use super::round::{Made, Reservation, Round};
use super::setbacks::Setbacks;
use super::standing::{self, StandingHolds};
use super::upkeep::Upkeep;
use crate::admission::never_fits;
use crate::contention::earmark::Earmark;
use crate::group::{Catalog, Group, Groups, MemberState, World};
use crate::ledger::{Change, Changes, ChargeId, Ledger};
use crate::model::{Bill, GroupId, Name, Rank, RunRecord, Seniority, Time};
use crate::queueing::Line;
use crate::queueing::budget::{Activity, Budget, OVERDRAFT};

/// What a group that proves hopeless costs its queue, besides the work that is counted.
const WORK_PER_HOPELESS: u64 = 256;

#[derive(Clone, Default)]
pub struct Reserver {
    contenders: Contenders,
    roster: Roster,
    /// In the order of their places.
    reservations: Vec<Reservation>,
    /// The reservations whose turn went to a group that proved unable to fit. The next round goes on from them.
    interrupted: Vec<Reservation>,
    seniority: FxHashMap<GroupId, Seniority>,
    setbacks: Setbacks,
    upkeep: Upkeep,
    /// Set only from when holds are released until the round that follows.
    standing: StandingHolds,
    /// What each group's last reservation of nodes would have cost it, until its next review.
    found_bills: FxHashMap<GroupId, Bill>,
    /// When each running group with a time limit ends, by time and by group.
    ends: BTreeSet<(Time, GroupId)>,
    end_of: FxHashMap<GroupId, Time>,
    /// The nodes that have changed since the last round.
    touched: FixedBitSet,
    has_room_moved: bool,
    have_shares_drifted: bool,
    /// Groups were blocked under the last leader, so this one reserves before it tries anyone.
    inherits_contention: bool,
    is_stale: bool,
}

impl Reserver {
    /// Whether a round is due before any group is tried.
    pub fn is_stale(&self) -> bool {
        self.is_stale
    }

    pub fn invalidate(&mut self) {
        self.is_stale = true;
    }

    /// A group has started, and the reservations that were open to it have been released.
    pub fn note_admission_over_reservations(&mut self) {
        (self.has_room_moved, self.is_stale) = (true, true);
    }

    pub fn note(&mut self, changes: &Changes) {
        changes.queues.iter().for_each(|queue| self.roster.note_change(queue));
        self.upkeep.note(&changes.nodes, &changes.filled);
        if changes.is_external {
            self.touched.union_with(&changes.nodes);
            self.has_room_moved |= changes.has_freed_room;
            self.is_stale |= !self.contenders.is_empty() || !self.reservations.is_empty();
        }
    }

    /// Call it when a node or a Queue has changed, and with that every queue's share.
    pub fn forget_turns(&mut self) {
        self.roster.wake_all();
    }

    /// Call it after each review. What the group asks for may have changed, so whether it could fit is judged again.
    pub fn note_review(&mut self, group: &Group, catalog: &Catalog, ledger: &Ledger) {
        let id = group.id();
        self.upkeep.forget(id);
        if self.end_of.get(id) != group.ends().as_ref() {
            let old = self.end_of.remove(id);
            old.into_iter().for_each(|end| _ = self.ends.remove(&(end, id.clone())));
            self.end_of.extend(group.ends().map(|end| (id.clone(), end)));
            self.ends.extend(group.ends().map(|end| (end, id.clone())));
            if !self.upkeep.is_empty() {
                let pods = group
                    .members()
                    .pods(MemberState::is_placed)
                    .filter_map(|it| catalog.charge_of(it, ledger));
                let charges = pods.chain(ledger.held_for(id).map(|(_, charge, _)| charge));
                self.upkeep.note(&charges.filter_map(|it| Some(it.node?.0)).collect(), &FixedBitSet::new());
            }
            // A gang that is being admitted takes no reserved room, or else has had the reservations released.
            self.is_stale |= group.ends().is_some() && (old.is_some() || !group.is_being_admitted());
        }
        self.found_bills.remove(id);
        if group.minimum_demand().is_none() {
            self.seniority.remove(id);
            self.setbacks.forget(id);
        }
        if let Some(own) = self.reservations.iter_mut().find(|it| it.rank.group == *id) {
            (own.could_fit_at, self.is_stale) = (None, true);
        }
        self.enlist(group, catalog);
        self.is_stale |= self.contenders.list(id);
    }

    /// Call it after each try that failed.
    pub fn note_try(&mut self, group: &Group, catalog: &Catalog, ledger: &Ledger) {
        if !group.never_fits() {
            return self.enlist(group, catalog);
        }
        // It is listed only to be parked, which changes no first unless it had been one.
        let was_first = self.contenders.put(group.id(), None);
        self.contenders.put(group.id(), Class::and_rank_of(group, catalog));
        self.contenders.park(group.id(), Change::Hardware, ledger);
        self.is_stale |= was_first;
    }

    fn enlist(&mut self, group: &Group, catalog: &Catalog) {
        // While nobody is blocked, new groups go straight to their try.
        let contends = group.blocker().is_some() || !self.contenders.is_empty() || self.inherits_contention;
        self.is_stale |=
            self.contenders.put(group.id(), if contends { Class::and_rank_of(group, catalog) } else { None });
    }

    /// A queue's turn has gone to a group of this rank. Any older one of the queue that is blocked keeps a claim to
    /// it, or younger groups on other hardware could use up all the queue's turns.
    pub fn note_overtaking(&mut self, queue: &Name, started: &Rank, now: Time) -> Vec<GroupId> {
        let overtaken = self.contenders.firsts_of(queue).filter(|(_, rank)| rank.is_ahead_of(started));
        let overtaken = Vec::from_iter(overtaken.map(|(_, rank)| rank.group.clone()));
        overtaken.iter().for_each(|id| self.give_seniority(id, now));
        overtaken
    }

    /// From now on the group does not yield to a queue or a user with a smaller share.
    pub fn give_seniority(&mut self, group: &GroupId, now: Time) {
        self.seniority.entry(group.clone()).or_default().since.get_or_insert(now);
    }

    /// Time has moved the shares of these queues, and of their users.
    pub fn note_drift(&mut self, queues: &BTreeSet<Name>) {
        queues.iter().for_each(|queue| self.roster.note_change(queue));
        self.have_shares_drifted = true;
    }

    /// Takes up what an earlier leader stored.
    pub fn restore(&mut self, group: &GroupId, record: &RunRecord) {
        self.inherits_contention |= record.seniority != Seniority::default() || record.preempted_at.is_some();
        self.seniority.insert(group.clone(), record.seniority);
    }

    pub fn seniority(&self, group: &GroupId) -> Seniority {
        self.seniority.get(group).copied().unwrap_or_default()
    }

    pub fn earmark(&self, group: &GroupId) -> Option<&Earmark> {
        self.reservations.iter().find(|it| it.rank.group == *group).map(|it| &it.found.earmark)
    }

    pub fn holders(&self) -> impl Iterator<Item = &GroupId> {
        self.reservations.iter().map(|it| &it.rank.group)
    }

    /// The holders that may fit now. A holder may also use what is reserved behind it, and what those ahead leave.
    pub fn holders_to_try(&self, has_claimants: bool) -> impl Iterator<Item = &GroupId> {
        let has_rivals = has_claimants || self.reservations.len() > 1;
        let due = self
            .reservations
            .iter()
            .filter(move |it| it.is_worth_a_try || (has_rivals && !it.found.earmark.slots.is_empty()));
        due.map(|it| &it.rank.group)
    }

    /// Gives some of the groups that could never have fitted another chance, if the cluster has changed.
    pub fn unpark(&mut self, budget: &Budget, ledger: &Ledger) {
        self.is_stale |= self.contenders.unpark(budget.overdrawn(Activity::Reserving), ledger);
    }

    pub fn has_any_to_unpark(&self, ledger: &Ledger) -> bool {
        self.contenders.may_have_due(ledger)
    }

    /// Gives this group another chance, if it is due one. Returns whether it was.
    pub fn unpark_group(&mut self, group: &GroupId, ledger: &Ledger) -> bool {
        let is_due = self.contenders.is_due(group, ledger);
        self.is_stale |= is_due && self.contenders.list(group);
        is_due
    }

    /// Releases the holds that may have to change. Call [`Reserver::note`] first.
    pub fn release_outdated_holds(&mut self, ledger: &mut Ledger) {
        for Reservation { rank: Rank { group, .. }, found, holds, could_fit_at, .. } in &mut self.reservations
        {
            let left = ledger.reserved_for(group).count();
            // A reservation that has lost its holds has had to yield to a claimant, and must find other room.
            could_fit_at.take_if(|_| left == 0);
            let unchanged = (left == *holds).then(|| self.upkeep.unchanged_nodes(group, found, ledger));
            self.standing.keep_only(group, unchanged.unwrap_or_default(), ledger);
        }
    }

    pub fn release_other_holds(&mut self, ledger: &mut Ledger) {
        self.standing.release(ledger);
    }

    /// Call [`Reserver::release_outdated_holds`] first. `claimed` are the nodes that claimants are to have.
    pub fn reserve_afresh(
        &mut self,
        claimed: FixedBitSet,
        groups: &Groups,
        budget: &mut Budget,
        world: &mut World,
    ) {
        self.contenders.take_changed().iter().for_each(|queue| self.roster.wake(queue));
        let queues = self.roster.call(
            |queue| self.contenders.firsts_of(queue).next().is_some(),
            world.catalog(),
            world.ledger(),
        );
        queues.iter().for_each(|queue| self.park_those_that_never_fit(queue, groups, budget, world));
        self.contenders.take_changed();

        let before = world.ledger().work().total();
        let ((ledger, catalog), mut old) = (world.split(), std::mem::take(&mut self.reservations));
        old.append(&mut self.interrupted);
        let mut round = Round {
            groups,
            catalog,
            ledger,
            ends: &self.ends,
            old: &old,
            standing: std::mem::take(&mut self.standing),
            upkeep: &mut self.upkeep,
            touched: std::mem::take(&mut self.touched),
            has_room_moved: std::mem::take(&mut self.has_room_moved),
            have_shares_drifted: std::mem::take(&mut self.have_shares_drifted),
            claimed,
            spoken_for: FixedBitSet::new(),
            seniority: &mut self.seniority,
            setbacks: &mut self.setbacks,
            found_bills: &mut self.found_bills,
            budget,
            result: Made::default(),
        };
        round.reserve_for_firsts(&queues, &self.contenders, &mut self.roster);
        let Made { reservations, hopeless, .. } = round.result;
        // A hopeless group has cost everyone this round, as it must be followed by another.
        let wasted = WORK_PER_HOPELESS + (ledger.work().total() - before) / hopeless.len().max(1) as u64;
        for group in hopeless.iter().filter_map(|id| groups.get(id)) {
            self.contenders.park(group.id(), Change::Capacity, ledger);
            budget.charge(Activity::Reserving, group.queue(), wasted, catalog.now);
        }
        self.inherits_contention = false;
        self.upkeep.forget_oldest(|group| ledger.reserved_for(group).next().is_some());
        if !hopeless.is_empty() {
            old.retain(|old| reservations.iter().all(|new| new.class != old.class));
            self.interrupted = old;
        }
        // The next groups of those classes now have their turn.
        (self.reservations, self.is_stale) =
            (reservations, !hopeless.is_empty() || self.roster.has_any_due());
    }

    /// Counting is far cheaper than a round, so the queue's new firsts are judged by that before one.
    fn park_those_that_never_fit(
        &mut self,
        queue: &Name,
        groups: &Groups,
        budget: &mut Budget,
        world: &mut World,
    ) {
        let (ledger, catalog) = world.split();
        while !budget.is_overdrawn(Activity::Reserving, queue)
            && let Some(id) = self.contenders.take_unchecked(queue)
        {
            let before = ledger.work().total();
            ledger.work().begin_search(OVERDRAFT);
            let never = groups.get(&id).and_then(|group| never_fits(group, catalog, ledger));
            ledger.work().end_search();
            if never.is_some() {
                self.contenders.park(&id, Change::Hardware, ledger);
                let work = WORK_PER_HOPELESS + ledger.work().total() - before;
                budget.charge(Activity::Reserving, queue, work, catalog.now);
            }
        }
    }

    /// Has the groups tried that may use reserved room. Their gates cannot tell, as reserved room is not free.
    pub fn offer(&self, line: &mut Line, groups: &Groups, budget: &Budget, world: &mut World) {
        self.offer_as_backfill(line, groups, budget, world);
        self.offer_to_those_ahead(line, budget, world);
    }

    fn offer_as_backfill(&self, line: &mut Line, groups: &Groups, budget: &Budget, world: &mut World) {
        let (ledger, catalog) = world.split();
        let Some(latest) = self.reservations.iter().filter_map(|it| it.found.earmark.start).max() else {
            return;
        };
        let lent = holds_of(self.reservations.iter().filter(|it| it.found.earmark.start.is_some()), ledger);
        ledger.suppose(|ledger| {
            ledger.release_all(&lent);
            line.reopen_backfill(latest.since(catalog.now), budget, groups, catalog, ledger);
        });
    }

    /// Only the first of each class reserves, so a group may be ahead of a holder in its queue and have no reservation.
    fn offer_to_those_ahead(&self, line: &mut Line, budget: &Budget, world: &mut World) {
        let (ledger, catalog) = world.split();
        let is_outranked = |it: &&Reservation| {
            !budget.is_overdrawn(Activity::Trying, &it.class.queue)
                && line
                    .ahead_of(&it.class.queue, &it.rank)
                    .any(|other| ledger.reserved_for(other).next().is_none())
        };
        let mut outranked = Vec::from_iter(self.reservations.iter().filter(is_outranked));
        if outranked.is_empty() {
            return;
        }
        outranked.sort_by_key(|it| &it.rank);
        let last =
            BTreeMap::from_iter(outranked.iter().map(|it| ((&it.class.queue, &it.rank.user), &it.rank)));
        let last = Vec::from_iter(last.into_iter().map(|((queue, _), rank)| (queue, rank)));
        let holds = holds_of(outranked.into_iter(), ledger);
        ledger.suppose(|ledger| {
            ledger.release_all(&holds);
            line.reopen_ahead_of(&last, catalog, ledger);
        });
    }
}

fn holds_of<'a>(reservations: impl Iterator<Item = &'a Reservation>, ledger: &Ledger) -> Vec<ChargeId> {
    reservations.flat_map(|it| standing::holds_of(&it.rank.group, ledger, |_| true)).collect()
}
