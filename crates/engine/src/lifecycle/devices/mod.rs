//! Keeps the claims in the API and the devices in the ledger in step.
//!
//! Invariant: the devices that a claim has, or that a write may yet give it, are in some charge: a pod's, or else
//! one of the claim's own.
//! Each function looks at the claims afresh, so a restart or a lost answer changes nothing.

mod writes;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use rustc_hash::FxHashMap;

pub use self::writes::{on_outcome, prepare, release_strays};
use super::group::Group;
use super::members::Standing;
use super::world::World;
use crate::ledger::{Allotment, Charge, ChargeId, ChargeKind, Occupant};
use crate::model::*;

/// A write with no sure outcome that the watch has not shown after this long never landed.
const SHOWN_WITHIN: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct ClaimBook {
    /// Muster's pods, by the claims that they name.
    users: BTreeSet<(ObjectKey, Uid)>,
    /// The charges of allocated claims whose devices no pod's charge has.
    unheld: BTreeMap<ObjectKey, ChargeId>,
    writes: FxHashMap<ObjectKey, Write>,
    unseen: FxHashMap<ObjectKey, Unseen>,
    /// When each of those may be given up, the soonest first.
    expiries: VecDeque<(Time, ObjectKey)>,
    /// Claims whose pods must be looked at again.
    pub to_reevaluate: BTreeSet<ObjectKey>,
}

/// The last write to one version of a claim.
struct Write {
    version: Name,
    carrier: Uid,
    next_try: Time,
    releases: bool,
}

/// An allocation that has been sent to one version of a claim, and that the watch has not shown.
struct Unseen {
    version: Name,
    allocation: Shared<Allocation>,
    /// Those that may have landed.
    sends: u32,
    until: Time,
}

impl ClaimBook {
    pub fn deadline(&self) -> Option<Time> {
        self.expiries.front().map(|(time, _)| *time)
    }

    pub fn users_of(&self, claim: &ObjectKey) -> impl Iterator<Item = Uid> {
        self.users.range((claim.clone(), Uid(0))..=(claim.clone(), Uid(u128::MAX))).map(|(_, pod)| *pod)
    }

    pub fn reevaluate_all(&mut self) {
        self.to_reevaluate.extend(self.users.iter().map(|(claim, _)| claim.clone()));
    }

    /// No pod may be placed while a write may yet remove its claim's allocation, or bring one that was given up.
    pub fn being_released(&self, pod: &Identity) -> Option<Name> {
        let is_given_up = |key: &ObjectKey| self.unseen.contains_key(key) && self.unheld.contains_key(key);
        pod.device_claims().find(|key| self.releases(key) || is_given_up(key)).map(|(_, name)| name)
    }

    fn releases(&self, claim: &ObjectKey) -> bool {
        self.writes.get(claim).is_some_and(|write| write.releases)
    }

    /// What the claim has, or may have by now.
    fn allocation<'a>(&'a self, key: &ObjectKey, claim: &'a DeviceClaim) -> Option<&'a Shared<Allocation>> {
        claim.allocation.as_ref().or_else(|| Some(&self.unseen.get(key)?.allocation))
    }
}

/// Call it when a claim has changed.
pub fn note_claim(world: &mut World, key: &ObjectKey) {
    let version = world.ledger.devices().claim(key).map(|claim| &claim.version);
    if world.claim_book.writes.get(key).is_some_and(|write| Some(&write.version) != version) {
        world.claim_book.writes.remove(key);
    }
    if world.claim_book.unseen.get(key).is_some_and(|unseen| Some(&unseen.version) != version) {
        world.claim_book.unseen.remove(key);
    }
    cover(world, key, false);
    if world.claim_book.users_of(key).next().is_some() {
        world.claim_book.to_reevaluate.insert(key.clone());
    }
}

/// Call it when a write goes out. It may land even if its admission ends first.
pub fn note_sent(world: &mut World, ClaimWrite { claim, version, change }: &ClaimWrite) {
    let is_current = world.ledger.devices().claim(claim).is_some_and(|it| it.version == *version);
    let (ClaimChange::Reserve { allocation: Some(new), .. }, true) = (change, is_current) else { return };
    let (book, until) = (&mut world.claim_book, world.now + SHOWN_WITHIN);
    let first = || Unseen { version: version.clone(), allocation: new.allocation.clone(), sends: 0, until };
    let unseen = book.unseen.entry(claim.clone()).or_insert_with(first);
    (unseen.sends, unseen.until) = (unseen.sends + 1, unseen.until.max(until));
    book.expiries.push_back((until, claim.clone()));
}

/// Frees the devices of writes that never landed.
pub fn expire_unseen(world: &mut World) {
    while let Some((_, key)) = world.claim_book.expiries.pop_front_if(|(time, _)| *time <= world.now) {
        if world.claim_book.unseen.get(&key).is_some_and(|unseen| unseen.until <= world.now) {
            world.claim_book.unseen.remove(&key);
            note_claim(world, &key);
        }
    }
}

/// Call it once all pods are known. Those that ended before the start left claims that are about to be freed too.
pub fn note_loaded(world: &mut World) {
    let World { ledger, pods, claim_book, now, .. } = world;
    let is_over = |uid: &Uid| pods.get(uid).is_none_or(|entry| entry.pod.phase.has_ended());
    for (key, charge) in &claim_book.unheld {
        if ledger.devices().claim(key).is_some_and(|it| it.is_protected && it.consumers.iter().all(is_over)) {
            ledger.set_occupant(*charge, Occupant { gone_by: Some(*now), ..Occupant::default() });
        }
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
    let allocation = ledger.devices().claim(key).and_then(|claim| claim_book.allocation(key, claim));
    let unheld = allocation.filter(|it| !is_held(it)).cloned();
    let old = claim_book.unheld.get(key).copied();
    if old.zip(unheld.as_ref()).is_some_and(|(old, it)| has(old, it)) {
        return;
    }
    let is_unseen = claim_book.unseen.contains_key(key);
    claim_book.to_reevaluate.extend((is_unseen && old.is_some() != unheld.is_some()).then(|| key.clone()));
    claim_book.unheld.remove(key).into_iter().for_each(|old| ledger.release(old));
    if let Some(allocation) = unheld {
        let occupant = Occupant { gone_by: (is_leaving || is_unseen).then_some(*now), ..Occupant::default() };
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
        demand.add(&claim.spec.least(), 1);
    }
    demand
}
