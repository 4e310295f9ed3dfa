//! Victims are chosen by the work that they have not saved.

use super::*;

/// The group that is evicted for another, once `old` has run for a day and `young` for so many seconds.
fn victim(young_for: u64, report: impl Fn(&mut Scenario, [Uid; 2])) -> String {
    let mut cluster = cluster(2);
    cluster.put_queue("default", Some(TestQueue { preempts: true, ..TestQueue::default() }));
    let old = cluster.gang("old", 1, 8)[0];
    cluster.wait(DAY - young_for);
    let young = cluster.gang("young", 1, 8)[0];
    cluster.wait(young_for);
    report(&mut cluster, [old, young]);
    cluster.submit(TestSpec::of(1), vec![TestPod { priority: 1, ..member("high", 8) }]);
    cluster.wait(2);
    cluster.evicted().concat()
}

fn save(cluster: &mut Scenario, pod: Uid, seconds_ago: i64) {
    let time = Time(cluster.now.0 - 1000 * seconds_ago);
    cluster.edit_pod(pod, |pod| pod.checkpoint = Some(Ok(time)));
}

#[test]
fn the_work_that_counts_is_that_since_the_last_checkpoint() {
    assert_eq!(victim(600, |_, _| {}), "young");
    assert_eq!(victim(600, |cluster, [old, _]| save(cluster, old, 60)), "old");
    assert_eq!(
        victim(600, |cluster, _| cluster.edit_group("old", |spec| spec.checkpoint_interval = Some(300))),
        "old"
    );
}

#[test]
fn a_silent_job_is_credited_with_half_an_hour_at_most() {
    assert_eq!(victim(7200, |cluster, [_, young]| save(cluster, young, 2000)), "old");
    assert_eq!(victim(7200, |cluster, [_, young]| save(cluster, young, 1600)), "young");
}

#[test]
fn a_checkpoint_in_the_future_gets_an_event_and_is_ignored_even_when_its_time_comes() {
    let from_the_future = |cluster: &mut Scenario, [old, _]: [Uid; 2]| {
        save(cluster, old, -60);
        cluster.wait(60);
        assert_eq!(
            cluster.observer.events.iter().filter(|it| matches!(it, Notice::CheckpointIgnored(..))).count(),
            1
        );
    };
    assert_eq!(victim(600, from_the_future), "young");
}
