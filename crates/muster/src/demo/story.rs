//! The examples, applied one after another, with what became of each.

use std::io::{Write, stdout};
use std::time::Duration;

use anyhow::{Result, ensure};
use muster_api::{keys, reasons};
use muster_local::objects::{POD_GROUPS, PODS};
use muster_local::{Api, kubelets, wait_for};
use serde_json::{Value, json};

pub const NODE_COUNT: u32 = 4;
const PATIENCE: Duration = Duration::from_secs(90);

macro_rules! example {
    ($file:literal) => {
        (concat!("examples/", $file), include_str!(concat!("../../../../examples/", $file)))
    };
}

pub async fn tell(api: &Api) -> Result<()> {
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
