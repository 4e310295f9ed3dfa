use super::*;

fn child(parent: &'static str) -> Option<TestQueue> {
    Some(TestQueue { parent: Some(parent), ..TestQueue::default() })
}

/// Fills a node of so many GPUs at once, from a backlog of one-GPU jobs in each queue.
fn shares<const N: usize>(cluster: &mut Scenario, gpus: i64, queues: [&str; N]) -> [i128; N] {
    for (queue, n) in queues.into_iter().flat_map(|queue| (0..gpus).map(move |n| (queue, n))) {
        cluster.gang_in(queue, &format!("{queue}-{n}"), 1, 1);
    }
    cluster.put_node("n1", Some(TestNode::with_gpus(gpus)));
    cluster.wait(2);
    queues.map(|queue| cluster.used(queue))
}

#[test]
fn idle_capacity_is_shared_by_weight_after_the_guarantees() {
    let mut cluster = Scenario::new(&[]);
    cluster.put_queue("heavy", Some(TestQueue { weight: 3, ..TestQueue::default() }));
    cluster.put_queue("owed", Some(TestQueue { guaranteed: Some(10), ..TestQueue::default() }));
    assert_eq!(shares(&mut cluster, 30, ["default", "heavy", "owed"]), [4, 12, 14]);
}

#[test]
fn siblings_share_what_their_parent_gets() {
    let mut cluster = Scenario::new(&[]);
    cluster.put_queue("org", Some(TestQueue::default()));
    ["a", "b", "c"].into_iter().for_each(|name| cluster.put_queue(name, child("org")));
    assert_eq!(shares(&mut cluster, 24, ["a", "b", "c", "default"]), [4, 4, 4, 12]);
    assert_eq!(cluster.used("org"), 12);
}

#[test]
fn an_ancestors_ceiling_and_state_apply_and_its_use_follows_its_children() {
    let mut cluster = Scenario::new(&[("n1", 16)]);
    cluster.put_queue("org", TestQueue::of(8));
    ["a", "b"].into_iter().for_each(|name| cluster.put_queue(name, child("org")));
    cluster.gang_in("a", "first", 1, 6);
    cluster.gang_in("b", "second", 1, 6);
    assert!(matches!(cluster.blocker("second"), Blocker::Quota { queue, used: 6, .. } if &*queue == "org"));
    cluster.put_queue("org", Some(TestQueue { paused: true, ..TestQueue::default() }));
    cluster.settle();
    assert!(matches!(cluster.blocker("second"), Blocker::QueueNotOpen { queue, .. } if &*queue == "org"));
    cluster.put_queue("org", TestQueue::of(8));
    cluster.put_queue("a", Some(TestQueue::default()));
    cluster.settle();
    assert_eq!((cluster.live(["second"]), cluster.used("org")), ([1], 6));
}

#[test]
fn a_cycle_a_missing_parent_or_an_inner_queue_stops_only_its_own_groups() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    for (name, parent) in [("x", "y"), ("y", "x"), ("orphan", "gone"), ("leaf", "inner")] {
        cluster.put_queue(name, child(parent));
    }
    cluster.put_queue("inner", Some(TestQueue::default()));
    ["x", "orphan", "inner", "leaf", "default"]
        .into_iter()
        .for_each(|name| _ = cluster.gang_in(name, name, 1, 1));
    assert_eq!(cluster.live(["x", "orphan", "inner", "leaf", "default"]), [0, 0, 0, 1, 1]);
    assert_eq!(cluster.blocker("inner"), Blocker::QueueIsInner { queue: "inner".into() });
    for (name, why) in [("x", "the parents form a cycle, x > y > x"), ("orphan", "Queue gone does not exist")]
    {
        let state = QueueState::Invalid(format!("spec.parent: {why}").into());
        assert_eq!(cluster.blocker(name), Blocker::QueueNotOpen { queue: name.into(), state });
    }
    cluster.put_queue("gone", Some(TestQueue::default()));
    cluster.put_queue("leaf", None);
    cluster.settle();
    assert_eq!(cluster.live(["orphan", "inner"]), [1, 1]);
}

#[test]
fn a_group_that_is_not_preemptible_never_borrows() {
    let mut cluster = Scenario::new(&[("n1", 16)]);
    cluster.put_queue("default", Some(TestQueue { guaranteed: Some(4), ..TestQueue::default() }));
    let mut notebook =
        |name| cluster.submit(TestSpec { protected: true, ..TestSpec::of(1) }, vec![member(name, 4)]);
    let (first, _) = (notebook("first"), notebook("second"));
    assert!(matches!(cluster.blocker("second"), Blocker::Quota { limit: Limit::Guarantee, used: 4, .. }));
    cluster.finish(&first);
    cluster.gang("batch", 1, 8);
    assert_eq!(cluster.live(["second", "batch"]), [1, 1]);
}
