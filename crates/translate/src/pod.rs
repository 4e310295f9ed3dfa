use muster_engine::{Cause, Identity, Name, Owner, Pod, PodPhase, Shape, Template, Uid};

use crate::translator::Translator;
use crate::{clock, constraints, grouping, relations, requests, storage, unsupported, wire};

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
        let ours = self.scheduler_names.contains(&spec.scheduler_name);
        let labelled = metadata.labels.contains_key(muster_api::keys::POD_GROUP);
        if !ours && !labelled && (node.is_none() || phase.has_ended()) {
            return None;
        }

        let uid = uid(&metadata.uid);
        // On a pod that is not bound, the annotation was copied from another.
        let stamp = metadata.annotations.run.as_ref().filter(|_| ours && node.is_some());
        let (stamp, next_member) = stamp.and_then(|text| self.seal.read(uid, text)).unzip();
        let disruption =
            status.condition(DISRUPTION_TARGET, "True").map(|condition| condition.reason.as_str());
        let template = self.template(pod, ours, labelled);
        let identity = Identity {
            namespace: template.namespace.clone(),
            labels: self.labels(metadata),
            mounts: storage::mounts(pod),
        };
        Some(Pod {
            uid,
            name: metadata.name.as_str().into(),
            version: metadata.resource_version.as_str().into(),
            created: metadata.creation_timestamp.map(clock::to_time).unwrap_or_default(),
            template: self.templates.intern(template),
            identity: self.identities.intern(identity),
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
        let mut template = Template {
            shape: self.shapes.intern(Shape { requests: requests::of(pod), constraints, relations }),
            other_scheduler: (!ours).then(|| spec.scheduler_name.as_str().into()),
            namespace,
            ..Template::default()
        };
        if ours || labelled {
            let membership = grouping::of(metadata);
            template.group = membership.group;
            template.role = membership.role;
            template.declaration =
                membership.declaration.map(|declaration| self.declarations.intern(declaration));
            template.owner = controller(metadata);
            template.priority = spec.priority;
            template.never_preempts = spec.preemption_policy == "Never";
            template.malformed = bad_term.or(bad_selector).map(|problem| format!("spec.{problem}").into());
            template.unsupported = unsupported::first_field(spec).map(Name::from);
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

fn controller(pod: &wire::Meta) -> Option<Owner> {
    let owner = pod.controller()?;
    Some(Owner {
        api_version: owner.api_version.as_str().into(),
        kind: owner.kind.as_str().into(),
        name: owner.name.as_str().into(),
        uid: owner.uid.as_str().into(),
    })
}
