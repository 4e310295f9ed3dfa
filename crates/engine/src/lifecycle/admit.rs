//! The one decision over quota and nodes.

use super::ask::{Ask, Purpose};
use super::group::Group;
use super::holds::{self, Hold};
use super::members::{Cohort, Members, Standing};
use super::pods::Pods;
use super::selection::{self, Selection};
use super::world::World;
use super::{binding, deadlines, reserve, wants};
use crate::ledger::{ChargeId, ChargeKind, Ledger, Occupant};
use crate::model::{Amount, Blocker, Resources, Uid};
use crate::place::{self, Censuses, Gang, Want};
use crate::policy::gate::{self, Floor, Gate};
use crate::policy::quota::Ceiling;

/// What a decision has charged.
#[derive(Default)]
struct Grant {
    slots: Vec<(Uid, ChargeId)>,
    holds: Vec<Hold>,
    reserve: Option<ChargeId>,
}

/// Tries to admit what the group asks for. The error is the gate at which it should wait.
pub fn attempt(group: &mut Group, world: &mut World) -> Result<(), Gate> {
    holds::relocate(group, world);
    let World { ledger, censuses, queues, now, pods, namespaces, .. } = world;
    let Some(ask) = &group.ask else {
        return if holds::any_misplaced(group, ledger) { Err(Gate::any_change(ledger)) } else { Ok(()) };
    };

    let ceiling = Ceiling::new(&group.queue, queues.get(&group.queue), ledger);
    let taken_over = holds::taken_over(&group.holds, &ask.need);
    let to_cover =
        group.reserve.map_or(&ask.min_resources, |charge| &ledger.get(charge).shape.requests).clone();
    let gang = wants::gang(group, pods, namespaces, ledger);
    let result = ledger.transact(|ledger| {
        let holds =
            group.holds.iter().zip(&taken_over).filter(|(_, taken)| **taken).map(|(hold, _)| hold.charge);
        let mut held = Resources::default();
        for charge in holds {
            held.add(&ledger.get(charge).shape.requests, 1);
            ledger.release(charge);
        }
        group.reserve.into_iter().for_each(|charge| ledger.release(charge));
        Decision { group, gang, pods, ask, to_cover, held, ceiling: &ceiling, censuses }.make(ledger)
    });
    match result {
        Ok(grant) => {
            let mut taken_over = taken_over.into_iter();
            group.holds.retain(|_| taken_over.next() == Some(false));
            group.holds.extend(grant.holds);
            group.reserve = grant.reserve;
            binding::begin(group, world, grant.slots);
            Ok(())
        }
        Err(blocker) => {
            // The gauges do not count what the group already holds as free.
            let gate = match group.holds.is_empty() && group.reserve.is_none() {
                true => gate::gate_for(&blocker, &floor(&group.members, ask), &ceiling, ledger),
                false => Gate::any_change(ledger),
            };
            group.blocker = Some(Box::new(blocker));
            if let (Some(patience), Some(run)) = (ask.requeue_after, &mut group.run) {
                let since = *run.no_room_since.get_or_insert(*now);
                group.wake_at(since + patience);
            }
            deadlines::on_blocked(group, world);
            Err(gate)
        }
    }
}

fn floor(members: &Members, ask: &Ask) -> Floor {
    let mut floor = selection::floor(members, &ask.need);
    for (_, shape, count) in &ask.late {
        floor.resources.add(&shape.requests, (*count).into());
        floor.shapes.push((shape.clone(), *count));
    }
    floor.resources.raise_to(&ask.min_resources);
    floor
}

struct Decision<'a> {
    group: &'a Group,
    gang: Gang<'a>,
    pods: &'a Pods,
    ask: &'a Ask,
    /// What is left of `minResources`. The part that the new charges do not cover becomes the reserve.
    to_cover: Resources,
    /// The holds that the pods take over. They were counted against `minResources` already.
    held: Resources,
    ceiling: &'a Ceiling<'a>,
    censuses: &'a mut Censuses,
}

impl Decision<'_> {
    fn make(&mut self, ledger: &mut Ledger) -> Result<Grant, Blocker> {
        let (members, need) = (&self.group.members, &self.ask.need);
        if self.ask.purpose == Purpose::Extend
            && let Some(grant) = self.as_many_as_fit(ledger)
        {
            return Ok(grant);
        }
        self.charge(&selection::oldest(members, need), ledger).or_else(|blocker| {
            if members.count(|standing| standing == Standing::Waiting) == need.total() {
                return Err(blocker);
            }
            let smallest = selection::smallest(members, need, |shape| {
                let quota = self.ceiling.room_for(ledger, &shape.requests);
                place::room_for(ledger.nodes_mut(), shape, need.total().min(quota))
            });
            smallest.and_then(|selection| self.charge(&selection, ledger).ok()).ok_or(blocker)
        })
    }

    /// Charges the selected pods, the late members and the reserve, or nothing.
    fn charge(&mut self, selection: &Selection, ledger: &mut Ledger) -> Result<Grant, Blocker> {
        let mut demand = demand(selection, self.ask);
        let reserve = self.to_cover.less(&demand.less(&self.held));
        demand.add(&reserve, 1);
        self.ceiling.check(ledger, &demand)?;

        let (mut wants, pods): (Vec<_>, Vec<_>) =
            wants::of(self.group, selection, self.pods, ledger).into_iter().unzip();
        wants.extend(self.ask.late.iter().map(|(role, shape, count)| Want {
            shape: shape.clone(),
            count: *count,
            kind: ChargeKind::Held,
            occupant: Occupant::expected(&self.group.id, Some(role.clone())),
        }));
        ledger.transact(|ledger| {
            let Some(slots) = place::place(ledger, &self.gang, &wants) else {
                let shortage = place::explain(ledger, self.censuses, &self.gang, &wants).unwrap_or_default();
                return Err(Blocker::Capacity(Box::new(shortage)));
            };
            if self.ask.purpose == Purpose::Start {
                reserve::check_free(ledger, &reserve)?;
            }
            let mut grant =
                Grant { reserve: reserve::charge(ledger, self.ceiling.queue, reserve), ..Grant::default() };
            let mut slots = slots.into_iter();
            for (pods, charges) in pods.into_iter().zip(&mut slots) {
                grant.slots.extend(pods.into_iter().zip(charges));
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

    /// `None` if not one fits.
    fn as_many_as_fit(&self, ledger: &mut Ledger) -> Option<Grant> {
        let (mut slots, mut reserve) = (Vec::new(), self.to_cover.clone());
        for cohort in self.group.members.with(Standing::Waiting) {
            let shape = &cohort.template.shape;
            let within_quota = |ledger: &Ledger| self.ceiling.room_for(ledger, &shape.requests);
            let most = cohort.size().min(within_quota(ledger));
            if place::room_for(ledger.nodes_mut(), shape, most) == 0 {
                continue;
            }
            for (want, pods) in wants::of(self.group, &[(cohort, cohort.size())], self.pods, ledger) {
                let want = Want { count: want.count.min(within_quota(ledger)), ..want };
                let charges = place::place_some(ledger, &self.gang, &want);
                reserve.add(&shape.requests, -(charges.len() as Amount));
                slots.extend(pods.into_iter().zip(charges));
            }
        }
        let reserve = reserve.less(Resources::NONE);
        (!slots.is_empty()).then(|| Grant {
            slots,
            holds: Vec::new(),
            reserve: reserve::charge(ledger, self.ceiling.queue, reserve),
        })
    }
}

fn demand(selection: &Selection, ask: &Ask) -> Resources {
    let pods = selection.iter().map(|(cohort, count)| (&cohort.template.shape, count));
    let mut demand = Resources::default();
    for (shape, count) in pods.chain(ask.late.iter().map(|(_, shape, count)| (shape, count))) {
        demand.add(&shape.requests, (*count).into());
    }
    demand
}

/// How many pods of each waiting cohort the group's ask is for, and what its queue would be charged anew.
pub fn least_demand(group: &Group, ledger: &Ledger) -> (Vec<u32>, Resources) {
    let Some(ask) = &group.ask else { return Default::default() };
    let selection = match ask.purpose {
        Purpose::Extend => Selection::new(),
        _ => selection::oldest(&group.members, &ask.need),
    };
    let mut demand = demand(&selection, ask);
    demand.raise_to(&ask.min_resources);
    let holds =
        group.holds.iter().zip(holds::taken_over(&group.holds, &ask.need)).filter(|(_, taken)| *taken);
    for charge in holds.map(|(hold, _)| hold.charge).chain(group.reserve) {
        demand = demand.less(&ledger.get(charge).shape.requests);
    }
    let count = |cohort: &Cohort| {
        selection.iter().find(|(chosen, _)| std::ptr::eq(*chosen, cohort)).map_or(0, |(_, count)| *count)
    };
    (group.members.with(Standing::Waiting).map(count).collect(), demand)
}
