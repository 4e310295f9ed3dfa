//! Resources and exact amounts of them.

use super::Name;

/// As a ResourceQuota names the devices of a class.
const CLASS_SUFFIX: &str = ".deviceclass.resource.k8s.io/devices";

/// As a pod asks for the devices of a class that has no extended resource of its own.
const IMPLICIT_PREFIX: &str = "deviceclass.resource.kubernetes.io/";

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

    pub fn implicit_of_class(class: &str) -> Self {
        Self::Extended(format!("{IMPLICIT_PREFIX}{class}").into())
    }

    pub fn is_of_class(&self) -> bool {
        matches!(self, Self::Extended(name) if name.ends_with(CLASS_SUFFIX))
    }

    /// A GPU or its like, as opposed to a device that serves one, such as a network card.
    pub fn is_accelerator(&self) -> bool {
        self.is_device_named(&["gpu", "/tpu", "/neuron", "/gaudi", "/Ascend"]) || self.is_mig()
    }

    /// A slice of one of NVIDIA's GPUs.
    pub fn is_mig(&self) -> bool {
        self.is_device_named(&["/mig-", "mig.nvidia.com"])
    }

    fn is_device_named(&self, marks: &[&str]) -> bool {
        matches!(self, Self::Extended(name) if !name.starts_with(IMPLICIT_PREFIX) && marks.iter().any(|mark| name.contains(mark)))
    }

    /// The kind of GPU to pack by. Devices that have an extended resource's name too go by that, as all their users'
    /// requests have it, and only some have the class.
    pub(crate) fn main_kind<'a>(kinds: impl Iterator<Item = &'a Self>) -> Option<&'a Self> {
        kinds.min_by_key(|it| it.is_of_class())
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Cpu => "cpu",
            Self::Memory => "memory",
            Self::Pods => "pods",
            Self::Extended(name) | Self::Other(name) => name,
        }
    }
}

/// Amounts by key, sorted. Zeros are left out, so equal amounts compare equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Amounts<K>(Vec<(K, Amount)>);

pub type Resources = Amounts<Resource>;

impl<K> Default for Amounts<K> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: Clone + Ord + 'static> Amounts<K> {
    pub const NONE: &'static Self = &Self(Vec::new());

    pub fn get(&self, key: &K) -> Amount {
        self.0.iter().find(|(known, _)| known == key).map_or(0, |(_, amount)| *amount)
    }

    pub fn set(&mut self, key: &K, amount: Amount) {
        self.update(key, |_| amount);
    }

    pub fn add_one(&mut self, key: &K, amount: Amount) {
        self.update(key, |known| known + amount);
    }

    fn update(&mut self, key: &K, change: impl FnOnce(Amount) -> Amount) {
        // There are only a few keys, and telling two apart is much cheaper than ordering them.
        let found = self.0.iter().position(|(known, _)| known == key);
        let found = found.ok_or_else(|| self.0.partition_point(|(known, _)| known < key));
        match (found, change(found.map_or(0, |index| self.0[index].1))) {
            (Ok(index), 0) => drop(self.0.remove(index)),
            (Ok(index), amount) => self.0[index].1 = amount,
            (Err(_), 0) => {}
            (Err(index), amount) => self.0.insert(index, (key.clone(), amount)),
        }
    }

    /// Adds `other` so many times; a negative count subtracts.
    pub fn add(&mut self, other: &Self, times: Amount) {
        other.iter().for_each(|(key, amount)| self.add_one(key, amount * times));
    }

    pub fn times(&self, count: u32) -> Self {
        self.iter().map(|(key, amount)| (key.clone(), amount * Amount::from(count))).collect()
    }

    /// The same amounts under other keys, which must be in the same order.
    pub(super) fn rekeyed<L>(&self, rekey: impl Fn(&K) -> L) -> Amounts<L> {
        Amounts(self.0.iter().map(|(key, amount)| (rekey(key), *amount)).collect())
    }

    /// Raises each amount to at least that of `other`.
    pub fn raise_to(&mut self, other: &Self) {
        other.iter().for_each(|(key, amount)| self.update(key, |known| known.max(amount)));
    }

    /// What is left after taking `other` away, and never less than zero.
    pub fn less(&self, other: &Self) -> Self {
        let left = self.iter().map(|(key, amount)| (key, amount - other.get(key)));
        Self(left.filter(|(_, left)| *left > 0).map(|(key, left)| (key.clone(), left)).collect())
    }

    /// How many times `request` fits in these amounts.
    pub fn holds(&self, request: &Self) -> u32 {
        request.iter().map(|(key, amount)| times_in(self.get(key), amount)).min().unwrap_or(u32::MAX)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, Amount)> {
        self.0.iter().map(|(key, amount)| (key, *amount))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Resources {
    pub fn accelerator(&self) -> Option<&Resource> {
        Resource::main_kind(self.0.iter().map(|(resource, _)| resource).filter(|it| it.is_accelerator()))
    }
}

/// How many whole `part`s are in `room`, which may be negative.
pub(crate) fn times_in(room: Amount, part: Amount) -> u32 {
    // Dividing 128 bits is many times slower.
    let times = match (u64::try_from(room), u64::try_from(part.max(1))) {
        _ if room < part => 0,
        (Ok(room), Ok(part)) => (room / part).into(),
        _ => room / part.max(1),
    };
    u32::try_from(times).unwrap_or(u32::MAX)
}

impl<K: Clone + Ord + 'static> FromIterator<(K, Amount)> for Amounts<K> {
    fn from_iter<I: IntoIterator<Item = (K, Amount)>>(amounts: I) -> Self {
        let mut sum = Self::default();
        amounts.into_iter().for_each(|(key, amount)| sum.add_one(&key, amount));
        sum
    }
}
