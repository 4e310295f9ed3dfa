//! kube-batch's three ways to give a gang's size.

use crate::harness::operators::{each_with, job_pods, naming_group};
use crate::harness::*;

pub async fn a_pod_group_is_a_gang(cluster: &Cluster) -> Result<()> {
    let [theirs, job] = examples("dialects/kube-batch")?;
    cluster.submit(&theirs).await?;
    let (group, pods) = (cluster.group("ranker"), job_pods(&cluster.submit(&job).await?));
    group.starts_whole(&pods).await?;
    group.needs(3, &[]).await?;
    cluster.move_to("Running", &pods).await?;
    cluster.shows(&theirs, json!({"phase": "Running", "running": 3})).await
}

/// Nothing shows that Muster has seen a budget, so it is created before Muster starts.
pub async fn create_the_budget(cluster: &Cluster) -> Result<()> {
    let [job, mut budget] = examples("dialects/kube-batch-pdb")?;
    budget["metadata"]["ownerReferences"][0]["uid"] = cluster.submit(&job).await?["metadata"]["uid"].take();
    cluster.submit(&budget).await.map(drop)
}

pub async fn a_budget_is_a_gang(cluster: &Cluster) -> Result<()> {
    let job = cluster.api.patch(&format!("{JOBS}/embedder"), &json!({"spec": {"suspend": false}})).await?;
    let group = cluster.group("job-embedder");
    group.starts_whole(&job_pods(&job)).await?;
    group.needs(3, &[]).await?;
    group.is_owned_by(&job).await
}

pub async fn an_annotation_gives_the_size(cluster: &Cluster) -> Result<()> {
    let sized = json!({
        "metadata": {"annotations": {"scheduling.k8s.io/group-min-member": "2"}},
        "spec": {"schedulerName": "kube-batch"},
    });
    let pods =
        each_with(vec![pod("sized-0", "", 1), pod("sized-1", "", 1)], with(sized, naming_group("sized")));
    cluster.group("sized").starts_whole(&pods).await
}
