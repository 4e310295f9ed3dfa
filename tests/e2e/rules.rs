//! Every placement is legal, and no rule is ignored.

use crate::harness::*;

/// A lone pod with these fields in its spec.
fn lone(name: &str, spec: Value) -> Value {
    with(pod(name, "", 0), json!({"spec": spec}))
}

fn asking(resources: Value) -> Value {
    json!({"containers": {"resources": {"limits": resources}}})
}

#[tokio::test]
async fn any_resource_is_counted_on_each_node_with_every_schedulers_pods() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[]).await?;
    let room = json!({"amd.com/gpu": "2", "alpha.kubernetes.io/nvidia-gpu": "2", "hugepages-2Mi": "1Gi", "cpu": "8200m", "pods": "6"});
    cluster
        .api
        .create(NODES, &with(node("n1", 0), json!({"status": {"capacity": room, "allocatable": room}})))
        .await?;
    let foreign =
        with(asking(json!({"amd.com/gpu": 1})), json!({"schedulerName": "other", "nodeName": "n1"}));
    cluster.api.create(PODS, &lone("foreign", foreign)).await?;

    let sidecar = json!({"name": "side", "image": "x", "restartPolicy": "Always", "resources": {"requests": {"cpu": "250m"}}});
    let cases = [
        (asking(json!({"amd.com/gpu": 1})), "lacks amd.com/gpu (at most 0 free)"),
        (asking(json!({"alpha.kubernetes.io/nvidia-gpu": 2})), "lacks alpha.kubernetes.io/nvidia-gpu"),
        (
            asking(json!({"hugepages-2Mi": "600Mi", "memory": "1Gi"})),
            "lacks hugepages-2Mi (at most 424Mi free)",
        ),
        (
            with(asking(json!({"cpu": 4})), json!({"initContainers": [sidecar]})),
            "of 4250m cpu, 0 fit; of 1 node 1 lacks cpu (at most 3950m free)",
        ),
        (json!({}), "lacks pods"),
    ];
    for (n, (spec, words)) in cases.into_iter().enumerate() {
        cluster.api.create(PODS, &lone(&format!("fits-{n}"), spec.clone())).await?;
        cluster.node_of_pod(&format!("fits-{n}")).await?;
        cluster.api.create(PODS, &lone(&format!("waits-{n}"), spec)).await?;
        assert_mentions(cluster.pod_waits(&format!("waits-{n}"), "Unschedulable").await?, &[words]);
    }
    Ok(())
}

#[tokio::test]
async fn selectors_affinity_taints_and_cordons_are_obeyed() -> Result<()> {
    let cluster = Cluster::with_nodes(&[]).await?;
    let taint = |effect| json!({"taints": [{"key": "team", "value": "a", "effect": effect}]});
    let specs = [
        ("plain", json!({})),
        ("soft", taint("PreferNoSchedule")),
        ("tainted", taint("NoSchedule")),
        ("evicting", taint("NoExecute")),
        ("cordoned", json!({"unschedulable": true})),
    ];
    for (size, (name, spec)) in specs.into_iter().enumerate() {
        let labels = json!({"size": size.to_string()});
        cluster
            .api
            .create(NODES, &with(node(name, 0), json!({"metadata": {"labels": labels}, "spec": spec})))
            .await?;
    }
    let _muster = cluster.start_muster().await?;

    let on = |node: &str, toleration: Value| json!({"nodeSelector": {"kubernetes.io/hostname": node}, "tolerations": toleration.as_object().map(|it| [it])});
    let terms = |terms: Value| json!({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}});
    let label = |key, operator, values: &[&str]| json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]});
    let not_plain =
        json!({"matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["plain"]}]});
    let cases = [
        (on("soft", json!(null)), Ok("soft")),
        (on("tainted", json!(null)), Err("2 have taint team")),
        (on("tainted", json!({"key": "team", "value": "a"})), Ok("tainted")),
        (on("tainted", json!({"key": "team", "value": "b"})), Err("taint team")),
        (
            on("evicting", json!({"key": "team", "operator": "Exists", "effect": "NoSchedule"})),
            Err("1 has taint team"),
        ),
        (on("evicting", json!({"operator": "Exists"})), Ok("evicting")),
        (on("cordoned", json!(null)), Err("1 is cordoned")),
        (
            on("cordoned", json!({"key": "node.kubernetes.io/unschedulable", "operator": "Exists"})),
            Ok("cordoned"),
        ),
        (on("nowhere", json!({"operator": "Exists"})), Err("5 do not match the nodeSelector")),
        (terms(json!([label("size", "Gt", &["0"])])), Ok("soft")),
        (terms(json!([label("size", "Lt", &["1"])])), Ok("plain")),
        (terms(json!([label("size", "In", &["9"]), label("size", "NotIn", &["0"])])), Ok("soft")),
        (terms(json!([with(label("absent", "NotIn", &["x"]), not_plain)])), Ok("soft")),
        (
            terms(json!([label("absent", "Exists", &[]), label("size", "DoesNotExist", &[]), {}])),
            Err("2 do not match the node affinity"),
        ),
        (terms(json!([label("size", "Gt", &["big"]), label("size", "Lt", &["1"])])), Ok("plain")),
    ];
    cluster
        .api
        .create_all(PODS, cases.iter().enumerate().map(|(n, (spec, _))| lone(&format!("p{n}"), spec.clone())))
        .await?;
    for (n, (spec, expected)) in cases.iter().enumerate() {
        match expected {
            Ok(node) => assert_eq!(cluster.node_of_pod(&format!("p{n}")).await?, *node, "{spec}"),
            Err(words) => {
                assert_mentions(cluster.pod_waits(&format!("p{n}"), "Unschedulable").await?, &[words])
            }
        }
    }
    cluster.api.create(PODS, &lone("malformed", terms(json!([label("size", "Gt", &["big"])])))).await?;
    assert_mentions(
        cluster.pod_waits("malformed", "InvalidSpec").await?,
        &["pod malformed", "nodeSelectorTerms[0].matchExpressions[0]"],
    );
    cluster.api.patch(&format!("{NODES}/cordoned"), &json!({"spec": {"unschedulable": false}})).await?;
    assert_eq!(cluster.node_of_pod("p6").await?, "cordoned");
    Ok(())
}

#[tokio::test]
async fn a_pod_that_a_running_pods_anti_affinity_selects_waits_until_that_pod_ends() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8]).await?;
    let term = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"muster.dev/pod-group": "shunned"}}});
    let affinity = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
    cluster
        .api
        .create(
            PODS,
            &lone("hermit", json!({"schedulerName": "other", "nodeName": "n1", "affinity": affinity})),
        )
        .await?;
    cluster.gang("shunned", 2, 1).await?;
    assert_mentions(
        cluster.waits("shunned", "InsufficientCapacity").await?,
        &["another pod's anti-affinity by kubernetes.io/hostname"],
    );
    cluster.gang("welcome", 2, 1).await?;
    cluster.bound("welcome", 2).await?;
    cluster.set_phase("hermit", "Succeeded").await?;
    cluster.bound("shunned", 2).await.map(drop)
}

#[tokio::test]
async fn one_member_with_a_rule_that_cannot_be_checked_keeps_its_whole_gang_waiting() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8]).await?;
    cluster.gang_with("g", json!({"minMember": 2}), 1, |pod| pod, 1).await?;
    let volumes = json!([{"name": "data", "gcePersistentDisk": {"pdName": "data"}}]);
    cluster.api.create(PODS, &with(pod("g-1", "g", 1), json!({"spec": {"volumes": volumes}}))).await?;
    let message = "pod g-1 uses spec.volumes[].gcePersistentDisk, which Muster cannot check";
    assert_eq!(cluster.waits("g", "Unsupported").await?, message);
    assert_eq!(cluster.pod_waits("g-1", "Unsupported").await?, message);
    Ok(())
}

#[tokio::test]
async fn a_gated_pod_is_no_member_until_its_gate_is_lifted() -> Result<()> {
    let (cluster, _muster) = Cluster::scheduling(&[8]).await?;
    cluster.gang_with("g", json!({"minMember": 2}), 1, |pod| pod, 4).await?;
    cluster
        .api
        .create(
            PODS,
            &with(pod("g-1", "g", 4), json!({"spec": {"schedulingGates": [{"name": "example.com/gate"}]}})),
        )
        .await?;
    cluster
        .status("g", json!({"message": "1 of 2 pods exist, not counting 1 behind a scheduling gate"}))
        .await?;
    cluster.pod_waits("g-0", "WaitingForMembers").await?;
    cluster.pod_waits("g-1", "SchedulingGated").await?;
    cluster.api.patch(&format!("{PODS}/g-1"), &json!({"spec": {"schedulingGates": null}})).await?;
    cluster.bound("g", 2).await.map(drop)
}

#[tokio::test]
async fn room_for_which_another_scheduler_has_nominated_a_pod_is_taken_until_that_changes() -> Result<()> {
    let cluster = Cluster::with_nodes(&[8, 8]).await?;
    let theirs = json!({"metadata": {"labels": {"app": "theirs"}}, "spec": {"schedulerName": "other"}});
    cluster.api.create(PODS, &with(pod("theirs", "", 8), theirs)).await?;
    let nominate = async |node: Option<&str>| {
        let status = json!({"status": {"nominatedNodeName": node}});
        cluster.api.patch(&format!("{PODS}/theirs/status"), &status).await
    };
    let on = |node: &str| {
        let selector = json!({"spec": {"nodeSelector": {"kubernetes.io/hostname": node}}});
        with(pod(&format!("on-{node}"), "", 1), selector)
    };
    nominate(Some("n1")).await?;
    let _muster = cluster.start_muster().await?;
    let term =
        json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "theirs"}}});
    let near =
        json!({"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}});
    cluster.api.create_all(PODS, [on("n1"), lone("near", near)]).await?;
    assert_mentions(cluster.pod_waits("on-n1", "Unschedulable").await?, &["1 lacks nvidia.com/gpu"]);
    assert_mentions(cluster.pod_waits("near", "Unschedulable").await?, &["pod affinity"]);

    nominate(Some("n2")).await?;
    cluster.node_of_pod("on-n1").await?;
    cluster.api.create(PODS, &on("n2")).await?;
    cluster.pod_waits("on-n2", "Unschedulable").await?;
    nominate(None).await?;
    cluster.node_of_pod("on-n2").await.map(drop)
}

#[tokio::test]
async fn a_node_of_hamis_gives_out_no_gpu_and_says_why() -> Result<()> {
    let cluster = Cluster::with_nodes(&[]).await?;
    let cards = json!({"metadata": {"annotations": {"hami.io/node-nvidia-register": "[]"}}});
    cluster.api.create(NODES, &with(node("n1", 10), cards)).await?;
    let _muster = cluster.start_muster().await?;
    cluster.api.create_all(PODS, [pod("gpu", "", 1), pod("plain", "", 0)]).await?;
    assert_mentions(
        cluster.pod_waits("gpu", "Unschedulable").await?,
        &["1 has GPUs that only HAMi's scheduler"],
    );
    cluster.node_of_pod("plain").await.map(drop)
}
