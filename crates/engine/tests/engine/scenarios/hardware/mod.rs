//! Large jobs keep running on hardware that breaks, or is booked.

mod bookings;
mod checkpoints;
mod health;
mod readiness;
mod spares;

use std::time::Duration;

use muster_engine::*;
use muster_testbed::scenario::*;

const DAY: u64 = 86_400;

/// So many nodes of 8 GPUs, named n1 and up.
fn cluster(nodes: usize) -> Scenario {
    let mut cluster = Scenario::new(&[]);
    (1..=nodes).for_each(|n| cluster.put_node(&format!("n{n}"), Some(TestNode::with_gpus(8))));
    cluster
}

/// A gang whose pods each take a node.
fn start(cluster: &mut Scenario, name: &str, spec: TestSpec) -> Vec<Uid> {
    let pods = vec![member(name, 8); spec.min as usize];
    cluster.submit(spec, pods)
}

fn restart(cluster: &mut Scenario) {
    cluster.settle();
    cluster.restart();
    cluster.settle();
}

/// The group and the cause of each eviction so far.
fn evictions(cluster: &Scenario) -> Vec<(&str, Cause)> {
    let begun = cluster.observer.events.iter().filter_map(|event| match event {
        Notice::Evicting { group, cause, .. } => Some((&*group.name, *cause)),
        _ => None,
    });
    begun.collect()
}
