//! When a step that can take minutes gives way to whatever must not wait that long.

use std::time::Duration;

use super::step::Context;
use crate::group::{DemandKind, Group, MemberState, Shortfall, World, awaited_members};
use crate::model::{Declaration, Pod, Shared, Time};

#[derive(Clone)]
pub struct LongWait {
    /// A gang that was admitted as backfill and starts later than this would not be out of the way in time.
    pub latest_start: Time,
    /// The spec that was admitted.
    declaration: Option<Shared<Declaration>>,
    /// How many members the admission left waiting.
    passed_over: u32,
    /// Whether a pod could cause such a wait.
    may_be_slow: fn(&Pod) -> bool,
}

impl LongWait {
    pub fn begin(Context { group, slots, world }: &Context, may_be_slow: fn(&Pod) -> bool) -> Self {
        let slack = |(until, runtime): (Time, Duration)| until.since(world.now()).saturating_sub(runtime);
        Self {
            latest_start: slots
                .lent_until
                .zip(group.terms().max_runtime)
                .map_or(Time::NEVER, |it| world.now() + slack(it)),
            declaration: group.declaration().ok().cloned(),
            passed_over: group.members().count(MemberState::is_waiting),
            may_be_slow,
        }
    }

    /// The wait is no part of the run time.
    pub fn end(Context { group, slots, world }: &mut Context) {
        if slots.kind == DemandKind::Start {
            group.postpone_start(world.now());
        }
    }

    pub fn must_give_way(&self, Context { group, slots, world }: &Context) -> bool {
        let has_room = |pod| {
            world
                .catalog()
                .pods
                .get(&pod)
                .and_then(|it| it.charge)
                .is_some_and(|id| world.ledger().is_well_placed(id))
        };
        self.latest_start < world.now()
            || self.declaration.as_ref() != group.declaration().ok()
            || group.is_due_for_eviction()
            || group.is_admitted_to_closed_nodes(world)
            || !slots.pods().all(has_room)
            || self.holds_up_replacements(group, slots.kind, world)
    }

    /// A running gang that is below its minimum must not wait for what would not restore it, or what other
    /// members could do without.
    fn holds_up_replacements(&self, group: &Group, kind: DemandKind, world: &World) -> bool {
        let (Some(spec), members) = (group.spec(), group.members()) else { return false };
        let absent = awaited_members(group, &spec);
        let shortfall_of = |test| Shortfall::of(&spec, &group.counted(&spec, test).plus(&absent));
        let mut shortfall = shortfall_of(MemberState::is_live);
        match kind {
            DemandKind::Start | DemandKind::Relocate => false,
            DemandKind::Extend => !shortfall.is_met(),
            DemandKind::Restore => {
                let waiting =
                    members.pods(MemberState::is_waiting).filter_map(|uid| world.catalog().pod(uid));
                waiting
                    .filter(|pod| !(self.may_be_slow)(pod) && !group.has_segments())
                    .for_each(|pod| _ = shortfall.fill(&pod.template.role, 1));
                let any_came_since = members.count(MemberState::is_waiting) > self.passed_over;
                !shortfall_of(MemberState::is_placed).is_met() || (any_came_since && shortfall.is_met())
            }
        }
    }
}
