//! Accepts or refuses each Booking, and keeps nodes chosen for it. What that means for a group is in `group/bookings.rs`.
//!
//! Invariant: a Booking that has been accepted keeps its nodes before any other gets some, so a new or edited one
//! takes nothing from it.

mod choice;

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;

use self::choice::Chooser;
pub use self::choice::is_broken;
use crate::group::{Groups, World};
use crate::inventory::{Booked, Bookings};
use crate::ledger::NodeId;
use crate::model::{BookingObject, BookingRefusal, BookingSpec, Name, Time};

#[derive(Clone)]
pub struct Entry {
    /// Its record is kept up to date.
    pub object: BookingObject,
    pub stage: Stage,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stage {
    Unjudged,
    Refused(BookingRefusal),
    Ahead,
    Begun,
    Over,
}

#[derive(Clone, Default)]
pub struct Booker {
    entries: BTreeMap<Name, Entry>,
    /// A Booking has been made, edited or deleted since the last judgement.
    is_edited: bool,
}

impl Booker {
    pub fn put(&mut self, name: &Name, object: Option<BookingObject>) {
        match (self.entries.get_mut(name), object) {
            (Some(known), Some(object)) if known.object.spec == object.spec => return,
            (Some(known), Some(object)) => {
                (known.object.spec, known.object.record.is_accepted, known.stage) =
                    (object.spec, false, Stage::Unjudged)
            }
            (None, Some(object)) => {
                _ = self.entries.insert(name.clone(), Entry { object, stage: Stage::Unjudged })
            }
            (_, None) => _ = self.entries.remove(name),
        }
        self.is_edited = true;
    }

    pub fn get(&self, name: &str) -> Option<&Entry> {
        self.entries.get(name)
    }

    /// Those that have not ended.
    pub fn current(&self) -> impl Iterator<Item = &Name> {
        self.entries.iter().filter(|(_, entry)| entry.stage != Stage::Over).map(|(name, _)| name)
    }

    pub fn is_due(&self, now: Time) -> bool {
        self.is_edited || self.deadline().is_some_and(|time| time <= now)
    }

    /// When the next one begins or ends.
    pub fn deadline(&self) -> Option<Time> {
        let next = |Entry { object, stage }: &Entry| match (stage, &object.spec) {
            (Stage::Ahead, Ok(spec)) => Some(spec.start),
            (Stage::Begun | Stage::Refused(_), Ok(spec)) => Some(spec.end),
            _ => None,
        };
        self.entries.values().filter_map(next).min()
    }

    /// Call it when it is due, and when a node or a Queue has changed. Returns whether any group may be concerned.
    pub fn judge(&mut self, groups: &Groups, world: &mut World) -> bool {
        let (mut has_changed, mut booked, now) =
            (std::mem::take(&mut self.is_edited), Bookings::new(), world.now());
        let mut entries =
            Vec::from_iter(self.entries.iter_mut().filter(|(_, entry)| entry.stage != Stage::Over));
        entries.sort_by_key(|(_, Entry { object, .. })| (!object.record.is_accepted, object.created));
        let nodes = world.ledger().nodes();
        let ids_of = |names: &[Name]| {
            FixedBitSet::from_iter(names.iter().filter_map(|name| Some(nodes.find(name)?.0)))
        };
        for (name, Entry { object, .. }) in entries.iter().filter(|(_, it)| it.object.record.is_accepted) {
            let spec = object.spec.as_ref().ok().filter(|spec| now < spec.end).cloned();
            booked.extend(
                spec.map(|spec| ((*name).clone(), Booked { spec, nodes: ids_of(&object.record.nodes) })),
            );
        }
        for (name, Entry { object: BookingObject { spec, record, .. }, stage }) in entries {
            booked.remove(name);
            let chosen = spec.clone().map_err(BookingRefusal::Invalid).and_then(|spec| {
                if spec.end <= now {
                    return Ok(None);
                }
                check_queues(&spec, world)?;
                let nodes = Chooser { spec: &spec, others: &booked, groups, world }
                    .choose(&ids_of(&record.nodes), record.is_accepted)?;
                Ok(Some(Booked { spec, nodes }))
            });
            let before = (stage.clone(), record.nodes.clone());
            match chosen {
                Ok(None) => *stage = Stage::Over,
                Ok(Some(chosen)) => {
                    record.nodes = chosen.nodes.ones().map(|id| nodes.get(NodeId(id)).name.clone()).collect();
                    record.nodes.sort();
                    (*stage, record.is_accepted) =
                        (if chosen.spec.start <= now { Stage::Begun } else { Stage::Ahead }, true);
                    booked.insert(name.clone(), chosen);
                }
                Err(refusal) => (*stage, *record) = (Stage::Refused(refusal), Default::default()),
            }
            has_changed |= (&before.0, &before.1) != (stage, &record.nodes);
        }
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
