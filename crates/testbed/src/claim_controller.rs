//! Kubernetes' ResourceClaim controller, which frees a claim's devices once its pods have ended.

use muster_engine::{DeviceFact, Fact, ObjectKey, Uid};

use crate::server::Server;

/// The controller's next write to the claim. It makes one change at a time, and the engine may see each.
pub fn next_write(server: &mut Server, key: &ObjectKey) -> Option<Fact> {
    let pods = &server.objects.pods;
    let has_ended = |uid: &Uid| pods.get(uid).is_none_or(|pod| pod.phase.has_ended());
    let mut claim = server.objects.device_claims.get(key)?.clone();
    if claim.consumers.iter().any(has_ended) {
        claim.consumers.retain(|uid| !has_ended(uid));
    } else if claim.consumers.is_empty() && claim.is_protected && claim.allocation.is_some() {
        (claim.allocation, claim.unready, claim.is_protected) = (None, None, false);
    } else if claim.controller.as_ref().is_some_and(has_ended) {
        return Some(DeviceFact::Claim(key.clone(), None).into());
    } else {
        return None;
    }
    claim.version = server.next_version();
    Some(DeviceFact::Claim(key.clone(), Some(claim)).into())
}
