//! The schedulers under measurement, and how each is set up.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use muster_api::keys::SCHEDULER_NAME;
use muster_local::objects::{self, QUEUES};
use muster_local::{Api, ControlPlane, Process, Tool, wait_for};
use serde_json::json;

use super::NATIVE_GANGS;
use super::job::Protocol;
use super::running::Running;

/// Far above what the API server can answer.
const REQUESTS_PER_SECOND: u32 = 10_000;
/// The share of the nodes that a peer scores. Kubernetes' guide to tuning advises against less.
const PERCENT_SCORED: u32 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Scheduler {
    /// Posts ready-made Bindings, so it shows the API server's limit.
    Blind,
    Muster,
    /// Muster with no usage and no forecasts.
    WithoutAccounting,
    /// An earlier Muster.
    Release,
    /// With Kubernetes' own gangs.
    #[value(name = "kube-scheduler")]
    Kube,
    Volcano,
    Kai,
}

impl Scheduler {
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }

    /// The blind binder is given Muster's groups, and passes over them.
    pub fn protocol(self) -> Protocol {
        match self {
            Self::Blind | Self::Muster | Self::WithoutAccounting | Self::Release => Protocol::Muster,
            Self::Kube => Protocol::Native,
            Self::Volcano => Protocol::Volcano,
            Self::Kai => Protocol::Kai,
        }
    }

    pub fn is_muster(self) -> bool {
        self.protocol() == Protocol::Muster && self != Self::Blind
    }
}

#[derive(clap::Args, Default)]
pub struct Schedulers {
    /// Those to run [default: the benchmark's own choice, and each whose binary is given]
    #[arg(long, value_delimiter = ',')]
    schedulers: Vec<Scheduler>,
    /// How often each runs.
    #[arg(long, default_value_t = 3)]
    pub rounds: usize,
    /// The Muster binary [default: built from this checkout]
    #[arg(long)]
    muster: Option<PathBuf>,
    /// The binary of an earlier Muster.
    #[arg(long)]
    release: Option<PathBuf>,
    /// Volcano's scheduler binary.
    #[arg(long, requires = "volcano_source")]
    volcano: Option<PathBuf>,
    /// The checkout that it was built from, for its CRDs and its chart's configuration.
    #[arg(long)]
    volcano_source: Option<PathBuf>,
    /// KAI's scheduler binary.
    #[arg(long, requires_all = ["kai_binder", "kai_source"])]
    kai: Option<PathBuf>,
    /// Its binder.
    #[arg(long)]
    kai_binder: Option<PathBuf>,
    /// The checkout that they were built from, for its CRDs.
    #[arg(long)]
    kai_source: Option<PathBuf>,
    /// The --schedule-period of Volcano and KAI [default: their own, 1s]
    #[arg(long)]
    period: Option<String>,
}

impl Schedulers {
    pub fn of_muster(muster: Option<PathBuf>) -> Self {
        Self { muster, ..Self::default() }
    }

    /// Builds Muster if need be, and returns those to run. Unless some were named, the `usual` ones come first.
    pub fn prepare(&mut self, usual: &[Scheduler]) -> Result<Vec<Scheduler>> {
        if self.muster.is_none() {
            self.muster = Some(build_muster()?);
        }
        let given = [
            (Scheduler::Release, &self.release),
            (Scheduler::Volcano, &self.volcano),
            (Scheduler::Kai, &self.kai),
        ];
        if self.schedulers.is_empty() {
            let peers = given.iter().filter(|(_, binary)| binary.is_some()).map(|(peer, _)| *peer);
            return Ok(usual.iter().copied().chain(peers).collect());
        }
        for (peer, binary) in given.iter().filter(|(peer, _)| self.schedulers.contains(peer)) {
            ensure!(binary.is_some(), "--schedulers names {0}, so give --{0}", peer.name());
        }
        Ok(self.schedulers.clone())
    }

    /// Installs the protocol's CRDs, and a queue that takes all the GPUs.
    pub async fn install(&self, protocol: Protocol, api: &Api, gpus: usize) -> Result<()> {
        match protocol {
            Protocol::Muster => {
                api.install_crds().await?;
                api.create(QUEUES, &objects::queue("default", json!({"quota": {objects::GPU: gpus}})))
                    .await?;
            }
            Protocol::Volcano => {
                apply_folder(api, &given(&self.volcano_source)?.join("config/crd/volcano/bases")).await?;
                // Volcano's controllers are not run, and it is they that open a queue.
                for (name, spec) in
                    [("root", json!({"weight": 1})), ("default", json!({"weight": 1, "parent": "root"}))]
                {
                    let version = "scheduling.volcano.sh/v1beta1";
                    api.apply(&json!({"apiVersion": version, "kind": "Queue", "metadata": {"name": name}, "spec": spec}))
                        .await?;
                    api.patch(
                        &format!("/apis/{version}/queues/{name}/status"),
                        &json!({"status": {"state": "Open"}}),
                    )
                    .await?;
                }
            }
            Protocol::Kai => {
                apply_folder(api, &given(&self.kai_source)?.join("deployments/kai-scheduler/crds")).await?;
                let unlimited = json!({"quota": -1, "limit": -1, "overQuotaWeight": 1});
                let resources = json!({"cpu": unlimited, "memory": unlimited, "gpu": unlimited});
                for (name, parent) in [("root", ""), ("default", "root")] {
                    let spec = json!({"parentQueue": parent, "resources": resources});
                    api.apply(&json!({"apiVersion": "scheduling.run.ai/v2", "kind": "Queue", "metadata": {"name": name}, "spec": spec})).await?;
                }
            }
            Protocol::Native => {}
        }
        let served = async || api.get(&protocol.pod_groups()).await.map(drop);
        wait_for("the PodGroup CRD", Duration::from_secs(60), served).await
    }

    /// Each answers to Muster's name, so that all get the same pods. Also returns when it started, which is after any download.
    pub async fn start(&self, scheduler: Scheduler, plane: &ControlPlane) -> Result<(Running, Instant)> {
        let name = format!("--scheduler-name={SCHEDULER_NAME}");
        let period = self.period.iter().map(|period| format!("--schedule-period={period}"));
        let commands = match scheduler {
            Scheduler::Blind => bail!("the blind binder cannot run this benchmark"),
            Scheduler::Muster | Scheduler::WithoutAccounting | Scheduler::Release => {
                let binary = if scheduler == Scheduler::Release { &self.release } else { &self.muster };
                let mut command = confined(given(binary)?, plane);
                command.args(["run", "--metrics-addr=127.0.0.1:0"]);
                command.args((scheduler == Scheduler::WithoutAccounting).then_some("--accounting=false"));
                vec![command]
            }
            Scheduler::Kube => vec![kube_scheduler(plane).await?],
            Scheduler::Volcano => {
                let config = "installer/helm/chart/volcano/config/volcano-scheduler.conf";
                let mut command = confined(given(&self.volcano)?, plane);
                command.arg("--kubeconfig").arg(plane.kubeconfig());
                command
                    .arg("--scheduler-conf")
                    .arg(given(&self.volcano_source)?.join(config))
                    .args(period)
                    .args([
                        &name,
                        "--leader-elect=false",
                        "--cache-dumper=false",
                        &format!("--kube-api-qps={REQUESTS_PER_SECOND}"),
                        &format!("--kube-api-burst={REQUESTS_PER_SECOND}"),
                        &format!("--percentage-nodes-to-find={PERCENT_SCORED}"),
                    ]);
                vec![command]
            }
            // The last flag of each is as in KAI's own scale tests.
            Scheduler::Kai => {
                let both =
                    [name, format!("--qps={REQUESTS_PER_SECOND}"), format!("--burst={REQUESTS_PER_SECOND}")];
                let (mut decider, mut binder) =
                    (confined(given(&self.kai)?, plane), confined(given(&self.kai_binder)?, plane));
                decider.args(&both).args(period).args([
                    "--listen-address=127.0.0.1:0",
                    "--plugin-server-port=0",
                    "--v=1",
                    "--max-consolidation-preemptees=0",
                ]);
                binder.args(&both).args([
                    "--metrics-bind-address=0",
                    "--health-probe-bind-address=0",
                    "--max-concurrent-reconciles=100",
                ]);
                vec![decider, binder]
            }
        };
        let started = Instant::now();
        let spawn = |mut command| {
            Process::spawn(&mut command, &plane.file(&format!("scheduler-{}.log", fastrand::u32(..))))
        };
        Ok((Running(commands.into_iter().map(spawn).collect::<Result<_>>()?), started))
    }
}

fn given(path: &Option<PathBuf>) -> Result<&Path> {
    path.as_deref().context("a scheduler's path is not given")
}

/// A command that can find no other cluster.
fn confined(binary: &Path, plane: &ControlPlane) -> Command {
    let mut command = Command::new(binary);
    command.env("HOME", plane.file("")).env("KUBECONFIG", plane.kubeconfig());
    command
}

async fn kube_scheduler(plane: &ControlPlane) -> Result<Command> {
    let config = json!({
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": plane.kubeconfig(), "qps": REQUESTS_PER_SECOND, "burst": REQUESTS_PER_SECOND},
        "leaderElection": {"leaderElect": false},
        "percentageOfNodesToScore": PERCENT_SCORED,
        "profiles": [{"schedulerName": SCHEDULER_NAME}],
    });
    std::fs::write(plane.file("scheduler.json"), config.to_string())?;
    let mut command = plane.command(Tool::Scheduler).await?;
    command.args([NATIVE_GANGS, "--secure-port=0", "--config"]).arg(plane.file("scheduler.json"));
    Ok(command)
}

async fn apply_folder(api: &Api, folder: &Path) -> Result<()> {
    for file in std::fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
        let path = file?.path();
        if path.extension().is_some_and(|it| it == "yaml") {
            api.apply_yaml(&std::fs::read_to_string(path)?).await?;
        }
    }
    Ok(())
}

/// As the Dockerfile does.
fn build_muster() -> Result<PathBuf> {
    let cargo = std::env::var_os("CARGO").context("run this through `cargo run`, or give --muster")?;
    let mut build = Command::new(cargo);
    build.args(["rustc", "--profile=image", "--package=muster", "--bin=muster", "--no-default-features"]);
    ensure!(
        build.args(["--", "-C", "target-feature=+crt-static"]).status()?.success(),
        "cannot build Muster"
    );
    Ok(std::env::current_exe()?.with_file_name("../image/muster"))
}
