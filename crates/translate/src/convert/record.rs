//! A run as a PodGroup's status stores it. The two directions must stay each other's inverse.

use std::time::Duration;

use muster_api as api;
use muster_api::limits::MAX_MEMBERS;
use muster_engine::{
    Failure, HoldRecord, Name, ReadyBackoff, RunRecord, SegmentName, Seniority, Start, Successes,
};

use super::amounts;
use super::clock::{from_micro_time, micro_time};
use super::pod::{eviction_cause, eviction_reason};
use super::terms::{self, signed, unsigned};

/// Keeps a status well below the size that etcd takes.
pub const MAX_LISTED: usize = 256;

pub fn write(record: &RunRecord, status: &mut api::PodGroupStatus) {
    let mut run = api::Run::default();
    run.id = record.id.to_string();
    run.queued_at = Some(micro_time(record.queued_at));
    if let Some(Start { at, terms }) = &record.start {
        (run.admitted_at, run.queue) = (Some(micro_time(*at)), Some(terms.queue.to_string()));
        run.min_member = Some(signed(terms.size.min_member));
        run.minimums_hash = Some(format!("{:016x}", terms.size.minimums));
        run.terms = terms::write(terms);
    }
    (run.reserved_since, run.reserved_quota) =
        (record.seniority.since.map(micro_time), record.seniority.in_quota);
    run.running_at = record.running_at.map(micro_time);
    run.preempted_at = record.preempted_at.map(micro_time);
    run.lost_at = record.lost_at.map(micro_time);
    run.owners = record.owners.iter().take(MAX_LISTED).map(Name::to_string).collect();
    run.jobs = record.jobs.iter().take(MAX_LISTED).map(Name::to_string).collect();
    run.restart_until = record.restart_until.map(micro_time);
    run.earlier_runtime_seconds = i64::try_from(record.earlier_runtime.as_secs()).ok().filter(|it| *it > 0);
    (run.ready_at, run.was_ready) = (record.ready_at.map(micro_time), record.was_ready);
    run.settled_roles = record.late_over.iter().take(MAX_LISTED).map(Name::to_string).collect();
    (run.refused, run.started, run.overdue) = (record.refused, record.has_started, record.overdue);
    (run.promoted, run.released_at) = (record.is_promoted, record.released_at.map(micro_time));
    (run.ready_timeouts, run.retry_at) =
        record.ready_backoff.map(|it| (signed(it.timeouts), micro_time(it.until))).unzip();
    run.failure = record.failure.map(|Failure { cause, spec }| {
        let mut failure = api::Failure::default();
        (failure.reason, failure.spec_hash) = (eviction_reason(cause).into(), format!("{spec:016x}"));
        failure
    });
    for Successes { role, count, deleted } in record.successes.iter().take(MAX_LISTED) {
        let mut successes = api::Successes::default();
        (successes.role, successes.count, successes.deleted) = (text(role), signed(*count), signed(*deleted));
        run.successes.push(successes);
    }
    status.run = Some(run);
    status.spares = record.spares.iter().map(Name::to_string).collect();
    status.held_quota = amounts::to_list(&record.held_quota);

    for HoldRecord { role, segment, node, requests, until, count } in record.holds.iter().take(MAX_LISTED) {
        let mut hold = api::Hold::default();
        (hold.role, hold.node, hold.count) = (text(role), text(node), signed(*count));
        hold.segment = segment.as_ref().map(SegmentName::to_string);
        hold.resources = amounts::to_list(requests);
        hold.until = until.map(micro_time);
        status.holds.push(hold);
    }
}

pub fn read(status: &api::PodGroupStatus) -> Option<RunRecord> {
    let run = status.run.as_ref()?;
    let start = || {
        let at = from_micro_time(&run.admitted_at)?;
        let minimums = u64::from_str_radix(run.minimums_hash.as_ref()?, 16).ok()?;
        let terms = terms::read(run.terms.as_ref(), name(&run.queue)?, unsigned(run.min_member?), minimums);
        Some(Start { at, terms: terms.into() })
    };
    let successes = |successes: &api::Successes| Successes {
        role: name(&successes.role),
        count: unsigned(successes.count),
        deleted: unsigned(successes.deleted),
    };
    let resources = |list| amounts::round_up(&amounts::nanos(list, 0));
    let holds = status.holds.iter().take(MAX_LISTED).map(|hold| HoldRecord {
        role: name(&hold.role),
        segment: hold.segment.as_deref().map(SegmentName::from),
        node: name(&hold.node),
        requests: resources(&hold.resources),
        until: from_micro_time(&hold.until),
        count: unsigned(hold.count).min(MAX_MEMBERS),
    });
    let failure = |failure: &api::Failure| {
        Some(Failure {
            cause: eviction_cause(&failure.reason)?,
            spec: u64::from_str_radix(&failure.spec_hash, 16).ok()?,
        })
    };
    // A claimant's planned nodes are written as the reservation that its status shows.
    let planned_nodes =
        run.preempted_at.as_ref().and(status.reservation.as_ref()).into_iter().flat_map(|it| &it.nodes);
    Some(RunRecord {
        id: run.id.as_str().into(),
        queued_at: from_micro_time(&run.queued_at)?,
        start: start(),
        running_at: from_micro_time(&run.running_at),
        preempted_at: from_micro_time(&run.preempted_at),
        planned_nodes: planned_nodes.map(|node| node.as_str().into()).collect(),
        seniority: Seniority { since: from_micro_time(&run.reserved_since), in_quota: run.reserved_quota },
        lost_at: from_micro_time(&run.lost_at),
        owners: run.owners.iter().map(|uid| uid.as_str().into()).collect(),
        jobs: run.jobs.iter().map(|uid| uid.as_str().into()).collect(),
        restart_until: from_micro_time(&run.restart_until),
        earlier_runtime: Duration::from_secs(
            run.earlier_runtime_seconds.unwrap_or(0).clamp(0, i32::MAX.into()).unsigned_abs(),
        ),
        successes: run.successes.iter().map(successes).collect(),
        refused: run.refused,
        holds: holds.collect(),
        more_holds: status.holds.len() >= MAX_LISTED,
        held_quota: resources(&status.held_quota),
        spares: status.spares.iter().take(MAX_LISTED).map(|node| node.as_str().into()).collect(),
        ready_backoff: run
            .ready_timeouts
            .zip(from_micro_time(&run.retry_at))
            .map(|(timeouts, until)| ReadyBackoff { timeouts: unsigned(timeouts), until }),
        has_started: run.started,
        overdue: run.overdue,
        is_promoted: run.promoted,
        released_at: from_micro_time(&run.released_at),
        failure: run.failure.as_ref().and_then(failure),
        ready_at: from_micro_time(&run.ready_at),
        was_ready: run.was_ready,
        late_over: run.settled_roles.iter().map(|role| role.as_str().into()).collect(),
    })
}

fn text(name: &Option<Name>) -> Option<String> {
    name.as_deref().map(String::from)
}

fn name(text: &Option<String>) -> Option<Name> {
    text.as_deref().map(Name::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As 0.1.0 stores it. Later ones must read it the same.
    const STORED: &str = r#"{
        "waiting": 0, "bound": 0, "running": 0, "ready": 0, "succeeded": 0, "failed": 0,
        "heldQuota": {"cpu": "1500m", "memory": "3Gi"},
        "holds": [
            {"role": "worker", "node": "n1", "count": 2, "resources": {"pods": "1"}, "until": "2026-01-01T00:06:00.000000Z"},
            {"role": "launcher", "count": 1, "resources": {"memory": "1025"}}
        ],
        "run": {
            "id": "r", "queue": "q", "minMember": 6, "minimumsHash": "0000000000000001",
            "owners": ["uid"], "settledRoles": ["ps"],
            "queuedAt": "2026-01-01T00:00:00.001000Z", "admittedAt": "2026-01-01T00:01:00.000000Z",
            "runningAt": "2026-01-01T00:02:00.000000Z", "readyAt": "2026-01-01T00:03:00.000000Z",
            "lostAt": "2026-01-01T00:04:00.000000Z", "successes": [{"role": "worker", "count": 2, "deleted": 1}],
            "refused": true, "started": true, "overdue": true,
            "failure": {"reason": "MaxRuntimeExceeded", "specHash": "00000000000000ff"}
        }
    }"#;

    fn assert_is_read_whole(stored: serde_json::Value) {
        let record = read(&serde_json::from_value(stored.clone()).unwrap()).unwrap();
        let mut status = api::PodGroupStatus::default();
        write(&record, &mut status);
        assert_eq!(serde_json::json!(status), stored);
    }

    #[test]
    fn a_stored_run_is_read_whole() {
        assert_is_read_whole(serde_json::from_str(STORED).unwrap());
    }

    #[test]
    fn a_run_with_terms_and_seniority_is_read_whole() {
        let mut stored: serde_json::Value = serde_json::from_str(STORED).unwrap();
        stored["run"]["terms"] = serde_json::json!({
            "user": "alice", "priority": -5, "preemptible": true, "maxRuntimeSeconds": 600, "podsPerNode": 2,
            "rolePodsPerNode": {"ps": 1}, "requiredTopology": ["rack"], "requests": {"cpu": "1500m", "pods": "6"},
        });
        stored["run"]["terms"]["roleTopology"] = serde_json::json!({"worker": ["block"]});
        stored["run"]["terms"]["segments"] = serde_json::json!([{"role": "worker", "size": 2, "requiredTopology": ["rack"], "exclusive": true}]);
        (stored["holds"][0]["segment"], stored["holds"][1]["segment"]) = ("gpu-x7k2p".into(), "?0".into());
        stored["run"]["reservedSince"] = "2026-01-01T00:00:30.000000Z".into();
        (stored["run"]["reservedQuota"], stored["run"]["promoted"]) = (true.into(), true.into());
        stored["run"]["terms"]["roleMinimums"] = serde_json::json!({"ps": 1, "worker": 4});
        stored["run"]["releasedAt"] = "2026-01-01T00:00:20.000000Z".into();
        stored["run"]["restartUntil"] = "2026-01-01T00:05:00.000000Z".into();
        (stored["run"]["jobs"], stored["run"]["earlierRuntimeSeconds"]) = (["job"].into(), 90.into());
        (stored["run"]["readyTimeouts"], stored["run"]["retryAt"]) =
            (2.into(), "2026-01-01T00:07:00.000000Z".into());
        (stored["run"]["terms"]["spares"], stored["run"]["wasReady"]) = (2.into(), true.into());
        (stored["run"]["terms"]["booking"], stored["spares"]) = ("launch".into(), ["n2", "n2"].into());
        assert_is_read_whole(stored);
    }
}
