//! The edge of Muster: API objects become facts, and the engine's views become status.
//! Internal: this crate is unpublished and free to change. It does no I/O.

mod amounts;
mod clock;
mod constraints;
mod devices;
mod dialects;
mod field;
mod foreign;
mod grouping;
mod kinds;
pub mod message;
mod node;
mod pod;
mod pod_group;
mod queue;
mod record;
mod relations;
mod requests;
mod seal;
mod selector;
mod sharing;
pub mod status;
mod storage;
mod stored;
mod translator;
mod unsupported;
pub mod wire;
pub mod workloads;

pub use amounts::{in_base_units, readable, resources_in, to_list};
pub use clock::{timestamp, to_time};
pub use devices::claim_patch;
pub use foreign::{Catalog, ForeignKind, Mirror, Reflected, Sought};
pub use kinds::{Kind, Object};
pub use pod::{DISRUPTION_TARGET, POD_SCHEDULED, eviction_reason, uid_text};
pub use seal::Seal;
pub use sharing::annotations as card_annotations;
pub use storage::{BOUND_BY_CONTROLLER, SELECTED_NODE};
pub use stored::{Stored, StoredGroup, StoredQueue, Versioned};
pub use translator::{Observed, Translator};
