//! One term: a replica lists the cluster, stands by until it has the Lease, and then leads until it loses that.
//!
//! Invariant: each term has a new engine, which decides only once all that was written before it took the Lease has
//! been read. So it never decides on what an earlier leader has since changed.

use std::sync::mpsc;
use std::time::Duration;

use muster_engine::Engine;
use muster_translate::{Catalog, Seal, Translator, to_time};
use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;

use crate::call::Caller;
use crate::driver::{Driver, Message, Outbox};
use crate::election::{Standing, Tenure};
use crate::lag::Lag;
use crate::reconcile::Reconcilers;
use crate::standby::Standby;
use crate::steps::Annotator;
use crate::{Error, Options, seal_key};

/// Within the 30 s that Kubernetes gives a pod to stop.
const DRAIN_WITHIN: Duration = Duration::from_secs(20);

pub struct Term<'a> {
    pub caller: &'a Caller,
    pub options: &'a Options,
    pub identity: &'a str,
    pub stop: &'a CancellationToken,
}

enum End {
    Stopped(Result<(), Error>),
    /// What was read while standing by is of no use, for this reason.
    Outdated(&'static str),
}

impl Term<'_> {
    /// Serves until `stop`. Dropping the future ends the term at once.
    pub async fn serve(&self, standing: &watch::Sender<Standing>) -> Result<(), Error> {
        self.caller.health.set_taking_over(false);
        loop {
            match self.follow_and_lead(standing.subscribe()).await {
                End::Stopped(result) => return result,
                End::Outdated(why) => {
                    tracing::info!("{why} while this replica stood by; listing the cluster again")
                }
            }
        }
    }

    async fn follow_and_lead(&self, mut standing: watch::Receiver<Standing>) -> End {
        let (Self { caller, options, stop, .. }, takeover) = (self, CancellationToken::new());
        caller.health.set_listed(false);
        let first_steps = async {
            // A replica that leads from the start has nothing to prove.
            _ = standing.wait_for(|it| !matches!(it, Standing::Unknown)).await;
            if standing.borrow().tenure().is_some() {
                self.begin_takeover();
                takeover.cancel();
            }
            self.seal_key().await
        };
        let Some(key) = stop.run_until_cancelled(first_steps).await else { return End::Stopped(Ok(())) };
        let seal = Seal::new(&key);
        let mut translator =
            Translator::new(&options.scheduler_names, Catalog::with(&options.workload_kinds), seal.clone());
        translator.set_may_patch_jobs(options.patch_jobs);
        translator.set_health_signals(options.health_signals.clone());

        let (messages, inbox) = mpsc::channel();
        let _abort = AbortOnDrop(messages.clone());
        let driver = self.start_driver(seal, standing.clone(), (messages.clone(), inbox));
        let updates =
            muster_cluster::follow_ahead(caller.connection.clone(), translator, takeover.clone(), |update| {
                let _ = messages.send(Message::Update(update));
            });
        let key_has_changed = async {
            if !takeover.is_cancelled() {
                _ = standing.wait_for(|it| it.tenure().is_some()).await;
                self.begin_takeover();
                if self.seal_key().await != key {
                    return;
                }
                takeover.cancel();
            }
            std::future::pending().await
        };
        let overdue = async {
            stop.cancelled().await;
            let _ = messages.send(Message::Drain);
            tracing::info!("stopping once the binds in flight are done");
            tokio::time::sleep(DRAIN_WITHIN).await;
            tracing::warn!("stopping with work unfinished; the next leader will complete it");
        };
        tokio::select! {
            () = updates => End::Outdated("Kubernetes was upgraded"),
            () = key_has_changed => End::Outdated("the Secret was replaced"),
            result = driver => End::Stopped(result.map_err(|_| Error::EngineStopped)),
            () = overdue => End::Stopped(Ok(())),
        }
    }

    fn begin_takeover(&self) {
        self.caller.health.set_taking_over(true);
        self.caller.metrics.leader.set(1);
    }

    /// The answer comes when the thread has done its work, and before it frees its memory, which no successor should
    /// have to wait for.
    fn start_driver(
        &self,
        seal: Seal,
        standing: watch::Receiver<Standing>,
        (replies, inbox): (mpsc::Sender<Message>, mpsc::Receiver<Message>),
    ) -> oneshot::Receiver<()> {
        let (caller, options, runtime) =
            (self.caller.clone(), self.options, tokio::runtime::Handle::current());
        let reconcilers =
            Reconcilers::new(self.identity.into(), options.default_queue, caller.metrics.clone());
        let annotator = Annotator { seal, marks_for_autoscalers: options.autoscaler_marks };
        let mut engine = Engine::default();
        engine.set_half_life(options.fair_share_half_life);
        engine.set_probation(options.probation);
        engine.set_accounting(options.accounting);
        let (done, answer) = oneshot::channel();
        tokio::task::spawn_blocking(move || {
            let mut lag = Lag::new(caller.clone());
            let standby = Standby::run(&inbox, &mut lag, &caller);
            let tenure = standing.borrow().tenure().cloned();
            let _driver = standby.zip(tenure).map(|(standby, Tenure { mandate, unattended_since })| {
                engine.set_unattended_since(unattended_since.map(to_time));
                let outbox = Outbox { caller, mandate, runtime, replies };
                let mut driver = Driver::new(engine, outbox, reconcilers, annotator, lag);
                driver.run(standby.into_observed(), &inbox);
                driver
            });
            _ = done.send(());
        });
        answer
    }

    async fn seal_key(&self) -> Vec<u8> {
        let (health, namespace) = (&self.caller.health, &self.options.namespace);
        loop {
            match seal_key::load(self.caller, namespace).await {
                Ok(key) => {
                    health.clear(seal_key::SECRET);
                    return key;
                }
                Err(error) => {
                    let problem =
                        format!("cannot read or make Secret {namespace}/{}: {error}", seal_key::SECRET);
                    health.report(seal_key::SECRET, problem);
                }
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}

struct AbortOnDrop(mpsc::Sender<Message>);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        let _ = self.0.send(Message::Abort);
    }
}
