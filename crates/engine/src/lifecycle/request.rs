//! A group's ask in the ledger's terms. Admission and preemption both judge it by [`Request::grant`].

use rustc_hash::FxHashMap;

use super::ask::{Ask, Purpose};
use super::group::Group;
use super::holds::{self, Hold};
use super::members::{Cohort, Standing};
use super::pods::Pods;
use super::selection::{self, Selection};
use super::{models, reserve, wants};
use crate::ledger::{ChargeId, ChargeKind, Ledger, NodeId, Occupant};
use crate::model::{Blocker, Name, Namespace, Resources, Selector, Shape, Shared, Uid};
use crate::place::{self, Gang, PodSet, Slots};
use crate::policy::quota::Ceiling;
use crate::rules::allowance::Quota;

pub struct Request<'a> {
    ask: &'a Ask,
    pub gang: Gang<'a>,
    /// The pods, then the late members.
    pub wants: Vec<PodSet>,
    pods: Vec<Vec<Uid>>,
    /// All that the queue is to be charged.
    pub demand: Resources,
    /// The part of it that is for `minResources`, and that no want covers.
    pub reserve: Resources,
    /// Where a member with GPUs already is.
    pub home: Option<NodeId>,
}

/// What a decision has charged.
#[derive(Default)]
pub struct Grant {
    pub slots: Vec<(Uid, ChargeId)>,
    pub holds: Vec<Hold>,
    pub reserve: Option<ChargeId>,
}

pub enum Refusal {
    /// Saying why is the costly part, and is left to whoever needs to.
    Nodes,
    Other(Box<Blocker>),
}

impl From<Blocker> for Refusal {
    fn from(blocker: Blocker) -> Self {
        Self::Other(Box::new(blocker))
    }
}

/// What the group holds and gives up for its ask. A request is judged with these released.
pub fn traded_in(group: &Group) -> impl Iterator<Item = ChargeId> {
    taken_over(group).chain(group.reserve)
}

fn taken_over(group: &Group) -> impl Iterator<Item = ChargeId> {
    let taken = group.ask.iter().flat_map(|ask| holds::taken_over(&group.holds, &ask.need));
    group.holds.iter().zip(taken).filter(|(_, taken)| *taken).map(|(hold, _)| hold.charge)
}

/// What is left of `minResources`.
pub fn to_cover(group: &Group, ask: &Ask, ledger: &Ledger) -> Resources {
    group.reserve.map_or(&ask.min_resources, |charge| &ledger.get(charge).shape.requests).clone()
}

impl<'a> Request<'a> {
    /// For the oldest pods that meet the ask.
    pub fn of(
        group: &'a Group,
        pods: &Pods,
        namespaces: &'a FxHashMap<Name, Namespace>,
        ledger: &Ledger,
    ) -> Option<Self> {
        let ask = group.ask.as_ref()?;
        Some(Self::new(group, ask, &selection::oldest(&group.members, &ask.need), pods, namespaces, ledger))
    }

    pub fn new(
        group: &'a Group,
        ask: &'a Ask,
        selection: &Selection,
        all_pods: &Pods,
        namespaces: &'a FxHashMap<Name, Namespace>,
        ledger: &Ledger,
    ) -> Self {
        let (mut wants, pods): (Vec<_>, _) =
            wants::of(group, selection, all_pods, ledger).into_iter().unzip();
        wants.extend(ask.late.iter().map(|(role, shape, count)| PodSet {
            shape: shape.clone(),
            count: *count,
            kind: ChargeKind::Held,
            occupant: Occupant::expected(&group.id, Some(role.clone())),
        }));
        let (demand, reserve) = demand(group, ask, selection, ledger);
        let (gang, home) =
            (wants::gang(group, all_pods, namespaces, ledger), wants::home(group, all_pods, ledger));
        Self { ask, gang, wants, pods, demand, reserve, home }
    }

    /// The demand, if all the GPU pods went to the pool.
    pub fn demand_in(&self, ledger: &Ledger, pool: &Shared<Selector>) -> Resources {
        let (mut demand, mut there) = (self.demand.clone(), Resources::default());
        for want in self.wants.iter().filter(|want| want.shape.requests.accelerator().is_some()) {
            there.add(&want.shape.requests, want.count.into());
        }
        demand.raise_to(&there.also_in(ledger.nodes().pools().iter().filter(|it| it.pool() == Some(pool))));
        demand
    }

    pub fn confine(&mut self, ledger: &Ledger, pool: &Shared<Selector>) {
        (self.demand, self.gang.model) = (self.demand_in(ledger, pool), vec![(pool.clone(), true)]);
    }

    /// Within the quota whose use depends on where they go.
    fn place(&self, ledger: &mut Ledger, ceiling: &Ceiling) -> Result<Slots, Refusal> {
        if ceiling.pools().is_empty() && ceiling.left_by_node(ledger).is_empty() {
            return place::place(ledger, &self.gang, &self.wants).ok_or(Refusal::Nodes);
        }
        let (gang, before) =
            (Gang { quota: Some(ceiling), ..self.gang.clone() }, ledger.used(ceiling.queue).clone());
        let added = |ledger: &Ledger| ledger.used(ceiling.queue).less(&before);
        let within_quota = ledger.transact(|ledger| {
            models::place(ledger, self, &gang, ceiling)
                .filter(|_| !ceiling.is_passed_in(ledger, &added(ledger)))
                .ok_or(())
        });
        within_quota.map_err(|()| {
            let without_quota =
                ledger.suppose(|ledger| place::place(ledger, &self.gang, &self.wants).map(|_| added(ledger)));
            without_quota
                .and_then(|added| ceiling.check(ledger, &added).err())
                .map_or(Refusal::Nodes, Refusal::from)
        })
    }

    /// Charges the pods, the late members and the reserve, or nothing.
    pub fn grant(&self, ledger: &mut Ledger, ceiling: &Ceiling) -> Result<Grant, Refusal> {
        ceiling.check(ledger, &self.demand)?;
        if self.wants_more_than_is_spare(ledger) {
            return Err(Refusal::Nodes);
        }
        ledger.transact(|ledger| {
            let mut slots = self.place(ledger, ceiling)?.into_iter();
            if self.ask.purpose == Purpose::Start {
                reserve::check_free(ledger, &self.reserve)?;
            }
            let reserve = reserve::charge(ledger, ceiling.queue, self.reserve.clone());
            let mut grant = Grant { reserve, ..Grant::default() };
            for (pods, charges) in self.pods.iter().zip(&mut slots) {
                grant.slots.extend(pods.iter().copied().zip(charges));
            }
            for ((role, ..), charges) in self.ask.late.iter().zip(slots) {
                grant.holds.extend(charges.into_iter().map(|charge| Hold {
                    role: Some(role.clone()),
                    charge,
                    until: None,
                }));
            }
            Ok(grant)
        })
    }

    fn wants_more_than_is_spare(&self, ledger: &Ledger) -> bool {
        let on_nodes = |resource| self.demand.get(resource) - self.reserve.get(resource);
        ledger
            .reserved_anywhere()
            .iter()
            .any(|(resource, _)| on_nodes(resource) > ledger.spare(resource).max(0))
    }
}

impl Grant {
    pub fn on_nodes(&self) -> impl Iterator<Item = ChargeId> {
        self.slots.iter().map(|(_, charge)| *charge).chain(self.holds.iter().map(|hold| hold.charge))
    }
}

/// All that the queue is to be charged, and the reserve that is part of it.
fn demand(group: &Group, ask: &Ask, selection: &Selection, ledger: &Ledger) -> (Resources, Resources) {
    let pods = selection.iter().map(|(cohort, count)| (&cohort.template.shape, count));
    let mut demand = if selection.is_empty() { Resources::default() } else { ask.shared_devices.clone() };
    for (shape, count) in pods.chain(ask.late.iter().map(|(_, shape, count)| (shape, count))) {
        demand.add(&sure_use(ledger, shape), (*count).into());
    }
    // The holds were counted against `minResources` already.
    let new = taken_over(group).fold(demand.clone(), |new, hold| new.less(&ledger.get(hold).shape.requests));
    let reserve = to_cover(group, ask, ledger).less(&new);
    demand.add(&reserve, 1);
    (demand, reserve)
}

/// The shape's requests, also under the pools that its node selector ties it to.
fn sure_use(ledger: &Ledger, shape: &Shape) -> Resources {
    let is_implied =
        |pool: &Shared<Selector>| pool.0.iter().all(|it| shape.constraints.node_selector.0.contains(it));
    shape
        .requests
        .clone()
        .also_in(ledger.nodes().pools().iter().filter(|it| it.pool().is_some_and(is_implied)))
}

/// How many pods of each waiting cohort the group's minimum lacks, and what its queue would be charged anew for them.
pub fn least_demand(group: &Group, ledger: &Ledger) -> (Vec<u32>, Resources) {
    let Some(ask) = &group.ask else { return Default::default() };
    let selection = match ask.purpose {
        Purpose::Extend => Selection::new(),
        _ => selection::oldest(&group.members, &ask.need),
    };
    let (demand, _) = demand(group, ask, &selection, ledger);
    let new = traded_in(group).fold(demand, |new, charge| new.less(&ledger.billed(ledger.get(charge))));
    let count = |cohort: &Cohort| {
        selection.iter().find(|(chosen, _)| std::ptr::eq(*chosen, cohort)).map_or(0, |it| it.1)
    };
    (group.members.with(Standing::Waiting).map(count).collect(), new)
}
