use super::*;

fn mounting(group: &str, gpus: i64, claim: &str) -> SimPod {
    SimPod { claim: Some(claim.into()), ..member(group, gpus) }
}

fn trouble(sim: &Sim, group: &str) -> ClaimTrouble {
    match sim.blocker(group) {
        Blocker::Claim { trouble, .. } => trouble,
        other => panic!("{group} waits for {other:?}"),
    }
}

fn selected(sim: &Sim) -> Option<&str> {
    sim.state.claims["data"].selected_node.as_deref()
}

/// A gang of two, one of which mounts the claim `data`.
fn waiting_for_data() -> (Sim, Vec<u128>) {
    let mut sim = Sim::new(&[("n1", 8)]);
    sim.edit_claim("data", |_| {});
    let pods = sim.submit(SimSpec::of(2), vec![member("a", 4), mounting("a", 4, "data")]);
    assert_eq!(
        (selected(&sim), sim.live(["a"]), trouble(&sim, "a")),
        (Some("n1"), [0], ClaimTrouble::Awaited)
    );
    (sim, pods)
}

#[test]
fn a_volume_that_never_comes_holds_room_for_a_bounded_and_shrinking_share_of_the_time() {
    let (mut sim, _) = waiting_for_data();
    let b = sim.gang("b", 1, 8);
    sim.wait(599);
    assert_eq!(sim.live(["a", "b"]), [0, 0]);
    sim.wait(1);
    assert_eq!((sim.live(["a", "b"]), selected(&sim)), ([0, 1], None));
    assert!(matches!(trouble(&sim, "a"), ClaimTrouble::Overdue(_)));

    sim.finish(&b);
    let minutes_held = (0..600).filter(|_| {
        sim.wait(60);
        sim.used("default") > 0
    });
    assert!((20..120).contains(&minutes_held.count()));

    sim.edit_claim("data", |claim| claim.zone = Some(0));
    sim.settle();
    assert_eq!(sim.live(["a"]), [2]);
}

#[test]
fn the_wait_goes_on_after_a_restart_and_is_undone_when_a_member_goes() {
    let (mut sim, pods) = waiting_for_data();
    sim.restart();
    sim.settle();
    assert_eq!((sim.used("default"), trouble(&sim, "a")), (8, ClaimTrouble::Awaited));
    sim.remove(&pods[1..]);
    assert_eq!((sim.used("default"), selected(&sim)), (0, None));
}

#[test]
fn a_minimum_that_is_raised_during_the_wait_ends_it() {
    let (mut sim, _) = waiting_for_data();
    sim.put_group("a", Some(SimSpec::of(3)));
    sim.edit_claim("data", |claim| claim.zone = Some(0));
    sim.settle();
    assert_eq!((sim.used("default"), sim.live(["a"])), (0, [0]));
}

#[test]
fn a_provisioner_can_ask_for_another_node() {
    let (mut sim, _) = waiting_for_data();
    sim.put_node("n2", Some(SimNode::with_gpus(16)));
    sim.edit_claim("data", |claim| claim.selected_node = None);
    sim.settle();
    assert_eq!((sim.used("default"), trouble(&sim, "a")), (0, ClaimTrouble::Retracted));
    sim.wait(1);
    assert_eq!(selected(&sim), Some("n2"));
}

#[test]
fn the_wait_ends_when_a_node_goes() {
    let (mut sim, _) = waiting_for_data();
    sim.put_node("n2", Some(SimNode::with_gpus(8)));
    sim.put_node("n1", None);
    sim.settle();
    assert_eq!(selected(&sim), Some("n2"));
}

#[test]
fn a_member_beyond_the_minimum_that_gets_no_volume_holds_up_no_other() {
    let mut sim = Sim::new(&[("n1", 8)]);
    sim.edit_claim("data", |_| {});
    let pods = sim.gang("a", 2, 1);
    sim.add(mounting("a", 1, "data"));
    sim.remove(&pods[..1]);
    sim.add(member("a", 1));
    assert_eq!(sim.live(["a"]), [2]);
    sim.add(member("a", 1));
    sim.wait(600);
    assert_eq!(sim.live(["a"]), [3]);
}

#[test]
fn a_gang_follows_a_volume_that_is_made_out_of_its_reach() {
    let (mut sim, _) = waiting_for_data();
    sim.put_node("n2", Some(SimNode { zone: 1, ..SimNode::with_gpus(4) }));
    sim.edit_claim("data", |claim| claim.zone = Some(1));
    sim.settle();
    assert_eq!(sim.nodes_of("a"), ["n1", "n2"]);
}

#[test]
fn members_that_share_a_new_volume_share_its_node_unless_it_is_for_many() {
    for (access, expected) in [(Access::OneNode, ["n3", "n3"]), (Access::ManyWriters, ["n1", "n2"])] {
        let mut sim =
            Sim::new(&[("n1", 4), ("n2", 4), ("n3", if access == Access::OneNode { 8 } else { 0 })]);
        sim.edit_claim("data", |claim| claim.access = access);
        sim.submit(SimSpec::of(2), vec![mounting("a", 4, "data"); 2]);
        sim.edit_claim("data", |claim| claim.zone = Some(0));
        sim.settle();
        assert_eq!(sim.nodes_of("a"), expected);
    }
}

#[test]
fn a_missing_claim_stops_only_its_own_pod_and_an_exclusive_one_calls_for_no_nodes() {
    let mut sim = Sim::new(&[("n1", 8)]);
    let a = sim.submit(SimSpec::of(1), vec![mounting("a", 1, "data")]);
    sim.submit(SimSpec::of(1), vec![mounting("elastic", 1, "other"), member("elastic", 1)]);
    assert_eq!((sim.live(["a", "elastic"]), trouble(&sim, "a")), ([0, 1], ClaimTrouble::Missing));

    sim.edit_claim("data", |claim| (claim.access, claim.zone) = (Access::OnePod, Some(0)));
    sim.submit(SimSpec::of(1), vec![mounting("b", 1, "data")]);
    assert_eq!((sim.live(["a", "b"]), sim.blocker("b").wants_nodes()), ([1, 0], false));
    sim.finish(&a);
    assert_eq!(sim.live(["b"]), [1]);
}
