use super::*;

/// A gang of two with room for one, just short of its limit of a minute.
fn waiting(on_max_wait: OnMaxWait) -> (Scenario, Vec<Uid>) {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    let mut a =
        cluster.submit(TestSpec { max_wait: Some(60), on_max_wait, ..TestSpec::of(2) }, vec![member("a", 8)]);
    cluster.wait(3600);
    a.push(cluster.add(member("a", 8)));
    cluster.wait(30);
    cluster.restart();
    cluster.wait(29);
    assert!(!cluster.view("a").overdue && a.iter().all(|uid| cluster.is_waiting(*uid)));
    (cluster, a)
}

#[test]
fn wait_says_so_and_keeps_waiting() {
    let (mut cluster, _) = waiting(OnMaxWait::Wait);
    cluster.wait(1);
    assert!(cluster.view("a").overdue && matches!(cluster.blocker("a"), Blocker::Capacity(_)));
    cluster.put_node("n2", Some(TestNode::with_gpus(8)));
    cluster.settle();
    assert_eq!((cluster.live(["a"]), cluster.view("a").overdue), ([2], false));
}

#[test]
fn relax_binds_members_one_by_one() {
    let (mut cluster, a) = waiting(OnMaxWait::Relax);
    cluster.wait(1);
    cluster.restart();
    cluster.wait(3600);
    assert_eq!(cluster.live(["a"]), [1]);
    cluster.finish(&a[..1]);
    assert!(!cluster.is_waiting(a[1]) && cluster.live(["a"]) == [1]);
}

#[test]
fn a_relaxed_group_is_a_gang_again_once_its_spec_drops_the_limit() {
    let (mut cluster, _) = waiting(OnMaxWait::Relax);
    cluster.wait(1);
    cluster.edit_group("a", |spec| (spec.min, spec.max_wait) = (3, None));
    cluster.add(member("a", 8));
    cluster.put_node("n2", Some(TestNode::with_gpus(8)));
    cluster.settle();
    assert_eq!(cluster.live(["a"]), [1]);
    cluster.put_node("n3", Some(TestNode::with_gpus(8)));
    cluster.settle();
    assert_eq!(cluster.live(["a"]), [3]);
}

#[test]
fn fail_deletes_the_pods_and_is_final_until_the_spec_or_the_owner_changes() {
    for new_owner in [false, true] {
        let (mut cluster, a) = waiting(OnMaxWait::Fail);
        cluster.wait(1);
        assert!(a.iter().all(|uid| cluster.pod(*uid).terminating));
        cluster.remove(&a);
        cluster.restart();
        cluster.put_node("n2", Some(TestNode::with_gpus(8)));
        let again = [(); 2].map(|()| cluster.add(member("a", 8)));
        cluster.wait(3600);
        assert_eq!(
            (cluster.view("a").phase, cluster.blocker("a")),
            (Phase::Failed, Blocker::TimedOut(Cause::WaitLimit))
        );
        assert!(again.iter().all(|uid| cluster.is_waiting(*uid)));

        if new_owner {
            cluster.remove(&again);
            (0..2).for_each(|_| _ = cluster.add(TestPod { job: Some(2), ..member("a", 8) }));
        } else {
            cluster.put_group(
                "a",
                Some(TestSpec { max_wait: Some(61), on_max_wait: OnMaxWait::Fail, ..TestSpec::of(2) }),
            );
            cluster.settle();
        }
        assert_eq!(cluster.live(["a"]), [2]);
    }
}

#[test]
fn a_group_that_has_started_is_not_failed_for_waiting_again() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    let a = cluster.submit(
        TestSpec { max_wait: Some(60), on_max_wait: OnMaxWait::Fail, ..TestSpec::of(1) },
        vec![member("a", 8)],
    );
    cluster.gang("b", 1, 8);
    cluster.wait(3600);
    cluster.remove(&a);
    let again = cluster.add(member("a", 8));
    cluster.wait(3600);
    assert!(cluster.is_waiting(again));
}

#[test]
fn max_runtime_counts_from_admission_and_survives_a_restart_with_no_status() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    let x = cluster.gang("x", 1, 8);
    let a = cluster.submit(TestSpec { max_runtime: Some(100), ..TestSpec::of(2) }, vec![member("a", 4); 2]);
    cluster.wait(500);
    cluster.finish(&x);
    cluster.wait(99);
    cluster.lose_statuses();
    cluster.restart();
    cluster.settle();
    assert_eq!(cluster.live(["a"]), [2]);
    cluster.wait(1);
    cluster.remove(&a);
    (0..2).for_each(|_| _ = cluster.add(member("a", 4)));
    assert_eq!(
        (cluster.live(["a"]), cluster.view("a").phase, cluster.used("default")),
        ([0], Phase::Failed, 0)
    );
}

#[test]
fn a_gang_of_twenty_thousand_is_admitted_whole_and_a_cut_gang_does_not_wait_for_its_binds() {
    let mut cluster = Scenario::new(&[]);
    (0..2501).for_each(|n| cluster.put_node(&format!("n{n}"), Some(TestNode::with_gpus(8))));
    let small = cluster.gang("small", 2, 1);
    cluster.put_group("large", Some(TestSpec::of(20_000)));
    (0..20_000).for_each(|_| _ = cluster.create(member("large", 1)));
    cluster.run_one_step();
    assert_eq!(cluster.used("default"), 20_002);

    cluster.remove_pod(small[1]);
    cluster.create(member("small", 1));
    cluster.run_one_step();
    assert_eq!(cluster.live(["small", "large"]), [2, 1]);
}

#[test]
fn a_queue_beyond_the_limit_is_refused_until_another_is_deleted() {
    let mut cluster = Scenario::new(&[]);
    (1..=20_000).for_each(|n| cluster.put_queue(&format!("q{n}"), Some(TestQueue::default())));
    cluster.settle();
    let state = |cluster: &Scenario, name| cluster.engine.view().queue(name).unwrap().state.clone();
    assert_eq!(state(&cluster, "q19999"), QueueState::Open);
    assert!(matches!(state(&cluster, "q20000"), QueueState::Invalid(why) if why.contains("20000 Queues")));
    cluster.put_queue("q1", None);
    cluster.settle();
    assert_eq!(state(&cluster, "q20000"), QueueState::Open);
}

#[test]
fn a_group_that_fits_is_not_failed_for_the_time_that_muster_was_down() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    cluster.put_group(
        "a",
        Some(TestSpec { max_wait: Some(60), on_max_wait: OnMaxWait::Fail, ..TestSpec::of(1) }),
    );
    cluster.create(member("a", 8));
    cluster.now.0 += 3_600_000;
    cluster.restart();
    cluster.wait(10);
    assert_eq!(cluster.live(["a"]), [1]);
}

#[test]
fn the_engine_comes_to_rest_when_a_group_past_its_limit_loses_its_spec_untried() {
    let (mut cluster, _) = waiting(OnMaxWait::Fail);
    cluster.engine.set_paused(true);
    cluster.now.0 += 1000;
    cluster.decide();
    cluster.put_group("a", None);
    cluster.deliver_all();
    cluster.engine.set_paused(false);
    (0..3).for_each(|_| cluster.decide());
    assert!(cluster.engine.deadline().is_none_or(|deadline| deadline > cluster.now));
}
