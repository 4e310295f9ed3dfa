//! Which queue a group goes to, and whether it may.

use super::tree::Queues;
use crate::model::{Blocker, Denial, Name, Namespace, QueueState, Time};

pub(super) const DEFAULT_QUEUE: &str = "default";

pub fn queue_for(named: Option<&Name>, namespace: Option<&Namespace>) -> Name {
    let own = namespace.and_then(|namespace| namespace.queue.as_ref().or(namespace.usual_queue.as_ref()));
    named.or(own).cloned().unwrap_or_else(|| DEFAULT_QUEUE.into())
}

/// The selectors of the queue's ancestors apply too.
pub fn may_use(queues: &Queues, name: &Name, namespace: Option<&Namespace>) -> Result<(), Denial> {
    // Until its labels are known, a namespace might be tied to a queue.
    let namespace = namespace.ok_or(Denial::NamespaceUnknown)?;
    let mut selectors = queues.lineage(name).map(|(_, queue)| &queue.namespaces);
    match &namespace.queue {
        _ if !selectors.clone().all(|selector| selector.matches(&namespace.labels)) => {
            Err(Denial::NotSelected)
        }
        Some(own) if own != name && selectors.all(|selector| selector.0.is_empty()) => {
            Err(Denial::TiedTo(own.clone()))
        }
        _ => Ok(()),
    }
}

/// The states of the queue's ancestors apply too.
pub fn is_open(queues: &Queues, name: &Name, queued_at: Time) -> Result<(), Blocker> {
    if queues.is_inner(name) {
        return Err(Blocker::QueueIsInner { queue: name.clone() });
    }
    queues.lineage(name).try_for_each(|(name, queue)| match queues.state(name, queue) {
        QueueState::Open => Ok(()),
        QueueState::Closed(Some(closed_at)) if queued_at < *closed_at => Ok(()),
        state => Err(Blocker::QueueNotOpen { queue: name.clone(), state: state.clone() }),
    })
}
