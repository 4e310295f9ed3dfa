//! The manual's table of evictions.

/// Why Muster deletes pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The gang never started whole.
    BindUndone,
    /// Replacements found no room in time, and the group asked to be requeued then.
    Requeued,
    WaitLimit,
    RuntimeLimit,
    /// For a group of higher priority in the same queue.
    Preempted,
    /// For a queue that is within its guarantee, from one that is beyond its own.
    Reclaimed,
}

impl Cause {
    pub const ALL: [Cause; 6] = [
        Self::BindUndone,
        Self::Requeued,
        Self::WaitLimit,
        Self::RuntimeLimit,
        Self::Preempted,
        Self::Reclaimed,
    ];

    pub(crate) fn is_time_limit(self) -> bool {
        matches!(self, Self::WaitLimit | Self::RuntimeLimit)
    }
}
