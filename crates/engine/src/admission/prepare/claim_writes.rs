//! Writes to ResourceClaims one at a time, and gives back what a failed admission got.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::admission::slots;
use crate::group::{Group, MemberState, World};
use crate::model::*;

/// Another group's write to a shared claim is waited for this long at a time.
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(10);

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
        extended.extend(world.ledger().devices().extended_claims(pod).cloned());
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

/// Requests the next of the writes that remove a claim for extended resources.
pub(super) fn remove(group: &Group, key: ObjectKey, world: &mut World) {
    write(group, key, world, |_, claim| {
        let claim = claim?;
        let owner = Vec::from_iter(claim.controller);
        match claim {
            _ if !claim.consumers.is_empty() => Some(release(claim, owner)),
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

/// The server's refusal of a write to one of the pod's claims.
pub(super) fn refusal(pod: Uid, claim: &ObjectKey, words: &str, world: &World) -> Option<Blocker> {
    slots::refusal(pod, format!("ResourceClaim {}: {words}", claim.1).into(), world)
}
