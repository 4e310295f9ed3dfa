use super::*;

#[test]
fn small_pods_do_not_split_the_only_large_hole() {
    let mut cluster = Scenario::new(&[("x1", 2), ("x2", 1), ("x3", 1)]);
    cluster.gang("a", 2, 1);
    cluster.gang("b", 1, 2);
    assert_eq!([cluster.nodes_of("a"), cluster.nodes_of("b")], [vec!["x2", "x3"], vec!["x1"]]);
}

#[test]
fn scattered_gpus_are_reported_and_nothing_is_evicted_for_them() {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8), ("n3", 8)]);
    for (node, gpus) in [("n1", 7), ("n2", 6), ("n3", 7)] {
        cluster.add(TestPod { node: Some(node.into()), gpus, ..TestPod::default() });
    }
    cluster.gang("a", 1, 4);
    let lack = &cluster.shortage("a").census.lacking[0];
    assert_eq!((lack.nodes, lack.most_free, lack.total_free), (3, 2, 4));
    assert!(cluster.pods().all(|pod| !pod.terminating));
}

#[test]
fn pods_without_gpus_use_gpu_nodes_last_and_then_the_busiest() {
    let mut cluster = Scenario::new(&[("idle", 8), ("busy", 8)]);
    cluster.put_node("cpu", Some(TestNode { cpus: 2000, ..TestNode::with_gpus(0) }));
    cluster.add(TestPod { node: Some("busy".into()), gpus: 8, ..TestPod::default() });
    cluster.submit(TestSpec::of(4), vec![TestPod { cpus: 600, ..member("g", 0) }; 4]);
    assert_eq!(cluster.nodes_of("g"), ["cpu", "cpu", "cpu", "busy"]);
}

#[test]
fn a_pod_does_not_take_the_cpus_that_free_gpus_need_unless_it_must() {
    let mut cluster = Scenario::new(&[]);
    cluster.put_node("lean", Some(TestNode { cpus: 16, ..TestNode::with_gpus(4) }));
    cluster.put_node("rich", Some(TestNode { cpus: 40, ..TestNode::with_gpus(8) }));
    let hungry = |name| vec![TestPod { cpus: 16, ..member(name, 1) }];
    ["a", "b", "c"].into_iter().for_each(|name| _ = cluster.submit(TestSpec::of(1), hungry(name)));
    assert_eq!(["a", "b", "c"].map(|name| cluster.nodes_of(name).concat()), ["rich", "rich", "lean"]);
}

#[test]
fn preferences_come_before_packing_and_never_keep_a_pod_waiting() {
    let mut cluster = Scenario::new(&[("plain", 4)]);
    cluster.put_node("disliked", Some(TestNode { disliked: true, ..TestNode::with_gpus(2) }));
    cluster.put_node("liked", Some(TestNode { zone: 1, ..TestNode::with_gpus(6) }));
    cluster.submit(TestSpec::of(6), vec![TestPod { likes_zone: Some(1), ..member("g", 2) }; 6]);
    assert_eq!(cluster.nodes_of("g"), ["liked", "liked", "liked", "plain", "plain", "disliked"]);
}
