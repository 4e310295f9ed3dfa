//! Converts a Node to its labels, taints, symptoms and allocatable resources.

use muster_engine::{Labels, Node};

use super::node_health::HealthSignals;
use super::{amounts, constraints, sharing};
use crate::wire;

pub fn of(node: &wire::Node, labels: Labels, signals: &HealthSignals) -> Node {
    let mut allocatable = amounts::round_up(&amounts::nanos(&node.status.allocatable, 0));
    Node {
        name: node.metadata.name.as_str().into(),
        labels,
        cards: sharing::cards_of_node(&mut allocatable),
        withheld: sharing::withhold(&node.metadata.annotations, &mut allocatable),
        features: node.status.declared_features.iter().map(|it| it.as_str().into()).collect(),
        allocatable,
        taints: node.spec.taints.iter().filter_map(constraints::taint).collect(),
        cordoned: node.spec.unschedulable,
        symptoms: signals.symptoms_of(node),
        health: Default::default(),
        served: Vec::new(),
    }
}
