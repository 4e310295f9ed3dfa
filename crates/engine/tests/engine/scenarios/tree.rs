use super::*;

fn child(parent: &'static str) -> Option<SimQueue> {
    Some(SimQueue { parent: Some(parent), ..SimQueue::default() })
}

/// Fills a node of so many GPUs at once, from a backlog of one-GPU jobs in each queue.
fn shares<const N: usize>(sim: &mut Sim, gpus: i64, queues: [&str; N]) -> [i128; N] {
    for (queue, n) in queues.into_iter().flat_map(|queue| (0..gpus).map(move |n| (queue, n))) {
        sim.gang_in(queue, &format!("{queue}-{n}"), 1, 1);
    }
    sim.put_node("n1", Some(SimNode::with_gpus(gpus)));
    sim.wait(2);
    queues.map(|queue| sim.used(queue))
}

#[test]
fn idle_capacity_is_shared_by_weight_after_the_guarantees() {
    let mut sim = Sim::new(&[]);
    sim.put_queue("heavy", Some(SimQueue { weight: 3, ..SimQueue::default() }));
    sim.put_queue("owed", Some(SimQueue { guaranteed: Some(10), ..SimQueue::default() }));
    assert_eq!(shares(&mut sim, 30, ["default", "heavy", "owed"]), [4, 12, 14]);
}

#[test]
fn siblings_share_what_their_parent_gets() {
    let mut sim = Sim::new(&[]);
    sim.put_queue("org", Some(SimQueue::default()));
    ["a", "b", "c"].into_iter().for_each(|name| sim.put_queue(name, child("org")));
    assert_eq!(shares(&mut sim, 24, ["a", "b", "c", "default"]), [4, 4, 4, 12]);
    assert_eq!(sim.used("org"), 12);
}

#[test]
fn an_ancestors_ceiling_and_state_apply_and_its_use_follows_its_children() {
    let mut sim = Sim::new(&[("n1", 16)]);
    sim.put_queue("org", SimQueue::of(8));
    ["a", "b"].into_iter().for_each(|name| sim.put_queue(name, child("org")));
    sim.gang_in("a", "first", 1, 6);
    sim.gang_in("b", "second", 1, 6);
    assert!(matches!(sim.blocker("second"), Blocker::Quota { queue, used: 6, .. } if &*queue == "org"));
    sim.put_queue("org", Some(SimQueue { paused: true, ..SimQueue::default() }));
    sim.settle();
    assert!(matches!(sim.blocker("second"), Blocker::QueueNotOpen { queue, .. } if &*queue == "org"));
    sim.put_queue("org", SimQueue::of(8));
    sim.put_queue("a", Some(SimQueue::default()));
    sim.settle();
    assert_eq!((sim.live(["second"]), sim.used("org")), ([1], 6));
}

#[test]
fn a_cycle_a_missing_parent_or_an_inner_queue_stops_only_its_own_groups() {
    let mut sim = Sim::new(&[("n1", 8)]);
    for (name, parent) in [("x", "y"), ("y", "x"), ("orphan", "gone"), ("leaf", "inner")] {
        sim.put_queue(name, child(parent));
    }
    sim.put_queue("inner", Some(SimQueue::default()));
    ["x", "orphan", "inner", "leaf", "default"]
        .into_iter()
        .for_each(|name| _ = sim.gang_in(name, name, 1, 1));
    assert_eq!(sim.live(["x", "orphan", "inner", "leaf", "default"]), [0, 0, 0, 1, 1]);
    assert_eq!(sim.blocker("inner"), Blocker::QueueIsInner { queue: "inner".into() });
    for (name, why) in [("x", "the parents form a cycle, x > y > x"), ("orphan", "Queue gone does not exist")]
    {
        let state = QueueState::Invalid(format!("spec.parent: {why}").into());
        assert_eq!(sim.blocker(name), Blocker::QueueNotOpen { queue: name.into(), state });
    }
    sim.put_queue("gone", Some(SimQueue::default()));
    sim.put_queue("leaf", None);
    sim.settle();
    assert_eq!(sim.live(["orphan", "inner"]), [1, 1]);
}

#[test]
fn a_group_that_is_not_preemptible_never_borrows() {
    let mut sim = Sim::new(&[("n1", 16)]);
    sim.put_queue("default", Some(SimQueue { guaranteed: Some(4), ..SimQueue::default() }));
    let mut notebook =
        |name| sim.submit(SimSpec { protected: true, ..SimSpec::of(1) }, vec![member(name, 4)]);
    let (first, _) = (notebook("first"), notebook("second"));
    assert!(matches!(sim.blocker("second"), Blocker::Quota { limit: Limit::Guarantee, used: 4, .. }));
    sim.finish(&first);
    sim.gang("batch", 1, 8);
    assert_eq!(sim.live(["second", "batch"]), [1, 1]);
}
