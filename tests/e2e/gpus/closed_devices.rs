//! Devices that are free, and may not be given out.

use std::sync::atomic::{AtomicBool, Ordering};

use muster_local::Settings;

use crate::harness::*;

const DRIVER: &str = "gpu.example.com";

/// A node with no GPUs of its own, and a class of all devices. `None` on a version that is too old for the feature.
async fn cluster(feature: Feature) -> Result<Option<(Cluster, Muster)>> {
    let (cluster, muster) = Cluster::scheduling(&[0]).await?;
    if !cluster.serves(feature).await? {
        return Ok(None);
    }
    cluster
        .api
        .create(&format!("{DEVICE_API}/deviceclasses"), &device_object("DeviceClass", "gpu", json!({})))
        .await?;
    Ok(Some((cluster, muster)))
}

fn slice(name: &str, device: Value) -> Value {
    resource_slice(name, DRIVER, json!({"nodeName": "n1"}), vec![with(device, json!({"name": name}))])
}

/// A pod and its claim for one device.
async fn submit(cluster: &Cluster, name: &str, request: Value) -> Result<()> {
    let request = json!({"name": "gpu", "exactly": with(request, json!({"deviceClassName": "gpu"}))});
    cluster
        .submit(&device_object("ResourceClaim", name, json!({"devices": {"requests": [request]}})))
        .await?;
    let claims = json!({"spec": {"resourceClaims": [{"name": "gpu", "resourceClaimName": name}]}});
    cluster.submit(&with(pod(name, "", 0), claims)).await.map(drop)
}

#[tokio::test]
async fn a_pool_gives_out_nothing_until_it_is_whole() -> Result<()> {
    let Some((cluster, _muster)) = cluster(Feature::Devices).await? else { return Ok(()) };
    let half = |name| {
        with(slice(name, json!({})), json!({"spec": {"pool": {"name": "both", "resourceSliceCount": 2}}}))
    };
    let slices = format!("{DEVICE_API}/resourceslices");
    cluster.api.create(&slices, &half("first")).await?;
    submit(&cluster, "a", json!({})).await?;
    waits_for(&cluster, "a", "that its driver has not published whole").await?;
    cluster.api.create(&slices, &half("second")).await?;
    cluster.node_of_pod("a").await.map(drop)
}

#[tokio::test]
async fn a_taint_closes_a_device_and_hides_no_shortage() -> Result<()> {
    let Some((cluster, muster)) = cluster(Feature::TaintRules).await? else { return Ok(()) };
    let (slices, rules) = (format!("{DEVICE_API}/resourceslices"), format!("{DEVICE_API}/devicetaintrules"));
    let rule = json!({"deviceSelector": {"driver": DRIVER}, "taint": {"key": "example.com/drain", "effect": "NoSchedule"}});
    cluster.api.create(&rules, &device_object("DeviceTaintRule", "drain", rule)).await?;
    // The watch of rules may lag behind that of pods.
    let _muster = cluster.restart(muster).await?;
    let harmless = json!({"taints": [{"key": "example.com/xid", "effect": "None"}]});
    cluster.api.create_all(&slices, ["first", "second"].map(|name| slice(name, harmless.clone()))).await?;
    submit(&cluster, "plain", json!({})).await?;
    waits_for(&cluster, "plain", "devices with taint example.com/drain").await?;

    let tolerations = json!([{"key": "example.com/drain", "operator": "Exists"}]);
    submit(&cluster, "tolerant", json!({"tolerations": tolerations})).await?;
    cluster.node_of_pod("tolerant").await?;
    let claim = cluster.api.get(&format!("{DEVICE_API}/namespaces/default/resourceclaims/tolerant")).await?;
    assert_eq!(claim["status"]["allocation"]["devices"]["results"][0]["tolerations"], tolerations);
    cluster.api.delete(&format!("{rules}/drain")).await?;
    cluster.node_of_pod("plain").await.map(drop)
}

#[tokio::test]
async fn a_field_that_muster_does_not_know_closes_only_its_device_and_hides_no_shortage() -> Result<()> {
    if kubernetes_minor().await? < 37 {
        return Ok(());
    }
    let api_server_flags = vec!["--feature-gates=DRADeviceCompatibilityGroups=true".into()];
    let cluster = Cluster::bare(Settings { api_server_flags, ..Settings::default() }).await?;
    cluster.install(&[]).await?;
    let counters = json!({"memory": {"value": "1"}});
    let draw = json!({"counterSet": "card", "counters": counters, "compatibilityGroups": ["mig"]});
    let pool = json!({"name": "both", "resourceSliceCount": 2});
    let objects = [
        node("n1", 0),
        device_object("DeviceClass", "gpu", json!({})),
        with(
            slice("sets", json!({})),
            json!({"spec": {"pool": pool, "devices": null, "sharedCounters": [{"name": "card", "counters": counters}]}}),
        ),
        with(
            slice("devices", json!({})),
            json!({"spec": {"pool": pool, "devices": [{"name": "new", "consumesCounters": [draw]}, {"name": "plain"}]}}),
        ),
    ];
    for object in objects {
        cluster.api.apply(&object).await?;
    }
    let _muster = cluster.start_muster().await?;
    submit(&cluster, "first", json!({})).await?;
    cluster.node_of_pod("first").await?;
    submit(&cluster, "second", json!({})).await?;
    waits_for(&cluster, "second", "compatibilityGroups").await
}

#[tokio::test]
async fn no_device_is_given_out_while_the_taint_rules_may_not_be_read() -> Result<()> {
    let Some((cluster, muster)) = cluster(Feature::TaintRules).await? else { return Ok(()) };
    cluster.kill(muster).await?;
    let proxy = Proxy::start(&cluster).await?;
    let is_first = AtomicBool::new(true);
    proxy.set(move |_, path| match path {
        _ if path.contains("/devicetaintrules") => Fault::Reject(403),
        // The name that the pod asks by depends on the version.
        _ if path.starts_with("/version") && is_first.swap(false, Ordering::SeqCst) => Fault::Reject(503),
        _ => Fault::None,
    });
    let _muster = cluster.spawn_muster(&proxy.kubeconfig, &[]).await?;
    cluster.api.apply(&slice("only", json!({}))).await?;
    let mut asking = pod("a", "", 0);
    asking["spec"]["containers"][0]["resources"]["limits"] =
        json!({"deviceclass.resource.kubernetes.io/gpu": "1"});
    cluster.submit(&asking).await?;
    waits_for(&cluster, "a", "no-right-to-list-devicetaintrules").await?;
    proxy.set(|_, _| Fault::None);
    cluster.node_of_pod("a").await.map(drop)
}

/// Autoscalers act on this reason.
async fn waits_for(cluster: &Cluster, pod: &str, words: &str) -> Result<()> {
    eventually(words, async || {
        let message = cluster.pod_waits(pod, "Unschedulable").await?;
        ensure!(message.contains(words), "{message}");
        Ok(())
    })
    .await
}
