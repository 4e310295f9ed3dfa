//! The one decision over quota and nodes.

use super::ask::{Ask, Purpose};
use super::binding;
use super::group::Group;
use super::holds;
use super::members::{Members, Standing};
use super::selection::{self, Selection};
use super::world::World;
use crate::ledger::{ChargeId, ChargeKind, Ledger};
use crate::model::{Blocker, Uid};
use crate::place::{self, Censuses, Want};
use crate::policy::gate::{self, Gate};
use crate::policy::quota::Ceiling;

type Slots = Vec<(Uid, ChargeId)>;

/// Whether the group should be in line even though it asks for no pods.
pub fn has_holds_to_move(group: &Group, ledger: &Ledger) -> bool {
    holds::any_misplaced(group, ledger)
}

/// Tries to admit what the group asks for. The error is the gate at which it should wait.
pub fn attempt(group: &mut Group, world: &mut World) -> Result<(), Gate> {
    holds::relocate(group, &mut world.ledger);
    let World { ledger, censuses, queues, .. } = world;
    let Some(ask) = &mut group.ask else {
        return if has_holds_to_move(group, ledger) { Err(Gate::any_change(ledger)) } else { Ok(()) };
    };
    ask.tried = true;

    let ceiling = Ceiling::new(&group.queue, queues.get(&group.queue), ledger);
    let result = ledger.transact(|ledger| {
        group.holds.iter().for_each(|hold| ledger.release(hold.charge));
        find_slots(&group.members, ask, &ceiling, ledger, censuses)
    });
    match result {
        Ok(slots) => {
            group.holds.clear();
            binding::begin(group, world, slots);
            Ok(())
        }
        Err(blocker) => {
            // The gauges do not count a group's own holds as free.
            let gate = match group.holds.is_empty() {
                true => {
                    gate::gate_for(&blocker, &selection::floor(&group.members, &ask.need), &ceiling, ledger)
                }
                false => Gate::any_change(ledger),
            };
            group.blocker = Some(Box::new(blocker));
            Err(gate)
        }
    }
}

fn find_slots(
    members: &Members,
    ask: &Ask,
    ceiling: &Ceiling,
    ledger: &mut Ledger,
    censuses: &mut Censuses,
) -> Result<Slots, Blocker> {
    if ask.purpose == Purpose::Extend {
        let slots = as_many_as_fit(members, ceiling, ledger);
        if !slots.is_empty() {
            return Ok(slots);
        }
    }
    charge(&selection::oldest(members, &ask.need), ceiling, ledger, censuses).or_else(|blocker| {
        if members.count(|standing| standing == Standing::Waiting) == ask.need.total() {
            return Err(blocker);
        }
        let smallest = selection::smallest(members, &ask.need, |shape| {
            let quota = ceiling.room_for(ledger, &shape.requests);
            place::room_for(ledger.nodes_mut(), shape, ask.need.total().min(quota))
        });
        smallest.and_then(|selection| charge(&selection, ceiling, ledger, censuses).ok()).ok_or(blocker)
    })
}

/// Charges every selected pod, or none.
fn charge(
    selection: &Selection,
    ceiling: &Ceiling,
    ledger: &mut Ledger,
    censuses: &mut Censuses,
) -> Result<Slots, Blocker> {
    ceiling.check(ledger, &selection::demand(selection))?;
    let wants: Vec<_> = selection
        .iter()
        .map(|(cohort, count)| Want {
            shape: cohort.template.shape.clone(),
            count: *count,
            kind: ChargeKind::Assumed,
        })
        .collect();
    let charges = place::place(ledger, censuses, ceiling.queue, &wants).map_err(Blocker::Capacity)?;
    let pods =
        selection.iter().zip(charges).flat_map(|((cohort, _), charges)| cohort.pods.iter().zip(charges));
    Ok(pods.map(|(member, charge)| (member.uid, charge)).collect())
}

fn as_many_as_fit(members: &Members, ceiling: &Ceiling, ledger: &mut Ledger) -> Slots {
    let mut slots = Slots::new();
    for cohort in members.with(Standing::Waiting) {
        let shape = cohort.template.shape.clone();
        let within_quota = cohort.size().min(ceiling.room_for(ledger, &shape.requests));
        let count = place::room_for(ledger.nodes_mut(), &shape, within_quota);
        let want = Want { shape, count, kind: ChargeKind::Assumed };
        let charges = place::place_one_shape(ledger, ceiling.queue, &want).unwrap_or_default();
        slots.extend(cohort.pods.iter().map(|member| member.uid).zip(charges));
    }
    slots
}
