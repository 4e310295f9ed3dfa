//! The `PodScheduled` condition of pods that wait.

use std::time::Duration;

use muster_engine::{Blocker, Engine, GroupId, Pod, Time, Uid};
use muster_translate::{POD_SCHEDULED, message, timestamp, uid_text};
use serde_json::json;

use super::events::Event;
use super::{Subject, Write};
use crate::backlog::Backlog;
use crate::call::{Answer, Call};

/// Long enough for most gangs to be created and bound with no write to their pods at all.
const DELAY: Duration = Duration::from_millis(750);

#[derive(Default)]
pub struct PodConditions {
    groups: Backlog<GroupId>,
    pods: Backlog<Uid>,
}

impl PodConditions {
    pub fn changed(&mut self, id: GroupId, now: Time) {
        self.groups.add(id, now + DELAY);
    }

    pub fn deadline(&self) -> Option<Time> {
        self.groups.deadline().into_iter().chain(self.pods.deadline()).min()
    }

    pub fn next(&mut self, engine: &Engine, due_by: Time, now: Time) -> Option<Write> {
        loop {
            if let Some(write) = self.pods.next(due_by, |uid| Some(write(outdated(engine, *uid)?, now))) {
                return Some(write);
            }
            let group = self.groups.pop(due_by)?;
            for uid in engine.view().waiting_pods(&group).filter(|uid| outdated(engine, *uid).is_some()) {
                self.pods.add(uid, due_by);
            }
        }
    }

    pub fn finish(&mut self, uid: Uid, answer: &Answer, now: Time) {
        self.pods.finish(uid, answer.is_ok(), now);
    }
}

/// Only a new reason is worth a write: the numbers in a message change with every node.
fn outdated(engine: &Engine, uid: Uid) -> Option<(&Pod, Blocker)> {
    engine
        .view()
        .why_waiting(uid)
        .filter(|(pod, blocker)| pod.shown_reason.as_deref() != Some(message::pod_reason(blocker)))
}

fn write((pod, blocker): (&Pod, Blocker), now: Time) -> Write {
    let (reference, words) = (pod.reference(), message::explain(&blocker));
    let mut condition = json!({"type": POD_SCHEDULED, "status": "False", "reason": message::pod_reason(&blocker), "message": words});
    if pod.shown_reason.is_none() {
        condition["lastTransitionTime"] = json!(timestamp(now));
    }
    // Without the version, a slow write could land on the pod after it is bound.
    let preconditions = json!({"uid": uid_text(pod.uid), "resourceVersion": *pod.version});
    Write {
        call: Call::set_pod_condition(&reference, preconditions, condition),
        subject: Subject::Pod(pod.uid),
        event: Some(Event::new((&reference).into(), true, "FailedScheduling", &words)),
    }
}
