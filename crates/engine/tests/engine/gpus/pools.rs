use super::*;

/// Nodes `h0`, `t1` and so on, by their models, with so many GPUs each.
fn cluster(nodes: &[(&'static str, i64)]) -> Cluster {
    let mut cluster = Cluster::new();
    for (index, &(model, gpus)) in nodes.iter().enumerate() {
        let node = GpuNode { model, gpus, ..GpuNode::default() };
        cluster.put_node(&format!("{}{index}", &model[..1]), Some(node));
    }
    cluster
}

fn by_model(h100: Amount, t4: Amount) -> [(Resource, Amount); 2] {
    [(in_pool(gpu(), "h100"), h100), (in_pool(gpu(), "t4"), t4)]
}

impl Cluster {
    /// The first letter of each member's, sorted.
    fn models_of(&self, group: &str) -> String {
        let mut models = Vec::from_iter(self.nodes_of(group).into_iter().map(|node| &node[..1]));
        models.sort_unstable();
        models.concat()
    }

    fn used_by_pool(&self, queue: &str) -> Vec<Amount> {
        self.engine.queue(queue).unwrap().pools.iter().map(|(_, it)| it.used.get(&gpu())).collect()
    }
}

#[test]
fn a_gang_goes_where_it_has_quota() {
    let mut cluster = cluster(&[("h100", 8), ("t4", 8)]);
    cluster.put_queue("a", queue(&by_model(0, 8), &[]));
    cluster.put_queue("b", queue(&by_model(8, 0), &[]));
    cluster.gang_in("a", "a", 2, plain(1));
    cluster.gang_in("b", "b", 2, plain(1));
    assert_eq!([cluster.models_of("a"), cluster.models_of("b")], ["tt", "hh"]);
}

#[test]
fn a_gang_goes_where_its_guarantee_covers_it() {
    let mut cluster = cluster(&[("h100", 2), ("t4", 8)]);
    cluster.put_queue("q", queue(&[], &by_model(1, 4)));
    cluster.gang_in("q", "g", 2, plain(1));
    assert_eq!(cluster.models_of("g"), "tt");
}

#[test]
fn a_gang_stays_on_one_model_and_mixes_only_if_it_must() {
    let mut cluster = cluster(&[("h100", 2), ("t4", 4)]);
    cluster.put_queue("q", queue(&by_model(8, 8), &[]));
    cluster.gang_in("q", "first", 3, plain(1));
    cluster.gang_in("q", "second", 3, plain(1));
    assert_eq!([cluster.models_of("first"), cluster.models_of("second")], ["ttt", "hht"]);
}

#[test]
fn extra_members_and_replacements_follow_their_gang() {
    let mut cluster = cluster(&[("h100", 1), ("t4", 8)]);
    cluster.put_queue("q", queue(&by_model(8, 8), &[]));
    let pods = cluster.gang_in("q", "g", 2, plain(1));
    cluster.end(&pods[..1], PodPhase::Failed);
    for _ in 0..2 {
        cluster.create("g", plain(1));
        cluster.wait(1);
    }
    assert_eq!(cluster.models_of("g"), "ttt");
}

#[test]
fn a_gang_beyond_a_pools_quota_is_told_the_pool() {
    for model in [Some("h100"), None] {
        let mut cluster = cluster(&[("h100", 8)]);
        cluster.put_queue("q", queue(&by_model(3, 8), &[]));
        let first = cluster.gang_in("q", "first", 2, plain(1));
        cluster.gang_in("q", "g", 2, GpuPod { model, ..plain(1) });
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
    cluster.put_queue("owed", queue(&[], &by_model(0, 1)));
    cluster.put_queue("spare", queue(&[], &[(gpu(), 0)]));
    for (name, model) in [("t-old", "t4"), ("t-new", "t4"), ("h-old", "h100"), ("h-new", "h100")] {
        cluster.gang_in("spare", name, 1, GpuPod { model: Some(model), ..plain(1) });
    }
    cluster.gang_in("owed", "g", 1, plain(1));
    assert_eq!(cluster.evicted(), ["t-new"]);
    cluster.reap();
    cluster.gang_in("owed", "more", 1, plain(1));
    cluster.wait(60);
    assert_eq!((cluster.models_of("g"), cluster.evicted()), ("t".into(), vec![]));
}

#[test]
fn a_relabelled_node_takes_its_use_to_the_other_pool() {
    let mut cluster = cluster(&[("h100", 2), ("h100", 2)]);
    cluster.put_queue("q", queue(&by_model(2, 0), &[]));
    cluster.gang_in("q", "first", 1, plain(2));
    cluster.gang_in("q", "second", 1, plain(2));
    assert_eq!((cluster.used_by_pool("q"), cluster.live(["second"])), (vec![2, 0], [0]));

    let node = cluster.nodes_of("first")[0].to_string();
    cluster.put_node(&node, Some(GpuNode { model: "t4", gpus: 2, ..GpuNode::default() }));
    cluster.wait(2);
    assert_eq!((cluster.used_by_pool("q"), cluster.live(["first", "second"])), (vec![2, 2], [1, 1]));
}
