//! The room and quota that a waiting group is to have, and the holds on what is idle of it.
//!
//! Invariant: on a node, a waiting group holds only what is idle, so it overcommits none.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;

use crate::admission::{Selection, added_bill};
use crate::group::{Group, spares};
use crate::ledger::{Charge, ChargeId, ChargeState, Hold, HoldScope, Ledger, NodeId, Occupant, Purpose};
use crate::model::{Amount, Bill, Cards, Resource, Resources, Shape, Shared, Time};
use crate::place;

#[derive(Clone, Default)]
pub struct Earmark {
    /// What the group will be charged, pod by pod. Empty if it waits only for quota.
    pub slots: Vec<Charge>,
    /// What its `minResources` ask beyond those, which may be on any node.
    pub anywhere: Resources,
    /// What it will add to its queue's use.
    pub bill: Bill,
    /// It waits for its user's quota, and keeps none of the queue's from other users meanwhile.
    pub is_of_user_alone: bool,
    /// When all that it waits for will have ended, if that is known.
    pub start: Option<Time>,
}

impl Earmark {
    /// The earmark for a selection that has been given these charges, in a transaction that will be taken back.
    pub fn of(
        group: &Group,
        selection: &Selection,
        charges: impl Iterator<Item = ChargeId>,
        ledger: &Ledger,
    ) -> Self {
        let slots =
            Vec::from_iter(charges.map(|id| Charge { provisions: Box::default(), ..ledger.get(id).clone() }));
        let mut bill = added_bill(group, ledger);
        // The nodes settle which pools and devices it will pay for.
        bill.raise_to(
            &ledger.bill(&slots).less(&ledger.bill(selection.traded.iter().map(|id| ledger.get(*id)))),
        );
        Self { slots, anywhere: selection.uncovered.clone(), bill, ..Self::default() }
    }

    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.slots.iter().filter_map(|slot| slot.node)
    }

    pub fn node_set(&self) -> FixedBitSet {
        self.nodes().map(|node| node.0).collect()
    }

    /// On these nodes, keeps only the amounts. Its labels, ports or devices could stop the group that goes there first,
    /// and nobody knows when that one will end.
    pub fn yield_on(&mut self, nodes: &FixedBitSet) {
        self.start = None;
        for slot in self.slots.iter_mut().filter(|slot| slot.node.is_some_and(|node| nodes.contains(node.0)))
        {
            let shape = Shared::new(Shape { requests: slot.shape.requests.clone(), ..Shape::default() });
            *slot = Charge {
                node: slot.node,
                ..Charge::new(shape, None, slot.state.clone(), Occupant::default())
            };
        }
    }

    /// Charges the slots as if the group had started. Call it inside a transaction.
    pub fn charge(&self, ledger: &mut Ledger) -> Vec<ChargeId> {
        let slots = self
            .slots
            .iter()
            .filter(|slot| slot.node.is_some_and(|node| ledger.nodes().name(node).is_some()));
        let slots = Vec::from_iter(slots.map(|slot| Charge { state: ChargeState::Assumed, ..slot.clone() }));
        slots.into_iter().map(|slot| ledger.add(slot)).collect()
    }

    /// Holds the quota, and what is idle of the room. What the `awaited` pods take besides the group's main resource
    /// will come free with it, and is not kept twice.
    pub fn hold<'a>(
        &self,
        group: &Group,
        purpose: Purpose,
        awaited: impl Iterator<Item = &'a Charge>,
        ledger: &mut Ledger,
    ) {
        let hold = |scope| Hold { from: self.start, ..Hold::new(group.id(), purpose.clone(), scope) };
        let (on_node, main) =
            (ChargeState::from(hold(HoldScope::Node)), group.main_shape().map(|it| place::packed_by(it)));
        let mut coming = BTreeMap::<_, Resources>::new();
        awaited.for_each(|charge| coming.entry(charge.node).or_default().add(&charge.shape.requests, 1));
        for slot in &self.slots {
            let coming = coming.entry(slot.node).or_default();
            if let Some(main) = main {
                coming.set(main, 0);
            }
            if let Some(charge) = idle_part(group, slot, coming, &on_node, ledger) {
                ledger.add(charge);
            }
            *coming = coming.less(&slot.shape.requests);
        }
        let quota = if self.is_of_user_alone { HoldScope::UserQuota } else { HoldScope::Quota };
        ledger.add(Charge::unplaced(
            Resources::default(),
            Some(group.payer()),
            hold(quota(self.bill.clone())),
        ));
        if !self.anywhere.is_empty() {
            ledger.add(Charge::unplaced(self.anywhere.clone(), None, hold(HoldScope::Anywhere)));
        }
    }

    /// Whether some of the resource is idle for the group, and not all. Its own holds must have been released.
    pub fn is_partly_idle(&self, resource: &Resource, ledger: &Ledger) -> bool {
        let mut needed = BTreeMap::<NodeId, Amount>::new();
        for (node, slot) in self.nodes().zip(&self.slots) {
            *needed.entry(node).or_default() += slot.shape.requests.get(resource);
        }
        let idle =
            |(node, needed): (&NodeId, &Amount)| ledger.nodes().free(*node, resource).clamp(0, *needed);
        (1..needed.values().sum()).contains(&needed.iter().map(idle).sum())
    }
}

/// `None` if nothing need be kept for the slot yet.
fn idle_part(
    group: &Group,
    slot: &Charge,
    coming: &Resources,
    state: &ChargeState,
    ledger: &Ledger,
) -> Option<Charge> {
    let node = ledger.nodes().get(slot.node?);
    let needed = slot.shape.requests.less(coming);
    // A spare that the group may not borrow stays open to those that may, unless they could move a promised start.
    let is_promised = matches!(state, ChargeState::Held(hold) if hold.from.is_some());
    let free = if spares::may_borrow(group) || is_promised {
        node.free.clone()
    } else {
        ledger.free_beside_spares(slot.node?, Some(group.id()))
    };
    // What another group is to have on no node in particular is not idle.
    let unreserved =
        |it| if ledger.reserved_anywhere().get(it) > 0 { ledger.unreserved(it) } else { Amount::MAX };
    let idle = |(it, amount): (_, Amount)| {
        (Resource::clone(it), amount.min(free.get(it).min(unreserved(it)).max(0)))
    };
    let mut requests: Resources = needed.iter().map(idle).collect();
    // What is idle on the node's other cards is of no use to the slot.
    if let Some(Cards { kind, .. }) = &slot.shape.cards {
        let free = |index| Some(node.free_cards().nth(index)?.share.compute.max(0));
        requests.set(kind, requests.get(kind).min(slot.cards.indexes().filter_map(free).sum::<i64>().into()));
    }
    // Its cards, devices, ports and anti-affinity are kept for it even where nothing is idle.
    let Shape { constraints, relations, .. } = &*slot.shape;
    let has_devices = !slot.cards.is_empty() || !slot.allotments.is_empty();
    if requests.is_empty()
        && !has_devices
        && relations.anti_affinity.is_empty()
        && relations.host_ports.is_empty()
    {
        return None;
    }
    let shape = Shape {
        requests,
        constraints: constraints.clone(),
        relations: relations.clone(),
        cards: slot.shape.cards.clone(),
        ..Shape::default()
    };
    let charge = Charge::new(Shared::new(shape), None, state.clone(), slot.occupant.successor());
    Some(Charge { node: slot.node, cards: slot.cards, allotments: slot.allotments.clone(), ..charge })
}
