//! Each node's free room and charges.
//!
//! Invariant: an entry outlives its node for as long as a charge names it, so a node that comes back is not taken for empty.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use slab::Slab;

use super::cards::{CardAccounts, FreeCard, pods_on};
use super::room_index::RoomIndex;
use super::work::Work;
use super::{Charge, ChargeId};
use crate::inventory::{DomainCache, Domains, Eligibility, Eligible, NodeId, node_rules};
use crate::model::{
    Amount, Cards, Constraints, Effort, Health, Meter, Name, Node, Resource, Resources, Shape, Shared,
};

#[derive(Clone, Default)]
pub struct NodeEntry {
    pub name: Name,
    /// `None` while pods name a node that does not exist.
    pub node: Option<Node>,
    /// Negative where the node is overcommitted.
    pub free: Resources,
    /// The kind of GPU that it has.
    pub accelerator: Option<Resource>,
    pub charges: Vec<ChargeId>,
    /// Those of the charges that are spares.
    pub spares: Vec<ChargeId>,
    pub cards: CardAccounts,
    /// The meters of the pools that the node is in.
    pub pool_meters: Box<[Meter]>,
    pins: u32,
}

impl NodeEntry {
    pub fn shared_cards(&self) -> Option<&Cards> {
        self.node.as_ref()?.cards.as_ref()
    }

    pub fn free_cards(&self) -> impl Iterator<Item = FreeCard> + Clone {
        self.shared_cards().into_iter().flat_map(|cards| self.cards.free(cards))
    }

    /// How many pods of the shape it has free room for, card by card.
    pub fn holds(&self, shape: &Shape) -> u32 {
        match (self.free.holds(&shape.requests), &shape.cards) {
            (room @ 1.., Some(asked)) if self.shared_cards().is_some_and(|it| it.kind == asked.kind) => {
                room.min(pods_on(self.free_cards(), asked))
            }
            (_, Some(_)) => 0,
            (room, None) => room,
        }
    }
}

/// The nodes, their free room, and the indexes over both.
#[derive(Clone, Default)]
pub struct Nodes {
    entries: Slab<NodeEntry>,
    by_name: FxHashMap<Name, NodeId>,
    index: RoomIndex,
    eligibility: Eligibility,
    domains: DomainCache,
    existing: FixedBitSet,
    with_accelerators: FixedBitSet,
    on_probation: FixedBitSet,
    with_spares: FixedBitSet,
    by_accelerator: BTreeMap<Resource, FixedBitSet>,
    pool_meters: Vec<Meter>,
    allocatable: Resources,
    /// The part of that which DRA devices stand in for.
    served: Resources,
    uncordoned_free: Resources,
    revision: u64,
    checks: Cell<u64>,
    work: Work,
}

impl Nodes {
    pub fn get(&self, id: NodeId) -> &NodeEntry {
        &self.entries[id.0]
    }

    pub fn find(&self, name: &str) -> Option<NodeId> {
        self.by_name.get(name).copied()
    }

    pub fn named(&self, name: &str) -> Option<&Node> {
        self.get(self.find(name)?).node.as_ref()
    }

    /// The nodes that exist.
    pub fn ids(&self) -> impl Iterator<Item = NodeId> {
        self.entries.iter().filter(|(_, entry)| entry.node.is_some()).map(|(id, _)| NodeId(id))
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn charges(&self) -> impl Iterator<Item = ChargeId> {
        self.entries.iter().flat_map(|(_, entry)| &entry.charges).copied()
    }

    pub fn work(&self) -> &Work {
        &self.work
    }

    /// The node, for a rule to look at.
    pub fn check(&self, id: NodeId) -> Option<&Node> {
        self.work.spend(Effort::Nodes, 1);
        self.checks.set(self.checks.get() + 1);
        self.get(id).node.as_ref()
    }

    pub fn checks(&self) -> u64 {
        self.checks.get()
    }

    pub fn name(&self, id: NodeId) -> Option<&Name> {
        self.entries.get(id.0).map(|entry| &entry.name)
    }

    /// Zero for a node that has been forgotten.
    pub fn free(&self, id: NodeId, resource: &Resource) -> Amount {
        self.entries.get(id.0).map_or(0, |entry| entry.free.get(resource))
    }

    pub fn existing(&self) -> &FixedBitSet {
        &self.existing
    }

    pub fn with_accelerators(&self) -> &FixedBitSet {
        &self.with_accelerators
    }

    pub fn with_spares(&self) -> &FixedBitSet {
        &self.with_spares
    }

    pub fn on_probation(&self) -> &FixedBitSet {
        &self.on_probation
    }

    /// The nodes that have this kind of GPU, free or not.
    pub fn having(&self, accelerator: &Resource) -> FixedBitSet {
        self.by_accelerator.get(accelerator).cloned().unwrap_or_default()
    }

    pub fn allocatable(&self) -> &Resources {
        &self.allocatable
    }

    pub fn uncordoned_free(&self) -> &Resources {
        &self.uncordoned_free
    }

    /// Differs after any change, a tentative one too, other than to the reservations.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Whether a charge that is already on the node may stay there.
    pub fn still_suits(&self, id: NodeId, Charge { shape, cards, .. }: &Charge) -> bool {
        let entry = self.get(id);
        entry.node.as_ref().is_some_and(|node| node_rules::check(&shape.constraints, node).is_ok())
            && shape.requests.iter().all(|(resource, _)| entry.free.get(resource) >= 0)
            && (shape.cards.is_none()
                || entry.shared_cards().is_some_and(|all| entry.cards.can_carry(all, *cards)))
    }

    /// The largest fraction, in billionths, that the amounts are of any of the cluster's resources, and which that is.
    pub fn dominant_share<'a>(&self, amounts: &'a Resources) -> (Amount, Option<&'a Resource>) {
        let share = |(resource, amount): (&'a Resource, Amount)| {
            Some((
                amount.saturating_mul(1_000_000_000).checked_div(self.allocatable.get(resource))?,
                Some(resource),
            ))
        };
        amounts.iter().filter_map(share).max().unwrap_or_default()
    }

    /// What a pod is scarce in: its GPUs, or else the resource of which it asks the largest share.
    pub fn main_resource<'a>(&self, requests: &'a Resources) -> Option<&'a Resource> {
        requests.accelerator().or_else(|| self.dominant_share(requests).1)
    }

    /// The kind of GPU that pods without one keep away from.
    pub fn first_accelerator(&self) -> Option<&Resource> {
        let present = self.by_accelerator.iter().filter(|(_, nodes)| !nodes.is_clear()).map(|(kind, _)| kind);
        Resource::main_kind(present)
    }

    /// Whether the nodes have this extended resource, and all have it as DRA devices.
    pub fn only_devices_serve(&self, resource: &Resource) -> bool {
        let served = self.served.get(resource);
        served > 0 && served == self.allocatable.get(resource)
    }

    /// Each meter of a pool that some queue limits.
    pub fn pool_meters(&self) -> &[Meter] {
        &self.pool_meters
    }

    pub(super) fn set_pool_meters(&mut self, meters: Vec<Meter>) {
        self.entries.iter_mut().for_each(|(_, it)| it.pool_meters = meters_of(&meters, it.node.as_ref()));
        self.pool_meters = meters;
    }

    /// Every node that can take the shape, and a few that just miss.
    pub fn candidates(&mut self, shape: &Shape) -> FixedBitSet {
        let mut nodes = self.eligible(&shape.constraints).all.clone();
        for (resource, amount) in shape.requests.iter() {
            self.index.keep_with(&mut nodes, resource, amount);
        }
        nodes
    }

    /// Visits `nodes`, which all have about `amount` of the resource free, from the least free to the
    /// most, until `visit` returns false.
    pub fn tightest_first(
        &self,
        nodes: FixedBitSet,
        resource: &Resource,
        amount: Amount,
        mut visit: impl FnMut(NodeId) -> bool,
    ) {
        self.index.tightest_first(nodes, resource, amount, |id| visit(NodeId(id)));
    }

    pub fn eligible(&mut self, constraints: &Shared<Constraints>) -> &Eligible {
        let nodes = self.entries.iter().filter_map(|(id, entry)| Some((id, entry.node.as_ref()?)));
        self.eligibility.of(constraints, nodes.inspect(|_| self.work.spend(Effort::Nodes, 2)))
    }

    pub fn domains(&mut self, required: &[Name], preferred: &[Name]) -> Arc<Domains> {
        let nodes = self.entries.iter().filter_map(|(id, entry)| Some((NodeId(id), entry.node.as_ref()?)));
        self.domains.of(required, preferred, nodes.inspect(|_| self.work.spend(Effort::Nodes, 4)))
    }

    /// Returns whether anything changed.
    pub(super) fn put(&mut self, name: &Name, node: Option<Node>) -> bool {
        if self.named(name) == node.as_ref() {
            return false;
        }
        if self.named(name).map(|old| &old.labels) != node.as_ref().map(|new| &new.labels) {
            self.domains.clear();
        }
        let id = self.enter(name);
        self.count_node(id, -1);
        self.eligibility.update(id.0, node.as_ref());
        let entry = &mut self.entries[id.0];
        entry.accelerator = Resource::main_kind(node.iter().flat_map(accelerators)).cloned();
        entry.pool_meters = meters_of(&self.pool_meters, node.as_ref());
        entry.node = node;
        self.existing.grow(id.0 + 1);
        self.existing.set(id.0, entry.node.is_some());
        self.with_accelerators.grow(id.0 + 1);
        self.with_accelerators.set(id.0, entry.accelerator.is_some());
        self.on_probation.grow(id.0 + 1);
        self.on_probation.set(id.0, entry.node.as_ref().is_some_and(|it| it.health == Health::OnProbation));
        self.count_node(id, 1);
        self.forget_if_unused(id);
        true
    }

    fn count_node(&mut self, id: NodeId, sign: Amount) {
        let Some(node) = &self.entries[id.0].node else { return };
        let allocatable = node.allocatable.clone();
        for resource in accelerators(node) {
            let nodes = self.by_accelerator.entry(resource.clone()).or_default();
            nodes.grow(id.0 + 1);
            nodes.set(id.0, sign > 0);
        }
        node.served
            .iter()
            .for_each(|it| self.served.add_one(&it.resource, sign * allocatable.get(&it.resource)));
        self.allocatable.add(&allocatable, sign);
        self.shift(id, &allocatable, sign, true);
    }

    pub(super) fn enter(&mut self, name: &Name) -> NodeId {
        self.find(name).unwrap_or_else(|| {
            let entry = NodeEntry { name: name.clone(), ..NodeEntry::default() };
            let id = NodeId(self.entries.insert(entry));
            self.by_name.insert(name.clone(), id);
            id
        })
    }

    pub(super) fn list(&mut self, id: NodeId, (charge, of): (ChargeId, &Charge), present: bool) {
        let NodeEntry { charges, spares, cards, .. } = &mut self.entries[id.0];
        if of.is_spare() {
            spares.retain(|listed| *listed != charge);
            spares.extend(present.then_some(charge));
            self.with_spares.grow(id.0 + 1);
            self.with_spares.set(id.0, !spares.is_empty());
        }
        cards.count(of, if present { 1 } else { -1 });
        if present {
            charges.push(charge);
        } else if let Some(index) = charges.iter().rposition(|listed| *listed == charge) {
            charges.swap_remove(index);
        }
    }

    /// Keeps the entry while a charge, even a tentatively released one, names it.
    pub(super) fn pin(&mut self, id: NodeId) {
        self.entries[id.0].pins += 1;
    }

    pub(super) fn unpin(&mut self, id: NodeId) {
        self.entries[id.0].pins -= 1;
        self.forget_if_unused(id);
    }

    fn forget_if_unused(&mut self, id: NodeId) {
        if self.get(id).node.is_none() && self.get(id).pins == 0 {
            self.by_name.remove(&self.entries.remove(id.0).name);
        }
    }

    /// Adds to the node's free room.
    pub(super) fn shift(&mut self, id: NodeId, amounts: &Resources, sign: Amount, revises: bool) {
        let entry = &mut self.entries[id.0];
        let uncordoned = entry.node.as_ref().is_some_and(|node| !node.cordoned);
        for (resource, amount) in amounts.iter() {
            let before = entry.free.get(resource);
            let after = before + amount * sign;
            entry.free.set(resource, after);
            self.index.update(id.0, resource, before, after);
            if uncordoned {
                self.uncordoned_free.add_one(resource, after.max(0) - before.max(0));
            }
        }
        self.revision += u64::from(revises);
    }
}

/// Shared cards go by several resources, of which their compute stands for them.
fn accelerators(node: &Node) -> impl Iterator<Item = &Resource> {
    let plain = node
        .allocatable
        .iter()
        .map(|(resource, _)| resource)
        .filter(|it| it.is_accelerator() && node.cards.is_none());
    node.cards.iter().map(|cards| &cards.kind).chain(plain)
}

fn meters_of(all: &[Meter], node: Option<&Node>) -> Box<[Meter]> {
    let is_in =
        |meter: &&Meter| meter.pool.as_ref().zip(node).is_some_and(|(pool, node)| pool.matches(&node.labels));
    all.iter().filter(is_in).cloned().collect()
}
