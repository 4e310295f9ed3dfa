//! Decisions between groups, for when there is too little for all: who reserves, and who is evicted.
//!
//! Invariant: the holds of waiting groups are made afresh whenever room comes free, before any group is tried.
//! Claimants get theirs first. [`reserve`] and [`preempt`] each own their state, and meet only in the ledger.

mod earmark;
pub mod preempt;
pub mod reserve;

pub use earmark::Earmark;
