//! Judges the engine by what reaches the API server. It calls none of the engine's logic: it has its
//! own arithmetic, and only reads the stamps on pods and the list of charges.
//!
//! A decision cannot know of a change that comes after it. So a node, queue or group that has changed
//! since the last quiet point is excused from the checks that the change could upset.

use std::collections::{BTreeMap, BTreeSet};

use muster_engine::{Cause, ChargeKind, ChargeView, OnMaxWait};

use super::facts::{GPU, term};
use super::state::*;

/// The time that the manual gives for a cut bind to be completed or undone, in milliseconds.
const UNDO_WITHIN: i64 = 30_000;

/// A group's run and the time of one admission of its minimum, as stamped on pods.
type StartId = (String, i64);

#[derive(Default)]
struct StartHistory {
    pods_bound: u32,
    /// Whole with nothing in its way, so it must never be undone.
    was_whole: bool,
    /// Whole at a quiet point, so it need not be undone.
    seen_whole: bool,
    /// A pod or the spec went from under it.
    undermined: bool,
    outlived_a_leader: bool,
    partial_since: Option<i64>,
}

#[derive(Default)]
pub struct Checker {
    changed_nodes: BTreeSet<String>,
    changed_queues: BTreeSet<String>,
    disturbed: BTreeSet<String>,
    undermined: BTreeSet<String>,
    newly_bound: BTreeSet<String>,
    ever_refused: BTreeSet<String>,
    charged_when_quiet: BTreeMap<String, i64>,
    /// Every spec that each group has had.
    specs: BTreeMap<String, Vec<SimSpec>>,
    queues: BTreeMap<String, Vec<SimQueue>>,
    first_pod_at: BTreeMap<String, i64>,
    starts: BTreeMap<String, BTreeMap<StartId, StartHistory>>,
    successes: BTreeMap<String, Vec<SimPod>>,
    /// Facts are never late, so the engine saw the cluster as it is.
    pub strict: bool,
    /// How often each check had something to judge.
    pub coverage: BTreeMap<&'static str, u64>,
}

impl Checker {
    pub fn node_changed(&mut self, node: &str) {
        self.changed_nodes.insert(node.into());
    }

    pub fn queue_changed(&mut self, queue: &str, spec: Option<&SimQueue>) {
        self.queues.entry(queue.into()).or_default().extend(spec.cloned());
        self.changed_queues.insert(queue.into());
    }

    /// Something happened that may stop the group's binds half way.
    fn disturb(&mut self, group: &str) {
        self.disturbed.insert(group.into());
    }

    pub fn refused(&mut self, group: &str) {
        self.disturb(group);
        self.ever_refused.insert(group.into());
    }

    pub fn group_written(&mut self, group: &str, spec: Option<&SimSpec>) {
        self.specs.entry(group.into()).or_default().extend(spec.cloned());
        self.undermine(group);
    }

    pub fn pod_created(&mut self, pod: &SimPod) {
        // The API server keeps whole seconds.
        self.first_pod_at.entry(pod.group.clone()).or_insert(pod.created / 1000 * 1000);
        pod.node.iter().for_each(|node| self.node_changed(node));
    }

    fn undermine(&mut self, group: &str) {
        self.disturb(group);
        self.undermined.insert(group.into());
    }

    pub fn pod_changed(&mut self, before: &SimPod, after: Option<&SimPod>) {
        match after {
            Some(pod) if pod.life == Life::Succeeded && before.is_live() => {
                self.successes.entry(pod.group.clone()).or_default().push(pod.clone());
            }
            Some(pod) if pod.life != Life::Failed && !pod.terminating => {}
            _ if before.is_live() || before.is_waiting() => self.undermine(&before.group),
            // Its stamp may have been the one that showed a cut.
            None if before.stamp.is_some() => self.history(before).undermined = true,
            _ => {}
        }
    }

    pub fn restarted(&mut self, state: &State) {
        // A cut bind is completed after a restart, unless the cluster has changed meanwhile.
        if !self.changed_nodes.is_empty() || !self.changed_queues.is_empty() {
            self.disturbed.extend(state.groups.keys().cloned());
        }
        for start in self.starts.values_mut().flat_map(BTreeMap::values_mut) {
            (start.outlived_a_leader, start.partial_since) = (true, None);
        }
    }

    /// Promises 2 and 3, for a pod that has just been bound.
    pub fn bound(&mut self, state: &State, uid: u128) {
        let pod = &state.pods[&uid];
        let (name, queue) = (pod.node.as_deref().unwrap(), queue_of(pod).unwrap());
        assert!(!pod.gated, "a gated pod was bound");
        if !self.changed_nodes.contains(name) {
            let node = state.nodes.get(name).expect("bound to a node that does not exist");
            assert!(allows(node, pod), "{pod:?} may not use {node:?}");
            let [gpus, cpus, pods] = free(state, name, &[]);
            assert!(
                (gpus >= 0 || pod.gpus == 0) && (cpus >= 0 || pod.cpus == 0) && pods >= 0,
                "{name} is overcommitted by {pod:?}"
            );
            self.count("placements");
        }
        if self.changed_nodes.is_empty() && !self.undermined.contains(&pod.group) {
            self.check_neighbours(state, uid);
        }

        self.history(pod).pods_bound += 1;
        for (queue, spec) in state
            .lineage(queue)
            .filter(|_| self.changed_queues.is_empty() && pod.gpus > 0)
            .collect::<Vec<_>>()
        {
            let Some(quota) = spec.gpus else { continue };
            // A replacement may take its predecessor's quota even if the quota has been lowered since.
            let quota = quota.max(self.charged_when_quiet.get(queue).copied().unwrap_or(0));
            assert!(used(state, queue) <= quota, "queue {queue} is over its quota by {pod:?}");
            self.count("quotas");
        }
        self.newly_bound.insert(pod.group.clone());
        if !self.disturbed.contains(&pod.group) && self.is_whole(state, &pod.group) {
            self.note_whole(pod);
        }
    }

    /// Host ports, anti-affinity by host, `maxPodsPerNode`, a required zone, and volumes.
    fn check_neighbours(&mut self, state: &State, uid: u128) {
        let pod = &state.pods[&uid];
        let zone = |pod: &SimPod| Some(state.nodes.get(pod.node.as_ref()?)?.zone);
        let others =
            || state.pods.iter().filter(|(other, it)| **other != uid && it.takes_room()).map(|(_, it)| it);
        let beside = || others().filter(|other| other.node == pod.node);
        let repels = |a: &SimPod, b: &SimPod| {
            a.relations.repelled_by.iter().any(|it| *it == term("group", &b.group, "host"))
        };
        for other in beside() {
            assert!(!repels(pod, other) && !repels(other, pod), "{pod:?} may not be beside {other:?}");
            assert!(
                pod.relations.host_ports.iter().all(|it| !other.relations.host_ports.contains(it)),
                "a port is shared"
            );
        }
        if pod.relations != Default::default() {
            self.count("neighbours");
        }
        if let Some(claim) = &pod.claim {
            assert_eq!(state.claims[claim].zone, zone(pod), "{pod:?} has no volume within reach");
            self.count("volumes");
        }
        let Some(layout) = state.groups.get(&pod.group).map(|spec| &spec.layout) else { return };
        let siblings = beside().filter(|other| other.group == pod.group).count() as u32;
        assert!(
            layout.pods_per_node.is_none_or(|limit| siblings < limit),
            "{pod:?} is one too many on its node"
        );
        if layout.required == ["zone".into()]
            && self.specs[&pod.group].iter().all(|spec| spec.layout == *layout)
        {
            let mut zones = others()
                .filter(|other| other.group == pod.group && other.is_live())
                .filter_map(zone)
                .peekable();
            assert!(
                zones.peek().is_none() || zones.any(|other| Some(other) == zone(pod)),
                "{pod:?} left its gang's zone"
            );
            self.count("domains");
        }
    }

    /// Only a queue that is above its guarantee loses pods to another.
    pub fn dooming(&mut self, state: &State, uid: u128, cause: Cause) {
        let queue = queue_of(&state.pods[&uid]).filter(|_| cause == Cause::Reclaimed && self.strict);
        let mut guarantees = queue
            .into_iter()
            .flat_map(|it| state.lineage(it))
            .filter_map(|(name, it)| Some((name, it.guaranteed?)));
        assert!(
            queue.is_none() || guarantees.any(|(name, owed)| used(state, name) > owed),
            "{queue:?} has borrowed nothing"
        );
    }

    /// The design's table of deletions.
    pub fn deleting(&mut self, state: &State, uid: u128, cause: Cause) {
        let pod = &state.pods[&uid];
        assert!(!pod.group.is_empty(), "another scheduler's pod was deleted");
        assert!(pod.doomed.is_some(), "a victim was not marked first");
        let mut siblings = state
            .members(&pod.group)
            .filter(|(_, other)| other.is_live() && start_of(other) == start_of(pod));
        let makes_room = matches!(cause, Cause::Preempted | Cause::Reclaimed);
        if !siblings.all(|(_, other)| other.doomed.is_some()) {
            let is_excused = self.undermined.contains(&pod.group) || self.history(pod).outlived_a_leader;
            assert!(makes_room, "a sibling was not marked first");
            assert!(
                is_excused || self.is_whole_of(state, &pod.group, |it| it.doomed.is_none()),
                "half of {} was evicted",
                pod.group
            );
            self.count("members beyond a minimum evicted");
        }

        // An eviction that has begun is finished, whatever the spec has become.
        let specs = self.specs.get(&pod.group).map_or(&[][..], Vec::as_slice);
        let has_passed = |since: i64, seconds: Option<u64>| {
            seconds.is_some_and(|limit| state.now - since >= limit as i64 * 1000)
        };
        let started = start_of(pod).map_or(i64::MAX, |id| id.1);
        let (check, allowed) = match cause {
            Cause::BindUndone => ("undone", !self.history(pod).was_whole),
            Cause::Requeued => ("requeued", specs.iter().any(|spec| has_passed(started, spec.requeue_after))),
            Cause::RuntimeLimit => {
                ("over runtime", specs.iter().any(|spec| has_passed(started, spec.max_runtime)))
            }
            Cause::Preempted | Cause::Reclaimed => {
                let queues = self.queues.get(queue_of(pod).unwrap()).map_or(&[][..], Vec::as_slice);
                let (check, allowed) = match cause {
                    Cause::Preempted => ("preempted", queues.iter().any(|it| it.preempts)),
                    _ => {
                        ("reclaimed", queues.iter().any(|it| it.guaranteed.is_some() || it.parent.is_some()))
                    }
                };
                (check, allowed && specs.iter().any(|spec| !spec.protected))
            }
            Cause::WaitLimit => {
                let since = self.first_pod_at[&pod.group];
                let fails =
                    |spec: &SimSpec| spec.on_max_wait == OnMaxWait::Fail && has_passed(since, spec.max_wait);
                ("over wait", pod.node.is_none() && specs.iter().any(fails))
            }
        };
        assert!(allowed, "{cause:?} is no cause to delete {pod:?}");
        self.undermine(&pod.group);
        self.count(check);
    }

    /// With nothing left to deliver or send: promises 1, 3 and 4.
    pub fn quiet(&mut self, state: &State, charges: &[ChargeView]) {
        for name in state.groups.keys() {
            self.check_whole(state, name);
        }
        self.check_charges(state, charges);
        self.check_runtimes(state);
        for (name, spec) in &state.groups {
            self.check_not_idle(state, name, spec, charges);
        }
        for set in [
            &mut self.changed_nodes,
            &mut self.changed_queues,
            &mut self.disturbed,
            &mut self.undermined,
            &mut self.newly_bound,
        ] {
            set.clear();
        }
    }

    fn check_whole(&mut self, state: &State, name: &str) {
        let Some(pod) = state
            .members(name)
            .map(|(_, pod)| pod)
            .filter(|pod| pod.is_live())
            .max_by_key(|pod| start_of(pod).map(|id| id.1))
        else {
            return;
        };
        let whole = self.is_whole(state, name);
        if self.newly_bound.contains(name) && !self.disturbed.contains(name) && self.changed_nodes.is_empty()
        {
            assert!(whole, "{name} was bound in part, and nothing got in its way");
            self.count("whole gangs");
        }
        let undermined = self.undermined.contains(name);
        if whole && !undermined && !self.history(pod).undermined {
            self.note_whole(pod);
        }
        let start = self.history(pod);
        start.undermined |= undermined;
        // With a member gone, a bind that landed whole, or that a new leader finds, looks like a later loss.
        let looks_whole = start.undermined
            && (start.outlived_a_leader || start.pods_bound >= pod.stamp.as_ref().unwrap().0.size);
        if whole || start.seen_whole || start.was_whole || looks_whole {
            start.partial_since = None;
            start.seen_whole |= whole;
            return;
        }
        let since = *start.partial_since.get_or_insert(state.now);
        assert!(state.now - since <= UNDO_WITHIN, "{name} has stayed bound in part since {since}");
        self.count("cut binds");
    }

    fn check_runtimes(&self, state: &State) {
        for pod in state.pods.values().filter(|pod| pod.is_live()) {
            let limit = state.groups.get(&pod.group).and_then(|spec| spec.max_runtime);
            let latest = state.members(&pod.group).filter_map(|(_, pod)| Some(start_of(pod)?.1)).max();
            assert!(
                limit.zip(latest).is_none_or(|(limit, at)| state.now < at + limit as i64 * 1000),
                "{pod:?} has outrun its limit"
            );
        }
    }

    fn check_charges(&mut self, state: &State, charges: &[ChargeView]) {
        let of_kind = |kind| Vec::from_iter(charges.iter().filter(|charge| charge.kind == kind));
        let (bound, others) = (of_kind(ChargeKind::Bound), of_kind(ChargeKind::Held));
        let mut charged: Vec<_> =
            bound.iter().map(|c| (c.node.as_deref(), c.queue.as_deref(), amounts(c))).collect();
        let pods = state.pods.values().filter(|pod| pod.takes_room());
        let mut real: Vec<_> =
            pods.map(|pod| (pod.node.as_deref(), queue_of(pod), [pod.gpus, pod.cpus, 1])).collect();
        charged.sort();
        real.sort();
        assert_eq!(charged, real, "the ledger differs from the pods");

        self.charged_when_quiet.clear();
        for charge in charges.iter().filter(|charge| charge.kind != ChargeKind::Reserved) {
            for (queue, _) in state.lineage(charge.queue.as_deref().unwrap_or_default()) {
                *self.charged_when_quiet.entry(queue.into()).or_default() += amounts(charge)[0];
            }
        }
        let reserved = of_kind(ChargeKind::Reserved);
        assert!(
            reserved.is_empty() || state.pods.values().any(SimPod::is_waiting),
            "room is reserved for nobody"
        );
        for name in reserved.iter().filter_map(|charge| charge.node.as_deref()) {
            let [with, without] = [&reserved[..], &[]].map(|it| free(state, name, it));
            assert!((0..3).all(|i| with[i] >= without[i].min(0)), "more of {name} is reserved than is idle");
            self.count("reservations");
        }

        let lacking = |(name, spec): (&String, &SimSpec)| {
            let live = state.members(name).filter(|(_, pod)| pod.is_live()).count() as u32;
            if awaits_volume(state, name) {
                spec.min
            } else if live == 0 {
                0
            } else if spec.roles.is_empty() {
                spec.min.saturating_sub(live)
            } else {
                spec.min
            }
        };
        let running = |name| state.members(name).any(|(_, pod)| pod.is_live()) || awaits_volume(state, name);
        let reserves = state
            .groups
            .keys()
            .filter(|name| running(name) && self.specs[*name].iter().any(|spec| spec.min_gpus > 0));
        let awaiting = state.pods.values().filter(|pod| pod.is_waiting() && awaits_volume(state, &pod.group));
        assert!(
            of_kind(ChargeKind::Assumed).len() <= awaiting.count(),
            "room is assumed with no bind on the way"
        );
        assert!(
            others.len() as u32 <= state.groups.iter().map(lacking).sum::<u32>() + reserves.count() as u32,
            "room is held for nobody: {others:?}"
        );
        if !others.is_empty() {
            self.count("holds");
        }
    }

    /// For a group of like pods that has never run, whether it fits is simple arithmetic.
    fn check_not_idle(&mut self, state: &State, name: &str, spec: &SimSpec, charges: &[ChargeView]) {
        let pods: Vec<_> = state.members(name).map(|(_, pod)| pod).collect();
        let Some(pod) = pods
            .first()
            .filter(|_| pods.len() as u32 >= spec.min && spec.roles.is_empty() && spec.min_gpus == 0)
        else {
            return;
        };
        let size = |pod: &SimPod| (pod.gpus, pod.cpus, pod.zone, pod.tolerant);
        let lineage = || state.lineage(spec.queue()).map(|(_, queue)| queue);
        let is_leaf = state.queues.values().all(|queue| queue.parent != Some(spec.queue()));
        let is_open = lineage().all(|it| !it.paused && !it.closed)
            && lineage().last().is_some_and(|root| root.parent.is_none());
        if !is_leaf || !is_open || spec.protected {
            return;
        }
        let has_limits = self.specs[name].iter().any(|spec| spec.max_runtime.or(spec.max_wait).is_some());
        let has_rules = spec.layout != Default::default()
            || pods.iter().any(|pod| pod.relations != Default::default() || pod.claim.is_some());
        let is_repelled = state
            .pods
            .values()
            .flat_map(|other| &other.relations.repelled_by)
            .any(|it| *it == term("group", name, "host"));
        if has_limits
            || has_rules
            || is_repelled
            || self.ever_refused.contains(name)
            || !pods.iter().all(|other| other.is_waiting() && size(other) == size(pod))
        {
            return;
        }
        let holds: Vec<_> = charges.iter().filter(|charge| charge.kind != ChargeKind::Bound).collect();
        let held = |queue| {
            holds
                .iter()
                .filter(|it| is_under(state, it.queue.as_deref(), queue))
                .map(|it| amounts(it)[0])
                .sum::<i64>()
        };
        let needed = i64::from(spec.min);
        let in_quota = pod.gpus == 0
            || state.lineage(spec.queue()).all(|(queue, it)| {
                it.gpus.is_none_or(|quota| used(state, queue) + held(queue) + needed * pod.gpus <= quota)
            });
        let slots_on = |node: &str| {
            let room = free(state, node, &holds).into_iter().zip([pod.gpus, pod.cpus, 1]);
            room.filter(|(_, asked)| *asked > 0).map(|(free, asked)| free.max(0) / asked).min().unwrap()
        };
        let slots: i64 =
            state.nodes.iter().filter(|(_, node)| allows(node, pod)).map(|(name, _)| slots_on(name)).sum();
        // Room that is reserved on no node in particular.
        let anywhere =
            holds.iter().any(|it| it.kind == ChargeKind::Reserved && it.node.is_none() && it.queue.is_none());
        assert!(!in_quota || slots < needed || anywhere, "{name} fits, and waits");
        self.count("waiting gangs");
    }

    /// Successes count within one start, and across starts only for pods of the same Job.
    fn is_whole(&self, state: &State, group: &str) -> bool {
        self.is_whole_of(state, group, |_| true)
    }

    fn is_whole_of(&self, state: &State, group: &str, counts: fn(&SimPod) -> bool) -> bool {
        let Some(spec) = state.groups.get(group) else { return false };
        let live: Vec<_> =
            state.members(group).map(|(_, pod)| pod).filter(|pod| pod.is_live() && counts(pod)).collect();
        // Late pods alone begin no run, whoever made them, so they go on from the last one's successes.
        let is_of_minimum = |pod: &SimPod| pod.stamp.as_ref().is_some_and(|(stamp, _)| stamp.size > 0);
        let minimum_is_late = live.iter().all(|pod| !is_of_minimum(pod) || pod.role == "late");
        let counts = |done: &&SimPod| {
            let same_run = |pod: &SimPod| start_of(pod).map(|id| id.0) == start_of(done).map(|id| id.0);
            live.iter().any(|pod| {
                let same_job = pod.job.is_some() && pod.job == done.job;
                let goes_on = same_job || is_of_minimum(pod) && minimum_is_late;
                start_of(pod) == start_of(done) || same_run(pod) && goes_on
            })
        };
        let members: Vec<_> = self
            .successes
            .get(group)
            .into_iter()
            .flatten()
            .filter(counts)
            .chain(live.iter().copied())
            .collect();
        let of_role = |role| members.iter().filter(|pod| pod.role == role).count() as u32;
        // Late members count as present; that room is held for them is checked in the scenarios.
        let absent = spec.late_members().saturating_sub(of_role("late"));
        let has_roles = spec.roles.iter().all(|&(role, min)| role == "late" || of_role(role) >= min);
        let relaxes = |spec: &SimSpec| {
            spec.on_max_wait == OnMaxWait::Relax
                && spec
                    .max_wait
                    .is_some_and(|limit| state.now - self.first_pod_at[group] >= limit as i64 * 1000)
        };
        (members.len() as u32 + absent >= spec.min && has_roles) || relaxes(spec)
    }

    /// The engine may need more pods than this checker does, as a crash can make it forget a success.
    fn note_whole(&mut self, pod: &SimPod) {
        // Whether a group is relaxed depends on whether it was ever found blocked, which is not seen here.
        if self.specs[&pod.group]
            .iter()
            .any(|spec| spec.on_max_wait == OnMaxWait::Relax && spec.max_wait.is_some())
        {
            return;
        }
        let start = self.history(pod);
        start.was_whole |= start.pods_bound >= pod.stamp.as_ref().unwrap().0.size;
    }

    fn history(&mut self, pod: &SimPod) -> &mut StartHistory {
        self.starts.entry(pod.group.clone()).or_default().entry(start_of(pod).unwrap()).or_default()
    }

    fn count(&mut self, check: &'static str) {
        *self.coverage.entry(check).or_default() += 1;
    }
}

fn awaits_volume(state: &State, group: &str) -> bool {
    let claims =
        state.members(group).filter(|(_, pod)| pod.is_waiting()).filter_map(|(_, pod)| pod.claim.as_ref());
    claims.filter_map(|name| state.claims.get(name)).any(|claim| claim.zone.is_none())
}

fn start_of(pod: &SimPod) -> Option<StartId> {
    pod.stamp.as_ref().map(|(stamp, _)| (stamp.run.to_string(), stamp.admitted_at.0))
}

fn queue_of(pod: &SimPod) -> Option<&str> {
    pod.stamp.as_ref().map(|(stamp, _)| &*stamp.queue)
}

fn allows(node: &SimNode, pod: &SimPod) -> bool {
    !node.cordoned && (!node.tainted || pod.tolerant) && pod.zone.is_none_or(|zone| zone == node.zone)
}

fn is_under(state: &State, queue: Option<&str>, ancestor: &str) -> bool {
    queue.is_some_and(|queue| state.lineage(queue).any(|(name, _)| name == ancestor))
}

fn used(state: &State, queue: &str) -> i64 {
    state
        .pods
        .values()
        .filter(|pod| pod.takes_room() && is_under(state, queue_of(pod), queue))
        .map(|pod| pod.gpus)
        .sum()
}

/// GPUs, CPUs and pods.
fn amounts(charge: &ChargeView) -> [i64; 3] {
    [GPU, "cpu", "pods"]
        .map(|name| charge.requests.iter().find(|(r, _)| r.name() == name).map_or(0, |(_, n)| n as i64))
}

fn free(state: &State, name: &str, holds: &[&ChargeView]) -> [i64; 3] {
    let node = &state.nodes[name];
    let pods = state.pods.values().filter(|pod| pod.takes_room() && pod.node.as_deref() == Some(name));
    let holds = holds.iter().filter(|hold| hold.node.as_deref() == Some(name)).map(|hold| amounts(hold));
    let taken = pods.map(|pod| [pod.gpus, pod.cpus, 1]).chain(holds);
    taken.fold([node.gpus, node.cpus, node.max_pods], |free, taken| [0, 1, 2].map(|i| free[i] - taken[i]))
}
