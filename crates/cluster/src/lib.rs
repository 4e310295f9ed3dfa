//! Reads a cluster: the one path by which its state reaches an engine.
//! Internal: this crate is unpublished and free to change.

mod chores;
mod connection;
mod credentials;
mod discovery;
mod follow;
mod follower;
mod known;
mod list;
mod owners;
mod shared;
mod source;
mod takeover;
mod update;
mod watch;

pub use connection::{ApiError, ConnectError, Connection};
pub use follow::{WATCHED, follow, follow_ahead, load};
pub use list::list;
pub use update::Update;
