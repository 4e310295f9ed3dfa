//! What the checker remembers of each group: the specs that it has had, and how each of its starts went.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_engine::*;

/// Muster orders starts within one millisecond by stamping them a little later than it decided them.
pub const STAMP_LEAD: i64 = 10;

/// A run, and the time of one admission of its minimum, as stamped on its pods.
pub type StartId = (Name, Time);

pub fn start_of(pod: &Pod) -> Option<StartId> {
    pod.stamp.as_ref().map(|stamp| (stamp.run.clone(), stamp.admitted_at))
}

#[derive(Clone, Default)]
pub struct GroupHistory {
    /// Every spec that it has had.
    pub written: Vec<GroupSpec>,
    /// Those that Muster was shown, and when.
    pub shown: Vec<(Time, GroupSpec)>,
    /// The shortest time limit that the queues of its starts had had by then.
    pub shortest_queue_limit: Option<Duration>,
    pub first_pod_at: Option<Time>,
    /// The UIDs of its members' jobs, where Muster can read those.
    pub jobs: BTreeSet<Name>,
    /// Whether its PodGroup has ever been on hold, and ever not.
    pub has_been_on_hold: bool,
    pub has_been_free: bool,
    pub has_had_failure: bool,
    pub has_had_bind_refused: bool,
    /// Some member has been Ready, or has succeeded.
    pub has_been_ready: bool,
    /// How often it has been evicted for not being Ready, and the latest that its back-off may end.
    pub ready_timeouts: u32,
    pub backs_off_until: Time,
    /// A member has got a device with binding conditions, so the group may be backing off after their failure.
    pub has_waited_for_driver: bool,
    /// Some member, present or gone, has named a ResourceClaim. A hold for it keeps those devices.
    pub has_had_claims: bool,
    /// A request to evict a member has failed, and Muster may wait until then before it tries again.
    pub eviction_rests_until: Time,
    pub has_had_eviction_fail: bool,
    /// One of each template that its bound pods have had. A hold for a restart keeps that pod's ports and anti-affinity.
    pub likenesses: Vec<Pod>,
    pub successes: Vec<Pod>,
    /// Those of them whose pods still exist.
    pub kept_successes: BTreeSet<Uid>,
    pub starts: BTreeMap<StartId, StartHistory>,
    pub segments: BTreeMap<SegmentKey, SegmentHistory>,
}

#[derive(Clone, Default)]
pub struct StartHistory {
    pub pods_bound: u32,
    /// The priorities of the members that the group had when any of its pods was bound.
    pub pod_priorities: BTreeSet<i32>,
    /// The controllers of those members.
    pub owners: BTreeSet<Owner>,
    /// At least what the start was admitted with, or has since been seen to use.
    pub size: Resources,
    /// It was whole with nothing in its way, so it must never be undone.
    pub was_whole: bool,
    /// It was whole at a quiet point, so it need not be undone.
    pub seen_whole: bool,
    /// A pod or the spec went from under it.
    pub is_undermined: bool,
    pub outlived_a_leader: bool,
    /// All its members were Ready at a quiet point, and met the spec.
    pub seen_ready: bool,
    /// The index, among the specs shown, of the last that it was seen to meet. Its minimums stand until it meets a later one.
    pub met_spec: Option<usize>,
    pub partial_since: Option<Time>,
}

impl GroupHistory {
    /// Muster may wait for the longest back-off, after the longest wait for an answer.
    pub fn note_failed_eviction(&mut self, now: Time) {
        (self.has_had_eviction_fail, self.eviction_rests_until) = (true, now + Duration::from_secs(75));
    }

    /// The manual's figures: a minute, doubling up to an hour. An eviction that fails may be begun again.
    pub fn note_ready_timeout(&mut self, now: Time) {
        self.backs_off_until = now + Duration::from_secs(3600.min(60 << self.ready_timeouts.min(6)));
        self.ready_timeouts += 1;
    }

    pub fn start(&self, pod: &Pod) -> Option<&StartHistory> {
        self.starts.get(&start_of(pod)?)
    }

    pub fn start_mut(&mut self, pod: &Pod) -> Option<&mut StartHistory> {
        Some(self.starts.entry(start_of(pod)?).or_default())
    }

    /// The spec that Muster had at the admission, and all that it has been shown since. An edit may tighten a
    /// start's terms, so the tightest of these may apply.
    pub fn specs_since(&self, admitted_at: Time) -> impl Iterator<Item = &GroupSpec> + Clone {
        self.shown_since(admitted_at).iter().map(|(_, spec)| spec)
    }

    /// The specs that the start may have been admitted on. No later one may loosen its terms.
    pub fn specs_at(&self, admitted_at: Time) -> impl Iterator<Item = &GroupSpec> + Clone {
        let until_then = self.shown_since(admitted_at).iter().filter(move |(at, _)| *at <= admitted_at);
        until_then.map(|(_, spec)| spec)
    }

    /// The specs whose minimums the pod's start may have been granted.
    pub fn specs_granted(&self, pod: &Pod) -> impl Iterator<Item = &GroupSpec> + Clone {
        let admitted_at = pod.stamp.as_ref().map_or(Time::NEVER, |stamp| stamp.admitted_at);
        let met = self.start(pod).and_then(|start| self.shown.get(start.met_spec?..));
        met.unwrap_or(self.shown_since(admitted_at)).iter().map(|(_, spec)| spec)
    }

    /// Whether the job may have made its pods again of itself, so that a start goes on from the one before.
    pub fn may_restart(&self) -> bool {
        self.has_had_failure || !self.jobs.is_empty()
    }

    /// The earliest that the pod's gang may have run from without giving up its room. Each restart may round a second up.
    pub fn earliest_start(&self, pod: &Pod) -> Option<Time> {
        let (run, admitted_at) = start_of(pod)?;
        let earlier =
            self.starts.keys().filter(|(own, at)| *own == run && *at < admitted_at && self.may_restart());
        let first = earlier.clone().map(|(_, at)| *at).min().unwrap_or(admitted_at);
        Some(Time(first.0 - 2000 * earlier.count() as i64))
    }

    fn shown_since(&self, time: Time) -> &[(Time, GroupSpec)] {
        &self.shown[self.shown.iter().rposition(|(at, _)| at.0 < time.0 - STAMP_LEAD).unwrap_or(0)..]
    }

    /// Whether a spec that says `on_max_wait` may have reached its `maxWaitSeconds`.
    pub fn may_be_overdue(&self, spec: &GroupSpec, on_max_wait: OnMaxWait, now: Time) -> bool {
        spec.on_max_wait == on_max_wait
            && self.first_pod_at.is_some_and(|at| has_passed(at, spec.max_wait, now))
    }

    /// The shortest time limit that a start on this spec may have got.
    pub fn shortest_limit(&self, spec: &GroupSpec) -> Option<Duration> {
        spec.max_runtime.or(self.shortest_queue_limit)
    }

    /// Whether a time limit may have failed the group, so that none of its pods is bound.
    pub fn may_have_timed_out(&self, now: Time) -> bool {
        let rounding = Duration::from_secs(if self.may_restart() { 2 * self.starts.len() as u64 } else { 0 });
        let has_run_out = |spec: &GroupSpec| {
            self.starts.keys().any(|(_, at)| has_passed(*at, self.shortest_limit(spec), now + rounding))
        };
        self.written.iter().any(|spec| self.may_be_overdue(spec, OnMaxWait::Fail, now) || has_run_out(spec))
    }

    /// Whether `onMaxWait: Relax` may have made it a group of single pods. That depends on whether Muster ever
    /// found it blocked, which the API does not show.
    pub fn may_be_relaxed(&self) -> bool {
        self.written.iter().any(|spec| spec.on_max_wait == OnMaxWait::Relax && spec.max_wait.is_some())
    }
}

pub fn has_passed(since: Time, limit: Option<Duration>, now: Time) -> bool {
    limit.is_some_and(|limit| since + limit <= now)
}

/// What the checker remembers of a segment while it has live pods.
#[derive(Clone, Default)]
pub struct SegmentHistory {
    pub was_whole: bool,
    /// A pod or the spec went from under it, so that a cut may look like a loss.
    pub is_undermined: bool,
    pub partial_since: Option<Time>,
}
