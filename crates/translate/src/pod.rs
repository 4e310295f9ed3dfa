use muster_engine::{Cause, Identity, Name, Pod, PodPhase, Shape, Template, Uid};

use crate::translator::Translator;
use crate::{clock, constraints, devices, relations, requests, sharing, storage, unsupported, wire};

pub const POD_SCHEDULED: &str = "PodScheduled";
pub const DISRUPTION_TARGET: &str = "DisruptionTarget";

/// The reason on a victim's `DisruptionTarget` condition, its Events and the eviction metric.
pub fn eviction_reason(cause: Cause) -> &'static str {
    match cause {
        Cause::BindUndone => "GangBindUndone",
        Cause::Requeued => "GangRequeued",
        Cause::WaitLimit => "MaxWaitExceeded",
        Cause::RuntimeLimit => "MaxRuntimeExceeded",
        Cause::Preempted => "Preempted",
        Cause::Reclaimed => "Reclaimed",
    }
}

pub(crate) fn eviction_cause(reason: &str) -> Option<Cause> {
    Cause::ALL.into_iter().find(|cause| eviction_reason(*cause) == reason)
}

/// The API server makes every UID, always as a UUID.
pub(crate) fn uid(text: &str) -> Uid {
    Uid(uuid::Uuid::try_parse(text).unwrap_or_default().as_u128())
}

pub fn uid_text(uid: Uid) -> String {
    uuid::Uuid::from_u128(uid.0).to_string()
}

impl Translator {
    /// `None` for a pod that takes no room and is no concern of Muster's.
    pub(crate) fn pod(&mut self, pod: &wire::Pod) -> Option<Pod> {
        let wire::Pod { metadata, spec, status } = pod;
        let phase = phase(status);
        let node = spec.node_name.as_deref().filter(|name| !name.is_empty());
        let ours = self.directory.answers_to_any(&[&spec.scheduler_name]);
        let labelled = metadata.labels.contains_key(muster_api::keys::POD_GROUP);
        if !ours && !labelled && (node.is_none() || phase.has_ended()) {
            return None;
        }

        let uid = uid(&metadata.uid);
        // On a pod that is not bound, the annotation was copied from another.
        let stamp = metadata.annotations.get(muster_api::keys::RUN).filter(|_| ours && node.is_some());
        let (stamp, next_member) = stamp.and_then(|text| self.seal.read(uid, text)).unzip();
        let disruption =
            status.condition(DISRUPTION_TARGET, "True").map(|condition| condition.reason.as_str());
        let template = self.template(pod, ours, labelled);
        let identity = Identity {
            namespace: template.namespace.clone(),
            labels: self.labels(metadata),
            mounts: storage::mounts(pod),
            device_claims: devices::claims_of_pod(pod).filter(|_| ours),
        };
        let identity = self.identities.intern(identity);
        // A lone pod's stamp has the pod's own name.
        let bound_in =
            stamp.as_ref().map(|stamp| stamp.group.clone()).filter(|group| **group != metadata.name);
        let template = match ours || labelled {
            true => self.group(uid, pod, &identity, template, bound_in),
            false => {
                self.forget_pod(uid);
                self.templates.intern(template)
            }
        };
        let asked = template.shape.cards.as_ref().filter(|_| node.is_some());
        Some(Pod {
            cards: asked.map(|asked| sharing::cards_taken(&metadata.annotations, asked)).unwrap_or_default(),
            uid,
            name: metadata.name.as_str().into(),
            version: metadata.resource_version.as_str().into(),
            created: metadata.creation_timestamp.map(clock::to_time).unwrap_or_default(),
            template,
            identity,
            trouble: ours.then(|| trouble(status)).flatten().map(Name::from),
            node: node.map(Name::from),
            phase,
            rejected: phase == PodPhase::Failed && blames_node(&status.reason),
            terminating: metadata.deletion_timestamp.is_some(),
            gone_by: metadata.deletion_timestamp.map(clock::to_time),
            gated: !spec.scheduling_gates.is_empty(),
            stamp: stamp.map(|stamp| self.stamps.intern(stamp)),
            next_member,
            shown_reason: status.condition(POD_SCHEDULED, "False").map(|shown| shown.reason.as_str().into()),
            doomed: disruption.and_then(eviction_cause),
        })
    }

    fn template(&mut self, pod: &wire::Pod, ours: bool, labelled: bool) -> Template {
        let wire::Pod { metadata, spec, .. } = pod;
        let namespace = Name::from(metadata.namespace.as_str());
        let (constraints, bad_term) =
            constraints::of(&spec.node_selector, spec.affinity.as_deref(), &spec.tolerations);
        let (relations, bad_selector) = relations::of_pod(pod);
        let (constraints, relations) =
            (self.constraints.intern(constraints), self.relations.intern(relations));
        let mut requests = requests::of(pod);
        let cards = sharing::cards_of_pod(&mut requests);
        let mut template = Template {
            shape: self.shapes.intern(Shape { requests, constraints, relations, cards, devices: Vec::new() }),
            other_scheduler: (!ours).then(|| spec.scheduler_name.as_str().into()),
            namespace,
            ..Template::default()
        };
        if ours || labelled {
            template.owner = metadata.controlling_owner();
            template.priority = spec.priority;
            template.never_preempts = spec.preemption_policy == "Never";
            template.malformed = bad_term.or(bad_selector).map(|problem| format!("spec.{problem}").into());
            template.unsupported =
                unsupported::first_field(spec).or_else(|| sharing::unsupported(pod)).map(Name::from);
        }
        template
    }
}

fn phase(status: &wire::PodStatus) -> PodPhase {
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

/// A kubelet also rejects pods for faults of their own, which must not cost others the node.
fn blames_node(reason: &str) -> bool {
    reason.starts_with("OutOf") || ["UnexpectedAdmissionError", "NodeAffinity"].contains(&reason)
}

/// Why the pod has failed or does not start, by the kubelet's reason. Its messages change too often to be shown.
fn trouble(status: &wire::PodStatus) -> Option<String> {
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
