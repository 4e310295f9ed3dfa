//! The queues: who may use each, how much, what each is owed, and what each has had.
//!
//! Invariant: every limit is enforced through an [`Allowance`], against the use that the ledger's accounts show.

pub mod access;
mod allowance;
mod balance;
pub mod guarantee;
mod history;
mod share_memo;
mod tree;
pub mod warnings;

pub use allowance::Allowance;
pub use balance::Balance;
pub use history::{DEFAULT_HALF_LIFE, History, smallest_users};
pub use share_memo::Share;
pub use tree::Queues;
