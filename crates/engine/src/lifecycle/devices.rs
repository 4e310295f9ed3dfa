//! Keeps the claims in the API and the devices in the ledger in step.
//!
//! Invariant: the devices of every allocated claim are in some charge: a pod's, or else one of the claim's own.
//! Each function looks at the claims afresh, so a restart or a lost answer changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::group::Group;
use super::members::Standing;
use super::volumes::Verdict;
use super::world::World;
use crate::ledger::{Allotment, Charge, ChargeId, ChargeKind, Occupant};
use crate::model::*;

const RETRY_AFTER: Duration = Duration::from_millis(500);
/// How long the watch may take to show a write, and how long a refused one rests.
const SETTLES_WITHIN: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct ClaimBook {
    /// Muster's pods, by the claims that they name.
    users: BTreeSet<(ObjectKey, Uid)>,
    /// The charges of allocated claims whose devices no pod's charge has.
    unheld: FxHashMap<ObjectKey, ChargeId>,
    writes: FxHashMap<ObjectKey, Write>,
    /// Claims whose pods must be looked at again.
    pub to_restate: BTreeSet<ObjectKey>,
}

/// The last write to one version of a claim.
struct Write {
    version: Name,
    carrier: Uid,
    next_try: Time,
    releases: bool,
}

impl ClaimBook {
    pub fn users_of(&self, claim: &ObjectKey) -> impl Iterator<Item = Uid> {
        self.users.range((claim.clone(), Uid(0))..=(claim.clone(), Uid(u128::MAX))).map(|(_, pod)| *pod)
    }

    pub fn restate_all(&mut self) {
        self.to_restate.extend(self.users.iter().map(|(claim, _)| claim.clone()));
    }

    /// No pod may be placed by an allocation that a write is on its way to remove.
    pub fn being_released(&self, pod: &Identity) -> Option<Name> {
        pod.device_claims()
            .find(|key| self.writes.get(key).is_some_and(|write| write.releases))
            .map(|(_, name)| name)
    }
}

/// Call it when a claim has changed.
pub fn note_claim(world: &mut World, key: &ObjectKey) {
    let version = world.ledger.devices().claim(key).map(|claim| &claim.version);
    if world.claim_book.writes.get(key).is_some_and(|write| Some(&write.version) != version) {
        world.claim_book.writes.remove(key);
    }
    cover(world, key, false);
    if world.claim_book.users_of(key).next().is_some() {
        world.claim_book.to_restate.insert(key.clone());
    }
}

/// Call it when a pod, or its charge, has changed from `before`.
pub fn note_pod(world: &mut World, uid: Uid, before: &Identity, was_bound: bool) {
    let after = world
        .pods
        .get(&uid)
        .map(|entry| &entry.pod.identity)
        .filter(|it| it.device_claims.is_some())
        .cloned();
    before.device_claims().for_each(|key| _ = world.claim_book.users.remove(&(key, uid)));
    world.claim_book.users.extend(after.iter().flat_map(|it| it.device_claims()).map(|key| (key, uid)));
    before
        .device_claims()
        .chain(after.iter().flat_map(|it| it.device_claims()))
        .for_each(|key| cover(world, &key, was_bound));
}

/// `is_leaving` says that its pod has run, so that Kubernetes is about to free it and nobody need be evicted.
fn cover(world: &mut World, key: &ObjectKey, is_leaving: bool) {
    let World { ledger, pods, claim_book, now, .. } = world;
    let has = |charge: ChargeId, it: &Allocation| {
        ledger.get(charge).allotments.iter().any(|own| own.allocation.picks == it.picks)
    };
    let is_held = |it: &Allocation| {
        claim_book.users_of(key).filter_map(|pod| pods.get(&pod)?.charge).any(|charge| has(charge, it))
    };
    let unheld =
        ledger.devices().claim(key).and_then(|claim| claim.allocation.clone()).filter(|it| !is_held(it));
    let old = claim_book.unheld.get(key).copied();
    if old.zip(unheld.as_ref()).is_some_and(|(old, it)| has(old, it)) {
        return;
    }
    claim_book.unheld.remove(key).into_iter().for_each(|old| ledger.release(old));
    if let Some(allocation) = unheld {
        let occupant = Occupant { gone_by: is_leaving.then_some(*now), ..Occupant::default() };
        let charge = Charge::new(Shared::default(), None, ChargeKind::Bound, occupant);
        let charge = Charge { allotments: Box::new([Allotment { shared: None, allocation }]), ..charge };
        claim_book.unheld.insert(key.clone(), ledger.add(charge));
    }
}

/// What a bound pod's claims have. The watch may not yet show what its charge was given.
pub fn allotments_of_bound(world: &World, pod: &Pod, given: &[Allotment]) -> Box<[Allotment]> {
    let own = pod.identity.own_device_claims().count();
    let allot = |(index, key): (usize, ObjectKey)| {
        let shown = world.ledger.devices().claim(&key).and_then(|claim| claim.allocation.clone());
        let allocation = shown.or_else(|| Some(given.get(index)?.allocation.clone())).unwrap_or_default();
        Allotment { shared: (index >= own).then_some(key), allocation }
    };
    pod.identity.device_claims().enumerate().map(allot).collect()
}

/// An admission's stage in which every member's claims are allocated, and reserved for it.
pub fn prepare(world: &mut World, members: impl Iterator<Item = Uid>) -> Verdict {
    let mut lacking = BTreeMap::<_, (_, Vec<_>)>::new();
    for entry in members.filter_map(|uid| world.pods.get(&uid)) {
        let mut allotments = entry.charge.iter().flat_map(|charge| &world.ledger.get(*charge).allotments);
        for key in entry.pod.identity.device_claims() {
            let (Some(claim), Some(Allotment { allocation, .. })) =
                (world.ledger.devices().claim(&key), allotments.next())
            else {
                return Verdict::Failed;
            };
            if claim.trouble.is_some()
                || claim.allocation.as_ref().is_some_and(|shown| shown.picks != allocation.picks)
            {
                return Verdict::Failed;
            }
            if !claim.consumers.contains(&entry.pod.uid) {
                lacking.entry(key).or_insert((allocation.clone(), Vec::new())).1.push(entry.pod.reference());
            }
        }
    }
    let wakes = lacking.into_iter().map(|(key, (allocation, pods))| {
        let carrier = pods[0].uid;
        write(world, key, carrier, |world, claim| match claim.allocation {
            None if !claim.is_protected => ClaimChange::Protect,
            None => ClaimChange::Reserve { pods, allocation: Some(with_configs(world, claim, allocation)) },
            Some(_) => ClaimChange::Reserve { pods, allocation: None },
        })
    });
    wakes.min().map_or(Verdict::Ready, Verdict::Pending)
}

fn with_configs(world: &World, claim: &DeviceClaim, allocation: Shared<Allocation>) -> NewAllocation {
    let config =
        |pick: &Pick| Some((pick.request.clone(), world.ledger.devices().class(&pick.class)?.config.clone()));
    let mut class_configs: Vec<_> = allocation.picks.iter().filter_map(config).collect();
    class_configs.dedup();
    NewAllocation { allocation, claim_config: claim.config.clone(), class_configs }
}

/// Gives back what the claims of a blocked group's pods got in an admission that failed, or was cut short.
pub fn release_strays(group: &mut Group, world: &mut World) {
    if world.claim_book.users.is_empty() || world.paused {
        return;
    }
    let mut strays = BTreeMap::<_, Vec<_>>::new();
    let waiting = group.members.that(Standing::is_pending).flat_map(|cohort| &cohort.pods);
    for pod in waiting.filter_map(|member| Some(&world.pods.get(&member.uid)?.pod)) {
        let is_reserved = |key: &ObjectKey| {
            world.ledger.devices().claim(key).is_some_and(|claim| claim.consumers.contains(&pod.uid))
        };
        pod.identity
            .device_claims()
            .filter(is_reserved)
            .for_each(|key| strays.entry(key).or_default().push(pod.uid));
    }
    for (key, pods) in strays {
        let wake = write(world, key, pods[0], |_, claim| ClaimChange::Release {
            deallocate: claim.is_protected && claim.consumers.iter().all(|it| pods.contains(it)),
            pods,
        });
        group.wake_at(wake);
    }
}

/// Sends the change as a step of the carrier, unless another is under way. Returns when to look again.
fn write(
    world: &mut World,
    key: ObjectKey,
    carrier: Uid,
    change: impl FnOnce(&World, &DeviceClaim) -> ClaimChange,
) -> Time {
    let (last, later) = (world.claim_book.writes.get(&key), world.now + SETTLES_WITHIN);
    if world.steps.is_pending(carrier) || last.is_some_and(|last| world.steps.is_pending(last.carrier)) {
        return later;
    }
    if let Some(last) = last.filter(|last| last.next_try > world.now) {
        return last.next_try;
    }
    let Some(claim) = world.ledger.devices().claim(&key) else { return later };
    let (version, change) = (claim.version.clone(), change(world, claim));
    let releases = matches!(change, ClaimChange::Release { .. });
    world.claim_book.to_restate.extend(releases.then(|| key.clone()));
    world.claim_book.writes.insert(
        key.clone(),
        Write { version: version.clone(), carrier, next_try: world.now + RETRY_AFTER, releases },
    );
    world.steps.request(carrier, Verb::Claim(Box::new(ClaimWrite { claim: key, version, change })), None);
    later
}

pub fn on_outcome(world: &mut World, sent: &ClaimWrite, outcome: &Outcome) {
    let pause = match outcome {
        Outcome::Done => SETTLES_WITHIN,
        Outcome::Refused(_) if matches!(sent.change, ClaimChange::Release { .. }) => SETTLES_WITHIN,
        Outcome::Throttled(pause) => *pause,
        _ => RETRY_AFTER,
    };
    if let Some(write) =
        world.claim_book.writes.get_mut(&sent.claim).filter(|write| write.version == sent.version)
    {
        write.next_try = world.now + pause;
    }
}

/// The least that the shared claims of the waiting pods will add to their queue's use.
pub fn shared_demand(group: &Group, world: &World) -> Resources {
    let waiting = group
        .members
        .with(Standing::Waiting)
        .flat_map(|cohort| &cohort.pods)
        .take_while(|_| !world.claim_book.users.is_empty());
    let pods = waiting.filter_map(|member| world.pods.get(&member.uid));
    let (keys, devices) = (
        BTreeSet::from_iter(pods.flat_map(|entry| entry.pod.identity.shared_device_claims())),
        world.ledger.devices(),
    );
    let mut demand = Resources::default();
    for claim in keys.iter().filter(|key| !devices.is_promised(key)).filter_map(|key| devices.claim(key)) {
        demand.add(&claim.ask.least(), 1);
    }
    demand
}
