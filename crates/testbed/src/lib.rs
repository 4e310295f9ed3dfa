//! A cluster in memory and a virtual clock around the real engine. Internal: unpublished and free to change.
//!
//! [`Testbed`] is the one engine loop outside the operator: `simulate`, `plan`, the benchmarks and the tests all
//! run it. Tests add a [`checker`] that judges what it does, write their objects as a [`scenario`], or let a seed
//! [`play`] the tenants, the network and the faults.

pub mod checker;
mod claim_controller;
mod hardware;
pub mod play;
pub mod scenario;
mod server;
mod testbed;

pub use server::{Kubelets, Refused, Server};
pub use testbed::{Observer, Restless, Statuses, Testbed, Watch};
