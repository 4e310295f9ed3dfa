use super::*;

#[test]
fn interleaved_gangs_do_not_deadlock() {
    let mut sim = Sim::new(&[("n1", 8), ("n2", 8)]);
    let x = sim.gang("x", 2, 8);
    let mut a = Vec::new();
    ["a", "b", "c"].into_iter().for_each(|name| sim.put_group(name, Some(SimSpec::of(8))));
    for _ in 0..8 {
        a.push(sim.add(member("a", 1)));
        sim.add(member("b", 1));
        sim.add(member("c", 1));
    }
    sim.finish(&x);
    assert_eq!(sim.live(["a", "b", "c"]), [8, 8, 0]);
    sim.finish(&a);
    assert_eq!(sim.live(["c"]), [8]);
}

#[test]
fn inside_a_queue_priority_comes_before_age() {
    let mut sim = Sim::new(&[("n1", 8)]);
    let x = sim.gang("x", 1, 8);
    sim.gang("z-old", 1, 8);
    sim.gang("young", 1, 8);
    let urgent = sim.submit(SimSpec::of(1), vec![SimPod { priority: 10, ..member("urgent", 8) }]);
    sim.finish(&x);
    assert_eq!(sim.live(["urgent", "z-old", "young"]), [1, 0, 0]);
    sim.restart();
    sim.finish(&urgent);
    assert_eq!(sim.live(["z-old", "young"]), [1, 0]);
}

#[test]
fn the_queue_that_holds_less_goes_first_whatever_the_priorities() {
    let mut sim = Sim::new(&[("n1", 8), ("n2", 8)]);
    sim.put_queue("other", Some(SimQueue::default()));
    sim.gang("running", 1, 8);
    let x = sim.gang("x", 1, 8);
    sim.submit(SimSpec::of(1), vec![SimPod { priority: 10, ..member("urgent", 8) }]);
    sim.gang_in("other", "modest", 1, 8);
    sim.finish(&x);
    assert_eq!(sim.live(["urgent", "modest"]), [0, 1]);
}

#[test]
fn members_beyond_the_minimum_come_after_other_minimums() {
    let mut sim = Sim::new(&[("n1", 4)]);
    let x = sim.gang("x", 1, 4);
    sim.submit(SimSpec::of(1), vec![member("elastic", 1); 4]);
    let b = sim.gang("b", 2, 1);
    sim.finish(&x);
    assert_eq!(sim.live(["elastic", "b"]), [2, 2]);
    sim.finish(&b);
    assert_eq!(sim.live(["elastic"]), [4]);
}

#[test]
fn a_gang_that_can_never_fit_blocks_nobody() {
    let mut sim = Sim::new(&[("n1", 10)]);
    sim.gang("a", 3, 4);
    sim.gang("b", 1, 3);
    assert_eq!(sim.live(["a", "b"]), [0, 1]);
}

#[test]
fn a_waiting_gang_never_times_out_and_keeps_its_place_when_its_pods_are_made_again() {
    let mut sim = Sim::new(&[("n1", 8), ("n2", 8)]);
    let x = sim.gang("x", 1, 8);
    let bare = SimPod { job: None, ..member("z", 8) };
    let z = sim.submit(SimSpec::of(2), vec![bare.clone(); 2]);
    sim.gang("later", 2, 8);
    sim.wait(7 * 24 * 3600);
    sim.remove(&z);
    sim.add(bare.clone());
    sim.add(bare);
    assert_eq!(sim.live(["z"]), [0]);
    sim.finish(&x);
    assert_eq!(sim.live(["z", "later"]), [2, 0]);
}

#[test]
fn a_closed_queue_finishes_what_it_has_and_a_paused_one_admits_nothing() {
    let mut sim = Sim::new(&[("n1", 8)]);
    let x = sim.gang("x", 1, 8);
    sim.gang("before", 1, 1);
    sim.wait(1);
    sim.put_queue("default", Some(SimQueue { closed: true, ..SimQueue::default() }));
    sim.gang("after", 1, 1);
    sim.finish(&x);
    assert_eq!(sim.live(["before", "after"]), [1, 0]);

    sim.put_queue("default", Some(SimQueue { paused: true, ..SimQueue::default() }));
    sim.settle();
    assert!(matches!(sim.blocker("after"), Blocker::QueueNotOpen { .. }));
    sim.put_queue("default", Some(SimQueue::default()));
    sim.settle();
    assert_eq!(sim.live(["after"]), [1]);
}
