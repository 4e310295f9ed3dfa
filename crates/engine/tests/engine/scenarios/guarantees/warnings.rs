//! Queues that are probably wrong.

use super::*;

#[test]
fn a_guarantee_shrinks_with_its_quota_and_the_queue_goes_on() {
    let mut cluster = cluster(&["h100"; 2]);
    cluster.put_queue("own", Some(TestQueue { gpus: Some(8), guaranteed: Some(16), ..TestQueue::default() }));
    start(&mut cluster, "own", 1, member("a", 8));
    let queue = cluster.engine.view().queue("own").unwrap();
    assert_eq!((cluster.live(["a"]), queue.state), ([1], &QueueState::Open));
    assert_eq!(queue.warnings, [Warning::AboveQuota { pool: None, resource: gpu(), written: 16, quota: 8 }]);
}

#[test]
fn a_queue_that_is_probably_wrong_gets_a_warning_until_it_is_right() {
    let typo = Resource::named("nvidia.com/gpus");
    let over = |promised, available, bound| Warning::OverPromised {
        pool: None,
        resource: gpu(),
        promised,
        available,
        bound,
    };
    for (queue, warning) in [
        (
            TestQueue::limited(&[(None, typo.clone(), 8)], &[]),
            Warning::UnknownResource { resource: typo, nearest: Some(gpu()) },
        ),
        (TestQueue::limited(&[(Some("b200"), gpu(), 8)], &[]), Warning::EmptyPool { pool: "b200".into() }),
        (TestQueue::owed(17), over(33, 32, PromiseBound::Nodes)),
        (
            TestQueue::owed(17).map(|it| TestQueue { parent: Some("own"), ..it }),
            over(17, 16, PromiseBound::Parent("own".into())),
        ),
    ] {
        let mut cluster = cluster(&["h100"; 4]);
        cluster.put_queue("q", queue);
        cluster.wait(2);
        assert_eq!(cluster.engine.view().queue("q").unwrap().warnings, [warning]);
        cluster.put_queue("q", TestQueue::owed(16));
        cluster.wait(2);
        assert_eq!(cluster.engine.view().queue("q").unwrap().warnings, []);
    }
}

#[test]
fn default_gets_its_warning_although_a_parent_that_it_shares_with_the_owner_has_a_guarantee() {
    let mut cluster = cluster(&["h100"; 2]);
    cluster.put_queue("org", TestQueue::owed(16));
    let is_warned = |cluster: &mut Scenario, owner_parent| {
        cluster.put_queue("default", Some(TestQueue { parent: Some("org"), ..TestQueue::default() }));
        cluster.put_queue("own", TestQueue::owed(8).map(|it| TestQueue { parent: owner_parent, ..it }));
        cluster.wait(2);
        cluster
            .engine
            .view()
            .queue("default")
            .unwrap()
            .warnings
            .contains(&Warning::NotReclaimable { resource: gpu() })
    };
    assert_eq!([None, Some("org")].map(|parent| is_warned(&mut cluster, parent)), [false, true]);
}

#[test]
fn a_kind_of_gpu_whose_nodes_have_gone_is_no_misspelling_of_cpu() {
    let mut cluster = Scenario::new(&[("n1", 0)]);
    cluster.put_queue("q", TestQueue::limited(&[(None, gpu(), 8)], &[]));
    cluster.wait(2);
    let warning = Warning::UnknownResource { resource: gpu(), nearest: None };
    assert_eq!(cluster.engine.view().queue("q").unwrap().warnings, [warning]);
}
