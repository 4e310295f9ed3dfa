//! The objects of Dynamic Resource Allocation, and which devices the charges have taken.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::{Allotment, Charge, ChargeKind};
use crate::model::*;

#[derive(Default)]
pub struct Devices {
    slices: FxHashMap<Name, Box<Slice>>,
    by_pool: BTreeSet<((Name, Name), Name)>,
    /// Under the empty name, those that are reached over the network.
    by_node: BTreeSet<(Name, Name)>,
    classes: BTreeMap<Name, DeviceClass>,
    claims: FxHashMap<ObjectKey, Box<DeviceClaim>>,
    taken: FxHashMap<Shared<DeviceId>, u32>,
    reserved: FxHashMap<Shared<DeviceId>, u32>,
    /// What the charges hold for each shared claim, and how many do.
    promised: FxHashMap<ObjectKey, (Shared<Allocation>, u32)>,
}

impl Devices {
    pub fn claim(&self, key: &ObjectKey) -> Option<&DeviceClaim> {
        self.claims.get(key).map(Box::as_ref)
    }

    pub fn class(&self, name: &str) -> Option<&DeviceClass> {
        self.classes.get(name)
    }

    pub fn slice(&self, name: &str) -> Option<&Slice> {
        self.slices.get(name).map(Box::as_ref)
    }

    /// What the claim has, counting what Muster has decided and not yet written.
    pub fn allocation(&self, key: &ObjectKey) -> Option<&Shared<Allocation>> {
        self.claim(key)?.allocation.as_ref().or_else(|| Some(&self.promised.get(key)?.0))
    }

    pub fn is_promised(&self, key: &ObjectKey) -> bool {
        self.promised.contains_key(key)
    }

    /// How many charges have the device.
    pub fn takers(&self, device: &Shared<DeviceId>) -> u32 {
        self.taken.get(device).copied().unwrap_or(0)
    }

    /// Whether another claim has got one of the devices too. The allotment must be in a charge.
    pub fn is_contested(&self, Allotment { shared, allocation }: &Allotment) -> bool {
        let own = shared.as_ref().and_then(|key| self.promised.get(key)).map_or(1, |(_, charges)| *charges);
        allocation.picks.iter().any(|pick| self.takers(&pick.device) > own)
    }

    pub fn is_free(&self, device: &Shared<DeviceId>) -> bool {
        !self.taken.contains_key(device) && !self.reserved.contains_key(device)
    }

    pub fn in_pool<'a>(&'a self, pool: &'a (Name, Name)) -> impl Iterator<Item = &'a Slice> {
        let from_first = self.by_pool.range((pool.clone(), Name::default())..);
        from_first.take_while(move |(it, _)| it == pool).filter_map(|(_, name)| self.slice(name))
    }

    /// Whether a driver has yet to publish some of the slice's pool.
    pub fn is_incomplete(&self, slice: &Slice) -> bool {
        self.in_pool(&slice.pool).filter(|it| it.generation == slice.generation).count()
            != slice.slices_in_pool
    }

    /// The current slices that the node can reach, its own first.
    pub fn reachable_from<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a Slice> {
        let listed = |node: Name| {
            self.by_node.range((node.clone(), Name::default())..).take_while(move |(it, _)| *it == node)
        };
        let slices =
            listed(node.name.clone()).chain(listed(Name::default())).filter_map(|(_, name)| self.slice(name));
        slices.filter(|slice| {
            slice.reach.matches(node) && self.in_pool(&slice.pool).all(|it| it.generation <= slice.generation)
        })
    }

    /// How many devices of each class the node can reach. That bounds what it can be given, as any resource does.
    pub fn count_for(&self, node: &Node) -> Resources {
        let count = |class: &DeviceClass| {
            let devices = self.reachable_from(node).flat_map(|slice| &slice.devices);
            // One that a selector fails on is counted, so that placement comes to it and reports the error.
            devices.filter(|device| class.tests.iter().all(|test| (test.run)(device) != Ok(false))).count()
        };
        self.classes.iter().map(|(name, class)| (Resource::of_class(name), count(class) as Amount)).collect()
    }

    /// Returns whether anything changed that placement reads.
    pub(super) fn put(&mut self, fact: DeviceFact) -> bool {
        match fact {
            DeviceFact::Class(name, class) => {
                let changed = self.classes.remove(&name) != class;
                self.classes.extend(class.map(|class| (name, class)));
                changed
            }
            DeviceFact::Claim(key, claim) => {
                let changed =
                    self.claim(&key).map(|it| &it.allocation) != claim.as_ref().map(|it| &it.allocation);
                put(&mut self.claims, &key, claim) && changed
            }
            DeviceFact::Slice(name, slice) => {
                let keys = |it: &Slice| {
                    ((it.pool.clone(), name.clone()), (it.node.clone().unwrap_or_default(), name.clone()))
                };
                if let Some((pool, node)) = self.slice(&name).map(keys) {
                    self.by_pool.remove(&pool);
                    self.by_node.remove(&node);
                }
                if let Some((pool, node)) = slice.as_deref().map(keys) {
                    self.by_pool.insert(pool);
                    self.by_node.insert(node);
                }
                put(&mut self.slices, &name, slice)
            }
        }
    }

    pub(super) fn count(&mut self, charge: &Charge, present: bool) {
        let is_reserved = charge.kind == ChargeKind::Reserved;
        for allotment in &charge.allotments {
            let counts = if is_reserved { &mut self.reserved } else { &mut self.taken };
            allotment.allocation.picks.iter().for_each(|pick| count(counts, pick.device.clone(), present));
            let Some(key) = allotment.shared.as_ref().filter(|_| !is_reserved) else { continue };
            let (_, charges) = self.promised.entry(key.clone()).or_insert((allotment.allocation.clone(), 0));
            *charges = if present { *charges + 1 } else { charges.saturating_sub(1) };
            if *charges == 0 {
                self.promised.remove(key);
            }
        }
    }
}
