//! The rules that Kubernetes 1.37 has and 1.34 lacks: what a scene needs for each, and how a probe comes under it.

use super::dice::Dice;
use super::probe::Draft;
use super::requests::{self, MIRROR, gibibytes};
use super::scene::{plain_pod, push};
use super::{selectors, storage};
use crate::harness::*;

/// For the API server and kube-scheduler alike.
pub const GATES: &str = "--feature-gates=TaintTolerationComparisonOperators=true";

const FEATURE: &str = "RestartAllContainersOnContainerExits";
/// Only this taint has numbers for values. Every plain pod tolerates it.
pub const GRADE: &str = "example.com/grade";
/// A pod needs the first on its node, and not the second.
const DRIVERS: [&str; 2] = ["required.example.com", "optional.example.com"];

/// Adds to the nodes that are among the objects already.
pub fn add_all(objects: &mut Vec<Value>, dice: &Dice) {
    let mut residents = Vec::new();
    for object in objects.iter_mut().filter(|it| name_of(it).starts_with('n')) {
        if object["kind"] == "Node" {
            object["status"]["declaredFeatures"] = json!(dice.some_of(0..=1, &[FEATURE]));
            let value = dice.pick(&["0", "1", "2", "3", "10", "02", "x"]);
            push(
                &mut object["spec"]["taints"],
                json!({"key": GRADE, "value": value, "effect": "NoSchedule"}),
            );
            residents.extend(dice.one_in(2).then(|| resized_as_a_whole(name_of(object), dice)));
        } else if object["kind"] == "CSINode" {
            for driver in dice.some_of(0..=2, &DRIVERS) {
                push(&mut object["spec"]["drivers"], json!({"name": driver, "nodeID": "any"}));
            }
        }
    }
    objects.extend(residents);
    for (driver, is_required) in DRIVERS.into_iter().zip([true, false]) {
        let spec = json!({"preventPodSchedulingIfMissing": is_required});
        objects.push(json!({"kind": "CSIDriver", "metadata": {"name": driver}, "spec": spec}));
        objects.push(storage::class(driver, driver));
    }
}

/// A pod whose pod-level request of memory is being changed.
fn resized_as_a_whole(node: &str, dice: &Dice) -> Value {
    let mut pod = plain_pod(selectors::namespace(dice), &format!("whole-on-{node}"));
    let asked = gibibytes(dice.roll(1..=2));
    let shown = || json!({"memory": gibibytes(dice.roll(1..=4)), MIRROR: asked});
    pod["spec"]["nodeName"] = node.into();
    pod["spec"]["resources"] = json!({"requests": {"memory": asked}});
    pod["spec"]["containers"][0]["resources"] = json!({"requests": {MIRROR: asked}});
    pod["status"] = json!({"allocatedResources": shown(), "resources": {"requests": shown()}});
    if dice.one_in(4) {
        pod["status"]["resources"].take();
    } else if dice.one_in(3) {
        pod["status"]["conditions"] =
            json!([{"type": "PodResizePending", "status": "True", "reason": "Infeasible"}]);
    }
    pod
}

pub fn declared_features(draft: &mut Draft) {
    let dice = &draft.scene.dice;
    let action =
        dice.pick(&["RestartAllContainers", "RestartAllContainers", "RestartAllContainers", "Restart"]);
    let rule = json!({"action": action, "exitCodes": {"operator": "In", "values": [42]}});
    let rules = json!({"restartPolicy": "Never", "restartPolicyRules": [rule]});
    let list = dice.pick(&["containers", "initContainers"]);
    push(&mut draft.pod["spec"][list], with(requests::container("watchdog"), rules));
}

pub fn comparing_tolerations(draft: &mut Draft) {
    let dice = &draft.scene.dice;
    let tolerations = draft.pod["spec"]["tolerations"].as_array_mut().unwrap();
    tolerations.retain(|toleration| toleration["key"] != GRADE);
    for operator in dice.some_of(1..=dice.roll(1..=2), &["Gt", "Lt"]) {
        let value = dice.pick(&["-1", "0", "1", "2", "3", "9"]);
        tolerations.push(json!({"key": GRADE, "operator": operator, "value": value}));
    }
}

pub fn missing_driver(draft: &mut Draft) {
    let name = draft.new_name();
    let Draft { scene, pod, namespace, .. } = draft;
    let driver = DRIVERS[usize::from(scene.dice.one_in(5))];
    match scene.dice.one_in(2) {
        true => scene.objects.push(storage::unbound_claim(namespace, &name, driver, 1)),
        false => scene.objects.extend(storage::bound(namespace, &name, driver, "ReadWriteOnce")),
    }
    push(&mut pod["spec"]["volumes"], storage::mount(&name));
}
