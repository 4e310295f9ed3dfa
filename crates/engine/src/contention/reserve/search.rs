//! Finds the room for one blocked group that should come free soonest.

use fixedbitset::FixedBitSet;

use super::contenders::Class;
use super::waiting::{Wait, Waiting};
use crate::admission::Selection;
use crate::contention::earmark::Earmark;
use crate::group::{Catalog, Group, Groups};
use crate::ledger::{Charge, ChargeId, Ledger, NodeId};
use crate::model::{Bill, Meter, Pool, Time};
use crate::place::{self, Gang};
use crate::rules::PoolChoice;

pub struct Search<'a> {
    pub group: &'a Group,
    pub class: &'a Class,
    pub selection: Selection<'a>,
    pub groups: &'a Groups,
    pub catalog: &'a Catalog,
    /// Claimants' holds that the search takes for free room.
    pub passed_over: Vec<ChargeId>,
}

#[derive(Clone)]
pub struct Found {
    pub earmark: Earmark,
    /// The charges that must go first.
    pub awaited: Vec<Charge>,
    /// The longest wait for any one pod's room.
    pub longest: Wait,
}

impl Search<'_> {
    /// Looks beside the other reservations, on these nodes or on all. With `by`, it waits only for what ends by then.
    pub fn among(&self, within: Option<FixedBitSet>, by: Option<Time>, ledger: &mut Ledger) -> Option<Found> {
        let (gang, allowance) =
            (Gang { within, ..self.selection.gang.clone() }, self.group.allowance(self.catalog));
        let found = ledger.suppose(|ledger| self.find(&gang, by, ledger))?;
        // The nodes settle what a claim for all devices costs, and which pools pay.
        if allowance.is_ever_passed_by(ledger, &found.earmark.bill) {
            return ledger.suppose(|ledger| self.find(&gang.spending(&allowance.if_alone()), by, ledger));
        }
        Some(found)
    }

    /// What the group would cost, in these pools, if all of Muster's other pods and holds were gone. `None` if it
    /// would not fit even then.
    pub fn bill_if_alone(&self, pools: PoolChoice, ledger: &mut Ledger) -> Option<Bill> {
        let allowance = self.group.allowance(self.catalog).if_alone();
        ledger.suppose(|ledger| {
            ledger.release_all(&ledger.all_reserved());
            let found = self.find(&Gang { pools, ..self.selection.gang.spending(&allowance) }, None, ledger);
            Some(found?.earmark.bill)
        })
    }

    /// The pools whose quota cannot take the whole gang now.
    pub fn spent_pools(&self, ledger: &Ledger) -> Vec<&Pool> {
        let allowance = self.group.allowance(self.catalog);
        let is_spent =
            |pool: &&Pool| allowance.first_passed(ledger, &self.selection.bill_in(ledger, pool)).is_some();
        allowance.pools().into_iter().filter(is_spent).collect()
    }

    /// Leaves the nodes of the spent pools out of `nodes`.
    pub fn affordable(&self, nodes: Option<FixedBitSet>, ledger: &Ledger) -> Option<FixedBitSet> {
        let spent = self.spent_pools(ledger);
        if spent.is_empty() {
            return nodes;
        }
        let all = ledger.nodes().ids().filter(|id| nodes.as_ref().is_none_or(|nodes| nodes.contains(id.0)));
        let is_affordable = |id: &NodeId| {
            ledger.nodes().check(*id).is_some_and(|node| spent.iter().all(|pool| !pool.matches(&node.labels)))
        };
        Some(all.filter(is_affordable).map(|id| id.0).collect())
    }

    fn find(&self, gang: &Gang, by: Option<Time>, ledger: &mut Ledger) -> Option<Found> {
        let Self { group, class, selection, groups, catalog, passed_over } = self;
        let is_too_much = |(it, _)| selection.bill.get(&Meter::overall(it)) > ledger.unreserved_at_best(it);
        if selection.uncovered.iter().any(is_too_much) {
            return None;
        }
        ledger.release_all(&selection.traded);
        ledger.release_all(passed_over);
        // Claims that have outlived their pods are on no node, so clearing nodes never comes to them.
        ledger.release_leaving(catalog.now, |charge| charge.node.is_none());
        let mut waiting = Waiting {
            groups,
            waiter: group.id(),
            is_gang: gang.size > 1,
            resource: &class.resource,
            catalog,
            by,
            awaited: Vec::new(),
        };
        let (slots, longest) = match place::place(ledger, gang, &selection.sets) {
            Some(slots) => (slots, Wait::default()),
            None => place::make_room(ledger, gang, &selection.sets, &mut waiting)?,
        };
        let slots = Vec::from_iter(slots.into_iter().flatten());
        let mut earmark = Earmark::of(group, selection, slots.iter().copied(), ledger);
        let nodes = earmark.node_set();
        let (mut awaited, elsewhere): (Vec<_>, Vec<_>) = waiting
            .awaited
            .into_iter()
            .partition(|(it, _)| it.node.is_some_and(|node| nodes.contains(node.0)));
        // A pod on another node may be in the way too: by its anti-affinity, a volume or a device on the network.
        elsewhere.iter().for_each(|(charge, _)| _ = ledger.add(charge.clone()));
        if !elsewhere.is_empty() && !slots.iter().all(|id| place::still_fits(ledger, gang, *id)) {
            awaited.extend(elsewhere);
        }
        let (awaited, waits): (Vec<_>, Vec<_>) = awaited.into_iter().unzip();
        if earmark.anywhere.is_empty() {
            earmark.start = waits.into_iter().reduce(|sum, wait| sum + wait).and_then(Wait::end);
        }
        Some(Found { earmark, awaited, longest })
    }
}

/// The nodes that a class wants. Those behind it reserve only elsewhere.
pub fn hardware(class: &Class, catalog: &Catalog, ledger: &mut Ledger) -> FixedBitSet {
    let mut nodes = ledger.nodes_mut().eligible(&class.constraints).all.clone();
    let of_others = catalog
        .bookings
        .iter()
        .filter(|(name, it)| it.spec.start <= catalog.now && class.booking.as_ref() != Some(name));
    of_others.for_each(|(_, booked)| nodes.difference_with(&booked.nodes));
    if class.resource.is_accelerator() {
        nodes.intersect_with(&ledger.nodes().having(&class.resource));
    } else if !nodes.is_subset(ledger.nodes().with_accelerators()) {
        nodes.difference_with(ledger.nodes().with_accelerators());
    }
    nodes
}
