//! The scheduling rules that Muster cannot check. A pod that needs one waits; none is ignored.

use k8s_openapi::api::core::v1::{Affinity, Toleration};

use crate::constraints;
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
    let sidecars = spec.init_containers.iter().filter(|container| container.is_sidecar());
    let mut ports = spec.containers.iter().chain(sidecars).flat_map(|container| &container.ports);
    let uses = [
        (
            spec.topology_spread_constraints
                .iter()
                .any(|spread| spread.when_unsatisfiable != "ScheduleAnyway"),
            "spec.topologySpreadConstraints with DoNotSchedule",
        ),
        (ports.any(|port| port.host_port > 0), "a hostPort"),
        (!spec.resource_claims.is_empty(), "spec.resourceClaims"),
        (spec.scheduling_group.is_some(), "spec.schedulingGroup"),
        (spec.workload_ref.is_some(), "spec.workloadRef"),
    ];
    let field = uses.into_iter().find_map(|(used, field)| used.then(|| field.to_owned()));
    field
        .or_else(|| {
            in_constraints(spec.affinity.as_deref(), &spec.tolerations).map(|field| format!("spec.{field}"))
        })
        .or_else(|| {
            let mut kinds = spec.volumes.iter().flat_map(|volume| volume.keys());
            let kind = kinds.find(|key| *key != "name" && !FREE_VOLUMES.contains(&key.as_str()))?;
            Some(format!("spec.volumes[].{kind}"))
        })
}

/// The same for the fields that a late role has too.
pub fn in_constraints(affinity: Option<&Affinity>, tolerations: &[Toleration]) -> Option<&'static str> {
    let attracted = affinity
        .and_then(|affinity| {
            affinity.pod_affinity.as_ref()?.required_during_scheduling_ignored_during_execution.as_ref()
        })
        .is_some_and(|terms| !terms.is_empty());
    let mut operators = tolerations.iter().filter_map(|toleration| toleration.operator.as_deref());
    let uses = [
        (attracted, "affinity.podAffinity with a required term"),
        (
            !constraints::required_anti_affinity(affinity).is_empty(),
            "affinity.podAntiAffinity with a required term",
        ),
        (
            operators.any(|operator| !["", "Equal", "Exists"].contains(&operator)),
            "tolerations with an operator other than Equal or Exists",
        ),
    ];
    uses.into_iter().find_map(|(used, field)| used.then_some(field))
}
