//! A pod goes only to nodes whose pools have quota left for it, and to the pools that its gang has chosen.

use super::fit::{IncomingPod, PoolChoice, Rule, Site};
use crate::ledger::Ledger;
use crate::model::{Rejection, Resources};
use crate::quota::Balance;

struct Pools {
    balance: Balance,
    requests: Resources,
    choice: PoolChoice,
}

pub(super) fn set_up(ledger: &mut Ledger, incoming: &IncomingPod) -> Option<Box<dyn Rule>> {
    let requests = &incoming.shape.requests;
    let balance = incoming.balance(ledger).in_pools_for(requests);
    let choice = if requests.accelerator().is_some() { incoming.pools.clone() } else { PoolChoice::ANY };
    (!balance.is_empty() || choice != PoolChoice::ANY)
        .then(|| Box::new(Pools { balance, requests: requests.clone(), choice }) as _)
}

impl Rule for Pools {
    fn room(&self, site: &Site) -> Result<u32, Rejection> {
        let room = self.balance.holds(&self.requests, site.pool_meters());
        if room > 0 && self.choice.allows(site.node) { Ok(room) } else { Err(Rejection::Pool) }
    }

    fn take(&mut self, site: &Site, count: u32) {
        self.balance.spend(&self.requests, site.pool_meters(), count);
    }
}
