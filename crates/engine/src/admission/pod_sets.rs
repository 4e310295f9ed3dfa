//! Puts a group's pods to placement as pod sets: runs of pods that no rule tells apart.

use std::collections::{BTreeMap, BTreeSet};

use crate::group::{Catalog, DemandKind, Expected, FOLLOWERS_HELD_FOR, Group, MemberSet, MemberState, pods};
use crate::ledger::{ChargeId, ChargeState, Hold, HoldScope, Ledger, NodeId, Occupant, Purpose};
use crate::model::{Name, Pod, Terms, Uid};
use crate::place::{Anchor, Gang, PodSet};

/// The group as placement sees it, on these terms, once it has given up the `traded` holds.
pub fn gang<'a>(
    group: &Group,
    terms: &'a Terms,
    traded: &[ChargeId],
    catalog: &'a Catalog,
    ledger: &Ledger,
) -> Gang<'a> {
    let mut gang = Gang::new(terms, &catalog.namespaces);
    gang.waiting.extend(
        group.members().with(MemberState::Waiting).map(|set| (set.template.role.clone(), set.size())),
    );
    gang.size = gang.size.max(group.members().count(|state| state.is_waiting() || state.is_placed()));
    let kind = group.any_demand().map_or(DemandKind::Relocate, |demand| demand.kind);
    gang.access = group.access(kind, catalog.now, catalog, ledger);
    // A start prefers a domain that has room for its spares too.
    if kind == DemandKind::Start && terms.spares > 0 {
        let has_gpus = |role: &Option<Name>| {
            group
                .members()
                .sets()
                .any(|set| set.template.role == *role && set.template.shape.requests.accelerator().is_some())
        };
        let largest = gang.waiting.iter_mut().max_by_key(|(role, count)| (has_gpus(role), *count));
        largest.into_iter().for_each(|(_, count)| *count += terms.spares);
    }
    if terms.layout.has_topology() {
        let pods =
            group.members().pods(MemberState::is_placed).filter_map(|pod| catalog.charge_of(pod, ledger));
        let traded = BTreeSet::from_iter(traded);
        let holds =
            ledger.held_for(group.id()).filter(|(id, ..)| !traded.contains(id) && ledger.is_well_placed(*id));
        gang.members.extend(pods.chain(holds.map(|(_, charge, _)| charge)).filter_map(Anchor::of));
    }
    gang
}

/// The node of a member that has GPUs.
pub fn home(group: &Group, catalog: &Catalog, ledger: &Ledger) -> Option<NodeId> {
    let mut placed = group.members().that(MemberState::is_placed);
    let with_gpus = placed.find(|set| set.template.shape.requests.accelerator().is_some())?;
    catalog.charge_of(with_gpus.pods.first()?.uid, ledger)?.node
}

/// So many pods of each member set, as pod sets with their pods: those that have their volumes, then the oldest.
/// A running gang gets its lowest ranks back first, as older pods may be those of a larger size.
///
/// Siblings differ in labels such as their index. Only labels that some selector reads set them apart.
pub fn of(
    group: &Group,
    choice: &[(&MemberSet, u32)],
    catalog: &Catalog,
    ledger: &Ledger,
) -> Vec<(PodSet, Vec<Uid>)> {
    let late = group.demand().into_iter().flat_map(|demand| &demand.late).map(|it| &it.shape);
    let shapes = group.members().with(MemberState::Waiting).map(|set| &set.template.shape).chain(late);
    let keys: BTreeSet<&Name> =
        shapes.flat_map(|shape| shape.relations.selectors()).flat_map(|it| it.keys()).collect();

    let is_restoring = group.demand().is_some_and(|demand| demand.kind == DemandKind::Restore);
    let mut sets: Vec<(PodSet, Vec<Uid>)> = Vec::new();
    for (members, count) in choice {
        let mut index_of = BTreeMap::new();
        let by_rank = (is_restoring && *count < members.size()).then(|| {
            let mut by_rank = Vec::from_iter(&members.pods);
            by_rank.sort_by_key(|member| member.rank);
            by_rank
        });
        let all = || {
            let by_age = members.pods.iter().take_while(|_| by_rank.is_none());
            by_rank.iter().flatten().copied().chain(by_age).filter_map(|member| catalog.pod(member.uid))
        };
        let is_ready = |pod: &&Pod| pod.identity.claims().all(|claim| ledger.storage().has_volume(&claim));
        for pod in all().filter(is_ready).chain(all().filter(|pod| !is_ready(pod))).take(*count as usize) {
            let identity = &pod.identity;
            let labels: Vec<_> = keys.iter().map(|key| identity.labels.get(key)).collect();
            let terms =
                ledger.peers().anti_affinity_terms(identity, ledger.work()).map(|(owned_term, _)| owned_term);
            let repelling =
                BTreeSet::from_iter(terms.filter(|(term, _)| term.pods.matches(&identity.labels)));
            // Claims that are yet to be allocated, and that one pod has to itself, are alike.
            let allocated = identity
                .own_device_claims()
                .chain(identity.extended_claim())
                .filter(|key| ledger.devices().allocation(key).is_some());
            let devices = Vec::from_iter(allocated.chain(identity.shared_device_claims()));
            let is_tied_to_dra = identity.named_claim().is_some();
            let index = *index_of
                .entry((labels, repelling, &identity.mounts, devices, is_tied_to_dra))
                .or_insert_with(|| {
                    let (shape, occupant) = (pod.template.shape.clone(), pods::occupant(Some(group), pod));
                    sets.push((PodSet::new(shape, 0, ChargeState::Assumed, occupant), Vec::new()));
                    sets.len() - 1
                });
            sets[index].0.count += 1;
            sets[index].1.push(pod.uid);
        }
    }
    sets
}

pub fn of_holds(holds: &[ChargeId], ledger: &Ledger) -> Vec<PodSet> {
    PodSet::runs_of(&Vec::from_iter(holds.iter().map(|id| ledger.get(*id))))
}

/// The room to hold for members that do not exist yet.
pub fn expected(group: &Group, expected: &Expected, catalog: &Catalog) -> PodSet {
    let hold = |purpose| Hold::new(group.id(), purpose, HoldScope::Node);
    let (hold, occupant) = match expected.leader.and_then(|uid| catalog.pod(uid)) {
        Some(leader) => (
            Hold { until: Some(catalog.now + FOLLOWERS_HELD_FOR), ..hold(Purpose::LostMember) },
            pods::occupant(Some(group), leader).successor(),
        ),
        None => (hold(Purpose::LateMember), group.expected_occupant(&expected.role)),
    };
    let occupant = Occupant { segment: expected.segment.clone(), ..occupant };
    PodSet::new(expected.shape.clone(), expected.count, hold.into(), occupant)
}
