//! A full cluster with a backlog, on which gangs end and arrive at a steady rate.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::job::Job;
use super::placements::Placements;
use super::results::Results;
use super::schedulers::{Scheduler, Schedulers};
use super::{GPUS_PER_NODE, add_nodes, start_plane};
use crate::samples::Samples;

const GANG_SIZE: usize = GPUS_PER_NODE;
/// How long the room that is left at the end may take to be used.
const LIMIT: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    schedulers: Schedulers,
    /// Of 8 GPUs each. As many gangs of 8 pods run.
    #[arg(long, default_value_t = 100)]
    nodes: usize,
    /// Gangs that wait.
    #[arg(long, default_value_t = 200)]
    backlog: usize,
    /// Gangs that end. As many arrive.
    #[arg(long, default_value_t = 60)]
    gangs: usize,
    /// The mean time between two of them.
    #[arg(long, default_value_t = 250, value_parser = clap::value_parser!(u64).range(1..))]
    every_ms: u64,
}

const COLUMNS: [(&str, usize); 6] = [
    ("Median delay, ms", 0),
    ("Longest, ms", 0),
    ("CPU per pod, ms", 2),
    ("Peak MiB", 1),
    ("GPUs left idle", 0),
    ("Gangs left in part", 0),
];

pub async fn run(mut arguments: Arguments) -> Result<()> {
    ensure!(arguments.gangs <= arguments.nodes, "--gangs may not exceed --nodes");
    let schedulers = arguments.schedulers.prepare(&[Scheduler::Muster, Scheduler::Kube])?;
    let mut results = Results::new(COLUMNS);
    for _ in 0..arguments.schedulers.rounds {
        for scheduler in schedulers.iter().copied() {
            results.record(
                "churn",
                scheduler,
                measure(&arguments, scheduler).await.with_context(|| scheduler.name())?,
            );
        }
    }
    results.print();
    Ok(())
}

async fn measure(arguments: &Arguments, scheduler: Scheduler) -> Result<[Option<f64>; 6]> {
    let &Arguments { ref schedulers, nodes, backlog, gangs, every_ms } = arguments;
    let plane = start_plane(None).await?;
    let (api, gpus) = (&plane.api, nodes * GPUS_PER_NODE);
    let job = |number| Job::gang(number, GANG_SIZE, scheduler.protocol());
    // The nodes are the limit, and not the quota.
    schedulers.install(scheduler.protocol(), api, 100 * gpus).await?;
    add_nodes(api, nodes).await?;
    let mut placements = Placements::watch(api, nodes).await?;
    let (mut process, _) = schedulers.start(scheduler, &plane).await?;

    for number in 0..nodes + backlog {
        if number == nodes {
            let is_full = placements.until(Instant::now() + 3 * LIMIT, |it| it.times.len() == gpus).await?;
            process.check_alive()?;
            ensure!(is_full, "the cluster did not fill");
        }
        job(number).submit(api).await?;
    }
    // What each writes about a new backlog is no part of the steady state.
    tokio::time::sleep(Duration::from_secs(4)).await;

    let (cpu_before, mut freed) = (process.cpu_seconds()?, Vec::new());
    let (began, every) = (Instant::now(), Duration::from_millis(every_ms));
    let mut rng = fastrand::Rng::with_seed(1);
    for number in 0..gangs {
        // The times vary, or they would keep in step with a scheduler that works in cycles.
        tokio::time::sleep_until((began + every.mul_f64(number as f64 + rng.f64())).into()).await;
        freed.push(Instant::now());
        job(number).delete(api).await?;
        job(nodes + backlog + number).submit(api).await?;
    }
    let all = gpus + gangs * GANG_SIZE;
    placements.until(Instant::now() + LIMIT, |it| it.times.len() == all).await?;
    let ended = Instant::now();
    let cpu_seconds = process.settled_cpu_seconds().await? - cpu_before;
    let placements = placements.summary();

    // Room that was never used has waited at least until now.
    let used =
        |index: usize| placements.times.get(gpus + (index + 1) * GANG_SIZE - 1).copied().unwrap_or(ended);
    let delays: Samples =
        freed.iter().enumerate().map(|(index, at)| (used(index) - *at).as_secs_f64() * 1000.0).collect();
    let (bound, in_part) = (placements.times.len() - gpus, placements.jobs_bound_in_part(GANG_SIZE));
    ensure!(scheduler != Scheduler::Muster || in_part == 0, "{in_part} gangs are bound in part");
    Ok([
        delays.median(),
        delays.range().map(|(_, most)| most),
        (bound > 0).then(|| cpu_seconds * 1000.0 / bound as f64),
        Some(process.peak_mib()?),
        Some((all - placements.times.len()) as f64),
        Some(in_part as f64),
    ])
}
