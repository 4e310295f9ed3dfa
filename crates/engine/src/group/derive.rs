//! Derives what a group asks for, or why it may not ask yet.
//!
//! Invariant: pods have the precedence of [`Tier::Completion`] only for as much as their gang has lost.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::demand::{Demand, DemandKind, Expected};

use super::members::{Headcount, MemberState};
use super::segments::Segments;
use super::shortfall::Shortfall;
use super::state::Group;
use super::world::World;
use super::{choice, holds, late, late_claims, pods, readiness, revisions};
use crate::model::{Blocker, Failure, GroupSpec, Phase, Rank, Resources, Start, Terms, Tier, Time};
use crate::quota::access;

/// `None` if the group has nothing to ask for. A running gang gets its replacements before it may grow.
pub fn demand(group: &Group, asked: &GroupSpec, world: &mut World) -> Result<Option<Demand>, Blocker> {
    let admitted = group.as_admitted(Cow::Borrowed(asked));
    if group.is_restarting() || *admitted == *asked {
        return demand_on(group, asked, world);
    }
    let counted = group.counted(&admitted, MemberState::is_placed).plus(&late::absent(group, &admitted));
    if !Shortfall::of(&admitted, &counted).is_met() {
        revisions::check_replacements(group, &admitted, counted, &world.ledger)?;
        return demand_on(group, &admitted, world);
    }
    let grow = |demand: Demand| Demand {
        grows_to: (demand.kind == DemandKind::Restore).then(|| Box::new(asked.size())),
        ..demand
    };
    Ok(demand_on(group, asked, world)?.map(grow))
}

fn demand_on(group: &Group, spec: &GroupSpec, world: &mut World) -> Result<Option<Demand>, Blocker> {
    if let Some(failure) = group.current_run().and_then(|run| run.failure) {
        let is_final = failure.spec != Failure::OF_EARLIER_SPEC;
        return Err(if is_final { Blocker::TimedOut(failure.cause) } else { Blocker::RanOutEarlierLimit });
    }
    let members = &group.members;
    // Some jobs keep a cluster running after their end, so pods that still wait are placed.
    let is_over =
        matches!(group.phase, Phase::Succeeded | Phase::Failed) && !members.any(MemberState::is_pending);
    if group.is_being_admitted() || is_over {
        return Ok(None);
    }
    let segments = Segments::of(group, spec);
    let counted = segments.counted(MemberState::is_placed);
    let lost_late = late::lost(group, spec, &counted);
    let absent = late::absent(group, spec).plus(&lost_late);
    let shortfall = Shortfall::of(spec, &counted.plus(&absent));
    let kind = match (members.any(MemberState::is_live) && group.start().is_some(), shortfall.is_met()) {
        (true, true) if members.any(MemberState::is_waiting) => DemandKind::Extend,
        (true, true) => return blocker_of(group, MemberState::Hindered, world).map_or(Ok(None), Err),
        (true, false) => DemandKind::Restore,
        (false, _) => DemandKind::Start,
    };
    let further = if kind == DemandKind::Extend { group.claimed_members } else { 1 };
    let intake = if shortfall.is_met() { segments.further(further) } else { segments.meet(shortfall) };
    let (has_intake, intake) = (intake.is_some(), intake.unwrap_or_default());
    let is_start = kind == DemandKind::Start;
    let mut late =
        segments.seat(late::placeholders(spec, if is_start { &absent } else { &lost_late }), &intake, 0);
    late.extend(intake.followers.iter().cloned());
    let is_replacing = kind == DemandKind::Restore || group.is_restarting();
    let replaces = if is_replacing { replaced(group, spec, (&intake.shortfall, &late), world) } else { None };
    let tier = match kind {
        DemandKind::Extend => Tier::Extra,
        _ if replaces.is_some() => Tier::Completion,
        _ => Tier::Minimum,
    };

    check_backoff(group, world)?;
    let may_preempt = may_preempt(group, spec, kind, world)?;
    let queued_at = queued_at(group, tier, &intake.shortfall, world.now());
    if tier != Tier::Completion {
        group.held_by().map_or(Ok(()), |object| Err(Blocker::OnHold(object)))?;
        check_queue(group, queued_at, world)?;
    }
    if tier != Tier::Completion && is_start {
        check_runtime(group, spec, world)?;
        readiness::check_backoff(group, spec, world)?;
    }
    let expected = segments.followers().plus(&absent);
    check_members(group, spec, group.covered().plus(&expected), expected.total(), world)?;
    if !has_intake {
        let hindrance = blocker_of(group, MemberState::Hindered, world);
        return Err(hindrance.unwrap_or_else(|| segments.blocker(spec.min_member)));
    }
    late_claims::check(group, spec, &late, &world.ledger)?;
    // A surplus that the server does not let go must not keep the rest of the gang from its replacements.
    if let Some(eviction) = &group.eviction
        && (!eviction.is_of_surplus || eviction.refusal().is_none())
    {
        return Err(Blocker::BeingEvicted(eviction.cause));
    }

    let shortfall = intake.shortfall;
    // The last few pods of a Job do not need all that its first ones did.
    let is_from_nothing = is_start && group.covered().total() == 0;
    let takes_all = members.count(MemberState::is_waiting) == shortfall.total();
    let is_after_loss = kind == DemandKind::Restore && group.is_short() && holds::is_entitled(group, spec);
    let mut terms = group.terms.clone();
    if terms.layout != spec.layout {
        terms = Arc::new(Terms { layout: spec.layout.clone(), ..(*terms).clone() });
    }
    Ok(Some(Demand {
        kind,
        shortfall,
        late,
        min_resources: if is_from_nothing { spec.min_resources.clone() } else { Resources::default() },
        shared_devices: if takes_all { shared_devices(group, world) } else { Resources::default() },
        rank: rank(group, tier, queued_at, world),
        terms,
        replaces: replaces.unwrap_or_default(),
        grows_to: None,
        requeue_after: if is_after_loss { spec.recovery.requeue_after } else { None },
        may_preempt,
    }))
}

/// What a group that asks for no pods demands for its misplaced holds, if it has any.
pub fn relocation(group: &Group, world: &World) -> Option<Demand> {
    if group.is_being_ended() || holds::misplaced(group, &world.ledger).next().is_none() {
        return None;
    }
    let (terms, kind) = (group.terms.clone(), DemandKind::Relocate);
    let may_preempt = !group.is_being_admitted()
        && !group.is_restarting()
        && !group.is_being_evicted()
        && group.spec().is_some_and(|spec| may_preempt(group, &spec, kind, world) == Ok(true));
    let rank = rank(group, Tier::Completion, group.queued_at()?, world);
    let (shortfall, late, min_resources, shared_devices, replaces) = Default::default();
    Some(Demand {
        kind,
        shortfall,
        late,
        min_resources,
        shared_devices,
        terms,
        rank,
        replaces,
        grows_to: None,
        requeue_after: None,
        may_preempt,
    })
}

fn rank(group: &Group, tier: Tier, queued_at: Time, world: &World) -> Rank {
    let takes_turns = world.catalog.queues.fair_to_users(group.queue()).is_some();
    // Its booked nodes would be idle while it waited behind others of its queue for their quota.
    let is_booked = group.own_booking(&world.catalog).is_some_and(|(_, it)| it.spec.start <= world.now());
    Rank {
        tier,
        priority: Reverse(group.terms.priority),
        is_promoted: Reverse(tier == Tier::Minimum && (group.is_promoted() || is_booked)),
        queued_at,
        group: group.id.clone(),
        user: takes_turns.then(|| group.terms.user.clone()),
    }
}

/// A gang keeps its place in line only for what it has had. A larger request is as old as its youngest pod, or a small
/// job could hold a place for a large one.
fn queued_at(group: &Group, tier: Tier, shortfall: &Shortfall, now: Time) -> Time {
    let Some(run) = group.current_run() else { return now };
    let is_larger = |start: &Start| {
        let (had, asked) =
            (&start.terms.size.requests, choice::requests(&choice::oldest(&group.members, shortfall)));
        group.members.any(MemberState::is_live) || (!had.is_empty() && !asked.less(had).is_empty())
    };
    match group.members.complete_at(now) {
        Some(complete_at)
            if tier == Tier::Minimum && run.has_started && run.start().is_some_and(is_larger) =>
        {
            run.queued_at.max(complete_at)
        }
        _ => run.queued_at,
    }
}

/// What the gang has lost, if the pods that would restore it ask for no more than that, on the terms that it has.
fn replaced(
    group: &Group,
    spec: &GroupSpec,
    (shortfall, expected): (&Shortfall, &[Expected]),
    world: &World,
) -> Option<Resources> {
    if !holds::is_entitled(group, spec) || spec.layout.also_within(&group.terms.layout) != spec.layout {
        return None;
    }
    let (ledger, members) = (&world.ledger, &group.members);
    let chosen = choice::oldest(members, shortfall);
    let mut lost = group.terms.size.requests.less(&members.requests(MemberState::is_live));
    if group.terms.size.requests.is_empty() {
        // The size was never stored. A cut bind is completed as it was begun; otherwise siblings are the measure.
        let mut largest = Resources::default();
        members.that(MemberState::is_live).for_each(|set| largest.raise_to(&set.template.shape.requests));
        lost = if group.is_cut() { choice::requests(&chosen) } else { largest.times(shortfall.total()) };
    }
    let (traded, mut held) =
        (BTreeSet::from_iter(holds::traded_for(group, shortfall, ledger)), Resources::default());
    for (id, charge, _) in ledger.held_for(&group.id) {
        match traded.contains(&id) {
            true => held.add(&charge.shape.requests, 1),
            false => lost = lost.less(&charge.shape.requests),
        }
    }
    lost.raise_to(&held);
    // A late role's description seldom lists all that its pods ask for, so only their main resource is judged.
    let awaited = late::awaited(group, spec);
    let pods = chosen.iter().map(|(set, count)| (&set.template.role, &set.template.shape.requests, *count));
    let mut asked = Resources::default();
    for (role, requests, count) in
        pods.chain(expected.iter().map(|it| (&it.role, &it.shape.requests, it.count)))
    {
        asked.add(requests, count.into());
        if awaited.get(role) == 0 {
            continue;
        }
        let mut others = requests.times(count);
        if let Some(main) = ledger.nodes().main_resource(requests) {
            others.set(main, 0);
        }
        lost.add(&others, 1);
    }
    if group.is_restarting() {
        asked.raise_to(&spec.min_resources);
    }
    asked.less(&lost).is_empty().then_some(lost)
}

fn check_backoff(group: &Group, world: &mut World) -> Result<(), Blocker> {
    let Some(backoff) = &group.backoff else { return Ok(()) };
    if backoff.until > world.now() {
        world.wake(&group.id, backoff.until);
    } else if !group.is_being_ended() {
        return Ok(());
    }
    Err(backoff.blocker.clone())
}

/// Only a start needs its PriorityClass to exist. A running gang has its priority in its terms.
fn may_preempt(group: &Group, spec: &GroupSpec, kind: DemandKind, world: &World) -> Result<bool, Blocker> {
    let mut members = group.members.that(|state| state.is_waiting() || state.is_placed());
    let by_class = match spec.priority_class.as_ref().map(|name| (name, world.catalog.priorities.get(name))) {
        Some((_, Some(class))) => !class.never_preempts,
        Some((name, None)) if kind == DemandKind::Start => {
            return Err(Blocker::PriorityClassNotFound { class: name.clone() });
        }
        // The class that is gone may have forbidden it.
        Some((_, None)) => false,
        None => true,
    };
    Ok(by_class && members.all(|set| !set.template.never_preempts))
}

fn check_queue(group: &Group, queued_at: Time, world: &World) -> Result<(), Blocker> {
    let (queues, queue, namespace) = (&world.catalog.queues, group.queue(), &group.id.namespace);
    queues.get(queue).ok_or_else(|| Blocker::QueueNotFound { queue: queue.clone() })?;
    access::may_use(queues, queue, world.catalog.namespaces.get(namespace)).map_err(|denial| {
        Blocker::QueueNotAllowed { queue: queue.clone(), namespace: namespace.clone(), denial }
    })?;
    access::is_open(queues, queue, queued_at)
}

fn check_runtime(group: &Group, spec: &GroupSpec, world: &World) -> Result<(), Blocker> {
    let caps = world
        .catalog
        .queues
        .lineage(group.queue())
        .filter_map(|(queue, it)| Some((it.caps.max_runtime?, queue)));
    match spec.max_runtime.zip(caps.min()) {
        Some((asked, (most, queue))) if asked > most => {
            Err(Blocker::RuntimeTooLong { queue: queue.clone(), asked, most })
        }
        _ => Ok(()),
    }
}

/// What stops a member in this state, whatever its group does.
fn blocker_of(group: &Group, state: MemberState, world: &World) -> Option<Blocker> {
    group.members.with(state).find_map(|set| pods::blocker(world, set.pods.first()?.uid))
}

/// Whether enough pods wait to meet the minimums. `covered` includes so many `late` members that do not exist.
fn check_members(
    group: &Group,
    spec: &GroupSpec,
    covered: Headcount,
    late: u32,
    world: &World,
) -> Result<(), Blocker> {
    let waiting = Headcount::of(group.members.with(MemberState::Waiting));
    let present = covered.plus(&waiting);
    let short = Shortfall::of(spec, &present);
    if short.is_met() && waiting.total() > 0 {
        return revisions::check_one_incarnation(group);
    }
    if let Some(blocker) =
        [MemberState::Hindered, MemberState::Foreign].into_iter().find_map(|it| blocker_of(group, it, world))
    {
        return Err(blocker);
    }
    let gated = Headcount::of(group.members.with(MemberState::Gated));
    Err(match spec.roles.iter().find(|role| Some(&role.name) == short.short_role()) {
        Some(short_role) if present.total() > late => {
            let role = Some(short_role.name.clone());
            Blocker::Members {
                present: present.get(&role),
                needed: short_role.min_member,
                gated: gated.get(&role),
                role,
            }
        }
        _ if short.is_met() => Segments::of(group, spec)
            .incomplete()
            .filter(|_| gated.total() == 0)
            .unwrap_or(Blocker::Members { role: None, present: 0, needed: 1, gated: gated.total() }),
        _ => {
            let (present, needed) = (present.total() - late, spec.min_member.saturating_sub(late));
            Blocker::Members { role: None, present, needed, gated: gated.total() }
        }
    })
}

/// The least that the shared claims of the waiting pods will add to their queue's use.
fn shared_devices(group: &Group, world: &World) -> Resources {
    let (devices, mut sum) = (world.ledger.devices(), Resources::default());
    if world.claim_book.is_empty() {
        return sum;
    }
    let pods = group.members.pods(MemberState::is_waiting).filter_map(|uid| world.catalog.pod(uid));
    let keys = BTreeSet::from_iter(pods.flat_map(|pod| pod.identity.shared_device_claims()));
    for claim in keys.iter().filter(|key| !devices.is_promised(key)).filter_map(|key| devices.claim(key)) {
        sum.add(&claim.spec.least(), 1);
    }
    devices.aliases().spell_out(sum)
}
