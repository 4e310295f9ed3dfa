//! A queue gets back what it is guaranteed, whatever state the borrowers are in.

mod caps;
mod pools;
mod reclaim;
mod warnings;

use std::time::Duration;

use muster_engine::*;
use muster_testbed::scenario::*;

const YEAR: u64 = 365 * 24 * 3600;

/// Nodes of 8 GPUs, of these models. The queue `own` is guaranteed 16, and `bor` none.
fn cluster(models: &[&'static str]) -> Scenario {
    let mut cluster = Scenario::new(&[]);
    for (index, model) in models.iter().enumerate() {
        cluster.put_node(&format!("n{}", index + 1), Some(TestNode { model, ..TestNode::with_gpus(8) }));
    }
    cluster.put_queue("own", TestQueue::owed(16));
    cluster.put_queue("bor", TestQueue::owed(0));
    cluster
}

/// A gang that needs all its pods, and has had time to evict.
fn start(cluster: &mut Scenario, queue: &str, size: u32, pod: TestPod) -> Vec<Uid> {
    let pods = cluster.submit(TestSpec::in_queue(queue, size), vec![pod; size as usize]);
    cluster.wait(2);
    pods
}

fn on(model: &'static str, pod: TestPod) -> TestPod {
    TestPod { model: Some(model), ..pod }
}

fn slow(seconds: u64, pod: TestPod) -> TestPod {
    TestPod { grace: Some(seconds), ..pod }
}

/// It keeps all workers out of its zone, which is every node's.
fn repelling(mut pod: TestPod) -> TestPod {
    pod.relations.anti_affinity.push(term("role", "worker", "zone"));
    pod
}

fn worker(pod: TestPod) -> TestPod {
    TestPod { role: "worker", ..pod }
}

fn delete(cluster: &mut Scenario, uid: Uid) {
    let gone_by = cluster.now + cluster.pod(uid).template.grace;
    cluster.edit_pod(uid, |pod| (pod.terminating, pod.gone_by) = (true, Some(gone_by)));
}

fn with_caps(caps: Caps, queue: Option<TestQueue>) -> Option<TestQueue> {
    queue.map(|queue| TestQueue { caps, ..queue })
}

/// A driver without GPUs in `bor`, and so many late members of so many GPUs each.
fn hold_for_late_members(cluster: &mut Scenario, count: u32, gpus: i64) {
    let spec = TestSpec {
        roles: vec![("late", count)],
        late: (gpus, 0, YEAR),
        ..TestSpec::in_queue("bor", count + 1)
    };
    cluster.submit(spec, vec![member("driver", 0)]);
    assert_eq!(cluster.held_nodes().len(), count as usize);
}
