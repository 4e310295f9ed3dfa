//! Labels and label selectors.

use super::{Name, Shared};

/// A key and its value.
pub type Label = Shared<(Name, Name)>;

/// Sorted by key.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Labels(Box<[Label]>);

impl Labels {
    pub fn get(&self, key: &str) -> Option<&Name> {
        self.find(key).map(|label| &label.1)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Label> {
        self.0.iter()
    }

    pub(crate) fn find(&self, key: &str) -> Option<&Label> {
        self.0.binary_search_by(|label| (*label.0).cmp(key)).ok().map(|index| &self.0[index])
    }
}

impl FromIterator<Label> for Labels {
    fn from_iter<I: IntoIterator<Item = Label>>(labels: I) -> Self {
        let mut labels: Box<[_]> = labels.into_iter().collect();
        labels.sort_by(|a, b| a.0.cmp(&b.0));
        Self(labels)
    }
}

impl<K: Into<Name>, V: Into<Name>> FromIterator<(K, V)> for Labels {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        pairs.into_iter().map(|(key, value)| Shared::new((key.into(), value.into()))).collect()
    }
}

/// All requirements must hold, so an empty selector matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Selector(pub Vec<Requirement>);

impl Selector {
    pub fn nothing() -> Self {
        Self(vec![Requirement { key: Name::default(), test: Test::In(Vec::new()) }])
    }

    /// A key, and values of which whatever it matches must have one.
    pub(crate) fn anchor(&self) -> Option<(&Name, &[Name])> {
        self.0.iter().find_map(|Requirement { key, test }| match test {
            Test::In(values) => Some((key, values.as_slice())),
            _ => None,
        })
    }

    /// True if the two require different values of some key, so that nothing can match both.
    pub(crate) fn excludes(&self, other: &Self) -> bool {
        let clash = |a: &Requirement, b: &Requirement| match (&a.test, &b.test) {
            (Test::In(ours), Test::In(theirs)) => {
                a.key == b.key && !ours.iter().any(|it| theirs.contains(it))
            }
            _ => false,
        };
        self.0.iter().any(|a| other.0.iter().any(|b| clash(a, b)))
    }

    /// Its requirements, and one more for each 16 of their values.
    pub(crate) fn size(&self) -> usize {
        let values = |it: &Requirement| match &it.test {
            Test::In(values) | Test::NotIn(values) => values.len(),
            _ => 0,
        };
        self.0.len() + self.0.iter().map(values).sum::<usize>() / 16
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &Name> {
        self.0.iter().map(|requirement| &requirement.key)
    }

    /// Whether it has every requirement of the other.
    pub(crate) fn implies(&self, other: &Self) -> bool {
        other.0.iter().all(|requirement| self.0.contains(requirement))
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|requirement| requirement.test.passes(labels.get(&requirement.key)))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Requirement {
    pub key: Name,
    pub test: Test,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Test {
    In(Vec<Name>),
    NotIn(Vec<Name>),
    Exists,
    DoesNotExist,
    Gt(i64),
    Lt(i64),
}

impl Test {
    pub fn passes(&self, value: Option<&Name>) -> bool {
        let number = || value.and_then(|text| text.parse::<i64>().ok());
        match self {
            Self::In(values) => value.is_some_and(|value| values.contains(value)),
            Self::NotIn(values) => !value.is_some_and(|value| values.contains(value)),
            Self::Exists => value.is_some(),
            Self::DoesNotExist => value.is_none(),
            Self::Gt(bound) => number().is_some_and(|number| number > *bound),
            Self::Lt(bound) => number().is_some_and(|number| number < *bound),
        }
    }
}
