//! The jobs of a busy research cluster, for those who have no trace.

use anyhow::{Result, ensure};
use fastrand::Rng;
use muster_engine::Name;

use crate::job::{DAY, HOUR, SECOND};
use crate::{Hardware, Job, LARGE_GANG, Millis};

const WEEK: Millis = 7 * DAY;
const LOAD: f64 = 0.88;
/// The number of jobs grows with the cluster.
const MAX_GPUS: u32 = 40_000;
const TEAMS: [&str; 3] = ["language", "speech", "vision"];

/// Jobs of one sort, with their share of the work. The function draws one's GPUs and duration.
type Sort = (f64, fn(&mut Rng, &Hardware) -> (u32, Millis));

/// A week. The same seed gives the same jobs. They are spread over `queues`, or over three teams if there are none.
pub fn generate(hardware: &Hardware, queues: &[Name], seed: u64) -> Result<Vec<Job>> {
    let any: Sort = (1.0, |rng, hardware| {
        let gpus = size(rng, hardware);
        (gpus, duration(rng, gpus > hardware.gpus_per_node()))
    });
    fill(hardware, queues, seed, WEEK, &[any])
}

/// Long jobs for the whole days of this period, from a week to a year. Half of the work is in large gangs, where the
/// cluster has room for those.
pub fn generate_training(
    hardware: &Hardware,
    queues: &[Name],
    seed: u64,
    period: Millis,
) -> Result<Vec<Job>> {
    let sorts: [Sort; 3] = [
        (0.5, |rng, hardware| {
            (nodes(LARGE_GANG << [0, 0, 0, 1, 1, 2][rng.usize(..6)], hardware), lasting(rng, 4 * HOUR, 5))
        }),
        (0.15, |rng, hardware| (nodes(2 << rng.u32(..3), hardware), lasting(rng, 2 * HOUR, 6))),
        (0.35, |rng, hardware| (hardware.gpus_per_node().min(1 << rng.u32(..4)), lasting(rng, 2 * HOUR, 6))),
    ];
    fill(hardware, queues, seed, period.clamp(WEEK, 365 * DAY) / DAY * DAY, &sorts)
}

fn fill(hardware: &Hardware, queues: &[Name], seed: u64, period: Millis, sorts: &[Sort]) -> Result<Vec<Job>> {
    let gpus = hardware.gpus();
    ensure!(gpus <= MAX_GPUS, "jobs are generated for at most {MAX_GPUS} GPUs, not {gpus}; give a --trace");
    let teams = TEAMS.map(Name::from);
    let queues = if queues.is_empty() { &teams } else { queues };
    let (mut rng, mut jobs) = (Rng::with_seed(seed), Vec::new());
    for (share, draw) in sorts {
        let mut work_left = (share * LOAD * f64::from(gpus) * period as f64) as Millis;
        while work_left > 0 {
            let (gpus, duration) = draw(&mut rng, hardware);
            // Drawn as a fraction, so that the choice of queues changes nothing else.
            let queue = queues[(rng.f64() * queues.len() as f64) as usize].clone();
            jobs.push(Job { queue, submitted: arrival(&mut rng, period), duration, gpus, ..Job::default() });
            work_left -= duration * Millis::from(gpus);
        }
    }
    jobs.sort_by_key(|job| job.submitted);
    (1..).zip(&mut jobs).for_each(|(number, job)| job.name = format!("job-{number}"));
    Ok(jobs)
}

/// The GPUs of so many nodes, or of half the cluster if that is less.
fn nodes(count: u32, hardware: &Hardware) -> u32 {
    count.min(hardware.nodes() / 2).max(1) * hardware.gpus_per_node()
}

/// Most jobs take one GPU. The few gangs, none above half of the cluster, do much of the work.
fn size(rng: &mut Rng, hardware: &Hardware) -> u32 {
    let nodes = |count| nodes(count, hardware);
    match rng.u32(..1000) {
        0..700 => 1,
        700..800 => hardware.gpus_per_node().min(2),
        800..880 => hardware.gpus_per_node().min(4),
        880..975 => nodes(1),
        975..988 => nodes(2),
        988..997 => nodes(4),
        _ => nodes(8),
    }
}

/// Many short trials and a few long runs.
fn duration(rng: &mut Rng, is_gang: bool) -> Millis {
    if is_gang { lasting(rng, HOUR / 4, 6) } else { lasting(rng, 90 * SECOND, 9) }
}

/// Each doubling of the length is as likely as the next.
fn lasting(rng: &mut Rng, shortest: Millis, doublings: u32) -> Millis {
    let least = (shortest / SECOND) << rng.u32(..doublings);
    rng.i64(least..2 * least) * SECOND
}

/// A tenth of the jobs come only in working hours.
fn arrival(rng: &mut Rng, period: Millis) -> Millis {
    let hours = if rng.u32(..10) == 0 { 9..18 } else { 0..24 };
    rng.i64(0..period / DAY) * DAY + rng.i64(hours) * HOUR + rng.i64(0..HOUR / SECOND) * SECOND
}
