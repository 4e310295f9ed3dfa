//! Queues Events, and drops them when the queue is full.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use muster_api::reasons;
use muster_engine::{
    Blocker, Checkpointer, GroupId, HealthNews, JobChange, JobNews, Name, Notice, Owner, PodRef, Time,
};
use muster_translate::{eviction_reason, message, timestamp, uid_text};
use serde::Serialize;
use serde_json::json;

use super::{Subject, Write};
use crate::call::{API_VERSION, Call};
use crate::metrics::Metrics;

const CAPACITY: usize = 1024;
/// Pods are many, and must not crowd out the Events of their groups.
const CAPACITY_FOR_PODS: usize = 256;
/// An Event on a job is all that tells its owner who has suspended it, so it has room beyond that, and further tries.
const CAPACITY_FOR_JOBS: usize = 16 * CAPACITY;
const RETRIES_FOR_JOBS: u32 = 8;
const RETRY_AFTER: Duration = Duration::from_secs(5);

#[derive(Serialize, Clone)]
#[serde(rename_all = "camelCase")]
pub struct Reference {
    pub api_version: Cow<'static, str>,
    pub kind: Cow<'static, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub name: String,
    pub uid: String,
}

impl Reference {
    /// A Queue or a Booking.
    pub fn cluster_scoped(kind: &'static str, name: &str, uid: &str) -> Self {
        Self {
            api_version: API_VERSION.into(),
            kind: kind.into(),
            namespace: None,
            name: name.into(),
            uid: uid.into(),
        }
    }

    fn job(job: &Owner, namespace: &str) -> Self {
        let (api_version, kind) = (job.api_version.to_string().into(), job.kind.to_string().into());
        Self {
            api_version,
            kind,
            namespace: Some(namespace.into()),
            name: job.name.to_string(),
            uid: job.uid.to_string(),
        }
    }

    /// kubectl finds a node's Events by its name in place of a UID, as the kubelet writes them.
    fn node(name: &str) -> Self {
        Self {
            api_version: "v1".into(),
            kind: "Node".into(),
            namespace: None,
            name: name.into(),
            uid: name.into(),
        }
    }
}

impl From<&PodRef> for Reference {
    fn from(pod: &PodRef) -> Self {
        let (namespace, name) = (Some(pod.namespace.to_string()), pod.name.to_string());
        Self { api_version: "v1".into(), kind: "Pod".into(), namespace, name, uid: uid_text(pod.uid) }
    }
}

#[derive(Clone)]
pub struct Event {
    regarding: Reference,
    warning: bool,
    reason: String,
    note: String,
    /// How often it is sent again if its write fails.
    retries: u32,
}

impl Event {
    pub fn new(regarding: Reference, warning: bool, reason: &str, note: &str) -> Self {
        Self { regarding, warning, reason: reason.into(), note: message::one_line(note), retries: 0 }
    }
}

/// The Event for something that no status write announces.
pub fn for_notice(
    notice: &Notice,
    pod_group: impl Fn(&GroupId) -> Option<Reference>,
    queue: impl Fn(&Name) -> Option<Reference>,
) -> Option<Event> {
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
        Notice::Chosen { .. } | Notice::RunEnded(_) => return None,
        Notice::UsageLost { queue: name, cause } => {
            Event::new(queue(name)?, true, "UsageLost", &message::usage_lost(cause))
        }
        Notice::Evicting { group, cause, victims } => {
            let note = format!("deleting {} of its pods: {}", victims.len(), message::eviction(*cause));
            Event::new(pod_group(group)?, true, eviction_reason(*cause), &note)
        }
        Notice::Evicted { pod, cause, claimant, .. } => Event::new(
            pod.into(),
            true,
            eviction_reason(*cause),
            &message::eviction_for(*cause, claimant.as_ref()),
        ),
        Notice::Job { job, namespace, news } => {
            let ((reason, note), is_warning) =
                (message::job::event(news), *news != JobNews::Changed(JobChange::Resume));
            let event = Event::new(Reference::job(job, namespace), is_warning, reason, &note);
            Event { retries: RETRIES_FOR_JOBS, ..event }
        }
        Notice::Health(news) => {
            let (node, reason) = message::health::subject(news)?;
            Event::new(
                Reference::node(node),
                !matches!(news, HealthNews::OnProbation { .. }),
                reason,
                &message::health::explain(news),
            )
        }
        Notice::CheckpointIgnored(object, checkpoint) => {
            let regarding = match object {
                Checkpointer::Pod(pod) => pod.into(),
                Checkpointer::Job { job, namespace } => Reference::job(job, namespace),
            };
            Event::new(regarding, true, "CheckpointIgnored", &message::checkpoint_ignored(checkpoint))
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

/// The Event that tells a job of its lone pod's eviction. The pod's own Event is hard to find once the pod has gone.
pub fn for_maker(notice: &Notice) -> Option<Event> {
    let Notice::Evicted { pod, maker: Some(maker), cause, claimant, .. } = notice else { return None };
    let note = format!("pod {}: {}", pod.name, message::eviction_for(*cause, claimant.as_ref()));
    Some(Event::new(Reference::job(maker, &pod.namespace), true, eviction_reason(*cause), &note))
}

/// A bounded queue. An Event that finds it full, or whose last try fails, is dropped.
pub struct Events {
    queue: VecDeque<(Time, Event)>,
    /// Those whose write has failed, and when each is due again.
    retries: VecDeque<(Time, Event)>,
    instance: String,
    metrics: Arc<Metrics>,
}

impl Events {
    pub fn new(instance: String, metrics: Arc<Metrics>) -> Self {
        Self { queue: VecDeque::new(), retries: VecDeque::new(), instance, metrics }
    }

    pub fn record(&mut self, event: Option<Event>, now: Time) {
        let Some(event) = event else { return };
        let capacity = match &*event.regarding.kind {
            _ if event.retries > 0 => CAPACITY_FOR_JOBS,
            "Pod" => CAPACITY_FOR_PODS,
            _ => CAPACITY,
        };
        if self.queue.len() < capacity {
            self.queue.push_back((now, event));
        } else {
            self.metrics.events_dropped.inc();
        }
    }

    pub fn retry(&mut self, event: Event, now: Time) {
        if self.retries.len() < CAPACITY_FOR_JOBS {
            self.retries.push_back((now + RETRY_AFTER, event));
        }
    }

    pub fn deadline(&self) -> Option<Time> {
        self.queue.front().into_iter().chain(self.retries.front()).map(|(time, _)| *time).min()
    }

    pub fn next(&mut self, due_by: Time) -> Option<Write> {
        let is_due = |(time, _): &mut (Time, Event)| *time <= due_by;
        let (time, event) = self.retries.pop_front_if(is_due).or_else(|| self.queue.pop_front_if(is_due))?;
        let again = event.retries.checked_sub(1).map(|retries| Box::new(Event { retries, ..event.clone() }));
        let Event { regarding, warning, reason, note, .. } = event;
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
        Some(Write { call: Call::create("events", path, event), subject: Subject::Event(again), event: None })
    }
}
