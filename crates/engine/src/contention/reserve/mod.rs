//! Reservations: room and quota that are kept for the first blocked groups, so that smaller ones cannot starve them.
//!
//! Invariant: a group that could never fit reserves nothing. A reservation's start moves only for a group that is
//! ahead of it, as backfill is lent the room only on terms that end it in time.

mod contenders;
mod found;
mod owed_use;
mod reserver;
mod roster;
mod round;
mod search;
mod setbacks;
mod standing;
mod units;
mod upkeep;
mod waiting;

pub use reserver::Reserver;
