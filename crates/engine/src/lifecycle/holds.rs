//! Room kept for the members that a started gang lacks: lost ones, and late ones.

use super::binding::UNDO_AFTER;
use super::group::Group;
use super::members::Standing;
use super::need::Need;
use super::world::World;
use super::{late, wants};
use crate::ledger::{Allotment, Charge, ChargeId, ChargeKind, Ledger, Occupant};
use crate::model::{CardSet, GroupSpec, Name, Shape, Shared, Time};
use crate::place::{self, Gang, PodSet};
use crate::policy::quota::Ceiling;

pub struct Hold {
    pub role: Option<Name>,
    pub charge: ChargeId,
    /// `None` for a late member, whose hold lasts as long as it is awaited.
    pub until: Option<Time>,
}

/// Room that a member no longer takes.
#[derive(Clone)]
pub struct Vacancy {
    pub occupant: Occupant,
    pub shape: Shared<Shape>,
    pub node: Option<Name>,
    /// `None` where they are not known, so that any free ones will do.
    pub devices: Option<(CardSet, Box<[Allotment]>)>,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// A bound member has gone.
    Lost,
    /// A pod that had room was not bound. It starts no new period, or refusals would hold room for ever.
    Unbound,
    /// A hold from before a restart, and when it ends.
    Recorded(Option<Time>),
    /// A restart finds a member missing and no hold recorded. Its quota is not taken for granted.
    Presumed,
}

/// The holds that a group may have.
#[derive(Default)]
pub struct Entitlement {
    pub late: Need,
    pub lost: Need,
}

impl Entitlement {
    pub fn of(group: &Group, spec: &GroupSpec) -> Self {
        if !is_entitled(group, spec) {
            return Self::default();
        }
        let awaited = late::awaited(group, spec);
        Self { late: Need::by_role(&awaited), lost: Need::of(spec, &group.covered().plus(&awaited)) }
    }

    /// Counts so many members against it, for whom room is accounted for in another way.
    pub fn spend(&mut self, role: &Option<Name>, count: u32) {
        let late = self.late.fill(role, count);
        self.lost.fill(role, count - late);
    }

    /// Counts one hold against it. Returns when that hold ends, or `None` if it may not be.
    fn grant(&mut self, role: &Option<Name>, until: Option<Time>, now: Time) -> Option<Option<Time>> {
        if self.late.fill(role, 1) == 1 {
            return Some(None);
        }
        until.filter(|until| *until > now && self.lost.fill(role, 1) == 1).map(Some)
    }
}

/// Turns vacancies into holds, and ends the holds that are over or no longer needed.
pub fn settle(group: &mut Group, spec: Option<&GroupSpec>, world: &mut World) {
    if group.holds.is_empty() && group.vacancies.is_empty() {
        return;
    }
    let now = world.now;
    let mut entitlement = spec.map(|spec| Entitlement::of(group, spec)).unwrap_or_default();
    // Late members' holds count first: a lost member's can turn into one, but not the other way.
    group.holds.sort_by_key(|hold| hold.until);
    group.vacancies.sort_by_key(|vacancy| vacancy.origin != Origin::Recorded(None));
    group.holds.retain_mut(|hold| match entitlement.grant(&hold.role, hold.until, now) {
        Some(until) => {
            hold.until = until;
            true
        }
        None => {
            world.ledger.release(hold.charge);
            false
        }
    });

    for Vacancy { occupant, shape, node, devices, origin } in std::mem::take(&mut group.vacancies) {
        let role = occupant.role.clone();
        let (Some(run), Some(spec)) = (&group.run, spec) else { break };
        let until = match origin {
            Origin::Recorded(until) => until,
            _ if !run.whole => Some(run.undo_at.unwrap_or(now + UNDO_AFTER)),
            Origin::Lost | Origin::Presumed => Some(now + spec.recovery.hold),
            Origin::Unbound => Some(run.lost_at.unwrap_or(now) + spec.recovery.hold),
        };
        let ceiling = || Ceiling::new(&group.queue, &world.queues, &world.ledger);
        if (origin != Origin::Presumed || ceiling().room_for(&world.ledger, &shape.requests) > 0)
            && let Some(until) = entitlement.grant(&role, until, now)
        {
            let charge = Charge::new(shape, Some(group.queue.clone()), ChargeKind::Held, occupant);
            let site = node.as_ref().and_then(|name| world.ledger.nodes().find(name));
            let gang = wants::gang_anywhere(group, &world.namespaces);
            let charge = match devices {
                Some((cards, allotments)) => Charge { cards, allotments, ..charge },
                None => place::with_devices(&world.ledger, &gang, Charge { node: site, ..charge }),
            };
            let charge = world.ledger.add_on(node.as_ref(), charge);
            group.holds.push(Hold { role, charge, until });
        }
    }
    if let Some(first) = group.holds.iter().filter_map(|hold| hold.until).min() {
        group.wake_at(first);
    }
}

/// Whether the members that the group lacks were admitted once, and so need not queue again.
///
/// A change to the minimums is a new request, not a loss.
pub fn is_entitled(group: &Group, spec: &GroupSpec) -> bool {
    let admitted = group.run.as_ref().filter(|run| run.failure.is_none()).and_then(|run| run.start.as_ref());
    admitted.is_some_and(|start| spec.minimums() == start.minimums)
        && group.members.any(Standing::is_placed)
        && !group.is_being_ended()
        && group.end().is_none()
}

/// For each hold, whether the pods that meet `need` take it over.
pub fn taken_over(holds: &[Hold], need: &Need) -> Vec<bool> {
    let mut arriving = need.of_roles_only();
    holds.iter().map(|hold| hold.until.is_some() || arriving.fill(&hold.role, 1) == 1).collect()
}

pub fn any_misplaced(group: &Group, ledger: &Ledger) -> bool {
    group.holds.iter().any(|hold| !ledger.is_well_placed(hold.charge))
}

/// Moves holds off nodes that can no longer take them. One with nowhere to go stays, as its node may recover.
pub fn relocate(group: &mut Group, world: &mut World) {
    let ledger = &mut world.ledger;
    if !any_misplaced(group, ledger) {
        return;
    }
    let mut holds = std::mem::take(&mut group.holds);
    let ceiling = Ceiling::new(&group.queue, &world.queues, ledger).borrowing(group.preemptible);
    let gang = Gang {
        waiting: 0,
        quota: Some(&ceiling),
        ..wants::gang(group, &world.pods, &world.namespaces, ledger)
    };
    let mut homeless = None;
    for hold in &mut holds {
        let Charge { shape, occupant, .. } = ledger.get(hold.charge).clone();
        if homeless.as_ref() == Some(&shape) || ledger.is_well_placed(hold.charge) {
            continue;
        }
        let want = PodSet { shape, count: 1, kind: ChargeKind::Held, occupant };
        let moved = ledger.transact(|ledger| {
            ledger.release(hold.charge);
            place::place_some(ledger, &gang, &want).pop().ok_or(())
        });
        match moved {
            Ok(charge) => hold.charge = charge,
            Err(()) => homeless = Some(want.shape),
        }
    }
    group.holds = holds;
}
