//! `muster demo`: the examples, on a real control plane.

use std::io::{Write, stdout};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use muster_api::{keys, reasons};
use muster_cluster::Connection;
use muster_inspect::{Reader, dashboard, plan};
use muster_local::objects::{self, NODES, POD_GROUPS, PODS};
use muster_local::{Api, ControlPlane, Settings, Tool, free_port, kubelets, wait_for};
use muster_operator::Options;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::signals;

const NODE_COUNT: u32 = 4;
const PATIENCE: Duration = Duration::from_secs(90);

/// `println!` would panic on a closed pipe, and leave the cleaning up to chance.
macro_rules! say {
    ($($words:tt)*) => { writeln!(stdout(), $($words)*)? };
}

macro_rules! example {
    ($file:literal) => {
        (concat!("examples/", $file), include_str!(concat!("../../../examples/", $file)))
    };
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Leave the cluster up until Ctrl-C, and print the path of its kubeconfig and the address of its dashboard.
    #[arg(long)]
    keep: bool,
}

pub async fn main(arguments: Arguments) -> Result<()> {
    let stop = signals::stop_token()?;
    say!("Starting etcd, kube-apiserver and kube-controller-manager on 127.0.0.1");
    let plane = stop.run_until_cancelled(start_cluster()).await.context("interrupted")??;

    let metrics_addr = std::net::SocketAddr::from(([127, 0, 0, 1], free_port()?));
    let options = Options {
        workload_kinds: Vec::new(),
        health_signals: Default::default(),
        scheduler_names: vec![keys::SCHEDULER_NAME.into()],
        metrics_addresses: vec![metrics_addr],
        namespace: "kube-system".into(),
        leader_elect: false,
        lease_duration: Duration::ZERO,
        default_queue: true,
        autoscaler_marks: true,
        patch_jobs: true,
        probation: Duration::ZERO,
        fair_share_half_life: muster_operator::DEFAULT_HALF_LIFE,
    };
    let connection = Connection::new(Some(&plane.kubeconfig()), None).await?;
    let reader = Reader { connection: connection.clone() };
    let show = async {
        stop.run_until_cancelled(story(&plane.api)).await.context("interrupted")??;
        if arguments.keep {
            let kubectl = plane.tools.path(Tool::Kubectl).await.unwrap_or_else(|_| "kubectl".into());
            say!(
                "\nThe cluster stays up until Ctrl-C. Metrics are at http://{metrics_addr}/metrics. In another shell:"
            );
            say!("  export KUBECONFIG={}", plane.kubeconfig().display());
            say!("  {} get podgroups,queues", kubectl.display());
            say!("  {} explain llm", std::env::current_exe()?.display());
            let settings = plan::Settings {
                scheduler_names: vec![keys::SCHEDULER_NAME.into()],
                workload_kinds: Vec::new(),
                health_signals: Default::default(),
            };
            let ready = |address| Ok(writeln!(stdout(), "The dashboard is at http://{address}/")?);
            stop.run_until_cancelled(dashboard::serve(&reader, &settings, 0, ready)).await.transpose()?;
        }
        Ok(())
    };
    tokio::select! {
        result = show => result,
        () = kubelets::simulate(plane.api.clone()) => bail!("the simulated nodes stopped"),
        result = muster_operator::run(connection, options, CancellationToken::new()) => Ok(result?),
    }
}

async fn start_cluster() -> Result<ControlPlane> {
    let mut plane = ControlPlane::start(Settings::default()).await?;
    plane.api.install_crds().await?;
    plane.start_controller_manager().await?;
    plane.api.create_all(NODES, (1..=NODE_COUNT).map(|n| objects::node(&format!("gpu-{n}"), 8))).await?;
    Ok(plane)
}

async fn story(api: &Api) -> Result<()> {
    say!("Muster is scheduling on {NODE_COUNT} simulated nodes of 8 GPUs");
    apply(api, example!("queues.yaml"), "queue research may use 16 GPUs, and production 32").await?;

    apply(api, example!("gang.yaml"), "2 pods of 8 GPUs in research").await?;
    show_running(api, "bert").await?;
    apply(api, example!("parameter-server.yaml"), "a parameter server and 2 workers of 4 GPUs in research")
        .await?;
    show_waiting(api, "recommender", reasons::QUOTA_EXCEEDED).await?;
    apply(api, example!("large-gang.yaml"), "4 pods of 8 GPUs in production").await?;
    show_waiting(api, "llm", reasons::INSUFFICIENT_CAPACITY).await?;

    finish(api, "bert").await?;
    // The idle nodes were reserved for it.
    show_running(api, "llm").await?;
    finish(api, "llm").await?;
    show_running(api, "recommender").await?;
    say!("\nEach gang was bound whole, and none took a GPU while it waited.");
    Ok(())
}

async fn apply(api: &Api, (path, yaml): (&str, &str), summary: &str) -> Result<()> {
    say!("\nApplying {path}: {summary}");
    api.apply_yaml(yaml).await
}

async fn show_running(api: &Api, group: &str) -> Result<()> {
    status_when(api, group, |status| status["phase"] == "Running").await?;
    let mut nodes = text_of_pods(api, group, "/spec/nodeName").await?;
    nodes.sort();
    say!("  {group}: Running, {} pods on {}", nodes.len(), nodes.join(", "));
    Ok(())
}

async fn show_waiting(api: &Api, group: &str, reason: &str) -> Result<()> {
    let status = status_when(api, group, |status| status["reason"] == reason).await?;
    let bound = text_of_pods(api, group, "/spec/nodeName").await?.len();
    ensure!(bound == 0, "{group} waits with {bound} pods bound");
    say!("  {group}: Pending, {bound} of {} pods bound. {reason}:", status["waiting"]);
    say!("    {}", status["message"].as_str().unwrap_or_default());
    Ok(())
}

async fn finish(api: &Api, group: &str) -> Result<()> {
    say!("\nThe pods of {group} finish");
    for pod in text_of_pods(api, group, "/metadata/name").await? {
        kubelets::set_phase(api, &format!("{PODS}/{pod}"), json!({}), "Succeeded").await?;
    }
    status_when(api, group, |status| status["phase"] == "Succeeded").await?;
    say!("  {group}: Succeeded");
    Ok(())
}

async fn status_when(api: &Api, group: &str, test: impl Fn(&Value) -> bool) -> Result<Value> {
    wait_for(&format!("PodGroup {group}"), PATIENCE, async || {
        let status = api.get(&format!("{POD_GROUPS}/{group}")).await?["status"].take();
        ensure!(test(&status), "its status is {status}");
        Ok(status)
    })
    .await
}

/// The field, from each of the group's pods that has it.
async fn text_of_pods(api: &Api, group: &str, field: &str) -> Result<Vec<String>> {
    let pods = api.list(&format!("{PODS}?labelSelector={}%3D{group}", keys::POD_GROUP)).await?;
    Ok(pods.iter().filter_map(|pod| Some(pod.pointer(field)?.as_str()?.to_owned())).collect())
}
