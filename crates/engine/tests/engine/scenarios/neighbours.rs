//! Rules that look at other pods, the gang's own among them.

use super::*;

/// Two nodes of 8 GPUs in each zone, named by zone and number.
fn zones(count: u8) -> Scenario {
    let mut cluster = Scenario::new(&[]);
    for (zone, n) in (0..count).flat_map(|zone| [(zone, 0), (zone, 1)]) {
        cluster.put_node(&format!("z{zone}n{n}"), Some(TestNode { zone, ..TestNode::with_gpus(8) }));
    }
    cluster
}

fn related(group: &str, gpus: i64, edit: impl FnOnce(&mut Relations)) -> TestPod {
    let mut pod = member(group, gpus);
    edit(&mut pod.relations);
    pod
}

fn apart(group: &str, key: &str) -> TestPod {
    related(group, 1, |it| it.anti_affinity.push(term("group", group, key)))
}

fn spread(group: &str, key: &str, required: bool) -> Spread {
    let pods = term("group", group, key).pods;
    Spread { pods, topology_key: key.into(), max_skew: 1, required, ..Spread::default() }
}

/// How many of the group's pods are in each of the first three zones.
fn per_zone(cluster: &Scenario, group: &str) -> [usize; 3] {
    ["z0", "z1", "z2"]
        .map(|zone| cluster.nodes_of(group).iter().filter(|node| node.starts_with(zone)).count())
}

#[test]
fn members_that_repel_each_other_start_only_when_each_has_a_domain() {
    let mut cluster = zones(2);
    cluster.submit(TestSpec::of(3), vec![apart("g", "zone"); 3]);
    let shortage = cluster.shortage("g");
    assert_eq!(
        (shortage.fit, shortage.census.rejected),
        (2, vec![(Rejection::AntiAffinity("zone".into()), 4)])
    );
    cluster.put_node("z2n0", Some(TestNode { zone: 2, ..TestNode::with_gpus(1) }));
    cluster.settle();
    assert_eq!(per_zone(&cluster, "g"), [1, 1, 1]);
}

#[test]
fn a_running_pods_anti_affinity_closes_its_domain_alone_until_it_ends() {
    let mut cluster = zones(2);
    let hermit = related("", 0, |it| it.anti_affinity.push(term("group", "g", "zone")));
    let hermit = cluster.add(TestPod { node: Some("z0n0".into()), job: None, ..hermit });
    cluster.submit(TestSpec::of(1), vec![member("g", 8); 3]);
    assert_eq!(per_zone(&cluster, "g"), [0, 2, 0]);
    cluster.finish(&[hermit]);
    assert_eq!(per_zone(&cluster, "g"), [1, 2, 0]);
}

#[test]
fn a_selector_tells_siblings_apart_by_labels_that_differ() {
    let mut cluster = Scenario::new(&[("n1", 2), ("n2", 8)]);
    let hermit = related("", 0, |it| it.anti_affinity.push(term("index", "3", "host")));
    cluster.add(TestPod { node: Some("n1".into()), job: None, ..hermit });
    assert_eq!(cluster.gang("g", 3, 1), [2, 3, 4].map(Uid));
    assert_eq!(cluster.nodes_of("g"), ["n1", "n2", "n1"]);
}

#[test]
fn members_that_attract_each_other_start_in_a_domain_that_holds_them_all() {
    let mut cluster = Scenario::new(&[]);
    for n in 0..400 {
        let (zone, gpus) = if n < 399 { ((n % 200) as u8, 1) } else { (255, 8) };
        cluster.put_node(&format!("n{n}"), Some(TestNode { zone, ..TestNode::with_gpus(gpus) }));
    }
    let together = related("g", 1, |it| it.affinity.push(term("group", "g", "zone")));
    cluster.submit(TestSpec::of(3), vec![together; 3]);
    assert_eq!(cluster.nodes_of("g"), ["n399"; 3]);
}

#[test]
fn a_gang_that_waits_for_a_peer_starts_when_it_comes_and_not_for_room_that_is_only_held() {
    let mut cluster = zones(2);
    let late = TestSpec { roles: vec![("late", 1)], late: (1, 0, 600), ..TestSpec::of(2) };
    cluster.submit(late, vec![member("store", 1)]);
    cluster
        .submit(TestSpec::of(1), vec![related("g", 1, |it| it.affinity.push(term("role", "late", "host")))]);
    assert_eq!(cluster.live(["g"]), [0]);
    cluster.add(TestPod { role: "late", zone: Some(1), ..member("store", 1) });
    assert_eq!(cluster.nodes_of("g"), cluster.nodes_of("store")[1..]);
}

#[test]
fn spread_counts_the_gangs_own_members() {
    let mut cluster = zones(3);
    cluster.edit_node("z2n0", |node| node.gpus = 1);
    cluster.edit_node("z2n1", |node| node.gpus = 0);
    let pods = vec![related("g", 1, |it| it.spread.push(spread("g", "zone", true))); 6];
    cluster.submit(TestSpec::of(6), pods);
    assert_eq!(cluster.shortage("g").fit, 5);
    cluster.edit_node("z2n1", |node| node.gpus = 1);
    cluster.settle();
    assert_eq!(per_zone(&cluster, "g"), [2, 2, 2]);
}

#[test]
fn preferred_spread_and_pod_affinities_steer_and_give_way() {
    let mut cluster = zones(3);
    cluster.submit(
        TestSpec::of(6),
        vec![related("even", 1, |it| it.spread.push(spread("even", "zone", false))); 6],
    );
    assert_eq!(per_zone(&cluster, "even"), [2, 2, 2]);

    cluster.submit(TestSpec::of(1), vec![TestPod { zone: Some(2), ..member("store", 0) }]);
    cluster.submit(
        TestSpec::of(4),
        vec![related("near", 4, |it| it.preferred_affinities.push((1, term("group", "store", "zone")))); 4],
    );
    assert_eq!(per_zone(&cluster, "near")[2], 3);

    cluster.submit(
        TestSpec::of(7),
        vec![related("shy", 0, |it| it.preferred_affinities.push((-1, term("group", "shy", "host")))); 7],
    );
    assert_eq!(std::collections::BTreeSet::from_iter(cluster.nodes_of("shy")).len(), 6);
}

#[test]
fn members_that_prefer_each_other_follow_the_first() {
    let mut cluster = zones(3);
    ["z0n0", "z1n0", "z2n0"].into_iter().for_each(|name| cluster.edit_node(name, |node| node.gpus = 1));
    cluster.submit(
        TestSpec::of(3),
        vec![related("g", 1, |it| it.preferred_affinities.push((1, term("group", "g", "zone")))); 3],
    );
    assert_eq!(per_zone(&cluster, "g"), [3, 0, 0]);
}

#[test]
fn a_port_that_is_taken_after_the_decision_stops_the_whole_gang_before_its_first_bind() {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8)]);
    let listener = |group| related(group, 1, |it| it.host_ports.push(HostPort::default()));
    cluster.put_group("g", Some(TestSpec::of(2)));
    (0..2).for_each(|_| _ = cluster.create(listener("g")));
    cluster.deliver_all();
    cluster.decide();
    cluster.add(TestPod { node: Some("n2".into()), job: None, ..listener("") });
    assert_eq!((cluster.live(["g"]), cluster.shortage("g").fit), ([0], 1));
}

#[test]
fn the_limit_per_node_holds_for_the_group_for_each_role_and_for_later_members() {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8)]);
    let layout = Layout {
        pods_per_node: Some(2),
        role_pods_per_node: vec![("worker".into(), 1)],
        ..Layout::default()
    };
    let [worker, ps] = ["worker", "ps"].map(|role| TestPod { role, ..member("g", 1) });
    cluster.submit(TestSpec { layout, ..TestSpec::of(3) }, vec![worker.clone(), worker.clone(), ps.clone()]);
    [worker, ps.clone(), ps].into_iter().for_each(|pod| _ = cluster.add(pod));
    assert_eq!(cluster.nodes_of("g"), ["n1", "n2", "n1", "n2"]);
    assert_eq!(cluster.shortage("g").census.rejected, [(Rejection::PodsPerNode, 2)]);
}

#[test]
fn node_checks_grow_with_pods_plus_nodes() {
    for (pods, nodes) in [(20, 400), (400, 400)] {
        let mut cluster = Scenario::new(&[]);
        (0..nodes).for_each(|n| cluster.put_node(&format!("n{n}"), Some(TestNode::with_gpus(8))));
        cluster.submit(TestSpec::of(pods), vec![apart("g", "host"); pods as usize]);
        assert_eq!(cluster.live(["g"]), [pods as usize]);
        assert!((pods.into()..=u64::from(pods + nodes)).contains(&cluster.engine.node_checks()));
    }
}
