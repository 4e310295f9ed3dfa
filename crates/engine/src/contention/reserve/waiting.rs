//! Prices room by how long it may take to come free by itself.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;

use crate::group::{Catalog, Groups, MemberState, will_be_held};
use crate::ledger::{Charge, ChargeId, Hold, Ledger, NodeId};
use crate::model::{Amount, GroupId, Meter, Name, Resource, Time};
use crate::place::{Clearing, ToPrice};

const NODES_PRICED: usize = 512;

/// How long room may take to come free. The least is the soonest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wait {
    /// Pods that are not preemptible and have no time limit, as notebooks and servers are, or are stuck terminating.
    lasting: u32,
    /// Pods with no time limit. Each is one more that may run for long, whatever its size.
    open_ended: u32,
    until: Time,
    /// Pods on nodes on probation. It decides only between waits that look equally long.
    on_probation: u32,
    amount: Amount,
}

impl Wait {
    pub fn is_lasting(self) -> bool {
        self.lasting > 0
    }

    /// `None` if some pod has no time limit.
    pub fn end(self) -> Option<Time> {
        (self.open_ended == 0).then_some(self.until)
    }
}

impl std::ops::Add for Wait {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            lasting: self.lasting + other.lasting,
            open_ended: self.open_ended + other.open_ended,
            until: self.until.max(other.until),
            on_probation: self.on_probation + other.on_probation,
            amount: self.amount + other.amount,
        }
    }
}

#[derive(Clone)]
pub struct Waiting<'a> {
    pub groups: &'a Groups,
    pub waiter: &'a GroupId,
    /// It has several pods, and so would rather not have a node on probation.
    pub is_gang: bool,
    pub resource: &'a Resource,
    pub catalog: &'a Catalog,
    /// Only what will have ended by then is waited for.
    pub by: Option<Time>,
    pub awaited: Vec<(Charge, Wait)>,
    /// The wait for each opening that was priced, the shortest first.
    pub prices: Vec<(Wait, NodeId)>,
}

impl Waiting<'_> {
    /// Another scheduler's pods are not waited for, as it may well put others in their place.
    fn wait_for(&self, ledger: &Ledger, id: ChargeId) -> Option<Wait> {
        let charge = Some(ledger.get(id)).filter(|charge| !charge.is_reserved())?;
        let is_risky =
            self.is_gang && charge.node.is_some_and(|it| ledger.nodes().on_probation().contains(it.0));
        let wait = Wait {
            on_probation: is_risky.into(),
            amount: charge
                .hold()
                .and_then(Hold::lent_shape)
                .unwrap_or(&charge.shape)
                .requests
                .get(self.resource),
            ..Wait::default()
        };
        if charge.is_stuck(self.catalog.now) {
            return Some(Wait { lasting: 1, open_ended: 1, ..wait });
        }
        if let Some(gone_by) = charge.occupant.gone_by
            && !will_be_held(charge, self.groups, self.catalog)
        {
            return Some(Wait {
                until: if gone_by == Time::NEVER { self.catalog.now } else { gone_by },
                ..wait
            });
        }
        let id = charge.occupant.group.as_ref().filter(|id| charge.queue.is_some() && *id != self.waiter)?;
        let group = self.groups.get(id)?;
        Some(match group.ends() {
            Some(until) => Wait { until, ..wait },
            None => Wait { lasting: (!group.terms().preemptible).into(), open_ended: 1, ..wait },
        })
    }
}

impl Clearing for Waiting<'_> {
    type Price = Wait;
    const IS_CHOICE_BINDING: bool = false;

    fn to_price(&self, _: &Ledger, nodes: FixedBitSet, _: (&Resource, Amount)) -> ToPrice<Wait> {
        ToPrice::Emptiest(nodes, NODES_PRICED)
    }

    fn price(&self, ledger: &Ledger, id: ChargeId) -> Option<Wait> {
        let is_in_time = |wait: &Wait| self.by.is_none_or(|by| wait.end().is_some_and(|end| end <= by));
        self.wait_for(ledger, id).filter(is_in_time)
    }

    fn note_prices(&mut self, prices: impl Iterator<Item = (Wait, NodeId)>) {
        self.prices = prices.collect();
    }

    fn clear(&mut self, ledger: &mut Ledger, id: ChargeId) -> Vec<NodeId> {
        self.awaited.extend(self.price(ledger, id).map(|wait| (ledger.get(id).clone(), wait)));
        ledger.release(id);
        Vec::new()
    }
}

/// When the groups with time limits, under the queue, will have given back so much on the meter.
pub fn quota_free_at(
    (queue, meter, mut lacking): (&Name, &Meter, Amount),
    ends: &BTreeSet<(Time, GroupId)>,
    groups: &Groups,
    catalog: &Catalog,
    ledger: &Ledger,
) -> Option<Time> {
    let running = ends.iter().filter_map(|(end, id)| Some((*end, groups.get(id)?)));
    let mut within = running.filter(|(_, group)| ledger.lineage(group.queue()).any(|name| name == queue));
    within.find_map(|(end, group)| {
        let pods =
            group.members().pods(MemberState::is_placed).filter_map(|pod| catalog.charge_of(pod, ledger));
        lacking -=
            ledger.bill(pods.chain(ledger.held_for(group.id()).map(|(_, charge, _)| charge))).get(meter);
        (lacking <= 0).then_some(end)
    })
}
