//! Random labels, and what selects by them. The vocabulary is small, so that matches are common.

use super::dice::Dice;
use crate::harness::*;

pub const HOST: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const REGION: &str = "topology.kubernetes.io/region";
pub const BETA_ZONE: &str = "failure-domain.beta.kubernetes.io/zone";
pub const BETA_REGION: &str = "failure-domain.beta.kubernetes.io/region";
pub const TOPOLOGY_KEYS: [&str; 3] = [HOST, ZONE, "rack"];

pub const ZONES: [&str; 3] = ["a", "b", "c"];
pub const REGIONS: [&str; 2] = ["east", "west"];
/// With the value of the label `team`.
pub const NAMESPACES: [(&str, &str); 3] = [("blue", "cold"), ("green", "cold"), ("red", "warm")];

const APPS: [&str; 3] = ["db", "trainer", "web"];
const TIERS: [&str; 2] = ["back", "front"];
const NODE_LABELS: [(&str, &[&str]); 4] = [
    (ZONE, &ZONES),
    ("rack", &["r1", "r2", "r3", ""]),
    ("disk", &["hdd", "ssd"]),
    ("generation", &["2", "9", "10", "new"]),
];

pub fn namespace(dice: &Dice) -> &'static str {
    dice.pick(&NAMESPACES).0
}

pub fn node_name(dice: &Dice) -> String {
    format!("n{}", dice.roll(1..=6))
}

pub fn node_labels(dice: &Dice, name: &str) -> Value {
    let mut labels = json!({HOST: name});
    for (key, values) in NODE_LABELS {
        if !dice.one_in(7) {
            labels[key] = dice.pick(values).into();
        }
    }
    for (key, values, odds) in [(REGION, &REGIONS[..], 2), (BETA_REGION, &REGIONS, 5), (BETA_ZONE, &ZONES, 4)]
    {
        if dice.one_in(odds) {
            labels[key] = dice.pick(values).into();
        }
    }
    labels
}

/// Labels that a node may have, to be matched exactly.
pub fn wanted_node_labels(dice: &Dice) -> Value {
    let keys = dice.some_of(1..=if dice.one_in(4) { 2 } else { 1 }, &NODE_LABELS);
    keys.into_iter().map(|(key, values)| (key, dice.pick(values))).collect()
}

pub fn node_term(dice: &Dice) -> Value {
    let expression = || {
        let (key, values) = dice.pick(&NODE_LABELS);
        match dice.pick(&["In", "In", "NotIn", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]) {
            operator @ ("In" | "NotIn") => requirement(key, operator, &dice.some_of(1..=2, values)),
            // The server accepts a bound that is no number.
            operator @ ("Gt" | "Lt") => {
                requirement("generation", operator, &[dice.pick(&["2", "9", "10", "new"])])
            }
            operator => requirement(key, operator, &[]),
        }
    };
    json!({"matchExpressions": dice.several(1..=2, expression)})
}

pub fn requirement(key: &str, operator: &str, values: &[&str]) -> Value {
    json!({"key": key, "operator": operator, "values": values})
}

pub fn pod_labels(dice: &Dice) -> Value {
    let mut labels = json!({"app": dice.pick(&APPS)});
    for (key, values) in [("tier", TIERS), ("revision", ["1", "2"])] {
        if !dice.one_in(4) {
            labels[key] = dice.pick(&values).into();
        }
    }
    labels
}

/// It never names the label `revision`, which `matchLabelKeys` therefore may.
pub fn pod_selector(dice: &Dice) -> Value {
    let only = |requirement| json!({"matchExpressions": [requirement]});
    match dice.roll(1..=20) {
        1 => Value::Null,
        2 => json!({}),
        3 => only(requirement("tier", dice.pick(&["Exists", "DoesNotExist"]), &[])),
        4 => only(requirement("app", "NotIn", &dice.some_of(1..=2, &APPS))),
        5..=9 => only(requirement("app", "In", &dice.some_of(2..=2, &APPS))),
        10..=11 => json!({"matchLabels": {"app": dice.pick(&APPS), "tier": dice.pick(&TIERS)}}),
        _ => by_app(dice),
    }
}

pub fn by_app(dice: &Dice) -> Value {
    json!({"matchLabels": {"app": dice.pick(&APPS)}})
}

/// A term of pod affinity or anti-affinity.
pub fn pod_term(dice: &Dice) -> Value {
    let mut term = json!({"topologyKey": dice.pick(&TOPOLOGY_KEYS), "labelSelector": pod_selector(dice)});
    if dice.one_in(3) {
        term["namespaces"] = dice.some_of(1..=2, &NAMESPACES.map(|(name, _)| name)).into();
    }
    if dice.one_in(2) {
        let team = |team| json!({"matchLabels": {"team": team}});
        let by_name = json!({"matchLabels": {"kubernetes.io/metadata.name": namespace(dice)}});
        term["namespaceSelector"] = dice.pick(&[json!({}), json!({}), team("cold"), team("warm"), by_name]);
    }
    if !term["labelSelector"].is_null() && dice.one_in(4) {
        term[dice.pick(&["matchLabelKeys", "mismatchLabelKeys"])] = json!(["revision"]);
    }
    term
}
