//! The nodes that kube-scheduler allows a pod. It offers an extender those that pass all its filters;
//! ours notes them and rejects them all, so no pod is bound and no case changes another.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use muster_local::{Process, Tool};
use tokio::task::JoinSet;

use super::scene::Scene;
use super::stage::{collection_of, for_each, path_of};
use super::{NodeSet, devices, newer_rules, scene, storage};
use crate::harness::*;

/// Keeps the waiting pods from kube-scheduler until it knows the whole cluster.
pub const GATE: &str = "example.com/not-yet";
/// It has no labels, so no other pod can close it to a canary.
pub const BARE_NODE: &str = "bare";
/// The namespace and name of the canary's claims. They sort after all others.
const LAST: (&str, &str) = ("red", "zz");

pub struct Verdict {
    pub nodes: NodeSet,
    reasons: String,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kube-scheduler allows {:?}: {}", self.nodes, self.reasons)
    }
}

/// The node that a canary is offered, and the volume that it mounts.
pub fn canary_objects() -> [Value; 3] {
    let node =
        json!({"kind": "Node", "metadata": {"name": BARE_NODE}, "status": {"allocatable": {"pods": 1}}});
    let [claim, volume] = storage::bound(LAST.0, LAST.1, storage::PLAIN_DRIVER, "ReadWriteMany");
    [node, claim, volume]
}

/// The device that a canary claims.
pub fn canary_devices() -> [Value; 3] {
    let (namespace, name) = LAST;
    let class = json!({"selectors": cel(&["device.driver == 'canary.example.com'"])});
    let request = json!({"name": "only", "exactly": {"deviceClassName": name}});
    [
        resource_slice(
            name,
            "canary.example.com",
            json!({"nodeName": BARE_NODE}),
            vec![json!({"name": name})],
        ),
        device_object("DeviceClass", name, class),
        devices::claim(namespace, name, json!({"requests": [request]})),
    ]
}

/// Each scene gets a new one, whose caches hold nothing of the last.
pub struct KubeScheduler<'a> {
    cluster: &'a Cluster,
    offers: Arc<Mutex<BTreeMap<String, NodeSet>>>,
    canary_spec: Value,
    canaries: u32,
    process: Process,
    _extender: JoinSet<std::io::Result<()>>,
}

impl<'a> KubeScheduler<'a> {
    pub async fn start(cluster: &'a Cluster, scene: &Scene) -> Result<Self> {
        let offers = Arc::new(Mutex::new(BTreeMap::new()));
        let noted = offers.clone();
        let filter = async move |body: String| {
            let mut call: Value = serde_json::from_str(&body).unwrap();
            let nodes = serde_json::from_value(call["NodeNames"].take()).unwrap();
            noted.lock().unwrap().insert(name_of(&call["Pod"]).to_owned(), nodes);
            json!({"NodeNames": []}).to_string()
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let mut extender = JoinSet::new();
        extender.spawn(axum::serve(listener, axum::Router::new().fallback(filter)).into_future());

        let plane = &cluster.plane;
        let config = json!({
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": plane.kubeconfig(), "qps": 10_000, "burst": 10_000},
            "leaderElection": {"leaderElect": false},
            "percentageOfNodesToScore": 100,
            "profiles": [{"schedulerName": "muster", "plugins": {"postFilter": {"disabled": [{"name": "*"}]}}}],
            "extenders": [{"urlPrefix": url, "filterVerb": "filter", "nodeCacheCapable": true, "httpTimeout": "120s"}],
        });
        std::fs::write(plane.file("scheduler.json"), config.to_string())?;
        let mut command = plane.command(Tool::Scheduler).await?;
        command.arg("--secure-port=0").arg("--config").arg(plane.file("scheduler.json"));
        command.args(scene.offers.newer_rules.then_some(newer_rules::GATES));
        let process = Process::spawn(&mut command, &plane.file("kube-scheduler.log"))?;
        let claims = scene.offers.devices.then(|| [devices::use_of(LAST.1)]);
        let canary_spec = json!({"volumes": [storage::mount(LAST.1)], "resourceClaims": claims});
        Ok(Self { cluster, offers, canary_spec, canaries: 0, process, _extender: extender })
    }

    /// The verdicts, by the pod's name.
    pub async fn judge(mut self, pods: &[Value]) -> Result<BTreeMap<String, Verdict>> {
        let api = &self.cluster.api;
        // It starts once its caches are full, but for those of claims, volumes and devices. They fill in the
        // order of names, so they are full when a canary passes.
        self.pass_canary().await?;
        for_each(pods, async |pod| {
            let own_gates = json!({"spec": {"schedulingGates": pod["spec"]["schedulingGates"]}});
            api.patch(&path_of(pod), &own_gates).await.map(drop)
        })
        .await?;
        // It takes pods one by one, oldest first. So it has now tried all that it is going to.
        self.pass_canary().await?;

        let unbound = eventually("kube-scheduler to give its reasons", async || {
            let unbound =
                api.list("/api/v1/pods?fieldSelector=spec.nodeName%3D,spec.schedulerName%3Dmuster").await?;
            for pod in unbound.iter().filter(|pod| pod["spec"]["schedulingGates"].is_null()) {
                assert_same(&condition(&pod["status"], "PodScheduled")["reason"], &json!("Unschedulable"))
                    .with_context(|| pod.to_string())?;
            }
            Ok(unbound)
        });
        let verdict = |pod: Value| {
            let nodes = self.offers.lock().unwrap().remove(name_of(&pod)).unwrap_or_default();
            let reasons = condition(&pod["status"], "PodScheduled")["message"].to_string();
            (name_of(&pod).to_owned(), Verdict { nodes, reasons })
        };
        Ok(unbound.await?.into_iter().map(verdict).collect())
    }

    /// Sends new pods that use the last claims, until one is offered a node.
    async fn pass_canary(&mut self) -> Result<()> {
        let api = &self.cluster.api;
        eventually("a canary to pass", async || {
            self.process.check_alive()?;
            self.canaries += 1;
            let name = format!("canary{}", self.canaries);
            let pod = with(scene::plain_pod(LAST.0, &name), json!({"spec": self.canary_spec}));
            api.create(&collection_of(&pod), &pod).await?;
            eventually("kube-scheduler to try a canary", async || {
                self.process.check_alive()?;
                ensure!(condition(&api.get(&path_of(&pod)).await?["status"], "PodScheduled").is_object());
                Ok(())
            })
            .await?;
            ensure!(self.offers.lock().unwrap().contains_key(&name), "{name} was offered no node");
            Ok(())
        })
        .await
    }
}
