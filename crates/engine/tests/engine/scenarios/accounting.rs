use super::*;

#[test]
fn a_finished_group_does_not_take_quota_again_after_a_restart() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    cluster.put_queue("q", TestQueue::of(8));
    let a = cluster.gang_in("q", "a", 2, 4);
    cluster.finish(&a);
    cluster.remove(&a);
    cluster.restart();
    assert_eq!(cluster.used("q"), 0);
    cluster.gang_in("q", "b", 2, 4);
    assert_eq!((cluster.live(["b"]), cluster.view("a").phase), ([2], Phase::Succeeded));
}

#[test]
fn quota_is_freed_at_once_when_no_member_is_left() {
    for restart_midway in [false, true] {
        let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8)]);
        cluster.put_queue("q", TestQueue::of(16));
        let a = cluster.gang_in("q", "a", 2, 8);
        cluster.gang_in("q", "b", 2, 8);
        cluster.remove(&a[..1]);
        if restart_midway {
            cluster.restart();
        }
        cluster.remove(&a[1..]);
        assert_eq!(cluster.live(["b"]), [2]);
    }
}

#[test]
fn a_terminating_pod_keeps_its_room_until_it_is_gone() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    let a = cluster.gang("a", 1, 8);
    cluster.gang("b", 1, 8);
    cluster.edit_pod(a[0], |pod| pod.terminating = true);
    cluster.wait(30);
    assert_eq!(cluster.live(["b"]), [0]);
    cluster.remove(&a);
    assert_eq!(cluster.live(["b"]), [1]);
}

#[test]
fn a_node_that_loses_a_gpu_is_neither_free_nor_dropped() {
    let mut cluster = Scenario::new(&[("n1", 4)]);
    let a = cluster.gang("a", 1, 4);
    cluster.edit_node("n1", |node| node.gpus = 3);
    cluster.restart();
    cluster.gang("b", 1, 1);
    cluster.submit(TestSpec::of(1), vec![TestPod { cpus: 1, ..member("c", 0) }]);
    assert_eq!(cluster.live(["a", "b", "c"]), [1, 0, 1]);
    cluster.finish(&a);
    assert_eq!(cluster.live(["b"]), [1]);
}

#[test]
fn editing_or_deleting_a_group_or_queue_neither_evicts_nor_uncharges() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    cluster.put_queue("q", TestQueue::of(8));
    cluster.gang_in("q", "a", 2, 2);
    for spec in [Some(TestSpec::of(5)), None] {
        cluster.put_group("a", spec);
        cluster.put_queue("q", None);
        cluster.wait(3600);
        cluster.put_queue("q", TestQueue::of(0));
        cluster.restart();
        cluster.wait(3600);
        assert_eq!((cluster.live(["a"]), cluster.used("q"), cluster.used("default")), ([2], 4, 0));
    }
}
