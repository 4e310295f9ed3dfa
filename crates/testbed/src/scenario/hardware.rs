//! Short ways to write shared cards, DRA devices and the claims on them.

use muster_engine::*;

pub const CARD_MEMORY: i64 = 16;
/// Each DeviceClass has the devices of the driver of its name.
pub const CLASSES: [&str; 3] = ["gpu", "oldgpu", "link"];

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
        selectors: Vec::new(),
        count: (count > 0).then_some(count),
        tolerations: Vec::new(),
    };
    ClaimSpec { requests: vec![choices.iter().map(choice).collect()], ..ClaimSpec::default() }
}

pub fn on_one_numa_node(class: &str, count: u32) -> ClaimSpec {
    ClaimSpec { matches: vec![(vec![class.into()], "numa".into())], ..first_of(&[(class, count)]) }
}

/// A selector's stand-in for CEL.
pub type Judge = fn(&Name, &Device) -> Result<bool, Name>;

/// The selector of each DeviceClass is its name.
pub(super) fn is_of_driver(selector: &Name, device: &Device) -> Result<bool, Name> {
    Ok(device.id.driver == *selector)
}

/// A whole pool of numbered devices. Each pair of them has one value of the attribute `numa`.
#[derive(Clone, Debug)]
pub struct TestSlice {
    pub class: &'static str,
    pub reach: Reach,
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
    pub(super) fn build(&self, name: &str, known: &mut Vec<Shared<Device>>) -> Slice {
        let device = |index: usize| {
            let id =
                DeviceId { driver: self.class.into(), pool: name.into(), name: index.to_string().into() };
            let numa = Shared::new(("numa".into(), Trait::Int(index as i64 / 2)));
            known.iter().find(|device| *device.id == id).cloned().unwrap_or_else(|| {
                let (id, index, traits) = (Shared::new(id), known.len(), Box::new([numa]));
                known.push(Shared::new(Device {
                    id,
                    index,
                    serial: index as u64,
                    traits,
                    unsupported: None,
                }));
                known[index].clone()
            })
        };
        let (node, labels) = match &self.reach {
            Reach::Node(node) => (Some(node.as_str().into()), Selector::default()),
            Reach::Model(model) => (None, of_model(model)),
            Reach::All => (None, Selector::default()),
        };
        Slice {
            pool: (self.class.into(), name.into()),
            generation: 1,
            slices_in_pool: 1,
            node,
            reach: NodeTerm { labels, name: Vec::new() },
            devices: (0..self.devices).map(device).collect(),
            taints: Vec::new(),
        }
    }
}
