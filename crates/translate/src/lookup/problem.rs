//! Why a pod's group, or that group's spec, cannot be told.

#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    Invalid(String),
    Unsupported(String),
    /// An object that would tell the pod's group is missing, or cannot be read.
    Unresolved(String),
}

impl From<String> for Problem {
    fn from(problem: String) -> Self {
        Self::Invalid(problem)
    }
}
