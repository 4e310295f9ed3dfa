//! What the translator reports: facts for the engine, and stored objects for the reconcilers.

use muster_engine::{Fact, GroupId, Name, Uid};

use crate::dialects::Mirror;
use crate::output::{StoredBooking, StoredGroup, StoredQueue};

#[expect(clippy::large_enum_variant, reason = "nearly all are facts, which a box would make slower")]
pub enum Observed {
    Fact(Fact),
    Stored(Stored),
}

/// An object whose status Muster writes. It is `None` once the object is deleted.
pub enum Stored {
    Group(GroupId, Option<Box<StoredGroup>>),
    /// The annotation `muster.dev/status` of a pod that waits. It comes just before the pod's fact, and goes with the pod.
    LonePod(Uid, Name),
    Queue(Name, Option<Box<StoredQueue>>),
    Booking(Name, Option<Box<StoredBooking>>),
    /// The key is the object's API path. An object that is no concern of Muster's is `None` too.
    Mirror(Name, Option<Box<Mirror>>),
}
