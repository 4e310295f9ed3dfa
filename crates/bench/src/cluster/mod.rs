//! End to end, on a real API server. The schedulers take turns, and each run has a control plane of its own.

pub mod bind;
mod blind;
mod chart;
pub mod churn;
pub mod costly;
mod costly_inputs;
mod job;
pub mod latency;
pub mod memory;
mod placements;
mod results;
mod schedulers;
mod watch;

use anyhow::{Result, ensure};
use muster_local::Api;
use muster_local::objects::{self, DEVICE_API, NODES};

const GPUS_PER_NODE: usize = 8;

fn node_name(number: usize) -> String {
    format!("node-{number}")
}

async fn add_nodes(api: &Api, count: usize) -> Result<()> {
    api.create_all(NODES, (0..count).map(|n| objects::node(&node_name(n), GPUS_PER_NODE as u32))).await
}

/// The same nodes, with their GPUs as DRA devices.
async fn add_dra_nodes(api: &Api, count: usize) -> Result<()> {
    let class = api.create(&format!("{DEVICE_API}/deviceclasses"), &objects::gpu_class()).await?;
    ensure!(class["spec"]["extendedResourceName"].is_string(), "--dra needs Kubernetes 1.36 or later");
    let slices = (0..count).map(|n| objects::gpu_slice(&node_name(n), GPUS_PER_NODE as u32));
    api.create_all(&format!("{DEVICE_API}/resourceslices"), slices).await?;
    api.create_all(NODES, (0..count).map(|n| objects::node(&node_name(n), 0))).await
}
