//! Queue status, and the Queue `default`.

use std::time::Duration;

use muster_api::{QueueStatus, keys, reasons};
use muster_engine::{Engine, MAX_USERS_STORED, Name, Time};
use muster_translate::{StoredQueue, status};
use rustc_hash::FxHashMap;
use serde_json::json;

use super::events::{Event, Reference};
use super::{Subject, Write, written};
use crate::backlog::Backlog;
use crate::call::{API_VERSION, Answer, Call, MUSTER_API};

/// Use changes with every pod, so this is also the most often that a queue is written.
const DELAY: Duration = Duration::from_millis(500);
/// Each user makes the status larger, so it is written less often.
const DELAY_PER_USER: Duration = Duration::from_millis(50);

pub struct Queues {
    known: FxHashMap<Name, Box<StoredQueue>>,
    backlog: Backlog<Name>,
    longest_delay: Duration,
    creates_default: bool,
}

impl Queues {
    pub fn new(creates_default: bool) -> Self {
        let mut backlog = Backlog::default();
        backlog.add(keys::DEFAULT_QUEUE.into(), Time::default());
        Self { known: FxHashMap::default(), backlog, longest_delay: DELAY, creates_default }
    }

    pub fn observe(&mut self, name: &Name, stored: Option<Box<StoredQueue>>) {
        let known = self.known.remove(name);
        let Some(mut stored) = stored else { return };
        known.into_iter().for_each(|known| stored.status.keep_newer(known.status));
        self.known.insert(name.clone(), stored);
    }

    pub fn changed(&mut self, name: Name, now: Time) {
        let delay = self.known.get(&name).map_or(DELAY, |stored| delay_for(stored));
        self.longest_delay = self.longest_delay.max(delay);
        self.backlog.add(name, now + delay);
    }

    pub fn longest_delay(&self) -> Duration {
        self.longest_delay
    }

    pub fn reference(&self, name: &Name) -> Option<Reference> {
        self.known.get(name).map(|stored| reference(name, stored))
    }

    pub fn deadline(&self) -> Option<Time> {
        self.backlog.deadline()
    }

    pub fn next(&mut self, engine: &Engine, due_by: Time, now: Time) -> Option<Write> {
        self.backlog.next(due_by, |name| {
            let Some((view, stored)) = engine.view().queue(name).zip(self.known.get(name)) else {
                let subject = Subject::Queue(name.clone(), None);
                return (self.creates_default && **name == *keys::DEFAULT_QUEUE).then(|| Write {
                    call: create_default(),
                    subject,
                    event: None,
                });
            };
            let status = status::of_queue(&view, engine.view().usage_record(name).as_ref(), stored, now);
            (stored.status.value.as_ref() != Some(&status)).then(|| {
                let path = format!("{MUSTER_API}/queues/{name}/status");
                let call =
                    Call::set_fields("queues/status", path, &stored.uid, &[("/status", json!(status))]);
                Write {
                    call,
                    event: announce(name, stored, &status),
                    subject: Subject::Queue(name.clone(), Some(Box::new(status))),
                }
            })
        })
    }

    pub fn finish(&mut self, name: Name, status: Option<Box<QueueStatus>>, answer: &Answer, now: Time) {
        self.backlog.finish(name.clone(), answer.is_ok(), now);
        if let Some((stored, written)) = self.known.get_mut(&name).zip(written(status, answer)) {
            stored.status.keep_newer(written);
        }
    }
}

fn delay_for(stored: &StoredQueue) -> Duration {
    let usage = stored.status.value.as_ref().and_then(|status| status.usage.as_ref());
    let users = usage.map_or(0, |it| it.users.len().max(it.recent_by_user.len()).min(MAX_USERS_STORED));
    DELAY + DELAY_PER_USER * users as u32
}

fn create_default() -> Call {
    let queue = json!({"apiVersion": API_VERSION, "kind": "Queue", "metadata": {"name": keys::DEFAULT_QUEUE}, "spec": {"reclaimable": true}});
    Call::create("queues", format!("{MUSTER_API}/queues"), queue)
}

/// An Event when the queue stops or starts taking groups, or gets a new kind of warning.
fn announce(name: &str, stored: &StoredQueue, new: &QueueStatus) -> Option<Event> {
    let old = stored.status.value.as_ref().map_or(&[][..], |status| &status.conditions);
    let reason_before = |kind: &str| old.iter().find(|it| it.type_ == kind).map_or("Open", |it| &it.reason);
    let new = new.conditions.iter().find(|new| new.reason != reason_before(&new.type_))?;
    let is_warning = new.reason == reasons::INVALID_SPEC || new.type_ == reasons::WARNING;
    Some(Event::new(reference(name, stored), is_warning, &new.reason, &new.message))
}

fn reference(name: &str, stored: &StoredQueue) -> Reference {
    Reference::cluster_scoped("Queue", name, &stored.uid)
}
