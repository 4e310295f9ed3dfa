//! What Muster writes to the API: status, messages and patches, each a pure function of the engine's output.

pub mod booking_status;
mod claim_request;
mod extended_claim;
pub mod message;
mod run_line;
pub mod status;
mod stored;

pub use claim_request::{ClaimRequest, claim_request};
pub use extended_claim::extended_claim_status;
pub use run_line::RunLine;
pub use stored::{
    SplitStatus, StatusText, StoredBooking, StoredGroup, StoredQueue, StoredStatus, UsageText, Versioned,
};
