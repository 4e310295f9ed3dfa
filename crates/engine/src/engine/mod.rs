//! The one owner of state. It routes facts, outcomes and timers to the layers below, and sets the order in which they work.
//!
//! Invariant: all reviews come before any try, so that room which a member has just left is held, not taken.

mod devices;
mod facts;
mod forecast;
mod metering;
mod nodes;
mod pods;
mod queues;
mod serving;
mod storage;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use facts::Shifts;
use metering::Inherited;
use serving::Pass;

use crate::admission::Admissions;
use crate::contention::book::Booker;
use crate::contention::preempt::Preemptor;
use crate::contention::reserve::Reserver;
use crate::contention::spares::SpareKeeper;
use crate::group::{self, Groups, Timer, World, evict, steering};
use crate::inventory::NodeHealth;
use crate::model::{GroupId, Name, Notice, Outcome, Pod, QueueSpec, Step, Ticket, Time, Uid, Verb};
use crate::queueing::budget::Budget;
use crate::queueing::{Line, Promotions};
use crate::view::{Shown, View};

/// A refresh comes this long after a change.
const REFRESH_AFTER: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct Engine {
    world: World,
    groups: Groups,
    admissions: Admissions,
    line: Line,
    promotions: Promotions,
    budget: Budget,
    reserver: Reserver,
    preemptor: Preemptor,
    booker: Booker,
    spare_keeper: SpareKeeper,
    shown: Shown,
    health: NodeHealth,
    to_review: BTreeSet<GroupId>,
    shifts: Shifts,
    pass: Pass,
    inherited: Inherited,
    /// The queues beyond the limit, which take the place of those that are deleted.
    surplus_queues: BTreeMap<Name, QueueSpec>,
    /// Edits to pods whose Binding is on the way. They apply once it is settled.
    deferred: BTreeMap<Uid, Pod>,
}

impl Engine {
    /// Acts on all that has been applied and reported. Give it the whole cluster before the first call.
    pub fn decide(&mut self, now: Time) {
        self.world.advance_to(now);
        let is_first = !self.world.is_loaded();
        if is_first {
            self.take_over();
        }
        let is_refresh = self.fire_timers();
        self.spread_shifts();
        if is_first {
            self.restore_usage();
        }
        self.review_all();
        self.world.set_loaded();
        self.follow_shares();
        if is_refresh {
            self.begin_refresh();
        }
        self.serve_line();
        self.plan_evictions();
        self.settle_trials();
        if self.may_evict() {
            self.preemptor.keep_index_up(&self.groups, &self.world);
        }
        self.meter();
        self.shown.note_decision(self.booker.current(), self.world.ledger());
        if is_refresh || is_first {
            self.shown.refresh(&self.line, &self.groups, &mut self.world);
        }
        self.world.timers_mut().set(Timer::Credit, self.budget.deadline());
        self.world.ledger_mut().audit();
    }

    /// When [`Engine::decide`] must be called again even if nothing happens.
    pub fn deadline(&self) -> Option<Time> {
        let has_more_to_try = (self.pass.is_unfinished() || self.preemptor.is_sweeping()) && self.may_admit();
        let has_news =
            !self.to_review.is_empty() || self.world.has_changed_claims() || self.world.has_changed_jobs();
        match has_news || has_more_to_try {
            true => Some(self.world.now()),
            false => self.world.timers().next_time(),
        }
    }

    /// The next request to make. Take one only when it can be sent at once: its timeout starts now.
    pub fn next_step(&mut self, now: Time) -> Option<Step> {
        self.world.advance_to(now);
        loop {
            let (step, id) = self.world.send_step()?;
            let may_go = match (&step.verb, id.as_ref().and_then(|id| self.groups.get_mut(id))) {
                (Verb::Bind { pod, .. }, Some(group)) => {
                    self.admissions.confirm(pod.uid, group, &mut self.world)
                }
                (Verb::Claim(write), _) => {
                    self.world.device_claims().note_sent(write);
                    true
                }
                _ => true,
            };
            if may_go {
                return Some(step);
            }
            self.to_review.extend(id);
        }
    }

    pub fn report(&mut self, ticket: Ticket, outcome: Outcome, now: Time) {
        self.world.advance_to(now);
        let Some((verb, id)) = self.world.settle_step(ticket) else { return };
        let (verb, id) = match (verb, id) {
            (Verb::Job(write), _) => {
                return self.to_review.extend(steering::on_outcome(&mut self.world, *write, outcome));
            }
            (verb, Some(id)) => (verb, id),
            (_, None) => return,
        };
        if let Verb::Claim(write) = &verb {
            self.world.device_claims().note_outcome(write, &outcome);
        }
        let (Some(group), world) = (self.groups.get_mut(&id), &mut self.world) else { return };
        match (verb.pod(), outcome) {
            // The pod is not removed yet: the watch may still show it as it was, and will show it gone.
            (Some(pod), Outcome::Gone) => {
                _ = group::pods::update(world, Some(group), pod.uid, |pod| pod.terminating = true)
            }
            (_, outcome) if verb.is_eviction() => evict::on_outcome(group, world, verb, outcome),
            (_, outcome) => self.admissions.on_outcome(verb, outcome, group, world),
        }
        self.to_review.insert(id);
    }

    pub fn view(&self) -> View<'_> {
        let Self { world, groups, admissions, reserver, preemptor, booker, health, shown, .. } = self;
        View { world, groups, admissions, reserver, preemptor, booker, health, shown }
    }

    /// For a driver that reads no views: the engine then spends no work on their numbers.
    pub fn set_explaining(&mut self, is_explaining: bool) {
        self.shown.set_explaining(is_explaining);
    }

    /// While paused, binds that have begun are finished and no others begin. For shutting down, and
    /// for as long as facts may be missing.
    pub fn set_paused(&mut self, is_paused: bool) {
        if self.world.is_paused() && !is_paused {
            // Groups that run have had their evictions put off too.
            self.to_review.extend(self.groups.keys().cloned());
            self.pass.resume();
        }
        self.world.set_paused(is_paused);
    }

    /// Whether any step is waiting to be sent or answered.
    pub fn has_steps(&self) -> bool {
        !self.world.steps().is_empty()
    }

    /// Tries every waiting group at the next decision. If the gates are right, that admits none.
    pub fn retry_all(&mut self) {
        let unlisted = self.groups.values().filter(|group| group.demand().is_none());
        self.to_review.extend(unlisted.map(|group| group.id().clone()));
        self.line.reopen_all();
        self.pass.resume();
    }

    /// How often placement has looked at a node.
    pub fn node_checks(&self) -> u64 {
        self.world.ledger().nodes().checks()
    }

    /// All the work that has been counted, in units of about one look at a node.
    pub fn work(&self) -> u64 {
        self.world.ledger().work().total()
    }

    /// Whether some queue's work is put off until it has paid for what it overdrew.
    pub fn has_overdrawn_queues(&self) -> bool {
        self.budget.deadline().is_some()
    }

    pub fn take_notices(&mut self) -> Vec<Notice> {
        self.world.take_notices()
    }

    /// The groups whose view may have changed since the last call.
    pub fn take_changed_groups(&mut self) -> BTreeSet<GroupId> {
        std::mem::take(&mut self.shown.changed_groups)
    }

    /// The queues whose view may have changed since the last call.
    pub fn take_changed_queues(&mut self) -> BTreeSet<Name> {
        std::mem::take(&mut self.shown.changed_queues)
    }

    /// The Bookings whose view may have changed since the last call.
    pub fn take_changed_bookings(&mut self) -> BTreeSet<Name> {
        std::mem::take(&mut self.shown.changed_bookings)
    }

    /// The nodes whose health may have changed since the last call.
    pub fn take_changed_nodes(&mut self) -> BTreeSet<Name> {
        std::mem::take(&mut self.shown.changed_nodes)
    }

    /// Takes up what the last leader stored about the groups' places among each other.
    fn take_over(&mut self) {
        self.world.device_claims().note_loaded();
        #[expect(clippy::iter_over_hash_type, reason = "each group is taken up alone")]
        for group in self.groups.values_mut() {
            let Some(record) = group.object().and_then(|object| object.record.as_ref()) else { continue };
            self.reserver.restore(group.id(), record);
            if let Some(since) = record.preempted_at {
                let nodes = record.planned_nodes.clone();
                self.preemptor.restore(group, since, nodes, &mut self.admissions);
            }
        }
    }

    /// Returns whether a refresh is due.
    fn fire_timers(&mut self) -> bool {
        let (now, mut is_refresh) = (self.world.now(), false);
        while let Some(timer) = self.world.timers_mut().pop_due(now) {
            match timer {
                Timer::Step(ticket) => {
                    if !self.world.steps_mut().end_pause(ticket) {
                        self.report(ticket, Outcome::Unknown("no answer from the API server".into()), now);
                    }
                }
                Timer::UnseenAllocation(claim) => self.world.device_claims().give_up_unseen(&claim),
                // Each decision looks at what is due.
                Timer::NodeHealth | Timer::Booking => {}
                Timer::VolumeBackoff => self.end_volume_backoffs(),
                Timer::Job(uid) => self.world.note_job(&uid),
                Timer::Review(group) => _ = self.to_review.insert(group),
                Timer::Rested(group) => self.line.end_rest(&group, self.budget.worth_resuming_from(&group)),
                Timer::Credit => {
                    self.budget.settle(now);
                    self.reserver.invalidate();
                    self.preemptor.resume_sweep(&self.budget);
                    self.spare_keeper.resume();
                }
                Timer::StuckPod => {
                    self.reserver.invalidate();
                    is_refresh = true;
                }
                Timer::Replan | Timer::Refresh => is_refresh = true,
            }
        }
        is_refresh
    }

    /// Reviews groups until none has anything new to take in.
    fn review_all(&mut self) {
        self.reevaluate_pods_of_changed_claims();
        while !self.to_review.is_empty() || self.world.has_changed_jobs() {
            while let Some(id) = self.to_review.pop_first() {
                self.review(&id);
            }
            self.to_review.extend(steering::review_all(&mut self.world));
            self.apply_deferred();
            self.reevaluate_pods_of_changed_claims();
        }
    }

    fn review(&mut self, id: &GroupId) {
        let Some(group) = self.groups.get_mut(id) else { return };
        self.world.timers_mut().set(Timer::Review(id.clone()), None);
        self.admissions.review(group, &mut self.world);
        self.preemptor.follow_binds(group, &mut self.admissions, &mut self.world);
        self.line.update(group);
        self.promotions.note_review(group, self.world.catalog());
        self.reserver.note_review(group, self.world.catalog(), self.world.ledger());
        if self.preemptor.note_review(group, &self.admissions, &self.world) {
            self.reserver.invalidate();
        }
        if group.demand().is_none() && self.budget.forget_cut_off(id) {
            self.world.timers_mut().set(Timer::Rested(id.clone()), None);
        }
        self.spare_keeper.note_review(group, &self.world);
        self.shown.note_review(group, &mut self.world);
        if group.is_void() {
            self.groups.remove(id);
            self.world.timers_mut().set(Timer::Review(id.clone()), None);
        }
        self.refresh_soon();
    }

    fn begin_refresh(&mut self) {
        if self.shown.is_explaining() {
            self.line.reopen_front(&self.budget);
            if self.line.reopen_mistold(&self.budget, self.world.ledger()) {
                self.refresh_soon();
            }
        }
        self.unpark();
        if self.preemptor.is_sweeping() {
            // The sweep may have passed over groups that now have a plan.
            self.refresh_soon();
        } else if self.may_evict() {
            self.preemptor.begin_sweep(&self.groups, &self.budget, &mut self.world);
        }
    }

    fn may_evict(&self) -> bool {
        self.world.catalog().queues.any_evicts || self.world.ledger().spare_holders().next().is_some()
    }

    fn unpark(&mut self) {
        self.reserver.unpark(&self.budget, self.world.ledger());
        if self.reserver.has_any_to_unpark(self.world.ledger()) {
            self.refresh_soon();
        }
    }

    fn refresh_soon(&mut self) {
        let has_use = self.shown.is_explaining()
            || self.may_evict()
            || self.reserver.has_any_to_unpark(self.world.ledger());
        if has_use && (self.line.groups().next().is_some() || self.shown.awaits_refresh()) {
            let time = self.world.now() + REFRESH_AFTER;
            self.world.timers_mut().set_no_later(Timer::Refresh, time);
        }
    }
}
