use muster_engine::{Outcome, Verb};

use super::*;

/// A gang of two whose second Binding is refused, and a group behind it that wants the whole node.
fn refusing(job: Option<u32>, refused: Refused) -> (Sim, Vec<u128>) {
    let mut sim = Sim::new(&[("n1", 8)]);
    let pod = SimPod { job, ..member("a", 4) };
    let a = sim.submit(SimSpec::of(2), vec![pod.clone(), SimPod { refused: Some(refused), ..pod }]);
    sim.gang("b", 1, 8);
    (sim, a)
}

#[test]
fn bare_pods_are_tried_with_a_dry_run_so_a_refusal_costs_none_of_them() {
    let (sim, _) = refusing(None, Refused::Always);
    assert_eq!(sim.live(["a", "b"]), [0, 1]);
    assert!(
        matches!(sim.blocker("a"), Blocker::BindRefused { message, .. } if &*message == "denied by policy")
    );
    assert!(sim.state.pods.values().all(|pod| !pod.terminating));
}

#[test]
fn a_refused_gang_is_undone_once_and_then_tried_only_with_dry_runs() {
    let (mut sim, a) = refusing(Some(1), Refused::Always);
    sim.wait(4);
    assert!(sim.state.pods[&a[0]].terminating);
    sim.remove(&a[..1]);
    assert_eq!(sim.live(["a", "b"]), [0, 1]);

    let b: Vec<_> = sim.state.members("b").map(|(uid, _)| uid).collect();
    let again = sim.add(member("a", 4));
    sim.restart();
    sim.finish(&b);
    sim.wait(600);
    assert!(sim.state.pods[&again].is_waiting());
    sim.edit_pod(a[1], |pod| pod.refused = None);
    sim.wait(60);
    assert_eq!(sim.live(["a"]), [2]);
}

#[test]
fn a_passing_refusal_keeps_the_room_and_the_gang_is_completed() {
    let mut sim = Sim::new(&[("n1", 8)]);
    let a = sim.submit(
        SimSpec::of(2),
        vec![member("a", 4), SimPod { refused: Some(Refused::UnlessDryRun), ..member("a", 4) }],
    );
    sim.gang("b", 1, 4);
    sim.edit_pod(a[1], |pod| pod.refused = None);
    sim.wait(1);
    assert_eq!(sim.live(["a", "b"]), [2, 0]);
}

#[test]
fn a_bind_with_no_answer_keeps_its_room_until_a_read_settles_it() {
    for lands in [true, false] {
        let mut sim = Sim::new(&[("n1", 8)]);
        let x = sim.gang("x", 1, 8);
        sim.gang("a", 1, 8);
        sim.gang("b", 1, 8);
        sim.remove_pod(x[0]);
        sim.deliver(FEEDS - 1, 1);
        sim.decide();
        let bind = sim.engine.next_step(sim.now()).unwrap();
        if lands {
            sim.execute(&bind);
        }
        sim.engine.report(bind.ticket, Outcome::Unknown("timeout".into()), sim.now());
        sim.state.now += 1000;
        sim.decide();
        let read = sim.engine.next_step(sim.now()).unwrap();
        assert_eq!((&read.verb, &read.pod, sim.engine.next_step(sim.now())), (&Verb::Read, &bind.pod, None));
        let found = sim.execute(&read);
        sim.engine.report(read.ticket, found, sim.now());
        sim.settle();
        assert_eq!(sim.live(["a", "b"]), [1, 0]);
    }
}

/// Muster is killed after the first of two Bindings, with a group of higher priority waiting.
fn cut_short() -> Sim {
    let mut sim = Sim::new(&[("n1", 8), ("n2", 8)]);
    sim.put_group("a", Some(SimSpec::of(2)));
    sim.put_group("b", Some(SimSpec::of(1)));
    sim.create(member("a", 8));
    sim.create(member("a", 8));
    sim.run_steps(1);
    sim.create(SimPod { priority: 10, ..member("b", 8) });
    sim
}

#[test]
fn a_new_leader_completes_a_cut_bind_before_anything_else() {
    let mut sim = cut_short();
    sim.restart();
    sim.settle();
    assert_eq!(sim.live(["a", "b"]), [2, 0]);
}

#[test]
fn a_cut_bind_that_cannot_be_completed_is_undone_after_30_seconds() {
    let mut sim = cut_short();
    sim.put_node("n2", None);
    sim.restart();
    sim.wait(29);
    assert_eq!(sim.live(["a"]), [1]);
    sim.wait(1);
    assert_eq!(sim.live(["a"]), [0]);
}

#[test]
fn a_gang_that_was_whole_is_not_undone_though_no_status_says_so() {
    let mut sim = Sim::new(&[("n1", 8), ("n2", 8)]);
    let a = sim.submit(SimSpec::of(2), vec![member("a", 8); 3]);
    sim.state.records.clear();
    sim.remove_pod(a[1]);
    sim.put_node("n2", None);
    sim.restart();
    sim.wait(3600);
    assert_eq!(sim.live(["a"]), [1]);
}

#[test]
fn a_restart_finishes_an_undo_that_had_begun() {
    let mut sim = Sim::new(&[("n1", 8)]);
    let mut pods = vec![member("a", 1); 3];
    pods[2].refused = Some(Refused::Always);
    let a = sim.submit(SimSpec::of(3), pods);
    sim.wait(2);
    sim.state.now += 1000;
    while sim.live(["a"]) == [2] {
        assert_eq!(sim.run_steps(1), 1);
    }
    sim.remove_pod(a[2]);
    sim.restart();
    sim.settle();
    assert_eq!(sim.live(["a"]), [0]);
}

#[test]
fn a_bind_is_not_sent_to_a_node_that_was_cordoned_after_the_decision() {
    let mut sim = cut_short();
    sim.put_node("n3", Some(SimNode::with_gpus(8)));
    sim.edit_node("n2", |node| node.cordoned = true);
    sim.put_group("b", None);
    sim.settle();
    assert_eq!(sim.nodes_of("a"), ["n1", "n3"]);
}

#[test]
fn a_bind_that_is_throttled_for_ever_counts_as_refused() {
    let mut sim = cut_short();
    let started = sim.state.now;
    while sim.live(["a"]) == [1] {
        assert!(sim.state.now - started < 120_000, "the gang is still half bound");
        sim.state.now += 500;
        sim.decide();
        if let Some(step) = sim.engine.next_step(sim.now()) {
            let throttled = matches!(step.verb, Verb::Bind { .. })
                .then_some(Outcome::Throttled(std::time::Duration::from_secs(1)));
            let outcome = throttled.unwrap_or_else(|| sim.execute(&step));
            sim.engine.report(step.ticket, outcome, sim.now());
        }
    }
}

#[test]
fn refusals_of_an_earlier_start_do_not_undo_a_bind_that_can_be_completed() {
    let mut sim = Sim::new(&[("n1", 8), ("n2", 8), ("n3", 8)]);
    let bare = SimPod { job: None, ..member("a", 8) };
    let a = sim.submit(SimSpec::of(2), vec![bare.clone(), SimPod { refused: Some(Refused::Always), ..bare }]);
    sim.wait(10);
    sim.edit_pod(a[1], |pod| pod.refused = None);
    sim.state.now += 60_000;
    sim.run_steps(3);
    sim.edit_node("n2", |node| node.cordoned = true);
    sim.settle();
    assert_eq!(sim.nodes_of("a"), ["n1", "n3"]);
}
