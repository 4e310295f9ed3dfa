//! The claim for a pod's extended resources, and the pod's status that names it, as the kubelet expects them.

use muster_engine::{ExtendedClaim, ExtendedRequest};
use serde_json::{Value, json};

use crate::convert::devices::FINALIZER;
use crate::convert::pod::uid_text;
use crate::keys::EXTENDED_CLAIM;

/// The annotation also keeps a ResourceQuota from counting the devices beside the pod's requests.
pub(super) fn object(ExtendedClaim { pod, name, requests }: &ExtendedClaim) -> Value {
    let request = |ExtendedRequest { name, class, count, .. }: &ExtendedRequest| json!({"name": **name, "exactly": {"deviceClassName": **class, "allocationMode": "ExactCount", "count": count}});
    let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": *pod.name, "uid": uid_text(pod.uid), "controller": true});
    json!({
        "apiVersion": "resource.k8s.io/v1",
        "kind": "ResourceClaim",
        "metadata": {"name": **name, "annotations": {EXTENDED_CLAIM: "true"}, "ownerReferences": [owner], "finalizers": [FINALIZER]},
        "spec": {"devices": {"requests": Value::from_iter(requests.iter().map(request))}},
    })
}

/// The value of `status.extendedResourceClaimStatus`.
pub fn extended_claim_status(claim: &ExtendedClaim) -> Value {
    let mappings = claim.requests.iter().flat_map(|request| {
        request.containers.iter().map(|container| {
            json!({"containerName": **container, "resourceName": request.resource.name(), "requestName": *request.name})
        })
    });
    json!({"resourceClaimName": *claim.name, "requestMappings": Value::from_iter(mappings)})
}
