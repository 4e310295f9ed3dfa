//! Many queues and users with guarantees, on a full cluster where gangs end and arrive at a steady rate.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt};
use muster_local::objects::{self, GPU, POD_GROUPS, QUEUES};
use muster_local::{Api, Snapshot};
use serde_json::json;

use super::job::{Job, Kind, Protocol};
use super::placements::Placements;
use super::results::Results;
use super::schedulers::{Scheduler, Schedulers};
use super::{GPUS_PER_NODE, add_nodes, start_plane};

const GANG_SIZE: usize = 2;
const QUEUES_PER_PARENT: usize = 10;
/// So much of the cluster is guaranteed, in equal parts.
const PERCENT_GUARANTEED: usize = 80;
const LIMIT: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    schedulers: Schedulers,
    /// Of 8 GPUs each.
    #[arg(long, default_value_t = 250)]
    nodes: usize,
    #[arg(long, default_value_t = 200)]
    queues: usize,
    /// Each has one gang at first, and about half of those run.
    #[arg(long, default_value_t = 2000)]
    users: usize,
    /// Gangs that end each second. As many arrive.
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    rate: u32,
    /// For how long the churn goes on.
    #[arg(long, default_value_t = 120)]
    seconds: u32,
}

pub async fn run(mut arguments: Arguments) -> Result<()> {
    let schedulers = arguments.schedulers.prepare(&[Scheduler::Muster, Scheduler::WithoutAccounting])?;
    ensure!(schedulers.iter().all(|it| it.is_muster()), "only Muster can run this benchmark");
    ensure!(
        arguments.users * GANG_SIZE > arguments.nodes * GPUS_PER_NODE,
        "--users are too few to fill --nodes"
    );
    let snapshot = arguments.prepare().await?;
    let mut results =
        Results::new([("CPU, ms per second", 1), ("Pods bound", 0), ("Peak MiB", 1), ("Forecasts", 0)]);
    for _ in 0..arguments.schedulers.rounds {
        for scheduler in schedulers.iter().copied() {
            let figures = arguments.measure(scheduler, &snapshot).await.with_context(|| scheduler.name())?;
            results.record("tenants", scheduler, figures.map(Some));
        }
    }
    results.print();
    Ok(())
}

impl Arguments {
    /// A user always submits to the same queue.
    fn job(&self, number: usize, user: usize) -> Job {
        let tenant = Some((format!("team-{}", user % self.queues), format!("user-{user}")));
        Job { kind: Kind::Custom, tenant, ..Job::gang(number, GANG_SIZE, Protocol::Muster) }
    }

    async fn prepare(&self) -> Result<Snapshot> {
        let plane = start_plane(None).await?;
        let (api, gpus) = (&plane.api, self.nodes * GPUS_PER_NODE);
        self.schedulers.install(Protocol::Muster, api, gpus).await?;
        add_nodes(api, self.nodes).await?;
        let owed = gpus * PERCENT_GUARANTEED / 100 / self.queues;
        let parent = |number| {
            objects::queue(&format!("org-{number}"), json!({"guaranteed": {GPU: owed * QUEUES_PER_PARENT}}))
        };
        let team = |number| {
            let per_user = json!({"fairShare": true, "quota": {GPU: 4 * owed}});
            let spec = json!({"parent": format!("org-{}", number / QUEUES_PER_PARENT), "guaranteed": {GPU: owed}, "perUser": per_user});
            objects::queue(&format!("team-{number}"), spec)
        };
        api.create_all(QUEUES, (0..self.queues.div_ceil(QUEUES_PER_PARENT)).map(parent)).await?;
        api.create_all(QUEUES, (0..self.queues).map(team)).await?;
        let submit = async |user| self.job(user, user).submit(api).await;
        futures::stream::iter(0..self.users).map(submit).buffer_unordered(8).try_collect::<()>().await?;
        Ok(plane.into_snapshot())
    }

    async fn measure(&self, scheduler: Scheduler, snapshot: &Snapshot) -> Result<[f64; 4]> {
        let plane = start_plane(Some(snapshot.clone())).await?;
        let (api, gpus) = (&plane.api, self.nodes * GPUS_PER_NODE);
        let mut placements = Placements::watch(api, self.nodes).await?;
        let (mut muster, started) = self.schedulers.start(scheduler, &plane).await?;
        let is_full = placements.until(started + LIMIT, |it| it.times.len() >= gpus).await?;
        ensure!(is_full, "the cluster did not fill");

        muster.come_to_rest("scheduling").await?;

        // The first forecasts come once ten gangs have ended, so the figure has at least their share of the time.
        let (began, every, mut rng) =
            (Instant::now(), Duration::from_secs(1) / self.rate, fastrand::Rng::with_seed(1));
        let (cpu_before, bound_before) = (muster.cpu_seconds()?, placements.summary().times.len());
        for step in 0..self.seconds * self.rate {
            tokio::time::sleep_until((began + every * step).into()).await;
            let running = rng.choice(placements.summary().by_job.keys()).cloned().context("no gang runs")?;
            let ended = Job { name: running, ..self.job(0, 0) };
            ended.delete(api).await?;
            placements.until(Instant::now() + LIMIT, |it| !it.by_job.contains_key(&ended.name)).await?;
            self.job(self.users + step as usize, rng.usize(..self.users)).submit(api).await?;
        }
        let cpu = (muster.cpu_seconds()? - cpu_before) * 1000.0 / began.elapsed().as_secs_f64();
        let bound = placements.summary().times.len() - bound_before;
        muster.check_alive()?;
        Ok([cpu, bound as f64, muster.peak_mib()?, forecasts(api, scheduler).await? as f64])
    }
}

/// How many PodGroups show when they will start.
async fn forecasts(api: &Api, scheduler: Scheduler) -> Result<usize> {
    let shown =
        api.list(POD_GROUPS).await?.iter().filter(|it| it["status"]["forecast"]["start"].is_string()).count();
    let has_usage = api.list(QUEUES).await?.iter().any(|it| it["status"]["usage"].is_object());
    let is_accounting = scheduler == Scheduler::Muster;
    ensure!(
        (shown > 0, has_usage) == (is_accounting, is_accounting),
        "{shown} forecasts are shown; usage: {has_usage}"
    );
    Ok(shown)
}
