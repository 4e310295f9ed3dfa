//! Which health signals are trusted.
//!
//! Invariant: trust follows from the nodes as they are now, so a restart comes to the same answer.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::Name;

/// A signal that fires on fewer nodes is trusted, however small the cluster is.
const FEWEST_TO_DISTRUST: usize = 3;

/// The nodes against which a signal's share is judged.
pub struct Fleet<'a> {
    pub nodes: usize,
    pub gpu_nodes: usize,
    pub has_gpus: &'a dyn Fn(&Name) -> bool,
}

#[derive(Clone, Default)]
pub struct Signals {
    /// The nodes on which each signal fires.
    firing: BTreeMap<Name, BTreeSet<Name>>,
    distrusted: BTreeSet<Name>,
}

impl Signals {
    pub fn note(&mut self, node: &Name, before: &[Name], after: &[Name]) {
        for signal in before {
            self.firing.get_mut(signal).into_iter().for_each(|nodes| _ = nodes.remove(node));
        }
        for signal in after {
            self.firing.entry(signal.clone()).or_default().insert(node.clone());
        }
    }

    pub fn is_trusted(&self, signal: &Name) -> bool {
        !self.distrusted.contains(signal)
    }

    /// Every signal that has ever fired, with the nodes on which it does now.
    pub fn all(&self) -> impl Iterator<Item = (&Name, &BTreeSet<Name>)> {
        self.firing.iter()
    }

    /// Returns the signals whose trust has changed, with their nodes.
    ///
    /// A monitor of GPUs runs only where there are some, so those nodes are judged by themselves too.
    pub fn judge(&mut self, fleet: &Fleet) -> Vec<(Name, BTreeSet<Name>)> {
        let is_most = |firing: usize, all: usize| firing >= FEWEST_TO_DISTRUST && 2 * firing > all;
        let mut changed = Vec::new();
        for (signal, nodes) in &self.firing {
            let with_gpus = nodes.iter().filter(|node| (fleet.has_gpus)(node)).count();
            let has_changed = match is_most(nodes.len(), fleet.nodes) || is_most(with_gpus, fleet.gpu_nodes) {
                true => self.distrusted.insert(signal.clone()),
                false => self.distrusted.remove(signal),
            };
            changed.extend(has_changed.then(|| (signal.clone(), nodes.clone())));
        }
        changed
    }
}
