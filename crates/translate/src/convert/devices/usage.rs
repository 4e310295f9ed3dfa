//! Converts how a device may be handed out: its capacities, counters, nodes and binding conditions.
//!
//! Invariant: a field that Muster does not know, or an amount that it cannot read, closes that one device.

use k8s_openapi::api::core::v1::NodeSelector;
use muster_api::Quantity;
use muster_engine::{
    Amount, BindingConditions, Capacity, DeviceReach, Name, NodeTerm, Selector, Shared, Usage, ValidAmounts,
};

use super::first_set;
use crate::convert::constraints;
use crate::wire;

/// `unknown` is such a field of the device's slice.
pub fn of(device: &wire::SliceDevice, unknown: Option<&str>) -> Usage {
    let usage = Usage {
        is_shareable: device.allow_multiple_allocations,
        reach: reach(device.node_name.as_deref(), device.node_selector.as_ref()),
        binds_to_node: device.binds_to_node,
        conditions: conditions(&device.binding_conditions, &device.binding_failure_conditions),
        ..Usage::default()
    };
    let of_policies = device.capacity.values().map(|it| &it.request_policy.others);
    let mut others =
        device.consumes_counters.iter().map(|it| &it.others).chain(of_policies).chain([&device.others]);
    let list = device.attributes.values().any(|it| *it == wire::Attribute::default());
    let unknown =
        unknown.or_else(|| others.find_map(first_set)).or(list.then_some("an attribute that is a list"));
    let capacities: Option<_> = device.capacity.iter().map(|(name, it)| capacity(name, it)).collect();
    let draws = device.consumes_counters.iter().flat_map(|draw| {
        let id = |counter: &str| (draw.counter_set.as_str().into(), counter.into());
        draw.counters.iter().map(move |(name, it)| Some((id(name), amount(&it.value)?)))
    });
    match (unknown, capacities, draws.collect()) {
        (None, Some(capacities), Some(draws)) => Usage { capacities, draws, ..usage },
        _ => Usage {
            unsupported: Some(unknown.unwrap_or("an amount that is negative or too large").into()),
            ..usage
        },
    }
}

pub fn amount(quantity: &Quantity) -> Option<Amount> {
    quantity.nanos().ok().filter(|it| *it >= 0)
}

fn capacity(name: &str, given: &wire::Capacity) -> Option<Capacity> {
    let optional = |it: &Option<Quantity>| it.as_ref().map_or(Some(None), |it| amount(it).map(Some));
    let policy = &given.request_policy;
    let valid = match (&policy.valid_range, &policy.valid_values[..]) {
        (Some(wire::ValidRange { min, max, step }), _) => ValidAmounts::Range {
            min: optional(min)?.unwrap_or(0),
            max: optional(max)?,
            step: optional(step)?,
        },
        (None, []) => ValidAmounts::Any,
        (None, values) => ValidAmounts::OneOf(values.iter().map(amount).collect::<Option<_>>()?),
    };
    Some(Capacity {
        name: name.into(),
        value: amount(&given.value)?,
        default: optional(&policy.default)?,
        valid,
    })
}

/// A selector of a slice or a device has one term.
pub fn reach(node: Option<&str>, selector: Option<&NodeSelector>) -> DeviceReach {
    let nowhere = || NodeTerm { labels: Selector::nothing(), ..NodeTerm::default() };
    let term = selector.map(|it| constraints::usable_terms(it).into_iter().next().unwrap_or_else(nowhere));
    DeviceReach { node: node.filter(|name| !name.is_empty()).map(Name::from), term: term.unwrap_or_default() }
}

pub fn conditions(ready: &[String], failed: &[String]) -> Option<Shared<BindingConditions>> {
    let [ready, failed] =
        [ready, failed].map(|types| Vec::from_iter(types.iter().map(|it| Name::from(it.as_str()))));
    (!ready.is_empty() || !failed.is_empty()).then(|| Shared::new(BindingConditions { ready, failed }))
}
