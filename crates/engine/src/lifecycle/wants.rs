//! Puts a group's pods to placement as wants: runs of pods that no rule tells apart.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::group::Group;
use super::members::{Cohort, Standing};
use super::pods::{self, Pods};
use crate::ledger::{ChargeKind, Ledger, NodeId};
use crate::model::{Name, Namespace, Pod, Uid};
use crate::place::{Gang, PodSet};

pub fn gang<'a>(
    group: &'a Group,
    pods: &Pods,
    namespaces: &'a FxHashMap<Name, Namespace>,
    ledger: &Ledger,
) -> Gang<'a> {
    let layout = &group.layout;
    let has_topology = !layout.required.is_empty() || !layout.preferred.is_empty();
    let placed =
        group.members.that(Standing::is_placed).filter(|_| has_topology).flat_map(|cohort| &cohort.pods);
    Gang {
        occupied: placed.filter_map(|member| ledger.get(pods.get(&member.uid)?.charge?).node).collect(),
        waiting: group.members.count(|standing| standing == Standing::Waiting),
        ..gang_anywhere(group, namespaces)
    }
}

/// The node of a member that has GPUs.
pub fn home(group: &Group, pods: &Pods, ledger: &Ledger) -> Option<NodeId> {
    let mut placed = group
        .members
        .that(Standing::is_placed)
        .filter(|it| it.template.shape.requests.accelerator().is_some());
    ledger.get(pods.get(&placed.next()?.pods.first()?.uid)?.charge?).node
}

/// For questions in which topology has no part.
pub fn gang_anywhere<'a>(group: &'a Group, namespaces: &'a FxHashMap<Name, Namespace>) -> Gang<'a> {
    Gang {
        queue: &group.queue,
        layout: &group.layout,
        namespaces,
        occupied: Vec::new(),
        waiting: 0,
        within: None,
        favoured: None,
        followers: Vec::new(),
        quota: None,
        model: Vec::new(),
    }
}

/// So many pods of each cohort as wants, each with its pods: those that have their volumes, then the oldest.
///
/// Siblings differ in labels such as their index. Only labels that some selector reads set them apart.
pub fn of(
    group: &Group,
    selection: &[(&Cohort, u32)],
    pods: &Pods,
    ledger: &Ledger,
) -> Vec<(PodSet, Vec<Uid>)> {
    let late = group.ask.iter().flat_map(|ask| &ask.late).map(|(_, shape, _)| shape);
    let shapes = group.members.with(Standing::Waiting).map(|cohort| &cohort.template.shape).chain(late);
    let keys: BTreeSet<&Name> =
        shapes.flat_map(|shape| shape.relations.selectors()).flat_map(|selector| selector.keys()).collect();

    let mut wants: Vec<(PodSet, Vec<Uid>)> = Vec::new();
    for (cohort, count) in selection {
        let mut index_of = BTreeMap::new();
        let all = || cohort.pods.iter().filter_map(|member| Some(&pods.get(&member.uid)?.pod));
        let is_ready = |pod: &&Pod| pod.identity.claims().all(|claim| ledger.storage().has_volume(&claim));
        for pod in all().filter(is_ready).chain(all().filter(|pod| !is_ready(pod))).take(*count as usize) {
            let labels: Vec<_> = keys.iter().map(|key| pod.identity.labels.get(key)).collect();
            let anti_affinity_terms =
                ledger.peers().anti_affinity_terms(&pod.identity.labels).map(|(owned_term, _)| owned_term);
            let anti_affinity_terms = BTreeSet::from_iter(
                anti_affinity_terms.filter(|(term, _)| term.pods.matches(&pod.identity.labels)),
            );
            // Claims that are yet to be allocated, and that one pod has to itself, are alike.
            let allocated =
                pod.identity.own_device_claims().filter(|key| ledger.devices().allocation(key).is_some());
            let devices = Vec::from_iter(allocated.chain(pod.identity.shared_device_claims()));
            let index = *index_of
                .entry((labels, anti_affinity_terms, &pod.identity.mounts, devices))
                .or_insert_with(|| {
                    let (shape, occupant) = (pod.template.shape.clone(), pods::occupant(Some(group), pod));
                    wants.push((PodSet { shape, count: 0, kind: ChargeKind::Assumed, occupant }, Vec::new()));
                    wants.len() - 1
                });
            wants[index].0.count += 1;
            wants[index].1.push(pod.uid);
        }
    }
    wants
}
