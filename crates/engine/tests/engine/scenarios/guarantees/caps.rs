//! A queue's caps on priority, holds and grace periods.

use super::*;

#[test]
fn a_queue_caps_the_grace_period_of_a_victim_and_of_a_pod_that_its_tenant_has_deleted() {
    for is_deleted in [false, true] {
        let mut cluster = cluster(&["h100"]);
        cluster.put_queue(
            "bor",
            with_caps(Caps { grace: Some(Duration::from_secs(10)), ..Caps::default() }, TestQueue::owed(0)),
        );
        let pod = start(&mut cluster, "bor", 1, slow(YEAR, member("v", 8)))[0];
        if is_deleted {
            delete(&mut cluster, pod);
            cluster.wait(60);
            assert!(
                cluster.pod(pod).gone_by.unwrap().since(cluster.now).as_secs() > 3600,
                "nobody needs its room"
            );
        }
        start(&mut cluster, "own", 1, member("a", 8));
        assert_eq!(cluster.pod(pod).gone_by.unwrap().since(cluster.now).as_secs(), 9);
    }
}

/// Nodes of 8 GPUs, and a queue `default` that preempts by priority up to this cap.
fn preempting(cap: Option<i32>) -> Scenario {
    let mut cluster = cluster(&["h100"]);
    let caps = Caps { priority: cap, ..Caps::default() };
    cluster.put_queue("default", Some(TestQueue { preempts: true, caps, ..TestQueue::default() }));
    cluster
}

fn of_priority(priority: i32, pod: TestPod) -> TestPod {
    TestPod { priority, ..pod }
}

#[test]
fn a_launcher_that_names_no_class_does_not_lower_its_groups_priority() {
    let mut cluster = preempting(None);
    cluster.submit(TestSpec::of(2), vec![member("set", 0), of_priority(1000, member("set", 8))]);
    start(&mut cluster, "default", 1, of_priority(1, member("low", 8)));
    assert_eq!(cluster.live(["set"]), [2]);
    start(&mut cluster, "default", 1, of_priority(1001, member("high", 8)));
    assert_eq!(cluster.live(["set"]), [0]);
}

#[test]
fn a_system_class_counts_only_if_the_pods_have_it() {
    const CRITICAL: i32 = 2_000_001_000;
    for (of_pods, evicted) in [(0, 0), (CRITICAL, 1)] {
        let mut cluster = preempting(None);
        cluster.put_priority_class("system-node-critical", Some(CRITICAL));
        start(&mut cluster, "default", 1, of_priority(1000, member("v", 8)));
        let spec = TestSpec { priority_class: Some("system-node-critical"), ..TestSpec::of(1) };
        cluster.submit(spec, vec![of_priority(of_pods, member("a", 8))]);
        cluster.wait(2);
        assert_eq!(cluster.evicted().len(), evicted);
    }
}

#[test]
fn a_priority_above_the_queues_cap_counts_as_the_cap() {
    for (cap, evicted) in [(1000, 0), (1001, 1)] {
        let mut cluster = preempting(Some(cap));
        start(&mut cluster, "default", 1, of_priority(1000, member("v", 8)));
        start(&mut cluster, "default", 1, of_priority(9000, member("a", 8)));
        assert_eq!(cluster.evicted().len(), evicted);
    }
}

#[test]
fn a_queue_caps_how_long_room_is_held() {
    let mut cluster = cluster(&["h100"; 3]);
    cluster.put_queue(
        "bor",
        with_caps(Caps { hold: Some(Duration::from_secs(60)), ..Caps::default() }, TestQueue::owed(0)),
    );
    hold_for_late_members(&mut cluster, 1, 8);
    let pods =
        cluster.submit(TestSpec { hold: YEAR, ..TestSpec::in_queue("bor", 2) }, vec![member("g", 8); 2]);
    cluster.remove(&pods[..1]);
    cluster.wait(59);
    assert_eq!(cluster.held_nodes().len(), 2);
    cluster.wait(2);
    assert_eq!(cluster.held_nodes().len(), 0);
}

#[test]
fn a_lost_request_to_shorten_a_grace_period_is_made_again() {
    let mut cluster = cluster(&["h100"]);
    let caps = Caps { grace: Some(Duration::from_secs(10)), ..Caps::default() };
    cluster.put_queue("bor", with_caps(caps, TestQueue::owed(0)));
    let pod = start(&mut cluster, "bor", 1, slow(YEAR, member("v", 8)))[0];
    delete(&mut cluster, pod);
    cluster.gang_in("own", "a", 1, 8);
    cluster.now.0 += 1000;
    let lost = cluster.run_until(|_| true).unwrap();
    cluster.report(lost.ticket, Outcome::Unknown("timed out".into()));
    let now = cluster.now;
    cluster.observer.note_unsettled(&lost, now);
    cluster.wait(35);
    assert!(cluster.pod(pod).gone_by.unwrap().since(cluster.now).as_secs() <= 10);
}
