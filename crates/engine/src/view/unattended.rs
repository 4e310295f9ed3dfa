//! Works out what pods used between a queue's last stored usage and this leader's first decision.
//!
//! The pods that still exist tell their own times. Those that were deleted meanwhile show only as use that the stored
//! rate has and no pod does.

use std::collections::BTreeMap;
use std::time::Duration;

use super::usage::{Key, parts_with_user};
use crate::group::World;
use crate::model::*;

/// Without a Lease to tell, the last leader is taken to have stopped so long ago.
const USUAL_GAP: Duration = Duration::from_secs(15);
/// A pod that went unseen is taken to have gone halfway through the gap, and no later than this.
const LONGEST_GUESS: Duration = Duration::from_secs(300);
/// A pod's times come from other clocks than the stored usage does, and are trusted to within this.
const SKEW: Duration = Duration::from_secs(15);
/// A leader that lived so long after its last write is taken to have had no further change to write.
const WRITES_WITHIN: Duration = Duration::from_secs(30);
/// Times are cut to the second, so they are this much too early on average.
const ROUNDING: Duration = Duration::from_millis(500);

/// The time in which no leader was counting.
pub struct Unattended<'a> {
    world: &'a World,
    since: Time,
    /// When a change that nobody saw is taken to have happened.
    unseen_at: Time,
    /// Muster's pods that have or had a node, each with its user, by queue.
    pods: BTreeMap<&'a Name, Vec<(&'a Pod, &'a Name)>>,
}

/// What the pods that exist say of one account.
#[derive(Default)]
struct Witnessed {
    /// Those that had their nodes when the usage was stored.
    then: Resources,
    spans: Vec<(Resources, Time, Option<Time>)>,
}

impl<'a> Unattended<'a> {
    pub fn new(since: Option<Time>, world: &'a World) -> Self {
        let (catalog, now) = (world.catalog(), world.now());
        let since = since.unwrap_or(Time(now.0 - USUAL_GAP.as_millis() as i64)).min(now);
        let mut pods = BTreeMap::<_, Vec<_>>::new();
        // The pods are only summed, so their order does not matter.
        for pod in catalog.pods.values().map(|entry| &entry.pod) {
            let of_stamp = || {
                pod.stamp.as_ref().filter(|_| pod.finished_at > Time::default()).map(|it| it.terms.payer())
            };
            let payer =
                catalog.charge_of(pod.uid, world.ledger()).map_or_else(of_stamp, |charge| charge.payer());
            if let Some(Payer { queue, user }) = payer {
                pods.entry(queue)
                    .or_default()
                    .push((pod, if user.is_empty() { &pod.template.namespace } else { user }));
            }
        }
        Self { world, since, unseen_at: since + (now.since(since) / 2).min(LONGEST_GUESS), pods }
    }

    pub fn unseen_at(&self) -> Time {
        self.unseen_at
    }

    /// Brings up to now each account whose pods have changed. The others stay as they are, and so need no write.
    pub fn catch_up(&self, queue: &Name, usage: &mut QueueUsage, as_of: Time) {
        let (mut witnessed, now) = (self.witness(queue, as_of), self.world.now());
        let pools = usage.pools.keys().cloned().map(Key::Pool);
        let stored = pools.chain(usage.users.keys().cloned().map(Key::User)).chain([Key::Overall]);
        stored.for_each(|key| _ = witnessed.entry(key).or_default());
        // The users behind that rate get accounts of their own again.
        usage.other_users.used.set_rate(Resources::default(), as_of);
        for (key, Witnessed { then, spans }) in witnessed {
            let UsageAccount { used, idle, .. } = key.account(usage);
            // Nobody keeps room while nobody leads. A brief gap is let pass, as it would cost a write.
            if now.since(self.since) > LONGEST_GUESS {
                idle.set_rate(Resources::default(), self.since.max(as_of));
            }
            if used.rate == then && spans.iter().all(|(_, from, to)| *from <= as_of + SKEW && to.is_none()) {
                continue;
            }
            let (gone, mut rate) = (used.rate.less(&then), Resources::default());
            used.add_span(&gone, as_of, self.unseen_at.max(as_of));
            for (amounts, from, to) in spans {
                used.add_span(&amounts, from.max(as_of), to.unwrap_or(now).max(as_of));
                rate.add(&amounts, to.is_none().into());
            }
            (used.rate, used.at) = (rate, now.max(as_of));
        }
    }

    fn witness(&self, queue: &Name, as_of: Time) -> BTreeMap<Key, Witnessed> {
        let (catalog, ledger) = (self.world.catalog(), self.world.ledger());
        let mut all = BTreeMap::<_, Witnessed>::new();
        // An end near `as_of` is the change that was stored, unless the leader died about then too.
        let is_counted = |end: Time| {
            if as_of + WRITES_WITHIN < self.since { end <= as_of + SKEW } else { end + SKEW < as_of }
        };
        for &(pod, user) in self.pods.get(queue).into_iter().flatten() {
            let end = pod.phase.has_ended().then(|| (pod.finished_at + ROUNDING).min(catalog.now));
            if end.is_some_and(is_counted) {
                continue;
            }
            for (key, amounts) in
                parts_with_user(&catalog.bill_of(pod, ledger), Payer { queue, user }, &catalog.queues)
            {
                let witnessed = all.entry(key).or_default();
                witnessed.then.add(&amounts, (pod.bound_at() <= as_of + SKEW).into());
                witnessed.spans.push((amounts, pod.bound_at(), end));
            }
        }
        all
    }
}
