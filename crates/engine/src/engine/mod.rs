//! The one owner of state: it routes facts and outcomes to groups, and serves the line.

mod devices;
mod evicting;
mod facts;
mod nodes;
mod positions;
mod reserving;
mod scale_up;
mod storage;
mod tallies;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use evicting::Sweep;
use facts::Shifts;
use fixedbitset::FixedBitSet;
use tallies::Tallies;
pub use tallies::Tally;

use crate::inventory::health::NodeHealth;
use crate::lifecycle::{self, Group, World, admit, binding, eviction, holds, pods, request};
use crate::model::{GroupId, Name, Notice, Outcome, Pod, QueueSpec, Step, Ticket, Time, Uid, Verb};
use crate::policy::contenders::Contenders;
use crate::policy::line::Line;
use crate::policy::order::{Rank, Tier};
use crate::share::Groups;

/// The most groups tried in one decision, so that facts and outcomes never wait long.
const TRIES_PER_DECISION: usize = 256;
/// Admitting further ahead of the API server would only decide on older facts.
const MAX_BINDS_QUEUED: usize = 1024;
/// A group behind a shut gate keeps the numbers of its last try. So many at the front of the line
/// are tried anyway, this long after a change, to bring their messages up to date.
const REFRESHED_GROUPS: usize = 32;
const REFRESH_AFTER: Duration = Duration::from_secs(1);
/// So many groups that could never fit are judged again at each refresh, if the cluster has changed.
const UNPARKED_GROUPS: usize = 64;

#[derive(Default)]
pub struct Engine {
    pub(crate) world: World,
    pub(crate) groups: Groups,
    pub(crate) tallies: Tallies,
    line: Line,
    to_review: BTreeSet<GroupId>,
    timers: BTreeSet<(Time, GroupId)>,
    /// Groups that keep room on which no pod is bound yet, and so must learn when nodes change.
    holding: BTreeSet<GroupId>,
    shifts: Shifts,
    health: NodeHealth,
    /// Nodes that have rejected a pod since the last decision, and when that pod was placed.
    rejections: Vec<(Name, u64)>,
    /// Queues beyond the limit, which take the place of those that are deleted.
    surplus_queues: BTreeMap<Name, QueueSpec>,
    /// Edits to pods whose Binding is on the way. They apply once it is settled.
    deferred: BTreeMap<Uid, Pod>,
    changed_groups: BTreeSet<GroupId>,
    changed_queues: BTreeSet<Name>,
    refresh_at: Option<Time>,
    contenders: Contenders,
    /// Groups that wait for pods that were evicted for them.
    preemptors: BTreeSet<GroupId>,
    /// When each running group with a time limit ends.
    ends: BTreeSet<(Time, GroupId)>,
    /// The nodes that have changed since the reservations were made.
    touched: FixedBitSet,
    /// When the next terminating pod counts as stuck.
    stuck_at: Option<Time>,
    /// They go before the line, or others would take what the next in their class is about to reserve.
    holders_to_try: VecDeque<GroupId>,
    backfill_due: bool,
    /// Groups whose reservation may have changed. They are reported at the next refresh.
    to_show: BTreeSet<GroupId>,
    sweep: Sweep,
    /// When a running group becomes old enough to be evicted.
    sweep_at: Option<Time>,
    /// The last decision left groups untried.
    in_mid_pass: bool,
}

impl Engine {
    /// Acts on all that has been applied and reported. Give it the whole cluster before the first call.
    pub fn decide(&mut self, now: Time) {
        self.set_time(now);
        while let Some(ticket) = self.world.steps.next_lost(self.world.now) {
            self.report(ticket, Outcome::Unknown("no answer from the API server".into()), now);
        }
        lifecycle::devices::expire_unseen(&mut self.world);
        if !self.world.loaded {
            lifecycle::devices::note_loaded(&mut self.world);
        }
        self.judge_nodes();
        self.spread_shifts();
        let due = self.timers.iter().take_while(|(time, _)| *time <= self.world.now);
        self.to_review.extend(due.map(|(_, id)| id.clone()));
        let is_due = |timer: &mut Option<Time>| timer.take_if(|time| *time <= now).is_some();
        let any_stuck = is_due(&mut self.stuck_at);
        let refreshes = is_due(&mut self.refresh_at) | is_due(&mut self.sweep_at) | any_stuck;
        self.world.reservations.stale |= any_stuck;

        // All reviews come before any try, so that room a member has just left is held, not taken.
        loop {
            while let Some(id) = self.to_review.pop_first() {
                self.review(&id);
            }
            if !self.apply_deferred() && !self.reevaluate_claimants() && !self.reevaluate_device_users() {
                break;
            }
        }
        let is_first = !std::mem::replace(&mut self.world.loaded, true);
        if refreshes {
            self.prepare_refresh();
        }
        self.serve_line();
        // Evictions wait for a refresh, so that none is made for room that was about to come free anyway.
        if !self.in_mid_pass && !self.world.paused {
            self.go_on_with_sweep();
        }
        if (refreshes || is_first) && !self.world.terse {
            self.judge_scale_up();
            self.update_positions();
            self.changed_groups.append(&mut self.to_show);
        }
    }

    /// For a driver that reads no views: the engine then spends no time on their numbers. No decision changes.
    pub fn set_explaining(&mut self, explaining: bool) {
        self.world.terse = !explaining;
    }

    fn prepare_refresh(&mut self) {
        if !self.world.terse {
            self.line.reopen_first(REFRESHED_GROUPS);
        }
        self.unpark();
        if self.sweep.is_under_way() {
            // It may have passed over groups that now have a plan.
            self.refresh_soon();
        } else if self.world.queues.any_evicts {
            self.begin_sweep();
        }
    }

    fn unpark(&mut self) {
        let epoch = self.world.ledger.epoch();
        self.world.reservations.stale |= self.contenders.unpark(epoch, UNPARKED_GROUPS);
        if self.contenders.has_parked_before(epoch) {
            self.refresh_soon();
        }
    }

    fn refresh_soon(&mut self) {
        let is_needed = !self.world.terse
            || self.world.queues.any_evicts
            || self.contenders.has_parked_before(self.world.ledger.epoch());
        if is_needed && (self.line.groups().next().is_some() || !self.to_show.is_empty()) {
            self.refresh_at.get_or_insert(self.world.now + REFRESH_AFTER);
        }
    }

    /// When [`Engine::decide`] must be called again even if nothing happens.
    pub fn deadline(&self) -> Option<Time> {
        if !self.to_review.is_empty()
            || !self.world.claims_to_reevaluate.is_empty()
            || !self.world.claim_book.to_reevaluate.is_empty()
            || ((self.in_mid_pass || self.sweep.is_under_way()) && self.may_admit())
        {
            return Some(self.world.now);
        }
        let timer = self.timers.first().map(|(time, _)| *time);
        [
            timer,
            self.world.steps.deadline(),
            self.world.claim_book.deadline(),
            self.refresh_at,
            self.stuck_at,
            self.sweep_at,
            self.health.deadline(),
            self.world.ledger.storage().backoffs.deadline(),
        ]
        .into_iter()
        .flatten()
        .min()
    }

    /// The next request to make. Take one only when it can be sent at once: its timeout starts now.
    pub fn next_step(&mut self, now: Time) -> Option<Step> {
        self.set_time(now);
        loop {
            let (ticket, verb) = self.world.steps.send(self.world.now)?;
            let Some(pod) = self.world.pods.get(&ticket.pod).map(|entry| &entry.pod) else { continue };
            let step = Step { ticket, pod: pod.reference(), verb };
            if let Verb::Bind { dry_run: false, .. } = step.verb
                && let Some(group) = pod.group().and_then(|id| self.groups.get_mut(&id))
                && !binding::confirm(group, &mut self.world, ticket.pod)
            {
                self.to_review.insert(group.id.clone());
                continue;
            }
            if let Verb::Claim(write) = &step.verb {
                lifecycle::devices::note_sent(&mut self.world, write);
            }
            return Some(step);
        }
    }

    pub fn report(&mut self, ticket: Ticket, outcome: Outcome, now: Time) {
        self.set_time(now);
        let Some(verb) = self.world.steps.settle(ticket) else { return };
        let id = self.world.pods.get(&ticket.pod).and_then(|entry| entry.pod.group());
        let Some(group) = id.and_then(|id| self.groups.get_mut(&id)) else { return };
        let (world, uid) = (&mut self.world, ticket.pod);
        match (&verb, outcome) {
            // Not removed yet: the watch may still show the pod as it was, and will show it gone.
            (_, Outcome::Gone) => {
                pods::update(world, Some(group), uid, |entry| entry.pod.terminating = true);
            }
            (
                Verb::Bind { .. } | Verb::Read | Verb::Provide { .. } | Verb::Withdraw(_) | Verb::Claim(_),
                outcome,
            ) => binding::on_outcome(group, world, uid, verb, outcome),
            (Verb::MarkForEviction(_) | Verb::Delete(_), outcome) => {
                eviction::on_outcome(group, world, uid, verb, outcome)
            }
        }
        self.to_review.insert(group.id.clone());
    }

    /// While paused, binds that have begun are finished and no others begin. For shutting down, and
    /// for as long as facts may be missing.
    pub fn set_paused(&mut self, paused: bool) {
        if std::mem::replace(&mut self.world.paused, paused) && !paused {
            let held_up = self
                .groups
                .values()
                .filter(|group| group.ask.is_some() || group.blocker.is_some() || group.is_cut());
            self.to_review.extend(held_up.map(|group| group.id.clone()));
            self.in_mid_pass = true;
        }
    }

    /// Whether any step is waiting to be sent or answered.
    pub fn has_steps(&self) -> bool {
        !self.world.steps.is_empty()
    }

    /// Tries every waiting group at the next decision. If the gates are right, that admits none.
    pub fn retry_all(&mut self) {
        let unlisted = self.groups.values().filter(|group| group.ask.is_none());
        self.to_review.extend(unlisted.map(|group| group.id.clone()));
        self.line.reopen_first(usize::MAX);
        self.in_mid_pass = true;
    }

    /// How often placement has looked at a node.
    pub fn node_checks(&self) -> u64 {
        self.world.ledger.nodes().checks()
    }

    pub fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.world.notices)
    }

    /// The groups whose view may have changed since the last call.
    pub fn take_changed_groups(&mut self) -> BTreeSet<GroupId> {
        std::mem::take(&mut self.changed_groups)
    }

    /// The queues whose view may have changed since the last call.
    pub fn take_changed_queues(&mut self) -> BTreeSet<Name> {
        std::mem::take(&mut self.changed_queues)
    }

    fn set_time(&mut self, now: Time) {
        self.world.now = self.world.now.max(now);
    }

    fn may_admit(&self) -> bool {
        !self.world.paused && self.world.steps.binds_queued() < MAX_BINDS_QUEUED
    }

    fn review(&mut self, id: &GroupId) {
        let Some(group) = self.groups.get_mut(id) else { return };
        if let Some(deadline) = group.deadline {
            self.timers.remove(&(deadline, id.clone()));
        }
        let old_end = group.ends;
        lifecycle::review(group, &mut self.world);
        self.changed_groups.insert(id.clone());
        self.changed_queues.extend(self.tallies.update(group));

        match rank(group, &self.world) {
            Some(rank) => {
                self.line.join(group.queue.clone(), rank, group.ask.as_ref().and_then(|ask| ask.runtime))
            }
            None => self.line.leave(id),
        }
        if group.holds.is_empty() && !group.awaits_volumes() {
            self.holding.remove(id);
        } else {
            self.holding.insert(id.clone());
        }
        if group.is_void() {
            self.groups.remove(id);
        } else if let Some(deadline) = group.deadline {
            self.timers.insert((deadline, id.clone()));
        }
        self.index_for_sharing(id, old_end);
        // What it asks for may have changed.
        self.world.reservations.stale |= self.contenders.list(id) | self.world.reservations.of(id).is_some();
        self.refresh_soon();
    }

    fn serve_line(&mut self) {
        if !self.in_mid_pass {
            self.line.publish_version(&self.world.ledger);
        }
        self.in_mid_pass = true;
        for _ in 0..TRIES_PER_DECISION {
            self.note_ledger_changes();
            if self.world.paused {
                return;
            }
            if self.world.reservations.stale {
                self.reserve_afresh();
                continue;
            }
            if std::mem::take(&mut self.backfill_due) {
                self.offer_backfill();
            }
            let demand = |id: &GroupId, ledger: &_| {
                self.groups.get(id).map(|it| request::least_demand(it, ledger).1).unwrap_or_default()
            };
            let next = self
                .line
                .next(&mut self.world.ledger, &self.world.queues, demand)
                .map(|rank| (rank.group, rank.tier));
            // Its gate shows that it may have a chance after all, and so a claim to go before the holders.
            if let Some((id, _)) = next
                .as_ref()
                .filter(|(id, _)| self.contenders.was_parked_before(id, self.world.ledger.epoch()))
            {
                self.world.reservations.stale |= self.contenders.list(id);
                continue;
            }
            let may_admit = self.may_admit();
            let holder = self.holders_to_try.pop_front_if(|_| may_admit);
            match holder.map(|id| (id, Tier::Minimum)).or(next) {
                // A gang that is bound in part has a deadline, so it does not wait for the queued binds.
                Some((_, tier)) if tier != Tier::Completion && !may_admit => return,
                Some((id, _)) => self.attempt(&id),
                None if self.line.publish_version(&self.world.ledger) => {}
                None => return self.in_mid_pass = !self.holders_to_try.is_empty(),
            }
        }
    }

    fn attempt(&mut self, id: &GroupId) {
        let Some(group) = self.groups.get_mut(id) else { return self.line.leave(id) };
        self.changed_groups.insert(id.clone());
        group.deadline.into_iter().for_each(|deadline| _ = self.timers.remove(&(deadline, id.clone())));
        let (lacked_nodes, ends) = (group.lacks_nodes(), group.ends);
        let asked = group.ask.as_ref().map(|ask| (group.queue.clone(), ask.rank.clone()));
        let result = admit::attempt(group, &mut self.world);
        self.timers.extend(group.deadline.map(|deadline| (deadline, id.clone())));
        let Some(gate) = result.err().filter(|_| rank(group, &self.world).is_some()) else {
            self.review(id);
            return asked.into_iter().for_each(|(queue, rank)| self.credit_overtaken(&queue, &rank));
        };

        self.line.wait_at(id, gate);
        if group.position.is_none() && !self.world.terse {
            group.position = self.line.position_near_end(id);
        }
        if group.lacks_nodes() != lacked_nodes {
            group.beyond_quota = None;
            self.refresh_soon();
        }
        self.index_for_sharing(id, ends);
    }

    fn note_ledger_changes(&mut self) {
        let changes = self.world.ledger.take_changes();
        if changes.upset {
            self.touched.union_with(&changes.nodes);
            self.world.reservations.stale |=
                self.contenders.firsts().next().is_some() || !self.world.reservations.all.is_empty();
            self.refresh_soon();
        }
        self.line.note(&changes);
        self.changed_queues.extend(changes.queues);
    }
}

/// The group's place in line, if it has anything to ask of the ledger.
fn rank(group: &Group, world: &World) -> Option<Rank> {
    let for_holds = || {
        let queued_at = group.run.as_ref()?.queued_at;
        let rank = Rank { tier: Tier::Completion, priority: Reverse(0), queued_at, group: group.id.clone() };
        holds::any_misplaced(group, &world.ledger).then_some(rank)
    };
    group.ask.as_ref().map(|ask| ask.rank.clone()).or_else(for_holds)
}
