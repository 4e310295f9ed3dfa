//! Kubernetes' own kinds, with their real controllers: rollouts and time limits.

use super::{own_queue, rival};
use crate::harness::operators::naming_group;
use crate::harness::*;

#[tokio::test]
async fn rollouts_end_and_time_limits_end_jobs() -> Result<()> {
    let mut cluster = Cluster::with_nodes(&[64]).await?;
    cluster.define(&[crd("scheduling.volcano.sh", &["v1beta1"], "PodGroup")]).await?;
    let (_muster, _kubelets) = (cluster.start_muster().await?, cluster.start_controllers().await?);
    cases!(
        &cluster,
        [
            a_stateful_set_rolls_out_to_another_queue,
            a_deployment_rolls_out_while_volcanos_controller_groups_each_replica_set,
            a_job_that_is_a_gang_no_more_loses_its_pod_group,
            a_limit_fails_a_job,
            a_limit_scales_a_stateful_set_to_nothing_until_its_owner_lifts_it,
        ]
    )
    .await
}

/// An example that has replicas, under another name and selector.
fn renamed(file: &str, name: &str, patch: Value) -> Result<Value> {
    let labels = json!({"app": name});
    let own =
        json!({"spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}});
    variant(file, name, with(own, patch))
}

fn in_template(metadata: Value) -> Value {
    json!({"spec": {"template": {"metadata": metadata}}})
}

/// Edits the template's metadata, and waits until all three replicas have it and are ready.
async fn roll_out(cluster: &Cluster, owner: &Value, metadata: Value) -> Result<()> {
    cluster.shows(owner, json!({"readyReplicas": 3})).await?;
    let generation = cluster.edit(owner, in_template(metadata)).await?["metadata"]["generation"].take();
    let rolled =
        json!({"observedGeneration": generation, "replicas": 3, "updatedReplicas": 3, "readyReplicas": 3});
    cluster.shows(owner, rolled).await
}

async fn a_stateful_set_rolls_out_to_another_queue(cluster: &Cluster) -> Result<()> {
    for name in ["before", "after"] {
        own_queue(cluster, name, 3).await?;
    }
    let in_queue = |name| json!({"labels": {"muster.dev/queue": name}});
    let set =
        cluster.submit(&renamed("kinds/statefulset", "moved", in_template(in_queue("before")))?).await?;
    cluster.shows(&set, json!({"readyReplicas": 3})).await?;
    let rival = rival(cluster, "before", 1).await?;
    roll_out(cluster, &set, in_queue("after")).await?;
    cluster.group("statefulset-moved").specifies(json!({"queue": "after"})).await?;
    cluster.waits(&rival, "QuotaExceeded").await.map(drop)
}

/// Volcano's controller gives pods that name no group one for their ReplicaSet, and then names it on them.
async fn group_as_volcano_does(cluster: &Cluster) -> Result<()> {
    for pod in cluster.api.list(&format!("{PODS}?labelSelector=app%3Drolled")).await? {
        let owners = &pod["metadata"]["ownerReferences"];
        let name = format!("podgroup-{}", owners[0]["uid"].as_str().context("no owner")?);
        let group = object(VOLCANO, "PodGroup", &name, json!({"minMember": 3}));
        let metadata = json!({"metadata": {"namespace": "default", "ownerReferences": owners}});
        cluster.api.apply(&with(group, metadata)).await?;
        cluster.api.patch(&format!("{PODS}/{}", name_of(&pod)), &naming_group(&name)).await?;
    }
    Ok(())
}

async fn a_deployment_rolls_out_while_volcanos_controller_groups_each_replica_set(
    cluster: &Cluster,
) -> Result<()> {
    // With a gate, each pod names its ReplicaSet's PodGroup before Muster may bind it.
    let gated =
        json!({"spec": {"template": {"spec": {"schedulingGates": [{"name": "example.com/grouped"}]}}}});
    let deployment = cluster.submit(&renamed("kinds/deployment", "rolled", gated)?).await?;
    let volcano = eventually("the rollout to end", async || {
        group_as_volcano_does(cluster).await?;
        for pod in cluster.api.list(&format!("{PODS}?labelSelector=app%3Drolled")).await? {
            if pod["metadata"]["annotations"]["scheduling.k8s.io/group-name"].is_string() {
                let lifted = json!({"spec": {"schedulingGates": null}});
                cluster.api.patch(&format!("{PODS}/{}", name_of(&pod)), &lifted).await?;
            }
        }
        Err::<(), _>(anyhow::anyhow!("it goes on"))
    });
    tokio::select! {
        outcome = volcano => outcome,
        outcome = roll_out(cluster, &deployment, json!({"annotations": {"revision": "2"}})) => outcome,
    }
}

async fn a_job_that_is_a_gang_no_more_loses_its_pod_group(cluster: &Cluster) -> Result<()> {
    let job = cluster
        .submit(&variant("kinds/indexed-job", "split", own_queue(cluster, "split", 4).await?)?)
        .await?;
    let group = cluster.group("job-split");
    group.shows(json!({"reason": "QuotaExceeded", "waiting": 3})).await?;
    cluster.edit(&job, json!({"metadata": {"annotations": {"muster.dev/gang": "false"}}})).await?;
    cluster.shows(&job, json!({"ready": 2})).await?;
    cluster.gone(&group.path).await
}

fn limited() -> Value {
    json!({"metadata": {"annotations": {"muster.dev/spec": "maxRuntimeSeconds: 2"}}})
}

async fn a_limit_fails_a_job(cluster: &Cluster) -> Result<()> {
    for (name, mode) in [("ranks", "Indexed"), ("sweep", "NonIndexed")] {
        let patch = with(limited(), json!({"spec": {"completionMode": mode}}));
        let job = cluster.submit(&variant("kinds/indexed-job", name, patch)?).await?;
        cluster.event_saying(name, "MaxRuntimeExceeded", "Muster has ended this job").await?;
        eventually("the Job to fail", async || {
            let status = cluster.api.get(&path_of(&job)).await?["status"].take();
            assert_same(&condition(&status, "Failed")["reason"], "DeadlineExceeded")
        })
        .await?;
        cluster.shows(&job, json!({"active": null})).await?;
    }
    cluster.group("job-ranks").shows(json!({"phase": "Failed", "charged": null})).await
}

async fn a_limit_scales_a_stateful_set_to_nothing_until_its_owner_lifts_it(cluster: &Cluster) -> Result<()> {
    let lone = json!({"metadata": {"annotations": {"muster.dev/gang": "false"}}, "spec": {"replicas": 1}});
    let set = cluster.submit(&renamed("kinds/statefulset", "notebook", with(limited(), lone))?).await?;
    cluster.event_saying("notebook", "MaxRuntimeExceeded", "muster.dev/ended").await?;
    cluster.becomes(&set, json!({"spec": {"replicas": 0}, "status": {"replicas": 0}})).await?;

    // A notebook's own controller would scale it up again.
    cluster.edit(&set, json!({"spec": {"replicas": 1}})).await?;
    assert_mentions(
        cluster.pod_waits("notebook-0", "TimedOut").await?,
        &["StatefulSet notebook", "muster.dev/ended"],
    );
    cluster
        .edit(&set, json!({"metadata": {"annotations": {"muster.dev/ended": null, "muster.dev/spec": null}}}))
        .await?;
    cluster.shows(&set, json!({"readyReplicas": 1})).await
}
