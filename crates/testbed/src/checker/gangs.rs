//! Whole or nothing: a minimum is bound together, and a cut bind is completed or undone in time.

use std::time::Duration;

use muster_engine::*;

use super::changes::Changes;
use super::cluster::{Cluster, is_live};
use super::history::{GroupHistory, start_of};
use super::layouts;
use super::verdicts::Promise::WholeOrNothing;
use super::verdicts::Verdicts;

/// The time that the manual gives for a cut bind to be completed or undone.
pub const UNDO_WITHIN: Duration = Duration::from_secs(30);

/// Whether these live members meet the spec. Successes count within one start, and across the starts of a run for
/// pods of the run's own controllers.
pub fn is_whole(spec: Option<&GroupSpec>, history: &GroupHistory, live: &[&Pod], now: Time) -> bool {
    let Some(spec) = spec else { return false };
    // Late pods alone begin no run, whoever made them, so they go on from the last one's successes.
    let is_of_minimum = |pod: &Pod| pod.stamp.as_ref().is_some_and(|stamp| stamp.size > 0);
    let is_late = |pod: &Pod| super::cluster::is_late(spec, &pod.template.role);
    let minimum_is_late = live.iter().all(|pod| !is_of_minimum(pod) || is_late(pod));
    let counts = |done: &&Pod| {
        live.iter().any(|pod| {
            let same_run = start_of(pod).map(|id| id.0) == start_of(done).map(|id| id.0);
            let owners = pod.template.owner.as_ref().zip(history.start(done));
            let same_job = owners.is_some_and(|(owner, start)| start.owners.contains(owner));
            let is_counted_by_job = pod.template.job.is_some() && pod.template.owner == done.template.owner;
            start_of(pod) == start_of(done)
                || is_counted_by_job
                || same_run && (same_job || is_of_minimum(pod) && minimum_is_late)
        })
    };
    let mut members = Vec::from_iter(history.successes.iter().filter(counts));
    members.extend(live.iter().filter(|pod| layouts::segment_of(&spec.layout, pod).is_none()));
    for pods in layouts::by_segment(&spec.layout, live.iter().copied()).values() {
        // The followers of a first pod are expected, as late members are.
        let followers = layouts::leader(&spec.layout, pods).filter(|_| pods.len() == 1);
        members.extend(followers.into_iter().cycle().take(layouts::lack(&spec.layout, pods) as usize));
        members.extend(pods.iter().filter(|_| layouts::is_whole(spec, history, pods)));
    }
    let lacking = |role: &RoleSpec| {
        let present = members.iter().filter(|pod| pod.template.role.as_ref() == Some(&role.name)).count();
        role.min_member.saturating_sub(present as u32)
    };
    let (late, others): (Vec<_>, Vec<_>) = spec.roles.iter().partition(|role| role.late.is_some());
    let expected: u32 = late.into_iter().map(lacking).sum();
    (members.len() as u32 + expected >= spec.min_member && others.into_iter().all(|role| lacking(role) == 0))
        || history.may_be_overdue(spec, OnMaxWait::Relax, now)
}

/// Whether they meet the spec, or an earlier one of their start. A higher minimum is a request of its own.
pub fn is_whole_as_granted(
    spec: Option<&GroupSpec>,
    history: &GroupHistory,
    live: &[&Pod],
    now: Time,
) -> bool {
    is_whole(spec, history, live, now) || granted_minimum(spec, history, live, now).is_some()
}

/// The highest of the earlier minimums that they meet.
fn granted_minimum(
    spec: Option<&GroupSpec>,
    history: &GroupHistory,
    live: &[&Pod],
    now: Time,
) -> Option<u32> {
    let (spec, latest) = (spec?, live.iter().max_by_key(|pod| start_of(pod).map(|id| id.1))?);
    let sized_as = |earlier: &GroupSpec| GroupSpec {
        min_member: earlier.min_member,
        roles: earlier.roles.clone(),
        ..spec.clone()
    };
    let earlier = history.specs_granted(latest).filter(|it| it.min_member < spec.min_member).map(sized_as);
    earlier.filter(|it| is_whole(Some(it), history, live, now)).map(|it| it.min_member).max()
}

/// Notes that the pod's start is whole, unless Muster may not know it: a crash can make it forget a success.
pub fn note_whole(history: &mut GroupHistory, pod: &Pod) {
    let size = pod.stamp.as_ref().map_or(0, |stamp| stamp.size);
    if !history.may_be_relaxed()
        && let Some(start) = history.start_mut(pod)
    {
        start.was_whole |= start.pods_bound >= size;
    }
}

pub fn judge_at_rest(
    cluster: &Cluster,
    (id, history): (&GroupId, &mut GroupHistory),
    changes: &Changes,
    now: Time,
    verdicts: &Verdicts,
) {
    let live = Vec::from_iter(cluster.members(id).filter(|pod| is_live(pod)));
    let Some(&pod) = live.iter().max_by_key(|pod| start_of(pod).map(|id| id.1)) else { return };
    let Some(size) = pod.stamp.as_ref().map(|stamp| stamp.size) else { return };
    let (spec, meets_spec) = (cluster.spec(id), is_whole(cluster.spec(id), history, &live, now));
    let granted = if meets_spec { None } else { granted_minimum(spec, history, &live, now) };
    let is_whole = meets_spec || granted.is_some();
    let is_newly_bound = cluster.members(id).any(|pod| changes.bound.contains(&pod.uid));
    // A first pod that is made again is bound at once, as the others of its segment wait for it.
    let is_new_leader = |pod: &&Pod| {
        changes.bound.contains(&pod.uid)
            && cluster.spec(id).is_some_and(|it| layouts::leader(&it.layout, &[pod]).is_some())
    };
    let awaits_followers = size == 0 || history.start(pod).is_some_and(|it| it.pods_bound >= size);
    let awaits_followers = awaits_followers && live.iter().any(is_new_leader);
    if is_newly_bound
        && !changes.disturbed.contains(id)
        && !changes.hardware
        && (is_whole || !awaits_followers)
    {
        verdicts.require(WholeOrNothing, "whole gangs", is_whole, || {
            format!("{} was bound in part, and nothing got in its way", id.name)
        });
    }
    let is_uncut = spec.is_some_and(|spec| spec.layout.segments.is_empty() && spec.roles.is_empty());
    if let (Some(granted), true) =
        (granted, is_newly_bound && is_uncut && !changes.disturbed.contains(id) && !changes.hardware)
    {
        verdicts.require(WholeOrNothing, "resizes", live.len() as u32 <= granted, || {
            format!("{} has grown beyond {granted} members, and not to its new minimum", id.name)
        });
    }
    let is_all_there =
        meets_spec && spec.is_some_and(|it| live.len() as u32 >= it.min_member && it.late_members() == 0);
    let is_undermined = changes.undermined.contains(id);

    if is_whole && !is_undermined && history.start(pod).is_some_and(|start| !start.is_undermined) {
        note_whole(history, pod);
    }
    let (is_undo_refused, latest_spec) =
        (now < history.eviction_rests_until, history.shown.len().checked_sub(1));
    let Some(start) = history.start_mut(pod) else { return };
    start.is_undermined |= is_undermined;
    start.seen_ready |= is_all_there
        && id.lone.is_none()
        && live.iter().all(|it| it.phase == PodPhase::Ready && it.eviction_mark.is_none());
    if is_all_there && is_uncut {
        start.met_spec = latest_spec;
    }
    // With a member gone, a bind that landed whole, or that a new leader finds, looks like a later loss.
    let looks_whole = start.is_undermined && (start.outlived_a_leader || start.pods_bound >= size);
    if is_whole || start.seen_whole || start.was_whole || looks_whole || is_undo_refused {
        start.partial_since = None;
        start.seen_whole |= is_whole;
        return;
    }
    let since = *start.partial_since.get_or_insert(now);
    verdicts.require(WholeOrNothing, "cut binds", now.since(since) <= UNDO_WITHIN, || {
        format!("{} has stayed bound in part since {since:?}", id.name)
    });
}
