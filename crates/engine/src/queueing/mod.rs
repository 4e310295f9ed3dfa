//! The line of groups that wait for room or quota: their order, and the gate at which each waits.
//!
//! Invariant: no event walks the whole line, so it costs about the same however many groups wait. Only a refresh
//! does, at most once a second.

pub mod gate;
mod line;
pub mod order;

pub use line::Line;
