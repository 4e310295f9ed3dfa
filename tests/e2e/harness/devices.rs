//! The objects of Dynamic Resource Allocation.

use super::*;

pub fn device_object(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "resource.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// Selectors, all of which a device must meet.
pub fn cel(expressions: &[&str]) -> Value {
    expressions.iter().map(|expression| json!({"cel": {"expression": expression}})).collect()
}

/// A pool of one slice. `reach` has the field that says which nodes can use it.
pub fn resource_slice(name: &str, driver: &str, reach: Value, devices: Vec<Value>) -> Value {
    let pool = json!({"name": name, "generation": 1, "resourceSliceCount": 1});
    device_object(
        "ResourceSlice",
        name,
        with(reach, json!({"driver": driver, "pool": pool, "devices": devices})),
    )
}
