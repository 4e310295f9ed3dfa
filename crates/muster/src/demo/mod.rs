//! `muster demo`: the examples, on a real control plane.

/// `println!` would panic on a closed pipe, and leave the cleaning up to chance.
macro_rules! say {
    ($($words:tt)*) => { writeln!(stdout(), $($words)*)? };
}

mod lab;
mod story;

use std::io::{Write, stdout};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use muster_api::keys;
use muster_cluster::Connection;
use muster_inspect::{Reader, dashboard};
use muster_local::objects::{self, NODES};
use muster_local::{ControlPlane, Settings, Tool, free_port, kubelets};
use muster_operator::Options;
use tokio_util::sync::CancellationToken;

use crate::signals;

#[derive(clap::Args)]
pub struct Arguments {
    /// In place of the short story, start a busy cluster of three teams, and leave it up to explore until Ctrl-C.
    #[arg(long)]
    keep: bool,
}

pub async fn main(arguments: Arguments) -> Result<()> {
    let stop = signals::stop_token()?;
    say!("Starting etcd, kube-apiserver and kube-controller-manager on 127.0.0.1");
    let plane = stop.run_until_cancelled(start_cluster(arguments.keep)).await.context("interrupted")??;

    let metrics_addr = std::net::SocketAddr::from(([127, 0, 0, 1], free_port()?));
    let options = Options {
        workload_kinds: Vec::new(),
        health_signals: Default::default(),
        scheduler_names: vec![keys::SCHEDULER_NAME.into()],
        metrics_addresses: vec![metrics_addr],
        namespace: "kube-system".into(),
        leader_elect: true,
        lease_duration: Duration::from_secs(15),
        default_queue: true,
        autoscaler_marks: true,
        patch_jobs: true,
        accounting: true,
        probation: Duration::from_secs(14 * 86_400),
        fair_share_half_life: muster_operator::DEFAULT_HALF_LIFE,
    };
    let connection = Connection::new(Some(&plane.kubeconfig()), None).await?;
    let reader = Reader { connection: connection.clone() };
    let show = async {
        match arguments.keep {
            true => stop.run_until_cancelled(keep(&plane, &reader, metrics_addr)).await.unwrap_or(Ok(())),
            false => stop.run_until_cancelled(story::tell(&plane.api)).await.context("interrupted")?,
        }
    };
    tokio::select! {
        result = show => result,
        () = kubelets::simulate(plane.api.clone()) => bail!("the simulated nodes stopped"),
        result = muster_operator::run(connection, options, CancellationToken::new()) => Ok(result?),
    }
}

async fn start_cluster(is_lab: bool) -> Result<ControlPlane> {
    let mut plane = ControlPlane::start(Settings::default()).await?;
    plane.api.install_crds().await?;
    plane.start_controller_manager().await?;
    match is_lab {
        true => lab::build(&plane.api).await?,
        false => {
            plane
                .api
                .create_all(NODES, (1..=story::NODE_COUNT).map(|n| objects::node(&format!("gpu-{n}"), 8)))
                .await?
        }
    }
    Ok(plane)
}

async fn keep(plane: &ControlPlane, reader: &Reader, metrics_addr: std::net::SocketAddr) -> Result<()> {
    lab::fill(&plane.api).await?;
    let (kubectl, muster) = (
        plane.tools.path(Tool::Kubectl).await.unwrap_or_else(|_| "kubectl".into()),
        std::env::current_exe()?,
    );
    say!(
        "\nThree teams share 24 simulated nodes in four racks. Their past use is made up, and new jobs keep coming."
    );
    say!(
        "The cluster stays up until Ctrl-C. Metrics are at http://{metrics_addr}/metrics. In another shell:"
    );
    say!("  export KUBECONFIG={}", plane.kubeconfig().display());
    for arguments in ["jobs -A", "explain -n language llama", "nodes", "usage --by user"] {
        say!("  {} {arguments}", muster.display());
    }
    say!("  {} get podgroups,queues,bookings -A", kubectl.display());
    let settings = muster_inspect::Settings {
        scheduler_names: vec![keys::SCHEDULER_NAME.into()],
        workload_kinds: Vec::new(),
        health_signals: Default::default(),
    };
    let ready = |address| Ok(writeln!(stdout(), "The dashboard is at http://{address}/")?);
    tokio::select! {
        result = dashboard::serve(reader, &settings, 0, ready) => result,
        result = lab::keep_busy(&plane.api) => result,
    }
}
