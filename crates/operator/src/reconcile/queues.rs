//! Queue status, and the Queue `default`.

use std::time::Duration;

use muster_api::{QueueStatus, Usage, keys, reasons};
use muster_engine::{Engine, Name, Time};
use muster_translate::{SplitStatus, StoredQueue, UsageText, status, write_usage};
use rustc_hash::FxHashMap;
use serde_json::json;

use super::events::{Event, Reference};
use super::usage_turns::UsageTurns;
use super::{Subject, Write, written};
use crate::backlog::Backlog;
use crate::call::{API_VERSION, Answer, Call, MUSTER_API};

/// Use changes with every pod, so this is also the most often that a queue is written.
const DELAY: Duration = Duration::from_millis(500);
/// The server stores the whole Queue at each write, so one with much usage is written less often.
const DELAY_PER_KIB: Duration = Duration::from_millis(100);
const LONGEST_DELAY: Duration = Duration::from_millis(5500);

pub struct Queues {
    known: FxHashMap<Name, Box<StoredQueue>>,
    backlog: Backlog<Name>,
    usage_turns: UsageTurns,
    creates_default: bool,
}

impl Queues {
    pub fn new(creates_default: bool) -> Self {
        let mut backlog = Backlog::default();
        backlog.add(keys::DEFAULT_QUEUE.into(), Time::default());
        Self { known: FxHashMap::default(), backlog, usage_turns: UsageTurns::default(), creates_default }
    }

    pub fn observe(&mut self, name: &Name, stored: Option<Box<StoredQueue>>) {
        let known = self.known.remove(name);
        let Some(mut stored) = stored else { return };
        known.into_iter().for_each(|known| stored.status.keep_newer(known.status));
        self.known.insert(name.clone(), stored);
    }

    pub fn changed(&mut self, name: Name, now: Time) {
        let delay = self.known.get(&name).map_or(DELAY, |stored| delay_for(stored));
        self.backlog.add(name, now + delay);
    }

    pub fn reference(&self, name: &Name) -> Option<Reference> {
        self.known.get(name).map(|stored| reference(name, stored))
    }

    pub fn deadline(&self) -> Option<Time> {
        self.backlog.deadline().into_iter().chain(self.usage_turns.deadline()).min()
    }

    /// The next status, without its usual delay, and with its usage.
    pub fn next_before_stopping(&mut self, engine: &Engine, now: Time) -> Option<Write> {
        self.usage_turns.hurry();
        self.next(engine, now + LONGEST_DELAY, now)
    }

    pub fn next(&mut self, engine: &Engine, due_by: Time, now: Time) -> Option<Write> {
        loop {
            let called = self.usage_turns.call_next(due_by.min(now));
            called.iter().for_each(|name| self.backlog.add(name.clone(), Time::default()));
            let write = self.backlog.next(due_by, |name| {
                let Some((view, stored)) = engine.view().queue(name).zip(self.known.get(name)) else {
                    self.usage_turns.forget(name);
                    let subject = Subject::Queue(name.clone(), None);
                    let is_due = self.creates_default && **name == *keys::DEFAULT_QUEUE;
                    return is_due.then(|| Write { call: create_default(), subject, event: None });
                };
                let earlier = stored.status.value.as_ref();
                let kept = earlier.and_then(|it| it.usage.as_ref());
                // A status without usage would tell the next leader that the usage was lost.
                let has_turn = self.usage_turns.take(name, now) || kept.is_none();
                let usage = has_turn.then(|| engine.view().usage_record(name).as_ref().map(write_usage));
                let usage = usage.filter(|new| kept.map(UsageText::read).transpose().as_ref() != Ok(new));
                let present = status::of_queue(&view, stored, now);
                if usage.is_some() && kept.is_some() {
                    self.usage_turns.note_write(now);
                }
                let is_new = usage.is_some() || earlier.is_none_or(|it| it.present != present);
                is_new.then(|| write_status(name, stored, present, usage))
            });
            if write.is_some() || self.usage_turns.deadline().is_none_or(|due| due > due_by.min(now)) {
                return write;
            }
        }
    }

    pub fn finish(&mut self, name: Name, status: Option<Box<SplitStatus>>, answer: &Answer, now: Time) {
        self.backlog.finish(name.clone(), answer.is_ok(), now);
        if let Some((stored, written)) = self.known.get_mut(&name).zip(written(status, answer)) {
            stored.status.keep_newer(written);
        }
    }
}

fn delay_for(stored: &StoredQueue) -> Duration {
    let usage = stored.status.value.as_ref().and_then(|status| status.usage.as_ref());
    (DELAY + DELAY_PER_KIB * usage.map_or(0, |it| it.size() >> 10) as u32).min(LONGEST_DELAY)
}

/// `usage` is `None` to leave the stored one as it is.
fn write_status(
    name: &Name,
    stored: &StoredQueue,
    mut present: QueueStatus,
    usage: Option<Option<Usage>>,
) -> Write {
    let kept = stored.status.value.as_ref().and_then(|it| it.usage.clone()).filter(|_| usage.is_none());
    present.usage = usage.flatten();
    let test = json!({"op": "test", "path": "/metadata/uid", "value": stored.uid});
    let set = json!({"op": "add", "path": "/status", "value": present});
    let shift = |from, to| json!({"op": "move", "from": from, "path": to});
    let operations = match kept {
        Some(_) => vec![test, shift("/status/usage", "/usage"), set, shift("/usage", "/status/usage")],
        None => vec![test, set],
    };
    let usage = present.usage.take().as_ref().map(UsageText::of).or(kept);
    Write {
        call: Call::json_patch(
            "queues/status",
            format!("{MUSTER_API}/queues/{name}/status"),
            operations.into(),
        ),
        event: announce(name, stored, &present),
        subject: Subject::Queue(name.clone(), Some(Box::new(SplitStatus { present, usage }))),
    }
}

fn create_default() -> Call {
    let queue = json!({"apiVersion": API_VERSION, "kind": "Queue", "metadata": {"name": keys::DEFAULT_QUEUE}, "spec": {"reclaimable": true}});
    Call::create("queues", format!("{MUSTER_API}/queues"), queue)
}

/// An Event when the queue stops or starts taking groups, or gets a new kind of warning.
fn announce(name: &str, stored: &StoredQueue, new: &QueueStatus) -> Option<Event> {
    let old = stored.status.value.as_ref().map_or(&[][..], |status| &status.present.conditions);
    let reason_before = |kind: &str| old.iter().find(|it| it.type_ == kind).map_or("Open", |it| &it.reason);
    let new = new.conditions.iter().find(|new| new.reason != reason_before(&new.type_))?;
    let is_warning = new.reason == reasons::INVALID_SPEC || new.type_ == reasons::WARNING;
    Some(Event::new(reference(name, stored), is_warning, &new.reason, &new.message))
}

fn reference(name: &str, stored: &StoredQueue) -> Reference {
    Reference::cluster_scoped("Queue", name, &stored.uid)
}
