//! Judges Muster by its promises to users, from what a user could see: the objects, Muster's writes, its Events and
//! its statuses.
//!
//! Invariant: the checker calls none of the engine's logic, and takes no status on trust that it can work out
//! itself. It fails only on what no reading of the promises allows. Where it cannot tell, it does not judge, and
//! [`Verdicts::coverage`] shows how often it could.

mod accounts;
mod booked;
mod bookings;
mod changes;
mod cluster;
mod devices;
mod evictions;
mod gangs;
mod guarantees;
mod history;
mod jobs;
mod layouts;
mod moment;
mod placement;
mod plans;
mod reservations;
mod rights;
mod room;
mod segments;
mod spares;
mod starvation;
mod trace;
mod users;
mod verdicts;
mod waiting;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_engine::*;
pub use verdicts::{Promise, Verdicts, Violation};

use self::changes::Changes;
use self::cluster::{Cluster, beyond_pods, group_of, is_live, requests_of, takes_room};
use self::evictions::{Eviction, Evictions};
use self::guarantees::Guarantees;
use self::history::GroupHistory;
use self::jobs::Jobs;
use self::moment::Moment;
use self::placement::Binding;
use self::plans::{OpenPlans, Plan};
use self::reservations::Interval;
use self::spares::Spares;
use self::starvation::Starvation;
use crate::testbed::{Observer, Statuses};

/// The manual's figures for a node whose kubelet keeps rejecting pods.
const REJECTIONS_TO_AVOID: usize = 3;
const AVOIDED_FOR: Duration = Duration::from_secs(600);
const CLAIM_WRITES_SETTLE_WITHIN: Duration = Duration::from_secs(35);

#[derive(Clone, Default)]
pub struct Checker {
    pub verdicts: Verdicts,
    /// Each change and Event, for a failing seed to print. `None` while that is not wanted.
    pub trace: Option<Vec<String>>,
    /// Muster's Events so far.
    pub events: Vec<Notice>,
    /// The cluster as it is.
    objects: Objects,
    /// The cluster as Muster can know it: what its watches have shown, and its own writes.
    shown: Objects,
    memory: Memory,
    /// What has happened since the last quiet point, and what that was like.
    changes: Changes,
    last_quiet: Option<(Objects, Statuses, Time)>,
    use_when_quiet: accounts::ShownUse,
    booked_when_quiet: Vec<booked::Booked>,
    quiet_at: Time,
    entries: Vec<bookings::Entry>,
    /// The groups whose admissions were under way then, and had been since before a change of policy.
    admitted_on_old_policy: BTreeSet<GroupId>,
    evictions: Evictions,
    open_plans: OpenPlans,
    starvation: Starvation,
    guarantees: Guarantees,
    spares: Spares,
    jobs: Jobs,
}

/// What the objects no longer show.
#[derive(Clone, Default)]
struct Memory {
    histories: BTreeMap<GroupId, GroupHistory>,
    classes: BTreeMap<Name, i32>,
    lowest_priority_cap: Option<i32>,
    /// The shortest time limit that each queue has ever had, by its own spec or an ancestor's.
    shortest_limits: BTreeMap<Name, Duration>,
    /// When each node's kubelet rejected a pod.
    rejections: BTreeMap<Name, Vec<Time>>,
    devices_in_doubt_until: Time,
    policy_changed_at: Time,
}

impl Memory {
    fn of(&mut self, id: &GroupId) -> &mut GroupHistory {
        self.histories.entry(id.clone()).or_default()
    }

    fn moment<'a>(&'a self, cluster: &'a Cluster<'a>, statuses: &'a Statuses, now: Time) -> Moment<'a> {
        let is_avoided = |times: &[Time]| {
            times.len() >= REJECTIONS_TO_AVOID && times.iter().any(|at| now < *at + AVOIDED_FOR)
        };
        let rejecting = self.rejections.iter().filter(|(_, times)| is_avoided(times)).map(|(node, _)| node);
        let unhealthy = cluster.objects.nodes.values().filter(|node| cluster.may_be_unhealthy(node));
        let avoided = rejecting.chain(unhealthy.map(|node| &node.name)).collect();
        let Self { histories, classes, .. } = self;
        let mut moment = Moment {
            cluster,
            statuses,
            histories,
            classes,
            lowest_priority_cap: self.lowest_priority_cap,
            avoided,
            bookings: booked::in_force(cluster.objects, statuses),
            devices_are_in_doubt: now < self.devices_in_doubt_until,
            announced: BTreeSet::new(),
            keepers: Vec::new(),
            now,
        };
        moment.keepers = cluster.groups.keys().filter(|id| moment.keeps_room(id)).collect();
        moment
    }

    /// Notes a change by someone other than Muster. `before` does not have it yet.
    fn note(&mut self, before: &Objects, fact: &Fact, now: Time) {
        match fact {
            Fact::Queue(_, spec) => {
                self.policy_changed_at = now;
                let cap = spec.as_ref().and_then(|spec| spec.caps.priority);
                self.lowest_priority_cap = self.lowest_priority_cap.into_iter().chain(cap).min();
            }
            Fact::PriorityClass(name, Some(class)) => _ = self.classes.insert(name.clone(), class.value),
            Fact::Group(id, Some(object)) => {
                let history = self.of(id);
                history.written.extend(object.declaration.spec.clone());
                history.has_been_on_hold |= object.is_on_hold;
                history.has_been_free |= !object.is_on_hold;
            }
            Fact::Pod(uid, after) => {
                if let Some((pod, id)) = after.as_deref().zip(after.as_deref().and_then(group_of)) {
                    self.of(&id).has_had_claims |= before.may_have_claims(pod);
                }
                let bound = before.pods.get(uid).filter(|pod| pod.node.is_some());
                if let Some((pod, id)) = bound.and_then(|pod| Some((pod, group_of(pod)?))) {
                    let likenesses = &mut self.of(&id).likenesses;
                    if likenesses.iter().all(|it| it.template != pod.template) {
                        likenesses.push((**pod).clone());
                    }
                }
                let job = after.as_deref().and_then(|pod| before.job_of(pod));
                let is_counted = job.is_some_and(|job| job.successes.is_some());
                self.note_pod(before.pods.get(uid).map(Box::as_ref), after.as_deref(), is_counted, now)
            }
            _ => {}
        }
    }

    /// Call it once the objects have a change to a Queue.
    fn note_time_limits(&mut self, cluster: &Cluster) {
        for queue in cluster.objects.queues.keys() {
            let Caps { default_runtime, max_runtime, .. } = cluster.caps(queue);
            let limits = [default_runtime, max_runtime, self.shortest_limits.get(queue).copied()];
            self.shortest_limits.extend(limits.into_iter().flatten().min().map(|it| (queue.clone(), it)));
        }
    }

    fn note_pod(&mut self, before: Option<&Pod>, after: Option<&Pod>, is_counted: bool, now: Time) {
        if let Some((pod, id)) = before.zip(before.and_then(group_of)).filter(|_| after.is_none()) {
            self.of(&id).kept_successes.remove(&pod.uid);
        }
        if let Some((pod, id)) = after.zip(after.and_then(group_of)) {
            let history = self.of(&id);
            history.first_pod_at = history.first_pod_at.into_iter().chain([pod.created]).min();
            if let (None, Some(Ok(spec))) = (before, pod.template.declaration.as_ref().map(|it| &it.spec)) {
                history.written.push(spec.clone());
                history.shown.push((now, spec.clone()));
            }
            history.jobs.extend(pod.template.job.as_ref().map(|job| job.uid.clone()));
            history.has_been_ready |= matches!(pod.phase, PodPhase::Ready | PodPhase::Succeeded);
            history.has_had_failure |= pod.phase == PodPhase::Failed;
            // A job that counts its successes has the last word on a pod that exits with 0 when it is told to stop.
            if pod.phase == PodPhase::Succeeded
                && before.is_some_and(if is_counted { takes_room } else { is_live })
            {
                history.successes.push(pod.clone());
                history.kept_successes.insert(pod.uid);
            }
            if let Some(node) = &pod.node
                && pod.rejected
                && before.is_some_and(|before| !before.rejected)
            {
                self.rejections.entry(node.clone()).or_default().push(now);
            }
        }
        // The stamp of a pod that is deleted may have been the one that showed a cut.
        if let (Some(pod), None) = (before, after)
            && let Some(start) = group_of(pod).and_then(|id| self.of(&id).start_mut(pod))
        {
            start.is_undermined = true;
        }
    }
}

impl Checker {
    /// Judges a moment at which nothing is left to deliver, send or answer.
    pub fn judge_quiet_point(&mut self, statuses: Statuses, now: Time) {
        self.record_statuses(&statuses, now);
        // A Booking that begins, ends or moves changes who may use its nodes.
        if self.booked_when_quiet != booked::in_force(&self.objects, &statuses) {
            self.changes.hardware = true;
            self.open_plans.excuse_all();
        }
        let Self { objects, memory, changes, verdicts, .. } = self;
        let cluster = Cluster::of(objects);
        for id in cluster.groups.keys() {
            gangs::judge_at_rest(&cluster, (id, memory.of(id)), changes, now, verdicts);
            segments::judge_at_rest(&cluster, (id, memory.of(id)), changes, now, verdicts);
        }
        let moment = memory.moment(&cluster, &statuses, now);
        self.use_when_quiet = accounts::judge_at_rest(&moment, verdicts);
        let is_old = |id: &&&GroupId| changes.policy || self.admitted_on_old_policy.contains(**id);
        let admitted = moment.keepers.iter().filter(is_old).filter(|id| moment.is_being_admitted(id));
        self.admitted_on_old_policy = admitted.copied().cloned().collect();
        evictions::judge_time_limits(&moment, verdicts);
        waiting::judge_at_rest(&moment, verdicts);
        bookings::judge_at_rest(
            &moment,
            if changes.bookings || changes.policy { &[] } else { &self.booked_when_quiet },
            verdicts,
        );
        self.entries.drain(..).for_each(|it| it.judge(&moment, verdicts));
        self.spares.judge_at_rest(&moment, changes, verdicts);
        self.jobs.judge_at_rest(&cluster, now, verdicts);
        self.open_plans.judge_at_rest(&moment, verdicts);
        self.starvation.judge_at_rest(&moment, changes, verdicts);
        self.guarantees.judge_at_rest(&moment, changes, verdicts);
        if let Some((objects, statuses, then)) = &self.last_quiet {
            let earlier = Cluster::of(objects);
            Interval { before: &memory.moment(&earlier, statuses, *then), after: &moment, changes }
                .judge_reservations(verdicts);
        }

        (self.booked_when_quiet, self.quiet_at) = (moment.bookings, now);
        for id in cluster.groups.keys() {
            if let Some(start) = cluster.live(id).next().and_then(|pod| memory.of(id).start_mut(pod)) {
                start.size.raise_to(&requests_of(cluster.live(id)));
            }
        }
        let any_reserves = statuses.groups.values().any(|status| status.reservation.is_some());
        self.last_quiet = any_reserves.then(|| (self.objects.clone(), statuses, now));
        self.changes = Changes::default();
    }

    /// Judges a quiet point at which every write to a ResourceClaim has had time to settle.
    pub fn judge_leaks(&self, statuses: &Statuses, now: Time) {
        let cluster = Cluster::of(&self.objects);
        let moment = self.memory.moment(&cluster, statuses, now);
        placement::judge_leaks(&cluster, |id| moment.is_being_admitted(id), &self.verdicts);
    }

    /// Muster does not learn that the step has succeeded. Devices that it may have claimed stay closed for a while.
    pub fn note_unsettled(&mut self, step: &Step, now: Time) {
        if matches!(step.verb, Verb::Claim(_)) {
            self.memory.devices_in_doubt_until = now + CLAIM_WRITES_SETTLE_WITHIN;
            self.open_plans.excuse(|_| true);
        }
        self.note_failed_job_write(step, now);
        if step.verb.is_eviction()
            && let Some(id) = step.verb.pod().and_then(|pod| group_of(self.objects.pods.get(&pod.uid)?))
        {
            self.memory.of(&id).note_failed_eviction(now);
            self.guarantees.note_setback();
        }
    }

    /// The evictions of the job's groups wait for the next try.
    fn note_failed_job_write(&mut self, step: &Step, now: Time) {
        let Verb::Job(write) = &step.verb else { return };
        self.jobs.note_failed_write(write, now);
        let histories = self.memory.histories.values_mut();
        histories
            .filter(|it| it.jobs.contains(&write.job.itself.uid))
            .for_each(|it| it.note_failed_eviction(now));
        self.guarantees.note_setback();
    }

    fn judge_binding(&mut self, uid: Uid, now: Time) {
        let cluster = Cluster::of(&self.objects);
        let pod = &self.objects.pods[&uid];
        let id = &group_of(pod).expect("another scheduler's pod was bound");
        self.changes.bound.insert(uid);
        let policy_changed_at = self.memory.policy_changed_at;
        let limit = cluster::queue_of(pod).and_then(|queue| self.memory.shortest_limits.get(queue)).copied();
        let history = self.memory.of(id);
        history.shortest_queue_limit = history.shortest_queue_limit.into_iter().chain(limit).min();
        let admitted_at = pod.stamp.as_ref().map_or(now, |stamp| stamp.admitted_at);
        let specs = Vec::from_iter(history.specs_at(admitted_at).cloned());
        if let Some(start) = history.start_mut(pod) {
            start.pod_priorities.extend(cluster.members(id).map(|pod| pod.template.priority));
            start.owners.extend(cluster.members(id).filter_map(|pod| pod.template.owner.clone()));
            start.pods_bound += 1;
            if start.pods_bound == 1 {
                start.size = requests_of(cluster.members(id));
                specs.iter().for_each(|spec| start.size.add(&beyond_pods(spec), 1));
            }
        }
        let (changes, verdicts) = (&self.changes, &self.verdicts);
        segments::note_binding(&cluster, id, history, pod, changes);
        let binding = Binding { cluster: &cluster, pod, id, history, changes, verdicts };
        binding.judge();
        accounts::judge_binding(&binding, &self.use_when_quiet);
        users::judge_binding(&binding, policy_changed_at);
        self.entries.extend(bookings::entries(&binding, &self.booked_when_quiet, self.quiet_at, now));
        let live = Vec::from_iter(cluster.live(id));
        if !changes.disturbed.contains(id) && gangs::is_whole(cluster.spec(id), history, &live, now) {
            gangs::note_whole(history, pod);
        }
        // A claimant keeps the guarantee that it planned with, so a later edit of the queues excuses it.
        if pod.created > self.memory.policy_changed_at {
            let histories = &self.memory.histories;
            let is_protected = |pod: &Pod| {
                let admitted = group_of(pod).zip(pod.stamp.as_ref());
                admitted.is_some_and(|(id, it)| {
                    histories[&id].specs_since(it.admitted_at).all(|spec| spec.protected)
                })
            };
            let binding = Binding { cluster: &cluster, pod, id, history: &histories[id], changes, verdicts };
            accounts::judge_guarantee(&binding, is_protected);
        }
        self.open_plans.judge_start(&Cluster::of(&self.shown), id);
    }

    /// Muster knows of its own writes before its watch shows them, and a watch may still show a pod as it was before.
    fn show(&mut self, mut fact: Fact, is_own_write: bool) {
        if let Fact::Pod(uid, Some(pod)) = &mut fact {
            match self.shown.pods.get(uid) {
                Some(known) => {
                    let (other, older) =
                        if is_own_write { ((**pod).clone(), known) } else { ((**known).clone(), &*pod) };
                    let mut merged = older.clone();
                    if merged.node.is_none() {
                        (merged.node, merged.stamp, merged.cards) = (other.node, other.stamp, other.cards);
                    }
                    (merged.eviction_mark, merged.terminating) = (
                        merged.eviction_mark.or(other.eviction_mark),
                        merged.terminating || other.terminating,
                    );
                    *pod = merged;
                }
                None if is_own_write => return,
                None => {}
            }
        }
        self.shown.apply(fact);
    }

    fn record(&mut self, now: Time, line: impl FnOnce() -> String) {
        if let Some(trace) = &mut self.trace {
            trace.push(format!("{} {}", now.0, line()));
        }
    }

    fn record_statuses(&mut self, statuses: &Statuses, now: Time) {
        self.record(now, || "all is quiet".into());
        for (name, status) in statuses.bookings.iter().filter(|(_, it)| it.start.is_some()) {
            self.record(now, || {
                format!("  Booking {name}: {:?} from {:?}", status.record.nodes, status.start)
            });
        }
        for (id, status) in statuses.groups.iter().filter(|(_, it)| {
            it.blocker.is_some() || it.run.as_ref().is_some_and(|run| !run.spares.is_empty())
        }) {
            self.record(now, || format!("  {}", trace::of_status(id, status)));
        }
    }
}

impl Observer for Checker {
    fn changed(&mut self, fact: &Fact, by: Option<&Step>, now: Time) {
        self.record(now, || {
            format!("{}{}", if by.is_some() { "Muster: " } else { "" }, trace::of_fact(fact))
        });
        let Some(step) = by else {
            self.changes.note(&self.objects, fact);
            self.memory.note(&self.objects, fact, now);
            if let Fact::Job(uid, job) = fact {
                self.jobs.note(&self.objects, uid, job.as_deref());
            }
            if !is_part_of_eviction(&self.objects, fact) {
                self.evictions.in_a_row.clear();
            }
            self.objects.apply(fact.clone());
            if matches!(fact, Fact::Queue(..)) {
                self.memory.note_time_limits(&Cluster::of(&self.objects));
            }
            return;
        };
        match (&step.verb, step.verb.pod().and_then(|pod| self.objects.pods.get(&pod.uid))) {
            (Verb::Claim(write), _) => {
                placement::judge_claim_write(&Cluster::of(&self.objects), write, &self.verdicts);
                if let ClaimChange::Reserve { pods, allocation: Some(new) } = &write.change
                    && new.allocation.picks.iter().any(|it| it.conditions.is_some())
                {
                    let groups = pods.iter().filter_map(|it| group_of(self.objects.pods.get(&it.uid)?));
                    groups.for_each(|id| self.memory.of(&id).has_waited_for_driver = true);
                }
            }
            (Verb::Job(write), _) => {
                let mut groups =
                    self.memory.histories.values().filter(|it| it.jobs.contains(&write.job.itself.uid));
                let may_have_timed_out = groups.any(|it| it.may_have_timed_out(now));
                self.jobs.judge_write(
                    &Cluster::of(&self.objects),
                    write,
                    may_have_timed_out,
                    now,
                    &self.verdicts,
                );
                self.changes.note(&self.objects, fact);
            }
            (verb @ (Verb::MarkForEviction(..) | Verb::Delete(..)), Some(pod)) => {
                let cluster = Cluster::of(&self.objects);
                if matches!(verb, Verb::Delete(_, cause, _) if !matches!(cause, Cause::RuntimeLimit | Cause::WaitLimit))
                {
                    self.jobs.judge_deletion(&cluster, pod, &self.verdicts);
                }
                self.evictions.judge_write(&cluster, pod, verb, &self.verdicts);
                let may_have_moved =
                    self.changes.bookings || self.booked_when_quiet.iter().any(|it| it.spec.count.is_some());
                if !self.changes.policy && !may_have_moved {
                    evictions::judge_grace(
                        &cluster,
                        (pod, verb),
                        &self.booked_when_quiet,
                        (self.quiet_at, now),
                        &self.verdicts,
                    );
                }
                group_of(pod).iter().for_each(|id| self.changes.undermine(id));
            }
            _ => {}
        }
        self.objects.apply(fact.clone());
        if matches!(fact, Fact::Pod(..)) {
            self.show(fact.clone(), true);
        }
        if let Verb::Bind { pod, .. } = &step.verb {
            self.judge_binding(pod.uid, now);
        }
    }

    fn refused(&mut self, step: &Step, now: Time) {
        self.note_failed_job_write(step, now);
        let is_concerned = |pod: &&Pod| match &step.verb {
            Verb::Provide { provision, .. } | Verb::Withdraw(provision) => {
                pod.identity.mounts.iter().any(|it| it.claim == provision.claim.1)
            }
            Verb::Claim(write) => match &write.change {
                ClaimChange::Create(claim) => claim.pod.uid == pod.uid,
                _ => self.objects.device_claims_of(pod).any(|(key, _)| *key == write.claim),
            },
            verb => verb.pod().is_some_and(|it| it.uid == pod.uid),
        };
        let pods =
            self.objects.pods.values().chain(self.shown.pods.values()).map(Box::as_ref).filter(is_concerned);
        for (pod, id) in Vec::from_iter(pods.filter_map(|pod| Some((pod.name.clone(), group_of(pod)?)))) {
            self.record(now, || format!("refused: {:?} of {pod}", std::mem::discriminant(&step.verb)));
            if step.verb.is_eviction() {
                self.memory.of(&id).note_failed_eviction(now);
                self.guarantees.note_setback();
                self.open_plans.excuse(|_| true);
            } else {
                self.memory.of(&id).has_had_bind_refused = true;
                self.open_plans.excuse(|claimant| *claimant == id);
                self.changes.disturbed.insert(id);
            }
        }
    }

    fn delivered(&mut self, fact: &Fact, now: Time) {
        if let Fact::Group(id, Some(object)) = fact {
            self.memory.of(id).shown.extend(object.declaration.spec.iter().map(|spec| (now, spec.clone())));
        }
        self.open_plans.note(&self.shown, fact);
        self.show(fact.clone(), false);
    }

    fn announced(&mut self, notices: &[Notice], statuses: &dyn Fn() -> Statuses, now: Time) {
        notices.iter().for_each(|notice| self.record(now, || format!("Event: {}", trace::of_notice(notice))));
        self.events.extend_from_slice(notices);
        for notice in notices {
            match notice {
                Notice::Job { job, .. } => self.jobs.note_event(job),
                Notice::Evicting { group, cause: Cause::NotReady, .. } => {
                    self.memory.of(group).note_ready_timeout(now)
                }
                _ => {}
            }
        }
        if !notices
            .iter()
            .any(|it| matches!(it, Notice::Chosen { .. } | Notice::Evicting { .. } | Notice::Evicted { .. }))
        {
            return;
        }
        let shown = Cluster::of(&self.shown);
        // A victim whose Binding is still under way has no stamp to be judged by, so it comes last.
        let pods = |uids: &[Uid]| {
            let mut pods = Vec::from_iter(uids.iter().map(|uid| &*self.shown.pods[uid]));
            pods.sort_by_key(|pod| pod.node.is_none());
            pods
        };
        let mut evictions = Vec::new();
        for notice in notices {
            match notice {
                Notice::Chosen { group, cause, victims, claimant } => {
                    evictions.push(Eviction {
                        id: group,
                        cause: *cause,
                        pods: pods(victims),
                        claimant: Some(claimant),
                    });
                }
                Notice::Evicting { group, cause, victims } => {
                    if !self.evictions.note_begun(
                        (group, shown.members(group).count()),
                        victims,
                        *cause,
                        &self.verdicts,
                    ) {
                        evictions.push(Eviction {
                            id: group,
                            cause: *cause,
                            pods: pods(victims),
                            claimant: None,
                        });
                    }
                    self.open_plans.judge_eviction(victims, *cause, &self.verdicts);
                }
                Notice::Evicted { pod, .. } => {
                    self.evictions.judge_count(&Cluster::of(&self.objects), pod, &self.verdicts)
                }
                _ => {}
            }
        }
        if evictions.is_empty() {
            return;
        }
        let statuses = statuses();
        let announced = evictions.iter().flat_map(|it| &it.pods).map(|pod| pod.uid).collect();
        let moment = Moment { announced, ..self.memory.moment(&shown, &statuses, now) };
        evictions
            .iter()
            .for_each(|eviction| self.evictions.judge_announcement(&moment, eviction, &self.verdicts));
        for claimant in BTreeSet::from_iter(evictions.iter().filter_map(|it| it.claimant)) {
            let evictions = evictions.iter().filter(|it| it.claimant == Some(claimant)).collect();
            let plan = Plan { moment: &moment, claimant, evictions, verdicts: &self.verdicts };
            plan.judge();
            let spare = plan.spare_victim();
            plan.evictions.iter().for_each(|it| self.evictions.note_chosen(it, spare.clone()));
            self.open_plans.open(&plan);
        }
    }

    fn restarted(&mut self, now: Time) {
        self.record(now, || "restart".into());
        // A cut bind is completed after a restart, unless the cluster has changed meanwhile.
        if self.changes.hardware || self.changes.policy {
            self.changes.disturbed.extend(self.memory.histories.keys().cloned());
        }
        // A queue may also have lost its quota while an admission waited for volumes or drivers, across quiet points.
        self.changes.disturbed.append(&mut self.admitted_on_old_policy);
        for (id, history) in &mut self.memory.histories {
            let spec = self.objects.groups.get(id).and_then(|object| object.declaration.spec.as_ref().ok());
            history.shown.extend(spec.map(|spec| (now, spec.clone())));
            history
                .starts
                .values_mut()
                .for_each(|start| (start.outlived_a_leader, start.partial_since) = (true, None));
            history.segments.values_mut().for_each(|segment| segment.partial_since = None);
        }
        // A plan outlives its leader once the claimant's status has it, and a lone pod has no status.
        let has_news = self.changes.hardware || self.changes.policy || !self.changes.touched.is_empty();
        let was_written = |id: &GroupId| {
            let status = self.last_quiet.as_ref().and_then(|(_, statuses, _)| statuses.groups.get(id));
            id.lone.is_none()
                && status.and_then(|it| it.run.as_ref()).is_some_and(|run| run.preempted_at.is_some())
        };
        self.open_plans.excuse(|claimant| has_news || !was_written(claimant));
        self.evictions.note_restart();
        self.changes.restarted = true;
        self.shown = self.objects.clone();
    }
}

/// Whether the change is one that evictions bring about by themselves: a victim goes, or is made again.
fn is_part_of_eviction(before: &Objects, fact: &Fact) -> bool {
    match fact {
        Fact::Pod(uid, None) => before.pods.get(uid).is_some_and(|pod| pod.eviction_mark.is_some()),
        Fact::Pod(uid, Some(_)) => before.pods.get(uid).is_none_or(|pod| pod.eviction_mark.is_some()),
        fact => matches!(fact, Fact::Devices(DeviceFact::Claim(..))),
    }
}
