//! What keeps a guarantee, what warns of one that cannot be kept, and what a neighbour costs a gang that waits.

use crate::harness::*;

/// Waits until the queue's condition `Warning` has this reason, and returns its message.
async fn warning(cluster: &Cluster, queue: &str, reason: &str) -> Result<String> {
    eventually(&format!("queue {queue} to warn of {reason}"), async || {
        let status = cluster.api.get(&format!("{QUEUES}/{queue}")).await?["status"].take();
        let shown = condition(&status, "Warning");
        ensure!(shown["status"] == "True" && shown["reason"] == reason, "it shows {status}");
        Ok(shown["message"].as_str().unwrap_or_default().into())
    })
    .await
}

async fn loses_its_warning(cluster: &Cluster, queue: &str) -> Result<()> {
    eventually(&format!("queue {queue} to have no warning"), async || {
        let status = cluster.api.get(&format!("{QUEUES}/{queue}")).await?["status"].take();
        assert_same(condition(&status, "Warning"), &Value::Null)
    })
    .await
}

#[tokio::test]
async fn the_default_queue_gives_back_within_its_grace_cap() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8]).await?;
    let cap = json!({"spec": {"preemption": {"maxGraceSeconds": 60}}});
    cluster.api.patch(&format!("{QUEUES}/default"), &cap).await?;
    cluster.api.create(QUEUES, &queue("own", json!({"guaranteed": {GPU: 8}}))).await?;
    let slow = |pod| with(pod, json!({"spec": {"terminationGracePeriodSeconds": 365 * 24 * 3600}}));
    cluster.gang_with("squatter", json!({"minMember": 1}), 1, slow, 8).await?;
    cluster.bound("squatter", 1).await?;
    cluster.queue_status("default", json!({"borrowed": {GPU: "8"}})).await?;

    cluster.gang_in("own", "owed", 1, 8).await?;
    cluster.event("squatter-0", "Reclaimed").await?;
    eventually("the victim to have the queue's grace period", async || {
        let pod = cluster.api.get(&format!("{PODS}/squatter-0")).await?;
        assert_same(&pod["metadata"]["deletionGracePeriodSeconds"], 60)
    })
    .await?;
    cluster.reap("squatter-0").await?;
    cluster.bound("owed", 1).await.map(drop)
}

#[tokio::test]
async fn a_default_queue_that_exists_already_keeps_its_jobs_and_gets_a_warning() -> Result<()> {
    let cluster = Cluster::with_nodes(&[8]).await?;
    let queues = [queue("default", json!({})), queue("own", json!({"guaranteed": {GPU: 8}}))];
    cluster.api.create_all(QUEUES, queues).await?;
    let _muster = cluster.start_muster().await?;
    cluster.gang("old", 1, 8).await?;
    cluster.bound("old", 1).await?;
    cluster.gang_in("own", "owed", 1, 8).await?;
    cluster.waits("owed", "InsufficientCapacity").await?;
    assert_mentions(warning(&cluster, "default", "NotReclaimable").await?, &["spec.reclaimable"]);
    let writes = cluster.writes_at_rest().await?;
    assert!(!writes.iter().any(|write| write.contains("delete pods")), "{writes:#?}");

    cluster.api.patch(&format!("{QUEUES}/default"), &json!({"spec": {"reclaimable": true}})).await?;
    cluster.evicted("old-0", "Reclaimed").await?;
    loses_its_warning(&cluster, "default").await
}

#[tokio::test]
async fn a_queue_that_is_probably_wrong_says_so_and_goes_on() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[8]).await?;
    let pool = json!({"name": "h100", "nodeSelector": {"model": "h100"}, "quota": {GPU: 8}});
    cluster.api.create(QUEUES, &queue("lab", json!({"guaranteed": {"cpu": 4}}))).await?;
    for (name, spec, reason, words) in [
        (
            "typo",
            json!({"quota": {"nvidia.com/gpus": 8}}),
            "UnknownResource",
            "the nearest name is nvidia.com/gpu)",
        ),
        ("pooled", json!({"pools": [pool]}), "EmptyPool", "pool h100 matches no node"),
        ("greedy", json!({"quota": {GPU: 1}, "guaranteed": {GPU: 2}}), "GuaranteeAboveQuota", "counts as 1"),
        (
            "child",
            json!({"parent": "lab", "guaranteed": {"cpu": 5}}),
            "OverPromised",
            "add up to 5, and lab has 4",
        ),
        ("vast", json!({"guaranteed": {"memory": "1Ti"}}), "OverPromised", "the nodes have 768Gi"),
    ] {
        cluster.api.create(QUEUES, &queue(name, spec)).await?;
        assert_mentions(warning(&cluster, name, reason).await?, &[words]);
        assert_mentions(cluster.event(name, reason).await?, &[words]);
        assert_mentions(cluster.kubectl(&["get", "mq", name]).await?, &["WARNING", "Open", reason]);
        muster.metrics_with(&[&format!(r#"muster_queue_warnings{{queue="{name}"}} 1"#)]).await?;
        cluster.gang_in(name, name, 1, 1).await?;
        cluster.bound(name, 1).await?;
    }

    cluster.api.patch(&format!("{NODES}/n1"), &json!({"metadata": {"labels": {"model": "h100"}}})).await?;
    loses_its_warning(&cluster, "pooled").await?;
    muster.metrics_with(&[r#"muster_queue_warnings{queue="pooled"} 0"#]).await.map(drop)
}

#[tokio::test]
async fn a_queue_that_admits_nothing_is_not_shown_as_open() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8]).await?;
    for (name, spec, state) in [
        ("root", json!({}), "Open"),
        ("paused", json!({"parent": "root", "state": "Paused"}), "Paused"),
        ("below", json!({"parent": "paused"}), "Paused"),
        ("unreadable", json!({"quota": {"gpu": 8}}), "Invalid"),
        ("empty", json!({"quota": {"pods": 0}}), "NoQuota"),
    ] {
        cluster.api.create(QUEUES, &queue(name, spec)).await?;
        cluster.queue_status(name, json!({"state": state})).await?;
        let row = cluster.kubectl(&["get", "mq", name, "--no-headers"]).await?;
        assert_eq!(row.split_whitespace().nth(1), Some(state));
    }
    cluster.queue_status("root", json!({"state": "Parent"})).await.map(drop)
}

#[tokio::test]
async fn a_neighbour_that_comes_and_goes_does_not_rewrite_a_waiting_gangs_pods() -> Result<()> {
    // The first gang can never fit. The second could, but for another queue's job.
    for nodes in [1, 26] {
        let (cluster, _muster) = Cluster::scheduling(&vec![8; nodes]).await?;
        cluster.api.create(QUEUES, &queue("q", json!({"quota": {GPU: 200}}))).await?;
        cluster.gang("other", if nodes > 1 { 2 } else { 1 }, 7).await?;
        cluster.status("other", json!({"phase": "Scheduled"})).await?;
        let brief = json!({"minMember": 1, "queue": "q", "priorityClassName": "high"});
        let class = json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 1});
        cluster.api.apply(&class).await?;
        cluster.gang_in("q", "large", 200, 1).await?;
        cluster.pod_waits("large-199", "Unschedulable").await?;
        let before = cluster.writes_at_rest().await?.len();

        cluster.gang_with("neighbour", brief, 1, |pod| pod, 1).await?;
        cluster.bound("neighbour", 1).await?;
        cluster.writes_at_rest().await?;
        cluster.finish("neighbour").await?;
        cluster.status("neighbour", json!({"phase": "Succeeded"})).await?;
        let writes = cluster.writes_at_rest().await?.split_off(before);
        assert!(writes.len() < 100, "{writes:#?}");
    }
    Ok(())
}
