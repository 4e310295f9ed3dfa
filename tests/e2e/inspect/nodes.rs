//! `muster nodes`.

use super::*;

#[tokio::test]
async fn each_gpu_of_each_kind_is_counted_once() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8]).await?;
    let slices = json!({"nvidia.com/mig-1g.10gb": "7"});
    let nodes = [
        with(node("n2", 7), json!({"status": {"allocatable": slices, "capacity": slices}})),
        with(node("n10", 8), json!({"spec": {"unschedulable": true}})),
        with(node("n11", 8), json!({"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}})),
        with(
            node("n12", 8),
            json!({"spec": {"taints": [{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]}}),
        ),
        with(node("n13", 8), json!({"spec": {"taints": [{"key": GPU, "effect": "NoSchedule"}]}})),
        node("n14", 0),
    ];
    cluster.api.create_all(NODES, nodes).await?;
    let late = json!([{"name": "eval", "minMember": 1, "late": {"resources": {GPU: 3}, "nodeSelector": {"kubernetes.io/hostname": "n1"}}}]);
    let on_first = |pod| with(pod, json!({"spec": {"nodeSelector": {"kubernetes.io/hostname": "n1"}}}));
    cluster.gang_with("tune", json!({"minMember": 2, "roles": late}), 1, on_first, 4).await?;
    let sliced = json!({"spec": {"containers": {"resources": {"limits": {"nvidia.com/mig-1g.10gb": 2}}}}});
    cluster.submit(&with(pod("notebook", "", 0), sliced)).await?;
    let rows = [
        "n1 nvidia.com/gpu 8 4 3 0 0 0 1 Healthy - default/tune",
        "n2 nvidia.com/gpu 7 0 0 0 0 0 7 Healthy - default/notebook nvidia.com/mig-1g.10gb 7 2 0 0 0 0 5",
        "n10 nvidia.com/gpu 8 0 0 0 0 8 0 Cordoned - -",
        "n11 nvidia.com/gpu 8 0 0 0 0 8 0 Unhealthy (Ready=Unknown) - -",
        "n12 nvidia.com/gpu 8 0 0 0 0 8 0 Tainted (node.kubernetes.io/not-ready) - -",
        "n13 nvidia.com/gpu 8 0 0 0 0 0 8 Healthy - -",
        "n14 - - - - - - - - Healthy - -",
    ];
    cluster.says(&["nodes"], &[&rows.join(" ")]).await?;
    cluster.says(&["jobs"], &["pod/notebook default default 2 MIG 1/1"]).await?;
    let listed = cluster.ask(&["nodes", "-o", "json"]).await?.json()?;
    assert_eq!(listed["nodes"][0]["gpus"][GPU]["held"], 3.0);
    Ok(())
}
