//! The objects of Dynamic Resource Allocation: ResourceSlices, DeviceClasses and ResourceClaims.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::model::*;

#[derive(Clone, Default)]
pub struct Devices {
    slices: FxHashMap<Name, Box<Slice>>,
    by_pool: BTreeSet<((Name, Name), Name)>,
    /// The slices that are reached over the network are under the empty name.
    by_node: BTreeSet<(Name, Name)>,
    classes: BTreeMap<Name, DeviceClass>,
    /// By the pool that each selects. Those for any pool are under the empty name.
    taint_rules: BTreeMap<(Name, Name), Box<TaintRule>>,
    claims: FxHashMap<ObjectKey, Box<DeviceClaim>>,
    verdicts: FxHashMap<DeviceSelector, Box<Verdicts>>,
}

impl Devices {
    pub fn claim(&self, key: &ObjectKey) -> Option<&DeviceClaim> {
        self.claims.get(key).map(Box::as_ref)
    }

    pub fn class(&self, name: &str) -> Option<&DeviceClass> {
        self.classes.get(name)
    }

    pub fn verdicts(&self, selector: &DeviceSelector) -> Option<&Verdicts> {
        self.verdicts.get(selector).map(Box::as_ref)
    }

    pub fn is_of_class(&self, selector: &DeviceSelector) -> bool {
        self.classes.values().any(|class| class.selectors.contains(selector))
    }

    /// The slices that have a device from this serial on, in no order.
    pub fn slices_since(&self, serial: u64) -> impl Iterator<Item = &Slice> {
        self.slices
            .values()
            .map(Box::as_ref)
            .filter(move |it| it.devices.iter().any(|it| it.serial >= serial))
    }

    pub fn slice(&self, name: &str) -> Option<&Slice> {
        self.slices.get(name).map(Box::as_ref)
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

    /// The slice's own taints on the device, and those that rules put on it.
    pub fn taints<'a>(&'a self, slice: &'a Slice, device: &'a DeviceId) -> impl Iterator<Item = &'a Taint> {
        let own = slice.taints.iter().filter(|(name, _)| *name == device.name).map(|(_, taint)| taint);
        let pools = (!self.taint_rules.is_empty()).then(|| [Name::default(), device.pool.clone()]);
        let rules = pools.into_iter().flatten().flat_map(|pool| {
            self.taint_rules
                .range((pool.clone(), Name::default())..)
                .take_while(move |((it, _), _)| *it == pool)
        });
        own.chain(rules.filter(|(_, rule)| rule.selects(device)).map(|(_, rule)| &rule.taint))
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
            let verdicts = Vec::from_iter(class.selectors.iter().filter_map(|it| self.verdicts(it)));
            // A device that has no verdict yet is counted. So is one that a selector fails on, so that placement comes
            // to it and reports the error.
            devices.filter(|device| verdicts.iter().all(|it| it.on(device) != Some(Ok(false)))).count()
        };
        self.classes.iter().map(|(name, class)| (Resource::of_class(name), count(class) as Amount)).collect()
    }

    /// Returns whether anything changed that placement reads.
    pub fn put(&mut self, fact: DeviceFact) -> bool {
        match fact {
            DeviceFact::Class(name, class) => {
                let changed = self.classes.remove(&name) != class;
                self.classes.extend(class.map(|class| (name, class)));
                changed
            }
            DeviceFact::TaintRule(name, rule) => {
                let old =
                    self.taint_rules.extract_if(.., |(_, it), _| *it == name).next().map(|(_, old)| old);
                let changed = old != rule;
                self.taint_rules
                    .extend(rule.map(|rule| ((rule.pool.clone().unwrap_or_default(), name), rule)));
                changed
            }
            DeviceFact::Verdicts(selector, verdicts) => put(&mut self.verdicts, &selector, verdicts),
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
}
