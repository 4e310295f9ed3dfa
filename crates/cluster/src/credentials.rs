//! Keeps the client's credentials current.
//!
//! kube renews tokens by itself, but takes a certificate, from a file or an exec plugin, only when a client is built.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use kube::{Client, Config};

const RENEW_BEFORE: SignedDuration = SignedDuration::from_secs(60);
/// Credentials that stay bad must not run their plugin for each request.
const RENEW_AT_MOST_EVERY: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct RenewingClient(Arc<Mutex<State>>);

struct State {
    config: Config,
    client: Client,
    /// When the client was last built. `None` while the next is being built.
    built_at: Option<Instant>,
}

impl RenewingClient {
    pub fn new(config: Config) -> kube::Result<Self> {
        let client = Client::try_from(config.clone())?;
        Ok(Self(Arc::new(Mutex::new(State { config, client, built_at: Some(Instant::now()) }))))
    }

    pub fn current(&self) -> Client {
        let client = self.state().client.clone();
        if client.valid_until().is_some_and(|end| Timestamp::now().duration_until(end) < RENEW_BEFORE) {
            self.renew();
        }
        client
    }

    /// Builds another client in the background, as a plugin may be slow. Requests use the old one meanwhile.
    pub fn renew(&self) {
        let mut state = self.state();
        if state.built_at.take_if(|time| time.elapsed() >= RENEW_AT_MOST_EVERY).is_none() {
            return;
        }
        let (shared, config) = (self.clone(), state.config.clone());
        tokio::task::spawn_blocking(move || {
            let built = Client::try_from(config);
            let mut state = shared.state();
            match built {
                Ok(client) => state.client = client,
                Err(error) => tracing::warn!(%error, "cannot renew the credentials"),
            }
            state.built_at = Some(Instant::now());
        });
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
