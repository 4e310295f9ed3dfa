//! What a job, and Muster's keys on it, say of its gang.

use crate::harness::operators::{job_pods, tf_job, training_pods};
use crate::harness::*;

fn plain_job(name: &str, metadata: Value) -> Result<Value> {
    variant(
        "kinds/indexed-job",
        name,
        json!({"metadata": metadata, "spec": {"completionMode": "NonIndexed"}}),
    )
}

pub async fn queue_priority_and_limits_come_from_the_job(cluster: &Cluster) -> Result<()> {
    let class = json!({"metadata": {"name": "urgent"}, "value": 1000});
    cluster.api.create("/apis/scheduling.k8s.io/v1/priorityclasses", &class).await?;
    cluster.submit(&queue("policy", json!({}))).await?;
    let policy = json!({"minAvailable": 2, "queue": "policy", "priorityClass": "urgent", "scheduleTimeoutSeconds": 900});
    let patch = json!({"spec": {"runPolicy": {"activeDeadlineSeconds": 3600, "schedulingPolicy": policy}}});
    let (_, pods) = tf_job(cluster, "policy", patch).await?;
    let group = cluster.group("tfjob-policy");
    group.starts_whole(&pods[..2]).await?;
    group.needs(2, &["1 ps", "1 worker"]).await?;
    group
        .specifies(json!({"priorityClassName": "urgent", "maxRuntimeSeconds": 3600, "maxWaitSeconds": 900}))
        .await?;
    cluster.queue_status("policy", json!({"running": 1, "used": {GPU: "1"}})).await.map(drop)
}

pub async fn lone_pods_take_their_owners_queue(cluster: &Cluster) -> Result<()> {
    cluster.submit(&queue("batch", json!({"quota": {GPU: 2}}))).await?;
    let job = cluster.submit(&plain_job("sweep", json!({"labels": {"muster.dev/queue": "batch"}}))?).await?;
    let pods = job_pods(&job);
    cluster.place(&pods[..1]).await?;
    cluster.submit(&pods[1]).await?;
    cluster.held_back(&pods[1..2], "QuotaExceeded", &["queue batch uses 2 of 2"]).await?;
    cluster.lacks(&cluster.group("job-sweep").path).await
}

pub async fn the_annotation_unmakes_a_gang(cluster: &Cluster) -> Result<()> {
    let (_, pods) =
        tf_job(cluster, "loose", json!({"metadata": {"annotations": {"muster.dev/gang": "false"}}})).await?;
    for pod in pods {
        cluster.place(&[pod]).await?;
    }
    cluster.lacks(&cluster.group("tfjob-loose").path).await
}

pub async fn the_annotation_makes_a_gang_of_a_plain_job(cluster: &Cluster) -> Result<()> {
    let on_pods = json!({"spec": {"template": {"metadata": {"annotations": {"muster.dev/gang": "true"}}}}});
    let job = cluster.submit(&with(plain_job("tight", json!({}))?, on_pods)).await?;
    let group = cluster.group("job-tight");
    group.starts_whole(&job_pods(&job)).await?;
    group.is_owned_by(&job).await
}

pub async fn the_owners_spec_annotation_wins_over_its_fields(cluster: &Cluster) -> Result<()> {
    let patch = json!({
        "metadata": {"annotations": {"muster.dev/spec": "{maxPodsPerNode: 1, maxRuntimeSeconds: 7200}"}},
        "spec": {"runPolicy": {"activeDeadlineSeconds": 3600}},
    });
    let (_, pods) = tf_job(cluster, "spread", patch).await?;
    let group = cluster.group("tfjob-spread");
    group.starts_whole(&pods).await?;
    group.specifies(json!({"minMember": 3, "maxPodsPerNode": 1, "maxRuntimeSeconds": 7200})).await?;
    assert_same(std::collections::BTreeSet::from_iter(cluster.all_bound(&pods).await?).len(), 3)
}

pub async fn scaling_is_followed(cluster: &Cluster) -> Result<()> {
    let workers = |count: u32| json!({"spec": {"tfReplicaSpecs": {"Worker": {"replicas": count}}}});
    let (job, pods) = tf_job(cluster, "scaled", workers(4)).await?;
    let group = cluster.group("tfjob-scaled");
    cluster.submit_in_order(&pods[..3]).await?;
    group.waits_with(&pods[..3]).await?;
    group.needs(5, &["1 ps", "4 worker"]).await?;

    cluster.api.patch(&path_of(&job), &workers(2)).await?;
    cluster.all_bound(&pods[..3]).await?;
    group.needs(3, &["1 ps", "2 worker"]).await?;

    cluster.api.patch(&path_of(&job), &workers(4)).await?;
    group.needs(5, &["1 ps", "4 worker"]).await?;
    cluster.place(&pods[3..]).await?;
    group.shows(json!({"bound": 5})).await
}

pub async fn a_role_of_another_scheduler_is_left_out(cluster: &Cluster) -> Result<()> {
    let server = json!({"template": {"spec": {"schedulerName": "default-scheduler"}}});
    let (job, _) = tf_job(cluster, "mixed", json!({"spec": {"tfReplicaSpecs": {"PS": server}}})).await?;
    let (group, server) = (cluster.group("tfjob-mixed"), training_pods(&job, &["PS"]));
    cluster.submit_in_order(&server).await?;
    group.starts_whole(&training_pods(&job, &["Worker"])).await?;
    group.needs(2, &["2 worker"]).await?;
    cluster.none_bound(&server).await
}
