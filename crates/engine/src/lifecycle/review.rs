use super::group::Group;
use super::members::Standing;
use super::world::World;
use super::{ask, binding, eviction, holds, restore, run};
use crate::model::{Blocker, GroupSpec, Name, Phase};
use crate::policy::access;

/// Brings the group's run and holds up to date, and derives what it asks for or what blocks it.
pub fn review(group: &mut Group, world: &mut World) {
    group.deadline = None;
    let declaration = group.declaration().cloned();
    let spec = match &declaration {
        Ok(declaration) => {
            declaration.spec.as_ref().map_err(|problem| Blocker::InvalidSpec { problem: problem.clone() })
        }
        Err(blocker) => Err(blocker.clone()),
    };
    let valid_spec = spec.as_ref().ok().copied();

    if !world.loaded {
        restore::from_record(group);
    }
    restore::from_stamps(group, valid_spec.map(|spec| spec.min_member), world);
    if !world.loaded {
        restore::resume_eviction(group, world);
    }

    binding::advance(group, world);
    eviction::advance(group, world);
    group.queue = queue(group, valid_spec, world);
    if let Some(spec) = valid_spec {
        run::settle(group, spec, world);
    }
    binding::undo_if_hopeless(group, world);
    holds::settle(group, valid_spec, world);
    group.phase = phase(group);

    (group.ask, group.blocker) = match spec.and_then(|spec| ask::derive(group, spec, world)) {
        Ok(ask) => (ask.map(Box::new), None),
        Err(blocker) => (None, Some(Box::new(blocker))),
    };
}

/// A run stays in the queue that admitted it, whatever the spec says later.
fn queue(group: &Group, spec: Option<&GroupSpec>, world: &World) -> Name {
    let under_way = group.members.any(Standing::is_placed) || !group.members.any(Standing::is_pending);
    match group.run.as_ref().and_then(|run| run.start.as_ref()) {
        Some(start) if under_way => start.queue.clone(),
        _ => access::queue_for(
            spec.and_then(|spec| spec.queue.as_ref()),
            world.namespaces.get(&group.id.namespace),
        ),
    }
}

fn phase(group: &Group) -> Phase {
    let members = &group.members;
    let Some(run) = group.run.as_ref().filter(|run| run.whole) else { return Phase::Pending };
    if members.any(Standing::is_live) {
        return if run.running_at.is_some() { Phase::Running } else { Phase::Scheduled };
    }
    if members.any(|standing| !standing.is_over()) {
        Phase::Pending
    } else if run.start.as_ref().is_some_and(|start| run.successes(members).total() >= start.min_member) {
        Phase::Succeeded
    } else if members.with(Standing::Failed).any(|cohort| run.started_with(cohort)) {
        Phase::Failed
    } else {
        Phase::Pending
    }
}
