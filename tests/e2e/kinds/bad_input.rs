//! A job that cannot be understood never starts in pieces.

use crate::harness::operators::{tf_job, training_pods};
use crate::harness::*;

pub async fn a_size_that_is_no_number(cluster: &Cluster) -> Result<()> {
    let workers = |count: Value| json!({"spec": {"tfReplicaSpecs": {"Worker": {"replicas": count}}}});
    let (job, pods) = tf_job(cluster, "wordy", workers(json!("two"))).await?;
    cluster.submit_in_order(&pods).await?;
    cluster.held_back(&pods, "InvalidSpec", &["TFJob wordy", "Worker", "replicas", "two"]).await?;
    cluster.api.patch(&path_of(&job), &workers(json!(1))).await?;
    cluster.all_bound(&pods).await.map(drop)
}

pub async fn a_gang_annotation_that_is_no_boolean(cluster: &Cluster) -> Result<()> {
    let (_, pods) =
        tf_job(cluster, "unsure", json!({"metadata": {"annotations": {"muster.dev/gang": "maybe"}}})).await?;
    cluster.submit_in_order(&pods).await?;
    cluster.held_back(&pods, "InvalidSpec", &["muster.dev/gang", "maybe"]).await
}

pub async fn an_owner_that_does_not_exist(cluster: &Cluster) -> Result<()> {
    let job = variant("kinds/tfjob", "absent", json!({"metadata": {"uid": "never-created"}}))?;
    let pods = training_pods(&job, &["PS", "Worker"]);
    cluster.submit_in_order(&pods).await?;
    cluster.held_back(&pods, "PodGroupNotFound", &["TFJob absent", "does not exist"]).await
}
