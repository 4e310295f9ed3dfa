//! The rules of Dynamic Resource Allocation that Kubernetes 1.37 has and 1.34 lacks.
//!
//! They have a driver of their own, so that no taint bears on another rule's probe. Each node has as many plain devices
//! as tainted ones, which are what a twin asks for.

use super::device_rules::{ask, exactly, give_both};
use super::dice::Dice;
use super::probe::Draft;
use super::selectors::node_name;
use crate::harness::*;

const DRIVER: &str = "fpga.example.com";
const KEYS: [&str; 2] = ["example.com/fault", "example.com/drain"];
const EFFECTS: [&str; 5] = ["NoSchedule", "NoSchedule", "NoExecute", "NoExecute", "None"];

/// The devices of each class are in a pool of their own on each node.
const TAINTED: &str = "tainted";
const RULED: &str = "ruled";
const PLAIN: &str = "plain";

pub fn add_all(objects: &mut Vec<Value>, dice: &Dice, nodes: u32) {
    let taint =
        || json!({"key": dice.pick(&KEYS), "value": dice.pick(&["", "x"]), "effect": dice.pick(&EFFECTS)});
    for class in [TAINTED, RULED, PLAIN] {
        let test = format!("device.driver == '{class}.{DRIVER}'");
        objects.push(device_object("DeviceClass", class, json!({"selectors": cel(&[&test])})));
    }
    for node in (1..=nodes).map(|n| format!("n{n}")) {
        let count = dice.roll(1..=3);
        for class in [TAINTED, RULED, PLAIN] {
            let device = |n| {
                let taints = if class == TAINTED { dice.several(0..=2, taint) } else { Vec::new() };
                json!({"name": format!("d{n}"), "attributes": {"bank": {"int": dice.roll(0..=1)}}, "taints": taints})
            };
            let (name, driver) = (format!("{class}-{node}"), format!("{class}.{DRIVER}"));
            objects.push(resource_slice(
                &name,
                &driver,
                json!({"nodeName": node}),
                (0..count).map(device).collect(),
            ));
        }
    }
    for n in 0..3 {
        let pool = (n > 0).then(|| format!("{RULED}-{}", node_name(dice)));
        let device = (n == 0 || dice.one_in(2)).then(|| dice.pick(&["d0", "d1"]));
        let selector = json!({"driver": format!("{RULED}.{DRIVER}"), "pool": pool, "device": device});
        let spec = json!({"deviceSelector": selector, "taint": taint()});
        objects.push(device_object("DeviceTaintRule", &format!("rule-{n}"), spec));
    }
}

pub fn taints(draft: &mut Draft) {
    against_plain(draft, TAINTED);
}

pub fn taint_rules(draft: &mut Draft) {
    against_plain(draft, RULED);
}

fn against_plain(draft: &mut Draft, class: &str) {
    let dice = &draft.scene.dice;
    let toleration = || {
        let effect = dice.pick(&[None, None, Some("NoSchedule"), Some("NoExecute")]);
        match dice.one_in(2) {
            true => json!({"key": dice.pick(&KEYS), "operator": "Exists", "effect": effect}),
            false => json!({"key": dice.pick(&KEYS), "value": dice.pick(&["", "x"]), "effect": effect}),
        }
    };
    let count = dice.roll(1..=2);
    let probe = with(ask(class, count), json!({"tolerations": dice.several(0..=1, toleration)}));
    give_both(draft, exactly(&[probe]), exactly(&[ask(PLAIN, count)]));
}

pub fn distinct_attribute(draft: &mut Draft) {
    let asks = if draft.scene.dice.one_in(2) { vec![ask(PLAIN, 2)] } else { vec![ask(PLAIN, 1); 2] };
    let constraints = json!({"constraints": [{"distinctAttribute": format!("{PLAIN}.{DRIVER}/bank")}]});
    give_both(draft, with(exactly(&asks), constraints), exactly(&asks));
}
