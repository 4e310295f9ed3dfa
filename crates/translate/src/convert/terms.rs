//! A start's terms as a status and a seal store them. The two directions must stay each other's inverse.
//!
//! The preferred topology binds nobody and is not stored. The queue and the minimums are stored beside the terms.

use std::time::Duration;

use muster_api as api;
use muster_engine::{GangSize, Layout, Name, SegmentRule, Terms, Topology};

use super::amounts;

/// `None` for terms that were never stored, and have not been settled since.
pub fn write(terms: &Terms) -> Option<api::Terms> {
    let Terms { user, priority, preemptible, max_runtime, booking, spares, layout, size, .. } = terms;
    let mut stored = api::Terms::default();
    stored.user = (!user.is_empty()).then(|| user.to_string());
    (stored.priority, stored.preemptible) = (*priority, *preemptible);
    stored.max_runtime_seconds = max_runtime.map(|limit| i64::try_from(limit.as_secs()).unwrap_or(i64::MAX));
    stored.spares = (*spares > 0).then(|| signed(*spares));
    stored.booking = booking.as_deref().map(String::from);
    stored.role_minimums =
        size.roles.iter().map(|(role, least)| (role.to_string(), signed(*least))).collect();
    stored.pods_per_node = layout.pods_per_node.map(signed);
    stored.role_pods_per_node =
        layout.role_pods_per_node.iter().map(|(role, most)| (role.to_string(), signed(*most))).collect();
    stored.required_topology = required_keys(&layout.topology);
    let of_roles = layout.role_topologies.iter().filter(|(_, topology)| !topology.required.is_empty());
    stored.role_topology =
        of_roles.map(|(role, topology)| (role.to_string(), required_keys(topology))).collect();
    for rule in layout.segments.iter().filter(|rule| !rule.topology.required.is_empty()) {
        let mut segments = api::SegmentTerms::default();
        (segments.role, segments.size) = (rule.role.as_deref().map(String::from), signed(rule.size));
        (segments.required_topology, segments.exclusive) = (required_keys(&rule.topology), rule.is_exclusive);
        stored.segments.push(segments);
    }
    stored.requests = amounts::to_list(&size.requests);
    (!terms.is_unrecorded()).then_some(stored)
}

pub fn read(stored: Option<&api::Terms>, queue: Name, min_member: u32, minimums: u64) -> Terms {
    let size = GangSize { min_member, minimums, ..GangSize::default() };
    let Some(stored) = stored else { return Terms::unrecorded(queue, size) };
    let by_role =
        stored.role_pods_per_node.iter().map(|(role, most)| (role.as_str().into(), unsigned(*most)));
    let rule = |stored: &api::SegmentTerms| SegmentRule {
        role: stored.role.as_deref().map(Name::from),
        size: unsigned(stored.size).max(1),
        topology: requiring(&stored.required_topology),
        is_exclusive: stored.exclusive,
        is_leader_first: false,
    };
    Terms {
        queue,
        user: stored.user.as_deref().unwrap_or_default().into(),
        priority: stored.priority,
        preemptible: stored.preemptible,
        max_runtime: stored
            .max_runtime_seconds
            .map(|seconds| Duration::from_secs(seconds.max(0).unsigned_abs())),
        spares: stored.spares.map_or(0, unsigned),
        booking: stored.booking.as_deref().map(Name::from),
        layout: Layout {
            pods_per_node: stored.pods_per_node.map(unsigned),
            role_pods_per_node: by_role.collect(),
            topology: requiring(&stored.required_topology),
            role_topologies: stored
                .role_topology
                .iter()
                .map(|(role, keys)| (role.as_str().into(), requiring(keys)))
                .collect(),
            segments: stored.segments.iter().map(rule).collect(),
        },
        size: GangSize {
            roles: stored
                .role_minimums
                .iter()
                .map(|(role, least)| (role.as_str().into(), unsigned(*least)))
                .collect(),
            requests: amounts::resources_in(&stored.requests),
            ..size
        },
    }
}

fn required_keys(topology: &Topology) -> Vec<String> {
    topology.required.iter().map(Name::to_string).collect()
}

fn requiring(keys: &[String]) -> Topology {
    Topology { required: keys.iter().map(|key| key.as_str().into()).collect(), preferred: Vec::new() }
}

pub fn signed(count: u32) -> i32 {
    i32::try_from(count).unwrap_or(i32::MAX)
}

pub fn unsigned(count: i32) -> u32 {
    u32::try_from(count).unwrap_or(0)
}
