//! YuniKorn's task groups.

use crate::harness::operators::{each_with, job_pods};
use crate::harness::*;

const TASK_GROUPS: &str = "yunikorn.apache.org/task-groups";

fn members(application: &str, task_group: &str, count: u32) -> Vec<Value> {
    let metadata = json!({
        "labels": {"applicationId": application},
        "annotations": {"yunikorn.apache.org/task-group-name": task_group},
    });
    let pods = (0..count).map(|n| pod(&format!("{application}-{task_group}-{n}"), "", 1)).collect();
    each_with(pods, json!({"metadata": metadata, "spec": {"schedulerName": "yunikorn"}}))
}

fn task_group(name: &str, size: u32) -> Value {
    json!({"name": name, "minMember": size, "minResource": {GPU: "1"}})
}

/// Creates two pods that may wait for a second, in a queue with room for one.
async fn too_large(cluster: &Cluster, application: &str, style: &str) -> Result<Vec<Value>> {
    cluster.submit(&queue(application, json!({"quota": {GPU: 1}}))).await?;
    let annotations = json!({
        TASK_GROUPS: json!([task_group("all", 2)]).to_string(),
        "yunikorn.apache.org/queue": format!("root.{application}"),
        "yunikorn.apache.org/schedulingPolicyParameters":
            format!("placeholderTimeoutInSeconds=1 gangSchedulingStyle={style}"),
    });
    let pods = each_with(members(application, "all", 2), json!({"metadata": {"annotations": annotations}}));
    cluster.submit_in_order(&pods).await?;
    Ok(pods)
}

pub async fn a_task_group_is_a_gang(cluster: &Cluster) -> Result<()> {
    let [queue, job] = examples("dialects/yunikorn")?;
    cluster.submit(&queue).await?;
    let group = cluster.group("translator-1");
    group.starts_whole(&job_pods(&cluster.submit(&job).await?)).await?;
    group.needs(3, &["3 trainers"]).await?;
    group.specifies(json!({"queue": "research.nlp", "maxWaitSeconds": 300, "onMaxWait": "Fail"})).await
}

/// As with Spark, only the driver lists the task groups.
pub async fn room_is_held_in_place_of_placeholders(cluster: &Cluster) -> Result<()> {
    let listed =
        json!({TASK_GROUPS: json!([task_group("driver", 1), task_group("executor", 2)]).to_string()});
    let driver = each_with(members("etl", "driver", 1), json!({"metadata": {"annotations": listed}}));
    let group = cluster.group("etl");
    group.starts_whole(&driver).await?;
    group.shows(json!({"charged": {GPU: "3"}})).await?;
    cluster.move_to("Running", &driver).await?;
    group.takes_late("executor", &members("etl", "executor", 2)).await
}

pub async fn a_soft_gang_starts_in_part_at_its_timeout(cluster: &Cluster) -> Result<()> {
    too_large(cluster, "soft", "Soft").await?;
    let group = cluster.group("soft");
    group.specifies(json!({"minMember": 2, "maxWaitSeconds": 1, "onMaxWait": "Relax"})).await?;
    group.shows(json!({"bound": 1, "waiting": 1})).await
}

pub async fn a_hard_gang_fails_at_its_timeout(cluster: &Cluster) -> Result<()> {
    for pod in too_large(cluster, "hard", "Hard").await? {
        cluster.gone(&path_of(&pod)).await?;
    }
    // The PodGroup of bare pods goes with them, perhaps before it has had a status, so only the eviction's Event is sure.
    cluster.event("hard", "MaxWaitExceeded").await.map(drop)
}

pub async fn broken_task_groups(cluster: &Cluster) -> Result<()> {
    let cases = [
        ("unclosed", r#"[{"name": "all", "minMember": 2"#, "EOF"),
        ("lettered", r#"[{"name": "all", "minMember": "two"}]"#, "two"),
        ("unlisted", r#"[{"name": "other", "minMember": 2}]"#, "no task group"),
    ];
    for (application, text, words) in cases {
        let pods = each_with(
            members(application, "all", 2),
            json!({"metadata": {"annotations": {TASK_GROUPS: text}}}),
        );
        cluster.submit_in_order(&pods).await?;
        cluster.held_back(&pods, "InvalidSpec", &[TASK_GROUPS, words]).await?;
    }
    Ok(())
}
