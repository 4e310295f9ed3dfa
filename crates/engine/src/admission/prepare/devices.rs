//! Allocates every member's ResourceClaims and reserves them for it, and gives back what a failed admission got.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::step::{Context, Prepare, Readiness};
use crate::admission::slots;
use crate::group::{Group, MemberState, World};
use crate::ledger::Allotment;
use crate::model::*;

const PATIENCE: Duration = Duration::from_secs(60);
/// Another group's write to a shared claim is waited for this long at a time.
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(10);

#[derive(Clone)]
struct Devices {
    deadline: Time,
    written: BTreeSet<ObjectKey>,
    refusal: Option<Blocker>,
}

pub fn begin(Context { slots, world, .. }: &mut Context) -> Option<Box<dyn Prepare>> {
    let has_claims = |pod| world.catalog().pod(pod).is_some_and(|pod| pod.identity.device_claims.is_some());
    let step = Devices { deadline: world.now() + PATIENCE, written: BTreeSet::new(), refusal: None };
    (!world.claim_book().is_empty() && slots.pods().any(has_claims)).then(|| Box::new(step) as _)
}

/// The claims that are not yet reserved for their pods, with the devices that they are to have.
type Lacking = BTreeMap<ObjectKey, (Shared<Allocation>, Vec<PodRef>)>;

/// `None` if some claim cannot get the devices that were chosen for it.
fn lacking(Context { slots, world, .. }: &Context) -> Option<Lacking> {
    let (devices, book, mut lacking) = (world.ledger().devices(), world.claim_book(), Lacking::new());
    for pod in slots.pods().filter_map(|uid| world.catalog().pod(uid)) {
        let mut allotments = world.catalog().charge_of(pod.uid, world.ledger())?.allotments.iter();
        for key in pod.identity.device_claims() {
            let (claim, Allotment { allocation, .. }) = (devices.claim(&key)?, allotments.next()?);
            let has_others = book.allocation(&key, claim).is_some_and(|it| it.picks != allocation.picks);
            if claim.trouble.is_some()
                || devices.is_contested(allocation)
                || book.releases(&key)
                || has_others
            {
                return None;
            }
            if !claim.consumers.contains(&pod.uid) {
                lacking.entry(key).or_insert((allocation.clone(), Vec::new())).1.push(pod.reference());
            }
        }
    }
    Some(lacking)
}

/// Whether every claim still has the devices that were chosen for it, and is reserved for its pods.
pub(super) fn are_reserved(context: &Context) -> bool {
    lacking(context).is_some_and(|it| it.is_empty())
}

impl Prepare for Devices {
    fn advance(&mut self, context: &mut Context) -> Readiness {
        let (None, Some(lacking)) = (&self.refusal, lacking(context)) else {
            return Readiness::Failed(self.refusal.take());
        };
        let Some((_, pods)) = lacking.values().next() else { return Readiness::Ready };
        if self.deadline <= context.world.now() {
            let words = "its device claims could not be written in time".into();
            return Readiness::Failed(slots::refusal(pods[0].uid, words, context.world));
        }
        for (key, (allocation, pods)) in lacking {
            self.written.insert(key.clone());
            write(context.group, key, context.world, |world, claim| {
                Some(match claim?.allocation {
                    None if !claim?.is_protected => ClaimChange::Protect,
                    None => ClaimChange::Reserve {
                        pods,
                        allocation: Some(with_configs(world, claim?, allocation)),
                    },
                    Some(_) => ClaimChange::Reserve { pods, allocation: None },
                })
            });
        }
        Readiness::Pending
    }

    /// What has been written stays for the next try, which may well use it. [`release_stray_devices`] gives it back
    /// if the group turns out to be blocked.
    fn undo(&mut self, Context { group, world, .. }: &mut Context) -> bool {
        std::mem::take(&mut self.written)
            .into_iter()
            .for_each(|key| world.recall_step(group.id(), &Target::DeviceClaim(key)));
        true
    }

    fn deadline(&self) -> Time {
        self.deadline
    }

    fn on_outcome(&mut self, verb: Verb, outcome: Outcome, context: &mut Context) {
        if let (Verb::Claim(write), Outcome::Refused(words)) = (verb, outcome) {
            self.refusal = refusal(&write.claim, &words, context).or(self.refusal.take());
        }
    }
}

/// The server's refusal of a write to the claim, as that of a pod which names it.
pub(super) fn refusal(
    claim: &ObjectKey,
    words: &str,
    Context { slots, world, .. }: &Context,
) -> Option<Blocker> {
    let names_it = |pod: &Uid| {
        world.catalog().pod(*pod).is_some_and(|it| it.identity.device_claims().any(|key| key == *claim))
    };
    slots::refusal(slots.pods().find(names_it)?, format!("ResourceClaim {}: {words}", claim.1).into(), world)
}

fn with_configs(world: &World, claim: &DeviceClaim, allocation: Shared<Allocation>) -> NewAllocation {
    let config = |pick: &Pick| {
        Some((pick.request.clone(), world.ledger().devices().class(&pick.class)?.config.clone()))
    };
    let mut class_configs: Vec<_> = allocation.picks.iter().filter_map(config).collect();
    class_configs.dedup();
    NewAllocation { allocation, claim_config: claim.config.clone(), class_configs }
}

/// Gives back what the claims of a blocked group's pods got in an admission that failed, or was cut short.
pub fn release_stray_devices(group: &Group, world: &mut World) {
    if world.claim_book().is_empty() || world.is_paused() {
        return;
    }
    let (mut strays, mut extended) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for pod in group.members().pods(MemberState::is_pending).filter_map(|uid| world.catalog().pod(uid)) {
        let is_reserved = |key: &ObjectKey| {
            world.ledger().devices().claim(key).is_some_and(|it| it.consumers.contains(&pod.uid))
        };
        let named = pod.identity.own_device_claims().chain(pod.identity.shared_device_claims());
        named.filter(is_reserved).for_each(|key| strays.entry(key).or_default().push(pod.uid));
        extended.extend(removable_claim(pod, world));
    }
    for (key, pods) in strays {
        write(group, key, world, |_, claim| Some(release(claim?, pods)));
    }
    extended.into_iter().for_each(|key| remove(group, key, world));
}

fn release(claim: &DeviceClaim, pods: Vec<Uid>) -> ClaimChange {
    ClaimChange::Release {
        deallocate: claim.is_protected && claim.consumers.iter().all(|it| pods.contains(it)),
        pods,
    }
}

/// The claim for the pod's extended resources, if it exists and is the pod's.
pub(super) fn removable_claim(pod: &Pod, world: &World) -> Option<ObjectKey> {
    let is_its_own = |key: &ObjectKey| {
        world.ledger().devices().claim(key).is_some_and(|it| it.controller == Some(pod.uid))
    };
    pod.identity.extended_claim().filter(is_its_own)
}

/// Requests the next of the writes that remove such a claim. One that other pods have joined is left to them.
pub(super) fn remove(group: &Group, key: ObjectKey, world: &mut World) {
    write(group, key, world, |_, claim| {
        let claim = claim?;
        let owner = Vec::from_iter(claim.controller);
        match claim {
            _ if claim.consumers.iter().any(|it| owner.contains(it)) => Some(release(claim, owner)),
            _ if !claim.consumers.is_empty() => None,
            DeviceClaim { allocation: Some(_), .. } => {
                Some(ClaimChange::Release { pods: owner, deallocate: true })
            }
            DeviceClaim { is_protected: true, .. } => Some(ClaimChange::Unprotect),
            DeviceClaim { trouble: Some(DeviceTrouble::Deleting), .. } => None,
            _ => Some(ClaimChange::Delete),
        }
    });
}

/// Requests the change, unless an earlier write is under way or has yet to show. Either way the group looks again.
pub(super) fn write(
    group: &Group,
    key: ObjectKey,
    world: &mut World,
    change: impl FnOnce(&World, Option<&DeviceClaim>) -> Option<ClaimChange>,
) {
    let is_under_way = world.steps().pending_for(&Target::DeviceClaim(key.clone())).is_some();
    let claim = world.ledger().devices().claim(&key);
    let look_again = match world.claim_book().rests_until(&key, world.now()) {
        _ if is_under_way => world.now() + LOOK_AGAIN_AFTER,
        Some(time) => time,
        None => {
            let Some(change) = change(world, claim) else { return };
            let version = claim.map(|it| it.version.clone()).unwrap_or_default();
            let write = ClaimWrite { version, change, claim: key };
            let shown_by = world.device_claims().note_requested(&write);
            world.request(group.id(), Verb::Claim(Box::new(write)), None);
            shown_by
        }
    };
    world.wake(group.id(), look_again);
}
