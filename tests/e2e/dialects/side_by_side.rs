//! A real Volcano in the same cluster is left alone.

use crate::harness::operators::{child, each_with, naming_group, tf_job};
use crate::harness::*;

/// A Queue, a PodGroup and its pod.
fn volcanos_own() -> [Value; 3] {
    let pod = with(pod("theirs", "", 1), json!({"spec": {"schedulerName": "volcano"}}));
    [
        object(VOLCANO, "Queue", "shared", json!({"weight": 1})),
        object(VOLCANO, "PodGroup", "theirs", json!({"minMember": 1, "queue": "shared"})),
        with(pod, naming_group("theirs")),
    ]
}

pub async fn only_the_objects_of_musters_jobs_are_written(cluster: &Cluster) -> Result<()> {
    let mut untouched = Vec::new();
    for object in volcanos_own() {
        untouched.push(cluster.submit(&object).await?);
    }

    // As the training operator does when it is set up for Volcano, and the job's templates name Muster.
    let (job, pods) = tf_job(cluster, "ours", json!({})).await?;
    let spec = json!({"minMember": 3, "queue": "shared"});
    let ours = cluster.submit(&child(&job, object(VOLCANO, "PodGroup", "ours", spec))).await?;
    cluster.shows(&ours, json!({"phase": "Inqueue"})).await?;
    let (group, pods) = (cluster.group("ours"), each_with(pods, naming_group("ours")));
    group.starts_whole(&pods).await?;
    group.shows(json!({"queue": "shared"})).await?;
    cluster.shows(&ours, json!({"phase": "Running"})).await?;
    cluster.move_to("Succeeded", &pods).await?;
    cluster.shows(&ours, json!({"phase": "Completed"})).await?;

    for object in untouched {
        assert_same(cluster.api.get(&path_of(&object)).await?, object)?;
    }
    cluster.lacks(&cluster.group("theirs").path).await
}

/// Once Muster answers to `volcano`.
pub async fn the_rest_are_taken_over(cluster: &Cluster) -> Result<()> {
    let [queue, group, pod] = volcanos_own();
    cluster.all_bound(&[pod]).await?;
    cluster.shows(&group, json!({"phase": "Running"})).await?;
    cluster.shows(&queue, json!({"state": "Open", "allocated": {GPU: "1"}})).await
}
