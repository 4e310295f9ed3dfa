//! A scene's devices: slices, classes, and the claims that have taken some.
//!
//! Each GPU has a mirror, which is alike but of another class, and is never taken. So a claim of mirrors sees
//! the cluster as if no device were in use.

use super::dice::Dice;
use super::selectors::{self, ZONE, ZONES, requirement};
use crate::harness::*;

pub const GPU_DRIVER: &str = "gpu.example.com";
const NIC_DRIVER: &str = "nic.example.com";
/// Each of its devices is allocated to one probe.
pub const LINK_DRIVER: &str = "link.example.com";
/// Both GPUs and NICs have it.
pub const ROOT: &str = "bus.example.com/root";
pub const MODELS: [&str; 3] = ["A100", "H100", "T4"];
pub const VERSIONS: [&str; 3] = ["12.9.0", "12.10.0-rc.1", "12.10.0"];
pub const MEMORIES: [&str; 3] = ["16Gi", "40960Mi", "80G"];

pub fn add_all(objects: &mut Vec<Value>, dice: &Dice, nodes: u32) {
    let [gpu, nic, link] =
        [GPU_DRIVER, NIC_DRIVER, LINK_DRIVER].map(|driver| format!("device.driver == '{driver}'"));
    let own = |test: &str| format!("device.attributes['{GPU_DRIVER}'].{test}");
    let (real, mirror, fast) = (own("mirror == false"), own("mirror"), own("model != 'T4'"));
    let classes: [(_, &[&str]); 5] = [
        ("gpu", &[&gpu, &real]),
        ("fast", &[&gpu, &real, &fast]),
        ("mirror", &[&gpu, &mirror]),
        ("nic", &[&nic]),
        ("link", &[&link]),
    ];
    for (name, tests) in classes {
        objects.push(device_object("DeviceClass", name, json!({"selectors": cel(tests)})));
    }
    for n in 1..=nodes {
        let (name, count) = (format!("n{n}"), dice.pick(&[0, 1, 2, 2, 3, 3, 4, 4]));
        add_gpus(objects, dice, &name, json!({"nodeName": name}), count);
    }
    if dice.one_in(3) {
        add_gpus(objects, dice, "fabric", json!({"nodeSelector": some_nodes(dice)}), 1);
    }
    let reaches = [
        json!({"allNodes": true}),
        json!({"nodeSelector": some_nodes(dice)}),
        json!({"nodeSelector": some_nodes(dice)}),
        json!({"nodeName": selectors::node_name(dice)}),
    ];
    for (n, reach) in reaches.into_iter().enumerate() {
        let port = json!({"name": "port", "attributes": {ROOT: {"int": dice.roll(0..=1)}}});
        objects.push(resource_slice(&format!("nics-{n}"), NIC_DRIVER, reach, vec![port]));
    }
}

fn add_gpus(objects: &mut Vec<Value>, dice: &Dice, pool: &str, reach: Value, count: u32) {
    let gpus: Vec<_> = (0..count).map(|n| gpu(dice, &format!("gpu-{n}"))).collect();
    let mirror = |gpu: &Value| {
        let name = format!("{}-mirror", name_of_device(gpu));
        with(gpu.clone(), json!({"name": name, "attributes": {"mirror": {"bool": true}}}))
    };
    let slice = |part: &str, generation: u32, slices: u32, devices: Vec<Value>| {
        let pool = json!({"generation": generation, "resourceSliceCount": slices, "name": pool});
        let name = format!("{}-{part}", pool["name"].as_str().unwrap());
        with(resource_slice(&name, GPU_DRIVER, reach.clone(), devices), json!({"spec": {"pool": pool}}))
    };
    let mut all: Vec<_> = gpus.iter().cloned().chain(gpus.iter().map(mirror)).collect();
    if count > 0 && dice.one_in(3) {
        objects.extend([slice("first", 2, 2, all.drain(..1).collect()), slice("rest", 2, 2, all)]);
    } else {
        objects.push(slice("whole", 2, 1, all));
    }
    if dice.one_in(4) {
        objects.push(slice("outdated", 1, 1, vec![gpu(dice, "removed")]));
    }
    let taken: Vec<_> = gpus.iter().filter(|_| dice.one_in(3)).map(name_of_device).collect();
    if !taken.is_empty() {
        let (namespace, name) = (selectors::namespace(dice), format!("holder-{pool}"));
        objects.push(allocated_claim(namespace, &name, ("gpu", GPU_DRIVER), pool, &taken));
    }
}

fn name_of_device(device: &Value) -> &str {
    device["name"].as_str().unwrap()
}

fn gpu(dice: &Dice, name: &str) -> Value {
    let mut attributes = json!({
        "mirror": {"bool": false},
        "model": {"string": dice.pick(&MODELS)},
        "cuda": {"version": dice.pick(&VERSIONS)},
        ROOT: {"int": dice.roll(0..=1)},
    });
    if !dice.one_in(3) {
        // With the driver's domain or without, it is the same attribute.
        let key = dice.pick(&["island".into(), format!("{GPU_DRIVER}/island")]);
        attributes[key] = dice.pick(&[json!({"int": 1}), json!({"int": 2}), json!({"string": "1"})]);
    }
    json!({"name": name, "attributes": attributes, "capacity": {"memory": {"value": dice.pick(&MEMORIES)}}})
}

/// A node selector of one term, as a slice must have.
pub fn some_nodes(dice: &Dice) -> Value {
    let expression = match dice.roll(1..=4) {
        1 => requirement("disk", "NotIn", &["hdd"]),
        _ => requirement(ZONE, "In", &dice.some_of(1..=2, &ZONES)),
    };
    json!({"nodeSelectorTerms": [{"matchExpressions": [expression]}]})
}

pub fn claim(namespace: &str, name: &str, devices: Value) -> Value {
    let claim = device_object("ResourceClaim", name, json!({"devices": devices}));
    with(claim, json!({"metadata": {"namespace": namespace}}))
}

/// It has these devices of the pool, and names no nodes.
pub fn allocated_claim(
    namespace: &str,
    name: &str,
    (class, driver): (&str, &str),
    pool: &str,
    devices: &[&str],
) -> Value {
    let request = json!({"name": "r", "exactly": {"deviceClassName": class, "count": devices.len()}});
    let result = |device| json!({"request": "r", "driver": driver, "pool": pool, "device": device});
    let allocation = json!({"devices": {"results": Value::from_iter(devices.iter().map(result))}});
    with(
        claim(namespace, name, json!({"requests": [request]})),
        json!({"status": {"allocation": allocation}}),
    )
}

/// An entry of a pod's `resourceClaims`.
pub fn use_of(claim: &str) -> Value {
    json!({"name": claim, "resourceClaimName": claim})
}
