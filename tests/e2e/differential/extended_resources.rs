//! An extended resource that some nodes serve from devices, some from a device plugin, and some not at all.

use super::devices::allocated_claim;
use super::dice::Dice;
use super::probe::Draft;
use super::selectors::namespace;
use crate::harness::*;

const CLASS: &str = "npu";
const DRIVER: &str = "npu.example.com";
const RESOURCE: &str = "example.com/npu";

pub fn add_all(objects: &mut Vec<Value>, dice: &Dice, nodes: u32) {
    let selectors = cel(&[&format!("device.driver == '{DRIVER}'")]);
    objects.push(device_object(
        "DeviceClass",
        CLASS,
        json!({"selectors": selectors, "extendedResourceName": RESOURCE}),
    ));
    for name in (1..=nodes).map(|n| format!("n{n}")) {
        let node = objects
            .iter_mut()
            .find(|it| it["kind"] == "Node" && name_of(it) == name)
            .expect("it is made first");
        if let Some(amount) = dice.pick(&[None, None, None, Some("0"), Some("2")]) {
            node["status"]["allocatable"][RESOURCE] = amount.into();
        }
        let (pool, count) = (format!("{CLASS}-{name}"), dice.roll(0..=4));
        let devices = (0..count).map(|n| json!({"name": format!("d{n}")})).collect();
        objects.push(resource_slice(&pool, DRIVER, json!({"nodeName": name}), devices));
        if count > 0 && dice.one_in(3) {
            objects.push(allocated_claim(namespace(dice), &pool, (CLASS, DRIVER), &pool, &["d0"]));
        }
    }
}

pub fn requests(draft: &mut Draft) {
    let dice = &draft.scene.dice;
    let name =
        if dice.one_in(4) { format!("deviceclass.resource.kubernetes.io/{CLASS}") } else { RESOURCE.into() };
    for (list, container) in
        [("containers", "first-user"), ("containers", "second-user"), ("initContainers", "early-user")]
    {
        if container == "first-user" || dice.one_in(4) {
            let limits = json!({"limits": {&name: dice.roll(1..=2).to_string()}});
            let container = json!({"name": container, "image": "none", "resources": limits});
            super::scene::push(&mut draft.pod["spec"][list], container);
        }
    }
}
