//! What Muster writes for partitions, shares, admin access and binding conditions, and reads back after a restart.

use crate::harness::*;

const CLAIMS: &str = "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims";

#[tokio::test]
async fn devices_are_divided_shared_watched_and_prepared() -> Result<()> {
    let (cluster, muster) = Cluster::scheduling(&[0]).await?;
    if !cluster.serves(Feature::DividedDevices).await? {
        return Ok(());
    }
    a_card_is_given_out_in_halves(&cluster).await?;
    shares_are_rounded_and_written(&cluster).await?;
    an_admin_looks_at_a_device_that_is_taken(&cluster).await?;
    a_pod_is_bound_once_its_driver_is_ready(&cluster).await?;

    let _muster = cluster.restart(muster).await?;
    submit(&cluster, "third", "shared", memory("30Gi")).await?;
    submit(&cluster, "rest", "shared", memory("16Gi")).await?;
    cluster.node_of_pod("rest").await?;
    cluster.pod_waits("third", "Unschedulable").await.map(drop)
}

/// A class, and a pool on n1 of the same name, with a slice for each of these specs.
async fn publish(cluster: &Cluster, class: &str, specs: &[Value]) -> Result<()> {
    let driver = format!("{class}.example.com");
    let selectors = cel(&[&format!("device.driver == '{driver}'")]);
    cluster.api.apply(&device_object("DeviceClass", class, json!({"selectors": selectors}))).await?;
    let pool = json!({"name": class, "generation": 1, "resourceSliceCount": specs.len()});
    for (n, spec) in specs.iter().enumerate() {
        let spec = with(spec.clone(), json!({"driver": driver, "pool": pool, "nodeName": "n1"}));
        cluster.api.apply(&device_object("ResourceSlice", &format!("{class}-{n}"), spec)).await?;
    }
    Ok(())
}

/// A pod, and a claim of the same name for one device.
async fn submit(cluster: &Cluster, name: &str, class: &str, request: Value) -> Result<()> {
    let request = json!({"name": "gpu", "exactly": with(request, json!({"deviceClassName": class}))});
    cluster
        .submit(&device_object("ResourceClaim", name, json!({"devices": {"requests": [request]}})))
        .await?;
    let claims = json!({"spec": {"resourceClaims": [{"name": "gpu", "resourceClaimName": name}]}});
    cluster.submit(&with(pod(name, "", 0), claims)).await.map(drop)
}

fn memory(amount: &str) -> Value {
    json!({"capacity": {"requests": {"memory": amount}}})
}

async fn allocation_of(cluster: &Cluster, claim: &str) -> Result<Value> {
    Ok(cluster.api.get(&format!("{CLAIMS}/{claim}")).await?["status"]["allocation"].take())
}

/// The device that the pod has, once it is bound.
async fn result_of(cluster: &Cluster, pod: &str) -> Result<Value> {
    cluster.node_of_pod(pod).await?;
    Ok(allocation_of(cluster, pod).await?["devices"]["results"][0].take())
}

async fn a_card_is_given_out_in_halves(cluster: &Cluster) -> Result<()> {
    let counters = |size: &str| json!({"memory": {"value": size}});
    let device = |(name, size)| json!({"name": name, "capacity": counters(size), "consumesCounters": [{"counterSet": "card", "counters": counters(size)}]});
    let devices = [("left", "40Gi"), ("right", "40Gi"), ("whole", "80Gi")].map(device);
    let sets = json!({"sharedCounters": [{"name": "card", "counters": counters("80Gi")}]});
    publish(cluster, "mig", &[sets, json!({"devices": devices})]).await?;
    submit(cluster, "half", "mig", memory("40Gi")).await?;
    assert_eq!(result_of(cluster, "half").await?["device"], "left");
    submit(cluster, "whole", "mig", memory("80Gi")).await?;
    assert_mentions(cluster.pod_waits("whole", "Unschedulable").await?, &["no free devices"]);
    Ok(())
}

async fn shares_are_rounded_and_written(cluster: &Cluster) -> Result<()> {
    let policy = json!({"default": "8Gi", "validRange": {"min": "8Gi", "step": "8Gi"}});
    let capacity = json!({"memory": {"value": "80Gi", "requestPolicy": policy}, "cores": {"value": "1", "requestPolicy": {"default": "100m"}}});
    let device = json!({"name": "gpu", "allowMultipleAllocations": true, "capacity": capacity});
    publish(cluster, "shared", &[json!({"devices": [device]})]).await?;
    for name in ["first", "second"] {
        submit(cluster, name, "shared", memory("30Gi")).await?;
    }
    let (first, second) = (result_of(cluster, "first").await?, result_of(cluster, "second").await?);
    assert_eq!(first["consumedCapacity"], json!({"memory": "32Gi", "cores": "100m"}));
    assert!(first["shareID"].is_string() && first["shareID"] != second["shareID"], "{first} {second}");
    Ok(())
}

async fn an_admin_looks_at_a_device_that_is_taken(cluster: &Cluster) -> Result<()> {
    publish(cluster, "plain", &[json!({"devices": [{"name": "only"}]})]).await?;
    submit(cluster, "user", "plain", json!({})).await?;
    cluster.node_of_pod("user").await?;
    let label = json!({"metadata": {"labels": {"resource.kubernetes.io/admin-access": "true"}}});
    cluster.api.patch("/api/v1/namespaces/default", &label).await?;
    submit(cluster, "monitor", "plain", json!({"adminAccess": true})).await?;
    let result = result_of(cluster, "monitor").await?;
    assert_eq!((&result["device"], &result["adminAccess"]), (&json!("only"), &json!(true)));
    Ok(())
}

async fn a_pod_is_bound_once_its_driver_is_ready(cluster: &Cluster) -> Result<()> {
    let device = json!({"name": "far", "bindsToNode": true, "bindingConditions": ["Attached"], "bindingFailureConditions": ["Broken"]});
    publish(cluster, "remote", &[json!({"devices": [device]})]).await?;
    submit(cluster, "patient", "remote", json!({})).await?;
    let status = format!("{CLAIMS}/patient/status");
    for kind in ["Broken", "Attached"] {
        // After the failure the claim loses its allocation, and with it the driver's report.
        eventually("the claim waits for its driver", async || {
            let (message, claim) =
                (cluster.pod_waits("patient", "WaitingForDevices").await?, cluster.api.get(&status).await?);
            let is_fresh = claim["status"]["devices"].is_null()
                && claim["status"]["allocation"]["allocationTimestamp"].is_string();
            ensure!(
                is_fresh && message.contains("waits for its driver to report the condition Attached"),
                "{message} {claim}"
            );
            Ok(())
        })
        .await?;
        let condition = json!({"type": kind, "status": "True", "reason": kind, "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"});
        let report = json!({"driver": "remote.example.com", "pool": "remote", "device": "far", "conditions": [condition]});
        cluster.api.patch(&status, &json!({"status": {"devices": [report]}})).await?;
    }
    assert_eq!(result_of(cluster, "patient").await?["bindingFailureConditions"], json!(["Broken"]));
    Ok(())
}
