//! A pod's node selector, node affinity and tolerations.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1 as core;
use muster_engine::{
    Constraints, Effect, Name, NodeTerm, Requirement, Selector, Taint, Tolerated, Toleration,
};

use super::selector;

/// A malformed term matches no node. If that leaves no required term, the second value names it.
pub fn of(
    node_selector: &BTreeMap<String, String>,
    affinity: Option<&core::Affinity>,
    tolerations: &[core::Toleration],
) -> (Constraints, Option<String>) {
    let affinity = affinity.and_then(|affinity| affinity.node_affinity.as_ref());
    let required = affinity.and_then(|it| it.required_during_scheduling_ignored_during_execution.as_ref());
    let terms = || required.iter().flat_map(|it| &it.node_selector_terms).map(node_term);
    let usable = required.map(usable_terms).unwrap_or_default();
    let first_malformed = || {
        terms().enumerate().find_map(|(index, term)| {
            let field =
                "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms";
            Some(format!("{field}[{index}].{}", term.err()?))
        })
    };
    let problem = if usable.is_empty() { first_malformed() } else { None };
    let preferred = affinity
        .iter()
        .flat_map(|it| it.preferred_during_scheduling_ignored_during_execution.iter().flatten());
    let constraints = Constraints {
        node_selector: selector::from_map(node_selector),
        node_affinity: required.is_some().then_some(usable),
        tolerations: tolerations.iter().filter_map(toleration).collect(),
        features: Vec::new(),
        preferred: preferred.filter_map(|it| Some((it.weight, node_term(&it.preference).ok()??))).collect(),
    };
    (constraints, problem)
}

pub fn usable_terms(selector: &core::NodeSelector) -> Vec<NodeTerm> {
    selector.node_selector_terms.iter().filter_map(|term| node_term(term).ok()?).collect()
}

/// `None` for an empty term, which matches no node. The error starts with the path of the wrong field.
pub fn node_term(term: &core::NodeSelectorTerm) -> Result<Option<NodeTerm>, String> {
    let label = |(index, given): (usize, &core::NodeSelectorRequirement)| {
        let test = selector::test(&given.operator, &given.values).ok_or_else(|| {
            format!("matchExpressions[{index}]: use In or NotIn with values, Exists or DoesNotExist without, or Gt or Lt with one whole number")
        })?;
        Ok::<_, String>(Requirement { key: given.key.as_str().into(), test })
    };
    let name = |(index, given): (usize, &core::NodeSelectorRequirement)| match selector::test(
        &given.operator,
        &given.values,
    ) {
        Some(test) if given.key == "metadata.name" => Ok(test),
        _ => Err(format!("matchFields[{index}]: use the key metadata.name, with In or NotIn")),
    };
    let term = NodeTerm {
        labels: Selector(
            term.match_expressions.iter().flatten().enumerate().map(label).collect::<Result<_, _>>()?,
        ),
        name: term.match_fields.iter().flatten().enumerate().map(name).collect::<Result<_, _>>()?,
    };
    Ok((term != NodeTerm::default()).then_some(term))
}

/// Returns `None` for a toleration that matches no taint.
pub fn toleration(toleration: &core::Toleration) -> Option<Toleration> {
    let given = |field: &Option<String>| field.as_deref().filter(|text| !text.is_empty()).map(Name::from);
    let value = match toleration.operator.as_deref().unwrap_or_default() {
        "Exists" => None,
        "" | "Equal" => Some(Tolerated::Equal(given(&toleration.value).unwrap_or_default())),
        "Gt" => Some(Tolerated::Above(Tolerated::number(&given(&toleration.value)?)?)),
        "Lt" => Some(Tolerated::Below(Tolerated::number(&given(&toleration.value)?)?)),
        _ => return None,
    };
    let effect = match given(&toleration.effect) {
        Some(name) => Some(effect(&name)?),
        None => None,
    };
    Some(Toleration { key: given(&toleration.key), value, effect })
}

/// Returns `None` for a taint whose effect is not known.
pub fn taint(taint: &core::Taint) -> Option<Taint> {
    let value = taint.value.as_deref().unwrap_or_default().into();
    Some(Taint { key: taint.key.as_str().into(), value, effect: effect(&taint.effect)? })
}

fn effect(name: &str) -> Option<Effect> {
    match name {
        "NoSchedule" => Some(Effect::NoSchedule),
        "NoExecute" => Some(Effect::NoExecute),
        "PreferNoSchedule" => Some(Effect::PreferNoSchedule),
        _ => None,
    }
}
