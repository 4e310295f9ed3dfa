//! Keeps each pod's charge, standing and place in its group in step with the pod.

use rustc_hash::FxHashMap;

use super::devices;
use super::group::Group;
use super::holds::{Origin, Vacancy};
use super::members::{Likeness, Member, Standing};
use super::world::World;
use crate::ledger::{Charge, ChargeId, ChargeKind, Occupant};
use crate::model::{Blocker, CardSet, DeviceTrouble, Name, Notice, Pod, PodPhase, Time, Uid};
use crate::policy::access;
use crate::rules::{claims, device_claims};

pub type Pods = FxHashMap<Uid, Box<PodEntry>>;

pub struct PodEntry {
    pub pod: Pod,
    pub standing: Standing,
    /// Present while the pod is bound and has not ended, and while it is assumed.
    pub charge: Option<ChargeId>,
    /// The ledger's version when this engine gave the pod a node.
    pub placed_at: Option<u64>,
}

impl PodEntry {
    fn likeness(&self) -> Likeness {
        Likeness {
            standing: self.standing,
            template: self.pod.template.clone(),
            stamp: self.pod.stamp.clone(),
            trouble: self.pod.trouble.clone(),
        }
    }
}

pub fn insert(world: &mut World, mut group: Option<&mut Group>, pod: Pod) {
    let mut entry = Box::new(PodEntry { pod, standing: Standing::Waiting, charge: None, placed_at: None });
    list_claims(world, &entry.pod, true);
    settle(world, group.as_deref_mut(), &mut entry);
    if let Some(group) = group {
        group.members.insert(entry.likeness(), Member::of(&entry.pod));
    }
    let (uid, identity) = (entry.pod.uid, entry.pod.identity.clone());
    world.pods.insert(uid, entry);
    devices::note_pod(world, uid, &identity, false);
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Deleted,
    /// It goes on running in another group, so it leaves no room to hold and no success to remember.
    Relabelled,
}

pub fn remove(world: &mut World, mut group: Option<&mut Group>, uid: Uid, exit: Exit) {
    let Some(mut entry) = world.pods.remove(&uid) else { return };
    list_claims(world, &entry.pod, false);
    release(world, group.as_deref_mut().filter(|_| exit == Exit::Deleted), &mut entry);
    devices::note_pod(world, uid, &entry.pod.identity, entry.pod.node.is_some());
    let Some(group) = group else { return };
    let likeness = entry.likeness();
    group.members.remove(&likeness, &Member::of(&entry.pod));
    if let Some(run) = &mut group.run
        && exit == Exit::Deleted
        && entry.standing == Standing::Succeeded
        && run.includes(&likeness)
    {
        run.deleted_successes.add(&entry.pod.template.role, 1);
    }
    end_steps(world, group, uid, false);
}

/// Applies a change that leaves the pod in its group. Returns whether the group needs a review.
pub fn update(
    world: &mut World,
    mut group: Option<&mut Group>,
    uid: Uid,
    change: impl FnOnce(&mut PodEntry),
) -> bool {
    let Some(mut entry) = world.pods.remove(&uid) else { return false };
    let (before, member, identity) = (entry.likeness(), Member::of(&entry.pod), entry.pod.identity.clone());
    list_claims(world, &entry.pod, false);
    change(&mut entry);
    list_claims(world, &entry.pod, true);
    settle(world, group.as_deref_mut(), &mut entry);

    let after = entry.likeness();
    let changed = before != after;
    if let Some(group) = group.filter(|_| changed) {
        let was_assumed = before.standing == Standing::Assumed && after.standing != Standing::Assumed;
        if was_assumed || after.standing.is_over() {
            end_steps(world, group, uid, entry.pod.node.is_some());
        }
        group.members.remove(&before, &member);
        group.members.insert(after, member);
    }
    let relabelled =
        entry.pod.identity != identity && matches!(entry.standing, Standing::Waiting | Standing::Hindered);
    let is_bound = entry.pod.node.is_some();
    world.pods.insert(uid, entry);
    devices::note_pod(world, uid, &identity, is_bound);
    changed || relabelled
}

fn list_claims(world: &mut World, pod: &Pod, present: bool) {
    for claim in pod.identity.claims().filter(|_| pod.node.is_none()) {
        match present {
            true => world.claimants.insert((claim, pod.uid)),
            false => world.claimants.remove(&(claim, pod.uid)),
        };
    }
}

/// Keeps what the engine already knows and a fact may lack: the watch lags behind Muster's own
/// writes, and tenants can edit annotations.
pub fn merge(world: &World, known: &Pod, mut fact: Pod) -> Pod {
    fact.terminating |= known.terminating;
    fact.eviction_mark = fact.eviction_mark.or(known.eviction_mark);
    if let Some(node) = &known.node {
        fact.node = known.node.clone();
        fact.cards = if are_in_doubt(world, known.cards, node) { fact.cards } else { known.cards };
        fact.stamp = known.stamp.clone().or(fact.stamp);
    }
    fact
}

fn are_in_doubt(world: &World, cards: CardSet, node: &Name) -> bool {
    let on_node = || world.ledger.nodes().named(node)?.cards.as_ref();
    cards.is_empty() || on_node().is_some_and(|all| cards.is_beyond(all))
}

/// Gives the pod's room back, as for a bind that will not happen.
pub fn unassume(world: &mut World, group: &mut Group, uid: Uid) {
    let Some(mut entry) = world.pods.remove(&uid) else { return };
    release(world, Some(group), &mut entry);
    world.pods.insert(uid, entry);
    update(world, Some(group), uid, |_| {});
}

fn end_steps(world: &mut World, group: &mut Group, uid: Uid, was_bound: bool) {
    world.steps.cancel(uid);
    if let Some(admission) = &mut group.admission {
        admission.close_slot(uid, was_bound);
    }
    if let Some(eviction) = &mut group.eviction {
        eviction.strike_off(uid);
    }
}

fn settle(world: &mut World, mut group: Option<&mut Group>, entry: &mut PodEntry) {
    let pod = &entry.pod;
    match &pod.node {
        Some(node) if !pod.phase.has_ended() => {
            entry.charge = Some(charge_bound(world, group.as_deref(), pod, node, entry.charge));
        }
        None if !pod.phase.has_ended() && !pod.terminating => {}
        _ => release(world, group.as_deref_mut(), entry),
    }
    if entry
        .charge
        .is_some_and(|charge| world.ledger.set_occupant(charge, occupant(group.as_deref(), &entry.pod)))
    {
        world.ledger.note_external_change();
    }
    entry.standing = standing(world, entry);
}

fn charge_bound(
    world: &mut World,
    group: Option<&Group>,
    pod: &Pod,
    node: &Name,
    old: Option<ChargeId>,
) -> ChargeId {
    let shape = &pod.template.shape;
    let here = old.filter(|old| world.ledger.node_name(*old) == Some(node)).map(|old| world.ledger.get(old));
    let cards = here.map(|old| old.cards).filter(|_| pod.cards.is_empty()).unwrap_or(pod.cards);
    let allotments = devices::allotments_of_bound(world, pod, here.map_or(&[], |old| &old.allotments));
    let queue = match old {
        Some(old) if here.is_some_and(|old| old.shape == *shape) => {
            world.ledger.set_bound(old, cards, allotments);
            return old;
        }
        Some(old) => {
            let queue = world.ledger.get(old).queue.clone();
            world.ledger.release(old);
            queue
        }
        None => queue_of_found_pod(world, group, pod),
    };
    if shape.cards.is_some() && are_in_doubt(world, cards, node) {
        world.notices.push(Notice::CardsInDoubt { pod: pod.reference(), node: node.clone() });
    }
    let charge = Charge::new(shape.clone(), queue, ChargeKind::Bound, occupant(group, pod));
    world.ledger.add_on(Some(node), Charge { cards, allotments, ..charge })
}

pub fn occupant(group: Option<&Group>, pod: &Pod) -> Occupant {
    let evicted_by = || group?.eviction.as_ref()?.due(pod.uid);
    Occupant {
        group: group.map(|group| group.id.clone()),
        role: pod.template.role.clone(),
        identity: pod.identity.clone(),
        pod: Some(pod.uid),
        terminating: pod.terminating,
        gone_by: pod.terminating.then(|| pod.gone_by.unwrap_or(Time::NEVER)).or_else(evicted_by),
    }
}

/// The queue of a pod that was already bound when the engine met it.
fn queue_of_found_pod(world: &World, group: Option<&Group>, pod: &Pod) -> Option<Name> {
    let group = group.filter(|_| pod.template.other_scheduler.is_none())?;
    if let Some(stamp) = &pod.stamp {
        return Some(stamp.queue.clone());
    }
    let recorded = group.object.as_ref().and_then(|object| object.record.as_ref()?.start.as_ref());
    if let Some(start) = group.run.as_ref().and_then(|run| run.start.as_ref()).or(recorded) {
        return Some(start.queue.clone());
    }
    // The tenant's word counts only for a queue that it may use.
    let namespace = world.namespaces.get(&pod.template.namespace);
    let declaration =
        group.object.as_ref().map(|object| &object.declaration).or(pod.template.declaration.as_ref());
    let named = declaration.and_then(|declaration| declaration.spec.as_ref().ok()?.queue.as_ref());
    let allowed = |name: &&Name| {
        world.queues.get(name).is_some() && access::may_use(&world.queues, name, namespace).is_ok()
    };
    Some(access::queue_for(named.filter(allowed), namespace))
}

/// Frees the pod's room, and offers it to the group as a vacancy if the group has lost by it.
fn release(world: &mut World, group: Option<&mut Group>, entry: &mut PodEntry) {
    let Some(charge) = entry.charge.take() else { return };
    let pod = &entry.pod;
    if let Some(group) = group
        && pod.eviction_mark.is_none()
        && (pod.phase != PodPhase::Succeeded || entry.standing == Standing::Leaving)
        && (pod.node.is_none() || group.run.as_ref().is_some_and(|run| run.includes(&entry.likeness())))
    {
        group.vacancies.push(Vacancy {
            occupant: world.ledger.get(charge).occupant.successor(),
            shape: world.ledger.get(charge).shape.clone(),
            node: world.ledger.node_name(charge).cloned(),
            devices: Some((world.ledger.get(charge).cards, world.ledger.get(charge).allotments.clone())),
            origin: if pod.node.is_some() { Origin::Lost } else { Origin::Unbound },
        });
    }
    world.ledger.release(charge);
}

fn standing(world: &World, entry: &PodEntry) -> Standing {
    let pod = &entry.pod;
    let foreign = pod.template.other_scheduler.is_some();
    match pod.phase {
        // A pod that is told to stop may exit with 0, which is no success.
        _ if pod.phase.has_ended()
            && (foreign
                || pod.eviction_mark.is_some()
                || matches!(entry.standing, Standing::Leaving | Standing::Withdrawn)) =>
        {
            Standing::Withdrawn
        }
        PodPhase::Succeeded => Standing::Succeeded,
        PodPhase::Failed => Standing::Failed,
        _ if pod.terminating && (foreign || pod.node.is_none()) => Standing::Withdrawn,
        _ if pod.terminating => Standing::Leaving,
        _ if foreign => Standing::Foreign,
        PodPhase::Ready if pod.node.is_some() => Standing::Ready,
        PodPhase::Running if pod.node.is_some() => Standing::Running,
        _ if pod.node.is_some() => Standing::Bound,
        _ if entry.charge.is_some() => Standing::Assumed,
        _ if pod.gated => Standing::Gated,
        _ if hindrance(world, pod).is_some() => Standing::Hindered,
        _ => Standing::Waiting,
    }
}

/// What stops this one pod, whatever its group does.
pub fn blocker(world: &World, entry: &PodEntry) -> Option<Blocker> {
    let pod = &entry.pod;
    match (entry.standing, &pod.template.other_scheduler) {
        (Standing::Foreign, Some(other)) => {
            Some(Blocker::WrongScheduler { pod: pod.name.clone(), scheduler: other.clone() })
        }
        (Standing::Hindered, _) => hindrance(world, pod),
        _ => None,
    }
}

fn hindrance(world: &World, pod: &Pod) -> Option<Blocker> {
    let name = || pod.name.clone();
    if let Some(cause) = &pod.template.unresolved {
        return Some(Blocker::Unresolved { pod: name(), cause: cause.clone() });
    }
    if let Some(field) = &pod.template.unsupported {
        return Some(Blocker::Unsupported { pod: name(), field: field.clone() });
    }
    if let Some(problem) = &pod.template.malformed {
        return Some(Blocker::InvalidSpec { problem: format!("pod {}: {problem}", pod.name).into() });
    }
    let releasing = || Some((world.claim_book.being_released(&pod.identity)?, DeviceTrouble::Releasing));
    if let Some((claim, trouble)) = device_claims::check(world.ledger.devices(), pod).err().or_else(releasing)
    {
        return Some(Blocker::DeviceClaim { pod: name(), claim, trouble });
    }
    let (claim, trouble) = claims::check(world.ledger.storage(), &pod.identity).err()?;
    Some(Blocker::Claim { pod: name(), claim, trouble })
}
