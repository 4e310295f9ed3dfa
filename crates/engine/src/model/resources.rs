//! Resources and exact amounts of them.

use super::{Name, Selector, Shared};

/// As a ResourceQuota names the devices of a class.
const CLASS_SUFFIX: &str = ".deviceclass.resource.k8s.io/devices";

/// Thousandths for CPU, whole units for all else. One request is at most 2^63-1, so no sum overflows.
pub type Amount = i128;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Resource {
    /// A name with a domain, such as `nvidia.com/gpu`. Sorted first, as it is what usually runs out.
    Extended(Name),
    Cpu,
    Memory,
    /// Hugepages and ephemeral storage.
    Other(Name),
    Pods,
    /// The part of a resource that is on the nodes of a pool. Only queues count it.
    InPool(Shared<(Shared<Selector>, Resource)>),
}

impl Resource {
    pub fn named(name: &str) -> Self {
        match name {
            "cpu" => Self::Cpu,
            "memory" => Self::Memory,
            "pods" => Self::Pods,
            _ if name.contains('/') => Self::Extended(name.into()),
            _ => Self::Other(name.into()),
        }
    }

    pub fn of_class(class: &str) -> Self {
        Self::Extended(format!("{class}{CLASS_SUFFIX}").into())
    }

    pub fn is_of_class(&self) -> bool {
        matches!(self, Self::Extended(name) if name.ends_with(CLASS_SUFFIX))
    }

    pub fn in_pool(self, pool: &Shared<Selector>) -> Self {
        Self::InPool(Shared::new((pool.clone(), self)))
    }

    pub fn pool(&self) -> Option<&Shared<Selector>> {
        if let Self::InPool(pooled) = self { Some(&pooled.0) } else { None }
    }

    /// The same resource, whatever its pool.
    pub fn anywhere(&self) -> &Self {
        if let Self::InPool(pooled) = self { &pooled.1 } else { self }
    }

    /// A GPU or its like, as opposed to a device that serves one, such as a network card.
    pub fn is_accelerator(&self) -> bool {
        const MARKS: [&str; 6] = ["gpu", "/mig-", "/tpu", "/neuron", "/gaudi", "/Ascend"];
        matches!(self, Self::Extended(name) if MARKS.iter().any(|mark| name.contains(mark)))
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Cpu => "cpu",
            Self::Memory => "memory",
            Self::Pods => "pods",
            Self::Extended(name) | Self::Other(name) => name,
            Self::InPool(pooled) => pooled.1.name(),
        }
    }
}

/// Amounts by resource, sorted. Zeros are left out, so equal amounts compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Resources(Vec<(Resource, Amount)>);

impl Resources {
    pub const NONE: &'static Resources = &Resources(Vec::new());

    pub fn get(&self, resource: &Resource) -> Amount {
        self.0.iter().find(|(known, _)| known == resource).map_or(0, |(_, amount)| *amount)
    }

    pub fn set(&mut self, resource: &Resource, amount: Amount) {
        match (self.0.binary_search_by(|(known, _)| known.cmp(resource)), amount) {
            (Ok(index), 0) => drop(self.0.remove(index)),
            (Ok(index), _) => self.0[index].1 = amount,
            (Err(_), 0) => {}
            (Err(index), _) => self.0.insert(index, (resource.clone(), amount)),
        }
    }

    pub fn add_one(&mut self, resource: &Resource, amount: Amount) {
        self.set(resource, self.get(resource) + amount);
    }

    /// Adds `other` so many times; a negative count subtracts.
    pub fn add(&mut self, other: &Resources, times: Amount) {
        for (resource, amount) in other.iter() {
            self.add_one(resource, amount * times);
        }
    }

    /// Raises each amount to at least that of `other`.
    pub fn raise_to(&mut self, other: &Resources) {
        for (resource, amount) in other.iter() {
            self.set(resource, self.get(resource).max(amount));
        }
    }

    /// What is left after taking `other` away, and never less than zero.
    pub fn less(&self, other: &Resources) -> Resources {
        self.iter()
            .map(|(resource, amount)| (resource.clone(), (amount - other.get(resource)).max(0)))
            .collect()
    }

    /// These amounts, and each again under those of `pools` that are of its resource.
    pub(crate) fn also_in<'a>(mut self, pools: impl IntoIterator<Item = &'a Resource>) -> Self {
        pools.into_iter().for_each(|pooled| self.set(pooled, self.get(pooled.anywhere())));
        self
    }

    /// How many times `request` fits in these amounts.
    pub fn holds(&self, request: &Resources) -> u32 {
        let times = request.iter().map(|(resource, amount)| times_in(self.get(resource), amount));
        times.min().unwrap_or(u32::MAX)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Resource, Amount)> {
        self.0.iter().map(|(resource, amount)| (resource, *amount))
    }

    pub fn accelerator(&self) -> Option<&Resource> {
        self.0.iter().map(|(resource, _)| resource).find(|resource| resource.is_accelerator())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// How many whole `part`s are in `room`, which may be negative.
pub(crate) fn times_in(room: Amount, part: Amount) -> u32 {
    if room < part { 0 } else { u32::try_from(room / part.max(1)).unwrap_or(u32::MAX) }
}

impl FromIterator<(Resource, Amount)> for Resources {
    fn from_iter<I: IntoIterator<Item = (Resource, Amount)>>(amounts: I) -> Self {
        let mut sum = Self::default();
        for (resource, amount) in amounts {
            sum.add_one(&resource, amount);
        }
        sum
    }
}
