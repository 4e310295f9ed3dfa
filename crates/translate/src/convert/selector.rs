//! Converts label selectors, and refuses malformed ones.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use muster_engine::{Name, Requirement, Selector, Test};

pub fn from_map(labels: &BTreeMap<String, String>) -> Selector {
    let equals = |(key, value): (&String, &String)| Requirement {
        key: key.as_str().into(),
        test: Test::In(vec![value.as_str().into()]),
    };
    Selector(labels.iter().map(equals).collect())
}

/// The error starts with the path of the wrong field inside the selector.
pub fn from_label_selector(selector: &LabelSelector) -> Result<Selector, String> {
    let mut all = selector.match_labels.as_ref().map(from_map).unwrap_or_default();
    for (index, expression) in selector.match_expressions.iter().flatten().enumerate() {
        let test = test(&expression.operator, &expression.values)
            .filter(|test| !matches!(test, Test::Gt(_) | Test::Lt(_)))
            .ok_or_else(|| {
                format!("matchExpressions[{index}]: use In or NotIn with values, or Exists or DoesNotExist without")
            })?;
        all.0.push(Requirement { key: expression.key.as_str().into(), test });
    }
    Ok(all)
}

/// `None` if the operator is unknown or its values do not suit it.
pub fn test(operator: &str, values: &Option<Vec<String>>) -> Option<Test> {
    let values = values.as_deref().unwrap_or_default();
    let names = || values.iter().map(|value| Name::from(value.as_str())).collect();
    match (operator, values) {
        ("In", [_, ..]) => Some(Test::In(names())),
        ("NotIn", [_, ..]) => Some(Test::NotIn(names())),
        ("Exists", []) => Some(Test::Exists),
        ("DoesNotExist", []) => Some(Test::DoesNotExist),
        ("Gt", [bound]) => bound.parse().ok().map(Test::Gt),
        ("Lt", [bound]) => bound.parse().ok().map(Test::Lt),
        _ => None,
    }
}
