//! A cache of the nodes that each set of constraints allows.
//!
//! Invariant: it is told of every change to a node, so an entry is never stale.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::node_rules::{self, Preference};
use crate::model::{Constraints, Node, Shared};

/// Bounds both memory and the cost of a node update.
const MAX_CACHED: usize = 1024;

/// The nodes that a pod may use, whatever runs on them.
#[derive(Clone, Default)]
pub struct Eligible {
    pub all: FixedBitSet,
    /// The same nodes, the most preferred first.
    pub by_preference: BTreeMap<Preference, FixedBitSet>,
}

impl Eligible {
    fn judge(&mut self, constraints: &Constraints, id: usize, node: &Node) {
        if node_rules::check(constraints, node).is_ok() {
            self.all.grow_and_insert(id);
            self.by_preference
                .entry(node_rules::preference(constraints, node))
                .or_default()
                .grow_and_insert(id);
        }
    }
}

/// Judges the nodes once for each set of constraints, and again only as they change.
#[derive(Clone, Default)]
pub struct Eligibility(FxHashMap<Shared<Constraints>, Eligible>);

impl Eligibility {
    pub fn of<'a>(
        &mut self,
        constraints: &Shared<Constraints>,
        nodes: impl Iterator<Item = (usize, &'a Node)>,
    ) -> &Eligible {
        if self.0.len() >= MAX_CACHED && !self.0.contains_key(constraints) {
            self.0.clear();
        }
        self.0.entry(constraints.clone()).or_insert_with(|| {
            let mut eligible = Eligible::default();
            nodes.for_each(|(id, node)| eligible.judge(constraints, id, node));
            eligible
        })
    }

    pub fn update(&mut self, id: usize, node: Option<&Node>) {
        #[expect(clippy::iter_over_hash_type, reason = "each entry is updated alone")]
        for (constraints, eligible) in &mut self.0 {
            for set in
                eligible.by_preference.values_mut().chain([&mut eligible.all]).filter(|set| set.contains(id))
            {
                set.remove(id);
            }
            node.into_iter().for_each(|node| eligible.judge(constraints, id, node));
        }
    }
}
