//! What keeps a pod's claims from being used on any node.

use crate::ledger::Storage;
use crate::model::{ClaimState, ClaimTrouble, Identity, Mount, Name};

/// The first claim in trouble.
pub fn check(storage: &Storage, pod: &Identity) -> Result<(), (Name, ClaimTrouble)> {
    pod.mounts
        .iter()
        .try_for_each(|mount| check_one(storage, pod, mount).map_err(|why| (mount.claim.clone(), why)))
}

fn check_one(storage: &Storage, pod: &Identity, mount: &Mount) -> Result<(), ClaimTrouble> {
    let key = (pod.namespace.clone(), mount.claim.clone());
    let claim = storage.claim(&key).ok_or(ClaimTrouble::Missing)?;
    match &claim.state {
        _ if mount.owner.is_some() && mount.owner != claim.controller => Err(ClaimTrouble::NotOwned),
        ClaimState::Lost => Err(ClaimTrouble::Lost),
        ClaimState::Deleting => Err(ClaimTrouble::Deleting),
        ClaimState::Invalid(problem) => Err(ClaimTrouble::Invalid(problem.clone())),
        ClaimState::Binding => Err(ClaimTrouble::Unbound),
        ClaimState::Bound(volume) => {
            storage.volume(volume).map(drop).ok_or_else(|| ClaimTrouble::NoVolume(volume.clone()))
        }
        ClaimState::Unbound => match storage.class_of(claim) {
            Some(class) if class.waits_for_consumer => {
                storage.backoffs.trouble(&key).cloned().map_or(Ok(()), Err)
            }
            None if !claim.asks.class.is_empty() => Err(ClaimTrouble::NoClass(claim.asks.class.clone())),
            _ => Err(ClaimTrouble::Unbound),
        },
    }
}
