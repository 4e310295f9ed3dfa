//! Counts the pods that a term selects, by topology domain.

use rustc_hash::FxHashMap;

use super::IncomingPod;
use crate::ledger::{Charge, Ledger};
use crate::model::{Identity, Name, Node, PodTerm};

/// A count for each value of one node label.
#[derive(Default)]
pub struct Domains {
    pub key: Name,
    pub counts: FxHashMap<Name, u32>,
}

impl Domains {
    pub fn new(key: &Name) -> Self {
        Self { key: key.clone(), counts: FxHashMap::default() }
    }

    /// `None` for a node that lacks the label.
    pub fn at(&self, node: &Node) -> Option<u32> {
        Some(self.counts.get(node.labels.get(&self.key)?).copied().unwrap_or(0))
    }

    pub fn add(&mut self, node: &Node, count: u32) {
        if let Some(value) = node.labels.get(&self.key) {
            *self.counts.entry(value.clone()).or_default() += count;
        }
    }
}

impl IncomingPod<'_> {
    /// Whether a term of a pod in `home` selects the other pod.
    pub(super) fn term_selects(&self, term: &PodTerm, home: &Name, other: &Identity) -> bool {
        let in_namespaces = match &term.namespace_selector {
            None if term.namespaces.is_empty() => *home == other.namespace,
            _ if term.namespaces.contains(&other.namespace) => true,
            None => false,
            Some(selector) => match self.namespaces.get(&other.namespace) {
                Some(namespace) => selector.matches(&namespace.labels),
                None => selector.0.is_empty(),
            },
        };
        in_namespaces && term.pods.matches(&other.labels)
    }

    /// Whether the incoming pod's own term selects the other pod.
    pub fn selects(&self, term: &PodTerm, other: &Identity) -> bool {
        self.term_selects(term, &self.occupant.identity.namespace, other)
    }

    pub fn selects_itself(&self, term: &PodTerm) -> bool {
        self.selects(term, &self.occupant.identity)
    }

    /// The charges that the incoming pod's term selects and that `counts` accepts.
    pub fn count_peers(
        &self,
        ledger: &mut Ledger,
        term: &PodTerm,
        counts: impl Fn(&Charge) -> bool,
    ) -> Domains {
        let mut domains = Domains::new(&term.topology_key);
        ledger.visit_matching(&term.pods, |charge, node| {
            if self.selects(term, &charge.occupant.identity) && counts(charge) {
                domains.add(node, 1);
            }
        });
        domains
    }
}
