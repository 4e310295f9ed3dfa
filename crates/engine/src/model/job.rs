//! A job: an owner of pods, of a kind that Muster can read.

use super::{Cause, Checkpoint, Name, Owner, Shared};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Job {
    pub itself: Owner,
    pub namespace: Name,
    /// The API object's version. A write lands only on this one, so it undoes nothing that the job's owner has done since.
    pub version: Name,
    /// The UID of its own controller.
    pub parent: Option<Name>,
    pub state: JobState,
    /// How many it wants, if each of its replicas is a gang.
    pub replicas: Option<u32>,
    /// Its own count of its pods that have succeeded. `None` if it makes such a pod again once that is deleted.
    pub successes: Option<u32>,
    /// Its pods are steps that each run once, so a time limit ends only the step.
    pub has_steps: bool,
    pub fragility: Fragility,
    pub controls: Shared<Controls>,
    pub mark: Option<JobMark>,
    pub checkpoint: Option<Checkpoint>,
}

/// The least is the most alive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum JobState {
    /// It makes again the pods that it loses.
    #[default]
    Active,
    Suspended,
    /// It has ended, or is scaled to nothing.
    Over,
}

/// What the deletion of its pods costs a job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fragility {
    /// The job fails if it loses more pods than this. `None` if it may lose any number.
    pub losable_pods: Option<u32>,
    /// What it costs besides to lose them all.
    pub whole: Cost,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cost {
    #[default]
    Nothing,
    Retry,
    Life,
}

/// The patches that Muster may send to a job. The engine asks only which there are, and passes them on.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Controls {
    /// The kind's name in a URL.
    pub plural: Name,
    pub suspend: Option<Name>,
    pub resume: Option<Name>,
    pub end: Option<Name>,
    /// The job's limit on failed pods, if Muster may raise that.
    pub backoff_limit: Option<u32>,
    /// The job's generation, for the mark.
    pub generation: i64,
    /// `end` fails the job, which no edit can take back.
    pub end_fails_job: bool,
}

/// What Muster has written on a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobMark {
    Suspended(Cause),
    /// Muster suspended it, and its owner may since have resumed it and suspended it again.
    Overtaken,
    Ended(Ending),
}

/// A time limit has ended the job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ending {
    pub cause: Cause,
    /// A fingerprint of the spec whose pods are no longer bound. `None` stands for every spec.
    pub spec: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobWrite {
    /// The job as it must still be.
    pub job: Job,
    pub change: JobChange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobChange {
    Suspend(Cause),
    /// Also takes the mark off.
    Resume,
    /// Raises its limit on failed pods by so many, which Muster is about to delete.
    Excuse(u32),
    End(Ending),
    /// Takes the mark off, and changes nothing else.
    Unmark,
}

/// What there is to tell a job's owner.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JobNews {
    Changed(JobChange),
    /// With the server's words.
    Refused(JobChange, Name),
    /// Its operator has not deleted its pods, though it is suspended.
    Unheeded,
    /// Muster leaves it suspended.
    Overtaken,
}
