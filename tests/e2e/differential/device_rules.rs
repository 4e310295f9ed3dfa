//! How a probe comes under each rule of Dynamic Resource Allocation.
//!
//! Left out are the corners in which kube-scheduler gives up on every node, and Muster on one: a selector that
//! fails, and `All` under a constraint or beside a pool that is not whole.

use super::devices::{self, GPU_DRIVER, LINK_DRIVER, MEMORIES, MODELS, ROOT, VERSIONS};
use super::dice::Dice;
use super::probe::Draft;
use super::scene::Scene;
use super::scene::push;
use super::selectors::{node_name, requirement};
use super::stage::UID_TO_FILL_IN;
use crate::harness::*;

const CLASSES: [&str; 4] = ["gpu", "gpu", "fast", "nic"];

/// Several requests and claims compete for the same devices.
pub fn counts(draft: &mut Draft) {
    for _ in 0..draft.scene.dice.roll(1..=2) {
        let dice = &draft.scene.dice;
        let class = || if dice.one_in(20) { "absent" } else { dice.pick(&CLASSES) };
        let asks = dice.several(1..=2, || ask(class(), dice.pick(&[1, 1, 2])));
        let claim = new_claim(draft, exactly(&asks));
        give(draft, claim);
    }
}

pub fn taken(draft: &mut Draft) {
    let count = draft.scene.dice.roll(1..=3);
    give_both(draft, exactly(&[ask("gpu", count)]), exactly(&[ask("mirror", count)]));
}

pub fn selectors(draft: &mut Draft) {
    let dice = &draft.scene.dice;
    let plain = ask("gpu", dice.pick(&[1, 1, 2]));
    let picky = selecting(dice, plain.clone());
    give_both(draft, exactly(&[picky]), exactly(&[plain]));
}

pub fn all(draft: &mut Draft) {
    let dice = &draft.scene.dice;
    let mut one = ask(dice.pick(&["gpu", "gpu", "fast"]), 1);
    if dice.one_in(4) {
        one = selecting(dice, one);
    }
    let (mut every, mut some) = (vec![all_of(draft.scene, one.clone())], vec![one]);
    // It may come first, and take a device that the other needs.
    if dice.one_in(4) {
        let (other, place) = (ask(dice.pick(&CLASSES), 1), dice.pick(&[0, 1]));
        every.insert(place, other.clone());
        some.insert(place, other);
    }
    give_both(draft, exactly(&every), exactly(&some));
}

/// The twin has only the first choice.
pub fn first_available(draft: &mut Draft) {
    let dice = &draft.scene.dice;
    // Kubernetes 1.34 meets `All` in a later choice with the count of the first, from the second device on.
    let choice = |is_first: bool, count| match dice.roll(1..=6) {
        1 => ask("nic", count + 1),
        2 if is_first => all_of(draft.scene, ask("fast", 1)),
        3 => selecting(dice, ask("gpu", count)),
        _ => ask(dice.pick(&["gpu", "fast"]), count),
    };
    let counts = dice.pick(&[&[3, 1][..], &[2, 1], &[3, 2, 1]]);
    let named = |(n, count): (usize, &u32)| with(choice(n == 0, *count), json!({"name": format!("c{n}")}));
    let choices: Vec<_> = counts.iter().enumerate().map(named).collect();
    // A later request can make the search come back for another choice.
    let later = dice.one_in(3).then(|| json!({"name": "later", "exactly": ask("gpu", 1)}));
    let is_counted = choices.iter().all(|choice| choice["count"].is_number());
    let constrained = dice.pick(&[None, None, Some("r"), Some("r/c0")]).filter(|_| is_counted);
    let constraints = constrained.map(|name| json!([{"requests": [name], "matchAttribute": ROOT}]));
    let [probe, twin] = [&choices[..], &choices[..1]].map(|choices| {
        let requests = [json!({"name": "r", "firstAvailable": choices})].into_iter().chain(later.clone());
        json!({"requests": Value::from_iter(requests), "constraints": constraints})
    });
    give_both(draft, probe, twin);
}

pub fn match_attribute(draft: &mut Draft) {
    let dice = &draft.scene.dice;
    let own = || format!("{GPU_DRIVER}/{}", dice.pick(&["model", "cuda", "island"]));
    let (asks, constraint) = match dice.roll(1..=4) {
        1 => (
            vec![ask("gpu", dice.roll(1..=2)), ask("nic", dice.roll(1..=2))],
            json!({"matchAttribute": ROOT}),
        ),
        2 => (vec![ask("gpu", 2), ask("nic", 1)], json!({"matchAttribute": own(), "requests": ["r0"]})),
        3 => (vec![ask("gpu", 1), ask("fast", 1)], json!({"matchAttribute": own()})),
        _ => (vec![ask("gpu", 2)], json!({"matchAttribute": own()})),
    };
    give_both(draft, with(exactly(&asks), json!({"constraints": [constraint]})), exactly(&asks));
}

/// Every node reaches its device, so that only the allocation's node selector counts.
pub fn allocated(draft: &mut Draft) {
    let name = draft.new_name();
    let dice = &draft.scene.dice;
    let slice = resource_slice(&name, LINK_DRIVER, json!({"allNodes": true}), vec![json!({"name": "link"})]);
    draft.scene.objects.push(slice);
    let mut claim = devices::allocated_claim(draft.namespace, &name, ("link", LINK_DRIVER), &name, &["link"]);
    let by_name = json!({"matchFields": [requirement("metadata.name", "In", &[&node_name(dice)])]});
    claim["status"]["allocation"]["nodeSelector"] = match dice.roll(1..=10) {
        1 => Value::Null,
        2..=5 => devices::some_nodes(dice),
        _ => json!({"nodeSelectorTerms": [by_name]}),
    };
    if dice.one_in(2) {
        claim["status"]["reservedFor"] = json!([{"resource": "pods", "name": "other", "uid": "other"}]);
    }
    give(draft, claim);
}

pub fn ask(class: &str, count: u32) -> Value {
    json!({"deviceClassName": class, "count": count})
}

fn all_of(scene: &Scene, ask: Value) -> Value {
    if scene.has_faulty_pools() { ask } else { with(ask, json!({"allocationMode": "All", "count": null})) }
}

/// One request for each, named r0 and up.
pub fn exactly(asks: &[Value]) -> Value {
    let request = |(n, ask)| json!({"name": format!("r{n}"), "exactly": ask});
    json!({"requests": Value::from_iter(asks.iter().enumerate().map(request))})
}

fn selecting(dice: &Dice, ask: Value) -> Value {
    let tests = dice.several(1..=dice.roll(1..=2), || expression(dice));
    with(ask, json!({"selectors": cel(&Vec::from_iter(tests.iter().map(String::as_str)))}))
}

/// It fails on no GPU.
fn expression(dice: &Dice) -> String {
    let (own, memory) =
        (format!("device.attributes['{GPU_DRIVER}']"), format!("device.capacity['{GPU_DRIVER}'].memory"));
    let (model, version, size) = (dice.pick(&MODELS), dice.pick(&VERSIONS), dice.pick(&MEMORIES));
    let (than, root) = (dice.pick(&["isGreaterThan", "isLessThan"]), dice.roll(0..=1));
    match dice.roll(1..=12) {
        1 => format!("{own}.model == '{model}'"),
        2 => format!("{own}.model in {:?}", dice.some_of(1..=2, &MODELS)),
        3 => format!("{own}.model.lowerAscii().matches('^[{}]1')", dice.pick(&["a", "h", "ah"])),
        4 => format!("{memory}.compareTo(quantity('{}')) >= 0", dice.pick(&["40Gi", "75Gi", "74Gi"])),
        5 => format!("{memory}.{than}(quantity('{size}'))"),
        6 => format!("{own}.cuda.{than}(semver('{version}'))"),
        7 => format!("has({own}.island) && {own}.island == 1"),
        8 => format!("{own}.?island.orValue(2) == 2"),
        9 => format!("cel.bind(g, {own}, g.model != '{model}' && g.cuda.minor() == 10)"),
        10 => format!("'root' in device.attributes['absent.example.com'] || {own}.model.endsWith('00')"),
        11 => format!("device.attributes['bus.example.com'].root == {root}"),
        _ => format!("!({}) || {}", expression(dice), expression(dice)),
    }
}

fn new_claim(draft: &mut Draft, devices: Value) -> Value {
    devices::claim(draft.namespace, &draft.new_name(), devices)
}

/// By its name, or as if the claim controller had made it from a template.
fn give(draft: &mut Draft, mut claim: Value) {
    let (name, pod) = (name_of(&claim).to_owned(), &mut draft.pod);
    if draft.scene.dice.one_in(2) {
        push(&mut pod["spec"]["resourceClaims"], devices::use_of(&name));
    } else {
        push(&mut pod["spec"]["resourceClaims"], json!({"name": name, "resourceClaimTemplateName": "any"}));
        push(&mut pod["status"]["resourceClaimStatuses"], json!({"name": name, "resourceClaimName": name}));
        let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": name_of(pod), "uid": UID_TO_FILL_IN});
        claim["metadata"]["ownerReferences"] = json!([with(owner, json!({"controller": true}))]);
    }
    draft.scene.objects.push(claim);
}

pub fn give_both(draft: &mut Draft, probe: Value, twin: Value) {
    let (of_probe, of_twin) = (new_claim(draft, probe), new_claim(draft, twin));
    give(draft, of_probe);
    push(&mut draft.twin["spec"]["resourceClaims"], devices::use_of(name_of(&of_twin)));
    draft.scene.objects.push(of_twin);
}
