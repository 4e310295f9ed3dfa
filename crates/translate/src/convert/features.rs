//! The features that a node must declare to run a pod. A kubelet that lacks one fails the pod.

use muster_engine::Name;

use crate::wire::PodSpec;

pub fn needed_by(spec: &PodSpec) -> Vec<Name> {
    let containers = || spec.containers.iter().chain(&spec.init_containers);
    let restarts_all = containers()
        .flat_map(|it| &it.restart_policy_rules)
        .any(|rule| rule.action == "RestartAllContainers");
    let has_mount_options =
        containers().flat_map(|it| &it.volume_mounts).any(|mount| !mount.bind_mount_options.is_empty());
    let all = [
        ("RestartAllContainersOnContainerExits", restarts_all),
        ("UserNamespacesHostNetworkSupport", spec.host_network && spec.host_users == Some(false)),
        ("VolumeBindMountOptions", has_mount_options),
    ];
    all.into_iter().filter(|(_, is_needed)| *is_needed).map(|(feature, _)| feature.into()).collect()
}
