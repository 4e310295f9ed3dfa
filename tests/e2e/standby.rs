//! A standby follows the cluster, and proves that it has caught up before it decides.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use k8s_openapi::ByteString;
use muster_local::Settings;

use crate::harness::*;

const SECRET: &str = "/api/v1/namespaces/muster-system/secrets/muster-seal";

/// More pods than a page holds, so that they are not simply listed again.
async fn large_cluster() -> Result<Cluster> {
    let settings = Settings { progress_interval: Some(Duration::from_millis(200)), ..Settings::default() };
    let cluster = Cluster::bare(settings).await?;
    cluster.install(&[]).await?;
    cluster.api.create_all(NODES, [node("n1", 8), node("n2", 8)]).await?;
    let other = |number| {
        let mut pod = pod(&format!("other-{number}"), "", 0);
        (pod["metadata"]["labels"], pod["spec"]["schedulerName"]) = (json!({}), json!("other"));
        pod
    };
    cluster.api.create_all(PODS, (0..1001).map(other)).await?;
    Ok(cluster)
}

/// The standby's watch of pods is dead, so it misses that the leader fills the cluster and then stops. Returns how
/// often it listed the pods.
async fn lists_to_catch_up(proving_watch: fn() -> Fault) -> Result<usize> {
    let cluster = large_cluster().await?;
    let leader = cluster.start_muster().await?;
    let (proxy, lists) = (Proxy::start(&cluster).await?, Arc::new(AtomicUsize::new(0)));
    let (counted, is_dead) = (lists.clone(), Arc::new(()));
    let dead = Arc::downgrade(&is_dead);
    proxy.set(move |_, path| match path.strip_prefix("/api/v1/pods?") {
        Some(query) if query.contains("timeoutSeconds=3&") => proving_watch(),
        Some(query) if query.starts_with("watch") && dead.strong_count() > 0 => Fault::Silence,
        Some("limit=1000&continue=") => {
            counted.fetch_add(1, Ordering::SeqCst);
            Fault::None
        }
        _ => Fault::None,
    });
    cluster.owned_gang("waiting", 3, 8).await?;
    let standby = cluster.spawn_muster(&proxy.kubeconfig, &[]).await?.ready().await?;
    cluster.owned_gang("first", 2, 8).await?;
    cluster.bound("first", 2).await?;
    let nodes = cluster.nodes_of("first").await?;
    cluster.waits("waiting", "InsufficientCapacity").await?;

    // On what the standby has seen, this gang now fits.
    leader.process.signal(rustix::process::Signal::STOP)?;
    cluster.api.patch(&format!("{POD_GROUPS}/waiting"), &json!({"spec": {"minMember": 2}})).await?;
    drop(is_dead);
    cluster.kill(leader).await?;
    standby.logs("loaded the cluster").await?;

    cluster.writes_at_rest().await?;
    assert_eq!((cluster.nodes_of("first").await?, cluster.nodes_of("waiting").await?.len()), (nodes, 0));
    cluster.reap_all("first").await?;
    cluster.bound("waiting", 2).await?;
    Ok(lists.load(Ordering::SeqCst))
}

#[tokio::test]
async fn a_standby_that_has_missed_binds_catches_up_by_its_watch_and_lists_no_pods() -> Result<()> {
    assert_same(lists_to_catch_up(|| Fault::None).await?, 1)
}

#[tokio::test]
async fn a_standby_whose_watch_proves_nothing_lists_again() -> Result<()> {
    assert_same(lists_to_catch_up(|| Fault::Silence).await?, 2)
}

#[tokio::test]
async fn a_standby_is_ready_only_once_it_has_listed_the_cluster_and_writes_nothing() -> Result<()> {
    let (cluster, _leader) = Cluster::scheduling(&[8]).await?;
    cluster.owned_gang("a", 2, 8).await?;
    cluster.waits("a", "InsufficientCapacity").await?;
    let (before, proxy) = (cluster.writes_at_rest().await?, Proxy::start(&cluster).await?);
    let pods_arrive = proxy.hold("/api/v1/pods?");
    let standby = cluster.spawn_muster(&proxy.kubeconfig, &[]).await?;
    standby.logs("standing by").await?;
    cluster.renewals(1).await?;
    assert_eq!(standby.get("/readyz").await?, (503, "starting\n".to_owned()));

    pods_arrive.cancel();
    let _standby = standby.ready().await?;
    assert_same(cluster.writes_at_rest().await?, before)
}

#[tokio::test]
async fn what_the_leader_stored_after_the_standby_had_listed_is_taken_over() -> Result<()> {
    let (cluster, mut leader) = Cluster::scheduling(&[8]).await?;
    let standby = cluster.start_muster().await?;
    cluster.owned_gang("ended", 1, 8).await?;
    cluster.bound("ended", 1).await?;
    cluster.renewals(2).await?;
    cluster.reap_all("ended").await?;
    cluster.api.delete(&format!("{POD_GROUPS}/ended")).await?;
    cluster.queue_status("default", json!({"running": 0})).await?;
    assert!(leader.terminate().await?.success());
    let hours = async || {
        let report: Value = serde_json::from_str(&cluster.muster_says(&["usage", "-o", "json"]).await?)?;
        let mut rows = report["rows"].as_array().into_iter().flatten();
        rows.find(|row| row["resource"] == GPU).and_then(|row| row["usedHours"].as_f64()).context("no use")
    };
    let before = hours().await?;

    standby.logs("loaded the cluster").await?;
    cluster.owned_gang("next", 1, 1).await?;
    cluster.queue_status("default", json!({"running": 1})).await?;
    cluster.writes_at_rest().await?;
    assert!(before > 0.0 && hours().await? >= before);
    Ok(())
}

#[tokio::test]
async fn a_standby_seals_with_the_key_that_the_secret_has_when_it_takes_over() -> Result<()> {
    let (cluster, mut leader) = Cluster::scheduling(&[8]).await?;
    let mut standby = cluster.start_muster().await?;
    cluster.api.patch(SECRET, &json!({"data": {"key": ByteString(b"another key".into())}})).await?;
    assert!(leader.terminate().await?.success());
    cluster.owned_gang("a", 1, 8).await?;
    cluster.bound("a", 1).await?;

    standby.logs("the Secret has changed while this replica stood by").await?;
    assert!(standby.terminate().await?.success());
    let pod = cluster.api.get(&format!("{PODS}/a-0")).await?;
    let (uid, run) = (&pod["metadata"]["uid"], &pod["metadata"]["annotations"]["muster.dev/run"]);
    let uid =
        muster_engine::Uid(u128::from_str_radix(&uid.as_str().context("no UID")?.replace('-', ""), 16)?);
    let seal = muster_translate::Seal::new(b"another key");
    assert!(seal.read(uid, run.as_str().context("no run annotation")?).is_some());
    Ok(())
}
