use muster_engine::{Cause, OnMaxWait, Phase, QueueState};

use super::*;

/// A gang of two with room for one, just short of its limit of a minute.
fn waiting(on_max_wait: OnMaxWait) -> (Sim, Vec<u128>) {
    let mut sim = Sim::new(&[("n1", 8)]);
    let mut a =
        sim.submit(SimSpec { max_wait: Some(60), on_max_wait, ..SimSpec::of(2) }, vec![member("a", 8)]);
    sim.wait(3600);
    a.push(sim.add(member("a", 8)));
    sim.wait(30);
    sim.restart();
    sim.wait(29);
    assert!(!sim.view("a").overdue && a.iter().all(|uid| sim.state.pods[uid].is_waiting()));
    (sim, a)
}

#[test]
fn wait_says_so_and_keeps_waiting() {
    let (mut sim, _) = waiting(OnMaxWait::Wait);
    sim.wait(1);
    assert!(sim.view("a").overdue && matches!(sim.blocker("a"), Blocker::Capacity(_)));
    sim.put_node("n2", Some(SimNode::with_gpus(8)));
    sim.settle();
    assert_eq!((sim.live(["a"]), sim.view("a").overdue), ([2], false));
}

#[test]
fn relax_binds_members_one_by_one() {
    let (mut sim, a) = waiting(OnMaxWait::Relax);
    sim.wait(1);
    sim.restart();
    sim.wait(3600);
    assert_eq!(sim.live(["a"]), [1]);
    sim.finish(&a[..1]);
    assert!(sim.state.pods[&a[1]].is_live());
}

#[test]
fn fail_deletes_the_pods_and_is_final_until_the_spec_or_the_owner_changes() {
    for new_owner in [false, true] {
        let (mut sim, a) = waiting(OnMaxWait::Fail);
        sim.wait(1);
        assert!(a.iter().all(|uid| sim.state.pods[uid].terminating));
        sim.remove(&a);
        sim.restart();
        sim.put_node("n2", Some(SimNode::with_gpus(8)));
        let again = [(); 2].map(|()| sim.add(member("a", 8)));
        sim.wait(3600);
        assert_eq!(
            (sim.view("a").phase, sim.blocker("a")),
            (Phase::Failed, Blocker::TimedOut(Cause::WaitLimit))
        );
        assert!(again.iter().all(|uid| sim.state.pods[uid].is_waiting()));

        if new_owner {
            sim.remove(&again);
            (0..2).for_each(|_| _ = sim.add(SimPod { job: Some(2), ..member("a", 8) }));
        } else {
            sim.put_group(
                "a",
                Some(SimSpec { max_wait: Some(61), on_max_wait: OnMaxWait::Fail, ..SimSpec::of(2) }),
            );
            sim.settle();
        }
        assert_eq!(sim.live(["a"]), [2]);
    }
}

#[test]
fn a_group_that_has_started_is_not_failed_for_waiting_again() {
    let mut sim = Sim::new(&[("n1", 8)]);
    let a = sim.submit(
        SimSpec { max_wait: Some(60), on_max_wait: OnMaxWait::Fail, ..SimSpec::of(1) },
        vec![member("a", 8)],
    );
    sim.gang("b", 1, 8);
    sim.wait(3600);
    sim.remove(&a);
    let again = sim.add(member("a", 8));
    sim.wait(3600);
    assert!(sim.state.pods[&again].is_waiting());
}

#[test]
fn max_runtime_counts_from_admission_and_survives_a_restart_with_no_status() {
    let mut sim = Sim::new(&[("n1", 8)]);
    let x = sim.gang("x", 1, 8);
    let a = sim.submit(SimSpec { max_runtime: Some(100), ..SimSpec::of(2) }, vec![member("a", 4); 2]);
    sim.wait(500);
    sim.finish(&x);
    sim.wait(99);
    sim.state.records.clear();
    sim.restart();
    sim.settle();
    assert_eq!(sim.live(["a"]), [2]);
    sim.wait(1);
    sim.remove(&a);
    (0..2).for_each(|_| _ = sim.add(member("a", 4)));
    assert_eq!((sim.live(["a"]), sim.view("a").phase, sim.used("default")), ([0], Phase::Failed, 0));
}

#[test]
fn a_gang_of_twenty_thousand_is_admitted_whole_and_a_cut_gang_does_not_wait_for_its_binds() {
    let mut sim = Sim::new(&[]);
    (0..2501).for_each(|n| sim.put_node(&format!("n{n}"), Some(SimNode::with_gpus(8))));
    let small = sim.gang("small", 2, 1);
    sim.put_group("large", Some(SimSpec::of(20_000)));
    (0..20_000).for_each(|_| _ = sim.create(member("large", 1)));
    sim.run_steps(1);
    assert_eq!(sim.used("default"), 20_002);

    sim.remove_pod(small[1]);
    sim.create(member("small", 1));
    sim.run_steps(1);
    assert_eq!(sim.live(["small", "large"]), [2, 1]);
}

#[test]
fn a_queue_beyond_the_limit_is_refused_until_another_is_deleted() {
    let mut sim = Sim::new(&[]);
    (1..=20_000).for_each(|n| sim.put_queue(&format!("q{n}"), Some(SimQueue::default())));
    sim.settle();
    let state = |sim: &Sim, name| sim.engine.queue(name).unwrap().state.clone();
    assert_eq!(state(&sim, "q19999"), QueueState::Open);
    assert!(matches!(state(&sim, "q20000"), QueueState::Invalid(why) if why.contains("20000 Queues")));
    sim.put_queue("q1", None);
    sim.settle();
    assert_eq!(state(&sim, "q20000"), QueueState::Open);
}

#[test]
fn a_group_that_fits_is_not_failed_for_the_time_that_muster_was_down() {
    let mut sim = Sim::new(&[("n1", 8)]);
    sim.put_group("a", Some(SimSpec { max_wait: Some(60), on_max_wait: OnMaxWait::Fail, ..SimSpec::of(1) }));
    sim.create(member("a", 8));
    sim.state.now += 3_600_000;
    sim.restart();
    sim.wait(10);
    assert_eq!(sim.live(["a"]), [1]);
}

#[test]
fn the_engine_comes_to_rest_when_a_group_past_its_limit_loses_its_spec_untried() {
    let (mut sim, _) = waiting(OnMaxWait::Fail);
    sim.engine.set_paused(true);
    sim.state.now += 1000;
    sim.decide();
    sim.put_group("a", None);
    (0..FEEDS).for_each(|feed| sim.deliver(feed, usize::MAX));
    sim.engine.set_paused(false);
    (0..3).for_each(|_| sim.decide());
    assert!(sim.engine.deadline().is_none_or(|deadline| deadline > sim.now()));
}
