//! Queues Events, and drops them when the queue is full.

use std::collections::VecDeque;
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use muster_api::reasons;
use muster_engine::{Blocker, GroupId, Notice, PodRef, Time};
use muster_translate::{eviction_reason, message, timestamp, uid_text};
use serde::Serialize;
use serde_json::json;

use super::{Subject, Write};
use crate::call::Call;
use crate::metrics::Metrics;

const CAPACITY: usize = 1024;
/// Pods are many, and must not crowd out the Events of their groups.
const CAPACITY_FOR_PODS: usize = 256;

#[derive(Serialize, Clone)]
#[serde(rename_all = "camelCase")]
pub struct Reference {
    pub api_version: &'static str,
    pub kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub name: String,
    pub uid: String,
}

impl Reference {
    /// kubectl finds a node's Events by its name in place of a UID, as the kubelet writes them.
    fn node(name: &str) -> Self {
        Self { api_version: "v1", kind: "Node", namespace: None, name: name.into(), uid: name.into() }
    }
}

impl From<&PodRef> for Reference {
    fn from(pod: &PodRef) -> Self {
        let (namespace, name) = (Some(pod.namespace.to_string()), pod.name.to_string());
        Self { api_version: "v1", kind: "Pod", namespace, name, uid: uid_text(pod.uid) }
    }
}

pub struct Event {
    regarding: Reference,
    warning: bool,
    reason: String,
    note: String,
}

impl Event {
    pub fn new(regarding: Reference, warning: bool, reason: &str, note: &str) -> Self {
        Self { regarding, warning, reason: reason.into(), note: message::one_line(note) }
    }
}

/// The Event for something that no status write announces.
pub fn for_notice(notice: &Notice, pod_group: impl Fn(&GroupId) -> Option<Reference>) -> Option<Event> {
    Some(match notice {
        Notice::Started { group, queue, .. } => {
            let pod =
                PodRef { uid: group.lone?, namespace: group.namespace.clone(), name: group.name.clone() };
            Event::new(
                (&pod).into(),
                false,
                reasons::SCHEDULED,
                &format!("admitted to queue {queue} and bound"),
            )
        }
        Notice::Chosen { .. } => return None,
        Notice::Evicting { group, cause, victims } => {
            let note = format!("deleting {} of its pods: {}", victims.len(), message::eviction(*cause));
            Event::new(pod_group(group)?, true, eviction_reason(*cause), &note)
        }
        Notice::Evicted { pod, cause, .. } => {
            Event::new(pod.into(), true, eviction_reason(*cause), message::eviction(*cause))
        }
        Notice::NodeAvoided { node, rejections, period } => {
            let note = format!(
                "the kubelet rejected {rejections} pods; Muster places none here for {} s",
                period.as_secs()
            );
            Event::new(Reference::node(node), true, "NodeAvoided", &note)
        }
        Notice::CardsInDoubt { pod, node } => {
            let note = format!(
                "the annotations of pod {}/{} do not say soundly which cards it is on, so no shared card here is handed out",
                pod.namespace, pod.name
            );
            Event::new(Reference::node(node), true, "SharedCardsInDoubt", &note)
        }
        Notice::WrongScheduler { pod, scheduler } => {
            let blocker = Blocker::WrongScheduler { pod: pod.name.clone(), scheduler: scheduler.clone() };
            Event::new(pod.into(), true, message::reason(&blocker), &message::explain(&blocker))
        }
    })
}

/// A bounded queue. An Event that finds it full, or whose write fails, is dropped.
pub struct Events {
    queue: VecDeque<(Time, Event)>,
    instance: String,
    metrics: Arc<Metrics>,
}

impl Events {
    pub fn new(instance: String, metrics: Arc<Metrics>) -> Self {
        Self { queue: VecDeque::new(), instance, metrics }
    }

    pub fn record(&mut self, event: Option<Event>, now: Time) {
        let Some(event) = event else { return };
        let capacity = if event.regarding.kind == "Pod" { CAPACITY_FOR_PODS } else { CAPACITY };
        if self.queue.len() < capacity {
            self.queue.push_back((now, event));
        } else {
            self.metrics.events_dropped.inc();
        }
    }

    pub fn deadline(&self) -> Option<Time> {
        self.queue.front().map(|(time, _)| *time)
    }

    pub fn next(&mut self, due_by: Time) -> Option<Write> {
        let (time, Event { regarding, warning, reason, note }) =
            self.queue.pop_front_if(|(time, _)| *time <= due_by)?;
        // Events on cluster-scoped objects live in `default`, where kubectl looks for them.
        let path = format!(
            "/apis/events.k8s.io/v1/namespaces/{}/events",
            regarding.namespace.as_deref().unwrap_or("default")
        );
        let event = json!({
            "metadata": {"name": format!("muster.{:016x}", fastrand::u64(..))},
            "eventTime": MicroTime(timestamp(time)),
            "reportingController": "muster.dev/muster",
            "reportingInstance": self.instance,
            "action": "Scheduling",
            "type": if warning { "Warning" } else { "Normal" },
            "regarding": regarding,
            "reason": reason,
            "note": note,
        });
        Some(Write { call: Call::create("events", path, event), subject: Subject::Event, event: None })
    }
}
