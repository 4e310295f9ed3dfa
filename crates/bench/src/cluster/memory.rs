//! Whether Muster's memory grows with the groups that have come and gone.

use std::time::Duration;

use anyhow::{Result, ensure};
use muster_local::objects::{self, POD_GROUPS, PODS, QUEUES};
use muster_local::{Api, wait_for};
use serde_json::json;

use super::job::Protocol;
use super::schedulers::{Scheduler, Schedulers};
use super::{GPUS_PER_NODE, add_nodes, start_plane};

const BATCH: usize = 400;
const NODES: usize = 100;

#[derive(clap::Args)]
pub struct Arguments {
    /// The Muster binary [default: built from this checkout]
    #[arg(long)]
    muster: Option<std::path::PathBuf>,
    /// Groups to create, bind and delete.
    #[arg(long, default_value_t = 20_000, value_parser = clap::value_parser!(u32).range(1..))]
    groups: u32,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let mut schedulers = Schedulers::of_muster(arguments.muster);
    schedulers.prepare(&[])?;
    let plane = start_plane(None).await?;
    let (api, batches) = (&plane.api, (arguments.groups as usize).div_ceil(BATCH));
    schedulers.install(Protocol::Muster, api, NODES * GPUS_PER_NODE).await?;
    add_nodes(api, NODES).await?;
    let (process, _) = schedulers.start(Scheduler::Muster, &plane).await?;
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
        peaks.push(process.peak_mib()?);
    }
    let marks = [batches / 10, batches / 2, batches].map(|batch| batch.max(1));
    let shown = marks.map(|batch| format!("{:.1} after {} groups", peaks[batch - 1], batch * BATCH));
    println!("Peak MiB: {}; ratio {:.2}", shown.join(", "), peaks[batches - 1] / peaks[marks[0] - 1]);
    Ok(())
}

async fn until_running(api: &Api, groups: usize) -> Result<()> {
    wait_for("the queue's status", Duration::from_secs(300), async || {
        let status = api.get(&format!("{QUEUES}/default")).await?["status"].take();
        ensure!(status["running"] == groups, "it is {status}");
        Ok(())
    })
    .await
}
