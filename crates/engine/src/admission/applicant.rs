//! What a group brings to the question of whose holds it may use.

use super::selection::added_bill;
use crate::group::{Catalog, Demand, Group};
use crate::ledger::{Applicant, Ledger, Precedence, Purpose};
use crate::model::{Resources, Tier};
use crate::quota::guarantee;

/// The group, as it would be admitted now.
pub fn applicant<'a>(group: &Group, demand: &'a Demand, catalog: &Catalog, ledger: &Ledger) -> Applicant<'a> {
    let precedence = match ledger.reserved_for(group.id()).next().map(|(.., hold)| &hold.purpose) {
        _ if demand.rank.tier == Tier::Completion => Precedence::Completion,
        Some(Purpose::Reservation(seat)) => Precedence::Holder(seat.place),
        Some(_) => {
            let has_waited = ledger.leaving().next().is_none();
            return Applicant { has_waited, ..as_claimant(group, demand, catalog, ledger) };
        }
        None => Precedence::None,
    };
    let ends = demand.runtime().map(|limit| catalog.now + limit);
    Applicant { queue: &demand.terms.queue, rank: &demand.rank, ends, precedence, has_waited: false }
}

/// The group, as it would be admitted once victims have gone. Nobody knows when that is, so it borrows nothing.
pub fn as_claimant<'a>(
    group: &Group,
    demand: &'a Demand,
    catalog: &Catalog,
    ledger: &Ledger,
) -> Applicant<'a> {
    let queue = &demand.terms.queue;
    let precedence = match demand.rank.tier {
        Tier::Completion => Precedence::Completion,
        _ => Precedence::Claimant {
            is_owed: guarantee::covers(&catalog.queues, ledger, queue, || added_bill(group, ledger)),
        },
    };
    Applicant { queue, rank: &demand.rank, ends: None, precedence, has_waited: false }
}

/// What the group was admitted with for pods that it did not have yet, and has not used.
pub fn held_min_resources<'l>(group: &Group, ledger: &'l Ledger) -> Option<&'l Resources> {
    let mut holds = ledger.held_for(group.id());
    holds
        .find(|(.., hold)| hold.purpose == Purpose::MinResources)
        .map(|(_, charge, _)| &charge.shape.requests)
}
