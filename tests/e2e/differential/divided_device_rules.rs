//! Devices that overlap, that claims share, that name their own nodes, or that are in a pool with a fault.
//!
//! Each kind has a class and a driver of its own, and a twin class of plain devices that are as many.

use super::device_rules::{ask, exactly, give_both};
use super::devices::{allocated_claim, some_nodes};
use super::dice::Dice;
use super::probe::Draft;
use super::selectors::{namespace, node_name};
use crate::harness::*;

const PARTITIONS: &str = "partitions";
const SHARES: &str = "shares";
const SCATTERED: &str = "scattered";
const FAULTY: &str = "faulty";

/// The devices of one card: each one's name, and the quarters that it covers.
const PARTS: [(&str, &[u32]); 5] =
    [("whole", &[0, 1, 2, 3]), ("left", &[0, 1]), ("middle", &[1, 2]), ("right", &[2, 3]), ("last", &[3])];
const SIZES: [&str; 6] = ["1Gi", "10Gi", "20Gi", "25Gi", "40Gi", "70Gi"];

fn driver(class: &str) -> String {
    format!("{class}.example.com")
}

fn twin(class: &str) -> String {
    format!("plain-{class}")
}

pub fn add_all(objects: &mut Vec<Value>, dice: &Dice, nodes: u32, has_faults: bool) {
    for class in [PARTITIONS, SHARES, SCATTERED, FAULTY].into_iter().flat_map(|it| [it.into(), twin(it)]) {
        let test = format!("device.driver == '{}'", driver(&class));
        objects.push(device_object("DeviceClass", &class, json!({"selectors": cel(&[&test])})));
    }
    for node in (1..=nodes).map(|n| format!("n{n}")) {
        add_card(objects, dice, &node);
        add_shared_devices(objects, dice, &node);
        add_split_pool(objects, has_faults.then(|| dice.roll(1..=6)), &node);
    }
    let device = |n| {
        let reach = match dice.roll(1..=6) {
            1 => json!({"allNodes": true}),
            2 | 3 => json!({"nodeSelector": some_nodes(dice)}),
            _ => json!({"nodeName": node_name(dice)}),
        };
        with(reach, json!({"name": format!("d{n}")}))
    };
    let per_device = json!({"perDeviceNodeSelection": true});
    objects.push(resource_slice(SCATTERED, &driver(SCATTERED), per_device, (0..4).map(device).collect()));
    objects.push(plain_slice(SCATTERED, "all", json!({"allNodes": true}), 4));
}

fn plain_slice(class: &str, name: &str, reach: Value, count: usize) -> Value {
    let devices = (0..count).map(|n| json!({"name": format!("d{n}")})).collect();
    resource_slice(&format!("{}-{name}", twin(class)), &driver(&twin(class)), reach, devices)
}

/// One pool on the node, with a slice for each of these specs.
fn pool(class: &str, node: &str, specs: &[Value]) -> Vec<Value> {
    let pool = json!({"name": format!("{class}-{node}"), "generation": 1, "resourceSliceCount": specs.len()});
    let head = json!({"driver": driver(class), "pool": pool, "nodeName": node});
    let slice = |(n, spec): (usize, &Value)| {
        device_object("ResourceSlice", &format!("{class}-{node}-{n}"), with(head.clone(), spec.clone()))
    };
    specs.iter().enumerate().map(slice).collect()
}

fn quarters(covered: &[u32]) -> Value {
    covered.iter().map(|n| (format!("quarter-{n}"), json!({"value": "1"}))).collect()
}

fn add_card(objects: &mut Vec<Value>, dice: &Dice, node: &str) {
    let device = |(name, covered): &(&str, &[u32])| {
        let attributes = json!({"quarters": {"int": covered.len()}});
        json!({"name": name, "attributes": attributes, "consumesCounters": [{"counterSet": "card", "counters": quarters(covered)}]})
    };
    let counters = json!({"sharedCounters": [{"name": "card", "counters": quarters(&[0, 1, 2, 3])}]});
    objects.extend(pool(
        PARTITIONS,
        node,
        &[counters, json!({"devices": Value::from_iter(PARTS.iter().map(device))})],
    ));
    objects.push(plain_slice(PARTITIONS, node, json!({"nodeName": node}), PARTS.len()));
    if !dice.one_in(3) {
        let (name, taken) = (format!("{PARTITIONS}-{node}"), dice.pick(&PARTS).0);
        objects.push(allocated_claim(
            namespace(dice),
            &name,
            (PARTITIONS, &driver(PARTITIONS)),
            &name,
            &[taken],
        ));
    }
}

fn add_shared_devices(objects: &mut Vec<Value>, dice: &Dice, node: &str) {
    let policy = dice.pick(&[
        Value::Null,
        json!({"default": "20Gi", "validValues": ["10Gi", "20Gi", "40Gi"]}),
        json!({"default": "15Gi", "validRange": {"min": "15Gi", "step": "15Gi"}}),
        json!({"default": "10Gi", "validRange": {"min": "5Gi", "max": "30Gi"}}),
    ]);
    let memory = json!({"memory": {"value": "60Gi", "requestPolicy": policy}});
    let mut devices = vec![json!({"name": "shared", "allowMultipleAllocations": true, "capacity": memory})];
    devices
        .extend(dice.one_in(3).then(|| json!({"name": "small", "capacity": {"memory": {"value": "20Gi"}}})));
    objects.extend(pool(SHARES, node, &[json!({"devices": devices})]));
    objects.push(plain_slice(SHARES, node, json!({"nodeName": node}), 3));
    if !dice.one_in(3) {
        let name = format!("{SHARES}-{node}");
        let mut claim =
            allocated_claim(namespace(dice), &name, (SHARES, &driver(SHARES)), &name, &["shared"]);
        let result = &mut claim["status"]["allocation"]["devices"]["results"][0];
        result["shareID"] = "7c0f5a52-4a1b-4f43-9d0e-2f6a3b8c1d55".into();
        result["consumedCapacity"] = json!({"memory": dice.pick(&["20Gi", "30Gi", "45Gi"])});
        objects.push(claim);
    }
}

/// A pool of two slices. Half of the rolls give it a fault: a name twice, a counter set or a slice missing.
fn add_split_pool(objects: &mut Vec<Value>, roll: Option<u32>, node: &str) {
    let named = |name: &str| json!({"devices": [{"name": name}]});
    let draws = json!([{"counterSet": "card", "counters": quarters(&[0])}]);
    let second = match roll {
        Some(1) => named("a"),
        Some(2) => json!({"devices": [{"name": "b", "consumesCounters": draws}]}),
        _ => named("b"),
    };
    let published = if roll == Some(3) { 1 } else { 2 };
    objects.extend(pool(FAULTY, node, &[named("a"), second]).into_iter().take(published));
    objects.push(plain_slice(FAULTY, node, json!({"nodeName": node}), 2));
}

pub fn counters(draft: &mut Draft) {
    let dice = &draft.scene.dice;
    let part = || {
        let test =
            format!("device.attributes['{}'].quarters >= {}", driver(PARTITIONS), dice.pick(&[1, 2, 2, 4]));
        with(ask(PARTITIONS, dice.pick(&[1, 1, 1, 2])), json!({"selectors": cel(&[&test])}))
    };
    let asks = dice.several(1..=2, part);
    give_both(draft, exactly(&asks), exactly(&[ask(&twin(PARTITIONS), 1)]));
}

pub fn shares(draft: &mut Draft) {
    let dice = &draft.scene.dice;
    let share = || {
        let capacity = (!dice.one_in(4)).then(|| json!({"requests": {"memory": dice.pick(&SIZES)}}));
        with(ask(SHARES, dice.pick(&[1, 1, 1, 1, 2])), json!({"capacity": capacity}))
    };
    let asks = dice.several(1..=2, share);
    give_both(draft, exactly(&asks), exactly(&[ask(&twin(SHARES), 1)]));
}

pub fn nodes_per_device(draft: &mut Draft) {
    let count = draft.scene.dice.roll(1..=2);
    give_both(draft, exactly(&[ask(SCATTERED, count)]), exactly(&[ask(&twin(SCATTERED), count)]));
}

pub fn faulty_pools(draft: &mut Draft) {
    give_both(draft, exactly(&[ask(FAULTY, 1)]), exactly(&[ask(&twin(FAULTY), 1)]));
}

/// The twin must do without the devices that are taken.
pub fn admin_access(draft: &mut Draft) {
    let plain = ask("gpu", draft.scene.dice.roll(1..=3));
    give_both(draft, exactly(&[with(plain.clone(), json!({"adminAccess": true}))]), exactly(&[plain]));
}
