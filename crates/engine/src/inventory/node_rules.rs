//! The hard rules that look at a node alone, whatever runs on it, and how much a pod prefers a node that they allow.

use std::cmp::Reverse;

use crate::model::{Constraints, Effect, Health, Node, Rejection, Taint};

type NodeRule = fn(&Constraints, &Node) -> Result<(), Rejection>;

/// The order is kube-scheduler's, and decides the cause that a node is counted under.
const RULES: [NodeRule; 5] = [check_cordon, check_taints, check_affinity, check_features, check_health];

pub fn check(constraints: &Constraints, node: &Node) -> Result<(), Rejection> {
    RULES.iter().try_for_each(|rule| rule(constraints, node))
}

fn check_cordon(constraints: &Constraints, node: &Node) -> Result<(), Rejection> {
    if node.cordoned && !tolerates_cordon(constraints) { Err(Rejection::Cordoned) } else { Ok(()) }
}

pub fn check_taints(constraints: &Constraints, node: &Node) -> Result<(), Rejection> {
    match untolerated(constraints, node).find(|taint| taint.effect != Effect::PreferNoSchedule) {
        Some(taint) => Err(Rejection::Taint(taint.key.clone())),
        None => Ok(()),
    }
}

pub fn check_affinity(constraints: &Constraints, node: &Node) -> Result<(), Rejection> {
    if !constraints.node_selector.matches(&node.labels) {
        return Err(Rejection::NodeSelector);
    }
    match &constraints.node_affinity {
        Some(terms) if !terms.iter().any(|term| term.matches(node)) => Err(Rejection::NodeAffinity),
        _ => Ok(()),
    }
}

fn check_features(constraints: &Constraints, node: &Node) -> Result<(), Rejection> {
    let lacked = constraints.features.iter().find(|feature| !node.features.contains(feature));
    lacked.map_or(Ok(()), |feature| Err(Rejection::Feature(feature.clone())))
}

fn check_health(_: &Constraints, node: &Node) -> Result<(), Rejection> {
    match &node.health {
        Health::Sound | Health::OnProbation => Ok(()),
        Health::Avoided => Err(Rejection::Avoided),
        Health::Unhealthy(signal) => Err(Rejection::Unhealthy(signal.clone())),
    }
}

pub fn tolerates_cordon(constraints: &Constraints) -> bool {
    tolerates(constraints, "node.kubernetes.io/unschedulable", "", Effect::NoSchedule)
}

fn untolerated<'a>(constraints: &Constraints, node: &'a Node) -> impl Iterator<Item = &'a Taint> {
    node.taints.iter().filter(|taint| !tolerates(constraints, &taint.key, &taint.value, taint.effect))
}

fn tolerates(constraints: &Constraints, key: &str, value: &str, effect: Effect) -> bool {
    constraints.tolerations.iter().any(|toleration| toleration.tolerates(key, value, effect))
}

/// How a pod ranks a node by `PreferNoSchedule` taints and preferred node affinity. The least is the best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Preference {
    pub soft_taints: usize,
    pub weight: Reverse<i64>,
    pub suitability: Suitability,
}

/// How Muster ranks a node for a group, where the pod's own preferences leave a choice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Suitability {
    /// Other groups had better not use it, or may not.
    Favoured,
    #[default]
    Usual,
    /// A fault there would stop the group's other nodes too.
    OnProbation,
    /// It is booked, or has a spare, so the group may be evicted from it.
    Lent,
}

pub fn preference(constraints: &Constraints, node: &Node) -> Preference {
    let met = constraints.preferred.iter().filter(|(_, term)| term.matches(node));
    Preference {
        soft_taints: untolerated(constraints, node)
            .filter(|it| it.effect == Effect::PreferNoSchedule)
            .count(),
        weight: Reverse(met.map(|(weight, _)| i64::from(*weight)).sum()),
        suitability: Suitability::Usual,
    }
}
