//! Replays jobs through the real engine on a virtual clock. Internal: unpublished and free to change.
//!
//! Jobs come from a [`trace`] or are [generated](generate). [`replay`] plays the cluster's part and
//! decides nothing. Every figure is worked out afterwards, from the [`History`] that it returns.

mod cluster;
mod faults;
mod forecasts;
mod generate;
mod hardware;
mod history;
mod job;
mod objects;
pub mod output;
mod queues;
mod replay;
mod report;
mod setup;
mod text_file;
mod timeline;
pub mod trace;

pub use faults::{Faults, LARGE_GANG, Outage};
pub use forecasts::forecast_stride;
pub use generate::{generate, generate_training};
pub use hardware::{Hardware, NodePool};
pub use history::{Cut, Fate, History};
pub use job::{Job, Millis};
pub use queues::Queues;
pub use replay::replay;
pub use report::{FaultFigures, Figures, NamedFigures, Report};
pub use setup::Setup;
pub use text_file::TextFile;
pub use timeline::Span;
