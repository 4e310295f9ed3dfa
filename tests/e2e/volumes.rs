//! Claims that wait for their first consumer. The test plays the provisioner.

use crate::harness::*;

const CLAIMS: &str = "/api/v1/namespaces/default/persistentvolumeclaims";
const VOLUMES: &str = "/api/v1/persistentvolumes";
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

async fn with_class(gpus: &[u32], provisioner: &str) -> Result<Cluster> {
    let cluster = Cluster::with_nodes(gpus).await?;
    let class = json!({"metadata": {"name": "lazy"}, "provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"});
    cluster.api.create("/apis/storage.k8s.io/v1/storageclasses", &class).await?;
    Ok(cluster)
}

fn claim(name: &str) -> Value {
    let resources = json!({"requests": {"storage": "1Gi"}});
    json!({"metadata": {"name": name}, "spec": {"storageClassName": "lazy", "accessModes": ["ReadWriteOnce"], "resources": resources}})
}

fn local_volume(name: &str, node: &str, size: &str) -> Value {
    let term =
        json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}]});
    json!({"metadata": {"name": name}, "spec": {
        "storageClassName": "lazy",
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": size},
        "local": {"path": "/data"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
    }})
}

/// The pod, mounting the claim of its own name.
fn mounting(pod: Value) -> Value {
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": name_of(&pod)}}]);
    with(pod, json!({"spec": {"volumes": volumes}}))
}

async fn shows(cluster: &Cluster, path: &str, pointer: &str, expected: Value) -> Result<()> {
    eventually(&format!("{path} to have {expected}"), async || {
        assert_same(cluster.api.get(path).await?.pointer(pointer).unwrap_or(&Value::Null), &expected)
    })
    .await
}

async fn selected(cluster: &Cluster, claim: &str, node: Value) -> Result<()> {
    let pointer = format!("/metadata/annotations/{}", SELECTED_NODE.replace('/', "~1"));
    shows(cluster, &format!("{CLAIMS}/{claim}"), &pointer, node).await
}

#[tokio::test]
async fn no_member_binds_until_every_volume_is_provisioned_and_others_go_by() -> Result<()> {
    let mut cluster = with_class(&[8], "example.com/absent").await?;
    cluster.plane.start_controller_manager().await?;
    let _muster = cluster.start_muster().await?;
    cluster.gang_with("a", json!({"minMember": 2}), 1, |pod| pod, 2).await?;
    cluster.api.create(PODS, &mounting(pod("a-1", "a", 2))).await?;
    assert_eq!(
        cluster.waits("a", "WaitingForVolumes").await?,
        "PersistentVolumeClaim a-1 of pod a-1 does not exist"
    );

    let claim = cluster.api.create(CLAIMS, &claim("a-1")).await?;
    selected(&cluster, "a-1", json!("n1")).await?;
    cluster.status("a", json!({"reason": "WaitingForVolumes", "charged": {GPU: "4"}})).await?;
    assert_mentions(
        cluster.waits("a", "WaitingForVolumes").await?,
        &["PersistentVolumeClaim a-1", "keeps its room"],
    );
    cluster.pod_waits("a-0", "WaitingForVolumes").await?;
    cluster.gang("b", 1, 2).await?;
    cluster.bound("b", 1).await?;

    // This is how a provisioner asks for another try.
    cluster
        .api
        .patch(&format!("{CLAIMS}/a-1"), &json!({"metadata": {"annotations": {SELECTED_NODE: null}}}))
        .await?;
    selected(&cluster, "a-1", json!("n1")).await?;
    assert_eq!(cluster.nodes_of("a").await?, [""; 0]);

    let kept_for = json!({"spec": {"claimRef": {"namespace": "default", "name": "a-1", "uid": claim["metadata"]["uid"]}}});
    cluster.api.create(VOLUMES, &with(local_volume("made", "n1", "1Gi"), kept_for)).await?;
    cluster.bound("a", 2).await.map(drop)
}

#[tokio::test]
async fn members_get_the_smallest_free_volumes_and_go_where_those_are() -> Result<()> {
    let mut cluster = with_class(&[8, 8, 8], "kubernetes.io/no-provisioner").await?;
    cluster.plane.start_controller_manager().await?;
    let _muster = cluster.start_muster().await?;
    cluster.api.create_all(CLAIMS, ["g-0", "g-1"].map(claim)).await?;
    let volumes = [("tiny", "n1", "1Mi"), ("large", "n2", "9Gi"), ("snug", "n2", "2Gi")];
    cluster.api.create_all(VOLUMES, volumes.map(|(name, node, size)| local_volume(name, node, size))).await?;
    cluster.gang_with("g", json!({"minMember": 2}), 2, mounting, 8).await?;
    assert_mentions(cluster.waits("g", "InsufficientCapacity").await?, &["can get no volume for claim g-"]);
    assert!(cluster.writes()?.iter().all(|write| !write.contains("persistentvolume")));

    cluster.api.create(VOLUMES, &local_volume("new", "n3", "5Gi")).await?;
    assert_eq!(cluster.bound("g", 2).await?, ["n2", "n3"]);
    for pod in ["g-0", "g-1"] {
        let volume = if cluster.node_of_pod(pod).await? == "n2" { "snug" } else { "new" };
        assert_eq!(cluster.api.get(&format!("{CLAIMS}/{pod}")).await?["spec"]["volumeName"], volume);
    }
    Ok(())
}

#[tokio::test]
async fn what_was_written_for_a_gang_that_falls_apart_is_taken_back() -> Result<()> {
    let cluster = with_class(&[8], "example.com/absent").await?;
    let _muster = cluster.start_muster().await?;
    let volume = format!("{VOLUMES}/only");
    cluster.api.create(VOLUMES, &local_volume("only", "n1", "1Gi")).await?;
    cluster.api.patch(&format!("{volume}/status"), &json!({"status": {"phase": "Available"}})).await?;
    let too_large = json!({"spec": {"resources": {"requests": {"storage": "1Ti"}}}});
    cluster.api.create_all(CLAIMS, [claim("g-0"), with(claim("g-1"), too_large)]).await?;
    cluster.gang_with("g", json!({"minMember": 3}), 2, mounting, 1).await?;
    cluster.waits("g", "WaitingForMembers").await?;
    cluster.api.create(PODS, &pod("g-2", "g", 1)).await?;
    shows(&cluster, &volume, "/spec/claimRef/name", json!("g-0")).await?;
    selected(&cluster, "g-1", json!("n1")).await?;

    cluster.reap("g-2").await?;
    shows(&cluster, &volume, "/spec/claimRef", Value::Null).await?;
    selected(&cluster, "g-1", Value::Null).await?;
    cluster.status("g", json!({"reason": "WaitingForMembers", "charged": null})).await.map(drop)
}
