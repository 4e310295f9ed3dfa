//! Starts the operator, and runs one term after another.

use std::sync::Arc;

use muster_cluster::Connection;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::call::Caller;
use crate::election::{Election, Role, Tenure};
use crate::metrics::Metrics;
use crate::term::Term;
use crate::{Error, Options, permissions, preflight, server};

/// Runs the operator until `stop` is cancelled.
pub async fn run(connection: Connection, options: Options, stop: CancellationToken) -> Result<(), Error> {
    let caller = Caller { connection, metrics: Arc::new(Metrics::new()?), health: Arc::default() };
    let Some(checked) = stop.run_until_cancelled(preflight::check(&caller)).await else { return Ok(()) };
    checked?;

    let addresses = &options.metrics_addresses[..];
    let address = Vec::from_iter(addresses.iter().map(ToString::to_string)).join(" or ");
    let cannot_listen = |error| Error::Listen { address: address.clone(), error };
    let listener = TcpListener::bind(addresses).await.map_err(cannot_listen)?;
    let listening = listener.local_addr().map_err(cannot_listen)?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), server = caller.connection.server(), metrics = %listening, "starting");

    let work = async {
        if stop.run_until_cancelled(permissions::wait_for(&caller, &options)).await.is_none() {
            return Ok(());
        }
        tokio::select! {
            never = permissions::watch_over(&caller, &options) => match never {},
            result = serve_terms(&caller, &options, &stop) => result,
        }
    };
    tokio::select! {
        result = server::serve(listener, caller.metrics.clone(), caller.health.clone()) => result.map_err(cannot_listen),
        result = work => result,
    }
}

async fn serve_terms(caller: &Caller, options: &Options, stop: &CancellationToken) -> Result<(), Error> {
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let identity = format!("{host}_{:08x}", fastrand::u32(..));
    let term = Term { caller, options, identity: &identity, stop };
    if !options.leader_elect {
        return term.serve(&watch::Sender::new(Role::Leader(Tenure::default()))).await;
    }

    let mut election =
        Election::new(caller.clone(), &options.namespace, identity.clone(), options.lease_duration);
    let result = loop {
        let role = watch::Sender::default();
        tokio::select! {
            () = election.stand(&role) => tracing::warn!("lost the Lease; no longer writing"),
            ended = term.serve(&role) => {
                role.borrow().tenure().inspect(|it| it.mandate.end_at(Instant::now()));
                break ended;
            }
        }
        caller.metrics.leader.set(0);
    };
    if let Err(error) = election.release().await {
        tracing::warn!(%error, "cannot release the Lease; it will expire");
    }
    result
}
