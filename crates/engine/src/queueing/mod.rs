//! The line of groups that wait for room or quota: their order, and the gate at which each waits.
//!
//! Invariant: nothing here walks the whole line, so an event costs about the same however many groups wait.

pub mod gate;
mod line;
pub mod order;

pub use line::Line;
