use muster_api as api;
use muster_engine::{QueueSpec, QueueState, Time};

use crate::{amounts, clock, selector, wire};

/// A spec that cannot be used gives a queue that admits nothing, and says why.
pub fn spec(queue: &wire::Queue, status: Option<&api::QueueStatus>) -> QueueSpec {
    // A queue that has never been edited was closed from the start.
    let from_start = queue.metadata.creation_timestamp.filter(|_| queue.metadata.generation <= 1);
    let closed_at = status.and_then(|status| clock::from_micro_time(&status.closed_at));
    checked(queue, closed_at.or(from_start.map(clock::to_time))).unwrap_or_else(|problem| QueueSpec {
        state: QueueState::Invalid(problem.into()),
        ..QueueSpec::default()
    })
}

fn checked(queue: &wire::Queue, closed_at: Option<Time>) -> Result<QueueSpec, String> {
    let spec: api::QueueSpec = wire::read_spec(&queue.spec)?;
    let mut quota = amounts::checked_nanos("spec.quota", &spec.quota)?;
    quota.iter_mut().for_each(|(resource, amount)| *amount = amounts::round_down(resource, *amount));
    quota.sort();
    let namespaces = selector::from_label_selector(&spec.namespace_selector.unwrap_or_default())
        .map_err(|problem| format!("spec.namespaceSelector.{problem}"))?;
    let state = match spec.state {
        api::QueueState::Open => QueueState::Open,
        api::QueueState::Paused => QueueState::Paused,
        api::QueueState::Closed => QueueState::Closed(closed_at),
        _ => return Err("spec.state: must be Open, Paused or Closed".into()),
    };
    Ok(QueueSpec { quota, namespaces, state })
}
