//! The PodGroups and Queues as the API server stores them, which a reconciler compares a new status with.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use muster_api::{PodGroupStatus, QueueStatus};
use muster_engine::Name;

pub struct StoredGroup {
    pub uid: String,
    pub generation: i64,
    pub created: muster_engine::Time,
    /// The spec, in the form of `Declaration::source`.
    pub spec: Name,
    pub owners: Vec<OwnerReference>,
    pub status: Versioned<PodGroupStatus>,
}

pub struct StoredQueue {
    pub uid: String,
    pub generation: i64,
    pub status: Versioned<QueueStatus>,
}

/// A status, as of one version of its object.
#[derive(Default)]
pub struct Versioned<S> {
    pub value: Option<S>,
    pub version: String,
}

impl<S> Versioned<S> {
    /// The watch and the answers to Muster's own writes can come in either order.
    pub fn keep_newer(&mut self, other: Self) {
        if (other.version.len(), &other.version) > (self.version.len(), &self.version) {
            *self = other;
        }
    }
}
