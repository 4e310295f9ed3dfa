//! The fields of a Node.

use k8s_openapi::api::core::v1::{NodeSpec, NodeStatus};
use muster_translate::wire;
use serde_json::json;

use crate::Classes;

#[test]
fn every_field_of_a_node_is_in_exactly_one_class() {
    let node = json!({"spec": {}, "status": {}});
    Classes {
        at: "/spec",
        read: json!({"taints": [{"key": "a", "effect": "NoSchedule"}], "unschedulable": true}),
        // The preemption policy is about evictions for a pod that is resized, which Muster never makes.
        passed_over: "configSource externalID podCIDR podCIDRs podPreemptionPolicy providerID",
        unsupported: None,
    }
    .check::<NodeSpec, wire::Node>(&node);
    Classes {
        at: "/status",
        read: json!({"allocatable": {"cpu": "1"}, "declaredFeatures": ["A"]}),
        // Conditions show as taints, and attached volumes are counted from the pods.
        passed_over: "addresses capacity conditions config daemonEndpoints features images nodeInfo phase \
            runtimeHandlers volumesAttached volumesInUse",
        unsupported: None,
    }
    .check::<NodeStatus, wire::Node>(&node);
}
