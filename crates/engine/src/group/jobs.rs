//! What the engine knows of each job: its state, its pods in all groups, and what Muster is doing to it.
//!
//! A controller of a kind that Muster cannot read has an entry too, with no [`Job`].

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::model::{Cause, Cost, Ending, GroupId, Job, JobChange, JobMark, JobState, Name, Resources, Time};

/// Owners can be made to form a ring.
const MAX_DEPTH: usize = 8;
/// Why a job that an earlier leader suspended stays so.
pub(super) const MAY_NOT_PATCH: &str =
    "Muster runs with --patch-jobs=false, or the job now has Kueue's label";

#[derive(Clone, Default)]
pub struct Jobs {
    entries: FxHashMap<Name, JobEntry>,
    /// The groups that each job has, or had in their present run.
    followers: BTreeSet<(Name, Follower)>,
    /// The jobs that need a review.
    pub(super) changed: BTreeSet<Name>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Follower {
    /// Comes before all others, so that a range can begin with it.
    First,
    Named(GroupId),
    Lone(GroupId),
}

#[derive(Clone, Default)]
pub struct JobEntry {
    pub job: Option<Box<Job>>,
    /// How many of its pods have each [`Standing`].
    pods: [u32; 5],
    /// When the last of its terminating pods should have gone.
    pub(super) gone_by: Time,
    /// The end that a time limit has put to it, where the job has no mark to say so.
    pub(super) ending: Option<Ending>,
    /// The places in line of its lone pods that were evicted, each with what that pod asked for.
    pub(super) places: Vec<(Time, Resources)>,
    /// Its checkpoint was in the future when it came.
    pub(super) ignores_checkpoint: bool,
    /// That of its lone pods.
    pub(super) ready_backoff: Option<crate::model::ReadyBackoff>,
    /// When those three are forgotten, as it has no pods.
    pub(super) forget_at: Option<Time>,
    pub(super) steering: Option<Box<Steering>>,
}

/// Muster's dealings with a job.
#[derive(Clone, Default)]
pub(super) struct Steering {
    /// What an eviction or a start has asked for, and the server has not yet accepted.
    pub wish: Option<JobChange>,
    /// The last write that the server accepted, while the watch still shows the version that it was made on.
    pub unseen: Option<(JobChange, Name)>,
    /// How many writes in a row have failed, and when the next may go.
    pub failures: u32,
    pub retry_at: Time,
    /// The last change that was refused, and the server's words.
    pub refusal: Option<(JobChange, Name)>,
    /// The mark that has been announced, and since when.
    pub announced: Option<(JobMark, Time)>,
}

/// What a pod is to its job.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Waiting,
    /// It has a node, bound yet or not.
    Running,
    /// Muster is evicting it, and it has not begun to terminate.
    Victim,
    Terminating,
    Ended,
}

impl JobEntry {
    pub(super) fn count(&self, standing: Standing) -> u32 {
        self.pods[standing as usize]
    }

    pub(super) fn has_pods(&self) -> bool {
        self.pods.iter().any(|count| *count > 0)
    }

    pub(super) fn marked_ending(&self) -> Option<Ending> {
        if let Some(JobMark::Ended(ending)) = self.job.as_ref()?.mark { Some(ending) } else { None }
    }

    /// That ending, unless the job has a controller, which may well take the mark off and start it again.
    pub(super) fn lasting_mark(&self) -> Option<Ending> {
        self.marked_ending().filter(|_| self.job.as_ref().is_some_and(|job| job.parent.is_none()))
    }

    /// Whether the job goes on after this ending of some of its pods. A service loses nothing by a replica that found
    /// no room, and must still get replacements. A job that runs to an end needs all its pods.
    pub(super) fn serves_on(&self, ending: &Ending) -> bool {
        ending.cause == Cause::WaitLimit
            && self.job.as_ref().is_none_or(|job| !job.controls.end_fails_job)
            && self.count(Standing::Running) > 0
    }

    pub(super) fn refusal(&self) -> Option<&(JobChange, Name)> {
        self.steering.as_ref()?.refusal.as_ref()
    }

    pub(super) fn may_be_suspended(job: &Job) -> bool {
        job.controls.suspend.is_some() && job.state == JobState::Active
    }

    /// Whether the job would fail, were so many more of its pods deleted.
    pub(super) fn would_fail(&self, job: &Job, more: u32) -> bool {
        // The job's own count may not have the pods that are going yet.
        let lost = more + self.count(Standing::Victim) + self.count(Standing::Terminating);
        job.fragility.losable_pods.is_some_and(|most| lost > most)
            || (more >= self.count(Standing::Running) && job.fragility.whole == Cost::Life)
    }
}

impl Jobs {
    pub fn entry(&self, uid: &Name) -> Option<&JobEntry> {
        self.entries.get(uid)
    }

    pub fn get(&self, uid: &Name) -> Option<&Job> {
        self.entries.get(uid)?.job.as_deref()
    }

    /// Whether the eviction of so many of the job's running pods costs more than their work: it ends the job, or stops
    /// its other pods too.
    pub fn is_hurt_by(&self, uid: &Name, victims: u32) -> bool {
        let Some((entry, job)) = self.entry(uid).zip(self.get(uid)) else { return false };
        let has_control = match victims >= entry.count(Standing::Running) {
            true => JobEntry::may_be_suspended(job),
            false => job.controls.backoff_limit.is_some(),
        };
        let is_spared = has_control && entry.refusal().is_none();
        job.state == JobState::Active && !is_spared && entry.would_fail(job, victims)
    }

    /// Has the job reviewed.
    pub(super) fn edit(&mut self, uid: &Name) -> &mut JobEntry {
        self.changed.insert(uid.clone());
        self.entries.entry(uid.clone()).or_default()
    }

    /// For the job's own review.
    pub(super) fn entry_mut(&mut self, uid: &Name) -> Option<&mut JobEntry> {
        self.entries.get_mut(uid)
    }

    pub(super) fn remove(&mut self, uid: &Name) {
        self.entries.remove(uid);
    }

    /// Returns the groups that need a review.
    pub(super) fn put(&mut self, uid: &Name, job: Option<Box<Job>>) -> Vec<GroupId> {
        let entry = self.edit(uid);
        let old = std::mem::replace(&mut entry.job, job);
        let gist = |job: &Option<Box<Job>>| job.as_ref().map(|it| (it.state, it.mark, it.replicas));
        let successes = |job: &Option<Box<Job>>| job.as_ref().and_then(|it| it.successes);
        let (is_news, has_new_count) =
            (gist(&old) != gist(&entry.job), successes(&old) != successes(&entry.job));
        let parent = entry.job.as_ref().or(old.as_ref()).and_then(|it| it.parent.clone());
        // A sweep may have thousands of lone pods, and its count is nothing to them.
        let mut concerned = if is_news { self.followers_of(uid) } else { Vec::new() };
        if has_new_count {
            let ancestors = std::iter::successors(parent.as_ref(), |uid| self.get(uid)?.parent.as_ref());
            for uid in [uid].into_iter().chain(ancestors).take(MAX_DEPTH) {
                concerned.extend(self.following(uid).take_while(|id| id.lone.is_none()).cloned());
            }
        }
        concerned
    }

    pub(super) fn following<'a>(&'a self, uid: &'a Name) -> impl Iterator<Item = &'a GroupId> {
        let from_first = self.followers.range((uid.clone(), Follower::First)..);
        from_first.map_while(move |(job, follower)| match follower {
            Follower::Named(id) | Follower::Lone(id) if job == uid => Some(id),
            _ => None,
        })
    }

    pub fn followers_of(&self, uid: &Name) -> Vec<GroupId> {
        self.following(uid).cloned().collect()
    }

    pub(super) fn refollow(&mut self, group: &GroupId, old: &[Name], new: &[Name]) {
        let follower = if group.lone.is_some() { Follower::Lone } else { Follower::Named }(group.clone());
        old.iter().for_each(|job| _ = self.followers.remove(&(job.clone(), follower.clone())));
        self.followers.extend(new.iter().map(|job| (job.clone(), follower.clone())));
    }

    /// Moves a pod from one job and standing to another.
    pub(super) fn recount(&mut self, old: Option<(&Name, Standing)>, new: Option<(&Name, Standing)>) {
        if old == new {
            return;
        }
        for (pod, is_added) in [(new, true), (old, false)] {
            let Some((uid, standing)) = pod else { continue };
            if !self.entries.contains_key(uid) {
                self.entries.insert(uid.clone(), JobEntry::default());
            }
            let Some(entry) = self.entries.get_mut(uid) else { continue };
            let count = &mut entry.pods[standing as usize];
            *count = if is_added { *count + 1 } else { count.saturating_sub(1) };
            if entry.steering.is_some() || entry.forget_at.is_some() || !entry.has_pods() {
                self.changed.insert(uid.clone());
            }
        }
    }
}
