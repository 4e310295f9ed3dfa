//! The queues, and the tree that their parents make.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Amount, Caps, Meter, Name, Pool, QueueSpec, QueueState, Resource, Resources, limit_on};

const MAX_DEPTH: usize = 16;

#[derive(Clone, Default)]
pub struct Queues {
    pub specs: FxHashMap<Name, QueueSpec>,
    shape: TreeShape,
    /// The first name, in the order of the alphabet, that a queue gives each pool.
    pool_names: BTreeMap<Pool, Name>,
    /// Some queue may evict.
    pub any_evicts: bool,
    /// The overall guarantees, each counted at the highest queue that has one.
    most_owed: Resources,
}

#[derive(Clone, Default, PartialEq, Eq)]
struct TreeShape {
    /// Only of queues that have no fault.
    parents: FxHashMap<Name, Name>,
    inner: FxHashSet<Name>,
    faults: BTreeMap<Name, QueueState>,
    pool_meters: BTreeSet<Meter>,
    owed_resources: BTreeSet<Resource>,
}

impl Queues {
    pub fn get(&self, name: &str) -> Option<&QueueSpec> {
        self.specs.get(name)
    }

    /// The queue, then its ancestors. Empty if it does not exist.
    pub fn lineage<'a>(
        &'a self,
        name: &str,
    ) -> impl Iterator<Item = (&'a Name, &'a QueueSpec)> + Clone + use<'a> {
        let parent = |(name, _): &(&Name, _)| self.specs.get_key_value(self.shape.parents.get(*name)?);
        std::iter::successors(self.specs.get_key_value(name), parent)
    }

    /// As written, unless the queue has no place in the tree.
    pub fn state<'a>(&'a self, name: &str, spec: &'a QueueSpec) -> &'a QueueState {
        self.shape.faults.get(name).unwrap_or(&spec.state)
    }

    pub fn is_inner(&self, name: &str) -> bool {
        self.shape.inner.contains(name)
    }

    pub fn has_quota(&self, name: &str) -> bool {
        self.lineage(name).any(|(_, spec)| !spec.quota.is_empty() || !spec.user_quota.is_empty())
    }

    pub fn has_user_quota(&self, name: &str) -> bool {
        self.lineage(name).any(|(_, spec)| !spec.user_quota.is_empty())
    }

    /// Whether it matters whose a waiting group is.
    pub fn tells_users_apart(&self, name: &str) -> bool {
        self.lineage(name).any(|(_, spec)| spec.is_fair_to_users || !spec.user_quota.is_empty())
    }

    /// The highest queue, of this one and its ancestors, whose users take turns. Their use is counted over all below it.
    pub fn fair_to_users(&self, name: &str) -> Option<&Name> {
        self.lineage(name).filter(|(_, spec)| spec.is_fair_to_users).last().map(|(name, _)| name)
    }

    /// What the queue or its nearest ancestor calls the pool, or else what some other queue does.
    pub fn pool_name(&self, name: &str, pool: &Pool) -> Option<&Name> {
        let mut named = self.lineage(name).flat_map(|(_, spec)| &spec.pools);
        named.find(|(_, it)| it == pool).map(|(name, _)| name).or_else(|| self.pool_names.get(pool))
    }

    /// Each pool that some queue has.
    pub fn pools(&self) -> impl Iterator<Item = &Pool> {
        self.pool_names.keys()
    }

    /// Whether the queue, or an ancestor, is guaranteed more than zero of anything.
    pub fn has_guarantee(&self, name: &str) -> bool {
        self.lineage(name).flat_map(|(_, spec)| &spec.guaranteed).any(|(_, owed)| *owed > 0)
    }

    /// The resources of which some queue is guaranteed more than zero.
    pub fn owed_resources(&self) -> &BTreeSet<Resource> {
        &self.shape.owed_resources
    }

    /// The tightest caps of the queue and its ancestors.
    pub fn caps(&self, name: &str) -> Caps {
        let all = self.lineage(name).map(|(_, spec)| spec.caps);
        Caps {
            priority: all.clone().filter_map(|caps| caps.priority).min(),
            hold: all.clone().filter_map(|caps| caps.hold).min(),
            grace: all.clone().filter_map(|caps| caps.grace).min(),
            default_runtime: all.clone().filter_map(|caps| caps.default_runtime).min(),
            max_runtime: all.filter_map(|caps| caps.max_runtime).min(),
        }
    }

    pub fn parents(&self) -> &FxHashMap<Name, Name> {
        &self.shape.parents
    }

    pub fn most_owed(&self, resource: &Resource) -> Amount {
        self.most_owed.get(resource)
    }

    fn sum_guarantees(&self) -> Resources {
        let is_owed =
            |spec: &QueueSpec, meter: &Meter| limit_on(&spec.guaranteed, meter).is_some_and(|owed| owed > 0);
        let all =
            self.specs.iter().flat_map(|(queue, spec)| spec.guaranteed.iter().map(move |it| (queue, it)));
        let highest = all.filter(|(queue, (meter, _))| {
            meter.pool.is_none() && !self.lineage(queue).skip(1).any(|(_, it)| is_owed(it, meter))
        });
        highest.map(|(_, (meter, owed))| (meter.resource.clone(), *owed)).collect()
    }

    /// Each meter of a pool that some queue limits.
    pub fn pool_meters(&self) -> Vec<Meter> {
        self.shape.pool_meters.iter().cloned().collect()
    }

    /// Call it after the specs have changed. Returns whether the tree has.
    pub fn rebuild(&mut self) -> bool {
        let owed = self.specs.values().flat_map(|spec| &spec.guaranteed).filter(|(_, owed)| *owed > 0);
        let owed_resources = BTreeSet::from_iter(owed.map(|(meter, _)| meter.resource.clone()));
        self.any_evicts = !owed_resources.is_empty() || self.specs.values().any(|spec| spec.preempts);
        let limited = self
            .specs
            .values()
            .filter(|spec| !spec.pools.is_empty())
            .flat_map(|spec| spec.quota.iter().chain(&spec.guaranteed));
        let named = BTreeSet::from_iter(self.specs.values().flat_map(|spec| &spec.pools));
        self.pool_names = named.into_iter().rev().map(|(name, pool)| (pool.clone(), name.clone())).collect();
        let pool_meters = limited.map(|(meter, _)| meter).filter(|it| it.pool.is_some()).cloned().collect();
        let mut shape = TreeShape { pool_meters, owed_resources, ..TreeShape::default() };
        let children = self.specs.iter().filter_map(|(name, spec)| Some((name, spec.parent.as_ref()?)));
        for (name, parent) in BTreeMap::from_iter(children) {
            match self.find_root(name) {
                Ok(()) => {
                    shape.parents.insert(name.clone(), parent.clone());
                    shape.inner.insert(parent.clone());
                }
                Err(why) => drop(
                    shape
                        .faults
                        .insert(name.clone(), QueueState::Invalid(format!("spec.parent: {why}").into())),
                ),
            }
        }
        let has_changed = std::mem::replace(&mut self.shape, shape) != self.shape;
        self.most_owed = self.sum_guarantees();
        has_changed
    }

    fn find_root(&self, name: &Name) -> Result<(), String> {
        let mut path: Vec<&str> = vec![name];
        while path.len() <= MAX_DEPTH {
            let last = path[path.len() - 1];
            let spec = self.get(last).ok_or_else(|| format!("Queue {last} does not exist"))?;
            let Some(parent) = spec.parent.as_deref() else { return Ok(()) };
            let is_cycle = path.contains(&parent);
            path.push(parent);
            if is_cycle {
                return Err(format!("the parents form a cycle, {}", path.join(" > ")));
            }
        }
        Err(format!("the tree is more than {MAX_DEPTH} queues deep"))
    }
}
