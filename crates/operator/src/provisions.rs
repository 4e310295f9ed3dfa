//! The writes that get a claim its volume, as Kubernetes' volume controller and provisioners expect them.

use muster_engine::{Provision, Source};
use muster_translate::{BOUND_BY_CONTROLLER, SELECTED_NODE};
use serde_json::json;

use crate::call::Call;

const CLAIMS: &str = "persistentvolumeclaims";
const VOLUMES: &str = "persistentvolumes";

pub fn provide(provision: &Provision, version: &str) -> Call {
    let (namespace, name) = &provision.claim;
    match &provision.source {
        Source::Node(node) => {
            let patch =
                json!({"metadata": {"resourceVersion": version, "annotations": {SELECTED_NODE: **node}}});
            Call::merge(CLAIMS, path(provision), patch)
        }
        Source::Volume(_) => {
            let claim = json!({
                "apiVersion": "v1",
                "kind": "PersistentVolumeClaim",
                "namespace": **namespace,
                "name": **name,
                "uid": *provision.claim_uid,
            });
            let metadata = json!({"resourceVersion": version, "annotations": {BOUND_BY_CONTROLLER: "yes"}});
            Call::merge(VOLUMES, path(provision), json!({"metadata": metadata, "spec": {"claimRef": claim}}))
        }
    }
}

/// The server refuses it unless what [`provide`] wrote still stands, and no volume has been bound by it.
pub fn withdraw(provision: &Provision) -> Call {
    let test = |path: &str, value: &str| json!({"op": "test", "path": path, "value": value});
    let remove = |path: &str| json!({"op": "remove", "path": path});
    let annotation = |key: &str| format!("/metadata/annotations/{}", key.replace('/', "~1"));
    let (resource, operations) = match &provision.source {
        Source::Node(node) => {
            let selected = annotation(SELECTED_NODE);
            (CLAIMS, json!([test("/status/phase", "Pending"), test(&selected, node), remove(&selected)]))
        }
        Source::Volume(_) => {
            let checks =
                [test("/status/phase", "Available"), test("/spec/claimRef/uid", &provision.claim_uid)];
            let removals = [remove("/spec/claimRef"), remove(&annotation(BOUND_BY_CONTROLLER))];
            (VOLUMES, json!([checks, removals].concat()))
        }
    };
    Call::json_patch(resource, path(provision), operations)
}

fn path(Provision { claim: (namespace, name), source, .. }: &Provision) -> String {
    match source {
        Source::Node(_) => format!("/api/v1/namespaces/{namespace}/{CLAIMS}/{name}"),
        Source::Volume(volume) => format!("/api/v1/{VOLUMES}/{volume}"),
    }
}
