//! The quota that is left while a pod set is being placed, and is not yet in the ledger.

use std::collections::BTreeMap;

use crate::model::{Amount, Bill, Meter, Resources, times_in};

/// What may still be spent on each meter whose use depends on the node: those of pools, and of devices under either name.
#[derive(Clone, Default)]
pub struct Balance(pub(super) BTreeMap<Meter, Amount>);

impl Balance {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Keeps only the pools' meters that these requests would add to.
    pub fn in_pools_for(mut self, requests: &Resources) -> Self {
        self.0.retain(|meter, _| meter.pool.is_some() && requests.get(&meter.resource) > 0);
        self
    }

    /// How often the amounts may be used on a node with these pool meters.
    pub fn holds(&self, amounts: &Resources, pool_meters: &[Meter]) -> u32 {
        let bill = Bill::of(amounts, pool_meters);
        let times = bill.iter().filter_map(|(meter, amount)| Some(times_in(*self.0.get(meter)?, amount)));
        times.min().unwrap_or(u32::MAX)
    }

    pub fn spend(&mut self, amounts: &Resources, pool_meters: &[Meter], times: u32) {
        for (meter, amount) in Bill::of(amounts, pool_meters).iter() {
            if let Some(left) = self.0.get_mut(meter) {
                *left -= amount * Amount::from(times);
            }
        }
    }
}
