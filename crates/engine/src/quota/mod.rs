//! The queues: who may use each, how much, and what each is owed.
//!
//! Invariant: every limit is enforced through an [`Allowance`], against the use that the ledger's accounts show.

pub mod access;
mod allowance;
mod balance;
pub mod guarantee;
mod tree;
pub mod warnings;

pub use allowance::Allowance;
pub use balance::Balance;
pub use tree::Queues;
