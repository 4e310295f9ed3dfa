//! One queue has costly input, while another submits one pod at a time.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use muster_local::Api;
use muster_local::objects::{self, NODES, POD_GROUPS, PODS, QUEUES};
use rustix::process::Signal;
use serde_json::json;

use super::costly_inputs::{self, Input, ZONE};
use super::job::{Job, Kind, Protocol};
use super::placements::Placements;
use super::results::Results;
use super::running::Running;
use super::schedulers::{Scheduler, Schedulers};
use super::watch::Watch;
use super::{GPUS_PER_NODE, node_name, start_plane};

const NODE_COUNT: usize = 500;
const LIMIT: Duration = Duration::from_secs(600);
/// The pods come this far apart, so that what Muster does once a second counts too.
const PAUSE: Duration = Duration::from_millis(10);

#[derive(clap::Args)]
pub struct Arguments {
    /// The Muster binary [default: built from this checkout]
    #[arg(long)]
    muster: Option<PathBuf>,
    /// The inputs to try [default: all]
    #[arg(long, value_delimiter = ',')]
    inputs: Vec<Input>,
    /// How many times as much of each input there is.
    #[arg(long, value_delimiter = ',', default_value = "1,10")]
    scales: Vec<usize>,
    /// How often each runs.
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// The other queue's pods, in each of the three parts of a run. CPU time is read in steps of 10 ms, so it takes many.
    #[arg(long, default_value_t = 300)]
    pods: usize,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let mut schedulers = Schedulers::of_muster(arguments.muster);
    schedulers.prepare(&[])?;
    let inputs = if arguments.inputs.is_empty() { Input::value_variants() } else { &arguments.inputs };
    let columns = [
        ("Most CPU before a bind, s", 2),
        ("Usual CPU per pod, ms", 1),
        ("Later, ms", 1),
        ("Later to usual", 2),
    ];
    let mut results = Results::new(columns);
    for _ in 0..arguments.rounds {
        for (input, scale) in inputs.iter().flat_map(|it| arguments.scales.iter().map(|scale| (*it, *scale)))
        {
            let workload = format!("{input:?} x{scale}");
            let figures =
                measure(&schedulers, input, scale, arguments.pods).await.context(workload.clone())?;
            results.record(&workload, Scheduler::Muster, figures.map(Some));
        }
    }
    results.print();
    Ok(())
}

async fn measure(schedulers: &Schedulers, input: Input, scale: usize, pods: usize) -> Result<[f64; 4]> {
    let plane = start_plane(None).await?;
    let api = &plane.api;
    schedulers.install(Protocol::Muster, api, NODE_COUNT * GPUS_PER_NODE).await?;
    api.create(QUEUES, &objects::queue(costly_inputs::QUEUE, json!({}))).await?;
    let node = |n: usize| {
        let mut node = objects::node(&node_name(n), GPUS_PER_NODE as u32);
        node["metadata"]["labels"][ZONE] = format!("zone-{}", n % 3).into();
        node
    };
    api.create_all(NODES, (0..NODE_COUNT).map(node)).await?;
    input.equip(api, scale).await?;
    let placements = Placements::watch(api, NODE_COUNT).await?;
    let (muster, _) = schedulers.start(Scheduler::Muster, &plane).await?;
    let mut other = OtherQueue { api, muster, placements, created: 0 };
    other.submit(1).await?;
    other.wait_until_quiet().await?;
    let usual = other.submit(pods).await?;

    // Muster is stopped meanwhile, so that it gets all the input at once, and just ahead of the other queue's pod.
    other.muster.signal(Signal::STOP)?;
    let groups = input.submit(api, scale).await?;
    let first = other.submit(pods).await?;
    other.wait_until_quiet().await?;
    let later = other.submit(pods).await?;

    let statuses = api.list(POD_GROUPS).await?;
    let waiting =
        statuses.iter().filter(|it| it["status"]["phase"] == "Pending" && it["status"]["reason"].is_string());
    ensure!(waiting.count() == groups, "not every costly group waits with a reason");
    let most = first.most_before_a_bind.max(later.most_before_a_bind);
    Ok([most, usual.per_pod * 1000.0, later.per_pod * 1000.0, later.per_pod / usual.per_pod])
}

struct OtherQueue<'a> {
    api: &'a Api,
    muster: Running,
    placements: Watch<Placements>,
    created: usize,
}

/// Muster's CPU time on all its threads, in seconds.
struct Cost {
    most_before_a_bind: f64,
    per_pod: f64,
}

impl OtherQueue<'_> {
    /// Each pod is created, bound and deleted before the next.
    async fn submit(&mut self, pods: usize) -> Result<Cost> {
        let (at_start, mut most_before_a_bind) = (self.muster.cpu_seconds()?, 0.0_f64);
        for _ in 0..pods {
            let job = Job { kind: Kind::Lone, ..Job::gang(self.created, 1, Protocol::Muster) };
            self.created += 1;
            let before = self.muster.cpu_seconds()?;
            job.submit(self.api).await?;
            self.muster.signal(Signal::CONT)?;
            let is_bound =
                self.placements.until(Instant::now() + LIMIT, |it| it.times.len() == self.created).await?;
            self.muster.check_alive()?;
            ensure!(is_bound, "pod {} was not bound", job.pod_name(0));
            most_before_a_bind = most_before_a_bind.max(self.muster.cpu_seconds()? - before);
            self.api
                .delete_with(&format!("{PODS}/{}", job.pod_name(0)), &json!({"gracePeriodSeconds": 0}))
                .await?;
            tokio::time::sleep(PAUSE).await;
        }
        Ok(Cost { most_before_a_bind, per_pod: (self.muster.cpu_seconds()? - at_start) / pods as f64 })
    }

    /// Returns once Muster has used next to no CPU for two seconds, so that it has written all its reasons.
    async fn wait_until_quiet(&self) -> Result<()> {
        let started = Instant::now();
        loop {
            let before = self.muster.cpu_seconds()?;
            tokio::time::sleep(Duration::from_secs(2)).await;
            if self.muster.cpu_seconds()? - before < 0.015 {
                return Ok(());
            }
            ensure!(started.elapsed() < LIMIT, "Muster does not come to rest");
        }
    }
}
