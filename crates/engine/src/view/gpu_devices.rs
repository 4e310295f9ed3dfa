//! Counts DRA devices as GPUs.
//!
//! A set of counters stands for one GPU, however many partitions are offered of it. A partition or a share is the mean
//! of the fractions that it takes, so that the parts of a GPU add up to at most one.

use std::collections::BTreeMap;

use crate::inventory::Devices;
use crate::model::{Amount, Device, DeviceId, Effect, Name, Node, Pick, Portion, Resource, Shared, Slice};

/// One node's own GPUs that are DRA devices.
#[derive(Default)]
pub struct GpuDevices {
    /// How many there are of each kind.
    pub totals: BTreeMap<Resource, f64>,
    pub devices: Vec<GpuDevice>,
}

pub struct GpuDevice {
    pub id: Shared<DeviceId>,
    pub kind: Resource,
    /// Its part of a GPU.
    pub size: f64,
    /// It is tainted, or its pool is faulty.
    pub is_closed: bool,
}

impl GpuDevices {
    pub fn of(node: &Node, all: &Devices) -> Self {
        let mut classes = Vec::from_iter(all.classes().filter_map(|(name, class)| {
            let own = Resource::of_class(name);
            let kind = all.aliases().0.get(&own).unwrap_or(&own).clone();
            (kind.is_accelerator() && node.allocatable.get(&own) > 0)
                .then(|| (node.allocatable.get(&own), kind, class))
        }));
        // A device goes by its widest class.
        classes.sort_by_key(|(count, ..)| std::cmp::Reverse(*count));
        let (mut gpus, mut largest_by_set) = (Self::default(), BTreeMap::<_, (f64, Resource)>::new());
        let mut found = Vec::new();
        for it in all
            .reachable_from(node)
            .filter(|it| it.slice.reach.node.is_some() || it.device.usage.reach.node.is_some())
        {
            let selects =
                |selector| all.verdicts(selector).and_then(|all| all.on(it.device)) == Some(Ok(true));
            let Some((_, kind, _)) = classes.iter().find(|(.., class)| class.selectors.iter().all(selects))
            else {
                continue;
            };
            let set = it.device.usage.draws.first().map(|((set, _), _)| (&it.slice.pool, set));
            let size = set.map_or(1.0, |(pool, set)| size_in(set, it.device, all.in_pool(pool)));
            match set {
                None => *gpus.totals.entry(kind.clone()).or_default() += 1.0,
                Some(set) if largest_by_set.get(&set).is_none_or(|(most, _)| *most < size) => {
                    largest_by_set.insert(set, (size, kind.clone()));
                }
                Some(_) => {}
            }
            let is_tainted =
                all.taints(it.slice, &it.device.id).any(|it| it.effect != Effect::PreferNoSchedule);
            let is_closed = is_tainted || it.pool.fault.is_some();
            found.push((set, GpuDevice { id: it.device.id.clone(), kind: kind.clone(), size, is_closed }));
        }
        largest_by_set.values().for_each(|(_, kind)| *gpus.totals.entry(kind.clone()).or_default() += 1.0);
        for (set, device) in found {
            let of_set = set.and_then(|set| largest_by_set.get(&set));
            // A closed partition closes nothing of the GPU, unless it is the whole of that.
            let is_closed = device.is_closed && of_set.is_none_or(|(most, _)| device.size >= *most);
            let kind = of_set.map_or(device.kind, |(_, kind)| kind.clone());
            gpus.devices.push(GpuDevice { kind, is_closed, ..device });
        }
        gpus
    }
}

fn size_in<'a>(set: &Name, device: &Device, slices: impl Iterator<Item = &'a Slice>) -> f64 {
    let mut sets = slices.flat_map(|slice| &slice.counter_sets);
    let Some((_, counters)) = sets.find(|(name, _)| name == set) else { return 1.0 };
    let drawn = |counter: &Name| {
        let mut draws = device.usage.draws.iter();
        draws.find(|((of, name), _)| (of, name) == (set, counter)).map_or(0, |(_, amount)| *amount)
    };
    mean(counters.iter().map(|(counter, value)| (drawn(counter), *value)))
}

/// The part of its device that the pick takes.
pub fn fraction(pick: &Pick, all: &Devices) -> f64 {
    match (&pick.portion, all.pool_of(&pick.device)) {
        (Portion::Admin, _) => 0.0,
        (Portion::Share(share), Some(pool)) => {
            mean(pool.capacity(&pick.device).iter().map(|(name, value)| (share.get(name), value)))
        }
        _ => 1.0,
    }
}

fn mean(parts: impl Iterator<Item = (Amount, Amount)>) -> f64 {
    let fractions =
        Vec::from_iter(parts.filter(|(_, whole)| *whole > 0).map(|(part, whole)| part as f64 / whole as f64));
    if fractions.is_empty() { 1.0 } else { fractions.iter().sum::<f64>() / fractions.len() as f64 }
}
