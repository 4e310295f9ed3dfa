use super::*;

/// A gang of two whose second Binding is refused, and a group behind it that wants the whole node.
fn refusing(job: Option<u32>, refused: Refused) -> (Scenario, Vec<Uid>) {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    let pod = TestPod { job, ..member("a", 4) };
    let a = cluster.submit(TestSpec::of(2), vec![pod.clone(), TestPod { refused: Some(refused), ..pod }]);
    cluster.gang("b", 1, 8);
    (cluster, a)
}

#[test]
fn bare_pods_are_tried_with_a_dry_run_so_a_refusal_costs_none_of_them() {
    let (cluster, _) = refusing(None, Refused::Bind);
    assert_eq!(cluster.live(["a", "b"]), [0, 1]);
    assert!(
        matches!(cluster.blocker("a"), Blocker::BindRefused { message, .. } if &*message == "denied by policy")
    );
    assert!(cluster.pods().all(|pod| !pod.terminating));
}

#[test]
fn a_refused_gang_is_undone_once_and_then_tried_only_with_dry_runs() {
    let (mut cluster, a) = refusing(Some(1), Refused::Bind);
    cluster.wait(4);
    assert!(cluster.pod(a[0]).terminating);
    cluster.remove(&a[..1]);
    assert_eq!(cluster.live(["a", "b"]), [0, 1]);

    let b: Vec<_> = cluster.members("b").map(|pod| pod.uid).collect();
    let again = cluster.add(member("a", 4));
    cluster.restart();
    cluster.finish(&b);
    cluster.wait(600);
    assert!(cluster.is_waiting(again));
    cluster.refuse(a[1], None);
    cluster.wait(60);
    assert_eq!(cluster.live(["a"]), [2]);
}

#[test]
fn a_passing_refusal_keeps_the_room_and_the_gang_is_completed() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    let a = cluster.submit(
        TestSpec::of(2),
        vec![member("a", 4), TestPod { refused: Some(Refused::BindUnlessDryRun), ..member("a", 4) }],
    );
    cluster.gang("b", 1, 4);
    cluster.refuse(a[1], None);
    cluster.wait(1);
    assert_eq!(cluster.live(["a", "b"]), [2, 0]);
}

#[test]
fn a_bind_with_no_answer_keeps_its_room_until_a_read_settles_it() {
    for lands in [true, false] {
        let mut cluster = Scenario::new(&[("n1", 8)]);
        let x = cluster.gang("x", 1, 8);
        cluster.gang("a", 1, 8);
        cluster.gang("b", 1, 8);
        cluster.remove_pod(x[0]);
        cluster.deliver(Watch::Pods, 1);
        cluster.decide();
        let bind = cluster.next_step().unwrap();
        if lands {
            cluster.execute(&bind);
        }
        cluster.report(bind.ticket, Outcome::Unknown("timeout".into()));
        cluster.now.0 += 1000;
        cluster.decide();
        let read = cluster.next_step().unwrap();
        assert_eq!((&read.verb, cluster.next_step()), (&Verb::Read(bind.verb.pod().unwrap().clone()), None));
        let found = cluster.execute(&read);
        cluster.report(read.ticket, found);
        cluster.settle();
        assert_eq!(cluster.live(["a", "b"]), [1, 0]);
    }
}

/// Muster is killed after the first of two Bindings, with a group of higher priority waiting.
fn cut_short() -> Scenario {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8)]);
    cluster.put_group("a", Some(TestSpec::of(2)));
    cluster.put_group("b", Some(TestSpec::of(1)));
    cluster.create(member("a", 8));
    cluster.create(member("a", 8));
    cluster.run_one_step();
    cluster.create(TestPod { priority: 10, ..member("b", 8) });
    cluster
}

#[test]
fn a_new_leader_completes_a_cut_bind_before_anything_else() {
    let mut cluster = cut_short();
    cluster.restart();
    cluster.settle();
    assert_eq!(cluster.live(["a", "b"]), [2, 0]);
}

#[test]
fn a_cut_bind_that_cannot_be_completed_is_undone_after_30_seconds() {
    let mut cluster = cut_short();
    cluster.put_node("n2", None);
    cluster.restart();
    cluster.wait(29);
    assert_eq!(cluster.live(["a"]), [1]);
    cluster.wait(1);
    assert_eq!(cluster.live(["a"]), [0]);
}

#[test]
fn a_gang_that_was_whole_is_not_undone_though_no_status_says_so() {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8)]);
    let a = cluster.submit(TestSpec::of(2), vec![member("a", 8); 3]);
    cluster.lose_statuses();
    cluster.remove_pod(a[1]);
    cluster.put_node("n2", None);
    cluster.restart();
    cluster.wait(3600);
    assert_eq!(cluster.live(["a"]), [1]);
}

#[test]
fn a_restart_finishes_an_undo_that_had_begun() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    let mut pods = vec![member("a", 1); 3];
    pods[2].refused = Some(Refused::Bind);
    let a = cluster.submit(TestSpec::of(3), pods);
    cluster.wait(2);
    cluster.now.0 += 1000;
    while cluster.live(["a"]) == [2] {
        assert!(cluster.run_one_step());
    }
    cluster.remove_pod(a[2]);
    cluster.restart();
    cluster.settle();
    assert_eq!(cluster.live(["a"]), [0]);
}

#[test]
fn a_bind_is_not_sent_to_a_node_that_was_cordoned_after_the_decision() {
    let mut cluster = cut_short();
    cluster.put_node("n3", Some(TestNode::with_gpus(8)));
    cluster.edit_node("n2", |node| node.cordoned = true);
    cluster.put_group("b", None);
    cluster.settle();
    assert_eq!(cluster.nodes_of("a"), ["n1", "n3"]);
}

#[test]
fn a_bind_that_is_throttled_for_ever_counts_as_refused() {
    let mut cluster = cut_short();
    let started = cluster.now.0;
    while cluster.live(["a"]) == [1] {
        assert!(cluster.now.0 - started < 120_000, "the gang is still half bound");
        cluster.now.0 += 500;
        cluster.decide();
        if let Some(step) = cluster.next_step() {
            let throttled = matches!(step.verb.tried(), Verb::Bind { .. })
                .then_some(Outcome::Throttled(std::time::Duration::from_secs(1)));
            let outcome = throttled.unwrap_or_else(|| cluster.execute(&step));
            cluster.report(step.ticket, outcome);
        }
    }
}

#[test]
fn refusals_of_an_earlier_start_do_not_undo_a_bind_that_can_be_completed() {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8), ("n3", 8)]);
    let bare = TestPod { job: None, ..member("a", 8) };
    let a =
        cluster.submit(TestSpec::of(2), vec![bare.clone(), TestPod { refused: Some(Refused::Bind), ..bare }]);
    cluster.wait(10);
    cluster.refuse(a[1], None);
    cluster.now.0 += 60_000;
    (0..3).for_each(|_| assert!(cluster.run_one_step()));
    cluster.edit_node("n2", |node| node.cordoned = true);
    cluster.settle();
    assert_eq!(cluster.nodes_of("a"), ["n1", "n3"]);
}
