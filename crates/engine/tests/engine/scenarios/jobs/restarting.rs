//! A job that loses all its pods and makes them again.

use super::*;

/// The job `a` fills the node, and `rival` waits.
fn contested(spec: TestSpec) -> (Scenario, Vec<Uid>) {
    let mut cluster = Scenario::new(&[("n1", 2)]);
    let pods = start(&mut cluster, "a", STURDY, spec);
    cluster.submit(TestSpec::of(2), vec![TestPod { priority: 10, ..member("rival", 1) }; 2]);
    (cluster, pods)
}

#[test]
fn a_restart_under_a_new_controller_keeps_its_room_from_a_rival_across_a_new_leader() {
    for has_new_leader in [false, true] {
        let (mut cluster, pods) = contested(TestSpec::of(2));
        cluster.remove(&pods);
        cluster.wait(20);
        if has_new_leader {
            cluster.restart();
        }
        cluster.wait(9);
        assert_eq!((cluster.live(["rival"]), cluster.held_nodes().len()), ([0], 2));
        make_pods(&mut cluster, 2, TestPod { controller: 1, ..member("a", 1) });
        assert_eq!(cluster.live(["a", "rival"]), [2, 0]);
    }
}

#[test]
fn the_room_is_kept_for_restart_hold_seconds_and_no_longer() {
    for seconds in [0, 30, 300] {
        let (mut cluster, pods) = contested(TestSpec { restart_hold: seconds, ..TestSpec::of(2) });
        cluster.remove(&pods);
        if seconds > 0 {
            cluster.wait(seconds - 1);
            assert_eq!(cluster.live(["rival"]), [0]);
            cluster.wait(1);
        }
        assert_eq!(cluster.live(["rival"]), [2]);
    }
}

#[test]
fn a_restart_that_comes_too_late_for_its_room_still_has_its_place() {
    let mut cluster = Scenario::new(&[("n1", 2)]);
    let pods = start(&mut cluster, "a", STURDY, TestSpec::of(2));
    let [first, _] = ["first", "second"].map(|name| cluster.gang(name, 2, 1));
    cluster.remove(&pods);
    cluster.wait(60);
    make_pods(&mut cluster, 2, TestPod { controller: 1, ..member("a", 1) });
    cluster.finish(&first);
    assert_eq!(cluster.live(["a", "second"]), [2, 0]);
}

#[test]
fn a_job_that_has_ended_is_suspended_or_is_deleted_frees_its_room_at_once() {
    for state in [Some(JobState::Over), Some(JobState::Suspended), None] {
        let (mut cluster, pods) = contested(TestSpec::of(2));
        cluster.remove(&pods);
        assert_eq!(cluster.live(["rival"]), [0]);
        match state {
            Some(state) => cluster.edit_job("a", 1, |job| job.state = state),
            None => cluster.put_job("a", 1, None),
        }
        cluster.settle();
        assert_eq!(cluster.live(["rival"]), [2], "{state:?}");
    }
}

#[test]
fn a_kind_that_muster_cannot_read_keeps_its_room_only_after_a_member_has_failed() {
    for has_failed in [false, true] {
        let mut cluster = Scenario::new(&[("n1", 2)]);
        let pods = cluster.gang("a", 2, 1);
        cluster.gang("rival", 2, 1);
        if has_failed {
            cluster.set_phase(&pods[..1], PodPhase::Failed);
        }
        cluster.remove(&pods);
        assert_eq!(cluster.live(["rival"]), [if has_failed { 0 } else { 2 }]);
    }
}

#[test]
fn a_guarantee_takes_the_room_of_a_borrower_that_restarts() {
    let mut cluster = Scenario::new(&[("n1", 2)]);
    cluster.put_queue("own", TestQueue::owed(2));
    cluster.put_queue("bor", TestQueue::owed(0));
    let pods =
        start(&mut cluster, "a", STURDY, TestSpec { restart_hold: 3600, ..TestSpec::in_queue("bor", 2) });
    cluster.remove(&pods);
    cluster.gang_in("own", "owed", 2, 1);
    cluster.wait(2);
    assert_eq!(cluster.live(["owed"]), [2]);
}

#[test]
fn restarts_do_not_put_off_a_time_limit() {
    let (mut cluster, mut pods) = contested(TestSpec { max_runtime: Some(100), ..TestSpec::of(2) });
    for controller in 1..=3 {
        cluster.wait(30);
        cluster.remove(&pods);
        pods = make_pods(&mut cluster, 2, TestPod { controller, ..member("a", 1) });
        cluster.restart();
    }
    cluster.wait(8);
    assert_eq!(cluster.live(["a"]), [2]);
    cluster.wait(3);
    assert_eq!(cluster.live(["a"]), [0]);
}

#[test]
fn a_rank_that_exits_with_0_when_it_is_evicted_counts_as_its_job_counts_it() {
    let mut cluster = Scenario::new(&[("n1", 4)]);
    cluster.put_queue("default", Some(TestQueue { preempts: true, ..TestQueue::default() }));
    let job = TestJob { fragility: Fragility::default(), ..BATCH };
    let ranks = start(&mut cluster, "a", job, TestSpec::of(4));
    let urgent = cluster.submit(TestSpec::of(1), vec![TestPod { priority: 10, ..member("urgent", 4) }]);
    cluster.wait(2);
    cluster.finish(&ranks[..1]);
    cluster.edit_job("a", 1, |job| job.successes = Some(1));
    cluster.reap();
    make_pods(&mut cluster, 3, member("a", 1));
    cluster.finish(&urgent);
    assert_eq!(cluster.live(["a"]), [3]);
}

#[test]
fn a_job_that_is_made_again_does_not_start_on_the_old_ones_successes_when_its_late_pods_come_first() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    cluster.put_job("a", 1, Some(STURDY));
    let spec = TestSpec { roles: vec![("late", 1)], late: (1, 0, 600), ..TestSpec::of(3) };
    let workers = cluster.submit(spec, vec![member("a", 1); 2]);
    cluster.finish(&workers);
    cluster.put_job("a", 1, None);
    cluster.remove(&workers);

    cluster.put_job("a", 2, Some(STURDY));
    let worker = TestPod { job: Some(2), ..member("a", 1) };
    cluster.add(TestPod { role: "late", ..worker.clone() });
    cluster.add(worker.clone());
    assert_eq!(cluster.live(["a"]), [0]);
    cluster.add(worker);
    assert_eq!(cluster.live(["a"]), [3]);
}

#[test]
fn a_limit_that_is_shortened_after_a_restart_counts_from_the_first_start() {
    let (mut cluster, pods) = contested(TestSpec { max_runtime: Some(1000), ..TestSpec::of(2) });
    cluster.wait(90);
    cluster.remove(&pods);
    make_pods(&mut cluster, 2, TestPod { controller: 1, ..member("a", 1) });
    cluster.edit_group("a", |spec| spec.max_runtime = Some(100));
    cluster.wait(8);
    assert_eq!(cluster.live(["a"]), [2]);
    cluster.wait(3);
    assert_eq!(cluster.live(["a"]), [0]);
}

#[test]
fn a_suspended_job_whose_pods_go_one_by_one_misses_none_of_them() {
    let mut cluster = Scenario::new(&[("n1", 3)]);
    let pods = start(&mut cluster, "a", TestJob::FRAGILE, TestSpec::of(3));
    cluster.edit_job("a", 1, |job| job.state = JobState::Suspended);
    for pod in pods {
        cluster.remove(&[pod]);
        assert!(matches!(cluster.blocker("a"), Blocker::Suspended { cause: None, .. }));
    }
}

#[test]
fn a_jobs_count_of_successes_stands_in_for_no_other_role() {
    for (done, other) in [("ps", "worker"), ("worker", "ps")] {
        let mut cluster = Scenario::new(&[("n1", 4)]);
        cluster.put_job("a", 1, Some(BATCH));
        let of = |role| TestPod { role, ..member("a", 1) };
        let spec = TestSpec { roles: vec![(done, 1), (other, 2)], ..TestSpec::of(3) };
        let pods = cluster.submit(spec, vec![of(done), of(other), of(other)]);
        cluster.finish(&pods[..1]);
        cluster.edit_job("a", 1, |job| job.successes = Some(1));
        cluster.remove(&pods);
        cluster.add(of(other));
        assert_eq!(cluster.live(["a"]), [0]);
        cluster.add(of(other));
        assert_eq!(cluster.live(["a"]), [2]);
    }
}

#[test]
fn a_success_of_a_bind_that_was_cut_short_does_not_count_for_the_next_attempt() {
    let mut cluster = Scenario::new(&[("n1", 4)]);
    cluster.put_job("a", 1, Some(STURDY));
    cluster.put_group("a", Some(TestSpec::of(3)));
    let pods = Vec::from_iter((0..3).map(|_| cluster.create(member("a", 1))));
    cluster.run_until(|step| matches!(&step.verb, Verb::Bind { pod, .. } if pod.uid == pods[2]));
    cluster.edit_pod(pods[0], |pod| pod.phase = PodPhase::Succeeded);
    cluster.run_until(|_| true);
    pods.into_iter().for_each(|pod| cluster.remove_pod(pod));
    cluster.wait(60);
    (0..2).for_each(|_| _ = cluster.create(TestPod { controller: 1, ..member("a", 1) }));
    cluster.restart();
    cluster.settle();
    assert_eq!(cluster.live(["a"]), [0]);
}

#[test]
fn a_success_in_another_group_of_the_same_job_does_not_count() {
    let mut cluster = Scenario::new(&[("n1", 2)]);
    cluster.put_group("b", Some(TestSpec::of(1)));
    let pods = start(&mut cluster, "a", BATCH, TestSpec::of(4));
    cluster.relabel(pods[0], "b", "worker");
    cluster.settle();
    cluster.finish(&pods[..1]);
    cluster.edit_job("a", 1, |job| job.successes = Some(1));
    cluster.put_node("n2", Some(TestNode::with_gpus(1)));
    cluster.settle();
    assert_eq!(cluster.live(["a"]), [0]);
}

#[test]
fn a_lone_pod_that_fails_keeps_no_room() {
    for job in [None, Some(STURDY)] {
        let mut cluster = Scenario::new(&[("n1", 1)]);
        let replica = TestPod { lone: Some(TestSpec::of(1)), ..member("a", 1) };
        cluster.put_job("a", 1, job);
        let first = cluster.add(replica.clone());
        cluster.set_phase(&[first], PodPhase::Failed);
        cluster.add(replica);
        assert_eq!((cluster.live(["a"]), cluster.held_nodes().len()), ([1], 0));
    }
}
