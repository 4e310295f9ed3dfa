//! `plan` counts what operators and their webhooks add to a job's pods, or says that it has not.

use super::*;

#[tokio::test]
async fn plan_adds_what_operators_would() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8, 8]).await?;
    cluster.api.create(QUEUES, &queue("shut", json!({"state": "Paused"}))).await?;
    an_elastic_job_is_told_how_many_pods_are_left_out(&cluster).await?;
    a_job_sets_shared_claim_is_made(&cluster).await?;
    a_train_jobs_patches_apply(&cluster).await?;
    a_mistyped_kind_is_named(&cluster).await?;
    a_ray_job_gets_its_sidecar_and_volcanos_queue(&cluster).await?;
    a_compute_domain_makes_its_claim_template(&cluster).await?;
    an_exclusive_job_set_keeps_away_from_others(&cluster).await
}

async fn an_elastic_job_is_told_how_many_pods_are_left_out(cluster: &Cluster) -> Result<()> {
    let mut template = json!({"spec": pod("", "", 8)["spec"]});
    template["spec"]["nodeSelector"] = json!({"kubernetes.io/hostname": "n1"});
    let spec = json!({"elasticPolicy": {"minReplicas": 1}, "pytorchReplicaSpecs": {"Worker": {"replicas": 4, "template": template}}});
    let answer = cluster.plan(&[&object("kubeflow.org/v1", "PyTorchJob", "elastic", spec)], &[]).await?;
    answer
        .is(0, &["would start now with only 1 of its 4 pods", "The others would wait: InsufficientCapacity"]);
    Ok(())
}

async fn a_job_sets_shared_claim_is_made(cluster: &Cluster) -> Result<()> {
    let claim = json!({"accessModes": ["ReadWriteMany"], "storageClassName": "absent", "resources": {"requests": {"storage": "1Gi"}}});
    let policies = json!([{"templates": [{"metadata": {"name": "data"}, "spec": claim}]}]);
    let mut set = variant("kinds/jobset", "stored", json!({"spec": {"volumeClaimPolicies": policies}}))?;
    set["spec"]["replicatedJobs"][1]["template"]["spec"]["template"]["spec"]["containers"][0]["volumeMounts"] =
        json!([{"name": "data", "mountPath": "/data"}]);
    cluster.plan(&[&set], &[]).await?.is(3, &["WaitingForVolumes", "PersistentVolumeClaim data-stored"]);

    let by_labels = json!({"alpha.jobset.sigs.k8s.io/exclusive-topology": "rack", "alpha.jobset.sigs.k8s.io/node-selector": "true"});
    let set = annotated(example("kinds/jobset")?, by_labels);
    cluster
        .plan(&[&set], &[])
        .await?
        .is(4, &["might start", "Not checked: whether the nodes have the labels"]);
    Ok(())
}

async fn a_train_jobs_patches_apply(cluster: &Cluster) -> Result<()> {
    let [runtime, job] = examples("kinds/trainjob")?;
    let on = |node: &str| json!({"nodeSelector": {"kubernetes.io/hostname": node}});
    let jobs = json!([{"name": "node", "template": {"spec": {"template": {"spec": on("n2")}}}}]);
    let patches =
        json!([{"manager": "test", "trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": jobs}}}}]);
    let patched = with(job.clone(), json!({"spec": {"runtimePatches": patches}}));
    cluster.plan(&[&runtime, &patched], &[]).await?.is(0, &["3 pods on n2"]);
    let overrides = json!([{"targetJobs": [{"name": "node"}], "spec": on("absent")}]);
    let overridden = with(job, json!({"spec": {"podTemplateOverrides": overrides}}));
    cluster.plan(&[&runtime, &overridden], &[]).await?.is(3, &["2 do not match the nodeSelector"]);
    Ok(())
}

async fn a_ray_job_gets_its_sidecar_and_volcanos_queue(cluster: &Cluster) -> Result<()> {
    let head = json!({"headGroupSpec": {"template": {"spec": {"containers": {"resources": {"requests": {"cpu": 96}, "limits": null}}}}}});
    let full = with(example("kinds/rayjob")?, json!({"spec": {"rayClusterSpec": head}}));
    cluster.plan(&[&full], &[]).await?.is(0, &["would start now"]);
    let scaled = with(full, json!({"spec": {"rayClusterSpec": {"enableInTreeAutoscaling": true}}}));
    cluster.plan(&[&scaled], &[]).await?.is(3, &["96500m cpu"]);

    let queued = labelled(example("kinds/rayjob")?, json!({"volcano.sh/queue-name": "shut"}));
    let names = ["--scheduler-name", "volcano", "--scheduler-name", "muster"];
    cluster.plan(&[&queued], &names).await?.is(3, &["would wait in queue shut", "--batch-scheduler=volcano"]);
    cluster.plan(&[&queued], &[]).await?.is(4, &["Not checked: the label volcano.sh/queue-name of RayJob"]);
    Ok(())
}

async fn a_compute_domain_makes_its_claim_template(cluster: &Cluster) -> Result<()> {
    if !cluster.serves(Feature::Devices).await? {
        return Ok(());
    }
    let text = std::fs::read_to_string(repository("examples/nvl72.yaml"))?;
    let answer = cluster.plan_as(&cluster.plane.kubeconfig(), &text, &[]).await?;
    answer.is(3, &["WaitingForDevices", "compute-domain-default-channel.nvidia.com"]);
    Ok(())
}

async fn an_exclusive_job_set_keeps_away_from_others(cluster: &Cluster) -> Result<()> {
    let mut set = example("kinds/jobset")?;
    let by_host = json!({"alpha.jobset.sigs.k8s.io/exclusive-topology": "kubernetes.io/hostname"});
    set["spec"]["replicatedJobs"][1]["template"]["metadata"]["annotations"] = by_host;
    cluster.plan(&[&set], &[]).await?.is(0, &["would start now"]);
    let other = labelled(pod("other", "", 1), json!({"jobset.sigs.k8s.io/jobset-name": "other"}));
    cluster.submit(&other).await?;
    cluster.node_of_pod("other").await?;
    cluster.plan(&[&set], &[]).await?.is(3, &["would wait", "anti-affinity"]);
    Ok(())
}

async fn a_mistyped_kind_is_named(cluster: &Cluster) -> Result<()> {
    let group = object("muster.dev/v1alpha1", "Podgroup", "typo", json!({"minMember": 1}));
    let answer = cluster.plan(&[&group, &pod("typo-0", "typo", 1)], &[]).await?;
    answer.is(3, &["PodGroupNotFound", "Podgroup typo is of no kind that Muster knows"]);
    Ok(())
}
