//! A Booking: nodes that an admin has set aside for a time.

use super::{Name, Selector, Time};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BookingSpec {
    pub selector: Selector,
    /// So many of the nodes that match. `None` for all.
    pub count: Option<u32>,
    pub start: Time,
    pub end: Time,
    /// The groups in and below these may name it. With none it is for maintenance.
    pub queues: Vec<Name>,
    /// What is in the way at its start is evicted, and not left to end.
    pub evicts: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BookingObject {
    pub created: Time,
    /// The error says which field is wrong.
    pub spec: Result<BookingSpec, Name>,
    /// Read only when the engine first meets the Booking. From then on it knows better.
    pub record: BookingRecord,
}

/// What a Booking's status keeps for a restart.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BookingRecord {
    /// Its present spec has been accepted, and so stays in force if it comes to lack nodes.
    pub is_accepted: bool,
    /// It was active under its last spec, and so stays in force through an edit that leaves its start in the past.
    pub was_active: bool,
    pub nodes: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BookingPhase {
    Refused(BookingRefusal),
    Ahead,
    Begun,
    Over,
}

/// Why a Booking has no nodes, and evicts nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BookingRefusal {
    Invalid(Name),
    /// None of its queues exists.
    NoQueue(Vec<Name>),
    TooFewNodes {
        matching: u32,
        needed: u32,
    },
    /// This Booking has nodes that it needs, for some of its time.
    Overlap(Name),
}
