//! Manifests of storage objects, with the statuses that their controllers would write.

use super::requests::gibibytes;
use crate::harness::*;

/// Drivers of which a node can attach only a few volumes.
pub const LIMITED_DRIVERS: [&str; 2] = ["limited.example.com", "scarce.example.com"];
/// The one driver that publishes its capacity.
pub const MEASURED_DRIVER: &str = "measured.example.com";
pub const PLAIN_DRIVER: &str = "plain.example.com";
pub const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";

pub fn class(name: &str, provisioner: &str) -> Value {
    json!({
        "kind": "StorageClass",
        "metadata": {"name": name},
        "provisioner": provisioner,
        "volumeBindingMode": "WaitForFirstConsumer",
    })
}

pub fn available_volume(name: &str, class: &str, driver: &str, size: u32) -> Value {
    json!({
        "kind": "PersistentVolume",
        "metadata": {"name": name},
        "spec": {
            "storageClassName": class,
            "accessModes": ["ReadWriteOnce"],
            "capacity": {"storage": gibibytes(size)},
            "csi": {"driver": driver, "volumeHandle": name},
        },
        "status": {"phase": "Available"},
    })
}

pub fn unbound_claim(namespace: &str, name: &str, class: &str, size: u32) -> Value {
    json!({
        "kind": "PersistentVolumeClaim",
        "metadata": {"namespace": namespace, "name": name},
        "spec": {
            "storageClassName": class,
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": gibibytes(size)}},
        },
    })
}

/// A claim and its volume, which have the same name.
pub fn bound(namespace: &str, name: &str, driver: &str, mode: &str) -> [Value; 2] {
    let claim = json!({
        "metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
        "spec": {"volumeName": name, "accessModes": [mode]},
        "status": {"phase": "Bound"},
    });
    let volume = json!({
        "spec": {"claimRef": {"namespace": namespace, "name": name}, "accessModes": [mode]},
        "status": {"phase": "Bound"},
    });
    [with(unbound_claim(namespace, name, "", 1), claim), with(available_volume(name, "", driver, 1), volume)]
}

pub fn attachment(volume: &str, driver: &str, node: &str) -> Value {
    json!({
        "kind": "VolumeAttachment",
        "metadata": {"name": format!("{volume}-{node}")},
        "spec": {"attacher": driver, "nodeName": node, "source": {"persistentVolumeName": volume}},
    })
}

/// The entry in a pod's `volumes`.
pub fn mount(claim: &str) -> Value {
    json!({"name": claim, "persistentVolumeClaim": {"claimName": claim}})
}
