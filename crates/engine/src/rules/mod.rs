//! The hard rules of placement, one to a file.

mod anti_affinity;
mod avoidance;
mod cordon;
mod node_affinity;
mod taints;

pub use anti_affinity::Repellers;
pub use cordon::is_tolerated as tolerates_cordon;

use crate::model::{Constraints, Node, Rejection};

type Rule = fn(&Constraints, &Node) -> Result<(), Rejection>;

/// In kube-scheduler's order, which decides the cause that a node is counted under.
const NODE_RULES: [Rule; 4] = [cordon::check, taints::check, node_affinity::check, avoidance::check];

/// Whether the node may take the pod, leaving aside what runs there.
pub fn check(constraints: &Constraints, node: &Node) -> Result<(), Rejection> {
    NODE_RULES.iter().try_for_each(|rule| rule(constraints, node))
}
