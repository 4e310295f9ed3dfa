//! Rules that look at other pods, the gang's own among them.

use super::*;

/// Two nodes of 8 GPUs in each zone, named by zone and number.
fn zones(count: u8) -> Sim {
    let mut sim = Sim::new(&[]);
    for (zone, n) in (0..count).flat_map(|zone| [(zone, 0), (zone, 1)]) {
        sim.put_node(&format!("z{zone}n{n}"), Some(SimNode { zone, ..SimNode::with_gpus(8) }));
    }
    sim
}

fn related(group: &str, gpus: i64, edit: impl FnOnce(&mut Relations)) -> SimPod {
    let mut pod = member(group, gpus);
    edit(&mut pod.relations);
    pod
}

fn apart(group: &str, key: &str) -> SimPod {
    related(group, 1, |it| it.repelled_by.push(term("group", group, key)))
}

fn spread(group: &str, key: &str, required: bool) -> Spread {
    let pods = term("group", group, key).pods;
    Spread { pods, topology_key: key.into(), max_skew: 1, required, ..Spread::default() }
}

/// How many of the group's pods are in each of the first three zones.
fn per_zone(sim: &Sim, group: &str) -> [usize; 3] {
    ["z0", "z1", "z2"].map(|zone| sim.nodes_of(group).iter().filter(|node| node.starts_with(zone)).count())
}

#[test]
fn members_that_repel_each_other_start_only_when_each_has_a_domain() {
    let mut sim = zones(2);
    sim.submit(SimSpec::of(3), vec![apart("g", "zone"); 3]);
    let shortage = sim.shortage("g");
    assert_eq!(
        (shortage.fit, shortage.census.rejected),
        (2, vec![(Rejection::AntiAffinity("zone".into()), 4)])
    );
    sim.put_node("z2n0", Some(SimNode { zone: 2, ..SimNode::with_gpus(1) }));
    sim.settle();
    assert_eq!(per_zone(&sim, "g"), [1, 1, 1]);
}

#[test]
fn a_running_pods_anti_affinity_closes_its_domain_alone_until_it_ends() {
    let mut sim = zones(2);
    let hermit = related("", 0, |it| it.repelled_by.push(term("group", "g", "zone")));
    let hermit = sim.add(SimPod { node: Some("z0n0".into()), job: None, ..hermit });
    sim.submit(SimSpec::of(1), vec![member("g", 8); 3]);
    assert_eq!(per_zone(&sim, "g"), [0, 2, 0]);
    sim.finish(&[hermit]);
    assert_eq!(per_zone(&sim, "g"), [1, 2, 0]);
}

#[test]
fn a_selector_tells_siblings_apart_by_labels_that_differ() {
    let mut sim = Sim::new(&[("n1", 2), ("n2", 8)]);
    let hermit = related("", 0, |it| it.repelled_by.push(term("index", "3", "host")));
    sim.add(SimPod { node: Some("n1".into()), job: None, ..hermit });
    assert_eq!(sim.gang("g", 3, 1), [2, 3, 4]);
    assert_eq!(sim.nodes_of("g"), ["n1", "n2", "n1"]);
}

#[test]
fn members_that_attract_each_other_start_in_a_domain_that_holds_them_all() {
    let mut sim = Sim::new(&[]);
    for n in 0..400 {
        let (zone, gpus) = if n < 399 { ((n % 200) as u8, 1) } else { (255, 8) };
        sim.put_node(&format!("n{n}"), Some(SimNode { zone, ..SimNode::with_gpus(gpus) }));
    }
    let together = related("g", 1, |it| it.attracted_by.push(term("group", "g", "zone")));
    sim.submit(SimSpec::of(3), vec![together; 3]);
    assert_eq!(sim.nodes_of("g"), ["n399"; 3]);
}

#[test]
fn a_gang_that_waits_for_a_peer_starts_when_it_comes_and_not_for_room_that_is_only_held() {
    let mut sim = zones(2);
    let late = SimSpec { roles: vec![("late", 1)], late: (1, 0, 600), ..SimSpec::of(2) };
    sim.submit(late, vec![member("store", 1)]);
    sim.submit(
        SimSpec::of(1),
        vec![related("g", 1, |it| it.attracted_by.push(term("role", "late", "host")))],
    );
    assert_eq!(sim.live(["g"]), [0]);
    sim.add(SimPod { role: "late", zone: Some(1), ..member("store", 1) });
    assert_eq!(sim.nodes_of("g"), sim.nodes_of("store")[1..]);
}

#[test]
fn spread_counts_the_gangs_own_members() {
    let mut sim = zones(3);
    sim.edit_node("z2n0", |node| node.gpus = 1);
    sim.edit_node("z2n1", |node| node.gpus = 0);
    let pods = vec![related("g", 1, |it| it.spread.push(spread("g", "zone", true))); 6];
    sim.submit(SimSpec::of(6), pods);
    assert_eq!(sim.shortage("g").fit, 5);
    sim.edit_node("z2n1", |node| node.gpus = 1);
    sim.settle();
    assert_eq!(per_zone(&sim, "g"), [2, 2, 2]);
}

#[test]
fn preferred_spread_and_pod_affinities_steer_and_give_way() {
    let mut sim = zones(3);
    sim.submit(
        SimSpec::of(6),
        vec![related("even", 1, |it| it.spread.push(spread("even", "zone", false))); 6],
    );
    assert_eq!(per_zone(&sim, "even"), [2, 2, 2]);

    sim.submit(SimSpec::of(1), vec![SimPod { zone: Some(2), ..member("store", 0) }]);
    sim.submit(
        SimSpec::of(4),
        vec![related("near", 4, |it| it.leanings.push((1, term("group", "store", "zone")))); 4],
    );
    assert_eq!(per_zone(&sim, "near")[2], 3);

    sim.submit(
        SimSpec::of(7),
        vec![related("shy", 0, |it| it.leanings.push((-1, term("group", "shy", "host")))); 7],
    );
    assert_eq!(std::collections::BTreeSet::from_iter(sim.nodes_of("shy")).len(), 6);
}

#[test]
fn members_that_prefer_each_other_follow_the_first() {
    let mut sim = zones(3);
    ["z0n0", "z1n0", "z2n0"].into_iter().for_each(|name| sim.edit_node(name, |node| node.gpus = 1));
    sim.submit(
        SimSpec::of(3),
        vec![related("g", 1, |it| it.leanings.push((1, term("group", "g", "zone")))); 3],
    );
    assert_eq!(per_zone(&sim, "g"), [3, 0, 0]);
}

#[test]
fn a_port_that_is_taken_after_the_decision_stops_the_whole_gang_before_its_first_bind() {
    let mut sim = Sim::new(&[("n1", 8), ("n2", 8)]);
    let listener = |group| related(group, 1, |it| it.host_ports.push(HostPort::default()));
    sim.put_group("g", Some(SimSpec::of(2)));
    (0..2).for_each(|_| _ = sim.create(listener("g")));
    (0..FEEDS).for_each(|feed| sim.deliver(feed, usize::MAX));
    sim.decide();
    sim.add(SimPod { node: Some("n2".into()), job: None, ..listener("") });
    assert_eq!((sim.live(["g"]), sim.shortage("g").fit), ([0], 1));
}

#[test]
fn the_limit_per_node_holds_for_the_group_for_each_role_and_for_later_members() {
    let mut sim = Sim::new(&[("n1", 8), ("n2", 8)]);
    let layout = Layout {
        pods_per_node: Some(2),
        role_pods_per_node: vec![("worker".into(), 1)],
        ..Layout::default()
    };
    let [worker, ps] = ["worker", "ps"].map(|role| SimPod { role, ..member("g", 1) });
    sim.submit(SimSpec { layout, ..SimSpec::of(3) }, vec![worker.clone(), worker.clone(), ps.clone()]);
    [worker, ps.clone(), ps].into_iter().for_each(|pod| _ = sim.add(pod));
    assert_eq!(sim.nodes_of("g"), ["n1", "n2", "n1", "n2"]);
    assert_eq!(sim.shortage("g").census.rejected, [(Rejection::PodsPerNode, 2)]);
}

#[test]
fn node_checks_grow_with_pods_plus_nodes() {
    for (pods, nodes) in [(20, 400), (400, 400)] {
        let mut sim = Sim::new(&[]);
        (0..nodes).for_each(|n| sim.put_node(&format!("n{n}"), Some(SimNode::with_gpus(8))));
        sim.submit(SimSpec::of(pods), vec![apart("g", "host"); pods as usize]);
        assert_eq!(sim.live(["g"]), [pods as usize]);
        assert!((pods.into()..=u64::from(pods + nodes)).contains(&sim.engine.node_checks()));
    }
}
