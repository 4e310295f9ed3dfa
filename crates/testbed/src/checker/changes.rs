//! What has happened in the cluster since some moment.
//!
//! A decision cannot know of a change that comes after it. So a check leaves out the nodes, queues and groups whose
//! change could have upset it, until the next quiet point.

use std::collections::BTreeSet;

use muster_engine::*;

use super::cluster::{group_of, is_live, is_waiting, takes_room};

#[derive(Clone, Default)]
pub struct Changes {
    /// The nodes that were edited, or got a pod that Muster did not bind.
    pub nodes: BTreeSet<Name>,
    /// A node, a Booking, a slice of devices or a claim that Muster does not write has changed.
    pub hardware: bool,
    /// The booked nodes may be others.
    pub bookings: bool,
    /// A queue or a PriorityClass has changed.
    pub policy: bool,
    /// The groups whose spec or members others have changed in any way.
    pub touched: BTreeSet<GroupId>,
    /// Those that have lost a member or had their spec or a member's role edited.
    pub undermined: BTreeSet<GroupId>,
    /// Those whose binds may have been stopped half way.
    pub disturbed: BTreeSet<GroupId>,
    /// The pods that have given up their room, or begun to.
    pub departed: BTreeSet<Uid>,
    /// The pods that Muster has bound.
    pub bound: BTreeSet<Uid>,
    pub restarted: bool,
}

impl Changes {
    /// Notes a change by someone other than Muster. `before` does not have it yet.
    pub fn note(&mut self, before: &Objects, fact: &Fact) {
        self.bookings |= matches!(fact, Fact::Booking(..))
            || (matches!(fact, Fact::Node(..)) && !before.bookings.is_empty());
        match fact {
            Fact::Node(name, _) => self.note_node(name),
            Fact::Devices(
                DeviceFact::Slice(..)
                | DeviceFact::Class(..)
                | DeviceFact::TaintRule(..)
                | DeviceFact::Verdicts(..),
            )
            | Fact::Booking(..) => self.hardware = true,
            Fact::Queue(..) | Fact::PriorityClass(..) => self.policy = true,
            Fact::Group(id, _) => self.undermine(id),
            Fact::Job(uid, job)
                if before.jobs.get(uid).map(|it| it.state) != job.as_ref().map(|it| it.state) =>
            {
                let pods = before
                    .pods
                    .values()
                    .filter(|pod| pod.template.job.as_ref().is_some_and(|it| it.uid == *uid));
                pods.filter_map(|pod| group_of(pod)).for_each(|id| self.undermine(&id));
            }
            Fact::Pod(uid, after) => self.note_pod(before.pods.get(uid).map(Box::as_ref), after.as_deref()),
            _ => {}
        }
    }

    fn note_node(&mut self, name: &Name) {
        self.nodes.insert(name.clone());
        self.hardware = true;
    }

    fn note_pod(&mut self, before: Option<&Pod>, after: Option<&Pod>) {
        self.touched.extend(before.into_iter().chain(after).filter_map(group_of));
        let Some(before) = before else {
            return after.iter().flat_map(|pod| &pod.node).for_each(|node| self.note_node(node));
        };
        if takes_room(before) && after.is_none_or(|after| !is_live(after)) {
            self.departed.insert(before.uid);
        }
        let goes_on = after.is_some_and(|after| {
            after.template == before.template && after.phase != PodPhase::Failed && !after.terminating
        });
        if !goes_on && (is_live(before) || is_waiting(before)) {
            [before].into_iter().chain(after).filter_map(group_of).for_each(|id| self.undermine(&id));
        }
    }

    pub fn undermine(&mut self, id: &GroupId) {
        for groups in [&mut self.touched, &mut self.undermined, &mut self.disturbed] {
            groups.insert(id.clone());
        }
    }
}
