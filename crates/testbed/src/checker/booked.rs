//! The Bookings that are in force, and who may use their nodes.

use std::time::Duration;

use muster_engine::*;

use super::cluster::Cluster;
use super::history::{GroupHistory, STAMP_LEAD};
use crate::testbed::Statuses;

/// The manual's figures: the longest grace period on booked nodes, and how long before that an eviction begins.
pub const LONGEST_GRACE: Duration = Duration::from_secs(600);
const MARGIN: Duration = Duration::from_secs(5);

/// A Booking that is in force, with the nodes that its status names.
#[derive(Clone, PartialEq)]
pub struct Booked {
    pub name: Name,
    pub spec: BookingSpec,
    pub nodes: Vec<Name>,
    pub has_begun: bool,
}

pub fn in_force(objects: &Objects, statuses: &Statuses) -> Vec<Booked> {
    let booked = |(name, status): (&Name, &BookingView)| {
        let spec = objects.bookings.get(name)?.spec.clone().ok().filter(|_| status.start.is_some())?;
        Some(Booked {
            name: name.clone(),
            spec,
            nodes: status.record.nodes.clone(),
            has_begun: status.phase == BookingPhase::Begun,
        })
    };
    statuses.bookings.iter().filter_map(booked).collect()
}

impl Booked {
    pub fn has(&self, pod: &Pod) -> bool {
        pod.node.as_ref().is_some_and(|node| self.nodes.contains(node))
    }

    pub fn is_for(&self, queue: Option<&Name>, cluster: &Cluster) -> bool {
        self.spec.queues.iter().any(|it| cluster.is_under(queue, it))
    }

    pub fn is_named_by(&self, spec: &GroupSpec) -> bool {
        spec.booking.as_ref() == Some(&self.name)
    }

    /// The earliest that the group's pods may be evicted for it.
    pub fn drain_time(&self, id: &GroupId, cluster: &Cluster) -> Time {
        let grace = cluster.members(id).map(|pod| pod.template.grace).max().unwrap_or_default();
        self.spec.start - (grace.min(LONGEST_GRACE) + MARGIN)
    }

    /// Whether the group may surely use its nodes, if it is admitted at that time.
    pub fn is_open_to(
        &self,
        id: &GroupId,
        at: Time,
        cluster: &Cluster,
        history: &GroupHistory,
        queue: Option<&Name>,
    ) -> bool {
        let specs = &history.written;
        let is_own = specs.iter().all(|it| self.is_named_by(it)) && self.is_for(queue, cluster);
        let is_new = cluster.live(id).next().is_none() && !history.may_restart();
        let limit = cluster.spec(id).and_then(|spec| spec.max_runtime).filter(|_| is_new);
        (is_own && self.spec.start <= at)
            || limit.is_some_and(|limit| (at + limit).0 + STAMP_LEAD <= self.spec.start.0)
            || (self.spec.evicts && specs.iter().all(|it| !it.protected) && at < self.drain_time(id, cluster))
    }

    pub fn may_be_own(&self, queue: Option<&Name>, specs: &[GroupSpec], cluster: &Cluster) -> bool {
        specs.iter().any(|it| self.is_named_by(it)) && self.is_for(queue, cluster)
    }
}
