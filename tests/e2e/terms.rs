//! A running gang keeps its terms, whatever its tenant edits, and with only its pods to tell a new leader of them.

use crate::harness::*;

#[tokio::test]
async fn a_time_limit_outlives_its_pod_group_its_pods_label_and_the_leader() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[8]).await?;
    cluster.gang_with("short", json!({"minMember": 1, "maxRuntimeSeconds": 5}), 1, |pod| pod, 8).await?;
    cluster.bound("short", 1).await?;
    cluster.kill(muster).await?;

    cluster.api.delete(&format!("{POD_GROUPS}/short")).await?;
    cluster.api.create(POD_GROUPS, &pod_group("endless", json!({"minMember": 1}))).await?;
    cluster.kubectl(&["label", "pod", "short-0", "--overwrite", "muster.dev/pod-group=endless"]).await?;
    let _muster = cluster.start_muster().await?;
    cluster.evicted("short-0", "MaxRuntimeExceeded").await
}

#[tokio::test]
async fn the_status_shows_the_terms_which_an_edit_only_tightens() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8]).await?;
    cluster.gang_with("a", json!({"minMember": 1, "maxRuntimeSeconds": 7200}), 1, |pod| pod, 8).await?;
    let terms = |seconds| json!({"run": {"terms": {"maxRuntimeSeconds": seconds, "preemptible": true}}});
    cluster.status("a", terms(7200)).await?;

    let patch = r#"{"spec": {"maxRuntimeSeconds": 3600, "preemptible": false}}"#;
    cluster.kubectl(&["patch", "mpg", "a", "--type=merge", "--patch", patch]).await?;
    cluster.status("a", terms(3600)).await.map(drop)
}
