//! An evicted job comes back: Muster's deletions do not fail it, and Muster resumes what it has suspended, and nothing
//! else. A job that a time limit has ended gets no further node.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_engine::*;

use super::cluster::{Cluster, is_live, takes_room};
use super::verdicts::Promise::{RunningWorkIsSafe, SafeToKill, TrueReasons};
use super::verdicts::Verdicts;

/// The manual's figure: how long Muster waits for a suspended job's pods, beyond their grace period.
const WAITS_FOR_PODS: Duration = Duration::from_secs(120);
/// The longest back-off, after the longest wait for an answer.
const RESTS_FOR: Duration = Duration::from_secs(75);

#[derive(Clone, Default)]
pub struct Jobs(BTreeMap<Name, JobHistory>);

#[derive(Clone, Default)]
struct JobHistory {
    /// Since when Muster has had it suspended, unless its owner has since had a hand in that.
    suspended_at: Option<Time>,
    /// The pods that Muster itself has deleted while the job was active.
    lost: BTreeSet<Uid>,
    /// Muster could not have spared it a loss: a write to it has failed, or its owner has suspended or resumed it.
    is_excused: bool,
    rests_until: Time,
    is_announced: bool,
}

impl Jobs {
    fn of(&mut self, uid: &Name) -> &mut JobHistory {
        self.0.entry(uid.clone()).or_default()
    }

    /// Notes a change by the job's owner. `before` does not have it yet.
    pub fn note(&mut self, before: &Objects, uid: &Name, after: Option<&Job>) {
        if before.jobs.get(uid).zip(after).is_some_and(|(before, after)| before.state != after.state) {
            self.of(uid).is_excused = true;
        }
        if after.is_none_or(|job| job.mark.is_none()) {
            self.of(uid).suspended_at = None;
        }
    }

    pub fn note_failed_write(&mut self, write: &JobWrite, now: Time) {
        let history = self.of(&write.job.itself.uid);
        (history.is_excused, history.rests_until) = (true, now + RESTS_FOR);
    }

    pub fn note_event(&mut self, job: &Owner) {
        self.of(&job.uid).is_announced = true;
    }

    /// The write is about to land. `may_have_timed_out` is of the job's groups.
    pub fn judge_write(
        &mut self,
        cluster: &Cluster,
        write: &JobWrite,
        may_have_timed_out: bool,
        now: Time,
        verdicts: &Verdicts,
    ) {
        let uid = &write.job.itself.uid;
        let (job, history) = (&cluster.objects.jobs[uid], self.of(uid));
        let require = |check, is_kept| {
            verdicts
                .require(RunningWorkIsSafe, check, is_kept, || format!("job {uid} gets {:?}", write.change))
        };
        match write.change {
            JobChange::Suspend(_) => {
                require("suspensions", job.state == JobState::Active && job.controls.suspend.is_some());
                (history.suspended_at, history.is_announced) = (Some(now), false);
            }
            JobChange::Resume if job.state == JobState::Suspended => {
                let is_overdue = |pod: &Pod| {
                    history.suspended_at.max(pod.gone_by).is_some_and(|since| since + WAITS_FOR_PODS <= now)
                };
                // A Binding may land in the moment before the suspension does.
                let is_old = |pod: &&Pod| takes_room(pod) && pod.eviction_mark.is_some();
                let have_gone = pods_of(cluster, uid).filter(is_old).all(is_overdue);
                require("resumptions", history.suspended_at.take().is_some() && have_gone);
            }
            JobChange::End(_) => {
                require("endings", may_have_timed_out);
                (history.suspended_at, history.is_announced) = (None, false);
            }
            JobChange::Resume | JobChange::Excuse(_) | JobChange::Unmark => {}
        }
    }

    /// Muster is about to delete the pod. `cause` is no time limit.
    pub fn judge_deletion(&mut self, cluster: &Cluster, pod: &Pod, verdicts: &Verdicts) {
        let job = cluster.objects.job_of(pod).filter(|job| job.state == JobState::Active && is_live(pod));
        let Some(job) = job.filter(|job| job.controls.suspend.is_some()) else { return };
        let history = self.of(&job.itself.uid);
        history.lost.insert(pod.uid);
        let survives = job.fragility.losable_pods.is_none_or(|spare| history.lost.len() as u32 <= spare);
        verdicts.require(RunningWorkIsSafe, "jobs survive", survives || history.is_excused, || {
            format!("the deletion of {} fails its job, which could have been spared", pod.name)
        });
    }

    pub fn judge_at_rest(&self, cluster: &Cluster, now: Time, verdicts: &Verdicts) {
        for (uid, job) in cluster.objects.jobs.iter().filter(|(_, job)| job.mark.is_some()) {
            let Some(history) = self.0.get(uid) else { continue };
            verdicts.require(TrueReasons, "jobs told", history.is_announced, || {
                format!("job {uid} has {:?}, and no Event", job.mark)
            });
            if matches!(job.mark, Some(JobMark::Suspended(_)))
                && job.controls.resume.is_some()
                && history.rests_until <= now
            {
                let has_pods = pods_of(cluster, uid).any(|pod| takes_room(pod) || pod.terminating);
                verdicts.require(SafeToKill, "jobs come back", has_pods, || {
                    format!("job {uid} is left suspended")
                });
            }
        }
    }
}

fn pods_of<'a>(cluster: &Cluster<'a>, job: &'a Name) -> impl Iterator<Item = &'a Pod> {
    let all = cluster.objects.pods.values().map(Box::as_ref);
    all.filter(move |pod| pod.template.job.as_ref().is_some_and(|it| it.uid == *job))
}

/// Whether the pod's job lets it be bound, for all that can be told without its spec.
pub fn is_wanted(objects: &Objects, pod: &Pod) -> bool {
    objects
        .job_of(pod)
        .is_none_or(|job| job.state != JobState::Suspended && !matches!(job.mark, Some(JobMark::Ended(_))))
}
