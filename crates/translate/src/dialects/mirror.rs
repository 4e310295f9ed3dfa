//! Other schedulers' objects whose status Muster writes, since operators read it.

use muster_api::Quantity;
use muster_engine::{Engine, GroupId, Name, Time};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{GroupKind, QueueKind, native};
use crate::convert::clock::timestamp;

pub struct Mirror {
    pub uid: Name,
    pub of: Reflected,
    /// The status as the API server stores it.
    pub status: Value,
    pub(crate) wording: Wording,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reflected {
    Group(GroupId),
    Queue(Name),
}

pub(crate) enum Wording {
    Group(&'static GroupKind),
    /// A queue of a scheduler that may be running concerns Muster only while its pods use it.
    Queue {
        dialect: &'static QueueKind,
        only_if_used: bool,
    },
}

impl Mirror {
    /// The fields that the status should have. `has_written` says whether Muster has set any before.
    pub fn wanted(&self, engine: &Engine, has_written: bool) -> Map<String, Value> {
        let status = match (&self.of, &self.wording) {
            (Reflected::Group(id), Wording::Group(dialect)) => {
                (dialect.status)(engine.view().group(id).as_ref(), &self.status)
            }
            (Reflected::Queue(name), Wording::Queue { dialect, only_if_used }) => {
                let view = engine
                    .view()
                    .queue(name)
                    .filter(|view| !only_if_used || has_written || !view.overall.used.is_empty());
                view.map(|view| (dialect.status)(&view, &self.status)).unwrap_or_default()
            }
            _ => Value::Null,
        };
        status.as_object().cloned().unwrap_or_default()
    }

    /// A merge patch of the status, or `None` if it has these fields already.
    pub fn patch_for(&self, wanted: &Map<String, Value>, now: Time) -> Option<Value> {
        if let Some(condition) = wanted.get("conditions").and_then(|list| list.get(0)) {
            return self.patch_for_condition(condition.clone(), now);
        }
        let mut patch = Value::Object(wanted.clone());
        for (field, value) in wanted.iter().filter(|(_, value)| value.is_object()) {
            let stale = self.status[field]
                .as_object()
                .into_iter()
                .flat_map(Map::keys)
                .filter(|key| value.get(key).is_none());
            stale.for_each(|key| patch[field][key] = Value::Null);
        }
        wanted.iter().any(|(field, value)| !means_the_same(value, &self.status[field])).then_some(patch)
    }

    /// A merge patch replaces the whole list, so the other conditions are written again.
    fn patch_for_condition(&self, mut condition: Value, now: Time) -> Option<Value> {
        let stored = self.status["conditions"].as_array().into_iter().flatten();
        let (same, mut all): (Vec<_>, Vec<_>) =
            stored.cloned().partition(|it| it["type"] == condition["type"]);
        let old = same.first().filter(|old| old["status"] == condition["status"]);
        if old.is_some_and(|old| old["message"] == condition["message"]) {
            return None;
        }
        condition["lastTransitionTime"] =
            old.map_or_else(|| json!(timestamp(now)), |old| old["lastTransitionTime"].clone());
        all.push(condition);
        Some(json!({"conditions": all}))
    }
}

/// Go programs leave out zeros, and write quantities in their own way.
fn means_the_same(a: &Value, b: &Value) -> bool {
    let keys = || [a, b].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
    let amount =
        |it: &Value| if it.is_null() { Some(0) } else { Quantity::deserialize(it).ok()?.nanos().ok() };
    match a.is_object() || b.is_object() {
        true => keys().all(|key| means_the_same(&a[key], &b[key])),
        false => a == b || amount(a).is_some_and(|it| Some(it) == amount(b)),
    }
}

/// What is kept of a PodGroup's status.
pub(crate) fn kept(dialect: &GroupKind, status: &Value) -> Value {
    if native::is_native(dialect) { status.clone() } else { without_lists(status) }
}

/// Muster writes no list to other projects' objects, and they can be long.
pub(crate) fn without_lists(status: &Value) -> Value {
    let fields = status.as_object().into_iter().flatten().filter(|(_, value)| !value.is_array());
    fields.map(|(key, value)| (key.clone(), value.clone())).collect()
}
