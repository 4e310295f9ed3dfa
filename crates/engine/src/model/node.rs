//! Nodes, and the constraints by which a pod picks them.

use super::{Cards, Health, Labels, Name, Resource, Resources, Selector, Served, Symptoms, Test};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    pub name: Name,
    pub labels: Labels,
    pub allocatable: Resources,
    /// Its GPUs, if they can be shared.
    pub cards: Option<Cards>,
    pub taints: Vec<Taint>,
    pub cordoned: bool,
    /// What its kubelet declares that it can do.
    pub features: Vec<Name>,
    /// A resource that it offers and that Muster leaves out of `allocatable`, with the cause.
    pub withheld: Option<(Resource, Name)>,
    /// The engine takes these out, and sets `health` by them.
    pub symptoms: Symptoms,
    pub health: Health,
    /// Set by the engine, which also counts these in `allocatable`.
    pub served: Vec<Served>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Taint {
    pub key: Name,
    pub value: Name,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Effect {
    NoSchedule,
    NoExecute,
    PreferNoSchedule,
}

/// Each `None` matches anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Toleration {
    pub key: Option<Name>,
    pub value: Option<Tolerated>,
    pub effect: Option<Effect>,
}

impl Toleration {
    pub(crate) fn tolerates(&self, key: &str, value: &str, effect: Effect) -> bool {
        self.key.as_deref().is_none_or(|tolerated| tolerated == key)
            && self.value.as_ref().is_none_or(|tolerated| tolerated.includes(value))
            && self.effect.is_none_or(|tolerated| tolerated == effect)
    }
}

/// The values of a taint that are tolerated.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tolerated {
    Equal(Name),
    Above(i64),
    Below(i64),
}

impl Tolerated {
    /// Kubernetes compares only numbers that are written in the one usual way.
    pub fn number(text: &str) -> Option<i64> {
        text.parse().ok().filter(|number: &i64| number.to_string() == text)
    }

    fn includes(&self, value: &str) -> bool {
        match self {
            Self::Equal(tolerated) => **tolerated == *value,
            Self::Above(bound) => Self::number(value).is_some_and(|it| it > *bound),
            Self::Below(bound) => Self::number(value).is_some_and(|it| it < *bound),
        }
    }
}

/// One term of a node affinity.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeTerm {
    pub labels: Selector,
    pub name: Vec<Test>,
}

impl NodeTerm {
    pub(crate) fn matches(&self, node: &Node) -> bool {
        self.labels.matches(&node.labels) && self.name.iter().all(|test| test.passes(Some(&node.name)))
    }

    /// It then matches only the nodes that `other` does too.
    pub(crate) fn narrow(&mut self, other: &Self) {
        self.labels
            .0
            .extend(Vec::from_iter(other.labels.0.iter().filter(|it| !self.labels.0.contains(it)).cloned()));
        self.name.extend(Vec::from_iter(other.name.iter().filter(|it| !self.name.contains(it)).cloned()));
    }
}

/// Which nodes a pod may use, whatever runs on them.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Constraints {
    pub node_selector: Selector,
    /// Any one term must match; an empty list matches no node.
    pub node_affinity: Option<Vec<NodeTerm>>,
    pub tolerations: Vec<Toleration>,
    /// The node must declare each of these.
    pub features: Vec<Name>,
    /// Preferred node affinity, with its weights.
    pub preferred: Vec<(i32, NodeTerm)>,
}

impl Constraints {
    /// Whether it picks among the nodes by their labels or names.
    pub fn is_choosy(&self) -> bool {
        !self.node_selector.0.is_empty() || self.node_affinity.is_some()
    }
}
