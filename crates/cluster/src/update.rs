//! What following a cluster reports to its caller.

use muster_translate::Observed;

use crate::connection::ApiError;

pub enum Update {
    /// All that follows from one change.
    Observed(Vec<Observed>),
    /// Sent once, when every kind has been listed.
    Listed,
    /// Sent once, after that, when no change from before the takeover is missing. Decisions may begin.
    Loaded,
    /// Changes to the resource are being missed, until [`Update::CaughtUp`].
    Behind {
        resource: &'static str,
        verb: &'static str,
        error: ApiError,
    },
    CaughtUp {
        resource: &'static str,
    },
}
