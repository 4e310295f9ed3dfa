//! All room and quota in use.
//!
//! Invariant: a node's free room, a queue's use and the rules' indexes are sums over the charges, and
//! change only here.

mod cards;
mod charge;
mod devices;
mod mix;
mod nodes;
mod peers;
mod room_index;
mod storage;
mod usage;

use std::collections::BTreeSet;
use std::convert::Infallible;

pub use cards::{FreeCard, pods_on};
pub use charge::{Allotment, Charge, ChargeId, ChargeKind, Occupant};
pub use devices::Devices;
use fixedbitset::FixedBitSet;
use mix::Mix;
pub use mix::{Size, narrow};
pub use nodes::{NodeEntry, Nodes};
use peers::Peers;
use rustc_hash::FxHashMap;
use slab::Slab;
pub use storage::Storage;
use usage::Usage;

pub use crate::inventory::NodeId;
use crate::inventory::VolumeBackoffs;
use crate::model::{Amount, CardSet, DeviceFact, Name, Node, Resource, Resources, Selector, StorageFact};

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
    devices: Devices,
    mix: Mix,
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
    external_changes: u64,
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

    pub fn devices(&self) -> &Devices {
        &self.devices
    }

    pub fn mix(&self) -> &Mix {
        &self.mix
    }

    /// All that the charge adds to its queue's use, were it the only one with its shared claims.
    pub fn billed(&self, charge: &Charge) -> Resources {
        let mut amounts = charge.own_use();
        charge.shared_allocations().for_each(|it| amounts.add(&it.by_class(), 1));
        amounts.also_in(pools_under(&self.nodes, charge))
    }

    pub fn backoffs_mut(&mut self) -> &mut VolumeBackoffs {
        &mut self.storage.objects.backoffs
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
        charge.node.is_some_and(|node| self.nodes.still_suits(node, charge))
    }

    pub fn ids(&self) -> impl Iterator<Item = ChargeId> {
        self.charges.iter().map(|(id, _)| ChargeId(id as u32))
    }

    pub fn used(&self, queue: &str) -> &Resources {
        self.usage.used.get(queue).unwrap_or(Resources::NONE)
    }

    pub fn held(&self, queue: &str) -> &Resources {
        self.usage.held.get(queue).unwrap_or(Resources::NONE)
    }

    pub fn reserved(&self, queue: &str) -> &Resources {
        self.usage.reserved.get(queue).unwrap_or(Resources::NONE)
    }

    /// The queue, then its ancestors.
    pub fn lineage<'a>(&'a self, queue: &'a Name) -> impl Iterator<Item = &'a Name> {
        self.usage.lineage(queue)
    }

    /// Counts all use again, for this tree of queues and these pools' resources.
    pub fn set_tree(&mut self, parents: FxHashMap<Name, Name>, pools: Vec<Resource>) {
        self.nodes.set_pools(pools);
        self.usage = Usage::under(parents);
        self.charges
            .iter()
            .for_each(|(_, charge)| self.usage.count(charge, pools_under(&self.nodes, charge), 1));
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
    pub fn external_changes(&self) -> u64 {
        self.external_changes
    }

    /// Something that the rules read has changed.
    pub fn note_external_change(&mut self) {
        self.external_changes += 1;
        self.version += 1;
        self.changes.upset = true;
    }

    /// Returns whether anything changed.
    pub fn put_storage(&mut self, fact: StorageFact) -> bool {
        let changed = self.storage.objects.put(fact);
        if changed {
            self.epoch += 1;
            self.note_external_change();
        }
        changed
    }

    /// Returns whether anything changed that placement reads.
    pub fn put_devices(&mut self, fact: DeviceFact) -> bool {
        let is_of_claim = matches!(fact, DeviceFact::Claim(..));
        let changed = self.devices.objects.put(fact);
        if changed {
            self.epoch += u64::from(!is_of_claim);
            self.note_external_change();
        }
        changed
    }

    pub fn take_changes(&mut self) -> Changes {
        std::mem::take(&mut self.changes)
    }

    /// Returns whether anything changed.
    pub fn put_node(&mut self, name: &Name, node: Option<Node>) -> bool {
        let before = self.nodes.find(name).map(|id| self.nodes.get(id).pools.clone()).unwrap_or_default();
        let changed = self.nodes.put(name, node);
        if let Some(entry) =
            self.nodes.find(name).map(|id| self.nodes.get(id)).filter(|it| it.pools != before)
        {
            for charge in entry.charges.iter().map(|id| &self.charges[id.0 as usize]) {
                self.usage.count(charge, &before, -1);
                self.usage.count(charge, &entry.pools, 1);
                self.changes
                    .queues
                    .extend(charge.queue.iter().flat_map(|it| self.usage.lineage(it)).cloned());
            }
        }
        if changed {
            self.changes.room = true;
            self.epoch += 1;
            self.touch(self.nodes.find(name));
            self.note_external_change();
        }
        changed
    }

    /// Charges the named node, whether or not it exists or has room.
    pub fn add_on(&mut self, node: Option<&Name>, charge: Charge) -> ChargeId {
        let node = node.map(|name| self.nodes.enter(name));
        let id = self.add(Charge { node, ..charge });
        self.external_changes += 1;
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

    /// The charge's pod is on its node, and so has its volumes, and these cards and devices.
    pub fn set_bound(&mut self, id: ChargeId, cards: CardSet, allotments: Box<[Allotment]>) {
        let charge = self.get(id);
        let has_moved = charge.cards != cards || charge.allotments != allotments;
        if has_moved || !charge.provisions.is_empty() {
            self.count(id, -1);
            let charge = &mut self.charges[id.0 as usize];
            (charge.kind, charge.provisions, charge.cards, charge.allotments) =
                (ChargeKind::Bound, Box::default(), cards, allotments);
            self.count(id, 1);
        }
        self.charges[id.0 as usize].kind = ChargeKind::Bound;
        if has_moved {
            let queues = self.charges[id.0 as usize].queue.iter().flat_map(|it| self.usage.lineage(it));
            self.changes.queues.extend(queues.cloned());
            (self.changes.room, self.squeezed) = (true, true);
            self.note_external_change();
        }
    }

    /// Returns whether it is another.
    pub fn set_occupant(&mut self, id: ChargeId, occupant: Occupant) -> bool {
        let differs = self.get(id).occupant != occupant;
        if differs {
            // No transaction could take this back.
            self.index(id, false);
            self.charges[id.0 as usize].occupant = occupant;
            self.index(id, true);
            self.changes.nodes.extend(self.charges[id.0 as usize].node.map(|node| node.0));
        }
        differs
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
            let Charge { queue, kind, node, shape, .. } = &self.charges[id.0 as usize];
            if node.is_some() && *kind != ChargeKind::Reserved {
                self.mix.count(shape, if matches!(entry, Entry::Added(_)) { 1 } else { -1 });
            }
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
        self.devices.count(charge, present);
        if charge.occupant.gone_by.is_some() {
            _ = if present { self.leaving.insert(id) } else { self.leaving.remove(&id) };
        }
        let Some(node) = charge.node else { return };
        self.nodes.list(node, (id, charge), present);
        self.peers.count(id, charge, node, present);
        self.storage.count(charge, present);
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
        self.usage.count(charge, pools_under(&self.nodes, charge), sign);
    }
}

fn pools_under<'a>(nodes: &'a Nodes, charge: &Charge) -> &'a [Resource] {
    charge.node.map_or(&[], |node| &nodes.get(node).pools)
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
