//! Deletes a gang's members: marks them all, and only then deletes the first.
//!
//! The marks tell controllers that the pods did not fail, and tell a restart to finish the job.

use std::collections::BTreeSet;
use std::time::Duration;

use super::group::Group;
use super::members::Standing;
use super::pods;
use super::world::World;
use crate::model::{Cause, Notice, Outcome, Uid, Verb};

const RETRY_AFTER: Duration = Duration::from_secs(2);

pub struct Eviction {
    cause: Cause,
    unmarked: BTreeSet<Uid>,
    undeleted: BTreeSet<Uid>,
    deleting: bool,
}

impl Eviction {
    /// The pod is ending, by this eviction or without it.
    pub fn strike_off(&mut self, pod: Uid) {
        self.unmarked.remove(&pod);
        self.undeleted.remove(&pod);
    }
}

pub fn begin(group: &mut Group, world: &mut World, cause: Cause) {
    // An undo takes back only what its own admission bound.
    let is_victim =
        |pods: &_| cause != Cause::BindUndone || group.run.as_ref().is_some_and(|run| run.started_with(pods));
    let standings = if cause == Cause::WaitLimit { Standing::is_pending } else { Standing::is_live };
    let victims = group.members.that(standings).filter(|cohort| is_victim(cohort));
    let victims: BTreeSet<Uid> = victims.flat_map(|cohort| &cohort.pods).map(|member| member.uid).collect();
    if victims.is_empty() {
        return;
    }
    victims.iter().for_each(|uid| world.steps.request(*uid, Verb::Doom(cause), None));
    world.notices.push(Notice::Evicting { group: group.id.clone(), cause, pods: victims.len() as u32 });
    group.eviction =
        Some(Box::new(Eviction { cause, unmarked: victims.clone(), undeleted: victims, deleting: false }));
}

pub fn on_outcome(group: &mut Group, world: &mut World, uid: Uid, verb: Verb, outcome: Outcome) {
    let (Some(eviction), Some(entry)) = (&mut group.eviction, world.pods.get_mut(&uid)) else { return };
    match (verb, outcome) {
        (Verb::Doom(cause), Outcome::Done) => {
            eviction.unmarked.remove(&uid);
            entry.pod.doomed = Some(cause);
        }
        (Verb::Delete(_), Outcome::Done) => {
            pods::update(world, Some(group), uid, |entry| entry.pod.terminating = true);
        }
        (verb, Outcome::Throttled(pause)) => world.steps.request(uid, verb, Some(world.now + pause)),
        (verb, _) => world.steps.request(uid, verb, Some(world.now + RETRY_AFTER)),
    }
}

pub fn advance(group: &mut Group, world: &mut World) {
    group.eviction.take_if(|eviction| eviction.undeleted.is_empty());
    let Some(eviction) = group.eviction.as_mut().filter(|e| e.unmarked.is_empty() && !e.deleting) else {
        return;
    };
    eviction.deleting = true;
    for uid in &eviction.undeleted {
        let Some(entry) = world.pods.get(uid) else { continue };
        world.steps.request(*uid, Verb::Delete(eviction.cause), None);
        let (pod, queue) = (entry.pod.reference(), group.queue.clone());
        world.notices.push(Notice::Evicted { pod, queue, cause: eviction.cause });
    }
}
