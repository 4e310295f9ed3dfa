//! What the API server holds, and short ways to write it.

use std::collections::BTreeMap;

use muster_engine::*;

pub const CARD_MEMORY: i64 = 16;
/// Each has the devices of the driver of its name.
pub const CLASSES: [&str; 3] = ["gpu", "oldgpu", "link"];

#[derive(Default)]
pub struct State {
    /// In milliseconds.
    pub now: i64,
    pub nodes: BTreeMap<String, GpuNode>,
    pub slices: BTreeMap<String, GpuSlice>,
    pub queues: BTreeMap<String, QueueSpec>,
    /// The queue and the minimum of each.
    pub groups: BTreeMap<String, (String, u32)>,
    pub records: BTreeMap<String, RunRecord>,
    pub claims: BTreeMap<String, DeviceClaim>,
    pub pods: BTreeMap<u128, GpuPod>,
    /// Counts the objects made and the versions of claims.
    pub serial: u128,
}

impl State {
    pub fn members<'a>(&'a self, group: &'a str) -> impl Iterator<Item = (u128, &'a GpuPod)> {
        self.pods.iter().filter(move |(_, pod)| pod.group == group).map(|(uid, pod)| (*uid, pod))
    }

    pub fn picks<'a>(&'a self, claim: &str) -> impl Iterator<Item = &'a Pick> + use<'a> {
        self.claims.get(claim).into_iter().flat_map(|it| &it.allocation).flat_map(|it| &it.picks)
    }
}

#[derive(Clone, Debug, Default)]
pub struct GpuNode {
    pub model: &'static str,
    pub gpus: i64,
    pub cards: u32,
    pub cordoned: bool,
}

/// A whole pool, whose devices are numbered. Each pair of them has one value of the attribute `numa`.
#[derive(Clone, Debug)]
pub struct GpuSlice {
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

#[derive(Clone, Debug, Default)]
pub struct GpuPod {
    /// Empty for another scheduler's pod.
    pub group: String,
    pub gpus: i64,
    pub share: Option<Cards>,
    pub asks: Vec<DeviceAsk>,
    pub shared_claim: Option<String>,
    pub model: Option<&'static str>,
    pub priority: i32,
    pub refused: bool,
    pub created: i64,
    pub node: Option<String>,
    pub cards: CardSet,
    pub phase: PodPhase,
    pub terminating: bool,
    pub gone_by: Option<Time>,
    pub stamp: Option<(Shared<Stamp>, Uid)>,
    pub doomed: Option<Cause>,
}

impl GpuPod {
    pub fn takes_room(&self) -> bool {
        self.node.is_some() && !self.phase.has_ended()
    }

    pub fn queue(&self) -> Option<&str> {
        self.stamp.as_ref().map(|(stamp, _)| &*stamp.queue)
    }

    pub fn own_claims(&self, uid: u128) -> impl Iterator<Item = String> + use<> {
        (0..self.asks.len()).map(move |index| format!("c{uid}-{index}"))
    }

    pub fn claims(&self, uid: u128) -> impl Iterator<Item = String> + use<> {
        self.own_claims(uid).chain(self.shared_claim.clone())
    }
}

pub fn gpu() -> Resource {
    Resource::named("nvidia.com/gpu")
}

pub fn compute() -> Resource {
    Resource::named("baidu.com/cgpu_core")
}

pub fn plain(gpus: i64) -> GpuPod {
    GpuPod { gpus, ..GpuPod::default() }
}

/// Of each of so many cards.
pub fn share(count: u32, percent: i64, memory: i64) -> GpuPod {
    let cards = Cards { kind: compute(), count, each: Share { compute: percent, memory } };
    GpuPod { share: Some(cards), ..GpuPod::default() }
}

pub fn whole(count: u32) -> GpuPod {
    share(count, 0, 0)
}

/// One request, met by the first of these that can be. A count of zero asks for all.
pub fn first_of(choices: &[(&str, u32)]) -> DeviceAsk {
    let choice = |&(class, count): &(&str, u32)| DeviceChoice {
        name: class.into(),
        class: class.into(),
        tests: Vec::new(),
        count: (count > 0).then_some(count),
    };
    DeviceAsk { requests: vec![choices.iter().map(choice).collect()], matches: Vec::new() }
}

pub fn on_one_numa_node(class: &str, count: u32) -> DeviceAsk {
    DeviceAsk { matches: vec![(vec![class.into()], "numa".into())], ..first_of(&[(class, count)]) }
}

pub fn claiming(ask: DeviceAsk) -> GpuPod {
    GpuPod { asks: vec![ask], ..GpuPod::default() }
}

pub fn devices(class: &str, count: u32) -> GpuPod {
    claiming(first_of(&[(class, count)]))
}

pub fn of_model(model: &str) -> Selector {
    Selector(vec![Requirement { key: "model".into(), test: Test::In(vec![model.into()]) }])
}

pub fn in_pool(resource: Resource, model: &str) -> Resource {
    resource.in_pool(&Shared::new(of_model(model)))
}

/// It has a pool, named for the model, for each that its limits name.
pub fn queue(quota: &[(Resource, Amount)], guaranteed: &[(Resource, Amount)]) -> QueueSpec {
    let pools = ["h100", "t4"].map(|model| (Name::from(model), Shared::new(of_model(model))));
    let is_named = |pool| quota.iter().chain(guaranteed).any(|(it, _)| it.pool() == Some(pool));
    QueueSpec {
        quota: quota.to_vec(),
        guaranteed: guaranteed.to_vec(),
        pools: pools.iter().filter(|(_, pool)| is_named(pool)).cloned().collect(),
        ..QueueSpec::default()
    }
}
