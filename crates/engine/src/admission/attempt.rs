//! One try at a group's demand, with the holds that are open to it.

use fixedbitset::FixedBitSet;

use super::applicant::{applicant, held_min_resources};
use super::decision::Decision;
use super::explain;
use super::selection::{Grant, Refusal};
use crate::group::{Catalog, Demand, DemandKind, Group};
use crate::ledger::{Applicant, HoldScope, Ledger, Precedence};
use crate::model::{Blocker, Time};
use crate::place::Censuses;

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

/// Charges the demand, or says what blocks it. Without `censuses`, a lack of nodes comes with no numbers.
pub fn attempt(
    (group, demand): (&Group, &Demand),
    catalog: &Catalog,
    ledger: &mut Ledger,
    censuses: Option<&mut Censuses>,
) -> Result<Granted, Blocker> {
    let applicant = applicant(group, demand, catalog, ledger);
    let allowance = group.allowance(catalog);
    let allowance = &match applicant.precedence {
        Precedence::Claimant { .. } => {
            let quota =
                ledger.reserved_for(group.id()).map(|(_, charge, _)| charge).filter(|it| it.queue.is_some());
            allowance.for_claimant(ledger, ledger.bill(quota))
        }
        _ => allowance.for_admission(ledger),
    };
    let decision = |precedence| Decision { group, demand, catalog, allowance, favoured: None, precedence };
    if demand.kind == DemandKind::Extend && held_min_resources(group, ledger).is_some() {
        let ahead = Applicant { precedence: Precedence::MinResources, ..applicant };
        if let Ok(granted) = make(decision(ahead.precedence), &ahead, ledger) {
            return Ok(granted);
        }
    }
    make(decision(applicant.precedence), &applicant, ledger).map_err(|refusal| match (refusal, censuses) {
        (refusal, Some(censuses)) => {
            explain::blocker(&decision(applicant.precedence), &applicant, refusal, ledger, censuses)
        }
        (Refusal::Nodes, None) => Blocker::Capacity(Box::default()),
        (Refusal::Other(blocker), None) => *blocker,
    })
}

fn make(mut decision: Decision, applicant: &Applicant, ledger: &mut Ledger) -> Result<Granted, Refusal> {
    let open = ledger.reserved_open_to(applicant);
    let has_quota = decision.catalog.queues.has_quota(applicant.queue);
    let lent = open.iter().filter_map(|id| {
        let (charge, hold) = (ledger.get(*id), ledger.get(*id).hold()?);
        let may_be_used = has_quota || !matches!(hold.scope, HoldScope::Quota(_));
        (may_be_used && !hold.yields_to(applicant)).then_some((charge.node, hold.from))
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
    let lent_until =
        lent.into_iter().filter(|(node, _)| node.is_none_or(is_used)).filter_map(|(_, from)| from).min();
    let attempt = if open.is_empty() { Attempt::Admitted } else { Attempt::AdmittedOverReservations };
    Ok(Granted { grant, attempt, lent_until })
}
