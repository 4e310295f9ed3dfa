//! The PodGroup kind, and its spec.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    Affinity, ContainerPort, PersistentVolumeClaimSpec, PodResourceClaim, Toleration,
    TopologySpreadConstraint,
};
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits::{
    MAX_LABEL_KEY_BYTES, MAX_MEMBERS, MAX_RESOURCES, MAX_ROLES, MAX_SECONDS, MAX_SPARES, MAX_TOPOLOGY_KEYS,
};
use crate::{PodGroupStatus, ResourceList};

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
    printcolumn(name = "Position", type_ = "integer", json_path = ".status.position", priority = 1),
    printcolumn(name = "Start", type_ = "string", json_path = ".status.estimatedStart", priority = 1),
    printcolumn(name = "Forecast", type_ = "string", json_path = ".status.forecast.start", priority = 1),
    printcolumn(name = "User", type_ = "string", json_path = ".status.user", priority = 1),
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

    /// Whether it may be evicted for other groups. If false, it never takes its queue beyond its guarantee. Default: true.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preemptible: Option<bool>,

    /// A minimum for each kind of member. Their sum may not exceed minMember.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_ROLES))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub roles: Vec<Role>,

    /// What the whole job needs. It must be free at admission, and what the pods do not yet cover is held as quota.
    #[serde(default, skip_serializing_if = "ResourceList::is_empty")]
    #[schemars(extend("maxProperties" = MAX_RESOURCES))]
    pub min_resources: ResourceList,

    /// The most members on one node. Default: no limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = MAX_MEMBERS))]
    pub max_pods_per_node: Option<i32>,

    /// Keeps the members close together, by node labels such as a rack's or a zone's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topology: Option<Topology>,

    /// Cuts all the members into segments. Then no role may have a topology or segments of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub segment: Option<Segment>,

    /// The pods are deleted, and the group fails, this long after admission. It lets the group use room that is reserved for later. Default: that of its queue, or no limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = MAX_SECONDS))]
    pub max_runtime_seconds: Option<i64>,

    /// How long the group may wait for its first start, once its members are all present. Default: no limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = MAX_SECONDS))]
    pub max_wait_seconds: Option<i64>,

    /// After maxWaitSeconds: Wait (say so and keep waiting; the default), Fail (delete the pods) or Relax (bind members one by one).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("enum" = ["Wait", "Fail", "Relax"]))]
    pub on_max_wait: Option<OnMaxWait>,

    /// What happens when a running group loses a member.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recovery: Option<Recovery>,

    /// The job saves its work this often, so an eviction loses no more. Victims are chosen by the work that they would lose.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = MAX_SECONDS))]
    pub checkpoint_seconds: Option<i64>,

    /// The Booking whose nodes it may use. That must name the group's queue, or one above it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub booking: Option<String>,
}

impl PodGroupSpec {
    /// A spec with only the required field set.
    pub fn new(min_member: i32) -> Self {
        Self {
            min_member,
            queue: None,
            priority_class_name: None,
            preemptible: None,
            roles: Vec::new(),
            min_resources: ResourceList::new(),
            max_pods_per_node: None,
            topology: None,
            segment: None,
            max_runtime_seconds: None,
            max_wait_seconds: None,
            on_max_wait: None,
            recovery: None,
            checkpoint_seconds: None,
            booking: None,
        }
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

    /// The most members of this role on one node. Default: no limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = MAX_MEMBERS))]
    pub max_pods_per_node: Option<i32>,

    /// Set this if the role's pods are created only after the others run. Room is then held for them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub late: Option<Late>,

    /// Keeps this role's members close together, inside the group's domain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topology: Option<Topology>,

    /// Cuts this role's members into segments.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub segment: Option<Segment>,
}

impl Role {
    /// A role with only the required fields set.
    pub fn new(name: impl Into<String>, min_member: i32) -> Self {
        Self {
            name: name.into(),
            min_member,
            max_pods_per_node: None,
            late: None,
            topology: None,
            segment: None,
        }
    }
}

/// The room to hold for each pod of a late role.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Late {
    /// What one pod will request.
    #[serde(default, skip_serializing_if = "ResourceList::is_empty")]
    #[schemars(extend("maxProperties" = MAX_RESOURCES))]
    pub resources: ResourceList,

    /// As in the pod's spec.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub node_selector: BTreeMap<String, String>,

    /// As in the pod's spec.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tolerations: Vec<Toleration>,

    /// As in the pod's spec.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub affinity: Option<Affinity>,

    /// As in the pod's spec.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub topology_spread_constraints: Vec<TopologySpreadConstraint>,

    /// As in the pod's spec.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resource_claims: Vec<PodResourceClaim>,

    /// The labels that the pod will have, for the rules that select pods.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,

    /// The ports of its containers. Only those with a hostPort matter.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<ContainerPort>,

    /// The names of the PersistentVolumeClaims that it will mount.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub volume_claims: Vec<String>,

    /// The claims that will be made for each pod, as for an ephemeral volume.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub volume_claim_templates: Vec<PersistentVolumeClaimSpec>,

    /// How long the room is held once the other members are Ready. Default: 600.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = MAX_SECONDS))]
    pub hold_seconds: Option<i64>,
}

/// Keys of node labels. The nodes that share a value are a domain.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Topology {
    /// All members, later ones too, go in one domain of each of these labels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_TOPOLOGY_KEYS), inner(length(min = 1, max = MAX_LABEL_KEY_BYTES)))]
    pub required: Vec<String>,

    /// The members go in as few domains of each of these labels as there is room for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_TOPOLOGY_KEYS), inner(length(min = 1, max = MAX_LABEL_KEY_BYTES)))]
    pub preferred: Vec<String>,
}

/// Members that are bound, added and evicted together. A pod's segment is its rank divided by the size, unless the label
/// muster.dev/segment names one.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Segment {
    /// How many pods one segment has. It must divide minMember.
    #[schemars(range(min = 1, max = MAX_MEMBERS))]
    pub size: i32,

    /// Keeps each segment's members close together, by node labels such as nvidia.com/gpu.clique.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topology: Option<Topology>,

    /// If true, no other exclusive segment of the group shares its required domain. Default: false.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub exclusive: bool,

    /// Set this if a segment's other pods are created only once its first is bound. Room is then held for them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub leader_first: bool,
}

impl Segment {
    /// A segment with only the required field set.
    pub fn new(size: i32) -> Self {
        Self { size, topology: None, exclusive: false, leader_first: false }
    }
}

impl Topology {
    /// A topology that requires one domain of this label.
    pub fn requiring(key: impl Into<String>) -> Self {
        Self { required: vec![key.into()], preferred: Vec::new() }
    }

    /// A topology that prefers few domains of this label.
    pub fn preferring(key: impl Into<String>) -> Self {
        Self { required: Vec::new(), preferred: vec![key.into()] }
    }
}

/// How a group that has lost a member is made whole again.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Recovery {
    /// How long the lost member's room and quota are held for a replacement. Default: 120.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = MAX_SECONDS))]
    pub hold_seconds: Option<i64>,

    /// How long the room is held when all members have gone, and their job will make them again. Default: 30.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = MAX_SECONDS))]
    pub restart_hold_seconds: Option<i64>,

    /// How long replacements may find no room before onTimeout applies. Default: 600.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = MAX_SECONDS))]
    pub timeout_seconds: Option<i64>,

    /// Keep (leave the survivors running; the default) or Requeue (delete them, so that the group waits again as a whole).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("enum" = ["Keep", "Requeue"]))]
    pub on_timeout: Option<OnTimeout>,

    /// Room for so many further members of the largest role is held and charged, and lent to preemptible work until a member is lost. More than minMember counts as minMember. Default: 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = MAX_SPARES))]
    pub spares: Option<i32>,

    /// The pods are deleted, and the group waits again after a back-off, unless its minimum has been Ready this long after admission. Default: no limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = MAX_SECONDS))]
    pub ready_timeout_seconds: Option<i64>,
}

/// What happens after `maxWaitSeconds`.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnMaxWait {
    /// Say so, and keep waiting.
    Wait,
    /// Delete the pods, and bind none that are made again.
    Fail,
    /// Bind the members one by one.
    Relax,
    /// A choice from a later release.
    #[serde(other)]
    Unknown,
}

/// What happens after `recovery.timeoutSeconds`.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnTimeout {
    /// Leave the survivors running.
    Keep,
    /// Delete the survivors.
    Requeue,
    /// A choice from a later release.
    #[serde(other)]
    Unknown,
}
