//! The virtual clock: it jumps to the next submission, completion or deadline of the engine.

use anyhow::{Result, bail};
use muster_engine::{Engine, QueueState, Time};
use muster_translate::message;

use crate::cluster::{Cluster, HEAD_START, engine_time};
use crate::job::{HOUR, seconds};
use crate::{History, Job, Millis, Queues, Setup};

/// With nothing running and nothing to come, the engine's timers get this long to start a job.
const PATIENCE: Millis = HOUR;
/// Decisions at one moment, beyond one for each job, after which the engine is taken to be looping.
const SPARE_DECISIONS: usize = 10_000;

/// `progress` is told how many jobs have completed.
pub fn replay(mut jobs: Vec<Job>, setup: &Setup, mut progress: impl FnMut(usize)) -> Result<History> {
    jobs.sort_by(|a, b| a.arrival_order().cmp(&b.arrival_order()));
    let (mut engine, mut cluster) = (Engine::default(), Cluster::new(setup, &jobs));
    engine.set_explaining(false);
    let mut now = -HEAD_START;
    settle(&mut engine, &mut cluster, now)?;
    check_queues(&engine, &setup.queues)?;

    let (mut arrivals, mut last_event) = (jobs.iter().enumerate().peekable(), now);
    loop {
        let arrival = arrivals.peek().map(|(_, job)| job.submitted);
        let event = arrival.into_iter().chain(cluster.next_ending()).min();
        last_event = event.unwrap_or(last_event);
        let deadline = engine.deadline().map(|time| time.0 - HEAD_START);
        let deadline = deadline.filter(|time| *time <= last_event + PATIENCE);
        let Some(next) = event.into_iter().chain(deadline).min() else { break };
        now = next;

        // Completions come first, so that a job that ends on its time limit is not killed.
        cluster.complete_jobs(now);
        while let Some((index, _)) = arrivals.next_if(|(_, job)| job.submitted <= now) {
            cluster.submit(index)?;
        }
        settle(&mut engine, &mut cluster, now)?;
        progress(cluster.completed);
    }

    engine.set_explaining(true);
    engine.retry_all();
    settle(&mut engine, &mut cluster, now)?;
    // Which pods may call for nodes is judged a moment later, and until then they show nothing.
    if let Some(Time(refresh)) = engine.deadline() {
        settle(&mut engine, &mut cluster, refresh - HEAD_START)?;
    }
    for index in 0..jobs.len() {
        let blocker = cluster.waiting_pod(index).and_then(|uid| engine.why_waiting(uid));
        cluster.fates[index].stuck = blocker.map(|(_, it)| (message::reason(&it), message::explain(&it)));
    }
    let fates = cluster.fates;
    Ok(History { hardware: setup.hardware, jobs: jobs.into_iter().zip(fates).collect() })
}

/// Lets engine and cluster answer each other until neither has more to say at this moment.
fn settle(engine: &mut Engine, cluster: &mut Cluster, now: Millis) -> Result<()> {
    let time = engine_time(now);
    for _ in 0..cluster.fates.len() + SPARE_DECISIONS {
        cluster.facts.drain(..).for_each(|fact| engine.apply(fact));
        engine.decide(time);
        while let Some(step) = engine.next_step(time) {
            engine.report(step.ticket, cluster.execute(step, now), time);
        }
        cluster.replace_deleted_pods(now);
        drop((engine.take_notices(), engine.take_changed_groups(), engine.take_changed_queues()));
        if cluster.facts.is_empty() && engine.deadline().is_none_or(|deadline| deadline > time) {
            return Ok(());
        }
    }
    bail!("the scheduler does not come to rest at second {}; this is a bug in Muster", seconds(now))
}

/// Some faults show only once the engine has all the queues.
fn check_queues(engine: &Engine, queues: &Queues) -> Result<()> {
    for name in queues.specs().keys() {
        if let Some(QueueState::Invalid(problem)) = engine.queue(name).map(|view| view.state) {
            bail!("Queue {name:?}: {problem}");
        }
    }
    Ok(())
}
