//! Devices that are handed out by claims: Kubernetes' Dynamic Resource Allocation.

use fixedbitset::FixedBitSet;

use super::{Amount, Name, NodeTerm, ObjectKey, PodRef, Resource, Resources, Shared, Taint, Toleration, Uid};

/// The latest state of one object; `None` once it is deleted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DeviceFact {
    Slice(Name, Option<Box<Slice>>),
    Class(Name, Option<DeviceClass>),
    TaintRule(Name, Option<Box<TaintRule>>),
    Verdicts(DeviceSelector, Option<Box<Verdicts>>),
    Claim(ObjectKey, Option<Box<DeviceClaim>>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeviceId {
    pub driver: Name,
    pub pool: Name,
    pub name: Name,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Device {
    pub id: Shared<DeviceId>,
    /// Its bit in [`Verdicts`]. Another device may have it once this one has gone.
    pub index: usize,
    /// Higher than that of any device that was published earlier.
    pub serial: u64,
    /// Attributes and capacities, each by its name with its domain.
    pub traits: Box<[Shared<(Name, Trait)>]>,
    /// A field of it that Muster cannot honour, so that it is never handed out.
    pub unsupported: Option<Name>,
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
    /// `None` for devices that are reached over the network, from the nodes that match `reach`.
    pub node: Option<Name>,
    pub reach: NodeTerm,
    pub devices: Vec<Shared<Device>>,
    /// Those that close a device, by its name.
    pub taints: Vec<(Name, Taint)>,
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
}

/// What one claim asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClaimSpec {
    /// Each is met by the first of its choices that can be.
    pub requests: Vec<Vec<DeviceChoice>>,
    /// The choices, by name, whose devices must all have one value of the attribute.
    pub matches: Vec<(Vec<Name>, Name)>,
    /// The same for those that must all differ in it.
    pub distinctions: Vec<(Vec<Name>, Name)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeviceChoice {
    /// As the allocation will name it.
    pub name: Name,
    pub class: Name,
    pub selectors: Vec<DeviceSelector>,
    /// `None` for all that match on the node.
    pub count: Option<u32>,
    pub tolerations: Vec<Toleration>,
}

impl ClaimSpec {
    /// The devices that it takes of each class, whichever choices are made.
    pub fn least(&self) -> Resources {
        let least = |choices: &Vec<DeviceChoice>| {
            let class =
                &choices.first().filter(|first| choices.iter().all(|it| it.class == first.class))?.class;
            Some((
                Resource::of_class(class),
                choices.iter().map(|it| Amount::from(it.count.unwrap_or(1))).min()?,
            ))
        };
        self.requests.iter().filter_map(least).collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeviceClaim {
    pub version: Name,
    pub controller: Option<Uid>,
    pub spec: Shared<ClaimSpec>,
    /// What its allocation must repeat, passed through.
    pub config: Name,
    pub trouble: Option<DeviceTrouble>,
    pub allocation: Option<Shared<Allocation>>,
    /// It has the finalizer that makes Kubernetes free its devices after their last user.
    pub is_protected: bool,
    pub consumers: Vec<Uid>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Allocation {
    pub picks: Vec<Pick>,
    /// Any one term must match a node that uses them. `None` for all nodes.
    pub reach: Option<Vec<NodeTerm>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pick {
    pub request: Name,
    pub class: Name,
    pub device: Shared<DeviceId>,
}

impl Allocation {
    pub(crate) fn by_class(&self) -> Resources {
        self.picks.iter().map(|pick| (Resource::of_class(&pick.class), 1)).collect()
    }
}

/// The names of a pod's claims.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeviceClaims {
    /// Made for it from templates, in the order of its shape's devices. Empty until Kubernetes has made the claim.
    pub own: Vec<Name>,
    /// Other pods may name these too.
    pub shared: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DeviceTrouble {
    NotMade,
    Missing,
    Deleting,
    NotOwned,
    NoClass(Name),
    /// Holds the field.
    Unsupported(Name),
    Invalid(Name),
    /// Says what to simplify.
    TooCostly(Name),
    /// Its selectors have not been put to the devices yet.
    BeingJudged,
    /// Devices that it got for an admission that failed are being given back.
    Releasing,
}

/// One write to a claim, if it still has this version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClaimWrite {
    pub claim: ObjectKey,
    pub version: Name,
    pub change: ClaimChange,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClaimChange {
    Protect,
    /// With the allocation, unless the claim has it already.
    Reserve {
        pods: Vec<PodRef>,
        allocation: Option<NewAllocation>,
    },
    Release {
        pods: Vec<Uid>,
        deallocate: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewAllocation {
    pub allocation: Shared<Allocation>,
    pub claim_config: Name,
    /// By the name of each choice that was made.
    pub class_configs: Vec<(Name, Name)>,
}
