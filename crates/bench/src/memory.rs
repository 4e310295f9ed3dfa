//! Whether Muster's memory depends on the size of pods, or grows with the groups that have come and gone.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use muster_local::objects::{self, NODES, POD_GROUPS, PODS, QUEUES};
use muster_local::{Api, ControlPlane, Process, Settings, wait_for};
use serde_json::json;

use crate::muster;

const BATCH: usize = 400;

#[derive(clap::Parser)]
pub struct Arguments {
    /// Pods that are there at start-up, half of them finished.
    #[arg(long, default_value_t = 5000)]
    pods: usize,
    /// Groups to create, bind and delete.
    #[arg(long, default_value_t = 20_000)]
    groups: usize,
    /// The Muster binary [default: built from this checkout]
    #[arg(long)]
    muster: Option<PathBuf>,
}

pub async fn run(arguments: &Arguments) -> Result<()> {
    let binary = arguments.muster.clone().map_or_else(muster::build, Ok)?;
    churn(&binary, arguments.groups).await?;
    let (plain, large) = (
        at_start_up(&binary, arguments.pods, 0).await?,
        at_start_up(&binary, arguments.pods, 50 << 10).await?,
    );
    println!(
        "Peak MiB with {} pods: {plain:.1} plain, {large:.1} with 50 KiB of env each; ratio {:.2}",
        arguments.pods,
        large / plain
    );
    Ok(())
}

async fn at_start_up(binary: &Path, pods: usize, env_bytes: usize) -> Result<f64> {
    let plane = hundred_nodes().await?;
    let pod = |n| {
        let mut pod = objects::pod(&format!("pod-{n}"), "", 0);
        pod["spec"]["nodeName"] = format!("node-{}", n % 100).into();
        pod["spec"]["containers"][0]["env"] =
            json!([{"name": "DATA", "value": format!("{n}{}", "x".repeat(env_bytes))}]);
        pod
    };
    plane.api.create_all(PODS, (0..pods).map(pod)).await?;
    for n in (0..pods).step_by(2) {
        muster_local::kubelets::set_phase(&plane.api, &format!("{PODS}/pod-{n}"), json!({}), "Succeeded")
            .await?;
    }
    let process = Process::spawn(&mut muster::command(binary, &plane), &plane.file("muster.log"))?;
    until_running(&plane.api, pods / 2).await?;
    muster::peak_mib(&process)
}

async fn churn(binary: &Path, groups: usize) -> Result<()> {
    let plane = hundred_nodes().await?;
    let (api, batches) = (&plane.api, groups.div_ceil(BATCH));
    let process = Process::spawn(&mut muster::command(binary, &plane), &plane.file("muster.log"))?;
    let mut peaks = Vec::new();
    for batch in 0..batches {
        let names = || (0..BATCH).map(|n| format!("g{batch}-{n}"));
        api.create_all(POD_GROUPS, names().map(|name| objects::pod_group(&name, json!({"minMember": 1}))))
            .await?;
        api.create_all(PODS, names().map(|name| objects::owned(objects::pod(&name, &name, 1), &name, &name)))
            .await?;
        until_running(api, BATCH).await?;
        api.delete(POD_GROUPS).await?;
        api.delete_with(PODS, &json!({"gracePeriodSeconds": 0})).await?;
        until_running(api, 0).await?;
        peaks.push(muster::peak_mib(&process)?);
    }
    let marks = [batches / 10, batches / 2, batches].map(|batch| batch.max(1));
    let shown = marks.map(|batch| format!("{:.1} after {} groups", peaks[batch - 1], batch * BATCH));
    println!("Peak MiB: {}; ratio {:.2}", shown.join(", "), peaks[batches - 1] / peaks[marks[0] - 1]);
    Ok(())
}

async fn hundred_nodes() -> Result<ControlPlane> {
    let plane = ControlPlane::start(Settings::default()).await?;
    plane.api.install_crds().await?;
    plane.api.create_all(NODES, (0..100).map(|n| objects::node(&format!("node-{n}"), 8))).await?;
    Ok(plane)
}

async fn until_running(api: &Api, groups: usize) -> Result<()> {
    wait_for("the queue's status", Duration::from_secs(300), async || {
        let status = api.get(&format!("{QUEUES}/default")).await?["status"].take();
        ensure!(status["running"] == groups, "it is {status}");
        Ok(())
    })
    .await
}
