//! Kueue's groups of plain pods.

use crate::harness::operators::each_with;
use crate::harness::*;

const COUNT: &str = "kueue.x-k8s.io/pod-group-total-count";

fn pair(group: &str, count: &str) -> Vec<Value> {
    let metadata = json!({"labels": {"kueue.x-k8s.io/pod-group-name": group}, "annotations": {COUNT: count}});
    each_with([0, 1].map(|n| pod(&format!("{group}-{n}"), "", 1)).into(), json!({"metadata": metadata}))
}

pub async fn labelled_pods_are_a_gang(cluster: &Cluster) -> Result<()> {
    let group = cluster.group("selfplay");
    group.starts_whole(&examples::<2>("dialects/kueue")?).await?;
    group.needs(2, &[]).await
}

pub async fn gated_pods_are_waited_for(cluster: &Cluster) -> Result<()> {
    let gates = |gates: Value| json!({"spec": {"schedulingGates": gates}});
    let pods = each_with(pair("gated", "2"), gates(json!([{"name": "kueue.x-k8s.io/admission"}])));
    cluster.submit_in_order(&pods).await?;
    cluster.api.patch(&path_of(&pods[0]), &gates(Value::Null)).await?;
    cluster.group("gated").says(&["1 of 2 pods exist", "1 behind a scheduling gate"]).await?;
    cluster.none_bound(&pods).await?;
    cluster.api.patch(&path_of(&pods[1]), &gates(Value::Null)).await?;
    cluster.all_bound(&pods).await.map(drop)
}

pub async fn a_count_that_is_no_number(cluster: &Cluster) -> Result<()> {
    let pods = pair("uncounted", "both");
    cluster.submit_in_order(&pods).await?;
    cluster.held_back(&pods, "InvalidSpec", &[COUNT, "both"]).await
}
