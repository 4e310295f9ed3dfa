//! The state of one group's eviction.
//!
//! Invariant: all victims are marked before the first is deleted. The marks tell controllers that the pods did not
//! fail, and tell a restart to finish the job.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Beneficiary, Cause, Name, Time, Uid};

#[derive(Clone)]
pub struct Eviction {
    pub cause: Cause,
    pub claimant: Option<Beneficiary>,
    /// Only members beyond the gang's minimum go, or segments that are of no use to it.
    pub is_of_surplus: bool,
    /// A victim that has not been deleted by then is as good as stuck.
    pub due: Time,
    /// The work done before this is not lost.
    pub saved_at: Option<Time>,
    pub stage: Stage,
    /// The victims that have not begun to terminate.
    pub victims: BTreeSet<Uid>,
    /// Those of them whose Bindings are under way. The dry runs cannot end before those have.
    pub binding: BTreeSet<Uid>,
    /// What has gone wrong for each victim, and whether a deletion of it may have landed.
    pub failures: BTreeMap<Uid, Failures>,
}

#[derive(Clone)]
pub enum Stage {
    /// Holds the victims whose dry runs have not both succeeded. Only an eviction for a claimant has this stage, and
    /// until it ends the eviction can be called off.
    Trying(BTreeSet<Uid>),
    /// Holds the victims that have no mark yet.
    Marking(BTreeSet<Uid>),
    /// The victims' jobs are being written to, or their operators are deleting the victims.
    Stopping(Stopping),
    Deleting,
}

#[derive(Clone)]
pub struct Stopping {
    /// Muster deletes the victims itself at this time, which each one that goes puts off, though not beyond `latest`.
    pub until: Time,
    pub latest: Time,
    /// The victims that their operator has deleted since the last review.
    pub deleted: Vec<Uid>,
}

#[derive(Clone, Default)]
pub struct Failures {
    pub count: u32,
    /// `None` while the next request is under way.
    pub retry_at: Option<Time>,
    /// The server's words, once it is clear that the server does not let the pod go.
    pub refusal: Option<Name>,
    /// A deletion had no sure outcome.
    pub may_be_deleted: bool,
}

/// The server has refused a dry run, so the group is no victim for a while.
#[derive(Clone)]
pub struct Reprieve {
    pub pod: Uid,
    pub words: Name,
    pub until: Time,
    /// How many evictions in a row have been refused.
    pub count: u32,
}

impl Eviction {
    /// When the pod should have been deleted, if it is a victim that has not been.
    pub fn due(&self, pod: Uid) -> Option<Time> {
        let is_held_up = match self.stage {
            Stage::Trying(_) | Stage::Marking(_) => self.refusal().is_some(),
            Stage::Stopping(_) => false,
            Stage::Deleting => self.failures.get(&pod).is_some_and(|it| it.refusal.is_some()),
        };
        self.victims.contains(&pod).then_some(if is_held_up { Time::LONG_AGO } else { self.due })
    }

    /// A victim that the server does not let go, and the server's words.
    pub fn refusal(&self) -> Option<(Uid, &Name)> {
        self.failures.iter().find_map(|(pod, failures)| Some((*pod, failures.refusal.as_ref()?)))
    }

    /// The pod is ending, by this eviction or without it. Returns whether an earlier deletion of it may have landed.
    pub fn strike_off(&mut self, pod: Uid) -> bool {
        if let Stage::Trying(left) | Stage::Marking(left) = &mut self.stage {
            left.remove(&pod);
        }
        self.victims.remove(&pod);
        self.binding.remove(&pod);
        self.failures.remove(&pod).is_some_and(|failures| failures.may_be_deleted)
    }
}
