use super::*;

#[test]
fn small_pods_do_not_split_the_only_large_hole() {
    let mut sim = Sim::new(&[("x1", 2), ("x2", 1), ("x3", 1)]);
    sim.gang("a", 2, 1);
    sim.gang("b", 1, 2);
    assert_eq!([sim.nodes_of("a"), sim.nodes_of("b")], [vec!["x2", "x3"], vec!["x1"]]);
}

#[test]
fn scattered_gpus_are_reported_and_nothing_is_evicted_for_them() {
    let mut sim = Sim::new(&[("n1", 8), ("n2", 8), ("n3", 8)]);
    for (node, gpus) in [("n1", 7), ("n2", 6), ("n3", 7)] {
        sim.add(SimPod { node: Some(node.into()), gpus, ..SimPod::default() });
    }
    sim.gang("a", 1, 4);
    let lack = &sim.shortage("a").census.lacking[0];
    assert_eq!((lack.nodes, lack.most_free, lack.total_free), (3, 2, 4));
    assert!(sim.state.pods.values().all(|pod| !pod.terminating));
}

#[test]
fn pods_without_gpus_use_gpu_nodes_last_and_then_the_busiest() {
    let mut sim = Sim::new(&[("idle", 8), ("busy", 8)]);
    sim.put_node("cpu", Some(SimNode { cpus: 2000, ..SimNode::with_gpus(0) }));
    sim.add(SimPod { node: Some("busy".into()), gpus: 8, ..SimPod::default() });
    sim.submit(SimSpec::of(4), vec![SimPod { cpus: 600, ..member("g", 0) }; 4]);
    assert_eq!(sim.nodes_of("g"), ["cpu", "cpu", "cpu", "busy"]);
}

#[test]
fn a_pod_does_not_take_the_cpus_that_free_gpus_need_unless_it_must() {
    let mut sim = Sim::new(&[]);
    sim.put_node("lean", Some(SimNode { cpus: 16, ..SimNode::with_gpus(4) }));
    sim.put_node("rich", Some(SimNode { cpus: 40, ..SimNode::with_gpus(8) }));
    let hungry = |name| vec![SimPod { cpus: 16, ..member(name, 1) }];
    ["a", "b", "c"].into_iter().for_each(|name| _ = sim.submit(SimSpec::of(1), hungry(name)));
    assert_eq!(["a", "b", "c"].map(|name| sim.nodes_of(name).concat()), ["rich", "rich", "lean"]);
}

#[test]
fn preferences_come_before_packing_and_never_keep_a_pod_waiting() {
    let mut sim = Sim::new(&[("plain", 4)]);
    sim.put_node("disliked", Some(SimNode { disliked: true, ..SimNode::with_gpus(2) }));
    sim.put_node("liked", Some(SimNode { zone: 1, ..SimNode::with_gpus(6) }));
    sim.submit(SimSpec::of(6), vec![SimPod { likes_zone: Some(1), ..member("g", 2) }; 6]);
    assert_eq!(sim.nodes_of("g"), ["liked", "liked", "liked", "plain", "plain", "disliked"]);
}
