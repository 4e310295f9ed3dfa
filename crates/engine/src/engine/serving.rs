//! Serves the line: keeps the waiting groups' holds fresh, tries groups in order, and then plans evictions.

use std::collections::VecDeque;
use std::time::Duration;

use super::Engine;
use crate::admission::{Attempt, Thoroughness, relocate};
use crate::group::{Timer, misplaced};
use crate::model::{GroupId, Name, Tier, Time};
use crate::queueing::budget::{self, Activity};

/// A decision begins no further try, and no further plan, once either has had this much work. So facts and outcomes never
/// wait long, and the next decision resumes where this one stopped.
const WORK_PER_DECISION: u64 = 200_000;
/// What a try, and a plan, take of a decision besides their searches.
const WORK_PER_TRY: u64 = 512;
const WORK_PER_PLAN: u64 = 50_000;
/// A pass that one queue keeps from ending holds up the others' retries and evictions for no longer than this.
const LONGEST_PASS: Duration = Duration::from_secs(1);
/// For each namespace. Admitting further ahead of the API server would only decide on older facts.
const MAX_BINDS_QUEUED: usize = 1024;

/// One pass over the line, which may take several decisions.
#[derive(Clone, Default)]
pub struct Pass {
    is_unfinished: bool,
    /// When the gates that wait for a change were last opened.
    published_at: Time,
    /// Evictions no longer wait for the end of the pass, as it has gone on for long, or only overdrawn queues are left.
    is_overdue: bool,
    /// The namespace whose queued binds the next group in line waits for.
    held_up_by: Option<Name>,
    /// Holders go before the line, or others would take what the next in their class is about to reserve.
    holders: VecDeque<GroupId>,
}

impl Pass {
    pub fn is_unfinished(&self) -> bool {
        self.is_unfinished
    }

    pub fn resume(&mut self) {
        self.is_unfinished = true;
    }
}

/// What a pass does next.
enum Next {
    Try(GroupId),
    /// Something has changed that bears on who is next.
    LookAgain,
    WaitForBinds(Name),
    Finish,
}

impl Engine {
    pub(super) fn may_admit(&self) -> bool {
        !self.world.is_paused() && self.pass.held_up_by.as_ref().is_none_or(|it| self.may_bind_in(it))
    }

    fn may_bind_in(&self, namespace: &Name) -> bool {
        self.world.steps().binds_queued(namespace) < MAX_BINDS_QUEUED
    }

    pub(super) fn serve_line(&mut self) {
        let is_late = self.pass.published_at + LONGEST_PASS <= self.world.now();
        if !self.pass.is_unfinished || is_late {
            self.line.publish_changes(&self.budget, self.world.ledger());
            (self.pass.published_at, self.pass.is_overdue) = (self.world.now(), self.pass.is_unfinished);
        }
        self.pass.resume();
        self.pass.held_up_by = None;
        let mut until = self.work() + WORK_PER_DECISION;
        while self.work() < until {
            until = until.saturating_sub(WORK_PER_TRY);
            self.note_ledger_changes();
            if self.world.is_paused() {
                return;
            }
            if self.reserver.is_stale() {
                self.hold_afresh();
                continue;
            }
            if self.spare_keeper.is_due() {
                let changed = self.spare_keeper.settle_next(&self.groups, &mut self.budget, &mut self.world);
                self.shown.changed_groups.extend(changed);
                continue;
            }
            match self.next_in_line() {
                Next::Try(group) => self.attempt(&group),
                Next::LookAgain => {}
                Next::WaitForBinds(namespace) => {
                    self.pass.held_up_by = Some(namespace);
                    return;
                }
                Next::Finish => {
                    self.pass.is_unfinished = !self.pass.holders.is_empty();
                    return;
                }
            }
        }
    }

    fn next_in_line(&mut self) -> Next {
        let (ledger, catalog) = self.world.split();
        let next = self.line.next(&self.budget, &self.groups, catalog, ledger);
        // An open gate shows that a parked group may have a chance after all, and so a claim to go before the holders.
        if next.as_ref().is_some_and(|(queue, rank)| {
            !self.budget.is_overdrawn(Activity::Reserving, queue)
                && self.reserver.unpark_group(&rank.group, ledger)
        }) {
            return Next::LookAgain;
        }
        if let Some(holder) = self.pass.holders.pop_front() {
            return Next::Try(holder);
        }
        // For the queues that are not overdrawn, the pass has ended.
        let has_ended =
            next.as_ref().is_none_or(|(queue, _)| self.budget.is_overdrawn(Activity::Trying, queue));
        if has_ended && self.line.publish_changes(&self.budget, ledger) {
            return Next::LookAgain;
        }
        self.pass.is_overdue |= has_ended;
        match next {
            // A gang that is bound in part has a deadline, so it does not wait for the queued binds.
            Some((_, rank)) if rank.tier == Tier::Completion || self.may_bind_in(&rank.group.namespace) => {
                Next::Try(rank.group)
            }
            Some((_, rank)) => Next::WaitForBinds(rank.group.namespace.clone()),
            None => Next::Finish,
        }
    }

    fn attempt(&mut self, id: &GroupId) {
        let before = self.work();
        let Some(group) = self.groups.get_mut(id) else { return self.line.leave(id) };
        let (lacked_nodes, asked) =
            (group.lacks_nodes(), group.demand().map(|it| (it.terms.queue.clone(), it.rank.clone())));
        let work = self.budget.limit_of_try(group, self.admissions.awaits_victims(id), self.world.ledger());
        let work_to_explain = budget::OVERDRAFT + budget::usual_search(group, self.world.ledger());
        let thoroughness = Thoroughness { work, work_to_explain, explains: self.shown.is_explaining() };
        let queue = group.queue().clone();
        let attempt = self.admissions.attempt(group, &mut self.world, thoroughness);
        if attempt == Attempt::Blocked {
            self.note_failed_try(id, lacked_nodes);
            return self.budget.charge(
                Activity::Trying,
                &queue,
                WORK_PER_TRY / 2 + self.work() - before,
                self.world.now(),
            );
        }
        let unusual = (self.world.ledger().work().total() - before)
            .saturating_sub(budget::usual_start(group, self.world.ledger()));
        self.budget.charge(Activity::Trying, &queue, unusual, self.world.now());
        self.preemptor.note_admission(group, &self.world);
        if attempt == Attempt::AdmittedOverReservations {
            self.reserver.note_admission_over_reservations();
        }
        self.review(id);
        if let Some((queue, rank)) = asked {
            self.shown.report_at_refresh(
                self.reserver.note_overtaking(&queue, &rank, self.world.now()).into_iter(),
            );
        }
    }

    fn note_failed_try(&mut self, id: &GroupId, lacked_nodes: bool) {
        let (group, (ledger, catalog)) = (&self.groups[id], self.world.split());
        self.line.note_failed_try(group, catalog, ledger);
        self.reserver.note_try(group, catalog, ledger);
        self.preemptor.note_try(group, catalog, ledger);
        let rested_at = group.is_too_costly().then(|| catalog.now + self.budget.note_cut_off(id, ledger));
        if rested_at.is_some() || self.budget.forget_cut_off(id) {
            self.world.timers_mut().set(Timer::Rested(id.clone()), rested_at);
        }
        if self.shown.note_failed_try(group, lacked_nodes, &self.line) {
            self.refresh_soon();
        }
    }

    /// Makes the holds of all waiting groups afresh.
    fn hold_afresh(&mut self) {
        let has_claimants = !self.preemptor.claimants().is_empty();
        let let_down =
            self.preemptor.keep_room(&self.groups, &mut self.admissions, &mut self.budget, &mut self.world);
        self.shown.report_at_refresh(self.reserver.holders().cloned());
        self.note_ledger_changes();
        self.reserver.release_outdated_holds(self.world.ledger_mut());
        if !has_claimants {
            self.relocate_holds();
        }
        self.note_ledger_changes();
        self.reserver.reserve_afresh(
            self.preemptor.claimed_nodes(),
            &self.groups,
            &mut self.budget,
            &mut self.world,
        );
        self.reserver.offer(&mut self.line, &self.groups, &self.budget, &mut self.world);

        let (ledger, claimants) = (self.world.ledger(), self.preemptor.claimants());
        self.shown.report_at_refresh(ledger.waiting_holders().cloned());
        let stuck_at = ledger.waiting_holders().next().and_then(|_| ledger.next_stuck_at(self.world.now()));
        self.world.timers_mut().set(Timer::StuckPod, stuck_at);
        // An overdrawn queue's holders keep their room, and are tried once it has paid.
        let has_paid = |id: &&GroupId| {
            self.groups.get(*id).is_some_and(|it| !self.budget.is_overdrawn(Activity::Trying, it.queue()))
        };
        // A claimant that has got some of its members has nothing to try until they are bound.
        let waiting = claimants.iter().filter(|id| self.admissions.awaits_victims(id));
        let holders = waiting.chain(self.reserver.holders_to_try(!claimants.is_empty()));
        self.pass.holders = holders.filter(has_paid).cloned().collect();
        let_down.iter().for_each(|group| self.review(group));
    }

    /// Running gangs' holds that have lost their node have the first call on room.
    fn relocate_holds(&mut self) {
        for id in Vec::from_iter(self.world.ledger().running_holders().cloned()) {
            let is_misplaced = |group: &&Box<_>| misplaced(group, self.world.ledger()).next().is_some();
            let Some(group) = self.groups.get(&id).filter(is_misplaced) else { continue };
            if !self.budget.is_overdrawn(Activity::Trying, group.queue()) {
                self.reserver.release_other_holds(self.world.ledger_mut());
                let (before, limit) =
                    (self.work(), self.budget.limit_of_try(group, false, self.world.ledger()));
                relocate::holds(group, limit, &mut self.world);
                self.budget.charge(Activity::Trying, group.queue(), self.work() - before, self.world.now());
                self.line.reopen(&id);
            }
        }
    }

    /// Evictions wait for a refresh and for the end of a pass, so that none is made for room that was about to come
    /// free anyway.
    pub(super) fn plan_evictions(&mut self) {
        let may_plan = !self.pass.is_unfinished || (self.pass.is_overdue && !self.reserver.is_stale());
        if !may_plan || self.world.is_paused() {
            return;
        }
        let mut until = self.work() + WORK_PER_DECISION;
        while self.preemptor.is_sweeping() && self.work() < until {
            until = until.saturating_sub(WORK_PER_PLAN);
            let concerned = self.preemptor.plan_next(
                &mut self.groups,
                &mut self.admissions,
                &mut self.budget,
                &mut self.world,
            );
            if !concerned.is_empty() {
                concerned.iter().for_each(|group| self.review(group));
                self.hold_afresh();
                self.pass.resume();
            }
        }
    }

    pub(super) fn settle_trials(&mut self) {
        // Nobody is evicted on facts that may be missing.
        if !self.world.is_paused() {
            self.to_review.extend(self.preemptor.settle_trials(
                &mut self.groups,
                &mut self.admissions,
                &mut self.world,
            ));
        }
    }

    fn note_ledger_changes(&mut self) {
        let changes = self.world.ledger_mut().take_changes();
        self.reserver.note(&changes);
        if changes.has_freed_room {
            self.booker.note_freed_room(&mut self.world);
        }
        self.spare_keeper.note(&changes, self.world.ledger());
        if changes.is_external {
            if self.world.ledger().waiting_holders().next().is_some() {
                self.reserver.invalidate();
            }
            self.refresh_soon();
        }
        self.line.note(&changes);
        self.shown.changed_queues.extend(changes.queues);
    }
}
