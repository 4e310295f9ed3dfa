//! What one tenant's input costs the others, counted in work.

use muster_engine::*;
use muster_testbed::scenario::*;

const NODES: usize = 500;
/// About a tenth of a second.
const MOST_BEFORE_A_BIND: u64 = 1_000_000;

/// Nodes of 100 CPUs in three zones. The first 100 have 16 devices, in pairs that share the attribute `numa`.
fn cluster() -> Scenario {
    let mut cluster = Scenario::new(&[]);
    for (index, name) in (0..NODES).map(|index| (index, format!("n{index}"))) {
        cluster
            .put_node(&name, Some(TestNode { cpus: 100, zone: index as u8 % 3, ..TestNode::with_gpus(8) }));
        if index < 100 {
            cluster.put_slice(
                &name,
                Some(TestSlice { class: "gpu", reach: Reach::Node(name.clone()), devices: 16 }),
            );
        }
    }
    cluster.put_queue("costly", Some(TestQueue::default()));
    cluster.restart();
    cluster
}

/// Makes the group, in the queue `costly`, and lets the engine hear nothing yet.
fn create(cluster: &mut Scenario, spec: TestSpec, pods: Vec<TestPod>) {
    cluster.put_group(&pods[0].group, Some(TestSpec { queue: "costly".into(), ..spec }));
    pods.into_iter().for_each(|pod| _ = cluster.create(pod));
}

/// A claim of so many requests for one device, each of which must pass the selector.
fn requests(count: usize, selector: DeviceSelector) -> ClaimSpec {
    let choice = |index| DeviceChoice {
        name: format!("r{index}").into(),
        class: "gpu".into(),
        selectors: vec![selector.clone()],
        count: Some(1),
        ..DeviceChoice::default()
    };
    ClaimSpec { requests: (0..count).map(|index| vec![choice(index)]).collect(), ..ClaimSpec::default() }
}

fn nine_requests_for_eight_devices(cluster: &mut Scenario, name: &str) {
    let even = cluster.selector("even", |_, device| Ok(device.index % 2 == 0));
    create(
        cluster,
        TestSpec::of(1),
        vec![TestPod { device_claims: vec![requests(9, even)], ..member(name, 0) }],
    );
}

fn four_pods_for_three_zones(cluster: &mut Scenario, name: &str) {
    let relations = Relations { anti_affinity: vec![term("group", name, "zone")], ..Relations::default() };
    create(
        cluster,
        TestSpec::of(4),
        [0, 1, 1, 1].map(|gpus| TestPod { relations: relations.clone(), ..member(name, gpus) }).into(),
    );
}

fn late_members(cluster: &mut Scenario, name: &str, count: u32) {
    create(
        cluster,
        TestSpec { roles: vec![("late", count)], late: (0, 1, 600), ..TestSpec::of(count + 1) },
        vec![member(name, 0)],
    );
}

/// The work until a pod of the queue `default` is bound, and for all of its life.
fn work_for_a_pod(cluster: &mut Scenario, name: &str) -> (u64, u64) {
    let before = cluster.engine.work();
    cluster.now.0 += 1000;
    cluster.put_group(name, Some(TestSpec::of(1)));
    let pod = cluster.create(member(name, 1));
    let bind = cluster.run_until(|step| matches!(&step.verb, Verb::Bind { pod: it, .. } if it.uid == pod));
    let until_bound = cluster.engine.work() - before;
    cluster.answer(&bind.expect("the pod is not bound"));
    cluster.run_until(|_| false);
    cluster.remove_pod(pod);
    cluster.run_until(|_| false);
    (until_bound, cluster.engine.work() - before)
}

/// Makes so many costly groups, and requires that they cost another queue's first pod little. Returns the work for a pod
/// without them, and the most for a later one.
fn cost_of(cluster: &mut Scenario, count: usize, make: impl Fn(&mut Scenario, &str)) -> (u64, u64) {
    let usual = ["warm-up", "usual"].map(|name| work_for_a_pod(cluster, name).1)[1];
    (0..count).for_each(|index| make(cluster, &format!("g{index}")));
    let (at_first, _) = work_for_a_pod(cluster, "first");
    assert!(at_first <= MOST_BEFORE_A_BIND, "{at_first}");
    run_out_timers(cluster);
    (usual, (0..3).map(|index| work_for_a_pod(cluster, &format!("later{index}")).1).max().unwrap())
}

/// The checker's own search is too slow for this size, so the testbed runs on without a quiet point.
fn run_out_timers(cluster: &mut Scenario) {
    while cluster.engine.deadline().is_some() {
        cluster.advance_toward(Time::NEVER);
        cluster.run_until(|_| false);
    }
}

fn assert_harmless(count: usize, make: impl Fn(&mut Scenario, &str)) -> Scenario {
    let mut cluster = cluster();
    let (usual, later) = cost_of(&mut cluster, count, make);
    assert!(later <= 2 * usual, "{later}, and usually {usual}");
    cluster
}

#[test]
fn nine_requests_for_eight_devices_cost_only_their_queue() {
    for count in [1, 10] {
        let cluster = assert_harmless(count, nine_requests_for_eight_devices);
        assert_eq!(cluster.shortage("g0").never, Some(Never::Devices));
    }
}

#[test]
fn gangs_with_too_few_zones_cost_only_their_queue() {
    for count in [30, 300] {
        let cluster = assert_harmless(count, four_pods_for_three_zones);
        assert_eq!(
            cluster.shortage("g29").never,
            Some(Never::Apart { key: "zone".into(), needed: 4, domains: 3 })
        );
    }
}

#[test]
fn late_members_that_cannot_fit_cost_only_their_queue() {
    for (count, members) in [(10, 50_001), (100, 50_001), (10, 500_001)] {
        let cluster = assert_harmless(count, |cluster, name| late_members(cluster, name, members));
        assert!(matches!(cluster.shortage("g9").never, Some(Never::Room { capacity: 50_000, .. })));
    }
}

#[test]
fn late_members_that_would_fit_only_the_empty_cluster_cost_only_their_queue() {
    let mut cluster = cluster();
    cluster.submit(TestSpec::of(1), vec![TestPod { cpus: 1, ..member("busy", 0) }]);
    let (_, later) = cost_of(&mut cluster, 10, |cluster, name| late_members(cluster, name, 50_000));
    // Like any waiting groups, they have their messages brought up to date once a second.
    assert!(later < 10 * 8 * NODES as u64, "{later}");
    assert_eq!((cluster.shortage("g9").never, cluster.reserved("g0")), (None, None));
}

#[test]
fn a_group_that_can_never_fit_starts_once_the_hardware_is_there() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    cluster.gang("g", 2, 8);
    assert!(matches!(cluster.shortage("g").never, Some(Never::Room { needed: 2, capacity: 1, .. })));
    cluster.put_node("n2", Some(TestNode::with_gpus(8)));
    cluster.settle();
    assert_eq!(cluster.live(["g"]), [2]);
}

#[test]
fn a_gang_of_pods_that_differ_a_little_is_told_that_it_can_never_fit() {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8)]);
    let pods = (1..=5).map(|cpus| TestPod { cpus, ..member("g", 3) });
    cluster.submit(TestSpec::of(5), pods.collect());
    assert!(matches!(cluster.shortage("g").never, Some(Never::Room { needed: 5, capacity: 4, .. })));
}

#[test]
fn a_try_that_is_cut_off_says_so_and_is_resumed_with_more_work() {
    let mut cluster = cluster();
    let spread = Spread { topology_key: "host".into(), max_skew: 100, required: true, ..Spread::default() };
    let relations = Relations { spread: vec![spread; 9], ..Relations::default() };
    let pods = (0..60).map(|cpus| TestPod { cpus, relations: relations.clone(), ..member("varied", 0) });
    create(&mut cluster, TestSpec::of(60), pods.collect());
    cluster.run_until(|_| false);
    assert!(matches!(cluster.blocker("varied"), Blocker::TooCostly(_)));
    run_out_timers(&mut cluster);
    assert_eq!(cluster.live(["varied"]), [60]);
}

#[test]
fn a_search_among_devices_that_has_no_short_cut_waits_as_too_costly() {
    // Three devices must share a NUMA node that has two, and six others come first.
    let no_short_cut = |cluster: &mut Scenario, name: &str| {
        let mut claim = requests(9, cluster.selector("any", |_, _| Ok(true)));
        claim.matches.push((["r6", "r7", "r8"].map(Name::from).into(), "numa".into()));
        create(cluster, TestSpec::of(1), vec![TestPod { device_claims: vec![claim], ..member(name, 0) }]);
    };
    let mut cluster = cluster();
    (0..10).for_each(|index| no_short_cut(&mut cluster, &format!("g{index}")));
    assert!(work_for_a_pod(&mut cluster, "first").0 <= MOST_BEFORE_A_BIND);
    assert_eq!(cluster.blocker("g9"), Blocker::TooCostly(Effort::Devices));

    // Under constant change, its retries take no more than the share of work that time pays for.
    let (before, since) = (cluster.engine.work(), cluster.now);
    for index in 0..30 {
        assert!(work_for_a_pod(&mut cluster, &format!("later{index}")).0 <= 2 * MOST_BEFORE_A_BIND);
    }
    let (spent, paid) = (cluster.engine.work() - before, cluster.now.since(since).as_millis() as u64 * 1000);
    assert!(
        (1..=paid + 2 * MOST_BEFORE_A_BIND).contains(&(spent / 1_000_000 * 1_000_000)),
        "{spent} in the time for {paid}"
    );
}

#[test]
fn a_pod_with_hundreds_of_terms_is_too_costly_without_a_try() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    let relations = Relations {
        anti_affinity: vec![term("app", "web", "host"); MAX_POD_REQUIREMENTS + 1],
        ..Relations::default()
    };
    cluster.submit(TestSpec::of(1), vec![TestPod { relations, ..member("g", 1) }]);
    assert_eq!(cluster.blocker("g"), Blocker::TooCostly(Effort::Terms));
}

#[test]
fn another_groups_start_does_not_wake_a_group_that_only_a_departure_could_help() {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8)]);
    let port = Relations { host_ports: vec![HostPort::default()], ..Relations::default() };
    let with_port = |name: &str| TestPod { relations: port.clone(), ..member(name, 0) };
    let first = cluster.submit(TestSpec::of(2), vec![with_port("first"); 2]);
    (0..500).for_each(|index| _ = cluster.submit(TestSpec::of(1), vec![with_port(&format!("g{index}"))]));
    cluster.wait(2);
    let before = cluster.engine.node_checks();
    cluster.gang("other", 1, 1);
    let checks = cluster.engine.node_checks() - before;
    assert!(checks < 100, "{checks}");
    cluster.remove(&first);
    assert_eq!(cluster.live(["g0", "g1", "g2"]), [1, 1, 0]);
}

#[test]
fn many_queues_are_served_in_the_same_order_as_few() {
    // Each queue's use differs, so the one that has least must get each GPU that comes free.
    let mut cluster = Scenario::new(&[("n1", 0)]);
    let queues = Vec::from_iter((0..40).map(|index| format!("q{index}")));
    cluster.put_queue("org", Some(TestQueue::default()));
    let cpus = |index: usize| (index * 7 % 40) as i64;
    for (index, queue) in queues.iter().enumerate() {
        cluster.put_queue(queue, Some(TestQueue { parent: Some("org"), ..TestQueue::default() }));
        cluster.submit(
            TestSpec::in_queue(queue, 1),
            vec![TestPod { cpus: 2 + cpus(index), ..member(&format!("base-{queue}"), 0) }],
        );
    }
    cluster.edit_node("n1", |node| (node.gpus, node.max_pods) = (1, 100_000));
    let mut running = cluster.gang("first", 1, 1);
    let waiting =
        Vec::from_iter(queues.iter().map(|queue| cluster.gang_in(queue, &format!("job-{queue}"), 1, 1)));
    let mut by_use = Vec::from_iter(0..queues.len());
    by_use.sort_by_key(|index| cpus(*index));
    for index in by_use {
        cluster.remove(&running);
        assert_eq!(cluster.live([&format!("job-q{index}")]), [1], "q{index}");
        running.clone_from(&waiting[index]);
    }
}

#[test]
fn a_namespace_has_only_so_many_terms_that_look_into_others() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    for group in 0..17 {
        let far = |n| PodTerm {
            namespace_selector: Some(Selector::default()),
            ..term("app", &format!("{group}-{n}"), "host")
        };
        let relations = Relations { anti_affinity: (0..256).map(far).collect(), ..Relations::default() };
        create(&mut cluster, TestSpec::of(1), vec![TestPod { relations, ..member(&format!("g{group}"), 0) }]);
    }
    cluster.put_queue("costly", Some(TestQueue::default()));
    cluster.run_until(|_| false);
    assert_eq!(cluster.pods().filter(|pod| pod.node.is_some()).count(), 16);
    assert_eq!(cluster.blocker("g9"), Blocker::TooCostly(Effort::Terms));
}
