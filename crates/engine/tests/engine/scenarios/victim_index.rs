//! On a cluster with more nodes than a plan prices at once, it still takes those who lose least.

use super::*;

const NODES: usize = 100;

/// Each node runs one job of the queue that `queue_of` names. The later the job, the younger.
fn full_cluster(queue_of: impl Fn(usize) -> &'static str) -> (Scenario, Vec<Vec<Uid>>) {
    let mut cluster = Scenario::new(&[]);
    (0..NODES).for_each(|n| cluster.put_node(&format!("n{n:03}"), Some(TestNode::with_gpus(8))));
    cluster.put_queue("own", TestQueue::owed(24));
    cluster.put_queue("bor", TestQueue::owed(0));
    cluster.put_queue("nearly-owed", TestQueue::owed(59 * 8));
    let start = |n| {
        cluster.wait(10);
        cluster.gang_in(queue_of(n), &format!("j{n:02}"), 1, 8)
    };
    let jobs = (0..NODES).map(start).collect();
    (cluster, jobs)
}

fn victims(cluster: &mut Scenario) -> Vec<&str> {
    cluster.gang_in("own", "claimant", 3, 8);
    cluster.wait(2);
    let mut victims = cluster.evicted();
    victims.sort();
    victims
}

#[test]
fn the_youngest_go() {
    assert_eq!(victims(&mut full_cluster(|_| "bor").0), ["j97", "j98", "j99"]);
}

#[test]
fn older_borrowers_go_once_the_queue_of_the_youngest_is_back_within_its_guarantee() {
    let (mut cluster, _) = full_cluster(|n| if n < 40 { "bor" } else { "nearly-owed" });
    assert_eq!(victims(&mut cluster), ["j38", "j39", "j99"]);
}

#[test]
fn an_old_job_that_has_just_saved_goes_before_a_young_one() {
    let (mut cluster, jobs) = full_cluster(|_| "bor");
    cluster.wait(100);
    let now = cluster.now;
    cluster.edit_pod(jobs[5][0], |pod| pod.checkpoint = Some(Ok(now)));
    assert_eq!(victims(&mut cluster), ["j05", "j98", "j99"]);
}
