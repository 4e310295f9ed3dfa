//! The leader of a large cluster gets SIGTERM, and a gang comes just after.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt};
use muster_local::objects::{self, POD_GROUPS, PODS};
use muster_local::{ControlPlane, Snapshot, wait_for};
use rustix::process::Signal;
use serde_json::json;

use super::job::{self, Job, Kind, Protocol};
use super::placements::Placements;
use super::results::Results;
use super::schedulers::{Scheduler, Schedulers};
use super::{GPUS_PER_NODE, add_nodes, start_plane};

const GANG_SIZE: usize = 8;
const LIMIT: Duration = Duration::from_secs(900);
const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/default/leases/muster";

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    schedulers: Schedulers,
    /// Of 8 GPUs each.
    #[arg(long, default_value_t = 5000)]
    nodes: usize,
    /// Those that run, in gangs of 8 that Muster has bound.
    #[arg(long, default_value_t = 100_000)]
    pods: usize,
    /// The size of each one's environment. Without that, a pod is far smaller than those of a real cluster.
    #[arg(long, default_value_t = 0)]
    env_kib: usize,
}

pub async fn run(mut arguments: Arguments) -> Result<()> {
    let schedulers = arguments.schedulers.prepare(&[Scheduler::Muster])?;
    ensure!(schedulers.iter().all(|it| it.is_muster()), "only Muster can run this benchmark");
    // The oldest binds the pods, as only a later Muster is sure to read what an earlier one has stored.
    let oldest =
        if schedulers.contains(&Scheduler::Release) { Scheduler::Release } else { Scheduler::Muster };
    let snapshot = fill(&arguments, oldest).await?;
    let mut results =
        Results::new([("SIGTERM to first bind, s", 2), ("Standby, MiB", 0), ("Peak as leader, MiB", 0)]);
    for _ in 0..arguments.schedulers.rounds {
        for scheduler in schedulers.iter().copied() {
            let figures =
                measure(&arguments, scheduler, &snapshot).await.with_context(|| scheduler.name())?;
            results.record("failover", scheduler, figures.map(Some));
        }
    }
    results.print();
    Ok(())
}

async fn fill(arguments: &Arguments, scheduler: Scheduler) -> Result<Snapshot> {
    let Arguments { schedulers, nodes, pods, env_kib } = arguments;
    let plane = start_plane(None).await?;
    let (api, gangs) = (&plane.api, pods / GANG_SIZE);
    schedulers.install(Protocol::Muster, api, nodes * GPUS_PER_NODE).await?;
    add_nodes(api, *nodes).await?;
    let submit = async |number| {
        let name = format!("running-{number}");
        api.create(POD_GROUPS, &objects::pod_group(&name, json!({"minMember": GANG_SIZE}))).await?;
        let member = |index| {
            let mut pod = objects::owned(objects::pod(&format!("{name}-{index}"), &name, 0), &name, &name);
            pod["spec"]["containers"][0]["resources"] = json!({"requests": {"cpu": "2", "memory": "8Gi"}});
            job::pad(&mut pod, env_kib << 10);
            pod
        };
        api.create_all(PODS, (0..GANG_SIZE).map(member)).await
    };
    futures::stream::iter(0..gangs).map(submit).buffer_unordered(4).try_collect::<()>().await?;
    let (mut muster, _) = schedulers.start(scheduler, &plane).await?;
    muster.come_to_rest("scheduling").await?;
    let waiting = api.list(&format!("{PODS}?fieldSelector=spec.nodeName=&limit=1")).await?;
    ensure!(waiting.is_empty(), "some pods were not bound");
    muster.signal(Signal::TERM)?;
    wait_for("Muster to stop", LIMIT, async || muster.0[0].exit_status()?.context("it runs")).await?;
    Ok(plane.into_snapshot())
}

async fn measure(arguments: &Arguments, scheduler: Scheduler, snapshot: &Snapshot) -> Result<[f64; 3]> {
    let plane = start_plane(Some(snapshot.clone())).await?;
    let mut placements = Placements::watch(&plane.api, arguments.nodes).await?;
    let start = async |plane: &ControlPlane, sign| {
        let (mut replica, _) = arguments.schedulers.start(scheduler, plane).await?;
        replica.come_to_rest(sign).await.map(|()| replica)
    };
    let leader = start(&plane, "scheduling").await?;
    let standby = start(&plane, "standing by").await?;
    let standing_by = standby.peak_mib()?;
    let job = Job { kind: Kind::Custom, ..Job::gang(0, GANG_SIZE, Protocol::Muster) };
    let pods = job.declare(&plane.api).await?;
    // A standby looks at the Lease in cycles, with which the signal must not keep in step.
    tokio::time::sleep(Duration::from_millis(fastrand::u64(..1000))).await;

    let signalled = Instant::now();
    leader.signal(Signal::TERM)?;
    leader.logs("stopping").await?;
    plane.api.create_all(PODS, pods).await?;
    ensure!(placements.until(signalled + LIMIT, |it| !it.times.is_empty()).await?, "the gang was not bound");
    let lease_holder = plane.api.get(LEASE).await?["spec"]["holderIdentity"].take();
    let holder = lease_holder.as_str().context("the Lease has no holder")?;
    ensure!(standby.log().contains(holder), "the gang was bound before the standby led");
    let seconds = (placements.summary().times[0] - signalled).as_secs_f64();
    Ok([seconds, standing_by, standby.peak_mib()?])
}
