//! Quota for each model. The gangs of each case are too large for the nodes of those before it.

use super::apply_example;
use crate::harness::*;

const MODEL: &str = "nvidia.com/gpu.product";
const H100: &str = "NVIDIA-H100-80GB-HBM3";
const A100: &str = "NVIDIA-A100-SXM4-80GB";

async fn add_nodes(cluster: &Cluster, gpus: u32, models: &[(&str, &str)]) -> Result<()> {
    let labelled = |(name, model): &(&str, &str)| {
        with(node(name, gpus), json!({"metadata": {"labels": {MODEL: model}}}))
    };
    cluster.api.create_all(NODES, models.iter().map(labelled)).await?;
    // A pod that is bound to each shows that Muster knows them all.
    for (name, _) in models {
        let there = json!({"spec": {"nodeSelector": {"kubernetes.io/hostname": name}}});
        cluster.api.create(PODS, &with(pod(name, "", 0), there)).await?;
        cluster.node_of_pod(name).await?;
    }
    Ok(())
}

pub async fn a_gang_goes_where_it_has_quota(cluster: &Cluster) -> Result<()> {
    add_nodes(cluster, 8, &[("p1", H100), ("p2", H100), ("p3", A100), ("p4", A100)]).await?;
    apply_example(cluster, "pools.yaml").await?;
    cluster.gang_in("speech", "wide", 2, 8).await?;
    assert_eq!(cluster.bound("wide", 2).await?, ["p3", "p4"]);
    let pools = |h100: Value| json!({"pools": [with(h100, json!({"name": "h100"})), {"name": "a100", "used": {GPU: "16"}}]});
    cluster.queue_status("speech", pools(json!({"used": {GPU: "0"}}))).await?;

    cluster.gang_in("speech", "narrow", 1, 6).await?;
    assert_mentions("p1 p2", &[&cluster.bound("narrow", 1).await?[0]]);
    cluster.queue_status("speech", pools(json!({"used": {GPU: "6"}, "borrowed": {GPU: "2"}}))).await?;

    // The queue's own quota, and the other H100 node, now have room for it.
    cluster.finish("wide").await?;
    cluster.queue_status("speech", json!({"used": {GPU: "6"}})).await?;
    let on_h100 = |pod| with(pod, json!({"spec": {"nodeSelector": {MODEL: H100}}}));
    cluster.gang_with("picky", json!({"minMember": 1, "queue": "speech"}), 1, on_h100, 4).await?;
    assert_eq!(
        cluster.waits("picky", "QuotaExceeded").await?,
        "needs 4 nvidia.com/gpu in pool h100; queue speech uses 6 of 8"
    );
    cluster.finish("narrow").await?;
    cluster.bound("picky", 1).await.map(drop)
}

pub async fn a_gang_stays_on_one_model_when_it_can(cluster: &Cluster) -> Result<()> {
    add_nodes(cluster, 16, &[("m1", "x"), ("m2", "y"), ("m3", "z"), ("m4", "y")]).await?;
    let pools =
        ["x", "y", "z"].map(|name| json!({"name": name, "nodeSelector": {MODEL: name}, "quota": {GPU: 32}}));
    cluster.api.create(QUEUES, &queue("models", json!({"pools": pools}))).await?;
    cluster.gang_in("models", "alike", 2, 16).await?;
    assert_eq!(cluster.bound("alike", 2).await?, ["m2", "m4"]);
    cluster.gang_in("models", "mixed", 2, 16).await?;
    assert_eq!(cluster.bound("mixed", 2).await?, ["m1", "m3"]);
    Ok(())
}
