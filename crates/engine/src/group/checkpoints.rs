//! How much of a running group's work is saved.

use std::time::Duration;

use super::members::MemberState;
use super::state::Group;
use super::world::Catalog;
use crate::model::{Checkpoint, Time};

/// A node's clock may be so far ahead of Muster's.
const MOST_AHEAD: Duration = Duration::from_secs(5);

/// `None` if the checkpoint is to be ignored.
pub fn time_of(checkpoint: &Checkpoint, now: Time) -> Option<Time> {
    checkpoint.as_ref().ok().filter(|at| **at <= now + MOST_AHEAD).map(|at| now.min(*at))
}

/// Up to when the group's work is saved. `None` if it says nothing of checkpoints.
///
/// One member may save for all, so the latest counts. A time that is reported counts before the interval that is promised.
pub fn saved_at(group: &Group, catalog: &Catalog) -> Option<Time> {
    let of_pods =
        group.members.pods(MemberState::is_live).filter_map(|uid| catalog.pod(uid)?.checkpoint.as_ref());
    let of_jobs = group.followed.iter().filter_map(|uid| catalog.jobs.get(uid)?.checkpoint.as_ref());
    let reported = of_pods.chain(of_jobs).filter_map(|it| time_of(it, catalog.now)).max();
    reported.or_else(|| {
        let interval = group.declaration().ok()?.spec.as_ref().ok()?.checkpoint_interval?;
        Some(catalog.now - interval)
    })
}
