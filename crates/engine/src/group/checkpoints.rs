//! How much of a running group's work is saved.

use std::time::Duration;

use super::members::MemberState;
use super::state::Group;
use super::world::{Catalog, World};
use crate::model::{Checkpoint, Checkpointer, Notice, Time};

/// A node's clock may be so far ahead of Muster's.
const MOST_AHEAD: Duration = Duration::from_secs(5);

/// Judges a new checkpoint. One that is in the future stays ignored when its time comes, as nothing was saved then.
pub fn judge(object: Checkpointer, checkpoint: Checkpoint, world: &mut World) {
    let is_ignored = !checkpoint.as_ref().is_ok_and(|at| *at <= world.now() + MOST_AHEAD);
    let flag = match &object {
        Checkpointer::Pod(pod) => world.catalog.pods.get_mut(&pod.uid).map(|it| &mut it.ignores_checkpoint),
        Checkpointer::Job { job, .. } => {
            world.catalog.jobs.entry_mut(&job.uid).map(|it| &mut it.ignores_checkpoint)
        }
    };
    flag.into_iter().for_each(|flag| *flag = is_ignored);
    if is_ignored {
        world.announce(Notice::CheckpointIgnored(object, checkpoint));
    }
}

/// What a group says of its checkpoints.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Saved {
    At(Time),
    Every(Duration),
}

impl Saved {
    /// Up to when the work is saved.
    pub fn until(self, now: Time) -> Time {
        match self {
            Self::At(time) => now.min(time),
            Self::Every(interval) => now - interval,
        }
    }
}

/// `None` if the group says nothing of checkpoints.
///
/// One member may save for all, so the latest counts. A time that is reported counts before the interval that is promised.
pub fn saved(group: &Group, catalog: &Catalog) -> Option<Saved> {
    let pods = group.members.pods(MemberState::is_live).filter_map(|uid| catalog.pods.get(&uid));
    let of_pods = pods.filter(|it| !it.ignores_checkpoint).flat_map(|it| &it.pod.checkpoint);
    let jobs =
        group.followed.iter().filter(|uid| catalog.jobs.entry(uid).is_some_and(|it| !it.ignores_checkpoint));
    let of_jobs = jobs.filter_map(|uid| catalog.jobs.get(uid)?.checkpoint.as_ref());
    let reported = of_pods.chain(of_jobs).flatten().max().copied().map(Saved::At);
    reported.or_else(|| group.declaration().ok()?.spec.as_ref().ok()?.checkpoint_interval.map(Saved::Every))
}
