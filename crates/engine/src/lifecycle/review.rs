use super::group::Group;
use super::members::Standing;
use super::world::World;
use super::{ask, binding, deadlines, devices, eviction, holds, late, reserve, restore, restore_holds, run};
use crate::model::{Blocker, GroupSpec, Name, Phase};
use crate::policy::access;
use crate::policy::order::Tier;

/// Brings the group's run and holds up to date, and derives what it asks for or what blocks it.
pub fn review(group: &mut Group, world: &mut World) {
    group.deadline = None;
    let declaration = group.declaration().cloned();
    let written = match &declaration {
        Ok(declaration) => {
            declaration.spec.as_ref().map_err(|problem| Blocker::InvalidSpec { problem: problem.clone() })
        }
        Err(blocker) => Err(blocker.clone()),
    };
    let fingerprint = || declaration.as_ref().map_or(0, |declaration| declaration.fingerprint());

    if let Ok(written) = written {
        group.late_roles = late::roles(written).map(|(name, ..)| name.clone()).collect();
    }
    let recorded = (!world.loaded).then(|| restore::from_record(group));
    restore::from_stamps(group, written.as_ref().ok().copied(), world);
    if !world.loaded {
        restore::resume_eviction(group, fingerprint(), world);
    }
    if let Ok(written) = written {
        group.layout.clone_from(&written.layout);
        group.preemptible = !written.protected;
        group.priority = ask::priority(group, written, world).map_or(group.priority, |class| class.value);
    }
    binding::advance(group, declaration.as_ref().ok(), world);
    eviction::advance(group, world);
    group.queue = queue(group, written.as_ref().ok().copied(), world);

    let spec = written.map(|written| {
        run::begin_if_complete(group, written, world);
        deadlines::watch_wait(group, written, fingerprint, world);
        let spec = deadlines::in_force(group, written);
        if let Some(recorded) = recorded {
            restore_holds::settle(group, &spec, recorded, world);
        }
        // A late role whose time is up is a loss, and a loss starts the late roles' time.
        late::settle(group, &spec, world.now);
        run::settle(group, &spec, world);
        late::settle(group, &spec, world.now);
        group.queue = queue(group, Some(&spec), world);
        binding::yield_to_replacements(group, &spec, world);
        deadlines::enforce(group, &spec, fingerprint, world);
        spec
    });
    binding::undo_if_hopeless(group, world);
    holds::settle(group, spec.as_deref().ok(), world);
    reserve::settle(group, spec.is_ok(), world);
    group.phase = phase(group);
    let started_at = group
        .run
        .as_ref()
        .and_then(|run| Some(run.start.as_ref()?.at))
        .filter(|_| group.members.any(Standing::is_placed));
    group.ends =
        started_at.zip(spec.as_ref().ok().and_then(|spec| spec.max_runtime)).map(|(at, limit)| at + limit);

    (group.ask, group.blocker) = match spec.and_then(|spec| ask::derive(group, &spec, world)) {
        // The last try's word stands until the next try.
        Ok(Some(ask)) => (Some(Box::new(ask)), group.blocker.take().filter(|_| group.ask.is_some())),
        Ok(None) => (None, None),
        Err(blocker) => (None, Some(Box::new(blocker))),
    };
    if let Some(run) =
        group.run.as_mut().filter(|_| group.ask.as_ref().is_none_or(|ask| ask.requeue_after.is_none()))
    {
        run.no_room_since = None;
    }
    if group.ask.as_ref().is_none_or(|ask| ask.rank.tier == Tier::Extra) {
        (group.position, group.stuck_victim, group.invested) = Default::default();
        group.run.iter_mut().for_each(|run| run.preempted_at = None);
    }
    group.beyond_quota.take_if(|_| group.ask.is_none());
    if group.blocker.is_some() {
        deadlines::on_blocked(group, world);
    }
    if group.ask.is_none() && (group.blocker.is_some() || group.admission.is_none()) {
        devices::release_strays(group, world);
    }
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
    match (phase_by_members(group), group.end()) {
        _ if group.current_run().is_some_and(|run| run.failure.is_some()) => Phase::Failed,
        // An early stage of a job has succeeded, whatever becomes of the later ones.
        (phase, None) | (phase @ Phase::Succeeded, _) => phase,
        (_, Some(end)) if end.succeeded => Phase::Succeeded,
        (_, Some(_)) => Phase::Failed,
    }
}

fn phase_by_members(group: &Group) -> Phase {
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
