//! Decisions between groups, for when there is too little for all: who reserves, who is evicted, and which nodes
//! are booked or have spares.
//!
//! Invariant: the holds of waiting groups are made afresh whenever room comes free, before any group is tried.
//! Claimants get theirs first. [`reserve`] and [`preempt`] each own their state, and meet only in the ledger.

pub mod book;
mod earmark;
pub mod preempt;
pub mod reserve;
pub mod spares;

pub use earmark::Earmark;
