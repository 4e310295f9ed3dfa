//! The `PodScheduled` condition of pods that wait, and the status of those that are lone pods.
//!
//! Invariant: what neighbours do costs a gang a bounded rate of writes, however large it is.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_api::{keys, reasons};
use muster_engine::{Blocker, Engine, Gist, GroupId, Pod, Time, Uid, fingerprint};
use muster_translate::{POD_SCHEDULED, message, timestamp, uid_text};
use serde_json::json;

use super::events::Event;
use super::lone_pods::LonePods;
use super::{Subject, Write};
use crate::backlog::Backlog;
use crate::call::{Answer, Call};

/// Long enough for most gangs to be created and bound with no write to their pods at all.
const DELAY: Duration = Duration::from_millis(750);
/// Quota that neighbours have taken may soon be free again. The pods are told only once that has lasted this long for
/// each of them.
const PATIENCE_PER_POD: Duration = Duration::from_secs(2);
const MOST_PATIENCE: Duration = Duration::from_secs(1800);

#[derive(Default)]
pub struct PodConditions {
    /// Since when each group has had pods whose new reason is one that may pass.
    passing_since: BTreeMap<GroupId, Time>,
    groups: Backlog<GroupId>,
    pods: Backlog<Uid>,
    lone_pods: LonePods,
}

impl PodConditions {
    pub fn observe(&mut self, uid: Uid, status: &str) {
        self.lone_pods.observe(uid, status);
    }

    pub fn changed(&mut self, id: GroupId, now: Time) {
        self.groups.add(id, now + DELAY);
    }

    pub fn deadline(&self) -> Option<Time> {
        self.groups.deadline().into_iter().chain(self.pods.deadline()).min()
    }

    pub fn next(&mut self, engine: &Engine, due_by: Time, now: Time) -> Option<Write> {
        loop {
            if let Some(write) = self.pods.next(due_by, |uid| write(engine, *uid, &mut self.lone_pods, now)) {
                return Some(write);
            }
            let group = self.groups.pop(due_by)?;
            self.look_at(group, engine, due_by, now);
        }
    }

    fn look_at(&mut self, group: GroupId, engine: &Engine, due: Time, now: Time) {
        let pods = Vec::from_iter(engine.view().waiting_pods(&group).filter_map(|uid| outdated(engine, uid)));
        if let Some(uid) = group.lone.filter(|_| pods.is_empty()) {
            match (self.lone_pods.outdated(engine, uid, now), self.lone_pods.pause_ends(uid)) {
                (Some(_), time) if time > now => self.groups.add(group.clone(), time),
                (Some(_), _) => self.pods.add(uid, due),
                (None, _) if engine.view().waiting_pods(&group).next().is_none() => {
                    self.lone_pods.forget(uid)
                }
                (None, _) => {}
            }
        }
        let (passing, mut to_write): (Vec<_>, Vec<_>) =
            pods.into_iter().partition(|(pod, blocker)| may_pass(pod, blocker));
        let since = self.passing_since.remove(&group).unwrap_or(now);
        let told_at = since + PATIENCE_PER_POD.saturating_mul(passing.len() as u32).min(MOST_PATIENCE);
        if told_at <= now || passing.is_empty() {
            to_write.extend(passing);
        } else {
            self.passing_since.insert(group.clone(), since);
            self.groups.add(group, told_at);
        }
        to_write.into_iter().for_each(|(pod, _)| self.pods.add(pod.uid, due));
    }

    pub fn finish(&mut self, uid: Uid, answer: &Answer, now: Time) {
        self.pods.finish(uid, answer.is_ok(), now);
    }
}

/// A new reason is worth a new condition, and so is a new thing to mend. New numbers are not: they change with every node.
fn outdated(engine: &Engine, uid: Uid) -> Option<(&Pod, Blocker)> {
    engine.view().why_waiting(uid).filter(|(pod, blocker)| {
        // A reservation and a lack of nodes both show as `Unschedulable`, and only the second stays true for both.
        let is_behind_nobody =
            pod.told.gist == Gist::BehindReservation && !matches!(blocker, Blocker::BehindReservation { .. });
        pod.told.reason.as_deref() != Some(message::pod_reason(blocker))
            || is_behind_nobody
            || (names_a_fault(pod, blocker) && pod.told.message != fingerprint(&message::explain(blocker)))
    })
}

/// Whether the blocker's message names something to mend, and nothing that a neighbour can change.
fn names_a_fault(own: &Pod, blocker: &Blocker) -> bool {
    match blocker {
        Blocker::Unresolved { pod, .. } | Blocker::Unsupported { pod, .. } => *pod == own.name,
        Blocker::InvalidSpec { .. }
        | Blocker::NodesBooked { .. }
        | Blocker::BookingAhead { .. }
        | Blocker::GroupNotFound { .. }
        | Blocker::PriorityClassNotFound { .. }
        | Blocker::QueueNotFound { .. }
        | Blocker::QueueNotOpen { .. }
        | Blocker::QueueNotAllowed { .. }
        | Blocker::QueueIsInner { .. } => true,
        _ => false,
    }
}

/// Whether the pod shows a lack of room or quota already, and now lacks quota only because others use it. The way back to
/// `Unschedulable` is never put off, as autoscalers act on that.
fn may_pass(pod: &Pod, blocker: &Blocker) -> bool {
    let contended = [reasons::UNSCHEDULABLE, reasons::QUOTA_EXCEEDED, reasons::BEHIND_RESERVATION];
    pod.told.reason.as_deref().is_some_and(|shown| contended.contains(&shown))
        && match blocker {
            Blocker::Quota { needed, quota, .. } => needed <= quota,
            blocker => matches!(blocker, Blocker::BehindReservation { quota: Some(_), .. }),
        }
}

fn write(engine: &Engine, uid: Uid, lone_pods: &mut LonePods, now: Time) -> Option<Write> {
    let (is_news, status) = (outdated(engine, uid).is_some(), lone_pods.outdated(engine, uid, now));
    let (pod, blocker) = engine.view().why_waiting(uid).filter(|_| is_news || status.is_some())?;
    let (reference, words) = (pod.reference(), message::explain(&blocker));
    let mut condition = json!({"type": POD_SCHEDULED, "status": "False", "reason": message::pod_reason(&blocker), "message": words});
    if pod.told.reason.is_none() {
        condition["lastTransitionTime"] = json!(timestamp(now));
    }
    // Without the version, a slow write could land on the pod after it is bound.
    let mut metadata = json!({"uid": uid_text(pod.uid), "resourceVersion": *pod.version});
    if let Some(status) = status {
        lone_pods.note_write(uid, now);
        metadata["annotations"] = json!({keys::STATUS: status});
    }
    Some(Write {
        call: Call::set_pod_condition(&reference, metadata, condition),
        subject: Subject::Pod(pod.uid),
        event: is_news.then(|| Event::new((&reference).into(), true, "FailedScheduling", &words)),
    })
}
