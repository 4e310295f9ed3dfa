//! Pods that are terminating, or are being evicted. Plans count on their room, unless they are stuck.

use std::time::Duration;

use crate::ledger::{Charge, Ledger};
use crate::model::{Time, Uid};
use crate::policy::reservations::Reservation;

/// A pod that outlasts its grace period by this much is stuck.
const SLACK: Duration = Duration::from_secs(30);

fn stuck_at(charge: &Charge) -> Option<Time> {
    charge.occupant.gone_by.map(|time| time + SLACK)
}

pub fn is_stuck(charge: &Charge, now: Time) -> bool {
    stuck_at(charge).is_some_and(|time| time <= now)
}

pub fn release_all(ledger: &mut Ledger, now: Time) {
    let going = ledger.leaving().filter(|id| !is_stuck(ledger.get(*id), now));
    Vec::from_iter(going).into_iter().for_each(|id| ledger.release(id));
}

/// Those of claims that have outlived their pods. They are on no node, so clearing nodes never comes to them.
pub fn release_claims(ledger: &mut Ledger, now: Time) {
    let going =
        ledger.leaving().filter(|id| ledger.get(*id).node.is_none() && !is_stuck(ledger.get(*id), now));
    Vec::from_iter(going).into_iter().for_each(|id| ledger.release(id));
}

pub fn next_stuck_at(ledger: &Ledger, now: Time) -> Option<Time> {
    ledger
        .leaving()
        .filter_map(|id| stuck_at(ledger.get(id)))
        .filter(|time| *time > now && *time < Time::NEVER)
        .min()
}

/// A stuck pod whose room or quota the reservation was waiting for.
pub fn stuck_pod(ledger: &Ledger, reservation: &Reservation, now: Time) -> Option<Uid> {
    let nodes = reservation.node_set();
    let stuck = || ledger.leaving().map(|id| ledger.get(id)).filter(|charge| is_stuck(charge, now));
    let on_nodes = stuck().find(|charge| charge.node.is_some_and(|node| nodes.contains(node.0)));
    on_nodes
        .or_else(|| stuck().find(|charge| charge.queue.as_ref() == Some(&reservation.class.queue)))?
        .occupant
        .pod
}
