//! Makes a ResourceClaim for each member whose node serves its extended resources from devices.
//!
//! Invariant: such a claim has its pod as owner, so any leader finds it. The step ends when each pod has the claim for its
//! node, and no other.

use std::collections::BTreeMap;
use std::time::Duration;

use super::claim_writes;
use super::step::{Context, Prepare, Readiness};
use crate::admission::slots;
use crate::group::{Group, World};
use crate::model::*;

/// The step fails if no pod has got its claim for this long.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone)]
struct ExtendedClaims {
    deadline: Time,
    /// The pods that are not ready, each with the claim that it is to have.
    open: BTreeMap<Uid, Option<ExtendedClaim>>,
    refusal: Option<Blocker>,
}

pub fn begin(Context { slots, world, .. }: &mut Context) -> Option<Box<dyn Prepare>> {
    let mut open = BTreeMap::new();
    for uid in slots.pods() {
        let Some(entry) = world.catalog().pods.get(&uid) else { continue };
        let (pod, Some(charge)) = (&entry.pod, entry.charge) else { continue };
        let claim = wanted(pod, world);
        if claim.is_none() && pod.identity.extended_claim().is_none() {
            continue;
        }
        if let Some(claim) = claim.as_ref().filter(|claim| is_placed_for(pod, Some(claim), world)) {
            world.ledger_mut().name_requests(charge, claim.per_device().map(|it| it.name.clone()));
        }
        open.insert(uid, claim);
    }
    let step = ExtendedClaims { deadline: world.now() + PATIENCE, open, refusal: None };
    (!step.open.is_empty()).then(|| Box::new(step) as _)
}

/// The claim that the pod needs on the node that it has been given.
pub(super) fn wanted(pod: &Pod, world: &World) -> Option<ExtendedClaim> {
    let node = world.ledger().node_of(world.catalog().charge_of(pod.uid, world.ledger())?)?;
    let needs = (!node.served.is_empty()).then(|| pod.template.shape.needs_on(node))?;
    let mut claim = ExtendedClaim::new(pod.reference(), &pod.template.container_devices, &needs)?;
    // A claim that has been edited, or that other pods have joined, keeps its name.
    if taken_name(&claim, world).is_some() {
        claim.name = format!("{}-2", claim.name).into();
    }
    Some(claim)
}

/// False if the node has come to serve the resources otherwise since the pod was placed, or a late write has tied the pod
/// to DRA.
fn is_placed_for(pod: &Pod, claim: Option<&ExtendedClaim>, world: &World) -> bool {
    let Some(claim) = claim else { return pod.identity.named_claim().is_none() };
    let others = pod.identity.own_device_claims().chain(pod.identity.shared_device_claims()).count();
    let allotment =
        world.catalog().charge_of(pod.uid, world.ledger()).and_then(|it| it.allotments.get(others));
    let got = allotment.iter().flat_map(|it| &it.allocation.picks).map(|it| &it.class);
    got.eq(claim.per_device().map(|it| &it.class))
}

/// The blocker, if a claim that is not the pod's has the name.
fn taken_name(claim: &ExtendedClaim, world: &World) -> Option<Blocker> {
    world.ledger().devices().claim(&claim.key()).filter(|it| it.extended_for() != Some(claim.pod.uid))?;
    let (pod, claim) = (claim.pod.name.clone(), claim.name.clone());
    Some(Blocker::DeviceClaim { pod, claim, trouble: DeviceTrouble::NotOwned })
}

/// Requests the pod's next writes. Returns whether it needs none.
fn go_on(uid: Uid, claim: Option<&ExtendedClaim>, group: &Group, world: &mut World) -> bool {
    let (key, pod) = (claim.map(ExtendedClaim::key), world.catalog().pod(uid));
    let owned = pod.into_iter().flat_map(|pod| world.ledger().devices().extended_claims(pod)).cloned();
    let (made, strays): (Vec<_>, Vec<_>) = owned.partition(|it| Some(it) == key.as_ref());
    if !strays.is_empty() {
        strays.into_iter().for_each(|stray| claim_writes::remove(group, stray, world));
        return false;
    }
    let Some((claim, key)) = claim.zip(key).filter(|_| made.is_empty()) else { return true };
    let create = || ClaimChange::Create(Box::new(claim.clone()));
    claim_writes::write(group, key, world, |_, found| found.is_none().then(create));
    false
}

impl Prepare for ExtendedClaims {
    fn advance(&mut self, Context { group, world, .. }: &mut Context) -> Readiness {
        let is_placed = |(uid, claim): (&Uid, &Option<_>)| {
            world.catalog().pod(*uid).is_some_and(|pod| is_placed_for(pod, claim.as_ref(), world))
        };
        let mut claims = self.open.values().flatten();
        let refusal = self.refusal.take().or_else(|| claims.find_map(|it| taken_name(it, world)));
        if refusal.is_some() || !self.open.iter().all(is_placed) {
            return Readiness::Failed(refusal);
        }
        let before = self.open.len();
        self.open.retain(|uid, claim| !go_on(*uid, claim.as_ref(), group, world));
        if self.open.len() < before {
            self.deadline = world.now() + PATIENCE;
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
        for key in std::mem::take(&mut self.open).values().flatten().map(ExtendedClaim::key) {
            world.device_claims().note_unwanted(&key);
            world.recall_step(group.id(), &Target::DeviceClaim(key));
        }
        true
    }

    fn deadline(&self) -> Time {
        self.deadline
    }

    fn on_outcome(&mut self, verb: Verb, outcome: Outcome, Context { world, .. }: &mut Context) {
        let (Verb::Claim(write), Outcome::Refused(words)) = (verb, outcome) else { return };
        let pod = match &write.change {
            ClaimChange::Create(claim) => Some(claim.pod.uid),
            _ => world.ledger().devices().claim(&write.claim).and_then(DeviceClaim::extended_for),
        };
        if let Some(pod) = pod.filter(|pod| self.open.contains_key(pod)) {
            self.refusal = claim_writes::refusal(pod, &write.claim, &words, world);
        }
    }
}
