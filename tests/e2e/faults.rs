//! An API server that refuses, stalls, drops and restarts.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::harness::*;

#[tokio::test]
async fn a_refused_bind_costs_no_bare_pod_and_starves_nobody() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8]).await?;
    deny_second_members(&cluster).await?;
    cluster.gang("a", 2, 4).await?;
    assert_mentions(cluster.waits("a", "BindRefused").await?, &["pod a-1", "not this one"]);
    cluster.gang("b", 1, 8).await?;
    cluster.bound("b", 1).await?;
    assert!(
        !cluster
            .writes()?
            .iter()
            .any(|write| write.starts_with("create pods/binding a-") || write.starts_with("delete"))
    );

    cluster
        .api
        .delete("/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/deny")
        .await?;
    cluster.finish("b").await?;
    cluster.bound("a", 2).await.map(drop)
}

#[tokio::test]
async fn a_gang_that_cannot_be_completed_is_undone_and_then_tried_with_dry_runs() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[8]).await?;
    deny_second_members(&cluster).await?;
    cluster.owned_gang("a", 2, 4).await?;
    cluster.evicted("a-0", "GangBindUndone").await?;
    muster.metrics_with(&[r#"muster_evictions_total{queue="default",reason="GangBindUndone"} 1"#]).await?;
    cluster.reap("a-0").await?;
    cluster.api.create(PODS, &owned(pod("a-2", "a", 4), "a", "a")).await?;

    let tried = "dry-run create pods/binding a-2".to_owned();
    eventually("a dry run", async || {
        ensure!(cluster.writes()?.contains(&tried));
        Ok(())
    })
    .await?;
    cluster.gang("b", 1, 8).await?;
    cluster.bound("b", 1).await?;
    assert_eq!(cluster.nodes_of("a").await?, [""; 0]);
    Ok(())
}

#[tokio::test]
async fn throttling_lost_answers_and_silence_are_survived() -> Result<()> {
    let cluster = Cluster::with_nodes(&[8]).await?;
    let proxy = Proxy::start(&cluster).await?;
    let mut seen = std::collections::BTreeSet::new();
    // The first try of every request fails.
    proxy.set(move |method, path| match path {
        _ if !seen.insert(format!("{method} {path}")) => Fault::None,
        _ if path.contains("a-0/binding") => Fault::LoseAnswer,
        _ if path.contains("a-1/binding") => Fault::HoldUntil(Default::default()),
        _ if path.contains("a-2/binding") => Fault::Reject(500),
        _ => Fault::Reject(429),
    });
    let muster = cluster.spawn_muster(&proxy.kubeconfig, &[]).await?.ready().await?;
    cluster.owned_gang("a", 4, 2).await?;
    cluster.gang("b", 1, 2).await?;
    cluster.status("a", json!({"phase": "Scheduled", "bound": 4})).await?;
    cluster.waits("b", "InsufficientCapacity").await?;
    muster
        .metrics_with(&[
            r#"muster_binds_total{result="unknown"} 3"#,
            r#"muster_binds_total{result="throttled"} 1"#,
        ])
        .await?;
    assert_eq!(cluster.writes()?.iter().filter(|write| write.contains("binding")).count(), 4);
    Ok(())
}

#[tokio::test]
async fn nothing_is_admitted_while_a_watch_is_down_and_a_410_leads_to_a_new_list() -> Result<()> {
    let cluster = Cluster::with_nodes(&[8, 8]).await?;
    let proxy = Proxy::start(&cluster).await?;
    let muster = cluster.spawn_muster(&proxy.kubeconfig, &[]).await?.ready().await?;
    cluster.gang("x", 2, 8).await?;
    cluster.status("x", json!({"bound": 2})).await?;
    cluster.gang("a", 1, 8).await?;
    cluster.waits("a", "InsufficientCapacity").await?;

    let down = Arc::new(AtomicBool::new(true));
    let (is_down, mut listed) = (down.clone(), false);
    proxy.set(move |_, path| {
        listed |= !is_down.load(Ordering::SeqCst) && path.starts_with("/api/v1/pods?limit");
        match path.starts_with("/api/v1/pods?") {
            true if is_down.load(Ordering::SeqCst) => Fault::Reject(503),
            true if !listed => Fault::Reject(410),
            _ => Fault::None,
        }
    });
    proxy.cut_streams();
    eventually("readiness to fail", async || {
        ensure!(muster.get("/readyz").await?.1.contains("cannot watch pods"));
        Ok(())
    })
    .await?;
    // The new node is taken by a pod that Muster cannot see yet.
    cluster
        .api
        .create(
            PODS,
            &with(pod("unseen", "", 8), json!({"spec": {"schedulerName": "other", "nodeName": "n3"}})),
        )
        .await?;
    cluster.api.create(NODES, &node("n3", 8)).await?;
    cluster.renewals(1).await?;
    let freed = cluster.node_of_pod("x-0").await?;
    cluster.reap_all("x").await?;

    down.store(false, Ordering::SeqCst);
    assert_eq!(cluster.bound("a", 1).await?, [freed]);
    cluster.queue_status("default", json!({"used": {GPU: "8"}})).await.map(drop)
}

#[tokio::test]
async fn a_restart_of_the_api_server_is_survived_even_when_it_costs_the_lease() -> Result<()> {
    let mut cluster = Cluster::with_nodes(&[8]).await?;
    let kubeconfig = cluster.kubeconfig_for(HOME, "muster").await?;
    let muster = cluster.spawn_muster(&kubeconfig, &["--lease-seconds=6"]).await?.ready().await?;
    cluster.gang("a", 2, 4).await?;
    cluster.bound("a", 2).await?;
    cluster.gang("b", 2, 4).await?;

    cluster.plane.stop_api_server();
    muster.logs("lost the Lease").await?;
    cluster.plane.restart_api_server().await?;
    cluster.waits("b", "InsufficientCapacity").await?;
    cluster.finish("a").await?;
    cluster.bound("b", 2).await.map(drop)
}

#[tokio::test]
async fn a_gang_whose_deletion_is_refused_stays_whole_until_it_is_allowed() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[8]).await?;
    let owed = |name, gpus: u32| queue(name, json!({"guaranteed": {GPU: gpus}}));
    cluster.api.create_all(QUEUES, [owed("own", 4), owed("lab", 4), owed("borrower", 0)]).await?;
    cluster.gang_in("borrower", "kept", 2, 2).await?;
    cluster.bound("kept", 2).await?;
    let notebook = json!({"minMember": 1, "queue": "lab", "preemptible": false});
    cluster.gang_with("notebook", notebook, 1, |pod| pod, 4).await?;
    cluster.bound("notebook", 1).await?;
    deny_deletion_of(&cluster, "kept-1").await?;

    cluster.gang_in("own", "claimant", 1, 4).await?;
    for group in ["kept", "claimant"] {
        eventually("the server's words", async || {
            let status = cluster.status(group, json!({})).await?;
            let message = status["message"].as_str().unwrap_or_default();
            ensure!(message.contains("pod kept-1") && message.contains("not this one"), "it shows {status}");
            Ok(())
        })
        .await?;
    }
    for pod in cluster.members("kept").await? {
        assert!(pod["metadata"]["deletionTimestamp"].is_null(), "a dry run has deleted {}", name_of(&pod));
        assert!(
            !pod["status"].to_string().contains("DisruptionTarget"),
            "a dry run has marked {}",
            name_of(&pod)
        );
    }
    muster.metrics_with(&[r#"muster_evictions_total{queue="borrower",reason="Reclaimed"} 0"#]).await?;

    cluster
        .api
        .delete("/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/deny")
        .await?;
    cluster.evicted("kept-0", "Reclaimed").await?;
    cluster.evicted("kept-1", "Reclaimed").await?;
    muster.metrics_with(&[r#"muster_evictions_total{queue="borrower",reason="Reclaimed"} 2"#]).await.map(drop)
}
