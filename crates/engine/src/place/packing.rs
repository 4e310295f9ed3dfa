//! The order in which nodes are offered to a shape.

use fixedbitset::FixedBitSet;

use super::scope::Scope;
use super::suitability::{Suitabilities, split_off};
use super::{Gang, PodSet};
use crate::inventory::node_rules::Preference;
use crate::ledger::{NodeEntry, NodeId, Nodes};
use crate::model::{Amount, Effort, Resource, Resources, Shape};

/// A free GPU is stranded if less than its share of the node's CPU or memory, divided by this, is left for it.
const STRANDED_BELOW: Amount = 4;

/// Nodes that differ only in how full they are.
pub struct Tier {
    /// Zero for the nodes nearest the rest of the gang.
    pub distance: usize,
    pub preference: Preference,
    nodes: FixedBitSet,
    packed_by: Resource,
}

impl Tier {
    /// The fullest nodes come first, so that whole ones stay free. It stops when `visit` returns false.
    pub fn visit(self, nodes: &Nodes, shape: &Shape, visit: impl FnMut(NodeId) -> bool) {
        nodes.tightest_first(self.nodes, &self.packed_by, shape.requests.get(&self.packed_by), visit);
    }
}

/// Every node of the scope that has room for the shape, and a few that just miss. The best tier is first.
pub fn tiers(nodes: &mut Nodes, gang: &Gang, shape: &Shape, scope: &Scope) -> Vec<Tier> {
    let mut rest = scope.candidates(nodes, shape);
    let (packed_by, suitabilities) = (packed_by(shape), Suitabilities::among(&rest, nodes, gang, shape));
    // A pod without GPUs takes a GPU node last, and then one whose GPUs are busy.
    let with_gpus = match nodes.first_accelerator() {
        Some(gpu) if !packed_by.is_accelerator() => Some((gpu.clone(), nodes.with_accelerators().clone())),
        _ => None,
    };

    let mut tiers = Vec::new();
    for (distance, near) in scope.near.iter().map(Some).chain([None]).enumerate() {
        let mut ring = near.map_or_else(FixedBitSet::new, |near| split_off(&mut rest, near));
        let ring = if near.is_some() { &mut ring } else { &mut rest };
        for (&preference, liked) in &nodes.eligible(&shape.constraints).by_preference {
            let mut nodes = split_off(ring, liked);
            let last = with_gpus.as_ref().map(|(gpu, with_gpus)| (split_off(&mut nodes, with_gpus), gpu));
            for (nodes, by) in
                [(nodes, packed_by)].into_iter().chain(last).filter(|(nodes, _)| !nodes.is_clear())
            {
                tiers.extend(suitabilities.split(nodes).into_iter().map(|(suitability, nodes)| Tier {
                    distance,
                    preference: Preference { suitability, ..preference },
                    nodes,
                    packed_by: by.clone(),
                }));
            }
        }
    }
    tiers
}

/// GPUs if the shape has any, else another device, else CPU, else whatever it asks for.
pub fn packed_by(shape: &Shape) -> &Resource {
    let first = || shape.requests.iter().map(|(resource, _)| resource).next();
    shape
        .cards
        .as_ref()
        .map(|cards| &cards.kind)
        .or(shape.requests.accelerator())
        .or_else(first)
        .unwrap_or(&Resource::Pods)
}

/// How many of `most` pods the node can take without stranding more of its GPUs.
pub fn harmless(entry: &NodeEntry, shape: &Shape, most: u32) -> u32 {
    // Nodes with shared cards are all compared by their waste, which covers this.
    let Some((node, gpu)) =
        entry.node.as_ref().filter(|node| node.cards.is_none()).zip(entry.accelerator.as_ref())
    else {
        return most;
    };
    let gpus = node.allocatable.get(gpu).saturating_mul(STRANDED_BELOW);
    let stranded = |pods: u32| {
        let left =
            |resource| (entry.free.get(resource) - shape.requests.get(resource) * Amount::from(pods)).max(0);
        let served = [&Resource::Cpu, &Resource::Memory].into_iter().filter_map(|resource| {
            left(resource).saturating_mul(gpus).checked_div(node.allocatable.get(resource))
        });
        served.min().map_or(0, |served| (left(gpu) - served).max(0))
    };
    let already = stranded(0);
    (1..=most).rev().find(|pods| stranded(*pods) <= already).unwrap_or(0)
}

/// The same as [`room_for`], without these nodes.
pub fn room_outside(closed: &FixedBitSet, nodes: &mut Nodes, shape: &Shape, limit: u32) -> u32 {
    let mut within = (!closed.is_clear()).then(|| nodes.existing().clone());
    within.iter_mut().for_each(|within| within.difference_with(closed));
    room_within(nodes, shape, limit, &Scope { within, near: Vec::new() })
}

/// How many pods of the shape the nodes have free room for, counted no further than `limit`.
/// No rule that looks at other pods is asked, so fewer may fit.
pub fn room_for(nodes: &mut Nodes, shape: &Shape, limit: u32) -> u32 {
    room_within(nodes, shape, limit, &Scope::default())
}

pub(super) fn room_within(nodes: &mut Nodes, shape: &Shape, limit: u32, scope: &Scope) -> u32 {
    let mut total = 0_u32;
    for id in scope.candidates(nodes, shape).ones() {
        if total >= limit {
            break;
        }
        nodes.work().spend(Effort::Nodes, 1);
        total = total.saturating_add(nodes.get(NodeId(id)).holds(shape));
    }
    total.min(limit)
}

pub(super) fn demand(sets: &[PodSet]) -> Resources {
    let mut demand = Resources::default();
    sets.iter().for_each(|set| demand.add(&set.shape.requests, set.count.into()));
    demand
}

/// Whether the nodes have enough free in all.
pub(super) fn adds_up(
    nodes: &Nodes,
    demand: &Resources,
    among: impl Iterator<Item = NodeId> + Clone,
) -> bool {
    demand.iter().all(|(resource, needed)| {
        among.clone().map(|id| nodes.get(id).free.get(resource).max(0)).sum::<Amount>() >= needed
    })
}
