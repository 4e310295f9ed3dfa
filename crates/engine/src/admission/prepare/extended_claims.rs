//! Makes a ResourceClaim for each member whose node serves its extended resources from devices.
//!
//! Invariant: a pod's status names such a claim before it is made, and until it is gone, so any leader finds it. No
//! pod is bound while its status names, or may yet come to name, a claim that is not the one for its node.

use std::collections::BTreeMap;
use std::time::Duration;

use super::step::{Context, Prepare, Readiness};
use super::{claim_writes, devices};
use crate::admission::slots;
use crate::group::{Group, World};
use crate::model::*;

/// The step fails if no pod has got its claim for this long.
const PATIENCE: Duration = Duration::from_secs(60);
const RETRY_AFTER: Duration = Duration::from_millis(500);
/// After this long, a write that had no answer can no longer land.
const LANDS_WITHIN: Duration = STEP_TIMEOUT.saturating_mul(2);

#[derive(Clone)]
struct ExtendedClaims {
    deadline: Time,
    /// The pods that are not ready, each with the claim that it is to have.
    open: BTreeMap<Uid, ExtendedClaim>,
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
    let mut open = BTreeMap::new();
    for uid in slots.pods() {
        let Some(entry) = world.catalog().pods.get(&uid) else { continue };
        let (ledger, pod, Some(id)) = (world.ledger(), &entry.pod, entry.charge) else { continue };
        let node = ledger.node_of(ledger.get(id)).filter(|node| !node.served.is_empty());
        let needs = node.map(|node| pod.template.shape.needs_on(node, ledger.devices().aliases()));
        let needs = needs.unwrap_or_default();
        if needs.is_empty() && pod.identity.extended_claim().is_none() {
            continue;
        }
        let claim = ExtendedClaim::new(pod.reference(), &pod.template.container_devices, &needs);
        if has_devices_for(pod, &claim, world) {
            let names =
                claim.requests.iter().flat_map(|it| std::iter::repeat_n(it.name.clone(), it.count as usize));
            world.ledger_mut().name_requests(id, names);
        }
        open.insert(uid, claim);
    }
    let step =
        ExtendedClaims { deadline: world.now() + PATIENCE, open, writes: BTreeMap::new(), refusal: None };
    (!step.open.is_empty()).then(|| Box::new(step) as _)
}

/// False if the node has come to serve the resources otherwise since the pod was placed.
fn has_devices_for(pod: &Pod, claim: &ExtendedClaim, world: &World) -> bool {
    let named = pod.identity.own_device_claims().chain(pod.identity.shared_device_claims()).count();
    let allotment =
        world.catalog().charge_of(pod.uid, world.ledger()).and_then(|it| it.allotments.get(named));
    let got = allotment.iter().flat_map(|it| &it.allocation.picks).map(|it| &it.class);
    !claim.requests.is_empty()
        && got.eq(claim.requests.iter().flat_map(|it| std::iter::repeat_n(&it.class, it.count as usize)))
}

impl ExtendedClaims {
    /// Requests the pod's next write. Returns whether it needs none.
    fn go_on(&mut self, pod: &Pod, claim: &ExtendedClaim, group: &Group, world: &mut World) -> bool {
        match pod.identity.extended_claim() {
            Some(key) if key.1 == claim.name => {
                if claim_writes::removable_claim(pod, world).is_some() {
                    return true;
                }
                let create = || ClaimChange::Create(Box::new(claim.clone()));
                claim_writes::write(group, key, world, |_, found| found.is_none().then(create));
            }
            _ => match claim_writes::removable_claim(pod, world) {
                Some(old) => claim_writes::remove(group, old, world),
                None => self.name(pod, claim, group, world),
            },
        }
        false
    }

    fn name(&mut self, pod: &Pod, claim: &ExtendedClaim, group: &Group, world: &mut World) {
        if world.steps().pending_for(&Target::Pod(pod.uid)).is_some() {
            return;
        }
        let now = world.now();
        let write = self.writes.entry(pod.uid).or_insert(StatusWrite {
            version: pod.version.clone(),
            next_try: now,
            may_show_until: now,
        });
        if write.version != pod.version {
            *write = StatusWrite { version: pod.version.clone(), next_try: now, may_show_until: now };
        }
        if write.next_try > now {
            return world.wake(group.id(), write.next_try);
        }
        let verb = Verb::NameClaim {
            pod: pod.reference(),
            version: pod.version.clone(),
            claim: Box::new(claim.clone()),
        };
        world.request(group.id(), verb, None);
    }
}

impl Prepare for ExtendedClaims {
    fn advance(&mut self, Context { group, world, .. }: &mut Context) -> Readiness {
        if self.refusal.is_some() {
            return Readiness::Failed(self.refusal.take());
        }
        for (uid, claim) in std::mem::take(&mut self.open) {
            let pod = world.catalog().pod(uid).filter(|pod| has_devices_for(pod, &claim, world));
            let Some(pod) = pod.cloned() else { return Readiness::Failed(None) };
            match self.go_on(&pod, &claim, group, world) {
                true => self.deadline = world.now() + PATIENCE,
                false => _ = self.open.insert(uid, claim),
            }
        }
        match self.open.keys().next() {
            None => Readiness::Ready,
            Some(_) if world.now() < self.deadline => Readiness::Pending,
            Some(pod) => {
                let words = "the ResourceClaim for its extended resources could not be made in time".into();
                Readiness::Failed(slots::refusal(*pod, words, world))
            }
        }
    }

    /// The claims stay for the next try. [`claim_writes::release_stray_devices`] removes them if the group is blocked.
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

    fn deadline(&self) -> Time {
        self.deadline
    }

    fn on_outcome(&mut self, verb: Verb, outcome: Outcome, context: &mut Context) {
        let now = context.world.now();
        match (verb, outcome) {
            (Verb::Claim(write), Outcome::Refused(words)) => {
                self.refusal = devices::refusal(&write.claim, &words, context).or(self.refusal.take())
            }
            (Verb::NameClaim { pod, .. }, Outcome::Refused(words)) => {
                self.refusal = slots::refusal(pod.uid, words, context.world)
            }
            (Verb::NameClaim { pod, .. }, outcome) => {
                let Some(write) = self.writes.get_mut(&pod.uid) else { return };
                match outcome {
                    Outcome::Throttled(pause) => write.next_try = now + pause,
                    Outcome::Done => {
                        (write.next_try, write.may_show_until) = (now + LANDS_WITHIN, now + PATIENCE)
                    }
                    _ => {
                        (write.next_try, write.may_show_until) =
                            (now + RETRY_AFTER, write.may_show_until.max(now + LANDS_WITHIN))
                    }
                }
            }
            _ => {}
        }
    }
}
