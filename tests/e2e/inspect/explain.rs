use super::*;
use crate::harness::operators::training_pods;

pub async fn a_job_is_diagnosed_and_the_advice_starts_it(cluster: &Cluster) -> Result<()> {
    cluster.define(&[crd("kubeflow.org", &["v1"], "PyTorchJob")]).await?;
    let in_queue = |queue: &str| json!({"metadata": {"labels": {"muster.dev/queue": queue}}});
    let job = cluster.submit(&variant("kinds/pytorchjob", "bert", in_queue("vision"))?).await?;
    let pods = training_pods(&job, &["Master", "Worker"]);
    cluster.submit_in_order(&pods).await?;
    cluster
        .status("pytorchjob-bert", json!({"reason": "QuotaExceeded", "waiting": 4, "position": 2}))
        .await?;

    let text = cluster.ask(&["explain", "pytorchjob/bert"]).await?.text;
    let expected = [
        "PodGroup default/pytorchjob-bert is Pending, in queue vision",
        "4 pods of 2 nvidia.com/gpu",
        "QuotaExceeded: needs 8 nvidia.com/gpu; queue vision uses 8 of 12",
        "default/resnet has 8 nvidia.com/gpu",
        "Place in line   2",
        "muster.dev/queue: default or speech, which has quota",
        "the quota has room for 2 pods now",
        "raise the quota of queue vision to 16 nvidia.com/gpu",
    ];
    assert_mentions(&text, &expected);
    for target in [
        "bert",
        "pytorchjob-bert",
        "mpg/pytorchjob-bert",
        "PyTorchJobs.kubeflow.org/bert",
        &format!("pod/{}", name_of(&pods[2])),
    ] {
        assert_eq!(cluster.ask(&["explain", target]).await?.text, text, "{target}");
    }

    cluster.api.patch(&path_of(&job), &in_queue("speech")).await?;
    cluster.status("pytorchjob-bert", json!({"phase": "Scheduled", "queue": "speech"})).await.map(drop)
}

pub async fn a_tenant_learns_nothing_of_other_namespaces(cluster: &Cluster) -> Result<()> {
    cluster.submit(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "team"}})).await?;
    let lone = with(
        pod("notebook", "", 8),
        json!({"metadata": {"namespace": "team", "labels": {"muster.dev/queue": "vision"}}}),
    );
    cluster.submit(&lone).await?;
    cluster.pod_waits_in("team", "notebook", "QuotaExceeded").await?;

    let arguments = ["explain", "notebook", "-n", "team", "-o", "json"];
    assert_eq!(cluster.ask(&arguments).await?.json()?["holders"][0]["name"], "resnet");
    let tenant = cluster.account_with("tenant", Some("team"), &["get", "list"], &["*"]).await?;
    let answer = eventually("the role to apply", async || ask(&tenant, &arguments).await?.json()).await?;
    assert_eq!([&answer["kind"], &answer["reason"], &answer["queue"]], ["Pod", "QuotaExceeded", "vision"]);
    assert_eq!((&answer["needs"][0]["each"][GPU], &answer["ownNamespaceOnly"]), (&json!("8"), &json!(true)));
    assert_mentions(&answer["advice"], &["speech", "raise the quota"]);
    assert!(!answer.to_string().contains("resnet"), "{answer}");

    let of_groups = cluster.account_with("of-groups", None, &["list"], &["podgroups"]).await?;
    says(&of_groups, &["explain", "vit"], &["Held by default/resnet has 8 nvidia.com/gpu Place"]).await?;
    assert_eq!(cluster.ask(&["explain", "resnet", "-o", "json"]).await?.json()?["ownNamespaceOnly"], false);
    Ok(())
}

pub async fn a_gang_too_large_is_told_what_fits(cluster: &Cluster) -> Result<()> {
    cluster.gang("llm", 3, 8).await?;
    cluster.status("llm", json!({"reason": "InsufficientCapacity", "waiting": 3})).await?;
    let text = cluster.ask(&["explain", "llm"]).await?.text;
    assert_mentions(
        text,
        &["the nodes have room for 1 pod now", "default/bert has 8", "default/resnet has 8"],
    );
    Ok(())
}

pub async fn a_misspelt_scheduler_is_named(cluster: &Cluster) -> Result<()> {
    cluster.submit(&with(pod("lost", "", 1), json!({"spec": {"schedulerName": "mustr"}}))).await?;
    assert_mentions(cluster.ask(&["explain", "lost"]).await?.text, &["no scheduler has answered", "mustr"]);
    Ok(())
}

pub async fn claimed_devices_are_part_of_the_need(cluster: &Cluster) -> Result<()> {
    if !cluster.serves(Feature::Devices).await? {
        return Ok(());
    }
    let request = json!({"name": "gpus", "exactly": {"deviceClassName": "gpu.example.com", "count": 3}});
    cluster
        .submit(&device_object("ResourceClaim", "three", json!({"devices": {"requests": [request]}})))
        .await?;
    let claims = json!({"spec": {"resourceClaims": [{"name": "gpus", "resourceClaimName": "three"}]}});
    cluster.submit(&with(pod("claimant", "", 0), claims)).await?;
    assert_mentions(cluster.ask(&["explain", "claimant"]).await?.text, &["1 pod of 3 gpu.example.com"]);

    // No controller runs, so the test does what it would for a claim from a template.
    let claims =
        json!({"spec": {"resourceClaims": [{"name": "gpus", "resourceClaimTemplateName": "three"}]}});
    let pod = cluster.submit(&with(pod("owner", "", 0), claims)).await?;
    let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": "owner", "uid": pod["metadata"]["uid"], "controller": true});
    let claim = device_object("ResourceClaim", "owned", json!({"devices": {"requests": [request]}}));
    cluster.submit(&with(claim, json!({"metadata": {"ownerReferences": [owner]}}))).await?;
    let status =
        json!({"status": {"resourceClaimStatuses": [{"name": "gpus", "resourceClaimName": "owned"}]}});
    cluster.api.patch(&format!("{PODS}/owner/status"), &status).await?;
    assert_mentions(cluster.ask(&["explain", "owner"]).await?.text, &["1 pod of 3 gpu.example.com"]);
    Ok(())
}
