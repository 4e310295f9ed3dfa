//! The few fields of each API object that scheduling needs.
//!
//! The rest is skipped while parsing, so memory does not depend on how large objects are.

mod annotations;
mod devices;
mod pod;
mod storage;

use std::collections::BTreeMap;

pub use annotations::Annotations;
pub use devices::*;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Taint;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, OwnerReference};
use muster_api::ResourceList;
use muster_engine::{GroupId, GroupKey, Name, ObjectKey, Owner};
pub use pod::*;
use serde::Deserialize;
pub use storage::*;

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    pub name: String,
    pub generate_name: String,
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    pub creation_timestamp: Option<Timestamp>,
    pub deletion_timestamp: Option<Timestamp>,
    pub labels: BTreeMap<String, String>,
    pub annotations: Annotations,
    pub finalizers: Vec<String>,
    pub owner_references: Vec<OwnerReference>,
}

impl Meta {
    /// An empty value counts as none.
    pub(crate) fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub(crate) fn controlling_owner(&self) -> Option<Owner> {
        self.controller().map(owner)
    }

    pub(crate) fn as_owner(&self, api_version: &str, kind: &str) -> Owner {
        Owner {
            api_version: api_version.into(),
            kind: kind.into(),
            name: self.into(),
            uid: self.uid.as_str().into(),
        }
    }

    pub(crate) fn controller(&self) -> Option<&OwnerReference> {
        self.owner_references.iter().find(|owner| owner.controller == Some(true))
    }
}

impl From<&Meta> for Name {
    fn from(meta: &Meta) -> Name {
        meta.name.as_str().into()
    }
}

impl From<&Meta> for ObjectKey {
    fn from(meta: &Meta) -> ObjectKey {
        (meta.namespace.as_str().into(), meta.into())
    }
}

impl From<&Meta> for GroupId {
    fn from(meta: &Meta) -> GroupId {
        GroupKey::named(meta.namespace.as_str(), meta.name.as_str())
    }
}

pub(crate) fn owner(reference: &OwnerReference) -> Owner {
    Owner {
        api_version: reference.api_version.as_str().into(),
        kind: reference.kind.as_str().into(),
        name: reference.name.as_str().into(),
        uid: reference.uid.as_str().into(),
    }
}

/// An object of another project. It is kept only for as long as it takes to read it.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Foreign {
    pub metadata: Meta,
    pub spec: serde_json::Value,
    pub status: serde_json::Value,
}

impl Foreign {
    pub(crate) fn to_value(&self) -> serde_json::Value {
        let Meta { name, namespace, labels, annotations, .. } = &self.metadata;
        let annotations = BTreeMap::from_iter(annotations.iter());
        let metadata = serde_json::json!({"name": name, "namespace": namespace, "labels": labels, "annotations": annotations});
        serde_json::json!({"metadata": metadata, "spec": self.spec, "status": self.status})
    }
}

/// Any object, of which only the metadata is read.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Anything {
    pub metadata: Meta,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Namespace {
    pub metadata: Meta,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct PriorityClass {
    pub metadata: Meta,
    pub value: i32,
    pub global_default: bool,
    pub preemption_policy: String,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Budget {
    pub metadata: Meta,
    pub spec: BudgetSpec,
    pub status: BudgetStatus,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct BudgetSpec {
    #[serde(rename = "minAvailable")]
    pub min_available: serde_json::Value,
    pub selector: Option<LabelSelector>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct BudgetStatus {
    pub observed_generation: i64,
    pub disruptions_allowed: i32,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Node {
    pub metadata: Meta,
    pub spec: NodeSpec,
    pub status: NodeStatus,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct NodeSpec {
    pub unschedulable: bool,
    pub taints: Vec<Taint>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeStatus {
    pub declared_features: Vec<String>,
    pub allocatable: ResourceList,
    pub conditions: Vec<NodeCondition>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct NodeCondition {
    #[serde(rename = "type")]
    pub kind: String,
    pub status: String,
}

/// Spec and status are read in a second step, so that a bad one marks only its own object.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct PodGroup {
    pub metadata: Meta,
    pub spec: serde_json::Value,
    pub status: serde_json::Value,
}

/// Read in two steps, as [`PodGroup`] is.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Queue {
    pub metadata: Meta,
    pub spec: serde_json::Value,
    pub status: Option<std::collections::BTreeMap<String, Box<serde_json::value::RawValue>>>,
}

/// Read in two steps, as [`PodGroup`] is.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Booking {
    pub metadata: Meta,
    pub spec: serde_json::Value,
    pub status: serde_json::Value,
}

/// Reads a spec. The error names the field.
pub(crate) fn read_spec<T: serde::de::DeserializeOwned>(spec: &serde_json::Value) -> Result<T, String> {
    serde_path_to_error::deserialize(spec).map_err(|error| match error.path().to_string().as_str() {
        "." => format!("spec: {}", error.inner()),
        path => format!("spec.{path}: {}", error.inner()),
    })
}
