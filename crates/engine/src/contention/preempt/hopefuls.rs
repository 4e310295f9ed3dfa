//! The blocked groups that may evict, by kind. Of groups that are alike, only the first need find that it has no plan.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::ops::Bound;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::price::PROMPT;
use crate::group::{Catalog, Demand, Group, MemberState, spares};
use crate::ledger::Ledger;
use crate::model::{GroupId, Name, Rank, Terms};

/// A fingerprint of all that a plan reads of a group, but for its age.
pub type Kind = u64;

#[derive(Clone, Default)]
pub struct Hopefuls {
    places: FxHashMap<GroupId, (Name, Kind, Rank)>,
    by_queue: BTreeMap<Name, BTreeMap<Kind, BTreeSet<Rank>>>,
}

impl Hopefuls {
    /// Call it after each review, and each try that failed.
    pub fn note(&mut self, group: &Group, catalog: &Catalog, ledger: &Ledger) {
        if let Some((queue, kind, rank)) = self.places.remove(group.id())
            && let Some(kinds) = self.by_queue.get_mut(&queue)
            && kinds.get_mut(&kind).is_some_and(|ranks| ranks.remove(&rank) && ranks.is_empty())
        {
            kinds.remove(&kind);
            if kinds.is_empty() {
                self.by_queue.remove(&queue);
            }
        }
        let is_blocked = group.blocker().is_some() || group.demand().is_none();
        if let Some(demand) = group.any_demand().filter(|demand| {
            is_blocked && (demand.may_preempt || spares::may_take_back(group, demand, ledger))
        }) && !group.never_fits()
            && !group.is_too_costly()
        {
            let (queue, kind, rank) =
                (group.queue().clone(), kind_of(group, demand, catalog, ledger), demand.rank.clone());
            self.by_queue.entry(queue.clone()).or_default().entry(kind).or_default().insert(rank.clone());
            self.places.insert(group.id().clone(), (queue, kind, rank));
        }
    }

    /// Each queue, with the first group of each of its kinds.
    pub fn firsts(&self) -> impl Iterator<Item = (&Name, impl Iterator<Item = (Rank, Kind)>)> {
        let first = |(kind, ranks): (&Kind, &BTreeSet<Rank>)| Some((ranks.first()?.clone(), *kind));
        self.by_queue.iter().map(move |(queue, kinds)| (queue, kinds.iter().filter_map(first)))
    }

    pub fn after(&self, queue: &Name, kind: Kind, rank: &Rank) -> Option<&Rank> {
        self.by_queue.get(queue)?.get(&kind)?.range((Bound::Excluded(rank), Bound::Unbounded)).next()
    }
}

fn kind_of(group: &Group, demand: &Demand, catalog: &Catalog, ledger: &Ledger) -> Kind {
    let waiting = group.members().with(MemberState::Waiting).map(|set| {
        let first = set.pods.first().and_then(|member| catalog.pod(member.uid));
        let claims =
            first.map(|pod| (&pod.identity.mounts, Vec::from_iter(pod.identity.shared_device_claims())));
        // Labels tell all groups apart, so they count only where some rule may read them.
        let is_read = |identity| {
            set.template.shape.relations.selectors().next().is_some()
                || ledger.peers().anti_affinity_terms(identity, ledger.work()).next().is_some()
        };
        let labels = first.filter(|pod| is_read(&pod.identity)).map(|pod| &pod.identity.labels);
        (&set.template.shape, (&set.template.role, &set.segment), set.size(), claims, labels)
    });
    // A claimant is lent no reserved room, so its time limit makes a difference only to Bookings.
    let Terms { priority, preemptible, layout, size, .. } = &*demand.terms;
    let closed = (
        group.access(demand.kind, catalog.now + PROMPT, catalog, ledger).closed_by,
        group.terms().spares > 0,
    );
    let claims_of = |role| {
        let identity = group.expected_occupant(role).identity;
        (identity.mounts.clone(), identity.device_claims.clone())
    };
    let late =
        Vec::from_iter(demand.late.iter().map(|it| (&it.role, &it.shape, it.count, claims_of(&it.role))));
    let asked = (priority, preemptible, layout, size, demand.shortfall.total(), &demand.min_resources, late);
    let running =
        (group.members().any(MemberState::is_placed) || group.is_restarting()).then_some(group.id());
    let user = catalog.queues.tells_users_apart(group.queue()).then(|| &group.terms().user);
    FxBuildHasher.hash_one((
        &group.id().namespace,
        user,
        asked,
        closed,
        running,
        BTreeSet::from_iter(waiting),
    ))
}
