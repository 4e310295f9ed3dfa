use super::*;

/// Nodes `n0`, `n1` and so on, with so many shared cards each.
fn cluster(cards: &[u32]) -> Scenario {
    let mut cluster = preempting();
    for (index, &cards) in cards.iter().enumerate() {
        cluster
            .put_node(&format!("n{index}"), Some(TestNode { model: "t4", cards, ..TestNode::with_gpus(0) }));
    }
    cluster
}

fn on(node: &str, cards: &[usize], pod: TestPod) -> TestPod {
    TestPod { node: Some(node.into()), cards: cards.iter().copied().collect(), ..pod }
}

fn cards_of(cluster: &Scenario, group: &str) -> Vec<usize> {
    cluster.members(group).filter(|pod| !pod.phase.has_ended()).flat_map(|pod| pod.cards.indexes()).collect()
}

fn nodes_in_doubt(cluster: &Scenario) -> Vec<String> {
    let node =
        |it: &Notice| if let Notice::CardsInDoubt { node, .. } = it { Some(node.to_string()) } else { None };
    cluster.observer.events.iter().filter_map(node).collect()
}

#[test]
fn two_half_free_cards_are_not_a_whole_one() {
    let mut cluster = cluster(&[2]);
    let halves = [0, 1].map(|card| cluster.create(on("n0", &[card], share(1, 50, 0))));
    start(&mut cluster, "g", 1, whole(1));
    assert_eq!(rejections(&cluster, "g"), [(Rejection::Cards, 1)]);
    cluster.finish(&halves[1..]);
    assert_eq!(cards_of(&cluster, "g"), [1]);
}

#[test]
fn memory_is_counted_for_each_card() {
    let mut cluster = cluster(&[2]);
    start(&mut cluster, "big", 3, share(1, 10, 10));
    start(&mut cluster, "two", 2, share(1, 10, 10));
    assert_eq!((cluster.live(["big"]), cards_of(&cluster, "two")), ([0], vec![0, 1]));
}

#[test]
fn a_share_of_several_cards_is_on_different_ones() {
    let mut cluster = cluster(&[3]);
    start(&mut cluster, "wide", 1, share(4, 10, 0));
    start(&mut cluster, "g", 3, share(2, 50, 8));
    assert_eq!(cluster.live(["wide", "g"]), [0, 3]);
}

#[test]
fn a_pod_on_unknown_cards_closes_only_the_cards_of_its_node() {
    let mut cluster = cluster(&[4, 1]);
    let vague = cluster.create(on("n0", &[], share(1, 10, 0)));
    start(&mut cluster, "first", 1, whole(1));
    start(&mut cluster, "second", 1, whole(1));
    start(&mut cluster, "cardless", 1, plain(0));
    assert_eq!(
        (cluster.nodes_of("first"), cluster.live(["second", "cardless"])),
        (vec!["n1".into()], [0, 1])
    );
    assert_eq!(rejections(&cluster, "second"), [(Rejection::CardsInDoubt, 1)]);
    assert_eq!(nodes_in_doubt(&cluster), ["n0"]);

    cluster.edit_pod(vague, |pod| pod.cards = CardSet::from_iter([0]));
    cluster.wait(2);
    assert_eq!(cluster.nodes_of("second"), ["n0"]);
}

#[test]
fn a_pod_that_names_a_card_its_node_lacks_can_be_corrected() {
    let mut cluster = cluster(&[2]);
    let wrong = cluster.create(on("n0", &[7], share(1, 10, 0)));
    start(&mut cluster, "g", 1, whole(1));
    assert_eq!((cluster.live(["g"]), nodes_in_doubt(&cluster)), ([0], vec!["n0".into()]));
    cluster.edit_pod(wrong, |pod| pod.cards = CardSet::from_iter([0]));
    cluster.wait(2);
    assert_eq!(cards_of(&cluster, "g"), [1]);
}

#[test]
fn a_node_that_loses_a_card_in_use_is_reported() {
    let mut cluster = cluster(&[2]);
    cluster.create(on("n0", &[1], share(1, 10, 0)));
    cluster.wait(1);
    cluster.put_node("n0", Some(TestNode { model: "t4", cards: 1, ..TestNode::with_gpus(0) }));
    start(&mut cluster, "g", 1, share(1, 10, 0));
    assert_eq!((cluster.live(["g"]), nodes_in_doubt(&cluster)), ([0], vec!["n0".into()]));
}

#[test]
fn a_lost_members_card_is_held_across_a_restart() {
    let mut cluster = cluster(&[2]);
    let pods = start(&mut cluster, "g", 2, share(1, 60, 0));
    start(&mut cluster, "thief", 1, share(1, 60, 0));
    cluster.set_phase(&pods[..1], PodPhase::Failed);
    cluster.restart();
    cluster.wait(10);
    cluster.create(of("g", share(1, 60, 0)));
    cluster.wait(1);
    assert_eq!(cluster.live(["g", "thief"]), [2, 0]);
}

#[test]
fn small_shares_do_not_starve_a_gang_that_needs_a_whole_card() {
    let mut cluster = cluster(&[2]);
    let mut small =
        Vec::from_iter((0..8).map(|it| start(&mut cluster, &format!("s{it}"), 1, share(1, 25, 0))));
    start(&mut cluster, "big", 1, whole(1));
    for round in 0..8 {
        // The two cards take turns to lose a pod.
        let index = round % 2 * 4 + round / 2;
        cluster.finish(&std::mem::take(&mut small[index]));
        start(&mut cluster, &format!("later{round}"), 1, share(1, 25, 0));
    }
    assert_eq!(cluster.live(["big"]), [1]);
}

#[test]
fn a_reservation_for_one_card_leaves_the_others_in_use() {
    let mut cluster = cluster(&[2]);
    start(&mut cluster, "a", 1, share(1, 60, 0));
    start(&mut cluster, "b", 1, share(1, 60, 0));
    start(&mut cluster, "big", 1, whole(1));
    start(&mut cluster, "small", 1, share(1, 40, 0));
    start(&mut cluster, "late", 1, share(1, 40, 0));
    assert_eq!(cluster.live(["big", "small", "late"]), [0, 1, 0]);
}

#[test]
fn preemption_frees_one_card_with_the_least_victims() {
    let mut cluster = cluster(&[2]);
    let in_the_way = cluster.create(on("n0", &[1], whole(1)));
    ["a", "b", "c"].into_iter().for_each(|name| _ = start(&mut cluster, name, 1, share(1, 30, 0)));
    cluster.finish(&[in_the_way]);
    start(&mut cluster, "alone", 1, share(1, 40, 0));
    cluster.wait(600);
    start(&mut cluster, "urgent", 1, TestPod { priority: 9, ..whole(1) });
    assert_eq!(cluster.evicted(), ["alone"]);
    cluster.reap();
    assert_eq!(cluster.live(["urgent", "a", "b", "c"]), [1; 4]);
}

/// Where a share of 20 goes, with 70 and 40 free on two cards, when most pods are of this size.
fn choice_among(cards: [(&str, usize); 2], usual: i64) -> (String, usize) {
    let mut cluster = cluster(&[0, 0, 8]);
    for ((node, card), taken) in cards.into_iter().zip([30, 60]) {
        let node_spec = TestNode { model: "h100", cards: card as u32 + 1, ..TestNode::with_gpus(0) };
        cluster.put_node(node, Some(node_spec));
        cluster.create(on(node, &[card], share(1, taken, 0)));
    }
    (0..8).for_each(|card| _ = cluster.create(on("n2", &[card], share(1, usual, 0))));
    start(&mut cluster, "g", 1, TestPod { model: Some("h100"), ..share(1, 20, 0) });
    (cluster.nodes_of("g").concat(), cards_of(&cluster, "g")[0])
}

#[test]
fn the_mix_of_running_pods_decides_the_card_and_the_node() {
    assert_eq!([70, 40].map(|usual| choice_among([("n0", 0), ("n0", 1)], usual).1), [1, 0]);
    assert_eq!([70, 40].map(|usual| choice_among([("n0", 0), ("n1", 0)], usual).0), ["n1", "n0"]);
}

#[test]
fn a_victim_that_goes_for_its_cpu_leaves_its_share_of_the_card_too() {
    let mut cluster = cluster(&[1]);
    let cpus = cluster.nodes.values().next().unwrap().cpus;
    start(&mut cluster, "v", 1, TestPod { cpus, ..share(1, 30, 0) });
    start(&mut cluster, "urgent", 2, TestPod { cpus: 1, priority: 1, ..share(1, 50, 0) });
    assert_eq!(cluster.evicted(), ["v"]);
}
