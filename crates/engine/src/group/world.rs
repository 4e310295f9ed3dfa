//! Everything that a group's decisions read and change, apart from the groups themselves.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::device_claims::{ClaimBook, ClaimSync};
use super::jobs::Jobs;
use super::members::Pods;
use super::steps::{StepState, Steps};
use super::timers::{Timer, Timers};
use crate::inventory::Bookings;
use crate::ledger::{Charge, Ledger};
use crate::model::*;
use crate::quota::{History, Queues};

/// The time, and the objects that the ledger does not keep. Other layers can only read it.
#[derive(Clone, Default)]
pub struct Catalog {
    pub now: Time,
    pub pods: Pods,
    pub jobs: Jobs,
    pub queues: Queues,
    pub history: History,
    pub bookings: Bookings,
    pub namespaces: FxHashMap<Name, Namespace>,
    pub priorities: FxHashMap<Name, PriorityClass>,
    pub budgets: BTreeMap<ObjectKey, DisruptionBudget>,
}

impl Catalog {
    pub fn pod(&self, uid: Uid) -> Option<&Pod> {
        self.pods.get(&uid).map(|entry| &entry.pod)
    }

    /// What a pod that has a node costs there, or did until it ended. A shared claim is on the bill of its first consumer.
    pub fn bill_of(&self, pod: &Pod, ledger: &Ledger) -> Bill {
        let Some(own) = self.charge_of(pod.uid, ledger) else {
            let node = pod.node.as_ref().and_then(|name| ledger.nodes().find(name));
            return Bill::of(
                &pod.template.shape.requests,
                node.into_iter().flat_map(|it| &ledger.nodes().get(it).pool_meters),
            );
        };
        let first_of =
            |key| ledger.devices().claim(&key)?.consumers.iter().find_map(|uid| self.charge_of(*uid, ledger));
        let firsts = pod.identity.shared_device_claims().filter_map(first_of);
        let payers = Vec::from_iter(firsts.filter(|it| it.occupant.pod != Some(pod.uid)));
        ledger.bill(payers.iter().copied().chain([own])).less(&ledger.bill(payers))
    }

    /// `None` unless the pod is bound or assumed.
    pub fn charge_of<'l>(&self, uid: Uid, ledger: &'l Ledger) -> Option<&'l Charge> {
        Some(ledger.get(self.pods.get(&uid)?.charge?))
    }
}

#[derive(Clone, Default)]
pub struct World {
    pub(super) catalog: Catalog,
    pub(super) ledger: Ledger,
    pub(super) timers: Timers,
    pub(super) steps: Steps,
    pub(super) notices: Vec<Notice>,
    pub(super) losses: Vec<LostWork>,
    pub(super) claim_book: ClaimBook,
    pub(super) late_claim_readers: Readers,
    /// Muster's pods that have no node yet, by the PersistentVolumeClaims that they mount.
    pub(super) volume_users: BTreeSet<(ObjectKey, Uid)>,
    /// The PersistentVolumeClaims whose pods may have become ready to be placed, or ceased to be.
    changed_volume_claims: BTreeSet<ObjectKey>,
    /// False until the first decision has reviewed every group.
    is_loaded: bool,
    /// No admission begins, and none is given up for taking too long.
    is_paused: bool,
}

/// What an evicted pod had used, and since when.
#[derive(Clone)]
pub struct LostWork {
    pub queue: Name,
    pub user: Name,
    pub bill: Bill,
    pub since: Time,
}

/// The groups with waiting pods, by the claims of their late roles. `None` stands for any class.
#[derive(Clone, Default)]
pub struct Readers(pub(super) BTreeMap<Option<ObjectKey>, BTreeSet<GroupId>>);

impl Readers {
    pub fn of(&self, claim: Option<ObjectKey>) -> impl Iterator<Item = GroupId> {
        self.0.get(&claim).into_iter().flatten().cloned()
    }
}

impl World {
    pub fn now(&self) -> Time {
        self.catalog.now
    }

    /// The engine's clock never goes back.
    pub fn advance_to(&mut self, now: Time) {
        self.catalog.now = self.catalog.now.max(now);
    }

    pub fn is_loaded(&self) -> bool {
        self.is_loaded
    }

    pub fn set_loaded(&mut self) {
        self.is_loaded = true;
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    pub fn set_paused(&mut self, is_paused: bool) {
        self.is_paused = is_paused;
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    pub fn ledger_mut(&mut self) -> &mut Ledger {
        &mut self.ledger
    }

    /// For a decision, which changes the ledger while it reads the rest.
    pub fn split(&mut self) -> (&mut Ledger, &Catalog) {
        (&mut self.ledger, &self.catalog)
    }

    pub fn queues_mut(&mut self) -> &mut Queues {
        &mut self.catalog.queues
    }

    pub fn set_bookings(&mut self, bookings: Bookings) {
        self.catalog.bookings = bookings;
    }

    pub fn history_mut(&mut self) -> &mut History {
        &mut self.catalog.history
    }

    /// Has fair share count what the queue, and these of its users, use from this time on.
    pub fn note_use(&mut self, queue: &Name, users: &[Name], from: Time) {
        self.catalog.history.note(queue, users, &self.catalog.queues, &self.ledger, from);
    }

    pub fn take_losses(&mut self) -> Vec<LostWork> {
        std::mem::take(&mut self.losses)
    }

    /// Returns whether the namespace has changed.
    pub fn put_namespace(&mut self, name: &Name, namespace: Option<Namespace>) -> bool {
        put(&mut self.catalog.namespaces, name, namespace)
    }

    /// Returns whether the class has changed.
    pub fn put_priority_class(&mut self, name: &Name, class: Option<PriorityClass>) -> bool {
        put(&mut self.catalog.priorities, name, class)
    }

    /// Returns the groups that need a review.
    pub fn put_job(&mut self, uid: &Name, job: Option<Box<Job>>) -> Vec<GroupId> {
        self.catalog.jobs.put(uid, job)
    }

    /// Has the job reviewed.
    pub fn note_job(&mut self, uid: &Name) {
        self.catalog.jobs.changed.insert(uid.clone());
    }

    pub fn has_changed_jobs(&self) -> bool {
        !self.catalog.jobs.changed.is_empty()
    }

    pub fn put_budget(&mut self, key: ObjectKey, budget: Option<DisruptionBudget>) {
        self.catalog.budgets.remove(&key);
        self.catalog.budgets.extend(budget.map(|budget| (key, budget)));
    }

    /// Counts evictions against the budget, as its own status will lag behind them.
    pub fn spend_budget(&mut self, key: &ObjectKey, pods: u32) {
        if let Some(budget) = self.catalog.budgets.get_mut(key) {
            budget.allowed = budget.allowed.saturating_sub(pods);
        }
    }

    pub fn timers(&self) -> &Timers {
        &self.timers
    }

    pub fn timers_mut(&mut self) -> &mut Timers {
        &mut self.timers
    }

    /// Has the group reviewed no later than `time`. Each review clears this timer first.
    pub fn wake(&mut self, group: &GroupId, time: Time) {
        self.timers.set_no_later(Timer::Review(group.clone()), time);
    }

    pub fn announce(&mut self, notice: Notice) {
        self.notices.push(notice);
    }

    pub fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.notices)
    }

    pub fn steps(&self) -> &Steps {
        &self.steps
    }

    pub fn steps_mut(&mut self) -> &mut Steps {
        &mut self.steps
    }

    /// Asks for a step, whose outcome goes to the group. It replaces any earlier step for the same target.
    pub fn request(&mut self, group: &GroupId, verb: Verb, not_before: Option<Time>) {
        self.steps.request(Some(group), verb, not_before, &mut self.timers);
    }

    /// Drops the group's step for the target, unless it has gone out.
    pub fn recall_step(&mut self, group: &GroupId, target: &Target) {
        if self
            .steps
            .pending_for(target)
            .is_some_and(|it| it.group.as_ref() == Some(group) && it.state != StepState::Sent)
        {
            self.steps.cancel(target, &mut self.timers);
        }
    }

    pub fn send_step(&mut self) -> Option<(Step, Option<GroupId>)> {
        self.steps.send(self.catalog.now, &mut self.timers)
    }

    /// Returns `None` for an outcome that is late or repeated.
    pub fn settle_step(&mut self, ticket: Ticket) -> Option<(Verb, Option<GroupId>)> {
        self.steps.settle(ticket, &mut self.timers).map(|pending| (pending.verb, pending.group))
    }

    pub fn claim_book(&self) -> &ClaimBook {
        &self.claim_book
    }

    pub fn device_claims(&mut self) -> ClaimSync<'_> {
        let Catalog { pods, now, .. } = &self.catalog;
        ClaimSync {
            book: &mut self.claim_book,
            ledger: &mut self.ledger,
            timers: &mut self.timers,
            pods,
            now: *now,
        }
    }

    /// The PersistentVolumeClaims that some unbound pod mounts, once for each pod.
    pub fn awaited_volume_claims(&self) -> impl Iterator<Item = &ObjectKey> {
        self.volume_users.iter().map(|(claim, _)| claim)
    }

    /// Has the claim's pods looked at again. Call it after a change to the claim or to its back-off.
    pub fn note_volume_claim(&mut self, claim: ObjectKey) {
        self.changed_volume_claims.insert(claim);
        self.timers.set(Timer::VolumeBackoff, self.ledger.storage().backoffs.deadline());
    }

    /// The waiting groups whose late roles use the claim, or with `None` those that use any class.
    pub fn late_readers_of(&self, claim: Option<ObjectKey>) -> impl Iterator<Item = GroupId> {
        self.late_claim_readers.of(claim)
    }

    pub fn has_changed_claims(&self) -> bool {
        !self.changed_volume_claims.is_empty() || !self.claim_book.changed.is_empty()
    }

    /// The pods whose volume claims or device claims have changed since the last call.
    pub fn take_pods_of_changed_claims(&mut self) -> BTreeSet<Uid> {
        let volumes = std::mem::take(&mut self.changed_volume_claims).into_iter();
        let users =
            volumes.flat_map(|it| self.volume_users.range((it.clone(), Uid(0))..=(it, Uid(u128::MAX))));
        let mut pods = BTreeSet::from_iter(users.map(|(_, pod)| *pod));
        let devices = std::mem::take(&mut self.claim_book.changed);
        pods.extend(devices.iter().flat_map(|claim| self.claim_book.users_of(claim)));
        pods
    }
}
