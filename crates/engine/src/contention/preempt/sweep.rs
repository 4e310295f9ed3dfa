//! Offers a plan to each blocked group that may evict, a few at a time.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::admission::added_bill;
use crate::group::{Catalog, Group, Groups, MemberState, World};
use crate::model::{GroupId, Name};
use crate::queueing::Line;
use crate::quota::guarantee;

const MAX_FAILURES: usize = 256;

#[derive(Clone, Default)]
pub struct Sweep {
    groups: VecDeque<GroupId>,
    /// The fingerprints of the groups that found no plan. Of groups that are alike, one is enough to fail.
    failed: BTreeSet<u64>,
}

impl Sweep {
    /// Queues take turns, each with its groups in their order.
    pub fn begin(line: &Line, groups: &Groups, world: &World) -> Self {
        let (queues, ledger) = (&world.catalog().queues, world.ledger());
        let lowest = LazyCell::new(|| lowest_running_priorities(groups));
        let has_prospects = |group: &Group| {
            let outranks =
                || lowest.get(group.queue()).is_some_and(|lowest| *lowest < group.terms().priority);
            (queues.get(group.queue()).is_some_and(|queue| queue.preempts) && outranks())
                || guarantee::has_room(queues, ledger, group.queue(), || added_bill(group, ledger))
        };
        let waiting = line.positions().filter_map(|(id, position)| Some((position, groups.get(id)?)));
        let mut hopeful: Vec<_> = waiting.filter(|(_, group)| has_prospects(group)).collect();
        hopeful.sort_by_key(|(position, group)| (*position, group.queued_at()));
        Self {
            groups: hopeful.into_iter().map(|(_, group)| group.id().clone()).collect(),
            failed: BTreeSet::new(),
        }
    }

    pub fn is_under_way(&self) -> bool {
        !self.groups.is_empty()
    }

    /// The next group that is worth a plan.
    pub fn next<'g>(&mut self, groups: &'g Groups, world: &World) -> Option<&'g Group> {
        let is_worth_it =
            |it: &&Group| may_evict(it, world) && !self.failed.contains(&fingerprint(it, world.catalog()));
        std::iter::from_fn(|| self.groups.pop_front())
            .filter_map(|id| groups.get(&id).map(Box::as_ref))
            .find(is_worth_it)
    }

    pub fn note_failure(&mut self, group: &Group, catalog: &Catalog) {
        self.failed.insert(fingerprint(group, catalog));
        if self.failed.len() >= MAX_FAILURES {
            self.groups.clear();
        }
    }
}

fn lowest_running_priorities(groups: &Groups) -> BTreeMap<&Name, i32> {
    let mut lowest = BTreeMap::new();
    for group in groups.values().filter(|it| it.terms().preemptible && it.members().any(MemberState::is_live))
    {
        let known = lowest.entry(group.queue()).or_insert(i32::MAX);
        *known = group.terms().priority.min(*known);
    }
    lowest
}

/// An admission that has failed might fail again, and its victims would have gone in vain.
fn may_evict(group: &Group, world: &World) -> bool {
    let backoffs = &world.ledger().storage().backoffs;
    let pods = group.members().pods(MemberState::is_waiting).filter_map(|uid| world.catalog().pod(uid));
    let has_failed_claim =
        || pods.flat_map(|pod| pod.identity.claims()).any(|claim| backoffs.has_failed(&claim));
    group.demand().is_some_and(|demand| demand.may_preempt && demand.is_for_minimum())
        && group.blocker().is_some()
        && !group.is_cut()
        && !group.is_backing_off()
        && (backoffs.is_empty() || !has_failed_claim())
}

fn fingerprint(group: &Group, catalog: &Catalog) -> u64 {
    let waiting = group.members().with(MemberState::Waiting).map(|set| {
        let first = set.pods.first().and_then(|member| catalog.pod(member.uid));
        let claims =
            first.map(|pod| (&pod.identity.mounts, Vec::from_iter(pod.identity.shared_device_claims())));
        (&set.template.shape, set.size(), claims)
    });
    let demand = group.demand().map(|demand| (&demand.terms, &demand.min_resources, &demand.late));
    let running = group.members().any(MemberState::is_placed).then_some(group.id());
    FxBuildHasher.hash_one((&group.id().namespace, demand, running, BTreeSet::from_iter(waiting)))
}
