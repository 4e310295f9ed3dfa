//! A PodGroup's status.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, MicroTime, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ResourceList;

/// Where the group stands. Only Muster writes it.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PodGroupStatus {
    /// Pending, Scheduled (the minimum is bound), Running, Succeeded or Failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub phase: Option<Phase>,

    /// Why the group, or some of its members, wait. Absent when nothing does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,

    /// The reason in words, with numbers; and why a member has failed or is stuck.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,

    /// Admitted, Scheduled and Ready.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,

    /// The queue that the group waits in or is charged to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queue: Option<String>,

    /// Whose group it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,

    /// Members that have no node yet.
    #[serde(default)]
    pub waiting: i32,

    /// Members that have a node and have not ended.
    #[serde(default)]
    pub bound: i32,

    /// Bound members in phase Running.
    #[serde(default)]
    pub running: i32,

    /// Bound members that are Ready.
    #[serde(default)]
    pub ready: i32,

    /// Members that succeeded in this run, deleted ones included.
    #[serde(default)]
    pub succeeded: i32,

    /// Members that failed in this run and still exist.
    #[serde(default)]
    pub failed: i32,

    /// What the group's pods and holds take from its queue.
    #[serde(default, skip_serializing_if = "ResourceList::is_empty")]
    pub charged: ResourceList,

    /// The current run: one start of the group, from the time its members were all present.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Run>,

    /// Room kept for members that are expected. At most 256 entries are listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holds: Vec<Hold>,

    /// The part of minResources that is held as quota until pods cover it.
    #[serde(default, skip_serializing_if = "ResourceList::is_empty")]
    pub held_quota: ResourceList,

    /// The node of each spare that is held for it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spares: Vec<String>,

    /// Its place among the groups of its queue that wait for room or quota, from 1. Beyond 10 it is approximate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub position: Option<i32>,

    /// When the room reserved for it will be free, if all that it waits for has a time limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub estimated_start: Option<Time>,

    /// When it is expected to start, by how long past runs took.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forecast: Option<Forecast>,

    /// When Muster last took pods from it, and why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_eviction: Option<Eviction>,

    /// What is kept for it as it comes free.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reservation: Option<Reservation>,

    /// What would let it start sooner.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leeway: Option<Leeway>,

    /// What it lacks, while it waits for quota or for room on nodes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shortage: Option<Shortage>,

    /// What would let it start, in words for people.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub advice: Vec<String>,
}

/// The quota or the room that a group waits for.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Shortage {
    /// Absent if no one resource is the cause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,

    /// The queue whose limit is in the way: the group's own, or an ancestor. Absent if it lacks nodes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queue: Option<String>,

    /// Set if that limit is a pool's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pool: Option<String>,

    /// Set if that limit is the quota for each user.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,

    /// The group could not start even if nothing else ran, so waiting does not help.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub permanent: bool,
}

/// When a group that waits is expected to start. It is no promise.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Forecast {
    /// It is as likely to start before this time as after.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<Time>,

    /// It starts by this time in nine cases of ten.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub latest: Option<Time>,

    /// Why no time is given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// An eviction of some or all of a group's pods.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Eviction {
    /// When it began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,

    /// As on the pods' condition DisruptionTarget, such as Reclaimed or MaxRuntimeExceeded.
    #[serde(default)]
    pub reason: String,

    /// It names the queue that got the room, and the group too if that is in the same namespace.
    #[serde(default)]
    pub message: String,
}

/// The figures of the message that a user can act on.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Leeway {
    /// So many of its members would fit on the nodes, if not all do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub members: Option<i32>,

    /// It may use the reserved room if its maxRuntimeSeconds ends it by then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end_by: Option<Time>,
}

/// Room and quota kept for a group that waits. Its queue is not charged for them.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Reservation {
    /// What the group needs in all.
    #[serde(default)]
    pub resources: ResourceList,

    /// The nodes chosen for now. None while it waits for quota. At most 256 are listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<String>,
}

/// The summary of a group's state.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// The minimum is not bound.
    Pending,
    /// The minimum is bound, but not yet running.
    Scheduled,
    /// The minimum has been running, and a member still is.
    Running,
    /// No member is left, and the minimum succeeded.
    Succeeded,
    /// Members failed and none is left, or a time limit has ended the run.
    Failed,
    /// A phase from a later release.
    #[serde(other)]
    Unknown,
}

/// What Muster remembers of a run across its own restarts.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Run {
    /// Identifies the run. Bound members carry it in the annotation muster.dev/run.
    #[serde(default)]
    pub id: String,

    /// When the members were first all present. The group's age in its queue counts from here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queued_at: Option<MicroTime>,

    /// When the minimum was admitted. Set once all of it is bound.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub admitted_at: Option<MicroTime>,

    /// The queue that admitted it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queue: Option<String>,

    /// A hash of the minimums that the group has met. Members beyond those are no replacements.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub minimums_hash: Option<String>,

    /// The minMember that was admitted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_member: Option<i32>,

    /// What else the minimum was admitted on. An edit to the spec may tighten these terms, and does not loosen them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub terms: Option<Terms>,

    /// Since when room has stood idle for the group while it waits. It does not yield its reservation to later ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reserved_since: Option<MicroTime>,

    /// Whether quota has stood idle for the group while it waits.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reserved_quota: bool,

    /// When the members were first all running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub running_at: Option<MicroTime>,

    /// When the members that are not late were first all Ready.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ready_at: Option<MicroTime>,

    /// The minimum has been Ready since it was admitted, so recovery.readyTimeoutSeconds no longer applies.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_ready: bool,

    /// Late roles that have come, or whose hold has ended.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub settled_roles: Vec<String>,

    /// When the group fell below its minimum, while it is below.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lost_at: Option<MicroTime>,

    /// Until when its room is held, while it has no members and its job is expected to make them again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restart_until: Option<MicroTime>,

    /// How long it had run before admittedAt, in starts from which it restarted in its own room.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier_runtime_seconds: Option<i64>,

    /// When pods were evicted for it, while it waits for them to go.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preempted_at: Option<MicroTime>,

    /// UIDs of the members' controllers. At most 256 are listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub owners: Vec<String>,

    /// UIDs of the members' jobs: their root owners, of the kinds that Muster reads. At most 256 are listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub jobs: Vec<String>,

    /// Members that succeeded, by role.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub successes: Vec<Successes>,

    /// Whether a Binding was refused in this run, so that later ones are tried with dryRun first.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub refused: bool,

    /// Whether the minimum has been bound at some time in this run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub started: bool,

    /// Whether the run waited longer than maxWaitSeconds for that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub overdue: bool,

    /// When it was last taken off hold. maxWaitSeconds counts from then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub released_at: Option<MicroTime>,

    /// Whether the gang has been passed over for so long that it goes first in its queue.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub promoted: bool,

    /// How many starts in a row were not Ready within recovery.readyTimeoutSeconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ready_timeouts: Option<i32>,

    /// When the back-off after the last of those ends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_at: Option<MicroTime>,

    /// Set when a time limit has ended the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
}

/// What a running group was admitted on.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Terms {
    /// Whose group it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,

    /// Its priority in its queue.
    #[serde(default)]
    pub priority: i32,

    /// Whether it may be evicted for other groups.
    #[serde(default)]
    pub preemptible: bool,

    /// How long after admittedAt its pods are deleted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_runtime_seconds: Option<i64>,

    /// How many spares it may have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spares: Option<i32>,

    /// The Booking whose nodes it may use.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub booking: Option<String>,

    /// The minimum of each role.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub role_minimums: BTreeMap<String, i32>,

    /// The most members on one node.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pods_per_node: Option<i32>,

    /// The most members of each role on one node.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub role_pods_per_node: BTreeMap<String, i32>,

    /// The node labels in which all members must agree.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub required_topology: Vec<String>,

    /// The node labels in which the members of each role must agree.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub role_topology: BTreeMap<String, Vec<String>>,

    /// The segments that must each stay in one domain.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub segments: Vec<SegmentTerms>,

    /// What the members asked for when the group was last whole. Replacements go first only within this.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub requests: ResourceList,
}

/// Where the segments of a running group, or of one of its roles, must lie.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SegmentTerms {
    /// The role. Absent if all members are cut into these segments.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,

    /// How many pods one segment has.
    #[serde(default)]
    pub size: i32,

    /// The node labels in which a segment's members must agree.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub required_topology: Vec<String>,

    /// Whether each has its domain to itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub exclusive: bool,
}

/// The time limit that ended a run.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Failure {
    /// MaxWaitExceeded or MaxRuntimeExceeded.
    #[serde(default)]
    pub reason: String,

    /// A hash of the spec at the time. The failure stands until the spec, or the pods' owner, changes.
    #[serde(default)]
    pub spec_hash: String,
}

/// The members of one role that succeeded.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Successes {
    /// The role. Absent for members without one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,

    /// How many succeeded.
    #[serde(default)]
    pub count: i32,

    /// How many of those have been deleted since.
    #[serde(default)]
    pub deleted: i32,
}

/// Room and quota kept for members that are expected.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Hold {
    /// The role of the members. Absent for members without one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,

    /// Their segment, if they are in one. It begins with a question mark while none of its pods exists.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub segment: Option<String>,

    /// The node. Absent while only quota is held.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,

    /// For how many members.
    #[serde(default)]
    pub count: i32,

    /// What is held for each.
    #[serde(default)]
    pub resources: ResourceList,

    /// When the hold ends. Absent for late members.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<MicroTime>,
}
