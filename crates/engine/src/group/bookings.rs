//! What a Booking means for one group: whether it may use the nodes, and when it must leave them.
//!
//! Invariant: a group is evicted at its drain time, and is lent no node from then on, so one Booking evicts it once.

use std::collections::BTreeSet;
use std::time::Duration;

use super::demand::DemandKind;
use super::grace::{self, LONGEST_GRACE};
use super::members::MemberState;
use super::state::Group;
use super::surplus::{Surplus, Unit};
use super::world::{Catalog, World};
use super::{evict, spares};
use crate::inventory::{Access, Booked};
use crate::ledger::{Charge, Ledger};
use crate::model::{BookingSpec, Cause, Name, Time, Uid, capped};

/// The time that the marks and the deletions take, before the grace period begins.
const MARGIN: Duration = Duration::from_secs(5);
/// The API shows the end of a grace period to the second, and by the server's clock.
const GRACE_ROUNDING: Duration = Duration::from_secs(2);

/// Why a group need not leave a Booking's nodes by force.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Permit {
    /// It names the Booking, which is for its queue.
    Own,
    /// Its time limit ends it before the start.
    EndsFirst,
}

impl Group {
    /// The Booking that it names, if that is in force and for its queue.
    pub fn own_booking<'c>(&self, catalog: &'c Catalog) -> Option<(&'c Name, &'c Booked)> {
        let (name, booked) = catalog.bookings.get_key_value(self.terms.booking.as_ref()?)?;
        catalog
            .queues
            .lineage(self.queue())
            .any(|(queue, _)| booked.spec.queues.contains(queue))
            .then_some((name, booked))
    }

    /// A group that waits is judged as if it started `at` that time.
    pub fn permit(&self, (name, booked): (&Name, &Booked), at: Time, catalog: &Catalog) -> Option<Permit> {
        if self.own_booking(catalog).is_some_and(|(own, _)| own == name) {
            return Some(Permit::Own);
        }
        self.ends_if_started(at).filter(|end| *end <= booked.spec.start).map(|_| Permit::EndsFirst)
    }

    fn ends_if_started(&self, at: Time) -> Option<Time> {
        match self.start().filter(|_| self.members.any(MemberState::is_placed) || self.is_restarting()) {
            Some(start) => Some(start.at + start.terms.max_runtime?),
            None => Some(self.run.as_ref().map_or(at, |run| run.next_start_at(at)) + self.terms.max_runtime?),
        }
    }

    /// When its eviction must begin for its pods to have gone at the start. Without evictions it is the start.
    pub fn drain_time(&self, spec: &BookingSpec, catalog: &Catalog) -> Time {
        let longest = self.members.that(|state| !state.is_over()).map(|set| set.template.grace).max();
        let grace =
            capped(longest.unwrap_or_default().min(LONGEST_GRACE), catalog.queues.caps(self.queue()).grace);
        if spec.evicts { spec.start - (grace + MARGIN) } else { spec.start }
    }

    /// What it may use, were it admitted `at` that time for this kind of demand.
    pub fn access(&self, kind: DemandKind, at: Time, catalog: &Catalog, ledger: &Ledger) -> Access {
        let mut access = Access { keeps_off_spares: !spares::may_borrow(self), ..Access::default() };
        for (name, booked @ Booked { spec, nodes }) in &catalog.bookings {
            let may_borrow = |until| spec.evicts && self.terms.preemptible && at < until;
            // A gang that is in the way already may replace what it loses, in its own room too.
            let is_there =
                || kind != DemandKind::Extend && self.charges(catalog, ledger).any(|it| is_on(booked, it));
            let set = match self.permit((name, booked), at, catalog) {
                Some(Permit::EndsFirst) => &mut access.favoured,
                // Elsewhere it would take others' room, and leave its own nodes idle.
                Some(Permit::Own)
                    if spec.start <= at
                        || self.ends_if_started(at).is_some_and(|end| end <= spec.start)
                        || may_borrow(spec.start)
                        || is_there() =>
                {
                    &mut access.favoured
                }
                None if may_borrow(self.drain_time(spec, catalog)) => &mut access.lent,
                None if at < self.drain_time(spec, catalog) && is_there() => &mut access.lent,
                _ => {
                    access.closed_by.push(name.clone());
                    &mut access.closed
                }
            };
            set.union_with(nodes);
        }
        access
    }

    /// Those of its members that have nodes, and its holds for others. A gang that has yet to start has none.
    fn charges<'l>(&self, catalog: &Catalog, ledger: &'l Ledger) -> impl Iterator<Item = &'l Charge> {
        let pods = self.members.pods(MemberState::is_placed).filter_map(|uid| catalog.charge_of(uid, ledger));
        let has_started = self.members.any(MemberState::is_live) || self.is_restarting();
        pods.chain(ledger.held_for(&self.id).map(|(_, charge, _)| charge)).filter(move |_| has_started)
    }

    fn pods_on(&self, booked: &Booked, test: fn(MemberState) -> bool, world: &World) -> Vec<Uid> {
        let is_there =
            |uid: &Uid| world.catalog.charge_of(*uid, &world.ledger).is_some_and(|it| is_on(booked, it));
        self.members.pods(test).filter(is_there).collect()
    }

    /// The first Booking that will evict some of its pods, and when.
    pub fn booked_eviction<'w>(&self, world: &'w World) -> Option<(Time, &'w Name)> {
        let (catalog, bookings) = (&world.catalog, world.catalog.bookings.iter());
        let evicting = bookings.filter(|&(name, booked)| {
            booked.spec.evicts
                && self.permit((name, booked), catalog.now, catalog).is_none()
                && !self.pods_on(booked, MemberState::is_live, world).is_empty()
        });
        evicting.map(|(name, booked)| (self.drain_time(&booked.spec, catalog), name)).min()
    }

    /// Whether its admission has pods on a node that has since been closed to it.
    pub fn is_admitted_to_closed_nodes(&self, world: &World) -> bool {
        let access = self.access(DemandKind::Restore, world.now(), &world.catalog, &world.ledger);
        let is_closed = |name: &Name| {
            !self.pods_on(&world.catalog.bookings[name], |it| it == MemberState::Assumed, world).is_empty()
        };
        access.closed_by.iter().any(is_closed)
    }
}

fn is_on(booked: &Booked, charge: &Charge) -> bool {
    charge.node.is_some_and(|node| booked.nodes.contains(node.0))
}

/// Takes the group off the nodes whose drain time has come. Returns whether an eviction is due, and has to wait for the
/// admission to end.
pub(super) fn settle(group: &mut Group, world: &mut World) -> bool {
    if world.catalog.bookings.is_empty() {
        return false;
    }
    move_holds(group, world);
    wake_for_spares(group, world);
    // Nobody is evicted on facts that may be missing.
    if world.is_paused() {
        return false;
    }
    hasten_leavers(group, world);
    match group.booked_eviction(world) {
        Some((time, _)) if time > world.now() => world.wake(&group.id, time),
        Some(_) if group.is_being_ended() => {}
        Some(_) if group.is_being_admitted() => return true,
        Some((_, name)) => {
            let pods = group.pods_on(&world.catalog.bookings[name], MemberState::is_live, world);
            let (name, victims) = (name.clone(), victims_for(pods, group, &world.catalog));
            // An eviction of some other part goes first, and one of the whole gang takes its place.
            if !group.is_being_evicted() || victims.len() as u32 == group.members.count(MemberState::is_live)
            {
                evict::for_booking(name, group, world, victims);
            }
        }
        None => {}
    }
    false
}

/// The pods with their segments, if the gang can run on without those, or else all its members.
fn victims_for(pods: Vec<Uid>, group: &Group, catalog: &Catalog) -> BTreeSet<Uid> {
    let (mut surplus, mut segments) = (Surplus::of(group), BTreeSet::new());
    let can_part = pods.iter().filter_map(|uid| catalog.pods.get(uid)).all(|entry| {
        let segment = entry.segment().cloned();
        let unit = if segments.contains(&segment) {
            Some(Unit::Segment)
        } else {
            surplus.take(&entry.pod.template.role, &segment)
        };
        segments.extend((unit == Some(Unit::Segment)).then_some(segment));
        unit.is_some()
    });
    let going =
        group.members.that(MemberState::is_live).filter(|set| !can_part || segments.contains(&set.segment));
    going.flat_map(|set| &set.pods).map(|member| member.uid).chain(pods).collect()
}

/// A hold that loses its node keeps its quota, and looks for another. An admission gives way at the same time.
fn move_holds(group: &Group, world: &mut World) {
    let (catalog, ledger) = (&world.catalog, &world.ledger);
    let (mut closed, mut next) = (Vec::new(), None);
    for (name, booked) in &catalog.bookings {
        let holds = Vec::from_iter(
            ledger.held_for(&group.id).filter(|(_, it, _)| is_on(booked, it)).map(|(id, ..)| id),
        );
        let is_admitted_there = || !group.pods_on(booked, |it| it == MemberState::Assumed, world).is_empty();
        if (!holds.is_empty() || is_admitted_there())
            && group.permit((name, booked), catalog.now, catalog).is_none()
        {
            match group.drain_time(&booked.spec, catalog) {
                time if time <= catalog.now => closed.extend(holds),
                time => next = Some(capped(time, next)),
            }
        }
    }
    BTreeSet::from_iter(closed).into_iter().for_each(|id| world.ledger.unplace_hold(id));
    next.into_iter().for_each(|time| world.wake(&group.id, time));
}

/// A spare on a booked node is given up at the group's drain time.
pub fn wake_for_spares(group: &Group, world: &mut World) {
    let (catalog, ledger) = (&world.catalog, &world.ledger);
    let bookings = catalog
        .bookings
        .values()
        .filter(|booked| ledger.spares_of(&group.id).any(|(_, it, _)| is_on(booked, it)));
    let next =
        bookings.map(|it| group.drain_time(&it.spec, catalog)).filter(|time| *time > catalog.now).min();
    next.into_iter().for_each(|time| world.wake(&group.id, time));
}

/// A pod that was deleted earlier may have a grace period that outlasts the start. Each is asked for once.
fn hasten_leavers(group: &mut Group, world: &mut World) {
    group.hastened.retain(|uid| world.catalog.pod(*uid).is_some());
    let (catalog, now) = (&world.catalog, world.now());
    let (mut due, mut next) = (Vec::new(), None);
    for (name, booked) in catalog.bookings.iter().filter(|(_, it)| it.spec.evicts) {
        let leavers = group.pods_on(booked, |state| state == MemberState::Leaving, world);
        let from = booked.spec.start - LONGEST_GRACE;
        for pod in
            leavers.into_iter().filter(|uid| !group.hastened.contains(uid)).filter_map(|uid| catalog.pod(uid))
        {
            let cap = grace::cap_by_bookings(pod, Cause::Booked, world)
                .map(|cap| (now + cap).max(booked.spec.start));
            let is_late = pod.gone_by.zip(cap).is_some_and(|(gone_by, cap)| gone_by > cap + GRACE_ROUNDING);
            if is_late && group.permit((name, booked), now, catalog) != Some(Permit::Own) {
                if from <= now { due.push(pod.uid) } else { next = Some(capped(from, next)) }
            }
        }
    }
    next.into_iter().for_each(|time| world.wake(&group.id, time));
    due.iter().for_each(|uid| evict::hasten(&group.id, *uid, Cause::Booked, world));
    group.hastened.extend(due);
}
