//! All room and quota in use.
//!
//! Invariant: a node's free room, a queue's use and the rules' indexes are sums over the charges, and
//! change only here.

mod charge;
mod eligibility;
mod nodes;
mod peers;
mod room_index;
mod setbacks;
mod storage;
mod usage;

use std::collections::BTreeSet;
use std::convert::Infallible;

pub use charge::{Charge, ChargeId, ChargeKind, Occupant};
use fixedbitset::FixedBitSet;
pub use nodes::{NodeEntry, NodeId, Nodes};
use peers::Peers;
use rustc_hash::FxHashMap;
use setbacks::Setbacks;
use slab::Slab;
pub use storage::Storage;
use usage::Usage;

use crate::model::{Amount, Name, Node, Resource, Resources, Selector, StorageFact};

/// What has been committed since it was last taken.
#[derive(Default)]
pub struct Changes {
    /// Room came free, or a node changed.
    pub room: bool,
    /// Something changed that no placement or reservation did, so the reservations may be out of date.
    pub upset: bool,
    /// The nodes on which it did.
    pub nodes: FixedBitSet,
    /// Queues whose use changed.
    pub queues: BTreeSet<Name>,
}

enum Entry {
    Added(ChargeId),
    Released(ChargeId),
}

#[derive(Default)]
pub struct Ledger {
    nodes: Nodes,
    storage: Storage,
    peers: Peers,
    charges: Slab<Charge>,
    usage: Usage,
    leaving: BTreeSet<ChargeId>,
    unplaced: Resources,
    reserved_anywhere: Resources,
    log: Vec<Entry>,
    depth: usize,
    changes: Changes,
    squeezed: bool,
    version: u64,
    surprises: u64,
    epoch: u64,
}

impl Ledger {
    pub fn nodes(&self) -> &Nodes {
        &self.nodes
    }

    /// For queries that fill a cache. Nothing public on [`Nodes`] changes room.
    pub fn nodes_mut(&mut self) -> &mut Nodes {
        &mut self.nodes
    }

    pub fn storage(&self) -> &Storage {
        &self.storage
    }

    pub fn setbacks_mut(&mut self) -> &mut Setbacks {
        &mut self.storage.setbacks
    }

    pub fn peers(&self) -> &Peers {
        &self.peers
    }

    /// Visits the charges on nodes whose occupants' labels match.
    pub fn visit_matching(&mut self, selector: &Selector, mut visit: impl FnMut(&Charge, &Node)) {
        // The slab also holds the charges that a transaction has released.
        let all = || self.nodes.charges();
        let indexed = self.peers.candidates(selector, all().map(|id| (id, &self.charges[id.0 as usize])));
        let ids = indexed.unwrap_or_else(|| all().collect());
        for charge in ids.into_iter().map(|id| self.get(id)) {
            let node = charge.node.and_then(|node| self.nodes.check(node));
            if let Some(node) = node.filter(|_| selector.matches(&charge.occupant.identity.labels)) {
                visit(charge, node);
            }
        }
    }

    pub fn get(&self, id: ChargeId) -> &Charge {
        &self.charges[id.0 as usize]
    }

    pub fn node_name(&self, id: ChargeId) -> Option<&Name> {
        self.get(id).node.map(|node| &self.nodes.get(node).name)
    }

    /// Whether the charge has a node that can still carry it.
    pub fn is_well_placed(&self, id: ChargeId) -> bool {
        let charge = self.get(id);
        charge.node.is_some_and(|node| self.nodes.still_suits(node, &charge.shape))
    }

    pub fn ids(&self) -> impl Iterator<Item = ChargeId> {
        self.charges.iter().map(|(id, _)| ChargeId(id as u32))
    }

    pub fn used(&self, queue: &str) -> &Resources {
        self.usage.used.get(queue).unwrap_or(Resources::NONE)
    }

    pub fn reserved(&self, queue: &str) -> &Resources {
        self.usage.reserved.get(queue).unwrap_or(Resources::NONE)
    }

    /// The queue, then its ancestors.
    pub fn lineage<'a>(&'a self, queue: &'a Name) -> impl Iterator<Item = &'a Name> {
        self.usage.lineage(queue)
    }

    pub fn set_parents(&mut self, parents: FxHashMap<Name, Name>) {
        self.usage = Usage { parents, ..Usage::default() };
        self.charges.iter().for_each(|(_, charge)| self.usage.count(charge, 1));
    }

    /// The charges of pods that are terminating or being evicted.
    pub fn leaving(&self) -> impl Iterator<Item = ChargeId> {
        self.leaving.iter().copied()
    }

    /// Rises when a group that could never have fitted may have come to.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// The sum of the charges that have no node.
    pub fn unplaced(&self) -> &Resources {
        &self.unplaced
    }

    /// Room that is reserved on no node in particular.
    pub fn reserved_anywhere(&self) -> &Resources {
        &self.reserved_anywhere
    }

    /// What is free on the uncordoned nodes beyond that. Negative if less is free.
    pub fn spare(&self, resource: &Resource) -> Amount {
        self.nodes.uncordoned_free().get(resource) - self.reserved_anywhere.get(resource)
    }

    /// The most that would be spare if all of Muster's pods ended.
    pub fn spare_at_best(&self, resource: &Resource) -> Amount {
        let roots = self.usage.used.iter().filter(|(queue, _)| !self.usage.parents.contains_key(*queue));
        self.spare(resource) + roots.map(|(_, used)| used.get(resource)).sum::<Amount>()
            - self.unplaced.get(resource)
    }

    /// Rises with each committed change.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// Rises with each change that no placement made, and that may therefore have spoilt one.
    pub fn surprises(&self) -> u64 {
        self.surprises
    }

    /// Something that the rules read has changed.
    pub fn note_surprise(&mut self) {
        self.surprises += 1;
        self.version += 1;
        self.changes.upset = true;
    }

    /// Returns whether anything changed.
    pub fn put_storage(&mut self, fact: StorageFact) -> bool {
        let changed = self.storage.put(fact);
        if changed {
            self.epoch += 1;
            self.note_surprise();
        }
        changed
    }

    pub fn take_changes(&mut self) -> Changes {
        std::mem::take(&mut self.changes)
    }

    /// Returns whether anything changed.
    pub fn put_node(&mut self, name: &Name, node: Option<Node>) -> bool {
        let changed = self.nodes.put(name, node);
        if changed {
            self.changes.room = true;
            self.epoch += 1;
            self.touch(self.nodes.find(name));
            self.note_surprise();
        }
        changed
    }

    /// Charges the named node, whether or not it exists or has room.
    pub fn add_on(&mut self, node: Option<&Name>, charge: Charge) -> ChargeId {
        let node = node.map(|name| self.nodes.enter(name));
        let id = self.add(Charge { node, ..charge });
        self.surprises += 1;
        self.touch(node);
        self.squeezed |= node.is_some() && !self.is_well_placed(id);
        id
    }

    /// Whether, since the last call, a charge has been put where it may leave others too little.
    pub fn take_squeezed(&mut self) -> bool {
        std::mem::take(&mut self.squeezed)
    }

    pub fn add(&mut self, charge: Charge) -> ChargeId {
        if let Some(node) = charge.node {
            self.nodes.pin(node);
        }
        let id = ChargeId(self.charges.insert(charge) as u32);
        self.count(id, 1);
        self.record(Entry::Added(id));
        id
    }

    pub fn release(&mut self, id: ChargeId) {
        self.count(id, -1);
        self.record(Entry::Released(id));
    }

    /// The charge's pod is on its node, and so has its volumes.
    pub fn set_bound(&mut self, id: ChargeId) {
        self.charges[id.0 as usize].kind = ChargeKind::Bound;
        if !self.get(id).provisions.is_empty() {
            self.amend(id, |charge| charge.provisions = Box::default());
        }
    }

    /// Returns whether it is another.
    pub fn set_occupant(&mut self, id: ChargeId, occupant: Occupant) -> bool {
        let differs = self.get(id).occupant != occupant;
        if differs {
            self.amend(id, |charge| charge.occupant = occupant);
            self.changes.nodes.extend(self.charges[id.0 as usize].node.map(|node| node.0));
        }
        differs
    }

    /// Not for use in a transaction, which could not take it back.
    fn amend(&mut self, id: ChargeId, change: impl FnOnce(&mut Charge)) {
        self.index(id, false);
        change(&mut self.charges[id.0 as usize]);
        self.index(id, true);
    }

    /// Runs `body`, and takes back all it did.
    pub fn suppose<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let Err(result) = self.transact::<Infallible, T>(|ledger| Err(body(ledger)));
        result
    }

    /// Runs `body`, and takes back all it did if it fails. Transactions nest.
    pub fn transact<T, E>(&mut self, body: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<T, E> {
        let mark = self.log.len();
        self.depth += 1;
        let result = body(self);
        self.depth -= 1;
        if result.is_err() {
            self.roll_back_to(mark);
        }
        self.commit_if_outermost();
        result
    }

    fn record(&mut self, entry: Entry) {
        self.log.push(entry);
        self.commit_if_outermost();
    }

    fn roll_back_to(&mut self, mark: usize) {
        for entry in self.log.split_off(mark).into_iter().rev() {
            match entry {
                Entry::Added(id) => {
                    self.count(id, -1);
                    self.discard(id);
                }
                Entry::Released(id) => self.count(id, 1),
            }
        }
    }

    fn commit_if_outermost(&mut self) {
        if self.depth > 0 {
            return;
        }
        for entry in std::mem::take(&mut self.log) {
            let (Entry::Added(id) | Entry::Released(id)) = entry;
            let Charge { queue, kind, node, .. } = &self.charges[id.0 as usize];
            self.changes.queues.extend(queue.iter().flat_map(|queue| self.usage.lineage(queue)).cloned());
            self.version += 1;
            if matches!(entry, Entry::Released(_)) {
                self.changes.room = true;
                if *kind != ChargeKind::Reserved {
                    self.epoch += u64::from(queue.is_none());
                    self.touch(*node);
                }
                self.discard(id);
            }
        }
    }

    fn touch(&mut self, node: Option<NodeId>) {
        self.changes.upset = true;
        self.changes.nodes.extend(node.map(|node| node.0));
    }

    fn discard(&mut self, id: ChargeId) {
        if let Some(node) = self.charges.remove(id.0 as usize).node {
            self.nodes.unpin(node);
        }
    }

    fn index(&mut self, id: ChargeId, present: bool) {
        let charge = &self.charges[id.0 as usize];
        let Some(node) = charge.node else { return };
        self.nodes.list(node, id, present);
        self.peers.count(id, charge, node, present);
        self.storage.count(charge, present);
        if charge.occupant.gone_by.is_some() {
            _ = if present { self.leaving.insert(id) } else { self.leaving.remove(&id) };
        }
    }

    fn count(&mut self, id: ChargeId, sign: Amount) {
        self.index(id, sign > 0);
        let charge = &self.charges[id.0 as usize];
        let is_reserved = charge.kind == ChargeKind::Reserved;
        match charge.node {
            Some(node) => self.nodes.shift(node, &charge.shape.requests, -sign, !is_reserved),
            None if is_reserved && charge.queue.is_none() => {
                self.reserved_anywhere.add(&charge.shape.requests, sign)
            }
            None if is_reserved => {}
            None => self.unplaced.add(&charge.shape.requests, sign),
        }
        self.usage.count(charge, sign);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Resource, Shape, Shared};

    #[test]
    fn an_inner_failure_keeps_the_outer_work_and_an_outer_failure_keeps_nothing() {
        let shape =
            Shared::new(Shape { requests: [(Resource::Cpu, 1)].into_iter().collect(), ..Shape::default() });
        let add = |ledger: &mut Ledger| {
            let charge = Charge::new(shape.clone(), Some("q".into()), ChargeKind::Bound, Occupant::default());
            ledger.add_on(Some(&"n".into()), charge)
        };
        let used = |ledger: &Ledger| ledger.used("q").get(&Resource::Cpu);
        let mut ledger = Ledger::default();
        let first = add(&mut ledger);
        let version = ledger.version();

        let outer: Result<(), ()> = ledger.transact(|ledger| {
            add(ledger);
            let inner: Result<(), ()> = ledger.transact(|ledger| {
                ledger.release(first);
                Err(())
            });
            assert_eq!(used(ledger), 2);
            inner
        });

        assert_eq!((outer, used(&ledger), ledger.version()), (Err(()), 1, version));
        assert_eq!(ledger.ids().collect::<Vec<_>>(), [first]);
    }
}
