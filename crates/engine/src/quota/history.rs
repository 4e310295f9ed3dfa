//! What each queue and each user has had of late, and the share by which they take turns.
//!
//! Invariant: time alone changes the order of two shares only at a sample, and only if one of them has any use now.
//! So whoever keeps shares in order need look again only at those.

use std::collections::BTreeSet;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::share_memo::{Epoch, Share, ShareMemo};
use super::tree::Queues;
use crate::ledger::{Change, Ledger, Nodes, Total};
use crate::model::{
    Amount, Bill, FadingSum, MAX_USERS_STORED, Meter, Name, Payer, QueueSpec, RecentUse, Resources, Time,
};

pub const DEFAULT_HALF_LIFE: Duration = Duration::from_secs(168 * 3600);
/// Present use counts as if it went on for this part of a half-life, so that a burst of starts is shared out too.
const LOOK_AHEAD: u32 = 168;
/// With the default half-life, that is a sample every five minutes.
const SAMPLES_PER_HALF_LIFE: u32 = 2016;
/// Beyond twice so many users in a queue, those who run nothing and have had least are forgotten.
const MAX_USERS: usize = 1000;

#[derive(Clone)]
pub struct History {
    /// Zero if only present use counts.
    half_life: Duration,
    sampled_at: Time,
    queues: FxHashMap<Name, RecentUse>,
    /// The queues that have any use beyond their guarantee.
    borrowing: BTreeSet<Name>,
    memo: ShareMemo,
}

impl Default for History {
    fn default() -> Self {
        let (sampled_at, queues, borrowing, memo) = Default::default();
        Self { half_life: DEFAULT_HALF_LIFE, sampled_at, queues, borrowing, memo }
    }
}

impl History {
    pub fn set_half_life(&mut self, half_life: Duration) {
        (self.half_life, self.memo) = (half_life, ShareMemo::default());
    }

    pub fn counts_the_past(&self) -> bool {
        !self.half_life.is_zero()
    }

    /// Takes a sample if one is due, and returns the queues whose share that moves.
    pub fn sample(&mut self, now: Time) -> Option<BTreeSet<Name>> {
        let is_due =
            self.counts_the_past() && now.since(self.sampled_at) >= self.half_life / SAMPLES_PER_HALF_LIFE;
        is_due.then(|| {
            self.sampled_at = now;
            self.borrowing.clone()
        })
    }

    pub fn share_of_queue(&self, (queue, spec): (&Name, &QueueSpec), ledger: &Ledger) -> Share {
        let used = ledger.used(queue);
        self.memo.share((queue, None), (self.epoch(ledger), used), || {
            let past = self.queues.get(queue).map(|it| &it.own);
            self.share(past, &beyond(&spec.guaranteed, used, ledger), spec.weight, ledger.nodes())
        })
    }

    pub fn share_of_user(&self, payer: Payer, ledger: &Ledger) -> Share {
        let used = ledger.of_user(payer, Total::Used);
        self.memo.share((payer.queue, Some(payer.user)), (self.epoch(ledger), used), || {
            let past = self.queues.get(payer.queue).and_then(|it| it.users.get(payer.user));
            self.share(past, &beyond(&[], used, ledger), 1, ledger.nodes())
        })
    }

    fn epoch(&self, ledger: &Ledger) -> Epoch {
        (self.sampled_at, ledger.count_of(Change::Hardware))
    }

    /// It is a logarithm, scaled up by the time since the epoch. That leaves the share of a sum that only fades the same.
    fn share(&self, past: Option<&FadingSum>, present: &Resources, weight: u32, nodes: &Nodes) -> Share {
        if !self.counts_the_past() {
            return Share(nodes.dominant_share(present).0 / Amount::from(weight.max(1)));
        }
        let mut past = past.cloned().unwrap_or_default();
        if !past.rate.is_empty() || !present.is_empty() {
            self.advance(&mut past, self.sampled_at);
        }
        let (half_life, capacity) = (self.half_life.as_millis() as f64, nodes.allocatable());
        let parts =
            past.sum.iter().chain(present.iter()).filter(|(it, _)| capacity.get(it) > 0).map(|(it, _)| {
                (past.sum.get(it) as f64 + present.get(it) as f64 * half_life / f64::from(LOOK_AHEAD))
                    / capacity.get(it) as f64
            });
        let largest = parts.fold(0.0, f64::max) / f64::from(weight.max(1));
        // Rounding makes ties of shares that differ only by the arithmetic, and age then decides.
        Share(((largest.log2() + past.at.0 as f64 / half_life) * 1e6).round() as Amount)
    }

    fn advance(&self, past: &mut FadingSum, now: Time) {
        let half_life = self.half_life.as_millis() as f64;
        let kept = if self.counts_the_past() {
            (-(now.since(past.at).as_millis() as f64) / half_life).exp2()
        } else {
            0.0
        };
        let gained = (1.0 - kept) * half_life / std::f64::consts::LN_2;
        let faded = past.sum.iter().map(|(it, sum)| (it.clone(), (sum as f64 * kept) as Amount));
        past.sum = faded
            .chain(past.rate.iter().map(|(it, rate)| (it.clone(), (rate as f64 * gained) as Amount)))
            .collect();
        past.at = past.at.max(now);
    }

    fn set_rate(&self, past: &mut FadingSum, rate: Resources, now: Time) {
        if past.rate != rate {
            self.advance(past, now);
            past.rate = rate;
        }
    }

    /// Notes what the queue, and these of its users, use from now on.
    pub fn note(&mut self, queue: &Name, users: &[Name], queues: &Queues, ledger: &Ledger, now: Time) {
        let mut recent = self.queues.remove(queue).unwrap_or_default();
        self.borrowing.remove(queue);
        self.memo.forget(queue, users);
        if queues.get(queue).is_none() {
            self.memo.forget_all_of(queue);
        }
        let Some(spec) = queues.get(queue).filter(|_| self.counts_the_past()) else { return };
        self.set_rate(&mut recent.own, beyond(&spec.guaranteed, ledger.used(queue), ledger), now);
        self.borrowing.extend((!recent.own.rate.is_empty()).then(|| queue.clone()));
        for user in users {
            let rate = beyond(&[], ledger.of_user(Payer { queue, user }, Total::Used), ledger);
            if !rate.is_empty() || recent.users.contains_key(user) {
                self.set_rate(recent.users.entry(user.clone()).or_default(), rate, now);
            }
        }
        if recent.users.len() > 2 * MAX_USERS.max(ledger.users(queue).len()) {
            self.memo.forget_all_of(queue);
            recent.users.values_mut().for_each(|past| self.advance(past, now));
            let idle = recent.users.iter().filter(|(_, past)| past.rate.is_empty());
            let forgotten =
                smallest_users(idle.map(|(user, it)| (user, it.sum.clone())), MAX_USERS, ledger.nodes());
            forgotten.iter().for_each(|user| _ = recent.users.remove(user));
        }
        self.queues.insert(queue.clone(), recent);
    }

    pub fn of(&self, queue: &str) -> Option<&RecentUse> {
        self.queues.get(queue)
    }

    pub fn restore(&mut self, queue: Name, recent: RecentUse) {
        self.memo.forget_all_of(&queue);
        self.queues.insert(queue, recent);
    }

    /// What the queue's status is to store, with every sum brought up to this time.
    pub fn record(&self, queue: &str, as_of: Time, nodes: &Nodes) -> RecentUse {
        let mut recent = self.of(queue).cloned().unwrap_or_default();
        recent.users.values_mut().chain([&mut recent.own]).for_each(|past| self.advance(past, as_of));
        recent.users.retain(|_, past| !past.rate.is_empty() || !past.sum.is_empty());
        let sizes = recent.users.iter().map(|(user, past)| (user, past.sum.clone()));
        smallest_users(sizes, MAX_USERS_STORED, nodes).iter().for_each(|user| _ = recent.users.remove(user));
        recent
    }
}

/// The use beyond these guarantees, with each device under one name.
fn beyond(guaranteed: &[(Meter, Amount)], used: &Bill, ledger: &Ledger) -> Resources {
    let (beyond, aliases) =
        (used.less(&Bill::from_iter(guaranteed.iter().cloned())).part(None), ledger.devices().aliases());
    if aliases.0.is_empty() { beyond } else { aliases.count_once(&used.part(None), beyond) }
}

/// All but the so many users whose sums are the largest shares of the cluster.
pub fn smallest_users<'a>(
    sums: impl Iterator<Item = (&'a Name, Resources)>,
    kept: usize,
    nodes: &Nodes,
) -> Vec<Name> {
    let by_size = BTreeSet::from_iter(sums.map(|(user, sum)| (nodes.dominant_share(&sum).0, user)));
    by_size.into_iter().rev().skip(kept).map(|(_, user)| user.clone()).collect()
}
