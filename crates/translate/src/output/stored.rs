//! Muster's own objects as the API server stores them, which a reconciler compares a new status with.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use muster_api::{BookingStatus, PodGroupStatus, QueueStatus, Usage};
use muster_engine::Name;
use serde_json::value::RawValue;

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

/// A Queue's status. The usage stays JSON, as it is most of the status and seldom has to be read.
#[derive(Default)]
pub struct SplitStatus {
    /// It has no usage.
    pub present: QueueStatus,
    pub usage: Option<UsageText>,
}

#[derive(Clone, PartialEq)]
pub struct UsageText(Name);

impl SplitStatus {
    pub(crate) fn read(fields: &BTreeMap<String, Box<RawValue>>) -> Option<Self> {
        let others = BTreeMap::from_iter(fields.iter().filter(|(name, _)| *name != "usage"));
        let present = serde_json::from_str(&serde_json::to_string(&others).ok()?).ok()?;
        Some(Self { present, usage: fields.get("usage").map(|it| UsageText(it.get().into())) })
    }

    pub fn into_whole(mut self) -> QueueStatus {
        self.present.usage = self.usage.and_then(|it| it.read().ok());
        self.present
    }
}

impl UsageText {
    pub fn of(usage: &Usage) -> Self {
        Self(serde_json::to_string(usage).unwrap_or_default().into())
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn read(&self) -> Result<Usage, String> {
        serde_json::from_str(&self.0).map_err(|error| format!("status.usage: {error}"))
    }
}

pub type StoredQueue = StoredStatus<SplitStatus>;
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
