//! Scenarios with shared cards, claimed devices and pools. The checker judges each of them too.

mod binding_conditions;
mod cards;
mod devices;
mod divided_devices;
mod extended_resources;
mod pools;
mod room;

use muster_engine::*;
use muster_testbed::scenario::*;

/// A cluster with no nodes, whose queue `default` preempts by priority.
fn preempting() -> Scenario {
    let mut cluster = Scenario::new(&[]);
    cluster.put_queue("default", Some(TestQueue { preempts: true, ..TestQueue::default() }));
    cluster
}

fn of(group: &str, pod: TestPod) -> TestPod {
    TestPod { group: group.into(), job: Some(1), ..pod }
}

/// A gang in the queue `default` that needs all its pods, and has had time to evict.
fn start(cluster: &mut Scenario, name: &str, size: u32, pod: TestPod) -> Vec<Uid> {
    start_in(cluster, "default", name, size, pod)
}

fn start_in(cluster: &mut Scenario, queue: &str, name: &str, size: u32, pod: TestPod) -> Vec<Uid> {
    let pods = queue_up(cluster, queue, name, size, pod);
    cluster.wait(2);
    pods
}

/// Makes a gang that the engine has not heard of yet.
fn queue_up(cluster: &mut Scenario, queue: &str, name: &str, size: u32, pod: TestPod) -> Vec<Uid> {
    cluster.put_group(name, Some(TestSpec::in_queue(queue, size)));
    (0..size).map(|_| cluster.create(of(name, pod.clone()))).collect()
}

fn rejections(cluster: &Scenario, group: &str) -> Vec<(Rejection, u32)> {
    cluster.shortage(group).census.rejected
}

fn plain(gpus: i64) -> TestPod {
    TestPod { gpus, ..TestPod::default() }
}

/// So much of each of so many cards.
fn share(count: u32, percent: i64, memory: i64) -> TestPod {
    TestPod { share: Some(card_share(count, percent, memory)), ..TestPod::default() }
}

fn whole(count: u32) -> TestPod {
    share(count, 0, 0)
}

fn claiming(ask: ClaimSpec) -> TestPod {
    TestPod { device_claims: vec![ask], ..TestPod::default() }
}

fn devices(class: &str, count: u32) -> TestPod {
    claiming(first_of(&[(class, count)]))
}

/// Nodes `n0`, `n1` and so on, each with so many devices of a class in a pool of the node's name.
fn with_devices(nodes: &[(&'static str, usize)]) -> Scenario {
    let mut cluster = preempting();
    for (index, &(class, devices)) in nodes.iter().enumerate() {
        let (name, model) = (format!("n{index}"), ["h100", "t4"][index % 2]);
        cluster.put_node(&name, Some(TestNode { model, gpus: 1, ..TestNode::with_gpus(0) }));
        cluster.put_slice(&name, Some(TestSlice { class, reach: Reach::Node(name.clone()), devices }));
    }
    cluster
}

fn sharing(claim: &str, pod: TestPod) -> TestPod {
    TestPod { shared_claim: Some(claim.into()), ..pod }
}

/// As pool/index.
fn devices_of(cluster: &Scenario, group: &str) -> Vec<String> {
    let claims = cluster.members(group).flat_map(|pod| pod.identity.device_claims());
    let picks = claims
        .flat_map(|key| &cluster.server.objects.device_claims[&key].allocation)
        .flat_map(|it| &it.picks);
    picks.map(|it| format!("{}/{}", it.device.pool, it.device.name)).collect()
}

fn used_of(cluster: &Scenario, queue: &str, class: &str) -> Amount {
    cluster.engine.view().queue(queue).unwrap().overall.used.get(&Resource::of_class(class))
}
