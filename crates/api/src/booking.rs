//! The Booking kind, with its spec and status.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits::{MAX_BOOKED_NODES, MAX_BOOKING_ITEMS};

/// Which nodes are set aside, when, and for whom.
#[derive(CustomResource, KubeSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[kube(
    group = "muster.dev",
    version = "v1alpha1",
    kind = "Booking",
    shortname = "mb",
    category = "muster",
    status = "BookingStatus",
    derive = "PartialEq",
    doc = "A Booking sets nodes aside for a time: for maintenance, or for the groups of some queues.",
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "Nodes", type_ = "integer", json_path = ".status.nodeCount"),
    printcolumn(name = "Start", type_ = "string", json_path = ".spec.start"),
    printcolumn(name = "End", type_ = "string", json_path = ".spec.end"),
    printcolumn(name = "Queues", type_ = "string", json_path = ".spec.queues", priority = 1),
    printcolumn(
        name = "Ready",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].status"
    ),
    printcolumn(
        name = "Message",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].message"
    )
)]
#[x_kube(
    validation = Rule::new("self.end > self.start").message("must be after spec.start").field_path(".end"),
    validation = Rule::new("self.end < timestamp('9999-01-01T00:00:00Z')").message("must be before the year 9999").field_path(".end"),
    validation = Rule::new("has(self.nodeSelector) || has(self.nodes)")
        .message("give nodeSelector or nodes; nodeSelector: {} books every node of the cluster")
)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BookingSpec {
    /// The labels of the nodes to choose from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("maxProperties" = MAX_BOOKING_ITEMS))]
    pub node_selector: Option<BTreeMap<String, String>>,

    /// How many of those nodes to book. Muster chooses them, and replaces one that breaks. Default: all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = MAX_BOOKED_NODES))]
    pub nodes: Option<i32>,

    /// When the nodes must be free, in RFC 3339.
    pub start: Time,

    /// When they are open to all again. Nothing is evicted then.
    pub end: Time,

    /// The groups in these Queues, and in those below them, may name the Booking and use its nodes. With none it is for maintenance, and nothing may run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_BOOKING_ITEMS), inner(length(min = 1, max = 253)))]
    pub queues: Vec<String>,

    /// Evict (the default): what is in the way is evicted in time for the start. Wait: it is left to end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("enum" = ["Evict", "Wait"]))]
    pub at_start: Option<AtStart>,
}

impl BookingSpec {
    /// Maintenance for this time. Set `node_selector` or `nodes` too.
    pub fn new(start: Time, end: Time) -> Self {
        Self { node_selector: None, nodes: None, start, end, queues: Vec::new(), at_start: None }
    }
}

/// What becomes of the groups that are on booked nodes at the start.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AtStart {
    /// They are evicted in time.
    Evict,
    /// They are left to end.
    Wait,
    /// A choice from a later release.
    #[serde(other)]
    Unknown,
}

/// The booked nodes, and what is still on them. Only Muster writes it.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BookingStatus {
    /// Refused, Upcoming, Active or Ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub phase: Option<String>,

    /// How many nodes it has.
    #[serde(default)]
    pub node_count: i32,

    /// Their names, or the first 5,000.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<String>,

    /// The groups and pods on those nodes that must leave. It lists the 64 that will go last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub in_the_way: Vec<Obstacle>,

    /// When all of them will have gone, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clear_at: Option<Time>,

    /// Accepted: whether it is in force. Ready: whether its nodes are free for it, or will be at its start.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

/// A group, or a single pod, that is on booked nodes.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Obstacle {
    /// PodGroup or Pod.
    pub kind: String,

    /// Its namespace.
    pub namespace: String,

    /// Its name.
    pub name: String,

    /// How many of its pods are on the booked nodes.
    pub pods: i32,

    /// How it will leave: Terminating, TimeLimit, Eviction or OwnEnd. With EvictionRefused or OtherScheduler, Muster cannot make it.
    pub exit: String,

    /// When it will have gone, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gone_by: Option<Time>,
}
