use super::*;

fn timed(cluster: &mut Scenario, name: &str, gpus: i64, seconds: u64) -> Vec<Uid> {
    cluster.submit(TestSpec { max_runtime: Some(seconds), ..TestSpec::of(1) }, vec![member(name, gpus)])
}

#[test]
fn small_jobs_do_not_starve_a_big_gang_even_across_restarts() {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8)]);
    let running = ["a", "b", "c", "d"].map(|name| cluster.gang(name, 1, 4));
    cluster.gang("big", 2, 8);
    for (n, pods) in running.iter().enumerate() {
        assert_eq!((cluster.live(["big"]), cluster.used("default")), ([0], 16 - 4 * n as i128));
        cluster.gang(&format!("small-{n}"), 1, 4);
        cluster.restart();
        cluster.finish(pods);
        cluster.wait(2);
    }
    assert_eq!(cluster.live(["big", "small-0"]), [2, 0]);
}

#[test]
fn only_a_group_that_ends_in_time_uses_reserved_room_and_the_start_is_foretold() {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8)]);
    timed(&mut cluster, "running", 8, 1000);
    let end = cluster.now + std::time::Duration::from_secs(1000);
    cluster.gang("big", 2, 8);
    cluster.gang("endless", 1, 1);
    timed(&mut cluster, "long", 1, 1001);
    let first = timed(&mut cluster, "short", 8, 400);
    timed(&mut cluster, "next", 8, 400);
    assert_eq!(cluster.live(["endless", "long", "short", "next"]), [0, 0, 1, 0]);
    cluster.wait(300);
    cluster.finish(&first);
    assert_eq!(cluster.live(["next"]), [1]);
    assert!(cluster.view("big").reservation.unwrap().start.is_some_and(|start| start.0.abs_diff(end.0) < 10));
    cluster.wait(700);
    cluster.reap_and_recreate();
    assert_eq!(cluster.live(["big"]), [2]);
}

#[test]
fn with_no_time_limits_there_is_no_estimate_and_no_backfill() {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8)]);
    cluster.gang("running", 1, 8);
    cluster.gang("big", 2, 8);
    timed(&mut cluster, "short", 1, 1);
    assert_eq!(cluster.view("big").reservation.unwrap().start, None);
    assert_eq!(
        cluster.blocker("short"),
        Blocker::BehindReservation {
            holder: GroupKey::named("ns", "big"),
            group: Some("big".into()),
            queue: "default".into(),
            quota: None,
            until: None
        }
    );
}

#[test]
fn one_node_is_reserved_and_it_is_chosen_afresh() {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8), ("n3", 8)]);
    let pods = [4, 2, 1, 4, 2, 4, 2, 1].into_iter().zip(["n1", "n1", "n1", "n2", "n2", "n3", "n3", "n3"]);
    let start = |(n, (gpus, node)): (usize, (i64, &str))| {
        let others = ["n1", "n2", "n3"].into_iter().filter(|it| *it != node);
        others.clone().for_each(|name| cluster.edit_node(name, |node| node.cordoned = true));
        let pods = cluster.gang(&format!("r{n}"), 1, gpus);
        others.for_each(|name| cluster.edit_node(name, |node| node.cordoned = false));
        pods
    };
    let running: Vec<_> = pods.enumerate().map(start).collect();
    cluster.gang("a", 1, 8);
    assert_eq!(cluster.reserved("a").unwrap(), ["n2"]);
    cluster.finish(&[running[6][0], running[7][0]]);
    assert_eq!(cluster.reserved("a").unwrap(), ["n3"]);
    cluster.gang("small", 1, 2);
    assert_eq!((cluster.nodes_of("small"), cluster.evicted()), (vec!["n2".into()], vec![]));
}

#[test]
fn a_gang_that_can_never_fit_reserves_nothing_and_the_next_does() {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8)]);
    cluster.gang("running", 1, 4);
    cluster.gang("huge", 3, 8);
    cluster.gang("big", 2, 8);
    assert_eq!((cluster.reserved("huge"), cluster.shortage("huge").census.capacity), (None, 2));
    assert_eq!(cluster.reserved("big").unwrap(), ["n1", "n2"]);
    cluster.put_node("n3", Some(TestNode::with_gpus(8)));
    cluster.wait(2);
    assert_eq!((cluster.live(["big"]), cluster.reserved("huge").unwrap().len()), ([0], 3));
}

#[test]
fn nodes_that_another_schedulers_pods_pin_are_passed_over() {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8)]);
    cluster.gang("running", 4, 2);
    let foreign = cluster.add(TestPod { node: Some("n2".into()), gpus: 1, ..TestPod::default() });
    cluster.gang("both", 2, 8);
    cluster.gang("one", 1, 8);
    cluster.gang("small", 1, 1);
    assert_eq!(
        (cluster.reserved("both"), cluster.reserved("one").unwrap(), cluster.live(["small"])),
        (None, vec!["n1".into()], [1])
    );
    cluster.remove(&[foreign]);
    cluster.wait(2);
    assert_eq!(cluster.reserved("both").unwrap(), ["n1", "n2"]);
}

#[test]
fn groups_that_want_other_hardware_or_other_resources_are_not_held_up() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    cluster.put_node("n2", Some(TestNode { zone: 1, ..TestNode::with_gpus(8) }));
    for (name, zone, gpus) in [("r0", 0, 4), ("r1", 1, 4), ("big0", 0, 8), ("big1", 1, 8), ("small", 1, 1)] {
        cluster.submit(TestSpec::of(1), vec![TestPod { zone: Some(zone), cpus: 400, ..member(name, gpus) }]);
    }
    assert_eq!(["big0", "big1"].map(|name| cluster.reserved(name).unwrap().concat()), ["n1", "n2"]);
    cluster.submit(TestSpec::of(2), vec![TestPod { cpus: 600, ..member("cpu", 0) }; 2]);
    assert_eq!(cluster.live(["small", "cpu"]), [0, 2]);
}

#[test]
fn quota_is_reserved_as_it_frees_and_the_nodes_are_left_to_other_queues() {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8)]);
    cluster.put_queue("q", TestQueue::of(8));
    let running = cluster.gang_in("q", "running", 1, 4);
    cluster.gang_in("q", "big", 1, 8);
    cluster.gang_in("q", "small", 1, 4);
    assert!(matches!(cluster.blocker("small"), Blocker::BehindReservation { quota: Some(_), .. }));
    let other = cluster.gang("other", 3, 4);
    assert_eq!((cluster.live(["other"]), cluster.reserved("big"), cluster.used("q")), ([3], Some(vec![]), 4));
    cluster.finish(&running);
    cluster.finish(&other);
    assert_eq!(cluster.live(["big", "small"]), [1, 0]);
}

#[test]
fn a_higher_priority_takes_reserved_room_and_a_smaller_share_does_not() {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8)]);
    cluster.put_queue("other", Some(TestQueue::default()));
    cluster.gang("running", 1, 8);
    cluster.gang("big", 2, 8);
    cluster.gang_in("other", "modest", 1, 1);
    cluster.submit(TestSpec::of(1), vec![TestPod { priority: 1, ..member("urgent", 1) }]);
    assert_eq!(cluster.live(["modest", "urgent"]), [0, 1]);
}

#[test]
fn a_reservation_keeps_to_the_gangs_domain_and_keeps_its_ports() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    ["n2", "n3"]
        .into_iter()
        .for_each(|name| cluster.put_node(name, Some(TestNode { zone: 1, ..TestNode::with_gpus(8) })));
    cluster.submit(TestSpec::of(2), vec![TestPod { zone: Some(1), ..member("running", 8) }; 2]);
    let mut listener = member("big", 8);
    listener.relations.host_ports.push(HostPort::default());
    let layout = Layout { topology: within(&["zone"]), ..Layout::default() };
    cluster.submit(TestSpec { layout, ..TestSpec::of(2) }, vec![listener.clone(); 2]);
    assert_eq!(cluster.reserved("big").unwrap(), ["n2", "n3"]);
    cluster.submit(
        TestSpec::of(1),
        vec![TestPod { group: "server".into(), gpus: 0, zone: Some(1), ..listener }],
    );
    cluster.gang("small", 1, 8);
    assert_eq!(cluster.live(["server", "small"]), [0, 1]);
}

#[test]
fn positions_are_exact_at_the_front_and_seldom_change_far_back() {
    let mut cluster = Scenario::new(&[("n1", 1)]);
    let names = Vec::from_iter((0..=200).map(|n| format!("g{n}")));
    let pods = Vec::from_iter(names.iter().map(|name| cluster.gang(name, 1, 1)));
    let positions = |cluster: &Scenario| Vec::from_iter(names.iter().map(|name| cluster.view(name).position));
    assert_eq!(positions(&cluster)[1..], Vec::from_iter((1..=200).map(Some)));
    let mut changes = 0;
    for (n, pods) in pods.iter().enumerate().take(100) {
        let before = positions(&cluster);
        cluster.finish(pods);
        cluster.wait(1);
        let after = positions(&cluster);
        assert_eq!(after[n + 2..n + 12], Vec::from_iter((1..=10).map(Some)));
        changes += before.iter().zip(&after).filter(|(a, b)| a != b).count();
    }
    assert!(changes < 100 * 20, "{changes}");
}

#[test]
fn what_min_resources_asks_beyond_the_pods_is_reserved_too_if_it_could_ever_be_free() {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8)]);
    let running = ["a", "b"].map(|name| cluster.gang(name, 1, 8));
    for (name, min_gpus) in [("hopeless", 17), ("driver", 16)] {
        cluster.submit(TestSpec { min_gpus, ..TestSpec::of(1) }, vec![member(name, 0)]);
    }
    cluster.gang("small", 1, 1);
    running.iter().for_each(|pods| cluster.finish(pods));
    assert_eq!(cluster.live(["hopeless", "driver"]), [0, 1]);
}

#[test]
fn nobody_is_said_to_be_behind_a_group_that_has_started() {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8)]);
    let running = cluster.gang("running", 1, 8);
    cluster.gang("big", 2, 8);
    let names = Vec::from_iter((0..60).map(|number| format!("small{number}")));
    names.iter().for_each(|name| _ = cluster.gang(name, 1, 1));
    let behind = |cluster: &Scenario| {
        names.iter().filter(|it| matches!(cluster.blocker(it), Blocker::BehindReservation { .. })).count()
    };
    assert_eq!(behind(&cluster), 60);
    cluster.finish(&running);
    cluster.wait(2);
    assert_eq!((cluster.live(["big"]), behind(&cluster)), ([2], 0));
}
