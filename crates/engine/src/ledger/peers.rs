//! Indexes of the charges by their pods' labels and anti-affinity terms, for the rules that look at other pods.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::work::Work;
use super::{Charge, ChargeId, NodeId};
use crate::model::{Effort, Identity, Label, Name, PodTerm, Selector, Shape, Shared, count};

/// Each indexed key costs a little with every charge.
const MAX_INDEXED_KEYS: usize = 32;
/// So many different terms of one namespace may look into others. They cost those namespaces' pods, which cannot be
/// charged for them.
const MAX_FAR_TERMS: usize = 4096;

/// A required anti-affinity term, and the namespace of the pods that have it.
pub type AntiAffinityTerm = (PodTerm, Name);

/// The one namespace in which a term looks, and a label that it requires. So a term costs only the pods that have both.
type Anchor = (Option<Name>, Option<Label>);

/// Finds the charges that a selector may match, and the anti-affinity terms that may match a pod.
#[derive(Clone, Default)]
pub struct Peers {
    /// Only keys that a selector has asked about are indexed.
    keys: Vec<Name>,
    by_label: FxHashMap<Label, BTreeSet<ChargeId>>,
    /// The number of each term's holders on each node.
    anti_affinity_terms: FxHashMap<Anchor, FxHashMap<AntiAffinityTerm, FxHashMap<NodeId, u32>>>,
    /// How many of each namespace's terms look into other namespaces.
    far_terms: FxHashMap<Name, u32>,
}

fn is_far(term: &PodTerm) -> bool {
    !term.namespaces.is_empty() || term.namespace_selector.is_some()
}

impl Peers {
    /// Whether the namespace stays within its limit of terms with pods of these shapes.
    pub fn has_room_for<'a>(
        &self,
        namespace: &Name,
        shapes: impl Iterator<Item = &'a Shared<Shape>>,
    ) -> bool {
        let new =
            BTreeSet::from_iter(shapes.flat_map(|it| &it.relations.anti_affinity).filter(|it| is_far(it)));
        new.is_empty()
            || new.len() + self.far_terms.get(namespace).map_or(0, |it| *it as usize) <= MAX_FAR_TERMS
    }

    /// The terms that may select the pod, with the nodes of their holders. In no order. Those of its own namespace count as
    /// work, and the search is cut off if there are too many.
    pub fn anti_affinity_terms<'a>(
        &'a self,
        Identity { namespace, labels, .. }: &'a Identity,
        work: &'a Work,
    ) -> impl Iterator<Item = (&'a AntiAffinityTerm, impl Iterator<Item = NodeId>)> {
        // Most clusters have no such terms, and then no label need be looked up.
        let namespaces =
            if self.anti_affinity_terms.is_empty() { None } else { Some([Some(namespace), None]) };
        let anchors = namespaces.into_iter().flatten().flat_map(|namespace| {
            labels.iter().cloned().map(Some).chain([None]).map(move |label| (namespace.cloned(), label))
        });
        let terms = anchors.filter_map(|anchor| self.anti_affinity_terms.get(&anchor)).flatten();
        let is_afforded = move |((term, home), _): &(&AntiAffinityTerm, _)| {
            if home == namespace {
                work.spend(Effort::Terms, term.pods.size());
            }
            !work.is_spent()
        };
        terms.take_while(is_afforded).map(|(owned_term, nodes)| (owned_term, nodes.keys().copied()))
    }

    /// `None` if any charge may match.
    pub(super) fn candidates<'a>(
        &mut self,
        selector: &Selector,
        all: impl Iterator<Item = (ChargeId, &'a Charge)>,
        work: &Work,
    ) -> Option<Vec<ChargeId>> {
        let (key, values) = selector.anchor()?;
        if !values.is_empty() && !self.keys.contains(key) {
            if self.keys.len() >= MAX_INDEXED_KEYS {
                self.keys.clear();
                self.by_label.clear();
            }
            self.keys.push(key.clone());
            for (id, charge) in all {
                work.spend(Effort::Terms, 1);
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
            let label = match term.pods.anchor() {
                Some((key, [value])) => Some(Shared::new((key.clone(), value.clone()))),
                _ => None,
            };
            let anchor = ((!is_far(term)).then(|| identity.namespace.clone()), label);
            let owned_term = (term.clone(), identity.namespace.clone());
            let terms = self.anti_affinity_terms.entry(anchor.clone()).or_default();
            let holders = terms.entry(owned_term.clone()).or_default();
            let was_held = !holders.is_empty();
            count(holders, node, present);
            if is_far(term) && was_held == holders.is_empty() {
                count(&mut self.far_terms, identity.namespace.clone(), present);
            }
            if holders.is_empty() && terms.remove(&owned_term).is_some() && terms.is_empty() {
                self.anti_affinity_terms.remove(&anchor);
            }
        }
    }
}
