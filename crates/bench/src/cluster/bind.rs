//! Pods that wait before the scheduler starts.

use std::collections::HashSet;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt};
use muster_local::Snapshot;
use muster_local::objects::{self, PODS};
use serde::Deserialize;
use serde_json::json;

use super::job::{Job, Kind, Protocol};
use super::placements::Placements;
use super::results::Results;
use super::schedulers::{Scheduler, Schedulers};
use super::watch::{Object, Summary, Watch};
use super::{GPUS_PER_NODE, add_dra_nodes, add_nodes, blind, chart, node_name, start_plane};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    schedulers: Schedulers,
    /// Each is JOBSxPODS for gangs. Put `lone:` first for pods in no gang, `bare:` for gangs without controllers, or
    /// `segments:` for gangs in segments of 16 pods.
    #[arg(long, value_delimiter = ',', default_value = "lone:1000x8,1000x8,16x500,1x8000")]
    shapes: Vec<Shape>,
    /// Of 8 GPUs each.
    #[arg(long, default_value_t = 1000)]
    nodes: usize,
    /// The nodes have their GPUs as DRA devices. The pods still ask for nvidia.com/gpu.
    #[arg(long)]
    dra: bool,
    /// Pods of another scheduler, without GPUs, that are already on the nodes.
    #[arg(long, default_value_t = 0)]
    other_pods: usize,
    /// Each of these sizes of the pods' environment is a workload of its own.
    #[arg(long, value_delimiter = ',', default_value = "0")]
    env_kib: Vec<usize>,
    /// A peer that has not finished after so long is stopped. Its rate is that up to then.
    #[arg(long, default_value_t = 120)]
    limit_seconds: u64,
    /// Draw the times in this SVG file.
    #[arg(long)]
    chart: Option<PathBuf>,
}

#[derive(Clone)]
struct Shape {
    name: String,
    kind: Kind,
    jobs: usize,
    size: usize,
}

impl FromStr for Shape {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        let (kind, counts) = match name.split_once(':') {
            Some(("lone", counts)) => (Kind::Lone, counts),
            Some(("bare", counts)) => (Kind::Bare, counts),
            Some(("segments", counts)) => (Kind::Segments, counts),
            _ => (Kind::Gang, name),
        };
        let (jobs, size) =
            counts.split_once('x').context("write it like 1000x8, lone:1000x8 or bare:1000x8")?;
        let (jobs, size) = (jobs.parse::<std::num::NonZero<u16>>()?, size.parse::<std::num::NonZero<u16>>()?);
        Ok(Self { name: name.into(), kind, jobs: jobs.get().into(), size: size.get().into() })
    }
}

struct Workload<'a> {
    name: String,
    shape: &'a Shape,
    env_bytes: usize,
    arguments: &'a Arguments,
    snapshots: Vec<(Protocol, Snapshot)>,
}

const COLUMNS: [(&str, usize); 7] = [
    ("pods/s", 0),
    ("Start to last bind, s", 1),
    ("Status after it, s", 1),
    ("CPU per pod, ms", 2),
    ("Peak MiB", 1),
    ("Pods unbound", 0),
    ("Gangs left in part", 0),
];

pub async fn run(mut arguments: Arguments) -> Result<()> {
    let usual = [Scheduler::Blind, Scheduler::Muster, Scheduler::Kube];
    let schedulers = arguments.schedulers.prepare(&usual[usize::from(arguments.dra)..])?;
    ensure!(
        !(arguments.dra && schedulers.contains(&Scheduler::Blind)),
        "the blind binder allocates no devices"
    );
    let (arguments, mut workloads) = (&arguments, Vec::new());
    for shape in &arguments.shapes {
        let all_read_it =
            shape.kind != Kind::Segments || schedulers.iter().all(|it| it.protocol() == Protocol::Muster);
        ensure!(all_read_it, "--shapes: {} is only for Muster and the blind binder", shape.name);
        let needed = (shape.jobs * shape.size).div_ceil(GPUS_PER_NODE);
        ensure!(needed <= arguments.nodes, "--shapes: {} needs --nodes {needed}", shape.name);
        workloads.extend(arguments.env_kib.iter().map(|kib| Workload {
            name: if *kib == 0 { shape.name.clone() } else { format!("{}, {kib} KiB of env", shape.name) },
            shape,
            env_bytes: kib << 10,
            arguments,
            snapshots: Vec::new(),
        }));
    }
    let mut results = Results::new(COLUMNS);
    for _ in 0..arguments.schedulers.rounds {
        for workload in &mut workloads {
            for scheduler in schedulers.iter().copied() {
                let figures = workload.measure(scheduler).await;
                let figures = figures.with_context(|| format!("{}, {}", workload.name, scheduler.name()))?;
                results.record(&workload.name, scheduler, figures);
            }
        }
    }
    results.print();
    if let Some(path) = &arguments.chart {
        let bars = results.rows.iter().map(|row| {
            let [_, seconds, .., unbound, _] = &row.figures;
            let seconds = unbound.range().is_some_and(|(_, most)| most == 0.0).then_some(seconds);
            chart::Bar::new(&row.workload, row.scheduler, seconds, arguments.limit_seconds as f64)
        });
        svg::save(
            path,
            &chart::draw("Seconds from the scheduler's start to its last bind", &Vec::from_iter(bars)),
        )?;
    }
    Ok(())
}

impl Workload<'_> {
    fn jobs(&self, protocol: Protocol) -> impl Iterator<Item = Job> {
        let (&Shape { kind, jobs, size, .. }, env_bytes) = (self.shape, self.env_bytes);
        (0..jobs).map(move |number| Job { kind, env_bytes, ..Job::gang(number, size, protocol) })
    }

    async fn measure(&mut self, scheduler: Scheduler) -> Result<[Option<f64>; 7]> {
        let snapshot = Some(self.snapshot(scheduler.protocol()).await?);
        let plane = start_plane(snapshot).await?;
        let (api, Shape { kind, jobs, size, .. }) = (&plane.api, self.shape);
        let pods = jobs * size;
        let mut placements = Placements::watch(api, self.arguments.nodes).await?;
        let current = Statuses { size: *size, current: HashSet::new() };
        let has_status = scheduler.is_muster() && *kind != Kind::Lone;
        let selector = if has_status { "" } else { "metadata.name=none" };
        let mut statuses = Watch::start(api, &scheduler.protocol().pod_groups(), selector, current).await?;

        let limit = Duration::from_secs(self.arguments.limit_seconds);
        let (process, started) = if scheduler == Scheduler::Blind {
            let started = Instant::now();
            blind::bind(api, self.jobs(Protocol::Muster), 0).await?;
            (None, started)
        } else {
            let (process, started) = self.arguments.schedulers.start(scheduler, &plane).await?;
            (Some(process), started)
        };
        let finished = placements.until(started + limit, |it| it.times.len() == pods).await?;
        let ended = Instant::now();
        let (times, in_part) =
            (placements.summary().times.clone(), placements.summary().jobs_bound_in_part(*size));
        ensure!(finished || scheduler != Scheduler::Muster, "it did not finish within --limit-seconds");
        if has_status {
            let is_current = statuses.until(ended + limit, |it| it.current.len() == *jobs).await?;
            ensure!(is_current, "the PodGroups' status did not come up to date");
        }
        let status_seconds = has_status.then(|| ended.elapsed().as_secs_f64());

        let (mut cpu_ms, mut memory) = (None, None);
        if let Some(mut process) = process {
            cpu_ms = Some(process.settled_cpu_seconds().await? * 1000.0 / pods as f64).filter(|_| finished);
            memory = Some(process.peak_mib()?);
        }

        let last = times.last().copied().filter(|_| finished).unwrap_or(ended);
        let rate = times.first().map(|first| times.len() as f64 / (last - *first).as_secs_f64());
        Ok([
            rate.filter(|rate| rate.is_finite()),
            finished.then(|| (last - started).as_secs_f64()),
            status_seconds,
            cpu_ms,
            memory,
            Some((pods - times.len()) as f64),
            (*kind != Kind::Lone).then_some(in_part as f64),
        ])
    }

    async fn snapshot(&mut self, protocol: Protocol) -> Result<Snapshot> {
        if let Some((_, snapshot)) = self.snapshots.iter().find(|(known, _)| *known == protocol) {
            return Ok(snapshot.clone());
        }
        let plane = start_plane(None).await?;
        let (api, Arguments { schedulers, nodes, dra, other_pods, .. }) = (&plane.api, self.arguments);
        schedulers.install(protocol, api, nodes * GPUS_PER_NODE).await?;
        if *dra {
            add_dra_nodes(api, *nodes).await?
        } else {
            add_nodes(api, *nodes).await?
        }
        api.create_all(PODS, (0..*other_pods).map(|n| other_pod(n, *nodes))).await?;
        let submit = async |job: Job| job.submit(api).await;
        futures::stream::iter(self.jobs(protocol))
            .map(submit)
            .buffer_unordered(4)
            .try_collect::<()>()
            .await?;
        let snapshot = plane.into_snapshot();
        self.snapshots.push((protocol, snapshot.clone()));
        Ok(snapshot)
    }
}

/// One of a Deployment's 50 replicas.
fn other_pod(number: usize, nodes: usize) -> serde_json::Value {
    let mut pod = objects::pod(&format!("service-{number}"), "", 0);
    pod["metadata"]["labels"] = json!({"app": format!("service-{}", number / 50)});
    pod["spec"]["schedulerName"] = "default-scheduler".into();
    pod["spec"]["nodeName"] = node_name(number % nodes).into();
    pod["spec"]["containers"][0]["resources"] = json!({"requests": {"cpu": "250m", "memory": "1Gi"}});
    pod
}

/// The PodGroups of Muster's that show all their members bound.
struct Statuses {
    size: usize,
    current: HashSet<String>,
}

#[derive(Deserialize)]
struct Group {
    #[serde(default)]
    status: muster_api::PodGroupStatus,
}

impl Summary for Statuses {
    type Fields = Group;

    fn note(&mut self, Object { metadata, rest: Group { status } }: Object<Group>, _: bool) -> Result<()> {
        match status.phase == Some(muster_api::Phase::Scheduled)
            && usize::try_from(status.bound) == Ok(self.size)
        {
            true => self.current.insert(metadata.name),
            false => self.current.remove(&metadata.name),
        };
        Ok(())
    }
}
