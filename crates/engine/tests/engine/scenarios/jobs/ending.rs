//! A time limit ends the job, so it is never a loop.

use super::*;

fn limited(size: u32) -> TestSpec {
    TestSpec { max_runtime: Some(60), ..TestSpec::of(size) }
}

fn has_ended(cluster: &Scenario, cause: Cause) -> bool {
    matches!(state_of(cluster, "a"), (JobState::Over, Some(JobMark::Ended(ending))) if ending.cause == cause)
}

#[test]
fn a_gangs_limit_ends_its_job() {
    let mut cluster = Scenario::new(&[("n1", 2)]);
    start(&mut cluster, "a", BATCH, limited(2));
    cluster.wait(61);
    cluster.reap();
    assert!(has_ended(&cluster, Cause::RuntimeLimit));
    assert_eq!(
        (cluster.view("a").phase, cluster.used("default"), news(&cluster).len()),
        (Phase::Failed, 0, 1)
    );
}

#[test]
fn a_wait_that_fails_ends_the_job_too() {
    let mut cluster = Scenario::new(&[("n1", 1)]);
    start(
        &mut cluster,
        "a",
        BATCH,
        TestSpec { max_wait: Some(60), on_max_wait: OnMaxWait::Fail, ..TestSpec::of(2) },
    );
    cluster.wait(61);
    assert!(has_ended(&cluster, Cause::WaitLimit));
}

#[test]
fn a_lone_pods_limit_ends_its_job_until_its_owner_takes_the_mark_off() {
    let mut cluster = Scenario::new(&[("n1", 1)]);
    let notebook = TestPod { lone: Some(limited(1)), ..member("a", 1) };
    cluster.put_job("a", 1, Some(STURDY));
    cluster.add(notebook.clone());
    cluster.wait(61);
    cluster.reap();
    assert!(has_ended(&cluster, Cause::RuntimeLimit));

    // Something scales it up again, as a notebook's controller would.
    set_state(&mut cluster, "a", JobState::Active);
    cluster.add(notebook);
    cluster.restart();
    cluster.wait(3600);
    assert!(matches!(cluster.pod_blockers("a")[..], [Blocker::JobEnded { .. }]));
    cluster.edit_job("a", 1, |job| job.mark = None);
    cluster.settle();
    assert_eq!(cluster.live(["a"]), [1]);
}

#[test]
fn a_lone_pod_of_a_job_that_muster_cannot_end_is_not_bound_again() {
    for job in [None, Some(TestJob { is_read_only: true, ..STURDY })] {
        let mut cluster = Scenario::new(&[("n1", 1)]);
        cluster.put_job("a", 1, job);
        cluster.add(TestPod { lone: Some(limited(1)), ..member("a", 1) });
        cluster.wait(61);
        cluster.reap_and_recreate();
        cluster.wait(3600);
        assert_eq!(cluster.pod_blockers("a"), [Blocker::TimedOut(Cause::RuntimeLimit)]);
    }
}

#[test]
fn a_limit_that_is_not_from_the_job_ends_only_its_pod() {
    let mut cluster = Scenario::new(&[("n1", 2)]);
    cluster.put_job("a", 1, Some(STURDY));
    cluster.add(TestPod { lone: Some(limited(1)), has_own_limits: true, ..member("a", 1) });
    cluster.wait(61);
    cluster.reap();
    cluster.add(TestPod { lone: Some(TestSpec::of(1)), ..member("a", 1) });
    assert_eq!((state_of(&cluster, "a"), cluster.live(["a"])), ((JobState::Active, None), [1]));
}

#[test]
fn a_replica_that_waits_too_long_ends_a_batch_job_and_no_service() {
    for (job, state) in [(BATCH, JobState::Over), (STURDY, JobState::Active)] {
        let mut cluster = Scenario::new(&[("n1", 1)]);
        let spec = TestSpec { max_wait: Some(60), on_max_wait: OnMaxWait::Fail, ..TestSpec::of(1) };
        cluster.put_job("a", 1, Some(job));
        make_pods(&mut cluster, 2, TestPod { lone: Some(spec), ..member("a", 1) });
        cluster.wait(61);
        assert_eq!(state_of(&cluster, "a").0, state);
    }
}

#[test]
fn a_controller_that_takes_the_mark_off_its_job_does_not_lift_the_limit() {
    let mut cluster = Scenario::new(&[("n1", 1)]);
    let notebook = TestPod { lone: Some(limited(1)), ..member("a", 1) };
    cluster.put_job("a", 1, Some(STURDY));
    cluster.edit_job("a", 1, |job| job.parent = Some("notebook".into()));
    cluster.add(notebook.clone());
    cluster.wait(61);
    cluster.reap();
    assert!(has_ended(&cluster, Cause::RuntimeLimit));

    cluster.edit_job("a", 1, |job| (job.state, job.mark) = (JobState::Active, None));
    cluster.add(notebook);
    cluster.wait(3600);
    assert_eq!(cluster.pod_blockers("a"), [Blocker::TimedOut(Cause::RuntimeLimit)]);
}

#[test]
fn a_service_whose_replica_waited_too_long_still_gets_replacements() {
    let mut cluster = Scenario::new(&[("n1", 1)]);
    let spec = TestSpec { max_wait: Some(60), on_max_wait: OnMaxWait::Fail, ..TestSpec::of(1) };
    let replica = TestPod { lone: Some(spec), ..member("a", 1) };
    cluster.put_job("a", 1, Some(STURDY));
    let pods = make_pods(&mut cluster, 2, replica.clone());
    cluster.wait(61);
    cluster.reap_and_recreate();
    cluster.remove(&pods[..1]);
    cluster.add(replica);
    assert_eq!(cluster.live(["a"]), [1]);
}
