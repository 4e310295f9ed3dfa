//! The command `muster run`, and its flags.

use std::io::{IsTerminal, stderr};
use std::net::SocketAddr;
use std::time::Duration;

use clap::{ArgAction, ValueEnum};
use muster_operator::Options;
use tracing_subscriber::EnvFilter;

use crate::cluster::{Access, Remit};
use crate::durations::{self, FairShare};
use crate::signals;

/// clap would take a `Vec` that is spelt out for a flag that repeats.
type Addresses = Vec<SocketAddr>;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    remit: Remit,

    /// Where to serve /metrics, /healthz and /readyz. ":8080" means every interface.
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080", value_parser = address)]
    metrics_addr: Addresses,

    /// Schedule only while holding the Lease. Turn it off only where no second replica can run.
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    leader_elect: bool,

    /// How long a standby waits for a silent leader.
    #[arg(long, value_name = "SECONDS", default_value_t = 15, value_parser = clap::value_parser!(u64).range(1..=3600))]
    lease_seconds: u64,

    /// Create a Queue named default, with no ceiling, whenever there is none.
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    default_queue: bool,

    /// Annotate bound gang members so that Karpenter and cluster-autoscaler leave their nodes alone.
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    autoscaler_marks: bool,

    /// Suspend a job that would not survive the eviction of its pods, and end one at a time limit. It needs the right to patch jobs.
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    patch_jobs: bool,

    /// Keep each Queue's usage in its status, and forecast when groups will start. Turning it off deletes the usage that is stored, and fair share then goes by present use.
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    accounting: bool,

    #[command(flatten)]
    fair_share: FairShare,
    /// For how long after a node's fault gangs of several nodes go there last. 0 turns it off.
    #[arg(long, value_name = "DURATION", default_value = "14d", value_parser = durations::parse)]
    probation: Duration,

    /// Where Muster keeps its Lease and its Secret [default: the pod's or the context's namespace]
    #[arg(long, short)]
    namespace: Option<String>,

    #[command(flatten)]
    access: Access,

    /// The format of the log on standard error. RUST_LOG sets the level.
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

pub async fn main(arguments: Arguments) -> anyhow::Result<()> {
    let stop = signals::stop_token()?;
    start_logging(arguments.log_format);
    let connection = arguments.access.connect().await?;
    let options = Options {
        health_signals: arguments.remit.health_signals(),
        probation: arguments.probation,
        scheduler_names: arguments.remit.scheduler_name,
        workload_kinds: arguments.remit.workload_kind,
        metrics_addresses: arguments.metrics_addr,
        namespace: arguments.namespace.unwrap_or_else(|| connection.namespace().into()),
        leader_elect: arguments.leader_elect,
        lease_duration: Duration::from_secs(arguments.lease_seconds),
        default_queue: arguments.default_queue,
        autoscaler_marks: arguments.autoscaler_marks,
        patch_jobs: arguments.patch_jobs,
        accounting: arguments.accounting,
        fair_share_half_life: arguments.fair_share.half_life,
    };
    muster_operator::run(connection, options, stop).await?;
    tracing::info!("stopped");
    Ok(())
}

fn start_logging(format: LogFormat) {
    // kube logs each failed request as an error; Muster reports those itself, once, with their meaning.
    let levels = std::env::var("RUST_LOG").unwrap_or_else(|_| "info".into());
    let filter = EnvFilter::new(format!("kube_client=off,{levels}"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr).with_target(false);
    match format {
        LogFormat::Text => logs.with_ansi(stderr().is_terminal()).init(),
        LogFormat::Json => logs.json().flatten_event(true).init(),
    }
}

/// The addresses to try in turn. An IPv6 socket on every interface takes IPv4 too, but a kernel may have no IPv6.
fn address(text: &str) -> Result<Addresses, String> {
    let texts = match text.rsplit_once(':') {
        Some(("", port)) => vec![format!("[::]:{port}"), format!("0.0.0.0:{port}")],
        Some(("localhost", port)) => vec![format!("127.0.0.1:{port}")],
        _ => vec![text.into()],
    };
    let parsed: Result<_, _> = texts.iter().map(|text| text.parse()).collect();
    parsed.map_err(|_| "write an address and a port, such as 127.0.0.1:8080 or :8080".into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_port_alone_is_served_on_both_families() {
        let tried =
            |text| super::address(text).map(|all| Vec::from_iter(all.iter().map(ToString::to_string)));
        assert_eq!(tried(":80").unwrap(), ["[::]:80", "0.0.0.0:80"]);
        assert_eq!(tried("[::1]:80").unwrap(), ["[::1]:80"]);
        assert!(tried(":http").is_err());
    }
}
