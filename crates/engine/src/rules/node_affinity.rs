use crate::model::{Constraints, Node, NodeTerm, Rejection};

pub fn check(constraints: &Constraints, node: &Node) -> Result<(), Rejection> {
    if !constraints.node_selector.matches(&node.labels) {
        return Err(Rejection::NodeSelector);
    }
    match &constraints.node_affinity {
        Some(terms) if !terms.iter().any(|term| matches(term, node)) => Err(Rejection::NodeAffinity),
        _ => Ok(()),
    }
}

pub fn preferred_weight(constraints: &Constraints, node: &Node) -> i64 {
    let met = constraints.preferred.iter().filter(|(_, term)| matches(term, node));
    met.map(|(weight, _)| i64::from(*weight)).sum()
}

fn matches(term: &NodeTerm, node: &Node) -> bool {
    term.labels.matches(&node.labels) && term.name.iter().all(|test| test.passes(Some(&node.name)))
}
