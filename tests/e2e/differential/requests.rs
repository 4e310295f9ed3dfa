//! Random containers, with what they take of a node. Amounts are coarse, so that exact fits are common.
//!
//! Wherever memory is declared, as much of [`MIRROR`] is too. Only memory is then resized, so a pod that
//! asks for the mirror instead sees the cluster as if there had been no resize.

use super::dice::Dice;
use super::scene::{Offers, push};
use crate::harness::*;

pub const MIRROR: &str = "ephemeral-storage";

pub fn gibibytes(count: u32) -> Value {
    format!("{count}Gi").into()
}

pub fn container(name: &str) -> Value {
    json!({"name": name, "image": "busybox"})
}

pub fn allocatable(dice: &Dice) -> Value {
    let memory = gibibytes(dice.roll(8..=12));
    let mut room = json!({"cpu": dice.roll(4..=10), "memory": memory, MIRROR: memory, "pods": 110});
    if !dice.one_in(3) {
        room[GPU] = dice.roll(0..=4).into();
    }
    room
}

/// Gives the pod its containers. Each asks for at most `size` CPUs and gibibytes.
pub fn add_containers(dice: &Dice, spec: &mut Value, size: u32) {
    let mut halves_of_cpu = 0;
    let mut sized = |name: &str, size: u32| {
        let mut resources = json!({"requests": {}});
        if !dice.one_in(4) {
            let halves = dice.roll(0..=size * 2);
            halves_of_cpu += halves;
            resources["requests"]["cpu"] = format!("{}m", halves * 500).into();
        }
        if !dice.one_in(4) {
            resources["requests"]["memory"] = gibibytes(dice.roll(0..=size));
            resources["requests"][MIRROR] = resources["requests"]["memory"].clone();
        }
        if dice.one_in(8) {
            resources["limits"] = json!({GPU: dice.roll(0..=size.min(2))});
            resources["requests"][GPU] = resources["limits"][GPU].clone();
        }
        with(container(name), json!({"resources": resources}))
    };
    spec["containers"] = (0..dice.roll(1..=2)).map(|n| sized(&format!("main-{n}"), size)).collect();
    let init = |n| match dice.one_in(2) {
        true => with(sized(&format!("sidecar-{n}"), size), json!({"restartPolicy": "Always"})),
        false => sized(&format!("init-{n}"), size * 2),
    };
    spec["initContainers"] = (0..dice.pick(&[0, 0, 1, 2, 3])).map(init).collect();
    if dice.one_in(5) {
        spec["overhead"] = json!({"cpu": "500m", "memory": "1Gi", MIRROR: "1Gi"});
    }
    if dice.one_in(6) {
        // The server refuses less than the containers ask for.
        let cpu = format!("{}m", (halves_of_cpu + dice.roll(1..=2)) * 500);
        spec["resources"] = json!({"requests": {"cpu": cpu}});
    }
}

/// Puts the pod in the middle of a resize: its kubelet has granted and applied other amounts than it asks for.
pub fn add_resize(dice: &Dice, pod: &mut Value) {
    let status_of = |container: &Value| {
        let resized = || {
            let sizes = json!({"cpu": dice.pick(&["500m", "1"]), "memory": gibibytes(dice.roll(0..=3))});
            with(container["resources"]["requests"].clone(), sizes)
        };
        let mut status = json!({"name": container["name"], "allocatedResources": resized()});
        if !dice.one_in(8) {
            status["resources"] = json!({"requests": resized()});
        }
        status
    };
    for (containers, statuses) in
        [("containers", "containerStatuses"), ("initContainers", "initContainerStatuses")]
    {
        pod["status"][statuses] =
            pod["spec"][containers].as_array().into_iter().flatten().map(status_of).collect();
    }
    if let Some(reason) = dice.pick(&[None, Some("Deferred"), Some("Infeasible"), Some("Infeasible")]) {
        pod["status"]["conditions"] =
            json!([{"type": "PodResizePending", "status": "True", "reason": reason}]);
    }
}

/// Opens a port on one container. That of a plain init container is closed again before the pod runs.
pub fn add_port(dice: &Dice, offers: Offers, spec: &mut Value, port: u32) {
    let mut entry = json!({
        "containerPort": port,
        "hostPort": port,
        "protocol": dice.pick(&["TCP", "TCP", "TCP", "UDP"]),
        "hostIP": dice.pick(&["", "", "0.0.0.0", "192.0.2.1", "192.0.2.2"]),
    });
    if dice.one_in(6) {
        // On the host's network, the server fills it in again.
        entry["hostPort"].take();
        spec["hostNetwork"] = (!dice.one_in(3)).into();
    }
    let mut holder = with(container(&format!("port-{port}")), json!({"ports": [entry]}));
    let list = dice.pick(&["containers", "containers", "initContainers"]);
    if list == "initContainers" && !dice.one_in(3) && offers.sidecar_ports {
        holder["restartPolicy"] = "Always".into();
    }
    push(&mut spec[list], holder);
}
