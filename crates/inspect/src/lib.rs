//! Shows people what a cluster is doing. It reads with the caller's own rights, and stores nothing.
//! Internal: this crate is unpublished and free to change.

pub mod dashboard;
pub mod explain;
pub mod groups;
pub mod jobs;
pub mod leader;
mod near_misses;
pub mod nodes;
mod output;
mod picture;
pub mod plan;
pub mod queues;
mod reader;
mod reading;
mod snapshot;
mod tree;
pub mod usage;

pub use output::{Format, Report};
pub use reader::{Reader, Scope};
pub use reading::Settings;
