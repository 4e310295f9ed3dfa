//! The slots that must look for room together, because they need one domain, and the nodes that they must look at.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;

use crate::ledger::{Charge, Ledger, NodeId};
use crate::model::{Layout, Segment};

/// Adds the nodes of all slots that must move if those on the `moving` nodes do.
pub fn complete(moving: &mut FixedBitSet, slots: &[Charge], layout: &Layout) {
    let mut wider = [&layout.topology].into_iter().chain(layout.role_topologies.iter().map(|(_, it)| it));
    let is_one_unit =
        wider.any(|it| !it.required.is_empty()) || layout.segments.iter().any(|it| it.is_exclusive);
    if !is_one_unit && layout.segments.iter().all(|it| it.topology.required.is_empty()) {
        return;
    }
    let unit = |slot| unit_of(slot, is_one_unit);
    // Segments that share a node move together, so each may bring further ones.
    loop {
        let before = moving.count_ones(..);
        let on_those = slots.iter().filter(|slot| slot.node.is_some_and(|node| moving.contains(node.0)));
        let units = BTreeSet::from_iter(on_those.filter_map(unit));
        let with_them = slots.iter().filter(|slot| unit(slot).is_some_and(|it| units.contains(&it)));
        moving.extend(with_them.filter_map(|slot| Some(slot.node?.0)));
        if moving.count_ones(..) == before {
            return;
        }
    }
}

/// `None` for a slot that moves alone.
fn unit_of(slot: &Charge, is_one_unit: bool) -> Option<Option<&Segment>> {
    if is_one_unit { Some(None) } else { slot.occupant.segment.as_ref().map(Some) }
}

/// The nodes, and all that share a required domain with one of them.
pub fn with_domains(nodes: FixedBitSet, layout: &Layout, ledger: &mut Ledger) -> FixedBitSet {
    let mut all = nodes.clone();
    for topology in layout.topologies().filter(|it| !it.required.is_empty()) {
        let (domains, mut found) =
            (ledger.nodes_mut().domains(&topology.required, &topology.preferred), FixedBitSet::new());
        for node in nodes.ones() {
            if !found.contains(node) {
                found.union_with(&domains.beside(NodeId(node)));
            }
        }
        all.union_with(&found);
    }
    all
}
