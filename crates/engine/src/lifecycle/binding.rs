//! An admission's state machine: volumes, devices, dry run, bind, done; or undo.
//!
//! Invariant: a pod keeps its room until it is known to be bound, or known never to become so.

use std::collections::BTreeMap;
use std::time::Duration;

use super::ask::Purpose;
use super::group::Group;
use super::members::{Headcount, Standing};
use super::need::Need;
use super::volumes::{Preparation, Verdict};
use super::world::World;
use super::{devices, eviction, late, pods, wants};
use crate::ledger::ChargeId;
use crate::model::{
    Blocker, Cause, Declaration, GroupSpec, Name, Notice, Outcome, STEP_TIMEOUT, Shared, Stamp, Start, Time,
    Uid, Verb,
};
use crate::place;

use crate::policy::order::Tier;

/// How long a gang may stay bound in part before it is undone.
pub const UNDO_AFTER: Duration = Duration::from_secs(30);
/// A gang bound in part is undone sooner, at this many refusals in a row.
const MAX_REFUSALS: u32 = 3;
const MAX_BACKOFF: Duration = Duration::from_secs(60);
/// Binds with an unknown outcome are repeated this often before they count as refused.
const MAX_SENDS: u32 = 8;
/// A bind that has been told to pause for this long in all counts as refused.
const MAX_THROTTLED: Duration = Duration::from_secs(30);
const DEVICES_WITHIN: Duration = Duration::from_secs(60);
/// After this long, a bind that timed out can no longer land.
const LANDS_WITHIN: Duration = STEP_TIMEOUT.saturating_mul(2);

pub struct Admission {
    stamp: Shared<Stamp>,
    stage: Stage,
    slots: BTreeMap<Uid, Slot>,
    purpose: Purpose,
    /// How many members it left waiting.
    passed_over: u32,
    wants_dry_run: bool,
    /// The ledger's count of external_changes when the rules last allowed every slot.
    checked_at: u64,
    /// Some pod has dropped out.
    broken: bool,
    refusal: Option<Blocker>,
}

enum Stage {
    /// This can take minutes, so an edit to the spec that was admitted ends it.
    Volumes(Box<Preparation>, Option<Shared<Declaration>>),
    /// Holds its deadline.
    Devices(Time),
    DryRun {
        unanswered: usize,
    },
    /// No real Binding has been sent, so dropping the admission leaves no trace.
    Queued,
    Binding,
}

#[derive(Default)]
struct Slot {
    next_member: Uid,
    unknown_outcomes: u32,
    throttled_for: Duration,
    /// The bind is given up, with these words, unless the next read finds that it landed.
    verdict: Option<Name>,
}

pub struct Backoff {
    pub until: Time,
    pub blocker: Blocker,
    refusals: u32,
}

impl Backoff {
    fn after(blocker: Blocker, last: Option<&Backoff>, now: Time) -> Self {
        let refusals = last.map_or(0, |backoff| backoff.refusals).saturating_add(1);
        let pause = Duration::from_secs(1 << (refusals - 1).min(6)).min(MAX_BACKOFF);
        Self { until: now + pause, blocker, refusals }
    }
}

impl Admission {
    /// Nothing is sure yet, and it will soon be.
    pub fn is_on_trial(&self) -> bool {
        matches!(self.stage, Stage::Devices(_) | Stage::DryRun { .. })
    }

    fn is_dry_run(&self) -> bool {
        matches!(self.stage, Stage::DryRun { .. })
    }

    pub fn awaited_volume(&self) -> Option<&Blocker> {
        let Stage::Volumes(preparation, _) = &self.stage else { return None };
        Some(preparation.blocker())
    }

    fn is_binding(&self) -> bool {
        matches!(self.stage, Stage::Binding)
    }

    /// The stage after that of volumes.
    fn go_on(&mut self, world: &mut World, pods: impl IntoIterator<Item = Uid>) {
        let has_claims =
            |uid| world.pods.get(uid).is_some_and(|entry| entry.pod.identity.device_claims.is_some());
        match self.slots.keys().any(has_claims) {
            true => self.stage = Stage::Devices(world.now + DEVICES_WITHIN),
            false => self.request_binds(world, pods),
        }
    }

    fn request_binds(&mut self, world: &mut World, pods: impl IntoIterator<Item = Uid>) {
        self.stage =
            if self.wants_dry_run { Stage::DryRun { unanswered: self.slots.len() } } else { Stage::Queued };
        pods.into_iter().for_each(|pod| request_bind(self, world, pod));
    }

    pub fn close_slot(&mut self, pod: Uid, was_bound: bool) {
        if self.slots.remove(&pod).is_some() {
            self.broken |= !was_bound || !self.is_binding();
        }
    }
}

/// Takes over the charges that the group's ask was granted.
pub fn begin(group: &mut Group, world: &mut World, slots: Vec<(Uid, ChargeId)>) {
    let (Some(ask), Some(run)) = (group.ask.take(), &mut group.run) else {
        return slots.into_iter().for_each(|(_, charge)| world.ledger.release(charge));
    };
    if ask.purpose == Purpose::Start {
        let at = world.now.max(run.latest().just_after());
        run.restart(
            Start { at, queue: group.queue.clone(), min_member: ask.min_member, minimums: ask.minimums },
            slots.len() as u32,
        );
    }
    let stamp = Shared::new(Stamp {
        run: run.id.clone(),
        group: group.id.name.clone(),
        admitted_at: run.latest(),
        size: if run.whole { 0 } else { run.size },
        queue: group.queue.clone(),
    });
    // An undo would delete bare pods for good, so their binds are tried first.
    let any_bare =
        slots.iter().any(|(uid, _)| world.pods.get(uid).is_some_and(|e| e.pod.template.owner.is_none()));
    let wants_dry_run = (any_bare || run.refused) && slots.len() > 1 && ask.purpose != Purpose::Extend;
    let pods = slots.iter().map(|(uid, _)| *uid);
    let ring = pods.clone().zip(pods.cycle().skip(1));
    let mut admission = Admission {
        stamp,
        stage: Stage::Queued,
        slots: ring.map(|(uid, next_member)| (uid, Slot { next_member, ..Slot::default() })).collect(),
        purpose: ask.purpose,
        passed_over: group
            .members
            .count(|standing| standing == Standing::Waiting)
            .saturating_sub(slots.len() as u32),
        wants_dry_run,
        checked_at: world.ledger.external_changes(),
        broken: false,
        refusal: None,
    };
    for &(uid, charge) in &slots {
        // Placement knew one pod of each want.
        if let Some(entry) = world.pods.get(&uid) {
            world.ledger.set_occupant(charge, pods::occupant(Some(group), &entry.pod));
        }
        let version = world.ledger.version();
        pods::update(world, Some(group), uid, |entry| {
            (entry.charge, entry.placed_at) = (Some(charge), Some(version))
        });
    }
    let queued = world.steps.binds_queued();
    match Preparation::new(&slots, world) {
        Some(preparation) => {
            admission.stage = Stage::Volumes(Box::new(preparation), group.declaration().ok().cloned())
        }
        None => admission.go_on(world, slots.iter().map(|(uid, _)| *uid)),
    }
    if ask.rank.tier == Tier::Completion {
        world.steps.hurry(queued);
    }
    group.admission = Some(Box::new(admission));
}

fn request_bind(admission: &Admission, world: &mut World, pod: Uid) {
    let charge = world.pods.get(&pod).and_then(|entry| entry.charge);
    let Some(node) = charge.and_then(|charge| world.ledger.node_name(charge)).cloned() else { return };
    let next_member = admission.slots.get(&pod).map_or(pod, |slot| slot.next_member);
    let cards = charge
        .map(|id| world.ledger.get(id))
        .and_then(|it| Some(Box::new((it.shape.cards.clone()?, it.cards))));
    let verb = Verb::Bind {
        node,
        stamp: admission.stamp.clone(),
        next_member,
        cards,
        dry_run: admission.is_dry_run(),
    };
    world.steps.request(pod, verb, None);
}

/// The last look before a real Binding. Returns false, and gives up the pod's slot, if the cluster has
/// moved on since the decision. Before the first Binding, that goes for all the slots together.
pub fn confirm(group: &mut Group, world: &mut World, pod: Uid) -> bool {
    let Some(admission) = &group.admission else { return true };
    if !admission.is_binding() {
        if admission.broken || world.paused || !still_fit(group, world, admission.slots.keys()) {
            drop_all(group, world);
            return false;
        }
        if let Some(admission) = &mut group.admission {
            (admission.stage, admission.checked_at) = (Stage::Binding, world.ledger.external_changes());
        }
    } else if admission.slots.get(&pod).is_some_and(|slot| slot.unknown_outcomes == 0)
        && !still_fit(group, world, [&pod])
    {
        pods::unassume(world, group, pod);
        return false;
    }
    true
}

fn still_fit<'a>(group: &Group, world: &mut World, pods: impl IntoIterator<Item = &'a Uid>) -> bool {
    let ledger = &mut world.ledger;
    let surprised =
        group.admission.as_ref().is_some_and(|admission| admission.checked_at != ledger.external_changes());
    let gang = wants::gang_anywhere(group, &world.namespaces);
    pods.into_iter().all(|uid| {
        let charge = world.pods.get(uid).and_then(|entry| entry.charge);
        charge.is_some_and(|charge| {
            ledger.is_well_placed(charge) && (!surprised || place::still_fits(ledger, &gang, charge))
        })
    })
}

fn drop_all(group: &mut Group, world: &mut World) {
    let pods: Vec<Uid> =
        group.admission.iter().flat_map(|admission| admission.slots.keys().copied()).collect();
    pods.into_iter().for_each(|uid| pods::unassume(world, group, uid));
}

pub fn on_outcome(group: &mut Group, world: &mut World, uid: Uid, verb: Verb, outcome: Outcome) {
    if let Verb::Claim(write) = &verb {
        devices::on_outcome(world, write, &outcome);
        let is_preparing = group
            .admission
            .as_ref()
            .is_some_and(|it| matches!(it.stage, Stage::Devices(_)) && it.slots.contains_key(&uid));
        if let (Outcome::Refused(words), true) = (outcome, is_preparing) {
            refuse(group, world, uid, format!("ResourceClaim {}: {words}", write.claim.1).into());
        }
        return;
    }
    let Some(admission) = &mut group.admission else { return };
    if let Stage::Volumes(preparation, _) = &mut admission.stage {
        return preparation.on_outcome(world, verb, outcome);
    }
    let (dry_run, stamp) = (admission.is_dry_run(), admission.stamp.clone());
    let Some(slot) = admission.slots.get_mut(&uid) else { return };
    let read_after = |world: &mut World, pause| world.steps.request(uid, Verb::Read, Some(world.now + pause));

    let outcome = match (&verb, outcome) {
        (Verb::Bind { .. }, Outcome::Throttled(_)) if slot.throttled_for >= MAX_THROTTLED => {
            Outcome::Refused("the API server keeps answering 429 Too Many Requests".into())
        }
        (_, outcome) => outcome,
    };
    match (verb, outcome) {
        (verb, Outcome::Throttled(pause)) => {
            slot.throttled_for += pause;
            world.steps.request(uid, verb, Some(world.now + pause));
        }
        (Verb::Bind { .. }, Outcome::Done) if dry_run => pass_dry_run(admission, world),
        (Verb::Bind { node, .. }, Outcome::Done) => {
            pods::update(world, Some(group), uid, |entry| {
                (entry.pod.node, entry.pod.stamp) = (Some(node), Some(stamp))
            });
        }
        (Verb::Bind { .. }, Outcome::Refused(words)) if dry_run || slot.unknown_outcomes == 0 => {
            refuse(group, world, uid, words);
        }
        (Verb::Bind { .. }, Outcome::Refused(words)) => {
            slot.verdict = Some(words);
            read_after(world, LANDS_WITHIN);
        }
        (Verb::Bind { .. }, Outcome::Unknown(words)) => {
            slot.unknown_outcomes += 1;
            slot.verdict = (slot.unknown_outcomes >= MAX_SENDS).then_some(words);
            let pause = Duration::from_millis(50 << slot.unknown_outcomes.min(6));
            read_after(world, if slot.verdict.is_some() { LANDS_WITHIN } else { pause });
        }
        (Verb::Read, Outcome::Found { node: None, terminating: false }) => match slot.verdict.take() {
            Some(words) => refuse(group, world, uid, words),
            None => request_bind(admission, world, uid),
        },
        (Verb::Read, Outcome::Found { node, terminating }) => {
            let stamp = (node.is_some() && !dry_run).then_some(stamp);
            pods::update(world, Some(group), uid, |entry| {
                (entry.pod.node, entry.pod.stamp, entry.pod.terminating) = (node, stamp, terminating);
            });
        }
        _ => read_after(world, Duration::from_secs(1)),
    }
}

fn pass_dry_run(admission: &mut Admission, world: &mut World) {
    match &mut admission.stage {
        Stage::DryRun { unanswered: 1 } => {
            admission.stage = Stage::Queued;
            admission.slots.values_mut().for_each(|slot| slot.unknown_outcomes = 0);
            admission.slots.keys().for_each(|uid| request_bind(admission, world, *uid));
        }
        Stage::DryRun { unanswered } => *unanswered -= 1,
        Stage::Volumes(..) | Stage::Devices(_) | Stage::Queued | Stage::Binding => {}
    }
}

fn refuse(group: &mut Group, world: &mut World, uid: Uid, message: Name) {
    if let (Some(admission), Some(entry)) = (&mut group.admission, world.pods.get(&uid)) {
        admission.refusal.get_or_insert(Blocker::BindRefused { pod: entry.pod.name.clone(), message });
    }
    pods::unassume(world, group, uid);
}

/// Ends the admission once every pod is settled, or at once if it is broken and has left no trace.
pub fn advance(group: &mut Group, declaration: Option<&Shared<Declaration>>, world: &mut World) {
    let Some(admission) = &mut group.admission else { return };
    if let Stage::Volumes(preparation, admitted) = &mut admission.stage {
        let has_room = |uid| {
            world
                .pods
                .get(uid)
                .and_then(|entry| entry.charge)
                .is_some_and(|it| world.ledger.is_well_placed(it))
        };
        admission.broken |= admitted.as_ref() != declaration || !admission.slots.keys().all(has_room);
        match preparation.advance(world, admission.broken, admission.slots.keys().next().copied()) {
            Verdict::Pending(time) => return group.wake_at(time),
            Verdict::Ready => {
                // The wait for volumes is no part of the run time.
                if let Some(start) = group
                    .run
                    .as_mut()
                    .and_then(|run| run.start.as_mut())
                    .filter(|_| admission.purpose == Purpose::Start)
                {
                    start.at = start.at.max(world.now);
                    admission.stamp =
                        Shared::new(Stamp { admitted_at: start.at, ..(*admission.stamp).clone() });
                }
                admission.go_on(world, Vec::from_iter(admission.slots.keys().copied()))
            }
            Verdict::Failed => admission.broken = true,
        }
    }
    if let (Stage::Devices(deadline), false) = (&admission.stage, admission.broken) {
        let members = Vec::from_iter(admission.slots.keys().copied());
        match devices::prepare(world, members.iter().copied()) {
            Verdict::Pending(time) if *deadline > world.now => {
                let wake = time.min(*deadline);
                return group.wake_at(wake);
            }
            Verdict::Pending(_) => {
                refuse(group, world, members[0], "its device claims could not be written in time".into())
            }
            Verdict::Ready => admission.request_binds(world, members),
            Verdict::Failed => admission.broken = true,
        }
    }
    if group.admission.as_ref().is_some_and(|admission| admission.broken && !admission.is_binding()) {
        drop_all(group, world);
    }
    let Some(admission) = group.admission.take_if(|admission| admission.slots.is_empty()) else { return };
    let Some(run) = &mut group.run else { return };
    if let Some(blocker) = admission.refusal {
        run.refused = true;
        group.backoff = Some(Box::new(Backoff::after(blocker, group.backoff.as_deref(), world.now)));
        run.refusals += 1;
    } else if !admission.broken {
        group.backoff = None;
        if !std::mem::replace(&mut run.whole, true) {
            let (queue, waited) = (admission.stamp.queue.clone(), world.now.since(run.queued_at));
            world.notices.push(Notice::Started { group: group.id.clone(), queue, size: run.size, waited });
        }
    }
}

/// Deletes the bound members of a gang that never started whole, once it is clear that it will not.
pub fn undo_if_hopeless(group: &mut Group, world: &mut World) {
    if (group.admission.is_some() && !group.awaits_volumes()) || group.eviction.is_some() || !group.is_cut() {
        return;
    }
    let Some(run) = &mut group.run else { return };
    if world.paused {
        run.undo_at = None;
        return;
    }
    let undo_at = *run.undo_at.get_or_insert(world.now + UNDO_AFTER);
    if undo_at <= world.now || run.refusals >= MAX_REFUSALS {
        evict(group, world, Cause::BindUndone);
    } else {
        group.wake_at(undo_at);
    }
}

/// Evicts once no admission is under way.
pub fn evict(group: &mut Group, world: &mut World, cause: Cause) {
    match group.admission {
        None => eviction::begin(group, world, cause),
        Some(_) => stop_waiting(group, world),
    }
}

/// A running gang that is below its minimum must not wait for volumes that would not restore it, or that other
/// members could do without.
pub fn yield_to_replacements(group: &mut Group, spec: &GroupSpec, world: &World) {
    let Some(admission) = group.admission.as_ref().filter(|_| group.awaits_volumes()) else { return };
    let successes = group.run.as_ref().map(|run| run.successes(&group.members)).unwrap_or_default();
    let mut need = Need::of(
        spec,
        &Headcount::of(group.members.that(Standing::is_live))
            .plus(&successes)
            .plus(&late::awaited(group, spec)),
    );
    let is_short = !need.is_met();
    for cohort in group.members.with(Standing::Waiting) {
        let pods = cohort.pods.iter().filter_map(|member| world.pods.get(&member.uid));
        need.fill(&cohort.template.role, pods.filter(|it| it.pod.identity.mounts.is_empty()).count() as u32);
    }
    let came_since = group.members.count(|standing| standing == Standing::Waiting) > admission.passed_over;
    let falls_short = !Need::of(spec, &group.covered().plus(&late::awaited(group, spec))).is_met();
    let is_in_the_way = match admission.purpose {
        Purpose::Start => false,
        Purpose::Restore => falls_short || (came_since && need.is_met()),
        Purpose::Extend => is_short,
    };
    if is_in_the_way {
        stop_waiting(group, world);
    }
}

/// Gives up an admission that waits for volumes, as that could take long.
fn stop_waiting(group: &mut Group, world: &World) {
    if group.awaits_volumes()
        && group.admission.as_mut().is_some_and(|it| !std::mem::replace(&mut it.broken, true))
    {
        group.wake_at(world.now);
    }
}
