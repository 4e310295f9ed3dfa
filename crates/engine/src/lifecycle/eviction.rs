//! Deletes a gang's members: marks them all, and only then deletes the first.
//!
//! The marks tell controllers that the pods did not fail, and tell a restart to finish the job.

use std::collections::BTreeSet;
use std::time::Duration;

use super::group::Group;
use super::members::Standing;
use super::pods;
use super::world::World;
use crate::model::{Cause, GroupId, Notice, Outcome, Time, Uid, Verb};

const RETRY_AFTER: Duration = Duration::from_secs(2);

/// A victim that the API server has not let go by then is as good as stuck.
const DELETED_WITHIN: Duration = Duration::from_secs(120);

pub struct Eviction {
    pub is_of_surplus: bool,
    due: Time,
    cause: Cause,
    unmarked: BTreeSet<Uid>,
    undeleted: BTreeSet<Uid>,
    deleting: bool,
}

impl Eviction {
    /// When the pod should have been deleted, if it is a victim that has not been.
    pub fn due(&self, pod: Uid) -> Option<Time> {
        self.undeleted.contains(&pod).then_some(self.due)
    }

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
    let victims = victims.flat_map(|cohort| &cohort.pods).map(|member| member.uid).collect();
    begin_with(group, world, cause, victims, None);
}

pub fn begin_with(
    group: &mut Group,
    world: &mut World,
    cause: Cause,
    victims: BTreeSet<Uid>,
    claimant: Option<GroupId>,
) {
    if victims.is_empty() {
        return;
    }
    let is_of_surplus = matches!(cause, Cause::Preempted | Cause::Reclaimed)
        && (victims.len() as u32) < group.members.count(Standing::is_live);
    victims.iter().for_each(|uid| world.steps.request(*uid, Verb::MarkForEviction(cause), None));
    world.notices.push(Notice::Evicting {
        group: group.id.clone(),
        cause,
        victims: victims.iter().copied().collect(),
        claimant,
    });
    group.eviction = Some(Box::new(Eviction {
        is_of_surplus,
        due: world.now + DELETED_WITHIN,
        cause,
        unmarked: victims.clone(),
        undeleted: victims.clone(),
        deleting: false,
    }));
    // Their charges now show them as leaving.
    victims.into_iter().for_each(|uid| _ = pods::update(world, Some(group), uid, |_| {}));
}

pub fn on_outcome(group: &mut Group, world: &mut World, uid: Uid, verb: Verb, outcome: Outcome) {
    let (Some(eviction), Some(entry)) = (&mut group.eviction, world.pods.get_mut(&uid)) else { return };
    match (verb, outcome) {
        (Verb::MarkForEviction(cause), Outcome::Done) => {
            eviction.unmarked.remove(&uid);
            entry.pod.eviction_mark = Some(cause);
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
