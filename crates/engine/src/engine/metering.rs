//! Keeps fair share and the usage reports in step with the ledger, and takes up what the last leader stored of them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::Engine;
use crate::ledger::Changes;
use crate::model::{Name, Notice, Time, UsageRecord};
use crate::view::Unattended;

/// The last leader's clock may have been so far ahead. Nothing is counted until its time has come.
const MOST_AHEAD: Duration = Duration::from_secs(600);

/// A leader has heard of a pod's end, and logged its run, within this.
const LOGS_WITHIN: Duration = Duration::from_secs(5);

/// What is known of the last leader, until the first decision.
#[derive(Clone, Default)]
pub struct Inherited {
    records: BTreeMap<Name, Result<Box<UsageRecord>, Name>>,
    unattended_since: Option<Time>,
    /// When the stored use is taken to have changed, where it differs from that of the first decision.
    changed_at: Option<Time>,
}

impl Engine {
    /// How long past use takes to count half. With zero, only present use counts. Call it before the first decision.
    pub fn set_half_life(&mut self, half_life: Duration) {
        self.world.history_mut().set_half_life(half_life);
    }

    /// From now on no usage is kept or taken up, and nothing is forecast. Past use would be lost in each restart, so
    /// fair share goes by present use. Call it before the first fact.
    pub fn stop_accounting(&mut self) {
        self.shown.stop_accounting();
        self.set_half_life(Duration::ZERO);
    }

    /// When the last leader was last known to be at work. Call it before the first decision.
    pub fn set_unattended_since(&mut self, time: Option<Time>) {
        self.inherited.unattended_since = time;
    }

    pub(super) fn put_usage(&mut self, queue: Name, record: Option<Result<Box<UsageRecord>, Name>>) {
        if !self.world.is_loaded() && self.shown.is_accounting() {
            self.inherited.records.remove(&queue);
            self.inherited.records.extend(record.map(|record| (queue, record)));
        }
    }

    pub(super) fn restore_usage(&mut self) {
        let Inherited { mut records, unattended_since, .. } = std::mem::take(&mut self.inherited);
        records.retain(|queue, _| self.world.catalog().queues.get(queue).is_some());
        let unattended = Unattended::new(unattended_since, &self.world);
        for (queue, record) in &mut records {
            if record.as_ref().is_ok_and(|it| it.as_of.max(it.usage.since) > self.world.now() + MOST_AHEAD) {
                *record = Err("status.usage: its asOf or since is in the future".into());
            }
            record.iter_mut().for_each(|record| unattended.catch_up(queue, &mut record.usage, record.as_of));
        }
        let logged_until = unattended_since.map(|since| since - LOGS_WITHIN).unwrap_or_default();
        self.inherited.changed_at = Some(unattended.unseen_at());
        for (queue, record) in records {
            match record.map(|record| *record) {
                Ok(UsageRecord { as_of, usage, recent, run_times, forecast_margin }) => {
                    self.shown.run_times.put(&queue, Some(run_times));
                    self.shown.forecasts.put_margin(&queue, forecast_margin);
                    self.shown.runs.restore(queue.clone(), as_of.max(logged_until));
                    self.shown.usage.restore(queue.clone(), usage);
                    self.world.history_mut().restore(queue, recent);
                }
                Err(cause) => self.world.announce(Notice::UsageLost { queue, cause }),
            }
        }
    }

    /// Brings the shares up to date for the tries that follow, and promotes the gangs that those have held back.
    pub(super) fn follow_shares(&mut self) {
        let now = self.world.now();
        if let Some(changed_at) = self.inherited.changed_at.take() {
            self.shown.runs.note_loaded();
            self.meter_all(changed_at);
        }
        self.note_billed();
        if let Some(queues) = self.world.history_mut().sample(now) {
            self.reserver.note_drift(&queues);
            self.line.note(&Changes { queues, ..Changes::default() });
            self.promotions.note_time();
        }
        if self.world.catalog().history.counts_the_past() {
            for id in self.promotions.due(&self.groups, self.world.ledger(), now) {
                self.groups.get_mut(&id).into_iter().for_each(|group| group.set_promoted(true));
                self.reserver.give_seniority(&id, now);
                self.review(&id);
            }
        }
    }

    /// Notes the use of the queues and users whose charges have changed.
    fn note_billed(&mut self) {
        let (billed, mut users) = (self.world.ledger_mut().take_billed(), BTreeMap::<Name, Vec<Name>>::new());
        for (queue, user) in billed {
            self.world
                .ledger()
                .lineage(&queue)
                .for_each(|it| users.entry(it.clone()).or_default().push(user.clone()));
        }
        users.into_iter().for_each(|(queue, users)| self.meter_queue(queue, users, self.world.now()));
    }

    /// Call it when a decision ends. Reservations are remade within one, and reports must not show that as a change.
    pub(super) fn meter(&mut self) {
        self.note_billed();
        for (queue, users) in std::mem::take(&mut self.shown.usage_due) {
            if self.world.catalog().queues.get(&queue).is_some()
                && self.shown.usage.note(&queue, &users, &self.world)
            {
                self.shown.changed_queues.insert(queue);
            }
        }
        let is_accounting = self.shown.is_accounting();
        for loss in self.world.take_losses().into_iter().filter(|_| is_accounting) {
            self.shown.usage.note_loss(&loss, &self.world);
            self.shown.changed_queues.insert(loss.queue);
        }
    }

    /// Call it after these Queues have been edited. That may move any use to other queues or pools.
    pub(super) fn meter_afresh(&mut self, edited: &BTreeSet<Name>) {
        for queue in edited {
            if self.world.catalog().queues.get(queue).is_none() {
                self.world.note_use(queue, &[], self.world.now());
                self.shown.usage.forget(queue);
                self.shown.run_times.put(queue, None);
                self.shown.forecasts.put_margin(queue, None);
            }
        }
        if self.world.is_loaded() {
            self.meter_all(self.world.now());
        }
    }

    fn meter_all(&mut self, from: Time) {
        for queue in BTreeSet::from_iter(self.world.catalog().queues.specs.keys().cloned()) {
            let recent = self.world.catalog().history.of(&queue).into_iter().flat_map(|it| &it.users);
            let busy = recent.filter(|(_, past)| !past.rate.is_empty()).map(|(user, _)| user);
            let users = BTreeSet::from_iter(self.world.ledger().users(&queue).chain(busy).cloned());
            self.meter_queue(queue, Vec::from_iter(users), from);
        }
    }

    fn meter_queue(&mut self, queue: Name, users: Vec<Name>, from: Time) {
        self.world.note_use(&queue, &users, from);
        if self.shown.is_explaining() && self.shown.is_accounting() {
            self.shown.usage_due.entry(queue).or_default().extend(users);
        }
    }
}
