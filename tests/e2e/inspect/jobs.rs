//! Jobs of lone pods, and jobs that have no pods, in `jobs` and `explain`.

use super::*;

/// A Job that is no gang, and runs for ever.
fn plain(name: &str, pods: u32, gpus: u32, queue: &str) -> Value {
    with(indexed(name, pods, gpus, queue), json!({"spec": {"completionMode": "NonIndexed"}}))
}

fn on(model: &str, job: Value) -> Value {
    with(job, json!({"spec": {"template": {"spec": {"nodeSelector": {"model": model}}}}}))
}

#[tokio::test]
async fn lone_pods_have_a_row_a_place_and_holders() -> Result<()> {
    let (mut cluster, _muster) = Cluster::scheduling(&[]).await?;
    let of_model = |(name, model): (&str, &str)| labelled(node(name, 8), json!({"model": model}));
    cluster.api.create_all(NODES, [("h1", "h100"), ("h2", "h100"), ("l1", "l4")].map(of_model)).await?;
    let _kubelets = cluster.start_controllers().await?;
    let limited = |job| {
        annotated(job, json!({"muster.dev/spec": "maxRuntimeSeconds: 3600", "muster.dev/user": "ops <b>"}))
    };
    for job in
        [on("h100", plain("large", 2, 8, "default")), limited(on("l4", plain("small", 4, 2, "default")))]
    {
        cluster.submit(&job).await?;
    }
    cluster
        .says(
            &["jobs"],
            &["job/large default default 16 2/2 Running", "job/small ops <b> default 8 4/4 Running"],
        )
        .await?;
    for (name, place) in [("first", 1), ("second", 2)] {
        cluster.submit(&on("l4", plain(name, 1, 8, "default"))).await?;
        cluster.says(&["jobs"], &[&format!("job/{name} default default 8 0/1 Pending {place}")]).await?;
    }
    let words = [
        "Held by default/small has 8 nvidia.com/gpu Place in line 1",
        "when time limits will have freed its room",
    ];
    cluster.says(&["explain", "first"], &words).await?;
    let second = cluster
        .says(&["explain", "job/second"], &["Place in line 2", "Forecast none: too little history"])
        .await?;
    assert!(!second.contains("time limit") && !second.contains("large"), "{second}");

    let tenant = cluster.account_with("tenant", Some("default"), &["get", "list"], &["*"]).await?;
    says(&tenant, &["jobs"], &["job/first default default 8 0/1 Pending 1 in "]).await?;
    let own = says(
        &tenant,
        &["explain", "first"],
        &["default/small has 8", "you may not see", "wait for other jobs"],
    )
    .await?;
    assert!(!own.contains("large"), "{own}");

    let jobs = cluster
        .ask(&["jobs", "-A", "--user", "ops <b>", "--queue", "default", "-o", "json"])
        .await?
        .json()?;
    assert_eq!(jobs["jobs"].as_array().map(Vec::len), Some(1));
    assert_eq!([&jobs["jobs"][0]["kind"], &jobs["jobs"][0]["resources"][GPU]], ["Job", "8"]);
    cluster.ask(&["jobs", "--queue", "absent"]).await?.complains(&["there is no Queue"]);

    cluster
        .api
        .create_all(JOBS, (0..200).map(|n| on("l4", plain(&format!("many-{n}"), 1, 8, "default"))))
        .await?;
    eventually("a place for each of 200 Jobs", async || {
        let jobs = cluster.ask(&["jobs", "-o", "json"]).await?.json()?["jobs"].take();
        assert_same(jobs.as_array().into_iter().flatten().filter(|it| it["position"].is_u64()).count(), 202)
    })
    .await
}

#[tokio::test]
async fn a_job_with_no_waiting_pod_is_told_what_became_of_it() -> Result<()> {
    let (mut cluster, _muster) = Cluster::scheduling(&[8, 8]).await?;
    let guarantee = |name, gpus: u32| queue(name, json!({"guaranteed": {GPU: gpus}}));
    cluster.api.create_all(QUEUES, [guarantee("spare", 0), guarantee("owed", 16)]).await?;
    let _kubelets = cluster.start_controllers().await?;
    let edit_pods = |job, patch: Value| with(job, json!({"spec": {"template": {"spec": patch}}}));
    let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": with(pod("", "", 0)["spec"].take(), json!({"restartPolicy": "Always"}))});
    for object in [
        object(
            "apps/v1",
            "Deployment",
            "web",
            json!({"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "template": template}),
        ),
        edit_pods(indexed("mistyped", 1, 1, "spare"), json!({"priorityClassName": "hihg"})),
        edit_pods(indexed("elsewhere", 1, 1, "spare"), json!({"schedulerName": null})),
        with(indexed("paused", 1, 1, "spare"), json!({"spec": {"suspend": true}})),
        plain("notebook", 1, 8, "spare"),
    ] {
        cluster.submit(&object).await?;
    }
    cluster.gang_in("spare", "bare", 2, 4).await?;
    for (target, words) in [
        ("deploy/web", "Owner Deployment web, with 2 pods on nodes and 0 waiting"),
        ("mistyped", "no PriorityClass with name hihg was found"),
        ("elsewhere", "its pods go to default-scheduler, not to Muster"),
        ("paused", "Suspended: it is suspended, and not by Muster"),
        ("notebook", "is Running"),
        ("bare", "is Running"),
    ] {
        cluster.says(&["explain", target], &[words]).await?;
    }
    cluster.ask(&["explain", "notebok"]).await?.complains(&["did you mean notebook?"]);

    cluster.gang_in("owed", "claimant", 2, 8).await?;
    cluster.bound("claimant", 2).await?;
    let evicted = "Last eviction Reclaimed at";
    let text = cluster
        .says(&["explain", "bare"], &["0 of 2 pods exist", evicted, "Muster has evicted its pods"])
        .await?;
    assert!(!text.contains("see why its job"), "{text}");
    cluster.says(&["explain", "pod/bare-0"], &["is Gone", evicted, "group claimant of queue owed"]).await?;
    cluster
        .says(&["explain", "notebook"], &["is Pending", evicted, "default/claimant has 16"])
        .await
        .map(drop)
}

#[tokio::test]
async fn a_pod_is_not_said_to_be_behind_a_group_that_has_started() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8, 8]).await?;
    cluster.gang("running", 1, 8).await?;
    cluster.bound("running", 1).await?;
    cluster.gang("large", 2, 8).await?;
    cluster.waits("large", "InsufficientCapacity").await?;
    cluster.gang("small", 1, 1).await?;
    cluster.submit(&pod("lone", "", 1)).await?;
    for pod in ["small-0", "lone"] {
        assert_mentions(cluster.pod_waits(pod, "Unschedulable").await?, &["reserved for group large"]);
        cluster
            .says(&["explain", pod], &["BehindReservation", "default/large has 8 nvidia.com/gpu reserved"])
            .await?;
    }
    cluster.finish("running").await?;
    for pod in ["small-0", "lone"] {
        cluster.says(&["explain", pod], &["InsufficientCapacity", "default/large has 16"]).await?;
        eventually("the pod's own message", async || {
            ensure!(cluster.pod_waits(pod, "Unschedulable").await?.starts_with("needs 1 pod"));
            Ok(())
        })
        .await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_new_leader_rewrites_no_waiting_lone_pod() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[8]).await?;
    for n in 0..10 {
        cluster.gang(&format!("past{n}"), 1, 8).await?;
        cluster.bound(&format!("past{n}"), 1).await?;
        cluster.finish(&format!("past{n}")).await?;
    }
    cluster.gang("running", 1, 8).await?;
    cluster.bound("running", 1).await?;
    cluster.submit_in_order(&Vec::from_iter((0..8).map(|n| pod(&format!("lone-{n}"), "", 8)))).await?;
    cluster.says(&["explain", "lone-7"], &["in nine cases of ten"]).await?;
    let before = cluster.writes_at_rest().await?.len();
    let _muster = cluster.restart(muster).await?;
    let writes = cluster.writes_at_rest().await?.split_off(before);
    assert!(!writes.iter().any(|it| it.contains("pods/status")), "{writes:?}");
    Ok(())
}

#[tokio::test]
async fn the_commands_warn_a_tenant_when_no_scheduler_leads() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[8]).await?;
    cluster.gang("a", 1, 8).await?;
    cluster.bound("a", 1).await?;
    cluster.kubectl(&["create", "serviceaccount", "researcher"]).await?;
    let tenant = cluster.kubeconfig_for("default", "researcher").await?;
    assert_eq!(ask(&tenant, &["queues"]).await?.errors, "");
    drop(muster);
    eventually("a warning", async || {
        let Answer { status, errors, .. } = ask(&tenant, &["queues"]).await?;
        assert_same((status, errors.starts_with("warning: No scheduler leads")), (0, true))
    })
    .await
}
