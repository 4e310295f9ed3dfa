//! The claims that have failed to get a volume. Their pods sit out a pause, and their groups go on without them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::model::{ClaimTrouble, Name, ObjectKey, Time};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// After a volume that never came, the room is left to others for as long as it was kept, doubling up to this.
const LONGEST_PAUSE_WHEN_OVERDUE: Duration = Duration::from_secs(3600);
const MAX_SHUNNED: usize = 256;

#[derive(Clone, Default)]
struct VolumeBackoff {
    count: u32,
    pause: Option<(Time, ClaimTrouble)>,
    shunned: Vec<Name>,
}

#[derive(Clone, Default)]
pub struct VolumeBackoffs {
    claims: BTreeMap<ObjectKey, VolumeBackoff>,
    ends: BTreeSet<(Time, ObjectKey)>,
}

impl VolumeBackoffs {
    pub fn record(&mut self, claim: &ObjectKey, trouble: ClaimTrouble, node: Option<Name>, now: Time) {
        self.end_pause(claim);
        let backoff = self.claims.entry(claim.clone()).or_default();
        let (first, longest) = match trouble {
            ClaimTrouble::Overdue(kept_for) => (kept_for, LONGEST_PAUSE_WHEN_OVERDUE),
            _ => (FIRST_PAUSE, LONGEST_PAUSE),
        };
        let until = now + (first * (1 << backoff.count.min(6))).min(longest);
        (backoff.count, backoff.pause) = (backoff.count.saturating_add(1), Some((until, trouble)));
        // Once every node has been tried, they are all tried again.
        if backoff.shunned.len() >= MAX_SHUNNED
            || node.as_ref().is_some_and(|node| backoff.shunned.contains(node))
        {
            backoff.shunned.clear();
        }
        backoff.shunned.extend(node);
        self.ends.insert((until, claim.clone()));
    }

    /// Why the claim sits out a pause.
    pub fn trouble(&self, claim: &ObjectKey) -> Option<&ClaimTrouble> {
        self.claims.get(claim)?.pause.as_ref().map(|(_, trouble)| trouble)
    }

    pub fn is_empty(&self) -> bool {
        self.claims.is_empty()
    }

    pub fn has_failed(&self, claim: &ObjectKey) -> bool {
        self.claims.contains_key(claim)
    }

    /// The nodes on which it has failed.
    pub fn shunned(&self, claim: &ObjectKey) -> &[Name] {
        self.claims.get(claim).map_or(&[], |backoff| &backoff.shunned)
    }

    pub fn deadline(&self) -> Option<Time> {
        self.ends.first().map(|(time, _)| *time)
    }

    /// The claims that sit out a pause, the one that ends first first.
    pub fn paused(&self) -> impl Iterator<Item = &(Time, ObjectKey)> {
        self.ends.iter()
    }

    pub fn end_pause(&mut self, claim: &ObjectKey) {
        if let Some((until, _)) = self.claims.get_mut(claim).and_then(|backoff| backoff.pause.take()) {
            self.ends.remove(&(until, claim.clone()));
        }
    }

    pub(super) fn forget(&mut self, claim: &ObjectKey) {
        self.end_pause(claim);
        self.claims.remove(claim);
    }
}
