//! The one decision over quota and nodes.

use super::ask::{Ask, Purpose};
use super::group::Group;
use super::holds::{self, Hold};
use super::members::{Members, Standing};
use super::selection::{self, Selection};
use super::world::World;
use super::{binding, deadlines, reserve};
use crate::ledger::{ChargeId, ChargeKind, Ledger, Occupant};
use crate::model::{Blocker, Resources, Uid};
use crate::place::{self, Censuses, Want};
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
    holds::relocate(group, &mut world.ledger);
    let World { ledger, censuses, queues, now, .. } = world;
    let Some(ask) = &group.ask else {
        return if holds::any_misplaced(group, ledger) { Err(Gate::any_change(ledger)) } else { Ok(()) };
    };

    let ceiling = Ceiling::new(&group.queue, queues.get(&group.queue), ledger);
    let taken_over = holds::taken_over(&group.holds, &ask.need);
    let to_cover =
        group.reserve.map_or(&ask.min_resources, |charge| &ledger.get(charge).shape.requests).clone();
    let result = ledger.transact(|ledger| {
        let holds =
            group.holds.iter().zip(&taken_over).filter(|(_, taken)| **taken).map(|(hold, _)| hold.charge);
        let mut held = Resources::default();
        for charge in holds {
            held.add(&ledger.get(charge).shape.requests, 1);
            ledger.release(charge);
        }
        group.reserve.into_iter().for_each(|charge| ledger.release(charge));
        Decision { members: &group.members, ask, to_cover, held, ceiling: &ceiling, censuses }.make(ledger)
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
    members: &'a Members,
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
        let (members, need) = (self.members, &self.ask.need);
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
        let pods =
            selection.iter().map(|(cohort, count)| (&cohort.template.shape, *count, ChargeKind::Assumed));
        let late = self.ask.late.iter().map(|(_, shape, count)| (shape, *count, ChargeKind::Held));
        let wants: Vec<_> = pods
            .chain(late)
            .map(|(shape, count, kind)| Want {
                shape: shape.clone(),
                count,
                kind,
                occupant: Occupant::default(),
            })
            .collect();
        let mut demand = Resources::default();
        wants.iter().for_each(|want| demand.add(&want.shape.requests, want.count.into()));
        let reserve = self.to_cover.less(&demand.less(&self.held));
        demand.add(&reserve, 1);
        self.ceiling.check(ledger, &demand)?;

        ledger.transact(|ledger| {
            let mut charges = place::place(ledger, self.censuses, self.ceiling.queue, &wants)
                .map_err(Blocker::Capacity)?
                .into_iter();
            if self.ask.purpose == Purpose::Start {
                reserve::check_free(ledger, &reserve)?;
            }
            let mut grant =
                Grant { reserve: reserve::charge(ledger, self.ceiling.queue, reserve), ..Grant::default() };
            for ((cohort, _), charges) in selection.iter().zip(&mut charges) {
                grant.slots.extend(cohort.pods.iter().map(|member| member.uid).zip(charges));
            }
            for ((role, ..), charges) in self.ask.late.iter().zip(charges) {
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
        for cohort in self.members.with(Standing::Waiting) {
            let shape = &cohort.template.shape;
            let within_quota = cohort.size().min(self.ceiling.room_for(ledger, &shape.requests));
            let count = place::room_for(ledger.nodes_mut(), shape, within_quota);
            let want = Want {
                shape: shape.clone(),
                count,
                kind: ChargeKind::Assumed,
                occupant: Occupant::default(),
            };
            let charges = place::place_one_shape(ledger, self.ceiling.queue, &want).unwrap_or_default();
            slots.extend(cohort.pods.iter().map(|member| member.uid).zip(charges));
            reserve.add(&shape.requests, -i128::from(count));
        }
        let reserve = reserve.less(Resources::NONE);
        (!slots.is_empty()).then(|| Grant {
            slots,
            holds: Vec::new(),
            reserve: reserve::charge(ledger, self.ceiling.queue, reserve),
        })
    }
}
