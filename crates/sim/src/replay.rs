//! The virtual clock: it jumps to the next submission, completion, fault or deadline of the engine.

use anyhow::{Result, bail};
use muster_engine::{Engine, QueueState, Resource, Time, Warning};
use muster_translate::message;

use crate::cluster::{Cluster, HEAD_START};
use crate::forecasts::Forecasts;
use crate::job::HOUR;
use crate::{History, Job, Millis, Queues, Setup};

/// With nothing running and nothing to come, the engine's timers get this long to start a job.
const PATIENCE: Millis = HOUR;

/// `progress` is told how many jobs have completed.
pub fn replay(mut jobs: Vec<Job>, setup: &Setup, mut progress: impl FnMut(usize)) -> Result<History> {
    jobs.sort_by(|a, b| a.arrival_order().cmp(&b.arrival_order()));
    setup.check(&jobs)?;
    let (mut cluster, mut forecasts) = (Cluster::new(setup, &jobs), Forecasts::new(setup.forecast_one_in));
    cluster.testbed.engine.set_explaining(false);
    let mut now = -HEAD_START;
    cluster.settle(now)?;
    check_queues(&cluster.testbed.engine, &setup.queues)?;

    let (mut arrivals, mut last_event) = (jobs.iter().enumerate().peekable(), now);
    let mut changes = setup.faults.changes().into_iter().peekable();
    loop {
        let arrival = arrivals.peek().map(|(_, job)| job.submitted);
        let change = changes.peek().map(|it| it.at).filter(|_| cluster.completed < jobs.len());
        let event = [arrival, change, cluster.next_ending()].into_iter().flatten().min();
        last_event = event.unwrap_or(last_event);
        let deadline = cluster.testbed.engine.deadline().map(|time| time.0 - HEAD_START);
        let deadline = deadline.filter(|time| *time <= last_event + PATIENCE);
        let Some(next) = event.into_iter().chain(deadline).min() else { break };
        now = next;

        // Completions come first, so that a job that ends on its time limit is not killed.
        cluster.complete_jobs(now);
        std::iter::from_fn(|| changes.next_if(|it| it.at <= now)).for_each(|it| cluster.change_node(it));
        let submitted =
            Vec::from_iter(std::iter::from_fn(|| Some(arrivals.next_if(|(_, job)| job.submitted <= now)?.0)));
        submitted.iter().try_for_each(|index| cluster.submit(*index))?;
        cluster.settle(now)?;
        forecasts.give(&submitted, &mut cluster);
        progress(cluster.completed);
    }

    cluster.testbed.engine.set_explaining(true);
    cluster.testbed.engine.retry_all();
    cluster.settle(now)?;
    // Which pods may call for nodes is judged a moment later, and until then they show nothing.
    if let Some(Time(refresh)) = cluster.testbed.engine.deadline() {
        cluster.settle(refresh - HEAD_START)?;
    }
    for index in 0..jobs.len() {
        let blocker =
            cluster.waiting_pod(index).and_then(|uid| cluster.testbed.engine.view().why_waiting(uid));
        cluster.fates[index].stuck = blocker.map(|(_, it)| (message::reason(&it), message::explain(&it)));
    }
    let mut warnings = warnings(&cluster.testbed.engine);
    let (outages, first) = (&setup.faults.outages, jobs.first().map_or(0, |job| job.submitted));
    if !outages.is_empty() && outages.iter().all(|it| it.span.end < first || it.span.start > now) {
        warnings.push(
            "no fault falls within the time of the jobs; down_s and submit_s must be on one clock".into(),
        );
    }
    let (work, fates) = (cluster.testbed.engine.work(), cluster.fates);
    let has_forecasts = setup.forecast_one_in.is_some();
    Ok(History {
        hardware: setup.hardware.clone(),
        has_forecasts,
        restart_time: (!setup.faults.outages.is_empty()).then_some(setup.faults.restart_time),
        jobs: jobs.into_iter().zip(fates).collect(),
        warnings,
        work,
    })
}

/// Some faults show only once the engine has all the queues.
fn check_queues(engine: &Engine, queues: &Queues) -> Result<()> {
    for name in queues.specs().keys() {
        if let Some(QueueState::Invalid(problem)) = engine.view().queue(name).map(|view| view.state) {
            bail!("Queue {name:?}: {problem}");
        }
    }
    Ok(())
}

/// Simulated nodes have no CPU or memory, so it is no mistake to name those.
fn warnings(engine: &Engine) -> Vec<String> {
    let is_telling = |warning: &&Warning| match warning {
        Warning::UnknownResource { resource, .. } => matches!(resource, Resource::Extended(_)),
        _ => true,
    };
    let by_queue = engine.view().warnings();
    let all =
        by_queue.iter().flat_map(|(queue, all)| all.iter().filter(is_telling).map(move |it| (queue, it)));
    all.map(|(queue, warning)| format!("Queue {queue:?}: {}", message::warning::explain(warning))).collect()
}
