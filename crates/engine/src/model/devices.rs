//! Devices that are handed out by claims: Kubernetes' Dynamic Resource Allocation.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;

use super::{Amount, Capacity, Name, Node, NodeTerm, Resource, Shared, Taint};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeviceId {
    pub driver: Name,
    pub pool: Name,
    pub name: Name,
}

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Device {
    pub id: Shared<DeviceId>,
    /// Its bit in [`Verdicts`]. Another device may have it once this one has gone.
    pub index: usize,
    /// Higher than that of any device that was published earlier.
    pub serial: u64,
    /// Attributes and capacities, each by its name with its domain.
    pub traits: Box<[Shared<(Name, Trait)>]>,
    pub usage: Shared<Usage>,
}

/// How a device may be handed out. Most devices of a driver are alike in this.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Usage {
    pub capacities: Vec<Capacity>,
    /// Several claims may have it, each with a share of its capacities.
    pub is_shareable: bool,
    /// What it takes of its pool's shared counters while any claim has it.
    pub draws: Vec<(CounterId, Amount)>,
    /// It narrows the slice's reach.
    pub reach: DeviceReach,
    /// Once allocated, it serves only the node that it was allocated for.
    pub binds_to_node: bool,
    pub conditions: Option<Shared<BindingConditions>>,
    /// A field of the device that Muster cannot honour, so that it is never handed out.
    pub unsupported: Option<Name>,
}

/// A counter set, and one of its counters.
pub type CounterId = (Name, Name);

/// The types of the conditions by which a driver says that an allocated device is ready for its pod, or never will be.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct BindingConditions {
    pub ready: Vec<Name>,
    pub failed: Vec<Name>,
}

/// The nodes that can use some devices. The default is all nodes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DeviceReach {
    /// `None` for devices that are reached over the network.
    pub node: Option<Name>,
    pub term: NodeTerm,
}

impl DeviceReach {
    pub(crate) fn includes(&self, node: &Node) -> bool {
        self.node.as_ref().is_none_or(|own| *own == node.name) && self.term.matches(node)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Trait {
    Bool(bool),
    Int(i64),
    Text(Name),
    Version(Name),
    /// In billionths.
    Capacity(i128),
}

impl Device {
    pub(crate) fn attribute(&self, name: &str) -> Option<&Trait> {
        self.traits.iter().find(|it| *it.0 == *name && !matches!(it.1, Trait::Capacity(_))).map(|it| &it.1)
    }
}

/// Part of a driver's pool of devices.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Slice {
    /// The driver, and the pool's name.
    pub pool: (Name, Name),
    /// Only the pool's highest counts.
    pub generation: i64,
    pub slices_in_pool: usize,
    pub reach: DeviceReach,
    pub devices: Vec<Shared<Device>>,
    /// Those that close a device, by its name.
    pub taints: Vec<(Name, Taint)>,
    /// The sets of counters that the pool's devices draw on, by name.
    pub counter_sets: Vec<(Name, Vec<(Name, Amount)>)>,
}

impl Slice {
    /// The nodes that its devices are on. `None` stands for any node.
    pub(crate) fn nodes(&self) -> BTreeSet<Option<Name>> {
        let of_devices = || BTreeSet::from_iter(self.devices.iter().map(|it| it.usage.reach.node.clone()));
        match &self.reach.node {
            Some(node) => [Some(node.clone())].into(),
            None => Some(of_devices()).filter(|it| !it.contains(&None)).unwrap_or([None].into()),
        }
    }
}

/// A taint that an admin has put on some devices. Each `None` matches any.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TaintRule {
    pub driver: Option<Name>,
    pub pool: Option<Name>,
    pub device: Option<Name>,
    pub taint: Taint,
}

impl TaintRule {
    pub(crate) fn selects(&self, id: &DeviceId) -> bool {
        [(&self.device, &id.name), (&self.pool, &id.pool), (&self.driver, &id.driver)]
            .into_iter()
            .all(|(wanted, name)| wanted.as_ref().is_none_or(|wanted| wanted == name))
    }
}

/// The text of a selector. The engine knows it only by its [`Verdicts`].
pub type DeviceSelector = Shared<Name>;

/// Which devices a selector accepts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verdicts {
    /// The devices from this serial on have not been judged yet.
    judged_before: u64,
    accepted: FixedBitSet,
    failed: FixedBitSet,
    /// Why the selector failed on the last device on which it did.
    error: Name,
}

impl Verdicts {
    /// Devices must be recorded in the order of their serials.
    pub fn record(&mut self, device: &Device, verdict: Result<bool, Name>) {
        self.judged_before = device.serial + 1;
        for (set, is_in) in [(&mut self.accepted, verdict == Ok(true)), (&mut self.failed, verdict.is_err())]
        {
            set.grow(device.index + 1);
            set.set(device.index, is_in);
        }
        if let Err(error) = verdict {
            self.error = error;
        }
    }

    pub fn judged_before(&self) -> u64 {
        self.judged_before
    }

    /// `None` if the device has not been judged yet.
    pub fn on(&self, device: &Device) -> Option<Result<bool, &Name>> {
        (device.serial < self.judged_before).then(|| match self.failed.contains(device.index) {
            true => Err(&self.error),
            false => Ok(self.accepted.contains(device.index)),
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeviceClass {
    pub selectors: Vec<DeviceSelector>,
    /// For the driver, passed through.
    pub config: Name,
    /// The extended resource that it serves, and that its devices always count as. No other class has the same.
    pub alias: Option<Resource>,
    /// The name under which any class may be asked for as an extended resource, if the cluster allows that.
    pub implicit: Option<Resource>,
}
