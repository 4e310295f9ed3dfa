//! A group's life, from its first pod to its last: its members, its run and terms, its holds, and its demand.
//!
//! Invariant: events only record what happened. [`review`] then derives what the group needs from its present state,
//! so a restart, which sees that state without the events, comes to the same answer. A [`Group`]'s fields change only
//! inside this module. Later layers reach the ledger, the steps and the timers through [`World`], and each of those
//! keeps its own invariants.

pub mod bookings;
pub mod checkpoints;
pub mod choice;
mod demand;
mod derive;
mod device_claims;
pub mod evict;
mod eviction;
mod following;
mod grace;
mod holds;
mod intake;
mod jobs;
mod late;
mod late_claims;
mod limits;
mod members;
mod mending;
mod outbox;
pub mod pods;
mod progress;
mod readiness;
mod restart;
mod restore;
mod restore_holds;
mod review;
mod revisions;
mod run;
mod segments;
mod shortfall;
pub mod spares;
mod state;
pub mod steering;
mod steps;
mod stopping;
mod surplus;
mod terms;
mod timers;
mod world;

pub use demand::{Demand, DemandKind, Expected};
pub use holds::{misplaced, traded_in, will_be_held};
pub use intake::{Intake, Offer};
pub use late::awaited as awaited_members;
pub use members::{Likeness, Member, MemberSet, MemberState, PodEntry};
pub use review::{Stall, Wait, review};
pub use run::FOLLOWERS_HELD_FOR;
pub use shortfall::Shortfall;
pub use state::{Group, Groups};
pub use surplus::{Surplus, Unit};
pub use timers::Timer;
pub use world::{Catalog, LostWork, World};
