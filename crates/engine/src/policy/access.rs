//! Which queue a group goes to, and whether it may.

use crate::model::{Blocker, Denial, Name, Namespace, QueueSpec, QueueState, Time};

const DEFAULT_QUEUE: &str = "default";

pub fn queue_for(named: Option<&Name>, namespace: Option<&Namespace>) -> Name {
    let own = namespace.and_then(|namespace| namespace.queue.as_ref());
    named.or(own).cloned().unwrap_or_else(|| DEFAULT_QUEUE.into())
}

pub fn may_use(name: &Name, queue: &QueueSpec, namespace: Option<&Namespace>) -> Result<(), Denial> {
    // Until its labels are known, a namespace might be tied to a queue.
    let namespace = namespace.ok_or(Denial::NamespaceUnknown)?;
    match &namespace.queue {
        _ if !queue.namespaces.matches(&namespace.labels) => Err(Denial::NotSelected),
        Some(own) if own != name && queue.namespaces.0.is_empty() => Err(Denial::TiedTo(own.clone())),
        _ => Ok(()),
    }
}

pub fn is_open(name: &Name, queue: &QueueSpec, queued_at: Time) -> Result<(), Blocker> {
    match &queue.state {
        QueueState::Open => Ok(()),
        QueueState::Closed(Some(closed_at)) if queued_at < *closed_at => Ok(()),
        state => Err(Blocker::QueueNotOpen { queue: name.clone(), state: state.clone() }),
    }
}
