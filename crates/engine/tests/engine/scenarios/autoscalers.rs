use super::*;

/// For each waiting pod of the group, whether it calls for a node.
fn calls(cluster: &mut Scenario, group: &str) -> Vec<bool> {
    cluster.wait(2);
    cluster.pod_blockers(group).iter().map(Blocker::wants_nodes).collect()
}

#[test]
fn every_member_calls_for_nodes_even_with_none_and_even_above_the_minimum() {
    let mut cluster = Scenario::new(&[]);
    cluster.submit(TestSpec::of(2), vec![member("a", 8); 3]);
    for (node, waiting) in [("n1", 3), ("n2", 3), ("n3", 1)] {
        assert_eq!(calls(&mut cluster, "a"), vec![true; waiting]);
        cluster.put_node(node, Some(TestNode::with_gpus(8)));
    }
}

#[test]
fn only_gangs_that_fit_the_quota_together_call_for_nodes() {
    let mut cluster = Scenario::new(&[]);
    cluster.put_queue("default", TestQueue::of(32));
    let first = cluster.submit(TestSpec::of(2), vec![member("first", 8); 4]);
    cluster.gang("large", 3, 8);
    cluster.gang("small", 1, 8);
    let all = |cluster: &mut Scenario| ["first", "large", "small"].map(|group| calls(cluster, group));
    assert_eq!(all(&mut cluster), [vec![true, true, true, false], vec![false; 3], vec![true]]);
    assert!(matches!(
        cluster.pod_blockers("large")[0],
        Blocker::Quota { needed: 24, used: 0, ahead: 16, .. }
    ));

    cluster.remove(&first);
    cluster.put_group("first", None);
    assert_eq!(all(&mut cluster), [vec![], vec![true; 3], vec![true]]);
    cluster.put_queue("default", TestQueue::of(24));
    assert_eq!(all(&mut cluster), [vec![], vec![true; 3], vec![false]]);
    assert_eq!(cluster.engine.deadline(), None, "an idle cluster needs no work");
}

#[test]
fn a_gang_far_down_the_line_stops_calling_when_others_use_up_the_quota() {
    let mut cluster = Scenario::new(&[("n1", 4)]);
    cluster.put_queue("default", TestQueue::of(8));
    cluster.put_queue("other", Some(TestQueue::default()));
    (0..40).for_each(|n| _ = cluster.gang_in("other", &format!("ahead-{n}"), 1, 8));
    cluster.gang("last", 1, 8);
    assert_eq!(calls(&mut cluster, "last"), [true]);
    cluster.gang("small", 1, 1);
    assert_eq!(calls(&mut cluster, "last"), [false]);
}
