use super::taints;
use crate::model::{Constraints, Effect, Node, Rejection};

pub fn check(constraints: &Constraints, node: &Node) -> Result<(), Rejection> {
    if node.cordoned && !is_tolerated(constraints) { Err(Rejection::Cordoned) } else { Ok(()) }
}

pub fn is_tolerated(constraints: &Constraints) -> bool {
    taints::tolerates(constraints, "node.kubernetes.io/unschedulable", "", Effect::NoSchedule)
}
