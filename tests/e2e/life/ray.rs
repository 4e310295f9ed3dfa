//! RayClusters that change their size, and the two statuses of a RayJob.

use super::{own_queue, rival};
use crate::harness::operators::{child, each_with, ray_cluster_of, ray_pods};
use crate::harness::*;

/// Merges the patch into the cluster's worker group.
async fn edit_workers(cluster: &Cluster, ray: &Value, patch: Value) -> Result<Value> {
    cluster.edit(ray, json!({"spec": with(ray["spec"].clone(), json!({"workerGroupSpecs": patch}))})).await
}

/// Creates a RayJob with no submitter of Muster's, and starts its cluster. Returns the two, and the pods.
pub async fn start_job(cluster: &Cluster, name: &str, patch: Value) -> Result<(Value, Value, Vec<Value>)> {
    let sidecar = json!({"spec": {"submissionMode": "SidecarMode", "submitterPodTemplate": null}});
    let job = cluster.submit(&variant("kinds/rayjob", name, with(sidecar, patch))?).await?;
    let ray = ray_cluster_of(cluster, &job, "x7k2p", &job["spec"]["rayClusterSpec"]).await?;
    let running =
        json!({"rayClusterName": name_of(&ray), "jobDeploymentStatus": "Running", "jobStatus": "RUNNING"});
    cluster.set_status(&job, running).await?;
    let pods = ray_pods(&ray);
    cluster.place(&pods).await?;
    cluster.move_to("Running", &pods).await?;
    cluster.group(&format!("rayjob-{name}")).shows(json!({"phase": "Running", "running": 3})).await?;
    Ok((job, ray, pods))
}

pub async fn a_cluster_that_is_scaled_up_with_no_room_gets_its_head_back(cluster: &Cluster) -> Result<()> {
    let ray = variant("kinds/raycluster", "scaled", own_queue(cluster, "scaled", 3).await?)?;
    let (ray, group) = (cluster.submit(&ray).await?, cluster.group("raycluster-scaled"));
    group.starts_whole(&ray_pods(&ray)).await?;
    let pods = ray_pods(&edit_workers(cluster, &ray, json!({"replicas": 4})).await?);
    group.needs(5, &["4 gpu", "1 head"]).await?;
    cluster.submit_in_order(&pods[3..]).await?;
    group.shows(json!({"reason": "QuotaExceeded"})).await?;

    cluster.remove(&pods[..1]).await?;
    cluster.place(&pods[..1]).await?;
    cluster.api.patch(&format!("{QUEUES}/scaled"), &json!({"spec": {"quota": {GPU: 4}}})).await?;
    cluster.all_bound(&pods).await.map(drop)
}

/// KubeRay writes its coscheduling PodGroup once.
pub async fn a_stale_pod_group_is_bounded_by_the_clusters_size(cluster: &Cluster) -> Result<()> {
    let ray = cluster.submit(&variant("kinds/raycluster", "stale", json!({}))?).await?;
    cluster.submit(&child(&ray, object(COSCHEDULING, "PodGroup", "stale", json!({"minMember": 3})))).await?;
    let pods = each_with(
        ray_pods(&ray),
        json!({"metadata": {"labels": {"scheduling.x-k8s.io/pod-group": "stale"}}}),
    );
    let group = cluster.group("stale");
    group.starts_whole(&pods).await?;
    edit_workers(cluster, &ray, json!({"replicas": 1})).await?;
    cluster.remove(&pods[2..]).await?;
    cluster.remove(&pods[..1]).await?;
    cluster.place(&pods[..1]).await?;

    cluster.edit(&ray, json!({"spec": {"suspend": true}})).await?;
    cluster.remove(&pods[..2]).await?;
    group.shows(json!({"reason": "Suspended", "charged": null})).await?;
    cluster.edit(&ray, json!({"spec": {"suspend": false}})).await?;
    group.starts_whole(&pods[..2]).await
}

pub async fn a_jobs_phase_is_that_of_its_deployment(cluster: &Cluster) -> Result<()> {
    let (job, _, pods) = start_job(cluster, "retried", json!({"spec": {"backoffLimit": 1}})).await?;
    let group = cluster.group("rayjob-retried");
    cluster
        .set_status(&job, json!({"jobDeploymentStatus": "Retrying", "jobStatus": "FAILED", "failed": 1}))
        .await?;
    // The annotation shows that Muster has seen the status.
    cluster
        .edit(&job, json!({"metadata": {"annotations": {"muster.dev/spec": "maxPodsPerNode: 9"}}}))
        .await?;
    group.specifies(json!({"maxPodsPerNode": 9})).await?;
    assert_same(&cluster.api.get(&group.path).await?["status"]["phase"], "Running")?;

    cluster.set_status(&job, json!({"jobDeploymentStatus": "Failed", "jobStatus": "RUNNING"})).await?;
    cluster.remove(&pods).await?;
    group.shows(json!({"phase": "Failed", "running": 0, "charged": null})).await
}

pub async fn a_job_has_the_size_of_its_live_cluster(cluster: &Cluster) -> Result<()> {
    let (_, ray, pods) = start_job(cluster, "shrunk", own_queue(cluster, "shrunk", 2).await?).await?;
    let (group, rival) = (cluster.group("rayjob-shrunk"), rival(cluster, "shrunk", 1).await?);
    edit_workers(cluster, &ray, json!({"replicas": 1})).await?;
    cluster.remove(&pods[2..]).await?;
    cluster.bound(&rival, 1).await?;
    group.needs(2, &["1 gpu", "1 head"]).await?;

    edit_workers(cluster, &ray, json!({"suspend": true})).await?;
    cluster.remove(&pods[..2]).await?;
    cluster.place(&pods[..1]).await?;
    group.shows(json!({"bound": 1, "holds": null})).await
}

pub async fn a_retry_keeps_its_room_though_its_pods_outlive_their_cluster(cluster: &Cluster) -> Result<()> {
    let (job, ray, pods) = start_job(cluster, "again", own_queue(cluster, "again", 2).await?).await?;
    let (group, rival) = (cluster.group("rayjob-again"), rival(cluster, "again", 2).await?);
    cluster.api.delete(&path_of(&ray)).await?;
    // A pod that comes too late for its cluster shows that Muster has seen that go.
    cluster.submit(&with(pods[1].clone(), json!({"metadata": {"name": "again-stray"}}))).await?;
    cluster.pod_waits("again-stray", "PodGroupNotFound").await?;
    cluster.remove(&pods).await?;
    group.shows(json!({"bound": 0, "charged": {GPU: "2"}})).await?;
    assert_same(&cluster.api.get(&group.path).await?["metadata"]["ownerReferences"][0]["kind"], "RayJob")?;

    let next = ray_cluster_of(cluster, &job, "m4q9z", &job["spec"]["rayClusterSpec"]).await?;
    cluster.place(&ray_pods(&next)).await?;
    cluster.waits(&rival, "QuotaExceeded").await.map(drop)
}

pub async fn a_limit_suspends_a_service(cluster: &Cluster) -> Result<()> {
    let limited = json!({"metadata": {"annotations": {"muster.dev/spec": "maxRuntimeSeconds: 2"}}});
    let service = cluster.submit(&variant("kinds/rayservice", "served", limited)?).await?;
    let ray = ray_cluster_of(cluster, &service, "x7k2p", &service["spec"]["rayClusterConfig"]).await?;
    cluster.submit_in_order(&ray_pods(&ray)).await?;
    cluster.becomes(&service, json!({"spec": {"suspend": true}})).await?;
    cluster.event_saying("served", "MaxRuntimeExceeded", "muster.dev/ended").await?;
    assert_same(&cluster.api.get(&path_of(&ray)).await?["spec"]["suspend"], &Value::Null)
}
