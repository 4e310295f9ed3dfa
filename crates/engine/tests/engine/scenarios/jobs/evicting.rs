//! An eviction goes through the job where the deletion of its pods would cost it a retry or its life.

use std::time::Duration;

use super::*;

const SUSPENSION: JobChange = JobChange::Suspend(Cause::Reclaimed);
const SUSPENDED: (JobState, Option<JobMark>) =
    (JobState::Suspended, Some(JobMark::Suspended(Cause::Reclaimed)));
const ACTIVE: (JobState, Option<JobMark>) = (JobState::Active, None);

fn shared(gpus: i64) -> Scenario {
    let mut cluster = Scenario::new(&[("n1", gpus)]);
    cluster.put_queue("own", TestQueue::owed(gpus));
    cluster.put_queue("bor", TestQueue::owed(0));
    cluster
}

/// The job `a` borrows the whole node.
fn borrowing(job: TestJob) -> Scenario {
    let mut cluster = shared(2);
    start(&mut cluster, "a", job, TestSpec::in_queue("bor", 2));
    cluster
}

fn reclaim(cluster: &mut Scenario, gpus: i64) -> Vec<Uid> {
    let pods = cluster.gang_in("own", "owed", 1, gpus);
    cluster.wait(2);
    pods
}

fn close(cluster: &mut Scenario) {
    cluster.server.closed_jobs.insert(job_owner("a", 1).uid);
}

#[test]
fn a_job_that_would_not_survive_is_suspended_and_resumed_in_its_old_place() {
    for job in [TestJob::FRAGILE, BATCH] {
        let mut cluster = borrowing(job);
        cluster.gang_in("bor", "younger", 2, 1);
        let owed = reclaim(&mut cluster, 2);
        assert_eq!((state_of(&cluster, "a"), cluster.evicted()), (SUSPENDED, vec!["a", "a"]));
        cluster.reap_and_recreate();
        assert_eq!((state_of(&cluster, "a"), cluster.live(["a", "owed"])), (ACTIVE, [0, 1]));
        cluster.finish(&owed);
        assert_eq!(cluster.live(["a", "younger"]), [2, 0]);
        assert_eq!(news(&cluster), [SUSPENSION, JobChange::Resume].map(JobNews::Changed));
    }
}

#[test]
fn a_job_that_loses_nothing_with_its_pods_is_not_written_to() {
    let mut cluster = borrowing(TestJob { has_suspend: true, ..STURDY });
    reclaim(&mut cluster, 2);
    assert_eq!((state_of(&cluster, "a"), cluster.evicted().len(), news(&cluster)), (ACTIVE, 2, vec![]));
}

#[test]
fn a_new_leader_resumes_what_the_last_one_suspended() {
    for have_pods_gone in [false, true] {
        let mut cluster = borrowing(TestJob::FRAGILE);
        reclaim(&mut cluster, 2);
        if have_pods_gone {
            Vec::from_iter(cluster.members("a").map(|pod| pod.uid))
                .into_iter()
                .for_each(|it| cluster.remove_pod(it));
        }
        cluster.lose_statuses();
        cluster.restart();
        cluster.reap();
        assert_eq!((state_of(&cluster, "a"), cluster.live(["owed"])), (ACTIVE, [1]));
    }
}

#[test]
fn what_its_owner_suspended_is_never_resumed() {
    let mut cluster = borrowing(TestJob::FRAGILE);
    set_state(&mut cluster, "a", JobState::Suspended);
    reclaim(&mut cluster, 2);
    cluster.reap();
    cluster.restart();
    cluster.wait(3600);
    assert_eq!(state_of(&cluster, "a"), (JobState::Suspended, None));
}

#[test]
fn a_job_that_its_owner_may_have_suspended_again_is_left_so_with_an_event() {
    let mut cluster = borrowing(TestJob::FRAGILE);
    reclaim(&mut cluster, 2);
    cluster.edit_job("a", 1, |job| job.mark = Some(JobMark::Overtaken));
    cluster.reap();
    assert_eq!(state_of(&cluster, "a"), (JobState::Suspended, None));
    assert_eq!(news(&cluster).last(), Some(&JobNews::Overtaken));
}

#[test]
fn a_job_that_refuses_to_be_suspended_loses_its_pods_at_once() {
    let mut cluster = borrowing(TestJob::FRAGILE);
    close(&mut cluster);
    reclaim(&mut cluster, 2);
    assert_eq!(cluster.evicted(), ["a", "a"]);
    assert_eq!(news(&cluster), [JobNews::Refused(SUSPENSION, "denied by policy".into())]);
}

#[test]
fn an_operator_that_ignores_the_suspension_is_given_30_seconds() {
    let mut cluster = borrowing(TestJob::FRAGILE);
    cluster.operators_are_down = true;
    reclaim(&mut cluster, 2);
    cluster.wait(25);
    assert_eq!(cluster.evicted().len(), 0);
    cluster.wait(5);
    assert_eq!((cluster.evicted().len(), news(&cluster).last()), (2, Some(&JobNews::Unheeded)));
    cluster.reap();
    assert_eq!((state_of(&cluster, "a"), cluster.live(["owed"])), (ACTIVE, [1]));
}

#[test]
fn a_job_that_refuses_to_be_resumed_says_so_and_is_tried_again() {
    let mut cluster = borrowing(TestJob::FRAGILE);
    reclaim(&mut cluster, 2);
    close(&mut cluster);
    cluster.reap();
    cluster.wait(600);
    assert!(matches!(cluster.blocker("a"), Blocker::ResumeRefused { .. }));
    assert!(matches!(news(&cluster).last(), Some(JobNews::Refused(JobChange::Resume, _))));
    cluster.server.closed_jobs.clear();
    cluster.wait(60);
    assert_eq!(state_of(&cluster, "a"), ACTIVE);
}

#[test]
fn a_pod_that_never_goes_does_not_keep_its_job_suspended() {
    let mut cluster = borrowing(TestJob::FRAGILE);
    reclaim(&mut cluster, 2);
    cluster.wait(140);
    assert_eq!(state_of(&cluster, "a"), SUSPENDED);
    cluster.wait(10);
    assert_eq!(state_of(&cluster, "a"), ACTIVE);
}

#[test]
fn a_sweep_that_loses_some_pods_has_its_backoff_limit_raised_and_keeps_its_place() {
    let mut cluster = shared(3);
    cluster.put_job("a", 1, Some(BATCH));
    make_pods(&mut cluster, 3, TestPod { lone: Some(TestSpec::in_queue("bor", 1)), ..member("a", 1) });
    cluster.wait(1);
    cluster.gang_in("bor", "younger", 1, 1);
    let owed = reclaim(&mut cluster, 2);
    assert_eq!((state_of(&cluster, "a"), cluster.live(["a"])), (ACTIVE, [1]));
    assert_eq!(cluster.job("a", 1).unwrap().fragility.losable_pods, Some(3));
    cluster.reap_and_recreate();
    cluster.finish(&owed);
    assert_eq!(cluster.live(["a", "younger"]), [3, 0]);
}

#[test]
fn without_the_right_to_patch_a_job_that_would_not_survive_is_the_last_choice() {
    for (is_read_only, victim) in [(false, "fragile"), (true, "sturdy")] {
        let mut cluster = shared(2);
        start(&mut cluster, "sturdy", STURDY, TestSpec::in_queue("bor", 1));
        cluster.wait(3600);
        let job = TestJob { is_read_only, ..TestJob::FRAGILE };
        start(&mut cluster, "fragile", job, TestSpec::in_queue("bor", 1));
        reclaim(&mut cluster, 1);
        assert_eq!(cluster.evicted(), [victim]);
    }
}

#[test]
fn a_cap_on_grace_periods_shortens_the_wait_for_an_operator() {
    let mut cluster = borrowing(TestJob::FRAGILE);
    cluster.put_queue(
        "bor",
        TestQueue::owed(0).map(|queue| TestQueue {
            caps: Caps { grace: Some(Duration::from_secs(5)), ..Caps::default() },
            ..queue
        }),
    );
    cluster.operators_are_down = true;
    reclaim(&mut cluster, 2);
    cluster.wait(10);
    assert_eq!(cluster.evicted().len(), 2);
}

#[test]
fn a_job_that_a_new_leader_may_not_resume_says_so() {
    let mut cluster = borrowing(TestJob::FRAGILE);
    reclaim(&mut cluster, 2);
    cluster.edit_job("a", 1, |job| job.controls = Shared::default());
    cluster.restart();
    cluster.reap();
    assert!(matches!(cluster.blocker("a"), Blocker::ResumeRefused { .. }));
    assert!(matches!(news(&cluster).last(), Some(JobNews::Refused(JobChange::Resume, _))));
}
