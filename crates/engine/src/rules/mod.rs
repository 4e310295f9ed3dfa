//! The hard rules that depend on what is charged, one to a file. Those that look at a node alone are in the inventory.
//!
//! Each is set up afresh for a run of like pods, and a [`Fit`] applies them together.

mod affinity;
mod allocator;
mod anti_affinity;
mod attach_limits;
pub mod claims;
pub mod device_claims;
mod exclusive_claims;
mod fit;
mod host_ports;
mod matching;
pub mod peers;
mod pods_per_node;
mod pools;
mod set_aside;
pub mod spread;
mod stock;
pub mod volume_binding;
mod volume_reach;

pub use affinity::keys_without_peers;
pub use anti_affinity::most_apart;
pub use fit::{Fit, IncomingPod, PoolChoice};

use crate::ledger::Ledger;

/// A rule that has nothing to say of the incoming pod sets up as `None`.
type SetUp = fn(&mut Ledger, &IncomingPod) -> Option<Box<dyn fit::Rule>>;

/// A node that these close stays closed, however many more pods are placed.
const LASTING_RULES: [SetUp; 11] = [
    set_aside::set_up_for_bookings,
    set_aside::set_up_for_spares,
    pools::set_up,
    exclusive_claims::set_up,
    host_ports::set_up,
    pods_per_node::set_up,
    volume_reach::set_up,
    volume_binding::set_up,
    attach_limits::set_up,
    anti_affinity::set_up,
    device_claims::set_up,
];

/// Placing more pods can open a node that these have closed, so the order of placing matters.
const RELENTING_RULES: [SetUp; 2] = [affinity::set_up, spread::set_up];

/// The most incoming pods that one node could take, if it were empty and large enough.
pub fn most_per_node(incoming: &IncomingPod) -> u32 {
    let relations = &incoming.shape.relations;
    let apart = !relations.host_ports.is_empty()
        || relations.anti_affinity.iter().any(|term| incoming.selects_itself(term));
    let of_role = incoming
        .layout
        .role_pods_per_node
        .iter()
        .filter(|(role, _)| Some(role) == incoming.occupant.role.as_ref());
    of_role
        .map(|(_, limit)| *limit)
        .chain(incoming.layout.pods_per_node)
        .chain(apart.then_some(1))
        .min()
        .unwrap_or(u32::MAX)
}
