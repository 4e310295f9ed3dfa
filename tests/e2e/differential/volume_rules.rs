//! How a probe comes under each rule of storage.
//!
//! Three corners in which Muster differs on purpose are left out: zone labels on an unbound volume, a
//! selected node on a claim that many nodes can mount, and a volume that is reserved for an unbound claim
//! whose class could also provision.

use super::dice::Dice;
use super::probe::Draft;
use super::requests::gibibytes;
use super::scene::{self, Scene, mark_deleted, push};
use super::selectors::{self, BETA_REGION, BETA_ZONE, HOST, REGION, REGIONS, ZONE, ZONES, requirement};
use super::stage::UID_TO_FILL_IN;
use super::storage::{self, LIMITED_DRIVERS, MEASURED_DRIVER, NO_PROVISIONER, PLAIN_DRIVER};
use crate::harness::*;

pub fn node_affinity(draft: &mut Draft) {
    for _ in 0..draft.scene.dice.roll(1..=2) {
        let [claim, mut volume] = bound(draft, PLAIN_DRIVER, "ReadWriteOnce");
        let dice = &draft.scene.dice;
        volume["spec"]["nodeAffinity"] = within(dice.several(1..=2, || selectors::node_term(dice)));
        draft.scene.objects.push(volume);
        mount(draft, claim);
    }
}

pub fn zone_labels(draft: &mut Draft) {
    let [claim, mut volume] = bound(draft, PLAIN_DRIVER, "ReadWriteOnce");
    let dice = &draft.scene.dice;
    let keys = [(ZONE, &ZONES[..]), (BETA_ZONE, &ZONES), (REGION, &REGIONS), (BETA_REGION, &REGIONS)];
    for (key, values) in dice.some_of(1..=dice.roll(1..=2), &keys) {
        volume["metadata"]["labels"][key] = dice.some_of(1..=2, values).join("__").into();
    }
    // Never as an ephemeral volume, whose zone labels kube-scheduler does not read.
    push(&mut draft.pod["spec"]["volumes"], storage::mount(name_of(&claim)));
    draft.scene.objects.extend([claim, volume]);
}

pub fn single_pod(draft: &mut Draft) {
    let [claim, volume] = bound(draft, PLAIN_DRIVER, "ReadWriteOncePod");
    let mut user = scene::plain_pod(draft.namespace, &draft.new_name());
    user["spec"]["volumes"] = json!([storage::mount(name_of(&claim))]);
    draft.pod["spec"]["volumes"] = user["spec"]["volumes"].clone();
    let scene = &mut *draft.scene;
    match scene.dice.roll(1..=20) {
        1 => user["spec"]["schedulerName"] = "default-scheduler".into(),
        // There the same name may mean another claim.
        2 => {
            user["metadata"]["namespace"] = selectors::namespace(&scene.dice).into();
            user = scene.placed(user, &selectors::node_name(&scene.dice));
        }
        _ => user = scene.placed(user, &selectors::node_name(&scene.dice)),
    }
    scene.objects.extend([claim, volume, user]);
}

pub fn attach_limits(draft: &mut Draft) {
    let shared = draft.scene.dice.some_of(0..=2, &scene::shared_claims(draft.namespace));
    for claim in &shared {
        push(&mut draft.pod["spec"]["volumes"], storage::mount(claim));
    }
    for _ in 0..draft.scene.dice.roll(u32::from(shared.is_empty())..=1) {
        let driver = draft.scene.dice.pick(&LIMITED_DRIVERS);
        if draft.scene.dice.one_in(2) {
            let claim = storage::unbound_claim(draft.namespace, &draft.new_name(), driver, 1);
            mount(draft, claim);
        } else {
            let [claim, volume] = bound(draft, driver, "ReadWriteOnce");
            draft.scene.objects.push(volume);
            mount(draft, claim);
        }
    }
}

pub fn unusable_claim(draft: &mut Draft) {
    let [mut claim, volume] = bound(draft, PLAIN_DRIVER, "ReadWriteOnce");
    let name = name_of(&claim).to_owned();
    let mut entry = storage::mount(&name);
    let Draft { scene, pod, namespace, .. } = draft;
    match scene.dice.roll(1..=9) {
        1 => claim["metadata"]["name"] = format!("{name}-other").into(),
        2 => claim["status"]["phase"] = "Lost".into(),
        3 => mark_deleted(&mut claim),
        4 => claim["spec"]["volumeName"] = "missing".into(),
        // It names its volume, but the binding is not complete.
        5 => claim["metadata"]["annotations"] = Value::Null,
        6 => {
            let immediate = json!({"volumeBindingMode": "Immediate"});
            scene.objects.push(with(storage::class(&name, PLAIN_DRIVER), immediate));
            claim = storage::unbound_claim(namespace, &name, &name, 1);
        }
        7 => claim = storage::unbound_claim(namespace, &name, scene.dice.pick(&["", "missing"]), 1),
        8 => entry = ephemeral(pod, &claim),
        _ => {
            entry = ephemeral(pod, &claim);
            claim["metadata"]["ownerReferences"] = owner(pod, "an-earlier-pod");
        }
    }
    push(&mut pod["spec"]["volumes"], entry);
    scene.objects.extend([claim, volume]);
}

pub fn static_volumes(draft: &mut Draft) {
    let class = draft.new_name();
    draft.scene.objects.push(storage::class(&class, NO_PROVISIONER));
    // Sizes never tie, as kube-scheduler breaks ties in hash order.
    let mut claims = Vec::new();
    for size in draft.scene.dice.some_of(1..=2, &[1, 2, 3, 4]) {
        let mut claim = storage::unbound_claim(draft.namespace, &draft.new_name(), &class, size);
        match draft.scene.dice.roll(1..=10) {
            1 => claim["spec"]["accessModes"] = json!(["ReadWriteOnce", "ReadOnlyMany"]),
            2 => claim["spec"]["volumeMode"] = "Block".into(),
            3..=4 => claim["spec"]["selector"] = json!({"matchLabels": {"speed": "fast"}}),
            _ => {}
        }
        claims.push(name_of(&claim).to_owned());
        mount(draft, claim);
    }
    for size in draft.scene.dice.some_of(3..=6, &[2, 3, 4, 5, 6, 7, 8]) {
        let mut volume = storage::available_volume(&draft.new_name(), &class, PLAIN_DRIVER, size);
        let dice = &draft.scene.dice;
        volume["metadata"]["labels"]["speed"] = dice.pick(&["fast", "slow"]).into();
        volume["spec"]["nodeAffinity"] = somewhere(dice);
        if dice.one_in(2) {
            volume["spec"]["accessModes"] = json!(["ReadOnlyMany", "ReadWriteOnce"]);
        }
        match dice.roll(1..=20) {
            1 => volume["spec"]["storageClassName"] = "other".into(),
            2 => volume["spec"]["accessModes"] = json!(["ReadOnlyMany"]),
            3..=4 => volume["spec"]["volumeMode"] = "Block".into(),
            5 => volume["status"]["phase"] = "Released".into(),
            6 => mark_deleted(&mut volume),
            7 => volume["spec"]["claimRef"] = json!({"namespace": draft.namespace, "name": "other"}),
            8 => {
                let reserved = claims.pop().map(|name| json!({"namespace": draft.namespace, "name": name}));
                volume["spec"]["claimRef"] = reserved.into();
            }
            _ => {}
        }
        draft.scene.objects.push(volume);
    }
}

pub fn dynamic_volumes(draft: &mut Draft) {
    let name = draft.new_name();
    let Scene { dice, objects, .. } = &mut *draft.scene;
    let driver = dice.pick(&[MEASURED_DRIVER, PLAIN_DRIVER]);
    let mut class = storage::class(&name, driver);
    if dice.one_in(3) || (driver == PLAIN_DRIVER && !dice.one_in(4)) {
        for zone in dice.some_of(1..=2, &ZONES) {
            let mut all = vec![json!({"key": ZONE, "values": [zone]})];
            all.extend(dice.one_in(3).then(|| json!({"key": "rack", "values": ["r1", "r2"]})));
            push(&mut class["allowedTopologies"], json!({"matchLabelExpressions": all}));
        }
    }
    objects.push(class);
    // They count only if the driver says that it publishes them.
    for n in 0..dice.roll(0..=4) {
        let topology = match dice.roll(1..=10) {
            1 => Value::Null,
            2 => json!({}),
            _ => json!({"matchLabels": selectors::wanted_node_labels(dice)}),
        };
        objects.push(json!({
            "kind": "CSIStorageCapacity",
            "metadata": {"namespace": selectors::namespace(dice), "name": format!("{name}-{n}")},
            "storageClassName": if dice.one_in(8) { "other" } else { &name },
            "nodeTopology": topology,
            "capacity": (!dice.one_in(8)).then(|| gibibytes(dice.roll(1..=5))),
            "maximumVolumeSize": dice.one_in(3).then(|| gibibytes(dice.roll(1..=4))),
        }));
    }
    if dice.one_in(4) {
        let volume = storage::available_volume(&name, &name, driver, 2);
        objects.push(with(volume, json!({"spec": {"nodeAffinity": somewhere(dice)}})));
    }
    for size in dice.some_of(1..=dice.roll(1..=2), &[1, 2, 3]) {
        let mut claim = storage::unbound_claim(draft.namespace, &draft.new_name(), &name, size);
        if draft.scene.dice.one_in(5) {
            let node = selectors::node_name(&draft.scene.dice);
            claim["metadata"]["annotations"]["volume.kubernetes.io/selected-node"] = node.into();
        }
        mount(draft, claim);
    }
}

fn bound(draft: &mut Draft, driver: &str, mode: &str) -> [Value; 2] {
    storage::bound(draft.namespace, &draft.new_name(), driver, mode)
}

/// Adds the claim to the cluster and to the probe, now and then as an ephemeral volume.
fn mount(draft: &mut Draft, mut claim: Value) {
    let mut entry = storage::mount(name_of(&claim));
    if draft.scene.dice.one_in(6) {
        entry = ephemeral(&draft.pod, &claim);
        claim["metadata"]["ownerReferences"] = owner(&draft.pod, UID_TO_FILL_IN);
    }
    push(&mut draft.pod["spec"]["volumes"], entry);
    draft.scene.objects.push(claim);
}

/// The entry in the pod's `volumes` that leads to the claim, whose name starts with the pod's.
fn ephemeral(pod: &Value, claim: &Value) -> Value {
    let spec = json!({"accessModes": claim["spec"]["accessModes"], "resources": claim["spec"]["resources"]});
    json!({"name": name_of(claim)[name_of(pod).len() + 1..], "ephemeral": {"volumeClaimTemplate": {"spec": spec}}})
}

fn owner(pod: &Value, uid: &str) -> Value {
    json!([{"apiVersion": "v1", "kind": "Pod", "name": name_of(pod), "uid": uid, "controller": true}])
}

/// The node affinity of a local, a zonal or a network volume.
fn somewhere(dice: &Dice) -> Value {
    let only =
        |key, values: &[&str]| within(vec![json!({"matchExpressions": [requirement(key, "In", values)]})]);
    match dice.roll(1..=10) {
        1 => Value::Null,
        2..=4 => only(HOST, &[&selectors::node_name(dice)]),
        _ => only(ZONE, &dice.some_of(1..=2, &ZONES)),
    }
}

fn within(terms: Vec<Value>) -> Value {
    json!({"required": {"nodeSelectorTerms": terms}})
}
