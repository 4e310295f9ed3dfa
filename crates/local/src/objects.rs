//! Paths and manifests of the objects that a simulated cluster is made of.

use serde_json::{Value, json};

pub const GPU: &str = "nvidia.com/gpu";
pub const NODES: &str = "/api/v1/nodes";
pub const QUEUES: &str = "/apis/muster.dev/v1alpha1/queues";
/// In the namespace `default`.
pub const PODS: &str = "/api/v1/namespaces/default/pods";
/// In the namespace `default`.
pub const POD_GROUPS: &str = "/apis/muster.dev/v1alpha1/namespaces/default/podgroups";

/// A Ready node with ample CPU and memory.
pub fn node(name: &str, gpus: u32) -> Value {
    let room = json!({"cpu": "96", "memory": "768Gi", "pods": "110", GPU: gpus.to_string()});
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}},
        "status": {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]},
    })
}

pub fn pod_group(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "muster.dev/v1alpha1", "kind": "PodGroup", "metadata": {"name": name}, "spec": spec})
}

pub fn queue(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "muster.dev/v1alpha1", "kind": "Queue", "metadata": {"name": name}, "spec": spec})
}

/// A pod for Muster with no controller. An empty `group` makes it a lone pod.
pub fn pod(name: &str, group: &str, gpus: u32) -> Value {
    let labels = if group.is_empty() { json!({}) } else { json!({muster_api::keys::POD_GROUP: group}) };
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": labels},
        "spec": {
            "schedulerName": muster_api::keys::SCHEDULER_NAME,
            "restartPolicy": "Never",
            "containers": [{"name": "main", "image": "busybox", "resources": {"limits": {GPU: gpus.to_string()}}}],
        },
    })
}

/// Gives the pod a controller that does not exist, which only the garbage collector would notice.
pub fn owned(mut pod: Value, job: &str, uid: &str) -> Value {
    pod["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "batch/v1", "kind": "Job", "name": job, "uid": uid, "controller": true}]);
    pod
}
