//! Start times, from how long past runs took.

use super::*;

fn play(cluster: &mut Scenario) {
    let plays = Vec::from_iter((0..PLAYS).map(|number| cluster.engine.clone().play_ahead(None, number)));
    cluster.engine.take_in_plays(&plays);
}

/// One node, on which so many runs of 1,000 s have ended.
fn with_history(runs: u64) -> Scenario {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    for _ in 0..runs {
        cluster.gang("past", 1, 8);
        cluster.wait(1000);
        end(&mut cluster, "past");
    }
    cluster
}

/// The seconds until its start, and until its latest.
fn waits(cluster: &Scenario, group: &str) -> [u64; 2] {
    match cluster.view(group).forecast {
        Some(Forecast::Start { start, latest }) => [start, latest].map(|it| it.since(cluster.now).as_secs()),
        other => panic!("{group} has {other:?}"),
    }
}

#[test]
fn too_little_history_is_said_and_nothing_is_played() {
    let mut cluster = with_history(MIN_ENDED_RUNS - 1);
    for (name, gpus) in [("runs", 8), ("waits", 8), ("never", 9)] {
        cluster.gang(name, 1, gpus);
    }
    assert_eq!(
        ["runs", "waits", "never"].map(|it| cluster.view(it).forecast),
        [None, Some(Forecast::TooLittleHistory), None]
    );
    assert_eq!(cluster.engine.forecast_due_at(), None);
}

#[test]
fn each_group_in_line_gets_its_time_from_history_that_outlives_a_leader() {
    let mut cluster = with_history(MIN_ENDED_RUNS);
    restart(&mut cluster);
    ["runs", "second", "third"].into_iter().for_each(|name| _ = cluster.gang(name, 1, 8));
    cluster.wait(400);
    assert_eq!(cluster.view("second").forecast, Some(Forecast::Awaited));
    play(&mut cluster);
    let ([second, latest], [third, _]) = (waits(&cluster, "second"), waits(&cluster, "third"));
    // Run times are kept to a fifth.
    assert!(
        (450..=650).contains(&second) && (1300..=1700).contains(&third) && latest > second,
        "{second} {third}"
    );
}

#[test]
fn a_forecast_is_rewritten_only_when_it_has_moved_much() {
    let mut cluster = with_history(MIN_ENDED_RUNS);
    ["runs", "waits"].into_iter().for_each(|name| _ = cluster.gang(name, 1, 8));
    play(&mut cluster);
    let first = cluster.view("waits").forecast;
    cluster.wait(300);
    play(&mut cluster);
    assert_eq!(cluster.view("waits").forecast, first);
    cluster.submit(TestSpec::of(1), vec![TestPod { priority: 1, ..member("urgent", 8) }]);
    play(&mut cluster);
    assert!(waits(&cluster, "waits")[0] > 1400);
}

#[test]
fn a_time_limit_caps_what_is_drawn() {
    let mut cluster = with_history(MIN_ENDED_RUNS);
    cluster.submit(TestSpec { max_runtime: Some(100), ..TestSpec::of(1) }, vec![member("runs", 8)]);
    cluster.gang("waits", 1, 8);
    play(&mut cluster);
    assert!((99..=100).contains(&waits(&cluster, "waits")[0]));
}

#[test]
fn a_pod_that_is_stuck_terminating_is_not_counted_on() {
    let mut cluster = with_history(MIN_ENDED_RUNS);
    let (stuck, gone_by) = (cluster.gang("stuck", 1, 8), Some(cluster.now));
    cluster.edit_pod(stuck[0], |pod| (pod.terminating, pod.gone_by) = (true, gone_by));
    cluster.gang("waits", 1, 8);
    cluster.wait(60);
    play(&mut cluster);
    assert_eq!(
        (cluster.view("waits").forecast, cluster.engine.forecast_due_at()),
        (Some(Forecast::Beyond), None)
    );
}

#[test]
fn without_accounting_nothing_is_forecast_and_no_usage_is_kept() {
    let mut cluster = Scenario::new(&[]);
    cluster.engine.stop_accounting();
    cluster.put_node("n1", Some(TestNode::with_gpus(8)));
    for _ in 0..=MIN_ENDED_RUNS {
        cluster.gang("past", 1, 8);
        cluster.wait(1000);
        end(&mut cluster, "past");
    }
    ["running", "waiting"].into_iter().for_each(|name| _ = cluster.gang(name, 1, 8));
    assert_eq!((cluster.view("waiting").forecast, cluster.engine.forecast_due_at()), (None, None));
    assert_eq!(cluster.engine.view().usage_record("default"), None);
}
