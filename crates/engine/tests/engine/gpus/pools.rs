use super::*;

/// Nodes `h0`, `t1` and so on, by their models, with so many GPUs each.
fn cluster(nodes: &[(&'static str, i64)]) -> Scenario {
    let mut cluster = preempting();
    for (index, &(model, gpus)) in nodes.iter().enumerate() {
        let node = TestNode { model, gpus, ..TestNode::with_gpus(0) };
        cluster.put_node(&format!("{}{index}", &model[..1]), Some(node));
    }
    cluster
}

fn by_model(h100: Amount, t4: Amount) -> [TestLimit; 2] {
    [(Some("h100"), gpu(), h100), (Some("t4"), gpu(), t4)]
}

/// The first letter of each member's, sorted.
fn models_of(cluster: &Scenario, group: &str) -> String {
    let mut models = Vec::from_iter(cluster.nodes_of(group).into_iter().map(|node| node[..1].to_owned()));
    models.sort_unstable();
    models.concat()
}

fn used_by_pool(cluster: &Scenario, queue: &str) -> Vec<Amount> {
    cluster.engine.view().queue(queue).unwrap().pools.iter().map(|(_, it)| it.used.get(&gpu())).collect()
}

#[test]
fn a_gang_goes_where_it_has_quota() {
    let mut cluster = cluster(&[("h100", 8), ("t4", 8)]);
    cluster.put_queue("a", TestQueue::limited(&by_model(0, 8), &[]));
    cluster.put_queue("b", TestQueue::limited(&by_model(8, 0), &[]));
    start_in(&mut cluster, "a", "a", 2, plain(1));
    start_in(&mut cluster, "b", "b", 2, plain(1));
    assert_eq!([models_of(&cluster, "a"), models_of(&cluster, "b")], ["tt", "hh"]);
}

#[test]
fn a_gang_goes_where_its_guarantee_covers_it() {
    let mut cluster = cluster(&[("h100", 2), ("t4", 8)]);
    cluster.put_queue("q", TestQueue::limited(&[], &by_model(1, 4)));
    start_in(&mut cluster, "q", "g", 2, plain(1));
    assert_eq!(models_of(&cluster, "g"), "tt");
}

#[test]
fn a_gang_stays_on_one_model_and_mixes_only_if_it_must() {
    let mut cluster = cluster(&[("h100", 2), ("t4", 4)]);
    cluster.put_queue("q", TestQueue::limited(&by_model(8, 8), &[]));
    start_in(&mut cluster, "q", "first", 3, plain(1));
    start_in(&mut cluster, "q", "second", 3, plain(1));
    assert_eq!([models_of(&cluster, "first"), models_of(&cluster, "second")], ["ttt", "hht"]);
}

#[test]
fn extra_members_and_replacements_follow_their_gang() {
    let mut cluster = cluster(&[("h100", 1), ("t4", 8)]);
    cluster.put_queue("q", TestQueue::limited(&by_model(8, 8), &[]));
    let pods = start_in(&mut cluster, "q", "g", 2, plain(1));
    cluster.set_phase(&pods[..1], PodPhase::Failed);
    for _ in 0..2 {
        cluster.create(of("g", plain(1)));
        cluster.wait(1);
    }
    assert_eq!(models_of(&cluster, "g"), "ttt");
}

#[test]
fn a_gang_beyond_a_pools_quota_is_told_the_pool() {
    for model in [Some("h100"), None] {
        let mut cluster = cluster(&[("h100", 8)]);
        cluster.put_queue("q", TestQueue::limited(&by_model(3, 8), &[]));
        let first = start_in(&mut cluster, "q", "first", 2, plain(1));
        start_in(&mut cluster, "q", "g", 2, TestPod { model, ..plain(1) });
        let Blocker::Quota { pool, needed: 2, used: 2, quota: 3, .. } = cluster.blocker("g") else {
            panic!("{:?}", cluster.blocker("g"))
        };
        assert_eq!(pool, Some("h100".into()));
        cluster.finish(&first);
        assert_eq!(cluster.live(["g"]), [2]);
    }
}

#[test]
fn a_queue_reclaims_only_within_its_guarantee_in_the_pool() {
    let mut cluster = cluster(&[("h100", 2), ("t4", 2)]);
    cluster.put_queue("owed", TestQueue::limited(&[], &by_model(0, 1)));
    cluster.put_queue("spare", TestQueue::limited(&[], &[(None, gpu(), 0)]));
    for (name, model) in [("t-old", "t4"), ("t-new", "t4"), ("h-old", "h100"), ("h-new", "h100")] {
        start_in(&mut cluster, "spare", name, 1, TestPod { model: Some(model), ..plain(1) });
    }
    start_in(&mut cluster, "owed", "g", 1, plain(1));
    assert_eq!(cluster.evicted(), ["t-new"]);
    cluster.reap();
    start_in(&mut cluster, "owed", "more", 1, plain(1));
    cluster.wait(60);
    assert_eq!((models_of(&cluster, "g"), cluster.evicted()), ("t".into(), vec![]));
}

#[test]
fn a_relabelled_node_takes_its_use_to_the_other_pool() {
    let mut cluster = cluster(&[("h100", 2), ("h100", 2)]);
    cluster.put_queue("q", TestQueue::limited(&by_model(2, 0), &[]));
    start_in(&mut cluster, "q", "first", 1, plain(2));
    start_in(&mut cluster, "q", "second", 1, plain(2));
    assert_eq!((used_by_pool(&cluster, "q"), cluster.live(["second"])), (vec![2, 0], [0]));

    let node = cluster.nodes_of("first")[0].to_string();
    cluster.put_node(&node, Some(TestNode { model: "t4", gpus: 2, ..TestNode::with_gpus(0) }));
    cluster.wait(2);
    assert_eq!((used_by_pool(&cluster, "q"), cluster.live(["first", "second"])), (vec![2, 2], [1, 1]));
}

#[test]
fn a_wait_for_a_pools_quota_has_an_estimate_and_backfill_as_for_plain_quota() {
    for (pool, model) in [(None, None), (Some("h100"), Some("h100")), (Some("h100"), None)] {
        let mut cluster = cluster(&[("h100", 8), ("h100", 8)]);
        cluster.put_queue("default", TestQueue::limited(&[(pool, gpu(), 8)], &[]));
        let submit = |cluster: &mut Scenario, name, gpus, max_runtime| {
            let pod = TestPod { model, ..member(name, gpus) };
            cluster.submit(TestSpec { max_runtime, ..TestSpec::of(1) }, vec![pod]);
        };
        submit(&mut cluster, "running", 4, Some(600));
        let end = cluster.now + std::time::Duration::from_secs(600);
        submit(&mut cluster, "big", 8, None);
        let start = cluster.view("big").reservation.unwrap().start;
        assert!(start.is_some_and(|start| start.0.abs_diff(end.0) < 10), "{start:?} in {pool:?}");

        submit(&mut cluster, "long", 1, Some(601));
        submit(&mut cluster, "short", 4, Some(300));
        assert_eq!(cluster.live(["long", "short"]), [0, 1], "in {pool:?}");
    }
}

#[test]
fn a_gang_that_must_span_pools_reserves_its_part_of_each() {
    let mut cluster = cluster(&[("h100", 16), ("t4", 4)]);
    cluster.put_queue("q", TestQueue::limited(&by_model(8, 4), &[]));
    let on = |model, gpus| TestPod { model: Some(model), ..plain(gpus) };
    let own = start_in(&mut cluster, "q", "own", 1, on("h100", 4));
    let other = start_in(&mut cluster, "default", "other", 1, on("t4", 2));
    start_in(&mut cluster, "q", "big", 3, plain(4));
    start_in(&mut cluster, "q", "younger", 1, on("h100", 1));
    assert!(matches!(cluster.blocker("younger"), Blocker::BehindReservation { quota: Some(_), .. }));

    cluster.finish(&own);
    start_in(&mut cluster, "default", "small", 1, on("t4", 1));
    assert!(matches!(cluster.blocker("small"), Blocker::BehindReservation { quota: None, .. }));
    cluster.finish(&other);
    assert_eq!(models_of(&cluster, "big"), "hht");
}
