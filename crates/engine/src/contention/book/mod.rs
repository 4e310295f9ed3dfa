//! Accepts or refuses each Booking, and keeps nodes chosen for it. What that means for a group is in `group/bookings.rs`.
//!
//! Invariant: the active Bookings keep their nodes first, and then the other accepted ones. So a new or moved one
//! takes nothing from them.

mod choice;

use std::collections::BTreeMap;
use std::time::Duration;

use fixedbitset::FixedBitSet;

use self::choice::Chooser;
pub use self::choice::is_broken;
use crate::group::{Groups, Timer, World};
use crate::inventory::{Booked, Bookings};
use crate::ledger::NodeId;
use crate::model::{BookingObject, BookingPhase, BookingRecord, BookingRefusal, BookingSpec, Name, Time};

/// A Booking that could choose better looks again this long after room has come free.
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Entry {
    /// Its record is kept up to date.
    pub object: BookingObject,
    /// `None` until its present spec has been judged.
    pub phase: Option<BookingPhase>,
}

#[derive(Clone, Default)]
pub struct Booker {
    entries: BTreeMap<Name, Entry>,
    /// A Booking has been made, edited or deleted since the last judgement.
    is_edited: bool,
    /// Some Booking chooses among nodes, and is yet to start or has a broken one.
    could_choose_better: bool,
    look_again_at: Option<Time>,
}

impl Booker {
    pub fn put(&mut self, name: &Name, object: Option<BookingObject>) {
        match (self.entries.get_mut(name), object) {
            (Some(known), Some(object)) if known.object.spec == object.spec => return,
            (Some(known), Some(object)) => {
                (known.object.spec, known.object.record.is_accepted, known.phase) = (object.spec, false, None)
            }
            (None, Some(object)) => _ = self.entries.insert(name.clone(), Entry { object, phase: None }),
            (_, None) => _ = self.entries.remove(name),
        }
        self.is_edited = true;
    }

    pub fn get(&self, name: &str) -> Option<&Entry> {
        self.entries.get(name)
    }

    /// Those that have not ended.
    pub fn current(&self) -> impl Iterator<Item = &Name> {
        self.entries.iter().filter(|(_, entry)| entry.phase != Some(BookingPhase::Over)).map(|(name, _)| name)
    }

    pub fn note_freed_room(&mut self, world: &mut World) {
        if self.could_choose_better && self.look_again_at.is_none() {
            self.look_again_at = Some(world.now() + LOOK_AGAIN_AFTER);
            world.timers_mut().set(Timer::Booking, self.deadline());
        }
    }

    pub fn is_due(&self, now: Time) -> bool {
        self.is_edited || self.deadline().is_some_and(|time| time <= now)
    }

    /// When the next one begins, ends or looks for a node.
    pub fn deadline(&self) -> Option<Time> {
        let next = |Entry { object, phase }: &Entry| match (phase.as_ref()?, &object.spec) {
            (BookingPhase::Ahead, Ok(spec)) => Some(spec.start),
            (BookingPhase::Begun | BookingPhase::Refused(_), Ok(spec)) => Some(spec.end),
            _ => None,
        };
        self.entries.values().filter_map(next).chain(self.look_again_at).min()
    }

    /// Call it when it is due, and when a node or a Queue has changed. Returns whether any group may be concerned.
    pub fn judge(&mut self, groups: &Groups, world: &mut World) -> bool {
        let (mut has_changed, now, nodes) =
            (std::mem::take(&mut self.is_edited), world.now(), world.ledger().nodes());
        let ids_of = |names: &[Name]| {
            FixedBitSet::from_iter(names.iter().filter_map(|name| Some(nodes.find(name)?.0)))
        };
        // One that has ended still refuses those that overlap it, or its end would have them evict with no notice.
        let earliest =
            self.current().filter_map(|name| Some(self.entries[name].object.spec.as_ref().ok()?.start)).min();
        let mut booked = Bookings::new();
        for (name, Entry { object: BookingObject { spec, record, .. }, .. }) in &mut self.entries {
            let Some(spec) = spec.as_ref().ok().filter(|spec| earliest.is_some_and(|it| it < spec.end))
            else {
                continue;
            };
            record.was_active &= spec.start <= now;
            record.is_accepted |= record.was_active;
            booked.extend(
                record
                    .is_accepted
                    .then(|| (name.clone(), Booked { spec: spec.clone(), nodes: ids_of(&record.nodes) })),
            );
        }
        let mut entries = Vec::from_iter(
            self.entries.iter_mut().filter(|(_, entry)| entry.phase != Some(BookingPhase::Over)),
        );
        entries.sort_by_key(|(_, Entry { object, .. })| {
            (!object.record.was_active, !object.record.is_accepted, object.created)
        });
        for (name, Entry { object: BookingObject { spec, record, .. }, phase }) in entries {
            let before = (phase.clone(), record.nodes.clone());
            if spec.as_ref().is_ok_and(|spec| spec.end <= now) {
                (*phase, record.was_active, has_changed) = (Some(BookingPhase::Over), false, true);
                continue;
            }
            booked.remove(name);
            let chosen = spec.clone().map_err(BookingRefusal::Invalid).and_then(|spec| {
                check_queues(&spec, world)?;
                let nodes = Chooser { name, spec: &spec, record, others: &booked, groups, world }
                    .choose(&ids_of(&record.nodes))?;
                Ok(Booked { spec, nodes })
            });
            match chosen {
                Ok(chosen) => {
                    let mut names =
                        Vec::from_iter(chosen.nodes.ones().map(|id| nodes.get(NodeId(id)).name.clone()));
                    names.sort();
                    *record = BookingRecord {
                        is_accepted: true,
                        was_active: chosen.spec.start <= now,
                        nodes: names,
                    };
                    *phase = Some(if record.was_active { BookingPhase::Begun } else { BookingPhase::Ahead });
                    booked.insert(name.clone(), chosen);
                }
                Err(refusal) => {
                    (*phase, *record) = (Some(BookingPhase::Refused(refusal)), Default::default())
                }
            }
            has_changed |= (&before.0, &before.1) != (phase, &record.nodes);
        }
        booked.retain(|_, it| now < it.spec.end);
        let wants_a_node = |Booked { spec, nodes: own }: &Booked| {
            let sound = own
                .ones()
                .filter(|id| nodes.get(NodeId(*id)).node.as_ref().is_some_and(|it| !is_broken(it, spec)));
            spec.count.is_some_and(|count| {
                now < spec.start || (!spec.queues.is_empty() && sound.count() < count as usize)
            })
        };
        (self.could_choose_better, self.look_again_at) = (booked.values().any(wants_a_node), None);
        world.set_bookings(booked);
        has_changed
    }
}

fn check_queues(spec: &BookingSpec, world: &World) -> Result<(), BookingRefusal> {
    let exists = |queue: &Name| world.catalog().queues.get(queue).is_some();
    if spec.queues.is_empty() || spec.queues.iter().any(exists) {
        Ok(())
    } else {
        Err(BookingRefusal::NoQueue(spec.queues.clone()))
    }
}
