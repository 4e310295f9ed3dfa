//! Assembles the engine's pod from an API pod.
//!
//! Invariant: a run annotation counts only on a bound pod of Muster's, and only if the seal accepts it.

use std::time::Duration;

use muster_engine::{
    Gist, Identity, Name, Pod, PodPhase, Relations, Shape, Shared, Template, Told, fingerprint,
};

use super::Translator;
use super::observed::{Observed, Stored};
use crate::convert::autoscalers::own_marks;
use crate::convert::pod::{
    DISRUPTION_TARGET, POD_SCHEDULED, blames_node, checkpoint, eviction_cause, finished_at, phase,
    scheduled_at, trouble, uid,
};
use crate::convert::{
    clock, constraints, devices, features, rank, relations, requests, sharing, storage, unsupported,
};
use crate::output::message;
use crate::wire;

impl Translator {
    /// Returns `None` for a pod that takes no room and is no concern of Muster's.
    pub(super) fn pod(&mut self, pod: &wire::Pod) -> Option<Pod> {
        let wire::Pod { metadata, spec, status } = pod;
        let phase = phase(status);
        let bound_to = spec.node_name.as_deref().filter(|name| !name.is_empty());
        let ours = self.directory.answers_to_any(&[&spec.scheduler_name]);
        let labelled = metadata.labels.contains_key(muster_api::keys::POD_GROUP);
        // Another scheduler is about to bind the pod there, and may have evicted for it.
        let is_nominated = !ours && !labelled && bound_to.is_none() && metadata.deletion_timestamp.is_none();
        let node = if is_nominated {
            Some(&*status.nominated_node_name).filter(|it| !it.is_empty())
        } else {
            bound_to
        };
        if !ours && !labelled && (node.is_none() || phase.has_ended()) {
            return None;
        }

        let uid = uid(&metadata.uid);
        // On a pod that is not bound, the annotation was copied from another.
        let stamp =
            if ours && node.is_some() { metadata.annotations.get(muster_api::keys::RUN) } else { None };
        let (stamp, next_member) = stamp.and_then(|text| self.seal.read(uid, text)).unzip();
        let disruption =
            status.condition(DISRUPTION_TARGET, "True").map(|condition| condition.reason.as_str());
        let mut template = self.template(pod, ours, labelled);
        if is_nominated {
            template.shape = self.shapes.intern(room_alone(&template.shape));
        }
        let identity = Identity {
            namespace: template.namespace.clone(),
            labels: self.labels(metadata),
            mounts: storage::mounts(pod),
            device_claims: if ours { devices::claims_of_pod(pod) } else { None },
        };
        // A nominated pod may never come, so it is nobody's peer.
        let identity = self.identities.intern(if is_nominated { Identity::default() } else { identity });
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
        let asked = if node.is_some() { template.shape.cards.as_ref() } else { None };
        let stored = metadata
            .annotations
            .get(muster_api::keys::STATUS)
            .filter(|_| ours && node.is_none() && template.group.is_none());
        self.effects.extend(stored.map(|text| Observed::Stored(Stored::LonePod(uid, text.into()))));
        Some(Pod {
            cards: asked.map(|asked| sharing::cards_taken(&metadata.annotations, asked)).unwrap_or_default(),
            uid,
            name: metadata.name.as_str().into(),
            version: metadata.resource_version.as_str().into(),
            created: metadata.creation_timestamp.map(clock::to_time).unwrap_or_default(),
            scheduled_at: stamp.as_ref().and_then(|_| scheduled_at(status)).unwrap_or_default(),
            finished_at: stamp.as_ref().and_then(|_| finished_at(status)).unwrap_or_default(),
            template,
            index: if ours { rank::index(metadata) } else { None },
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
            own_marks: own_marks(&metadata.annotations),
            told: told(status.condition(POD_SCHEDULED, "False"), stored),
            eviction_mark: disruption.and_then(eviction_cause),
            checkpoint: checkpoint(metadata).filter(|_| ours),
        })
    }

    fn template(&mut self, pod: &wire::Pod, ours: bool, labelled: bool) -> Template {
        let wire::Pod { metadata, spec, .. } = pod;
        let namespace = Name::from(metadata.namespace.as_str());
        let (mut constraints, bad_term) =
            constraints::of(&spec.node_selector, spec.affinity.as_deref(), &spec.tolerations);
        constraints.features = features::needed_by(spec);
        let (relations, bad_selector) = relations::of_pod(pod);
        let (constraints, relations) =
            (self.constraints.intern(constraints), self.relations.intern(relations));
        let mut requests = requests::of(pod, self.resizing);
        let cards = sharing::cards_of_pod(&mut requests);
        let mut template = Template {
            shape: self.shapes.intern(Shape { requests, constraints, relations, cards, ..Shape::default() }),
            other_scheduler: (!ours).then(|| spec.scheduler_name.as_str().into()),
            namespace,
            ..Template::default()
        };
        if ours || labelled {
            template.owner = metadata.controlling_owner();
            template.container_devices = devices::of_containers(spec);
            template.priority = spec.priority;
            template.priority_class = spec.priority_class_name.as_deref().map(Name::from);
            template.grace = grace(spec);
            template.never_preempts = spec.preemption_policy == "Never";
            template.malformed = bad_term.or(bad_selector).map(|problem| format!("spec.{problem}").into());
            template.unsupported =
                unsupported::first_field(spec).or_else(|| sharing::unsupported(pod)).map(Name::from);
        }
        template
    }
}

fn told(condition: Option<&wire::Condition>, status: Option<&str>) -> Told {
    let gist = match condition {
        Some(it) if it.reason == muster_api::reasons::TIMED_OUT => Gist::TimedOut,
        Some(it) if it.message.starts_with(message::BEHIND_RESERVATION) => Gist::BehindReservation,
        _ => Gist::Other,
    };
    Told {
        reason: condition.map(|it| it.reason.as_str().into()),
        gist,
        message: condition.map_or(0, |it| fingerprint(&it.message)),
        status: status.map_or(0, fingerprint),
    }
}

/// A nominated pod keeps others out of its room and off its ports. It has no card yet, and repels nobody.
fn room_alone(shape: &Shape) -> Shape {
    let relations = Relations { host_ports: shape.relations.host_ports.clone(), ..Relations::default() };
    Shape { requests: shape.requests.clone(), relations: Shared::new(relations), ..Shape::default() }
}

/// Kubernetes gives 30 s by default, and 1 s for a negative period.
fn grace(spec: &wire::PodSpec) -> Duration {
    let seconds = spec.termination_grace_period_seconds.unwrap_or(30);
    Duration::from_secs(seconds.clamp(1, muster_api::limits::MAX_SECONDS).unsigned_abs())
}
