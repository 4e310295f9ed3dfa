//! Health signals, probation, the ready timeout and checkpoints.

use super::*;

async fn probation(cluster: &Cluster, node: &str, start: &str) -> Result<()> {
    eventually("the annotation", async || {
  let text = cluster.api.get(&format!("{NODES}/{node}")).await?["metadata"]["annotations"]["muster.dev/probation"].take();
  ensure!(text.as_str().is_some_and(|text| text.starts_with(start)), "it is {text}");
  Ok(())
 }).await
}

#[tokio::test]
async fn a_broken_node_gets_no_pod_and_its_probation_outlasts_the_leader_until_it_is_cleared() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[8, 8, 8]).await?;
    set_broken(&cluster, "n1", true).await?;
    muster.metrics_with(&[r#"muster_nodes_unhealthy{signal="SysLogsXIDError=True"} 1"#]).await?;
    assert_mentions(cluster.event("n1", "NodeUnhealthy").await?, &["SysLogsXIDError=True"]);
    cluster.gang("all", 3, 8).await?;
    assert_mentions(
        cluster.waits("all", "InsufficientCapacity").await?,
        &["1 is unhealthy (SysLogsXIDError=True)"],
    );
    cluster.reap_all("all").await?;
    probation(&cluster, "n1", "pending").await?;

    cluster.kill(muster).await?;
    set_broken(&cluster, "n1", false).await?;
    let muster = cluster.start_muster().await?;
    probation(&cluster, "n1", "20").await?;
    let muster = cluster.restart(muster).await?;
    cluster.gang("two", 2, 8).await?;
    assert_eq!(cluster.bound("two", 2).await?, ["n2", "n3"]);
    muster.metrics_with(&["muster_nodes_on_probation 1"]).await?;
    cluster.kubectl(&["annotate", "node", "n1", "muster.dev/probation-"]).await?;
    muster.metrics_with(&["muster_nodes_on_probation 0"]).await?;

    let label = "sagemaker.amazonaws.com/node-health-status=Unschedulable";
    cluster.kubectl(&["label", "nodes", "--all", label]).await?;
    muster.metrics_with(&[&format!(r#"muster_health_signal_distrusted{{signal="{label}"}} 1"#)]).await?;
    cluster.gang("one", 1, 8).await?;
    cluster.bound("one", 1).await.map(drop)
}

#[tokio::test]
async fn a_gang_that_is_never_ready_backs_off_and_a_bad_checkpoint_gets_an_event() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[8]).await?;
    cluster
        .gang_with(
            "a",
            json!({"minMember": 1, "recovery": {"readyTimeoutSeconds": 1}}),
            1,
            |pod| owned(pod, "a", "a"),
            8,
        )
        .await?;
    cluster.evicted("a-0", "ReadyTimeout").await?;
    cluster.reap("a-0").await?;
    cluster.api.create(PODS, &owned(pod("a-1", "a", 8), "a", "a")).await?;
    assert_mentions(cluster.waits("a", "ReadyTimeout").await?, &["it may start again at"]);
    let _muster = cluster.restart(muster).await?;

    cluster.gang("b", 2, 4).await?;
    cluster.bound("b", 2).await?;
    for (pod, time, words) in
        [("b-0", "yesterday", "is no time in RFC 3339"), ("b-1", "2999-01-01T00:00:00Z", "is in the future")]
    {
        cluster.kubectl(&["annotate", "pod", pod, &format!("muster.dev/checkpointed-at={time}")]).await?;
        assert_mentions(cluster.event(pod, "CheckpointIgnored").await?, &[words]);
    }
    Ok(())
}
