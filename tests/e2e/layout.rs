//! `maxPodsPerNode` and `topology`, by way of their examples.

use crate::harness::*;

#[tokio::test]
async fn the_examples_start_one_to_a_node_and_in_one_rack() -> Result<()> {
    let mut cluster = Cluster::with_nodes(&[]).await?;
    let racked =
        |(name, rack)| with(node(name, 16), json!({"metadata": {"labels": {"example.com/rack": rack}}}));
    cluster.api.create_all(NODES, [("a1", "a"), ("b1", "b"), ("c1", "c")].map(racked)).await?;
    cluster.plane.start_controller_manager().await?;
    let _muster = cluster.start_muster().await?;
    let apply = async |file| cluster.api.apply_yaml(&std::fs::read_to_string(repository(file))?).await;

    apply("examples/same-rack.yaml").await?;
    assert_mentions(
        cluster.waits("same-rack", "InsufficientCapacity").await?,
        &[
            "needs 3 pods of 8 nvidia.com/gpu, 2 fit in example.com/rack=",
            "2 are in another domain of topology.required",
        ],
    );
    apply("examples/one-per-node.yaml").await?;
    assert_mentions(
        cluster.waits("one-per-node", "InsufficientCapacity").await?,
        &["3 fit", "3 are at maxPodsPerNode"],
    );

    cluster
        .api
        .create(NODES, &with(racked(("b2", "b")), json!({"status": {"allocatable": {GPU: "17"}}})))
        .await?;
    assert!(cluster.bound("same-rack", 3).await?.iter().all(|node| node.starts_with('b')));
    cluster.api.create(NODES, &node("d1", 1)).await?;
    let mut nodes = cluster.bound("one-per-node", 4).await?;
    nodes.dedup();
    assert_eq!(nodes.len(), 4);

    let spec = json!({"minMember": 1, "topology": {"required": ["rack = a"]}});
    cluster.gang_with("typo", spec, 1, |pod| pod, 0).await?;
    assert_mentions(cluster.waits("typo", "InvalidSpec").await?, &["spec.topology.required[0]"]);
    Ok(())
}
