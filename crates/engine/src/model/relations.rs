//! Pod affinity, anti-affinity, topology spread and host ports.

use super::{Name, Selector};

/// How a pod's place depends on other pods.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Relations {
    /// Required affinity. A peer must match all the terms.
    pub affinity: Vec<PodTerm>,
    /// Required anti-affinity, which also binds pods that come later.
    pub anti_affinity: Vec<PodTerm>,
    /// Preferred affinity and, with a negative weight, preferred anti-affinity.
    pub preferred_affinities: Vec<(i32, PodTerm)>,
    pub spread: Vec<Spread>,
    pub host_ports: Vec<HostPort>,
}

impl Relations {
    /// Every selector that is put to other pods' labels.
    pub(crate) fn selectors(&self) -> impl Iterator<Item = &Selector> {
        let preferred_affinities = self.preferred_affinities.iter().map(|(_, term)| term);
        let terms = self.affinity.iter().chain(&self.anti_affinity).chain(preferred_affinities);
        terms.map(|term| &term.pods).chain(self.spread.iter().map(|spread| &spread.pods))
    }
}

/// Selects pods, and names the node label whose values are the domains that they are counted in.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PodTerm {
    pub pods: Selector,
    /// With no selector either, the namespace of the pod that has the term.
    pub namespaces: Vec<Name>,
    pub namespace_selector: Option<Selector>,
    pub topology_key: Name,
}

/// A topology spread constraint.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Spread {
    pub pods: Selector,
    pub topology_key: Name,
    pub max_skew: u32,
    pub min_domains: u32,
    /// `DoNotSchedule`.
    pub required: bool,
    /// Nodes that the pod's node affinity excludes are not counted.
    pub honours_affinity: bool,
    /// Nodes whose taints the pod does not tolerate are not counted.
    pub honours_taints: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HostPort {
    pub number: i32,
    pub protocol: Name,
    /// `None` for all of the node's addresses.
    pub address: Option<Name>,
}
