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

use super::job::Protocol;

/// Far above what the API server can answer.
const REQUESTS_PER_SECOND: u32 = 10_000;
/// The share of the nodes that a peer scores. Kubernetes' guide to tuning advises against less.
const PERCENT_SCORED: u32 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Scheduler {
    /// Posts ready-made Bindings, so it shows the API server's limit.
    Blind,
    Muster,
    #[value(name = "kube-scheduler")]
    Kube,
    /// With only its rate limit lifted.
    #[value(name = "kube-scheduler-untuned")]
    KubeUntuned,
    Volcano,
    Coscheduling,
}

impl Scheduler {
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }

    /// Those that know no groups are given Muster's, and pass over them.
    pub fn protocol(self) -> Protocol {
        match self {
            Self::Volcano => Protocol::Volcano,
            Self::Coscheduling => Protocol::Coscheduling,
            _ => Protocol::Muster,
        }
    }
}

#[derive(clap::Args, Default)]
pub struct Schedulers {
    /// Those to run [default: Muster, kube-scheduler, and each peer whose binary is given]
    #[arg(long, value_delimiter = ',')]
    schedulers: Vec<Scheduler>,
    /// How often each runs.
    #[arg(long, default_value_t = 3)]
    pub rounds: usize,
    /// The Muster binary [default: built from this checkout]
    #[arg(long)]
    muster: Option<PathBuf>,
    /// Volcano's scheduler binary.
    #[arg(long, requires = "volcano_source")]
    volcano: Option<PathBuf>,
    /// The checkout that it was built from, for its CRDs and its chart's configuration.
    #[arg(long)]
    volcano_source: Option<PathBuf>,
    /// Its --schedule-period [default: its own, 1s]
    #[arg(long)]
    volcano_period: Option<String>,
    /// The scheduler binary of scheduler-plugins.
    #[arg(long, requires = "coscheduling_source")]
    coscheduling: Option<PathBuf>,
    /// The checkout that it was built from, for its CRD.
    #[arg(long)]
    coscheduling_source: Option<PathBuf>,
}

impl Schedulers {
    pub fn of_muster(muster: Option<PathBuf>) -> Self {
        Self { muster, ..Self::default() }
    }

    /// Builds Muster if need be, and returns those to run. `also` come first, unless some were named.
    pub fn prepare(&mut self, also: &[Scheduler]) -> Result<Vec<Scheduler>> {
        if self.muster.is_none() {
            self.muster = Some(build_muster()?);
        }
        let given = [(Scheduler::Volcano, &self.volcano), (Scheduler::Coscheduling, &self.coscheduling)];
        if self.schedulers.is_empty() {
            let peers = given.iter().filter(|(_, binary)| binary.is_some()).map(|(peer, _)| *peer);
            return Ok([also, &[Scheduler::Muster, Scheduler::Kube]]
                .concat()
                .into_iter()
                .chain(peers)
                .collect());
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
            Protocol::Coscheduling => {
                apply_folder(api, &given(&self.coscheduling_source)?.join("config/crd/bases")).await?
            }
        }
        let served = async || api.get(&protocol.pod_groups()).await.map(drop);
        wait_for("the PodGroup CRD", Duration::from_secs(60), served).await
    }

    /// Each answers to Muster's name, so that all get the same pods. Also returns when it started, which is after any download.
    pub async fn start(&self, scheduler: Scheduler, plane: &ControlPlane) -> Result<(Process, Instant)> {
        let mut command = match scheduler {
            Scheduler::Blind => bail!("the blind binder cannot run this benchmark"),
            Scheduler::Muster => {
                let mut command = confined(given(&self.muster)?, plane);
                command.args(["run", "--metrics-addr=127.0.0.1:0"]);
                command
            }
            Scheduler::Kube | Scheduler::KubeUntuned => {
                configured(plane.command(Tool::Scheduler).await?, scheduler, plane)?
            }
            Scheduler::Coscheduling => {
                configured(confined(given(&self.coscheduling)?, plane), scheduler, plane)?
            }
            Scheduler::Volcano => {
                let config = "installer/helm/chart/volcano/config/volcano-scheduler.conf";
                let mut command = confined(given(&self.volcano)?, plane);
                command.arg("--kubeconfig").arg(plane.kubeconfig());
                command.arg("--scheduler-conf").arg(given(&self.volcano_source)?.join(config)).args([
                    "--leader-elect=false",
                    "--cache-dumper=false",
                    &format!("--scheduler-name={SCHEDULER_NAME}"),
                    &format!("--kube-api-qps={REQUESTS_PER_SECOND}"),
                    &format!("--kube-api-burst={REQUESTS_PER_SECOND}"),
                    &format!("--percentage-nodes-to-find={PERCENT_SCORED}"),
                ]);
                command.args(self.volcano_period.iter().map(|period| format!("--schedule-period={period}")));
                command
            }
        };
        let started = Instant::now();
        Ok((Process::spawn(&mut command, &plane.file("scheduler.log"))?, started))
    }
}

/// After a pause, so that what a scheduler writes after its binds is counted too.
pub async fn settled_cpu_seconds(process: &mut Process) -> Result<f64> {
    tokio::time::sleep(Duration::from_secs(2)).await;
    process.check_alive()?;
    process.cpu_seconds()
}

pub fn peak_mib(process: &Process) -> Result<f64> {
    Ok(process.peak_memory()? as f64 / f64::from(1 << 20))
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

/// For kube-scheduler, and for what is built on it.
fn configured(mut command: Command, scheduler: Scheduler, plane: &ControlPlane) -> Result<Command> {
    let mut config = json!({
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": plane.kubeconfig(), "qps": REQUESTS_PER_SECOND, "burst": REQUESTS_PER_SECOND},
        "leaderElection": {"leaderElect": false},
        "profiles": [{"schedulerName": SCHEDULER_NAME}],
    });
    if scheduler != Scheduler::KubeUntuned {
        config["percentageOfNodesToScore"] = PERCENT_SCORED.into();
    }
    if scheduler == Scheduler::Coscheduling {
        let plugin = json!([{"name": "Coscheduling"}]);
        config["profiles"][0]["plugins"] = json!({"multiPoint": {"enabled": plugin}, "queueSort": {"enabled": plugin, "disabled": [{"name": "*"}]}});
    }
    std::fs::write(plane.file("scheduler.json"), config.to_string())?;
    command.arg("--secure-port=0").arg("--config").arg(plane.file("scheduler.json"));
    Ok(command)
}

async fn apply_folder(api: &Api, folder: &Path) -> Result<()> {
    for file in std::fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
        api.apply_yaml(&std::fs::read_to_string(file?.path())?).await?;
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
