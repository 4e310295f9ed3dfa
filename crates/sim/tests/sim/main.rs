mod faults;
mod figures;
mod outputs;
mod people;
mod queues;
mod replays;
mod traces;

use anyhow::Result;
use muster_sim::trace::{self, QueueColumn};
use muster_sim::*;

const HEADER: &str = "job,queue,submit_s,duration_s,gpus\n";

fn parse(bytes: impl AsRef<[u8]>) -> Result<Vec<Job>> {
    trace::parse(&TextFile::decode("jobs.csv", bytes.as_ref()), QueueColumn::AnyName).map(|trace| trace.jobs)
}

fn jobs(rows: &str) -> Vec<Job> {
    parse(format!("{HEADER}{rows}")).unwrap()
}

/// Nodes of 8 GPUs, and queues with no ceiling.
fn setup(nodes: u32, jobs: &[Job]) -> Setup {
    Setup::new(Hardware::new(nodes, 8).unwrap(), Queues::unlimited(jobs))
}

fn run(nodes: u32, rows: &str) -> History {
    let jobs = jobs(rows);
    replay(jobs.clone(), &setup(nodes, &jobs), drop).unwrap()
}

/// In seconds, in order of arrival.
fn starts(history: &History) -> Vec<Option<i64>> {
    history.jobs.iter().map(|(_, fate)| fate.completed.map(|run| run.start / 1000)).collect()
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, words: &str) {
    let error = format!("{:#}", result.err().unwrap_or_else(|| panic!("no error, expected {words:?}")));
    assert!(error.contains(words), "{error:?} lacks {words:?}");
}
