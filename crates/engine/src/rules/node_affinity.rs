use crate::model::{Constraints, Node, NodeTerm, Rejection};

pub fn check(constraints: &Constraints, node: &Node) -> Result<(), Rejection> {
    if !constraints.node_selector.matches(&node.labels) {
        return Err(Rejection::NodeSelector);
    }
    let matches = |term: &NodeTerm| {
        term.labels.matches(&node.labels) && term.name.iter().all(|test| test.passes(Some(&node.name)))
    };
    match &constraints.node_affinity {
        Some(terms) if !terms.iter().any(matches) => Err(Rejection::NodeAffinity),
        _ => Ok(()),
    }
}
