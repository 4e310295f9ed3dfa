//! The room and quota that a waiting group is to have, and the holds on what is idle of it.
//!
//! Invariant: on a node, a waiting group holds only what is idle, so it overcommits none.

use std::borrow::Cow;
use std::sync::Arc;

use fixedbitset::FixedBitSet;

use crate::admission::{Selection, added_bill};
use crate::group::{Group, spares};
use crate::ledger::{Charge, ChargeId, ChargeState, Hold, HoldScope, Ledger, NodeId, Occupant, Purpose};
use crate::model::{Amount, Bill, Cards, Resource, Resources, Shape, Shared, Time};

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

    /// Holds the quota, and what is idle of the room.
    pub fn hold(&self, group: &Group, purpose: &Purpose, ledger: &mut Ledger) {
        let on_node = self.terms(group, purpose, HoldScope::Node);
        RoomHolder::new(group, on_node).hold(&self.slots, Resources::NONE, ledger);
        self.hold_quota(group, purpose, ledger);
    }

    /// Holds all that is on no node.
    pub fn hold_quota(&self, group: &Group, purpose: &Purpose, ledger: &mut Ledger) {
        let quota = if self.is_of_user_alone { HoldScope::UserQuota } else { HoldScope::Quota };
        let quota = self.terms(group, purpose, quota(self.bill.clone()));
        ledger.add(Charge::unplaced(Resources::default(), Some(group.payer()), quota));
        if !self.anywhere.is_empty() {
            ledger.add(Charge::unplaced(
                self.anywhere.clone(),
                None,
                self.terms(group, purpose, HoldScope::Anywhere),
            ));
        }
    }

    pub fn terms(&self, group: &Group, purpose: &Purpose, scope: HoldScope) -> Hold {
        Hold { from: self.start, ..Hold::new(group.id(), purpose.clone(), scope) }
    }
}

/// Makes one waiting group's holds on nodes.
pub struct RoomHolder<'a> {
    group: &'a Group,
    pub terms: Arc<Hold>,
    /// The last slot that got a hold, and that hold. Most of a gang's holds differ only in their node.
    last: Option<(&'a Charge, Charge)>,
}

impl<'a> RoomHolder<'a> {
    pub fn new(group: &'a Group, terms: Hold) -> Self {
        Self { group, terms: Arc::new(terms), last: None }
    }

    /// Holds what is idle of the slots' room. What is `coming` free on their node with the pods that they wait for is
    /// not kept twice.
    pub fn hold(&mut self, slots: &'a [Charge], coming: &Resources, ledger: &mut Ledger) {
        let mut coming = Cow::Borrowed(coming);
        for (index, slot) in slots.iter().enumerate() {
            if let Some(idle) = idle_part(self.group, slot, &coming, &self.terms, ledger) {
                ledger.add(self.hold_for(slot, idle));
            }
            if !coming.is_empty() && index + 1 < slots.len() {
                coming = Cow::Owned(coming.less(&slot.shape.requests));
            }
        }
    }

    fn hold_for(&mut self, slot: &'a Charge, requests: Resources) -> Charge {
        let is_alike = |(earlier, hold): &(&Charge, Charge)| {
            (&earlier.shape, &earlier.occupant, &hold.shape.requests)
                == (&slot.shape, &slot.occupant, &requests)
        };
        self.last.take_if(|last| !is_alike(last));
        let (_, like) = self.last.get_or_insert_with(|| {
            let Shape { constraints, relations, cards, .. } = &*slot.shape;
            let (constraints, relations, cards) = (constraints.clone(), relations.clone(), cards.clone());
            let shape = Shared::new(Shape { requests, constraints, relations, cards, ..Shape::default() });
            (slot, Charge::new(shape, None, ChargeState::Held(self.terms.clone()), slot.occupant.successor()))
        });
        Charge { node: slot.node, cards: slot.cards, allotments: slot.allotments.clone(), ..like.clone() }
    }
}

/// `None` if nothing need be kept for the slot yet.
fn idle_part(
    group: &Group,
    slot: &Charge,
    coming: &Resources,
    hold: &Hold,
    ledger: &Ledger,
) -> Option<Resources> {
    let node = ledger.nodes().get(slot.node?);

    // A spare that the group may not borrow stays open to those that may, unless they could move a promised start.
    let free = if node.spares.is_empty() || spares::may_borrow(group) || hold.from.is_some() {
        Cow::Borrowed(&node.free)
    } else {
        Cow::Owned(ledger.free_beside_spares(slot.node?, Some(group.id())))
    };
    // What another group is to have on no node in particular is not idle.
    let unreserved =
        |it| if ledger.reserved_anywhere().get(it) > 0 { ledger.unreserved(it) } else { Amount::MAX };
    let idle = |(it, amount): (_, Amount)| {
        let idle = (amount - coming.get(it)).min(free.get(it)).min(unreserved(it));
        (idle > 0).then(|| (Resource::clone(it), idle))
    };
    let mut requests: Resources = slot.shape.requests.iter().filter_map(idle).collect();
    // What is idle on the node's other cards is of no use to the slot.
    if let Some(Cards { kind, .. }) = &slot.shape.cards {
        let free = |index| Some(node.free_cards().nth(index)?.share.compute.max(0));
        requests.set(kind, requests.get(kind).min(slot.cards.indexes().filter_map(free).sum::<i64>().into()));
    }
    // Its cards, devices, ports and anti-affinity are kept for it even where nothing is idle.
    let (relations, has_devices) =
        (&slot.shape.relations, !slot.cards.is_empty() || !slot.allotments.is_empty());
    let is_needed = has_devices || !relations.anti_affinity.is_empty() || !relations.host_ports.is_empty();
    (is_needed || !requests.is_empty()).then_some(requests)
}
