use muster_engine::Phase;

use super::*;

#[test]
fn a_finished_group_does_not_take_quota_again_after_a_restart() {
    let mut sim = Sim::new(&[("n1", 8)]);
    sim.put_queue("q", SimQueue::of(8));
    let a = sim.gang_in("q", "a", 2, 4);
    sim.finish(&a);
    sim.remove(&a);
    sim.restart();
    assert_eq!(sim.used("q"), 0);
    sim.gang_in("q", "b", 2, 4);
    assert_eq!((sim.live(["b"]), sim.view("a").phase), ([2], Phase::Succeeded));
}

#[test]
fn quota_is_freed_at_once_when_no_member_is_left() {
    for restart_midway in [false, true] {
        let mut sim = Sim::new(&[("n1", 8), ("n2", 8)]);
        sim.put_queue("q", SimQueue::of(16));
        let a = sim.gang_in("q", "a", 2, 8);
        sim.gang_in("q", "b", 2, 8);
        sim.remove(&a[..1]);
        if restart_midway {
            sim.restart();
        }
        sim.remove(&a[1..]);
        assert_eq!(sim.live(["b"]), [2]);
    }
}

#[test]
fn a_terminating_pod_keeps_its_room_until_it_is_gone() {
    let mut sim = Sim::new(&[("n1", 8)]);
    let a = sim.gang("a", 1, 8);
    sim.gang("b", 1, 8);
    sim.edit_pod(a[0], |pod| pod.terminating = true);
    sim.wait(30);
    assert_eq!(sim.live(["b"]), [0]);
    sim.remove(&a);
    assert_eq!(sim.live(["b"]), [1]);
}

#[test]
fn a_node_that_loses_a_gpu_is_neither_free_nor_dropped() {
    let mut sim = Sim::new(&[("n1", 4)]);
    let a = sim.gang("a", 1, 4);
    sim.edit_node("n1", |node| node.gpus = 3);
    sim.restart();
    sim.gang("b", 1, 1);
    sim.submit(SimSpec::of(1), vec![SimPod { cpus: 1, ..member("c", 0) }]);
    assert_eq!(sim.live(["a", "b", "c"]), [1, 0, 1]);
    sim.finish(&a);
    assert_eq!(sim.live(["b"]), [1]);
}

#[test]
fn editing_or_deleting_a_group_or_queue_neither_evicts_nor_uncharges() {
    let mut sim = Sim::new(&[("n1", 8)]);
    sim.put_queue("q", SimQueue::of(8));
    sim.gang_in("q", "a", 2, 2);
    for spec in [Some(SimSpec::of(5)), None] {
        sim.put_group("a", spec);
        sim.put_queue("q", None);
        sim.wait(3600);
        sim.put_queue("q", SimQueue::of(0));
        sim.restart();
        sim.wait(3600);
        assert_eq!((sim.live(["a"]), sim.used("q"), sim.used("default")), ([2], 4, 0));
    }
}
