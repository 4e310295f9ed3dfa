//! Every scheduling decision of Muster. Internal: this crate is unpublished and free to change.
//!
//! The [`Engine`] takes facts and the time, and returns steps and its next deadline. It has no
//! clock and does no I/O, and nothing in it depends on hash order, so a run replays from its inputs.

mod engine;
mod inventory;
mod ledger;
mod lifecycle;
mod model;
mod place;
mod policy;
mod rules;
mod share;
mod view;

pub use engine::{Engine, Tally};
pub use ledger::ChargeKind;
pub use model::*;
pub use view::*;
