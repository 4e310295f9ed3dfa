//! What an administrator sees: messages, metrics, logs, and the load on the API server.

use crate::harness::*;

#[tokio::test]
async fn each_cause_of_waiting_has_its_own_message_with_numbers() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8, 8]).await?;
    cluster.api.create(QUEUES, &queue("q", json!({"quota": {GPU: 8}}))).await?;
    cluster.queue_status("default", json!({"waiting": 0})).await?;
    cluster.api.create(PODS, &pod("orphan", "absent", 1)).await?;
    cluster.gang_in("nowhere", "lost", 1, 1).await?;
    cluster.gang_with("half", json!({"minMember": 2}), 1, |pod| pod, 1).await?;
    cluster.gang_in("q", "greedy", 2, 8).await?;
    cluster.gang("huge", 1, 16).await?;
    cluster
        .gang_with(
            "picky",
            json!({"minMember": 1}),
            1,
            |pod| with(pod, json!({"spec": {"nodeSelector": {"a": "b"}}})),
            1,
        )
        .await?;

    assert_mentions(
        cluster.pod_waits("orphan", "PodGroupNotFound").await?,
        &["PodGroup absent does not exist"],
    );
    for (group, reason, words) in [
        ("lost", "QueueNotFound", "Queue nowhere does not exist"),
        ("half", "WaitingForMembers", "1 of 2 pods exist"),
        (
            "greedy",
            "QuotaExceeded",
            "needs 16 nvidia.com/gpu; queue q uses 0 of 8, so it cannot start unless the quota is raised",
        ),
        (
            "huge",
            "InsufficientCapacity",
            "needs 1 pod of 16 nvidia.com/gpu, 0 fit; of 2 nodes 2 lack nvidia.com/gpu (at most 8 free",
        ),
        ("picky", "InsufficientCapacity", "of 2 nodes 2 do not match the nodeSelector"),
    ] {
        let on_pod = cluster
            .pod_waits(&format!("{group}-0"), &reason.replace("InsufficientCapacity", "Unschedulable"))
            .await?;
        assert_mentions(&on_pod, &[words]);
        cluster.status(group, json!({"reason": reason, "message": on_pod})).await?;
    }
    Ok(())
}

#[tokio::test]
async fn metrics_follow_queues_and_groups() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[8]).await?;
    cluster.api.create(QUEUES, &queue("q", json!({"quota": {GPU: 6, "memory": "1Gi"}}))).await?;
    cluster.gang_in("q", "alpha", 2, 2).await?;
    cluster.bound("alpha", 2).await?;
    cluster.gang_in("q", "beta", 2, 2).await?;
    cluster.gang_in("made-up", "gamma", 1, 1).await?;
    let lines = [
        r#"muster_groups{phase="Scheduled",queue="q"} 1"#,
        r#"muster_groups{phase="Pending",queue="q"} 1"#,
        r#"muster_queue_quota{queue="q",resource="memory"} 1073741824"#,
        r#"muster_queue_used{queue="q",resource="nvidia.com/gpu"} 4"#,
        r#"muster_group_wait_seconds_count{queue="q"} 1"#,
        r#"muster_binds_total{result="bound"} 2"#,
        "muster_bind_duration_seconds_count 2",
        "muster_leader 1",
    ];
    cluster.waits("gamma", "QueueNotFound").await?;
    let text = muster.metrics_with(&lines).await?;
    assert!(!["alpha", "beta", "made-up"].iter().any(|name| text.contains(name)), "{text}");
    assert_eq!(muster.get("/healthz").await?.0, 200);

    cluster.api.delete(&format!("{QUEUES}/q")).await?;
    eventually("the queue's series to end", async || {
        ensure!(!muster.get("/metrics").await?.1.contains(r#"queue="q""#));
        Ok(())
    })
    .await
}

#[tokio::test]
async fn flags_set_the_names_the_log_format_and_whether_there_is_a_lease_or_a_default_queue() -> Result<()> {
    let cluster = Cluster::with_nodes(&[8]).await?;
    cluster.install(&["schedulerNames={one,two}", "logFormat=json", "defaultQueue=false"]).await?;
    let kubeconfig = cluster.kubeconfig_for(HOME, "muster").await?;
    let mut muster = cluster.spawn_muster(&kubeconfig, &["--leader-elect=false"]).await?.ready().await?;
    let named = |name| with(pod(name, "", 1), json!({"spec": {"schedulerName": name}}));
    cluster.api.create_all(PODS, ["muster", "one", "two"].map(named)).await?;
    cluster.pod_waits("one", "QueueNotFound").await?;
    cluster.api.create(QUEUES, &queue("default", json!({}))).await?;
    cluster.queue_status("default", json!({"running": 2, "waiting": 0})).await?;
    cluster.gone(LEASE).await?;

    assert!(muster.terminate().await?.success());
    let lines: Vec<Value> =
        muster.process.log().lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    assert!(lines.iter().any(|line| line["message"] == "bound" && line["group"] == "two"), "{lines:?}");
    Ok(())
}

#[tokio::test]
async fn a_useless_node_rewrites_no_pod_and_an_idle_backlog_gets_no_writes() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8, 8]).await?;
    for n in 0..50 {
        cluster.gang(&format!("g{n}"), 8, 16).await?;
    }
    cluster.pod_waits("g49-7", "Unschedulable").await?;
    let before = cluster.writes_at_rest().await?;
    cluster.api.create(NODES, &node("n3", 1)).await?;
    cluster.owned_gang("small", 2, 1).await?;
    cluster.bound("small", 2).await?;

    let after = cluster.writes_at_rest().await?;
    assert!(
        !after[before.len()..].iter().any(|write| write.contains("pods/status")),
        "{:?}",
        &after[before.len()..]
    );
    cluster.renewals(3).await?;
    assert_eq!(cluster.writes()?.len(), after.len());
    Ok(())
}

#[tokio::test]
async fn with_muster_stopped_objects_are_still_created_and_waiting_pods_deleted() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[8]).await?;
    cluster.gang_with("a", json!({"minMember": 4}), 3, |pod| pod, 1).await?;
    cluster.pod_waits("a-2", "WaitingForMembers").await?;
    drop(muster);
    cluster.api.delete(PODS).await?;
    assert_eq!(cluster.members("a").await?, [Value::Null; 0]);
    cluster.api.create(JOBS, &job("j", 1, 1, 1)).await?;
    cluster.gang("b", 1, 1).await
}
