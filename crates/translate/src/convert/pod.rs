//! Reads a pod's UID, phase, times and failures, and names the conditions that Muster sets on pods.

use muster_engine::{Cause, Checkpoint, PodPhase, Time, Uid};

use super::clock::to_time;
use crate::wire;

pub const POD_SCHEDULED: &str = "PodScheduled";
pub const DISRUPTION_TARGET: &str = "DisruptionTarget";
/// So much of an annotation that cannot be read is kept for a message.
const MAX_QUOTED_BYTES: usize = 64;

/// The reason on a victim's `DisruptionTarget` condition, its Events and the eviction metric.
pub fn eviction_reason(cause: Cause) -> &'static str {
    match cause {
        Cause::BindUndone => "GangBindUndone",
        Cause::Requeued => "GangRequeued",
        Cause::WaitLimit => "MaxWaitExceeded",
        Cause::RuntimeLimit => "MaxRuntimeExceeded",
        Cause::Preempted => "Preempted",
        Cause::Reclaimed => "Reclaimed",
        Cause::SpareTaken => "SpareTakenBack",
        Cause::Booked => muster_api::reasons::NODES_BOOKED,
        Cause::NotReady => muster_api::reasons::READY_TIMEOUT,
    }
}

pub(crate) fn eviction_cause(reason: &str) -> Option<Cause> {
    Cause::ALL.into_iter().find(|cause| eviction_reason(*cause) == reason)
}

/// The API server makes every UID, always as a UUID.
pub(crate) fn uid(text: &str) -> Uid {
    Uid(uuid::Uuid::try_parse(text).unwrap_or_default().as_u128())
}

impl From<&wire::Meta> for Uid {
    fn from(meta: &wire::Meta) -> Uid {
        uid(&meta.uid)
    }
}

pub fn uid_text(uid: Uid) -> String {
    uuid::Uuid::from_u128(uid.0).to_string()
}

/// It is read from jobs too. A blank annotation counts as none.
pub fn checkpoint(object: &wire::Meta) -> Option<Checkpoint> {
    let text = object
        .annotations
        .get(muster_api::keys::CHECKPOINTED_AT)
        .map(str::trim)
        .filter(|it| !it.is_empty())?;
    Some(text.parse().map(to_time).map_err(|_| text[..text.floor_char_boundary(MAX_QUOTED_BYTES)].into()))
}

pub fn phase(status: &wire::PodStatus) -> PodPhase {
    match status.phase.as_str() {
        // A pod that is evicted may exit with 0, which is no success.
        "Succeeded" if status.condition(DISRUPTION_TARGET, "True").is_some() => PodPhase::Failed,
        "Succeeded" => PodPhase::Succeeded,
        "Failed" => PodPhase::Failed,
        "Running" if status.condition("Ready", "True").is_some() => PodPhase::Ready,
        "Running" => PodPhase::Running,
        _ => PodPhase::Pending,
    }
}

fn time(text: &Option<String>) -> Option<Time> {
    text.as_ref()?.parse().ok().map(to_time)
}

pub fn scheduled_at(status: &wire::PodStatus) -> Option<Time> {
    time(&status.condition(POD_SCHEDULED, "True")?.since)
}

/// When its last container stopped, if the pod has ended.
pub fn finished_at(status: &wire::PodStatus) -> Option<Time> {
    let containers = status.container_statuses.iter().chain(&status.init_container_statuses);
    let ends = containers.filter_map(|it| time(&it.state.terminated.as_ref()?.finished_at));
    ends.max().filter(|_| phase(status).has_ended())
}

/// A kubelet also rejects pods for faults of their own, which must not cost others the node.
pub fn blames_node(reason: &str) -> bool {
    reason.starts_with("OutOf") || ["UnexpectedAdmissionError", "NodeAffinity"].contains(&reason)
}

/// Why the pod has failed or does not start, by the kubelet's reason. Its messages change too often to be shown.
pub fn trouble(status: &wire::PodStatus) -> Option<String> {
    let failed = |state: &wire::ContainerState| {
        let end = state.terminated.as_ref().filter(|end| end.exit_code != 0)?;
        Some(format!(
            "{} (exit code {})",
            if end.reason.is_empty() { "Error" } else { &end.reason },
            end.exit_code
        ))
    };
    let of_container = |container: &wire::ContainerStatus| {
        let is_usual =
            |halt: &&wire::Halt| ["", "ContainerCreating", "PodInitializing"].contains(&halt.reason.as_str());
        let what = match (
            container.state.waiting.as_ref().filter(|halt| !is_usual(halt)),
            failed(&container.last_state),
        ) {
            (Some(stuck), Some(before)) => format!("is stuck with {}, after {before}", stuck.reason),
            (Some(stuck), None) => format!("is stuck with {}", stuck.reason),
            (None, _) => format!("failed with {}", failed(&container.state)?),
        };
        Some(format!("container {} {what}", container.name))
    };
    match status.phase.as_str() {
        "Succeeded" => None,
        "Failed" if !status.reason.is_empty() => Some(format!("failed with {}", status.reason)),
        _ => status.init_container_statuses.iter().chain(&status.container_statuses).find_map(of_container),
    }
}
