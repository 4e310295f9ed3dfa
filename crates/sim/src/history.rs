//! What became of each job.

use muster_engine::Name;

use crate::timeline::{Span, Timeline};
use crate::{Hardware, Job, Millis};

/// A run that did not reach its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    pub run: Span,
    /// A node broke under it. Otherwise it was evicted.
    pub is_fault: bool,
    /// How much of its work a checkpoint has kept.
    pub saved: Millis,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fate {
    /// In order.
    pub cuts: Vec<Cut>,
    /// For how long its pods kept their nodes while it lacked others, summed over the pods.
    pub stalled_pod_time: Millis,
    /// The run that reached its end.
    pub completed: Option<Span>,
    /// Its queue's time limit ended that run early.
    pub is_timed_out: bool,
    /// The start, and the latest start, that were forecast when it was submitted.
    pub forecast: Option<[Millis; 2]>,
    /// Where that run's pods were.
    pub nodes: Vec<Name>,
    /// The engine's reason and message, for a job that still waited when nothing more could happen.
    pub stuck: Option<(&'static str, String)>,
}

impl Fate {
    pub(crate) fn runs(&self) -> impl Iterator<Item = Span> {
        self.cuts.iter().map(|cut| cut.run).chain(self.completed)
    }

    /// The wait before each run. A wait that never ended has no length, and is left out.
    pub(crate) fn waits(&self, job: &Job) -> impl Iterator<Item = Span> {
        let since = std::iter::once(job.submitted).chain(self.cuts.iter().map(|cut| cut.run.end));
        since.zip(self.runs()).map(|(start, run)| Span { start, end: run.start })
    }

    pub(crate) fn evictions(&self) -> impl Iterator<Item = &Cut> {
        self.cuts.iter().filter(|cut| !cut.is_fault)
    }

    pub(crate) fn waited(&self, job: &Job) -> Option<Millis> {
        self.completed.map(|_| self.waits(job).map(Span::length).sum())
    }
}

pub struct History {
    pub hardware: Hardware,
    /// In order of arrival.
    pub jobs: Vec<(Job, Fate)>,
    /// What is probably not meant in the queues' specs.
    pub warnings: Vec<String>,
    /// The work that the engine counted, which does not depend on the machine.
    pub work: u64,
    /// Forecasts were asked for.
    pub has_forecasts: bool,
    /// The time that a restart takes, if faults were played.
    pub restart_time: Option<Millis>,
}

impl History {
    /// How many jobs did not start when they were submitted.
    pub(crate) fn jobs_that_waited(&self) -> usize {
        self.jobs
            .iter()
            .filter(|(job, fate)| fate.waits(job).next().is_some_and(|wait| wait.length() > 0))
            .count()
    }

    /// From the first submission to the last.
    pub(crate) fn submissions(&self) -> Span {
        let time = |entry: Option<&(Job, Fate)>| entry.map_or(0, |(job, _)| job.submitted);
        Span { start: time(self.jobs.first()), end: time(self.jobs.last()) }
    }

    /// From the first submission to the end of the last run.
    pub(crate) fn span(&self) -> Span {
        let Span { start, end } = self.submissions();
        let ends = self.jobs.iter().flat_map(|(_, fate)| fate.runs()).map(|run| run.end);
        Span { start, end: ends.max().unwrap_or(end) }
    }

    pub(crate) fn gpus_in_use(&self) -> Timeline {
        let runs = self
            .jobs
            .iter()
            .flat_map(|(job, fate)| fate.runs().map(|run| (run, self.hardware.gpus_held(job))));
        Timeline::sum(runs)
    }

    pub(crate) fn jobs_waiting(&self) -> Timeline {
        Timeline::sum(self.jobs.iter().flat_map(|(job, fate)| fate.waits(job)).map(|wait| (wait, 1)))
    }
}
