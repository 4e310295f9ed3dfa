//! A one-node cluster with a real kubelet. Call it only inside the test's own namespaces.

use std::fs;
use std::net::Ipv4Addr;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use muster_local::objects::{GPU, NODES};
use muster_local::{ControlPlane, Process, Settings, Tool};
use serde_json::json;

use crate::{eventually, images, run};

/// The API is served on the first address of the service range, where pods look for it, so there is
/// no need for kube-proxy.
const PREPARE: &str = "
    mount --make-rshared /
    for folder in /run /var/log /var/lib; do mount -t tmpfs tmpfs $folder; done
    ip link set lo up
    ip link add pods type bridge
    ip address add 10.96.0.1/24 dev pods
    ip link set pods up";

/// The node has 4 GPUs, which exist only in its status.
pub async fn start(images: &Path) -> Result<(ControlPlane, [Process; 3])> {
    run(Command::new("sh").args(["-ec", PREPARE]))?;
    let settings = Settings {
        address: Some((Ipv4Addr::new(10, 96, 0, 1), 443)),
        service_accounts: true,
        ..Settings::default()
    };
    let mut plane = ControlPlane::start(settings).await?;
    plane.start_controller_manager().await?;
    let mut scheduler = plane.command(Tool::Scheduler).await?;
    let scheduler = Process::spawn(
        scheduler.args(["--leader-elect=false", "--secure-port=0"]),
        &plane.file("scheduler.log"),
    )?;
    let containerd = start_containerd(&plane, images).await?;
    let mut kubelet = start_kubelet(&plane).await?;

    let path = format!("{NODES}/node");
    eventually("the node to be Ready", async || {
        kubelet.check_alive()?;
        let status = plane
            .api
            .patch(&format!("{path}/status"), &json!({"status": {"capacity": {GPU: "4"}}}))
            .await?["status"]
            .take();
        let ready = status["conditions"]
            .as_array()
            .into_iter()
            .flatten()
            .any(|it| it["type"] == "Ready" && it["status"] == "True");
        ensure!(ready && status["allocatable"][GPU] == "4", "its status is {status}");
        Ok(())
    })
    .await?;
    Ok((plane, [kubelet, containerd, scheduler]))
}

async fn start_containerd(plane: &ControlPlane, images: &Path) -> Result<Process> {
    let range = json!({"subnet": "10.96.0.0/24", "rangeStart": "10.96.0.100", "gateway": "10.96.0.1"});
    let bridge =
        json!({"type": "bridge", "bridge": "pods", "ipam": {"type": "host-local", "ranges": [[range]]}});
    fs::create_dir("/run/cni-config")?;
    fs::write(
        "/run/cni-config/pods.conflist",
        json!({"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]}).to_string(),
    )?;
    let config = format!(
        r#"version = 2
        disabled_plugins = ["io.containerd.internal.v1.opt"]
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "{}"
        restrict_oom_score_adj = true
        disable_apparmor = true
        disable_hugetlb_controller = true
        containerd.snapshotter = "native"
        cni.bin_dir = "/usr/lib/cni"
        cni.conf_dir = "/run/cni-config""#,
        images::BUSYBOX
    );
    fs::write(plane.file("containerd.toml"), config)?;
    let mut containerd = Process::spawn(
        Command::new("containerd").arg("--config").arg(plane.file("containerd.toml")),
        &plane.file("containerd.log"),
    )?;
    for archive in images::ARCHIVES {
        eventually("containerd to take an image", async || {
            containerd.check_alive()?;
            run(Command::new("ctr")
                .args(["--namespace=k8s.io", "images", "import", "--snapshotter=native"])
                .arg(images.join(archive)))
        })
        .await?;
    }
    Ok(containerd)
}

async fn start_kubelet(plane: &ControlPlane) -> Result<Process> {
    let config = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "cgroupDriver": "cgroupfs",
        "cgroupsPerQOS": false,
        "enforceNodeAllocatable": [],
        "failSwapOn": false,
        "makeIPTablesUtilChains": false,
        "resolvConf": "",
        "volumePluginDir": "/run/volume-plugins",
        "featureGates": {"KubeletInUserNamespace": true},
    });
    fs::write(plane.file("kubelet.json"), config.to_string())?;
    let mut kubelet = plane.command(Tool::Kubelet).await?;
    kubelet
        .args(["--hostname-override=node", "--node-ip=10.96.0.1", "--config"])
        .arg(plane.file("kubelet.json"));
    Process::spawn(&mut kubelet, &plane.file("kubelet.log"))
}
