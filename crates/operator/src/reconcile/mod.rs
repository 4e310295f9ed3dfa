//! Writes the engine's view to the API: they compare and write, and decide nothing.
//!
//! What to write is worked out only when it can be sent, so changes that come meanwhile coalesce.

mod bookings;
mod events;
mod lone_pods;
mod mirrors;
mod pod_conditions;
mod pod_groups;
mod probations;
mod queues;
mod usage_turns;

use std::sync::Arc;

use bookings::Bookings;
pub use events::Event;
use events::Events;
use mirrors::Mirrors;
use muster_api::BookingStatus;
use muster_engine::{Engine, GroupId, Name, Notice, Time, Uid};
use muster_translate::{Reflected, SplitStatus, StatusText, Stored, Versioned, wire};
use pod_conditions::PodConditions;
use pod_groups::PodGroups;
use probations::Probations;
use queues::Queues;

use crate::call::{Answer, Call};
use crate::metrics::Metrics;

pub struct Write {
    pub call: Call,
    pub subject: Subject,
    /// Recorded if the write succeeds.
    pub event: Option<Event>,
}

/// What a write was about, for when its answer comes.
pub enum Subject {
    /// With the status, if that is what was written.
    Group(GroupId, Option<Box<StatusText>>),
    Queue(Name, Option<Box<SplitStatus>>),
    Booking(Name, Box<BookingStatus>),
    Node(Name),
    Mirror(Name),
    Pod(Uid),
    /// With the Event, if it is to be sent again should the write fail.
    Event(Option<Box<Event>>),
}

pub struct Reconcilers {
    groups: PodGroups,
    queues: Queues,
    bookings: Bookings,
    probations: Probations,
    mirrors: Mirrors,
    pods: PodConditions,
    events: Events,
}

impl Reconcilers {
    pub fn new(identity: String, default_queue: bool, metrics: Arc<Metrics>) -> Self {
        Self {
            groups: PodGroups::default(),
            queues: Queues::new(default_queue),
            bookings: Bookings::new(metrics.clone()),
            probations: Probations::default(),
            mirrors: Mirrors::default(),
            pods: PodConditions::default(),
            events: Events::new(identity, metrics),
        }
    }

    pub fn observe(&mut self, stored: Stored, now: Time) {
        match stored {
            Stored::Group(id, stored) => self.groups.observe(&id, stored),
            Stored::LonePod(uid, status) => self.pods.observe(uid, &status),
            Stored::Queue(name, stored) => self.queues.observe(&name, stored),
            Stored::Booking(name, stored) => self.bookings.observe(name, stored),
            Stored::Mirror(path, mirror) => self.mirrors.observe(path, mirror, now),
        }
    }

    pub fn group_changed(&mut self, id: GroupId, now: Time) {
        self.pods.changed(id.clone(), now);
        self.mirrors.changed(Reflected::Group(id.clone()), now);
        self.groups.changed(id, now);
    }

    pub fn queue_changed(&mut self, name: Name, now: Time) {
        self.mirrors.changed(Reflected::Queue(name.clone()), now);
        self.queues.changed(name, now);
    }

    pub fn booking_changed(&mut self, name: Name, now: Time) {
        self.bookings.changed(name, now);
    }

    pub fn node_changed(&mut self, name: Name, now: Time) {
        self.probations.changed(name, now);
    }

    pub fn notice(&mut self, notice: &Notice, now: Time) {
        let event =
            events::for_notice(notice, |id| self.groups.reference(id), |name| self.queues.reference(name));
        self.events.record(event, now);
        self.events.record(events::for_maker(notice), now);
    }

    /// The next status, without its usual delay.
    pub fn next_before_stopping(&mut self, engine: &Engine, now: Time) -> Option<Write> {
        let of_queue = self.queues.next_before_stopping(engine, now);
        of_queue
            .or_else(|| self.groups.next(engine, now + pod_groups::DELAY, now))
            .or_else(|| self.bookings.next(engine, now + bookings::DELAY, now))
            .or_else(|| self.probations.next(engine, now))
    }

    /// The next write that was due by `due_by`: status first, then pod conditions, then Events.
    pub fn next(&mut self, engine: &Engine, due_by: Time, now: Time) -> Option<Write> {
        self.queues
            .next(engine, due_by, now)
            .or_else(|| self.groups.next(engine, due_by, now))
            .or_else(|| self.bookings.next(engine, due_by, now))
            .or_else(|| self.probations.next(engine, due_by))
            .or_else(|| self.mirrors.next(engine, due_by, now))
            .or_else(|| self.pods.next(engine, due_by, now))
            .or_else(|| self.events.next(due_by))
    }

    pub fn finish(&mut self, subject: Subject, event: Option<Event>, answer: &Answer, now: Time) {
        match subject {
            Subject::Group(id, status) => self.groups.finish(id, status, answer, now),
            Subject::Queue(name, status) => self.queues.finish(name, status, answer, now),
            Subject::Booking(name, status) => self.bookings.finish(name, status, answer, now),
            Subject::Node(name) => self.probations.finish(name, answer, now),
            Subject::Mirror(path) => self.mirrors.finish(path, answer, now),
            Subject::Pod(uid) => self.pods.finish(uid, answer, now),
            Subject::Event(Some(event)) if answer.is_err() => self.events.retry(*event, now),
            Subject::Event(_) => {}
        }
        self.events.record(event.filter(|_| answer.is_ok()), now);
    }

    /// When the next write falls due.
    pub fn deadline(&self) -> Option<Time> {
        [
            self.queues.deadline(),
            self.groups.deadline(),
            self.bookings.deadline(),
            self.probations.deadline(),
            self.mirrors.deadline(),
            self.pods.deadline(),
            self.events.deadline(),
        ]
        .into_iter()
        .flatten()
        .min()
    }
}

/// The status that a successful write has stored.
fn written<S>(status: Option<Box<S>>, answer: &Answer) -> Option<Versioned<S>> {
    let object: wire::Anything = serde_json::from_slice(answer.as_ref().ok()?).ok()?;
    Some(Versioned { value: Some(*status?), version: object.metadata.resource_version })
}
