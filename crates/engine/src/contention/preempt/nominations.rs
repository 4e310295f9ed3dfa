//! Nominations: the room that each claimant is to have once its victims have gone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::departures::Scene;
use crate::admission::{Bid, Selection, as_claimant};
use crate::contention::earmark::Earmark;
use crate::group::{Catalog, Group, Groups};
use crate::ledger::{Charge, Hold, HoldScope, Ledger, Purpose};
use crate::model::{Bill, GroupId, Name, Terms, Time, Uid};
use crate::queueing::budget::{self, Activity, Budget};

#[derive(Clone)]
pub struct Nomination {
    /// When the victims were chosen.
    pub since: Time,
    /// The nodes on which they make room.
    pub nodes: Vec<Name>,
    pub earmark: Earmark,
    /// What the claimant asked for when its room was last found. `None` after a restart.
    pub terms: Option<Arc<Terms>>,
    pub stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// The claimant's admission waits for the victims.
    Waiting,
    /// Some of its further members are being bound. It then waits again, for the room of the rest.
    Binding,
}

impl Nomination {
    pub fn new(since: Time, earmark: Earmark, group: &Group, ledger: &Ledger) -> Self {
        let nodes = earmark.nodes().filter_map(|node| ledger.nodes().name(node).cloned()).collect();
        let terms = group.any_demand().map(|demand| demand.terms.clone());
        Self { since, nodes, earmark, terms, stage: Stage::Waiting }
    }

    /// What is left of it once these pods have been given their room. Each uses up a slot, on its own node if it can.
    pub fn after<'a>(&self, pods: impl Iterator<Item = &'a Charge>, group: &Group, ledger: &Ledger) -> Self {
        let mut slots = self.earmark.slots.clone();
        for pod in pods {
            let nearest = (0..slots.len())
                .max_by_key(|it| (slots[*it].node == pod.node, slots[*it].shape == pod.shape));
            nearest.into_iter().for_each(|index| _ = slots.remove(index));
        }
        let earmark = Earmark { bill: ledger.bill(&slots), slots, ..Earmark::default() };
        Self {
            terms: self.terms.clone(),
            stage: Stage::Binding,
            ..Self::new(self.since, earmark, group, ledger)
        }
    }
}

pub type Nominations = BTreeMap<GroupId, Nomination>;

/// Makes the claimants' holds afresh: first for those that no other outranks, and among them for the earliest. Returns
/// those that will not fit after all.
pub fn keep_room(
    nominations: &mut Nominations,
    scene: Scene,
    budget: &mut Budget,
    ledger: &mut Ledger,
) -> Vec<GroupId> {
    let Scene { groups, catalog, .. } = scene;
    let outranked = outranked(nominations, groups, catalog, ledger);
    let mut claimants = Vec::from_iter(
        nominations.iter_mut().filter_map(|(id, nomination)| Some((&**groups.get(id)?, nomination))),
    );
    claimants.sort_by_key(|(group, nomination)| (outranked.contains(group.id()), nomination.since));
    let applicants = claimants
        .iter()
        .filter_map(|(group, it)| Some(as_claimant(group.any_demand()?, &it.earmark.bill, catalog, ledger)));
    let mut open = BTreeSet::from_iter(applicants.flat_map(|applicant| ledger.reserved_open_to(&applicant)));
    open.extend(claimants.iter().flat_map(|(group, _)| ledger.reserved_for(group.id())).map(|(id, ..)| id));
    ledger.release_all(&Vec::from_iter(open));

    let earmarks = ledger.suppose(|ledger| {
        scene.release_all_going(ledger);
        let (mut earmarks, mut spent) = (Vec::new(), BTreeMap::new());
        for peers in
            claimants.chunk_by(|(a, _), (b, _)| outranked.contains(a.id()) == outranked.contains(b.id()))
        {
            // A claimant that moves must not come onto the room that a peer's victims leave.
            let planned =
                Vec::from_iter(peers.iter().map(|(_, nomination)| nomination.earmark.charge(ledger)));
            for ((group, nomination), planned) in peers.iter().zip(planned) {
                ledger.release_all(&planned);
                let spent = spent.entry(group.queue()).or_default();
                earmarks.push(find_room_within_budget(group, nomination, (budget, spent), catalog, ledger));
            }
        }
        earmarks
    });
    let mut let_down = Vec::new();
    for ((group, nomination), earmark) in claimants.into_iter().zip(earmarks) {
        let Some(earmark) = earmark else {
            let_down.push(group.id().clone());
            continue;
        };
        earmark.hold(group, &Purpose::Preemption, ledger);
        if nomination.stage == Stage::Waiting {
            *nomination = Nomination::new(nomination.since, earmark, group, ledger);
        }
    }
    let_down
}

/// The claimants that must give way to another, which a guarantee covers.
fn outranked(
    nominations: &Nominations,
    groups: &Groups,
    catalog: &Catalog,
    ledger: &Ledger,
) -> BTreeSet<GroupId> {
    let bids = nominations.iter().filter_map(|(group, it)| {
        Some(Bid { group, queue: groups.get(group)?.queue(), bill: &it.earmark.bill })
    });
    let bids = Vec::from_iter(bids);
    let owed = Vec::from_iter(bids.iter().filter(|bid| catalog.queues.has_guarantee(bid.queue)));
    let is_outranked = |other: &&Bid| owed.iter().any(|bid| bid.outranks(other, catalog, ledger));
    bids.iter().filter(is_outranked).map(|bid| bid.group.clone()).collect()
}

/// A queue's claimants may together spend what one search usually takes, and more is its debt. A claimant that cannot
/// search keeps the room that it had.
fn find_room_within_budget(
    group: &Group,
    nomination: &Nomination,
    (budget, spent): (&mut Budget, &mut u64),
    catalog: &Catalog,
    ledger: &mut Ledger,
) -> Option<Earmark> {
    if nomination.stage == Stage::Waiting && !budget.is_overdrawn(Activity::Reserving, group.queue()) {
        let (before, free) = (ledger.work().total(), budget::usual_search(group, ledger).max(*spent));
        ledger.work().begin_search(budget::long_search(group, ledger));
        let found = find_room(group, nomination, catalog, ledger);
        let is_cut_off = ledger.work().end_search().is_some();
        *spent += ledger.work().total() - before;
        budget.charge(Activity::Reserving, group.queue(), spent.saturating_sub(free), catalog.now);
        if found.is_some() || !is_cut_off {
            return found;
        }
    }
    nomination.earmark.charge(ledger);
    Some(nomination.earmark.clone())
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
    let is_as_planned = nomination.terms.as_ref() == group.any_demand().map(|demand| &demand.terms);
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

/// Charges the claimants as if they had started, for a plan that must leave them their room. Returns their pods' bills.
pub fn fulfil<'a>(
    nominations: impl Iterator<Item = (&'a GroupId, &'a Nomination)>,
    groups: &Groups,
    ledger: &mut Ledger,
) -> BTreeMap<GroupId, Bill> {
    let mut bills = BTreeMap::new();
    for (group, Nomination { earmark, .. }) in
        nominations.filter_map(|(id, nomination)| Some((groups.get(id)?, nomination)))
    {
        ledger.release_all(&Vec::from_iter(ledger.reserved_for(group.id()).map(|(id, ..)| id)));
        let charges = earmark.charge(ledger);
        bills.insert(group.id().clone(), ledger.bill(charges.iter().map(|id| ledger.get(*id))));
        if !earmark.anywhere.is_empty() {
            // The rest of its `minResources` will be its queue's use, and must be idle when it starts.
            let payers = [(Purpose::MinResources, Some(group.payer())), (Purpose::Preemption, None)];
            for (purpose, payer) in payers {
                let hold = Hold::new(group.id(), purpose, HoldScope::Anywhere);
                ledger.add(Charge::unplaced(earmark.anywhere.clone(), payer, hold));
            }
        }
    }
    bills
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
