//! Says why a decision failed.
//!
//! The numbers are those of the cluster without its reservations, which are named only if they alone are in the way.

use fixedbitset::FixedBitSet;

use super::decision::Decision;
use super::selection::{Refusal, Selection};
use crate::group::{DemandKind, choice};
use crate::inventory::Access;
use crate::ledger::{Applicant, HoldScope, Ledger, Purpose};
use crate::model::{Blocker, Limit};
use crate::place::{self, Censuses};

/// If that takes more than this `work`, a lack of nodes is explained by free room alone.
pub fn blocker(
    decision: &Decision,
    applicant: &Applicant,
    refusal: Refusal,
    ledger: &mut Ledger,
    (censuses, work): (&mut Censuses, u64),
) -> Blocker {
    let selection =
        decision.select(&choice::oldest(decision.group.members(), &decision.demand.shortfall), ledger);
    ledger.work().begin_search(work);
    let blocker = by_all_rules(decision, &selection, applicant, refusal, ledger, censuses);
    match (ledger.work().end_search(), blocker) {
        (Some(_), Blocker::Capacity(_)) => Blocker::Capacity(Box::new(
            place::explain_by_room(ledger, censuses, &selection.sets).unwrap_or_default(),
        )),
        (_, blocker) => blocker,
    }
}

fn by_all_rules(
    decision: &Decision,
    selection: &Selection,
    applicant: &Applicant,
    refusal: Refusal,
    ledger: &mut Ledger,
    censuses: &mut Censuses,
) -> Blocker {
    let mut behind = reservation_in_the_way(selection, applicant, &refusal, ledger);
    // Only a start can be backfill, so further members are not told by when they would have to end.
    if let Some(Blocker::BehindReservation { until, .. }) = &mut behind
        && decision.demand.kind != DemandKind::Start
    {
        *until = None;
    }
    ledger.suppose(|ledger| {
        ledger.release_all(&ledger.all_reserved());
        let refusal = match behind.map(|behind| (behind, ledger.suppose(|ledger| decision.make(ledger)))) {
            Some((behind, Ok(_))) => return behind,
            Some((_, Err(refusal))) => refusal,
            None => refusal,
        };
        ledger.release_all(&selection.traded);
        match refusal {
            Refusal::Nodes => booking_in_the_way(decision, selection, ledger).unwrap_or_else(|| {
                let shortage = place::explain(ledger, censuses, &selection.gang, &selection.sets);
                Blocker::Capacity(Box::new(shortage.unwrap_or_default()))
            }),
            Refusal::Other(blocker) => *blocker,
        }
    })
}

/// A Booking whose nodes the group would take, were there none.
fn booking_in_the_way(decision: &Decision, selection: &Selection, ledger: &mut Ledger) -> Option<Blocker> {
    let (catalog, access) = (decision.catalog, &selection.gang.access);
    access.closed_by.first()?;
    let mut unbooked = selection.clone();
    unbooked.gang.access = Access { lent: access.closed.clone(), ..access.unbooked() };
    let nodes: FixedBitSet = ledger.suppose(|ledger| {
        let grant = unbooked.grant(ledger, decision.allowance).ok()?;
        Some(grant.on_nodes().filter_map(|id| Some(ledger.get(id).node?.0)).collect())
    })?;
    let closed = access.closed_by.iter().map(|name| (name, &catalog.bookings[name]));
    let (name, booked) =
        closed.filter(|(_, it)| !it.nodes.is_disjoint(&nodes)).min_by_key(|(_, it)| it.spec.start)?;
    let end_by = Some(booked.spec.start)
        .filter(|start| catalog.now < *start && decision.demand.kind == DemandKind::Start);
    Some(Blocker::NodesBooked { booking: name.clone(), end_by, free_at: booked.spec.end })
}

/// The first of the reservations that are closed to the group and keep something that it lacks.
fn reservation_in_the_way(
    selection: &Selection,
    applicant: &Applicant,
    refusal: &Refusal,
    ledger: &mut Ledger,
) -> Option<Blocker> {
    ledger.waiting_holders().next()?;
    let quota = match refusal {
        Refusal::Other(blocker) => blocker.quota_limit().map(Box::new),
        Refusal::Nodes => None,
    };
    let full_queue = quota.as_ref().map(|it| (&it.queue, &it.limit));
    let mut eligible = FixedBitSet::new();
    selection
        .sets
        .iter()
        .for_each(|set| eligible.union_with(&ledger.nodes_mut().eligible(&set.shape.constraints).all));

    let in_the_way = ledger.waiting_holders().filter_map(|holder| {
        let mut closed = ledger
            .reserved_for(holder)
            .filter(|(_, charge, hold)| !hold.is_open_to(applicant, ledger.confines_of(charge)));
        let (.., hold) = closed.find(|(_, charge, hold)| match (full_queue, &hold.scope) {
            (Some((queue, Limit::UserQuota(user))), _) => {
                charge.user == *user && ledger.is_under(charge, queue)
            }
            (Some(_), HoldScope::UserQuota(_)) => false,
            (Some((queue, _)), _) => ledger.is_under(charge, queue),
            (None, HoldScope::Node) => charge.node.is_some_and(|node| eligible.contains(node.0)),
            (None, scope) => *scope == HoldScope::Anywhere,
        })?;
        let place = if let Purpose::Reservation(seat) = &hold.purpose { Some(seat.place) } else { None };
        Some((place, holder, hold.from))
    });
    let (_, holder, until) = in_the_way.min()?;
    let queue = ledger.reserved_for(holder).find_map(|(_, charge, _)| charge.queue.clone())?;
    let group = (holder.namespace == applicant.rank.group.namespace).then(|| holder.name.clone());
    Some(Blocker::BehindReservation { holder: holder.clone(), group, queue, quota, until })
}
