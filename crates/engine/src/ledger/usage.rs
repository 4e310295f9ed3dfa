use rustc_hash::FxHashMap;

use super::{Charge, ChargeKind};
use crate::model::{Amount, Name, Pick, Resource, Resources, count};

/// What each queue is charged, with the queues below it.
#[derive(Default)]
pub struct Usage {
    pub parents: FxHashMap<Name, Name>,
    pub used: FxHashMap<Name, Resources>,
    pub reserved: FxHashMap<Name, Resources>,
    /// The room on nodes that is held for its own groups.
    pub held: FxHashMap<Name, Resources>,
    /// A queue pays for a shared claim once, overall and in each pool, however many pods under it name it.
    sharers: FxHashMap<(Name, Vec<Pick>, Resource), u32>,
}

impl Usage {
    pub fn under(parents: FxHashMap<Name, Name>) -> Self {
        Self { parents, ..Self::default() }
    }

    /// `pools` are those that the charge's node is in.
    pub fn count(&mut self, charge: &Charge, pools: &[Resource], sign: Amount) {
        let Some(queue) = &charge.queue else { return };
        if charge.kind == ChargeKind::Held && charge.node.is_some() {
            add_to(&mut self.held, queue, &charge.shape.requests, sign);
        }
        if pools.is_empty() && charge.allotments.is_empty() {
            return self.add(queue, charge.kind, &charge.shape.requests, sign);
        }
        self.add(queue, charge.kind, &charge.own_use().also_in(pools), sign);
        for allocation in charge.shared_allocations() {
            let amounts = allocation.by_class().also_in(pools);
            for queue in Vec::from_iter(self.lineage(queue).cloned()) {
                let mut unpaid = Resources::default();
                for (resource, amount) in amounts.iter() {
                    let key = (queue.clone(), allocation.picks.clone(), resource.clone());
                    let was_paid = self.sharers.contains_key(&key);
                    count(&mut self.sharers, key.clone(), sign > 0);
                    if was_paid != self.sharers.contains_key(&key) {
                        unpaid.set(resource, amount);
                    }
                }
                add_to(&mut self.used, &queue, &unpaid, sign);
            }
        }
    }

    fn add(&mut self, queue: &Name, kind: ChargeKind, amounts: &Resources, sign: Amount) {
        let totals = if kind == ChargeKind::Reserved { &mut self.reserved } else { &mut self.used };
        for queue in std::iter::successors(Some(queue), |queue| self.parents.get(*queue)) {
            add_to(totals, queue, amounts, sign);
        }
    }

    pub fn lineage<'a>(&'a self, queue: &'a Name) -> impl Iterator<Item = &'a Name> {
        std::iter::successors(Some(queue), |queue| self.parents.get(*queue))
    }
}

fn add_to(totals: &mut FxHashMap<Name, Resources>, queue: &Name, amounts: &Resources, sign: Amount) {
    let total = totals.entry(queue.clone()).or_default();
    total.add(amounts, sign);
    if total.is_empty() {
        totals.remove(queue);
    }
}
