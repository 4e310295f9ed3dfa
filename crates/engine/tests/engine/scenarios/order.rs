use super::*;

#[test]
fn interleaved_gangs_do_not_deadlock() {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8)]);
    let x = cluster.gang("x", 2, 8);
    let mut a = Vec::new();
    ["a", "b", "c"].into_iter().for_each(|name| cluster.put_group(name, Some(TestSpec::of(8))));
    for _ in 0..8 {
        a.push(cluster.add(member("a", 1)));
        cluster.add(member("b", 1));
        cluster.add(member("c", 1));
    }
    cluster.finish(&x);
    assert_eq!(cluster.live(["a", "b", "c"]), [8, 8, 0]);
    cluster.finish(&a);
    assert_eq!(cluster.live(["c"]), [8]);
}

#[test]
fn inside_a_queue_priority_comes_before_age() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    let x = cluster.gang("x", 1, 8);
    cluster.gang("z-old", 1, 8);
    cluster.gang("young", 1, 8);
    let urgent = cluster.submit(TestSpec::of(1), vec![TestPod { priority: 10, ..member("urgent", 8) }]);
    cluster.finish(&x);
    assert_eq!(cluster.live(["urgent", "z-old", "young"]), [1, 0, 0]);
    cluster.restart();
    cluster.finish(&urgent);
    assert_eq!(cluster.live(["z-old", "young"]), [1, 0]);
}

#[test]
fn the_queue_that_holds_less_goes_first_whatever_the_priorities() {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8)]);
    cluster.put_queue("other", Some(TestQueue::default()));
    cluster.gang("running", 1, 8);
    let x = cluster.gang("x", 1, 8);
    cluster.submit(TestSpec::of(1), vec![TestPod { priority: 10, ..member("urgent", 8) }]);
    cluster.gang_in("other", "modest", 1, 8);
    cluster.finish(&x);
    assert_eq!(cluster.live(["urgent", "modest"]), [0, 1]);
}

#[test]
fn members_beyond_the_minimum_come_after_other_minimums() {
    let mut cluster = Scenario::new(&[("n1", 4)]);
    let x = cluster.gang("x", 1, 4);
    cluster.submit(TestSpec::of(1), vec![member("elastic", 1); 4]);
    let b = cluster.gang("b", 2, 1);
    cluster.finish(&x);
    assert_eq!(cluster.live(["elastic", "b"]), [2, 2]);
    cluster.finish(&b);
    assert_eq!(cluster.live(["elastic"]), [4]);
}

#[test]
fn a_gang_that_can_never_fit_blocks_nobody() {
    let mut cluster = Scenario::new(&[("n1", 10)]);
    cluster.gang("a", 3, 4);
    cluster.gang("b", 1, 3);
    assert_eq!(cluster.live(["a", "b"]), [0, 1]);
}

#[test]
fn a_waiting_gang_never_times_out_and_keeps_its_place_when_its_pods_are_made_again() {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8)]);
    let x = cluster.gang("x", 1, 8);
    let bare = TestPod { job: None, ..member("z", 8) };
    let z = cluster.submit(TestSpec::of(2), vec![bare.clone(); 2]);
    cluster.gang("later", 2, 8);
    cluster.wait(7 * 24 * 3600);
    cluster.remove(&z);
    cluster.add(bare.clone());
    cluster.add(bare);
    assert_eq!(cluster.live(["z"]), [0]);
    cluster.finish(&x);
    assert_eq!(cluster.live(["z", "later"]), [2, 0]);
}

#[test]
fn a_closed_queue_finishes_what_it_has_and_a_paused_one_admits_nothing() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    let x = cluster.gang("x", 1, 8);
    cluster.gang("before", 1, 1);
    cluster.wait(1);
    cluster.put_queue("default", Some(TestQueue { closed: true, ..TestQueue::default() }));
    cluster.gang("after", 1, 1);
    cluster.finish(&x);
    assert_eq!(cluster.live(["before", "after"]), [1, 0]);

    cluster.put_queue("default", Some(TestQueue { paused: true, ..TestQueue::default() }));
    cluster.settle();
    assert!(matches!(cluster.blocker("after"), Blocker::QueueNotOpen { .. }));
    cluster.put_queue("default", Some(TestQueue::default()));
    cluster.settle();
    assert_eq!(cluster.live(["after"]), [1]);
}

#[test]
fn a_group_that_lacks_quota_is_told_that_it_would_never_fit_until_the_nodes_come() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    cluster.put_queue("default", TestQueue::of(4));
    // These keep it from the front of the line, whose messages are refreshed anyway.
    (0..40).for_each(|n| _ = cluster.gang(&format!("ahead{n}"), 1, 8));
    cluster.wait(1);
    cluster.gang("a", 2, 8);
    cluster.wait(2);
    assert!(matches!(cluster.blocker("a"), Blocker::Quota { never: Some(_), .. }));
    cluster.put_node("n2", Some(TestNode::with_gpus(8)));
    cluster.wait(2);
    assert!(matches!(cluster.blocker("a"), Blocker::Quota { never: None, .. }));
}
