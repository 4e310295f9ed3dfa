//! The figures of a replay. Their JSON names are a contract with users.

use std::collections::BTreeMap;

use muster_engine::Name;
use serde::Serialize;

use crate::job::{HOUR, seconds};
use crate::timeline::Timeline;
use crate::{Fate, Hardware, History, Job, LARGE_GANG, Millis, NodePool, Span};

const EXAMPLES: usize = 5;

#[derive(Serialize, Debug)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub nodes: u32,
    /// Those of the largest node.
    pub gpus_per_node: u32,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pools: Vec<NodePool>,
    /// From the first submission to the end of the last run.
    pub simulated_seconds: f64,
    #[serde(flatten)]
    pub total: Figures,
    pub queues: Vec<NamedFigures>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub users: Vec<NamedFigures>,
    pub never_started_examples: Vec<NeverStarted>,
}

#[derive(Serialize, Debug)]
pub struct NamedFigures {
    pub name: String,
    #[serde(flatten)]
    pub figures: Figures,
}

/// A figure is `None` where there is nothing to measure. Jobs that never start have no part in waits.
#[derive(Serialize, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Figures {
    pub jobs: usize,
    /// Jobs of more than one pod.
    pub gangs: usize,
    pub started: usize,
    pub never_started: usize,
    /// The fraction of the cluster's GPUs held while any job of any queue waits, up to the last submission.
    pub utilisation_while_waiting: Option<f64>,
    /// The same fraction, over all the simulated time.
    pub utilisation_overall: Option<f64>,
    pub mean_wait_seconds: Option<f64>,
    pub median_wait_seconds: Option<f64>,
    pub p99_wait_seconds: Option<f64>,
    pub longest_wait_seconds: Option<f64>,
    pub longest_gang_wait_seconds: Option<f64>,
    pub evictions: usize,
    pub lost_gpu_hours: f64,
    /// With those that were lost.
    pub gpu_hours: f64,
    /// Jobs that their queue's time limit ended.
    pub timed_out: usize,
    #[serde(flatten)]
    pub faults: Option<FaultFigures>,
}

#[derive(Serialize, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct FaultFigures {
    /// Runs that a fault cut short.
    pub interruptions: usize,
    pub large_gang_interruptions: usize,
    /// From one of those until the gang had all its pods again.
    pub mean_large_gang_stall_seconds: Option<f64>,
    /// Of the GPU time that the jobs held, the fraction that went into work which was kept.
    pub useful_share: Option<f64>,
    pub large_gang_useful_share: Option<f64>,
}

#[derive(Serialize, Debug)]
pub struct NeverStarted {
    pub job: String,
    pub queue: String,
    pub reason: &'static str,
    pub message: String,
}

impl Report {
    pub fn of(history: &History) -> Self {
        let periods = Periods {
            any_waits: history.jobs_waiting().whenever_positive(),
            last_submission: history.submissions().end,
            whole: history.span(),
        };
        let by = |name_of: fn(&Job) -> Option<&Name>| {
            let mut jobs = BTreeMap::<_, Vec<_>>::new();
            for (name, entry) in history.jobs.iter().filter_map(|entry| Some((name_of(&entry.0)?, entry))) {
                jobs.entry(name).or_default().push(entry);
            }
            let of = |(name, jobs): (&Name, Vec<_>)| NamedFigures {
                name: name.to_string(),
                figures: figures(history, &jobs, &periods),
            };
            jobs.into_iter().map(of).collect()
        };
        let stuck = history.jobs.iter().filter_map(|(job, fate)| {
            let (reason, message) = fate.stuck.clone()?;
            Some(NeverStarted { job: job.name.clone(), queue: job.queue.to_string(), reason, message })
        });
        Self {
            nodes: history.hardware.nodes(),
            gpus_per_node: history.hardware.gpus_per_node(),
            pools: history.hardware.pools.iter().filter(|pool| pool.name.is_some()).cloned().collect(),
            simulated_seconds: seconds(periods.whole.length()),
            total: figures(history, &Vec::from_iter(&history.jobs), &periods),
            queues: by(|job| Some(&job.queue)),
            users: by(|job| job.user.as_ref()),
            never_started_examples: stuck.take(EXAMPLES).collect(),
        }
    }
}

/// They are the same for every queue, so the queues' utilisations add up to the cluster's.
struct Periods {
    any_waits: Timeline,
    last_submission: Millis,
    whole: Span,
}

impl Periods {
    /// For how much of the span some job waited, up to the last submission.
    fn contended(&self, Span { start, end }: Span) -> f64 {
        self.any_waits
            .area(Span { start: start.min(self.last_submission), end: end.min(self.last_submission) })
    }
}

fn figures(history: &History, jobs: &[&(Job, Fate)], periods: &Periods) -> Figures {
    let hardware = &history.hardware;
    let gpu_time = |time: &dyn Fn(&Fate) -> f64| {
        jobs.iter().fold(0.0, |sum, (job, fate)| sum + hardware.gpus_held(job) as f64 * time(fate))
    };
    let utilisation = |counted: &dyn Fn(Span) -> f64| {
        let capacity = f64::from(hardware.gpus()) * counted(periods.whole);
        (capacity > 0.0).then(|| gpu_time(&|fate| fate.runs().map(counted).sum()) / capacity)
    };
    let gangs = || jobs.iter().filter(|(job, _)| hardware.pods(job) > 1);

    let mut waits: Vec<_> = jobs.iter().filter_map(|(job, fate)| fate.waited(job)).collect();
    waits.sort_unstable();
    // By nearest rank, so each is the wait of a real job.
    let percentile =
        |percent: usize| Some(seconds(waits[(waits.len() * percent).div_ceil(100).checked_sub(1)?]));
    let mean = || waits.iter().copied().map(seconds).sum::<f64>() / waits.len() as f64;
    Figures {
        jobs: jobs.len(),
        gangs: gangs().count(),
        started: waits.len(),
        never_started: jobs.len() - waits.len(),
        utilisation_while_waiting: utilisation(&|span| periods.contended(span)),
        utilisation_overall: utilisation(&|span| span.length() as f64),
        mean_wait_seconds: (!waits.is_empty()).then(mean),
        median_wait_seconds: percentile(50),
        p99_wait_seconds: percentile(99),
        longest_wait_seconds: percentile(100),
        longest_gang_wait_seconds: gangs().filter_map(|(job, fate)| fate.waited(job)).max().map(seconds),
        evictions: jobs.iter().map(|(_, fate)| fate.evictions().count()).sum(),
        gpu_hours: gpu_time(&|fate| fate.runs().map(|run| run.length() as f64).sum()) / HOUR as f64,
        timed_out: jobs.iter().filter(|(_, fate)| fate.is_timed_out).count(),
        lost_gpu_hours: gpu_time(&|fate| {
            fate.evictions().map(|cut| (cut.run.length() - cut.saved) as f64).sum()
        }) / HOUR as f64,
        faults: history.restart_time.map(|restart_time| fault_figures(&history.hardware, jobs, restart_time)),
    }
}

fn fault_figures(hardware: &Hardware, jobs: &[&(Job, Fate)], restart_time: Millis) -> FaultFigures {
    let large = Vec::from_iter(jobs.iter().copied().filter(|(job, _)| hardware.pods(job) >= LARGE_GANG));
    let interruptions = |jobs: &[&(Job, Fate)]| {
        jobs.iter().flat_map(|(_, fate)| &fate.cuts).filter(|cut| cut.is_fault).count()
    };
    let useful_share = |jobs: &[&(Job, Fate)]| {
        let (mut useful, mut held) = (0.0, 0.0);
        for (job, fate) in jobs {
            let last = fate
                .completed
                .map_or(0, |run| run.length() - if fate.cuts.is_empty() { 0 } else { restart_time });
            let (kept, gpus) = (
                fate.cuts.iter().map(|cut| cut.saved).sum::<Millis>() + last.max(0),
                hardware.gpus_held(job) as f64,
            );
            useful += gpus * kept as f64;
            held += gpus * fate.runs().map(Span::length).sum::<Millis>() as f64
                + f64::from(hardware.gpus_per_pod(job)) * fate.stalled_pod_time as f64;
        }
        (held > 0.0).then(|| useful / held)
    };
    let after_cuts = large.iter().flat_map(|(job, fate)| fate.cuts.iter().zip(fate.waits(job).skip(1)));
    let stalls =
        Vec::from_iter(after_cuts.filter(|(cut, _)| cut.is_fault).map(|(_, wait)| seconds(wait.length())));
    FaultFigures {
        interruptions: interruptions(jobs),
        large_gang_interruptions: interruptions(&large),
        mean_large_gang_stall_seconds: (!stalls.is_empty())
            .then(|| stalls.iter().sum::<f64>() / stalls.len() as f64),
        useful_share: useful_share(jobs),
        large_gang_useful_share: useful_share(&large),
    }
}
