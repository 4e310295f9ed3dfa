//! The largest objects that Muster takes.

/// The highest `minMember`.
pub const MAX_MEMBERS: u32 = 100_000;
/// The most roles in a PodGroup.
pub const MAX_ROLES: usize = 64;
/// The most segments of a late role.
pub const MAX_LATE_SEGMENTS: u32 = 4096;
/// The most resources in one list, such as a quota.
pub const MAX_RESOURCES: usize = 256;
/// The longest `muster.dev/spec` annotation, in bytes.
pub const MAX_SPEC_BYTES: usize = 65_536;
/// The longest quantity, in bytes.
pub const MAX_QUANTITY_BYTES: usize = 64;
/// The longest time limit or hold: ten years.
pub const MAX_SECONDS: i64 = 315_360_000;
/// The most keys in `topology.required`, and in `topology.preferred`.
pub const MAX_TOPOLOGY_KEYS: usize = 8;
/// The longest key of a label, in bytes.
pub const MAX_LABEL_KEY_BYTES: usize = 317;
/// The highest `weight` of a Queue.
pub const MAX_WEIGHT: u32 = 1_000_000;
/// The most pools in a Queue, and the most labels that select one.
pub const MAX_POOLS: usize = 32;
/// The longest name of a user, in bytes. A longer one is cut.
pub const MAX_USER_BYTES: usize = 253;
/// The most spares of one PodGroup.
pub const MAX_SPARES: u32 = 256;
/// The highest `nodes` of a Booking, and the most that its status lists.
pub const MAX_BOOKED_NODES: u32 = 5000;
/// The most labels, and the most queues, that a Booking names, and the most obstacles that its status lists.
pub const MAX_BOOKING_ITEMS: usize = 64;
