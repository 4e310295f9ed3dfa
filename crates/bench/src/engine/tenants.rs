//! A full cluster that 200 queues with guarantees and 2,000 users share, on which gangs end and arrive.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use muster_engine::*;

use super::driver::{Driver, Gang, timed};
use super::workloads::{add_background, guaranteed};

const QUEUES: usize = 200;
const QUEUES_PER_PARENT: usize = 10;
const USERS: usize = 2000;
const PERCENT_GUARANTEED: Amount = 80;
const EVENTS: u32 = 300;
const BETWEEN_EVENTS: Duration = Duration::from_millis(500);

struct Tenants {
    driver: Driver,
    /// The pods of each gang that has not ended, by the first of them.
    gangs: HashMap<Uid, Vec<Uid>>,
    /// A pod of each gang that has started. Some have been evicted since.
    started: Vec<Uid>,
}

/// The time for a gang to end and another to arrive, with all that follows: starts, evictions, and each second's refresh.
/// The gangs ask for twice the cluster's GPUs.
pub fn event(nodes: usize) -> Result<Duration> {
    let mut driver = Driver::new();
    let fleet = driver.varied_nodes(nodes);
    let gpus: Amount = fleet.iter().map(|(gpus, _)| gpus).sum();
    driver.put_nodes(fleet);
    let owed = gpus * PERCENT_GUARANTEED / 100 / QUEUES as Amount;
    for queue in 0..QUEUES {
        let parent = format!("org-{}", queue / QUEUES_PER_PARENT);
        driver.put_queue(&parent, guaranteed(owed * QUEUES_PER_PARENT as Amount));
        let spec = QueueSpec { parent: Some(parent.into()), is_fair_to_users: true, ..guaranteed(owed) };
        driver.put_queue(&format!("team-{queue}"), spec);
    }
    driver.settle();
    add_background(&mut driver, nodes * 3 / 4)?;
    driver.written.clear();
    let mut it = Tenants { driver, gangs: HashMap::new(), started: Vec::new() };
    let mut asked = 0;
    while asked < 2 * gpus {
        // One queue in ten comes only later, and so has its guarantee to reclaim.
        let user = it.driver.rng.usize(..USERS);
        asked += if user.is_multiple_of(10) { 0 } else { it.submit(user) };
    }
    (0..EVENTS).for_each(|_| _ = it.event());

    let (evictions, elapsed) = timed(|| (0..EVENTS).map(|_| it.event()).sum::<usize>());
    ensure!(evictions > 0, "no guarantee was reclaimed");
    Ok(elapsed / EVENTS)
}

impl Tenants {
    /// Returns how many GPUs the gang asks for.
    fn submit(&mut self, user: usize) -> Amount {
        let (size, gpus) = (self.driver.pick(&[1, 1, 2, 4]), self.driver.pick(&[1, 1, 2, 4]));
        let (queue, user) =
            (Some(format!("team-{}", user % QUEUES).into()), Some(format!("user-{user}").into()));
        let facts = self.driver.facts(Gang { queue, user, ..Gang::of(size, gpus) });
        let pods = Vec::from_iter(
            facts.iter().filter_map(|it| if let Fact::Pod(uid, _) = it { Some(*uid) } else { None }),
        );
        self.gangs.insert(pods[0], pods);
        self.driver.apply(facts);
        size as Amount * gpus
    }

    /// Returns how many pods were evicted. They go at once, and do not come back.
    fn event(&mut self) -> usize {
        let Self { driver, gangs, started } = self;
        driver.testbed.now = driver.testbed.now + BETWEEN_EVENTS;
        started.extend(driver.written.drain(..).filter(|pod| gangs.contains_key(pod)));
        let mut gone = std::mem::take(&mut driver.deleted);
        let (evicted, mut ended) = (gone.len(), None);
        gone.iter().for_each(|pod| _ = gangs.remove(pod));
        while ended.is_none() && !started.is_empty() {
            ended = gangs.remove(&started.swap_remove(driver.rng.usize(..started.len())));
        }
        gone.extend(ended.into_iter().flatten());
        driver.apply(gone.into_iter().map(|uid| Fact::Pod(uid, None)).collect());
        driver.settle();
        let user = self.driver.rng.usize(..USERS);
        self.submit(user);
        self.driver.settle();
        evicted
    }
}
