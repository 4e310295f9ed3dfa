//! Objects of other projects, which change what Muster's own facts are: jobs, and other schedulers' groups and queues.
//!
//! The [`Directory`] keeps what each one says. A fact that was derived from it is derived again when it changes.

mod catalog;
mod directory;
mod groups;
mod members;
mod mirror;
mod objects;
mod queues;
mod readers;

pub use catalog::{Catalog, ForeignKind};
pub use directory::Sought;
pub(crate) use directory::{Directory, Gap, Lookup};
pub(crate) use groups::Groups;
pub(crate) use members::Members;
pub use mirror::{Mirror, Reflected};
pub(crate) use queues::Queues;
pub(crate) use readers::Readers;
