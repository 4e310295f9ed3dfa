//! The engine's vocabulary: small values with exact integers.

mod blocker;
mod exchange;
mod node;
mod pod;
mod resources;
mod run;
mod selector;
mod shared;
mod spec;
mod time;

pub use blocker::*;
pub use exchange::*;
pub use node::*;
pub use pod::*;
pub use resources::*;
pub use run::*;
pub use selector::*;
pub use shared::*;
pub use spec::*;
pub use time::*;

/// Text that is cheap to clone.
pub type Name = std::sync::Arc<str>;
