//! Drives the engine against a live cluster, and writes what it decides.
//! Internal: this crate is unpublished and free to change.

mod backlog;
mod call;
mod driver;
mod election;
mod error;
mod forecaster;
mod hardware_series;
mod health;
mod lag;
mod log;
mod metrics;
mod options;
pub mod permissions;
mod preflight;
mod provisions;
mod reconcile;
mod registry;
mod run;
mod seal_key;
mod server;
mod standby;
mod steps;
mod term;
mod usage_series;

pub use error::Error;
pub use muster_engine::DEFAULT_HALF_LIFE;
pub use options::Options;
pub use run::run;
