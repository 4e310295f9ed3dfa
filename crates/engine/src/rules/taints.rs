use crate::model::{Constraints, Effect, Node, Rejection};

pub fn check(constraints: &Constraints, node: &Node) -> Result<(), Rejection> {
    match node.taints.iter().find(|taint| !tolerates(constraints, &taint.key, &taint.value, taint.effect)) {
        Some(taint) => Err(Rejection::Taint(taint.key.clone())),
        None => Ok(()),
    }
}

pub fn tolerates(constraints: &Constraints, key: &str, value: &str, effect: Effect) -> bool {
    constraints.tolerations.iter().any(|toleration| {
        toleration.key.as_deref().is_none_or(|tolerated| tolerated == key)
            && toleration.value.as_deref().is_none_or(|tolerated| tolerated == value)
            && toleration.effect.is_none_or(|tolerated| tolerated == effect)
    })
}
