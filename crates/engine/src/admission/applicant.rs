//! What a group brings to the question of whose holds it may use.

use crate::group::{Catalog, Demand, Group};
use crate::ledger::{Applicant, Ledger, Precedence, Purpose};
use crate::model::{Bill, GroupId, Name, Resources, Tier};
use crate::quota::guarantee::{Reclaim, Usage};

/// The group, as it would be admitted now.
pub fn applicant<'a>(group: &Group, demand: &'a Demand, catalog: &Catalog, ledger: &Ledger) -> Applicant<'a> {
    let precedence = match ledger.reserved_for(group.id()).next().map(|(.., hold)| &hold.purpose) {
        _ if demand.rank.tier == Tier::Completion => Precedence::Completion,
        Some(Purpose::Reservation(seat)) => Precedence::Holder(seat.place),
        Some(_) => {
            let planned = ledger.reserved_quota(group.id()).map_or(Bill::NONE, |(_, bill)| bill);
            let has_waited = ledger.leaving().next().is_none();
            let claimant = as_claimant(demand, planned, catalog, ledger);
            return Applicant { has_waited, ..claimant };
        }
        None => Precedence::None,
    };
    let ends = demand.runtime().map(|limit| catalog.now + limit);
    Applicant {
        queue: &demand.terms.queue,
        rank: &demand.rank,
        ends,
        precedence,
        outranked: Vec::new(),
        owed_in: Vec::new(),
        has_waited: false,
    }
}

/// A group that would add this bill once victims have gone. Nobody knows when that is, so it borrows nothing.
pub fn as_claimant<'a>(demand: &'a Demand, bill: &Bill, catalog: &Catalog, ledger: &Ledger) -> Applicant<'a> {
    let (queue, rank) = (&demand.terms.queue, &demand.rank);
    let outranked_with = |bill: &Bill| {
        let own = Bid { group: &rank.group, queue, bill };
        let is_outranked = |group: &&GroupId| {
            let other = ledger.reserved_quota(group).map(|(queue, bill)| Bid { group, queue, bill });
            other.is_some_and(|other| own.outranks(&other, catalog, ledger))
        };
        Vec::from_iter(ledger.waiting_holders().filter(is_outranked).cloned())
    };
    let (outranked, mut owed_in) =
        (outranked_with(bill), Vec::from_iter(bill.iter().filter_map(|(it, _)| it.pool.clone())));
    if !owed_in.is_empty() && outranked_with(&Bill::of(&bill.part(None), [])) == outranked {
        owed_in.clear();
    }
    let precedence =
        if rank.tier == Tier::Completion { Precedence::Completion } else { Precedence::Claimant };
    Applicant { queue, rank, ends: None, precedence, outranked, owed_in, has_waited: false }
}

/// What a waiting group is to add to its queue's use, beyond the holds that it has as a running gang.
pub struct Bid<'a> {
    pub group: &'a GroupId,
    pub queue: &'a Name,
    pub bill: &'a Bill,
}

impl Bid<'_> {
    /// Whether a guarantee covers this bid, and none covers the other.
    pub fn outranks(&self, other: &Bid, catalog: &Catalog, ledger: &Ledger) -> bool {
        self.is_owed_by(other.queue, catalog, ledger) && !other.is_owed_by(self.queue, catalog, ledger)
    }

    fn is_owed_by(&self, other: &Name, catalog: &Catalog, ledger: &Ledger) -> bool {
        if !catalog.queues.has_guarantee(self.queue) {
            return false;
        }
        let (held, mut bill) = (ledger.held_bill(self.group), self.bill.clone());
        bill.add(&held, 1);
        Reclaim::new(&catalog.queues, ledger, self.queue, Usage { bill: &bill, replaces: &held }, other)
            .is_some()
    }
}

/// What the group was admitted with for pods that it did not have yet, and has not used.
pub fn held_min_resources<'l>(group: &Group, ledger: &'l Ledger) -> Option<&'l Resources> {
    let mut holds = ledger.held_for(group.id());
    holds
        .find(|(.., hold)| hold.purpose == Purpose::MinResources)
        .map(|(_, charge, _)| &charge.shape.requests)
}
