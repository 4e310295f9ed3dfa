//! The views of Bookings: their nodes, and what is in their way.
//!
//! Invariant: a view has no figure that moves with the clock, so it needs no write while nothing happens.

use std::collections::BTreeMap;

use super::View;
use crate::contention::book::is_broken;
use crate::group::Group;
use crate::group::bookings::Permit;
use crate::inventory::Booked;
use crate::ledger::{Charge, NodeId};
use crate::model::{BookingPhase, BookingRecord, Name, Time};

#[derive(Clone, Debug)]
pub struct BookingView {
    pub phase: BookingPhase,
    pub record: BookingRecord,
    /// `None` unless it is in force.
    pub start: Option<Time>,
    /// How many of the nodes that it asks for are missing, or are broken and of no use to its queues.
    pub lacking: u32,
    pub unknown_queues: Vec<Name>,
    /// Those that will go last come first.
    pub in_the_way: Vec<Obstacle>,
}

/// A group, or another scheduler's pod, that is on booked nodes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    pub namespace: Name,
    pub name: Name,
    pub is_lone_pod: bool,
    /// Only those on the booked nodes.
    pub pods: u32,
    pub exit: Exit,
    /// `None` if nobody knows.
    pub gone_by: Option<Time>,
}

/// How an obstacle will leave. The greatest is the most trouble.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Terminating,
    TimeLimit,
    Eviction,
    /// It is left to end by itself.
    OwnEnd,
    EvictionRefused,
    OtherScheduler,
}

/// What a group's owner should know of a Booking.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BookingNote {
    WillEvict {
        booking: Name,
        at: Time,
    },
    /// It names this one, which does not exist, is refused or has ended.
    NotInForce(Name),
    NotForQueue(Name),
}

impl BookingView {
    /// When all that is in the way will have gone. `None` if nothing is, or nobody knows.
    pub fn clear_at(&self) -> Option<Time> {
        self.in_the_way.first()?.gone_by
    }

    /// Whether its nodes are free for it, or will be at its start.
    pub fn is_ready(&self) -> bool {
        let will_be_clear =
            self.phase == BookingPhase::Ahead && self.clear_at().is_some() && self.clear_at() <= self.start;
        self.start.is_some() && self.lacking == 0 && (self.in_the_way.is_empty() || will_be_clear)
    }
}

impl View<'_> {
    /// `None` if the Booking is unknown, or about to be judged.
    pub fn booking(self, name: &Name) -> Option<BookingView> {
        let (entry, catalog) = (self.booker.get(name)?, self.world.catalog());
        let phase = entry.phase.clone()?;
        let booked = catalog.bookings.get(name);
        let queues = booked.into_iter().flat_map(|it| &it.spec.queues);
        Some(BookingView {
            lacking: booked.map_or(0, |it| self.lacking(it, &phase)),
            phase,
            record: entry.object.record.clone(),
            start: booked.map(|it| it.spec.start),
            unknown_queues: queues.filter(|queue| catalog.queues.get(queue).is_none()).cloned().collect(),
            in_the_way: booked.map(|it| self.in_the_way((name, it))).unwrap_or_default(),
        })
    }

    /// Maintenance needs no sound node, and may take its nodes away.
    fn lacking(self, Booked { spec, nodes }: &Booked, phase: &BookingPhase) -> u32 {
        let all = nodes.ones().filter_map(|id| self.world.ledger().nodes().get(NodeId(id)).node.as_ref());
        let usable = all.filter(|node| spec.queues.is_empty() || !is_broken(node, spec)).count() as u32;
        let needed = spec.count.unwrap_or(nodes.count_ones(..).max(1) as u32);
        if spec.queues.is_empty() && *phase == BookingPhase::Begun {
            0
        } else {
            needed.saturating_sub(usable)
        }
    }

    fn in_the_way(self, booking: (&Name, &Booked)) -> Vec<Obstacle> {
        let ledger = self.world.ledger();
        let charges = booking.1.nodes.ones().flat_map(|id| &ledger.nodes().get(NodeId(id)).charges);
        let mut by_name = BTreeMap::<_, Obstacle>::new();
        for new in charges.filter_map(|id| self.obstacle(ledger.get(*id), booking)) {
            let merge = |all: &mut Obstacle| {
                (all.pods, all.exit) = (all.pods + 1, all.exit.max(new.exit));
                all.gone_by = all.gone_by.zip(new.gone_by).map(|(a, b)| a.max(b));
            };
            by_name
                .entry((new.namespace.clone(), new.name.clone(), new.is_lone_pod))
                .and_modify(merge)
                .or_insert(new);
        }
        let mut all = Vec::from_iter(by_name.into_values());
        all.sort_by_key(|it| std::cmp::Reverse((it.gone_by.unwrap_or(Time::NEVER), it.exit)));
        all
    }

    /// Of other schedulers' pods only those with GPUs count, as every node has its daemons.
    fn obstacle(
        self,
        charge: &Charge,
        booking @ (_, Booked { spec, .. }): (&Name, &Booked),
    ) -> Option<Obstacle> {
        let catalog = self.world.catalog();
        let pod = catalog.pod(charge.occupant.pod.filter(|_| charge.is_pod())?)?;
        let group = charge
            .occupant
            .group
            .as_ref()
            .filter(|_| charge.queue.is_some())
            .and_then(|id| self.groups.get(id));
        let Some(group) = group else {
            charge.shape.requests.accelerator()?;
            let (namespace, name) = (pod.template.namespace.clone(), pod.name.clone());
            let exit = if pod.terminating { Exit::Terminating } else { Exit::OtherScheduler };
            return Some(Obstacle {
                namespace,
                name,
                is_lone_pod: true,
                pods: 1,
                exit,
                gone_by: pod.gone_by,
            });
        };
        let in_time = (catalog.now < spec.start).then_some(spec.start);
        let by_limit = group.ends().map(|end| end + pod.template.grace);
        let (exit, gone_by) = match group.permit(booking, catalog.now, catalog) {
            Some(Permit::Own) => return None,
            _ if charge.is_stuck(catalog.now) && pod.terminating => (Exit::Terminating, None),
            // Muster shortens a grace period that would outlast the start.
            _ if pod.terminating => (
                Exit::Terminating,
                pod.gone_by.map(|time| time.min(in_time.filter(|_| spec.evicts).unwrap_or(time))),
            ),
            _ if group.is_being_evicted() && group.refused_eviction().is_some() => {
                (Exit::EvictionRefused, None)
            }
            Some(Permit::EndsFirst) if spec.evicts => {
                (Exit::TimeLimit, by_limit.map(|time| time.min(spec.start)))
            }
            None if spec.evicts => (Exit::Eviction, in_time),
            _ => (if by_limit.is_some() { Exit::TimeLimit } else { Exit::OwnEnd }, by_limit),
        };
        let (id, pods) = (group.id(), 1);
        Some(Obstacle {
            namespace: id.namespace.clone(),
            name: id.name.clone(),
            is_lone_pod: id.lone.is_some(),
            pods,
            exit,
            gone_by,
        })
    }

    pub(super) fn booking_note(self, group: &Group) -> Option<BookingNote> {
        let catalog = self.world.catalog();
        if let Some((at, booking)) = group.booked_eviction(self.world).filter(|_| !group.is_being_ended()) {
            return Some(BookingNote::WillEvict { booking: booking.clone(), at });
        }
        let named = group
            .terms()
            .booking
            .clone()
            .filter(|_| group.waits() && group.own_booking(catalog).is_none())?;
        Some(if catalog.bookings.contains_key(&named) {
            BookingNote::NotForQueue(named)
        } else {
            BookingNote::NotInForce(named)
        })
    }
}
