//! Leaders come and go.

use rustix::process::Signal;

use crate::harness::*;

#[tokio::test]
async fn sigterm_finishes_the_binds_in_flight_and_hands_the_lease_over() -> Result<()> {
    let cluster = Cluster::with_nodes(&[8, 8, 8]).await?;
    let proxy = Proxy::start(&cluster).await?;
    // A Lease that would not expire within the test.
    let mut leader =
        cluster.spawn_muster(&proxy.kubeconfig, &["--lease-seconds=3600"]).await?.ready().await?;
    let release = proxy.hold("a-1/binding");
    cluster.owned_gang("a", 2, 8).await?;
    cluster.bound("a", 1).await?;

    leader.process.signal(Signal::TERM)?;
    leader.logs("stopping").await?;
    cluster.owned_gang("b", 1, 8).await?;
    release.cancel();
    assert!(leader.exit().await?.success());
    assert_eq!((cluster.nodes_of("a").await?.len(), cluster.nodes_of("b").await?.len()), (2, 0));
    assert_eq!(cluster.api.get(&format!("{POD_GROUPS}/a")).await?["status"]["phase"], "Scheduled");
    assert_eq!(cluster.api.get(LEASE).await?["spec"]["holderIdentity"], Value::Null);

    let _next = cluster.start_muster().await?;
    cluster.bound("b", 1).await.map(drop)
}

#[tokio::test]
async fn a_new_leader_catches_up_and_completes_a_half_bound_gang_first() -> Result<()> {
    let cluster = Cluster::with_nodes(&[8, 8]).await?;
    let (to_leader, to_standby) = (Proxy::start(&cluster).await?, Proxy::start(&cluster).await?);
    let leader = cluster.spawn_muster(&to_leader.kubeconfig, &["--lease-seconds=6"]).await?.ready().await?;
    let _never = to_standby.hold("/api/v1/pods?watch");
    let standby = cluster.spawn_muster(&to_standby.kubeconfig, &[]).await?.ready().await?;
    standby.metrics_with(&["muster_leader 0"]).await?;
    let pods_arrive = to_standby.hold("/api/v1/pods?");

    let _never = to_leader.hold("a-1/binding");
    cluster.owned_gang("a", 2, 8).await?;
    cluster.bound("a", 1).await?;
    // An idle queue would go first, were it not for the half-bound gang.
    cluster.api.create(QUEUES, &queue("idle", json!({}))).await?;
    cluster.gang_in("idle", "b", 1, 8).await?;
    drop(leader);

    standby.metrics_with(&["muster_leader 1"]).await?;
    assert_eq!((standby.get("/readyz").await?.0, cluster.nodes_of("b").await?.len()), (503, 0));
    pods_arrive.cancel();
    cluster.bound("a", 2).await?;
    cluster.waits("b", "InsufficientCapacity").await.map(drop)
}

#[tokio::test]
async fn a_leader_that_cannot_renew_stops_writing_and_leads_again_when_it_can() -> Result<()> {
    let cluster = Cluster::with_nodes(&[8]).await?;
    let proxy = Proxy::start(&cluster).await?;
    let muster = cluster.spawn_muster(&proxy.kubeconfig, &["--lease-seconds=6"]).await?.ready().await?;
    cluster.queue_status("default", json!({"waiting": 0})).await?;
    proxy.set(|_, path| if path.contains("/leases") { Fault::Reject(503) } else { Fault::None });
    muster.logs("lost the Lease").await?;
    let before = cluster.writes()?;

    cluster.gang("a", 2, 1).await?;
    let failures = r#"muster_api_errors_total{code="503",resource="leases",verb="update"}"#;
    let count = async || {
        let text = muster.metrics_with(&["muster_leader 0"]).await?;
        Ok::<u32, anyhow::Error>(
            text.lines().find_map(|line| line.strip_prefix(failures)).context(failures)?.trim().parse()?,
        )
    };
    let at_first = count().await?;
    eventually("more tries at the Lease", async || {
        ensure!(count().await? > at_first + 4);
        Ok(())
    })
    .await?;
    assert_eq!(cluster.writes()?, before);
    assert_mentions(muster.get("/readyz").await?.1, &["cannot take Lease muster"]);

    proxy.set(|_, _| Fault::None);
    cluster.bound("a", 2).await.map(drop)
}

#[tokio::test]
async fn a_frozen_leader_writes_nothing_when_it_thaws() -> Result<()> {
    let cluster = Cluster::with_nodes(&[8]).await?;
    let kubeconfig = cluster.kubeconfig_for(HOME, "muster").await?;
    let frozen = cluster.spawn_muster(&kubeconfig, &["--lease-seconds=6"]).await?.ready().await?;
    // A request that is on its way to the socket when the process freezes cannot be called back.
    cluster.writes_at_rest().await?;
    frozen.process.signal(Signal::STOP)?;
    cluster.owned_gang("a", 2, 4).await?;
    let _successor = cluster.start_muster().await?;
    cluster.bound("a", 2).await?;
    let before = cluster.writes_at_rest().await?;

    frozen.process.signal(Signal::CONT)?;
    frozen.logs("standing by").await?;
    assert_eq!(cluster.writes_at_rest().await?, before);
    Ok(())
}
