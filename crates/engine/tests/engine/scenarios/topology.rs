use std::collections::BTreeSet;

use super::*;

/// For each zone, the number of 8-GPU nodes in each rack. Racks in different zones share their names.
fn racks(zones: &[&[u8]]) -> Sim {
    let mut sim = Sim::new(&[]);
    for (racks, zone) in zones.iter().zip(0..) {
        for (rack, n) in racks.iter().zip(0..).flat_map(|(nodes, rack)| (0..*nodes).map(move |n| (rack, n))) {
            sim.put_node(
                &format!("z{zone}r{rack}n{n}"),
                Some(SimNode { zone, rack: Some(rack), ..SimNode::with_gpus(8) }),
            );
        }
    }
    sim
}

fn spec(min: u32, required: &[&str], preferred: &[&str]) -> SimSpec {
    let [required, preferred] =
        [required, preferred].map(|keys| keys.iter().map(|key| Name::from(*key)).collect());
    SimSpec { layout: Layout { required, preferred, ..Layout::default() }, ..SimSpec::of(min) }
}

fn racks_of(sim: &Sim, group: &str) -> Vec<String> {
    BTreeSet::from_iter(sim.nodes_of(group).iter().map(|node| node[..4].to_owned())).into_iter().collect()
}

#[test]
fn a_required_domain_is_the_tightest_that_fits() {
    let mut sim = racks(&[&[4, 1, 2, 3]]);
    for (name, size, rack) in [("a", 2, "z0r2"), ("b", 2, "z0r3"), ("c", 3, "z0r0")] {
        sim.submit(spec(size, &["rack"], &[]), vec![member(name, 8); size as usize]);
        assert_eq!(racks_of(&sim, name), [rack]);
    }
    sim.submit(spec(2, &["rack"], &[]), vec![member("d", 8); 2]);
    assert_eq!((sim.shortage("d").fit, sim.shortage("d").domain.len()), (1, 1));
}

#[test]
fn a_domain_must_hold_every_role_and_a_node_without_the_label_is_in_none() {
    let mut sim = racks(&[&[2, 3]]);
    sim.put_node("bare", Some(SimNode::with_gpus(64)));
    sim.submit(spec(3, &["rack"], &[]), vec![member("a", 8), member("a", 8), member("a", 1)]);
    assert_eq!(racks_of(&sim, "a"), ["z0r1"]);
    sim.submit(spec(3, &["rack"], &[]), vec![member("b", 8); 3]);
    assert!(sim.shortage("b").census.rejected.contains(&(Rejection::NoDomain("rack".into()), 1)));
}

#[test]
fn a_replacement_and_its_hold_stay_in_the_gangs_domain_across_a_restart() {
    let mut sim = racks(&[&[2, 3]]);
    let pods = sim.submit(spec(2, &["rack"], &[]), vec![member("g", 8); 2]);
    sim.edit_node("z0r0n1", |node| node.cordoned = true);
    sim.remove(&pods[1..]);
    assert_eq!(sim.held_nodes(), ["z0r0n1"]);
    sim.restart();
    sim.add(member("g", 8));
    assert_eq!(sim.live(["g"]), [1]);
    sim.put_node("z0r0n9", Some(SimNode { rack: Some(0), ..SimNode::with_gpus(8) }));
    sim.settle();
    assert_eq!(sim.nodes_of("g"), ["z0r0n0", "z0r0n9"]);
}

#[test]
fn members_beyond_the_minimum_are_planned_for_and_never_leave_the_domain() {
    let mut sim = racks(&[&[1, 3, 2]]);
    sim.submit(spec(1, &["rack"], &[]), vec![member("g", 8); 4]);
    assert_eq!((sim.live(["g"]), racks_of(&sim, "g")), ([3], vec!["z0r1".into()]));
}

#[test]
fn preferred_domains_are_as_few_as_can_be_at_each_level_in_whatever_order_they_are_written() {
    for keys in [["zone", "rack"], ["rack", "zone"]] {
        for (size, expected) in [
            (4, &["z1r0"][..]),
            (6, &["z1r0", "z1r2"]),
            (8, &["z1r0", "z1r1", "z1r2"]),
            (10, &["z0r1", "z1r0", "z1r1", "z1r2"]),
        ] {
            let mut sim = racks(&[&[2, 2], &[5, 2, 1]]);
            sim.submit(spec(size, &[], &keys), vec![member("g", 8); size as usize]);
            assert_eq!(racks_of(&sim, "g"), expected, "{size} pods");
        }
    }
}

#[test]
fn a_preference_picks_among_required_domains_and_never_keeps_a_gang_waiting() {
    let mut sim = racks(&[&[2, 2], &[5, 1]]);
    sim.submit(spec(4, &["zone"], &["rack"]), vec![member("a", 8); 4]);
    assert_eq!(racks_of(&sim, "a"), ["z1r0"]);
    sim.put_node("bare", Some(SimNode::with_gpus(8)));
    sim.submit(spec(7, &[], &["rack", "unknown"]), vec![member("b", 8); 7]);
    assert_eq!(sim.live(["b"]), [7]);
}

#[test]
fn domains_that_hold_each_role_but_not_all_do_not_crowd_out_one_that_does() {
    let mut sim = Sim::new(&[("roomy", 8)]);
    (0..300)
        .for_each(|n| sim.put_node(&format!("n{n}"), Some(SimNode { cpus: 10, ..SimNode::with_gpus(1) })));
    sim.submit(spec(2, &["host"], &[]), [0, 1].map(|gpus| SimPod { cpus: 8, ..member("g", gpus) }).into());
    assert_eq!(sim.nodes_of("g"), ["roomy"; 2]);
}
