//! A real Kubernetes control plane on loopback, with simulated nodes, for the demo, tests and benchmarks.
//! Internal: this crate is unpublished and free to change.

mod api;
mod control_plane;
pub mod kubelets;
pub mod objects;
mod process;
mod tools;
mod wait;

pub use api::Api;
pub use control_plane::{ControlPlane, Endpoint, Settings, Snapshot};
pub use process::{Process, free_port, peak_memory};
pub use tools::{Tool, Tools};
pub use wait::wait_for;
