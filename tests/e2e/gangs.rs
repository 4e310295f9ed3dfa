//! Whole or nothing.

use crate::harness::*;

#[tokio::test]
async fn a_gang_with_room_for_all_but_two_binds_nothing_until_nodes_arrive() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8, 8, 8, 4]).await?;
    cluster.gang("a", 5, 8).await?;
    let message = "needs 5 pods of 8 nvidia.com/gpu, 3 fit; of 4 nodes 1 lacks nvidia.com/gpu (at most 4 free); \
        even if the cluster were empty, 3 would fit, so it can never fit these nodes";
    assert_eq!(cluster.waits("a", "InsufficientCapacity").await?, message);
    assert_eq!(cluster.event("a", "InsufficientCapacity").await?, message);
    for n in 0..5 {
        assert_eq!(cluster.pod_waits(&format!("a-{n}"), "Unschedulable").await?, message);
    }

    cluster.api.create(NODES, &node("n5", 8)).await?;
    cluster
        .status(
            "a",
            json!({"message": message.replace("3 fit; of 4", "4 fit; of 5").replace("3 would", "4 would")}),
        )
        .await?;
    cluster.waits("a", "InsufficientCapacity").await?;
    cluster.api.create(NODES, &node("n6", 8)).await?;
    assert_eq!(cluster.bound("a", 5).await?, ["n1", "n2", "n3", "n5", "n6"]);

    let expected =
        json!({"phase": "Scheduled", "reason": null, "bound": 5, "waiting": 0, "charged": {GPU: "40"}});
    let status = cluster.status("a", expected).await?;
    assert_eq!(
        ["Admitted", "Scheduled", "Ready"].map(|kind| &condition(&status, kind)["status"]),
        ["True", "True", "False"]
    );
    for pod in cluster.members("a").await? {
        assert_eq!(condition(&pod["status"], "PodScheduled")["status"], "True");
    }
    cluster.event("a", "Scheduled").await?;
    cluster.set_phases("a", "Running").await?;
    let status = cluster.status("a", json!({"phase": "Running", "running": 5, "ready": 5})).await?;
    assert_eq!(condition(&status, "Ready")["status"], "True");
    cluster.finish("a").await?;
    cluster.status("a", json!({"phase": "Succeeded", "succeeded": 5, "charged": null})).await.map(drop)
}

#[tokio::test]
async fn gangs_whose_pods_arrive_interleaved_never_deadlock() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8, 4]).await?;
    for name in ["a", "b", "c"] {
        cluster.api.create(POD_GROUPS, &pod_group(name, json!({"minMember": 8}))).await?;
        cluster.waits(name, "WaitingForMembers").await?;
    }
    for n in 0..8 {
        for name in ["a", "b", "c"] {
            cluster.api.create(PODS, &pod(&format!("{name}-{n}"), name, 1)).await?;
        }
    }
    for (running, waiting) in [("a", &["b", "c"][..]), ("b", &["c"]), ("c", &[])] {
        cluster.bound(running, 8).await?;
        for name in waiting {
            cluster.waits(name, "InsufficientCapacity").await?;
        }
        cluster.finish(running).await?;
    }
    Ok(())
}

#[tokio::test]
async fn half_a_gang_is_never_bound_however_its_pods_are_spaced() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8, 8]).await?;
    cluster.gang("x", 1, 8).await?;
    cluster.bound("x", 1).await?;
    cluster.api.create(POD_GROUPS, &pod_group("a", json!({"minMember": 2}))).await?;
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        cluster.reap_all("a").await?;
        cluster.api.create(PODS, &pod("a-0", "a", 8)).await?;
        // The gap is the input here, and nothing is being waited for.
        tokio::time::sleep(std::time::Duration::from_millis(rng.u64(0..=200) >> rng.u32(0..4))).await;
        cluster.api.create(PODS, &pod("a-1", "a", 8)).await?;
    }
    cluster.pod_waits("a-1", "Unschedulable").await?;
    assert!(!cluster.writes()?.iter().any(|write| write.contains("pods/binding a-")));
    cluster.finish("x").await?;
    cluster.bound("a", 2).await.map(drop)
}

#[tokio::test]
async fn real_jobs_from_the_examples_run_as_gangs() -> Result<()> {
    let (mut cluster, _muster) = Cluster::scheduling(&[8, 8]).await?;
    let _kubelets = cluster.start_controllers().await?;
    let apply =
        async |file: &str| cluster.kubectl(&["apply", "-f", repository(file).to_str().unwrap()]).await;
    apply("examples/queues.yaml").await?;
    apply("examples/gang.yaml").await?;
    cluster.status("bert", json!({"phase": "Running", "running": 2, "queue": "research"})).await?;
    apply("examples/parameter-server.yaml").await?;
    cluster.waits("recommender", "QuotaExceeded").await?;
    cluster.queue_status("research", json!({"waiting": 1, "running": 1})).await?;

    let table = cluster.kubectl(&["get", "mpg,mq"]).await?;
    assert_mentions(
        table,
        &["PHASE", "Running", "QuotaExceeded", "queue research uses 16 of 16", "nvidia.com/gpu 16/16"],
    );
    cluster.event("recommender", "QuotaExceeded").await?;
    assert_mentions(cluster.kubectl(&["describe", "mpg", "recommender"]).await?, &["Warning  QuotaExceeded"]);

    cluster.finish("bert").await?;
    cluster.status_at(&format!("{JOBS}/bert"), json!({"succeeded": 2})).await?;
    cluster.status("recommender", json!({"phase": "Running", "running": 3})).await.map(drop)
}

#[tokio::test]
async fn a_restart_changes_nothing() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[8, 8]).await?;
    cluster.api.create(QUEUES, &queue("q", json!({"quota": {GPU: 8}}))).await?;
    cluster.gang("done", 2, 1).await?;
    cluster.bound("done", 2).await?;
    cluster.finish("done").await?;
    cluster.gang_in("q", "running", 2, 4).await?;
    cluster.bound("running", 2).await?;
    cluster.set_phases("running", "Running").await?;
    cluster.gang_in("q", "over-quota", 1, 1).await?;
    cluster.gang("too-big", 2, 8).await?;
    cluster.waits("too-big", "InsufficientCapacity").await?;
    cluster.gang_with("incomplete", json!({"minMember": 3}), 1, |pod| pod, 1).await?;
    cluster.api.create(PODS, &pod("lone", "", 1)).await?;
    cluster.pod_waits("incomplete-0", "WaitingForMembers").await?;

    let before = cluster.writes_at_rest().await?;
    let muster = cluster.restart(muster).await?;
    muster.metrics_with(&[r#"muster_queue_used{queue="q",resource="nvidia.com/gpu"} 8"#]).await?;
    assert_eq!(cluster.writes_at_rest().await?[before.len()..], [""; 0]);
    Ok(())
}

#[tokio::test]
async fn two_gangs_that_split_a_resource_quota_take_nothing_and_point_at_it() -> Result<()> {
    let (mut cluster, _muster) = Cluster::scheduling(&[8]).await?;
    cluster.plane.start_controller_manager().await?;
    let quotas = "/api/v1/namespaces/default/resourcequotas";
    cluster.api.create(quotas, &json!({"metadata": {"name": "q"}, "spec": {"hard": {"pods": "4"}}})).await?;
    let uses =
        async |pods: &str| cluster.status_at(&format!("{quotas}/q"), json!({"used": {"pods": pods}})).await;
    uses("0").await?;
    for name in ["a", "b"] {
        cluster.gang_with(name, json!({"minMember": 4}), 2, |pod| pod, 1).await?;
    }
    assert_mentions(
        cluster.api.create(PODS, &pod("a-2", "a", 1)).await.unwrap_err(),
        &["403", "exceeded quota"],
    );
    cluster.status("a", json!({"waiting": 2, "charged": null})).await?;
    assert_mentions(cluster.waits("a", "WaitingForMembers").await?, &["2 of 4 pods exist", "ResourceQuota"]);

    cluster.reap_all("b").await?;
    uses("2").await?;
    // The admission plugin has a cache of its own.
    for name in ["a-2", "a-3"] {
        eventually("the quota to take the pod", async || cluster.api.create(PODS, &pod(name, "a", 1)).await)
            .await?;
    }
    cluster.bound("a", 4).await.map(drop)
}
