//! Reads a table of jobs.

use anyhow::{Result, bail, ensure};
use muster_api::limits::MAX_SECONDS;
use rustc_hash::FxHashMap;

use super::header::Column::{self, Duration, Gpus, Pool, Priority, Queue, Submit, User};
use super::header::{Form, Header};
use super::names::Names;
use super::row::{Row, rows};
use super::{MAX_GPUS, MAX_SUBMIT_SECONDS, QueueColumn, Trace};
use crate::Job;

const TOTALS: [&str; 4] = ["total", "totals", "grand total", "sum"];
const WITH_QUEUES: Form = Form {
    required: &[Column::Job, Queue, Submit, Duration, Gpus],
    optional: &[User, Priority, Pool],
    numbers: &[Submit, Duration, Gpus],
    expected: "a trace has the columns job, queue, submit_s, duration_s and gpus",
};
const WITHOUT_QUEUES: Form = Form {
    required: &[Column::Job, Submit, Duration, Gpus],
    optional: &[Queue, User, Priority, Pool],
    ..WITH_QUEUES
};

pub fn read(text: &str, queues: QueueColumn) -> Result<Trace> {
    let form = if matches!(queues, QueueColumn::Ignored) { &WITHOUT_QUEUES } else { &WITH_QUEUES };
    let header = Header::find(text, form)?;
    let mut names = Default::default();
    let (mut jobs, mut lines) = (Vec::new(), FxHashMap::default());
    for row in rows(text, &header, form) {
        let row = row?;
        let job = job(&row, queues, &mut names)?;
        row.read(Column::Job, |name| match lines.insert(job.name.clone(), row.line) {
            Some(earlier) => bail!("{name:?} is also on line {earlier}; each job needs a name of its own"),
            None => Ok(()),
        })?;
        jobs.push(job);
    }
    ensure!(!jobs.is_empty(), "there are no jobs below the header");
    let unread = (!header.unknown.is_empty()).then(|| format!("ignoring the columns {:?}", header.unknown));
    Ok(Trace { jobs, notices: Vec::from_iter(unread) })
}

fn job(row: &Row, queues: QueueColumn, [queue_names, user_names]: &mut [Names; 2]) -> Result<Job> {
    Ok(Job {
        name: row.read(Column::Job, |cell| job_name(row, cell))?,
        queue: match queues {
            QueueColumn::Ignored => queues.queue_for(None)?,
            _ => row.read(Queue, |cell| queues.queue_for(queue_names.read(cell, row.line)?))?,
        },
        submitted: row.read(Submit, |cell| row.time(cell, MAX_SUBMIT_SECONDS))?,
        duration: row.read(Duration, |cell| row.time(cell, MAX_SECONDS as f64))?,
        gpus: row.read(Gpus, |cell| row.whole_number(cell, MAX_GPUS))?,
        pods: None,
        user: row.read_optional(User, |cell| user_names.read(cell, row.line))?,
        priority: row.read_optional(Priority, |cell| {
            let size = row.whole_number(cell.strip_prefix('-').unwrap_or(cell), i32::MAX.into())? as i32;
            Ok(if cell.starts_with('-') { -size } else { size })
        })?,
        pool: row.read_optional(Pool, |cell| Ok(Some(cell.into())))?,
    })
}

fn job_name(row: &Row, cell: &str) -> Result<String> {
    ensure!(!cell.is_empty(), "is empty");
    let is_total = TOTALS.iter().any(|word| word.eq_ignore_ascii_case(cell))
        && row.cell(Queue).is_none_or(str::is_empty);
    ensure!(!is_total, "{cell:?} looks like a row of totals; delete the row, or rename the job");
    Ok(cell.into())
}
