//! A spare on a full cluster.

use super::*;

#[tokio::test]
async fn a_gang_that_loses_a_node_is_whole_again_once_the_borrower_of_its_spare_has_left() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[8, 8, 8]).await?;
    cluster
        .gang_with("a", json!({"minMember": 2, "recovery": {"spares": 1}}), 2, |pod| owned(pod, "a", "a"), 8)
        .await?;
    cluster.status("a", json!({"bound": 2, "spares": ["n3"], "charged": {GPU: "24"}})).await?;
    cluster.api.create(QUEUES, &queue("other", json!({}))).await?;
    cluster.gang_in("other", "borrower", 1, 8).await?;
    assert_eq!(cluster.bound("borrower", 1).await?, ["n3"]);
    cluster.gang_in("other", "next", 1, 8).await?;
    cluster.waits("next", "InsufficientCapacity").await?;

    let muster = cluster.restart(muster).await?;
    let lost = cluster.node_of_pod("a-0").await?;
    set_broken(&cluster, &lost, true).await?;
    muster.metrics_with(&[r#"muster_nodes_unhealthy{signal="SysLogsXIDError=True"} 1"#]).await?;
    cluster.reap("a-0").await?;
    cluster.api.create(PODS, &owned(pod("a-2", "a", 8), "a", "a")).await?;
    cluster.evicted("borrower-0", "SpareTakenBack").await?;
    cluster.status("borrower", json!({"lastEviction": {"reason": "SpareTakenBack"}})).await?;

    let _muster = cluster.restart(muster).await?;
    cluster.reap("borrower-0").await?;
    assert_eq!(cluster.node_of_pod("a-2").await?, "n3");
    cluster
        .status(
            "a",
            json!({"bound": 2, "spares": null, "message": "there is no free room or quota for 1 of its spares"}),
        )
        .await?;
    set_broken(&cluster, &lost, false).await?;
    cluster.status("a", json!({"spares": [lost], "message": null})).await?;
    assert_eq!(cluster.bound("next", 1).await?, [lost]);
    Ok(())
}
