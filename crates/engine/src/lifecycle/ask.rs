//! What a group asks the ledger for, or why it may not ask yet.

use std::cmp::Reverse;
use std::time::Duration;

use super::group::Group;
use super::members::{Headcount, Standing};
use super::need::Need;
use super::world::World;
use super::{devices, holds, late, pods};
use crate::model::{Blocker, GroupSpec, Name, Phase, PriorityClass, Resources, Shape, Shared};
use crate::policy::access;
use crate::policy::order::{Rank, Tier};

pub struct Ask {
    pub purpose: Purpose,
    pub need: Need,
    /// The role, shape and number of late members to hold room for.
    pub late: Vec<(Name, Shared<Shape>, u32)>,
    pub min_resources: Resources,
    /// What shared claims add to the pods' requests, if it is known which pods will go.
    pub shared_devices: Resources,
    /// For replacements: how long they may find no room before the group is requeued.
    pub requeue_after: Option<Duration>,
    /// For a start: the longest that it will run.
    pub runtime: Option<Duration>,
    pub may_preempt: bool,
    pub rank: Rank,
    pub min_member: u32,
    pub minimums: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Start the minimum.
    Start,
    /// Bring a gang that has started, in whole or in part, up to its minimum.
    Restore,
    /// Add members beyond the minimum.
    Extend,
}

pub fn derive(group: &mut Group, spec: &GroupSpec, world: &World) -> Result<Option<Ask>, Blocker> {
    if let Some(failure) = group.current_run().and_then(|run| run.failure) {
        return Err(Blocker::TimedOut(failure.cause));
    }
    if let Some(blocker) = group.admission.as_ref().and_then(|admission| admission.awaited_volume()) {
        return Err(blocker.clone());
    }
    // Some jobs keep a cluster running after their end, so pods that still wait are placed.
    let is_over =
        matches!(group.phase, Phase::Succeeded | Phase::Failed) && !group.members.any(Standing::is_pending);
    if group.admission.is_some() || is_over {
        return Ok(None);
    }
    let absent = late::absent(group, spec);
    let covered = group.covered().plus(&absent);
    let mut need = Need::of(spec, &covered);
    let live = group.members.any(Standing::is_live);
    let started = group.run.as_ref().is_some_and(|run| run.start.is_some());
    let (purpose, tier) = match (live && started, need.is_met()) {
        (true, true) if group.members.with(Standing::Waiting).next().is_none() => return Ok(None),
        (true, true) => (Purpose::Extend, Tier::Extra),
        (true, false) if holds::is_entitled(group, spec) => (Purpose::Restore, Tier::Completion),
        (true, false) => (Purpose::Restore, Tier::Minimum),
        (false, _) => (Purpose::Start, Tier::Minimum),
    };
    if need.is_met() {
        need = Need::any(1);
    }

    if let Some(backoff) = &group.backoff
        && (backoff.until > world.now || group.eviction.is_some())
    {
        let (until, blocker) = (backoff.until, backoff.blocker.clone());
        if until > world.now {
            group.wake_at(until);
        }
        return Err(blocker);
    }
    let PriorityClass { value: priority, never_preempts } = priority(group, spec, world)?;
    let queued_at = group.current_run().map_or(world.now, |run| run.queued_at);
    if tier != Tier::Completion {
        let (name, namespace) = (&group.queue, &group.id.namespace);
        world.queues.get(name).ok_or_else(|| Blocker::QueueNotFound { queue: name.clone() })?;
        access::may_use(&world.queues, name, world.namespaces.get(namespace)).map_err(|denial| {
            Blocker::QueueNotAllowed { queue: name.clone(), namespace: namespace.clone(), denial }
        })?;
        access::is_open(&world.queues, name, queued_at)?;
    }
    check_members(group, spec, covered, absent.total(), world)?;
    if group.eviction.is_some() {
        return Ok(None);
    }
    let rank = Rank { tier, priority: Reverse(priority), queued_at, group: group.id.clone() };
    let takes_all = group.members.count(|standing| standing == Standing::Waiting) == need.total();
    let starts = purpose == Purpose::Start;
    // The last few pods of a Job do not need all that its first ones did.
    let from_nothing = starts && group.covered().total() == 0;
    let replaces = tier == Tier::Completion && group.run.as_ref().is_some_and(|run| run.lost_at.is_some());
    Ok(Some(Ask {
        purpose,
        shared_devices: if takes_all { devices::shared_demand(group, world) } else { Resources::default() },
        need,
        late: if starts { late::placeholders(spec, &absent) } else { Vec::new() },
        min_resources: if from_nothing { spec.min_resources.clone() } else { Resources::default() },
        requeue_after: spec.recovery.requeue_after.filter(|_| replaces),
        runtime: spec.max_runtime.filter(|_| starts),
        may_preempt: !never_preempts,
        rank,
        min_member: spec.min_member,
        minimums: spec.minimums(),
    }))
}

pub fn priority(group: &Group, spec: &GroupSpec, world: &World) -> Result<PriorityClass, Blocker> {
    let members = group.members.that(|standing| standing == Standing::Waiting || standing.is_placed());
    let never_preempts = members.clone().any(|cohort| cohort.template.never_preempts);
    let Some(class) = &spec.priority_class else {
        return Ok(PriorityClass {
            value: members.map(|cohort| cohort.template.priority).min().unwrap_or(0),
            never_preempts,
        });
    };
    let missing = || Blocker::PriorityClassNotFound { class: class.clone() };
    let class = world.priorities.get(class).ok_or_else(missing)?;
    Ok(PriorityClass { never_preempts: never_preempts || class.never_preempts, ..*class })
}

/// Whether enough pods wait to meet the need. `covered` includes so many `late` ones that do not exist.
fn check_members(
    group: &Group,
    spec: &GroupSpec,
    covered: Headcount,
    late: u32,
    world: &World,
) -> Result<(), Blocker> {
    let members = &group.members;
    let waiting = Headcount::of(members.with(Standing::Waiting));
    let present = covered.plus(&waiting);
    let short = Need::of(spec, &present);
    if short.is_met() && waiting.total() > 0 {
        return check_no_earlier_job(group);
    }

    let unusable = members.that(|s| matches!(s, Standing::Foreign | Standing::Hindered));
    if let Some(blocker) =
        unusable.filter_map(|c| pods::blocker(world, world.pods.get(&c.pods.first()?.uid)?)).next()
    {
        return Err(blocker);
    }
    let gated = Headcount::of(members.with(Standing::Gated));
    let role = spec.roles.iter().find(|role| Some(&role.name) == short.short_role());
    Err(match role.filter(|_| present.total() > late) {
        Some(role) => {
            let name = Some(role.name.clone());
            Blocker::Members {
                present: present.get(&name),
                needed: role.min_member,
                gated: gated.get(&name),
                role: name,
            }
        }
        None if short.is_met() => {
            Blocker::Members { role: None, present: 0, needed: 1, gated: gated.total() }
        }
        None => Blocker::Members {
            role: None,
            present: present.total() - late,
            needed: spec.min_member - late,
            gated: gated.total(),
        },
    })
}

/// Pods of a job that was deleted and made again must not pass for replacements in the old one.
fn check_no_earlier_job(group: &Group) -> Result<(), Blocker> {
    let live: std::collections::BTreeMap<_, _> = group
        .members
        .that(Standing::is_live)
        .filter_map(|cohort| cohort.template.owner.as_ref())
        .map(|owner| ((&owner.kind, &owner.name), &owner.uid))
        .collect();
    let mut waiting =
        group.members.with(Standing::Waiting).filter_map(|cohort| cohort.template.owner.as_ref());
    match waiting.find(|owner| live.get(&(&owner.kind, &owner.name)).is_some_and(|uid| **uid != owner.uid)) {
        Some(owner) => Err(Blocker::EarlierJob { kind: owner.kind.clone(), name: owner.name.clone() }),
        None => Ok(()),
    }
}
