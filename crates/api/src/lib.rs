//! The `muster.dev/v1alpha1` API of the Muster gang scheduler.
//!
//! Structs and enums are `#[non_exhaustive]` so that later releases can add to them: start from a
//! constructor or `Default`, then set fields. As with any library built on `k8s-openapi`, the final
//! program chooses the Kubernetes version by enabling one of that crate's features.
//!
//! ```
//! use muster_api::{PodGroup, PodGroupSpec, Role};
//!
//! let mut spec = PodGroupSpec::new(5);
//! spec.queue = Some("research".into());
//! spec.roles = vec![Role::new("ps", 1), Role::new("worker", 4)];
//! assert_eq!(PodGroup::new("bert", spec).spec.min_member, 5);
//! ```
#![warn(missing_docs)]
#![allow(clippy::duplicated_attributes, reason = "it mistakes printer columns of one type for repeats")]

mod booking;
mod crds;
pub mod keys;
pub mod limits;
mod pod_group;
mod pod_group_status;
mod quantity;
mod queue;
mod queue_usage;
pub mod reasons;

pub use booking::*;
pub use crds::crds;
pub use pod_group::*;
pub use pod_group_status::*;
pub use quantity::{Quantity, QuantityError, ResourceList};
pub use queue::*;
pub use queue_usage::*;
