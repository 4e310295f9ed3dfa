//! A queue gets back what it is guaranteed, whatever state the borrowers are in.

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

fn delete(cluster: &mut Scenario, uid: Uid) {
    let gone_by = cluster.now + cluster.pod(uid).template.grace;
    cluster.edit_pod(uid, |pod| (pod.terminating, pod.gone_by) = (true, Some(gone_by)));
}

fn with_caps(caps: Caps, queue: Option<TestQueue>) -> Option<TestQueue> {
    queue.map(|queue| TestQueue { caps, ..queue })
}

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
fn a_queue_that_names_no_guarantee_gives_back_only_if_it_is_reclaimable() {
    for (reclaimable, evicted) in [(false, 0), (true, 1)] {
        let mut cluster = cluster(&["h100"]);
        cluster.put_queue("default", Some(TestQueue { reclaimable, ..TestQueue::default() }));
        start(&mut cluster, "default", 1, member("v", 8));
        start(&mut cluster, "own", 1, member("a", 8));
        assert_eq!(cluster.evicted().len(), evicted);
        let warnings = cluster.engine.view().queue("default").unwrap().warnings;
        assert_eq!(
            warnings,
            Vec::from_iter((!reclaimable).then(|| Warning::NotReclaimable { resource: gpu() }))
        );
    }
}

#[test]
fn a_reclaimable_queues_pods_without_gpus_do_not_keep_a_guarantee_off_their_node() {
    let mut cluster = cluster(&["h100"]);
    cluster.put_queue("bor", Some(TestQueue { reclaimable: true, ..TestQueue::default() }));
    start(&mut cluster, "bor", 1, TestPod { cpus: 1000, ..member("v", 0) });
    start(&mut cluster, "own", 1, TestPod { cpus: 1, ..member("a", 8) });
    cluster.reap();
    assert_eq!(cluster.live(["a", "v"]), [1, 0]);
}

#[test]
fn a_group_that_is_not_preemptible_cannot_squat_in_a_reclaimable_queue() {
    let mut cluster = cluster(&["h100"]);
    cluster.put_queue("bor", Some(TestQueue { reclaimable: true, ..TestQueue::default() }));
    cluster.submit(TestSpec { protected: true, ..TestSpec::in_queue("bor", 1) }, vec![member("v", 8)]);
    assert!(matches!(cluster.blocker("v"), Blocker::Quota { limit: Limit::Guarantee, quota: 0, .. }));
}

#[test]
fn a_replacement_gets_its_victims_room_although_the_late_members_time_runs_out_meanwhile() {
    for restarts in [false, true] {
        let mut cluster = cluster(&["h100", "h100", "h100"]);
        let spec = TestSpec { roles: vec![("late", 1)], late: (0, 1, 20), ..TestSpec::in_queue("own", 3) };
        let workers = cluster.submit(spec, vec![member("a", 8); 2]);
        start(&mut cluster, "bor", 1, slow(100, member("v", 8)));
        let node = cluster.pod(workers[0]).node.clone().unwrap();
        cluster.put_node(&node, Some(TestNode { cordoned: true, ..TestNode::with_gpus(8) }));
        cluster.remove(&workers[..1]);
        cluster.add(member("a", 8));
        cluster.wait(60);
        assert_eq!(cluster.evicted(), ["v"]);
        if restarts {
            cluster.restart();
        }
        cluster.reap();
        assert_eq!((cluster.live(["a"]), cluster.held_nodes()), ([2], vec![]), "restarts: {restarts}");
    }
}

#[test]
fn a_borrower_that_waiting_owed_work_shuts_out_keeps_no_room_idle() {
    let mut cluster = cluster(&["h100"; 4]);
    let running = [1, 2].map(|n| start(&mut cluster, "own", 1, member(&format!("a{n}"), 8)));
    start(&mut cluster, "bor", 1, member("first", 8));
    start(&mut cluster, "bor", 3, member("huge", 8));
    start(&mut cluster, "bor", 2, member("large", 8));
    assert_eq!((cluster.reserved("huge").is_some(), cluster.reserved("large")), (true, None));

    let next = start(&mut cluster, "own", 1, member("a3", 8));
    cluster.finish(&running[0]);
    start(&mut cluster, "own", 2, member("a4", 8));
    assert_eq!((cluster.reserved("huge"), cluster.reserved("large").is_some()), (None, true));
    assert!(!cluster.is_waiting(next[0]));
}

#[test]
fn a_borrower_whose_nodes_keep_going_to_owed_work_lets_those_behind_it_go() {
    let mut cluster = cluster(&["h100"; 4]);
    cluster.put_queue("other", TestQueue::owed(0));
    cluster.submit(TestSpec::in_queue("bor", 2), vec![member("long", 4); 2]);
    let first = start(&mut cluster, "own", 1, member("a1", 1));
    start(&mut cluster, "bor", 3, member("huge", 8));
    start(&mut cluster, "other", 1, member("next", 8));
    start(&mut cluster, "own", 1, member("a2", 1));
    start(&mut cluster, "own", 1, member("a3", 1));
    cluster.finish(&first);
    assert_eq!(cluster.live(["a2", "a3", "huge", "next"]), [1, 1, 0, 0]);

    start(&mut cluster, "own", 1, member("a4", 1));
    start(&mut cluster, "other", 1, member("last", 8));
    assert_eq!(cluster.live(["a4", "huge", "next", "last"]), [1, 0, 1, 0]);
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
fn an_owed_group_does_not_count_on_the_victims_of_a_claimant_that_it_displaces() {
    let mut cluster = cluster(&["h100"]);
    cluster.put_queue("bor", TestQueue::owed(0).map(|queue| TestQueue { preempts: true, ..queue }));
    start(&mut cluster, "bor", 1, member("v", 8));
    cluster.submit(TestSpec::in_queue("bor", 1), vec![TestPod { priority: 9, ..member("urgent", 8) }]);
    cluster.submit(TestSpec::in_queue("own", 1), vec![member("a", 8)]);
    cluster.wait(3);
    assert_eq!(cluster.evicted(), ["v"]);
    cluster.reap();
    assert_eq!(cluster.live(["a", "urgent"]), [1, 0]);
}

#[test]
fn a_borrowers_min_resources_do_not_keep_an_owed_group_from_idle_nodes() {
    let mut cluster = cluster(&["h100"; 2]);
    for (queue, name, min_gpus) in [("bor", "v", 16), ("bor", "w", 2), ("own", "a", 2)] {
        cluster.submit(TestSpec { min_gpus, ..TestSpec::in_queue(queue, 1) }, vec![member(name, 0)]);
    }
    assert_eq!(cluster.live(["v", "w", "a"]), [1, 0, 1]);
}

#[test]
fn a_gang_that_loses_a_node_reclaims_another_at_once() {
    let losses: [fn(&mut TestNode); 2] = [|node| node.cordoned = true, |node| node.gpus = 7];
    for (loss, is_replaced_first) in losses.into_iter().flat_map(|loss| [(loss, false), (loss, true)]) {
        let mut cluster = cluster(&["h100"; 3]);
        let pods = start(&mut cluster, "own", 2, member("a", 8));
        start(&mut cluster, "bor", 1, member("v", 8));
        let node = cluster.nodes_of("a").remove(0);
        cluster.edit_node(&node, loss);
        cluster.remove(&pods[..1]);
        if is_replaced_first {
            cluster.add(member("a", 8));
        }
        cluster.wait(2);
        assert_eq!(cluster.evicted(), ["v"]);
        cluster.reap_and_recreate();
        if !is_replaced_first {
            cluster.add(member("a", 8));
        }
        assert_eq!(cluster.live(["a", "v"]), [2, 0]);
    }
}

#[test]
fn members_beyond_a_minimum_reclaim_as_far_as_the_guarantee_goes() {
    let mut cluster = cluster(&["h100"; 3]);
    start(&mut cluster, "own", 1, member("ray", 0));
    ["v1", "v2", "v3"].into_iter().for_each(|name| _ = start(&mut cluster, "bor", 1, member(name, 8)));
    (0..3).for_each(|_| _ = cluster.create(member("ray", 8)));
    cluster.wait(2);
    assert_eq!(cluster.evicted().len(), 2);
    cluster.reap_and_recreate();
    cluster.wait(60);
    assert_eq!((cluster.live(["ray"]), cluster.evicted().len()), ([3], 0));
}

#[test]
fn members_beyond_a_minimum_never_evict_their_own_queues_minimums() {
    let mut cluster = cluster(&["h100"]);
    cluster
        .put_queue("own", Some(TestQueue { preempts: true, guaranteed: Some(16), ..TestQueue::default() }));
    start(&mut cluster, "own", 1, member("low", 8));
    start(&mut cluster, "own", 1, TestPod { priority: 9, ..member("ray", 0) });
    cluster.add(TestPod { priority: 9, ..member("ray", 8) });
    cluster.wait(60);
    assert_eq!(cluster.live(["low", "ray"]), [1, 1]);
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

#[test]
fn held_gpus_are_reclaimed_like_any_others() {
    let mut cluster = cluster(&["h100"; 2]);
    hold_for_late_members(&mut cluster, 2, 8);
    start(&mut cluster, "own", 2, member("a", 8));
    assert_eq!(cluster.live(["a", "driver"]), [2, 0]);
}

#[test]
fn a_gang_whose_eviction_is_refused_keeps_its_holds() {
    let mut cluster = cluster(&["h100"; 2]);
    hold_for_late_members(&mut cluster, 2, 8);
    let driver = cluster.members("driver").next().unwrap().uid;
    cluster.refuse(driver, Some(Refused::Delete));
    start(&mut cluster, "own", 2, member("a", 8));
    assert_eq!((cluster.live(["a", "driver"]), cluster.held_nodes().len()), ([0, 1], 2));
}

#[test]
fn late_members_that_ask_for_nothing_do_not_keep_the_pod_slots() {
    let mut cluster = cluster(&["h100"; 4]);
    cluster.put_queue("bor", TestQueue::limited(&[(None, Resource::Cpu, 1)], &[]));
    hold_for_late_members(&mut cluster, 439, 0);
    start(&mut cluster, "own", 2, member("a", 8));
    assert_eq!(cluster.live(["a", "driver"]), [2, 1]);
}

#[test]
fn a_borrower_whose_extra_pod_waits_for_a_volume_is_still_a_victim() {
    let mut cluster = cluster(&["h100"]);
    start(&mut cluster, "bor", 1, member("v", 8));
    cluster.edit_claim("never", |_| {});
    cluster.add(TestPod { claim: Some("never".into()), ..member("v", 0) });
    assert!(matches!(cluster.blocker("v"), Blocker::Claim { trouble: ClaimTrouble::Awaited, .. }));
    start(&mut cluster, "own", 1, member("a", 8));
    cluster.reap();
    assert_eq!(cluster.live(["a", "v"]), [1, 0]);
}

#[test]
fn a_borrower_that_is_still_preparing_gives_way_with_no_pod_deleted() {
    let mut cluster = cluster(&["h100"]);
    cluster.edit_claim("never", |_| {});
    start(&mut cluster, "bor", 1, TestPod { claim: Some("never".into()), ..member("v", 8) });
    start(&mut cluster, "own", 1, member("a", 8));
    assert_eq!((cluster.live(["a"]), cluster.evicted().len()), ([1], 0));
}

#[test]
fn a_pod_that_takes_a_year_to_leave_is_not_waited_for_while_another_borrower_could_go() {
    for (grace, evicted) in [(YEAR, vec!["lingers", "other"]), (60, vec!["lingers"])] {
        let mut cluster = cluster(&["h100"; 2]);
        let pods = start(&mut cluster, "bor", 1, slow(grace, member("lingers", 8)));
        start(&mut cluster, "bor", 1, member("other", 8));
        delete(&mut cluster, pods[0]);
        start(&mut cluster, "own", 1, member("a", 8));
        assert_eq!(cluster.evicted(), evicted);
    }
}

#[test]
fn a_victim_that_leaves_promptly_goes_before_one_that_would_lose_less() {
    let mut cluster = cluster(&["h100"; 2]);
    start(&mut cluster, "bor", 1, member("old", 8));
    cluster.wait(3600);
    start(&mut cluster, "bor", 1, slow(3600, member("young", 8)));
    start(&mut cluster, "own", 1, member("a", 8));
    assert_eq!(cluster.evicted(), ["old"]);
}

#[test]
fn a_queue_caps_the_grace_period_of_a_victim_and_of_a_pod_that_its_tenant_has_deleted() {
    for is_deleted in [false, true] {
        let mut cluster = cluster(&["h100"]);
        cluster.put_queue(
            "bor",
            with_caps(Caps { grace: Some(Duration::from_secs(10)), ..Caps::default() }, TestQueue::owed(0)),
        );
        let pod = start(&mut cluster, "bor", 1, slow(YEAR, member("v", 8)))[0];
        if is_deleted {
            delete(&mut cluster, pod);
            cluster.wait(60);
            assert!(
                cluster.pod(pod).gone_by.unwrap().since(cluster.now).as_secs() > 3600,
                "nobody needs its room"
            );
        }
        start(&mut cluster, "own", 1, member("a", 8));
        assert_eq!(cluster.pod(pod).gone_by.unwrap().since(cluster.now).as_secs(), 9);
    }
}

#[test]
fn one_queues_claimants_do_not_use_up_anothers_turn() {
    let mut cluster = cluster(&["t4"; 9]);
    cluster.put_node("big", Some(TestNode::with_gpus(8)));
    cluster.put_queue("busy", TestQueue::owed(72));
    (0..72).for_each(|index| {
        _ = cluster
            .submit(TestSpec::in_queue("bor", 1), vec![slow(YEAR, on("t4", member(&format!("v{index}"), 1)))])
    });
    start(&mut cluster, "bor", 1, on("h100", member("v", 8)));
    for name in (0..66).map(|index| format!("tiny{index}")) {
        cluster.put_group(&name, Some(TestSpec::in_queue("busy", 1)));
        cluster.create(on("t4", member(&name, 1)));
    }
    cluster.wait(2);
    assert_eq!(cluster.evicted().len(), 64);
    start(&mut cluster, "own", 1, on("h100", member("a", 8)));
    assert_eq!(cluster.live(["v"]), [0]);
}

#[test]
fn groups_that_can_never_fit_do_not_keep_their_queue_from_reclaiming() {
    let mut cluster = cluster(&["h100"]);
    start(&mut cluster, "bor", 1, member("v", 8));
    for index in 0..300 {
        cluster.put_group(&format!("never{index}"), Some(TestSpec::in_queue("own", 1)));
        cluster.create(TestPod { cpus: index, ..member(&format!("never{index}"), 9) });
    }
    start(&mut cluster, "own", 1, member("a", 8));
    cluster.reap();
    assert_eq!(cluster.live(["a"]), [1]);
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

/// Nodes of 8 GPUs, and a queue `default` that preempts by priority up to this cap.
fn preempting(cap: Option<i32>) -> Scenario {
    let mut cluster = cluster(&["h100"]);
    let caps = Caps { priority: cap, ..Caps::default() };
    cluster.put_queue("default", Some(TestQueue { preempts: true, caps, ..TestQueue::default() }));
    cluster
}

fn of_priority(priority: i32, pod: TestPod) -> TestPod {
    TestPod { priority, ..pod }
}

#[test]
fn a_launcher_that_names_no_class_does_not_lower_its_groups_priority() {
    let mut cluster = preempting(None);
    cluster.submit(TestSpec::of(2), vec![member("set", 0), of_priority(1000, member("set", 8))]);
    start(&mut cluster, "default", 1, of_priority(1, member("low", 8)));
    assert_eq!(cluster.live(["set"]), [2]);
    start(&mut cluster, "default", 1, of_priority(1001, member("high", 8)));
    assert_eq!(cluster.live(["set"]), [0]);
}

#[test]
fn a_system_class_counts_only_if_the_pods_have_it() {
    const CRITICAL: i32 = 2_000_001_000;
    for (of_pods, evicted) in [(0, 0), (CRITICAL, 1)] {
        let mut cluster = preempting(None);
        cluster.put_priority_class("system-node-critical", Some(CRITICAL));
        start(&mut cluster, "default", 1, of_priority(1000, member("v", 8)));
        let spec = TestSpec { priority_class: Some("system-node-critical"), ..TestSpec::of(1) };
        cluster.submit(spec, vec![of_priority(of_pods, member("a", 8))]);
        cluster.wait(2);
        assert_eq!(cluster.evicted().len(), evicted);
    }
}

#[test]
fn a_priority_above_the_queues_cap_counts_as_the_cap() {
    for (cap, evicted) in [(1000, 0), (1001, 1)] {
        let mut cluster = preempting(Some(cap));
        start(&mut cluster, "default", 1, of_priority(1000, member("v", 8)));
        start(&mut cluster, "default", 1, of_priority(9000, member("a", 8)));
        assert_eq!(cluster.evicted().len(), evicted);
    }
}

#[test]
fn a_queue_caps_how_long_room_is_held() {
    let mut cluster = cluster(&["h100"; 3]);
    cluster.put_queue(
        "bor",
        with_caps(Caps { hold: Some(Duration::from_secs(60)), ..Caps::default() }, TestQueue::owed(0)),
    );
    hold_for_late_members(&mut cluster, 1, 8);
    let pods =
        cluster.submit(TestSpec { hold: YEAR, ..TestSpec::in_queue("bor", 2) }, vec![member("g", 8); 2]);
    cluster.remove(&pods[..1]);
    cluster.wait(59);
    assert_eq!(cluster.held_nodes().len(), 2);
    cluster.wait(2);
    assert_eq!(cluster.held_nodes().len(), 0);
}

#[test]
fn a_guarantee_shrinks_with_its_quota_and_the_queue_goes_on() {
    let mut cluster = cluster(&["h100"; 2]);
    cluster.put_queue("own", Some(TestQueue { gpus: Some(8), guaranteed: Some(16), ..TestQueue::default() }));
    start(&mut cluster, "own", 1, member("a", 8));
    let queue = cluster.engine.view().queue("own").unwrap();
    assert_eq!((cluster.live(["a"]), queue.state), ([1], &QueueState::Open));
    assert_eq!(queue.warnings, [Warning::AboveQuota { pool: None, resource: gpu(), written: 16, quota: 8 }]);
}

#[test]
fn a_queue_that_is_probably_wrong_gets_a_warning_until_it_is_right() {
    let typo = Resource::named("nvidia.com/gpus");
    let over = |promised, available, bound| Warning::OverPromised {
        pool: None,
        resource: gpu(),
        promised,
        available,
        bound,
    };
    for (queue, warning) in [
        (
            TestQueue::limited(&[(None, typo.clone(), 8)], &[]),
            Warning::UnknownResource { resource: typo, nearest: Some(gpu()) },
        ),
        (TestQueue::limited(&[(Some("b200"), gpu(), 8)], &[]), Warning::EmptyPool { pool: "b200".into() }),
        (TestQueue::owed(17), over(33, 32, PromiseBound::Nodes)),
        (
            TestQueue::owed(17).map(|it| TestQueue { parent: Some("own"), ..it }),
            over(17, 16, PromiseBound::Parent("own".into())),
        ),
    ] {
        let mut cluster = cluster(&["h100"; 4]);
        cluster.put_queue("q", queue);
        cluster.wait(2);
        assert_eq!(cluster.engine.view().queue("q").unwrap().warnings, [warning]);
        cluster.put_queue("q", TestQueue::owed(16));
        cluster.wait(2);
        assert_eq!(cluster.engine.view().queue("q").unwrap().warnings, []);
    }
}

#[test]
fn further_members_start_as_their_room_comes_and_the_rest_of_it_is_kept() {
    let mut cluster = cluster(&["h100"; 2]);
    start(&mut cluster, "own", 1, member("ray", 0));
    let whole = start(&mut cluster, "bor", 1, member("v1", 8));
    let halves = start(&mut cluster, "bor", 2, member("v2", 4));
    (0..2).for_each(|_| _ = cluster.create(member("ray", 8)));
    cluster.wait(2);
    cluster.gang_in("bor", "thief", 1, 1);
    cluster.remove(&[whole[0], halves[0]]);
    cluster.wait(5);
    assert_eq!(cluster.live(["ray", "thief"]), [2, 0]);
    cluster.remove(&halves[1..]);
    assert_eq!(cluster.live(["ray", "thief"]), [3, 0]);
}

#[test]
fn the_engine_rests_while_a_claimants_first_further_member_waits_for_its_volume() {
    let mut cluster = cluster(&["h100"; 2]);
    start(&mut cluster, "own", 1, member("ray", 0));
    let victims = ["v1", "v2"].map(|name| start(&mut cluster, "bor", 1, member(name, 8))[0]);
    for claim in ["first", "second"] {
        cluster.edit_claim(claim, |_| {});
        cluster.create(TestPod { claim: Some(claim.into()), ..member("ray", 8) });
    }
    cluster.wait(2);
    cluster.remove(&victims[..1]);
    assert!(matches!(cluster.blocker("ray"), Blocker::Claim { trouble: ClaimTrouble::Awaited, .. }));
    assert!(cluster.engine.deadline() > Some(cluster.now));
}

#[test]
fn a_borrower_is_a_victim_while_a_further_member_is_being_bound() {
    let mut cluster = cluster(&["h100"]);
    start(&mut cluster, "bor", 1, member("v", 8));
    cluster.gang_in("own", "a", 1, 8);
    let extra = cluster.create(member("v", 0));
    let bind = cluster.run_until(|_| true).unwrap();
    cluster.now.0 += 1000;
    cluster.run_until(|_| false);
    assert_eq!((cluster.blocker("a"), cluster.evicted().len()), (Blocker::Preempting, 0));
    cluster.answer(&bind);
    cluster.settle();
    assert!(cluster.pod(extra).terminating && cluster.live(["v"]) == [0]);
}

#[test]
fn a_lost_request_to_shorten_a_grace_period_is_made_again() {
    let mut cluster = cluster(&["h100"]);
    let caps = Caps { grace: Some(Duration::from_secs(10)), ..Caps::default() };
    cluster.put_queue("bor", with_caps(caps, TestQueue::owed(0)));
    let pod = start(&mut cluster, "bor", 1, slow(YEAR, member("v", 8)))[0];
    delete(&mut cluster, pod);
    cluster.gang_in("own", "a", 1, 8);
    cluster.now.0 += 1000;
    let lost = cluster.run_until(|_| true).unwrap();
    cluster.report(lost.ticket, Outcome::Unknown("timed out".into()));
    let now = cluster.now;
    cluster.observer.note_unsettled(&lost, now);
    cluster.wait(35);
    assert!(cluster.pod(pod).gone_by.unwrap().since(cluster.now).as_secs() <= 10);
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
fn default_gets_its_warning_although_a_parent_that_it_shares_with_the_owner_has_a_guarantee() {
    let mut cluster = cluster(&["h100"; 2]);
    cluster.put_queue("org", TestQueue::owed(16));
    let is_warned = |cluster: &mut Scenario, owner_parent| {
        cluster.put_queue("default", Some(TestQueue { parent: Some("org"), ..TestQueue::default() }));
        cluster.put_queue("own", TestQueue::owed(8).map(|it| TestQueue { parent: owner_parent, ..it }));
        cluster.wait(2);
        cluster
            .engine
            .view()
            .queue("default")
            .unwrap()
            .warnings
            .contains(&Warning::NotReclaimable { resource: gpu() })
    };
    assert_eq!([None, Some("org")].map(|parent| is_warned(&mut cluster, parent)), [false, true]);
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
