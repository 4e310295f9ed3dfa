//! The scheduling rules that Muster cannot check. A pod that needs one waits; none is ignored.

use k8s_openapi::api::core::v1::Toleration;

use crate::wire::PodSpec;

/// Kinds of volume that kube-scheduler's filters do not look at.
const FREE_VOLUMES: [&str; 20] = [
    "azureFile",
    "cephfs",
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "fc",
    "flexVolume",
    "flocker",
    "gitRepo",
    "glusterfs",
    "hostPath",
    "image",
    "nfs",
    "photonPersistentDisk",
    "projected",
    "quobyte",
    "scaleIO",
    "secret",
    "storageos",
];

/// The path of the first such field that the pod uses.
pub fn first_field(spec: &PodSpec) -> Option<String> {
    let field = spec.workload_ref.as_ref().map(|_| "spec.workloadRef".to_owned());
    field.or_else(|| in_tolerations(&spec.tolerations).map(|field| format!("spec.{field}"))).or_else(|| {
        let mut kinds = spec.volumes.iter().flat_map(|volume| volume.other_kinds.keys());
        let kind = kinds.find(|key| !FREE_VOLUMES.contains(&key.as_str()))?;
        Some(format!("spec.volumes[].{kind}"))
    })
}

/// The same for the field that a late role has too.
pub fn in_tolerations(tolerations: &[Toleration]) -> Option<&'static str> {
    let mut operators = tolerations.iter().filter_map(|toleration| toleration.operator.as_deref());
    let any = operators.any(|operator| !["", "Equal", "Exists", "Gt", "Lt"].contains(&operator));
    any.then_some("tolerations with an operator other than Equal, Exists, Gt or Lt")
}
