//! What the engine's notices and failed steps leave in the log.

use std::io::Write;

use muster_engine::{Notice, ObjectKey, Outcome, Step, Time, Verb};
use muster_translate::{RunLine, message};

pub fn notice(notice: &Notice, now: Time) {
    match notice {
        Notice::Started { group, queue, size, waited } => {
            let waited_seconds = waited.as_secs_f64();
            tracing::info!(
                namespace = &*group.namespace,
                group = &*group.name,
                queue = &**queue,
                size,
                waited_seconds,
                "bound"
            );
        }
        Notice::Chosen { group, claimant, victims, .. } => {
            let (pods, claimant) = (victims.len(), format!("{}/{}", claimant.namespace, claimant.name));
            tracing::info!(
                namespace = &*group.namespace,
                group = &*group.name,
                pods,
                claimant,
                "chosen as a victim"
            );
        }
        Notice::Evicting { group, cause, victims } => {
            let (why, pods) = (message::eviction(*cause), victims.len());
            tracing::warn!(namespace = &*group.namespace, group = &*group.name, pods, "deleting pods: {why}");
        }
        Notice::Job { job, namespace, news } => {
            let (_, note) = message::job::event(news);
            tracing::info!(
                namespace = &**namespace,
                kind = &*job.kind,
                job = &*job.name,
                "{}",
                message::one_line(&note)
            );
        }
        Notice::Health(news) => {
            let node = message::health::subject(news).map(|(node, _)| &**node);
            tracing::warn!(node, "{}", message::health::explain(news))
        }
        Notice::CardsInDoubt { pod, node } => {
            tracing::warn!(
                node = &**node,
                namespace = &*pod.namespace,
                pod = &*pod.name,
                "a pod's card is not known; handing out no shared card there"
            )
        }
        Notice::RunEnded(run) if tracing::enabled!(tracing::Level::INFO) => {
            // The line is JSON in either format of the log, so that any log can be replayed.
            let line = serde_json::to_string(&RunLine::of(run, now)).unwrap_or_default() + "\n";
            _ = std::io::stderr().write_all(line.as_bytes());
        }
        Notice::UsageLost { queue, cause } => {
            tracing::warn!(queue = &**queue, "{}", message::usage_lost(cause))
        }
        Notice::CheckpointIgnored(..)
        | Notice::RunEnded(_)
        | Notice::Evicted { .. }
        | Notice::WrongScheduler { .. } => {}
    }
}

pub fn failure(step: &Step, outcome: &Outcome) {
    let (Outcome::Refused(error) | Outcome::Unknown(error)) = outcome else { return };
    let (action, pod) = match &step.verb {
        Verb::Bind { pod, .. } => ("bind", pod),
        Verb::Read(pod) => ("read", pod),
        Verb::NameClaim { pod, .. } => ("name the ResourceClaim of", pod),
        Verb::MarkForEviction(pod, _) => ("mark", pod),
        Verb::Delete(pod, ..) => ("delete", pod),
        Verb::DryRun(verb) => match verb.pod() {
            Some(pod) => (if verb.is_eviction() { "evict" } else { "bind" }, pod),
            None => return,
        },
        Verb::Provide { provision, .. } => {
            return claim_failure("get a volume for", &provision.claim, error);
        }
        Verb::Withdraw(provision) => {
            return claim_failure("take back the volume of", &provision.claim, error);
        }
        Verb::Claim(write) => return claim_failure("write the devices of", &write.claim, error),
        Verb::Job(write) => {
            let (namespace, job) = (&*write.job.namespace, &write.job.itself);
            return tracing::warn!(
                namespace,
                kind = &*job.kind,
                job = &*job.name,
                error = &**error,
                "cannot patch the job"
            );
        }
    };
    tracing::warn!(
        namespace = &*pod.namespace,
        pod = &*pod.name,
        error = &**error,
        "cannot {action} the pod"
    );
}

fn claim_failure(action: &str, (namespace, claim): &ObjectKey, error: &str) {
    tracing::warn!(namespace = &**namespace, claim = &**claim, error, "cannot {action} the claim");
}
