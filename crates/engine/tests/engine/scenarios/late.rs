use super::*;

/// A driver with no GPU, and four executors of two each that it creates once it runs.
fn spark(sim: &mut Sim, name: &str) -> Vec<u128> {
    let spec = SimSpec { roles: vec![("late", 4)], late: (2, 0, 600), ..SimSpec::of(5) };
    sim.submit(spec, vec![member(name, 0)])
}

fn executor(group: &str) -> SimPod {
    SimPod { role: "late", ..member(group, 2) }
}

fn names() -> [&'static str; 10] {
    ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"]
}

#[test]
fn ten_jobs_with_room_for_two_do_not_fill_it_with_drivers() {
    let mut sim = Sim::new(&[("n1", 8), ("n2", 8)]);
    let drivers = names().map(|name| spark(&mut sim, name));
    assert_eq!(sim.live(names()), [1, 1, 0, 0, 0, 0, 0, 0, 0, 0]);

    sim.state.records.clear();
    sim.restart();
    sim.gang("thief", 1, 2);
    for arrived in 1..=4 {
        sim.add(executor("a"));
        assert_eq!((sim.live(["a", "thief"]), sim.used("default")), ([1 + arrived, 0], 16));
    }
    sim.finish(&drivers[1]);
    assert_eq!(sim.live(["c", "d"]), [1, 0]);
}

#[test]
fn min_resources_alone_keeps_the_drivers_out_too() {
    for quota in [None, Some(16)] {
        let mut sim = Sim::new(&[("n1", 8), ("n2", if quota.is_some() { 64 } else { 8 })]);
        sim.put_queue("default", Some(SimQueue { gpus: quota, ..SimQueue::default() }));
        let drivers =
            names().map(|name| sim.submit(SimSpec { min_gpus: 8, ..SimSpec::of(1) }, vec![member(name, 0)]));
        sim.restart();
        sim.add(member("a", 6));
        assert_eq!((sim.live(names()), sim.used("default")), ([2, 1, 0, 0, 0, 0, 0, 0, 0, 0], 16));

        sim.set_life(&drivers[1], Life::Ready);
        sim.wait(600);
        assert_eq!(sim.live(["b", "c", "d"]), [1, 1, 0], "what b never used has gone to c");
    }
}

#[test]
fn room_is_held_from_when_the_others_are_ready_and_a_latecomer_is_a_replacement() {
    let mut sim = Sim::new(&[("n1", 8)]);
    let driver = spark(&mut sim, "a");
    let b = sim.gang("b", 1, 8);
    sim.wait(3600);
    sim.set_life(&driver, Life::Ready);
    sim.wait(599);
    assert_eq!(sim.live(["b"]), [0]);
    sim.wait(1);
    assert_eq!(sim.live(["a", "b"]), [1, 1]);

    sim.submit(SimSpec::of(1), vec![SimPod { priority: 10, ..member("urgent", 8) }]);
    (0..4).for_each(|_| _ = sim.add(executor("a")));
    sim.finish(&b);
    assert_eq!(sim.live(["a", "urgent"]), [5, 0]);
}

#[test]
fn late_members_that_are_there_from_the_start_are_bound_with_the_rest() {
    let mut sim = Sim::new(&[("n1", 8)]);
    sim.create(executor("a"));
    spark(&mut sim, "a");
    assert_eq!((sim.live(["a"]), sim.held_nodes().len()), ([2], 3));
}

#[test]
fn editing_the_spec_of_a_running_group_holds_nothing_more() {
    let mut sim = Sim::new(&[("n1", 64)]);
    sim.put_queue("default", SimQueue::of(8));
    spark(&mut sim, "a");
    let greedy = SimSpec { roles: vec![("late", 4)], late: (16, 0, 600), min_gpus: 64, ..SimSpec::of(5) };
    sim.put_group("a", Some(greedy));
    sim.add(SimPod { gpus: 16, ..executor("a") });
    sim.restart();
    sim.settle();
    assert_eq!((sim.live(["a"]), sim.used("default")), ([1], 8));
}

#[test]
fn late_holds_end_even_if_the_gang_is_never_ready() {
    let mut sim = Sim::new(&[("n1", 8)]);
    let spec =
        SimSpec { roles: vec![("late", 1)], late: (2, 0, 600), min_gpus: 8, hold: 0, ..SimSpec::of(3) };
    let a = sim.submit(spec, vec![member("a", 1); 2]);
    sim.set_life(&a[..1], Life::Failed);
    sim.wait(600);
    assert_eq!(sim.used("default"), 1);
}

#[test]
fn a_member_that_takes_over_its_hold_leaves_the_rest_of_min_resources_held() {
    let mut sim = Sim::new(&[("n1", 8)]);
    sim.submit(
        SimSpec { roles: vec![("late", 1)], late: (2, 0, 600), min_gpus: 8, ..SimSpec::of(2) },
        vec![member("a", 1)],
    );
    sim.add(executor("a"));
    assert_eq!((sim.live(["a"]), sim.used("default")), ([2], 8));
}
