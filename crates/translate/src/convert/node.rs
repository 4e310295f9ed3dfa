//! Converts a Node to its labels, taints and allocatable resources.

use muster_engine::{Labels, Node, Taint};

use super::{amounts, constraints, sharing};
use crate::wire;

/// Conditions are not read: an unhealthy node shows as a taint, as it does to kube-scheduler.
pub fn of(node: &wire::Node, labels: Labels) -> Node {
    let taint = |taint: &k8s_openapi::api::core::v1::Taint| {
        Some(Taint {
            key: taint.key.as_str().into(),
            value: taint.value.as_deref().unwrap_or_default().into(),
            effect: constraints::effect(&taint.effect)?,
        })
    };
    let mut allocatable = amounts::round_up(&amounts::nanos(&node.status.allocatable, 0));
    Node {
        name: node.metadata.name.as_str().into(),
        labels,
        cards: sharing::cards_of_node(&mut allocatable),
        withheld: sharing::withhold(&node.metadata.annotations, &mut allocatable),
        features: node.status.declared_features.iter().map(|it| it.as_str().into()).collect(),
        allocatable,
        taints: node.spec.taints.iter().filter_map(taint).collect(),
        cordoned: node.spec.unschedulable,
        avoided: false,
    }
}
