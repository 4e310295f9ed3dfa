//! The engine's vocabulary: small values with exact integers.

mod blocker;
mod cards;
mod devices;
mod exchange;
mod maps;
mod node;
mod pod;
mod relations;
mod resources;
mod run;
mod selector;
mod shared;
mod spec;
mod storage;
mod time;

pub use blocker::*;
pub use cards::*;
pub use devices::*;
pub use exchange::*;
pub(crate) use maps::*;
pub use node::*;
pub use pod::*;
pub use relations::*;
pub use resources::*;
pub use run::*;
pub use selector::*;
pub use shared::*;
pub use spec::*;
pub use storage::*;
pub use time::*;

/// Text that is cheap to clone.
pub type Name = std::sync::Arc<str>;
