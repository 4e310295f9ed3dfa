//! One spell as leader. Each starts from nothing and lists the cluster anew, so it never decides on
//! what an earlier leader has since changed.

use std::sync::mpsc;
use std::time::Duration;

use muster_engine::Engine;
use muster_translate::{Catalog, Seal, Translator, to_time};
use tokio_util::sync::CancellationToken;

use crate::call::Caller;
use crate::driver::{Driver, Message, Outbox};
use crate::election::Mandate;
use crate::reconcile::Reconcilers;
use crate::steps::Annotator;
use crate::{Error, Options, seal_key};

/// Within the 30 s that Kubernetes gives a pod to stop.
const DRAIN_WITHIN: Duration = Duration::from_secs(20);

/// Schedules until `stop`. Dropping the future ends the term at once.
pub async fn lead(
    caller: &Caller,
    options: &Options,
    identity: &str,
    mandate: Mandate,
    unattended_since: Option<jiff::Timestamp>,
    stop: &CancellationToken,
) -> Result<(), Error> {
    caller.health.set_serving(false);
    let Some(seal) = stop.run_until_cancelled(seal(caller, &options.namespace)).await else { return Ok(()) };
    caller.metrics.leader.set(1);

    let (messages, inbox) = mpsc::channel();
    let _abort = AbortOnDrop(messages.clone());
    let runtime = tokio::runtime::Handle::current();
    let outbox = Outbox { caller: caller.clone(), mandate, runtime, replies: messages.clone() };
    let reconcilers = Reconcilers::new(identity.into(), options.default_queue, caller.metrics.clone());
    let mut translator =
        Translator::new(&options.scheduler_names, Catalog::with(&options.workload_kinds), seal.clone());
    translator.set_may_patch_jobs(options.patch_jobs);
    translator.set_health_signals(options.health_signals.clone());
    let annotator = Annotator { seal, marks_for_autoscalers: options.autoscaler_marks };
    let mut engine = Engine::default();
    engine.set_half_life(options.fair_share_half_life);
    engine.set_probation(options.probation);
    engine.set_unattended_since(unattended_since.map(to_time));
    let driver =
        tokio::task::spawn_blocking(move || Driver::new(engine, outbox, reconcilers, annotator).run(&inbox));

    let updates = muster_cluster::follow(caller.connection.clone(), translator, |update| {
        let _ = messages.send(Message::Update(update));
    });
    let overdue = async {
        stop.cancelled().await;
        let _ = messages.send(Message::Drain);
        tracing::info!("stopping once the binds in flight are done");
        tokio::time::sleep(DRAIN_WITHIN).await;
        tracing::warn!("stopping with work unfinished; the next leader will complete it");
    };
    tokio::select! {
        never = updates => match never {},
        result = driver => result.map_err(|_| Error::EngineStopped),
        () = overdue => Ok(()),
    }
}

async fn seal(caller: &Caller, namespace: &str) -> Seal {
    loop {
        match seal_key::load(caller, namespace).await {
            Ok(seal) => {
                caller.health.clear(seal_key::SECRET);
                return seal;
            }
            Err(error) => {
                let problem = format!("cannot read or make Secret {namespace}/{}: {error}", seal_key::SECRET);
                caller.health.report(seal_key::SECRET, problem);
            }
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

struct AbortOnDrop(mpsc::Sender<Message>);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        let _ = self.0.send(Message::Abort);
    }
}
