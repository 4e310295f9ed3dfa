//! Muster's writes to a job: it suspends one for an eviction and resumes it, excuses its victims, or ends it.
//!
//! Invariant: a job is suspended and marked in one write, and only the mark leads to its resumption. So a restart
//! resumes what it must, and nothing else.

use std::time::Duration;

use super::jobs::{JobEntry, MAY_NOT_PATCH, Standing, Steering};
use super::steps::MAX_UNKNOWN_OUTCOMES;
use super::timers::Timer;
use super::world::World;
use crate::model::*;

/// A job is resumed so long after its pods should have gone, even if one is stuck.
const RESUMED_AT_LATEST_AFTER: Duration = Duration::from_secs(120);
/// What is remembered of a job with no pods is kept so long. A Job may take six minutes to replace a pod.
const REMEMBERED_FOR: Duration = Duration::from_secs(600);
/// Events expire, so a resumption that is still refused is announced again after so many tries.
const REFUSALS_PER_NOTICE: u32 = 30;

/// What an eviction asks of a job.
#[derive(Clone, Copy)]
pub(super) enum Stop {
    /// So many of its pods go, and it is to make them again.
    Pods { cause: Cause, count: u32, is_lone: bool },
    /// `is_limited` says that the time limit is the job's, and not only these pods'.
    ForGood { ending: Ending, is_limited: bool },
}

/// Has the job make way for an eviction, in the way that costs it least. Call it once the victims are marked.
pub(super) fn stop(world: &mut World, uid: &Name, stop: Stop) {
    let entry = world.catalog.jobs.edit(uid);
    let wish = match (stop, entry.job.as_deref()) {
        (Stop::ForGood { .. }, Some(job)) if job.has_steps => None,
        (Stop::ForGood { ending, .. }, _) if entry.serves_on(&ending) => None,
        (Stop::ForGood { ending, is_limited }, job) => {
            let job = job.filter(|job| is_limited && job.controls.end.is_some());
            entry.ending = Some(ending);
            job.map(|job| {
                JobChange::End(Ending { spec: ending.spec.filter(|_| !job.controls.end_fails_job), ..ending })
            })
        }
        (Stop::Pods { cause, count, is_lone }, Some(job)) => {
            // A suspension would cost the job's other lone pods their places in line.
            let takes_all =
                entry.count(Standing::Running) == 0 && !(is_lone && entry.count(Standing::Waiting) > 0);
            let may_excuse = job.controls.backoff_limit.is_some();
            let is_costly = takes_all && job.fragility.whole != Cost::Nothing;
            if JobEntry::may_be_suspended(job) && (is_costly || (!may_excuse && entry.would_fail(job, 0))) {
                Some(JobChange::Suspend(cause))
            } else {
                (may_excuse && job.state == JobState::Active).then_some(JobChange::Excuse(count))
            }
        }
        (Stop::Pods { .. }, None) => None,
    };
    let Some(wish) = wish else { return };
    let known = &mut entry.steering.get_or_insert_default().wish;
    *known = Some(match (*known, wish) {
        (Some(JobChange::Excuse(earlier)), JobChange::Excuse(more)) => JobChange::Excuse(earlier + more),
        (Some(kept @ JobChange::End(_)), _) | (Some(kept @ JobChange::Suspend(_)), JobChange::Excuse(_)) => {
            kept
        }
        _ => wish,
    });
}

/// Whether Muster must not delete the job's victims yet: a write has to land first, or its operator will delete them.
pub(super) fn is_awaited(world: &World, uid: &Name) -> bool {
    let Some(JobEntry { job: Some(job), steering: Some(steering), .. }) = world.catalog.jobs.entry(uid)
    else {
        return false;
    };
    steering.wish.is_some()
        || matches!(steering.unseen, Some((JobChange::Suspend(_), _)))
        || (matches!(job.mark, Some(JobMark::Suspended(_))) && job.state == JobState::Suspended)
}

/// The eviction waits no longer, and deletes the pods itself.
pub(super) fn give_up(world: &mut World, uid: &Name) {
    let Some(steering) = &mut world.catalog.jobs.edit(uid).steering else { return };
    let wish = steering.wish.take_if(|wish| !matches!(wish, JobChange::End(_)));
    let news = match wish {
        Some(wish) => JobNews::Refused(wish, "no write to it succeeded in time".into()),
        None if steering.wish.is_none() => JobNews::Unheeded,
        None => return,
    };
    announce(world, uid, news);
}

/// A group of the job has started, so a mark that says that the job has ended is out of date.
pub(super) fn note_start(world: &mut World, uid: &Name) {
    let is_marked = |entry: &JobEntry| {
        entry.marked_ending().is_some() && entry.job.as_ref().is_some_and(|job| job.controls.end.is_some())
    };
    if world.catalog.jobs.entry(uid).is_some_and(is_marked) {
        world.catalog.jobs.edit(uid).steering.get_or_insert_default().wish.get_or_insert(JobChange::Unmark);
    }
}

/// Reviews the jobs that have changed. Returns the groups that then need a review.
pub fn review_all(world: &mut World) -> Vec<GroupId> {
    let mut concerned = Vec::new();
    while let Some(uid) = world.catalog.jobs.changed.pop_first() {
        let was_awaited = is_awaited(world, &uid);
        let deadlines = [steer(world, &uid), remember(world, &uid)];
        world.timers.set(Timer::Job(uid.clone()), deadlines.into_iter().flatten().min());
        if was_awaited && !is_awaited(world, &uid) {
            concerned.extend(world.catalog.jobs.followers_of(&uid));
        }
    }
    concerned
}

/// Sends the write that is due. Returns when one may next be.
fn steer(world: &mut World, uid: &Name) -> Option<Time> {
    let (now, entry) = (world.now(), world.catalog.jobs.entry_mut(uid)?);
    let Some(job) =
        entry.job.as_deref().filter(|job| job.mark.is_some() || entry.steering.is_some()).cloned()
    else {
        entry.steering = None;
        return None;
    };
    if entry
        .lasting_mark()
        .is_some_and(|it| it.spec.is_none() || it.spec == entry.ending.and_then(|it| it.spec))
    {
        entry.ending = None;
    }
    let has_pods =
        [Standing::Running, Standing::Victim, Standing::Terminating].iter().any(|it| entry.count(*it) > 0);
    let (gone_by, steering) = (entry.gone_by, entry.steering.get_or_insert_default());
    steering.unseen.take_if(|(_, version)| *version != job.version);
    if steering.unseen.is_some() {
        return None;
    }
    let news = note_mark(steering, &job, now);
    let resume_by = steering.announced.map(|(_, since)| since.max(gone_by) + RESUMED_AT_LATEST_AFTER);
    let resume_by = resume_by.filter(|time| has_pods && *time > now);
    let (change, retry_at) = (due_change(steering, &job, resume_by.is_some()), steering.retry_at);
    news.into_iter().for_each(|news| announce(world, uid, news));
    match change {
        Some(_) if retry_at > now => Some(retry_at),
        Some(change) if world.steps.pending_for(&Target::Job(uid.clone())).is_none() => {
            world.steps.request(None, Verb::Job(Box::new(JobWrite { job, change })), None, &mut world.timers);
            None
        }
        _ => resume_by.filter(|_| matches!(job.mark, Some(JobMark::Suspended(_)))),
    }
}

/// Each leader announces a mark when it first sees it, as the one who wrote it may not have lived to.
fn note_mark(steering: &mut Steering, job: &Job, now: Time) -> Option<JobNews> {
    if steering.announced.map(|(mark, _)| mark) == job.mark {
        return None;
    }
    (steering.announced, steering.failures, steering.retry_at) = (job.mark.map(|mark| (mark, now)), 0, now);
    steering.refusal.take_if(|(change, _)| *change == JobChange::Resume);
    match (job.mark?, job.state) {
        (JobMark::Suspended(cause), JobState::Active) => {
            let (change, words) =
                (JobChange::Suspend(cause), Name::from("its spec does not say that it is suspended"));
            steering.refusal = Some((change, words.clone()));
            Some(JobNews::Refused(change, words))
        }
        (JobMark::Suspended(_), _) if job.controls.resume.is_none() => {
            Some(JobNews::Refused(JobChange::Resume, MAY_NOT_PATCH.into()))
        }
        (JobMark::Suspended(cause), _) => Some(JobNews::Changed(JobChange::Suspend(cause))),
        (JobMark::Overtaken, _) => Some(JobNews::Overtaken),
        (JobMark::Ended(ending), _) => Some(JobNews::Changed(JobChange::End(ending))),
    }
}

/// Also drops a wish that has come true, or lost its point.
fn due_change(steering: &mut Steering, job: &Job, awaits_pods: bool) -> Option<JobChange> {
    steering.wish.take_if(|wish| match *wish {
        JobChange::End(ending) => {
            job.controls.end.is_none()
                || job.state == JobState::Over
                || (job.mark == Some(JobMark::Ended(ending)) && ending.spec.is_none())
        }
        JobChange::Suspend(_) => !JobEntry::may_be_suspended(job) || job.mark.is_some(),
        JobChange::Excuse(_) => job.controls.backoff_limit.is_none() || job.state != JobState::Active,
        JobChange::Resume | JobChange::Unmark => job.mark.is_none(),
    });
    steering.wish.or_else(|| match job.mark? {
        JobMark::Suspended(_) if job.state == JobState::Suspended && awaits_pods => None,
        JobMark::Suspended(_) => job.controls.resume.as_ref().map(|_| JobChange::Resume),
        JobMark::Overtaken => job.controls.resume.as_ref().map(|_| JobChange::Unmark),
        JobMark::Ended(_) => None,
    })
}

/// Forgets in time what only the job's pods gave a meaning. Returns when.
fn remember(world: &mut World, uid: &Name) -> Option<Time> {
    let (now, entry) = (world.now(), world.catalog.jobs.entry_mut(uid)?);
    let has_memories = entry.ending.is_some() || !entry.places.is_empty() || entry.ready_backoff.is_some();
    entry.forget_at =
        (has_memories && !entry.has_pods()).then(|| entry.forget_at.unwrap_or(now + REMEMBERED_FOR));
    if entry.forget_at.take_if(|time| *time <= now).is_some() {
        (entry.ending, entry.places, entry.ready_backoff) = Default::default();
    }
    let forget_at = entry.forget_at;
    if entry.job.is_none() && !entry.has_pods() && forget_at.is_none() {
        world.catalog.jobs.remove(uid);
    }
    forget_at
}

/// Returns the groups that need a review.
pub fn on_outcome(world: &mut World, JobWrite { job, change }: JobWrite, outcome: Outcome) -> Vec<GroupId> {
    let (now, uid) = (world.now(), &job.itself.uid);
    let entry = world.catalog.jobs.edit(uid);
    let is_outdated = entry.job.as_ref().is_none_or(|it| it.version != job.version);
    let steering = entry.steering.get_or_insert_default();
    let news = match outcome {
        Outcome::Done | Outcome::Gone => {
            steering.wish = match (steering.wish, change) {
                (Some(JobChange::Excuse(all)), JobChange::Excuse(done)) if all > done => {
                    Some(JobChange::Excuse(all - done))
                }
                (wish, _) => wish.filter(|wish| *wish != change),
            };
            (steering.unseen, steering.failures, steering.refusal) =
                (Some((change, job.version.clone())), 0, None);
            let is_news =
                outcome == Outcome::Done && matches!(change, JobChange::Resume | JobChange::Excuse(_));
            is_news.then_some(JobNews::Changed(change))
        }
        Outcome::Throttled(pause) => {
            steering.retry_at = now + pause;
            None
        }
        // The job had changed, so the write is judged again at once.
        Outcome::Unknown(_) if is_outdated => None,
        Outcome::Unknown(words) if steering.failures + 1 >= MAX_UNKNOWN_OUTCOMES => {
            refuse(steering, change, words, now)
        }
        Outcome::Refused(words) => refuse(steering, change, words, now),
        Outcome::Unknown(_) | Outcome::Found { .. } => {
            steering.failures += 1;
            steering.retry_at = now + backoff_after(steering.failures);
            None
        }
    };
    news.into_iter().for_each(|news| announce(world, uid, news));
    world.catalog.jobs.followers_of(uid)
}

/// A wish is given up, as the eviction can go on without it. A resumption is tried for as long as it takes.
fn refuse(steering: &mut Steering, change: JobChange, words: Name, now: Time) -> Option<JobNews> {
    steering.failures += 1;
    let is_wish = steering.wish.take().is_some();
    let is_news = is_wish
        || steering.refusal.as_ref().is_none_or(|(last, _)| *last != change)
        || steering.failures.is_multiple_of(REFUSALS_PER_NOTICE);
    (steering.failures, steering.retry_at) =
        if is_wish { (0, now) } else { (steering.failures, now + backoff_after(steering.failures)) };
    steering.refusal = Some((change, words.clone()));
    is_news.then_some(JobNews::Refused(change, words))
}

fn announce(world: &mut World, uid: &Name, news: JobNews) {
    if let Some(job) = world.catalog.jobs.get(uid) {
        world.announce(Notice::Job { job: job.itself.clone(), namespace: job.namespace.clone(), news });
    }
}
