//! Members that finish, die or come late.

use crate::harness::*;

#[tokio::test]
async fn a_job_with_more_completions_than_parallelism_finishes() -> Result<()> {
    let (mut cluster, _muster) = Cluster::scheduling(&[4]).await?;
    let _kubelets = cluster.start_controllers().await?;
    cluster.api.create(POD_GROUPS, &pod_group("j", json!({"minMember": 4}))).await?;
    let brief = json!({"spec": {"template": {"spec": {"containers": {"command": ["sleep", "1"]}}}}});
    cluster.api.create(JOBS, &with(job("j", 4, 6, 1), brief)).await?;
    cluster.status_at(&format!("{JOBS}/j"), json!({"succeeded": 6})).await?;
    cluster.status("j", json!({"phase": "Succeeded", "succeeded": 6})).await.map(drop)
}

#[tokio::test]
async fn a_job_resubmitted_under_the_same_name_never_starts_in_part() -> Result<()> {
    let (mut cluster, _muster) = Cluster::scheduling(&[2, 2]).await?;
    let _kubelets = cluster.start_controllers().await?;
    cluster.api.create(POD_GROUPS, &pod_group("j", json!({"minMember": 4}))).await?;
    cluster.api.create(JOBS, &job("j", 4, 4, 1)).await?;
    let first = cluster.status("j", json!({"running": 4})).await?;
    cluster.set_phase(name_of(&cluster.members("j").await?[0]), "Succeeded").await?;
    cluster.status("j", json!({"succeeded": 1})).await?;

    cluster.api.patch(&format!("{NODES}/n2"), &json!({"spec": {"unschedulable": true}})).await?;
    let binds =
        || Ok::<_, anyhow::Error>(cluster.writes()?.iter().filter(|write| write.contains("binding")).count());
    cluster.api.delete(&format!("{JOBS}/j")).await?;
    cluster.api.create(JOBS, &job("j", 4, 4, 1)).await?;
    eventually("the new pods to wait for room", async || {
        let status = cluster.api.get(&format!("{POD_GROUPS}/j")).await?["status"].take();
        ensure!(
            status["message"]
                .as_str()
                .is_some_and(|text| text.starts_with("needs 4 pods of 1 nvidia.com/gpu, 2 fit")),
            "{status}"
        );
        Ok(())
    })
    .await?;
    assert_eq!(binds()?, 4);

    cluster.api.patch(&format!("{NODES}/n2"), &json!({"spec": {"unschedulable": false}})).await?;
    let second = cluster.status("j", json!({"running": 4, "succeeded": 0})).await?;
    assert_ne!(first["run"]["id"], second["run"]["id"]);
    Ok(())
}

#[tokio::test]
async fn a_drained_member_is_replaced_before_any_waiting_group() -> Result<()> {
    let (mut cluster, _muster) = Cluster::scheduling(&[8, 8]).await?;
    let _kubelets = cluster.start_controllers().await?;
    cluster.api.create(POD_GROUPS, &pod_group("j", json!({"minMember": 2}))).await?;
    cluster.api.create(JOBS, &job("j", 2, 2, 8)).await?;
    cluster.status("j", json!({"running": 2})).await?;
    cluster.api.create(QUEUES, &queue("idle", json!({}))).await?;
    cluster.gang_in("idle", "waiting", 1, 8).await?;

    cluster.kubectl(&["drain", "n2"]).await?;
    let status = cluster.status("j", json!({"phase": "Running", "running": 1})).await?;
    assert_eq!(condition(&status, "Scheduled")["reason"], "MemberLost");
    cluster.api.create(NODES, &node("n3", 8)).await?;
    assert_eq!(cluster.bound("j", 2).await?, ["n1", "n3"]);
    cluster.waits("waiting", "InsufficientCapacity").await.map(drop)
}

#[tokio::test]
async fn successes_and_holds_outlast_their_pods_and_a_restart() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[3]).await?;
    cluster.gang("a", 3, 1).await?;
    cluster.bound("a", 3).await?;
    cluster.set_phase("a-0", "Succeeded").await?;
    cluster.reap("a-0").await?;
    cluster.set_phase("a-1", "Failed").await?;
    let before = cluster.status("a", json!({"succeeded": 1, "failed": 1, "charged": {GPU: "2"}})).await?;
    assert_eq!((&before["holds"][0]["node"], &before["holds"][0]["count"]), (&json!("n1"), &json!(1)));

    let _muster = cluster.restart(muster).await?;
    cluster.gang("b", 2, 1).await?;
    assert_mentions(cluster.waits("b", "InsufficientCapacity").await?, &["1 fits"]);
    cluster.status("a", json!({"holds": before["holds"]})).await?;
    cluster.api.create(PODS, &pod("a-3", "a", 1)).await?;
    cluster.status("a", json!({"bound": 2, "holds": null, "reason": null})).await.map(drop)
}

#[tokio::test]
async fn requeue_deletes_the_survivors_when_a_replacement_finds_no_room() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[1, 1]).await?;
    let spec = json!({"minMember": 2, "recovery": {"timeoutSeconds": 1, "onTimeout": "Requeue"}});
    cluster.gang_with("a", spec, 2, |pod| pod, 1).await?;
    let lost = cluster.node_of_pod("a-1").await?;
    cluster.status("a", json!({"phase": "Scheduled"})).await?;
    cluster.api.delete(&format!("{NODES}/{lost}")).await?;
    cluster.reap("a-1").await?;
    cluster.api.create(PODS, &pod("a-2", "a", 1)).await?;
    cluster.evicted("a-0", "GangRequeued").await?;
    muster
        .metrics_with(&[r#"muster_evictions_total{queue="default",reason="GangRequeued"} 1"#])
        .await
        .map(drop)
}

#[tokio::test]
async fn a_node_that_rejects_every_pod_is_avoided_and_reported() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[8, 8, 8]).await?;
    cluster.gang("a", 2, 8).await?;
    let broken = cluster.node_of_pod("a-1").await?;
    for n in 1..=3 {
        assert_eq!(cluster.node_of_pod(&format!("a-{n}")).await?, broken);
        let rejection = json!({"status": {"phase": "Failed", "reason": "UnexpectedAdmissionError"}});
        cluster.api.patch(&format!("{PODS}/a-{n}/status"), &rejection).await?;
        cluster.api.create(PODS, &pod(&format!("a-{}", n + 1), "a", 8)).await?;
    }
    assert_ne!(cluster.node_of_pod("a-4").await?, broken);
    assert_mentions(cluster.event(&broken, "NodeAvoided").await?, &["rejected 3 pods"]);
    cluster.gang("b", 1, 8).await?;
    assert_mentions(cluster.waits("b", "InsufficientCapacity").await?, &["1 is avoided for rejecting pods"]);
    muster.metrics_with(&["muster_nodes_avoided_total 1"]).await.map(drop)
}

#[tokio::test]
async fn ten_jobs_with_late_members_do_not_fill_the_cluster_with_drivers() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[8, 8]).await?;
    let documents: Vec<Value> =
        serde_saphyr::from_multiple(&std::fs::read_to_string(repository("examples/late-members.yaml"))?)?;
    for n in 0..10 {
        let name = format!("spark{n}");
        cluster.api.apply(&with(documents[0].clone(), json!({"metadata": {"name": name}}))).await?;
        let metadata = json!({"name": name, "labels": {"muster.dev/pod-group": name}});
        cluster.api.apply(&with(documents[1].clone(), json!({"metadata": metadata}))).await?;
        let expected = if n < 2 {
            json!({"phase": "Scheduled", "charged": {GPU: "8"}})
        } else {
            json!({"reason": "InsufficientCapacity"})
        };
        cluster.status(&name, expected).await?;
    }
    let _muster = cluster.restart(muster).await?;
    cluster.queue_status("default", json!({"running": 2, "waiting": 8, "used": {GPU: "16"}})).await?;

    for n in 0..4 {
        let name = format!("executor{n}");
        cluster
            .api
            .create(
                PODS,
                &with(pod(&name, "spark0", 2), json!({"metadata": {"labels": {"spark-role": "executor"}}})),
            )
            .await?;
        cluster.node_of_pod(&name).await?;
    }
    cluster.status("spark0", json!({"bound": 5, "holds": null, "charged": {GPU: "8"}})).await?;
    cluster.finish("spark0").await?;
    cluster.bound("spark2", 1).await?;
    cluster.waits("spark3", "InsufficientCapacity").await.map(drop)
}

#[tokio::test]
async fn min_resources_is_held_as_quota_and_never_stands_in_for_what_pods_request() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8]).await?;
    cluster.api.create(QUEUES, &queue("q", json!({"quota": {GPU: 4}}))).await?;
    cluster
        .gang_with(
            "understated",
            json!({"minMember": 2, "queue": "q", "minResources": {"cpu": 1}}),
            2,
            |pod| pod,
            4,
        )
        .await?;
    assert_mentions(cluster.waits("understated", "QuotaExceeded").await?, &["needs 8 nvidia.com/gpu"]);

    let spec = json!({"minMember": 1, "minResources": {GPU: 6}});
    cluster.gang_with("a", spec.clone(), 1, |pod| pod, 1).await?;
    cluster.status("a", json!({"bound": 1, "heldQuota": {GPU: "5"}, "charged": {GPU: "6"}})).await?;
    cluster.gang_with("b", spec, 1, |pod| pod, 1).await?;
    assert_mentions(
        cluster.waits("b", "InsufficientCapacity").await?,
        &["minResources needs 5 nvidia.com/gpu beyond its pods; 1 would be free"],
    );
    Ok(())
}

#[tokio::test]
async fn a_forged_run_annotation_gains_no_quota_and_no_precedence() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[8, 8]).await?;
    cluster.api.create(QUEUES, &queue("small", json!({"quota": {GPU: 4}}))).await?;
    cluster.gang_in("small", "a", 1, 4).await?;
    cluster.gang_in("small", "b", 1, 0).await?;
    cluster.status("a", json!({"bound": 1})).await?;
    cluster.bound("b", 1).await?;
    cluster.kill(muster).await?;

    let annotation = async |pod: &str| {
        let text =
            cluster.api.get(&format!("{PODS}/{pod}")).await?["metadata"]["annotations"]["muster.dev/run"]
                .take();
        Ok::<Value, anyhow::Error>(serde_json::from_str(text.as_str().context("no annotation")?)?)
    };
    let carrying = |run: Value| json!({"metadata": {"annotations": {"muster.dev/run": run.to_string()}}});
    // One pod claims to be charged elsewhere, and a copy of its true annotation goes on a new pod.
    let genuine = annotation("a-0").await?;
    cluster
        .api
        .patch(&format!("{PODS}/a-0"), &carrying(with(genuine.clone(), json!({"queue": "default"}))))
        .await?;
    cluster.api.create(PODS, &with(pod("a-1", "a", 4), carrying(genuine))).await?;
    // Another claims to be half of a cut bind, which would be completed even in a paused queue.
    cluster.api.create(QUEUES, &queue("paused", json!({"state": "Paused"}))).await?;
    cluster.api.delete(&format!("{POD_GROUPS}/b")).await?;
    cluster.api.create(POD_GROUPS, &pod_group("b", json!({"minMember": 2, "queue": "paused"}))).await?;
    let next = cluster.api.create(PODS, &pod("b-1", "b", 8)).await?["metadata"]["uid"].take();
    let cut = with(annotation("b-0").await?, json!({"size": 2, "next": next, "queue": "paused"}));
    cluster.api.patch(&format!("{PODS}/b-0"), &carrying(cut)).await?;

    let _muster = cluster.start_muster().await?;
    assert_mentions(cluster.pod_waits("a-1", "QuotaExceeded").await?, &["queue small uses 4 of 4"]);
    cluster.pod_waits("b-1", "QueueNotOpen").await.map(drop)
}
