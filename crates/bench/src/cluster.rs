//! End to end: gangs that wait before the binder starts, on a fresh control plane for each run.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt};
use muster_local::objects::{self, NODES, POD_GROUPS, PODS, QUEUES};
use muster_local::{Api, ControlPlane, Process, Settings, Tool};
use serde_json::json;

use crate::samples::Samples;
use crate::{binds, muster};

const GANG_SIZE: usize = 8;
const BLIND_CONNECTIONS: usize = 32;

#[derive(clap::Parser)]
pub struct Arguments {
    /// Nodes of 8 GPUs, and as many gangs of 8 one-GPU pods.
    #[arg(long, default_value_t = 1000)]
    nodes: usize,
    /// How often each binder runs.
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// The binders to run.
    #[arg(long, value_delimiter = ',', default_value = "blind,muster,kube-scheduler")]
    binders: Vec<Binder>,
    /// The Muster binary [default: built from this checkout]
    #[arg(long)]
    muster: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Binder {
    /// Posts ready-made Bindings, so it shows the API server's limit.
    Blind,
    Muster,
    KubeScheduler,
}

#[derive(Default)]
struct Figures {
    pods_per_second: Samples,
    cpu_ms_per_pod: Samples,
    peak_mib: Samples,
}

pub async fn run(arguments: &Arguments) -> Result<()> {
    let muster = arguments.muster.clone().map_or_else(muster::build, Ok)?;
    let mut results: Vec<_> = arguments.binders.iter().map(|binder| (*binder, Figures::default())).collect();
    for round in 1..=arguments.rounds {
        for (binder, figures) in &mut results {
            eprintln!("round {round} of {}: {binder:?}", arguments.rounds);
            measure(*binder, arguments.nodes, &muster, figures).await?;
        }
    }

    println!(
        "\n{0} nodes, {0} gangs of {GANG_SIZE}; median (range) of {1} runs",
        arguments.nodes, arguments.rounds
    );
    println!("{:<15} {:<22} {:<24} peak memory, MiB", "binder", "pods/s", "CPU per pod, ms");
    for (binder, Figures { pods_per_second, cpu_ms_per_pod, peak_mib }) in &results {
        println!(
            "{:<15} {:<22} {:<24} {}",
            format!("{binder:?}"),
            pods_per_second.show(0),
            cpu_ms_per_pod.show(2),
            peak_mib.show(0)
        );
    }
    let of = |wanted| results.iter().find(|(binder, _)| *binder == wanted).map(|(_, figures)| figures);
    let Some(ours) = of(Binder::Muster) else { return Ok(()) };
    let ratio =
        |peer: &Figures, figure: fn(&Figures) -> &Samples| figure(ours).median() / figure(peer).median();
    if let Some(blind) = of(Binder::Blind) {
        println!("Muster to the blind binder: rate {:.2}", ratio(blind, |f| &f.pods_per_second));
    }
    if let Some(peer) = of(Binder::KubeScheduler) {
        let (rate, cpu) = (ratio(peer, |f| &f.pods_per_second), ratio(peer, |f| &f.cpu_ms_per_pod));
        println!(
            "Muster to kube-scheduler: rate {rate:.2}, CPU {cpu:.3}, memory {:.3}",
            ratio(peer, |f| &f.peak_mib)
        );
    }
    Ok(())
}

async fn measure(binder: Binder, nodes: usize, muster: &Path, figures: &mut Figures) -> Result<()> {
    let plane = ControlPlane::start(Settings::default()).await?;
    let pods = nodes * GANG_SIZE;
    populate(&plane.api, nodes).await?;
    let rate = binds::watch(&plane.api, pods, GANG_SIZE).await?;
    let mut command = match binder {
        Binder::Blind => {
            figures.pods_per_second.push(tokio::try_join!(rate, bind_blindly(&plane.api, pods))?.0);
            return Ok(());
        }
        Binder::Muster => muster::command(muster, &plane),
        Binder::KubeScheduler => kube_scheduler(&plane).await?,
    };
    let process = Process::spawn(&mut command, &plane.file("binder.log"))?;
    figures.pods_per_second.push(rate.await.with_context(|| process.log())?);
    figures.cpu_ms_per_pod.push(process.cpu_seconds()? * 1000.0 / pods as f64);
    figures.peak_mib.push(muster::peak_mib(&process)?);
    Ok(())
}

async fn populate(api: &Api, nodes: usize) -> Result<()> {
    api.install_crds().await?;
    api.create(QUEUES, &objects::queue("default", json!({"quota": {objects::GPU: nodes * GANG_SIZE}})))
        .await?;
    api.create_all(NODES, (0..nodes).map(|n| objects::node(&format!("node-{n}"), GANG_SIZE as u32))).await?;
    api.create_all(
        POD_GROUPS,
        (0..nodes).map(|n| objects::pod_group(&format!("gang-{n}"), json!({"minMember": GANG_SIZE}))),
    )
    .await?;
    let pod = |n| {
        let gang = format!("gang-{}", n / GANG_SIZE);
        objects::owned(objects::pod(&format!("pod-{n}"), &gang, 1), &gang, &gang)
    };
    api.create_all(PODS, (0..nodes * GANG_SIZE).map(pod)).await
}

async fn bind_blindly(api: &Api, pods: usize) -> Result<()> {
    let bind = async |n| {
        let binding = json!({"metadata": {"name": format!("pod-{n}")}, "target": {"name": format!("node-{}", n / GANG_SIZE)}});
        api.create(&format!("{PODS}/pod-{n}/binding"), &binding).await.map(drop)
    };
    futures::stream::iter(0..pods).map(bind).buffer_unordered(BLIND_CONNECTIONS).try_collect().await
}

/// With its rate limit lifted, and answering to the name that the pods give.
async fn kube_scheduler(plane: &ControlPlane) -> Result<Command> {
    let config = json!({
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": plane.kubeconfig(), "qps": 10_000, "burst": 10_000},
        "leaderElection": {"leaderElect": false},
        "profiles": [{"schedulerName": "muster"}],
    });
    std::fs::write(plane.file("scheduler.json"), config.to_string())?;
    let mut command = plane.command(Tool::Scheduler).await?;
    command.arg("--secure-port=0").arg("--config").arg(plane.file("scheduler.json"));
    Ok(command)
}
