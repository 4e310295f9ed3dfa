use super::*;

/// The queue `default` preempts by priority, `owed` is guaranteed 16 GPUs, and `spare` only borrows.
fn three_queues(nodes: &[(&str, i64)]) -> Scenario {
    let mut cluster = Scenario::new(nodes);
    cluster.put_queue("default", Some(TestQueue { preempts: true, ..TestQueue::default() }));
    cluster.put_queue("owed", TestQueue::owed(16));
    cluster.put_queue("spare", TestQueue::owed(0));
    cluster
}

fn urgent(cluster: &mut Scenario, name: &str, size: u32, gpus: i64) {
    cluster.submit(TestSpec::of(size), vec![TestPod { priority: 10, ..member(name, gpus) }; size as usize]);
    cluster.wait(2);
}

fn reclaim(cluster: &mut Scenario, name: &str, size: u32, gpus: i64) {
    cluster.gang_in("owed", name, size, gpus);
    cluster.wait(2);
}

#[test]
fn nobody_is_evicted_unless_the_preemptor_then_fits() {
    let mut cluster = three_queues(&[("n1", 8), ("n2", 8)]);
    cluster.gang_in("spare", "v", 1, 8);
    let notebook =
        cluster.submit(TestSpec { protected: true, ..TestSpec::of(1) }, vec![member("notebook", 8)]);
    reclaim(&mut cluster, "h", 2, 8);
    cluster.wait(600);
    assert_eq!(cluster.evicted(), [""; 0]);

    cluster.finish(&notebook);
    cluster.wait(2);
    assert_eq!((cluster.evicted(), cluster.blocker("h")), (vec!["v"], Blocker::Preempting));
    cluster.gang("thief", 1, 8);
    cluster.reap_and_recreate();
    assert_eq!(cluster.live(["h", "v", "thief"]), [2, 0, 0]);
}

#[test]
fn a_victim_gang_goes_whole_and_waits_whole() {
    let mut cluster = three_queues(&[("n1", 5)]);
    cluster.gang("l", 3, 1);
    urgent(&mut cluster, "h", 3, 1);
    assert_eq!(cluster.evicted(), ["l"; 3]);
    cluster.reap_and_recreate();
    cluster.wait(600);
    assert_eq!((cluster.live(["h", "l"]), cluster.evicted()), ([3, 0], vec![]));
}

#[test]
fn a_queue_that_would_borrow_reclaims_nothing() {
    let mut cluster = three_queues(&[("n1", 30)]);
    cluster.put_queue("owed", TestQueue::owed(15));
    cluster.gang_in("owed", "a1", 1, 25);
    cluster.gang_in("spare", "e", 1, 5);
    reclaim(&mut cluster, "a2", 1, 5);
    cluster.wait(600);
    assert_eq!((cluster.evicted(), cluster.engine.deadline()), (vec![], None));
}

#[test]
fn reclaim_stops_at_the_victims_guarantee_and_spares_queues_that_have_none() {
    let mut cluster = three_queues(&[("n1", 16)]);
    cluster.put_queue("spare", TestQueue::owed(8));
    cluster.gang("unguaranteed", 1, 4);
    ["a", "b", "c"].into_iter().for_each(|name| _ = cluster.gang_in("spare", name, 1, 4));
    reclaim(&mut cluster, "large", 1, 8);
    assert_eq!(cluster.evicted(), [""; 0]);
    reclaim(&mut cluster, "small", 1, 4);
    assert_eq!(cluster.evicted().len(), 1);
    cluster.reap_and_recreate();
    assert_eq!((cluster.live(["small", "unguaranteed"]), cluster.used("spare")), ([1, 1], 8));
}

#[test]
fn a_preemptor_takes_a_new_node_at_once() {
    let mut cluster = three_queues(&[("n1", 8), ("n2", 8)]);
    ["v1", "v2"].into_iter().for_each(|name| _ = cluster.gang(name, 1, 8));
    urgent(&mut cluster, "h", 1, 8);
    cluster.put_node("n3", Some(TestNode::with_gpus(8)));
    cluster.wait(600);
    assert_eq!((cluster.nodes_of("h"), cluster.evicted().len()), (vec!["n3".into()], 1));
}

#[test]
fn a_victim_that_is_stuck_terminating_is_named_and_leads_to_a_new_plan() {
    let mut cluster = three_queues(&[("n1", 8), ("n2", 8)]);
    cluster.gang("v1", 1, 8);
    cluster.wait(100);
    cluster.gang("v2", 1, 8);
    urgent(&mut cluster, "h", 1, 8);
    cluster.wait(55);
    assert_eq!(cluster.evicted(), ["v2"]);
    cluster.wait(10);
    assert_eq!(cluster.evicted(), ["v1", "v2"]);
    let stuck = cluster.view("h").stuck_victim.unwrap();
    assert_eq!((stuck.pod, stuck.node, stuck.is_refused), (Some("v2-000002".into()), "n2".into(), false));
    cluster.remove(&[Uid(1)]);
    assert_eq!(cluster.nodes_of("h"), ["n1"]);
}

#[test]
fn freed_room_is_kept_for_the_preemptor_across_a_restart() {
    let mut cluster = three_queues(&[("n1", 8), ("n2", 8)]);
    cluster.submit(TestSpec::of(1), vec![TestPod { priority: 10, ..member("peer", 8) }]);
    let victim = cluster.gang("v", 1, 8);
    cluster.put_queue("modest", Some(TestQueue::default()));
    cluster.gang_in("modest", "older", 1, 8);
    urgent(&mut cluster, "h", 1, 8);
    cluster.restart();
    cluster.wait(2);
    assert_eq!(cluster.evicted(), ["v"]);
    cluster.remove_pod(victim[0]);
    cluster.restart();
    cluster.settle();
    assert_eq!(cluster.live(["h", "older"]), [1, 0]);
}

#[test]
fn an_eviction_that_a_restart_cuts_short_takes_no_more_than_it_meant_to() {
    for (gpus, expected) in [(2, 2), (4, 4)] {
        let mut cluster = three_queues(&[("n1", 4)]);
        cluster.submit(TestSpec::of(2), vec![member("elastic", 1); 4]);
        cluster.submit(TestSpec::of(1), vec![TestPod { priority: 10, ..member("h", gpus) }]);
        cluster.now.0 += 1000;
        assert!(cluster.run_one_step());
        cluster.restart();
        cluster.wait(5);
        assert_eq!(cluster.evicted().len(), expected);
    }
}

#[test]
fn priority_preempts_for_quota_too_and_only_where_the_queue_allows() {
    let mut cluster = three_queues(&[("n1", 8), ("n2", 8)]);
    cluster.put_queue("default", TestQueue::of(8));
    ["a", "b"].into_iter().for_each(|name| _ = cluster.gang(name, 1, 4));
    urgent(&mut cluster, "h", 1, 4);
    assert_eq!(cluster.evicted(), [""; 0]);
    cluster.put_queue("default", Some(TestQueue { gpus: Some(8), preempts: true, ..TestQueue::default() }));
    cluster.wait(2);
    assert_eq!(cluster.evicted().len(), 1);
    cluster.reap_and_recreate();
    assert_eq!((cluster.live(["h"]), cluster.used("default")), ([1], 8));
}

#[test]
fn a_sibling_gives_back_what_it_borrowed_under_the_parents_ceiling() {
    let mut cluster = three_queues(&[("n1", 32)]);
    cluster.put_queue("org", TestQueue::of(16));
    for (name, owed) in [("owed", 8), ("sibling", 8)] {
        cluster.put_queue(
            name,
            Some(TestQueue { parent: Some("org"), guaranteed: Some(owed), ..TestQueue::default() }),
        );
    }
    cluster.gang_in("spare", "outsider", 1, 8);
    ["a", "b"].into_iter().for_each(|name| _ = cluster.gang_in("sibling", name, 1, 8));
    reclaim(&mut cluster, "h", 1, 8);
    cluster.reap_and_recreate();
    assert_eq!((cluster.live(["h", "outsider"]), cluster.used("sibling")), ([1, 1], 8));
}

#[test]
fn victims_go_by_surplus_then_priority_then_least_work_and_bare_pods_last() {
    let mut cluster = three_queues(&[("n1", 6)]);
    cluster.submit(TestSpec::of(1), vec![TestPod { priority: 5, ..member("elastic", 1) }; 2]);
    for (name, priority, job) in
        [("old", 1, Some(1)), ("young", 1, Some(1)), ("higher", 2, Some(1)), ("bare", 0, None)]
    {
        cluster.wait(100);
        cluster.submit(TestSpec::of(1), vec![TestPod { priority, job, ..member(name, 1) }]);
    }
    for (n, expected) in ["elastic", "young", "old", "higher", "elastic", "bare"].into_iter().enumerate() {
        urgent(&mut cluster, &format!("h{n}"), 1, 1);
        assert_eq!(cluster.evicted(), [expected]);
        cluster.reap();
    }
}

#[test]
fn one_large_pod_is_taken_rather_than_small_ones_that_lose_more_together() {
    let mut cluster = three_queues(&[("n1", 8)]);
    (0..4).for_each(|n| _ = cluster.gang(&format!("small{n}"), 1, 1));
    cluster.wait(50);
    cluster.gang("large", 1, 4);
    cluster.wait(50);
    urgent(&mut cluster, "h", 1, 4);
    assert_eq!(cluster.evicted(), ["large"]);
}

#[test]
fn one_gang_that_frees_all_the_room_is_taken_rather_than_two() {
    let mut cluster = three_queues(&[("n1", 8), ("n2", 8), ("n3", 8), ("n4", 8)]);
    ["a", "b"].into_iter().for_each(|name| {
        cluster.wait(10);
        cluster.gang(name, 2, 8);
    });
    urgent(&mut cluster, "h", 2, 8);
    assert_eq!(cluster.evicted(), ["b"; 2]);
}

#[test]
fn preemptors_do_not_count_on_the_same_victim_nor_evict_twice_for_it() {
    let mut cluster = three_queues(&[("n1", 8), ("n2", 8), ("n3", 8)]);
    ["a", "b", "c"].into_iter().for_each(|name| _ = cluster.gang(name, 1, 8));
    [("h1", 4), ("h2", 4), ("h3", 8)]
        .into_iter()
        .for_each(|(name, gpus)| urgent(&mut cluster, name, 1, gpus));
    assert_eq!(cluster.evicted().len(), 2);
    cluster.reap_and_recreate();
    assert_eq!(cluster.live(["h1", "h2", "h3"]), [1, 1, 1]);
}

#[test]
fn the_plan_obeys_the_placement_rules() {
    let mut cluster = three_queues(&[("n1", 8), ("n2", 8)]);
    let mut listener = member("listener", 0);
    listener.relations.host_ports.push(HostPort::default());
    cluster.submit(TestSpec::of(1), vec![listener.clone()]);
    cluster.gang("bystander", 1, 1);
    let pod = TestPod { group: "h".into(), gpus: 1, priority: 10, ..listener };
    cluster.submit(TestSpec::of(2), vec![pod; 2]);
    cluster.wait(2);
    assert_eq!(cluster.evicted(), ["listener"]);
}

#[test]
fn a_least_run_time_and_a_policy_of_never_are_honoured() {
    let mut cluster = three_queues(&[("n1", 8)]);
    cluster
        .put_queue("default", Some(TestQueue { preempts: true, min_runtime: 100, ..TestQueue::default() }));
    cluster.gang("v", 1, 8);
    cluster
        .submit(TestSpec::of(1), vec![TestPod { priority: 20, never_preempts: true, ..member("polite", 8) }]);
    cluster.wait(200);
    assert_eq!(cluster.evicted(), [""; 0]);

    let mut cluster = three_queues(&[("n1", 8)]);
    cluster
        .put_queue("default", Some(TestQueue { preempts: true, min_runtime: 100, ..TestQueue::default() }));
    cluster.gang("v", 1, 8);
    urgent(&mut cluster, "h", 1, 8);
    cluster.wait(97);
    assert_eq!(cluster.evicted(), [""; 0]);
    cluster.wait(2);
    assert_eq!(cluster.evicted(), ["v"]);
}

#[test]
fn a_disruption_budget_is_broken_only_when_there_is_no_other_plan() {
    let mut cluster = three_queues(&[("n1", 8), ("n2", 8)]);
    cluster.gang("old", 1, 8);
    cluster.wait(1000);
    cluster.gang("guarded", 1, 8);
    cluster.put_budget("guarded", 0);
    urgent(&mut cluster, "h1", 1, 8);
    assert_eq!(cluster.evicted(), ["old"]);
    urgent(&mut cluster, "h2", 1, 8);
    assert_eq!(cluster.evicted(), ["old", "guarded"]);
}

#[test]
fn a_gang_whose_binds_are_refused_evicts_once_at_most() {
    let mut cluster = three_queues(&[("n1", 8)]);
    cluster.gang("v", 1, 8);
    cluster.submit(
        TestSpec::of(1),
        vec![TestPod { priority: 10, refused: Some(Refused::Bind), ..member("h", 8) }],
    );
    cluster.wait(2);
    cluster.reap_and_recreate();
    cluster.wait(600);
    assert_eq!((cluster.live(["v"]), cluster.evicted()), ([1], vec![]));
}

#[test]
fn a_gang_that_gets_no_volume_evicts_once_at_most() {
    let mut cluster = three_queues(&[("n1", 8)]);
    cluster.gang("v", 1, 8);
    cluster.edit_claim("data", |_| {});
    cluster.submit(
        TestSpec::of(1),
        vec![TestPod { priority: 10, claim: Some("data".into()), ..member("h", 8) }],
    );
    cluster.wait(2);
    cluster.reap_and_recreate();
    cluster.wait(7200);
    assert_eq!((cluster.live(["v"]), cluster.evicted()), ([1], vec![]));
}

#[test]
fn nobody_is_evicted_for_what_only_min_resources_asks() {
    let mut cluster = three_queues(&[("n1", 8), ("n2", 8)]);
    ["v1", "v2"].into_iter().for_each(|name| _ = cluster.gang_in("spare", name, 1, 8));
    cluster.submit(
        TestSpec { queue: "owed".into(), min_gpus: 16, ..TestSpec::of(1) },
        vec![member("driver", 0)],
    );
    cluster.wait(10);
    assert_eq!(cluster.evicted(), [""; 0]);
}

#[test]
fn victims_that_may_not_all_go_do_not_hide_one_that_may() {
    let mut cluster = three_queues(&[("n1", 8), ("n2", 8)]);
    cluster.put_queue("spare", TestQueue::owed(12));
    cluster.gang_in("spare", "old", 1, 8);
    cluster.wait(1000);
    ["a", "b"].into_iter().for_each(|name| _ = cluster.gang_in("spare", name, 1, 4));
    reclaim(&mut cluster, "h", 1, 8);
    assert_eq!(cluster.evicted(), ["old"]);
}

#[test]
fn a_group_whose_spec_is_unknown_after_a_restart_is_no_victim() {
    let mut cluster = three_queues(&[("n1", 8)]);
    cluster.submit(TestSpec { protected: true, ..TestSpec::of(1) }, vec![member("notebook", 8)]);
    cluster.put_group("notebook", None);
    cluster.restart();
    urgent(&mut cluster, "h", 1, 8);
    assert_eq!(cluster.evicted(), [""; 0]);
}

#[test]
fn a_pod_that_was_leaving_anyway_is_waited_for_until_it_is_stuck() {
    let mut cluster = three_queues(&[("n1", 8), ("n2", 8)]);
    let (leaving, gone_by) = (cluster.gang("leaving", 1, 8), Some(Time(cluster.now.0 + 30_000)));
    cluster.gang("v", 1, 8);
    cluster.edit_pod(leaving[0], |pod| (pod.terminating, pod.gone_by) = (true, gone_by));
    urgent(&mut cluster, "h", 1, 8);
    assert_eq!(cluster.evicted(), ["leaving"]);
    cluster.wait(60);
    assert_eq!(cluster.evicted(), ["leaving", "v"]);
}

#[test]
fn a_claimant_waits_for_its_victim_and_leaves_room_that_is_reserved_ahead_of_it() {
    let mut cluster = three_queues(&[("n1", 8), ("n2", 8)]);
    cluster.put_queue("owed", TestQueue::owed(32));
    cluster.put_node("n0", Some(TestNode { model: "t4", ..TestNode::with_gpus(8) }));
    let on = |model, group| TestPod { model: Some(model), ..member(group, 8) };
    cluster.submit(TestSpec::in_queue("spare", 1), vec![on("t4", "v")]);
    cluster.submit(TestSpec::in_queue("owed", 1), vec![on("h100", "x")]);
    cluster.submit(TestSpec::in_queue("owed", 2), vec![on("h100", "big"); 2]);
    reclaim(&mut cluster, "s", 1, 8);
    cluster.wait(10);
    assert_eq!((cluster.evicted(), cluster.blocker("s")), (vec!["v"], Blocker::Preempting));
    cluster.reap();
    assert_eq!(cluster.nodes_of("s"), ["n0"]);
}

/// How many of Muster's requests to evict come within so many seconds, each of which the server answers.
fn eviction_requests(cluster: &mut Scenario, seconds: u64) -> usize {
    let (end, mut count) = (cluster.now + std::time::Duration::from_secs(seconds), 0);
    while cluster.now < end {
        cluster.advance_toward(end);
        cluster.run_until(|step| {
            count += usize::from(step.verb.is_eviction());
            false
        });
    }
    count
}

fn counted_as_evicted(cluster: &Scenario) -> usize {
    cluster.observer.events.iter().filter(|it| matches!(it, Notice::Evicted { .. })).count()
}

/// `v` is the cheaper victim, and the server refuses this request for its first pod.
fn with_a_refusing_victim(refused: Refused) -> (Scenario, Uid) {
    let mut cluster = three_queues(&[("n1", 8), ("n2", 8)]);
    cluster.gang("older", 1, 8);
    cluster.wait(100);
    let v = cluster.gang("v", 2, 4)[0];
    cluster.refuse(v, Some(refused));
    (cluster, v)
}

#[test]
fn a_gang_that_the_server_would_not_let_go_stays_whole_and_the_claimant_plans_again() {
    for refused in [Refused::Delete, Refused::Mark] {
        let (mut cluster, v) = with_a_refusing_victim(refused);
        urgent(&mut cluster, "h", 1, 8);
        cluster.wait(1);
        let (pod, words) = (cluster.pod(v).name.clone(), Name::from("denied by policy"));
        assert_eq!(cluster.view("v").refused_eviction, Some((pod.clone(), words.clone())));
        let stuck = cluster.view("h").stuck_victim.unwrap();
        assert_eq!((stuck.is_refused, stuck.pod, stuck.refusal), (true, Some(pod), Some(words)));
        assert_eq!((cluster.evicted(), counted_as_evicted(&cluster)), (vec!["older"], 1));

        cluster.reap();
        cluster.refuse(v, None);
        cluster.wait(600);
        assert_eq!((cluster.live(["h", "v"]), cluster.view("v").refused_eviction), ([1, 2], None));
        assert!(cluster.pods().all(|pod| pod.eviction_mark.is_none()));
    }
}

#[test]
fn a_plan_that_needs_a_refused_victim_evicts_nobody_and_backs_off_until_it_is_allowed() {
    let (mut cluster, v) = with_a_refusing_victim(Refused::Delete);
    urgent(&mut cluster, "h", 2, 8);
    // Each try is a mark and a deletion for each of three pods, at most.
    assert!((20..=16 * 6).contains(&eviction_requests(&mut cluster, 600)));
    assert_eq!((cluster.evicted(), counted_as_evicted(&cluster)), (vec![], 0));

    cluster.refuse(v, None);
    cluster.wait(62);
    cluster.reap();
    assert_eq!((cluster.live(["h"]), counted_as_evicted(&cluster)), ([2], 3));
}

#[test]
fn a_deletion_that_is_refused_after_its_dry_run_backs_off_is_shown_and_is_not_counted() {
    let (mut cluster, v) = with_a_refusing_victim(Refused::DeleteUnlessDryRun);
    urgent(&mut cluster, "h", 1, 8);
    cluster.wait(2);
    let (pod, message) = (cluster.pod(v).name.clone(), "denied by policy".into());
    assert_eq!(cluster.blocker("v"), Blocker::EvictionRefused { pod, message });
    assert!(cluster.view("h").stuck_victim.unwrap().is_refused);
    assert_eq!((cluster.evicted(), counted_as_evicted(&cluster)), (vec!["older", "v"], 2));

    cluster.reap();
    assert_eq!(cluster.live(["h"]), [1]);
    assert!((10..=16).contains(&eviction_requests(&mut cluster, 600)));
    assert_eq!(counted_as_evicted(&cluster), 2);

    cluster.refuse(v, None);
    cluster.wait(61);
    assert_eq!((cluster.live(["v"]), counted_as_evicted(&cluster)), ([0], 3));
}

#[test]
fn pods_that_wait_behind_their_own_gangs_eviction_say_so() {
    let mut cluster = three_queues(&[("n1", 8)]);
    cluster.gang("v", 1, 8);
    cluster.add(member("v", 8));
    cluster.put_group("h", Some(TestSpec::of(1)));
    cluster.create(TestPod { priority: 9, ..member("h", 8) });
    cluster.run_until(|_| false);
    cluster.now.0 += 1000;
    cluster.run_until(|step| matches!(step.verb, Verb::Delete(..))).unwrap();
    assert_eq!(cluster.blocker("v"), Blocker::BeingEvicted(Cause::Preempted));
}

#[test]
fn a_claimant_cannot_stop_being_preemptible_on_borrowed_gpus() {
    for restarts in [false, true] {
        let mut cluster = Scenario::new(&[("n1", 8)]);
        cluster.put_queue(
            "default",
            Some(TestQueue { preempts: true, guaranteed: Some(0), ..TestQueue::default() }),
        );
        cluster.gang("v", 1, 8);
        urgent(&mut cluster, "h", 1, 8);
        cluster.edit_group("h", |spec| spec.protected = true);
        if restarts {
            cluster.restart();
        }
        cluster.reap();
        assert!(matches!(cluster.blocker("h"), Blocker::Quota { limit: Limit::Guarantee, .. }));
    }
}

#[test]
fn a_plan_does_not_count_on_room_that_will_be_held_for_a_replacement() {
    let mut cluster = three_queues(&[("n1", 8), ("n2", 4)]);
    cluster.gang("v", 1, 6);
    let kept = cluster.submit(TestSpec { protected: true, ..TestSpec::of(3) }, vec![member("kept", 2); 3]);
    let on_n1 = *kept.iter().find(|pod| cluster.pod(**pod).node.as_deref() == Some("n1")).unwrap();
    cluster.edit_pod(on_n1, |pod| pod.terminating = true);
    urgent(&mut cluster, "h", 1, 8);
    assert_eq!(cluster.live(["v"]), [1]);
}

#[test]
fn claimants_do_not_starve_a_group_that_waits_for_their_queues_quota() {
    let mut cluster = three_queues(&[("n1", 8)]);
    cluster.put_queue("owed", Some(TestQueue { gpus: Some(8), guaranteed: Some(8), ..TestQueue::default() }));
    cluster.submit(TestSpec { protected: true, ..TestSpec::in_queue("owed", 1) }, vec![member("first", 4)]);
    cluster.gang_in("spare", "v", 1, 4);
    reclaim(&mut cluster, "big", 1, 8);
    reclaim(&mut cluster, "small", 1, 4);
    assert_eq!(cluster.evicted(), [""; 0]);
}

#[test]
fn a_gang_is_not_requeued_while_it_waits_for_its_victims() {
    let mut cluster = three_queues(&[("n1", 8), ("n2", 8), ("n3", 8)]);
    let pod = TestPod { priority: 10, ..member("h", 8) };
    let pods = cluster.submit(TestSpec { requeue_after: Some(5), ..TestSpec::of(2) }, vec![pod.clone(); 2]);
    cluster.gang("v", 1, 8);
    let node = cluster.pod(pods[0]).node.clone().unwrap();
    cluster.edit_node(&node, |node| node.cordoned = true);
    cluster.remove(&pods[..1]);
    cluster.add(pod);
    cluster.wait(20);
    assert_eq!(cluster.evicted(), ["v"]);
    cluster.reap();
    assert_eq!(cluster.live(["h"]), [2]);
}

#[test]
fn a_claimants_minimum_is_relaxed_only_if_its_plan_fails() {
    let mut cluster = three_queues(&[("n1", 8), ("n2", 8)]);
    cluster.gang_in("spare", "v", 1, 8);
    let spec =
        TestSpec { max_wait: Some(10), on_max_wait: OnMaxWait::Relax, ..TestSpec::in_queue("owed", 2) };
    cluster.submit(spec, vec![member("h", 8); 2]);
    cluster.wait(20);
    assert_eq!((cluster.evicted(), cluster.live(["h"])), (vec!["v"], [0]));

    let mut spoilt = cluster.clone();
    spoilt.edit_node("n1", |node| node.cordoned = true);
    spoilt.wait(2);
    assert_eq!(spoilt.live(["h"]), [1]);
    cluster.reap();
    assert_eq!(cluster.live(["h"]), [2]);
}

#[test]
fn a_gang_goes_whole_if_the_loss_of_its_surplus_would_end_its_debt_and_not_suffice() {
    let mut cluster = three_queues(&[("n1", 8)]);
    cluster.put_queue("spare", TestQueue::owed(7));
    cluster.submit(TestSpec::in_queue("spare", 1), vec![member("v", 4); 2]);
    reclaim(&mut cluster, "h", 1, 8);
    assert_eq!(cluster.evicted(), ["v", "v"]);
}

#[test]
fn a_new_leader_holds_the_min_resources_of_a_claimant_that_has_just_started_once() {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8)]);
    cluster.put_queue("owed", TestQueue::owed(16));
    cluster.put_queue("bor", TestQueue::owed(0));
    let victims = cluster.gang_in("bor", "a", 2, 8);
    cluster.submit(TestSpec { min_gpus: 6, ..TestSpec::in_queue("owed", 1) }, vec![member("driver", 1)]);
    cluster.wait(2);
    assert_eq!(cluster.blocker("driver"), Blocker::Preempting);
    // No status is written between the victims' end and the restart.
    victims.into_iter().for_each(|pod| cluster.remove_pod(pod));
    cluster.run_until(|_| false);
    cluster.restart();
    assert_eq!((cluster.live(["driver"]), cluster.used("owed")), ([1], 6));
}
