//! An evicted job comes back.

use super::ray::start_job;
use crate::harness::operators::{each_with, naming_group, ray_cluster_of, ray_pods};
use crate::harness::*;

const MARK: &str = "muster.dev/suspended";

/// A gang that is owed the whole node, of which the queue `default` is guaranteed nothing.
async fn reclaim(cluster: &Cluster) -> Result<()> {
    cluster.submit(&queue("own", json!({"guaranteed": {GPU: 8}}))).await?;
    cluster.gang_in("own", "owed", 1, 8).await
}

/// An Indexed Job of four, which fails if it loses a pod.
fn fragile_job(patch: Value) -> Result<Value> {
    let spec = json!({"completions": 4, "parallelism": 4, "backoffLimit": 0, "podFailurePolicy": null});
    variant("kinds/indexed-job", "ranks", with(json!({"spec": spec}), patch))
}

fn resumed() -> Value {
    json!({"metadata": {"annotations": {MARK: null}}, "spec": {"suspend": false}})
}

async fn ranks(cluster: &Cluster) -> Result<Vec<Value>> {
    let pods = cluster.api.list(&format!("{PODS}?labelSelector=job-name%3Dranks")).await?;
    Ok(each_with(pods, json!({"apiVersion": "v1", "kind": "Pod"})))
}

/// Waits until the Job's four pods are being deleted, and returns them.
async fn stopping_ranks(cluster: &Cluster) -> Result<Vec<Value>> {
    eventually("the ranks to be deleted", async || {
        let mut pods = ranks(cluster).await?;
        pods.retain(|pod| pod["metadata"]["deletionTimestamp"].is_string());
        assert_same(pods.len(), 4).map(|()| pods)
    })
    .await
}

/// Starts the Job with its real controller and no kubelet, and reclaims its room.
async fn reclaimed_job(cluster: &mut Cluster, patch: Value) -> Result<(Value, Vec<Value>)> {
    cluster.plane.start_controller_manager().await?;
    let job = cluster.submit(&fragile_job(patch)?).await?;
    cluster.group("job-ranks").shows(json!({"bound": 4})).await?;
    reclaim(cluster).await?;
    Ok((job, stopping_ranks(cluster).await?))
}

#[tokio::test]
async fn a_job_with_no_failure_policy_comes_back_with_its_retries() -> Result<()> {
    let (mut cluster, _muster) = Cluster::scheduling(&[8]).await?;
    let _kubelets = cluster.start_controllers().await?;
    let job = cluster.submit(&fragile_job(json!({}))?).await?;
    cluster.shows(&job, json!({"ready": 4})).await?;
    cluster.gang("younger", 1, 8).await?;
    reclaim(&cluster).await?;
    cluster.bound("owed", 1).await?;
    assert_mentions(
        cluster.event("ranks", "SuspendedByMuster").await?,
        &["Muster has suspended", "Reclaimed"],
    );
    cluster.event("ranks", "ResumedByMuster").await?;
    cluster.group("job-ranks").shows(json!({"phase": "Pending", "waiting": 4})).await?;

    cluster.finish("owed").await?;
    cluster.becomes(&job, with(resumed(), json!({"status": {"ready": 4, "failed": null}}))).await?;
    cluster.waits("younger", "InsufficientCapacity").await.map(drop)
}

#[tokio::test]
async fn a_sweep_that_loses_some_pods_is_given_as_many_retries() -> Result<()> {
    let (mut cluster, _muster) = Cluster::scheduling(&[8]).await?;
    let _kubelets = cluster.start_controllers().await?;
    let job = cluster.submit(&fragile_job(json!({"spec": {"completionMode": "NonIndexed"}}))?).await?;
    cluster.shows(&job, json!({"ready": 4})).await?;
    cluster.submit(&queue("own", json!({"guaranteed": {GPU: 8}}))).await?;
    cluster.gang_in("own", "owed", 1, 2).await?;
    cluster.bound("owed", 1).await?;
    cluster.event("ranks", "BackoffLimitRaised").await?;
    cluster.finish("owed").await?;
    cluster
        .becomes(&job, json!({"spec": {"backoffLimit": 1}, "status": {"ready": 4, "failed": 1}}))
        .await
        .map(drop)
}

#[tokio::test]
async fn a_rank_that_exits_with_0_when_it_is_evicted_counts_as_its_job_counts_it() -> Result<()> {
    let (mut cluster, _muster) = Cluster::scheduling(&[8]).await?;
    let policy = example("kinds/indexed-job")?["spec"]["podFailurePolicy"].take();
    let (job, pods) = reclaimed_job(&mut cluster, json!({"spec": {"podFailurePolicy": policy}})).await?;
    cluster.move_to("Succeeded", &pods[..1]).await?;
    cluster.move_to("Failed", &pods[1..]).await?;
    cluster.remove(&pods).await?;
    cluster.bound("owed", 1).await?;
    cluster.shows(&job, json!({"succeeded": 1, "active": 3})).await?;
    cluster.finish("owed").await?;
    cluster.group("job-ranks").shows(json!({"phase": "Scheduled", "bound": 3})).await
}

#[tokio::test]
async fn a_new_leader_resumes_a_ray_job_that_the_last_one_suspended() -> Result<()> {
    let cluster = Cluster::with_nodes(&[8]).await?;
    cluster.define(&["RayCluster", "RayJob"].map(|kind| crd("ray.io", &["v1"], kind))).await?;
    let muster = cluster.start_muster().await?;
    let stays = json!({"spec": {"shutdownAfterJobFinishes": false}});
    let (job, ray, pods) = start_job(&cluster, "sidecar", stays.clone()).await?;
    reclaim(&cluster).await?;

    // KubeRay suspends only a job that shuts its cluster down, and does so by deleting the cluster.
    cluster.becomes(&job, json!({"spec": {"suspend": true, "shutdownAfterJobFinishes": true}})).await?;
    cluster.kill(muster).await?;
    cluster.api.delete(&path_of(&ray)).await?;
    cluster.remove(&pods).await?;
    cluster
        .set_status(
            &job,
            json!({"jobDeploymentStatus": "Suspended", "jobStatus": null, "rayClusterName": null}),
        )
        .await?;
    let _muster = cluster.start_muster().await?;
    cluster.becomes(&job, with(resumed(), stays)).await?;
    cluster.bound("owed", 1).await?;

    let pods = ray_pods(&ray_cluster_of(&cluster, &job, "m4n8q", &job["spec"]["rayClusterSpec"]).await?);
    cluster.submit_in_order(&pods).await?;
    cluster.finish("owed").await?;
    cluster.all_bound(&pods).await?;
    let writes = cluster.writes()?;
    assert!(!writes.iter().any(|write| write.starts_with("delete pods")), "{writes:#?}");
    Ok(())
}

#[tokio::test]
async fn a_job_is_not_written_to_without_the_right_or_if_kueue_manages_it() -> Result<()> {
    let kueues = json!({"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "team"}}});
    for (value, patch) in [("patchJobs=false", json!({})), ("patchJobs=true", kueues)] {
        let mut cluster = Cluster::with_nodes(&[8]).await?;
        cluster.install(&[value]).await?;
        let _muster = cluster.start_muster().await?;
        reclaimed_job(&mut cluster, patch).await?;
        let writes = cluster.writes_at_rest().await?;
        assert_eq!(writes.iter().filter(|write| write.starts_with("delete pods")).count(), 4, "{writes:#?}");
        assert!(!writes.iter().any(|write| write.contains("patch jobs")), "{writes:#?}");
    }
    Ok(())
}

#[tokio::test]
async fn a_job_that_refuses_to_be_suspended_says_why_and_loses_its_pods() -> Result<()> {
    let (mut cluster, _muster) = Cluster::scheduling(&[8]).await?;
    deny_suspensions(&cluster).await?;
    reclaimed_job(&mut cluster, json!({})).await?;
    assert_mentions(cluster.event("ranks", "SuspendRefused").await?, &["deletes its pods", "not this one"]);
    Ok(())
}

#[tokio::test]
async fn the_manuals_removal_steps_resume_what_muster_left_suspended() -> Result<()> {
    let (mut cluster, muster) = Cluster::scheduling(&[8]).await?;
    let (job, _) = reclaimed_job(&mut cluster, json!({})).await?;
    cluster.status("job-ranks", json!({"reason": "Suspended"})).await?;
    let mut explain = muster_command(&["explain", "job/ranks"]);
    explain.env("KUBECONFIG", cluster.plane.kubeconfig());
    assert_mentions(
        succeed(explain).await?,
        &["Muster has suspended Job ranks", "has borrowed", "resumes the job by itself"],
    );
    cluster.kill(muster).await?;
    let manual = std::fs::read_to_string(repository("docs/install.md"))?;
    let run = async |start: &str| {
        let line =
            manual.lines().find(|line| line.starts_with(start)).context("the manual lacks the step")?;
        let line = line.replace("NAMESPACE", "default").replace("NAME", "ranks");
        // Only single quotes are used there.
        let words = line.split('\'').enumerate().flat_map(|(index, part)| match index % 2 {
            0 => part.split_whitespace().collect(),
            _ => vec![part],
        });
        cluster.kubectl(&Vec::from_iter(words.skip(1))).await
    };
    assert_eq!(run("kubectl get jobs --all-namespaces").await?, "default ranks\n");
    run("kubectl patch job NAME").await?;
    cluster.becomes(&job, resumed()).await?;
    assert_eq!(run("kubectl get jobs --all-namespaces").await?, "");
    Ok(())
}

#[tokio::test]
async fn a_volcano_queue_with_no_guarantee_gives_its_room_back() -> Result<()> {
    let cluster = Cluster::with_nodes(&[8]).await?;
    cluster
        .define(&["PodGroup", "Queue"].map(|kind| crd("scheduling.volcano.sh", &["v1beta1"], kind)))
        .await?;
    let _muster = cluster.start_muster().await?;
    cluster.submit(&object(VOLCANO, "Queue", "spare", json!({"reclaimable": true}))).await?;
    cluster.submit(&object(VOLCANO, "PodGroup", "idle", json!({"minMember": 1, "queue": "spare"}))).await?;
    cluster.place(&[with(pod("idle", "", 8), naming_group("idle"))]).await?;
    reclaim(&cluster).await?;
    cluster.evicted("idle", "Reclaimed").await
}
