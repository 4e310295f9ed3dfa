use super::*;

/// The queue `default` preempts by priority, `owed` is guaranteed 16 GPUs, and `spare` only borrows.
fn cluster(nodes: &[(&str, i64)]) -> Sim {
    let mut sim = Sim::new(nodes);
    sim.checker.strict = true;
    sim.put_queue("default", Some(SimQueue { preempts: true, ..SimQueue::default() }));
    sim.put_queue("owed", guaranteed(16));
    sim.put_queue("spare", guaranteed(0));
    sim
}

fn guaranteed(gpus: i64) -> Option<SimQueue> {
    Some(SimQueue { guaranteed: Some(gpus), ..SimQueue::default() })
}

fn urgent(sim: &mut Sim, name: &str, size: u32, gpus: i64) {
    sim.submit(SimSpec::of(size), vec![SimPod { priority: 10, ..member(name, gpus) }; size as usize]);
    sim.wait(2);
}

fn reclaim(sim: &mut Sim, name: &str, size: u32, gpus: i64) {
    sim.gang_in("owed", name, size, gpus);
    sim.wait(2);
}

#[test]
fn nobody_is_evicted_unless_the_preemptor_then_fits() {
    let mut sim = cluster(&[("n1", 8), ("n2", 8)]);
    sim.gang_in("spare", "v", 1, 8);
    let notebook = sim.submit(SimSpec { protected: true, ..SimSpec::of(1) }, vec![member("notebook", 8)]);
    reclaim(&mut sim, "h", 2, 8);
    sim.wait(600);
    assert_eq!(sim.evicted(), [""; 0]);

    sim.finish(&notebook);
    sim.wait(2);
    assert_eq!((sim.evicted(), sim.blocker("h")), (vec!["v"], Blocker::Preempting));
    sim.gang("thief", 1, 8);
    sim.reap_and_recreate();
    assert_eq!(sim.live(["h", "v", "thief"]), [2, 0, 0]);
}

#[test]
fn a_victim_gang_goes_whole_and_waits_whole() {
    let mut sim = cluster(&[("n1", 5)]);
    sim.gang("l", 3, 1);
    urgent(&mut sim, "h", 3, 1);
    assert_eq!(sim.evicted(), ["l"; 3]);
    sim.reap_and_recreate();
    sim.wait(600);
    assert_eq!((sim.live(["h", "l"]), sim.evicted()), ([3, 0], vec![]));
}

#[test]
fn a_queue_that_would_borrow_reclaims_nothing() {
    let mut sim = cluster(&[("n1", 30)]);
    sim.put_queue("owed", guaranteed(15));
    sim.gang_in("owed", "a1", 1, 25);
    sim.gang_in("spare", "e", 1, 5);
    reclaim(&mut sim, "a2", 1, 5);
    sim.wait(600);
    assert_eq!((sim.evicted(), sim.engine.deadline()), (vec![], None));
}

#[test]
fn reclaim_stops_at_the_victims_guarantee_and_spares_queues_that_have_none() {
    let mut sim = cluster(&[("n1", 16)]);
    sim.put_queue("spare", guaranteed(8));
    sim.gang("unguaranteed", 1, 4);
    ["a", "b", "c"].into_iter().for_each(|name| _ = sim.gang_in("spare", name, 1, 4));
    reclaim(&mut sim, "large", 1, 8);
    assert_eq!(sim.evicted(), [""; 0]);
    reclaim(&mut sim, "small", 1, 4);
    assert_eq!(sim.evicted().len(), 1);
    sim.reap_and_recreate();
    assert_eq!((sim.live(["small", "unguaranteed"]), sim.used("spare")), ([1, 1], 8));
}

#[test]
fn a_preemptor_takes_a_new_node_at_once() {
    let mut sim = cluster(&[("n1", 8), ("n2", 8)]);
    ["v1", "v2"].into_iter().for_each(|name| _ = sim.gang(name, 1, 8));
    urgent(&mut sim, "h", 1, 8);
    sim.put_node("n3", Some(SimNode::with_gpus(8)));
    sim.wait(600);
    assert_eq!((sim.nodes_of("h"), sim.evicted().len()), (vec!["n3".into()], 1));
}

#[test]
fn a_victim_that_is_stuck_terminating_is_named_and_leads_to_a_new_plan() {
    let mut sim = cluster(&[("n1", 8), ("n2", 8)]);
    sim.gang("v1", 1, 8);
    sim.wait(100);
    sim.gang("v2", 1, 8);
    urgent(&mut sim, "h", 1, 8);
    sim.wait(55);
    assert_eq!(sim.evicted(), ["v2"]);
    sim.wait(10);
    assert_eq!(sim.evicted(), ["v1", "v2"]);
    assert_eq!(sim.view("h").stuck_victim, Some((Some("v2-000002".into()), "n2".into())));
    sim.remove(&[1]);
    assert_eq!(sim.nodes_of("h"), ["n1"]);
}

#[test]
fn freed_room_is_kept_for_the_preemptor_across_a_restart() {
    let mut sim = cluster(&[("n1", 8), ("n2", 8)]);
    sim.submit(SimSpec::of(1), vec![SimPod { priority: 10, ..member("peer", 8) }]);
    let victim = sim.gang("v", 1, 8);
    sim.put_queue("modest", Some(SimQueue::default()));
    sim.gang_in("modest", "older", 1, 8);
    urgent(&mut sim, "h", 1, 8);
    sim.restart();
    sim.wait(2);
    assert_eq!(sim.evicted(), ["v"]);
    sim.remove_pod(victim[0]);
    sim.restart();
    sim.settle();
    assert_eq!(sim.live(["h", "older"]), [1, 0]);
}

#[test]
fn an_eviction_that_a_restart_cuts_short_takes_no_more_than_it_meant_to() {
    for (gpus, expected) in [(2, 2), (4, 4)] {
        let mut sim = cluster(&[("n1", 4)]);
        sim.submit(SimSpec::of(2), vec![member("elastic", 1); 4]);
        sim.submit(SimSpec::of(1), vec![SimPod { priority: 10, ..member("h", gpus) }]);
        sim.state.now += 1000;
        assert_eq!(sim.run_steps(1), 1);
        sim.restart();
        sim.wait(5);
        assert_eq!(sim.evicted().len(), expected);
    }
}

#[test]
fn priority_preempts_for_quota_too_and_only_where_the_queue_allows() {
    let mut sim = cluster(&[("n1", 8), ("n2", 8)]);
    sim.put_queue("default", SimQueue::of(8));
    ["a", "b"].into_iter().for_each(|name| _ = sim.gang(name, 1, 4));
    urgent(&mut sim, "h", 1, 4);
    assert_eq!(sim.evicted(), [""; 0]);
    sim.put_queue("default", Some(SimQueue { gpus: Some(8), preempts: true, ..SimQueue::default() }));
    sim.wait(2);
    assert_eq!(sim.evicted().len(), 1);
    sim.reap_and_recreate();
    assert_eq!((sim.live(["h"]), sim.used("default")), ([1], 8));
}

#[test]
fn a_sibling_gives_back_what_it_borrowed_under_the_parents_ceiling() {
    let mut sim = cluster(&[("n1", 32)]);
    sim.put_queue("org", SimQueue::of(16));
    for (name, owed) in [("owed", 8), ("sibling", 8)] {
        sim.put_queue(
            name,
            Some(SimQueue { parent: Some("org"), guaranteed: Some(owed), ..SimQueue::default() }),
        );
    }
    sim.gang_in("spare", "outsider", 1, 8);
    ["a", "b"].into_iter().for_each(|name| _ = sim.gang_in("sibling", name, 1, 8));
    reclaim(&mut sim, "h", 1, 8);
    sim.reap_and_recreate();
    assert_eq!((sim.live(["h", "outsider"]), sim.used("sibling")), ([1, 1], 8));
}

#[test]
fn victims_go_by_surplus_then_priority_then_least_work_and_bare_pods_last() {
    let mut sim = cluster(&[("n1", 6)]);
    sim.submit(SimSpec::of(1), vec![SimPod { priority: 5, ..member("elastic", 1) }; 2]);
    for (name, priority, job) in
        [("old", 1, Some(1)), ("young", 1, Some(1)), ("higher", 2, Some(1)), ("bare", 0, None)]
    {
        sim.wait(100);
        sim.submit(SimSpec::of(1), vec![SimPod { priority, job, ..member(name, 1) }]);
    }
    for (n, expected) in ["elastic", "young", "old", "higher", "elastic", "bare"].into_iter().enumerate() {
        urgent(&mut sim, &format!("h{n}"), 1, 1);
        assert_eq!(sim.evicted(), [expected]);
        let gone =
            Vec::from_iter(sim.state.pods.iter().filter(|(_, pod)| pod.terminating).map(|(uid, _)| *uid));
        sim.remove(&gone);
    }
}

#[test]
fn one_gang_that_frees_all_the_room_is_taken_rather_than_two() {
    let mut sim = cluster(&[("n1", 8), ("n2", 8), ("n3", 8), ("n4", 8)]);
    ["a", "b"].into_iter().for_each(|name| {
        sim.wait(10);
        sim.gang(name, 2, 8);
    });
    urgent(&mut sim, "h", 2, 8);
    assert_eq!(sim.evicted(), ["b"; 2]);
}

#[test]
fn preemptors_do_not_count_on_the_same_victim_nor_evict_twice_for_it() {
    let mut sim = cluster(&[("n1", 8), ("n2", 8), ("n3", 8)]);
    ["a", "b", "c"].into_iter().for_each(|name| _ = sim.gang(name, 1, 8));
    [("h1", 4), ("h2", 4), ("h3", 8)].into_iter().for_each(|(name, gpus)| urgent(&mut sim, name, 1, gpus));
    assert_eq!(sim.evicted().len(), 2);
    sim.reap_and_recreate();
    assert_eq!(sim.live(["h1", "h2", "h3"]), [1, 1, 1]);
}

#[test]
fn the_plan_obeys_the_placement_rules() {
    let mut sim = cluster(&[("n1", 8), ("n2", 8)]);
    let mut listener = member("listener", 0);
    listener.relations.host_ports.push(HostPort::default());
    sim.submit(SimSpec::of(1), vec![listener.clone()]);
    sim.gang("bystander", 1, 1);
    let pod = SimPod { group: "h".into(), gpus: 1, priority: 10, ..listener };
    sim.submit(SimSpec::of(2), vec![pod; 2]);
    sim.wait(2);
    assert_eq!(sim.evicted(), ["listener"]);
}

#[test]
fn a_least_run_time_and_a_policy_of_never_are_honoured() {
    let mut sim = cluster(&[("n1", 8)]);
    sim.put_queue("default", Some(SimQueue { preempts: true, min_runtime: 100, ..SimQueue::default() }));
    sim.gang("v", 1, 8);
    sim.submit(SimSpec::of(1), vec![SimPod { priority: 20, never_preempts: true, ..member("polite", 8) }]);
    sim.wait(200);
    assert_eq!(sim.evicted(), [""; 0]);

    let mut sim = cluster(&[("n1", 8)]);
    sim.put_queue("default", Some(SimQueue { preempts: true, min_runtime: 100, ..SimQueue::default() }));
    sim.gang("v", 1, 8);
    urgent(&mut sim, "h", 1, 8);
    sim.wait(97);
    assert_eq!(sim.evicted(), [""; 0]);
    sim.wait(2);
    assert_eq!(sim.evicted(), ["v"]);
}

#[test]
fn a_disruption_budget_is_broken_only_when_there_is_no_other_plan() {
    let mut sim = cluster(&[("n1", 8), ("n2", 8)]);
    sim.gang("old", 1, 8);
    sim.wait(1000);
    sim.gang("guarded", 1, 8);
    sim.put_budget("guarded", 0);
    urgent(&mut sim, "h1", 1, 8);
    assert_eq!(sim.evicted(), ["old"]);
    urgent(&mut sim, "h2", 1, 8);
    assert_eq!(sim.evicted(), ["old", "guarded"]);
}

#[test]
fn a_gang_whose_binds_are_refused_evicts_once_at_most() {
    let mut sim = cluster(&[("n1", 8)]);
    sim.gang("v", 1, 8);
    sim.submit(
        SimSpec::of(1),
        vec![SimPod { priority: 10, refused: Some(Refused::Always), ..member("h", 8) }],
    );
    sim.wait(2);
    sim.reap_and_recreate();
    sim.wait(600);
    assert_eq!((sim.live(["v"]), sim.evicted()), ([1], vec![]));
}

#[test]
fn a_gang_that_gets_no_volume_evicts_once_at_most() {
    let mut sim = cluster(&[("n1", 8)]);
    sim.gang("v", 1, 8);
    sim.edit_claim("data", |_| {});
    sim.submit(SimSpec::of(1), vec![SimPod { priority: 10, claim: Some("data".into()), ..member("h", 8) }]);
    sim.wait(2);
    sim.reap_and_recreate();
    sim.wait(7200);
    assert_eq!((sim.live(["v"]), sim.evicted()), ([1], vec![]));
}

#[test]
fn nobody_is_evicted_for_what_only_min_resources_asks() {
    let mut sim = cluster(&[("n1", 8), ("n2", 8)]);
    ["v1", "v2"].into_iter().for_each(|name| _ = sim.gang_in("spare", name, 1, 8));
    sim.submit(SimSpec { queue: "owed".into(), min_gpus: 16, ..SimSpec::of(1) }, vec![member("driver", 0)]);
    sim.wait(10);
    assert_eq!(sim.evicted(), [""; 0]);
}

#[test]
fn victims_that_may_not_all_go_do_not_hide_one_that_may() {
    let mut sim = cluster(&[("n1", 8), ("n2", 8)]);
    sim.put_queue("spare", guaranteed(12));
    sim.gang_in("spare", "old", 1, 8);
    sim.wait(1000);
    ["a", "b"].into_iter().for_each(|name| _ = sim.gang_in("spare", name, 1, 4));
    reclaim(&mut sim, "h", 1, 8);
    assert_eq!(sim.evicted(), ["old"]);
}

#[test]
fn a_group_whose_spec_is_unknown_after_a_restart_is_no_victim() {
    let mut sim = cluster(&[("n1", 8)]);
    sim.submit(SimSpec { protected: true, ..SimSpec::of(1) }, vec![member("notebook", 8)]);
    sim.put_group("notebook", None);
    sim.restart();
    urgent(&mut sim, "h", 1, 8);
    assert_eq!(sim.evicted(), [""; 0]);
}

#[test]
fn a_pod_that_was_leaving_anyway_is_waited_for_until_it_is_stuck() {
    let mut sim = cluster(&[("n1", 8), ("n2", 8)]);
    let (leaving, gone_by) = (sim.gang("leaving", 1, 8), Some(sim.state.now + 30_000));
    sim.gang("v", 1, 8);
    sim.edit_pod(leaving[0], |pod| (pod.terminating, pod.gone_by) = (true, gone_by));
    urgent(&mut sim, "h", 1, 8);
    assert_eq!(sim.evicted(), ["leaving"]);
    sim.wait(60);
    assert_eq!(sim.evicted(), ["leaving", "v"]);
}
