//! Quota, and who may use it.

use crate::harness::*;

#[tokio::test]
async fn quota_blocks_and_frees_when_pods_finish_or_are_deleted() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8, 8, 8]).await?;
    cluster.api.create(QUEUES, &queue("q", json!({"quota": {GPU: 8}}))).await?;
    cluster.gang_in("q", "a", 2, 4).await?;
    cluster.bound("a", 2).await?;
    cluster.gang_in("q", "b", 2, 4).await?;
    assert_eq!(cluster.waits("b", "QuotaExceeded").await?, "needs 8 nvidia.com/gpu; queue q uses 8 of 8");
    cluster.pod_waits("b-0", "QuotaExceeded").await?;
    cluster.queue_status("q", json!({"used": {GPU: "8", "pods": "2"}, "waiting": 1, "running": 1})).await?;

    let cpu_only =
        |pod| with(pod, json!({"spec": {"containers": {"resources": {"requests": {"cpu": "40"}}}}}));
    cluster.gang_with("cpu", json!({"minMember": 2, "queue": "q"}), 2, cpu_only, 0).await?;
    cluster.bound("cpu", 2).await?;

    cluster.finish("a").await?;
    cluster.bound("b", 2).await?;
    cluster.gang_in("q", "c", 1, 8).await?;
    cluster.waits("c", "QuotaExceeded").await?;
    cluster.reap_all("b").await?;
    cluster.bound("c", 1).await?;

    cluster.gang_in("q", "d", 3, 8).await?;
    cluster.pod_waits("d-0", "QuotaExceeded").await?;
    cluster.api.patch(&format!("{QUEUES}/q"), &json!({"spec": {"quota": {GPU: 32}}})).await?;
    cluster.pod_waits("d-0", "Unschedulable").await.map(drop)
}

#[tokio::test]
async fn a_paused_queue_admits_nothing_and_a_closed_one_only_what_it_had() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[8]).await?;
    let path = format!("{QUEUES}/q");
    cluster.api.create(QUEUES, &queue("q", json!({"state": "Paused", "quota": {GPU: 0}}))).await?;
    cluster.gang_in("q", "before", 1, 1).await?;
    assert_eq!(cluster.waits("before", "QueueNotOpen").await?, "queue q is paused");
    cluster.pod_waits("before-0", "QueueNotOpen").await?;

    cluster.api.patch(&path, &json!({"spec": {"state": "Closed"}})).await?;
    cluster.waits("before", "QuotaExceeded").await?;
    cluster.event("q", "Closed").await?;
    cluster.gang_in("q", "after", 1, 1).await?;
    cluster.pod_waits("after-0", "QueueNotOpen").await?;

    let _muster = cluster.restart(muster).await?;
    cluster.api.patch(&path, &json!({"spec": {"quota": {GPU: 8}}})).await?;
    cluster.bound("before", 1).await?;
    cluster.queue_status("q", json!({"running": 1, "waiting": 1})).await?;
    assert_mentions(cluster.waits("after", "QueueNotOpen").await?, &["closed"]);
    Ok(())
}

#[tokio::test]
async fn a_namespace_with_a_queue_of_its_own_cannot_use_the_default() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8]).await?;
    let label = async |labels| {
        cluster.api.patch("/api/v1/namespaces/default", &json!({"metadata": {"labels": labels}})).await
    };
    label(json!({"muster.dev/queue": "own"})).await?;
    cluster.api.create(QUEUES, &queue("own", json!({}))).await?;
    cluster
        .api
        .create(QUEUES, &queue("shared", json!({"namespaceSelector": {"matchLabels": {"tier": "gold"}}})))
        .await?;
    cluster.queue_status("shared", json!({"waiting": 0})).await?;

    cluster.gang("plain", 1, 1).await?;
    cluster.status("plain", json!({"queue": "own", "bound": 1})).await?;
    cluster.gang_in("default", "dodger", 1, 1).await?;
    assert_mentions(cluster.waits("dodger", "QueueNotAllowed").await?, &["ties it to queue own"]);
    cluster.gang_in("shared", "guest", 1, 1).await?;
    assert_mentions(cluster.waits("guest", "QueueNotAllowed").await?, &["namespaceSelector"]);
    label(json!({"tier": "gold"})).await?;
    cluster.bound("guest", 1).await.map(drop)
}

#[tokio::test]
async fn a_priority_class_puts_a_group_first_in_its_queue() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[]).await?;
    let class = json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 100});
    cluster.gang("early", 1, 8).await?;
    assert_mentions(cluster.waits("early", "InsufficientCapacity").await?, &["the cluster has no nodes"]);
    cluster
        .gang_with("urgent", json!({"minMember": 1, "priorityClassName": "high"}), 1, |pod| pod, 8)
        .await?;
    cluster.waits("urgent", "InvalidSpec").await?;
    cluster.api.apply(&class).await?;
    cluster.waits("urgent", "InsufficientCapacity").await?;
    cluster.api.create(NODES, &node("n1", 8)).await?;
    cluster.bound("urgent", 1).await?;
    cluster.waits("early", "InsufficientCapacity").await.map(drop)
}

#[tokio::test]
async fn an_invalid_queue_says_why_and_stops_only_its_own_groups() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8]).await?;
    let cases = [
        (
            json!({"quota": {"requests.nvidia.com/gpu": 8}}),
            "spec.quota[requests.nvidia.com/gpu]: only requests are counted",
        ),
        (json!({"quota": {"gpu": 8}}), "spec.quota[gpu]: no pod can request this"),
        (
            json!({"namespaceSelector": {"matchExpressions": [{"key": "a", "operator": "Is"}]}}),
            "spec.namespaceSelector.matchExpressions[0]",
        ),
    ];
    for (n, (spec, words)) in cases.into_iter().enumerate() {
        let name = format!("bad{n}");
        cluster.api.create(QUEUES, &queue(&name, spec)).await?;
        cluster.gang_in(&name, &name, 1, 1).await?;
        assert_mentions(cluster.waits(&name, "QueueNotOpen").await?, &[words]);
        let status = cluster.queue_status(&name, json!({"waiting": 1})).await?;
        assert_eq!(condition(&status, "Ready")["reason"], "InvalidSpec");
    }
    cluster.gang("fine", 1, 1).await?;
    cluster.bound("fine", 1).await.map(drop)
}
