use muster_engine::Phase;

use super::*;

#[test]
fn a_lost_members_room_is_held_for_its_replacement() {
    let mut sim = Sim::new(&[("n1", 1), ("n2", 1)]);
    let a = sim.gang("a", 2, 1);
    sim.gang("f", 1, 1);
    sim.remove(&a[1..]);
    sim.wait(5);
    assert_eq!((sim.held_nodes(), sim.view("a").phase), (vec!["n2".to_owned()], Phase::Scheduled));
    sim.add(member("a", 1));
    assert_eq!(sim.live(["a", "f"]), [2, 0]);
}

#[test]
fn a_replacement_gets_its_node_back_after_a_cordon() {
    let mut sim = Sim::new(&[("n1", 1), ("n2", 1)]);
    let a = sim.gang("a", 2, 1);
    sim.submit(SimSpec::of(1), vec![SimPod { priority: 10, ..member("f", 1) }]);
    sim.edit_node("n2", |node| node.cordoned = true);
    sim.remove(&a[1..]);
    sim.add(member("a", 1));
    sim.wait(3600);
    assert_eq!(sim.live(["a"]), [1], "the survivor is kept by default");
    sim.edit_node("n2", |node| node.cordoned = false);
    sim.settle();
    assert_eq!(sim.live(["a", "f"]), [2, 0]);
}

#[test]
fn a_hold_moves_off_a_drained_node_to_the_first_room_that_frees() {
    let mut sim = Sim::new(&[("n1", 1), ("n2", 1), ("n3", 1)]);
    let a = sim.gang("a", 2, 1);
    let x = sim.gang("x", 1, 1);
    sim.gang("f", 1, 1);
    sim.edit_node("n2", |node| node.cordoned = true);
    sim.edit_pod(a[1], |pod| pod.terminating = true);
    sim.settle();
    assert_eq!((sim.held_nodes().len(), sim.used("default")), (0, 3), "the pod still has its own room");
    // It exits with 0 when told to stop, which is no success.
    sim.finish(&a[1..]);
    sim.finish(&x);
    assert_eq!((sim.held_nodes(), sim.live(["f"])), (vec!["n3".to_owned()], [0]));
}

#[test]
fn a_hold_ends_on_time_across_a_restart_and_the_survivors_are_left_alone() {
    let mut sim = Sim::new(&[("n1", 1), ("n2", 1)]);
    let a = sim.gang("a", 2, 1);
    sim.gang("f", 1, 1);
    sim.set_life(&a[1..], Life::Failed);
    sim.wait(100);
    sim.restart();
    sim.wait(19);
    assert_eq!(sim.live(["a", "f"]), [1, 0]);
    sim.wait(1);
    assert_eq!(sim.live(["a", "f"]), [1, 1]);
}

#[test]
fn a_member_lost_while_muster_is_down_gets_a_hold_too() {
    let mut sim = Sim::new(&[("n1", 1), ("n2", 1)]);
    let a = sim.gang("a", 2, 1);
    sim.gang("f", 1, 1);
    sim.remove_pod(a[1]);
    sim.restart();
    sim.settle();
    assert_eq!((sim.held_nodes(), sim.live(["f"])), (vec!["n2".to_owned()], [0]));
}

#[test]
fn replacements_bind_together_whatever_has_become_of_the_queue() {
    for queue in [Some(SimQueue { paused: true, ..SimQueue::default() }), SimQueue::of(0), None] {
        let mut sim = Sim::new(&[("n1", 8)]);
        let a = sim.gang("a", 3, 1);
        sim.put_queue("default", queue);
        sim.remove(&a[1..]);
        sim.add(member("a", 1));
        assert_eq!(sim.live(["a"]), [1]);
        sim.add(member("a", 1));
        sim.add(member("a", 1));
        assert_eq!(sim.live(["a"]), [3], "the member beyond the minimum inherits nothing");
    }
}

#[test]
fn neither_a_larger_replacement_nor_a_raised_minimum_gets_round_the_queue() {
    let mut sim = Sim::new(&[("n1", 8)]);
    sim.put_queue("default", SimQueue::of(2));
    let a = sim.gang("a", 2, 1);
    sim.remove(&a[1..]);
    let large = sim.add(member("a", 4));
    assert!(matches!(sim.blocker("a"), Blocker::Quota { needed: 4, used: 1, .. }));

    sim.remove(&[large]);
    sim.put_queue("default", Some(SimQueue { paused: true, ..SimQueue::default() }));
    sim.put_group("a", Some(SimSpec::of(3)));
    sim.settle();
    sim.add(member("a", 1));
    sim.add(member("a", 1));
    assert!(matches!(sim.blocker("a"), Blocker::QueueNotOpen { .. }));
}

#[test]
fn moving_a_running_pod_to_another_group_gains_no_quota_and_no_other_queue() {
    let mut sim = Sim::new(&[("n1", 64)]);
    sim.put_queue("q", SimQueue::of(16));
    let a = sim.gang_in("q", "a", 2, 8);
    sim.put_group("b", Some(SimSpec::of(2)));
    sim.edit_pod(a[1], |pod| pod.group = "b".into());
    sim.add(member("a", 8));
    assert_eq!((sim.live(["a"]), sim.used("q")), ([1], 16));

    sim.edit_pod(a[0], |pod| pod.group = "b".into());
    sim.settle();
    sim.remove(&a[..1]);
    sim.add(member("b", 32));
    assert!(matches!(sim.blocker("b"), Blocker::Quota { queue, .. } if &*queue == "q"));
}

#[test]
fn requeue_deletes_the_survivors_only_when_replacements_have_found_no_room_in_time() {
    let mut sim = Sim::new(&[("n1", 1), ("n2", 1)]);
    let a = sim.submit(SimSpec { requeue_after: Some(600), ..SimSpec::of(2) }, vec![member("a", 1); 2]);
    sim.gang("later", 2, 1);
    sim.put_node("n2", None);
    sim.remove(&a[1..]);
    sim.wait(3600);
    sim.add(member("a", 1));
    sim.wait(599);
    assert_eq!(sim.live(["a"]), [1]);
    sim.wait(1);
    assert_eq!(sim.live(["a"]), [0]);

    sim.remove(&a[..1]);
    assert_eq!(sim.engine.charges(), [], "an eviction leaves no hold");
    sim.add(member("a", 1));
    sim.put_node("n2", Some(SimNode::with_gpus(1)));
    sim.settle();
    assert_eq!(sim.live(["a", "later"]), [2, 0], "it waits in its old place");
}

#[test]
fn a_replacement_binds_after_a_sibling_has_succeeded() {
    for forgotten_by_the_api in [false, true] {
        let mut sim = Sim::new(&[("n1", 8)]);
        let a = sim.gang("a", 3, 1);
        sim.finish(&a[..1]);
        if forgotten_by_the_api {
            sim.remove_pod(a[0]);
            sim.restart();
        }
        sim.set_life(&a[1..2], Life::Failed);
        sim.add(member("a", 1));
        assert_eq!(sim.live(["a"]), [2]);
    }
}

#[test]
fn a_gang_that_is_finishing_is_left_alone() {
    let mut sim = Sim::new(&[("n1", 8)]);
    let a = sim.submit(SimSpec { requeue_after: Some(10), ..SimSpec::of(4) }, vec![member("a", 2); 4]);
    sim.finish(&a[..1]);
    assert_eq!(sim.used("default"), 6);
    sim.remove(&a[..1]);
    sim.wait(3600);
    assert_eq!((sim.live(["a"]), sim.used("default")), ([3], 6));
}

#[test]
fn successes_count_for_the_same_job_and_not_for_the_next() {
    for (job, bound) in [(Some(1), 2), (Some(2), 0), (None, 0)] {
        let mut sim = Sim::new(&[("n1", 8)]);
        let a = sim.gang("a", 4, 1);
        sim.finish(&a);
        sim.restart();
        sim.add(SimPod { job, ..member("a", 1) });
        sim.add(SimPod { job, ..member("a", 1) });
        assert_eq!(sim.live(["a"]), [bound]);
    }
}

#[test]
fn a_job_made_again_while_its_old_pods_linger_starts_whole() {
    let mut sim = Sim::new(&[("n1", 8)]);
    let old = sim.gang("a", 3, 1);
    sim.finish(&old[..1]);
    sim.remove(&old[1..2]);
    let again = SimPod { job: Some(2), ..member("a", 1) };
    sim.add(again.clone());
    sim.add(again.clone());
    assert!(matches!(sim.blocker("a"), Blocker::EarlierJob { .. }));
    sim.remove(&old[2..]);
    assert_eq!(sim.live(["a"]), [0]);
    sim.add(again);
    assert_eq!(sim.live(["a"]), [3]);
}

#[test]
fn a_node_that_keeps_rejecting_pods_is_avoided_for_a_while() {
    let mut sim = Sim::new(&[("n1", 8), ("n2", 8), ("n3", 8)]);
    let mut pod = sim.gang("a", 2, 8)[1];
    for _ in 0..3 {
        assert_eq!(sim.nodes_of("a"), ["n1", "n2"]);
        sim.edit_pod(pod, |pod| (pod.life, pod.rejected) = (Life::Failed, true));
        pod = sim.add(member("a", 8));
    }
    assert_eq!(sim.nodes_of("a"), ["n1", "n3"]);
    // The checker knows nothing of avoidance, and leaves groups with a time limit alone.
    sim.submit(SimSpec { max_wait: Some(9999), ..SimSpec::of(1) }, vec![member("b", 8)]);
    sim.wait(599);
    assert_eq!(sim.live(["b"]), [0]);
    sim.wait(1);
    assert_eq!(sim.nodes_of("b"), ["n2"]);
}

#[test]
fn many_pods_rejected_at_once_are_one_strike() {
    let mut sim = Sim::new(&[("n1", 8)]);
    for uid in sim.gang("a", 8, 1) {
        sim.edit_pod(uid, |pod| (pod.life, pod.rejected) = (Life::Failed, true));
        sim.settle();
    }
    sim.gang("b", 1, 1);
    assert_eq!(sim.live(["b"]), [1]);
}

#[test]
fn adding_a_role_is_no_loss_so_it_neither_requeues_nor_jumps_the_queue() {
    for role in ["ps", "late"] {
        let mut sim = Sim::new(&[("n1", 4)]);
        let spec = SimSpec { requeue_after: Some(10), late: (1, 0, 9999), ..SimSpec::of(2) };
        sim.submit(spec.clone(), vec![member("a", 1); 2]);
        sim.put_queue("default", Some(SimQueue { paused: true, ..SimQueue::default() }));
        sim.put_group("a", Some(SimSpec { roles: vec![(role, 1)], ..spec }));
        sim.settle();
        sim.add(SimPod { role, ..member("a", 1) });
        sim.restart();
        sim.wait(3600);
        assert_eq!(sim.live(["a"]), [2]);
    }
}

#[test]
fn a_victim_that_exits_with_zero_is_no_success_after_a_restart() {
    let mut sim = Sim::new(&[("n1", 1), ("n2", 1)]);
    let a = sim.submit(SimSpec { requeue_after: Some(0), ..SimSpec::of(2) }, vec![member("a", 1); 2]);
    sim.wait(1);
    sim.put_node("n2", None);
    sim.remove(&a[1..]);
    sim.add(member("a", 1));
    sim.edit_pod(a[0], |pod| pod.life = Life::Succeeded);
    sim.restart();
    sim.settle();
    assert_eq!((sim.live(["a"]), sim.view("a").counts.succeeded), ([0], 0));
}
