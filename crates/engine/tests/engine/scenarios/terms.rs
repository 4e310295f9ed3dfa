//! A running gang keeps the terms that it was admitted on, whatever its tenant does to its objects.

use std::time::Duration;

use super::*;

const EIGHTS: [(&str, i64); 2] = [("n1", 8), ("n2", 8)];

fn limited(seconds: u64) -> TestSpec {
    TestSpec { max_runtime: Some(seconds), ..TestSpec::of(1) }
}

fn promised_start(cluster: &Scenario, group: &str) -> Option<Time> {
    cluster.view(group).reservation.expect("the group reserves nothing").start
}

/// `v` borrows the one node, and the queue `own` is guaranteed all of it.
fn with_a_borrower(min_runtime: u64) -> (Scenario, Uid) {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    cluster.put_queue("own", TestQueue::owed(8));
    cluster.put_queue("bor", Some(TestQueue { guaranteed: Some(0), min_runtime, ..TestQueue::default() }));
    let v = cluster.gang_in("bor", "v", 1, 8)[0];
    (cluster, v)
}

#[test]
fn nothing_that_a_backfilled_group_does_moves_the_promised_start() {
    let edits: [fn(&mut Scenario, Uid); 6] = [
        |cluster, _| cluster.edit_group("s", |spec| spec.max_runtime = None),
        |cluster, _| cluster.edit_group("s", |spec| spec.max_runtime = Some(9000)),
        |cluster, _| cluster.put_group("s", None),
        |cluster, _| {
            cluster.put_group("s", None);
            cluster.settle();
            cluster.put_group("s", Some(TestSpec::of(1)));
        },
        |cluster, pod| {
            cluster.put_group("other", Some(TestSpec::of(1)));
            cluster.relabel(pod, "other", "");
        },
        |cluster, _| {
            cluster.edit_group("s", |spec| spec.max_runtime = None);
            cluster.lose_statuses();
        },
    ];
    for (edit, restarts) in edits.into_iter().flat_map(|edit| [(edit, false), (edit, true)]) {
        let mut cluster = Scenario::new(&EIGHTS);
        cluster.submit(limited(600), vec![member("x", 8)]);
        cluster.gang("big", 2, 8);
        let promised = promised_start(&cluster, "big").unwrap();
        let s = cluster.submit(limited(5), vec![member("s", 8)])[0];
        assert_eq!(cluster.live(["s"]), [1]);

        edit(&mut cluster, s);
        if restarts {
            cluster.restart();
        }
        cluster.wait(4);
        assert_eq!((cluster.live(["s"]), promised_start(&cluster, "big")), ([1], Some(promised)));
        cluster.wait(2);
        assert_eq!(cluster.evicted(), ["s"]);
        cluster.reap();
        cluster.wait(promised.since(cluster.now).as_secs() + 1);
        cluster.reap();
        assert_eq!(cluster.live(["big"]), [2]);
    }
}

#[test]
fn an_edit_tightens_a_running_gang_for_good_and_loosens_only_its_next_start() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    cluster.submit(limited(600), vec![member("a", 8)]);
    cluster.edit_group("a", |spec| spec.max_runtime = Some(60));
    cluster.settle();
    cluster.edit_group("a", |spec| spec.max_runtime = Some(1000));
    cluster.wait(1);
    cluster.restart();
    cluster.wait(60);
    assert_eq!(cluster.evicted(), ["a"]);

    cluster.reap_and_recreate();
    cluster.wait(999);
    assert_eq!(cluster.live(["a"]), [1]);
    cluster.wait(2);
    assert_eq!(cluster.evicted(), ["a"]);
}

#[test]
fn a_running_gang_cannot_raise_its_priority_or_stop_being_preemptible() {
    let edits: [fn(&mut TestSpec); 2] =
        [|spec| spec.protected = true, |spec| spec.priority_class = Some("high")];
    for edit in edits {
        let mut cluster = Scenario::new(&[("n1", 8)]);
        cluster.put_queue("default", Some(TestQueue { preempts: true, ..TestQueue::default() }));
        cluster.put_priority_class("high", Some(100));
        cluster.gang("v", 1, 8);
        cluster.edit_group("v", edit);
        cluster.submit(TestSpec::of(1), vec![TestPod { priority: 10, ..member("h", 8) }]);
        cluster.wait(2);
        assert_eq!(cluster.evicted(), ["v"]);
    }
}

#[test]
fn min_resources_gives_further_pods_no_precedence_beyond_what_it_covers() {
    for (min_cpus, min_gpus, bound) in [(2, 0, 1), (0, 1, 1), (0, 8, 2)] {
        let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8), ("n3", 8)]);
        cluster.gang("x", 1, 8);
        let spec = TestSpec { min_cpus, min_gpus, ..TestSpec::of(1) };
        cluster.submit(spec, vec![TestPod { cpus: 1, ..member("a", 0) }]);
        cluster.gang("big", 3, 8);
        cluster.add(member("a", 8));
        cluster.add(member("a", 8));
        cluster.wait(2);
        assert_eq!(cluster.live(["a"]), [bound], "with minResources of {min_cpus} CPUs and {min_gpus} GPUs");
    }
}

#[test]
fn a_closed_queue_admits_replacements_and_no_larger_request() {
    for (gpus, live) in [(1, 2), (4, 1)] {
        let mut cluster = Scenario::new(&[("n1", 8)]);
        let pods = cluster.gang("a", 2, 1);
        cluster.wait(1);
        cluster.put_queue("default", Some(TestQueue { closed: true, ..TestQueue::default() }));
        cluster.wait(1);
        cluster.remove(&pods[1..]);
        cluster.add(member("a", gpus));
        assert_eq!(cluster.live(["a"]), [live]);
    }
}

#[test]
fn a_replacement_has_precedence_only_for_what_it_replaces() {
    for paused in [true, false] {
        let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8), ("n3", 8)]);
        cluster.put_queue("own", TestQueue::owed(32));
        cluster.put_queue("t", Some(TestQueue::default()));
        let small = TestPod { cpus: 1, ..member("t", 0) };
        let t = cluster.submit(TestSpec::in_queue("t", 3), vec![small.clone(); 3]);
        cluster.submit(TestSpec { protected: true, ..TestSpec::in_queue("own", 1) }, vec![member("x", 8)]);
        cluster.gang_in("own", "big", 3, 8);
        cluster.put_queue("t", Some(TestQueue { paused, ..TestQueue::default() }));

        cluster.remove(&t[1..]);
        let large = [(); 2].map(|()| cluster.add(member("t", 8)));
        cluster.wait(2);
        assert_eq!(cluster.live(["t"]), [1]);
        match cluster.blocker("t") {
            Blocker::QueueNotOpen { .. } => assert!(paused),
            blocker => {
                assert!(!paused && matches!(blocker, Blocker::BehindReservation { .. }), "{blocker:?}")
            }
        }

        cluster.remove(&large);
        cluster.add(small.clone());
        cluster.add(small);
        assert_eq!(cluster.live(["t"]), [3]);
    }
}

#[test]
fn a_borrower_whose_pod_group_is_deleted_can_still_be_reclaimed_after_a_restart() {
    let (mut cluster, _) = with_a_borrower(0);
    cluster.put_group("v", None);
    cluster.restart();
    cluster.gang_in("own", "h", 1, 8);
    cluster.wait(2);
    assert_eq!(cluster.evicted(), ["v"]);
}

#[test]
fn relabelling_a_borrower_does_not_start_its_min_runtime_afresh() {
    let (mut cluster, v) = with_a_borrower(30);
    let of_age = cluster.now + Duration::from_secs(30);
    cluster.gang_in("own", "h", 1, 8);
    for round in 0..7 {
        assert_eq!(cluster.evicted().is_empty(), cluster.now < of_age);
        let group = format!("v{round}");
        cluster.put_group(&group, Some(TestSpec { protected: true, ..TestSpec::in_queue("bor", 1) }));
        cluster.relabel(v, &group, "");
        if round == 3 {
            cluster.restart();
        }
        cluster.wait(5);
    }
    cluster.reap();
    assert_eq!(cluster.live(["h"]), [1]);
}

#[test]
fn a_replacement_binds_after_its_priority_class_is_deleted() {
    for restarts in [false, true] {
        let mut cluster = Scenario::new(&EIGHTS);
        cluster.put_priority_class("high", Some(100));
        let spec = TestSpec { priority_class: Some("high"), ..TestSpec::of(2) };
        let a = cluster.submit(spec, vec![member("a", 8); 2]);
        cluster.put_priority_class("high", None);
        cluster.settle();
        if restarts {
            cluster.restart();
        }
        cluster.remove(&a[1..]);
        cluster.add(member("a", 8));
        assert_eq!(cluster.live(["a"]), [2]);
        assert_eq!(cluster.view("a").run.unwrap().start.unwrap().terms.priority, 100);
    }
}

#[test]
fn a_small_old_gang_holds_no_place_in_line_for_a_large_one() {
    let growths: [fn(&mut Scenario, &[Uid]); 3] = [
        |cluster, _| cluster.edit_group("a", |spec| spec.min = 5),
        |cluster, small| cluster.remove(&small[1..]),
        |cluster, small| {
            cluster.remove(small);
            cluster.add(TestPod { cpus: 1, ..member("a", 0) });
        },
    ];
    for (grow, restarts) in growths.into_iter().flat_map(|grow| [(grow, false), (grow, true)]) {
        let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8), ("n3", 8)]);
        let x = cluster.submit(limited(600), vec![member("x", 8)]);
        let small = cluster.submit(TestSpec::of(3), vec![TestPod { cpus: 1, ..member("a", 0) }; 3]);
        cluster.gang("big", 3, 8);
        cluster.wait(2);
        let large = [(); 2].map(|()| cluster.add(member("a", 8)));
        grow(&mut cluster, &small);
        if restarts {
            cluster.restart();
        }
        cluster.wait(2);
        assert!(large.iter().all(|pod| cluster.is_waiting(*pod)));
        cluster.finish(&x);
        assert_eq!(cluster.live(["big"]), [3]);
    }
}

/// A pod with no GPU, which is not preemptible, in a queue that is guaranteed none.
fn with_a_protected_pod() -> Scenario {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    cluster.put_queue("own", TestQueue::owed(8));
    cluster.put_queue("bor", TestQueue::owed(0));
    cluster.submit(TestSpec { protected: true, ..TestSpec::in_queue("bor", 1) }, vec![member("v", 0)]);
    cluster
}

#[test]
fn pods_that_joined_on_tighter_terms_keep_them_without_their_pod_group() {
    let mut cluster = with_a_protected_pod();
    cluster.edit_group("v", |spec| spec.protected = false);
    let borrower = cluster.add(member("v", 8));
    cluster.put_group("v", None);
    cluster.restart();
    cluster.gang_in("own", "h", 1, 8);
    cluster.wait(2);
    assert!(cluster.pod(borrower).terminating);
}

#[test]
fn a_pod_with_no_seal_gains_no_protection_from_the_group_that_it_names() {
    let mut cluster = with_a_protected_pod();
    cluster.create(TestPod { node: Some("n1".into()), ..member("v", 8) });
    cluster.deliver_all();
    cluster.decide();
    assert!(cluster.view("v").run.unwrap().start.unwrap().terms.preemptible);
}

#[test]
fn a_run_that_ends_on_a_limit_since_raised_does_not_ask_for_an_edit() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    cluster.submit(TestSpec { max_runtime: Some(5), ..TestSpec::of(1) }, vec![member("g", 8)]);
    cluster.edit_group("g", |spec| spec.max_runtime = Some(9000));
    cluster.wait(6);
    assert_eq!((cluster.evicted(), cluster.blocker("g")), (vec!["g"], Blocker::RanOutEarlierLimit));
    cluster.reap_and_recreate();
    assert_eq!(cluster.live(["g"]), [1]);
}
