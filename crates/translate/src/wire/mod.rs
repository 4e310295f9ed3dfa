//! The few fields of each API object that scheduling needs.
//!
//! The rest is skipped while parsing, so memory does not depend on how large objects are.

mod pod;
mod storage;

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Taint;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, OwnerReference};
use muster_api::ResourceList;
pub use pod::*;
use serde::Deserialize;
pub use storage::*;

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    pub creation_timestamp: Option<Timestamp>,
    pub deletion_timestamp: Option<Timestamp>,
    pub labels: BTreeMap<String, String>,
    pub annotations: Annotations,
    pub owner_references: Vec<OwnerReference>,
}

impl Meta {
    pub(crate) fn controller(&self) -> Option<&OwnerReference> {
        self.owner_references.iter().find(|owner| owner.controller == Some(true))
    }
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Annotations {
    #[serde(rename = "muster.dev/min-member")]
    pub min_member: Option<String>,
    #[serde(rename = "muster.dev/spec")]
    pub spec: Option<String>,
    #[serde(rename = "muster.dev/run")]
    pub run: Option<String>,
    #[serde(rename = "volume.kubernetes.io/selected-node")]
    pub selected_node: Option<String>,
    #[serde(rename = "pv.kubernetes.io/bind-completed")]
    pub bind_completed: Option<String>,
    #[serde(rename = "volume.beta.kubernetes.io/storage-class")]
    pub storage_class: Option<String>,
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
#[serde(default)]
pub struct NodeStatus {
    pub allocatable: ResourceList,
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
    pub status: serde_json::Value,
}

/// Reads a spec. The error names the field.
pub(crate) fn read_spec<T: serde::de::DeserializeOwned>(spec: &serde_json::Value) -> Result<T, String> {
    serde_path_to_error::deserialize(spec).map_err(|error| match error.path().to_string().as_str() {
        "." => format!("spec: {}", error.inner()),
        path => format!("spec.{path}: {}", error.inner()),
    })
}
