use std::collections::BTreeMap;

use crate::model::{Namespace, Pod, PodTerm, Shared};

/// The required anti-affinity terms of the pods on nodes.
///
/// Topology domains are not checked, so a pod that any term selects is placed nowhere.
#[derive(Default)]
pub struct Repellers {
    holders: BTreeMap<Shared<PodTerm>, u32>,
    changed: bool,
}

impl Repellers {
    pub fn add(&mut self, pod: &Pod) {
        for term in terms_in_force(pod) {
            let holders = self.holders.entry(term.clone()).or_default();
            self.changed |= *holders == 0;
            *holders += 1;
        }
    }

    pub fn remove(&mut self, pod: &Pod) {
        for term in terms_in_force(pod) {
            let Some(holders) = self.holders.get_mut(term) else { continue };
            *holders -= 1;
            if *holders == 0 {
                self.holders.remove(term);
                self.changed = true;
            }
        }
    }

    /// Whether the set of terms has changed since the last call.
    pub fn take_changed(&mut self) -> bool {
        std::mem::take(&mut self.changed)
    }

    pub fn may_concern(&self, pod: &Pod, namespace: Option<&Namespace>) -> bool {
        self.holders.keys().any(|term| {
            let selects_namespace = term.namespace_selector.as_ref().is_some_and(|selector| {
                namespace.is_none_or(|namespace| selector.matches(&namespace.labels))
            });
            (selects_namespace || term.namespaces.contains(&pod.template.namespace))
                && term.pods.matches(&pod.identity.labels)
        })
    }
}

fn terms_in_force(pod: &Pod) -> &[Shared<PodTerm>] {
    if pod.node.is_some() && !pod.phase.has_ended() { &pod.template.repels } else { &[] }
}
