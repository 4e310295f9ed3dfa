//! What the engine is timed on. Each checks that the engine did what it is timed for.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use muster_engine::*;

use super::driver::{Driver, Gang, QUEUES, gpu, identity, timed};

const PODS_PER_NODE: usize = 30;
const GANG_SIZES: [usize; 6] = [1, 2, 4, 8, 16, 32];
const EVENTS: u32 = 100;

/// The time per pod, from the pods' facts to their last Binding.
pub fn admission(nodes: usize, layout: &Layout) -> Result<Duration> {
    let mut driver = Driver::new();
    let fleet = driver.varied_nodes(nodes);
    driver.put_nodes(fleet);
    let mut facts = Vec::new();
    while facts.len() < nodes * PODS_PER_NODE {
        let size = driver.pick(&GANG_SIZES);
        let gpus = if driver.rng.u8(..100) < 5 { driver.pick(&[1, 1, 2, 4]) } else { 0 };
        let zone = (driver.rng.u8(..4) == 0).then(|| driver.rng.usize(..3));
        facts.extend(driver.facts(Gang { zone, layout: layout.clone(), ..Gang::of(size, gpus) }));
    }

    driver.testbed.deliver_all();
    let pods = facts.len();
    let (bound, elapsed) = timed(|| driver.admit(facts));
    ensure!(bound * 100 >= pods * 95, "only {bound} of {pods} pods were bound");
    Ok(elapsed / bound as u32)
}

/// The time from the facts of 1,024 pods that each fill a node to their last Binding, with one node in a hundred busy.
pub fn large_job(nodes: usize, layout: &Layout) -> Result<Duration> {
    let mut driver = Driver::new();
    let fleet = Vec::from_iter((0..nodes).map(|_| (if driver.rng.u8(..100) == 0 { 4 } else { 8 }, 128)));
    driver.put_nodes(fleet);
    // What is kept of the nodes' labels is made once, for the first job that asks.
    driver.submit(Gang { layout: layout.clone(), ..Gang::of(32, 8) });
    ensure!(driver.settle() == 32, "the first job was not bound");

    let facts = driver.facts(Gang { layout: layout.clone(), ..Gang::of(1024, 8) });
    let (bound, elapsed) = timed(|| driver.admit(facts));
    ensure!(bound == 1024, "only {bound} of 1024 pods were bound");
    Ok(elapsed)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Event {
    /// The job has no GPUs, so it is nothing to those who wait.
    Unrelated,
    /// The job has one GPU. The next is within a guarantee, so it takes that from the gang that has just reserved it.
    Contested,
    /// The same, while each GPU node has another GPU free that no waiting gang can use.
    Fragmented,
}

/// The time for a one-pod job to end and another to take its place, while gangs of 96 shapes and 5 sizes wait for
/// GPUs in every queue. The first of each has this layout.
pub fn event(nodes: usize, backlog: usize, event: Event, first: &Layout) -> Result<Duration> {
    let mut driver = Driver::new();
    let fleet = driver.varied_nodes(nodes);
    let idle = Amount::from(event == Event::Fragmented);
    let usable = Vec::from_iter(fleet.iter().map(|(gpus, cores)| ((gpus - idle).max(0), *cores)));
    driver.put_nodes(usable.iter().copied());
    fill_gpus(&mut driver, &usable, &[1])?;
    let mut last = driver.written.last().copied();
    add_background(&mut driver, nodes)?;
    driver.put_nodes(fleet);

    let job = Gang { queue: Some("owed".into()), ..Gang::of(1, (event != Event::Unrelated).into()) };
    driver.put_queue("owed", guaranteed(1_000_000));
    if event == Event::Unrelated {
        driver.submit(job.clone());
        ensure!(driver.settle() == 1, "the job did not start");
        last = driver.written.pop();
    }
    // The first in line sets the cost, so it is the same in every queue: the largest.
    for queue in 0..QUEUES {
        driver.submit(Gang {
            queue: Some(format!("q{queue}").into()),
            layout: first.clone(),
            ..Gang::of(64, 8)
        });
    }
    driver.settle();
    for _ in QUEUES..backlog {
        let gang = Gang::of(driver.pick(&[2, 4, 8, 16, 64]), driver.pick(&[2, 4, 8]));
        driver.submit(gang);
    }
    ensure!(driver.settle() == 0, "the backlog did not wait");

    let one_event = |_| {
        driver.apply(Vec::from_iter(last.map(|uid| Fact::Pod(uid, None))));
        ensure!(driver.settle() == 0, "a gang started in the room of one pod");
        driver.submit(job.clone());
        ensure!(driver.settle() == 1, "the room was not used");
        last = driver.written.pop();
        Ok(())
    };
    let (result, elapsed) = timed(|| (0..EVENTS).try_for_each(one_event));
    result.map(|()| elapsed / EVENTS)
}

/// The times from the facts of a gang of 512 GPUs to its first step, and to its last: a Binding, or the deletion of a
/// borrower's job.
pub fn reclaim(nodes: usize, full: bool) -> Result<(Duration, Duration)> {
    let mut driver = Driver::new();
    let fleet = driver.varied_nodes(nodes);
    driver.put_nodes(fleet.iter().copied());
    if full {
        fill_gpus(&mut driver, &fleet, &[4, 2, 1, 1])?;
    }
    add_background(&mut driver, nodes)?;
    (0..QUEUES).for_each(|queue| driver.put_queue(&format!("q{queue}"), guaranteed(0)));
    driver.put_queue("owed", guaranteed(512));
    driver.settle();
    let facts = driver.facts(Gang { queue: Some("owed".into()), ..Gang::of(64, 8) });

    driver.apply(facts);
    driver.first_write = None;
    let started = Instant::now();
    let (steps, elapsed) = timed(|| {
        let at_once = driver.settle();
        driver.testbed.now.0 += 1000;
        at_once + driver.settle()
    });
    // Each victim is marked and then deleted, and has from 1 to 4 GPUs.
    ensure!(
        if full { (2 * 128..=2 * 512).contains(&steps) } else { steps == 64 },
        "there were {steps} steps"
    );
    Ok((driver.first_write.map_or(elapsed, |it| it - started), elapsed))
}

/// The time per pod and the node checks, on nodes that each run 5 other pods. For the gang with anti-affinity,
/// half of the nodes, the fullest among them, are closed by pods that it selects.
pub fn large_gang(pods: usize, nodes: usize, apart: bool) -> Result<(Duration, u64)> {
    let mut driver = Driver::new();
    driver.put_nodes(vec![(8, 128); nodes]);
    for n in 0..nodes * 5 {
        let (uid, node) = (Uid(u128::MAX - n as u128), Some(format!("node-{}", n % nodes).into()));
        let requests = [(gpu(), (n < nodes / 2).into()), (Resource::Pods, 1)].into_iter().collect();
        let shape = driver.shapes.intern(Shape { requests, ..Shape::default() });
        let template =
            Shared::new(Template { shape, other_scheduler: Some("other".into()), ..Template::default() });
        let identity = identity(if n < nodes / 2 { "train" } else { "serve" }, n);
        driver.apply(vec![Fact::Pod(
            uid,
            Some(Box::new(Pod { uid, node, template, identity, ..Pod::default() })),
        )]);
    }
    driver.settle();
    let trainers = Selector(vec![Requirement { key: "app".into(), test: Test::In(vec!["train".into()]) }]);
    let term = PodTerm { pods: trainers, topology_key: "hostname".into(), ..PodTerm::default() };
    let relations =
        Relations { anti_affinity: Vec::from_iter(apart.then_some(term)), ..Relations::default() };
    let facts = driver.facts(Gang { relations: Shared::new(relations), ..Gang::of(pods, 1) });

    driver.apply(facts);
    let checks = driver.testbed.engine.node_checks();
    let (bound, elapsed) = timed(|| driver.settle());
    ensure!(bound == pods, "the gang did not start");
    Ok((elapsed / pods as u32, driver.testbed.engine.node_checks() - checks))
}

/// With one-pod jobs, in equal numbers of each of the sizes, which fall.
fn fill_gpus(driver: &mut Driver, nodes: &[(Amount, Amount)], sizes: &[Amount]) -> Result<()> {
    let all: Amount = nodes.iter().map(|(gpus, _)| gpus).sum();
    let each = all / sizes.iter().sum::<Amount>();
    let rest = std::iter::repeat_n(1, (all - each * sizes.iter().sum::<Amount>()) as usize);
    for gpus in sizes.iter().flat_map(|gpus| std::iter::repeat_n(*gpus, each as usize)).chain(rest) {
        driver.submit(Gang::of(1, gpus));
        ensure!(driver.settle() == 1, "a job of {gpus} GPUs did not start");
    }
    Ok(())
}

/// Gangs without GPUs, up to 30 pods for each node.
pub fn add_background(driver: &mut Driver, nodes: usize) -> Result<()> {
    let mut pods = driver.written.len();
    while pods < nodes * PODS_PER_NODE {
        let size = driver.pick(&GANG_SIZES);
        driver.submit(Gang::of(size, 0));
        pods += size;
    }
    driver.settle();
    ensure!(driver.written.len() == pods, "only {} of {pods} pods were bound", driver.written.len());
    Ok(())
}

pub fn guaranteed(gpus: Amount) -> QueueSpec {
    QueueSpec { guaranteed: vec![(Meter::overall(&gpu()), gpus)], ..QueueSpec::default() }
}
