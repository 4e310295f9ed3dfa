//! PodGroup status, and the PodGroups that Muster generates.

use std::time::Duration;

use muster_api::{Phase, PodGroupStatus, keys, reasons};
use muster_engine::{Engine, Generated, GroupId, Lingering, Name, Time};
use muster_translate::{StatusText, StoredGroup, status};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::events::{Event, Reference};
use super::{Subject, Write, written};
use crate::backlog::Backlog;
use crate::call::{API_VERSION, Answer, Call, MUSTER_API};

/// Lets a gang's pods arrive, and its binds finish, before anything is written.
pub const DELAY: Duration = Duration::from_millis(150);
/// A generated PodGroup outlives its pods by this much, unless its owners go first. A Job may take
/// six minutes to replace pods, and their run must still be known then.
const LINGER: Duration = Duration::from_secs(600);
const MAX_OWNERS: usize = 64;
/// The watch may be so many of Muster's own writes behind.
const OWN_SPECS_KEPT: usize = 1;

struct Known {
    stored: Box<StoredGroup>,
    delete_at: Option<Time>,
    /// The spec that it was found with, and the last few that Muster has sent. Any other is someone's edit.
    own_specs: Vec<Name>,
}

impl Known {
    fn update_expiry(&mut self, generated: &Generated, now: Time) -> Option<Time> {
        let may_return = generated.lingering == Lingering::Empty && !self.stored.owners.is_empty();
        let linger = if may_return { LINGER } else { Duration::ZERO };
        self.delete_at =
            self.delete_at.or(Some(now + linger)).filter(|_| generated.lingering != Lingering::Needed);
        self.delete_at
    }
}

#[derive(Default)]
pub struct PodGroups {
    known: FxHashMap<GroupId, Known>,
    backlog: Backlog<GroupId>,
}

impl PodGroups {
    pub fn observe(&mut self, id: &GroupId, stored: Option<Box<StoredGroup>>) {
        let Some(mut stored) = stored else { return drop(self.known.remove(id)) };
        let Some(known) = self.known.get_mut(id) else {
            return drop(self.known.insert(
                id.clone(),
                Known { own_specs: vec![stored.spec.clone()], stored, delete_at: None },
            ));
        };
        stored.status.keep_newer(std::mem::take(&mut known.stored.status));
        known.stored = stored;
    }

    pub fn changed(&mut self, id: GroupId, now: Time) {
        if id.lone.is_none() {
            self.backlog.add(id, now + DELAY);
        }
    }

    pub fn deadline(&self) -> Option<Time> {
        self.backlog.deadline()
    }

    /// `None` for a lone pod. A group may lose its pods before its PodGroup is generated, and its Event then has no UID.
    pub fn reference(&self, id: &GroupId) -> Option<Reference> {
        id.lone.is_none().then(|| reference(id, self.known.get(id).map_or("", |known| &known.stored.uid)))
    }

    pub fn next(&mut self, engine: &Engine, due_by: Time, now: Time) -> Option<Write> {
        let mut lingering = Vec::new();
        let write = self.backlog.next(due_by, |id| {
            let view = engine.view().group(id)?;
            let about_object = |call| Write { call, subject: Subject::Group(id.clone(), None), event: None };
            let Some(known) = self.known.get_mut(id) else {
                return view
                    .generated
                    .filter(|generated| generated.active)
                    .map(|g| about_object(create(id, &g)));
            };
            // That of a job which has ended stays, to show how, and goes with the job.
            if let Some(generated) = view.generated.as_ref().filter(|_| view.end.is_none()) {
                match known.update_expiry(generated, now) {
                    Some(time) if time <= now => return Some(about_object(delete(id, &known.stored))),
                    time => lingering.extend(time.map(|time| (id.clone(), time))),
                }
            }

            let (stored, earlier) = (&known.stored, known.stored.status());
            let status = status::of_group(&view, (stored, earlier.as_ref()), now);
            if earlier.as_ref() == Some(&status) {
                let generated = view.generated?;
                let (call, is_edited) =
                    (align(id, stored, &generated)?, !known.own_specs.contains(&stored.spec));
                let event = (is_edited && stored.spec != generated.spec)
                    .then(|| reverted(reference(id, &stored.uid), &generated));
                if !known.own_specs.contains(&generated.spec) {
                    known.own_specs.drain(..known.own_specs.len().saturating_sub(OWN_SPECS_KEPT));
                    known.own_specs.push(generated.spec);
                }
                return Some(Write { event, ..about_object(call) });
            }
            Some(Write {
                call: Call::set_fields(
                    "podgroups/status",
                    path(id) + "/status",
                    &stored.uid,
                    &[("/status", json!(status))],
                ),
                event: announce(reference(id, &stored.uid), earlier.as_ref(), &status),
                subject: Subject::Group(id.clone(), Some(Box::new(StatusText::of(&status)))),
            })
        });
        lingering.into_iter().for_each(|(id, time)| self.backlog.add(id, time));
        write
    }

    pub fn finish(&mut self, id: GroupId, status: Option<Box<StatusText>>, answer: &Answer, now: Time) {
        // A PodGroup that the schema refuses would be refused again. Its pods show the reason.
        let hopeless =
            !self.known.contains_key(&id) && answer.as_ref().is_err_and(|error| error.code() == Some(422));
        self.backlog.finish(id.clone(), answer.is_ok() || hopeless, now);
        if let Some((known, written)) = self.known.get_mut(&id).zip(written(status, answer)) {
            known.stored.status.keep_newer(written);
        }
    }
}

fn reference(id: &GroupId, uid: &str) -> Reference {
    let (namespace, name) = (Some(id.namespace.to_string()), id.name.to_string());
    Reference { api_version: API_VERSION.into(), kind: "PodGroup".into(), namespace, name, uid: uid.into() }
}

fn collection(id: &GroupId) -> String {
    format!("{MUSTER_API}/namespaces/{}/podgroups", id.namespace)
}

fn path(id: &GroupId) -> String {
    format!("{}/{}", collection(id), id.name)
}

fn create(id: &GroupId, generated: &Generated) -> Call {
    let pod_group = json!({
        "apiVersion": API_VERSION,
        "kind": "PodGroup",
        "metadata": {"name": *id.name, "labels": {keys::GENERATED: "true"}, "ownerReferences": owners(generated)},
        "spec": spec(generated),
    });
    Call::create("podgroups", collection(id), pod_group)
}

fn delete(id: &GroupId, stored: &StoredGroup) -> Call {
    Call::delete("podgroups", path(id), json!({"uid": stored.uid, "resourceVersion": stored.status.version}))
}

/// Keeps a generated PodGroup like its pods' declaration.
fn align(id: &GroupId, stored: &StoredGroup, generated: &Generated) -> Option<Call> {
    let mut wanted = generated.owners.iter().take(MAX_OWNERS);
    let owned = wanted.all(|owner| stored.owners.iter().any(|stored| *stored.uid == *owner.uid));
    let fields = || [("/spec", spec(generated)), ("/metadata/ownerReferences", owners(generated))];
    (generated.active && (!owned || stored.spec != generated.spec))
        .then(|| Call::set_fields("podgroups", path(id), &stored.uid, &fields()))
}

fn reverted(group: Reference, generated: &Generated) -> Event {
    let place =
        generated.owners.first().map_or_else(|| "its pods".into(), |it| format!("{} {}", it.kind, it.name));
    let note = format!(
        "Muster generates this PodGroup, and has undone an edit to its spec; make it on {place}, in the annotation {} or the label {}",
        keys::SPEC,
        keys::QUEUE
    );
    Event::new(group, true, "EditReverted", &note)
}

fn spec(generated: &Generated) -> Value {
    serde_json::from_str(&generated.spec).unwrap_or_default()
}

fn owners(generated: &Generated) -> Value {
    let owners = generated.owners.iter().take(MAX_OWNERS);
    owners
        .map(|o| json!({"apiVersion": *o.api_version, "kind": *o.kind, "name": *o.name, "uid": *o.uid}))
        .collect()
}

/// An Event for a new reason or a step in the group's life. New numbers alone are no news.
fn announce(group: Reference, old: Option<&PodGroupStatus>, new: &PodGroupStatus) -> Option<Event> {
    let admitted_at = |status: &PodGroupStatus| status.run.as_ref()?.admitted_at.clone();
    let is_overdue = |status: &PodGroupStatus| status.run.as_ref().is_some_and(|run| run.overdue);
    let new_phase = new.phase.filter(|phase| old.and_then(|old| old.phase) != Some(*phase));
    let new_reason =
        new.reason.as_ref().filter(|reason| old.and_then(|old| old.reason.as_ref()) != Some(reason));
    let (warning, reason, note) = match (new_phase, new_reason) {
        (Some(Phase::Succeeded), _) => {
            (false, "Succeeded", format!("{} of its members succeeded", new.succeeded))
        }
        (Some(Phase::Failed), None) => {
            let why = new.message.as_ref().map(|why| format!("; {why}")).unwrap_or_default();
            (true, "Failed", format!("{} of its members failed{why}", new.failed))
        }
        _ if admitted_at(new).is_some() && admitted_at(new) != old.and_then(admitted_at) => (
            false,
            reasons::SCHEDULED,
            format!("admitted to queue {}; {} members are bound", new.queue.as_ref()?, new.bound),
        ),
        _ if is_overdue(new) && !old.is_some_and(is_overdue) => (
            true,
            reasons::TIMED_OUT,
            new.message.clone().unwrap_or_else(|| "waited longer than maxWaitSeconds".into()),
        ),
        (_, Some(reason)) => (
            ![reasons::WAITING_FOR_MEMBERS, reasons::SUSPENDED].contains(&reason.as_str()),
            reason.as_str(),
            new.message.clone()?,
        ),
        _ => return None,
    };
    Some(Event::new(group, warning, reason, &note))
}
