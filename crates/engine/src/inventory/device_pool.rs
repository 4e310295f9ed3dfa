//! What follows from all the slices of one pool of devices together.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::*;

/// The index of a shared counter, and what a device takes of it.
pub type Draw = (usize, Amount);

#[derive(Default)]
pub struct DevicePool {
    /// Slices of a lower generation are outdated.
    pub generation: i64,
    pub fault: Option<PoolFault>,
    /// Its devices take time to prepare, so they are tried last.
    pub has_conditions: bool,
    /// The value of each shared counter.
    pub counters: Vec<Amount>,
    /// The devices that draw on those.
    pub partitions: Vec<(Shared<DeviceId>, Vec<Draw>)>,
    partition_index: FxHashMap<Shared<DeviceId>, usize>,
    capacities: FxHashMap<Shared<DeviceId>, Capacities>,
}

impl DevicePool {
    /// `None` if there is no slice.
    pub(super) fn of(mut slices: Vec<&Slice>) -> Option<Self> {
        let generation = slices.iter().map(|it| it.generation).max()?;
        slices.retain(|it| it.generation == generation);
        let mut pool = Self { generation, ..Self::default() };
        pool.fault = pool.take_in(&slices).err();
        Some(pool)
    }

    fn take_in(&mut self, slices: &[&Slice]) -> Result<(), PoolFault> {
        if slices.iter().any(|it| it.slices_in_pool != slices.len()) {
            return Err(PoolFault::Incomplete);
        }
        let (mut sets, mut indexes) = (FxHashSet::default(), FxHashMap::default());
        for (set, counters) in slices.iter().flat_map(|it| &it.counter_sets) {
            if !sets.insert(set) {
                return Err(PoolFault::DuplicateName);
            }
            for (counter, value) in counters {
                indexes.insert((set, counter), self.counters.len());
                self.counters.push(*value);
            }
        }
        let mut names = FxHashSet::default();
        for device in slices.iter().flat_map(|it| &it.devices) {
            let Device { id, usage, .. } = &**device;
            if !names.insert(id) {
                return Err(PoolFault::DuplicateName);
            }
            self.has_conditions |= usage.conditions.is_some();
            if usage.is_shareable {
                let values = usage.capacities.iter().map(|it| (it.name.clone(), it.value));
                self.capacities.insert(id.clone(), values.collect());
            }
            if !usage.draws.is_empty() {
                let draws = usage
                    .draws
                    .iter()
                    .map(|((set, counter), amount)| Some((*indexes.get(&(set, counter))?, *amount)));
                let draws = draws.collect::<Option<_>>().ok_or(PoolFault::UnknownCounter)?;
                self.partition_index.insert(id.clone(), self.partitions.len());
                self.partitions.push((id.clone(), draws));
            }
        }
        Ok(())
    }

    /// What the device takes of the shared counters.
    pub fn draws(&self, device: &Shared<DeviceId>) -> &[Draw] {
        self.partition_index.get(device).map_or(&[], |index| &self.partitions[*index].1)
    }

    /// What there is to share of the device. It is nothing for one that cannot be shared.
    pub fn capacity(&self, device: &Shared<DeviceId>) -> &Capacities {
        self.capacities.get(device).unwrap_or(Capacities::NONE)
    }

    /// What these devices leave of each shared counter.
    pub fn left_by(&self, is_drawing: impl Fn(&Shared<DeviceId>) -> bool) -> Vec<Amount> {
        let mut left = self.counters.clone();
        for (_, draws) in self.partitions.iter().filter(|(device, _)| is_drawing(device)) {
            draws.iter().for_each(|(counter, amount)| left[*counter] -= amount);
        }
        left
    }
}
