//! When reservations are made afresh, and backfill is offered.

use super::Engine;
use crate::lifecycle::{Group, World, admit, holds};
use crate::model::{GroupId, Name, Time};
use crate::policy::gate;
use crate::policy::order::Rank;
use crate::policy::quota::Ceiling;
use crate::policy::reservations::Reservation;
use crate::share::reserving::{Findings, Round};
use crate::share::{next_stuck_at, stuck_pod};

impl Engine {
    pub(super) fn reserve_afresh(&mut self) {
        let old = std::mem::take(&mut self.world.reservations.all);
        old.iter().for_each(|reservation| reservation.lift(&mut self.world.ledger));
        // Holds that have lost their node have the first call on room.
        for id in &self.holding {
            if let Some(group) =
                self.groups.get_mut(id).filter(|it| holds::any_misplaced(it, &self.world.ledger))
                && old.iter().all(|reservation| !reservation.firm)
            {
                holds::relocate(group, &mut self.world);
                self.line.reopen(id);
            }
        }
        self.note_ledger_changes();

        let (groups, ends, touched) = (&self.groups, &self.ends, std::mem::take(&mut self.touched));
        let mut round =
            Round { groups, world: &mut self.world, ends, old: &old, touched, findings: Findings::default() };
        round.reserve_for_preemptors(self.preemptors.iter());
        round.reserve_for_firsts(&self.contenders);
        let Findings { to_try, hopeless, let_down, invested, .. } = round.findings;
        for (id, invested) in invested {
            self.groups.entry(id).and_modify(|group| group.invested = invested);
        }

        let World { reservations, ledger, now, terse, .. } = &mut self.world;
        reservations.stale = !hopeless.is_empty();
        self.backfill_due = true;
        self.stuck_at = next_stuck_at(ledger, *now).filter(|_| !reservations.all.is_empty());
        // A holder may also use what is reserved behind it, and what those ahead of it leave.
        let is_due = |it: &&Reservation| {
            to_try.contains(&it.rank.group) || (reservations.all.len() > 1 && !it.slots.is_empty())
        };
        self.holders_to_try =
            reservations.all.iter().filter(is_due).map(|it| it.rank.group.clone()).collect();
        hopeless.iter().for_each(|id| self.contenders.park(id, ledger.epoch()));
        self.to_show
            .extend(old.iter().chain(&reservations.all).map(|it| it.rank.group.clone()).filter(|_| !*terse));
        for id in let_down {
            let Some(group) = self.groups.get_mut(&id) else { continue };
            let planned = old.iter().find(|it| it.rank.group == id);
            group.stuck_victim = planned.and_then(|it| stuck_pod(&self.world.ledger, it, self.world.now));
            group.run.iter_mut().for_each(|run| run.preempted_at = None);
            self.review(&id);
        }
    }

    /// Has the groups tried that would end before some reservation needs its idle room.
    pub(super) fn offer_backfill(&mut self) {
        let World { reservations, ledger, now, queues, .. } = &mut self.world;
        let lenders = || reservations.all.iter().filter(|it| it.start.is_some());
        let Some(window) = lenders().filter_map(|it| it.start).max().map(|start| start.since(*now)) else {
            return;
        };
        let short = self.line.ending_within(window).filter_map(|id| self.groups.get(id).map(Box::as_ref));
        let fitting: Vec<_> = ledger.suppose(|ledger| {
            let mut lifted = false;
            let may_fit = |group: &&Group| {
                if !std::mem::replace(&mut lifted, true) {
                    lenders().for_each(|it| it.lift(ledger));
                }
                let ceiling = Ceiling::new(&group.queue, queues, ledger).borrowing(group.preemptible);
                group.ask.as_ref().is_some_and(|ask| {
                    gate::shut_gate(&admit::floor(&group.members, ask), &ceiling, ledger).is_none()
                })
            };
            short.filter(may_fit).map(|group| group.id.clone()).collect()
        });
        fitting.iter().for_each(|id| self.line.reopen(id));
    }

    /// A queue's turn has gone to this group. Any older one of the queue that is blocked keeps a claim to it,
    /// or younger groups on other hardware could use up all the queue's turns.
    pub(super) fn credit_overtaken(&mut self, queue: &Name, started: &Rank) {
        for (_, rank) in
            self.contenders.firsts().filter(|(class, rank)| class.queue == *queue && *rank < started)
        {
            if let Some(group) = self.groups.get_mut(&rank.group) {
                group.invested.nodes.get_or_insert(self.world.now);
            }
        }
    }

    /// Keeps the indexes that these decisions read in step with the group.
    pub(super) fn index_for_sharing(&mut self, id: &GroupId, old_end: Option<Time>) {
        let group = self.groups.get(id);
        let new_end = group.and_then(|group| group.ends);
        let mut stale = false;
        if old_end != new_end {
            old_end.into_iter().for_each(|end| _ = self.ends.remove(&(end, id.clone())));
            self.ends.extend(new_end.map(|end| (end, id.clone())));
            stale |= old_end.is_some() && new_end.is_some();
        }
        stale |= match group.and_then(|group| group.run.as_ref()?.preempted_at) {
            Some(_) => self.preemptors.insert(id.clone()),
            None => self.preemptors.remove(id),
        };
        // While nobody is blocked, newcomers go straight to their try.
        let contends =
            group.filter(|group| group.blocker.is_some() || self.contenders.firsts().next().is_some());
        stale |= self.contenders.put(id, contends.and_then(|group| group.contention()));
        self.world.reservations.stale |= stale;
    }
}
