//! The pods that are chosen to meet a demand, with their bill.
//!
//! Invariant: admission, reservation and preemption all judge a demand by [`Selection::grant`].

use std::borrow::Cow;

use super::{pod_sets, pools};
use crate::group::choice::{self, PodChoice};
use crate::group::{Catalog, Demand, DemandKind, Group, MemberState, traded_in};
use crate::ledger::{Charge, ChargeId, Hold, HoldScope, Ledger, NodeId, Purpose};
use crate::model::{Bill, Blocker, Limit, Meter, Never, Pool, Resource, Resources, Shape, Uid};
use crate::place::{self, Gang, Placement, PodSet};
use crate::quota::Allowance;
use crate::quota::guarantee::{self, Usage};
use crate::rules::PoolChoice;

#[derive(Clone)]
pub struct Selection<'a> {
    demand: &'a Demand,
    catalog: &'a Catalog,
    pub gang: Gang<'a>,
    /// The pods, then the late members or the holds that are to move.
    pub sets: Vec<PodSet>,
    pods: Vec<Vec<Uid>>,
    /// All that the queue is sure to be billed, wherever the pods go.
    pub bill: Bill,
    /// The part of `minResources` that no pod set covers.
    pub uncovered: Resources,
    /// The holds that the group gives up for these pods. A selection is judged with them released.
    pub traded: Vec<ChargeId>,
    home: Option<NodeId>,
}

/// Pod sets, each with its pods.
pub type ChosenPods = Vec<(PodSet, Vec<Uid>)>;

/// What a decision has charged.
#[derive(Default)]
pub struct Grant {
    pub pods: Vec<(Uid, ChargeId)>,
    pub late: Vec<ChargeId>,
}

impl Grant {
    pub fn on_nodes(&self) -> impl Iterator<Item = ChargeId> {
        self.pods.iter().map(|(_, charge)| charge).chain(&self.late).copied()
    }
}

pub enum Refusal {
    /// Saying why the nodes have no room is the costly part, and is left to whoever needs it.
    Nodes,
    Other(Box<Blocker>),
}

impl From<Blocker> for Refusal {
    fn from(blocker: Blocker) -> Self {
        Self::Other(Box::new(blocker))
    }
}

impl<'a> Selection<'a> {
    /// The oldest pods that meet the group's demand.
    pub fn oldest(group: &'a Group, catalog: &'a Catalog, ledger: &Ledger) -> Option<Self> {
        Self::oldest_again(group, None, catalog, ledger)
    }

    /// The same, without looking at each pod if an earlier selection's are `known` to be right still.
    pub fn oldest_again(
        group: &'a Group,
        known: Option<ChosenPods>,
        catalog: &'a Catalog,
        ledger: &Ledger,
    ) -> Option<Self> {
        let demand = group.any_demand()?;
        let (choice, traded) =
            (choice::oldest(group.members(), &demand.shortfall), traded_in(group, demand, ledger));
        let chosen = known.unwrap_or_else(|| pod_sets::of(group, &choice, catalog, ledger));
        Some(Self::of_pods(group, demand, (&choice, chosen, traded), catalog, ledger))
    }

    pub(super) fn new(
        group: &Group,
        demand: &'a Demand,
        (choice, traded): (&PodChoice, Vec<ChargeId>),
        catalog: &'a Catalog,
        ledger: &Ledger,
    ) -> Self {
        Self::of_pods(
            group,
            demand,
            (choice, pod_sets::of(group, choice, catalog, ledger), traded),
            catalog,
            ledger,
        )
    }

    fn of_pods(
        group: &Group,
        demand: &'a Demand,
        (choice, chosen, traded): (&PodChoice, ChosenPods, Vec<ChargeId>),
        catalog: &'a Catalog,
        ledger: &Ledger,
    ) -> Self {
        let (mut sets, pods): (Vec<_>, Vec<_>) = chosen.into_iter().unzip();
        sets.extend(demand.late.iter().map(|expected| pod_sets::expected(group, expected, catalog)));
        if demand.kind == DemandKind::Relocate {
            sets.extend(pod_sets::of_holds(&traded, ledger));
        }
        let (bill, uncovered) = bill(demand, choice, &traded, ledger);
        let gang = pod_sets::gang(group, &demand.terms, &traded, catalog, ledger);
        let home = pod_sets::home(group, catalog, ledger);
        for index in pods.len()..sets.len() {
            sets[index].may_be_own_peer = !gang.has_peer_among(&sets[index], &sets);
        }
        Self { demand, catalog, gang, sets, pods, bill, uncovered, traded, home }
    }

    pub fn chosen_pods(&self) -> ChosenPods {
        self.sets.iter().cloned().zip(self.pods.iter().cloned()).collect()
    }

    /// The bill, if all the GPU pods went to the pool.
    pub fn bill_in(&self, ledger: &Ledger, pool: &Pool) -> Bill {
        let (mut bill, mut there) = (self.bill.clone(), Resources::default());
        for set in &self.sets {
            let requests = under_all_names(ledger, &set.shape);
            if requests.accelerator().is_some() {
                there.add(&requests, set.count.into());
            }
        }
        bill.raise_to(&Bill::of(
            &there,
            ledger.nodes().pool_meters().iter().filter(|it| it.pool.as_ref() == Some(pool)),
        ));
        bill
    }

    /// The same pods, with all that have GPUs in the pool.
    pub fn confined(&self, ledger: &Ledger, pool: &Pool) -> Self {
        let gang = Gang { pools: PoolChoice::only(pool), ..self.gang.clone() };
        Self { bill: self.bill_in(ledger, pool), gang, ..self.clone() }
    }

    /// Charges the pods, the late members and the rest of `minResources`, or nothing.
    pub fn grant(&self, ledger: &mut Ledger, allowance: &Allowance) -> Result<Grant, Refusal> {
        if let Err(blocker) = allowance.check(ledger, &self.bill) {
            // A pool's guarantee may cover what the overall one does not.
            let may_help = matches!(blocker, Blocker::Quota { limit: Limit::Guarantee, .. })
                && self.gang.pools == PoolChoice::ANY;
            let mut pools = if may_help { allowance.pools() } else { Vec::new() }.into_iter();
            let in_pool = pools.find_map(|pool| self.confined(ledger, pool).grant(ledger, allowance).ok());
            return in_pool.ok_or(blocker.into());
        }
        let on_nodes = |resource| self.bill.get(&Meter::overall(resource)) - self.uncovered.get(resource);
        if ledger.reserved_anywhere().iter().any(|(it, _)| on_nodes(it) > ledger.unreserved(it).max(0)) {
            return Err(Refusal::Nodes);
        }
        // A claimant's plan has passed this check, and those who came later must not change its outcome.
        let is_owed = !self.uncovered.is_empty()
            && (allowance.was_planned_for(&self.bill)
                || guarantee::covers(&self.catalog.queues, ledger, self.gang.payer.queue, || {
                    self.bill.clone()
                }));
        ledger.transact(|ledger| {
            let mut slots = self.place(ledger, allowance)?.into_iter();
            if self.demand.kind == DemandKind::Start {
                check_free(ledger, &self.uncovered, is_owed)?;
            }
            hold_min_resources(ledger, self.demand, self.uncovered.clone());
            let pods = self
                .pods
                .iter()
                .zip(&mut slots)
                .flat_map(|(pods, charges)| pods.iter().copied().zip(charges));
            Ok(Grant { pods: pods.collect(), late: slots.flatten().collect() })
        })
    }

    /// Keeps within the limits whose use depends on where the pods go.
    fn place(&self, ledger: &mut Ledger, allowance: &Allowance) -> Result<Placement, Refusal> {
        if allowance.pools().is_empty() && allowance.balance(ledger).is_empty() {
            return place::place(ledger, &self.gang, &self.sets).ok_or(Refusal::Nodes);
        }
        let is_owed = |ledger: &Ledger, pool: &Pool| {
            let bill = self.bill_in(ledger, pool);
            let in_pool = bill.iter().filter(|(meter, _)| meter.pool.as_ref() == Some(pool));
            let in_pool = || in_pool.map(|(meter, amount)| (meter.clone(), amount)).collect();
            guarantee::covers(&self.catalog.queues, ledger, self.gang.payer.queue, in_pool)
        };
        let gang = self.gang.spending(allowance);
        allowance
            .spend(ledger, |ledger| pools::place(ledger, &gang, &self.sets, self.home, is_owed))
            .ok_or_else(|| {
                let before = ledger.used(self.gang.payer.queue).clone();
                let added = ledger.suppose(|ledger| {
                    place::place(ledger, &self.gang, &self.sets)
                        .map(|_| ledger.used(self.gang.payer.queue).less(&before))
                });
                added
                    .and_then(|added| allowance.check(ledger, &added).err())
                    .map_or(Refusal::Nodes, Refusal::from)
            })
    }
}

/// Whether the nodes have this much free, beyond what other groups have been promised on no node in particular.
/// Such promises do not stop a group that a guarantee covers, as its further pods will reclaim their room.
fn check_free(ledger: &Ledger, uncovered: &Resources, is_owed: bool) -> Result<(), Blocker> {
    let promised = if is_owed { Resources::NONE } else { ledger.unplaced() };
    let free = |it| (ledger.unreserved(it) - promised.get(it)).max(0);
    match uncovered.iter().find(|(resource, needed)| free(resource) < *needed) {
        Some((resource, needed)) => {
            Err(Blocker::MinResources { resource: resource.clone(), needed, free: free(resource) })
        }
        None => Ok(()),
    }
}

pub(super) fn hold_min_resources(ledger: &mut Ledger, demand: &Demand, uncovered: Resources) {
    if !uncovered.is_empty() {
        let hold = Hold::new(&demand.rank.group, Purpose::MinResources, HoldScope::Anywhere);
        ledger.add(Charge::unplaced(uncovered, Some(demand.terms.payer()), hold));
    }
}

/// All that the queue is sure to be billed, and the part of `minResources` that the pods leave uncovered.
fn bill(demand: &Demand, choice: &PodChoice, traded: &[ChargeId], ledger: &Ledger) -> (Bill, Resources) {
    let mut bill = if choice.is_empty() { Bill::default() } else { Bill::of(&demand.shared_devices, []) };
    let pods = choice.iter().map(|(set, count)| (&set.template.shape, count));
    let moved = if demand.kind == DemandKind::Relocate { traded } else { &[] };
    let holds = moved.iter().map(|id| (&ledger.get(*id).shape, &1));
    for (shape, count) in pods.chain(demand.late.iter().map(|it| (&it.shape, &it.count))).chain(holds) {
        bill.add(&sure_bill(ledger, shape), (*count).into());
    }
    // The members' holds were counted against `minResources` already.
    let (mut to_cover, mut new) = (&demand.min_resources, bill.part(None));
    for charge in traded.iter().map(|id| ledger.get(*id)) {
        match charge.hold() {
            Some(Hold { purpose: Purpose::MinResources, .. }) => to_cover = &charge.shape.requests,
            _ => new = new.less(&charge.shape.requests),
        }
    }
    let uncovered = to_cover.less(&new);
    bill.add(&Bill::of(&uncovered, []), 1);
    (bill, uncovered)
}

/// The shape's requests, also in the pools that its node selector ties it to.
fn sure_bill(ledger: &Ledger, shape: &Shape) -> Bill {
    let is_implied = |pool: &Pool| shape.constraints.node_selector.implies(pool);
    let pools = ledger.nodes().pool_meters().iter().filter(|it| it.pool.as_ref().is_some_and(is_implied));
    Bill::of(&under_all_names(ledger, shape), pools)
}

/// The requests, with the other names of the devices that they are sure to get.
fn under_all_names<'a>(ledger: &Ledger, shape: &'a Shape) -> Cow<'a, Resources> {
    let devices = ledger.devices();
    if shape.devices.is_empty() && !devices.may_serve(&shape.requests) {
        return Cow::Borrowed(&shape.requests);
    }
    let mut all = shape.as_asked();
    for (resource, class) in
        devices.extended_resources().filter(|(it, _)| ledger.nodes().only_devices_serve(it))
    {
        all.add_one(&Resource::of_class(class), all.get(resource));
        if devices.aliases().contains(resource) {
            all.set(resource, 0);
        }
    }
    Cow::Owned(devices.aliases().spell_out(all))
}

/// Why the group's demand would not fit even on empty nodes, if that can be shown cheaply.
pub fn never_fits(group: &Group, catalog: &Catalog, ledger: &mut Ledger) -> Option<Never> {
    let selection =
        if group.has_no_choice() { Selection::oldest(group, catalog, ledger)? } else { return None };
    place::never_fits(ledger, &selection.gang, &selection.sets)
}

/// The waiting pods that the group's minimum lacks.
pub fn minimum_pods(group: &Group) -> PodChoice<'_> {
    let demand = group.minimum_demand();
    demand.map(|demand| choice::oldest(group.members(), &demand.shortfall)).unwrap_or_default()
}

/// What the group's demand would cost, and what the holds do that it trades in.
fn bills(group: &Group, ledger: &Ledger) -> (Bill, Bill) {
    let Some(demand) = group.any_demand() else { return Default::default() };
    let traded = traded_in(group, demand, ledger);
    let (bill, _) = bill(demand, &choice::oldest(group.members(), &demand.shortfall), &traded, ledger);
    (bill, ledger.bill(traded.iter().map(|id| ledger.get(*id))))
}

/// What the group's demand would add to its queue's use, beyond the holds that it trades in.
pub fn added_bill(group: &Group, ledger: &Ledger) -> Bill {
    let (bill, traded) = bills(group, ledger);
    bill.less(&traded)
}

/// False if no guarantee has room for the group's demand, wherever it goes.
pub fn may_be_owed(group: &Group, catalog: &Catalog, ledger: &Ledger) -> bool {
    let (bill, replaces) =
        if catalog.queues.has_guarantee(group.queue()) { &bills(group, ledger) } else { return false };
    guarantee::has_room(&catalog.queues, ledger, group.queue(), Usage { bill, replaces })
}

/// The devices of the shared claims that the group's waiting pods name, and that other pods have already.
pub fn joined_devices(group: &Group, catalog: &Catalog, ledger: &Ledger) -> Bill {
    let pods = group.members().pods(MemberState::is_waiting).filter_map(|uid| catalog.pod(uid));
    let mut devices = Resources::default();
    for claim in pods.flat_map(|pod| pod.identity.shared_device_claims()) {
        ledger.devices().allocation(&claim).iter().for_each(|it| devices.raise_to(&it.by_class()));
    }
    Bill::of(&ledger.devices().aliases().spell_out(devices), [])
}
