//! What exists in the cluster, whoever uses it: the nodes that a pod may use, topology, node health, Bookings, storage and devices.

mod bookings;
mod device_pool;
mod devices;
mod domains;
mod eligibility;
mod health;
pub mod node_rules;
mod signals;
mod storage;
mod strikes;
mod volume_backoffs;

pub use bookings::{Access, Booked, Bookings};
pub use device_pool::{DevicePool, Draw};
pub use devices::{Devices, Reachable};
pub use domains::{DomainCache, Domains, NodePath};
pub use eligibility::{Eligibility, Eligible};
pub use health::NodeHealth;
pub use signals::Fleet;
pub use storage::Storage;
pub use volume_backoffs::VolumeBackoffs;

/// Also the node's bit in a set of nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub usize);
