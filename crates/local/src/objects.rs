//! Paths and manifests of the objects that a simulated cluster is made of.

use serde_json::{Value, json};

pub const GPU: &str = "nvidia.com/gpu";
/// NVIDIA's DRA driver, and its class of whole GPUs.
pub const GPU_DRIVER: &str = "gpu.nvidia.com";
pub const DEVICE_API: &str = "/apis/resource.k8s.io/v1";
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

/// The DeviceClass that serves [`GPU`], as NVIDIA's DRA driver installs it.
pub fn gpu_class() -> Value {
    let test = format!("device.driver == '{GPU_DRIVER}' && device.attributes['{GPU_DRIVER}'].type == 'gpu'");
    json!({
        "apiVersion": "resource.k8s.io/v1",
        "kind": "DeviceClass",
        "metadata": {"name": GPU_DRIVER},
        "spec": {"selectors": [{"cel": {"expression": test}}], "extendedResourceName": GPU},
    })
}

/// A node's pool of devices of that class.
pub fn gpu_slice(node: &str, gpus: u32) -> Value {
    let device = |n| json!({"name": format!("gpu-{n}"), "attributes": {"type": {"string": "gpu"}}});
    json!({
        "apiVersion": "resource.k8s.io/v1",
        "kind": "ResourceSlice",
        "metadata": {"name": node},
        "spec": {
            "driver": GPU_DRIVER,
            "nodeName": node,
            "pool": {"name": node, "generation": 1, "resourceSliceCount": 1},
            "devices": Value::from_iter((0..gpus).map(device)),
        },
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

/// Gives the pod a controller that does not exist. Muster does not read its kind, and so does not wait to see it.
pub fn owned(mut pod: Value, job: &str, uid: &str) -> Value {
    pod["metadata"]["ownerReferences"] = json!([{"apiVersion": "example.com/v1", "kind": "Trainer", "name": job, "uid": uid, "controller": true}]);
    pod
}
