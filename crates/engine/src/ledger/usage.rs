use rustc_hash::FxHashMap;

use super::{Charge, ChargeKind};
use crate::model::{Amount, Name, Resources};

/// What each queue is charged, with the queues below it.
#[derive(Default)]
pub struct Usage {
    pub parents: FxHashMap<Name, Name>,
    pub used: FxHashMap<Name, Resources>,
    pub reserved: FxHashMap<Name, Resources>,
}

impl Usage {
    pub fn count(&mut self, charge: &Charge, sign: Amount) {
        let totals = if charge.kind == ChargeKind::Reserved { &mut self.reserved } else { &mut self.used };
        for queue in std::iter::successors(charge.queue.as_ref(), |queue| self.parents.get(*queue)) {
            let total = totals.entry(queue.clone()).or_default();
            total.add(&charge.shape.requests, sign);
            if total.is_empty() {
                totals.remove(queue);
            }
        }
    }

    pub fn lineage<'a>(&'a self, queue: &'a Name) -> impl Iterator<Item = &'a Name> {
        std::iter::successors(Some(queue), |queue| self.parents.get(*queue))
    }
}
