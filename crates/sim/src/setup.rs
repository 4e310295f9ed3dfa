//! The cluster that a trace is replayed on.

use crate::{Hardware, Queues};

pub struct Setup {
    pub hardware: Hardware,
    pub queues: Queues,
    /// Each job's true duration is its `maxRuntimeSeconds`.
    pub declare_runtimes: bool,
}
