//! `recovery.readyTimeoutSeconds`.

use super::*;

fn impatient() -> TestSpec {
    TestSpec { ready_within: Some(100), ..TestSpec::of(2) }
}

#[test]
fn a_gang_that_is_never_ready_gives_way_and_backs_off_for_longer_each_time() {
    let mut cluster = cluster(2);
    let pods = start(&mut cluster, "a", impatient());
    cluster.set_phase(&pods[..1], PodPhase::Ready);
    for backoff in [60, 120] {
        cluster.wait(101);
        assert_eq!(cluster.evicted(), ["a", "a"]);
        cluster.reap_and_recreate();
        restart(&mut cluster);
        cluster.wait(backoff - 3);
        assert!(matches!(cluster.blocker("a"), Blocker::NotReadyInTime(_)));
        assert_eq!(cluster.used("default"), 0);
        cluster.wait(3);
        assert_eq!(cluster.live(["a"]), [2]);
    }
    assert_eq!(evictions(&cluster), [("a", Cause::NotReady); 2]);
}

#[test]
fn a_gang_that_has_been_ready_is_left_alone() {
    let mut cluster = cluster(2);
    let pods = start(&mut cluster, "a", impatient());
    cluster.set_phase(&pods, PodPhase::Ready);
    cluster.set_phase(&pods, PodPhase::Running);
    restart(&mut cluster);
    cluster.wait(500);
    assert_eq!(evictions(&cluster), []);
}

#[test]
fn a_timeout_that_is_added_later_spares_a_gang_that_has_been_ready() {
    let mut cluster = cluster(2);
    let pods = start(&mut cluster, "a", TestSpec::of(2));
    cluster.set_phase(&pods, PodPhase::Ready);
    cluster.wait(500);
    cluster.set_phase(&pods[..1], PodPhase::Running);
    cluster.put_group("a", Some(impatient()));
    restart(&mut cluster);
    assert_eq!(evictions(&cluster), []);
}
