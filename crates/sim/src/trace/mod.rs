//! Reads a trace: a table of jobs, or Muster's own log. Also reads a table of faults.

mod header;
mod log;
mod names;
mod number;
mod outages;
mod row;
mod table;

use anyhow::{Context, Result};
use muster_api::keys::DEFAULT_QUEUE;
use muster_engine::Name;

pub use self::outages::outages;
use crate::{Job, Queues, TextFile};

/// Unix times in seconds fit. Those in milliseconds, which would give nonsense, do not.
const MAX_SUBMIT_SECONDS: f64 = 1e10;
const MAX_GPUS: f64 = 1e6;

pub struct Trace {
    /// In order of arrival.
    pub jobs: Vec<Job>,
    /// What the file holds that the simulation leaves out.
    pub notices: Vec<String>,
}

/// What to make of the queue that a job names.
#[derive(Clone, Copy)]
pub enum QueueColumn<'a> {
    /// Every job goes to the default queue.
    Ignored,
    AnyName,
    OneOf(&'a Queues),
}

impl QueueColumn<'_> {
    /// A job that names no queue goes to the default one, as in a cluster.
    fn queue_for(self, named: Option<Name>) -> Result<Name> {
        match (self, named) {
            (Self::Ignored, _) | (_, None) => Ok(DEFAULT_QUEUE.into()),
            (Self::AnyName, Some(name)) => Ok(name),
            (Self::OneOf(queues), Some(name)) => queues.check_has(&name).map(|()| name),
        }
    }
}

pub fn parse(file: &TextFile, queues: QueueColumn) -> Result<Trace> {
    let trace = match log::is_log(&file.text) {
        true => log::read(&file.text, queues),
        false => table::read(&file.text, queues),
    };
    let mut trace = trace.with_context(|| file.name.clone())?;
    trace.jobs.sort_by(|a, b| a.arrival_order().cmp(&b.arrival_order()));
    trace.notices.iter_mut().for_each(|notice| *notice = format!("{}: {notice}", file.name));
    Ok(trace)
}
