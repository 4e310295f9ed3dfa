//! Deletes a gang's members, and backs off from a server that does not let them go.
//!
//! Invariant: a pod is announced as evicted only once it is deleted, by Muster or by the job that Muster has stopped.

use std::collections::BTreeSet;
use std::time::Duration;

use super::eviction::{Eviction, Reprieve, Stage};
use super::members::MemberState;
use super::state::Group;
use super::steps::MAX_UNKNOWN_OUTCOMES;
use super::world::World;
use super::{checkpoints, following, grace, pods, readiness, stopping};
use crate::model::{
    Beneficiary, Cause, GroupId, LastEviction, Name, Notice, Outcome, PodRef, Target, Time, Uid, Verb,
    backoff_after,
};

const DELETED_WITHIN: Duration = Duration::from_secs(120);
/// A refusal is shown, and counts toward the next back-off, for so long after its reprieve has ended.
const REPRIEVE_SHOWN_FOR: Duration = Duration::from_secs(60);

/// Evicts all the members that the cause is about.
pub(super) fn whole_gang(group: &mut Group, world: &mut World, cause: Cause) {
    // An undo takes back only what its own admission bound.
    let is_victim =
        |pods: &_| cause != Cause::BindUndone || group.run.as_ref().is_some_and(|run| run.started_with(pods));
    let states = if cause == Cause::WaitLimit { MemberState::is_pending } else { MemberState::is_live };
    let victims = group.members.that(states).filter(|set| is_victim(set));
    let victims = victims.flat_map(|set| &set.pods).map(|member| member.uid).collect();
    begin(group, world, cause, None, victims);
}

/// Evicts members or segments that the gang can do without, and leaves the rest running.
pub(super) fn part(group: &mut Group, world: &mut World, cause: Cause, victims: BTreeSet<Uid>) {
    let leaves_some = (victims.len() as u32) < group.members.count(MemberState::is_live);
    begin(group, world, cause, None, victims);
    group.eviction.iter_mut().for_each(|eviction| eviction.is_of_surplus = leaves_some);
    group.last_eviction.iter_mut().for_each(|last| last.is_of_surplus = leaves_some);
}

pub(super) fn for_booking(booking: Name, group: &mut Group, world: &mut World, victims: BTreeSet<Uid>) {
    begin(group, world, Cause::Booked, Some(Beneficiary::Booking(booking)), victims);
}

/// Marks the victims, and then deletes them. An earlier eviction of the group's surplus gives way to this one.
fn begin(
    group: &mut Group,
    world: &mut World,
    cause: Cause,
    claimant: Option<Beneficiary>,
    victims: BTreeSet<Uid>,
) {
    if !victims.is_empty() {
        world.announce(Notice::Evicting {
            group: group.id.clone(),
            cause,
            victims: victims.iter().copied().collect(),
        });
        if cause.makes_room() {
            following::bequeath_place(group, world);
        }
        if cause == Cause::NotReady {
            readiness::begin_backoff(group, world);
        }
        let pods = victims.len() as u32;
        start(group, world, (cause, claimant.clone()), victims, Stage::Marking);
        let is_of_surplus = !group.is_being_ended();
        group.last_eviction =
            Some(Box::new(LastEviction { at: world.now(), cause, pods, is_of_surplus, claimant }));
    }
}

/// Tries the victims' marks and deletions with dry runs. Call [`proceed`] or [`call_off`] once [`trial`] has a verdict.
pub fn try_for(
    (claimant, queue): (&GroupId, &Name),
    group: &mut Group,
    world: &mut World,
    cause: Cause,
    victims: BTreeSet<Uid>,
) {
    let listed = Vec::from_iter(victims.iter().copied());
    world.announce(Notice::Chosen {
        group: group.id.clone(),
        cause,
        victims: listed,
        claimant: claimant.clone(),
    });
    let name = (claimant.namespace == group.id.namespace).then(|| claimant.name.clone());
    start(
        group,
        world,
        (cause, Some(Beneficiary::Group { queue: queue.clone(), name })),
        victims,
        Stage::Trying,
    );
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trial {
    Passed,
    UnderWay,
    Refused,
}

/// `None` unless the group's eviction is being tried.
pub fn trial(group: &Group) -> Option<Trial> {
    let eviction = group.eviction.as_ref()?;
    match &eviction.stage {
        Stage::Trying(_) if eviction.refusal().is_some() => Some(Trial::Refused),
        Stage::Trying(left) => Some(if left.is_empty() { Trial::Passed } else { Trial::UnderWay }),
        _ => None,
    }
}

pub fn proceed(group: &mut Group, world: &mut World) {
    if let Some(tried) = group.eviction.take() {
        group.reprieve = None;
        begin(group, world, tried.cause, tried.claimant, tried.victims);
    }
}

/// Leaves the victims running. A group whose dry run was refused gets a reprieve.
pub fn call_off(group: &mut Group, world: &mut World) {
    let Some(tried) = group.eviction.take() else { return };
    if let Some((pod, words)) = tried.refusal() {
        let count = group.reprieve.as_ref().map_or(0, |last| last.count).saturating_add(1);
        let until = world.now() + backoff_after(count.saturating_add(1));
        group.reprieve = Some(Box::new(Reprieve { pod, words: words.clone(), until, count }));
    }
    for pod in tried.victims {
        if !tried.binding.contains(&pod) {
            world.steps.cancel(&Target::Pod(pod), &mut world.timers);
        }
        pods::update(world, Some(group), pod, |_| {});
    }
}

fn start(
    group: &mut Group,
    world: &mut World,
    (cause, claimant): (Cause, Option<Beneficiary>),
    victims: BTreeSet<Uid>,
    stage: fn(BTreeSet<Uid>) -> Stage,
) {
    let is_of_surplus =
        cause.makes_room() && (victims.len() as u32) < group.members.count(MemberState::is_live);
    let (due, stage) = (world.now() + DELETED_WITHIN, stage(victims.clone()));
    let is_assumed =
        |pod: &&Uid| world.catalog.pods.get(pod).is_some_and(|it| it.state == MemberState::Assumed);
    let binding = victims.iter().filter(is_assumed).copied().collect();
    let eviction = Eviction {
        cause,
        claimant,
        is_of_surplus,
        due,
        saved_at: checkpoints::saved(group, &world.catalog).map(|it| it.until(world.now())),
        stage,
        victims,
        binding,
        failures: Default::default(),
    };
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
    // A request would take the place of the pod's Binding.
    if eviction.binding.contains(&pod) {
        return;
    }
    let Some(pod) = world.catalog.pod(pod).map(|pod| pod.reference()) else { return };
    let verb = match eviction.stage {
        Stage::Trying(_) => Verb::DryRun(Box::new(Verb::MarkForEviction(pod, eviction.cause))),
        Stage::Marking(_) => Verb::MarkForEviction(pod, eviction.cause),
        Stage::Stopping(_) => return,
        Stage::Deleting => deletion(pod, eviction.cause, world),
    };
    world.request(group, verb, None);
}

/// Shortens a terminating pod's grace period to its cap. Its watch shows whether that has worked.
pub fn hasten(group: &GroupId, pod: Uid, cause: Cause, world: &mut World) {
    if let Some(pod) = world.catalog.pod(pod).map(|pod| pod.reference()) {
        world.request(group, deletion(pod, cause, world), None);
    }
}

fn deletion(pod: PodRef, cause: Cause, world: &World) -> Verb {
    let grace = shortened_grace(pod.uid, cause, world);
    Verb::Delete(pod, cause, grace)
}

/// The cap of the pod's queue, or of a Booking of its node, if the pod might take longer.
fn shortened_grace(uid: Uid, cause: Cause, world: &World) -> Option<Duration> {
    let (catalog, pod) = (&world.catalog, world.catalog.pod(uid)?);
    let queue = catalog.charge_of(uid, &world.ledger).and_then(|charge| charge.queue.as_ref());
    let by_queue = queue.and_then(|queue| catalog.queues.caps(queue).grace);
    let cap = by_queue.into_iter().chain(grace::cap_by_bookings(pod, cause, world)).min();
    cap.filter(|cap| pod.terminating || *cap < pod.template.grace)
}

pub fn on_outcome(group: &mut Group, world: &mut World, verb: Verb, outcome: Outcome) {
    let (Some(eviction), Some(uid)) = (&mut group.eviction, verb.pod().map(|pod| pod.uid)) else { return };
    if !eviction.victims.contains(&uid) {
        return;
    }
    let (is_deletion, was_held_up) = (matches!(verb, Verb::Delete(..)), eviction.refusal().is_some());
    match (outcome, &mut eviction.stage) {
        (Outcome::Throttled(pause), _) => world.request(&group.id, verb, Some(world.now() + pause)),
        (Outcome::Done, Stage::Trying(untried)) => {
            if let Verb::DryRun(tried) = verb
                && let Verb::MarkForEviction(pod, cause) = *tried
            {
                world.request(&group.id, Verb::DryRun(Box::new(deletion(pod, cause, world))), None);
            } else {
                untried.remove(&uid);
            }
        }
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

/// A victim whose Binding has landed is tried like the others. One that stays unbound is no victim.
fn follow_bindings(group: &mut Group, world: &mut World) {
    let Some(eviction) = &mut group.eviction else { return };
    let state = |world: &World, pod: &Uid| world.catalog.pods.get(pod).map(|entry| entry.state);
    let settled = eviction.binding.extract_if(.., |pod| state(world, pod) != Some(MemberState::Assumed));
    for pod in Vec::from_iter(settled) {
        match state(world, &pod).is_some_and(MemberState::is_live) {
            true => request(&group.id, eviction, pod, world),
            false => _ = eviction.strike_off(pod),
        }
    }
}

pub(super) fn advance(group: &mut Group, world: &mut World) {
    follow_bindings(group, world);
    // An operator gives each pod the grace period that it asks for.
    for (pod, cause) in stopping::take_deleted(group, world.now()) {
        let cap = shortened_grace(pod, cause, world);
        if world.catalog.pod(pod).zip(cap).is_some_and(|(pod, cap)| cap < pod.template.grace) {
            hasten(&group.id, pod, cause, world);
        }
    }
    group.eviction.take_if(|eviction| eviction.victims.is_empty());
    group
        .reprieve
        .take_if(|it| it.until + REPRIEVE_SHOWN_FOR <= world.now() || world.catalog.pod(it.pod).is_none());
    if let Some(reprieve) = &group.reprieve {
        world.wake(&group.id, reprieve.until + REPRIEVE_SHOWN_FOR);
    }
    let is_marked =
        matches!(group.eviction.as_ref().map(|it| &it.stage), Some(Stage::Marking(it)) if it.is_empty());
    if is_marked {
        stopping::begin(group, world);
    }
    let may_delete = stopping::has_ended(group, world);
    let Some(eviction) = &mut group.eviction else { return };
    let is_due = |retry_at: &mut Time| *retry_at <= world.now();
    let mut due = Vec::from_iter(
        eviction.failures.iter_mut().filter_map(|(pod, it)| it.retry_at.take_if(is_due).map(|_| *pod)),
    );
    if may_delete {
        (eviction.stage, eviction.due) = (Stage::Deleting, world.now() + DELETED_WITHIN);
        due.extend(&eviction.victims);
    }
    due.into_iter().for_each(|pod| request(&group.id, eviction, pod, world));
    if let Some(next) = eviction.failures.values().filter_map(|it| it.retry_at).min() {
        world.wake(&group.id, next);
    }
    if is_marked || may_delete {
        update_charges(group, world);
    }
}
