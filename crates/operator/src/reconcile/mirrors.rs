//! The status of other schedulers' objects.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_engine::{Engine, Name, Time};
use muster_translate::{Mirror, Reflected};
use serde_json::{Map, Value, json};

use super::{Subject, Write};
use crate::backlog::Backlog;
use crate::call::{Answer, Call};

const DELAY: Duration = Duration::from_millis(500);

struct Known {
    mirror: Box<Mirror>,
    /// Each wish is written once, so Muster never fights a controller that writes the same fields.
    written: Option<Map<String, Value>>,
    /// Older CRDs keep the status in the object itself.
    lacks_subresource: bool,
}

/// Each is known by its path.
#[derive(Default)]
pub struct Mirrors {
    known: BTreeMap<Name, Known>,
    paths: BTreeSet<(Reflected, Name)>,
    backlog: Backlog<Name>,
}

impl Mirrors {
    pub fn observe(&mut self, path: Name, mirror: Option<Box<Mirror>>, now: Time) {
        let old = self.known.remove(&path);
        old.iter().for_each(|old| _ = self.paths.remove(&(old.mirror.of.clone(), path.clone())));
        let Some(mirror) = mirror else { return };
        // An operator waits for the first status, and again if its own update has wiped it.
        let is_blank = mirror.status.as_object().is_none_or(Map::is_empty);
        let (written, lacks_subresource) =
            old.map_or((None, false), |old| (old.written.filter(|_| !is_blank), old.lacks_subresource));
        self.backlog.add(path.clone(), if written.is_none() { now } else { now + DELAY });
        self.paths.insert((mirror.of.clone(), path.clone()));
        self.known.insert(path, Known { mirror, written, lacks_subresource });
    }

    pub fn changed(&mut self, of: Reflected, now: Time) {
        for (_, path) in self.paths.range((of.clone(), Name::default())..).take_while(|(it, _)| *it == of) {
            self.backlog.add(path.clone(), now + DELAY);
        }
    }

    pub fn deadline(&self) -> Option<Time> {
        self.backlog.deadline()
    }

    pub fn next(&mut self, engine: &Engine, due_by: Time, now: Time) -> Option<Write> {
        self.backlog.next(due_by, |path| {
            let known = self.known.get_mut(path)?;
            let wanted = known.mirror.wanted(engine, known.written.is_some());
            let status =
                known.mirror.patch_for(&wanted, now).filter(|_| known.written.as_ref() != Some(&wanted))?;
            known.written = Some(wanted);
            let target = if known.lacks_subresource { path.to_string() } else { format!("{path}/status") };
            let call = Call::merge(
                "foreign/status",
                target,
                json!({"metadata": {"uid": *known.mirror.uid}, "status": status}),
            );
            Some(Write { call, subject: Subject::Mirror(path.clone()), event: None })
        })
    }

    pub fn finish(&mut self, path: Name, answer: &Answer, now: Time) {
        if let Some((known, error)) = self.known.get_mut(&path).zip(answer.as_ref().err()) {
            known.written = None;
            known.lacks_subresource ^= error.code() == Some(404);
        }
        self.backlog.finish(path, answer.is_ok(), now);
    }
}
