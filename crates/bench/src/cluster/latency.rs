//! One gang at a time, on a cluster where nothing else happens.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use muster_local::objects::PODS;

use super::job::Job;
use super::placements::Placements;
use super::results::Results;
use super::running::Running;
use super::schedulers::{Scheduler, Schedulers};
use super::{GPUS_PER_NODE, add_nodes, blind, start_plane};
use crate::samples::Samples;

const GANG_SIZE: usize = 8;
const LIMIT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    schedulers: Schedulers,
    /// Of 8 GPUs each.
    #[arg(long, default_value_t = 1000)]
    nodes: usize,
    /// Gangs of 8 pods in each run.
    #[arg(long, default_value_t = 11)]
    gangs: usize,
}

pub async fn run(mut arguments: Arguments) -> Result<()> {
    ensure!(arguments.gangs < arguments.nodes, "--gangs must be less than --nodes");
    let schedulers = arguments.schedulers.prepare(&[Scheduler::Blind, Scheduler::Muster, Scheduler::Kube])?;
    let mut results = Results::new([("Median, ms", 1), ("Longest, ms", 1)]);
    for round in 0..arguments.schedulers.rounds {
        for scheduler in schedulers.iter().copied() {
            let delays =
                measure(&arguments, scheduler, round as u64).await.with_context(|| scheduler.name())?;
            results.record("latency", scheduler, [delays.median(), delays.range().map(|(_, most)| most)]);
        }
    }
    results.print();
    Ok(())
}

async fn measure(arguments: &Arguments, scheduler: Scheduler, seed: u64) -> Result<Samples> {
    let plane = start_plane(None).await?;
    let (api, protocol) = (&plane.api, scheduler.protocol());
    arguments.schedulers.install(protocol, api, arguments.nodes * GPUS_PER_NODE).await?;
    add_nodes(api, arguments.nodes).await?;
    let mut placements = Placements::watch(api, arguments.nodes).await?;
    let mut process = match scheduler {
        Scheduler::Blind => None,
        _ => Some(arguments.schedulers.start(scheduler, &plane).await?.0),
    };

    let (mut rng, mut delays) = (fastrand::Rng::with_seed(seed), Samples::default());
    for number in 0..=arguments.gangs {
        // One after another, as job operators do. A scheduler that knows no gangs binds the first ones meanwhile.
        let job = Job::gang(number, GANG_SIZE, protocol);
        for pod in job.declare(api).await? {
            api.create(PODS, &pod).await?;
        }
        let (created, pods) = (Instant::now(), (number + 1) * GANG_SIZE);
        if scheduler == Scheduler::Blind {
            blind::bind(api, std::iter::once(job), number * GANG_SIZE).await?;
        }
        let is_bound = placements.until(created + LIMIT, |it| it.times.len() == pods).await?;
        process.iter_mut().try_for_each(Running::check_alive)?;
        ensure!(is_bound, "gang {number} was not bound");
        // The first only waits out the start-up.
        if number > 0 {
            delays.push((placements.summary().times[pods - 1] - created).as_secs_f64() * 1000.0);
        }
        // The pause varies by a whole second, or gangs would keep in step with a scheduler that works in cycles.
        tokio::time::sleep(Duration::from_millis(rng.u64(200..1200))).await;
    }
    Ok(delays)
}
