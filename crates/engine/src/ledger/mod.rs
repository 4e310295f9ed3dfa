//! All room and quota in use.
//!
//! Invariant: a node's free room, a queue's use and the rules' indexes are sums over the charges, and
//! change only here.

mod accounts;
mod audit;
mod cards;
mod charge;
mod device_account;
mod devices;
mod hold;
mod holders;
mod holds;
mod leaving;
mod mix;
mod nodes;
mod peers;
mod room_index;
mod storage;
mod totals;
mod work;

use std::collections::BTreeSet;
use std::convert::Infallible;

use accounts::Accounts;
pub use accounts::Total;
pub use cards::{FreeCard, pods_on};
pub use charge::{Allotment, Charge, ChargeId, ChargeState, Occupant};
pub use device_account::{DeviceAccount, Tenure};
pub use devices::Devices;
use fixedbitset::FixedBitSet;
pub use hold::{Applicant, Hold, HoldScope, Precedence, Purpose, Seat};
use holders::Holders;
use mix::Mix;
pub use mix::{Size, narrow};
pub use nodes::{NodeEntry, Nodes};
use peers::Peers;
use slab::Slab;
pub use storage::Storage;
use totals::{billed_to, pool_meters_of};
pub use work::Work;

pub use crate::inventory::NodeId;
use crate::inventory::VolumeBackoffs;
use crate::model::{
    Allocation, Amount, CardSet, DeviceFact, Effort, Meter, Name, Node, Resource, Resources, Selector,
    Shared, StorageFact,
};

/// The work of adding a charge, or of taking one away.
pub const WORK_PER_CHARGE: usize = 8;

/// The kinds of change that the ledger counts. Each includes the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    Any,
    /// Any but the adding of a charge, and the coming and going of waiting groups' holds.
    Opening,
    /// A change to what Muster's pods could ever have: to the hardware, to storage, or to other schedulers' pods.
    Capacity,
    /// A change to a node, its devices or its Bookings.
    Hardware,
}

/// What has been committed since it was last taken.
#[derive(Clone, Default)]
pub struct Changes {
    /// Room came free, or a node changed.
    pub room: bool,
    /// The nodes on which room came free, a waiting group's too.
    pub opened: FixedBitSet,
    /// More pods may fit on other nodes as well.
    pub has_opened_all: bool,
    /// A pod or a running gang has given up room, as opposed to a waiting group.
    pub has_freed_room: bool,
    /// Something changed that no placement or reservation did, so the reservations may be out of date.
    pub is_external: bool,
    /// The nodes on which such a change happened.
    pub nodes: FixedBitSet,
    /// The nodes on which a pod or a running gang has taken room.
    pub filled: FixedBitSet,
    /// The nodes with a spare on which a pod or a running gang has taken room.
    pub crowded_spares: FixedBitSet,
    /// Queues whose use changed.
    pub queues: BTreeSet<Name>,
}

#[derive(Clone)]
enum Entry {
    Added(ChargeId),
    Released(ChargeId),
}

#[derive(Clone, Default)]
pub struct Ledger {
    nodes: Nodes,
    storage: Storage,
    devices: Devices,
    mix: Mix,
    peers: Peers,
    charges: Slab<Charge>,
    accounts: Accounts,
    holders: Holders,
    leaving: BTreeSet<ChargeId>,
    unplaced: Resources,
    reserved_anywhere: Resources,
    log: Vec<Entry>,
    depth: usize,
    changes: Changes,
    /// The queues and users whose own charges have changed since they were last taken.
    billed: BTreeSet<(Name, Name)>,
    squeezed: bool,
    version: u64,
    external_changes: u64,
    openings: u64,
    epoch: u64,
    hardware_changes: u64,
    audited_at: u64,
}

impl Ledger {
    pub fn nodes(&self) -> &Nodes {
        &self.nodes
    }

    /// For queries that fill a cache. Nothing public on [`Nodes`] changes room.
    pub fn nodes_mut(&mut self) -> &mut Nodes {
        &mut self.nodes
    }

    pub fn work(&self) -> &Work {
        self.nodes.work()
    }

    /// How many charges there are.
    pub fn size(&self) -> usize {
        self.charges.len()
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

    pub fn backoffs_mut(&mut self) -> &mut VolumeBackoffs {
        &mut self.storage.objects.backoffs
    }

    pub fn peers(&self) -> &Peers {
        &self.peers
    }

    /// Visits the charges on nodes whose occupants' labels match.
    pub fn visit_matching(&mut self, selector: &Selector, mut visit: impl FnMut(&Charge, &Node)) {
        if self.work().is_spent() {
            return;
        }
        // The slab also holds the charges that a transaction has released.
        let all = || self.nodes.charges();
        let indexed = self.peers.candidates(
            selector,
            all().map(|id| (id, &self.charges[id.0 as usize])),
            self.nodes.work(),
        );
        let ids = indexed.unwrap_or_else(|| all().collect());
        self.work().spend(Effort::Terms, 16 + ids.len() * (1 + selector.size()));
        for charge in ids.into_iter().map(|id| self.get(id)) {
            if let Some(node) = charge.node.and_then(|node| self.nodes.check(node))
                && selector.matches(&charge.occupant.identity.labels)
            {
                visit(charge, node);
            }
        }
    }

    pub fn get(&self, id: ChargeId) -> &Charge {
        &self.charges[id.0 as usize]
    }

    pub fn node_of(&self, charge: &Charge) -> Option<&Node> {
        self.nodes.get(charge.node?).node.as_ref()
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

    /// Rises with each change of this kind.
    pub fn count_of(&self, change: Change) -> u64 {
        match change {
            Change::Any => self.version,
            Change::Opening => self.openings,
            Change::Capacity => self.epoch,
            Change::Hardware => self.hardware_changes,
        }
    }

    /// The sum of the charges that have no node.
    pub fn unplaced(&self) -> &Resources {
        &self.unplaced
    }

    /// Room that is reserved on no node in particular.
    pub fn reserved_anywhere(&self) -> &Resources {
        &self.reserved_anywhere
    }

    /// What is free on the uncordoned nodes, beyond what is reserved anywhere. Negative if less is free.
    pub fn unreserved(&self, resource: &Resource) -> Amount {
        self.nodes.uncordoned_free().get(resource) - self.reserved_anywhere.get(resource)
    }

    /// The most that would be unreserved if all of Muster's pods ended.
    pub fn unreserved_at_best(&self, resource: &Resource) -> Amount {
        let roots = self.accounts.queues().filter(|queue| !self.accounts.parents.contains_key(*queue));
        self.unreserved(resource)
            + roots.map(|queue| self.used(queue).get(&Meter::overall(resource))).sum::<Amount>()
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
        self.openings += 1;
        self.version += 1;
        self.changes.is_external = true;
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

    /// Returns whether anything changed that placement reads. Only the caller knows whether that is an external change,
    /// or Muster's own write.
    pub fn put_devices(&mut self, fact: DeviceFact) -> bool {
        let is_of_hardware = match &fact {
            DeviceFact::Claim(..) => false,
            // No claim is tried before its selectors' first verdicts, nor after their last.
            DeviceFact::Verdicts(selector, new) => {
                self.devices.is_of_class(selector)
                    || (new.is_some() && self.devices.verdicts(selector).is_some())
            }
            DeviceFact::Class(..) | DeviceFact::Slice(..) | DeviceFact::TaintRule(..) => true,
        };
        let changed = self.devices.objects.put(fact);
        if changed {
            self.epoch += u64::from(is_of_hardware);
            self.hardware_changes += u64::from(is_of_hardware);
        }
        changed
    }

    pub fn take_changes(&mut self) -> Changes {
        std::mem::take(&mut self.changes)
    }

    /// Returns whether anything changed.
    pub fn put_node(&mut self, name: &Name, node: Option<Node>) -> bool {
        let before =
            self.nodes.find(name).map(|id| self.nodes.get(id).pool_meters.clone()).unwrap_or_default();
        let changed = self.nodes.put(name, node);
        if let Some(entry) =
            self.nodes.find(name).map(|id| self.nodes.get(id)).filter(|it| it.pool_meters != before)
        {
            for charge in entry.charges.iter().map(|id| &self.charges[id.0 as usize]) {
                self.accounts.count(charge, &before, -1);
                self.accounts.count(charge, &entry.pool_meters, 1);
                self.billed.extend(billed_to(charge));
                self.changes
                    .queues
                    .extend(charge.queue.iter().flat_map(|it| self.accounts.lineage(it)).cloned());
            }
        }
        if changed {
            self.touch(self.nodes.find(name));
            self.note_hardware_change();
        }
        changed
    }

    /// A node has changed, or who may use it.
    pub fn note_hardware_change(&mut self) {
        (self.changes.room, self.changes.has_opened_all) = (true, true);
        self.epoch += 1;
        self.hardware_changes += 1;
        self.note_external_change();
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

    pub fn release_all(&mut self, ids: &[ChargeId]) {
        ids.iter().for_each(|id| self.release(*id));
    }

    /// The charge's pod is on its node, and so has its volumes, and these cards and devices.
    pub fn set_bound(&mut self, id: ChargeId, cards: CardSet, allotments: Box<[Allotment]>) {
        let charge = &self.charges[id.0 as usize];
        let has_moved = charge.cards != cards || charge.allotments != allotments;
        if has_moved || charge.state != ChargeState::Bound {
            self.billed.extend(billed_to(charge));
        }
        if has_moved || !charge.provisions.is_empty() {
            self.count(id, -1);
            let charge = &mut self.charges[id.0 as usize];
            (charge.state, charge.provisions, charge.cards, charge.allotments) =
                (ChargeState::Bound, Box::default(), cards, allotments);
            self.count(id, 1);
        }
        let charge = &mut self.charges[id.0 as usize];
        if std::mem::replace(&mut charge.state, ChargeState::Bound) != ChargeState::Bound {
            self.accounts.count_binding(charge, pool_meters_of(&self.nodes, charge));
        }
        if has_moved {
            let queues = self.charges[id.0 as usize].queue.iter().flat_map(|it| self.accounts.lineage(it));
            self.changes.queues.extend(queues.cloned());
            (self.changes.room, self.changes.has_opened_all, self.squeezed) = (true, true, true);
            self.touch(self.charges[id.0 as usize].node);
            self.note_external_change();
        }
    }

    /// Names the requests that the charge's last claim has its devices for.
    pub fn name_requests(&mut self, id: ChargeId, names: impl Iterator<Item = Name>) {
        self.count(id, -1);
        if let Some(Allotment { allocation, .. }) = self.charges[id.0 as usize].allotments.last_mut() {
            let mut named = Allocation::clone(allocation);
            named.picks.iter_mut().zip(names).for_each(|(pick, name)| pick.request = name);
            *allocation = Shared::new(named);
        }
        self.count(id, 1);
    }

    pub fn set_occupant(&mut self, id: ChargeId, occupant: Occupant) {
        if self.get(id).occupant != occupant {
            // No transaction could take this back.
            self.index(id, false);
            self.charges[id.0 as usize].occupant = occupant;
            self.index(id, true);
            self.changes.nodes.extend(self.charges[id.0 as usize].node.map(|node| node.0));
        }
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
            let (charge, is_added) = (&self.charges[id.0 as usize], matches!(entry, Entry::Added(_)));
            let (node, is_reserved) = (charge.node, charge.is_reserved());
            self.holders.list(id, charge, is_added);
            self.changes.filled.extend(node.filter(|_| is_added && !is_reserved).map(|node| node.0));
            self.billed.extend(billed_to(charge));
            if let Some(node) = node.filter(|_| !is_reserved && !charge.is_spare()) {
                self.mix.count(&charge.shape, if is_added { 1 } else { -1 });
                if is_added && self.nodes.with_spares().contains(node.0) {
                    self.changes.crowded_spares.grow_and_insert(node.0);
                }
            }
            self.changes.queues.extend(charge.queue.iter().flat_map(|it| self.accounts.lineage(it)).cloned());
            self.version += 1;
            self.epoch += u64::from(charge.queue.is_none() && !is_reserved);
            if !is_added {
                self.changes.room = true;
                self.changes.opened.extend(node.map(|node| node.0));
                if !is_reserved {
                    self.openings += 1;
                    self.changes.has_freed_room = true;
                    self.touch(node);
                }
                self.discard(id);
            }
        }
    }

    fn touch(&mut self, node: Option<NodeId>) {
        self.changes.is_external = true;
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
        self.work().spend(Effort::Members, WORK_PER_CHARGE);
        self.index(id, sign > 0);
        let charge = &self.charges[id.0 as usize];
        match charge.node {
            Some(node) => self.nodes.shift(node, &charge.shape.requests, -sign, !charge.is_reserved()),
            None if charge.is_reserved() => self.reserved_anywhere.add(&charge.shape.requests, sign),
            None => self.unplaced.add(&charge.shape.requests, sign),
        }
        self.accounts.count(charge, pool_meters_of(&self.nodes, charge), sign);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{GroupKey, Payer, Resource, Shape, Shared};

    #[test]
    fn an_inner_failure_keeps_the_outer_work_and_an_outer_failure_keeps_nothing() {
        let shape =
            Shared::new(Shape { requests: [(Resource::Cpu, 1)].into_iter().collect(), ..Shape::default() });
        let add = |ledger: &mut Ledger| {
            let charge = Charge::new(
                shape.clone(),
                Some(Payer { queue: &"q".into(), user: &"u".into() }),
                ChargeState::Bound,
                Occupant::default(),
            );
            ledger.add_on(Some(&"n".into()), charge)
        };
        let used = |ledger: &Ledger| ledger.used("q").get(&Meter::overall(&Resource::Cpu));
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

    #[test]
    #[should_panic = "the queues' accounts differ from their charges"]
    fn the_audit_finds_a_total_that_has_drifted() {
        let mut ledger = Ledger::default();
        let (requests, group) = ([(Resource::Cpu, 1)].into_iter().collect(), GroupKey::named("ns", "g"));
        let hold = Hold::new(&group, Purpose::MinResources, HoldScope::Anywhere);
        ledger.add(Charge::unplaced(requests, Some(Payer { queue: &"q".into(), user: &"u".into() }), hold));
        ledger.accounts = Accounts::default();
        ledger.audit();
    }
}
