//! Which pods form a group.

use crate::harness::*;

fn declaring(name: &str, group: &str, annotations: Value) -> Value {
    with(pod(name, group, 1), json!({"metadata": {"annotations": annotations}}))
}

#[tokio::test]
async fn pods_of_several_jobs_declare_one_group_which_goes_with_the_jobs() -> Result<()> {
    let (mut cluster, _muster) = Cluster::scheduling(&[8]).await?;
    let _kubelets = cluster.start_controllers().await?;
    let member =
        json!({"labels": {"muster.dev/pod-group": "g"}, "annotations": {"muster.dev/min-member": "3"}});
    let job =
        |name, size| with(job(name, size, size, 1), json!({"spec": {"template": {"metadata": member}}}));
    cluster.api.create(JOBS, &job("workers", 2)).await?;
    cluster.status("g", json!({"waiting": 2})).await?;
    assert_mentions(cluster.waits("g", "WaitingForMembers").await?, &["2 of 3 pods exist"]);
    cluster.api.create(JOBS, &job("server", 1)).await?;
    cluster.status("g", json!({"phase": "Running", "running": 3})).await?;

    let path = format!("{POD_GROUPS}/g");
    eventually("both Jobs to own it", async || {
        assert_same(
            cluster.api.get(&path).await?["metadata"]["ownerReferences"].as_array().map(Vec::len),
            Some(2),
        )
    })
    .await?;
    cluster.finish("g").await?;
    cluster.status("g", json!({"phase": "Succeeded"})).await?;
    for name in ["workers", "server"] {
        cluster.api.delete(&format!("{JOBS}/{name}")).await?;
    }
    cluster.gone(&path).await
}

#[tokio::test]
async fn a_group_declared_by_bare_pods_takes_their_spec_and_goes_with_them() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8]).await?;
    let yaml = json!({"muster.dev/min-member": "2", "muster.dev/spec": "queue: q\r\nroles:\r\n- {name: PS, minMember: 1}\r\n"});
    let same_in_json = json!({"muster.dev/spec": r#"{"minMember": 2, "roles": [{"name": "PS", "minMember": 1}], "queue": "q"}"#});
    cluster.api.create(QUEUES, &queue("q", json!({}))).await?;
    cluster
        .api
        .create_all(PODS, [declaring("g-0", "g", yaml.clone()), declaring("g-1", "g", same_in_json)])
        .await?;
    assert_mentions(cluster.waits("g", "WaitingForMembers").await?, &["0 of 1 pods of role ps exist"]);
    assert_eq!(cluster.api.get(&format!("{POD_GROUPS}/g")).await?["spec"]["queue"], "q");

    cluster
        .api
        .create(
            PODS,
            &with(declaring("g-2", "g", yaml), json!({"metadata": {"labels": {"muster.dev/role": "ps"}}})),
        )
        .await?;
    cluster.bound("g", 3).await?;
    cluster.reap_all("g").await?;
    cluster.gone(&format!("{POD_GROUPS}/g")).await
}

#[tokio::test]
async fn a_bad_declaration_names_its_fault_and_stops_no_other_pod() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8]).await?;
    let spec = |text: &str| json!({"muster.dev/min-member": "1", "muster.dev/spec": text});
    let cases = [
        (json!({"muster.dev/min-member": "two"}), r#"muster.dev/min-member: "two" is not a whole number"#),
        (json!({"muster.dev/min-member": "0"}), "at least 1"),
        (json!({"muster.dev/min-member": "100001"}), "must be from 1 to 100000"),
        (spec("qeue: a"), "spec.qeue is not a PodGroup field"),
        (spec("roles: [{name: a, minMember: x}]"), "spec.roles[0].minMember"),
        (spec("roles: [{name: a, minMember: 2}]"), "add up to 2, above minMember 1"),
        (spec("roles: [{name: a, minMember: 0}, {name: A, minMember: 0}]"), "given twice"),
        (spec("minMember: 3"), "minMember is 3, but muster.dev/min-member is 1"),
        (spec("priorityClassName: absent"), "PriorityClass absent does not exist"),
        (spec("{unclosed"), "annotation muster.dev/spec"),
        (spec(&"[".repeat(50_000)), "annotation muster.dev/spec"),
        (spec(&"#".repeat(70_000)), "longer than 65536 bytes"),
    ];
    for (n, (annotations, _)) in cases.iter().enumerate() {
        cluster.api.create(PODS, &declaring(&format!("p{n}"), &format!("g{n}"), annotations.clone())).await?;
    }
    for (n, (_, words)) in cases.iter().enumerate() {
        assert_mentions(cluster.waits(&format!("g{n}"), "InvalidSpec").await?, &[words]);
        assert_mentions(cluster.pod_waits(&format!("p{n}"), "InvalidSpec").await?, &[words]);
    }

    let size = |size: &str| json!({"muster.dev/min-member": size});
    let pods = [
        declaring("d-0", "d", size("2")),
        declaring("d-1", "d", size("3")),
        declaring("capital", "My_Group", size("1")),
        declaring("unlabelled", "", size("2")),
        pod("fine", "", 1),
    ];
    cluster.api.create_all(PODS, pods).await?;
    assert_mentions(cluster.waits("d", "InvalidSpec").await?, &["members disagree", "d-0", "d-1"]);
    assert_mentions(cluster.pod_waits("capital", "InvalidSpec").await?, &["My_Group"]);
    assert_mentions(
        cluster.pod_waits("unlabelled", "InvalidSpec").await?,
        &["has no label muster.dev/pod-group"],
    );
    cluster.node_of_pod("fine").await.map(drop)
}

#[tokio::test]
async fn a_lone_pod_is_charged_to_its_queue_and_gets_no_pod_group() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8]).await?;
    cluster.api.create(QUEUES, &queue("q", json!({"quota": {GPU: 1}}))).await?;
    let lone = |name| with(pod(name, "", 1), json!({"metadata": {"labels": {"muster.dev/queue": "q"}}}));
    cluster.api.create(PODS, &lone("first")).await?;
    cluster.node_of_pod("first").await?;
    cluster.event("first", "Scheduled").await?;
    cluster.api.create(PODS, &lone("second")).await?;
    assert_mentions(cluster.event("second", "FailedScheduling").await?, &["queue q uses 1 of 1"]);
    assert_eq!(cluster.api.list(POD_GROUPS).await?, [Value::Null; 0]);
    Ok(())
}

#[tokio::test]
async fn a_labelled_pod_that_names_another_scheduler_is_reported_and_left_alone() -> Result<()> {
    let cluster = Cluster::bare(Default::default()).await?;
    cluster.install(&["schedulerNamePolicy.enabled=false"]).await?;
    cluster.api.create(NODES, &node("n1", 8)).await?;
    let _muster = cluster.start_muster().await?;
    cluster.gang_with("g", json!({"minMember": 2}), 1, |pod| pod, 1).await?;
    cluster.api.create(PODS, &with(pod("stray", "g", 1), json!({"spec": {"schedulerName": null}}))).await?;
    assert_mentions(cluster.waits("g", "WrongScheduler").await?, &["pod stray", "default-scheduler"]);
    cluster.event("stray", "WrongScheduler").await?;
    cluster.pod_waits("g-0", "WrongScheduler").await?;
    assert!(!cluster.writes()?.iter().any(|write| write.ends_with(" stray")));
    Ok(())
}
