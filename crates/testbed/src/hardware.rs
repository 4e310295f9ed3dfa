//! Short ways to write shared cards, DRA devices and the claims on them.

use muster_engine::*;

pub const CARD_MEMORY: i64 = 16;
/// Each DeviceClass has the devices of the driver of its name.
pub const CLASSES: [&str; 3] = ["gpu", "oldgpu", "link"];

/// Each card is published as two halves and then whole.
pub const PARTITIONED: &str = "mig";
/// Each device has [`SHARED_MEMORY`], which claims share in steps of two. One that does not say takes half.
pub const SHAREABLE: &str = "vgpu";
pub const SHARED_MEMORY: Amount = 8;
/// Each device has the binding condition `Attached`.
pub const REMOTE: &str = "remote";

pub fn gpu() -> Resource {
    Resource::named("nvidia.com/gpu")
}

/// The resource that shared cards are counted in.
pub fn compute() -> Resource {
    Resource::named("baidu.com/cgpu_core")
}

pub fn of_model(model: &str) -> Selector {
    Selector(vec![Requirement { key: "model".into(), test: Test::In(vec![model.into()]) }])
}

/// So much of each of so many cards.
pub fn card_share(count: u32, percent: i64, memory: i64) -> Cards {
    Cards { kind: compute(), count, each: CardShare { compute: percent, memory } }
}

/// A claim with one request, met by the first of these that can be. A count of zero asks for all.
pub fn first_of(choices: &[(&str, u32)]) -> ClaimSpec {
    let choice = |&(class, count): &(&str, u32)| DeviceChoice {
        name: class.into(),
        class: class.into(),
        count: (count > 0).then_some(count),
        ..DeviceChoice::default()
    };
    ClaimSpec { requests: vec![choices.iter().map(choice).collect()], ..ClaimSpec::default() }
}

pub fn on_one_numa_node(class: &str, count: u32) -> ClaimSpec {
    ClaimSpec { matches: vec![(vec![class.into()], "numa".into())], ..first_of(&[(class, count)]) }
}

fn exactly(class: &str, count: u32, change: impl FnOnce(&mut DeviceChoice)) -> ClaimSpec {
    let mut claim = first_of(&[(class, count)]);
    change(&mut claim.requests[0][0]);
    claim
}

pub fn whole_cards(count: u32) -> ClaimSpec {
    exactly(PARTITIONED, count, |it| it.selectors.push(DeviceSelector::new("whole".into())))
}

pub fn memory_shares(count: u32, memory: Amount) -> ClaimSpec {
    exactly(SHAREABLE, count, |it| it.capacity.push(("memory".into(), memory)))
}

pub fn admin_access(class: &str, count: u32) -> ClaimSpec {
    exactly(class, count, |it| it.is_admin = true)
}

/// The card of a device of [`PARTITIONED`], and which of its halves the device covers.
pub fn halves_of(device: &DeviceId) -> (usize, &'static [usize]) {
    let index: usize = device.name.parse().unwrap_or_default();
    (index / 3, [&[0][..], &[1], &[0, 1]][index % 3])
}

pub(crate) fn is_whole_card(_: &Name, device: &Device) -> Result<bool, Name> {
    Ok(halves_of(&device.id).1.len() == 2)
}

fn usage_of(device: &DeviceId) -> Usage {
    match &*device.driver {
        PARTITIONED => {
            let (card, halves) = halves_of(device);
            let draw = |half: &usize| ((card.to_string().into(), half.to_string().into()), 1);
            Usage { draws: halves.iter().map(draw).collect(), ..Usage::default() }
        }
        SHAREABLE => {
            let valid = ValidAmounts::Range { min: 2, max: None, step: Some(2) };
            let memory = Capacity {
                name: "memory".into(),
                value: SHARED_MEMORY,
                default: Some(SHARED_MEMORY / 2),
                valid,
            };
            Usage { capacities: vec![memory], is_shareable: true, ..Usage::default() }
        }
        REMOTE => {
            let conditions =
                BindingConditions { ready: vec!["Attached".into()], failed: vec!["Broken".into()] };
            Usage { conditions: Some(Shared::new(conditions)), binds_to_node: true, ..Usage::default() }
        }
        _ => Usage::default(),
    }
}

/// A selector's stand-in for CEL.
pub type Judge = fn(&Name, &Device) -> Result<bool, Name>;

/// A class has its driver's name. One with only some of that driver's devices adds a dot and a word.
pub fn driver_of(class: &str) -> &str {
    class.split_once('.').map_or(class, |(driver, _)| driver)
}

/// The selector of each DeviceClass is its name.
pub(crate) fn is_of_driver(selector: &Name, device: &Device) -> Result<bool, Name> {
    Ok(device.id.driver == *selector)
}

/// A whole pool of numbered devices. Each pair of them has one value of the attribute `numa`.
#[derive(Clone, Debug)]
pub struct TestSlice {
    pub class: &'static str,
    pub reach: Reach,
    /// For [`PARTITIONED`], the number of cards.
    pub devices: usize,
}

#[derive(Clone, Debug)]
pub enum Reach {
    Node(String),
    Model(&'static str),
    All,
}

impl TestSlice {
    /// Devices are numbered by their place in `known`, to which the new ones are added.
    pub fn build(&self, name: &str, known: &mut Vec<Shared<Device>>) -> Slice {
        let device = |index: usize| {
            let id =
                DeviceId { driver: self.class.into(), pool: name.into(), name: index.to_string().into() };
            let numa = Shared::new(("numa".into(), Trait::Int(index as i64 / 2)));
            known.iter().find(|device| *device.id == id).cloned().unwrap_or_else(|| {
                let (usage, index, traits) = (Shared::new(usage_of(&id)), known.len(), Box::new([numa]));
                known.push(Shared::new(Device {
                    id: Shared::new(id),
                    index,
                    serial: index as u64,
                    traits,
                    usage,
                }));
                known[index].clone()
            })
        };
        let (node, labels) = match &self.reach {
            Reach::Node(node) => (Some(node.as_str().into()), Selector::default()),
            Reach::Model(model) => (None, of_model(model)),
            Reach::All => (None, Selector::default()),
        };
        let cards = if self.class == PARTITIONED { self.devices } else { 0 };
        Slice {
            pool: (self.class.into(), name.into()),
            generation: 1,
            slices_in_pool: 1,
            reach: DeviceReach { node, term: NodeTerm { labels, name: Vec::new() } },
            devices: (0..self.devices + 2 * cards).map(device).collect(),
            counter_sets: (0..cards)
                .map(|card| (card.to_string().into(), vec![("0".into(), 1), ("1".into(), 1)]))
                .collect(),
            taints: Vec::new(),
        }
    }
}
