//! `nvidia.com/gpu` on nodes that have it only as DRA devices, with Kubernetes' own controllers and the chart's token.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::writes_with;
use crate::harness::*;

const CLAIMS: &str = "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims";

/// Two nodes of eight devices, and the class as NVIDIA's driver installs it. `None` on a version that is too old.
async fn cluster() -> Result<Option<Cluster>> {
    let mut cluster = Cluster::with_nodes(&[0, 0]).await?;
    if !cluster.serves(Feature::ExtendedResources).await? {
        return Ok(None);
    }
    cluster.plane.start_controller_manager().await?;
    for object in [gpu_class(), gpu_slice("n1", 8), gpu_slice("n2", 8)] {
        cluster.api.apply(&object).await?;
    }
    Ok(Some(cluster))
}

/// An Indexed Job of two pods, each of which asks for a whole node. Its group is `job-NAME`.
fn indexed_job(name: &str, queue: &str) -> Value {
    let job = with(
        job(name, 2, 2, 8),
        json!({"spec": {"completionMode": "Indexed", "template": {"metadata": null}}}),
    );
    with(job, json!({"metadata": {"labels": {"muster.dev/queue": queue}}}))
}

async fn pods_of(cluster: &Cluster, job: &str) -> Result<Vec<Value>> {
    cluster.api.list(&format!("{PODS}?labelSelector=job-name%3D{job}")).await
}

async fn no_claim_is_left(cluster: &Cluster) -> Result<()> {
    eventually("every claim to be gone", async || {
        assert_same(json!(cluster.api.list(CLAIMS).await?), json!([]))
    })
    .await
}

/// Waits until the Job is bound, and checks that each pod has what a kubelet needs to start it.
async fn has_its_devices(cluster: &Cluster, job: &str) -> Result<Vec<Value>> {
    cluster.status(&format!("job-{job}"), json!({"bound": 2})).await?;
    let pods = pods_of(cluster, job).await?;
    for pod in &pods {
        let named = &pod["status"]["extendedResourceClaimStatus"];
        let claim = cluster
            .api
            .get(&format!("{CLAIMS}/{}", named["resourceClaimName"].as_str().context("no claim")?))
            .await?;
        let request = &claim["spec"]["devices"]["requests"][0]["name"];
        let container = &pod["spec"]["containers"][0]["name"];
        assert_eq!(
            named["requestMappings"],
            json!([{"containerName": container, "resourceName": GPU, "requestName": request}])
        );
        assert_eq!(claim["status"]["reservedFor"][0]["uid"], pod["metadata"]["uid"]);
        let results =
            claim["status"]["allocation"]["devices"]["results"].as_array().context("no allocation")?;
        let is_right = |it: &&Value| it["request"] == *request && it["pool"] == pod["spec"]["nodeName"];
        assert_eq!(results.iter().filter(is_right).count(), 8, "{claim}");
    }
    Ok(pods)
}

async fn finish(cluster: &Cluster, pods: &[Value]) -> Result<()> {
    for pod in pods {
        cluster.set_phase(name_of(pod), "Succeeded").await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_job_starts_whole_waits_on_quota_reclaims_and_gives_every_device_back() -> Result<()> {
    let Some(cluster) = cluster().await? else { return Ok(()) };
    let _muster = cluster.start_muster().await?;
    let queues = [
        queue("guest", json!({"quota": {GPU: 8}, "reclaimable": true})),
        queue("owner", json!({"guaranteed": {GPU: 16}})),
    ];
    cluster.api.create_all(QUEUES, queues).await?;
    cluster.submit(&indexed_job("loan", "guest")).await?;
    assert_mentions(cluster.waits("job-loan", "QuotaExceeded").await?, &["16 nvidia.com/gpu"]);
    no_claim_is_left(&cluster).await?;

    cluster.api.patch(&format!("{QUEUES}/guest"), &json!({"spec": {"quota": null}})).await?;
    let borrowers = has_its_devices(&cluster, "loan").await?;
    let used = cluster.queue_status("guest", json!({"borrowed": {GPU: "16"}})).await?["used"].take();
    assert_eq!(used[format!("{GPU_DRIVER}.deviceclass.resource.k8s.io/devices")], "16", "{used}");
    let writes = writes_with(&cluster, &format!("create pods/binding {}", name_of(&borrowers[0]))).await?;
    let last_claim = writes.iter().rposition(|it| it.contains("resourceclaims"));
    assert!(last_claim < writes.iter().position(|it| it.starts_with("create pods/binding")), "{writes:#?}");

    cluster.submit(&indexed_job("owed", "owner")).await?;
    for pod in &borrowers {
        cluster.evicted(name_of(pod), "Reclaimed").await?;
    }
    cluster
        .api
        .delete_with(
            "/apis/batch/v1/namespaces/default/jobs/loan",
            &json!({"propagationPolicy": "Background"}),
        )
        .await?;
    for pod in &borrowers {
        cluster.reap(name_of(pod)).await?;
    }
    finish(&cluster, &has_its_devices(&cluster, "owed").await?).await?;
    no_claim_is_left(&cluster).await
}

#[tokio::test]
async fn a_leader_that_is_killed_after_any_write_leaks_no_claim() -> Result<()> {
    let Some(cluster) = cluster().await? else { return Ok(()) };
    let proxy = Proxy::start(&cluster).await?;
    let cordon = async |is_on: bool| {
        cluster.api.patch(&format!("{NODES}/n2"), &json!({"spec": {"unschedulable": is_on}})).await
    };
    // Each of the two pods takes three writes before the first Binding: its claim, the allocation, and its status.
    for allowed in 1..=6 {
        let (name, seen) = (format!("cut-{allowed}"), Arc::new(AtomicUsize::new(0)));
        let counted = seen.clone();
        proxy.set(move |method, path| {
            let is_of_admission =
                method != "GET" && (path.contains("/resourceclaims") || path.contains("/pods/"));
            match is_of_admission && counted.fetch_add(1, Ordering::SeqCst) >= allowed {
                true => Fault::Reject(503),
                false => Fault::None,
            }
        });
        cluster.submit(&indexed_job(&name, "default")).await?;
        eventually("the Job's pods", async || assert_same(pods_of(&cluster, &name).await?.len(), 2)).await?;
        let muster = cluster.spawn_muster(&proxy.kubeconfig, &[]).await?;
        eventually("a write to be cut off", async || {
            assert_same(seen.load(Ordering::SeqCst) > allowed, true)
        })
        .await?;
        cluster.kill(muster).await?;

        cordon(true).await?;
        let muster = cluster.start_muster().await?;
        cluster.waits(&format!("job-{name}"), "InsufficientCapacity").await?;
        no_claim_is_left(&cluster).await?;
        cordon(false).await?;
        finish(&cluster, &has_its_devices(&cluster, &name).await?).await?;
        no_claim_is_left(&cluster).await?;
        cluster.kill(muster).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_failed_try_ties_a_pod_to_devices_only_if_its_binding_failed() -> Result<()> {
    let Some(cluster) = cluster().await? else { return Ok(()) };
    let proxy = Proxy::start(&cluster).await?;
    proxy.set(|_, path| {
        match path.contains("/pods/tied/binding")
            || path.contains("/resourceclaims/free-") && path.contains("/status")
        {
            true => Fault::Reject(403),
            false => Fault::None,
        }
    });
    let muster = cluster.spawn_muster(&proxy.kubeconfig, &[]).await?;
    for name in ["tied", "free"] {
        cluster.submit(&pod(name, "", 8)).await?;
        cluster.pod_waits(name, "BindRefused").await?;
    }
    cluster.kill(muster).await?;
    for node in ["n1", "n2"] {
        cluster.api.delete(&format!("{NODES}/{node}")).await?;
    }
    cluster.api.create(NODES, &node("plugin", 16)).await?;
    let _muster = cluster.start_muster().await?;
    assert_eq!(cluster.node_of_pod("free").await?, "plugin");
    eventually("the pod to name the cause", async || {
        let message = cluster.pod_waits("tied", "Unschedulable").await?;
        ensure!(message.contains("an earlier try has tied"), "{message}");
        Ok(())
    })
    .await?;
    no_claim_is_left(&cluster).await
}
