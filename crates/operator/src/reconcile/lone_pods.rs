//! The status that a waiting lone pod has in an annotation, for want of a PodGroup.
//!
//! Invariant: new numbers alone cost a pod at most one write in each [`PAUSE`].

use std::time::Duration;

use muster_api::{Forecast, PodGroupStatus};
use muster_engine::{Engine, Time, Uid, fingerprint};
use muster_translate::status;
use rustc_hash::FxHashMap;

const PAUSE: Duration = Duration::from_secs(5);

/// Those that have a status and wait.
#[derive(Default)]
pub struct LonePods(FxHashMap<Uid, Known>);

#[derive(Default)]
struct Known {
    /// A new leader keeps it until its own differs much.
    forecast: Option<Box<Forecast>>,
    pause_ends: Time,
}

impl LonePods {
    pub fn observe(&mut self, uid: Uid, text: &str) {
        let status = serde_json::from_str::<PodGroupStatus>(text).unwrap_or_default();
        self.0.entry(uid).or_default().forecast = status.forecast.map(Box::new);
    }

    pub fn forget(&mut self, uid: Uid) {
        self.0.remove(&uid);
    }

    /// The status that the pod should have, if it has another.
    pub fn outdated(&self, engine: &Engine, uid: Uid, now: Time) -> Option<String> {
        let (pod, _) = engine.view().why_waiting(uid)?;
        let view = engine.view().group(&pod.group().filter(|id| id.lone.is_some())?)?;
        let stored = self.0.get(&uid).and_then(|it| it.forecast.as_deref());
        Some(status::of_lone_pod(&view, stored, now)).filter(|text| fingerprint(text) != pod.told.status)
    }

    pub fn pause_ends(&self, uid: Uid) -> Time {
        self.0.get(&uid).map(|it| it.pause_ends).unwrap_or_default()
    }

    pub fn note_write(&mut self, uid: Uid, now: Time) {
        self.0.entry(uid).or_default().pause_ends = now + PAUSE;
    }
}
