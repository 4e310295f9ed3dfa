//! The edge of Muster: API objects become facts, and the engine's views become status.
//! Internal: this crate is unpublished and free to change. It does no I/O.
//!
//! A module imports only from those before it, and `output` and `workloads` not from each other:
//!
//! ```text
//! keys < wire < convert < output, workloads < lookup < dialects < grouping < directory < translator
//! ```

mod convert;
mod dialects;
mod directory;
mod grouping;
mod keys;
mod lookup;
mod output;
mod translator;
pub mod wire;
pub mod workloads;

pub use convert::amounts::{in_base_units, readable, resources_in, to_list};
pub use convert::autoscalers::marks as autoscaler_marks;
pub use convert::clock::{timestamp, to_time};
pub use convert::devices::{Chore, DoneChore};
pub use convert::job_mark::patch as job_patch;
pub use convert::node_health;
pub use convert::pod::{DISRUPTION_TARGET, POD_SCHEDULED, eviction_reason, uid_text};
pub use convert::seal::Seal;
pub use convert::sharing::annotations as card_annotations;
pub use convert::text::{csv_cell, user_name};
pub use convert::usage::{read as read_usage, write as write_usage};
pub use dialects::{Mirror, Reflected};
pub use directory::{Catalog, ForeignKind, Sought};
pub use keys::storage::{BOUND_BY_CONTROLLER, SELECTED_NODE};
pub use output::{
    ClaimRequest, RunLine, SplitStatus, StatusText, StoredBooking, StoredGroup, StoredQueue, UsageText,
    Versioned, booking_status, claim_request, extended_claim_status, message, status,
};
pub use translator::{Kind, Object, Observed, Stored, Translator};
