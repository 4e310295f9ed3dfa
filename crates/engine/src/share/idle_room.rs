//! Turns the room that a group is to have into charges on what is idle of it.

use std::collections::BTreeMap;

use crate::ledger::{Charge, ChargeKind, Ledger, NodeId};
use crate::model::{Amount, Cards, Resources, Shape, Shared};
use crate::policy::reservations::{Reservation, reserve};

/// What the `awaited` pods hold besides the class's resource will come free with it, and is not kept twice.
pub fn charge<'a>(
    ledger: &mut Ledger,
    reservation: &mut Reservation,
    awaited: impl Iterator<Item = &'a Charge>,
) {
    let mut coming = BTreeMap::<_, Resources>::new();
    awaited.for_each(|charge| coming.entry(charge.node).or_default().add(&charge.shape.requests, 1));
    for slot in &reservation.slots {
        let Some(node) = slot.node else { continue };
        let coming = coming.entry(slot.node).or_default();
        coming.set(&reservation.class.resource, 0);
        let (needed, free) = (slot.shape.requests.less(coming), &ledger.nodes().get(node).free);
        let mut requests: Resources =
            needed.iter().map(|(it, amount)| (it.clone(), amount.min(free.get(it).max(0)))).collect();
        // What is idle on the node's other cards is of no use to it.
        if let Some(Cards { kind, .. }) = &slot.shape.cards {
            let free = |index| Some(ledger.nodes().get(node).free_cards().nth(index)?.share.compute.max(0));
            requests
                .set(kind, requests.get(kind).min(slot.cards.indexes().filter_map(free).sum::<i64>().into()));
        }
        *coming = coming.less(&slot.shape.requests);
        // Its cards, devices, ports and anti-affinity are kept for it even where nothing is idle.
        let relations = &slot.shape.relations;
        let has_devices = !slot.cards.is_empty() || !slot.allotments.is_empty();
        if !requests.is_empty()
            || has_devices
            || !relations.anti_affinity.is_empty()
            || !relations.host_ports.is_empty()
        {
            let shape = Shared::new(Shape {
                requests,
                constraints: slot.shape.constraints.clone(),
                relations: relations.clone(),
                ..Shape::default()
            });
            let charge = Charge::new(shape, None, ChargeKind::Reserved, slot.occupant.successor());
            reservation.charges.push(ledger.add(Charge {
                node: slot.node,
                cards: slot.cards,
                allotments: slot.allotments.clone(),
                ..charge
            }));
        }
    }
    reservation.charges.extend(reserve(ledger, Some(&reservation.class.queue), reservation.demand.clone()));
    reservation.charges.extend(reserve(ledger, None, reservation.anywhere.clone()));
}

/// Whether some of the class's resource is idle for it, and not all. Its own charges must be lifted.
pub fn is_partly_idle(ledger: &Ledger, reservation: &Reservation) -> bool {
    let resource = &reservation.class.resource;
    let mut needed = BTreeMap::<NodeId, Amount>::new();
    for (node, slot) in reservation.nodes().zip(&reservation.slots) {
        *needed.entry(node).or_default() += slot.shape.requests.get(resource);
    }
    let idle = |(node, needed): (&NodeId, &Amount)| ledger.nodes().free(*node, resource).clamp(0, *needed);
    (1..needed.values().sum()).contains(&needed.iter().map(idle).sum())
}
