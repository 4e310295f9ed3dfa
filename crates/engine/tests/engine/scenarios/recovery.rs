use muster_engine::Phase;

use super::*;

#[test]
fn a_lost_members_room_is_held_for_its_replacement() {
    let mut sim = Sim::new(&[("n1", 1), ("n2", 1)]);
    let a = sim.gang("a", 2, 1);
    sim.gang("f", 1, 1);
    sim.remove(&a[1..]);
    sim.wait(5);
    assert_eq!((sim.held_nodes(), sim.view("a").phase), (vec!["n2".to_owned()], Phase::Scheduled));
    sim.add(member("a", 1));
    assert_eq!(sim.live(["a", "f"]), [2, 0]);
}
