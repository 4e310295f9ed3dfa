//! The views of queues, and of the ledger.

use std::collections::BTreeMap;

use super::View;
use super::types::{Account, ChargeKind, ChargeView, QueueView};
use crate::ledger::{ChargeState, Hold};
use crate::model::{
    Bill, Limits, Meter, Name, Payer, Pool, QueueState, Resource, Resources, UsageRecord, Warning, limit_on,
};
use crate::quota::{Allowance, access, guarantee, warnings};

impl<'a> View<'a> {
    pub fn queue(self, name: &str) -> Option<QueueView<'a>> {
        let (queues, ledger) = (&self.world.catalog().queues, self.world.ledger());
        let (spec, used) = (queues.get(name)?, ledger.used(name));
        let borrowed = guarantee::borrowed(queues, spec, used);
        let account = |pool: Option<&Pool>| {
            let part = |limits: &Limits| {
                let within = limits.iter().filter(|(meter, _)| meter.pool.as_ref() == pool);
                within.map(|(meter, amount)| (meter.resource.clone(), *amount)).collect()
            };
            Account {
                quota: part(&spec.quota),
                guaranteed: part(&spec.guaranteed),
                used: used.part(pool),
                borrowed: borrowed.part(pool),
            }
        };
        let mut ancestors = queues.lineage(name).skip(1).map(|(name, spec)| (name, queues.state(name, spec)));
        let pods = Meter::overall(&Resource::Pods);
        Some(QueueView {
            stopped_by: ancestors.find(|(_, state)| **state != QueueState::Open),
            lacks_quota: queues.lineage(name).any(|(_, spec)| limit_on(&spec.quota, &pods) == Some(0)),
            warnings: self.shown.warnings.get(name).map_or(&[], Vec::as_slice),
            idle: ledger.idle_for(name).part(None),
            usage: self.shown.usage.of(name),
            oldest_wait: self.shown.tallies.oldest_wait(name),
            state: queues.state(name, spec),
            is_inner: queues.is_inner(name),
            overall: account(None),
            pools: spec.pools.iter().map(|(name, pool)| (name.clone(), account(Some(pool)))).collect(),
            groups: self.shown.tallies.of(name),
        })
    }

    /// What the queue's status is to store of past use. It changes only when the use does.
    pub fn usage_record(self, name: &str) -> Option<UsageRecord> {
        let (history, nodes) = (&self.world.catalog().history, self.world.ledger().nodes());
        let recent = history.of(name).into_iter().flat_map(|it| it.users.values().chain([&it.own]));
        let (as_of, usage) = self.shown.usage.record(name, recent.map(|it| it.at).max(), nodes)?;
        Some(UsageRecord {
            as_of,
            usage,
            recent: history.record(name, as_of, nodes),
            run_times: self.shown.run_times.of(name),
            forecast_margin: self.shown.forecasts.margin_of(name),
        })
    }

    /// Each queue's warnings, worked out now.
    pub fn warnings(self) -> BTreeMap<Name, Vec<Warning>> {
        warnings::of_all(&self.world.catalog().queues, self.world.ledger().nodes())
    }

    /// The queue of a group of the namespace that names this one, or none.
    pub fn queue_for(self, namespace: &str, named: Option<&Name>) -> Name {
        access::queue_for(named, self.world.catalog().namespaces.get(namespace))
    }

    /// Whether the queue is open to new groups of the namespace.
    pub fn takes_groups(self, queue: &Name, namespace: &str) -> bool {
        let catalog = self.world.catalog();
        access::may_use(&catalog.queues, queue, catalog.namespaces.get(namespace)).is_ok()
            && access::is_open(&catalog.queues, queue, catalog.now).is_ok()
    }

    /// Whether the payer's limits leave room for these requests now, in whichever pool they land.
    pub fn has_quota_for(self, payer: Payer, may_borrow: bool, requests: &Resources) -> bool {
        let (queues, ledger) = (&self.world.catalog().queues, self.world.ledger());
        Allowance::new(queues, payer, may_borrow)
            .check(ledger, &Bill::of(requests, ledger.nodes().pool_meters()))
            .is_ok()
    }

    /// The whole ledger, sorted.
    pub fn charges(self) -> Vec<ChargeView> {
        let ledger = self.world.ledger();
        let mut charges = Vec::from_iter(ledger.ids().map(|id| {
            let charge = ledger.get(id);
            let kind = match &charge.state {
                ChargeState::Bound => ChargeKind::Bound,
                ChargeState::Assumed => ChargeKind::Assumed,
                ChargeState::Held(hold) if hold.is_reserved() => ChargeKind::Reserved,
                ChargeState::Held(_) if charge.is_spare() => ChargeKind::Spare,
                ChargeState::Held(_) => ChargeKind::Held,
            };
            let picks = charge.allotments.iter().flat_map(|it| &it.allocation.picks);
            ChargeView {
                node: ledger.node_name(id).cloned(),
                queue: charge.queue.clone(),
                kind,
                requests: charge.hold().and_then(Hold::lent_shape).unwrap_or(&charge.shape).requests.clone(),
                cards: charge.cards,
                devices: picks.map(|pick| pick.device.clone()).collect(),
            }
        }));
        charges.sort();
        charges
    }
}
