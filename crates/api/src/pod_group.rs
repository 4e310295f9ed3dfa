use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::PodGroupStatus;
use crate::limits::{MAX_MEMBERS, MAX_ROLES};

/// What the group needs before any of its pods is bound.
#[derive(CustomResource, KubeSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[kube(
    group = "muster.dev",
    version = "v1alpha1",
    kind = "PodGroup",
    namespaced,
    shortname = "mpg",
    category = "muster",
    status = "PodGroupStatus",
    derive = "PartialEq",
    doc = "A PodGroup is a set of pods that are bound all together or not at all. Pods join it with the label muster.dev/pod-group and schedulerName: muster.",
    validation = Rule::new("size(self.metadata.name) <= 63")
        .message("metadata.name must be at most 63 characters, because pods name it in a label"),
    printcolumn(name = "Queue", type_ = "string", json_path = ".status.queue"),
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "Min", type_ = "integer", json_path = ".spec.minMember"),
    printcolumn(name = "Waiting", type_ = "integer", json_path = ".status.waiting"),
    printcolumn(name = "Running", type_ = "integer", json_path = ".status.running"),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.reason"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.message")
)]
#[x_kube(validation = Rule::new("!has(self.roles) || self.roles.map(r, r.minMember).sum() <= self.minMember")
    .message("the roles' minMember values add up to more than spec.minMember")
    .field_path(".roles"))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PodGroupSpec {
    /// How many members must have a node and quota before any is bound.
    #[schemars(range(min = 1, max = MAX_MEMBERS))]
    pub min_member: i32,

    /// The Queue that is charged. Default: the namespace's label muster.dev/queue, else "default".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub queue: Option<String>,

    /// The PriorityClass that orders the group inside its queue. Default: the lowest priority among the members.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub priority_class_name: Option<String>,

    /// A minimum for each kind of member. Their sum may not exceed minMember.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_ROLES))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub roles: Vec<Role>,
}

impl PodGroupSpec {
    /// A spec with only the required field set.
    pub fn new(min_member: i32) -> Self {
        Self { min_member, queue: None, priority_class_name: None, roles: Vec::new() }
    }
}

/// One kind of member, such as the parameter servers or the workers.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Role {
    /// Matches the pod label muster.dev/role, or a job operator's own role label, in any letter case.
    #[schemars(length(min = 1, max = 63))]
    pub name: String,

    /// How many members of this role the group needs.
    #[schemars(range(min = 0, max = MAX_MEMBERS))]
    pub min_member: i32,
}

impl Role {
    /// A role with only the required fields set.
    pub fn new(name: impl Into<String>, min_member: i32) -> Self {
        Self { name: name.into(), min_member }
    }
}
