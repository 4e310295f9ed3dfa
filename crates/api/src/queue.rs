use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, LabelSelector, MicroTime};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ResourceList;
use crate::limits::MAX_RESOURCES;

/// Who may use the queue, and how much.
#[derive(CustomResource, JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[kube(
    group = "muster.dev",
    version = "v1alpha1",
    kind = "Queue",
    shortname = "mq",
    category = "muster",
    status = "QueueStatus",
    derive = "PartialEq",
    doc = "A Queue is a quota that groups of pods wait for and are charged to.",
    printcolumn(name = "State", type_ = "string", json_path = ".spec.state"),
    printcolumn(name = "Waiting", type_ = "integer", json_path = ".status.waiting"),
    printcolumn(name = "Running", type_ = "integer", json_path = ".status.running"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Use", type_ = "string", json_path = ".status.summary")
)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct QueueSpec {
    /// The most that the queue's pods may request together. A resource that is not named has no ceiling.
    #[serde(default, skip_serializing_if = "ResourceList::is_empty")]
    #[schemars(extend("maxProperties" = MAX_RESOURCES))]
    pub quota: ResourceList,

    /// The namespaces that may use the queue. Default: all but those whose label muster.dev/queue names another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace_selector: Option<LabelSelector>,

    /// Open, Paused (admits nothing) or Closed (finishes the groups it has, waiting ones too, and takes no more).
    #[serde(default)]
    #[schemars(with = "String", extend("enum" = ["Open", "Paused", "Closed"]))]
    pub state: QueueState,
}

/// Whether a queue admits groups.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum QueueState {
    /// Admits groups.
    #[default]
    Open,
    /// Admits nothing.
    Paused,
    /// Admits only the groups that were waiting when it closed.
    Closed,
    /// A state from a later release.
    #[serde(other)]
    Unknown,
}

/// What the queue holds. Only Muster writes it.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct QueueStatus {
    /// What the queue's pods request, and what is held for its groups.
    #[serde(default)]
    pub used: ResourceList,

    /// Use against quota in one line, for people.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,

    /// Groups, lone pods included, that have members and are not admitted.
    #[serde(default)]
    pub waiting: i32,

    /// Groups, lone pods included, in phase Scheduled or Running.
    #[serde(default)]
    pub running: i32,

    /// When Muster saw the queue close. Groups that were waiting before then are still admitted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub closed_at: Option<MicroTime>,

    /// Ready: whether the queue takes new groups.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}
