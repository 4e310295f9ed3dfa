//! Nominations: the room that each claimant is to have once its victims have gone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fixedbitset::FixedBitSet;

use crate::admission::{Selection, as_claimant};
use crate::contention::earmark::Earmark;
use crate::group::{Catalog, Group, Groups, will_be_held};
use crate::ledger::{Ledger, Purpose};
use crate::model::{Bill, GroupId, Name, Terms, Time, Uid};

#[derive(Clone)]
pub struct Nomination {
    /// When the victims were chosen.
    pub since: Time,
    /// The nodes on which they make room.
    pub nodes: Vec<Name>,
    pub earmark: Earmark,
    /// What the claimant asked for when its room was last found. `None` after a restart.
    pub terms: Option<Arc<Terms>>,
}

impl Nomination {
    pub fn new(since: Time, earmark: Earmark, group: &Group, ledger: &Ledger) -> Self {
        let nodes = earmark.nodes().filter_map(|node| ledger.nodes().name(node).cloned()).collect();
        Self { since, nodes, earmark, terms: group.demand().map(|demand| demand.terms.clone()) }
    }
}

pub type Nominations = BTreeMap<GroupId, Nomination>;

/// Makes the claimants' holds afresh, the earliest claimant's first. Returns those that will not fit after all.
pub fn keep_room(
    nominations: &mut Nominations,
    groups: &Groups,
    catalog: &Catalog,
    ledger: &mut Ledger,
) -> Vec<GroupId> {
    let mut claimants = Vec::from_iter(
        nominations.iter_mut().filter_map(|(id, nomination)| Some((&**groups.get(id)?, nomination))),
    );
    claimants.sort_by_key(|(_, nomination)| nomination.since);
    let applicants =
        claimants.iter().filter_map(|(group, _)| Some(as_claimant(group, group.demand()?, catalog, ledger)));
    let open = BTreeSet::from_iter(applicants.flat_map(|applicant| ledger.reserved_open_to(&applicant)));
    ledger.release_all(&Vec::from_iter(open));

    let earmarks: Vec<_> = ledger.suppose(|ledger| {
        ledger.release_leaving(catalog.now, |charge| !will_be_held(charge, groups, catalog));
        // A claimant that moves must not come onto the room that another's victims leave.
        let planned =
            Vec::from_iter(claimants.iter().map(|(_, nomination)| nomination.earmark.charge(ledger)));
        let find_again = |((group, nomination), planned): (&(&Group, &mut Nomination), Vec<_>)| {
            ledger.release_all(&planned);
            find_room(group, nomination, catalog, ledger)
        };
        claimants.iter().zip(planned).map(find_again).collect()
    });
    let mut let_down = Vec::new();
    for ((group, nomination), earmark) in claimants.into_iter().zip(earmarks) {
        let Some(earmark) = earmark else {
            let_down.push(group.id().clone());
            continue;
        };
        earmark.hold(group, Purpose::Preemption, std::iter::empty(), ledger);
        *nomination = Nomination::new(nomination.since, earmark, group, ledger);
    }
    let_down
}

/// Charges the group's demand: on the planned nodes if they still do, or else on any.
fn find_room(
    group: &Group,
    nomination: &Nomination,
    catalog: &Catalog,
    ledger: &mut Ledger,
) -> Option<Earmark> {
    let mut selection = Selection::oldest(group, catalog, ledger)?;
    let planned: FixedBitSet =
        nomination.nodes.iter().filter_map(|name| Some(ledger.nodes().find(name)?.0)).collect();
    let is_as_planned = nomination.terms.as_ref() == group.demand().map(|demand| &demand.terms);
    let planned_bill = if is_as_planned { nomination.earmark.bill.clone() } else { Bill::default() };
    let allowance = group.allowance(catalog).for_claimant(ledger, planned_bill);
    let granted = ledger.transact(|ledger| {
        ledger.release_all(&selection.traded);
        let grant = [Some(planned), None].into_iter().find_map(|within| {
            selection.gang.within = within;
            selection.grant(ledger, &allowance).ok()
        });
        grant.ok_or(())
    });
    Some(Earmark::of(group, &selection, granted.ok()?.on_nodes(), ledger))
}

/// Charges the claimants as if they had started, for a plan that must leave them their room.
pub fn fulfil(nominations: &Nominations, groups: &Groups, ledger: &mut Ledger) {
    for (group, Nomination { earmark, .. }) in
        nominations.iter().filter_map(|(id, nomination)| Some((groups.get(id)?, nomination)))
    {
        ledger.release_all(&Vec::from_iter(ledger.reserved_for(group.id()).map(|(id, ..)| id)));
        earmark.charge(ledger);
        let rest = Earmark {
            anywhere: earmark.anywhere.clone(),
            bill: Bill::of(&earmark.anywhere, []),
            ..Earmark::default()
        };
        rest.hold(group, Purpose::Preemption, std::iter::empty(), ledger);
    }
}

/// A stuck pod whose room or quota the claimant was waiting for.
pub fn stuck_victim(nomination: &Nomination, queue: &Name, now: Time, ledger: &Ledger) -> Option<Uid> {
    let stuck = ledger.leaving().filter(|(_, charge)| charge.is_stuck(now));
    let on_nodes = stuck
        .clone()
        .find(|(id, _)| ledger.node_name(*id).is_some_and(|node| nomination.nodes.contains(node)));
    on_nodes
        .or_else(|| stuck.clone().find(|(_, charge)| charge.queue.as_ref() == Some(queue)))?
        .1
        .occupant
        .pod
}
