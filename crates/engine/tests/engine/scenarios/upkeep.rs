//! A reservation that is kept up is as good as one that is made afresh, and costs what has changed.

use std::collections::BTreeMap;

use super::*;

fn nodes_of_8(count: usize) -> Scenario {
    let mut cluster = Scenario::new(&[]);
    (0..count).for_each(|n| cluster.put_node(&format!("n{n:03}"), Some(TestNode::with_gpus(8))));
    cluster
}

/// What a gang of whole nodes must wait for on each node that has pods: so many pods, with so many GPUs.
fn waits(cluster: &Scenario) -> BTreeMap<String, (usize, i64)> {
    let mut waits = BTreeMap::<_, (usize, i64)>::new();
    for (pod, node) in cluster.pods().filter_map(|pod| Some((pod, pod.node.as_ref()?))) {
        let wait = waits.entry(node.to_string()).or_default();
        *wait = (wait.0 + 1, wait.1 + cluster.template(pod.uid).gpus);
    }
    waits
}

#[test]
fn a_reservation_stays_on_the_nodes_with_the_shortest_waits_while_jobs_end_and_owed_ones_start() {
    const NODES: usize = 24;
    const SIZE: usize = 8;
    for seed in 0..4 {
        let (mut cluster, mut rng) = (nodes_of_8(NODES), fastrand::Rng::with_seed(seed));
        cluster.put_queue("owed", TestQueue::owed(1000));
        let sizes = [(4, 16), (2, 32), (1, 64)].into_iter().flat_map(|(gpus, jobs)| vec![gpus; jobs]);
        let mut running =
            Vec::from_iter(sizes.enumerate().map(|(n, gpus)| cluster.gang(&format!("a{n}"), 1, gpus)));
        cluster.gang("big", SIZE as u32, 8);
        for step in 0..60 {
            cluster.remove(&running.swap_remove(rng.usize(..running.len())));
            if rng.bool() {
                running.push(cluster.gang_in("owed", &format!("b{step}"), 1, 1));
            }
            let Some(reserved) = cluster.reserved("big") else { break };
            let waits = waits(&cluster);
            let wait_on = |node: &String| waits.get(node).copied().unwrap_or_default();
            let mut chosen = Vec::from_iter(reserved.iter().map(wait_on));
            let mut all = Vec::from_iter((0..NODES).map(|n| wait_on(&format!("n{n:03}"))));
            [&mut chosen, &mut all].into_iter().for_each(|waits| waits.sort());
            assert_eq!(chosen, all[..SIZE], "seed {seed}, step {step}");
        }
    }
}

#[test]
fn the_end_of_a_job_costs_no_more_beside_a_large_reservation_than_beside_a_small_one() {
    let work_beside = |size| {
        let mut cluster = nodes_of_8(64);
        let running = Vec::from_iter((0..128).map(|n| cluster.gang(&format!("a{n}"), 1, 4)));
        running.iter().step_by(2).skip(1).for_each(|pods| cluster.remove(pods));
        cluster.gang("big", size, 8);
        cluster.wait(2);
        let before = cluster.engine.work();
        cluster.remove(&running[0]);
        assert_eq!(cluster.reserved("big").map(|nodes| nodes.len()), Some(size as usize));
        cluster.engine.work() - before
    };
    let (small, large) = (work_beside(4), work_beside(60));
    assert!(large < 2 * small, "{large} and {small}");
}

#[test]
fn a_holder_starts_at_once_with_smaller_pods_than_those_that_it_reserved_for() {
    let mut cluster = nodes_of_8(2);
    let running = ["a", "b", "c", "d"].map(|name| cluster.gang(name, 1, 4));
    let pods = [8, 8, 2, 2].map(|gpus| member("mixed", gpus));
    cluster.submit(TestSpec::of(2), pods.into());
    cluster.wait(2);
    cluster.remove(&running[0]);
    assert_eq!(cluster.live(["mixed"]), [2]);
}

#[test]
fn a_promised_start_is_withdrawn_when_a_pod_elsewhere_takes_the_holders_exclusive_volume() {
    let mut cluster = nodes_of_8(1);
    cluster.put_node("small", Some(TestNode::with_gpus(2)));
    cluster.edit_claim("data", |claim| claim.asks.access = vec![Access::OnePod]);
    cluster.provision("data", 0);
    let mounting = |group, gpus| vec![TestPod { claim: Some("data".into()), ..member(group, gpus) }];
    cluster.submit(TestSpec { max_runtime: Some(1000), ..TestSpec::of(1) }, vec![member("timed", 8)]);
    cluster.submit(TestSpec::of(1), mounting("big", 8));
    assert!(cluster.view("big").reservation.is_some_and(|it| it.start.is_some()));

    cluster.put_queue("owed", TestQueue::owed(2));
    cluster.submit(TestSpec::in_queue("owed", 1), mounting("endless", 2));
    cluster.wait(2);
    assert_eq!(
        (cluster.live(["endless"]), cluster.view("big").reservation.and_then(|it| it.start)),
        ([1], None)
    );
}

#[test]
fn every_group_of_many_queues_that_are_fair_to_users_gets_its_turn_to_reserve() {
    let mut cluster = nodes_of_8(1);
    let running = ["a", "b"].map(|name| cluster.gang(name, 1, 4));
    let mut waiting = BTreeMap::new();
    for queue in (0..8).map(|n| format!("q{n}")) {
        cluster.put_queue(&queue, Some(TestQueue { is_fair_to_users: true, ..TestQueue::default() }));
        for user in ["ada", "bo"] {
            let name = format!("{queue}-{user}");
            let pod = TestPod { user: Some(user), ..member(&name, 8) };
            waiting.insert(name, cluster.submit(TestSpec::in_queue(&queue, 1), vec![pod]));
        }
    }
    let mut running = running.concat();
    while !waiting.is_empty() {
        cluster.wait(2);
        let holders = Vec::from_iter(waiting.keys().filter(|it| cluster.reserved(it).is_some()).cloned());
        assert_eq!(holders.len(), 1, "{holders:?} of {}", waiting.len());
        cluster.remove(&running);
        assert_eq!(cluster.live([holders[0].as_str()]), [1]);
        running = waiting.remove(&holders[0]).unwrap();
    }
}
