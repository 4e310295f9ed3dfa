//! How a probe comes under each rule that needs no storage.

use super::dice::Dice;
use super::probe::Draft;
use super::requests::{self, MIRROR};
use super::scene::{CORDON, EFFECTS, PORTS, REQUIRED, TAINT_KEYS, TAINT_VALUES, push};
use super::selectors::{self, TOPOLOGY_KEYS, requirement};
use crate::harness::*;

const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub fn resources(draft: &mut Draft) {
    let dice = &draft.scene.dice;
    requests::add_containers(dice, &mut draft.pod["spec"], dice.roll(2..=3));
}

pub fn resize(draft: &mut Draft) {
    let amount = requests::gibibytes(draft.scene.dice.roll(2..=8));
    for (pod, resource) in [(&mut draft.pod, "memory"), (&mut draft.twin, MIRROR)] {
        pod["spec"]["containers"][0]["resources"]["requests"][resource] = amount.clone();
    }
}

pub fn cordon(draft: &mut Draft) {
    let dice = &draft.scene.dice;
    let instead = Vec::from_iter(dice.one_in(3).then(|| toleration(dice, CORDON)));
    replace_tolerations(&mut draft.pod, &[CORDON], instead);
}

pub fn taints(draft: &mut Draft) {
    let dice = &draft.scene.dice;
    let instead = dice.several(0..=3, || toleration(dice, dice.pick(&TAINT_KEYS)));
    replace_tolerations(&mut draft.pod, &TAINT_KEYS, instead);
}

fn toleration(dice: &Dice, key: &str) -> Value {
    let effect = if dice.one_in(2) { "" } else { dice.pick(&EFFECTS) };
    match dice.roll(1..=8) {
        1 => json!({"operator": "Exists", "effect": effect}),
        2..=4 => json!({"key": key, "operator": "Exists", "effect": effect}),
        _ => {
            json!({"key": key, "operator": dice.pick(&["", "Equal"]), "value": dice.pick(&TAINT_VALUES), "effect": effect})
        }
    }
}

fn replace_tolerations(pod: &mut Value, keys: &[&str], instead: Vec<Value>) {
    let tolerations = pod["spec"]["tolerations"].as_array_mut().unwrap();
    tolerations.retain(|toleration| keys.iter().all(|key| toleration["key"] != *key));
    tolerations.extend(instead);
}

pub fn node_selector(draft: &mut Draft) {
    draft.pod["spec"]["nodeSelector"] = selectors::wanted_node_labels(&draft.scene.dice);
}

pub fn node_affinity(draft: &mut Draft) {
    let dice = &draft.scene.dice;
    let by_name = || {
        let field = requirement("metadata.name", dice.pick(&["In", "NotIn"]), &[&selectors::node_name(dice)]);
        json!({"matchFields": [field]})
    };
    let term = || match dice.roll(1..=10) {
        1 => json!({}),
        2 => by_name(),
        3 => with(selectors::node_term(dice), by_name()),
        _ => selectors::node_term(dice),
    };
    draft.pod["spec"]["affinity"]["nodeAffinity"][REQUIRED] =
        json!({"nodeSelectorTerms": dice.several(1..=3, term)});
}

pub fn host_ports(draft: &mut Draft) {
    let dice = &draft.scene.dice;
    for port in dice.some_of(1..=2, &PORTS) {
        requests::add_port(dice, draft.scene.offers, &mut draft.pod["spec"], port);
    }
}

/// Labels are all that it takes.
pub fn repelled(draft: &mut Draft) {
    draft.pod["metadata"]["labels"] = selectors::pod_labels(&draft.scene.dice);
}

/// Labels for the probe's own terms to match. The twin has them too, so that it is repelled alike.
fn label_both(draft: &mut Draft) {
    repelled(draft);
    draft.share_with_twin();
}

pub fn pod_affinity(draft: &mut Draft) {
    label_both(draft);
    let dice = &draft.scene.dice;
    let mut terms = dice.several(1..=dice.roll(1..=3), || selectors::pod_term(dice));
    if dice.one_in(4) {
        // The first of its kind, which has no peer and may match itself.
        draft.pod["metadata"]["labels"]["app"] = "first".into();
        draft.twin["metadata"]["labels"]["app"] = "first".into();
        for term in &mut terms {
            term["labelSelector"] = json!({"matchLabels": {"app": "first"}});
        }
    }
    draft.pod["spec"]["affinity"]["podAffinity"][REQUIRED] = terms.into();
}

pub fn pod_anti_affinity(draft: &mut Draft) {
    label_both(draft);
    let dice = &draft.scene.dice;
    let terms = dice.several(1..=3, || selectors::pod_term(dice));
    draft.pod["spec"]["affinity"]["podAntiAffinity"][REQUIRED] = terms.into();
}

pub fn spread(draft: &mut Draft) {
    // The two policies matter only to a pod that is kept off some nodes.
    for narrow in [taints, node_selector, node_affinity] {
        if draft.scene.dice.one_in(4) {
            narrow(draft);
        }
    }
    label_both(draft);
    let dice = &draft.scene.dice;
    for key in dice.some_of(1..=2, &TOPOLOGY_KEYS) {
        let own_app = json!({"matchLabels": {"app": draft.pod["metadata"]["labels"]["app"]}});
        let any_app = json!({"matchExpressions": [requirement("app", "Exists", &[])]});
        let selector = dice.pick(&[own_app, any_app.clone(), any_app, selectors::pod_selector(dice)]);
        let selector = if dice.one_in(10) { json!({}) } else { selector };
        let policy = || dice.pick(&[None, Some("Honor"), Some("Ignore")]);
        let constraint = json!({
            "topologyKey": key,
            "whenUnsatisfiable": "DoNotSchedule",
            "maxSkew": dice.pick(&[1, 1, 1, 2]),
            "minDomains": dice.one_in(3).then(|| dice.roll(2..=if key == selectors::HOST { 9 } else { 4 })),
            "nodeAffinityPolicy": policy(),
            "nodeTaintsPolicy": policy(),
            "matchLabelKeys": (!selector.is_null() && dice.one_in(4)).then_some(["revision"]),
            "labelSelector": selector,
        });
        push(&mut draft.pod["spec"]["topologySpreadConstraints"], constraint);
    }
}

pub fn gates(draft: &mut Draft) {
    for name in draft.scene.dice.some_of(1..=2, &["example.com/data", "example.com/quota"]) {
        push(&mut draft.pod["spec"]["schedulingGates"], json!({"name": name}));
    }
}

pub fn preferences(draft: &mut Draft) {
    let (dice, spec) = (&draft.scene.dice, &mut draft.pod["spec"]);
    spec["affinity"]["nodeAffinity"][PREFERRED] =
        json!([{"weight": 100, "preference": selectors::node_term(dice)}]);
    for kind in ["podAffinity", "podAntiAffinity"] {
        spec["affinity"][kind][PREFERRED] =
            json!([{"weight": 100, "podAffinityTerm": selectors::pod_term(dice)}]);
    }
    let constraint = json!({
        "topologyKey": dice.pick(&TOPOLOGY_KEYS),
        "whenUnsatisfiable": "ScheduleAnyway",
        "maxSkew": 1,
        "labelSelector": selectors::pod_selector(dice),
    });
    push(&mut spec["topologySpreadConstraints"], constraint);
}
