use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use slab::Slab;

use super::room_index::RoomIndex;
use crate::model::{Amount, Constraints, Name, Node, Resource, Resources, Shape, Shared};
use crate::rules;

/// Bounds both memory and the cost of a node update.
const MAX_CACHED_CONSTRAINTS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId(usize);

pub struct NodeEntry {
    pub name: Name,
    /// `None` while pods name a node that does not exist.
    pub node: Option<Node>,
    /// Negative where the node is overcommitted.
    pub free: Resources,
    charges: u32,
}

/// The nodes, their free room, and the indexes over both.
#[derive(Default)]
pub struct Nodes {
    entries: Slab<NodeEntry>,
    by_name: FxHashMap<Name, NodeId>,
    index: RoomIndex,
    eligible: Vec<FixedBitSet>,
    eligible_for: FxHashMap<Shared<Constraints>, usize>,
    allocatable: Resources,
    uncordoned_free: Resources,
    revision: u64,
}

impl Nodes {
    pub fn get(&self, id: NodeId) -> &NodeEntry {
        &self.entries[id.0]
    }

    fn find(&self, name: &str) -> Option<NodeId> {
        self.by_name.get(name).copied()
    }

    pub fn named(&self, name: &str) -> Option<&Node> {
        self.get(self.find(name)?).node.as_ref()
    }

    /// The nodes that exist, with their free room.
    pub fn iter(&self) -> impl Iterator<Item = (&Node, &Resources)> {
        self.entries.iter().filter_map(|(_, entry)| Some((entry.node.as_ref()?, &entry.free)))
    }

    pub fn allocatable(&self) -> &Resources {
        &self.allocatable
    }

    pub fn uncordoned_free(&self) -> &Resources {
        &self.uncordoned_free
    }

    /// Differs after any change, a tentative one too.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Whether a charge of this shape, already on the node, may stay there.
    pub fn still_suits(&self, id: NodeId, shape: &Shape) -> bool {
        let entry = self.get(id);
        entry.node.as_ref().is_some_and(|node| rules::check(&shape.constraints, node).is_ok())
            && shape.requests.iter().all(|(resource, _)| entry.free.get(resource) >= 0)
    }

    /// Every node that can take the shape, and a few that just miss.
    pub fn candidates(&mut self, shape: &Shape) -> FixedBitSet {
        let mut nodes = self.eligible(&shape.constraints).clone();
        for (resource, amount) in shape.requests.iter() {
            self.index.keep_with(&mut nodes, resource, amount);
        }
        nodes
    }

    /// Visits the nodes that can take the shape, with how many they can take, from the least free
    /// `resource` to the most, until `visit` returns false.
    pub fn tightest_first(
        &mut self,
        shape: &Shape,
        resource: &Resource,
        mut visit: impl FnMut(NodeId, u32) -> bool,
    ) {
        let nodes = self.candidates(shape);
        if nodes.is_clear() {
            return;
        }
        self.index.tightest_first(nodes, resource, shape.requests.get(resource), |id| {
            let room = self.entries[id].free.holds(&shape.requests);
            room == 0 || visit(NodeId(id), room)
        });
    }

    fn eligible(&mut self, constraints: &Shared<Constraints>) -> &FixedBitSet {
        if let Some(&slot) = self.eligible_for.get(constraints) {
            return &self.eligible[slot];
        }
        if self.eligible.len() >= MAX_CACHED_CONSTRAINTS {
            self.eligible.clear();
            self.eligible_for.clear();
        }
        let passing = self.entries.iter().filter(|(_, entry)| passes(constraints, entry));
        let slot = self.eligible.len();
        self.eligible.push(passing.map(|(id, _)| id).collect());
        self.eligible_for.insert(constraints.clone(), slot);
        &self.eligible[slot]
    }

    /// Returns whether anything changed.
    pub(super) fn put(&mut self, name: &Name, node: Option<Node>) -> bool {
        if self.named(name) == node.as_ref() {
            return false;
        }
        let id = self.enter(name);
        self.count_node(id, -1);
        self.entries[id.0].node = node;
        self.count_node(id, 1);
        #[expect(clippy::iter_over_hash_type, reason = "each set is updated alone")]
        for (constraints, &slot) in &self.eligible_for {
            self.eligible[slot].grow(id.0 + 1);
            self.eligible[slot].set(id.0, passes(constraints, &self.entries[id.0]));
        }
        self.forget_if_unused(id);
        true
    }

    fn count_node(&mut self, id: NodeId, sign: Amount) {
        let Some(node) = &self.entries[id.0].node else { return };
        let allocatable = node.allocatable.clone();
        self.allocatable.add(&allocatable, sign);
        self.shift(id, &allocatable, sign);
    }

    pub(super) fn enter(&mut self, name: &Name) -> NodeId {
        self.find(name).unwrap_or_else(|| {
            let entry = NodeEntry { name: name.clone(), node: None, free: Resources::default(), charges: 0 };
            let id = NodeId(self.entries.insert(entry));
            self.by_name.insert(name.clone(), id);
            id
        })
    }

    /// Keeps the entry while a charge, even a tentatively released one, names it.
    pub(super) fn pin(&mut self, id: NodeId) {
        self.entries[id.0].charges += 1;
    }

    pub(super) fn unpin(&mut self, id: NodeId) {
        self.entries[id.0].charges -= 1;
        self.forget_if_unused(id);
    }

    fn forget_if_unused(&mut self, id: NodeId) {
        if self.get(id).node.is_none() && self.get(id).charges == 0 {
            self.by_name.remove(&self.entries.remove(id.0).name);
        }
    }

    /// Adds to the node's free room.
    pub(super) fn shift(&mut self, id: NodeId, amounts: &Resources, sign: Amount) {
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
        self.revision += 1;
    }
}

fn passes(constraints: &Constraints, entry: &NodeEntry) -> bool {
    entry.node.as_ref().is_some_and(|node| rules::check(constraints, node).is_ok())
}
