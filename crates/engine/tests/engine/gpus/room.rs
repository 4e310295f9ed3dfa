//! Each GPU is counted once, in the state that the ledger has it in.

use super::*;

/// Used, held, reserved, booked, unusable and free, for each kind of the node's GPUs.
fn states(cluster: &Scenario, node: &str) -> Vec<(String, [f64; 6])> {
    let view = cluster.engine.view().nodes().into_iter().find(|it| *it.node.name == *node).unwrap();
    let of_kind = |gpus: &Gpus| {
        let sum =
            |state| gpus.parts.iter().filter(|it| it.state == state).map(|it| it.amount).sum::<f64>() + 0.0;
        assert_eq!(GpuState::ALL.map(sum).iter().sum::<f64>(), gpus.total);
        (gpus.kind.name().into(), GpuState::ALL.map(sum))
    };
    view.gpus.iter().map(of_kind).collect()
}

fn totals(cluster: &Scenario, nodes: &[&str]) -> [f64; 6] {
    let all = Vec::from_iter(nodes.iter().flat_map(|node| states(cluster, node)));
    std::array::from_fn(|state| all.iter().map(|(_, sums)| sums[state]).sum())
}

#[test]
fn an_idle_gpu_is_free_only_where_a_pod_could_have_it() {
    let mut cluster = Scenario::new(&[("sound", 8), ("booked", 8), ("later", 8)]);
    let node = TestNode::with_gpus(8);
    cluster.put_node("cordoned", Some(TestNode { cordoned: true, ..node.clone() }));
    cluster.put_node("tainted", Some(TestNode { tainted: true, ..node.clone() }));
    cluster.put_node("broken", Some(TestNode { signal: Some("Ready=False"), ..node }));
    cluster.create(TestPod { node: Some("cordoned".into()), ..plain(3) });
    cluster.put_booking("now", Some(TestBooking::of(&["booked"], 1)));
    cluster.put_booking("soon", Some(TestBooking::of(&["later"], 3600)));
    cluster.wait(2);
    assert_eq!(totals(&cluster, &["sound", "later"]), [0.0, 0.0, 0.0, 0.0, 0.0, 16.0]);
    assert_eq!(totals(&cluster, &["booked"]), [0.0, 0.0, 0.0, 8.0, 0.0, 0.0]);
    assert_eq!(totals(&cluster, &["cordoned", "tainted", "broken"]), [3.0, 0.0, 0.0, 0.0, 21.0, 0.0]);
}

#[test]
fn a_gang_with_a_launcher_on_a_node_without_gpus_has_all_its_gpus_reserved() {
    let mut cluster = Scenario::new(&[("cpu", 0), ("n1", 8), ("n2", 8), ("n3", 8), ("n4", 8)]);
    cluster.gang("running", 1, 8);
    cluster.submit(TestSpec::of(5), [0, 8, 8, 8, 8].map(|gpus| member("mpi", gpus)).into());
    assert_eq!(totals(&cluster, &["cpu", "n1", "n2", "n3", "n4"]), [8.0, 0.0, 24.0, 0.0, 0.0, 0.0]);
    let nodes = cluster.engine.view().nodes();
    assert_eq!(nodes.iter().filter(|it| !it.gpus.is_empty() && it.groups.contains(&id("mpi"))).count(), 3);
}

#[test]
fn a_spare_is_held_as_far_as_nobody_borrows_it() {
    let mut cluster = Scenario::new(&[("n1", 8), ("n2", 8)]);
    cluster.submit(TestSpec { spares: 1, ..TestSpec::of(1) }, vec![member("a", 8)]);
    cluster.gang("borrower", 1, 3);
    assert_eq!(totals(&cluster, &["n1", "n2"]), [11.0, 5.0, 0.0, 0.0, 0.0, 0.0]);
}

#[test]
fn shared_cards_count_as_fractions() {
    let mut cluster = preempting();
    cluster.put_node("n0", Some(TestNode { cards: 2, ..TestNode::with_gpus(0) }));
    start(&mut cluster, "quarter", 1, share(1, 25, 1));
    assert_eq!(totals(&cluster, &["n0"]), [0.25, 0.0, 0.0, 0.0, 0.0, 1.75]);
}

#[test]
fn devices_are_counted_once_however_they_are_claimed() {
    let of_devices = |cluster: &Scenario, node, class| {
        let mut all = states(cluster, node).into_iter();
        all.find(|(kind, _)| *kind == Resource::of_class(class).name()).map(|(_, sums)| (sums[0], sums[5]))
    };
    let mut cluster = with_devices(&[("gpu", 8), (SHAREABLE, 2), ("link", 4)]);
    start(&mut cluster, "own", 1, devices("gpu", 2));
    cluster.put_shared_claim("common", first_of(&[("gpu", 3)]));
    start(&mut cluster, "sharers", 2, sharing("common", TestPod::default()));
    start(&mut cluster, "part", 1, claiming(memory_shares(1, SHARED_MEMORY / 2)));
    assert_eq!(of_devices(&cluster, "n0", "gpu"), Some((5.0, 3.0)));
    assert_eq!(of_devices(&cluster, "n1", SHAREABLE), Some((0.5, 1.5)));
    assert_eq!(of_devices(&cluster, "n2", "link"), None);
}
