//! DRA, with Kubernetes' own claim controller. Each case has a driver and a class of its own, of the same name.

use std::collections::BTreeSet;

use super::{apply_example, writes_with};
use crate::harness::*;

const CLAIMS: &str = "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims";

fn quota_name(class: &str) -> String {
    format!("{class}.deviceclass.resource.k8s.io/devices")
}

fn config(class: &str, from: &str) -> Value {
    json!({"opaque": {"driver": class, "parameters": {"from": from}}})
}

/// Gives n1 one device for each size of memory, named d0 and up.
async fn install_driver(cluster: &Cluster, class: &str, sizes: &[&str]) -> Result<()> {
    let selectors = cel(&[&format!("device.driver == '{class}'")]);
    let spec = json!({"selectors": selectors, "config": [config(class, "class")]});
    cluster.api.apply(&device_object("DeviceClass", class, spec)).await?;
    let device = |(n, size)| json!({"name": format!("d{n}"), "capacity": {"memory": {"value": size}}});
    let devices = sizes.iter().enumerate().map(device).collect();
    cluster.api.apply(&resource_slice(class, class, json!({"nodeName": "n1"}), devices)).await
}

/// The spec of a claim for one device, with `more` in its request.
fn one_of(class: &str, more: Value) -> Value {
    let request = json!({"name": "gpu", "exactly": with(json!({"deviceClassName": class}), more)});
    json!({"devices": {"requests": [request], "config": [config(class, "claim")]}})
}

/// Creates a template, and returns the patch of a pod that uses it.
async fn from_template(cluster: &Cluster, name: &str, claim: Value) -> Result<Value> {
    cluster.api.apply(&device_object("ResourceClaimTemplate", name, json!({"spec": claim}))).await?;
    Ok(json!({"spec": {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": name}]}}))
}

async fn gang(cluster: &Cluster, queue: &str, name: &str, size: u32, patch: &Value) -> Result<()> {
    let spec = json!({"minMember": size, "queue": queue});
    cluster.gang_with(name, spec, size, |pod| with(pod, patch.clone()), 0).await
}

/// The claim that was made for the pod.
async fn claim_of(cluster: &Cluster, pod: &Value) -> Result<Value> {
    let name = pod["status"]["resourceClaimStatuses"][0]["resourceClaimName"].as_str();
    cluster.api.get(&format!("{CLAIMS}/{}", name.context("the pod has no claim")?)).await
}

async fn devices_of(cluster: &Cluster, group: &str) -> Result<BTreeSet<String>> {
    let mut devices = BTreeSet::new();
    for pod in cluster.members(group).await? {
        let claim = claim_of(cluster, &pod).await?;
        let results = claim["status"]["allocation"]["devices"]["results"].as_array().into_iter().flatten();
        devices.extend(results.filter_map(|result| result["device"].as_str().map(String::from)));
    }
    Ok(devices)
}

fn consumer(pod: &Value) -> Value {
    json!({"resource": "pods", "name": name_of(pod), "uid": pod["metadata"]["uid"]})
}

pub async fn devices_do_not_bypass_queue_quota(cluster: &Cluster) -> Result<()> {
    let class = "quota.example.com";
    install_driver(cluster, class, &["1"; 4]).await?;
    cluster.api.create(QUEUES, &queue("q", json!({"quota": {quota_name(class): 2}}))).await?;
    let claiming = from_template(cluster, "one", one_of(class, json!({}))).await?;
    gang(cluster, "q", "a", 2, &claiming).await?;
    cluster.bound("a", 2).await?;

    let writes = writes_with(cluster, "create pods/binding a-0").await?;
    let first_bind = writes.iter().position(|write| write.starts_with("create pods/binding a-")).unwrap();
    let on_n1 = json!([{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n1"]}]}]);
    let configs = json!([
        with(config(class, "class"), json!({"source": "FromClass", "requests": ["gpu"]})),
        with(config(class, "claim"), json!({"source": "FromClaim"})),
    ]);
    for pod in cluster.members("a").await? {
        let claim = claim_of(cluster, &pod).await?;
        let allocation = &claim["status"]["allocation"];
        assert_eq!(claim["metadata"]["finalizers"], json!(["resource.kubernetes.io/delete-protection"]));
        assert_eq!(claim["status"]["reservedFor"], json!([consumer(&pod)]));
        assert_eq!(allocation["nodeSelector"]["nodeSelectorTerms"], on_n1);
        assert_eq!(allocation["devices"]["config"], configs);
        let device = &allocation["devices"]["results"][0]["device"];
        let result = json!({"request": "gpu", "driver": class, "pool": class, "device": device});
        assert_eq!(allocation["devices"]["results"], json!([result]));
        for resource in ["resourceclaims", "resourceclaims/status"] {
            let last =
                writes.iter().rposition(|write| *write == format!("patch {resource} {}", name_of(&claim)));
            assert!(last.is_some_and(|last| last < first_bind), "{writes:#?}");
        }
    }
    assert_eq!(devices_of(cluster, "a").await?.len(), 2);

    gang(cluster, "q", "b", 2, &claiming).await?;
    assert_eq!(
        cluster.waits("b", "QuotaExceeded").await?,
        format!("needs 2 {}; queue q uses 2 of 2", quota_name(class))
    );
    assert_eq!(devices_of(cluster, "b").await?.len(), 0);
    cluster.finish("a").await?;
    cluster.bound("b", 2).await?;
    assert_eq!(devices_of(cluster, "b").await?.len(), 2);
    Ok(())
}

pub async fn the_example_gets_the_large_gpus(cluster: &Cluster) -> Result<()> {
    install_driver(cluster, "gpu.nvidia.com", &["16Gi", "80Gi", "40Gi", "24Gi", "80Gi", "80Gi"]).await?;
    apply_example(cluster, "device-claims.yaml").await?;
    cluster.bound("vit", 2).await?;
    assert_eq!(Vec::from_iter(devices_of(cluster, "vit").await?), ["d1", "d2", "d4", "d5"]);
    cluster.queue_status("vision", json!({"used": {quota_name("gpu.nvidia.com"): "4"}})).await.map(drop)
}

pub async fn members_share_a_claim_that_counts_once(cluster: &Cluster) -> Result<()> {
    let (class, path) = ("shared.example.com", format!("{CLAIMS}/link"));
    install_driver(cluster, class, &["1"]).await?;
    cluster.api.create(NODES, &node("n2", 0)).await?;
    cluster.api.create(QUEUES, &queue("single", json!({"quota": {quota_name(class): 1}}))).await?;
    let sharing = json!({"spec": {"resourceClaims": [{"name": "link", "resourceClaimName": "link"}]}});
    gang(cluster, "single", "sharers", 3, &sharing).await?;
    assert_mentions(
        cluster.waits("sharers", "WaitingForDevices").await?,
        &["ResourceClaim link", "does not exist"],
    );

    cluster.api.apply(&device_object("ResourceClaim", "link", one_of(class, json!({})))).await?;
    assert_eq!(cluster.bound("sharers", 3).await?, ["n1"; 3]);
    let mut consumers: Vec<Value> =
        serde_json::from_value(cluster.api.get(&path).await?["status"]["reservedFor"].take())?;
    consumers.sort_by_key(|it| it["name"].to_string());
    assert_eq!(consumers, Vec::from_iter(cluster.members("sharers").await?.iter().map(consumer)));
    cluster.queue_status("single", json!({"running": 1, "used": {quota_name(class): "1"}})).await?;

    // The only device comes free for another claim.
    cluster.finish("sharers").await?;
    gang(cluster, "single", "next", 1, &from_template(cluster, "next", one_of(class, json!({}))).await?)
        .await?;
    cluster.bound("next", 1).await?;
    assert_eq!(cluster.api.get(&path).await?["status"]["allocation"], Value::Null);
    Ok(())
}

pub async fn a_bad_claim_holds_up_only_its_group(cluster: &Cluster) -> Result<()> {
    let class = "picky.example.com";
    install_driver(cluster, class, &["1"; 2]).await?;
    let failing = format!("device.attributes['{class}'].absent == 1");
    // Kubernetes' own limit is higher, so it accepts this.
    let costly = format!("{0:?}.all(a, {0:?}.all(b, a + b >= 0))", Vec::from_iter(0..60));
    for (name, request, reason, words) in [
        ("failing", json!({"selectors": cel(&[&failing])}), "InvalidSpec", "No such key: absent"),
        ("costly", json!({"selectors": cel(&[&costly])}), "InvalidSpec", "too costly"),
        (
            "pattern",
            json!({"selectors": cel(&[r"device.driver.matches('\\pL{200}')"])}),
            "TooCostly",
            "use smaller counts",
        ),
        (
            "function",
            json!({"selectors": cel(&["device.driver.findAll('x').size() == 0"])}),
            "Unsupported",
            "the function findAll",
        ),
        ("classless", json!({"deviceClassName": "absent"}), "WaitingForDevices", "DeviceClass absent"),
    ] {
        gang(cluster, "default", name, 1, &from_template(cluster, name, one_of(class, request)).await?)
            .await?;
        // A pod also shows WaitingForDevices until its claim is made.
        eventually(words, async || {
            let message = cluster.waits(name, reason).await?;
            ensure!(message.contains(words), "it shows {message}");
            Ok(())
        })
        .await?;
    }
    gang(cluster, "default", "good", 2, &from_template(cluster, "good", one_of(class, json!({}))).await?)
        .await?;
    cluster.bound("good", 2).await.map(drop)
}

/// It leaves the policy in force.
pub async fn a_refused_bind_gives_the_devices_back(cluster: &Cluster) -> Result<()> {
    let class = "refused.example.com";
    install_driver(cluster, class, &["1"; 2]).await?;
    deny_second_members(cluster).await?;
    let claiming = from_template(cluster, "refused", one_of(class, json!({}))).await?;
    // A controller spares the pods the dry run. It must exist, or the garbage collector would delete them.
    let owner = json!({"metadata": {"name": "refused"}});
    let uid =
        cluster.api.create("/api/v1/namespaces/default/configmaps", &owner).await?["metadata"]["uid"].take();
    let owner =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "refused", "uid": uid, "controller": true});
    let owned = with(claiming.clone(), json!({"metadata": {"ownerReferences": [owner]}}));
    gang(cluster, "default", "refused", 2, &owned).await?;
    cluster.evicted("refused-0", "GangBindUndone").await?;

    let claim = claim_of(cluster, &cluster.api.get(&format!("{PODS}/refused-1")).await?).await?;
    writes_with(cluster, &format!("patch resourceclaims/status {}", name_of(&claim))).await?;
    cluster
        .status_at(&format!("{CLAIMS}/{}", name_of(&claim)), json!({"allocation": null, "reservedFor": null}))
        .await?;

    // The evicted pod has its device until it has stopped.
    gang(cluster, "default", "heir", 1, &claiming).await?;
    cluster.bound("heir", 1).await?;
    let (kept, inherited) = (devices_of(cluster, "refused").await?, devices_of(cluster, "heir").await?);
    assert_eq!((kept.len(), kept.union(&inherited).count()), (1, 2));
    Ok(())
}
