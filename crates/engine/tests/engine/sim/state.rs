//! What the API server holds, in terms of the simulation's own.

use std::collections::BTreeMap;

use muster_engine::{Access, Cause, Layout, OnMaxWait, Relations, RunRecord, Shared, Stamp, Uid};

#[derive(Default)]
pub struct State {
    /// In milliseconds.
    pub now: i64,
    pub nodes: BTreeMap<String, SimNode>,
    pub queues: BTreeMap<String, SimQueue>,
    pub groups: BTreeMap<String, SimSpec>,
    /// The PodGroups' statuses, which only the engine reads.
    pub records: BTreeMap<String, RunRecord>,
    pub claims: BTreeMap<String, SimClaim>,
    /// How many pods of each group a PodDisruptionBudget lets go.
    pub budgets: BTreeMap<String, u32>,
    pub pods: BTreeMap<u128, SimPod>,
    pub pods_made: u128,
}

impl State {
    /// The queue, then those of its ancestors that exist.
    pub fn lineage<'a>(&'a self, queue: &'a str) -> impl Iterator<Item = (&'a str, &'a SimQueue)> {
        let named = |name: &'a str| Some((name, self.queues.get(name)?));
        std::iter::successors(named(queue), move |(_, queue)| named(queue.parent?)).take(8)
    }

    pub fn members<'a>(&'a self, group: &'a str) -> impl Iterator<Item = (u128, &'a SimPod)> + Clone {
        self.pods.iter().filter(move |(_, pod)| pod.group == group).map(|(uid, pod)| (*uid, pod))
    }
}

#[derive(Clone, Debug, Default)]
pub struct SimNode {
    pub gpus: i64,
    pub cpus: i64,
    pub max_pods: i64,
    pub zone: u8,
    pub rack: Option<u8>,
    pub tainted: bool,
    /// It has a `PreferNoSchedule` taint.
    pub disliked: bool,
    pub cordoned: bool,
}

impl SimNode {
    pub fn with_gpus(gpus: i64) -> Self {
        Self { gpus, cpus: 1000, max_pods: 110, ..Self::default() }
    }
}

/// Of a class that waits for its first consumer.
#[derive(Clone, Debug)]
pub struct SimClaim {
    pub access: Access,
    pub version: u32,
    pub selected_node: Option<String>,
    /// Where its volume is, once it has one.
    pub zone: Option<u8>,
}

#[derive(Clone, Debug, Default)]
pub struct SimQueue {
    pub gpus: Option<i64>,
    pub guaranteed: Option<i64>,
    pub parent: Option<&'static str>,
    pub weight: u32,
    pub preempts: bool,
    /// In seconds.
    pub min_runtime: u64,
    pub paused: bool,
    pub closed: bool,
}

impl SimQueue {
    pub fn of(gpus: i64) -> Option<Self> {
        Some(Self { gpus: Some(gpus), ..Self::default() })
    }
}

#[derive(Clone, Debug, Default)]
pub struct SimSpec {
    pub min: u32,
    /// Empty for `default`.
    pub queue: String,
    pub roles: Vec<(&'static str, u32)>,
    /// The GPUs and CPUs of each pod of the role "late", and the seconds that its room is held.
    pub late: (i64, i64, u64),
    pub protected: bool,
    pub min_gpus: i64,
    pub layout: Layout,
    // All in seconds.
    pub max_runtime: Option<u64>,
    pub max_wait: Option<u64>,
    pub on_max_wait: OnMaxWait,
    pub hold: u64,
    pub requeue_after: Option<u64>,
}

impl SimSpec {
    pub fn of(min: u32) -> Self {
        Self { min, hold: 120, ..Self::default() }
    }

    pub fn late_members(&self) -> u32 {
        self.roles.iter().filter(|(role, _)| *role == "late").map(|(_, min)| min).sum()
    }

    pub fn queue(&self) -> &str {
        if self.queue.is_empty() { "default" } else { &self.queue }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Life {
    #[default]
    Pending,
    Ready,
    Succeeded,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refused {
    Always,
    UnlessDryRun,
}

#[derive(Clone, Debug, Default)]
pub struct SimPod {
    /// Empty for another scheduler's pod.
    pub group: String,
    pub role: &'static str,
    /// Which incarnation of the group's Job made it.
    pub job: Option<u32>,
    pub gpus: i64,
    pub cpus: i64,
    pub zone: Option<u8>,
    pub likes_zone: Option<u8>,
    pub relations: Relations,
    pub claim: Option<String>,
    pub tolerant: bool,
    pub priority: i32,
    pub never_preempts: bool,
    pub gated: bool,
    pub refused: Option<Refused>,
    pub created: i64,
    pub node: Option<String>,
    pub life: Life,
    pub rejected: bool,
    pub terminating: bool,
    pub gone_by: Option<i64>,
    pub stamp: Option<(Shared<Stamp>, Uid)>,
    pub doomed: Option<Cause>,
}

impl SimPod {
    pub fn takes_room(&self) -> bool {
        self.node.is_some() && matches!(self.life, Life::Pending | Life::Ready)
    }

    pub fn is_live(&self) -> bool {
        self.takes_room() && !self.terminating
    }

    pub fn is_waiting(&self) -> bool {
        self.node.is_none() && !self.terminating && !self.gated
    }
}
