//! The objects of Dynamic Resource Allocation: ResourceSlices, DeviceClasses and ResourceClaims.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::device_pool::DevicePool;
use crate::model::*;

/// A device that some node can use.
#[derive(Clone, Copy)]
pub struct Reachable<'a> {
    pub pool: &'a DevicePool,
    pub slice: &'a Slice,
    pub device: &'a Shared<Device>,
}

#[derive(Clone, Default)]
pub struct Devices {
    slices: FxHashMap<Name, Box<Slice>>,
    by_pool: BTreeSet<((Name, Name), Name)>,
    pools: FxHashMap<(Name, Name), Arc<DevicePool>>,
    /// The slices that are reached over the network are under the empty name.
    by_node: BTreeSet<(Name, Name)>,
    classes: BTreeMap<Name, DeviceClass>,
    aliases: Aliases,
    /// By the pool that each selects. Those for any pool are under the empty name.
    taint_rules: BTreeMap<(Name, Name), Box<TaintRule>>,
    claims: FxHashMap<ObjectKey, Box<DeviceClaim>>,
    /// The claims that were made for extended resources, by their pods.
    extended_claims: BTreeSet<(Uid, ObjectKey)>,
    verdicts: FxHashMap<DeviceSelector, Box<Verdicts>>,
}

impl Devices {
    pub fn claim(&self, key: &ObjectKey) -> Option<&DeviceClaim> {
        self.claims.get(key).map(Box::as_ref)
    }

    /// The first few claims that are for the pod's extended resources. A tenant can make any number.
    pub fn extended_claims<'a>(&'a self, pod: &'a Pod) -> impl Iterator<Item = &'a ObjectKey> {
        let (uid, namespace) = (pod.uid, &pod.template.namespace);
        let first = (!self.extended_claims.is_empty()).then(|| (uid, (namespace.clone(), Name::default())));
        let from_first = first.into_iter().flat_map(|first| self.extended_claims.range(first..));
        from_first
            .take_while(move |(owner, key)| *owner == uid && key.0 == *namespace)
            .map(|(_, key)| key)
            .take(4)
    }

    pub fn class(&self, name: &str) -> Option<&DeviceClass> {
        self.classes.get(name)
    }

    pub fn classes(&self) -> impl Iterator<Item = (&Name, &DeviceClass)> {
        self.classes.iter()
    }

    pub fn aliases(&self) -> &Aliases {
        &self.aliases
    }

    /// Works out again which classes count as which extended resources. A class that only narrows another, such as
    /// one for a model of GPU, counts as that one does, or its claims would get round the quota.
    pub fn settle_aliases(&mut self) {
        let serving = Vec::from_iter(self.classes.values().filter(|it| it.alias.is_some()));
        let alias = |(name, class): (&Name, &DeviceClass)| {
            let own = Resource::of_class(name);
            // Slices go while a driver restarts, and the pods that have their devices stay.
            let did = |wider: &DeviceClass| self.aliases.0.get(&own) == wider.alias.as_ref();
            let wider = || {
                serving.iter().find(|it| self.narrows(class, it).unwrap_or_else(|| did(it)))?.alias.clone()
            };
            let alias = class.alias.clone().or_else(wider)?;
            Some((own, alias))
        };
        self.aliases = Aliases(self.classes.iter().filter_map(alias).collect());
    }

    /// Whether all the class's devices are of the wider one too. `None` if it has none that has been judged.
    fn narrows(&self, class: &DeviceClass, wider: &DeviceClass) -> Option<bool> {
        let [own, wider] =
            [class, wider].map(|it| Vec::from_iter(it.selectors.iter().map(|it| self.verdicts(it))));
        let is_of = |verdicts: &[Option<&Verdicts>], device: &Device| {
            verdicts.iter().try_fold(true, |is_of, it| Some(is_of && (*it)?.on(device)? == Ok(true)))
        };
        let devices = self.slices.values().flat_map(|slice| &slice.devices);
        let mut are_of_both =
            devices.filter(|it| is_of(&own, it) == Some(true)).filter_map(|it| is_of(&wider, it));
        Some(are_of_both.next()? && are_of_both.all(|it| it))
    }

    /// The extended resources that classes serve.
    pub fn extended_resources(&self) -> impl Iterator<Item = (&Resource, &Name)> {
        self.classes
            .iter()
            .flat_map(|(name, class)| class.alias.iter().chain(&class.implicit).map(move |it| (it, name)))
    }

    /// Whether some node may need devices for these requests.
    pub fn may_serve(&self, requests: &Resources) -> bool {
        self.extended_resources().any(|(resource, _)| requests.get(resource) > 0)
    }

    /// Counts the devices in the node's `allocatable`, in place of an earlier count. An extended resource is served
    /// from devices only where the kubelet lists none of it.
    pub fn equip(&self, mut node: Node) -> Node {
        let (mut allocatable, was_served) = (self.count_for(&node), std::mem::take(&mut node.served));
        let is_own = |resource: &Resource| {
            !resource.is_of_class() && was_served.iter().all(|it| it.resource != *resource)
        };
        node.allocatable
            .iter()
            .filter(|(it, _)| is_own(it))
            .for_each(|(it, amount)| allocatable.set(it, amount));
        for (resource, class) in self.extended_resources() {
            let count = allocatable.get(&Resource::of_class(class));
            if count > 0 && allocatable.get(resource) == 0 {
                allocatable.set(resource, count);
                node.served.push(Served { resource: resource.clone(), class: class.clone() });
            }
        }
        Node { allocatable, ..node }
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

    pub fn pool_of(&self, device: &DeviceId) -> Option<&DevicePool> {
        self.pools.get(&(device.driver.clone(), device.pool.clone())).map(Arc::as_ref)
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

    /// The devices of current slices that the node can reach, its own first.
    pub fn reachable_from<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = Reachable<'a>> {
        let listed = |node: Name| {
            self.by_node.range((node.clone(), Name::default())..).take_while(move |(it, _)| *it == node)
        };
        let slices =
            listed(node.name.clone()).chain(listed(Name::default())).filter_map(|(_, name)| self.slice(name));
        let current = slices.filter(|slice| slice.reach.includes(node)).filter_map(|slice| {
            Some((&**self.pools.get(&slice.pool).filter(|it| it.generation == slice.generation)?, slice))
        });
        current
            .flat_map(|(pool, slice)| {
                slice.devices.iter().map(move |device| Reachable { pool, slice, device })
            })
            .filter(|it| it.device.usage.reach.includes(node))
    }

    /// How many devices of each class the node can reach, a shareable one as often as it can be shared. That bounds
    /// what the node can be given, as any resource does.
    fn count_for(&self, node: &Node) -> Resources {
        let count = |class: &DeviceClass| {
            let verdicts = Vec::from_iter(class.selectors.iter().filter_map(|it| self.verdicts(it)));
            // A device that has no verdict yet is counted. So is one that a selector fails on, so that placement comes
            // to it and reports the error.
            let devices = self.reachable_from(node).map(|it| it.device);
            let selected =
                devices.filter(|device| verdicts.iter().all(|it| it.on(device) != Some(Ok(false))));
            selected.map(|it| if it.usage.is_shareable { most_shares(&it.usage.capacities) } else { 1 }).sum()
        };
        self.classes.iter().map(|(name, class)| (Resource::of_class(name), count(class))).collect()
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
                if let Some(pod) = self.claim(&key).and_then(DeviceClaim::extended_for) {
                    self.extended_claims.remove(&(pod, key.clone()));
                }
                let pod = claim.as_ref().and_then(|it| it.extended_for());
                self.extended_claims.extend(pod.map(|pod| (pod, key.clone())));
                put(&mut self.claims, &key, claim) && changed
            }
            DeviceFact::Slice(name, slice) => self.put_slice(name, slice),
        }
    }

    fn put_slice(&mut self, name: Name, slice: Option<Box<Slice>>) -> bool {
        if self.slice(&name) == slice.as_deref() {
            return false;
        }
        let old = self.slices.remove(&name);
        if let Some(old) = &old {
            self.by_pool.remove(&(old.pool.clone(), name.clone()));
            old.nodes()
                .into_iter()
                .for_each(|node| _ = self.by_node.remove(&(node.unwrap_or_default(), name.clone())));
        }
        let pools = BTreeSet::from_iter(old.iter().chain(&slice).map(|it| it.pool.clone()));
        if let Some(slice) = slice {
            self.by_pool.insert((slice.pool.clone(), name.clone()));
            self.by_node
                .extend(slice.nodes().into_iter().map(|node| (node.unwrap_or_default(), name.clone())));
            self.slices.insert(name, slice);
        }
        for key in pools {
            match DevicePool::of(self.in_pool(&key).collect()) {
                Some(pool) => self.pools.insert(key, Arc::new(pool)),
                None => self.pools.remove(&key),
            };
        }
        true
    }
}
