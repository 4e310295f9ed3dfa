//! Guarantees in pools.

use super::*;

/// `own` is also guaranteed 16 in the pool of h100s, and runs one GPU outside it.
fn with_a_pool() -> Scenario {
    let mut cluster = cluster(&["h100", "h100", "t4"]);
    cluster.put_queue("own", TestQueue::limited(&[], &[(None, gpu(), 16), (Some("h100"), gpu(), 16)]));
    start(&mut cluster, "own", 1, on("t4", member("cheap", 1)));
    cluster
}

#[test]
fn one_gpu_elsewhere_does_not_void_a_pools_guarantee() {
    let mut cluster = with_a_pool();
    start(&mut cluster, "bor", 2, on("h100", member("v", 8)));
    start(&mut cluster, "own", 2, on("h100", member("a", 8)));
    assert_eq!(cluster.evicted(), ["v", "v"]);
    cluster.reap();
    assert_eq!(cluster.live(["a", "cheap"]), [2, 1]);
}

#[test]
fn a_pools_guarantee_evicts_a_gang_that_also_leaves_room_outside_the_pool() {
    for models in [["h100", "t4"], ["t4", "h100"]] {
        let mut cluster = cluster(&models);
        cluster.put_queue("own", TestQueue::limited(&[], &[(Some("h100"), gpu(), 8)]));
        start(&mut cluster, "bor", 1, on("t4", member("other", 4)));
        cluster.submit(TestSpec::in_queue("bor", 2), vec![member("v", 8), member("v", 4)]);
        start(&mut cluster, "own", 1, member("a", 4));
        assert_eq!(cluster.evicted(), ["v", "v"]);
        cluster.reap();
        assert_eq!(cluster.live(["a", "other"]), [1, 1]);
    }
}

#[test]
fn a_gang_within_its_pools_guarantee_is_safe_and_the_gpu_elsewhere_is_what_is_borrowed() {
    let mut cluster = with_a_pool();
    start(&mut cluster, "own", 2, on("h100", member("a", 8)));
    cluster.put_queue("other", TestQueue::owed(9));
    start(&mut cluster, "other", 1, on("h100", member("b", 1)));
    assert_eq!(cluster.evicted(), [""; 0]);
    start(&mut cluster, "other", 1, on("t4", member("c", 8)));
    assert_eq!(cluster.evicted(), ["cheap"]);
}

#[test]
fn a_borrower_whose_nodes_keep_going_to_a_pools_guarantee_reserves_outside_the_pool() {
    let mut cluster = cluster(&["h100", "t4"]);
    cluster.put_queue("own", TestQueue::limited(&[], &[(Some("h100"), gpu(), 8)]));
    start(&mut cluster, "bor", 4, on("t4", member("many", 2)));
    let first = start(&mut cluster, "own", 1, member("a1", 1));
    start(&mut cluster, "bor", 1, member("large", 8));
    start(&mut cluster, "own", 1, member("a2", 1));
    cluster.finish(&first);
    assert_eq!(cluster.reserved("large").unwrap(), ["n1"]);

    start(&mut cluster, "own", 1, member("a3", 1));
    assert_eq!(cluster.live(["a2", "a3"]), [1, 1]);
    assert_eq!(cluster.reserved("large").unwrap(), ["n2"]);
}

#[test]
fn plans_are_compared_across_pools() {
    for (guarded, evicted) in [("first", "second"), ("second", "first")] {
        let mut cluster = cluster(&["h100", "t4"]);
        cluster
            .put_queue("own", TestQueue::limited(&[], &[(Some("h100"), gpu(), 8), (Some("t4"), gpu(), 8)]));
        start(&mut cluster, "bor", 1, on("h100", member("first", 8)));
        start(&mut cluster, "bor", 1, on("t4", member("second", 8)));
        cluster.put_budget(guarded, 0);
        start(&mut cluster, "own", 1, member("a", 8));
        assert_eq!(cluster.evicted(), [evicted]);
    }
}

#[test]
fn guarantees_of_pools_that_overlap_cost_one_eviction_at_most_and_get_a_warning() {
    let mut cluster = cluster(&["h100"]);
    let in_zone = Selector(vec![Requirement { key: "zone".into(), test: Test::In(vec!["0".into()]) }]);
    for (queue, pool) in
        [("own", of_model("h100")), ("bor", in_zone)].map(|(queue, it)| (queue, Shared::new(it)))
    {
        let guaranteed =
            vec![(Meter::overall(&gpu()), 0), (Meter { pool: Some(pool.clone()), resource: gpu() }, 8)];
        let spec = QueueSpec {
            guaranteed,
            pools: vec![("p".into(), pool)],
            reclaimable: true,
            ..QueueSpec::default()
        };
        cluster.put(Fact::Queue(queue.into(), Some(spec)));
    }
    start(&mut cluster, "bor", 1, member("first", 8));
    start(&mut cluster, "own", 1, member("second", 8));
    cluster.wait(600);
    assert_eq!(cluster.live(["first", "second"]), [1, 0]);
    let warnings = cluster.engine.view().queue("own").unwrap().warnings;
    assert!(
        warnings.iter().any(|it| matches!(it, Warning::OverPromised { promised: 16, available: 8, .. })),
        "{warnings:?}"
    );
}

#[test]
fn a_pod_in_two_of_its_queues_pools_does_not_cover_one_that_is_in_neither() {
    let mut cluster = cluster(&["h100", "t4"]);
    cluster.edit_node("n2", |node| node.zone = 1);
    let in_zone = Selector(vec![Requirement { key: "zone".into(), test: Test::In(vec!["0".into()]) }]);
    let pools = [("model", of_model("h100")), ("zone", in_zone)]
        .map(|(name, it)| (Name::from(name), Shared::new(it)));
    let in_pools = pools.iter().map(|(_, pool)| (Meter { pool: Some(pool.clone()), resource: gpu() }, 16));
    let guaranteed = in_pools.chain([(Meter::overall(&gpu()), 8)]).collect();
    cluster.put(Fact::Queue(
        "own".into(),
        Some(QueueSpec { guaranteed, pools: pools.into(), ..QueueSpec::default() }),
    ));
    start(&mut cluster, "bor", 1, on("t4", member("v", 8)));
    start(&mut cluster, "own", 2, member("a", 8));
    cluster.wait(60);
    assert_eq!(cluster.live(["v", "a"]), [1, 0]);
}

#[test]
fn a_pools_guarantee_gets_past_a_borrowers_reservation_in_that_pool_and_in_no_other() {
    for (model, is_passed) in [("h100", true), ("t4", false)] {
        let mut cluster = cluster(&[model, "h100"]);
        cluster.put_queue("own", TestQueue::limited(&[], &[(Some("h100"), gpu(), 1)]));
        cluster.put_queue("lab", Some(TestQueue::default()));
        start(&mut cluster, "lab", 1, on(model, member("half", 4)));
        start(&mut cluster, "bor", 1, on("h100", member("v", 8)));
        start(&mut cluster, "lab", 1, on(model, member("whole", 8)));
        start(&mut cluster, "own", 1, member("a", 1));
        assert_eq!((cluster.live(["a"]) == [1], cluster.evicted().is_empty()), (is_passed, is_passed));
    }
}

#[test]
fn a_pools_guarantee_evicts_a_borrower_outside_the_pool_whose_anti_affinity_closes_it() {
    let mut cluster = cluster(&["h100", "t4"]);
    cluster.put_queue("own", TestQueue::limited(&[], &[(Some("h100"), gpu(), 8)]));
    cluster.put_queue("bor", Some(TestQueue { reclaimable: true, ..TestQueue::default() }));
    start(&mut cluster, "bor", 1, on("t4", repelling(member("v", 8))));
    start(&mut cluster, "own", 1, on("h100", worker(member("a", 8))));
    assert_eq!(cluster.evicted(), ["v"]);
}

#[test]
fn a_pools_guarantee_gets_past_a_reservation_elsewhere_whose_anti_affinity_closes_the_pool() {
    let mut cluster = cluster(&["h100", "t4"]);
    cluster.put_queue("own", TestQueue::limited(&[], &[(Some("h100"), gpu(), 8)]));
    start(&mut cluster, "bor", 1, on("t4", member("half", 4)));
    start(&mut cluster, "bor", 1, on("t4", repelling(member("whole", 8))));
    start(&mut cluster, "own", 1, worker(member("a", 8)));
    assert_eq!(cluster.live(["a"]), [1]);
}

#[test]
fn a_gang_is_no_borrower_by_the_members_that_it_is_still_to_get() {
    let mut cluster = cluster(&["h100", "t4"]);
    let limits = TestQueue::limited(&[], &[(None, gpu(), 8), (Some("h100"), gpu(), 8)]);
    cluster.put_queue("growing", limits.map(|it| TestQueue { reclaimable: true, ..it }));
    start(&mut cluster, "bor", 1, on("h100", member("v", 8)));
    start(&mut cluster, "growing", 1, on("t4", member("g", 8)));
    cluster.add(on("h100", member("g", 8)));
    cluster.wait(2);
    start(&mut cluster, "own", 1, on("t4", member("a", 8)));
    assert_eq!(cluster.evicted(), ["v"]);
}

#[test]
fn a_pools_guarantee_of_devices_stands_beside_a_smaller_overall_one() {
    let (mut cluster, class) = (cluster(&["h100", "t4", "h100"]), Resource::of_class("gpu"));
    for node in ["n1", "n2", "n3"] {
        cluster
            .put_slice(node, Some(TestSlice { class: "gpu", reach: Reach::Node(node.into()), devices: 2 }));
    }
    let under_org = |queue: Option<TestQueue>| queue.map(|it| TestQueue { parent: Some("org"), ..it });
    cluster.put_queue("org", TestQueue::limited(&[(None, class.clone(), 6)], &[]));
    cluster.put_queue(
        "own",
        under_org(TestQueue::limited(&[], &[(None, class.clone(), 1), (Some("t4"), class.clone(), 3)])),
    );
    cluster.put_queue("bor", under_org(TestQueue::limited(&[], &[(None, class, 0)])));
    let pod = |group| TestPod { device_claims: vec![first_of(&[("gpu", 2)])], ..member(group, 0) };
    start(&mut cluster, "bor", 1, on("h100", pod("small")));
    start(&mut cluster, "bor", 2, pod("v"));
    start(&mut cluster, "own", 1, pod("a"));
    assert_eq!(cluster.evicted(), ["v", "v"]);
}
