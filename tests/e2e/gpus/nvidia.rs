//! The kinds of job that NVIDIA's DRA driver is for, on devices that are published as it publishes them.

use std::collections::BTreeSet;

use crate::harness::*;

const CLAIMS: &str = "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims";
const DOMAIN_DRIVER: &str = "compute-domain.nvidia.com";
const CLIQUE: &str = "nvidia.com/gpu.clique";
/// Each MIG profile, with the memory slices that it covers of a card's eight, and how often a card has it.
const PROFILES: [(&str, usize, usize); 3] = [("1g.10gb", 1, 7), ("2g.20gb", 2, 3), ("3g.40gb", 4, 2)];

#[tokio::test]
async fn whole_gpus_mig_shares_and_compute_domains_are_scheduled() -> Result<()> {
    let mut cluster = Cluster::with_nodes(&[]).await?;
    if !cluster.serves(Feature::ExtendedResources).await? {
        return Ok(());
    }
    cluster.plane.start_controller_manager().await?;
    cluster.api.apply(&gpu_class()).await?;
    let _muster = cluster.start_muster().await?;
    mig_devices_come_from_one_card_and_leave_the_other_whole(&cluster).await?;
    shares_run_out_by_their_count(&cluster).await?;
    a_compute_domain_takes_one_channel_on_each_node_of_a_clique(&cluster).await
}

async fn add_class(cluster: &Cluster, name: &str, driver: &str, test: &str) -> Result<()> {
    let test = format!("device.driver == '{driver}' && device.attributes['{driver}'].{test}");
    cluster.api.apply(&device_object("DeviceClass", name, json!({"selectors": cel(&[&test])}))).await
}

/// The node's pool of the driver, with a slice for each of these specs.
async fn publish(cluster: &Cluster, node: &str, driver: &str, specs: Vec<Value>) -> Result<()> {
    let pool = json!({"name": node, "generation": 1, "resourceSliceCount": specs.len()});
    for (n, spec) in specs.into_iter().enumerate() {
        let spec = with(spec, json!({"driver": driver, "pool": pool, "nodeName": node}));
        cluster.api.apply(&device_object("ResourceSlice", &format!("{node}-{driver}-{n}"), spec)).await?;
    }
    Ok(())
}

/// Returns the patch of a pod that gets such a claim.
async fn template(cluster: &Cluster, name: &str, devices: Value) -> Result<Value> {
    cluster
        .api
        .apply(&device_object("ResourceClaimTemplate", name, json!({"spec": {"devices": devices}})))
        .await?;
    Ok(json!({"spec": {"resourceClaims": [{"name": "claim", "resourceClaimTemplateName": name}]}}))
}

fn on(node: &str, pod: Value) -> Value {
    with(pod, json!({"spec": {"nodeSelector": {"kubernetes.io/hostname": node}}}))
}

/// The devices of all the pod's claims, once it is bound.
async fn devices_of(cluster: &Cluster, pod: &str) -> Result<BTreeSet<String>> {
    cluster.node_of_pod(pod).await?;
    let claims = cluster.api.list(CLAIMS).await?;
    let own = claims.iter().filter(|claim| claim["status"]["reservedFor"][0]["name"] == pod);
    let results =
        own.flat_map(|claim| claim["status"]["allocation"]["devices"]["results"].as_array()).flatten();
    Ok(results.filter_map(|result| result["device"].as_str().map(String::from)).collect())
}

fn memory_slices(first: usize, count: usize) -> Value {
    (first..first + count).map(|n| (format!("memory-slice-{n}"), json!({"value": "1"}))).collect()
}

/// The card whole, and each place that a MIG device can have on it.
fn dynamic_mig_card(card: usize) -> Vec<Value> {
    let draws = |first, count| json!([{"counterSet": format!("gpu-{card}-counter-set"), "counters": memory_slices(first, count)}]);
    let mut devices = vec![
        json!({"name": format!("gpu-{card}"), "attributes": {"type": {"string": "gpu"}}, "consumesCounters": draws(0, 8)}),
    ];
    for (profile, size, places) in PROFILES {
        let attributes = json!({
            "type": {"string": "mig"}, "profile": {"string": profile}, "parentUUID": {"string": format!("GPU-{card}")},
        });
        devices.extend((0..places).map(|place| {
            let name = format!("gpu-{card}-mig-{}-{}", profile.replace('.', ""), place * size);
            json!({"name": name, "attributes": attributes, "consumesCounters": draws(place * size, size)})
        }));
    }
    devices
}

async fn mig_devices_come_from_one_card_and_leave_the_other_whole(cluster: &Cluster) -> Result<()> {
    cluster.api.create(NODES, &node("mig", 0)).await?;
    add_class(cluster, "mig.nvidia.com", GPU_DRIVER, "type == 'mig'").await?;
    let sets = [0, 1]
        .map(|card| json!({"name": format!("gpu-{card}-counter-set"), "counters": memory_slices(0, 8)}));
    let cards = [0, 1].map(|card| json!({"devices": dynamic_mig_card(card)}));
    publish(cluster, "mig", GPU_DRIVER, [json!({"sharedCounters": sets})].into_iter().chain(cards).collect())
        .await?;

    let request = |(n, profile)| {
        let selectors = cel(&[&format!("device.attributes['{GPU_DRIVER}'].profile == '{profile}'")]);
        json!({"name": format!("mig-{n}"), "exactly": {"deviceClassName": "mig.nvidia.com", "selectors": selectors}})
    };
    let requests =
        Vec::from_iter(["1g.10gb", "1g.10gb", "2g.20gb", "3g.40gb"].into_iter().enumerate().map(request));
    let constraints = json!([{"matchAttribute": format!("{GPU_DRIVER}/parentUUID")}]);
    let claiming =
        template(cluster, "mig", json!({"requests": requests, "constraints": constraints})).await?;
    cluster.submit(&with(pod("divided", "", 0), claiming)).await?;
    assert_eq!(
        Vec::from_iter(devices_of(cluster, "divided").await?),
        ["gpu-0-mig-1g10gb-0", "gpu-0-mig-1g10gb-1", "gpu-0-mig-2g20gb-2", "gpu-0-mig-3g40gb-4"]
    );
    let mut nodes = muster_command(&["nodes", "-o", "json"]);
    nodes.env("KUBECONFIG", cluster.plane.kubeconfig());
    let gpus = serde_json::from_str::<Value>(&succeed(nodes).await?)?["nodes"][0]["gpus"].take();
    let figures = json!({"total": 2.0, "used": 1.0, "held": 0.0, "reserved": 0.0, "booked": 0.0, "unusable": 0.0, "free": 1.0});
    assert_eq!(gpus, json!({GPU: figures}));
    cluster.submit(&on("mig", pod("whole", "", 1))).await?;
    assert_eq!(Vec::from_iter(devices_of(cluster, "whole").await?), ["gpu-1"]);
    cluster.submit(&on("mig", pod("no-card", "", 1))).await?;
    cluster.pod_waits("no-card", "Unschedulable").await.map(drop)
}

async fn shares_run_out_by_their_count(cluster: &Cluster) -> Result<()> {
    cluster.api.create(NODES, &node("shared", 0)).await?;
    let capacity = json!({
        "memory": {"value": "80Gi", "requestPolicy": {"default": "0", "validRange": {"min": "0", "step": "1Mi"}}},
        "shares": {"value": "3", "requestPolicy": {"default": "1", "validRange": {"min": "1", "step": "1"}}},
    });
    let device = json!({"name": "gpu-0", "attributes": {"type": {"string": "gpu"}}, "allowMultipleAllocations": true, "capacity": capacity});
    publish(cluster, "shared", GPU_DRIVER, vec![json!({"devices": [device]})]).await?;
    let request = json!({"deviceClassName": GPU_DRIVER, "capacity": {"requests": {"shares": 1}}});
    let claiming =
        template(cluster, "share", json!({"requests": [{"name": "gpu", "exactly": request}]})).await?;
    cluster.gang_with("servers", json!({"minMember": 3}), 3, |pod| with(pod, claiming.clone()), 0).await?;
    assert_eq!(cluster.bound("servers", 3).await?, ["shared"; 3]);
    cluster.submit(&with(pod("no-share", "", 0), claiming)).await?;
    cluster.pod_waits("no-share", "Unschedulable").await.map(drop)
}

async fn a_compute_domain_takes_one_channel_on_each_node_of_a_clique(cluster: &Cluster) -> Result<()> {
    let class = "compute-domain-default-channel.nvidia.com";
    add_class(cluster, class, DOMAIN_DRIVER, "type == 'channel'").await?;
    for (name, clique) in [("a1", "a"), ("b1", "b"), ("b2", "b")] {
        cluster
            .api
            .create(NODES, &with(node(name, 0), json!({"metadata": {"labels": {CLIQUE: clique}}})))
            .await?;
        cluster.api.apply(&gpu_slice(name, 4)).await?;
        let device = |kind| json!({"name": format!("{kind}-0"), "attributes": {"type": {"string": kind}, "id": {"int": 0}}});
        publish(
            cluster,
            name,
            DOMAIN_DRIVER,
            vec![json!({"devices": [device("channel"), device("daemon")]})],
        )
        .await?;
    }
    let config = json!({"requests": ["channel"], "opaque": {"driver": DOMAIN_DRIVER, "parameters": {"domainID": "one"}}});
    let requests = json!([{"name": "channel", "exactly": {"deviceClassName": class}}]);
    let claiming = template(cluster, "channel", json!({"requests": requests, "config": [config]})).await?;
    // One node has the GPUs for both pods, and a channel for only one.
    let spec = json!({"minMember": 2, "topology": {"required": [CLIQUE]}});
    cluster.gang_with("ring", spec, 2, |pod| with(pod, claiming.clone()), 2).await?;
    assert_eq!(
        BTreeSet::from_iter(cluster.bound("ring", 2).await?),
        BTreeSet::from(["b1".into(), "b2".into()])
    );
    for pod in cluster.members("ring").await? {
        assert_eq!(
            Vec::from_iter(devices_of(cluster, name_of(&pod)).await?),
            ["channel-0", "gpu-0", "gpu-1"]
        );
    }
    Ok(())
}
