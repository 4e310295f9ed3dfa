//! A picture at one moment, with an engine that has taken it in, so that figures come from the scheduler's own ledger.
//!
//! Invariant: none of this engine's steps is carried out, and its clock stands still, so it binds and evicts nothing.

use std::cmp::Reverse;

use muster_engine::{Engine, GroupId, Name, Pod, Time};
use muster_translate::to_time;

use crate::picture::Picture;
use crate::reading::{Extent, Reading};

/// Each decision does a bounded amount of work, and so many are enough to make the reservations.
const MOST_DECISIONS: usize = 200;

pub struct Snapshot {
    pub picture: Picture,
    pub engine: Engine,
    pub extent: Extent,
    pub now: Time,
}

impl From<Reading> for Snapshot {
    fn from(reading: Reading) -> Self {
        Self::of(reading.picture, reading.extent)
    }
}

impl Snapshot {
    pub fn of(picture: Picture, extent: Extent) -> Self {
        let (mut engine, now) = (Engine::default(), to_time(jiff::Timestamp::now()));
        engine.set_explaining(false);
        // What the engine would admit beside only some of the cluster's pods says nothing.
        engine.set_paused(!extent.is_whole());
        picture.objects.clone().into_facts().for_each(|fact| engine.apply(fact));
        for _ in 0..MOST_DECISIONS {
            engine.decide(now);
            if engine.deadline().is_none_or(|deadline| deadline > now) {
                break;
            }
        }
        if !extent.is_whole() {
            suppose_unseen_use(&picture, &mut engine);
        }
        Self { picture, engine, extent, now }
    }

    /// The queue and the user of a group, by its status or else by one of its pods.
    pub fn payer_of(&self, id: &GroupId, member: Option<&Pod>) -> (Name, Name) {
        let (status, terms) =
            (self.picture.status_of(id), member.and_then(|it| it.stamp.as_ref()).map(|it| &it.terms));
        let named = || self.picture.spec_of(id, member)?.queue.as_ref();
        let queue =
            status.and_then(|it| it.queue.as_deref()).map(Name::from).or_else(|| Some(terms?.queue.clone()));
        let user = status.and_then(|it| it.user.as_deref()).map(Name::from);
        let user = user.or_else(|| Some(terms?.user.clone())).or_else(|| member?.template.user.clone());
        (
            queue.unwrap_or_else(|| self.engine.view().queue_for(&id.namespace, named())),
            user.filter(|it| !it.is_empty()).unwrap_or_else(|| id.namespace.clone()),
        )
    }
}

/// Has the engine count the use that the Queues' statuses give, of which it has seen only one namespace's part.
pub fn suppose_unseen_use(picture: &Picture, engine: &mut Engine) {
    let mut queues = Vec::from_iter(picture.objects.queues.keys());
    queues.sort_by_cached_key(|queue| Reverse(picture.lineage(queue).count()));
    queues.into_iter().for_each(|queue| engine.suppose_use(queue, &picture.used(queue)));
}
