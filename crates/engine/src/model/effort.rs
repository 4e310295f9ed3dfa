//! The kinds of work that are counted.

/// What a search spends work on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Judging nodes.
    Nodes,
    /// Charging members, and taking that back.
    Members,
    /// Counting the pods that affinity and spread select.
    Terms,
    /// Choosing devices.
    Devices,
}
