use super::*;

fn mounting(group: &str, gpus: i64, claim: &str) -> TestPod {
    TestPod { claim: Some(claim.into()), ..member(group, gpus) }
}

fn trouble(cluster: &Scenario, group: &str) -> ClaimTrouble {
    match cluster.blocker(group) {
        Blocker::Claim { trouble, .. } => trouble,
        other => panic!("{group} waits for {other:?}"),
    }
}

fn selected(cluster: &Scenario) -> Option<&str> {
    cluster.server.objects.claims[&key("data")].selected_node.as_deref()
}

/// A gang of two, one of which mounts the claim `data`.
fn waiting_for_data() -> (Scenario, Vec<Uid>) {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    cluster.edit_claim("data", |_| {});
    let pods = cluster.submit(TestSpec::of(2), vec![member("a", 4), mounting("a", 4, "data")]);
    assert_eq!(
        (selected(&cluster), cluster.live(["a"]), trouble(&cluster, "a")),
        (Some("n1"), [0], ClaimTrouble::Awaited)
    );
    (cluster, pods)
}

#[test]
fn a_volume_that_never_comes_holds_room_for_a_bounded_and_shrinking_share_of_the_time() {
    let (mut cluster, _) = waiting_for_data();
    let b = cluster.gang("b", 1, 8);
    cluster.wait(599);
    assert_eq!(cluster.live(["a", "b"]), [0, 0]);
    cluster.wait(1);
    assert_eq!((cluster.live(["a", "b"]), selected(&cluster)), ([0, 1], None));
    assert!(matches!(trouble(&cluster, "a"), ClaimTrouble::Overdue(_)));

    cluster.finish(&b);
    let minutes_held = (0..600).filter(|_| {
        cluster.wait(60);
        cluster.used("default") > 0
    });
    assert!((20..120).contains(&minutes_held.count()));

    cluster.provision("data", 0);
    cluster.settle();
    assert_eq!(cluster.live(["a"]), [2]);
}

#[test]
fn the_wait_goes_on_after_a_restart_and_is_undone_when_a_member_goes() {
    let (mut cluster, pods) = waiting_for_data();
    cluster.restart();
    cluster.settle();
    assert_eq!((cluster.used("default"), trouble(&cluster, "a")), (8, ClaimTrouble::Awaited));
    cluster.remove(&pods[1..]);
    assert_eq!((cluster.used("default"), selected(&cluster)), (0, None));
}

#[test]
fn a_minimum_that_is_raised_during_the_wait_ends_it() {
    let (mut cluster, _) = waiting_for_data();
    cluster.put_group("a", Some(TestSpec::of(3)));
    cluster.provision("data", 0);
    cluster.settle();
    assert_eq!((cluster.used("default"), cluster.live(["a"])), (0, [0]));
}

#[test]
fn a_provisioner_can_ask_for_another_node() {
    let (mut cluster, _) = waiting_for_data();
    cluster.put_node("n2", Some(TestNode::with_gpus(16)));
    cluster.edit_claim("data", |claim| claim.selected_node = None);
    cluster.settle();
    assert_eq!((cluster.used("default"), trouble(&cluster, "a")), (0, ClaimTrouble::Retracted));
    cluster.wait(1);
    assert_eq!(selected(&cluster), Some("n2"));
}

#[test]
fn the_wait_ends_when_a_node_goes() {
    let (mut cluster, _) = waiting_for_data();
    cluster.put_node("n2", Some(TestNode::with_gpus(8)));
    cluster.put_node("n1", None);
    cluster.settle();
    assert_eq!(selected(&cluster), Some("n2"));
}

#[test]
fn a_member_beyond_the_minimum_that_gets_no_volume_holds_up_no_other() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    cluster.edit_claim("data", |_| {});
    let pods = cluster.gang("a", 2, 1);
    cluster.add(mounting("a", 1, "data"));
    cluster.remove(&pods[..1]);
    cluster.add(member("a", 1));
    assert_eq!(cluster.live(["a"]), [2]);
    cluster.add(member("a", 1));
    cluster.wait(600);
    assert_eq!(cluster.live(["a"]), [3]);
}

#[test]
fn a_gang_follows_a_volume_that_is_made_out_of_its_reach() {
    let (mut cluster, _) = waiting_for_data();
    cluster.put_node("n2", Some(TestNode { zone: 1, ..TestNode::with_gpus(4) }));
    cluster.provision("data", 1);
    cluster.settle();
    assert_eq!(cluster.nodes_of("a"), ["n1", "n2"]);
}

#[test]
fn members_that_share_a_new_volume_share_its_node_unless_it_is_for_many() {
    for (access, expected) in [(Access::OneNode, ["n3", "n3"]), (Access::ManyWriters, ["n1", "n2"])] {
        let mut cluster =
            Scenario::new(&[("n1", 4), ("n2", 4), ("n3", if access == Access::OneNode { 8 } else { 0 })]);
        cluster.edit_claim("data", |claim| claim.asks.access = vec![access]);
        cluster.submit(TestSpec::of(2), vec![mounting("a", 4, "data"); 2]);
        cluster.provision("data", 0);
        cluster.settle();
        assert_eq!(cluster.nodes_of("a"), expected);
    }
}

#[test]
fn a_missing_claim_stops_only_its_own_pod_and_an_exclusive_one_calls_for_no_nodes() {
    let mut cluster = Scenario::new(&[("n1", 8)]);
    let a = cluster.submit(TestSpec::of(1), vec![mounting("a", 1, "data")]);
    cluster.submit(TestSpec::of(1), vec![mounting("elastic", 1, "other"), member("elastic", 1)]);
    assert_eq!((cluster.live(["a", "elastic"]), trouble(&cluster, "a")), ([0, 1], ClaimTrouble::Missing));

    cluster.edit_claim("data", |claim| claim.asks.access = vec![Access::OnePod]);
    cluster.provision("data", 0);
    cluster.submit(TestSpec::of(1), vec![mounting("b", 1, "data")]);
    assert_eq!((cluster.live(["a", "b"]), cluster.blocker("b").wants_nodes()), ([1, 0], false));
    cluster.finish(&a);
    assert_eq!(cluster.live(["b"]), [1]);
}
