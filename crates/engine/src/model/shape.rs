//! All that a pod requires of a node, as one value that pods which are alike share.

use super::{Cards, ClaimSpec, Constraints, Relations, Resources, Shared};

/// What a pod asks of a node.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Shape {
    /// Includes one of the resource `pods`.
    pub requests: Resources,
    pub constraints: Shared<Constraints>,
    pub relations: Shared<Relations>,
    /// `requests` includes their compute.
    pub cards: Option<Cards>,
    /// The claims that the pod has to itself. `requests` includes the fewest devices that they can get.
    pub devices: Vec<Shared<ClaimSpec>>,
}

impl Shape {
    pub fn with_devices(&self, devices: Vec<Shared<ClaimSpec>>) -> Self {
        let mut requests = self.requests.clone();
        devices.iter().for_each(|spec| requests.add(&spec.least(), 1));
        Self { requests, devices, ..self.clone() }
    }
}
