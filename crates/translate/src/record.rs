//! A run as a PodGroup's status stores it. The two directions must stay each other's inverse.

use muster_api as api;
use muster_api::limits::MAX_MEMBERS;
use muster_engine::{HoldRecord, Name, RunRecord, Start, Successes};

use crate::amounts;
use crate::clock::{from_micro_time, micro_time};

/// Keeps a status well below the size that etcd takes.
const MAX_LISTED: usize = 256;

pub fn write(record: &RunRecord, status: &mut api::PodGroupStatus) {
    let mut run = api::Run::default();
    run.id = record.id.to_string();
    run.queued_at = Some(micro_time(record.queued_at));
    run.admitted_at = record.start.as_ref().map(|start| micro_time(start.at));
    run.min_member = record.start.as_ref().map(|start| signed(start.min_member));
    run.running_at = record.running_at.map(micro_time);
    run.lost_at = record.lost_at.map(micro_time);
    run.owners = record.owners.iter().take(MAX_LISTED).map(Name::to_string).collect();
    run.refused = record.refused;
    for Successes { role, count, deleted } in record.successes.iter().take(MAX_LISTED) {
        let mut successes = api::Successes::default();
        (successes.role, successes.count, successes.deleted) = (text(role), signed(*count), signed(*deleted));
        run.successes.push(successes);
    }
    status.run = Some(run);

    for HoldRecord { role, node, requests, until, count } in record.holds.iter().take(MAX_LISTED) {
        let mut hold = api::Hold::default();
        (hold.role, hold.node, hold.count) = (text(role), text(node), signed(*count));
        hold.resources = amounts::to_list(requests);
        hold.until = Some(micro_time(*until));
        status.holds.push(hold);
    }
}

pub fn read(status: &api::PodGroupStatus) -> Option<RunRecord> {
    let run = status.run.as_ref()?;
    let start = || {
        let at = from_micro_time(&run.admitted_at)?;
        Some(Start { at, queue: name(&status.queue)?, min_member: unsigned(run.min_member?) })
    };
    let successes = |successes: &api::Successes| Successes {
        role: name(&successes.role),
        count: unsigned(successes.count),
        deleted: unsigned(successes.deleted),
    };
    let hold = |hold: &api::Hold| {
        Some(HoldRecord {
            role: name(&hold.role),
            node: name(&hold.node),
            requests: amounts::round_up(&amounts::nanos(&hold.resources, 0)),
            until: from_micro_time(&hold.until)?,
            count: unsigned(hold.count).min(MAX_MEMBERS),
        })
    };
    Some(RunRecord {
        id: run.id.as_str().into(),
        queued_at: from_micro_time(&run.queued_at)?,
        start: start(),
        running_at: from_micro_time(&run.running_at),
        lost_at: from_micro_time(&run.lost_at),
        owners: run.owners.iter().map(|uid| uid.as_str().into()).collect(),
        successes: run.successes.iter().map(successes).collect(),
        refused: run.refused,
        holds: status.holds.iter().take(MAX_LISTED).filter_map(hold).collect(),
    })
}

pub fn signed(count: u32) -> i32 {
    i32::try_from(count).unwrap_or(i32::MAX)
}

fn unsigned(count: i32) -> u32 {
    u32::try_from(count).unwrap_or(0)
}

fn text(name: &Option<Name>) -> Option<String> {
    name.as_deref().map(String::from)
}

fn name(text: &Option<String>) -> Option<Name> {
    text.as_deref().map(Name::from)
}
