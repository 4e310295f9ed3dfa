//! `helm install` with nothing simulated: a real image, kubelet, containerd and Prometheus.
//!
//! It needs root and the Debian packages that `.ci/run` installs. All of it runs in network, mount
//! and process namespaces of its own, so no traffic leaves and nothing outlives the test.

mod images;
mod node;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use muster_local::objects::{self, GPU, POD_GROUPS, PODS, QUEUES};
use muster_local::{ControlPlane, Process, Tool, Tools, wait_for};
use serde_json::{Value, json};

const TEST: &str = "the_chart_runs_real_gangs_through_failover_upgrade_and_removal";
/// Set inside the namespaces, to the folder that holds the images.
const INSIDE: &str = "MUSTER_TEST_IMAGES";
const MUSTER_PODS: &str = "/api/v1/namespaces/muster-system/pods";
const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/muster-system/leases/muster";

#[tokio::test]
async fn the_chart_runs_real_gangs_through_failover_upgrade_and_removal() -> Result<()> {
    if let Some(images) = std::env::var_os(INSIDE) {
        return story(Path::new(&images)).await;
    }
    ensure!(rustix::process::geteuid().is_root(), "this test starts a kubelet, so it must run as root");
    // There is no network inside.
    for tool in
        [Tool::Etcd, Tool::ApiServer, Tool::ControllerManager, Tool::Scheduler, Tool::Kubelet, Tool::Helm]
    {
        Tools::from_env()?.path(tool).await?;
    }
    let images = tempfile::tempdir()?;
    images::build(images.path())?;

    let mut inside = Command::new("unshare");
    inside.args(["--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]);
    // The shell is process 1 there, and reaps the orphans that containerd leaves to it.
    inside.args(["sh", "-c", r#""$@"; exit $?"#, "sh"]).arg(std::env::current_exe()?).args([
        TEST,
        "--exact",
        "--nocapture",
    ]);
    ensure!(inside.env(INSIDE, images.path()).status()?.success(), "the test failed inside its namespaces");
    Ok(())
}

async fn story(images: &Path) -> Result<()> {
    let (plane, _node) = node::start(images).await?;
    let api = &plane.api;
    let chart = images.join(concat!("muster-", env!("CARGO_PKG_VERSION"), ".tgz"));
    run(plane
        .command(Tool::Helm)
        .await?
        .arg("package")
        .arg(repository("charts/muster"))
        .arg("--destination")
        .arg(images))?;
    let helm = async |verb: &str, more: &[&str]| {
        let mut helm = plane.command(Tool::Helm).await?;
        helm.args([verb, "muster", "--namespace=muster-system", "--wait", "--timeout=3m"]).args(more);
        match run(&mut helm) {
            Ok(_) => Ok(()),
            Err(error) => Err(error.context(json!(
                api.list(MUSTER_PODS).await?.iter().map(|pod| &pod["status"]).collect::<Vec<_>>()
            ))),
        }
    };
    let (chart, image) = (
        chart.to_str().context("not UTF-8")?,
        "--set=image.repository=localhost/muster,image.pullPolicy=Never",
    );
    helm("install", &[chart, image, "--create-namespace"]).await?;

    api.create(QUEUES, &objects::queue("team", json!({"quota": {GPU: 100}}))).await?;
    submit(&plane, "meets", 3, 1).await?;
    passes_barrier(&plane, "meets").await?;
    submit(&plane, "too-big", 3, 2).await?;
    shows(&plane, "too-big", "reason", "InsufficientCapacity").await?;
    is_scraped(&plane).await?;

    let old_leader = leader(&plane).await?;
    api.delete(&format!("{MUSTER_PODS}/{old_leader}")).await?;
    eventually("a new leader", async || {
        ensure!(leader(&plane).await? != old_leader);
        Ok(())
    })
    .await?;
    submit(&plane, "after-failover", 2, 0).await?;
    passes_barrier(&plane, "after-failover").await?;

    let before = snapshot(&plane).await?;
    helm("upgrade", &[chart, image, "--set=logFormat=json"]).await?;
    assert_eq!(snapshot(&plane).await?, before);
    submit(&plane, "after-upgrade", 2, 0).await?;
    passes_barrier(&plane, "after-upgrade").await?;

    let before = snapshot(&plane).await?;
    helm("uninstall", &[]).await?;
    eventually("Muster's pods to go", async || {
        ensure!(api.list(MUSTER_PODS).await?.is_empty());
        Ok(())
    })
    .await?;
    assert_eq!(snapshot(&plane).await?, before);
    let started: Vec<_> = std::fs::read_dir(plane.file("barrier-too-big"))?.collect();
    assert!(started.is_empty(), "a container of the gang that does not fit has run");
    Ok(())
}

/// Pods that each leave a file in a shared folder, and become Ready only when all the files are there.
async fn submit(plane: &ControlPlane, name: &str, size: u32, gpus: u32) -> Result<()> {
    let folder = plane.file(&format!("barrier-{name}"));
    std::fs::create_dir(&folder)?;
    plane
        .api
        .create(POD_GROUPS, &objects::pod_group(name, json!({"minMember": size, "queue": "team"})))
        .await?;
    let script = format!(
        "touch /barrier/$HOSTNAME; until [ $(ls /barrier | wc -l) = {size} ]; do sleep 1; done; touch /passed; sleep 9999"
    );
    let member = |n| {
        let mut pod = objects::pod(&format!("{name}-{n}"), name, gpus);
        pod["spec"]["volumes"] = json!([{"name": "barrier", "hostPath": {"path": folder}}]);
        let container = &mut pod["spec"]["containers"][0];
        container["image"] = images::BUSYBOX.into();
        container["command"] = json!(["sh", "-c", script]);
        container["volumeMounts"] = json!([{"name": "barrier", "mountPath": "/barrier"}]);
        container["readinessProbe"] =
            json!({"exec": {"command": ["ls", "/passed"]}, "periodSeconds": 2, "timeoutSeconds": 30});
        pod
    };
    plane.api.create_all(PODS, (0..size).map(member)).await
}

async fn passes_barrier(plane: &ControlPlane, group: &str) -> Result<()> {
    let size = plane.api.get(&format!("{POD_GROUPS}/{group}")).await?["spec"]["minMember"].take();
    shows(plane, group, "ready", size).await
}

async fn shows(plane: &ControlPlane, group: &str, field: &str, value: impl Into<Value>) -> Result<()> {
    let value = value.into();
    eventually(&format!("{group} to show {field} {value}"), async || {
        let status = plane.api.get(&format!("{POD_GROUPS}/{group}")).await?["status"].take();
        ensure!(status[field] == value, "it shows {status}");
        Ok(())
    })
    .await
}

async fn leader(plane: &ControlPlane) -> Result<String> {
    let lease = plane.api.get(LEASE).await?;
    Ok(lease["spec"]["holderIdentity"]
        .as_str()
        .and_then(|id| id.split_once('_'))
        .context("nobody leads")?
        .0
        .into())
}

/// Prometheus finds the pods as a ServiceMonitor would: by the Service's selector and the port's name.
async fn is_scraped(plane: &ControlPlane) -> Result<()> {
    let service =
        plane.api.get("/api/v1/namespaces/muster-system/services/muster-metrics").await?["spec"].take();
    let selector = service["selector"].as_object().context("no selector")?;
    let selector: Vec<_> = selector
        .iter()
        .map(|(key, value)| format!("{key}%3D{}", value.as_str().unwrap_or_default()))
        .collect();
    let target = |pod: &Value| {
        let ports = pod["spec"]["containers"][0]["ports"].as_array()?;
        let port = ports.iter().find(|port| port["name"] == service["ports"][0]["targetPort"])?;
        Some(format!("{}:{}", pod["status"]["podIP"].as_str()?, port["containerPort"]))
    };
    let pods = plane.api.list(&format!("{MUSTER_PODS}?labelSelector={}", selector.join(","))).await?;
    let targets: Vec<_> = pods.iter().filter_map(target).collect();
    let job =
        json!({"job_name": "muster", "scrape_interval": "1s", "static_configs": [{"targets": targets}]});
    std::fs::write(plane.file("prometheus.yaml"), json!({"scrape_configs": [job]}).to_string())?;

    let mut prometheus = Command::new("prometheus");
    prometheus.current_dir(plane.file("")).args([
        "--config.file=prometheus.yaml",
        "--storage.tsdb.path=tsdb",
        "--web.listen-address=127.0.0.1:9090",
    ]);
    let _prometheus = Process::spawn(&mut prometheus, &plane.file("prometheus.log"))?;
    for (query, expected) in [
        ("sum(up)", 2),
        ("sum(muster_leader)", 1),
        (r#"sum(muster_queue_used{queue="team",resource="nvidia.com/gpu"})"#, 3),
        (r#"sum(muster_groups{queue="team",phase="Pending"})"#, 1),
    ] {
        eventually(query, async || {
            let answer =
                run(Command::new("promtool").args(["query", "instant", "http://127.0.0.1:9090", query]))?;
            ensure!(answer.contains(&format!("=> {expected} @")), "{answer}");
            Ok(())
        })
        .await?;
    }
    Ok(())
}

/// All that a change to Muster's own installation must leave as it is.
async fn snapshot(plane: &ControlPlane) -> Result<Vec<Value>> {
    let mut all = Vec::new();
    for path in [PODS, POD_GROUPS, QUEUES] {
        for object in plane.api.list(path).await? {
            let status = &object["status"];
            all.push(json!([
                object["metadata"]["uid"],
                object["spec"],
                status["phase"],
                status["run"],
                status["containerStatuses"]
            ]));
        }
    }
    Ok(all)
}

fn repository(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

async fn eventually<T>(what: &str, check: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    wait_for(what, Duration::from_secs(120), check).await
}

fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command
        .output()
        .with_context(|| format!("cannot run {program}; .ci/run lists the packages to install"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}
