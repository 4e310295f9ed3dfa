//! What the engine shows of its state. Status, metrics and messages are pure functions of these views.
//!
//! Invariant: no decision reads anything here.

mod bookings;
mod forecasts;
mod gpu_devices;
mod groups;
mod holders;
mod nodes;
mod positions;
mod queues;
mod room;
mod run_times;
mod runs;
mod scale_up;
mod shown;
mod tallies;
mod types;
mod unattended;
mod usage;

pub use bookings::{BookingNote, BookingView, Exit, Obstacle};
pub use forecasts::{MIN_ENDED_RUNS, PLAYS, Play};
pub use holders::{Holder, Want};
pub use room::{GpuPart, GpuState, Gpus, NodeView, Outage};
pub use run_times::Draws;
pub use runs::gpus_of;
pub use shown::Shown;
pub use tallies::Tally;
pub use types::*;
pub use unattended::Unattended;

use crate::admission::Admissions;
use crate::contention::book::Booker;
use crate::contention::preempt::Preemptor;
use crate::contention::reserve::Reserver;
use crate::group::{Groups, World};
use crate::inventory::NodeHealth;

/// A look at the whole engine.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub(crate) world: &'a World,
    pub(crate) groups: &'a Groups,
    pub(crate) admissions: &'a Admissions,
    pub(crate) reserver: &'a Reserver,
    pub(crate) preemptor: &'a Preemptor,
    pub(crate) booker: &'a Booker,
    pub(crate) health: &'a NodeHealth,
    pub(crate) shown: &'a Shown,
}
