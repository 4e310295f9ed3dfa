//! Health signals, and probation.

use super::*;

/// Five nodes, of which n1 has just recovered from a fault.
fn recovered() -> Scenario {
    let mut cluster = cluster(5);
    cluster.set_broken("n1", true);
    cluster.set_broken("n1", false);
    cluster
}

fn on_probation(cluster: &Scenario) -> usize {
    cluster.engine.view().nodes_on_probation()
}

#[test]
fn a_broken_node_keeps_its_pods_and_gets_no_pod_and_no_hold() {
    let mut cluster = cluster(1);
    let pods = cluster.gang("a", 2, 1);
    cluster.set_broken("n1", true);
    cluster.gang("b", 1, 1);
    assert_eq!(cluster.live(["a", "b"]), [2, 0]);
    assert_eq!(cluster.shortage("b").census.rejected, [(Rejection::Unhealthy("Xid=True".into()), 1)]);
    cluster.remove(&pods[..1]);
    assert_eq!((cluster.held_nodes().len(), cluster.used("default")), (0, 2));
    cluster.set_broken("n1", false);
    assert_eq!((cluster.held_nodes(), cluster.live(["b"])), (vec!["n1".into()], [1]));
}

#[test]
fn a_signal_on_most_nodes_is_not_believed_and_leaves_no_probation() {
    let mut cluster = cluster(4);
    ["n1", "n2", "n3"].iter().for_each(|node| cluster.set_broken(node, true));
    restart(&mut cluster);
    cluster.gang("a", 4, 8);
    assert_eq!(cluster.live(["a"]), [4]);
    assert!(cluster.engine.view().signals().all(|it| it.nodes == 3 && !it.is_trusted));
    ["n1", "n2", "n3"].iter().for_each(|node| cluster.set_broken(node, false));
    assert_eq!(on_probation(&cluster), 0);
}

#[test]
fn a_gang_goes_to_a_node_on_probation_last_and_a_small_job_first() {
    let mut cluster = recovered();
    restart(&mut cluster);
    let pods = cluster.gang("gang", 4, 8);
    assert_eq!(cluster.nodes_of("gang"), ["n2", "n3", "n4", "n5"]);
    cluster.finish(&pods[..]);
    cluster.add(TestPod { node: Some("n5".into()), gpus: 4, ..TestPod::default() });
    cluster.gang("small", 1, 1);
    assert_eq!(cluster.nodes_of("small"), ["n1"]);
}

#[test]
fn a_false_alarm_leaves_a_probation_as_it_was() {
    let mut cluster = recovered();
    ["n1", "n2", "n3"].iter().for_each(|node| cluster.set_broken(node, true));
    ["n1", "n2", "n3"].iter().for_each(|node| cluster.set_broken(node, false));
    assert_eq!(on_probation(&cluster), 1);
}

#[test]
fn probation_is_no_reason_to_wait() {
    let mut cluster = recovered();
    cluster.gang("all", 5, 8);
    assert_eq!(cluster.live(["all"]), [5]);
}

#[test]
fn a_gang_reserves_a_node_on_probation_last() {
    let mut cluster = recovered();
    (0..5).for_each(|n| _ = cluster.gang(&format!("small{n}"), 1, 8));
    cluster.gang("gang", 4, 8);
    assert_eq!(cluster.reserved("gang").unwrap(), ["n2", "n3", "n4", "n5"]);
}

#[test]
fn a_probation_ends_in_time_or_when_an_admin_clears_it() {
    let (mut cleared, mut served) = (recovered(), recovered());
    cleared.clear_probation("n1");
    restart(&mut cleared);
    assert_eq!(on_probation(&cleared), 0);
    served.wait(14 * DAY - 2);
    assert_eq!(on_probation(&served), 1);
    served.wait(2);
    assert_eq!(on_probation(&served), 0);
}

#[test]
fn a_recovery_that_no_leader_saw_begins_a_probation() {
    let mut cluster = cluster(3);
    cluster.set_broken("n1", true);
    cluster.edit_node("n1", |node| node.signal = None);
    cluster.restart();
    assert_eq!(on_probation(&cluster), 1);
}

#[test]
fn a_jobs_own_crashes_blame_no_node() {
    let mut cluster = cluster(2);
    for n in 0..5 {
        let pods = cluster.gang(&format!("a{n}"), 2, 8);
        cluster.set_phase(&pods, PodPhase::Failed);
        cluster.wait(200);
    }
    assert_eq!(on_probation(&cluster), 0);
}
