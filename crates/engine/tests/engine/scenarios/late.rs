use super::*;

/// A driver with no GPU, and four executors of two each that it creates once it runs.
fn spark(cluster: &mut Scenario, name: &str) -> Vec<Uid> {
    let spec = TestSpec { roles: vec![("late", 4)], late: (2, 0, 600), ..TestSpec::of(5) };
    cluster.submit(spec, vec![member(name, 0)])
}

fn executor(group: &str) -> TestPod {
    TestPod { role: "late", ..member(group, 2) }
}

fn names() -> [&'static str; 10] {
    ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"]
}

#[test]
fn ten_jobs_with_room_for_two_do_not_fill_it_with_drivers() {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8)]);
    let drivers = names().map(|name| spark(&mut cluster, name));
    assert_eq!(cluster.live(names()), [1, 1, 0, 0, 0, 0, 0, 0, 0, 0]);

    cluster.lose_statuses();
    cluster.restart();
    cluster.gang("thief", 1, 2);
    for arrived in 1..=4 {
        cluster.add(executor("a"));
        assert_eq!((cluster.live(["a", "thief"]), cluster.used("default")), ([1 + arrived, 0], 16));
    }
    cluster.finish(&drivers[1]);
    assert_eq!(cluster.live(["c", "d"]), [1, 0]);
}

#[test]
fn min_resources_alone_keeps_the_drivers_out_too() {
    for quota in [None, Some(16)] {
        let mut cluster = Scenario::new(&[("n1", 8), ("n2", if quota.is_some() { 64 } else { 8 })]);
        cluster.put_queue("default", Some(TestQueue { gpus: quota, ..TestQueue::default() }));
        let drivers = names()
            .map(|name| cluster.submit(TestSpec { min_gpus: 8, ..TestSpec::of(1) }, vec![member(name, 0)]));
        cluster.restart();
        cluster.add(member("a", 6));
        assert_eq!((cluster.live(names()), cluster.used("default")), ([2, 1, 0, 0, 0, 0, 0, 0, 0, 0], 16));

        cluster.set_phase(&drivers[1], PodPhase::Ready);
        cluster.wait(600);
        assert_eq!(cluster.live(["b", "c", "d"]), [1, 1, 0], "what b never used has gone to c");
    }
}

#[test]
fn room_is_held_from_when_the_others_are_ready_and_a_latecomer_is_a_replacement() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    let driver = spark(&mut cluster, "a");
    let b = cluster.gang("b", 1, 8);
    cluster.wait(3600);
    cluster.set_phase(&driver, PodPhase::Ready);
    cluster.wait(599);
    assert_eq!(cluster.live(["b"]), [0]);
    cluster.wait(1);
    assert_eq!(cluster.live(["a", "b"]), [1, 1]);

    cluster.submit(TestSpec::of(1), vec![TestPod { priority: 10, ..member("urgent", 8) }]);
    (0..4).for_each(|_| _ = cluster.add(executor("a")));
    cluster.finish(&b);
    assert_eq!(cluster.live(["a", "urgent"]), [5, 0]);
}

#[test]
fn late_members_that_are_there_from_the_start_are_bound_with_the_rest() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    cluster.create(executor("a"));
    spark(&mut cluster, "a");
    assert_eq!((cluster.live(["a"]), cluster.held_nodes().len()), ([2], 3));
}

#[test]
fn editing_the_spec_of_a_running_group_holds_nothing_more() {
    let mut cluster = Scenario::new(&[("n1", 64)]);
    cluster.put_queue("default", TestQueue::of(8));
    spark(&mut cluster, "a");
    let greedy = TestSpec { roles: vec![("late", 4)], late: (16, 0, 600), min_gpus: 64, ..TestSpec::of(5) };
    cluster.put_group("a", Some(greedy));
    cluster.add(TestPod { gpus: 16, ..executor("a") });
    cluster.restart();
    cluster.settle();
    assert_eq!((cluster.live(["a"]), cluster.used("default")), ([1], 8));
}

#[test]
fn late_holds_end_even_if_the_gang_is_never_ready() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    let spec =
        TestSpec { roles: vec![("late", 1)], late: (2, 0, 600), min_gpus: 8, hold: 0, ..TestSpec::of(3) };
    let a = cluster.submit(spec, vec![member("a", 1); 2]);
    cluster.set_phase(&a[..1], PodPhase::Failed);
    cluster.wait(600);
    assert_eq!(cluster.used("default"), 1);
}

#[test]
fn a_member_that_takes_over_its_hold_leaves_the_rest_of_min_resources_held() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    cluster.submit(
        TestSpec { roles: vec![("late", 1)], late: (2, 0, 600), min_gpus: 8, ..TestSpec::of(2) },
        vec![member("a", 1)],
    );
    cluster.add(executor("a"));
    assert_eq!((cluster.live(["a"]), cluster.used("default")), ([2], 8));
}
