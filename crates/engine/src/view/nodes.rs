//! The views of the nodes' health.

use super::View;
use super::types::SignalView;
use crate::model::{Name, Probation};

impl<'a> View<'a> {
    /// What the node's annotation should say, if it says otherwise.
    pub fn unstored_probation(self, node: &Name) -> Option<Option<Probation>> {
        self.health.unstored_probation(node)
    }

    pub fn nodes_on_probation(self) -> usize {
        self.world.ledger().nodes().on_probation().count_ones(..)
    }

    /// The health signals that have fired under this leader.
    pub fn signals(self) -> impl Iterator<Item = SignalView<'a>> {
        self.health.signals().map(|(signal, nodes, is_trusted)| SignalView { signal, nodes, is_trusted })
    }
}
