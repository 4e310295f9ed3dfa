//! One term: a replica lists the cluster, stands by until it has the Lease, and then leads until it loses that.
//!
//! Invariant: each term has a new engine, which decides only once all that was written before it took the Lease has
//! been read. So it never decides on what an earlier leader has since changed.

use std::sync::mpsc;
use std::time::Duration;

use muster_cluster::Update;
use muster_engine::Engine;
use muster_translate::{Catalog, Observed, Seal, Translator, to_time};
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::call::Caller;
use crate::driver::{Driver, Message, Outbox};
use crate::election::{Role, Tenure};
use crate::lag::Lag;
use crate::reconcile::Reconcilers;
use crate::standby::Standby;
use crate::steps::Annotator;
use crate::{Error, Options, seal_key};

/// Within the 30 s that Kubernetes gives a pod to stop.
const DRAIN_WITHIN: Duration = Duration::from_secs(20);
/// A standby may have started before the leader made the key, and should not find that out only at its takeover.
const READ_KEY_EVERY: Duration = Duration::from_secs(5);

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
    pub async fn serve(&self, role: &watch::Sender<Role>) -> Result<(), Error> {
        self.caller.health.set_taking_over(false);
        loop {
            match self.follow_and_lead(role.subscribe()).await {
                End::Stopped(result) => return result,
                End::Outdated(why) => {
                    tracing::info!("{why} while this replica stood by; listing the cluster again")
                }
            }
        }
    }

    async fn follow_and_lead(&self, mut role: watch::Receiver<Role>) -> End {
        let (Self { caller, options, stop, .. }, takeover) = (self, CancellationToken::new());
        caller.health.set_listed(false);
        let first_steps = async {
            // A replica that leads from the start has nothing to prove.
            _ = role.wait_for(|it| !matches!(it, Role::Unknown)).await;
            if role.borrow().tenure().is_some() {
                self.begin_takeover();
                takeover.cancel();
            }
            self.seal_key(takeover.is_cancelled()).await
        };
        let Some(key) = stop.run_until_cancelled(first_steps).await else { return End::Stopped(Ok(())) };
        let seal = Seal::new(&key);
        let mut translator =
            Translator::new(&options.scheduler_names, Catalog::with(&options.workload_kinds), seal.clone());
        translator.set_may_patch_jobs(options.patch_jobs);
        translator.set_health_signals(options.health_signals.clone());

        let (messages, inbox) = mpsc::channel();
        let _abort = AbortOnDrop(messages.clone());
        let driver =
            self.start_driver(seal, (role.clone(), takeover.is_cancelled()), (messages.clone(), inbox));
        let updates =
            muster_cluster::follow_ahead(caller.connection.clone(), translator, takeover.clone(), |update| {
                let _ = messages.send(Message::Update(update));
            });
        let key_has_changed = async {
            while !takeover.is_cancelled() {
                let leads = timeout(READ_KEY_EVERY, role.wait_for(|it| it.tenure().is_some())).await.is_ok();
                if leads {
                    self.begin_takeover();
                }
                if self.seal_key(leads).await != key {
                    return;
                }
                if leads {
                    takeover.cancel();
                }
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
            () = key_has_changed => End::Outdated("the Secret has changed"),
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
        (role, leads_already): (watch::Receiver<Role>, bool),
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
        if !options.accounting {
            engine.stop_accounting();
        }
        let (done, answer) = oneshot::channel();
        tokio::task::spawn_blocking(move || {
            let (mut lag, mut driver) = (Lag::new(caller.clone()), None);
            let lead = || {
                // A replica that leads from the start gives its engine each object as it comes.
                let mut standby = Standby::default();
                if !leads_already {
                    load(&inbox, (&mut lag, &caller), |observed| standby.observe(observed))?;
                }
                let Tenure { mandate, unattended_since } = role.borrow().tenure().cloned()?;
                engine.set_unattended_since(unattended_since.map(to_time));
                let outbox = Outbox { caller: caller.clone(), mandate, runtime, replies };
                let (driver, now) = (
                    driver.insert(Driver::new(engine, outbox, reconcilers, annotator)),
                    to_time(jiff::Timestamp::now()),
                );
                standby.into_observed().for_each(|observed| driver.observe(observed, now));
                if leads_already {
                    load(&inbox, (&mut lag, &caller), |observed| driver.observe(observed, now))?;
                }
                driver.run(&inbox, &mut lag);
                Some(())
            };
            lead();
            drop(lag);
            _ = done.send(());
        });
        answer
    }

    async fn seal_key(&self, leads: bool) -> Vec<u8> {
        let (health, namespace) = (&self.caller.health, &self.options.namespace);
        loop {
            match seal_key::load(self.caller, namespace, leads).await {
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

/// Passes on what is observed until the cluster is loaded. `None` if the term ends first.
fn load(
    inbox: &mpsc::Receiver<Message>,
    (lag, caller): (&mut Lag, &Caller),
    mut observe: impl FnMut(Observed),
) -> Option<()> {
    loop {
        let Message::Update(update) = inbox.recv().ok()? else { return None };
        match update {
            Update::Observed(observed) => observed.into_iter().for_each(&mut observe),
            Update::Listed => caller.health.set_listed(true),
            Update::Loaded => return Some(()),
            Update::Behind { resource, verb, error } => lag.fall_behind(resource, verb, &error),
            Update::CaughtUp { resource } => lag.catch_up(resource),
        }
    }
}

struct AbortOnDrop(mpsc::Sender<Message>);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        let _ = self.0.send(Message::Abort);
    }
}
