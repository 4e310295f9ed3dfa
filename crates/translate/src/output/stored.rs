//! Muster's own objects as the API server stores them, which a reconciler compares a new status with.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use muster_api::{BookingStatus, PodGroupStatus, QueueStatus};
use muster_engine::Name;

use crate::wire::Meta;

pub struct StoredGroup {
    pub uid: String,
    pub generation: i64,
    pub created: muster_engine::Time,
    /// The spec, in the form of `Declaration::source`.
    pub spec: Name,
    pub owners: Vec<OwnerReference>,
    pub status: Versioned<StatusText>,
}

/// A PodGroup's status as JSON, which takes a fifth of the memory of its fields.
#[derive(Default)]
pub struct StatusText(Box<str>);

impl StatusText {
    pub fn of(status: &PodGroupStatus) -> Self {
        Self(serde_json::to_string(status).unwrap_or_default().as_str().into())
    }
}

impl StoredGroup {
    pub fn status(&self) -> Option<PodGroupStatus> {
        serde_json::from_str(&self.status.value.as_ref()?.0).ok()
    }
}

pub type StoredQueue = StoredStatus<QueueStatus>;
pub type StoredBooking = StoredStatus<BookingStatus>;

/// An object of which Muster writes only the status.
pub struct StoredStatus<S> {
    pub uid: String,
    pub generation: i64,
    pub status: Versioned<S>,
}

impl<S> StoredStatus<S> {
    pub(crate) fn of(object: &Meta, status: Option<S>) -> Self {
        let status = Versioned { value: status, version: object.resource_version.clone() };
        Self { uid: object.uid.clone(), generation: object.generation, status }
    }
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
