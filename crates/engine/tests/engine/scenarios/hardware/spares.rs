//! Spares are held, lent, taken back and refilled.

use super::*;

fn with_spare(size: u32) -> TestSpec {
    TestSpec { spares: 1, ..TestSpec::of(size) }
}

/// The gang `a` is on n1 and n2. A job of another queue borrows its spare on n3.
fn lent(other: TestQueue) -> Scenario {
    let mut cluster = cluster(3);
    cluster.put_queue("other", Some(other));
    start(&mut cluster, "a", with_spare(2));
    cluster.gang_in("other", "borrower", 1, 8);
    assert_eq!([cluster.spares("a"), cluster.nodes_of("borrower")], [["n3"]; 2]);
    cluster
}

#[test]
fn a_spare_is_charged_and_is_had_back_for_a_lost_member_and_then_refilled() {
    for has_restart in [false, true] {
        let mut cluster = lent(TestQueue::default());
        assert_eq!([cluster.used("default"), cluster.used("other")], [24, 8]);
        cluster.gang_in("other", "next", 1, 8);
        if has_restart {
            restart(&mut cluster);
        }
        cluster.lose_node("n1");
        cluster.wait(2);
        assert_eq!(evictions(&cluster), [("borrower", Cause::SpareTaken)]);
        if has_restart {
            restart(&mut cluster);
        }
        cluster.reap();
        assert_eq!(
            (cluster.nodes_of("a"), cluster.view("a").spares_lacking),
            (vec!["n2".into(), "n3".into()], 1)
        );
        cluster.set_broken("n1", false);
        assert_eq!([cluster.spares("a"), cluster.nodes_of("next")], [["n1"]; 2]);
    }
}

#[test]
fn a_spare_shares_a_node_with_a_member_only_if_it_must() {
    for (nodes, expected) in [(3, "n3"), (2, "n2")] {
        let mut cluster = cluster(nodes);
        cluster.submit(with_spare(3), vec![member("a", 4); 3]);
        assert_eq!(cluster.nodes_of("a"), ["n1", "n1", "n2"]);
        assert_eq!(cluster.spares("a"), [expected]);
    }
}

#[test]
fn nobody_is_evicted_if_other_room_is_free() {
    let mut cluster = lent(TestQueue::default());
    cluster.put_node("n4", Some(TestNode::with_gpus(8)));
    cluster.lose_node("n1");
    cluster.wait(2);
    assert_eq!((cluster.live(["a", "borrower"]), evictions(&cluster)), ([2, 1], vec![]));
}

#[test]
fn a_borrower_has_its_minimum_run_time() {
    let mut cluster = lent(TestQueue { min_runtime: 60, ..TestQueue::default() });
    cluster.lose_node("n1");
    cluster.wait(55);
    assert_eq!(evictions(&cluster), []);
    cluster.wait(10);
    assert_eq!(cluster.evicted(), ["borrower"]);
}

#[test]
fn work_that_is_not_preemptible_does_not_borrow_a_spare() {
    let mut cluster = cluster(3);
    start(&mut cluster, "a", with_spare(2));
    start(&mut cluster, "safe", TestSpec { protected: true, ..TestSpec::of(1) });
    assert_eq!(cluster.shortage("safe").census.rejected, [(Rejection::Spare, 1)]);
    let borrower = cluster.gang("borrower", 1, 8);
    assert_eq!(cluster.live(["borrower"]), [1]);
    cluster.finish(&borrower);
    cluster.edit_group("a", |spec| spec.spares = 0);
    cluster.settle();
    assert_eq!(cluster.live(["safe"]), [1]);
}

#[test]
fn an_edit_gives_a_running_group_no_spares_and_no_safety_as_a_borrower() {
    let mut cluster = lent(TestQueue::default());
    cluster.edit_group("borrower", |spec| spec.spares = 1);
    cluster.lose_node("n1");
    cluster.wait(2);
    assert_eq!(cluster.evicted(), ["borrower"]);
}

#[test]
fn a_spare_is_in_the_gangs_domain() {
    let mut cluster = cluster(5);
    ["n3", "n4", "n5"].iter().for_each(|name| cluster.edit_node(name, |node| node.zone = 1));
    let layout = Layout { topology: within(&["zone"]), ..Layout::default() };
    start(&mut cluster, "a", TestSpec { layout, ..with_spare(2) });
    assert_eq!([cluster.nodes_of("a"), cluster.spares("a")].concat(), ["n3", "n4", "n5"]);
}

#[test]
fn a_gang_starts_without_a_spare_that_its_quota_does_not_cover() {
    let mut cluster = cluster(3);
    cluster.put_queue("default", TestQueue::of(16));
    start(&mut cluster, "a", with_spare(2));
    assert_eq!((cluster.live(["a"]), cluster.view("a").spares_lacking), ([2], 1));
    cluster.put_queue("default", TestQueue::of(24));
    cluster.settle();
    assert_eq!(cluster.spares("a"), ["n3"]);
}

#[test]
fn a_spare_does_not_count_toward_pods_per_node() {
    let mut cluster = cluster(2);
    let layout = Layout { pods_per_node: Some(1), ..Layout::default() };
    start(&mut cluster, "a", TestSpec { layout, ..with_spare(1) });
    cluster.add(member("a", 8));
    assert_eq!(cluster.live(["a"]), [2]);
}

#[test]
fn a_guarantee_takes_a_borrowing_gangs_spare_before_any_work() {
    let mut cluster = cluster(3);
    cluster.put_queue("default", TestQueue::owed(0));
    cluster.put_queue("own", TestQueue::owed(8));
    start(&mut cluster, "a", with_spare(2));
    start(&mut cluster, "owed", TestSpec { protected: true, ..TestSpec::in_queue("own", 1) });
    cluster.wait(2);
    assert_eq!((cluster.live(["a", "owed"]), evictions(&cluster)), ([2, 1], vec![]));
}
