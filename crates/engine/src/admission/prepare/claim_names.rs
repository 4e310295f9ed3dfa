//! Names each member's claim for its extended resources in the pod's status, where the kubelet looks for it.
//!
//! Nobody can clear that status, and it keeps the pod off device plugins, so this step comes last.
//!
//! Invariant: the step does not end, nor is it undone, while one of its writes may yet land.

use std::collections::BTreeMap;
use std::time::Duration;

use super::extended_claims;
use super::step::{Context, Prepare, Readiness};
use crate::admission::slots;
use crate::group::{Group, World};
use crate::model::*;

/// The step fails if no status has been written for this long.
const PATIENCE: Duration = Duration::from_secs(60);
const RETRY_AFTER: Duration = Duration::from_millis(500);
/// After this long, a write that had no answer can no longer land.
const LANDS_WITHIN: Duration = STEP_TIMEOUT.saturating_mul(2);

#[derive(Clone)]
struct ClaimNames {
    deadline: Time,
    /// The claims that their pods do not name yet.
    open: Vec<ExtendedClaim>,
    writes: BTreeMap<Uid, StatusWrite>,
    refusal: Option<Blocker>,
}

/// The writes to one version of a pod's status.
#[derive(Clone)]
struct StatusWrite {
    version: Name,
    next_try: Time,
    /// Until then the watch may show that one of them has landed.
    may_show_until: Time,
}

pub fn begin(Context { slots, world, .. }: &mut Context) -> Option<Box<dyn Prepare>> {
    if world.claim_book().is_empty() {
        return None;
    }
    let pods = slots.pods().filter_map(|uid| world.catalog().pod(uid));
    let open = Vec::from_iter(pods.filter_map(|pod| extended_claims::wanted(pod, world)));
    let step = ClaimNames { deadline: world.now() + PATIENCE, open, writes: BTreeMap::new(), refusal: None };
    (!step.open.is_empty()).then(|| Box::new(step) as _)
}

/// The claim's pod, if the claim is still reserved for it.
fn pod_of<'a>(claim: &ExtendedClaim, world: &'a World) -> Option<&'a Pod> {
    let consumers = &world.ledger().devices().claim(&claim.key())?.consumers;
    world.catalog().pod(claim.pod.uid).filter(|pod| consumers.contains(&pod.uid))
}

impl ClaimNames {
    fn name(&mut self, claim: &ExtendedClaim, version: Name, group: &Group, world: &mut World) {
        if world.steps().pending_for(&Target::Pod(claim.pod.uid)).is_some() {
            return;
        }
        let now = world.now();
        let first = || StatusWrite { version: version.clone(), next_try: now, may_show_until: now };
        let write = self.writes.entry(claim.pod.uid).or_insert_with(first);
        if write.version != version {
            *write = first();
        }
        if write.next_try > now {
            return world.wake(group.id(), write.next_try);
        }
        let verb = Verb::NameClaim { pod: claim.pod.clone(), version, claim: Box::new(claim.clone()) };
        world.request(group.id(), verb, None);
    }
}

impl Prepare for ClaimNames {
    fn advance(&mut self, Context { group, world, .. }: &mut Context) -> Readiness {
        if self.refusal.is_some() {
            return Readiness::Failed(self.refusal.take());
        }
        for claim in std::mem::take(&mut self.open) {
            let Some(pod) = pod_of(&claim, world) else { return Readiness::Failed(None) };
            if pod.identity.named_claim() == Some(&claim.name) {
                self.deadline = world.now() + PATIENCE;
            } else {
                self.name(&claim, pod.version.clone(), group, world);
                self.open.push(claim);
            }
        }
        match self.open.first() {
            None => Readiness::Ready,
            Some(_) if world.now() < self.deadline => Readiness::Pending,
            Some(claim) => {
                let words = "its status could not be made to name its ResourceClaim in time".into();
                Readiness::Failed(slots::refusal(claim.pod.uid, words, world))
            }
        }
    }

    fn undo(&mut self, Context { group, world, .. }: &mut Context) -> bool {
        self.writes.retain(|uid, write| {
            world.recall_step(group.id(), &Target::Pod(*uid));
            let is_under_way = world.steps().pending_for(&Target::Pod(*uid)).is_some();
            let is_unchanged = world.catalog().pod(*uid).is_some_and(|pod| pod.version == write.version);
            is_under_way || (is_unchanged && world.now() < write.may_show_until)
        });
        if !self.writes.is_empty() {
            world.wake(group.id(), world.now() + RETRY_AFTER);
        }
        self.writes.is_empty()
    }

    fn can_be_undone(&self) -> bool {
        false
    }

    fn deadline(&self) -> Time {
        self.deadline
    }

    fn on_outcome(&mut self, verb: Verb, outcome: Outcome, Context { world, .. }: &mut Context) {
        let (Verb::NameClaim { pod, .. }, now) = (verb, world.now()) else { return };
        let Some(write) = self.writes.get_mut(&pod.uid) else { return };
        match outcome {
            Outcome::Refused(words) => self.refusal = slots::refusal(pod.uid, words, world),
            Outcome::Throttled(pause) => write.next_try = now + pause,
            Outcome::Done => (write.next_try, write.may_show_until) = (now + LANDS_WITHIN, now + PATIENCE),
            _ => {
                write.next_try = now + RETRY_AFTER;
                write.may_show_until = write.may_show_until.max(now + LANDS_WITHIN);
            }
        }
    }
}
