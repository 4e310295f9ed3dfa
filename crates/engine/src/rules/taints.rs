use crate::model::{Constraints, Effect, Node, Rejection, Taint};

pub fn check(constraints: &Constraints, node: &Node) -> Result<(), Rejection> {
    match untolerated(constraints, node).find(|taint| taint.effect != Effect::PreferNoSchedule) {
        Some(taint) => Err(Rejection::Taint(taint.key.clone())),
        None => Ok(()),
    }
}

pub fn count_soft(constraints: &Constraints, node: &Node) -> usize {
    untolerated(constraints, node).filter(|taint| taint.effect == Effect::PreferNoSchedule).count()
}

fn untolerated<'a>(constraints: &Constraints, node: &'a Node) -> impl Iterator<Item = &'a Taint> {
    node.taints.iter().filter(|taint| !tolerates(constraints, &taint.key, &taint.value, taint.effect))
}

pub fn tolerates(constraints: &Constraints, key: &str, value: &str, effect: Effect) -> bool {
    constraints.tolerations.iter().any(|toleration| {
        toleration.key.as_deref().is_none_or(|tolerated| tolerated == key)
            && toleration.value.as_deref().is_none_or(|tolerated| tolerated == value)
            && toleration.effect.is_none_or(|tolerated| tolerated == effect)
    })
}
