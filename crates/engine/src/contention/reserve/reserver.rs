//! All state behind the reservations, and when they must be made afresh.

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::contenders::{Class, Contenders};
use super::round::{Made, Reservation, Round};
use crate::contention::earmark::Earmark;
use crate::group::{Group, Groups, World};
use crate::ledger::{Changes, ChargeId, Ledger, Purpose};
use crate::model::{GroupId, Name, Rank, RunRecord, Seniority, Time};
use crate::queueing::{Line, gate};

/// So many groups that could never fit are judged again at a time, once the cluster has changed.
const UNPARKED_AT_ONCE: usize = 64;

#[derive(Clone, Default)]
pub struct Reserver {
    contenders: Contenders,
    /// In the order of their places.
    reservations: Vec<Reservation>,
    /// The reservations whose turn went to a group that proved unable to fit. The next round goes on from them.
    interrupted: Vec<Reservation>,
    seniority: FxHashMap<GroupId, Seniority>,
    /// When each running group with a time limit ends, by time and by group.
    ends: BTreeSet<(Time, GroupId)>,
    end_of: FxHashMap<GroupId, Time>,
    /// The nodes that have changed since the last round.
    touched: FixedBitSet,
    has_room_moved: bool,
    /// Groups were blocked under the last leader, so this one reserves before it tries anyone.
    inherits_contention: bool,
    is_stale: bool,
}

impl Reserver {
    /// Whether the reservations must be made afresh before any group is tried.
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

    /// Something other than a placement has changed some nodes, or what the rules read.
    pub fn note_external_change(&mut self, changes: &Changes) {
        self.touched.union_with(&changes.nodes);
        self.has_room_moved |= changes.has_freed_room;
        self.is_stale |= self.contenders.firsts().next().is_some() || !self.reservations.is_empty();
    }

    /// Call it after each review. What the group asks for may have changed, so whether it could fit is judged again.
    pub fn note_review(&mut self, group: &Group) {
        let id = group.id();
        if self.end_of.get(id) != group.ends().as_ref() {
            let old = self.end_of.remove(id);
            old.into_iter().for_each(|end| _ = self.ends.remove(&(end, id.clone())));
            self.end_of.extend(group.ends().map(|end| (id.clone(), end)));
            self.ends.extend(group.ends().map(|end| (end, id.clone())));
            // A gang that is being admitted takes no reserved room, or else has had the reservations released.
            self.is_stale |= group.ends().is_some() && (old.is_some() || !group.is_being_admitted());
        }
        if group.minimum_demand().is_none() {
            self.seniority.remove(id);
        }
        if let Some(own) = self.reservations.iter_mut().find(|it| it.rank.group == *id) {
            (own.could_fit_at, self.is_stale) = (None, true);
        }
        self.note_try(group);
        self.is_stale |= self.contenders.list(id);
    }

    /// Call it after each try that failed.
    pub fn note_try(&mut self, group: &Group) {
        // While nobody is blocked, new groups go straight to their try.
        let contends = group.blocker().is_some()
            || self.contenders.firsts().next().is_some()
            || self.inherits_contention;
        self.is_stale |=
            self.contenders.put(group.id(), if contends { Class::and_rank_of(group) } else { None });
    }

    /// A queue's turn has gone to a group of this rank. Any older one of the queue that is blocked keeps a claim to
    /// it, or younger groups on other hardware could use up all the queue's turns.
    pub fn note_overtaking(&mut self, queue: &Name, started: &Rank, now: Time) -> Vec<GroupId> {
        let overtaken =
            self.contenders.firsts().filter(|(class, rank)| class.queue == *queue && *rank < started);
        let overtaken = Vec::from_iter(overtaken.map(|(_, rank)| rank.group.clone()));
        overtaken
            .iter()
            .for_each(|id| _ = self.seniority.entry(id.clone()).or_default().since.get_or_insert(now));
        overtaken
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
    pub fn unpark(&mut self, ledger: &Ledger) {
        self.is_stale |= self.contenders.unpark(ledger.epoch(), UNPARKED_AT_ONCE);
    }

    pub fn has_any_to_unpark(&self, ledger: &Ledger) -> bool {
        self.contenders.has_parked_before(ledger.epoch())
    }

    /// Gives this group another chance, if it is due one. Returns whether it was.
    pub fn unpark_group(&mut self, group: &GroupId, ledger: &Ledger) -> bool {
        let is_due = self.contenders.was_parked_before(group, ledger.epoch());
        self.is_stale |= is_due && self.contenders.list(group);
        is_due
    }

    pub fn release_holds(&mut self, ledger: &mut Ledger) {
        // A reservation that has lost its holds has had to yield to a claimant, and must find other room.
        let displaced =
            self.reservations.iter_mut().filter(|it| ledger.reserved_for(&it.rank.group).next().is_none());
        displaced.for_each(|it| it.could_fit_at = None);
        ledger.release_all(&holds_of(self.reservations.iter(), ledger));
    }

    /// Call [`Reserver::release_holds`] first. `claimed` are the nodes that claimants are to have.
    pub fn reserve_afresh(&mut self, claimed: FixedBitSet, groups: &Groups, world: &mut World) {
        let ((ledger, catalog), mut old) = (world.split(), std::mem::take(&mut self.reservations));
        old.append(&mut self.interrupted);
        let mut round = Round {
            groups,
            catalog,
            ledger,
            ends: &self.ends,
            old: &old,
            touched: std::mem::take(&mut self.touched),
            has_room_moved: std::mem::take(&mut self.has_room_moved),
            claimed,
            spoken_for: FixedBitSet::new(),
            seniority: &mut self.seniority,
            result: Made::default(),
        };
        round.reserve_for_firsts(&self.contenders);
        let Made { reservations, hopeless, .. } = round.result;
        hopeless.iter().for_each(|group| self.contenders.park(group, ledger.epoch()));
        self.inherits_contention = false;
        if !hopeless.is_empty() {
            old.retain(|old| reservations.iter().all(|new| new.class != old.class));
            self.interrupted = old;
        }
        // The next groups of those classes now have their turn.
        (self.reservations, self.is_stale) = (reservations, !hopeless.is_empty());
    }

    /// Has the groups tried that may use reserved room. Their gates cannot tell, as reserved room is not free.
    pub fn offer(&self, line: &mut Line, groups: &Groups, world: &mut World) {
        self.offer_as_backfill(line, groups, world);
        self.offer_to_those_ahead(line, world);
    }

    fn offer_as_backfill(&self, line: &mut Line, groups: &Groups, world: &mut World) {
        let (ledger, catalog) = world.split();
        let Some(latest) = self.reservations.iter().filter_map(|it| it.found.earmark.start).max() else {
            return;
        };
        let short =
            Vec::from_iter(line.ending_within(latest.since(catalog.now)).filter_map(|id| groups.get(id)));
        if short.is_empty() {
            return;
        }
        let lent = holds_of(self.reservations.iter().filter(|it| it.found.earmark.start.is_some()), ledger);
        ledger.suppose(|ledger| {
            ledger.release_all(&lent);
            let may_fit = |it: &&Group| {
                it.demand().is_some_and(|demand| gate::shut_gate(it, demand, catalog, ledger).is_none())
            };
            short.into_iter().map(Box::as_ref).filter(may_fit).for_each(|group| line.reopen(group.id()));
        });
    }

    /// Only the first of each class reserves, so a group may be ahead of a holder in its queue and have no reservation.
    fn offer_to_those_ahead(&self, line: &mut Line, world: &mut World) {
        let (ledger, catalog) = world.split();
        let is_outranked = |it: &&Reservation| {
            line.ahead_of(&it.class.queue, &it.rank).any(|other| ledger.reserved_for(other).next().is_none())
        };
        let mut outranked = Vec::from_iter(self.reservations.iter().filter(is_outranked));
        if outranked.is_empty() {
            return;
        }
        outranked.sort_by_key(|it| &it.rank);
        let last = BTreeMap::from_iter(outranked.iter().map(|it| (&it.class.queue, &it.rank)));
        let holds = holds_of(outranked.into_iter(), ledger);
        ledger.suppose(|ledger| {
            ledger.release_all(&holds);
            line.reopen_ahead_of(&last, catalog, ledger);
        });
    }
}

fn holds_of<'a>(reservations: impl Iterator<Item = &'a Reservation>, ledger: &Ledger) -> Vec<ChargeId> {
    let holds = reservations.flat_map(|it| ledger.reserved_for(&it.rank.group));
    holds.filter(|(.., hold)| matches!(hold.purpose, Purpose::Reservation(_))).map(|(id, ..)| id).collect()
}
