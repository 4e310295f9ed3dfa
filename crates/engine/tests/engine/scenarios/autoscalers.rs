use super::*;

/// For each waiting pod of the group, whether it calls for a node.
fn calls(sim: &mut Sim, group: &str) -> Vec<bool> {
    sim.wait(2);
    sim.pod_blockers(group).iter().map(Blocker::wants_nodes).collect()
}

#[test]
fn every_member_calls_for_nodes_even_with_none_and_even_above_the_minimum() {
    let mut sim = Sim::new(&[]);
    sim.submit(SimSpec::of(2), vec![member("a", 8); 3]);
    for (node, waiting) in [("n1", 3), ("n2", 3), ("n3", 1)] {
        assert_eq!(calls(&mut sim, "a"), vec![true; waiting]);
        sim.put_node(node, Some(SimNode::with_gpus(8)));
    }
}

#[test]
fn only_gangs_that_fit_the_quota_together_call_for_nodes() {
    let mut sim = Sim::new(&[]);
    sim.put_queue("default", SimQueue::of(32));
    let first = sim.submit(SimSpec::of(2), vec![member("first", 8); 4]);
    sim.gang("large", 3, 8);
    sim.gang("small", 1, 8);
    let all = |sim: &mut Sim| ["first", "large", "small"].map(|group| calls(sim, group));
    assert_eq!(all(&mut sim), [vec![true, true, true, false], vec![false; 3], vec![true]]);
    assert!(matches!(sim.pod_blockers("large")[0], Blocker::Quota { needed: 24, used: 0, ahead: 16, .. }));

    sim.remove(&first);
    sim.put_group("first", None);
    assert_eq!(all(&mut sim), [vec![], vec![true; 3], vec![true]]);
    sim.put_queue("default", SimQueue::of(24));
    assert_eq!(all(&mut sim), [vec![], vec![true; 3], vec![false]]);
    assert_eq!(sim.engine.deadline(), None, "an idle cluster needs no work");
}

#[test]
fn a_gang_far_down_the_line_stops_calling_when_others_use_up_the_quota() {
    let mut sim = Sim::new(&[("n1", 4)]);
    sim.put_queue("default", SimQueue::of(8));
    sim.put_queue("other", Some(SimQueue::default()));
    (0..40).for_each(|n| _ = sim.gang_in("other", &format!("ahead-{n}"), 1, 8));
    sim.gang("last", 1, 8);
    assert_eq!(calls(&mut sim, "last"), [true]);
    sim.gang("small", 1, 1);
    assert_eq!(calls(&mut sim, "last"), [false]);
}
