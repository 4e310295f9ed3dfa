//! What Muster writes to the API: status, messages and patches, each a pure function of the engine's output.

mod claim_patch;
pub mod message;
pub mod status;
mod stored;

pub use claim_patch::claim_patch;
pub use stored::{StoredGroup, StoredQueue, Versioned};
