//! The ledger's questions about accounts, and the changes for which all charges are billed again.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::accounts::{self, Accounts, Total};
use super::{Charge, Ledger, Nodes};
use crate::model::{Bill, Meter, Name, Payer};

impl Ledger {
    /// What the charges would add to their queue's use if it had no others.
    pub fn bill<'a>(&'a self, charges: impl IntoIterator<Item = &'a Charge>) -> Bill {
        accounts::bill_all(
            charges.into_iter().map(|charge| (charge, pool_meters_of(&self.nodes, charge))),
            self.devices.aliases(),
        )
    }

    /// The queue's use, with that of the queues below it.
    pub fn used(&self, queue: &str) -> &Bill {
        self.accounts.total(queue, None, Total::Used)
    }

    /// The quota that is kept for waiting groups in and below the queue.
    pub fn reserved(&self, queue: &str) -> &Bill {
        self.accounts.total(queue, None, Total::Reserved)
    }

    /// The part of that which is kept for claimants.
    pub fn claimed(&self, queue: &str) -> &Bill {
        self.accounts.total(queue, None, Total::Claimed)
    }

    /// What the queue's own pods on nodes cost.
    pub fn bound(&self, queue: &str) -> &Bill {
        self.accounts.total(queue, None, Total::Bound)
    }

    /// The users who have any charge under the queue, in no order.
    pub fn users(&self, queue: &str) -> impl ExactSizeIterator<Item = &Name> + use<'_> {
        self.accounts.users(queue)
    }

    /// One user's part of a queue's account.
    pub fn of_user(&self, Payer { queue, user }: Payer, total: Total) -> &Bill {
        self.accounts.total(queue, Some(user), total)
    }

    /// The queue, then its ancestors.
    pub fn lineage<'a>(&'a self, queue: &'a Name) -> impl Iterator<Item = &'a Name> {
        self.accounts.lineage(queue)
    }

    /// Whether the charge counts toward the queue's use.
    pub fn is_under(&self, charge: &Charge, queue: &Name) -> bool {
        charge.queue.as_ref().is_some_and(|own| self.lineage(own).any(|name| name == queue))
    }

    /// Bills all charges again, for this tree of queues and these pools.
    pub fn set_tree(&mut self, parents: FxHashMap<Name, Name>, pool_meters: Vec<Meter>) {
        self.nodes.set_pool_meters(pool_meters);
        self.bill_again(parents);
    }

    fn bill_again(&mut self, parents: FxHashMap<Name, Name>) {
        self.accounts = Accounts::under(parents, self.devices.aliases().clone());
        for (_, charge) in &self.charges {
            self.accounts.count(charge, pool_meters_of(&self.nodes, charge), 1);
            self.billed.extend(billed_to(charge));
        }
    }

    /// Call it once classes or devices have changed, before the next decision. Returns whether devices now count otherwise.
    pub fn settle_aliases(&mut self) -> bool {
        self.devices.objects.settle_aliases();
        let has_changed = self.accounts.aliases != *self.devices.aliases();
        if has_changed {
            self.changes.queues.extend(self.accounts.queues().cloned());
            self.bill_again(self.accounts.parents.clone());
        }
        has_changed
    }

    pub fn take_billed(&mut self) -> BTreeSet<(Name, Name)> {
        std::mem::take(&mut self.billed)
    }
}

pub(super) fn billed_to(charge: &Charge) -> Option<(Name, Name)> {
    Some((charge.queue.clone()?, charge.user.clone()))
}

pub(super) fn pool_meters_of<'a>(nodes: &'a Nodes, charge: &Charge) -> &'a [Meter] {
    charge.node.map_or(&[], |node| &nodes.get(node).pool_meters)
}
