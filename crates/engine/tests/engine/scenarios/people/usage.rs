//! What is counted as used, idle and lost, and what is logged of each run.

use super::*;

/// GPU-seconds that are used, idle and lost, up to now.
fn seconds(cluster: &Scenario, mut account: UsageAccount) -> [Amount; 3] {
    account.sums_mut().map(|sums| {
        sums.advance_to(cluster.now);
        (sums.total_from(0).get(&gpu()) + 500) / 1000
    })
}

fn usage(cluster: &Scenario, queue: &str) -> QueueUsage {
    cluster.engine.view().usage_record(queue).unwrap().usage
}

fn ended_runs(cluster: &Scenario) -> Vec<&EndedRun> {
    cluster
        .observer
        .events
        .iter()
        .filter_map(|it| if let Notice::RunEnded(run) = it { Some(&**run) } else { None })
        .collect()
}

#[test]
fn use_is_counted_by_queue_user_and_pool_through_restarts() {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8)]);
    cluster.edit_node("n2", |node| node.model = "t4");
    cluster.put_queue("default", TestQueue::limited(&[(Some("t4"), gpu(), 8)], &[]));
    cluster.submit(TestSpec::of(1), vec![TestPod { model: Some("t4"), ..pod_of("ada", "a", 8) }]);
    submit_as(&mut cluster, "bo", "b", 2, 1);
    cluster.wait(100);
    end(&mut cluster, "a");
    let stored = cluster.engine.view().usage_record("default");
    cluster.wait(86_400);
    restart(&mut cluster);
    assert_eq!(cluster.engine.view().usage_record("default"), stored, "steady use needs no write");
    let QueueUsage { overall, pools, users, .. } = usage(&cluster, "default");
    let used =
        [&overall, &pools["t4"], &users["ada"], &users["bo"]].map(|it| seconds(&cluster, it.clone())[0]);
    assert_eq!(used, [800 + 2 * 86_500, 800, 800, 2 * 86_500]);
    assert_eq!(ended_runs(&cluster)[0].pool.as_deref(), Some("t4"));
}

#[test]
fn a_pod_that_ends_while_nobody_leads_counts_by_its_own_times_and_is_logged_once() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    let pods = cluster.gang("a", 1, 8);
    cluster.now.0 += 100_000;
    cluster.edit_pod(pods[0], |pod| pod.phase = PodPhase::Succeeded);
    cluster.now.0 += 500_000;
    restart(&mut cluster);
    restart(&mut cluster);
    assert!((800..=808).contains(&seconds(&cluster, usage(&cluster, "default").overall)[0]));
    let lengths = ended_runs(&cluster)
        .into_iter()
        .map(|run| run.ran.map(|(start, end)| (end.0 - start.0 + 500) / 1000));
    assert_eq!(Vec::from_iter(lengths), [Some(100)]);
}

#[test]
fn a_pod_that_is_deleted_while_nobody_leads_keeps_the_days_that_it_ran() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    let [deleted, ended] = ["deleted", "ended"].map(|name| cluster.gang(name, 1, 4));
    cluster.wait(100);
    cluster.finish(&ended);
    cluster.wait(86_400);
    cluster.remove_pod(deleted[0]);
    restart(&mut cluster);
    assert_eq!(seconds(&cluster, usage(&cluster, "default").overall)[0], 4 * (100 + 86_500));
}

#[test]
fn a_new_leader_does_not_log_old_runs_again() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    let pods = cluster.gang("asks-for-nothing", 1, 0);
    cluster.wait(100);
    cluster.finish(&pods);
    cluster.wait(100);
    restart(&mut cluster);
    assert_eq!(ended_runs(&cluster).len(), 1);
}

#[test]
fn reserved_room_is_idle_and_an_eviction_loses_work() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    cluster.put_queue("default", TestQueue::owed(0));
    cluster.put_queue("owner", TestQueue::owed(8));
    submit_as(&mut cluster, "ada", "borrower", 1, 6);
    submit_as(&mut cluster, "bo", "waiter", 1, 8);
    cluster.wait(99);
    let stored = cluster.engine.view().usage_record("default");
    restart(&mut cluster);
    assert_eq!(cluster.engine.view().usage_record("default"), stored, "a restart needs no write");
    assert_eq!(seconds(&cluster, usage(&cluster, "default").overall), [6 * 99, 2 * 99, 0]);
    cluster.gang_in("owner", "claimant", 1, 8);
    cluster.wait(1);
    assert_eq!(seconds(&cluster, usage(&cluster, "default").users["ada"].clone()), [600, 0, 600]);
    let claimant = Beneficiary::Group { queue: "owner".into(), name: Some("claimant".into()) };
    assert_eq!(cluster.view("borrower").last_eviction.unwrap().claimant, Some(claimant));

    cluster.reap_and_recreate();
    end(&mut cluster, "claimant");
    cluster.wait(50);
    end(&mut cluster, "borrower");
    let [_, run] = ended_runs(&cluster)[..] else { panic!("{:?}", ended_runs(&cluster)) };
    assert_eq!((&*run.user, run.gpus, run.evictions, run.outcome), ("ada", 6, 1, RunOutcome::Succeeded));
    assert_eq!(run.ran.map(|(start, end)| (end.0 - start.0) / 1000), Some(50));
}

#[test]
fn days_and_users_are_bounded_and_the_smallest_users_are_summed() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    submit_as(&mut cluster, "steady", "steady", 1, 1);
    cluster.wait(50 * 86_400);
    let count = MAX_USERS_STORED as u64 + 20;
    for number in 1..=count {
        submit_as(&mut cluster, format!("u{number}").leak(), "job", 1, 1);
        cluster.wait(number);
        end(&mut cluster, "job");
    }
    restart(&mut cluster);
    let QueueUsage { overall, users, other_users, .. } = usage(&cluster, "default");
    assert_eq!((overall.used.days.len(), users.len()), (DAYS_KEPT as usize, MAX_USERS_STORED));
    assert_eq!(seconds(&cluster, other_users)[0], (1..=21).sum());
    assert!(cluster.engine.view().usage_record("default").unwrap().recent.users.len() <= MAX_USERS_STORED);
}

#[test]
fn damaged_usage_starts_afresh_and_stops_nothing() {
    for damaged in
        [Err("damaged".into()), Ok(Box::new(UsageRecord { as_of: Time(1 << 40), ..UsageRecord::default() }))]
    {
        let mut cluster = Scenario::new(&[("n1", 8)]);
        cluster.gang("a", 1, 4);
        cluster.wait(100);
        cluster.server.objects.usage.insert("default".into(), damaged);
        restart(&mut cluster);
        cluster.gang("b", 1, 4);
        cluster.wait(10);
        assert!(cluster.observer.events.iter().any(|it| matches!(it, Notice::UsageLost { .. })));
        assert_eq!(seconds(&cluster, usage(&cluster, "default").overall)[0], 80);
    }
}

#[test]
fn a_shared_claim_counts_once_through_a_restart() {
    let mut cluster = Scenario::new(&[("n1", 0)]);
    cluster.put_slice("gpus", Some(TestSlice { class: "gpu", reach: Reach::Node("n1".into()), devices: 2 }));
    cluster.put_shared_claim("both", first_of(&[("gpu", 2)]));
    cluster.submit(TestSpec::of(3), vec![TestPod { shared_claim: Some("both".into()), ..member("g", 0) }; 3]);
    cluster.wait(1000);
    restart(&mut cluster);
    let mut used = usage(&cluster, "default").overall.used;
    used.advance_to(cluster.now);
    assert_eq!(used.total_from(0).get(&Resource::of_class("gpu")) / 1000, 2000);
}
