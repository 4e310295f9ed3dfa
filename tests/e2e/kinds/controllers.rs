//! Kubernetes' own kinds, with their real controllers.

use crate::harness::*;

#[tokio::test]
async fn jobs_deployments_and_stateful_sets_start_as_gangs() -> Result<()> {
    let (mut cluster, _muster) = Cluster::scheduling(&[64]).await?;
    let _kubelets = cluster.start_controllers().await?;
    cases!(&cluster, [indexed_job, deployment, stateful_set]).await
}

/// Submits the example to a queue that has room for two of its three pods, and then makes room.
async fn starts_only_whole(cluster: &Cluster, file: &str, name: &str, gpus_each: u32) -> Result<Value> {
    let quota = cluster.submit(&queue(name, json!({"quota": {GPU: 2 * gpus_each}}))).await?;
    let in_queue = json!({"metadata": {"labels": {"muster.dev/queue": name}}});
    let owner = cluster.submit(&with(example(file)?, in_queue)).await?;
    let group = cluster.group(name);
    group.shows(json!({"phase": "Pending", "reason": "QuotaExceeded", "bound": 0})).await?;
    let mut pods = cluster.api.list(PODS).await?;
    pods.retain(|pod| name_of(pod).starts_with(name_of(&owner)));
    ensure!(!pods.is_empty() && pods.iter().all(|pod| pod["spec"]["nodeName"].is_null()), "{}", json!(pods));

    cluster.api.patch(&path_of(&quota), &json!({"spec": {"quota": null}})).await?;
    group.shows(json!({"phase": "Running", "running": 3, "holds": null})).await?;
    group.is_owned_by(&owner).await?;
    Ok(owner)
}

async fn indexed_job(cluster: &Cluster) -> Result<()> {
    let job = starts_only_whole(cluster, "kinds/indexed-job", "job-pretrain", 2).await?;
    let group = cluster.group("job-pretrain");
    group.needs(3, &[]).await?;
    for pod in cluster.api.list(&format!("{PODS}?labelSelector=job-name%3Dpretrain")).await? {
        cluster.set_phase(name_of(&pod), "Succeeded").await?;
    }
    group.shows(json!({"phase": "Succeeded", "succeeded": 3})).await?;
    cluster.api.delete(&path_of(&job)).await?;
    cluster.gone(&group.path).await
}

async fn deployment(cluster: &Cluster) -> Result<()> {
    let path = path_of(&starts_only_whole(cluster, "kinds/deployment", "deployment-ensemble", 1).await?);
    let group = cluster.group("deployment-ensemble");
    group.needs(3, &[]).await?;
    for size in [4, 2] {
        cluster.api.patch(&path, &json!({"spec": {"replicas": size}})).await?;
        group.needs(size, &[]).await?;
        group.shows(json!({"phase": "Running", "running": size, "holds": null})).await?;
    }

    // A rollout adds one pod at a time, which could never be a gang of its own.
    let image = json!({"name": "main", "image": "registry.example.com/ensemble:2"});
    cluster
        .api
        .patch_strategic(&path, &json!({"spec": {"template": {"spec": {"containers": [image]}}}}))
        .await?;
    let generation = cluster.api.get(&path).await?["metadata"]["generation"].take();
    let rolled =
        json!({"observedGeneration": generation, "replicas": 2, "updatedReplicas": 2, "readyReplicas": 2});
    cluster.status_at(&path, rolled).await.map(drop)
}

async fn stateful_set(cluster: &Cluster) -> Result<()> {
    starts_only_whole(cluster, "kinds/statefulset", "statefulset-shards", 1).await?;
    cluster.group("statefulset-shards").needs(3, &["1 first", "2 late rest"]).await
}
