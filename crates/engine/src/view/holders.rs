//! Who has the quota or the room that a group wants.

use std::collections::BTreeMap;

use super::View;
use crate::inventory::node_rules;
use crate::ledger::{Charge, ChargeState};
use crate::model::{Amount, Constraints, GroupId, GroupKey, Meter, Name, Resource, Shared};

/// What a group lacks.
pub struct Want {
    pub resource: Resource,
    /// The queue whose limit is in the way. `None` if nodes are what it lacks.
    pub queue: Option<Name>,
    pub pool: Option<Name>,
    pub user: Option<Name>,
    /// Those of its waiting pods.
    pub constraints: Vec<Shared<Constraints>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Holder {
    /// Another scheduler's pod stands as a lone pod.
    pub group: GroupId,
    /// It waits too, and has this reserved.
    pub is_reserved: bool,
}

impl View<'_> {
    /// How much each holder has of what is wanted. Pods whose Binding is not yet sent have nothing.
    pub fn holders(self, want: &Want) -> BTreeMap<Holder, Amount> {
        let (catalog, ledger) = (self.world.catalog(), self.world.ledger());
        let pool = want.queue.as_ref().and_then(|queue| {
            let mut pools = catalog.queues.get(queue)?.pools.iter();
            Some(pools.find(|(name, _)| Some(name) == want.pool.as_ref())?.1.clone())
        });
        let (meter, mut holders) = (Meter { pool, resource: want.resource.clone() }, BTreeMap::new());
        for charge in ledger.ids().map(|id| ledger.get(id)).filter(|it| self.is_in_the_way(it, want)) {
            let amount = ledger.bill([charge]).get(&meter);
            if let Some(group) = self.holder_of(charge).filter(|_| amount > 0) {
                *holders.entry(Holder { group, is_reserved: charge.is_reserved() }).or_default() += amount;
            }
        }
        holders
    }

    fn is_in_the_way(self, charge: &Charge, want: &Want) -> bool {
        let ledger = self.world.ledger();
        let is_wanted = |own: &Shared<Constraints>| match ledger.node_of(charge) {
            Some(node) => node_rules::check(own, node).is_ok(),
            // The reader may not list nodes, so only the same wishes show that the node would do.
            None => {
                let theirs = &charge.shape.constraints;
                !own.is_choosy()
                    || (&own.node_selector, &own.node_affinity)
                        == (&theirs.node_selector, &theirs.node_affinity)
            }
        };
        charge.state != ChargeState::Assumed
            && match &want.queue {
                Some(queue) => {
                    ledger.is_under(charge, queue) && want.user.as_ref().is_none_or(|it| *it == charge.user)
                }
                None => charge.node.is_some() && !charge.is_spare() && want.constraints.iter().any(is_wanted),
            }
    }

    pub(super) fn holder_of(self, charge: &Charge) -> Option<GroupId> {
        let of_hold = || charge.hold()?.holder.clone();
        let of_pod = || {
            let pod = self.world.catalog().pod(charge.occupant.pod?)?;
            let (namespace, name) = (pod.template.namespace.clone(), pod.name.clone());
            Some(GroupKey::id(namespace, name, Some(pod.uid)))
        };
        of_hold().or_else(|| charge.occupant.group.clone()).or_else(of_pod)
    }
}
