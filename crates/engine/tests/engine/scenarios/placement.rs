use super::*;

#[test]
fn a_mixed_gang_fits_in_whatever_order_its_pods_and_nodes_come() {
    for (names, sizes) in
        [(["a", "b"], [30, 50]), (["a", "b"], [50, 30]), (["b", "a"], [30, 50]), (["b", "a"], [50, 30])]
    {
        let mut sim = Sim::new(&[]);
        sim.put_node(names[0], Some(SimNode { cpus: 53, ..SimNode::with_gpus(0) }));
        sim.put_node(names[1], Some(SimNode { cpus: 31, ..SimNode::with_gpus(0) }));
        sim.submit(SimSpec::of(2), sizes.map(|cpus| SimPod { cpus, ..member("g", 0) }).into());
        assert_eq!(sim.nodes_of("g"), sizes.map(|cpus| names[usize::from(cpus == 30)]));
    }
}

#[test]
fn every_role_must_be_met_however_many_others_there_are() {
    let mut sim = Sim::new(&[("n1", 8)]);
    let spec = SimSpec { roles: vec![("ps", 1), ("worker", 2)], ..SimSpec::of(3) };
    sim.submit(spec, vec![SimPod { role: "worker", ..member("g", 1) }; 4]);
    assert_eq!(
        sim.blocker("g"),
        Blocker::Members { role: Some("ps".into()), present: 0, needed: 1, gated: 0 }
    );
    sim.add(SimPod { role: "ps", ..member("g", 0) });
    assert_eq!(sim.live(["g"]), [5]);
}

#[test]
fn a_surplus_pod_that_cannot_fit_does_not_hold_back_the_minimum() {
    let mut sim = Sim::new(&[("n1", 4)]);
    sim.submit(SimSpec::of(2), vec![member("g", 8), member("g", 1), member("g", 1)]);
    assert_eq!(sim.live(["g"]), [2]);
}

#[test]
fn a_gated_member_holds_no_room_and_its_gang_starts_whole_later() {
    let mut sim = Sim::new(&[("n1", 8)]);
    let a = sim.submit(SimSpec::of(2), vec![member("a", 4), SimPod { gated: true, ..member("a", 4) }]);
    let b = sim.gang("b", 1, 8);
    assert_eq!(sim.live(["a", "b"]), [0, 1]);
    sim.edit_pod(a[1], |pod| pod.gated = false);
    sim.finish(&b);
    assert_eq!(sim.live(["a"]), [2]);
}

#[test]
fn the_numbers_of_a_waiting_gang_follow_the_cluster() {
    let mut sim = Sim::new(&[("n1", 8)]);
    sim.gang("a", 4, 8);
    sim.put_node("n2", Some(SimNode::with_gpus(8)));
    sim.wait(2);
    let shortage = sim.shortage("a");
    assert_eq!((shortage.needed, shortage.fit, shortage.census.nodes), (4, 2, 2));
    assert_eq!(sim.engine.deadline(), None, "an idle cluster needs no work");
}

#[test]
fn large_roles_that_share_only_some_nodes_leave_those_to_the_last() {
    let mut sim = Sim::new(&[]);
    for n in 0..120 {
        // The first 40 suit only pods of many CPUs, and the last 40 only pods with GPUs. The fullest suit both.
        let (gpus, cpus) = [(0, 100), (4, 50), (8, 10)][n / 40];
        sim.put_node(&format!("n{n}"), Some(SimNode { cpus, max_pods: 1, ..SimNode::with_gpus(gpus) }));
    }
    let pods = [vec![SimPod { cpus: 50, ..member("g", 0) }; 60], vec![member("g", 4); 60]];
    let spec = SimSpec {
        layout: Layout { preferred: vec!["zone".into()], ..Layout::default() },
        ..SimSpec::of(120)
    };
    sim.submit(spec, pods.concat());
    assert_eq!(sim.live(["g"]), [120]);
}
