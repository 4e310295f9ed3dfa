//! A run: one life of a job, from when its members are all present until none is left.
//!
//! A run may have several starts, as when its gang is evicted and comes back. Each start has its own terms.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::members::{Headcount, Likeness, MemberSet, MemberState, Members};
use crate::model::{Failure, Name, ReadyBackoff, Segment, Start, Time};

/// How long a gang may stay bound in part before it is undone.
pub const UNDO_AFTER: Duration = Duration::from_secs(30);
/// How long room is held for the rest of a segment once its first pod is bound.
pub const FOLLOWERS_HELD_FOR: Duration = Duration::from_secs(600);

#[derive(Clone, Default)]
pub struct Run {
    pub id: Name,
    pub queued_at: Time,
    pub state: RunState,
    /// The gang has been whole, in this start or an earlier one.
    pub has_started: bool,
    pub wait: WaitState,
    /// When it was last taken off hold. `maxWaitSeconds` counts from then.
    pub released_at: Option<Time>,
    /// The gang has waited so long that it goes first in its queue.
    pub is_promoted: bool,
    pub failure: Option<Failure>,
    pub ready_backoff: Option<ReadyBackoff>,
    /// The UIDs of the members' controllers.
    pub owners: BTreeSet<Name>,
    /// The UIDs of the members' jobs.
    pub jobs: BTreeSet<Name>,
    /// All those have been deleted.
    pub is_orphaned: bool,
    /// Which of its job's replicas the group is.
    pub replica: Option<u32>,
    /// How long the gang had run before its latest start without giving up its room.
    pub earlier_runtime: Duration,
    /// The successes of starts before this time are void, as their job has begun again.
    pub attempt_since: Time,
    pub deleted_successes: Headcount,
    /// The segments that those were of. No status stores this, so a restart forgets it.
    pub deleted_by_segment: BTreeMap<Segment, u32>,
    /// A Binding has been refused, so later ones get a dry run.
    pub was_refused: bool,
    /// When a run that never started, and has no pods, loses its place in line.
    pub forget_at: Option<Time>,
}

#[derive(Clone, Default)]
pub enum RunState {
    #[default]
    Queued,
    /// The minimum has been admitted, and not all of it is bound.
    Binding(Start, Binding),
    /// All of it was bound, whatever has become of it since.
    Started(Start, Milestones),
}

#[derive(Clone, Default)]
pub struct Binding {
    /// How many pods were admitted.
    pub size: u32,
    /// How many admissions have met a refusal.
    pub refusals: u32,
    /// When a cut bind is given up.
    pub undo_at: Option<Time>,
}

#[derive(Clone, Default)]
pub struct Milestones {
    pub running_at: Option<Time>,
    /// When the members that are not late were first all Ready.
    pub ready_at: Option<Time>,
    /// Unlike `ready_at`, it is never taken back.
    pub was_ready: bool,
    /// The late roles that have come, or whose time is up.
    pub late_over: BTreeSet<Name>,
    /// Since when the gang has been below its minimum.
    pub lost_at: Option<Time>,
    /// Since when replacements have waited for room.
    pub no_room_since: Option<Time>,
    pub restart: Restart,
}

/// A segment that has live members and lacks others.
#[derive(Clone, Copy)]
pub(super) struct Broken {
    pub since: Time,
    /// It was never whole.
    pub is_cut: bool,
    /// Since when its replacements have waited for room.
    pub no_room_since: Option<Time>,
}

/// Whether a start's room outlasts its members.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Restart {
    /// The gang has members on nodes. `after_failure` says that one has failed since it was last whole.
    Possible { after_failure: bool },
    /// It has none, and its room is held. `is_vacant` says that none is terminating either.
    Awaited { until: Time, is_vacant: bool },
    /// Its next start waits in line.
    Over,
}

impl Default for Restart {
    fn default() -> Self {
        Self::Possible { after_failure: false }
    }
}

/// How the wait for the first start compares with `maxWaitSeconds`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum WaitState {
    #[default]
    InTime,
    /// The limit has passed, but the group has had no try, as when Muster was down.
    Untried,
    Overdue,
}

impl Milestones {
    /// What the time for late members counts from. A gang that has lost a member may never be Ready.
    pub fn late_since(&self) -> Option<Time> {
        self.ready_at.or(self.lost_at)
    }
}

impl Run {
    /// The latest admission of the minimum.
    pub fn start(&self) -> Option<&Start> {
        match &self.state {
            RunState::Queued => None,
            RunState::Binding(start, _) | RunState::Started(start, _) => Some(start),
        }
    }

    pub fn start_mut(&mut self) -> Option<&mut Start> {
        match &mut self.state {
            RunState::Queued => None,
            RunState::Binding(start, _) | RunState::Started(start, _) => Some(start),
        }
    }

    /// `None` unless the latest start was whole.
    pub fn milestones(&self) -> Option<&Milestones> {
        if let RunState::Started(_, milestones) = &self.state { Some(milestones) } else { None }
    }

    pub fn milestones_mut(&mut self) -> Option<&mut Milestones> {
        if let RunState::Started(_, milestones) = &mut self.state { Some(milestones) } else { None }
    }

    /// Notes that the latest start is whole.
    pub fn complete(&mut self) {
        if let RunState::Binding(start, _) = &self.state {
            self.state = RunState::Started(start.clone(), Milestones::default());
        }
    }

    /// Later runs and starts get later times, whatever the clock says, so stamps can be ordered.
    pub fn latest(&self) -> Time {
        self.start().map_or(self.queued_at, |start| start.at)
    }

    /// The time that a start would get if it were admitted now.
    pub fn next_start_at(&self, now: Time) -> Time {
        now.max(self.latest().just_after())
    }

    /// The latest start, less the time that the gang ran before it without giving up its room.
    pub fn running_since(&self) -> Time {
        self.latest() - self.earlier_runtime
    }

    pub fn includes(&self, pods: &Likeness) -> bool {
        match &pods.stamp {
            Some(stamp) => stamp.run == self.id,
            None => self.owns(pods),
        }
    }

    /// Whether the pods were bound since the latest admission of the minimum.
    pub fn started_with(&self, pods: &Likeness) -> bool {
        pods.stamp.as_ref().is_some_and(|stamp| stamp.run == self.id && stamp.admitted_at == self.latest())
    }

    fn owns(&self, pods: &Likeness) -> bool {
        pods.template.owner.as_ref().is_some_and(|owner| self.owners.contains(&owner.uid))
            || pods.template.job.as_ref().is_some_and(|job| self.jobs.contains(&job.uid))
    }

    /// Whether the success of these pods counts toward the minimum.
    pub fn credits(&self, pods: &Likeness) -> bool {
        let admitted_at = pods.stamp.as_ref().map(|stamp| stamp.admitted_at);
        self.includes(pods) && admitted_at.is_none_or(|at| at >= self.attempt_since)
    }

    /// Notes the controllers and the jobs of these pods.
    pub fn adopt<'a>(&mut self, sets: impl Iterator<Item = &'a MemberSet>) {
        for template in sets.map(|set| &set.template) {
            self.owners.extend(template.owner.as_ref().map(|owner| owner.uid.clone()));
            self.jobs.extend(template.job.as_ref().map(|job| job.uid.clone()));
            self.replica = template.replica;
        }
    }

    pub fn successes(&self, members: &Members) -> Headcount {
        let present = members.with(MemberState::Succeeded).filter(|set| self.credits(set));
        Headcount::of(present).plus(&self.deleted_successes)
    }

    /// Whether the pods that wait belong to this run, or would start another from nothing.
    pub fn continues_with(&self, members: &Members, late_roles: &[Name]) -> bool {
        if members.any(MemberState::is_placed) || !members.any(MemberState::is_pending) {
            return true;
        }
        let mut pending = members.that(MemberState::is_pending);
        if self.failure.is_some() {
            // Only another owner escapes a time limit. Bare pods have none, so they do not.
            pending.all(|set| set.template.owner.is_none() || self.owns(set))
        } else if self.has_started || self.successes(members).total() > 0 {
            // A late role may have controllers of its own, and no other start begins with it.
            let is_late = |role: &Option<Name>| {
                !self.is_orphaned && role.as_ref().is_some_and(|role| late_roles.contains(role))
            };
            pending.all(|set| self.owns(set) || is_late(&set.template.role))
        } else {
            // Only the place in line is at stake, so recreated bare pods keep it too.
            pending.any(|set| set.template.owner.is_none() || self.owns(set))
        }
    }
}
