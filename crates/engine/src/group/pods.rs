//! Keeps each pod's charge, state and place in its group in step with the pod.

use super::eviction::Stage;
use super::jobs::Standing;
use super::members::{Member, MemberState, PodEntry, Segmenting};
use super::run::{Restart, Run};
use super::state::{Group, Origin, Vacancy};
use super::steps::StepState;
use super::world::{LostWork, World};
use crate::ledger::{Allotment, Charge, ChargeId, ChargeState, Occupant};
use crate::model::*;
use crate::quota::access;
use crate::rules::{claims, device_claims};

pub fn insert(world: &mut World, mut group: Option<&mut Group>, pod: Pod) {
    let (state, segmenting) = (MemberState::Waiting, Segmenting::Single);
    let mut entry = Box::new(PodEntry {
        pod,
        state,
        segmenting,
        charge: None,
        placed_at: None,
        ignores_checkpoint: false,
        standing: Standing::Waiting,
    });
    list_volume_claims(world, &entry.pod, true);
    settle(world, group.as_deref_mut(), &mut entry);
    world.catalog.jobs.recount(None, entry.counted_by());
    if let Some(group) = group {
        group.is_deserted = false;
        group.members.insert(entry.likeness(), Member::of(&entry.pod));
    }
    let (uid, identity) = (entry.pod.uid, entry.pod.identity.clone());
    world.catalog.pods.insert(uid, entry);
    world.device_claims().note_pod(uid, &identity, false);
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Deleted,
    /// The pod goes on in another group, so it leaves no room to hold and no success to remember.
    Regrouped,
    /// The same, but it may well come back: it has been edited, or its group cannot be told for now.
    Displaced,
}

pub fn remove(world: &mut World, mut group: Option<&mut Group>, uid: Uid, exit: Exit) {
    let Some(mut entry) = world.catalog.pods.remove(&uid) else { return };
    list_volume_claims(world, &entry.pod, false);
    release(world, if exit == Exit::Deleted { group.as_deref_mut() } else { None }, &mut entry);
    world.device_claims().note_pod(uid, &entry.pod.identity, entry.pod.node.is_some());
    world.catalog.jobs.recount(entry.counted_by(), None);
    let Some(group) = group else { return };
    let likeness = entry.likeness();
    group.members.remove(&likeness, &Member::of(&entry.pod));
    group.is_deserted = exit == Exit::Regrouped && group.members.is_empty();
    // The pod may be deleted before any review has seen it fail.
    let has_failed = entry.state == MemberState::Failed
        && group.run.as_ref().is_some_and(|run| run.started_with(&likeness));
    if let Some(Restart::Possible { after_failure }) =
        group.run.as_mut().and_then(Run::milestones_mut).map(|it| &mut it.restart)
    {
        *after_failure |= has_failed;
    }
    if let Some(run) = &mut group.run
        && exit == Exit::Deleted
        && entry.state == MemberState::Succeeded
        && run.credits(&likeness)
    {
        run.deleted_successes.add(&entry.pod.template.role, 1);
        entry
            .segment()
            .into_iter()
            .for_each(|it| *run.deleted_by_segment.entry(it.clone()).or_default() += 1);
    }
    group.settled.extend((entry.state == MemberState::Assumed).then_some((uid, false)));
    end_steps(world, group, &entry.pod, exit == Exit::Deleted);
    group.forget_run_if_void();
}

/// Applies a change that leaves the pod in its group. Returns whether the group needs a review.
pub fn update(world: &mut World, group: Option<&mut Group>, uid: Uid, change: impl FnOnce(&mut Pod)) -> bool {
    update_entry(world, group, uid, |entry| change(&mut entry.pod))
}

fn update_entry(
    world: &mut World,
    mut group: Option<&mut Group>,
    uid: Uid,
    change: impl FnOnce(&mut PodEntry),
) -> bool {
    let Some(mut entry) = world.catalog.pods.remove(&uid) else { return false };
    let (before, member, identity) = (entry.likeness(), Member::of(&entry.pod), entry.pod.identity.clone());
    let standing = entry.standing;
    list_volume_claims(world, &entry.pod, false);
    change(&mut entry);
    list_volume_claims(world, &entry.pod, true);
    settle(world, group.as_deref_mut(), &mut entry);
    world.catalog.jobs.recount(before.template.maker().map(|it| (it, standing)), entry.counted_by());

    let (after, is_bound) = (entry.likeness(), entry.pod.node.is_some());
    let has_changed = before != after || member.rank != entry.pod.rank();
    if let (Some(group), true) = (group, has_changed) {
        let is_settled = before.state == MemberState::Assumed && after.state != MemberState::Assumed;
        group.settled.extend(is_settled.then_some((uid, is_bound)));
        if after.state.is_over() {
            end_steps(world, group, &entry.pod, entry.pod.terminating);
        } else if is_settled {
            world.steps.cancel(&Target::Pod(uid), &mut world.timers);
        }
        group.members.remove(&before, &member);
        group.members.insert(after, Member { rank: entry.pod.rank(), ..member });
    }
    let is_relabelled =
        entry.pod.identity != identity && matches!(entry.state, MemberState::Waiting | MemberState::Hindered);
    let names_another_claim = entry.pod.identity.device_claims != identity.device_claims;
    world.catalog.pods.insert(uid, entry);
    world.device_claims().note_pod(uid, &identity, is_bound);
    has_changed || is_relabelled || names_another_claim
}

fn list_volume_claims(world: &mut World, pod: &Pod, present: bool) {
    if pod.node.is_some() {
        return;
    }
    for claim in pod.identity.claims() {
        match present {
            true => world.volume_users.insert((claim, pod.uid)),
            false => world.volume_users.remove(&(claim, pod.uid)),
        };
    }
}

/// Keeps what the engine already knows and a fact may lack: the watch lags behind Muster's own
/// writes, and tenants can edit annotations.
pub fn merge(world: &World, known: &Pod, mut fact: Pod) -> Pod {
    fact.terminating |= known.terminating;
    fact.eviction_mark = fact.eviction_mark.or(known.eviction_mark);
    // Another scheduler's pod may only have been nominated for its node.
    if let (Some(node), None) = (&known.node, &known.template.other_scheduler) {
        fact.node = known.node.clone();
        fact.cards = if are_in_doubt(world, known.cards, node) { fact.cards } else { known.cards };
        fact.stamp = known.stamp.clone().or(fact.stamp);
        fact.next_member = known.next_member.or(fact.next_member);
    }
    fact
}

fn are_in_doubt(world: &World, cards: CardSet, node: &Name) -> bool {
    let on_node = || world.ledger.nodes().named(node)?.cards.as_ref();
    cards.is_empty() || on_node().is_some_and(|all| cards.is_beyond(all))
}

/// Gives the pod the charge that placement made for one of its pod set.
pub fn assume(world: &mut World, group: &mut Group, uid: Uid, charge: ChargeId) {
    if let Some(pod) = world.catalog.pod(uid) {
        world.ledger.set_occupant(charge, occupant(Some(group), pod));
    }
    let version = world.ledger.version();
    update_entry(world, Some(group), uid, |entry| {
        (entry.charge, entry.placed_at) = (Some(charge), Some(version))
    });
}

/// Gives the pod's room back, as for a bind that will not happen.
pub fn unassume(world: &mut World, group: &mut Group, uid: Uid) {
    let Some(mut entry) = world.catalog.pods.remove(&uid) else { return };
    if entry.state == MemberState::Assumed {
        release(world, Some(group), &mut entry);
    }
    world.catalog.pods.insert(uid, entry);
    update(world, Some(group), uid, |_| {});
}

/// The ledger's version when this engine gave the pod a node. Only the first call for a pod returns it.
pub fn take_placement(world: &mut World, uid: Uid) -> Option<u64> {
    world.catalog.pods.get_mut(&uid)?.placed_at.take()
}

/// The pod needs no further step. The watch may show its deletion before the answer to the request comes.
fn end_steps(world: &mut World, group: &mut Group, pod: &Pod, is_deleted: bool) {
    let step = world.steps.cancel(&Target::Pod(pod.uid), &mut world.timers);
    let Some(eviction) = &mut group.eviction else { return };
    let is_being_deleted =
        step.is_some_and(|it| matches!(it.verb, Verb::Delete(..)) && it.state == StepState::Sent);
    let is_by_job =
        is_deleted && eviction.victims.contains(&pod.uid) && matches!(eviction.stage, Stage::Stopping(_));
    if let (Stage::Stopping(stopping), true) = (&mut eviction.stage, is_by_job) {
        stopping.deleted.push(pod.uid);
    }
    let was_sent_earlier = eviction.strike_off(pod.uid);
    if is_deleted && (is_being_deleted || was_sent_earlier || is_by_job) {
        let maker = pod.template.job.as_ref().or(pod.template.owner.as_ref());
        world.announce(Notice::Evicted {
            pod: pod.reference(),
            maker: maker.filter(|_| group.id.lone.is_some()).cloned().map(Box::new),
            queue: group.terms.queue.clone(),
            cause: eviction.cause,
            claimant: eviction.claimant.clone(),
        });
        // A job that runs to its time limit has had what it asked for.
        if pod.node.is_some() && !eviction.cause.is_time_limit() {
            let (Terms { queue, user, .. }, bill) =
                (&*group.terms, world.catalog.bill_of(pod, &world.ledger));
            world.losses.push(LostWork {
                queue: queue.clone(),
                user: user.clone(),
                bill,
                since: pod.bound_at().max(eviction.saved_at.unwrap_or_default()),
            });
        }
    }
}

fn settle(world: &mut World, mut group: Option<&mut Group>, entry: &mut PodEntry) {
    find_unnamed_claim(world, &mut entry.pod);
    entry.segmenting = segmenting(group.as_deref(), &entry.pod);
    let pod = &entry.pod;
    match &pod.node {
        Some(node) if !pod.phase.has_ended() => {
            entry.charge = Some(charge_bound(world, group.as_deref(), pod, node, entry.charge));
        }
        None if !pod.phase.has_ended() && !pod.terminating => {}
        _ => release(world, group.as_deref_mut(), entry),
    }
    if let Some(charge) = entry.charge {
        let occupant = occupant(group.as_deref(), &entry.pod);
        if occupant.is_news_after(&world.ledger.get(charge).occupant) {
            world.ledger.note_external_change();
        }
        world.ledger.set_occupant(charge, occupant);
    }
    entry.state = state(world, entry);
    entry.standing = standing(group.as_deref(), entry);
    if let Some((maker, gone_by)) = entry.pod.template.job.as_ref().zip(entry.pod.gone_by) {
        let known = &mut world.catalog.jobs.edit(&maker.uid).gone_by;
        *known = gone_by.max(*known);
    }
}

fn standing(group: Option<&Group>, PodEntry { pod, state, .. }: &PodEntry) -> Standing {
    let eviction =
        group.and_then(|group| group.eviction.as_ref()).filter(|it| !matches!(it.stage, Stage::Trying(_)));
    match state {
        _ if pod.terminating => Standing::Terminating,
        _ if state.is_over() => Standing::Ended,
        _ if eviction.is_some_and(|it| it.victims.contains(&pod.uid)) => Standing::Victim,
        _ if state.is_placed() => Standing::Running,
        _ => Standing::Waiting,
    }
}

fn segmenting(group: Option<&Group>, pod: &Pod) -> Segmenting {
    match group.and_then(|group| SegmentRule::among(&group.segment_rules, &pod.template.role)) {
        Some(rule) => rule
            .segment_of(pod)
            .map_or(Segmenting::NoRank, |segment| Segmenting::In { segment, is_leader: rule.is_led_by(pod) }),
        None => Segmenting::Single,
    }
}

/// Cuts the members into segments by these rules from now on.
pub(super) fn apply_segment_rules(world: &mut World, group: &mut Group, rules: &[SegmentRule]) {
    if group.segment_rules != rules {
        group.segment_rules = rules.to_vec();
        group.run.iter_mut().for_each(|run| run.deleted_by_segment.clear());
        Vec::from_iter(group.members.pods(|_| true))
            .into_iter()
            .for_each(|uid| _ = update(world, Some(group), uid, |_| {}));
    }
}

/// Lists a claim that was made for the pod, and that its status does not name. A bound pod gets none, as its kubelet
/// would not use it.
fn find_unnamed_claim(world: &World, pod: &mut Pod) {
    let is_ours_to_bind = pod.node.is_none() && pod.template.other_scheduler.is_none();
    let owned = world.ledger.devices().extended_claims(pod).map(|(_, name)| name);
    let unnamed =
        owned.take_while(|_| is_ours_to_bind).find(|it| Some(*it) != pod.identity.named_claim()).cloned();
    if unnamed.as_ref() != pod.identity.unnamed_claim() {
        pod.identity = Shared::new(pod.identity.with_unnamed_claim(unnamed));
    }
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
    let cards = if pod.cards.is_empty() { here.map(|old| old.cards).unwrap_or_default() } else { pod.cards };
    let allotments = allotments_of_bound(world, pod, here.map_or(&[], |old| &old.allotments));
    let (queue, user) = match old {
        Some(old) if here.is_some_and(|old| old.shape == *shape) => {
            world.ledger.set_bound(old, cards, allotments);
            return old;
        }
        Some(old) => {
            let Charge { queue, user, .. } = world.ledger.get(old).clone();
            world.ledger.release(old);
            (queue, user)
        }
        None => (queue_of_found_pod(world, group, pod), user_of_found_pod(group, pod)),
    };
    if shape.cards.is_some() && are_in_doubt(world, cards, node) {
        world.notices.push(Notice::CardsInDoubt { pod: pod.reference(), node: node.clone() });
    }
    let payer = queue.as_ref().map(|queue| Payer { queue, user: &user });
    let charge = Charge::new(shape.clone(), payer, ChargeState::Bound, occupant(group, pod));
    world.ledger.add_on(Some(node), Charge { cards, allotments, ..charge })
}

/// What a bound pod's claims have. The watch may not yet show what its charge was `given`.
fn allotments_of_bound(world: &World, pod: &Pod, given: &[Allotment]) -> Box<[Allotment]> {
    let own = pod.identity.own_device_claims().count();
    let shared = own..own + pod.identity.shared_device_claims().count();
    let allot = |(index, key): (usize, ObjectKey)| {
        let shown = world.ledger.devices().claim(&key).and_then(|claim| claim.allocation.clone());
        let allocation = shown.or_else(|| Some(given.get(index)?.allocation.clone())).unwrap_or_default();
        Allotment { shared: shared.contains(&index).then_some(key), allocation }
    };
    pod.identity.device_claims().enumerate().map(allot).collect()
}

pub fn occupant(group: Option<&Group>, pod: &Pod) -> Occupant {
    let evicted_by = || group?.eviction.as_ref()?.due(pod.uid);
    Occupant {
        group: group.map(|group| group.id.clone()),
        role: pod.template.role.clone(),
        segment: if let Segmenting::In { segment, .. } = segmenting(group, pod) {
            Some(segment)
        } else {
            None
        },
        identity: pod.identity.clone(),
        pod: Some(pod.uid),
        terminating: pod.terminating,
        gone_by: pod.terminating.then(|| pod.gone_by.unwrap_or(Time::NEVER)).or_else(evicted_by),
    }
}

/// The queue of a pod that was already bound when the engine met it.
fn queue_of_found_pod(world: &World, group: Option<&Group>, pod: &Pod) -> Option<Name> {
    let (Some(group), None) = (group, &pod.template.other_scheduler) else { return None };
    if let Some(stamp) = &pod.stamp {
        return Some(stamp.terms.queue.clone());
    }
    if let Some(start) = group.start().or(group.recorded_start()) {
        return Some(start.terms.queue.clone());
    }
    // The tenant's word counts only for a queue that it may use.
    let namespace = world.catalog.namespaces.get(&pod.template.namespace);
    let declaration =
        group.object.as_ref().map(|object| &object.declaration).or(pod.template.declaration.as_ref());
    let named = declaration.and_then(|declaration| declaration.spec.as_ref().ok()?.queue.as_ref());
    let allowed = |name: &&Name| {
        world.catalog.queues.get(name).is_some()
            && access::may_use(&world.catalog.queues, name, namespace).is_ok()
    };
    Some(access::queue_for(named.filter(allowed), namespace))
}

/// A sealed name counts before one that the tenant may have edited since.
fn user_of_found_pod(group: Option<&Group>, pod: &Pod) -> Name {
    let of_run = group.and_then(|group| group.start().or(group.recorded_start())).map(|start| &start.terms);
    let sealed = pod.stamp.as_ref().map(|stamp| &stamp.terms).or(of_run).map(|terms| &terms.user);
    sealed
        .filter(|it| !it.is_empty())
        .or(pod.template.user.as_ref())
        .unwrap_or(&pod.template.namespace)
        .clone()
}

/// Frees the pod's room, and offers it to the group as a vacancy if the group has lost by it.
fn release(world: &mut World, group: Option<&mut Group>, entry: &mut PodEntry) {
    let Some(charge) = entry.charge.take() else { return };
    let pod = &entry.pod;
    if let Some(group) = group
        && pod.eviction_mark.is_none()
        && (pod.phase != PodPhase::Succeeded || entry.state == MemberState::Leaving)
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

fn state(world: &World, entry: &PodEntry) -> MemberState {
    let pod = &entry.pod;
    let foreign = pod.template.other_scheduler.is_some();
    match pod.phase {
        // A pod that is told to stop may exit with 0, which is no success.
        _ if pod.phase.has_ended()
            && (foreign
                || pod.eviction_mark.is_some()
                || matches!(entry.state, MemberState::Leaving | MemberState::Withdrawn)) =>
        {
            MemberState::Withdrawn
        }
        PodPhase::Succeeded => MemberState::Succeeded,
        PodPhase::Failed => MemberState::Failed,
        _ if pod.terminating && (foreign || pod.node.is_none()) => MemberState::Withdrawn,
        _ if pod.terminating => MemberState::Leaving,
        _ if foreign => MemberState::Foreign,
        PodPhase::Ready if pod.node.is_some() => MemberState::Ready,
        PodPhase::Running if pod.node.is_some() => MemberState::Running,
        _ if pod.node.is_some() => MemberState::Bound,
        _ if entry.charge.is_some() => MemberState::Assumed,
        _ if pod.gated => MemberState::Gated,
        _ if hindrance(world, entry).is_some() => MemberState::Hindered,
        _ => MemberState::Waiting,
    }
}

/// What stops this one pod, whatever its group does.
pub fn blocker(world: &World, uid: Uid) -> Option<Blocker> {
    let entry = world.catalog.pods.get(&uid)?;
    let pod = &entry.pod;
    match (entry.state, &pod.template.other_scheduler) {
        (MemberState::Foreign, Some(other)) => {
            Some(Blocker::WrongScheduler { pod: pod.name.clone(), scheduler: other.clone() })
        }
        (MemberState::Hindered, _) => hindrance(world, entry),
        _ => None,
    }
}

fn hindrance(world: &World, PodEntry { pod, segmenting, .. }: &PodEntry) -> Option<Blocker> {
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
    if *segmenting == Segmenting::NoRank {
        return Some(Blocker::NoRank { pod: name() });
    }
    if let Some(effort) = pod.template.shape.excess() {
        return Some(Blocker::TooCostly(effort));
    }
    let releasing = || Some((world.claim_book.being_released(&pod.identity)?, DeviceTrouble::Releasing));
    if let Some((claim, trouble)) = device_claims::check(world.ledger.devices(), pod).err().or_else(releasing)
    {
        return Some(Blocker::DeviceClaim { pod: name(), claim, trouble });
    }
    let (claim, trouble) = claims::check(world.ledger.storage(), &pod.identity).err()?;
    Some(Blocker::Claim { pod: name(), claim, trouble })
}
