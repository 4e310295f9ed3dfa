//! Autoscalers add nodes for pods whose reason is `Unschedulable`, and for no others.

use crate::harness::*;

#[tokio::test]
async fn the_pods_that_more_nodes_would_start_are_marked_and_no_others() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[]).await?;
    cluster.api.create(QUEUES, &queue("q", json!({"quota": {GPU: 24}}))).await?;
    cluster.gang_with("a", json!({"minMember": 2, "queue": "q"}), 3, |pod| pod, 8).await?;
    for pod in ["a-0", "a-1", "a-2"] {
        assert_mentions(cluster.pod_waits(pod, "Unschedulable").await?, &["the cluster has no nodes"]);
        assert!(cluster.api.get(&format!("{PODS}/{pod}")).await?["status"]["nominatedNodeName"].is_null());
    }
    cluster.gang_in("q", "b", 2, 8).await?;
    assert_mentions(
        cluster.pod_waits("b-1", "QuotaExceeded").await?,
        &["uses 0 of 24", "ahead of this one wait for 16"],
    );

    cluster.api.create_all(NODES, [node("n1", 8), node("n2", 8)]).await?;
    cluster.bound("a", 2).await?;
    cluster.waits("b", "QuotaExceeded").await?;
    let writes = cluster.writes_at_rest().await?;
    assert_eq!(
        writes.iter().filter(|write| *write == "patch pods/status b-1").count(),
        1,
        "it was never marked"
    );

    cluster.api.patch(&format!("{QUEUES}/q"), &json!({"spec": {"quota": {GPU: 32}}})).await?;
    cluster.pod_waits("b-0", "Unschedulable").await?;
    cluster.pod_waits("b-1", "Unschedulable").await?;
    for pod in cluster.members("a").await?.iter().filter(|pod| pod["spec"]["nodeName"].is_null()) {
        cluster.pod_waits(name_of(pod), "QuotaExceeded").await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_gangs_members_are_marked_against_scale_down_unless_they_or_the_admin_say_otherwise() -> Result<()>
{
    const KEYS: [&str; 2] = ["karpenter.sh/do-not-disrupt", "cluster-autoscaler.kubernetes.io/safe-to-evict"];
    let (cluster, muster) = Cluster::scheduling(&[8]).await?;
    let marks = async |name: &str, size: u32, own: Value| {
        let annotate = |pod| with(pod, json!({"metadata": {"annotations": own}}));
        cluster.gang_with(name, json!({"minMember": size}), size as _, annotate, 1).await?;
        cluster.bound(name, size as _).await?;
        let pod = cluster.api.get(&format!("{PODS}/{name}-0")).await?;
        Ok::<_, anyhow::Error>(json!(KEYS.map(|key| &pod["metadata"]["annotations"][key])))
    };
    assert_eq!(marks("gang", 2, json!({})).await?, json!(["true", "false"]));
    assert_eq!(marks("own", 2, json!({KEYS[0]: "30m"})).await?, json!(["30m", "false"]));
    assert_eq!(marks("single", 1, json!({})).await?, json!([null, null]));

    cluster.install(&["autoscalerMarks=false"]).await?;
    let _muster = cluster.restart(muster).await?;
    assert_eq!(marks("off", 2, json!({})).await?, json!([null, null]));
    Ok(())
}
