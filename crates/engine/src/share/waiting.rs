//! Prices room by how long it may take to come free by itself.

use std::collections::BTreeSet;

use super::{Groups, leaving};
use crate::ledger::{Charge, ChargeId, ChargeKind, Ledger, NodeId};
use crate::lifecycle::Standing;
use crate::model::{Amount, GroupId, Name, Resource, Time};
use crate::place::Clearing;
use crate::policy::reservations::Wait;

pub struct Waiting<'a> {
    pub groups: &'a Groups,
    pub waiter: &'a GroupId,
    pub resource: &'a Resource,
    pub now: Time,
    pub awaited: Vec<(Charge, Wait)>,
}

impl Clearing for Waiting<'_> {
    type Price = Wait;
    const NODES_PRICED: usize = 512;

    /// Another scheduler's pods are not waited for, as it may well put others in their place.
    fn price(&self, ledger: &Ledger, id: ChargeId) -> Option<Wait> {
        let charge = Some(ledger.get(id)).filter(|it| it.kind != ChargeKind::Reserved)?;
        let wait = Wait { amount: charge.shape.requests.get(self.resource), ..Wait::default() };
        if leaving::is_stuck(charge, self.now) {
            return Some(Wait { lasting: 1, open_ended: 1, ..wait });
        }
        if let Some(gone_by) = charge.occupant.gone_by {
            return Some(Wait { until: if gone_by == Time::NEVER { self.now } else { gone_by }, ..wait });
        }
        let id = charge.occupant.group.as_ref().filter(|id| charge.queue.is_some() && *id != self.waiter)?;
        let group = self.groups.get(id)?;
        Some(match group.ends {
            Some(until) => Wait { until, ..wait },
            None => Wait { lasting: (!group.preemptible).into(), open_ended: 1, ..wait },
        })
    }

    fn clear(&mut self, ledger: &mut Ledger, id: ChargeId) -> Vec<NodeId> {
        self.awaited.extend(self.price(ledger, id).map(|wait| (ledger.get(id).clone(), wait)));
        ledger.release(id);
        Vec::new()
    }
}

/// When the groups with time limits, under the queue, will have given back so much.
pub fn quota_free_at(
    groups: &Groups,
    ends: &BTreeSet<(Time, GroupId)>,
    ledger: &Ledger,
    (queue, resource): (&Name, &Resource),
    mut lacking: Amount,
) -> Option<Time> {
    let running = ends.iter().filter_map(|(end, id)| Some((*end, groups.get(id)?)));
    let mut within = running.filter(|(_, group)| ledger.lineage(&group.queue).any(|name| name == queue));
    within.find_map(|(end, group)| {
        let cohorts = group.members.that(Standing::is_placed);
        lacking -= cohorts
            .map(|it| it.template.shape.requests.get(resource) * Amount::from(it.size()))
            .sum::<Amount>();
        (lacking <= 0).then_some(end)
    })
}
