//! Rebuilds a run from what the API server holds, and says what it must hold: the pods' stamps, and the PodGroup's
//! status.
//!
//! Invariant: the status is written after the stamps, so a stamp wins where it is newer.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::members::{MemberSet, MemberState};
use super::restore_holds::RecordedHolds;
use super::run::{Binding, Milestones, Restart, Run, RunState, WaitState};
use super::state::Group;
use super::surplus::{Surplus, Unit};
use super::world::World;
use super::{evict, limits};
use crate::ledger::{Ledger, Purpose};
use crate::model::*;

/// Takes up what an earlier leader did. The holds come back at start-up, and can be judged only once the run is known.
pub fn run(group: &mut Group, spec: Option<&GroupSpec>, world: &mut World) -> Option<RecordedHolds> {
    if world.is_loaded() || std::mem::replace(&mut group.is_taken_up, true) {
        from_stamps(group, spec, world);
        return None;
    }
    let holds = from_record(group);
    from_stamps(group, spec, world);
    tighten_by_stamps(group);
    resume_eviction(group, world);
    Some(holds)
}

fn from_record(group: &mut Group) -> RecordedHolds {
    let Some(record) = group.object.as_mut().and_then(|object| object.record.take()) else {
        return RecordedHolds::default();
    };
    let RunRecord { running_at, ready_at, was_ready, lost_at, restart_until, .. } = *record;
    let late_over = record.late_over.into_iter().collect();
    let restart = match restart_until {
        _ if group.members.any(MemberState::is_live) => Restart::default(),
        Some(until) => {
            Restart::Awaited { until, is_vacant: !group.members.any(|it| it == MemberState::Leaving) }
        }
        None => Restart::Over,
    };
    let milestones =
        Milestones { running_at, ready_at, was_ready, late_over, lost_at, no_room_since: None, restart };
    let mut run = Run {
        id: record.id,
        queued_at: record.queued_at,
        state: record.start.clone().map_or(RunState::Queued, |start| RunState::Started(start, milestones)),
        has_started: record.has_started,
        wait: if record.overdue { WaitState::Overdue } else { WaitState::InTime },
        is_promoted: record.is_promoted,
        released_at: record.released_at,
        failure: record.failure,
        ready_backoff: record.ready_backoff,
        owners: record.owners.into_iter().collect(),
        jobs: record.jobs.into_iter().collect(),
        earlier_runtime: record.earlier_runtime,
        was_refused: record.refused,
        ..Run::default()
    };

    // Succeeded pods may have been deleted, or others have succeeded, since the status was written.
    let present = run.successes(&group.members);
    for recorded in record.successes {
        let deleted = recorded.deleted.max(recorded.count.saturating_sub(present.get(&recorded.role)));
        run.deleted_successes.add(&recorded.role, deleted);
    }
    group.run = Some(run);
    let RunRecord { start, holds, more_holds, held_quota, spares, .. } = *record;
    RecordedHolds { started_at: start.map(|start| start.at), holds, more_holds, held_quota, spares }
}

/// Takes up a start that the pods show and the status does not.
fn from_stamps(group: &mut Group, spec: Option<&GroupSpec>, world: &World) {
    let stamps = group.members.sets().filter_map(|set| set.stamp.as_ref());
    let Some(stamp) = stamps.max_by_key(|stamp| (stamp.admitted_at, stamp.size)).cloned() else { return };
    let is_known =
        |run: &Run| stamp.admitted_at <= run.latest() && (run.start().is_some() || run.id != stamp.run);
    if group.run.as_ref().is_some_and(is_known) || group.is_being_admitted() {
        return;
    }
    let mut run = group.run.take().filter(|run| run.id == stamp.run).unwrap_or_else(|| {
        group.vacancies.clear();
        Run { id: stamp.run.clone(), queued_at: stamp.admitted_at, ..Run::default() }
    });
    let mut terms = stamp.terms.clone();
    if terms.is_unrecorded() {
        // The spec may have been edited since. It counts as admitted only if the stamps account for all of it.
        let accounted = stamp.size + run.successes(&group.members).total();
        let admitted = spec.filter(|spec| spec.min_member <= accounted + spec.late_members());
        let unknown = GangSize { min_member: stamp.size.max(1), ..GangSize::default() };
        Arc::make_mut(&mut terms).size = admitted.map_or(unknown, GroupSpec::size);
    }
    if run.start().is_some() {
        run.earlier_runtime = Duration::ZERO;
    }
    let binding = Binding { size: stamp.size, ..Binding::default() };
    run.state = RunState::Binding(Start { at: stamp.admitted_at, terms }, binding);

    let bound: Vec<&MemberSet> = group.members.sets().filter(|set| run.started_with(set)).collect();
    run.adopt(bound.iter().copied());
    let any_joined_later = bound.iter().any(|set| set.stamp.as_ref().is_some_and(|stamp| stamp.size == 0));
    // A missing pod may have been bound and deleted. Only one left behind proves that the bind was cut.
    let next = |uid| world.catalog.pod(world.catalog.pod(uid)?.next_member?);
    let mut members = bound.iter().flat_map(|set| &set.pods);
    if any_joined_later || !members.any(|member| next(member.uid).is_some_and(|next| next.node.is_none())) {
        run.complete();
    }
    // Nothing says why the members have gone, or when.
    if let Some(milestones) = run.milestones_mut().filter(|_| !group.members.any(MemberState::is_live)) {
        milestones.restart = Restart::Over;
    }
    group.run = Some(run);
}

/// Pods that joined after an edit were granted their room on the tighter terms, and the status may be gone.
fn tighten_by_stamps(group: &mut Group) {
    let Some(run) = &mut group.run else { return };
    let stamps =
        Vec::from_iter(group.members.sets().filter(|set| run.started_with(set)).flat_map(|set| &set.stamp));
    let Some(start) = run.start_mut() else { return };
    for stamp in stamps {
        let terms = Terms { layout: start.terms.layout.clone(), ..start.terms.tightened(&stamp.terms) };
        if terms != *start.terms {
            start.terms = Arc::new(terms);
        }
    }
}

/// A marked victim means that some of its siblings may be gone already.
fn resume_eviction(group: &mut Group, world: &mut World) {
    let entries =
        || group.members.pods(|state| !state.is_over()).filter_map(|uid| world.catalog.pods.get(&uid));
    let marked = Vec::from_iter(entries().filter(|entry| entry.pod.eviction_mark.is_some()));
    let (Some(cause), Some(_)) = (marked.first().and_then(|entry| entry.pod.eviction_mark), &group.run)
    else {
        return;
    };
    // Members and segments beyond the minimum are taken alone. If the whole gang was meant, the rest is judged again.
    let (mut surplus, mut going) = (Surplus::of(group), BTreeSet::new());
    let (_, whole) = group.offers();
    let is_of_part = marked.iter().all(|entry| {
        let (role, segment) = (&entry.pod.template.role, entry.segment().cloned());
        let unit = match cause {
            _ if going.contains(&segment) => Some(Unit::Segment),
            _ if cause.makes_room() => surplus.take(role, &segment),
            Cause::Requeued if segment.is_some() => surplus.take(role, &segment),
            // A whole segment was not cut itself, so its gang was.
            Cause::BindUndone if segment.as_ref().is_some_and(|it| whole.contains(&it)) => {
                surplus.take(role, &segment).filter(|_| !group.is_cut())
            }
            Cause::BindUndone if segment.is_some() && !group.is_cut() => Some(Unit::Segment),
            _ => None,
        };
        going.extend((unit == Some(Unit::Segment)).then_some(segment));
        unit.is_some()
    });
    let siblings =
        entries().filter(|entry| entry.state.is_live() && going.contains(&entry.segment().cloned()));
    let victims = marked.iter().copied().chain(siblings).map(|entry| entry.pod.uid).collect();
    if cause.is_time_limit() {
        limits::fail(group, cause, &world.catalog);
    }
    if is_of_part {
        evict::part(group, world, cause, victims)
    } else {
        evict::whole_gang(group, world, cause)
    }
}

impl Group {
    /// What the PodGroup's status must keep of the run and its holds. Its place among other groups is left blank.
    pub fn record(&self, ledger: &Ledger) -> Option<RunRecord> {
        let run = self.run.as_ref()?;
        let (mut counts, mut held_quota) = (BTreeMap::new(), Resources::default());
        for (id, charge, hold) in ledger.held_for(&self.id) {
            match hold.purpose {
                Purpose::MinResources => held_quota.add(&charge.shape.requests, 1),
                _ => {
                    *counts
                        .entry((
                            (&charge.occupant.role, &charge.occupant.segment),
                            ledger.node_name(id),
                            &charge.shape.requests,
                            hold.until,
                        ))
                        .or_insert(0) += 1
                }
            }
        }
        let holds = counts.into_iter().map(|(((role, segment), node, requests, until), count)| HoldRecord {
            role: role.clone(),
            segment: segment.as_ref().map(|segment| segment.name.clone()),
            node: node.cloned(),
            requests: requests.clone(),
            until,
            count,
        });
        let mut spares =
            Vec::from_iter(ledger.spares_of(&self.id).filter_map(|(id, ..)| ledger.node_name(id).cloned()));
        spares.sort();
        let success = |(role, count): (&Option<Name>, u32)| Successes {
            role: role.clone(),
            count,
            deleted: run.deleted_successes.get(role),
        };
        let (start, Milestones { running_at, ready_at, was_ready, late_over, lost_at, .. }) = match &run.state
        {
            RunState::Started(start, milestones) => (Some(start.clone()), milestones.clone()),
            _ => Default::default(),
        };
        Some(RunRecord {
            id: run.id.clone(),
            queued_at: run.queued_at,
            start,
            has_started: run.has_started,
            overdue: run.wait == WaitState::Overdue,
            is_promoted: run.is_promoted,
            released_at: run.released_at,
            failure: run.failure,
            ready_backoff: run.ready_backoff,
            running_at,
            ready_at,
            was_ready,
            late_over: late_over.into_iter().collect(),
            lost_at,
            restart_until: self.restart_until(),
            earlier_runtime: run.earlier_runtime,
            owners: run.owners.iter().cloned().collect(),
            jobs: run.jobs.iter().cloned().collect(),
            successes: run
                .successes(&self.members)
                .iter()
                .filter(|(_, count)| *count > 0)
                .map(success)
                .collect(),
            refused: run.was_refused,
            holds: holds.collect(),
            held_quota,
            spares,
            ..RunRecord::default()
        })
    }
}
