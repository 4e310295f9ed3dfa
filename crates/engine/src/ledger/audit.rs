//! Debug builds work the totals out again from the charges, and compare.

use super::accounts::Accounts;
use super::holders::Holders;
use super::{Ledger, pool_meters_of};
use crate::model::Resources;

/// An audit may look at so many charges and nodes for each change since the last, which keeps large tests fast.
const LOOKS_PER_CHANGE: u64 = 16;

impl Ledger {
    /// Panics if a total has drifted. Call it outside any transaction.
    pub fn audit(&mut self) {
        let size = (self.charges.len() + self.nodes.len()) as u64;
        if !cfg!(debug_assertions) || (self.version - self.audited_at) * LOOKS_PER_CHANGE < size {
            return;
        }
        self.audited_at = self.version;
        let (mut accounts, mut holders) = (
            Accounts::under(self.accounts.parents.clone(), self.devices.aliases().clone()),
            Holders::default(),
        );
        let mut on_no_node = Resources::default();
        for (id, charge) in self.ids().map(|id| (id, self.get(id))) {
            accounts.count(charge, pool_meters_of(&self.nodes, charge), 1);
            holders.list(id, charge, true);
            match charge.node {
                Some(node) => assert!(self.nodes.get(node).charges.contains(&id), "a node misses {charge:?}"),
                None => on_no_node.add(&charge.shape.requests, 1),
            }
            assert_eq!(self.leaving.contains(&id), charge.occupant.gone_by.is_some(), "of {charge:?}");
        }
        assert!(accounts == self.accounts, "the queues' accounts differ from their charges");
        assert!(holders == self.holders, "the index of holds differs from the charges");
        on_no_node.add(&self.reserved_anywhere, -1);
        assert_eq!(on_no_node, self.unplaced, "the sum of the charges on no node");

        let mut uncordoned_free = Resources::default();
        for entry in self.nodes.ids().map(|id| self.nodes.get(id)) {
            let Some(node) = &entry.node else { continue };
            let mut free = node.allocatable.clone();
            entry.charges.iter().for_each(|id| free.add(&self.get(*id).shape.requests, -1));
            assert_eq!(free, entry.free, "the free room of node {}", entry.name);
            uncordoned_free.add(&free.less(Resources::NONE), (!node.cordoned).into());
        }
        assert_eq!(uncordoned_free, *self.nodes.uncordoned_free(), "the free room of all nodes");
    }
}
