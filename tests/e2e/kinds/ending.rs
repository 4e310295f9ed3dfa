//! One phase and message, whatever the kind.

use crate::harness::operators::tf_job;
use crate::harness::*;

async fn running(cluster: &Cluster, name: &str) -> Result<(Value, Vec<Value>)> {
    let (job, pods) = tf_job(cluster, name, json!({})).await?;
    cluster.place(&pods).await?;
    cluster.move_to("Running", &pods).await?;
    cluster.group(&format!("tfjob-{name}")).shows(json!({"phase": "Running", "running": 3})).await?;
    Ok((job, pods))
}

fn ended(kind: &str, message: &str) -> Value {
    json!({"conditions": [
        {"type": "Created", "status": "True"},
        {"type": "Running", "status": "False"},
        {"type": kind, "status": "True", "message": message},
    ]})
}

fn container(state: Value) -> Value {
    json!([{"name": "tensorflow", "image": "mnist", "imageID": "", "ready": false, "restartCount": 0, "state": state}])
}

/// A parameter server never ends by itself, so the pods alone would not tell.
pub async fn the_jobs_success_outlasts_its_pods(cluster: &Cluster) -> Result<()> {
    let (job, pods) = running(cluster, "won").await?;
    let group = cluster.group("tfjob-won");
    cluster.move_to("Succeeded", &pods[1..]).await?;
    group.shows(json!({"phase": "Running", "succeeded": 2})).await?;
    cluster.set_status(&job, ended("Succeeded", "done")).await?;
    group.shows(json!({"phase": "Succeeded"})).await?;
    cluster.remove(&pods).await?;
    group.shows(json!({"phase": "Succeeded", "running": 0, "holds": null, "charged": null})).await
}

pub async fn the_jobs_success_is_shown_while_a_spare_pod_waits(cluster: &Cluster) -> Result<()> {
    let two = json!({"spec": {"runPolicy": {"schedulingPolicy": {"minAvailable": 2}}}});
    let (job, pods) = tf_job(cluster, "spare", two).await?;
    let group = cluster.group("tfjob-spare");
    cluster.place(&pods[..2]).await?;
    cluster.submit(&with(pods[2].clone(), json!({"spec": {"nodeSelector": {"no": "such"}}}))).await?;
    group.shows(json!({"waiting": 1})).await?;
    cluster.move_to("Succeeded", &pods[..2]).await?;
    cluster.set_status(&job, ended("Succeeded", "done")).await?;
    group.shows(json!({"phase": "Succeeded", "waiting": 1})).await
}

/// The training operator deletes the pods first.
pub async fn the_jobs_failure_is_shown_after_its_pods_are_gone(cluster: &Cluster) -> Result<()> {
    let (job, pods) = running(cluster, "lost").await?;
    let group = cluster.group("tfjob-lost");
    cluster.remove(&pods).await?;
    group.shows(json!({"running": 0})).await?;
    cluster.set_status(&job, ended("Failed", "it has reached the backoff limit")).await?;
    group.shows(json!({"phase": "Failed", "holds": null})).await?;
    group.says(&["the TFJob failed", "backoff limit"]).await
}

pub async fn a_stuck_container_is_named_until_it_starts(cluster: &Cluster) -> Result<()> {
    let (_, pods) = tf_job(cluster, "stuck", json!({})).await?;
    let group = cluster.group("tfjob-stuck");
    cluster.place(&pods).await?;
    let stuck = container(json!({"waiting": {"reason": "ImagePullBackOff"}}));
    cluster.set_status(&pods[1], json!({"containerStatuses": stuck})).await?;
    group.says(&["pod stuck-worker-0", "container tensorflow", "ImagePullBackOff"]).await?;

    cluster.set_status(&pods[1], json!({"containerStatuses": container(json!({"running": {}}))})).await?;
    cluster.move_to("Running", &pods).await?;
    group.shows(json!({"phase": "Running", "message": null})).await
}

pub async fn a_failed_container_is_named(cluster: &Cluster) -> Result<()> {
    let (job, pods) = running(cluster, "greedy").await?;
    let group = cluster.group("tfjob-greedy");
    let killed = container(json!({"terminated": {"reason": "OOMKilled", "exitCode": 137}}));
    cluster.set_status(&pods[2], json!({"phase": "Failed", "containerStatuses": killed})).await?;
    group.says(&["pod greedy-worker-1", "OOMKilled", "137"]).await?;

    cluster.set_status(&job, ended("Failed", "1 Worker replica failed")).await?;
    group.shows(json!({"phase": "Failed"})).await?;
    group.says(&["1 Worker replica failed", "OOMKilled"]).await
}
