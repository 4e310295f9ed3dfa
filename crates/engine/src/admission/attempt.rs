//! One try at a group's demand, with the holds that are open to it.

use fixedbitset::FixedBitSet;

use super::applicant::{applicant, held_min_resources};
use super::decision::Decision;
use super::explain;
use super::selection::{Grant, Refusal, added_bill, never_fits};
use crate::group::bookings::Permit;
use crate::group::{Catalog, Demand, DemandKind, Group, MemberState};
use crate::ledger::{Applicant, Charge, HoldScope, Ledger, Precedence};
use crate::model::{Allocation, Blocker, Effort, Shared, Time};
use crate::place::Censuses;
use crate::quota::guarantee;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attempt {
    Blocked,
    Admitted,
    /// The group was admitted, and the holds of waiting groups that were open to it have been released.
    AdmittedOverReservations,
}

pub struct Granted {
    pub grant: Grant,
    pub attempt: Attempt,
    /// When the room or quota that it has borrowed as backfill must be free again.
    pub lent_until: Option<Time>,
}

/// How far a try goes.
#[derive(Clone, Copy)]
pub struct Thoroughness {
    /// The most work that the search for room may spend.
    pub work: u64,
    /// The most for each search that says why it failed.
    pub work_to_explain: u64,
    /// A lack of nodes comes with its numbers.
    pub explains: bool,
}

/// Charges the demand, if drivers have failed to prepare some devices for the group, and it fits without them.
pub fn without_failed_devices(
    (group, demand): (&Group, &Demand),
    catalog: &Catalog,
    ledger: &mut Ledger,
    thoroughness: Thoroughness,
    censuses: &mut Censuses,
) -> Option<Granted> {
    let picks = Some(group.failed_devices()).filter(|it| !it.is_empty())?.to_vec();
    let unexplained = Thoroughness { explains: false, work_to_explain: 0, ..thoroughness };
    let granted = ledger.transact(|ledger| {
        let closure = ledger.add(Charge::of_devices(Shared::new(Allocation { picks, reach: None }), None));
        attempt((group, demand), catalog, ledger, unexplained, censuses).inspect(|_| ledger.release(closure))
    });
    granted.ok()
}

/// Charges the demand, or says what blocks it.
pub fn attempt(
    (group, demand): (&Group, &Demand),
    catalog: &Catalog,
    ledger: &mut Ledger,
    thoroughness: Thoroughness,
    censuses: &mut Censuses,
) -> Result<Granted, Blocker> {
    let shapes = group.members().with(MemberState::Waiting).map(|set| &set.template.shape);
    if !ledger
        .peers()
        .has_room_for(&group.id().namespace, shapes.chain(demand.late.iter().map(|it| &it.shape)))
    {
        return Err(Blocker::TooCostly(Effort::Terms));
    }
    let applicant = applicant(group, demand, catalog, ledger);
    let allowance = group.allowance(catalog);
    let allowance = &match applicant.precedence {
        Precedence::Claimant => {
            let planned = ledger.reserved_quota(group.id()).map(|(_, bill)| bill.clone());
            allowance.for_claimant(ledger, planned.unwrap_or_default())
        }
        _ => allowance.for_admission(ledger),
    };
    let decision =
        Decision { group, demand, catalog, allowance, favoured: None, precedence: applicant.precedence };
    ledger.work().begin_search(thoroughness.work);
    let granted = grant(&decision, &applicant, ledger);
    let cut_off = ledger.work().end_search();
    let refusal = match (granted, cut_off) {
        (Ok(granted), _) => return Ok(granted),
        (Err(_), Some(_)) => Refusal::Nodes,
        (Err(refusal), None) => refusal,
    };

    ledger.work().begin_search(thoroughness.work_to_explain);
    let is_of_use = match &refusal {
        Refusal::Nodes => true,
        Refusal::Other(it) => thoroughness.explains && matches!(**it, Blocker::Quota { .. }),
    };
    let never = if is_of_use { never_fits(group, catalog, ledger) } else { None };
    ledger.work().end_search();
    let mut blocker = match (refusal, cut_off) {
        (_, Some(effort)) if never.is_none() => Blocker::TooCostly(effort),
        (refusal, _) if thoroughness.explains => {
            explain::blocker(&decision, &applicant, refusal, ledger, (censuses, thoroughness.work_to_explain))
        }
        (Refusal::Nodes, _) => Blocker::Capacity(Box::default()),
        (Refusal::Other(blocker), _) => *blocker,
    };
    let ahead = group.own_booking(catalog).filter(|(_, it)| catalog.now < it.spec.start && never.is_none());
    match (&mut blocker, ahead) {
        (Blocker::Capacity(_) | Blocker::NodesBooked { .. }, Some((name, booked)))
            if demand.kind == DemandKind::Start =>
        {
            blocker = Blocker::BookingAhead { booking: name.clone(), start: booked.spec.start }
        }
        (Blocker::Capacity(shortage), _) => shortage.never = never,
        (Blocker::Quota { never: unfit, .. }, _) => *unfit = never.map(Box::new),
        _ => {}
    }
    Err(blocker)
}

fn grant(decision: &Decision, applicant: &Applicant, ledger: &mut Ledger) -> Result<Granted, Refusal> {
    let Decision { group, demand, catalog, allowance, .. } = *decision;
    if demand.kind == DemandKind::Extend && held_min_resources(group, ledger).is_some() {
        let precedence = Precedence::MinResources;
        let ahead = Applicant { precedence, outranked: Vec::new(), owed_in: Vec::new(), ..*applicant };
        if let Ok(granted) = make(Decision { precedence, ..decision.clone() }, &ahead, ledger) {
            return Ok(granted);
        }
    }
    // Further members that are owed have come before the borrowers in line, so only those go now.
    if demand.kind == DemandKind::Extend
        && applicant.precedence == Precedence::None
        && guarantee::covers(&catalog.queues, ledger, group.queue(), || added_bill(group, ledger))
    {
        let allowance = &allowance.clone().without_borrowing();
        if let Ok(granted) = make(Decision { allowance, ..decision.clone() }, applicant, ledger) {
            return Ok(granted);
        }
    }
    make(decision.clone(), applicant, ledger)
}

fn make(mut decision: Decision, applicant: &Applicant, ledger: &mut Ledger) -> Result<Granted, Refusal> {
    let open = ledger.reserved_open_to(applicant);
    let has_quota = decision.catalog.queues.has_quota(applicant.queue);
    let lent = open.iter().filter_map(|id| {
        let (charge, hold) = (ledger.get(*id), ledger.get(*id).hold()?);
        let may_be_used = has_quota || !matches!(hold.scope, HoldScope::Quota(_) | HoldScope::UserQuota(_));
        (may_be_used && !hold.yields_to(applicant, ledger.confines_of(charge)))
            .then_some((charge.node, hold.from))
    });
    let lent = Vec::from_iter(lent);
    // Backfill is best put where the room would otherwise be idle.
    decision.favoured = Some(FixedBitSet::from_iter(lent.iter().filter_map(|(node, _)| Some((*node)?.0))))
        .filter(|it| !it.is_clear());
    let grant = ledger.transact(|ledger| {
        ledger.release_all(&open);
        decision.make(ledger)
    })?;
    let is_used = |node| grant.on_nodes().any(|id| ledger.get(id).node == Some(node));
    let (group, catalog) = (decision.group, decision.catalog);
    let booked = catalog.bookings.iter().filter(|&(name, booked)| {
        let is_there = |id| ledger.get(id).node.is_some_and(|node| booked.nodes.contains(node.0));
        group.permit((name, booked), catalog.now, catalog) == Some(Permit::EndsFirst)
            && grant.on_nodes().any(is_there)
    });
    let reserved = lent.into_iter().filter(|(node, _)| node.is_none_or(is_used)).filter_map(|(_, from)| from);
    let lent_until = reserved.chain(booked.map(|(_, booked)| booked.spec.start)).min();
    let attempt = if open.is_empty() { Attempt::Admitted } else { Attempt::AdmittedOverReservations };
    Ok(Granted { grant, attempt, lent_until })
}
