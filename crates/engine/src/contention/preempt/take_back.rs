//! The bounds on a gang's right to evict the borrowers of its spares.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;

use crate::contention::Earmark;
use crate::group::{Catalog, Group, MemberState, spares};
use crate::ledger::{Charge, Ledger, NodeId};
use crate::model::{Bill, Name, Resources};
use crate::quota::guarantee::{Reclaim, Usage};

/// The nodes on which the group may have room back. There are none unless it has lost a member.
pub fn nodes(group: &Group, ledger: &Ledger) -> FixedBitSet {
    let may = group.any_demand().is_some_and(|demand| spares::may_take_back(group, demand, ledger));
    ledger.spares_of(group.id()).filter(|_| may).filter_map(|(_, charge, _)| Some(charge.node?.0)).collect()
}

/// Whether a guarantee covers the borrower, and would have it evict the gang in turn. A spare takes no owed work.
pub fn would_be_reclaimed(
    gang: &Group,
    bill: &Bill,
    (borrower, queue): (&Group, &Name),
    catalog: &Catalog,
    ledger: &Ledger,
) -> bool {
    let pods =
        borrower.members().pods(MemberState::is_placed).filter_map(|uid| catalog.charge_of(uid, ledger));
    let (queues, own) = (&catalog.queues, ledger.bill(pods));
    let may_lose = queues.lineage(gang.queue()).any(|(_, it)| it.reclaimable || !it.guaranteed.is_empty());
    gang.terms().preemptible
        && may_lose
        && Reclaim::new(queues, ledger, queue, Usage { bill: &own, replaces: &own }, gang.queue()).is_some()
        && Reclaim::new(queues, ledger, gang.queue(), Usage::new(bill), queue).is_none()
}

/// The most that the group may have on each of those nodes by its spares: they, and what is free anyway.
pub struct Entitled(BTreeMap<NodeId, Resources>);

impl Entitled {
    /// Call it before any victim is released.
    pub fn of(group: &Group, ledger: &Ledger) -> Self {
        let mut room = BTreeMap::new();
        for (node, shape) in ledger.spares_of(group.id()).filter_map(|(_, it, shape)| Some((it.node?, shape)))
        {
            let free = || ledger.nodes().get(node).free.less(Resources::NONE);
            room.entry(node).or_insert_with(free).add(&shape.requests, 1);
        }
        Self(room)
    }

    /// Whether the plan takes no more than that wherever it evicts one of these borrowers.
    pub fn covers<'a>(&self, borrowers: impl Iterator<Item = &'a Charge>, earmark: &Earmark) -> bool {
        borrowers.filter_map(|charge| charge.node).all(|node| {
            let mut taken = Resources::default();
            earmark
                .slots
                .iter()
                .filter(|slot| slot.node == Some(node))
                .for_each(|slot| taken.add(&slot.shape.requests, 1));
            self.0.get(&node).is_none_or(|room| taken.less(room).is_empty())
        })
    }
}
