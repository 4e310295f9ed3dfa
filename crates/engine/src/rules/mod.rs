//! The hard rules of placement, one to a file.
//!
//! Some look at the node alone, and their verdicts are cached. The others look at what is charged, and
//! are set up afresh for each run of like pods as a [`Fit`].

mod affinity;
mod allocator;
pub mod allowance;
mod anti_affinity;
mod attach_limits;
mod avoidance;
pub mod claims;
mod cordon;
pub mod device_claims;
mod exclusive_claims;
mod fit;
mod host_ports;
mod node_affinity;
pub mod peers;
mod pods_per_node;
pub mod spread;
mod taints;
pub mod volume_binding;
mod volume_reach;

use std::cmp::Reverse;

pub use affinity::keys_without_peers;
pub use anti_affinity::most_apart;
pub use cordon::is_tolerated as tolerates_cordon;
pub use fit::{Fit, Newcomer};

use crate::ledger::Ledger;
use crate::model::{Constraints, Node, Rejection};

type NodeRule = fn(&Constraints, &Node) -> Result<(), Rejection>;

/// In kube-scheduler's order, which decides the cause that a node is counted under.
const NODE_RULES: [NodeRule; 4] = [cordon::check, taints::check, node_affinity::check, avoidance::check];

/// Gives `None` if the rule has nothing to say of the newcomer.
type SetUp = fn(&mut Ledger, &Newcomer) -> Option<Box<dyn fit::Rule>>;

/// A node that these close stays closed, however many more pods are placed.
const LASTING_RULES: [SetUp; 9] = [
    allowance::set_up,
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

/// Whether the node may take the pod, leaving aside what runs there.
pub fn check(constraints: &Constraints, node: &Node) -> Result<(), Rejection> {
    NODE_RULES.iter().try_for_each(|rule| rule(constraints, node))
}

/// The most newcomers that one node could take, if it were empty and large enough.
pub fn most_per_node(newcomer: &Newcomer) -> u32 {
    let relations = &newcomer.shape.relations;
    let apart = !relations.host_ports.is_empty()
        || relations.repelled_by.iter().any(|term| newcomer.selects_itself(term));
    let of_role = newcomer
        .layout
        .role_pods_per_node
        .iter()
        .filter(|(role, _)| Some(role) == newcomer.occupant.role.as_ref());
    of_role
        .map(|(_, limit)| *limit)
        .chain(newcomer.layout.pods_per_node)
        .chain(apart.then_some(1))
        .min()
        .unwrap_or(u32::MAX)
}

/// What a pod thinks of a node that it may use. The least is the best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Liking {
    pub soft_taints: usize,
    pub weight: Reverse<i64>,
}

pub fn liking(constraints: &Constraints, node: &Node) -> Liking {
    Liking {
        soft_taints: taints::count_soft(constraints, node),
        weight: Reverse(node_affinity::preferred_weight(constraints, node)),
    }
}
