use crate::model::{Constraints, Node, Rejection};

pub fn check(constraints: &Constraints, node: &Node) -> Result<(), Rejection> {
    if !constraints.node_selector.matches(&node.labels) {
        return Err(Rejection::NodeSelector);
    }
    match &constraints.node_affinity {
        Some(terms) if !terms.iter().any(|term| term.matches(node)) => Err(Rejection::NodeAffinity),
        _ => Ok(()),
    }
}

pub fn preferred_weight(constraints: &Constraints, node: &Node) -> i64 {
    let met = constraints.preferred.iter().filter(|(_, term)| term.matches(node));
    met.map(|(weight, _)| i64::from(*weight)).sum()
}
