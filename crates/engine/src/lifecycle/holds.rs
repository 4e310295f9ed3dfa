//! Room kept for the members that a started gang lacks.

use std::time::Duration;

use super::binding::UNDO_AFTER;
use super::group::Group;
use super::members::Standing;
use super::need::Need;
use super::world::World;
use crate::ledger::{ChargeId, ChargeKind, Ledger};
use crate::model::{GroupSpec, Name, Shape, Shared, Time};
use crate::place::{self, Want};

const HOLD_FOR: Duration = Duration::from_secs(120);

pub struct Hold {
    pub role: Option<Name>,
    pub charge: ChargeId,
    pub until: Time,
}

/// Room that a member no longer takes.
#[derive(Clone)]
pub struct Vacancy {
    pub role: Option<Name>,
    pub shape: Shared<Shape>,
    pub node: Option<Name>,
    pub origin: Origin,
}

#[derive(Clone, Copy)]
pub enum Origin {
    /// A bound member has gone.
    Lost,
    /// A pod that had room was not bound. It starts no new period, or refusals would hold room for ever.
    Unbound,
    /// A hold from before a restart, and when it ends.
    Recorded(Time),
}

/// Turns vacancies into holds, and ends the holds that are over or no longer needed.
pub fn settle(group: &mut Group, spec: Option<&GroupSpec>, world: &mut World) {
    if group.holds.is_empty() && group.vacancies.is_empty() {
        return;
    }
    let now = world.now;
    let mut need = spec
        .filter(|spec| is_entitled(group, spec))
        .map_or_else(Need::default, |spec| Need::of(spec, &group.covered()));
    let mut is_wanted = |role: &Option<Name>, until: Time| until > now && need.fill(role, 1) == 1;

    for hold in group.holds.extract_if(.., |hold| !is_wanted(&hold.role, hold.until)) {
        world.ledger.release(hold.charge);
    }
    for Vacancy { role, shape, node, origin } in std::mem::take(&mut group.vacancies) {
        let Some(run) = &group.run else { break };
        let until = match origin {
            Origin::Recorded(until) => until,
            _ if !run.whole => run.undo_at.unwrap_or(now + UNDO_AFTER),
            Origin::Lost => now + HOLD_FOR,
            Origin::Unbound => run.lost_at.unwrap_or(now) + HOLD_FOR,
        };
        if is_wanted(&role, until) {
            let charge =
                world.ledger.add_on(node.as_ref(), shape, Some(group.queue.clone()), ChargeKind::Held);
            group.holds.push(Hold { role, charge, until });
        }
    }
    if let Some(first) = group.holds.iter().map(|hold| hold.until).min() {
        group.wake_at(first);
    }
}

/// Whether the members that the group lacks were admitted once, and so need not queue again.
///
/// Raising `minMember` is a new request, not a loss.
pub fn is_entitled(group: &Group, spec: &GroupSpec) -> bool {
    let admitted = group.run.as_ref().and_then(|run| run.start.as_ref());
    admitted.is_some_and(|start| spec.min_member <= start.min_member)
        && group.members.any(Standing::is_placed)
        && group.eviction.is_none()
}

pub fn any_misplaced(group: &Group, ledger: &Ledger) -> bool {
    group.holds.iter().any(|hold| !ledger.is_well_placed(hold.charge))
}

/// Moves holds off nodes that can no longer take them. One with nowhere to go stays, as its node may recover.
pub fn relocate(group: &mut Group, ledger: &mut Ledger) {
    for hold in &mut group.holds {
        if ledger.is_well_placed(hold.charge) {
            continue;
        }
        let want = Want { shape: ledger.get(hold.charge).shape.clone(), count: 1, kind: ChargeKind::Held };
        let moved = ledger.transact(|ledger| {
            ledger.release(hold.charge);
            place::place_one_shape(ledger, &group.queue, &want)
        });
        if let Ok([charge]) = moved.as_deref() {
            hold.charge = *charge;
        }
    }
}
