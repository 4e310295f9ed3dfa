//! Quota whose use depends on where pods go: that of pools, and of devices that are chosen on the node.

use std::collections::BTreeMap;

use super::fit::{IncomingPod, Rule, Site};
use crate::ledger::Ledger;
use crate::model::{Amount, Node, Rejection, Resource, Resources, Selector, Shared, times_in};

/// What placement asks of a queue.
pub trait Quota {
    /// What may still be used of each resource whose use depends on the node.
    fn left_by_node(&self, ledger: &Ledger) -> BTreeMap<Resource, Amount>;
}

/// A kind of node: for each of some pools, whether it is in it.
pub type Model = Vec<(Shared<Selector>, bool)>;

pub fn is_of_model(node: &Node, model: &Model) -> bool {
    model.iter().all(|(pool, is_in)| pool.matches(&node.labels) == *is_in)
}

/// Counts down as a run of pods is placed.
#[derive(Clone, Default)]
pub struct Allowance(BTreeMap<Resource, Amount>);

impl Allowance {
    pub fn of(ledger: &Ledger, incoming: &IncomingPod) -> Self {
        Self(incoming.quota.map(|quota| quota.left_by_node(ledger)).unwrap_or_default())
    }

    /// How often the amounts may be used on a node of these pools.
    pub fn holds(&self, amounts: &Resources, pools: &[Resource]) -> u32 {
        let amounts = amounts.clone().also_in(pools);
        let times =
            amounts.iter().filter_map(|(resource, amount)| Some(times_in(*self.0.get(resource)?, amount)));
        times.min().unwrap_or(u32::MAX)
    }

    pub fn spend(&mut self, amounts: &Resources, pools: &[Resource], times: u32) {
        for (resource, amount) in amounts.clone().also_in(pools).iter() {
            self.0.get_mut(resource).into_iter().for_each(|left| *left -= amount * Amount::from(times));
        }
    }
}

struct Pools {
    allowance: Allowance,
    requests: Resources,
    model: Model,
}

pub(super) fn set_up(ledger: &mut Ledger, incoming: &IncomingPod) -> Option<Box<dyn Rule>> {
    let (requests, mut allowance) = (&incoming.shape.requests, Allowance::of(ledger, incoming));
    allowance.0.retain(|resource, _| resource.pool().is_some() && requests.get(resource.anywhere()) > 0);
    let model =
        if incoming.shape.requests.accelerator().is_some() { incoming.model.clone() } else { Model::new() };
    (!allowance.0.is_empty() || !model.is_empty())
        .then(|| Box::new(Pools { allowance, requests: requests.clone(), model }) as _)
}

impl Rule for Pools {
    fn room(&self, site: &Site) -> Result<u32, Rejection> {
        let room = self.allowance.holds(&self.requests, site.pools());
        if room > 0 && is_of_model(site.node, &self.model) { Ok(room) } else { Err(Rejection::Pool) }
    }

    fn take(&mut self, site: &Site, count: u32) {
        self.allowance.spend(&self.requests, site.pools(), count);
    }
}
