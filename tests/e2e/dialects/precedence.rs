//! Muster's label wins over a dialect, and a dialect over inference, which still supplies the late roles.

use crate::harness::operators::{child, each_with, mpi_launcher, mpi_workers, tf_job};
use crate::harness::*;

const THEIR_LABEL: &str = "scheduling.x-k8s.io/pod-group";

/// Creates a TFJob of three pods with a coscheduling PodGroup of two, and returns the pods.
async fn coscheduled(cluster: &Cluster, name: &str) -> Result<Vec<Value>> {
    let (job, pods) = tf_job(cluster, name, json!({})).await?;
    cluster.submit(&child(&job, object(COSCHEDULING, "PodGroup", name, json!({"minMember": 2})))).await?;
    Ok(each_with(pods, json!({"metadata": {"labels": {THEIR_LABEL: name}}})))
}

pub async fn a_dialect_wins_over_inference(cluster: &Cluster) -> Result<()> {
    let pods = coscheduled(cluster, "spoken").await?;
    cluster.group("spoken").starts_whole(&pods[..2]).await?;
    cluster.lacks(&cluster.group("tfjob-spoken").path).await
}

pub async fn the_label_wins_over_a_dialect(cluster: &Cluster) -> Result<()> {
    cluster.submit(&pod_group("chosen", json!({"minMember": 4}))).await?;
    let labelled = json!({"metadata": {"labels": {"muster.dev/pod-group": "chosen"}}});
    let mut pods = each_with(coscheduled(cluster, "overruled").await?, labelled);
    pods.push(pod("monitor", "chosen", 0));
    cluster.group("chosen").starts_whole(&pods).await?;
    cluster.lacks(&cluster.group("overruled").path).await?;
    cluster.lacks(&cluster.group("tfjob-overruled").path).await
}

/// The MPI operator counts the launcher, which it creates only once the workers are Ready.
pub async fn a_dialects_group_gets_the_late_roles(cluster: &Cluster) -> Result<()> {
    let job = cluster.submit(&variant("kinds/mpijob-v2beta1", "counted", json!({}))?).await?;
    let spec = json!({"minMember": 3, "scheduleTimeoutSeconds": 0});
    cluster.submit(&child(&job, object(COSCHEDULING, "PodGroup", "counted", spec))).await?;
    let labelled = |pods| each_with(pods, json!({"metadata": {"labels": {THEIR_LABEL: "counted"}}}));
    let (group, workers) = (cluster.group("counted"), labelled(mpi_workers(&job)));
    group.starts_whole(&workers).await?;
    group.needs(3, &["1 late launcher"]).await?;
    cluster.move_to("Running", &workers).await?;
    group.takes_late("launcher", &labelled(mpi_launcher(cluster, &job).await?)).await
}

pub async fn a_users_group_gets_the_late_roles(cluster: &Cluster) -> Result<()> {
    let written = cluster.submit(&pod_group("written", json!({"minMember": 3}))).await?;
    let role = json!({"template": {"metadata": {"labels": {"muster.dev/pod-group": "written"}}}});
    let patch = json!({"spec": {"mpiReplicaSpecs": {"Launcher": role, "Worker": role}}});
    let job = cluster.submit(&variant("kinds/mpijob-v2beta1", "written", patch)?).await?;
    let (group, workers) = (cluster.group("written"), mpi_workers(&job));
    group.starts_whole(&workers).await?;
    cluster.move_to("Running", &workers).await?;
    group.takes_late("launcher", &mpi_launcher(cluster, &job).await?).await?;
    assert_same(&cluster.api.get(&group.path).await?["spec"], &written["spec"])
}
