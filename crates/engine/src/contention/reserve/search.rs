//! Finds the room for one blocked group that should come free soonest.

use fixedbitset::FixedBitSet;

use super::contenders::Class;
use super::found::Found;
use super::waiting::Waiting;
use crate::admission::Selection;
use crate::contention::earmark::Earmark;
use crate::group::{Catalog, Group, Groups};
use crate::ledger::{Charge, ChargeId, Ledger, NodeId};
use crate::model::{Bill, Meter, Pool, Time};
use crate::place::{self, Gang, PodSet};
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

impl Search<'_> {
    /// Looks on the `usable` nodes, or on all. It looks first at the `old` reservation's, and those `touched` since.
    pub fn afresh(
        &self,
        usable: Option<FixedBitSet>,
        old: Option<&Found>,
        touched: &FixedBitSet,
        ledger: &mut Ledger,
    ) -> Option<Found> {
        let Some(old) = old else { return self.among(usable, None, ledger) };
        let mut near = &old.nodes | touched;
        usable.iter().for_each(|usable| near.intersect_with(usable));
        // A node that has not changed is no better than it was when others were chosen over it.
        let found = if self.needs_domains() { None } else { self.among(Some(near.clone()), None, ledger) };
        let found = found.map(Found::without_runners_up);
        let found = found
            .filter(|it| it.longest() <= old.longest())
            .or_else(|| self.among(usable.clone(), None, ledger))?;
        if found.keeps_the_promise_of(old) {
            return Some(found);
        }
        // The search is greedy, so it may wait for more pods than it must. A start that was promised is kept if it can be.
        [Some(near), usable]
            .into_iter()
            .find_map(|within| self.among(within, old.earmark.start, ledger).map(Found::without_runners_up))
            .or(Some(found))
    }

    /// Looks beside the other reservations, on these nodes or on all. With `by`, it waits only for what ends by then.
    fn among(&self, within: Option<FixedBitSet>, by: Option<Time>, ledger: &mut Ledger) -> Option<Found> {
        let (gang, allowance) =
            (Gang { within, ..self.selection.gang.clone() }, self.group.allowance(self.catalog));
        let found = self.find((&gang, &self.selection.sets), by, ledger)?;
        // The nodes settle what a claim for all devices costs, and which pools pay.
        if allowance.is_ever_passed_by(ledger, &found.earmark.bill) {
            return self.find((&gang.spending(&allowance.if_alone()), &self.selection.sets), by, ledger);
        }
        Some(found)
    }

    /// Looks for the room of some of the pods alone.
    pub fn for_slots(&self, slots: &[&Charge], within: FixedBitSet, ledger: &mut Ledger) -> Option<Found> {
        let gang = Gang { within: Some(within), ..self.selection.gang.clone() };
        self.find((&gang, &PodSet::runs_of(slots)), None, ledger)
    }

    /// Whether each pod could keep its node whatever happened on the others, the layout aside.
    pub fn is_judged_node_by_node(&self, ledger: &Ledger) -> bool {
        let Selection { sets, uncovered, traded, .. } = &self.selection;
        self.passed_over.is_empty()
            && traded.is_empty()
            && uncovered.is_empty()
            && ledger.reserved_anywhere().is_empty()
            && sets.iter().all(|set| place::is_judged_node_by_node(ledger, set))
    }

    pub fn needs_domains(&self) -> bool {
        self.selection.gang.layout.topologies().any(|it| !it.required.is_empty())
    }

    /// What the group would cost, in these pools, if all of Muster's other pods and holds were gone. `None` if it
    /// would not fit even then.
    pub fn bill_if_alone(&self, pools: PoolChoice, ledger: &mut Ledger) -> Option<Bill> {
        let allowance = self.group.allowance(self.catalog).if_alone();
        ledger.suppose(|ledger| {
            ledger.release_all(&ledger.all_reserved());
            let gang = Gang { pools, ..self.selection.gang.spending(&allowance) };
            Some(self.find((&gang, &self.selection.sets), None, ledger)?.earmark.bill)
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

    fn find(&self, pods: (&Gang, &[PodSet]), by: Option<Time>, ledger: &mut Ledger) -> Option<Found> {
        let (earmark, waiting) = ledger.suppose(|ledger| self.clear_room(pods, by, ledger))?;
        Some(Found::new(earmark, waiting, ledger))
    }

    fn clear_room(
        &self,
        (gang, sets): (&Gang, &[PodSet]),
        by: Option<Time>,
        ledger: &mut Ledger,
    ) -> Option<(Earmark, Waiting<'_>)> {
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
            prices: Vec::new(),
        };
        let slots = place::place(ledger, gang, sets)
            .or_else(|| place::make_room(ledger, gang, sets, &mut waiting))?;
        let slots = Vec::from_iter(slots.into_iter().flatten());
        let earmark = Earmark::of(group, selection, slots.iter().copied(), ledger);
        let nodes = earmark.node_set();
        let is_elsewhere = |(it, _): &mut (Charge, _)| it.node.is_none_or(|node| !nodes.contains(node.0));
        let elsewhere = Vec::from_iter(waiting.awaited.extract_if(.., is_elsewhere));
        // A pod on another node may be in the way too: by its anti-affinity, a volume or a device on the network.
        elsewhere.iter().for_each(|(charge, _)| _ = ledger.add(charge.clone()));
        if !elsewhere.is_empty() && !slots.iter().all(|id| place::still_fits(ledger, gang, *id)) {
            waiting.awaited.extend(elsewhere);
        }
        Some((earmark, waiting))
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
