//! What is known of a node's health.

use std::time::Duration;

use super::{Name, Time};

pub const DEFAULT_PROBATION: Duration = Duration::from_secs(14 * 86_400);

/// The engine's verdict on a node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Health {
    #[default]
    Sound,
    /// It has recovered from a fault of late, and is likely to have another.
    OnProbation,
    /// Its kubelet keeps rejecting pods.
    Avoided,
    /// This signal fires on it.
    Unhealthy(Name),
}

/// What a node's annotation keeps of its last fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probation {
    /// The fault lasts, and the probation begins at its end.
    Pending,
    Until(Time),
}

/// What a Node says of its own health.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Symptoms {
    /// The conditions and labels of it that mean "broken", each as `KEY=VALUE`.
    pub signals: Vec<Name>,
    pub probation: Option<Probation>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HealthNews {
    /// The node's kubelet has rejected so many pods that it gets none for a while.
    Avoided {
        node: Name,
        rejections: u32,
        period: Duration,
    },
    Unhealthy {
        node: Name,
        signal: Name,
    },
    OnProbation {
        node: Name,
        until: Time,
    },
    /// The signal fires on so many nodes that it is more likely to be broken than they are.
    Distrusted {
        signal: Name,
        nodes: u32,
    },
    TrustedAgain {
        signal: Name,
    },
}
