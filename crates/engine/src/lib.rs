//! Every scheduling decision of Muster. Internal: this crate is unpublished and free to change.
//!
//! The [`Engine`] takes facts and the time, and returns steps and its next deadline. It has no
//! clock and does no I/O, and nothing in it depends on hash order, so a run replays from its inputs.
//! docs/architecture.md gives the order of the modules, and the words that they use.

mod admission;
mod contention;
mod engine;
mod group;
mod inventory;
mod ledger;
mod model;
mod place;
mod queueing;
mod quota;
mod rules;
mod view;

pub use engine::Engine;
pub use model::*;
pub use quota::DEFAULT_HALF_LIFE;
pub use view::{
    Account, BookingNote, BookingView, ChargeKind, ChargeView, Counts, Exit, Generated, GpuPart, GpuState,
    Gpus, GroupView, Holder, Lingering, MIN_ENDED_RUNS, NodeView, Obstacle, Outage, PLAYS, Play, Progress,
    QueueView, ReservationView, SignalView, StuckVictim, Tally, View, Want,
};
