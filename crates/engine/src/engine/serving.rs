//! Serves the line: keeps the waiting groups' holds fresh, tries groups in order, and then plans evictions.

use std::collections::VecDeque;

use super::Engine;
use crate::admission::{Attempt, relocate};
use crate::group::Timer;
use crate::model::{GroupId, Tier};
use crate::queueing::gate;

/// The most groups tried, and plans made, in one decision, so that facts and outcomes never wait long.
const TRIES_PER_DECISION: usize = 256;
const PLANS_PER_DECISION: usize = 4;
/// Admitting further ahead of the API server would only decide on older facts.
const MAX_BINDS_QUEUED: usize = 1024;

/// One pass over the line, which may take several decisions.
#[derive(Clone, Default)]
pub struct Pass {
    is_unfinished: bool,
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
    WaitForBinds,
    Finish,
}

impl Engine {
    pub(super) fn may_admit(&self) -> bool {
        !self.world.is_paused() && self.world.steps().binds_queued() < MAX_BINDS_QUEUED
    }

    pub(super) fn serve_line(&mut self) {
        if !self.pass.is_unfinished {
            self.line.publish_version(self.world.ledger());
        }
        self.pass.resume();
        for _ in 0..TRIES_PER_DECISION {
            self.note_ledger_changes();
            if self.world.is_paused() {
                return;
            }
            if self.reserver.is_stale() {
                self.hold_afresh();
                continue;
            }
            match self.next_in_line() {
                Next::Try(group) => self.attempt(&group),
                Next::LookAgain => {}
                Next::WaitForBinds => return,
                Next::Finish => {
                    self.pass.is_unfinished = !self.pass.holders.is_empty();
                    return;
                }
            }
        }
    }

    fn next_in_line(&mut self) -> Next {
        let may_admit = self.may_admit();
        let (ledger, catalog) = self.world.split();
        let next = self.line.next(&self.groups, catalog, ledger);
        // An open gate shows that a parked group may have a chance after all, and so a claim to go before the holders.
        if next.as_ref().is_some_and(|rank| self.reserver.unpark_group(&rank.group, ledger)) {
            return Next::LookAgain;
        }
        if may_admit && let Some(holder) = self.pass.holders.pop_front() {
            return Next::Try(holder);
        }
        match next {
            // A gang that is bound in part has a deadline, so it does not wait for the queued binds.
            Some(rank) if may_admit || rank.tier == Tier::Completion => Next::Try(rank.group),
            Some(_) => Next::WaitForBinds,
            None if self.line.publish_version(ledger) => Next::LookAgain,
            None => Next::Finish,
        }
    }

    fn attempt(&mut self, id: &GroupId) {
        let Some(group) = self.groups.get_mut(id) else { return self.line.leave(id) };
        let (lacked_nodes, asked) =
            (group.lacks_nodes(), group.demand().map(|it| (it.terms.queue.clone(), it.rank.clone())));
        let attempt = self.admissions.attempt(group, &mut self.world, self.shown.is_explaining());
        if attempt == Attempt::Blocked {
            let (ledger, catalog) = self.world.split();
            self.line.wait_at(id, gate::gate_for(group, catalog, ledger));
            self.reserver.note_try(group);
            if self.shown.note_failed_try(group, lacked_nodes, &self.line) {
                self.refresh_soon();
            }
            return;
        }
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

    /// Makes the holds of all waiting groups afresh.
    fn hold_afresh(&mut self) {
        let has_claimants = !self.preemptor.claimants().is_empty();
        let let_down = self.preemptor.keep_room(&self.groups, &mut self.admissions, &mut self.world);
        self.shown.report_at_refresh(self.reserver.holders().cloned());
        self.reserver.release_holds(self.world.ledger_mut());
        if !has_claimants {
            self.relocate_holds();
        }
        self.note_ledger_changes();
        self.reserver.reserve_afresh(self.preemptor.claimed_nodes(), &self.groups, &mut self.world);
        self.reserver.offer(&mut self.line, &self.groups, &mut self.world);

        let (ledger, claimants) = (self.world.ledger(), self.preemptor.claimants());
        self.shown.report_at_refresh(ledger.waiting_holders().cloned());
        let stuck_at = ledger.waiting_holders().next().and_then(|_| ledger.next_stuck_at(self.world.now()));
        self.world.timers_mut().set(Timer::StuckPod, stuck_at);
        let holders = self.reserver.holders_to_try(!claimants.is_empty()).cloned();
        self.pass.holders = claimants.into_iter().chain(holders).collect();
        let_down.iter().for_each(|group| self.review(group));
    }

    /// Running gangs' holds that have lost their node have the first call on room.
    fn relocate_holds(&mut self) {
        for id in Vec::from_iter(self.world.ledger().running_holders().cloned()) {
            let is_misplaced =
                |group: &&Box<_>| relocate::misplaced(group, self.world.ledger()).next().is_some();
            if let Some(group) = self.groups.get(&id).filter(is_misplaced) {
                relocate::holds(group, &mut self.world);
                self.line.reopen(&id);
            }
        }
    }

    /// Evictions wait for a refresh and for the end of a pass, so that none is made for room that was about to come
    /// free anyway.
    pub(super) fn plan_evictions(&mut self) {
        if self.pass.is_unfinished || self.world.is_paused() {
            return;
        }
        for _ in 0..PLANS_PER_DECISION {
            let concerned = self.preemptor.plan_next(&mut self.groups, &mut self.admissions, &mut self.world);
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
        if changes.is_external {
            self.reserver.note_external_change(&changes);
            if self.world.ledger().waiting_holders().next().is_some() {
                self.reserver.invalidate();
            }
            self.refresh_soon();
        }
        self.line.note(&changes);
        self.shown.changed_queues.extend(changes.queues);
    }
}
