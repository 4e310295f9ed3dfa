//! Keeps the ResourceClaims in the API and the devices in the ledger in step.
//!
//! Invariant: the devices that a claim has, or that a write may yet give it, are in some charge: a pod's, or else a
//! hold of the claim's own. Each function looks at the claims afresh, so a restart or a lost answer changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::members::Pods;
use super::timers::{Timer, Timers};
use crate::ledger::{Charge, ChargeId, Ledger, Occupant};
use crate::model::*;

/// A write with no sure outcome that the watch has not shown after this long never landed.
const SHOWN_WITHIN: Duration = Duration::from_secs(30);
const RETRY_AFTER: Duration = Duration::from_millis(500);
/// How long the watch may take to show a write, and how long a refused release rests.
const SETTLES_WITHIN: Duration = Duration::from_secs(10);

#[derive(Clone, Default)]
pub struct ClaimBook {
    /// Muster's pods, by the claims that they name.
    users: FxHashMap<ObjectKey, BTreeSet<Uid>>,
    /// The claims whose pods must be looked at again.
    pub(super) changed: BTreeSet<ObjectKey>,
    /// The holds of allocated claims whose devices no pod's charge has.
    holds: BTreeMap<ObjectKey, ChargeId>,
    writes: FxHashMap<ObjectKey, Write>,
    unseen: FxHashMap<ObjectKey, Unseen>,
}

/// The last write to one version of a claim.
#[derive(Clone)]
struct Write {
    version: Name,
    next_try: Time,
    releases: bool,
}

/// An allocation that has been sent to one version of a claim, and that the watch has not shown.
#[derive(Clone)]
struct Unseen {
    version: Name,
    allocation: Shared<Allocation>,
    /// How many of the requests may have landed.
    sends: u32,
    has_landed: bool,
}

impl ClaimBook {
    pub fn is_empty(&self) -> bool {
        self.users.is_empty()
    }

    pub fn is_used(&self, claim: &ObjectKey) -> bool {
        self.users.contains_key(claim)
    }

    pub(super) fn users_of<'a>(&'a self, claim: &ObjectKey) -> impl Iterator<Item = Uid> + use<'a> {
        self.users.get(claim).into_iter().flatten().copied()
    }

    fn list_user(&mut self, claim: ObjectKey, pod: Uid, present: bool) {
        if present {
            self.users.entry(claim).or_default().insert(pod);
        } else if self.users.get_mut(&claim).is_some_and(|pods| pods.remove(&pod) && pods.is_empty()) {
            self.users.remove(&claim);
        }
    }

    /// Whether Muster's own write gives the claim these devices, so that they have been in the ledger all along.
    pub fn foresees(&self, key: &ObjectKey, claim: &DeviceClaim) -> bool {
        self.unseen.get(key).zip(claim.allocation.as_ref()).is_some_and(|(sent, it)| sent.allocation == *it)
    }

    /// No pod may be placed while a write may yet remove its claim's allocation, or bring one that was given up.
    pub(super) fn being_released(&self, pod: &Identity) -> Option<Name> {
        let is_given_up = |key: &ObjectKey| self.unseen.contains_key(key) && self.holds.contains_key(key);
        pod.device_claims().find(|key| self.releases(key) || is_given_up(key)).map(|(_, name)| name)
    }

    pub fn releases(&self, claim: &ObjectKey) -> bool {
        self.writes.get(claim).is_some_and(|write| write.releases)
    }

    /// What the claim has, or may have by now.
    pub fn allocation<'a>(
        &'a self,
        key: &ObjectKey,
        claim: &'a DeviceClaim,
    ) -> Option<&'a Shared<Allocation>> {
        claim.allocation.as_ref().or_else(|| Some(&self.unseen.get(key)?.allocation))
    }

    /// When the claim may be written to again, if that is later than `now`.
    pub fn rests_until(&self, claim: &ObjectKey, now: Time) -> Option<Time> {
        self.writes.get(claim).map(|write| write.next_try).filter(|time| *time > now)
    }
}

/// The book, with all that it must keep in step.
pub struct ClaimSync<'a> {
    pub(super) book: &'a mut ClaimBook,
    pub(super) ledger: &'a mut Ledger,
    pub(super) timers: &'a mut Timers,
    pub(super) pods: &'a Pods,
    pub(super) now: Time,
}

impl ClaimSync<'_> {
    /// Call it when the watch shows a claim.
    pub fn note_claim(&mut self, key: &ObjectKey) {
        let version = self.ledger.devices().claim(key).map(|claim| &claim.version);
        if self.book.writes.get(key).is_some_and(|write| Some(&write.version) != version) {
            self.book.writes.remove(key);
        }
        if self.book.unseen.get(key).is_some_and(|unseen| Some(&unseen.version) != version) {
            self.book.unseen.remove(key);
            self.timers.set(Timer::UnseenAllocation(key.clone()), None);
        }
        self.cover(key, false);
        if self.book.is_used(key) {
            self.book.changed.insert(key.clone());
        }
    }

    /// Call it when a DeviceClass has changed, which may bear on any claim.
    pub fn note_class(&mut self) {
        self.book.changed.extend(self.book.users.keys().cloned());
    }

    /// Call it when a write is requested. Returns by when it should have shown.
    pub fn note_requested(&mut self, ClaimWrite { claim, version, change }: &ClaimWrite) -> Time {
        let releases = change.gives_back();
        self.book.changed.extend(releases.then(|| claim.clone()));
        let write = Write { version: version.clone(), next_try: self.now + RETRY_AFTER, releases };
        self.book.writes.insert(claim.clone(), write);
        self.now + SETTLES_WITHIN
    }

    /// Call it when a write goes out. It may land even if its admission ends first.
    pub fn note_sent(&mut self, ClaimWrite { claim, version, change }: &ClaimWrite) {
        let is_current = self.ledger.devices().claim(claim).is_some_and(|it| it.version == *version);
        let (ClaimChange::Reserve { allocation: Some(new), .. }, true) = (change, is_current) else { return };
        let first = || Unseen {
            version: version.clone(),
            allocation: new.allocation.clone(),
            sends: 0,
            has_landed: false,
        };
        let unseen = self.book.unseen.entry(claim.clone()).or_insert_with(first);
        unseen.sends += 1;
        if !unseen.has_landed {
            self.timers.set(Timer::UnseenAllocation(claim.clone()), Some(self.now + SHOWN_WITHIN));
        }
    }

    pub fn note_outcome(&mut self, sent: &ClaimWrite, outcome: &Outcome) {
        let pause = match outcome {
            Outcome::Done => SETTLES_WITHIN,
            Outcome::Refused(_) if sent.change.gives_back() => SETTLES_WITHIN,
            Outcome::Throttled(pause) => *pause,
            _ => RETRY_AFTER,
        };
        if let Some(write) = self.book.writes.get_mut(&sent.claim).filter(|it| it.version == sent.version) {
            write.next_try = self.now + pause;
        }
        let Some(unseen) = self.book.unseen.get_mut(&sent.claim).filter(|it| it.version == sent.version)
        else {
            return;
        };
        match outcome {
            Outcome::Done => {
                unseen.has_landed = true;
                self.timers.set(Timer::UnseenAllocation(sent.claim.clone()), None);
            }
            Outcome::Refused(_) | Outcome::Throttled(_) if unseen.sends == 1 => {
                self.give_up_unseen(&sent.claim)
            }
            Outcome::Refused(_) | Outcome::Throttled(_) => unseen.sends -= 1,
            _ => {}
        }
    }

    /// Frees the devices of a write that never landed.
    pub fn give_up_unseen(&mut self, claim: &ObjectKey) {
        self.book.unseen.remove(claim);
        self.timers.set(Timer::UnseenAllocation(claim.clone()), None);
        self.note_claim(claim);
    }

    /// Call it once all pods are known. Those that ended before the start left claims that are about to be freed too.
    pub fn note_loaded(&mut self) {
        let is_over = |uid: &Uid| self.pods.get(uid).is_none_or(|entry| entry.pod.phase.has_ended());
        for (key, hold) in &self.book.holds {
            if self
                .ledger
                .devices()
                .claim(key)
                .is_some_and(|it| it.is_protected && it.consumers.iter().all(is_over))
            {
                self.ledger.set_occupant(*hold, Occupant { gone_by: Some(self.now), ..Occupant::default() });
            }
        }
    }

    /// Call it when a pod, or its charge, has changed from `before`.
    pub(super) fn note_pod(&mut self, uid: Uid, before: &Identity, was_bound: bool) {
        let pods = self.pods;
        let after = || pods.get(&uid).into_iter().flat_map(|entry| entry.pod.identity.device_claims());
        let dropped = || before.device_claims().filter(|key| after().all(|kept| kept != *key));
        dropped().for_each(|key| self.book.list_user(key, uid, false));
        after().for_each(|key| self.book.list_user(key, uid, true));
        dropped().chain(after()).for_each(|key| self.cover(&key, was_bound));
    }

    /// Call it when a claim need no longer be made. One that never was will not show in the watch.
    pub fn note_unwanted(&mut self, key: &ObjectKey) {
        if self.ledger.devices().claim(key).is_none() {
            self.book.writes.remove(key);
        }
    }

    /// Gives the claim a hold if, and only if, it has devices that no pod's charge has. `is_leaving` says that its
    /// pod has run, so that Kubernetes is about to free it and nobody need be evicted.
    fn cover(&mut self, key: &ObjectKey, is_leaving: bool) {
        let Self { book, ledger, pods, now, .. } = self;
        let has = |charge: ChargeId, it: &Allocation| {
            ledger.get(charge).allotments.iter().any(|own| own.allocation.picks == it.picks)
        };
        let is_charged = |it: &Allocation| {
            book.users_of(key).filter_map(|pod| pods.get(&pod)?.charge).any(|charge| has(charge, it))
        };
        let allocation = ledger.devices().claim(key).and_then(|claim| book.allocation(key, claim));
        let uncovered = allocation.filter(|it| !is_charged(it)).cloned();
        let old = book.holds.get(key).copied();
        if old.zip(uncovered.as_ref()).is_some_and(|(old, it)| has(old, it)) {
            return;
        }
        let is_unseen = book.unseen.contains_key(key);
        if is_unseen && old.is_some() != uncovered.is_some() {
            book.changed.insert(key.clone());
        }
        if let Some(old) = book.holds.remove(key) {
            ledger.release(old);
        }
        if let Some(allocation) = uncovered {
            let charge = Charge::of_devices(allocation, (is_leaving || is_unseen).then_some(*now));
            book.holds.insert(key.clone(), ledger.add(charge));
        }
    }
}
