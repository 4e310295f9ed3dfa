//! Converts ResourceSlices, DeviceTaintRules and DeviceClasses.

use muster_engine::{
    Device, DeviceClass, DeviceId, Effect, Name, Resource, Shared, Slice, Taint, TaintRule, Trait,
};

use super::{Cache, first_set, usage};
use crate::convert::constraints;
use crate::wire;

/// The slice is `None` once it is deleted.
pub fn slice(name: &Name, slice: Option<&wire::ResourceSlice>, cache: &mut Cache) -> Option<Slice> {
    let (slice, devices) = slice.map(|slice| read(slice, cache)).unzip();
    let first_new = cache.register.next_serial();
    let devices = cache.register.put(name, devices.unwrap_or_default());
    if cache.register.next_serial() > first_new {
        cache.selectors.note_new_devices();
    }
    Some(Slice { devices, ..slice? })
}

/// The slice, and apart from it its devices, which have no numbers yet.
fn read(slice: &wire::ResourceSlice, cache: &mut Cache) -> (Slice, Vec<Device>) {
    let spec = &slice.spec;
    let (driver, pool) = (Name::from(spec.driver.as_str()), Name::from(spec.pool.name.as_str()));
    let device = |device: &wire::SliceDevice| {
        let attributes = device.attributes.iter().filter_map(|(name, it)| Some((name, attribute(it)?)));
        let capacities = device
            .capacity
            .iter()
            .filter_map(|(name, it)| Some((name, Trait::Capacity(it.value.nanos().ok()?))));
        let qualified = |name: &String| {
            Name::from(if name.contains('/') { name.clone() } else { format!("{driver}/{name}") })
        };
        Device {
            index: 0,
            serial: 0,
            id: Shared::new(DeviceId {
                driver: driver.clone(),
                pool: pool.clone(),
                name: device.name.as_str().into(),
            }),
            traits: attributes
                .chain(capacities)
                .map(|(name, value)| cache.traits.intern((qualified(name), value)))
                .collect(),
            usage: cache.usages.intern(usage::of(device, first_set(&spec.others))),
        }
    };
    let devices = spec.devices.iter().flatten().map(device).collect();
    let taints = spec.devices.iter().flatten().flat_map(|device| {
        device.taints.iter().filter_map(constraints::taint).map(|taint| (device.name.as_str().into(), taint))
    });
    // A counter whose value cannot be read allows no device.
    let counter_sets = spec.shared_counters.iter().map(|set| {
        let counters = set
            .counters
            .iter()
            .map(|(name, it)| (name.as_str().into(), usage::amount(&it.value).unwrap_or(0)));
        (set.name.as_str().into(), counters.collect())
    });
    let slice = Slice {
        pool: (driver, pool),
        generation: spec.pool.generation,
        slices_in_pool: spec.pool.resource_slice_count,
        reach: usage::reach(spec.node_name.as_deref(), spec.node_selector.as_ref()),
        counter_sets: counter_sets.collect(),
        devices: Vec::new(),
        taints: taints.collect(),
    };
    (slice, devices)
}

fn attribute(given: &wire::Attribute) -> Option<Trait> {
    let text = |text: &Option<String>| text.as_deref().map(Name::from);
    let plain = given.bool.map(Trait::Bool).or(given.int.map(Trait::Int));
    plain
        .or_else(|| text(&given.string).map(Trait::Text))
        .or_else(|| text(&given.version).map(Trait::Version))
}

/// `None` for a rule that closes nothing. One with no selector taints every device, as it does for kube-scheduler.
pub fn taint_rule(spec: &wire::TaintRuleSpec) -> Option<Box<TaintRule>> {
    let wire::TaintSelector { driver, pool, device } = &spec.device_selector;
    let [driver, pool, device] = [driver, pool, device].map(|name| name.as_deref().map(Name::from));
    Some(Box::new(TaintRule { driver, pool, device, taint: constraints::taint(&spec.taint)? }))
}

/// Stands in for rules that Muster has no right to read.
pub fn rule_for_unread_rules() -> Box<TaintRule> {
    let key = "muster.dev/no-right-to-list-devicetaintrules".into();
    let taint = Taint { key, value: Name::default(), effect: Effect::NoSchedule };
    Box::new(TaintRule { driver: None, pool: None, device: None, taint })
}

/// Its alias is the one that it asks for, which another class may have too.
pub fn class(class: &wire::DeviceClass, cache: &mut Cache) -> DeviceClass {
    let selectors = class.spec.selectors.iter().map(|it| cache.selectors.get(&it.cel.expression, None));
    DeviceClass {
        selectors: selectors.collect(),
        config: serde_json::json!(class.spec.config).to_string().into(),
        alias: class.spec.extended_resource_name.as_deref().map(Resource::named),
        implicit: None,
    }
}
