//! Counters of resource-seconds. They follow the sums that the engine keeps, and count from the start of the term.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_engine::{DailySums, Name, QueueUsage, Resource, Resources, Time};
use muster_translate::in_base_units;
use prometheus::{Counter, CounterVec};

/// While anything is in use, the counters are brought up to date so often.
const TICK: Duration = Duration::from_secs(1);

/// The counters of what is used, idle and lost.
pub type Counters = [CounterVec; 3];

#[derive(Default)]
pub struct UsageSeries {
    /// By queue, and then by counter and pool. The pool is empty for all nodes.
    queues: BTreeMap<Name, BTreeMap<(usize, Name), Followed>>,
    due: Option<Time>,
}

#[derive(Default)]
struct Followed {
    /// The sums of the days from `day` on.
    sums: DailySums,
    day: i64,
    /// How much of those the counter has.
    counted: Resources,
    /// The series of each resource that has one.
    shown: BTreeMap<Resource, Counter>,
}

impl Followed {
    /// Returns what has come since the last call.
    fn take_increase(&mut self, now: Time) -> Resources {
        self.sums.advance_to(now);
        let increase = self.sums.total_from(self.day).less(&self.counted);
        if self.day < now.day() {
            (self.day, self.counted) = (now.day(), Resources::default());
        }
        self.counted.raise_to(&self.sums.total_from(self.day));
        increase
    }

    fn show(&mut self, amounts: &Resources, counter: &CounterVec, [queue, pool]: [&str; 2]) {
        for (resource, _) in amounts.iter() {
            let series = || counter.with_label_values(&[queue, pool, resource.name()]);
            self.shown.entry(resource.clone()).or_insert_with(series);
        }
    }

    fn count(&mut self, counter: &CounterVec, labels: [&str; 2], now: Time) {
        let increase = self.take_increase(now);
        self.show(&increase, counter, labels);
        for (resource, amount) in increase.iter() {
            self.shown[resource].inc_by(in_base_units(resource, amount) / 1000.0);
        }
    }
}

impl UsageSeries {
    /// `usage` is `None` once the queue has gone.
    pub fn update(&mut self, counters: &Counters, queue: &Name, usage: Option<&QueueUsage>, now: Time) {
        let Some(usage) = usage else {
            for ((kind, pool), followed) in self.queues.remove(queue).unwrap_or_default() {
                followed
                    .shown
                    .keys()
                    .for_each(|it| _ = counters[kind].remove_label_values(&[queue, &pool, it.name()]));
            }
            return;
        };
        let is_new = !self.queues.contains_key(queue);
        let (all, overall) = (self.queues.entry(queue.clone()).or_default(), Name::default());
        for (pool, account) in usage.pools.iter().chain([(&overall, &usage.overall)]) {
            for (kind, sums) in [&account.used, &account.idle, &account.lost].into_iter().enumerate() {
                let followed = all.entry((kind, pool.clone())).or_default();
                let days = sums.days.range(followed.day..).map(|(day, sums)| (*day, sums.clone())).collect();
                followed.sums = DailySums { at: sums.at, rate: sums.rate.clone(), days };
                if is_new {
                    // Earlier leaders have counted what came before.
                    followed.take_increase(now);
                }
                // A counter that first appears above 0 shows no increase, so what can be lost has its series early.
                for rate in [&account.used.rate, &sums.rate] {
                    followed.show(rate, &counters[kind], [queue, pool]);
                }
                followed.count(&counters[kind], [queue, pool], now);
            }
        }
        self.due.get_or_insert(now + TICK);
    }

    pub fn tick(&mut self, counters: &Counters, now: Time) {
        if self.due.take_if(|due| *due <= now).is_none() {
            return;
        }
        for (queue, all) in &mut self.queues {
            for ((kind, pool), followed) in all.iter_mut().filter(|(_, it)| !it.sums.rate.is_empty()) {
                followed.count(&counters[*kind], [queue, pool], now);
                self.due = Some(now + TICK);
            }
        }
    }

    pub fn deadline(&self) -> Option<Time> {
        self.due
    }
}
