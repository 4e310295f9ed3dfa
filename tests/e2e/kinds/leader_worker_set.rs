//! LeaderWorkerSet. A StatefulSet owns the leaders, and each leader pod owns the StatefulSet of its workers.

use crate::harness::operators::{child, pod_of};
use crate::harness::*;

const GROUP_INDEX: &str = "leaderworkerset.sigs.k8s.io/group-index";
const WORKER_INDEX: &str = "leaderworkerset.sigs.k8s.io/worker-index";

/// Creates the owner's StatefulSet, with the set's template of this name.
async fn stateful_set(
    cluster: &Cluster,
    set: &Value,
    owner: &Value,
    template: &str,
    size: u64,
) -> Result<Value> {
    let labels = json!({"leaderworkerset.sigs.k8s.io/name": name_of(set)});
    let template = &set["spec"]["leaderWorkerTemplate"][template];
    let spec = json!({
        "replicas": size,
        "podManagementPolicy": "Parallel",
        "selector": {"matchLabels": labels},
        "template": with(template.clone(), json!({"metadata": {"labels": labels}})),
    });
    cluster.submit(&child(owner, object("apps/v1", "StatefulSet", name_of(owner), spec))).await
}

/// Creates the leaders, and returns them as stored.
async fn start_leaders(cluster: &Cluster, set: &Value) -> Result<Vec<Value>> {
    let size = set["spec"]["replicas"].as_u64().context("no replicas")?;
    let (owner, mut leaders) = (stateful_set(cluster, set, set, "leaderTemplate", size).await?, Vec::new());
    for n in 0..size {
        let (name, labels) =
            (format!("{}-{n}", name_of(set)), json!({GROUP_INDEX: n.to_string(), WORKER_INDEX: "0"}));
        leaders.push(cluster.submit(&pod_of(&owner, &owner["spec"]["template"], &name, labels)).await?);
    }
    Ok(leaders)
}

async fn workers_of(cluster: &Cluster, set: &Value, leader: &Value) -> Result<[Value; 2]> {
    let owner = stateful_set(cluster, set, leader, "workerTemplate", 2).await?;
    Ok(["1", "2"].map(|n| {
        let labels = json!({GROUP_INDEX: leader["metadata"]["labels"][GROUP_INDEX], WORKER_INDEX: n});
        pod_of(&owner, &owner["spec"]["template"], &format!("{}-{n}", name_of(leader)), labels)
    }))
}

pub async fn each_replica_is_a_gang(cluster: &Cluster) -> Result<()> {
    let set = cluster.submit(&example("kinds/leaderworkerset")?).await?;
    for (n, leader) in start_leaders(cluster, &set).await?.into_iter().enumerate() {
        let group = cluster.group(&format!("leaderworkerset-llm-{n}"));
        let [first, last] = workers_of(cluster, &set, &leader).await?;
        cluster.submit(&first).await?;
        let present = [leader, first];
        group.waits_with(&present).await?;
        cluster.place(&[last]).await?;
        cluster.all_bound(&present).await?;
        group.needs(3, &["1 leader", "2 worker"]).await?;
        group.is_owned_by(&set).await?;
    }
    Ok(())
}

pub async fn workers_are_late_under_leader_ready(cluster: &Cluster) -> Result<()> {
    let patch = json!({"spec": {"replicas": 1, "startupPolicy": "LeaderReady"}});
    let set = cluster.submit(&variant("kinds/leaderworkerset", "patient", patch)?).await?;
    let (group, leaders) = (cluster.group("leaderworkerset-patient-0"), start_leaders(cluster, &set).await?);
    cluster.all_bound(&leaders).await?;
    group.needs(3, &["1 leader", "2 late worker"]).await?;
    cluster.move_to("Running", &leaders).await?;
    group.takes_late("worker", &workers_of(cluster, &set, &leaders[0]).await?).await
}
