//! Preemption and reclaim: whom to evict for a blocked group, and keeping the room for that claimant.
//!
//! Invariant: a plan is complete, takes no victim that it could spare, and counts only on holds that are open to the
//! claimant. The claimant is then held to those, so it uses the room that it evicted for.

mod candidate;
mod candidates;
mod departures;
mod hopefuls;
mod index;
mod lots;
mod nominations;
mod plan;
mod preemptor;
mod price;
mod rights;
mod stake;
mod sweep;
mod take_back;
mod victims;

pub use preemptor::Preemptor;
