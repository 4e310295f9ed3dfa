//! Deletes a gang's members, and backs off from a server that does not let them go.
//!
//! Invariant: a pod is announced as evicted only once a deletion that Muster sent has landed.

use std::collections::BTreeSet;
use std::time::Duration;

use super::eviction::{Eviction, Stage};
use super::members::MemberState;
use super::pods;
use super::state::Group;
use super::world::World;
use crate::model::{Cause, GroupId, Notice, Outcome, Time, Uid, Verb, backoff_after};

const DELETED_WITHIN: Duration = Duration::from_secs(120);
/// So many requests in a row with no sure outcome count as a refusal, as when a webhook is down.
const MAX_UNKNOWN_OUTCOMES: u32 = 4;

/// Evicts all the members that the cause is about.
pub(super) fn whole_gang(group: &mut Group, world: &mut World, cause: Cause) {
    // An undo takes back only what its own admission bound.
    let is_victim =
        |pods: &_| cause != Cause::BindUndone || group.run.as_ref().is_some_and(|run| run.started_with(pods));
    let states = if cause == Cause::WaitLimit { MemberState::is_pending } else { MemberState::is_live };
    let victims = group.members.that(states).filter(|set| is_victim(set));
    let victims = victims.flat_map(|set| &set.pods).map(|member| member.uid).collect();
    begin(group, world, cause, victims, None);
}

/// An earlier eviction of the group's surplus gives way to this one.
pub fn begin(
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
        && (victims.len() as u32) < group.members.count(MemberState::is_live);
    let listed = Vec::from_iter(victims.iter().copied());
    world.announce(Notice::Evicting { group: group.id.clone(), cause, victims: listed, claimant });
    let (due, stage) = (world.now() + DELETED_WITHIN, Stage::Marking(victims.clone()));
    let eviction = Eviction { cause, is_of_surplus, due, stage, victims, failures: Default::default() };
    eviction.victims.iter().for_each(|pod| request(&group.id, &eviction, *pod, world));
    group.eviction = Some(Box::new(eviction));
    update_charges(group, world);
}

/// The victims' charges show when each will have gone, or that it is stuck.
fn update_charges(group: &mut Group, world: &mut World) {
    for pod in Vec::from_iter(group.eviction.iter().flat_map(|it| &it.victims).copied()) {
        pods::update(world, Some(group), pod, |_| {});
    }
}

fn request(group: &GroupId, eviction: &Eviction, pod: Uid, world: &mut World) {
    let Some(pod) = world.catalog.pod(pod).map(|pod| pod.reference()) else { return };
    let verb = match eviction.stage {
        Stage::Marking(_) => Verb::MarkForEviction(pod, eviction.cause),
        Stage::Deleting => Verb::Delete(pod, eviction.cause),
    };
    world.request(group, verb, None);
}

pub fn on_outcome(group: &mut Group, world: &mut World, verb: Verb, outcome: Outcome) {
    let (Some(eviction), Some(uid)) = (&mut group.eviction, verb.pod().map(|pod| pod.uid)) else { return };
    let (is_deletion, was_held_up) = (matches!(verb, Verb::Delete(..)), eviction.refusal().is_some());
    match (outcome, &mut eviction.stage) {
        (Outcome::Throttled(pause), _) => world.request(&group.id, verb, Some(world.now() + pause)),
        (Outcome::Done, Stage::Marking(unmarked)) => {
            unmarked.remove(&uid);
            eviction.failures.remove(&uid);
            world.catalog.pods.entry(uid).and_modify(|entry| entry.pod.eviction_mark = Some(eviction.cause));
        }
        (Outcome::Done, Stage::Deleting) => {
            eviction.failures.entry(uid).or_default().may_be_deleted = true;
            pods::update(world, Some(group), uid, |pod| pod.terminating = true);
        }
        (outcome, _) => {
            let failures = eviction.failures.entry(uid).or_default();
            failures.count += 1;
            failures.retry_at = Some(world.now() + backoff_after(failures.count + 1));
            failures.may_be_deleted |= is_deletion && matches!(outcome, Outcome::Unknown(_));
            match outcome {
                Outcome::Refused(words) => failures.refusal = Some(words),
                Outcome::Unknown(words) if failures.count >= MAX_UNKNOWN_OUTCOMES => {
                    failures.refusal = Some(words)
                }
                _ => {}
            }
            pods::update(world, Some(group), uid, |_| {});
        }
    }
    if !is_deletion && group.eviction.as_ref().is_some_and(|it| it.refusal().is_some() != was_held_up) {
        update_charges(group, world);
    }
}

pub(super) fn advance(group: &mut Group, world: &mut World) {
    group.eviction.take_if(|eviction| eviction.victims.is_empty());
    let Some(eviction) = &mut group.eviction else { return };
    let is_due = |retry_at: &mut Time| *retry_at <= world.now();
    let mut due = Vec::from_iter(
        eviction.failures.iter_mut().filter_map(|(pod, it)| it.retry_at.take_if(is_due).map(|_| *pod)),
    );
    let is_marked = matches!(&eviction.stage, Stage::Marking(unmarked) if unmarked.is_empty());
    if is_marked {
        (eviction.stage, eviction.due) = (Stage::Deleting, world.now() + DELETED_WITHIN);
        due.extend(&eviction.victims);
    }
    due.into_iter().for_each(|pod| request(&group.id, eviction, pod, world));
    if let Some(next) = eviction.failures.values().filter_map(|it| it.retry_at).min() {
        world.wake(&group.id, next);
    }
    if is_marked {
        update_charges(group, world);
    }
}
