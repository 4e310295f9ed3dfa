//! The manual's table of evictions.

use super::{Name, Time};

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
    /// It had borrowed the spare of a gang that has lost a member.
    SpareTaken,
    /// Its nodes are wanted for a Booking.
    Booked,
    /// The gang was bound, and was not Ready in time.
    NotReady,
}

impl Cause {
    pub const ALL: [Cause; 9] = [
        Self::BindUndone,
        Self::Requeued,
        Self::WaitLimit,
        Self::RuntimeLimit,
        Self::Preempted,
        Self::Reclaimed,
        Self::SpareTaken,
        Self::Booked,
        Self::NotReady,
    ];

    /// Whether the pods go because someone else needs their room, and through no fault of their own.
    pub fn makes_room(self) -> bool {
        matches!(self, Self::Preempted | Self::Reclaimed | Self::SpareTaken | Self::Booked)
    }

    pub(crate) fn is_time_limit(self) -> bool {
        matches!(self, Self::WaitLimit | Self::RuntimeLimit)
    }
}

/// Whom pods are evicted for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Beneficiary {
    /// Its name is given only within its namespace.
    Group {
        queue: Name,
        name: Option<Name>,
    },
    Booking(Name),
}

/// The latest eviction of a group's pods.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LastEviction {
    pub at: Time,
    pub cause: Cause,
    pub pods: u32,
    /// Only members beyond the minimum went.
    pub is_of_surplus: bool,
    /// `None` too for an eviction that an earlier leader began.
    pub claimant: Option<Beneficiary>,
}
