//! A pod's node selector, affinities and tolerations.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1 as core;
use muster_engine::{Constraints, Effect, Name, NodeTerm, PodTerm, Requirement, Selector, Toleration};

use crate::selector;

pub fn of(
    node_selector: &BTreeMap<String, String>,
    affinity: Option<&core::Affinity>,
    tolerations: &[core::Toleration],
) -> Constraints {
    let required = affinity.and_then(|affinity| {
        affinity.node_affinity.as_ref()?.required_during_scheduling_ignored_during_execution.as_ref()
    });
    Constraints {
        node_selector: selector::from_map(node_selector),
        node_affinity: required
            .map(|required| required.node_selector_terms.iter().filter_map(node_term).collect()),
        tolerations: tolerations.iter().filter_map(toleration).collect(),
    }
}

/// `None` for an empty or malformed term, which matches no node.
fn node_term(term: &core::NodeSelectorTerm) -> Option<NodeTerm> {
    let label = |expression: &core::NodeSelectorRequirement| {
        let test = selector::test(&expression.operator, &expression.values)?;
        Some(Requirement { key: expression.key.as_str().into(), test })
    };
    let name = |field: &core::NodeSelectorRequirement| {
        selector::test(&field.operator, &field.values).filter(|_| field.key == "metadata.name")
    };
    let term = NodeTerm {
        labels: Selector(term.match_expressions.iter().flatten().map(label).collect::<Option<_>>()?),
        name: term.match_fields.iter().flatten().map(name).collect::<Option<_>>()?,
    };
    (term != NodeTerm::default()).then_some(term)
}

/// `None` for one that opens no node.
fn toleration(toleration: &core::Toleration) -> Option<Toleration> {
    let given = |field: &Option<String>| field.as_deref().filter(|text| !text.is_empty()).map(Name::from);
    let value = match toleration.operator.as_deref().unwrap_or_default() {
        "Exists" => None,
        "" | "Equal" => Some(given(&toleration.value).unwrap_or_default()),
        _ => return None,
    };
    let effect = match given(&toleration.effect) {
        Some(name) => Some(blocking_effect(&name)?),
        None => None,
    };
    Some(Toleration { key: given(&toleration.key), value, effect })
}

pub fn blocking_effect(name: &str) -> Option<Effect> {
    match name {
        "NoSchedule" => Some(Effect::NoSchedule),
        "NoExecute" => Some(Effect::NoExecute),
        _ => None,
    }
}

pub fn required_anti_affinity(affinity: Option<&core::Affinity>) -> &[core::PodAffinityTerm] {
    let anti = affinity.and_then(|affinity| affinity.pod_anti_affinity.as_ref());
    anti.and_then(|anti| anti.required_during_scheduling_ignored_during_execution.as_deref())
        .unwrap_or_default()
}

/// `None` for a term that selects no pod. A malformed selector is taken to select all, which is the safe side.
pub fn pod_term(term: &core::PodAffinityTerm, own_namespace: &Name) -> Option<PodTerm> {
    let read = |selector| selector::from_label_selector(selector).unwrap_or_default();
    let mut namespaces: Vec<Name> =
        term.namespaces.iter().flatten().map(|name| name.as_str().into()).collect();
    if namespaces.is_empty() && term.namespace_selector.is_none() {
        namespaces.push(own_namespace.clone());
    }
    Some(PodTerm {
        pods: read(term.label_selector.as_ref()?),
        namespaces,
        namespace_selector: term.namespace_selector.as_ref().map(read),
    })
}
