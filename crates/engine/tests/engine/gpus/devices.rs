use std::sync::Arc;

use super::*;

/// Nodes `n0`, `n1` and so on, each with so many devices of a class in a pool of the node's name.
fn cluster(nodes: &[(&'static str, usize)]) -> Cluster {
    let mut cluster = Cluster::new();
    for (index, &(class, devices)) in nodes.iter().enumerate() {
        let (name, model) = (format!("n{index}"), ["h100", "t4"][index % 2]);
        cluster.put_node(&name, Some(GpuNode { model, gpus: 1, ..GpuNode::default() }));
        cluster.put_slice(&name, Some(GpuSlice { class, reach: Reach::Node(name.clone()), devices }));
    }
    cluster
}

fn gpus(count: Amount) -> [(Resource, Amount); 1] {
    [(Resource::of_class("gpu"), count)]
}

fn sharing(claim: &str, pod: GpuPod) -> GpuPod {
    GpuPod { shared_claim: Some(claim.into()), ..pod }
}

fn is_bind(step: &Step) -> bool {
    matches!(step.verb, Verb::Bind { .. })
}

fn is_reserve(step: &Step) -> bool {
    matches!(&step.verb, Verb::Claim(it) if matches!(it.change, ClaimChange::Reserve { .. }))
}

impl Cluster {
    /// As pool/index.
    fn devices_of(&self, group: &str) -> Vec<String> {
        let claims = self.state.members(group).flat_map(|(uid, pod)| pod.claims(uid));
        let picks = claims.flat_map(|claim| self.state.picks(&claim));
        picks.map(|it| format!("{}/{}", it.device.pool, it.device.name)).collect()
    }

    fn used_of(&self, queue: &str, class: &str) -> Amount {
        self.engine.queue(queue).unwrap().overall.used.get(&Resource::of_class(class))
    }
}

#[test]
fn a_gang_gets_its_exact_counts_or_nothing() {
    let mut cluster = cluster(&[("gpu", 3), ("gpu", 3)]);
    cluster.gang("three", 3, devices("gpu", 2));
    cluster.gang("two", 2, devices("gpu", 2));
    assert_eq!(cluster.devices_of("three"), [""; 0]);
    assert_eq!(cluster.devices_of("two"), ["n0/0", "n0/1", "n1/0", "n1/1"]);
}

#[test]
fn a_claim_for_all_devices_waits_until_all_of_a_node_are_free() {
    let mut cluster = cluster(&[("gpu", 3)]);
    let one = cluster.gang("one", 1, devices("gpu", 1));
    cluster.gang("all", 1, devices("gpu", 0));
    assert_eq!(cluster.rejections("all"), [(Rejection::Devices, 1)]);
    cluster.finish(&one);
    assert_eq!((cluster.devices_of("all").len(), cluster.used_of("default", "gpu")), (3, 3));
}

#[test]
fn the_first_available_choice_is_taken_unless_it_lacks_devices_or_quota() {
    let mut cluster = cluster(&[("gpu", 2)]);
    cluster.put_slice("old", Some(GpuSlice { class: "oldgpu", reach: Reach::Node("n0".into()), devices: 2 }));
    cluster.put_queue("poor", queue(&gpus(0), &[]));
    let pod = claiming(first_of(&[("gpu", 2), ("oldgpu", 1)]));
    cluster.gang_in("poor", "poor", 1, pod.clone());
    cluster.gang("g", 2, pod);
    assert_eq!(cluster.devices_of("poor"), ["old/0"]);
    assert_eq!(cluster.devices_of("g"), ["n0/0", "n0/1", "old/1"]);
}

#[test]
fn matched_devices_have_one_value_of_the_attribute() {
    let mut cluster = cluster(&[("gpu", 5)]);
    cluster.gang("one", 1, devices("gpu", 1));
    cluster.gang("pair", 1, claiming(on_one_numa_node("gpu", 2)));
    cluster.gang("odd", 1, claiming(on_one_numa_node("gpu", 2)));
    assert_eq!(cluster.devices_of("pair"), ["n0/2", "n0/3"]);
    assert_eq!(cluster.rejections("odd"), [(Rejection::Devices, 1)]);
}

#[test]
fn a_shared_claim_counts_once_and_brings_its_pods_together() {
    let mut cluster = cluster(&[("gpu", 2), ("gpu", 2)]);
    cluster.put_queue("q", queue(&gpus(2), &[]));
    cluster.put_shared_claim("s", first_of(&[("gpu", 2)]));
    let pods = cluster.gang_in("q", "g", 3, sharing("s", plain(0)));
    assert_eq!((cluster.nodes_of("g"), cluster.used_of("q", "gpu")), (vec!["n0"; 3], 2));
    cluster.finish(&pods[..2]);
    assert_eq!(cluster.used_of("q", "gpu"), 2);
    cluster.finish(&pods[2..]);
    assert_eq!(cluster.used_of("q", "gpu"), 0);
}

#[test]
fn a_shared_claim_counts_once_across_pools_and_child_queues() {
    let mut cluster = cluster(&[("gpu", 0), ("gpu", 0)]);
    cluster.put_slice("net", Some(GpuSlice { class: "link", reach: Reach::All, devices: 1 }));
    cluster.put_queue("org", queue(&[(Resource::of_class("link"), 1), (in_pool(gpu(), "t4"), 1)], &[]));
    for name in ["a", "b"] {
        cluster.put_queue(name, QueueSpec { parent: Some("org".into()), ..QueueSpec::default() });
    }
    cluster.put_shared_claim("s", first_of(&[("link", 1)]));
    cluster.submit("a", "a", 2, sharing("s", plain(1)));
    cluster.settle();
    cluster.submit("b", "b", 1, sharing("s", plain(0)));
    cluster.settle();
    assert_eq!(cluster.live(["a", "b"]), [2, 1]);
    assert_eq!(["a", "b", "org"].map(|queue| cluster.used_of(queue, "link")), [1; 3]);
}

#[test]
fn a_network_device_serves_one_claim_on_a_node_that_reaches_it() {
    let mut cluster = cluster(&[("gpu", 0); 4]);
    cluster.put_slice("net", Some(GpuSlice { class: "link", reach: Reach::Model("t4"), devices: 2 }));
    cluster.gang("three", 3, devices("link", 1));
    cluster.gang("two", 2, GpuPod { gpus: 1, ..devices("link", 1) });
    assert_eq!((cluster.live(["three"]), cluster.nodes_of("two")), ([0], vec!["n1", "n3"]));
}

#[test]
fn quota_counts_devices_by_class() {
    let mut cluster = cluster(&[("gpu", 8), ("oldgpu", 8)]);
    cluster.put_queue("q", queue(&gpus(3), &[]));
    cluster.gang_in("q", "first", 2, devices("gpu", 1));
    cluster.gang_in("q", "second", 2, devices("gpu", 1));
    cluster.gang_in("q", "old", 4, devices("oldgpu", 2));
    assert!(matches!(cluster.blocker("second"), Blocker::Quota { needed: 2, used: 2, quota: 3, .. }));
    assert_eq!(cluster.live(["first", "old"]), [2, 4]);
}

#[test]
fn a_lost_members_device_is_held() {
    let mut cluster = cluster(&[("gpu", 2)]);
    let pods = cluster.gang("g", 2, devices("gpu", 1));
    cluster.gang("thief", 1, devices("gpu", 1));
    cluster.end(&pods[..1], PodPhase::Failed);
    cluster.create("g", devices("gpu", 1));
    cluster.wait(1);
    assert_eq!(cluster.live(["g", "thief"]), [2, 0]);
}

fn reclaim_while_the_victims_claim_lingers(restarts: bool) {
    let mut cluster = cluster(&[("gpu", 2)]);
    cluster.put_queue("owed", queue(&[], &gpus(2)));
    cluster.put_queue("spare", queue(&[], &gpus(0)));
    cluster.gang_in("spare", "older", 1, devices("gpu", 1));
    cluster.gang_in("spare", "younger", 1, devices("gpu", 1));
    cluster.gang_in("owed", "g", 1, devices("gpu", 1));
    assert_eq!(cluster.evicted(), ["younger"]);

    cluster.controller_is_down = true;
    cluster.reap();
    if restarts {
        cluster.restart();
    }
    cluster.wait(20);
    assert_eq!((cluster.evicted(), cluster.blocker("g")), (vec![], Blocker::Preempting));
    cluster.controller_is_down = false;
    cluster.wait(1);
    assert_eq!(cluster.live(["g", "older"]), [1, 1]);
}

#[test]
fn reclaim_by_class_evicts_no_more_while_the_victims_claim_is_allocated() {
    reclaim_while_the_victims_claim_lingers(false);
}

#[test]
fn a_restart_evicts_no_more_while_the_victims_claim_is_allocated() {
    reclaim_while_the_victims_claim_lingers(true);
}

#[test]
fn small_claims_do_not_starve_a_large_one() {
    let mut cluster = cluster(&[("gpu", 3)]);
    let small = Vec::from_iter((0..3).map(|it| cluster.gang(&format!("s{it}"), 1, devices("gpu", 1))));
    cluster.gang("big", 1, devices("gpu", 3));
    cluster.gang("later", 1, devices("gpu", 1));
    small.iter().for_each(|pods| cluster.finish(pods));
    assert_eq!(cluster.live(["big", "later"]), [1, 0]);
}

#[test]
fn a_refused_bind_gives_the_devices_back() {
    let mut cluster = cluster(&[("gpu", 2)]);
    cluster.gang("g", 2, GpuPod { refused: true, ..devices("gpu", 1) });
    assert!(matches!(cluster.blocker("g"), Blocker::BindRefused { .. }));
    cluster.gang("next", 2, devices("gpu", 1));
    assert_eq!((cluster.devices_of("g").len(), cluster.live(["next"])), (0, [2]));
}

#[test]
fn a_restart_between_allocation_and_bind_keeps_the_devices() {
    let mut cluster = cluster(&[("gpu", 2), ("gpu", 2)]);
    cluster.submit("default", "g", 3, devices("gpu", 1));
    cluster.run_until(is_bind).unwrap();
    let allocated = cluster.devices_of("g");
    cluster.restart();
    cluster.wait(1);
    assert_eq!((allocated.len(), cluster.live(["g"])), (3, [3]));
    assert_eq!(cluster.devices_of("g"), allocated);
}

#[test]
fn a_device_goes_to_nobody_else_while_a_write_may_yet_allocate_it() {
    for lands in [true, false] {
        let mut cluster = cluster(&[("gpu", 2)]);
        let pods = cluster.submit("default", "g", 2, devices("gpu", 1));
        let slow = cluster.run_until(is_reserve).unwrap();
        pods.into_iter().filter(|uid| *uid != slow.pod.uid.0).for_each(|uid| cluster.remove_pod(uid));
        cluster.submit("default", "next", 1, devices("gpu", 2));
        cluster.settle();
        if lands {
            cluster.execute(&slow);
        }
        cluster.wait(if lands { 2 } else { 35 });
        assert_eq!(cluster.live(["next"]), [1]);
    }
}

#[test]
fn a_device_that_another_scheduler_takes_first_is_given_up() {
    let mut cluster = cluster(&[("gpu", 2)]);
    cluster.controller_is_down = true;
    cluster.submit("default", "g", 1, devices("gpu", 1));
    let protect = cluster.run_until(|_| true).unwrap();
    let device = cluster.engine.charges()[0].devices[0].clone();
    let picks = vec![Pick { request: "gpu".into(), class: "gpu".into(), device }];
    let allocation = Some(Shared::new(Allocation { picks, reach: None }));
    cluster.put_claim("theirs", Some(DeviceClaim { allocation, ..DeviceClaim::default() }));
    let outcome = cluster.execute(&protect);
    cluster.engine.report(protect.ticket, outcome, cluster.now());
    cluster.wait(2);
    assert_eq!((cluster.live(["g"]), cluster.devices_of("g")), ([1], vec!["n0/1".into()]));
}

#[test]
fn a_failing_selector_stops_only_its_group_and_shows_the_error() {
    let mut cluster = cluster(&[("gpu", 2)]);
    let mut ask = first_of(&[("gpu", 1)]);
    let test = DeviceTest { source: "bad".into(), run: Arc::new(|_| Err("no such key".into())) };
    ask.requests[0][0].tests.push(test);
    cluster.submit("default", "bad", 1, claiming(ask));
    cluster.settle();
    cluster.gang("good", 1, devices("gpu", 1));
    assert_eq!(cluster.rejections("bad"), [(Rejection::DeviceSelector("no such key".into()), 1)]);
    assert_eq!(cluster.live(["good"]), [1]);
}
