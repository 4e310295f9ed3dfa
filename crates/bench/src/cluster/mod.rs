//! End to end, on a real API server. The schedulers take turns, and each run has a control plane of its own.

pub mod bind;
mod blind;
mod chart;
pub mod churn;
pub mod costly;
mod costly_inputs;
pub mod failover;
mod job;
pub mod latency;
pub mod memory;
mod placements;
mod results;
mod running;
mod schedulers;
pub mod tenants;
mod watch;

use anyhow::{Result, ensure};
use muster_local::objects::{self, DEVICE_API, NODES};
use muster_local::{Api, ControlPlane, Settings, Snapshot, Tools};

const GPUS_PER_NODE: usize = 8;
const NODES_PER_RACK: usize = 18;
const RACK_LABEL: &str = "nvidia.com/gpu.clique";
const NATIVE_GANGS: &str = "--feature-gates=GenericWorkload=true";

/// Every scheduler gets the same server, which has Kubernetes' own PodGroups.
async fn start_plane(snapshot: Option<Snapshot>) -> Result<ControlPlane> {
    let minor = Tools::from_env()?.kubernetes_minor().await?;
    ensure!(minor >= 37, "the benchmarks need Kubernetes 1.37; set MUSTER_KUBERNETES_VERSION");
    let api_server_flags = vec![NATIVE_GANGS.into(), format!("--runtime-config={}=true", job::NATIVE_API)];
    ControlPlane::start(Settings { api_server_flags, snapshot, ..Settings::default() }).await
}

fn node_name(number: usize) -> String {
    format!("node-{number}")
}

async fn add_nodes(api: &Api, count: usize) -> Result<()> {
    let node = |number| {
        let mut node = objects::node(&node_name(number), GPUS_PER_NODE as u32);
        node["metadata"]["labels"][RACK_LABEL] = (number / NODES_PER_RACK).to_string().into();
        node
    };
    api.create_all(NODES, (0..count).map(node)).await
}

/// The same nodes, with their GPUs as DRA devices.
async fn add_dra_nodes(api: &Api, count: usize) -> Result<()> {
    api.create(&format!("{DEVICE_API}/deviceclasses"), &objects::gpu_class()).await?;
    let slices = (0..count).map(|n| objects::gpu_slice(&node_name(n), GPUS_PER_NODE as u32));
    api.create_all(&format!("{DEVICE_API}/resourceslices"), slices).await?;
    api.create_all(NODES, (0..count).map(|n| objects::node(&node_name(n), 0))).await
}
