//! A group's life, from its first pod to its last.
//!
//! Events only record what happened. [`review`] then derives what the group needs from its present
//! state, so a restart, which sees that state without the events, comes to the same answer.

pub mod admit;
mod ask;
pub mod binding;
mod deadlines;
pub mod devices;
pub mod eviction;
mod group;
pub mod holds;
mod late;
mod members;
mod models;
mod need;
pub mod pods;
pub mod request;
pub mod reserve;
mod restore;
mod restore_holds;
mod review;
mod run;
mod selection;
mod steps;
pub mod surplus;
mod volumes;
mod wants;
mod world;

pub use group::{BeyondQuota, Group};
pub use members::{Member, Standing};
pub use review::review;
pub use world::World;
