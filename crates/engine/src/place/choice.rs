//! The nodes that have been picked for a pod set so far. Nothing is charged yet.

use crate::ledger::{Ledger, NodeId};
use crate::rules::Fit;

pub struct Choice<'a> {
    pub fit: Fit<'a>,
    /// One for each pod.
    pub nodes: Vec<NodeId>,
    pub wanted: u32,
}

impl Choice<'_> {
    pub fn left(&self) -> u32 {
        self.wanted - self.nodes.len() as u32
    }

    pub fn take(&mut self, ledger: &Ledger, node: NodeId, count: u32) {
        if count > 0 {
            self.fit.take(ledger, node, count);
            self.nodes.extend(std::iter::repeat_n(node, count as usize));
        }
    }

    pub fn room(&self, ledger: &Ledger, node: NodeId) -> u32 {
        if self.left() == 0 { 0 } else { self.fit.room(ledger, node).min(self.left()) }
    }
}
