//! Booking status, and the metrics that go with it.

use std::sync::Arc;
use std::time::Duration;

use muster_api::{BookingStatus, reasons};
use muster_engine::{Engine, Name, Time};
use muster_translate::{StoredBooking, booking_status};
use rustc_hash::FxHashMap;
use serde_json::json;

use super::events::{Event, Reference};
use super::{Subject, Write, written};
use crate::backlog::Backlog;
use crate::call::{Answer, Call, MUSTER_API};
use crate::metrics::Metrics;

/// Any pod may change what is in the way, so this is also the most often that a Booking is looked at.
pub const DELAY: Duration = Duration::from_millis(500);

pub struct Bookings {
    known: FxHashMap<Name, Box<StoredBooking>>,
    backlog: Backlog<Name>,
    metrics: Arc<Metrics>,
}

impl Bookings {
    pub fn new(metrics: Arc<Metrics>) -> Self {
        Self { known: FxHashMap::default(), backlog: Backlog::default(), metrics }
    }

    pub fn observe(&mut self, name: Name, stored: Option<Box<StoredBooking>>) {
        let known = self.known.remove(&name);
        let Some(mut stored) = stored else { return };
        known.into_iter().for_each(|known| stored.status.keep_newer(known.status));
        self.known.insert(name, stored);
    }

    pub fn changed(&mut self, name: Name, now: Time) {
        self.backlog.add(name, now + DELAY);
    }

    pub fn deadline(&self) -> Option<Time> {
        self.backlog.deadline()
    }

    pub fn next(&mut self, engine: &Engine, due_by: Time, now: Time) -> Option<Write> {
        self.backlog.next(due_by, |name| {
            let view = engine.view().booking(name);
            self.metrics.hardware.update_booking(name, view.as_ref());
            let (view, stored) = view.zip(self.known.get(name))?;
            let status = booking_status::of(&view, stored, now);
            (stored.status.value.as_ref() != Some(&status)).then(|| {
                let path = format!("{MUSTER_API}/bookings/{name}/status");
                Write {
                    call: Call::set_fields(
                        "bookings/status",
                        path,
                        &stored.uid,
                        &[("/status", json!(status))],
                    ),
                    event: announce(name, stored, &status),
                    subject: Subject::Booking(name.clone(), Box::new(status)),
                }
            })
        })
    }

    pub fn finish(&mut self, name: Name, status: Box<BookingStatus>, answer: &Answer, now: Time) {
        self.backlog.finish(name.clone(), answer.is_ok(), now);
        if let Some((stored, written)) = self.known.get_mut(&name).zip(written(Some(status), answer)) {
            stored.status.keep_newer(written);
        }
    }
}

/// An Event when the Booking becomes ready, or stops being so for a new reason.
fn announce(name: &str, stored: &StoredBooking, new: &BookingStatus) -> Option<Event> {
    let ready =
        |status: &BookingStatus| status.conditions.iter().find(|it| it.type_ == reasons::READY).cloned();
    let old = stored.status.value.as_ref().and_then(ready);
    let new = ready(new).filter(|new| old.is_none_or(|old| old.reason != new.reason))?;
    let is_warning = ![reasons::READY, reasons::ENDED].contains(&new.reason.as_str());
    Some(Event::new(
        Reference::cluster_scoped("Booking", name, &stored.uid),
        is_warning,
        &new.reason,
        &new.message,
    ))
}
