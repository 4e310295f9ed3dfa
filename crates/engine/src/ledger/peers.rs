//! Indexes of the charges by their pods' labels and anti-affinity terms, for the rules that look at other pods.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{Charge, ChargeId, NodeId};
use crate::model::{Label, Labels, Name, PodTerm, Selector, Shared, count};

/// Each indexed key costs a little with every charge.
const MAX_INDEXED_KEYS: usize = 32;

/// A required anti-affinity term, and the namespace of the pods that have it.
pub type AntiAffinityTerm = (PodTerm, Name);

/// Finds the charges that a selector may match, and the anti-affinity terms that may match a pod.
#[derive(Clone, Default)]
pub struct Peers {
    /// Only keys that a selector has asked about are indexed.
    keys: Vec<Name>,
    by_label: FxHashMap<Label, BTreeSet<ChargeId>>,
    /// By a label that the term requires, then the number of its holders on each node.
    anti_affinity_terms: FxHashMap<Option<Label>, FxHashMap<AntiAffinityTerm, FxHashMap<NodeId, u32>>>,
}

impl Peers {
    /// The terms that may select these labels, with the nodes of their holders. In no order.
    pub fn anti_affinity_terms<'a>(
        &'a self,
        labels: &'a Labels,
    ) -> impl Iterator<Item = (&'a AntiAffinityTerm, impl Iterator<Item = NodeId>)> {
        // Most clusters have no such terms, and then no label need be looked up.
        let labels = labels.iter().take(if self.anti_affinity_terms.is_empty() { 0 } else { usize::MAX });
        let anchors = labels.cloned().map(Some).chain([None]);
        let terms = anchors.filter_map(|anchor| self.anti_affinity_terms.get(&anchor)).flatten();
        terms.map(|(owned_term, nodes)| (owned_term, nodes.keys().copied()))
    }

    /// `None` if any charge may match.
    pub(super) fn candidates<'a>(
        &mut self,
        selector: &Selector,
        all: impl Iterator<Item = (ChargeId, &'a Charge)>,
    ) -> Option<Vec<ChargeId>> {
        let (key, values) = selector.anchor()?;
        if !values.is_empty() && !self.keys.contains(key) {
            if self.keys.len() >= MAX_INDEXED_KEYS {
                self.keys.clear();
                self.by_label.clear();
            }
            self.keys.push(key.clone());
            for (id, charge) in all {
                if let Some(label) = charge.occupant.identity.labels.find(key) {
                    self.by_label.entry(label.clone()).or_default().insert(id);
                }
            }
        }
        let values = BTreeSet::from_iter(values);
        let sets = values
            .into_iter()
            .filter_map(|value| self.by_label.get(&Shared::new((key.clone(), value.clone()))));
        Some(sets.flatten().copied().collect())
    }

    pub(super) fn count(&mut self, id: ChargeId, charge: &Charge, node: NodeId, present: bool) {
        let identity = &charge.occupant.identity;
        for label in self.keys.iter().filter_map(|key| identity.labels.find(key)) {
            let ids = self.by_label.entry(label.clone()).or_default();
            if present {
                ids.insert(id);
            } else if ids.remove(&id) && ids.is_empty() {
                self.by_label.remove(label);
            }
        }
        for term in &charge.shape.relations.anti_affinity {
            let anchor = match term.pods.anchor() {
                Some((key, [value])) => Some(Shared::new((key.clone(), value.clone()))),
                _ => None,
            };
            let owned_term = (term.clone(), identity.namespace.clone());
            let terms = self.anti_affinity_terms.entry(anchor.clone()).or_default();
            let holders = terms.entry(owned_term.clone()).or_default();
            count(holders, node, present);
            if holders.is_empty() && terms.remove(&owned_term).is_some() && terms.is_empty() {
                self.anti_affinity_terms.remove(&anchor);
            }
        }
    }
}
