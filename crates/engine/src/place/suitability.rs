//! The nodes that suit a gang better or worse than usual. They only order a search, and close no node.

use fixedbitset::FixedBitSet;

use super::Gang;
use crate::inventory::node_rules::Suitability;
use crate::ledger::{NodeId, Nodes};
use crate::model::Shape;

/// The worst is first, and counts for a node that is in several.
#[derive(Default)]
pub struct Suitabilities(Vec<(Suitability, FixedBitSet)>);

impl Suitabilities {
    /// Judges the nodes for the gang's pods of one shape.
    pub fn among(judged: &FixedBitSet, nodes: &Nodes, gang: &Gang, shape: &Shape) -> Self {
        let (mut risky, mut favoured) = (FixedBitSet::new(), gang.access.favoured.clone());
        let most_per_node = gang.layout.pods_per_node.unwrap_or(u32::MAX);
        for id in nodes.on_probation().intersection(judged) {
            let holds = nodes.check(NodeId(id)).map_or(0, |node| node.allocatable.holds(&shape.requests));
            if holds.min(most_per_node) < gang.size {
                risky.grow_and_insert(id);
            } else if shape.requests.accelerator().is_some() {
                // A job that fits on the node loses little by its next fault, and keeps a gang from needing it.
                favoured.grow_and_insert(id);
            }
        }
        let lent = &gang.access.lent | nodes.with_spares();
        let mut all = vec![
            (Suitability::Lent, lent),
            (Suitability::OnProbation, risky),
            (Suitability::Favoured, favoured),
        ];
        all.retain(|(_, nodes)| !nodes.is_clear());
        Self(all)
    }

    pub fn of(&self, node: NodeId) -> Suitability {
        self.0.iter().find(|(_, nodes)| nodes.contains(node.0)).map(|(it, _)| *it).unwrap_or_default()
    }

    /// The nodes by their suitability, the best first.
    pub fn split(&self, mut nodes: FixedBitSet) -> Vec<(Suitability, FixedBitSet)> {
        let mut parts = Vec::from_iter(
            self.0.iter().map(|(suitability, wanted)| (*suitability, split_off(&mut nodes, wanted))),
        );
        parts.push((Suitability::Usual, nodes));
        parts.retain(|(_, nodes)| !nodes.is_clear());
        parts.sort_by_key(|(suitability, _)| *suitability);
        parts
    }
}

/// Takes out of `from`, and returns, those that are in `wanted`.
pub fn split_off(from: &mut FixedBitSet, wanted: &FixedBitSet) -> FixedBitSet {
    let mut taken = from.clone();
    taken.intersect_with(wanted);
    from.difference_with(wanted);
    taken
}
