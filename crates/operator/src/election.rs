//! Leader election on a Lease, by client-go's protocol.
//!
//! Clocks are never compared across machines: a Lease has expired when this process has seen it
//! unchanged for its whole duration. Every write carries the version it read.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use muster_cluster::ApiError;
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};

use crate::call::{Call, Caller};

pub const LEASE: &str = "muster";
/// A standby reads the Lease this often. A watch would need a right that earlier roles lack.
const LOOK_EVERY: Duration = Duration::from_millis(200);

/// The right to write. It runs out unless the Lease is renewed, even in a process that was frozen.
#[derive(Clone, Default)]
pub struct Mandate(Arc<Mutex<Option<Instant>>>);

impl Mandate {
    pub fn is_valid(&self) -> bool {
        self.until().is_none_or(|until| Instant::now() < until)
    }

    fn until(&self) -> Option<Instant> {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn end_at(&self, until: Instant) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(until);
    }
}

/// What a replica is, as far as the election has shown.
#[derive(Clone, Default)]
pub enum Role {
    #[default]
    Unknown,
    Standby,
    Leader(Tenure),
}

#[derive(Clone, Default)]
pub struct Tenure {
    pub mandate: Mandate,
    /// When the Lease had last been renewed before this replica took it. Only the count of past use rests on it.
    pub unattended_since: Option<jiff::Timestamp>,
}

impl Role {
    pub fn tenure(&self) -> Option<&Tenure> {
        if let Self::Leader(tenure) = self { Some(tenure) } else { None }
    }
}

pub struct Election {
    caller: Caller,
    collection: String,
    identity: String,
    duration: Duration,
    /// The Lease as last read or written, and when it was first seen so.
    seen: Option<(Lease, Instant)>,
    /// When the Lease had last been renewed before this replica last took or renewed it.
    renewed_at: Option<jiff::Timestamp>,
}

impl Election {
    pub fn new(caller: Caller, namespace: &str, identity: String, duration: Duration) -> Self {
        let collection = format!("/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases");
        Self { caller, collection, identity, duration, seen: None, renewed_at: None }
    }

    /// A leader stops a third of the duration before a rival may start, so its last writes land first.
    fn renew_deadline(&self) -> Duration {
        self.duration * 2 / 3
    }

    /// Stands by until this replica holds the Lease, and then renews it. Returns when it is lost.
    pub async fn stand(&mut self, role: &watch::Sender<Role>) {
        let mandate = self.acquire(role).await;
        tracing::info!(identity = self.identity, "leading");
        role.send_replace(Role::Leader(Tenure {
            mandate: mandate.clone(),
            unattended_since: self.renewed_at,
        }));
        self.hold(&mandate).await
    }

    async fn acquire(&mut self, role: &watch::Sender<Role>) -> Mandate {
        loop {
            let asked_at = Instant::now();
            match self.try_to_hold().await {
                Ok(true) => {
                    self.caller.health.clear(LEASE);
                    let mandate = Mandate::default();
                    mandate.end_at(asked_at + self.renew_deadline());
                    return mandate;
                }
                Ok(false) => {
                    self.caller.health.clear(LEASE);
                    if matches!(role.send_replace(Role::Standby), Role::Unknown) {
                        tracing::info!(leader = self.holder(), "standing by");
                    }
                }
                Err(error) => {
                    self.caller.health.report(LEASE, format!("cannot take Lease {LEASE}: {error}"));
                    sleep((self.duration / 15).min(Duration::from_secs(1))).await;
                }
            }
            sleep(LOOK_EVERY).await;
        }
    }

    /// Renews the Lease. Returns when it is lost, or could not be renewed in time.
    async fn hold(&mut self, mandate: &Mandate) {
        let period = self.duration * 2 / 15;
        while let Some(until) = mandate.until().filter(|_| mandate.is_valid()) {
            let renewal = async {
                sleep(period).await;
                let asked_at = Instant::now();
                // One request that hangs must not use up all the time there is.
                (asked_at, timeout_at(asked_at + period * 2, self.try_to_hold()).await)
            };
            match timeout_at(until, renewal).await {
                Ok((asked_at, Ok(Ok(true)))) if mandate.is_valid() => {
                    mandate.end_at(asked_at + self.renew_deadline())
                }
                Ok((_, Ok(Ok(false)))) => break,
                Ok((_, Ok(Err(error)))) => tracing::warn!(%error, "cannot renew the Lease"),
                _ => {}
            }
        }
        mandate.end_at(Instant::now());
    }

    /// Lets a standby take over without waiting for the Lease to expire.
    pub async fn release(&mut self) -> Result<(), ApiError> {
        let Some(mut lease) = self.read().await?.filter(|_| self.holder() == self.identity) else {
            return Ok(());
        };
        lease.spec.get_or_insert_default().holder_identity = None;
        self.write(lease).await.map(drop)
    }

    async fn try_to_hold(&mut self) -> Result<bool, ApiError> {
        if let Some((lease, _)) = self.seen.clone().filter(|_| self.holder() == self.identity)
            && self.write(self.claimed(lease.clone())).await?
        {
            self.renewed_at = renewal_of(Some(&lease));
            return Ok(true);
        }
        let lease = self.read().await?;
        self.renewed_at = renewal_of(lease.as_ref());
        let expired = self.seen.as_ref().is_none_or(|(lease, since)| {
            let seconds = lease.spec.as_ref().and_then(|spec| spec.lease_duration_seconds).unwrap_or(0);
            since.elapsed() >= Duration::from_secs(seconds.unsigned_abs().into())
        });
        if expired || ["", &self.identity].contains(&self.holder()) {
            return self.write(self.claimed(lease.unwrap_or_default())).await;
        }
        Ok(false)
    }

    fn holder(&self) -> &str {
        self.seen
            .as_ref()
            .and_then(|(lease, _)| lease.spec.as_ref()?.holder_identity.as_deref())
            .unwrap_or_default()
    }

    fn claimed(&self, mut lease: Lease) -> Lease {
        let now = MicroTime(jiff::Timestamp::now());
        lease.metadata.name = Some(LEASE.into());
        let spec = lease.spec.get_or_insert_default();
        if spec.holder_identity.replace(self.identity.clone()).as_ref() != Some(&self.identity) {
            spec.acquire_time = Some(now.clone());
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        spec.renew_time = Some(now);
        spec.lease_duration_seconds = i32::try_from(self.duration.as_secs()).ok();
        lease
    }

    /// A deleted Lease leaves `seen` as it was: its holder may still be writing until it expires.
    async fn read(&mut self) -> Result<Option<Lease>, ApiError> {
        let lease: Lease =
            match self.caller.read(Call::get("leases", format!("{}/{LEASE}", self.collection))).await {
                Err(error) if error.is_not_found() => return Ok(None),
                found => found?,
            };
        if self.seen.as_ref().is_none_or(|(seen, _)| seen.spec != lease.spec) {
            self.seen = Some((lease.clone(), Instant::now()));
        }
        Ok(Some(lease))
    }

    /// Returns false if another write came first.
    async fn write(&mut self, lease: Lease) -> Result<bool, ApiError> {
        let call = match lease.metadata.resource_version {
            Some(_) => Call::update("leases", format!("{}/{LEASE}", self.collection), json!(lease)),
            None => Call::create("leases", self.collection.clone(), json!(lease)),
        };
        match self.caller.read(call).await {
            Ok(lease) => self.seen = Some((lease, Instant::now())),
            Err(error) if error.code() == Some(409) => return Ok(false),
            Err(error) => return Err(error),
        }
        Ok(true)
    }
}

fn renewal_of(lease: Option<&Lease>) -> Option<jiff::Timestamp> {
    Some(lease?.spec.as_ref()?.renew_time.as_ref()?.0)
}
