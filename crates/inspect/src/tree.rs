//! The queues in the order of their tree, each with a bar for what it uses.

use std::collections::{BTreeMap, BTreeSet};

use muster_api::reasons;
use muster_engine::{Amount, Meter, Name, QueueSpec, QueueState, Resource, limit_on};
use muster_translate::readable;

use crate::picture::Picture;

pub struct Branch<'a> {
    pub name: &'a Name,
    /// The lines that join it to its parent.
    pub stem: String,
    pub state: &'static str,
    pub waiting: i32,
    pub running: i32,
    pub bars: Vec<Bar>,
    /// Why its spec is invalid, or probably not what was meant.
    pub faults: Vec<&'a str>,
}

pub struct Bar {
    pub label: String,
    resource: Resource,
    used: Amount,
    quota: Option<Amount>,
    guaranteed: Option<Amount>,
    borrowed: Amount,
    /// The most that it could use: its quota, an ancestor's, or what the nodes have. `None` if that is not known.
    ceiling: Option<Amount>,
}

impl Bar {
    /// Of `width`, the part that is the queue's own and the part that is borrowed. Any use at all shows.
    pub fn parts(&self, width: u32) -> Option<[u32; 2]> {
        let whole = self.used.max(self.ceiling?).max(1);
        let scaled = |amount: Amount| ((amount * Amount::from(width) + whole - 1) / whole) as u32;
        let borrowed = scaled(self.borrowed);
        Some([scaled(self.used) - borrowed, borrowed])
    }

    /// Used, quota, guaranteed and borrowed; `-` for each that does not apply.
    pub fn figures(&self) -> [String; 4] {
        let borrowed = Some(self.borrowed).filter(|amount| *amount > 0);
        [Some(self.used), self.quota, self.guaranteed, borrowed]
            .map(|it| it.map_or_else(|| "-".into(), |it| readable(&self.resource, it)))
    }
}

/// With `every_resource`, also those that are neither limited nor devices.
pub fn branches(picture: &Picture, every_resource: bool) -> Vec<Branch<'_>> {
    let mut children = BTreeMap::<_, Vec<_>>::new();
    for (name, spec) in &picture.objects.queues {
        // One whose parents are missing or form a ring stands alone.
        let has_root = picture.lineage(name).last().is_some_and(|(_, top)| top.parent.is_none());
        children.entry(spec.parent.as_ref().filter(|_| has_root)).or_default().push((name, spec));
    }
    let roots = children.remove(&None).unwrap_or_default();
    let mut to_visit: Vec<_> =
        roots.into_iter().rev().map(|queue| (queue, String::new(), String::new())).collect();
    let (mut branches, counts) = (Vec::new(), counts(picture));
    while let Some(((name, spec), stem, indent)) = to_visit.pop() {
        let is_parent = children.contains_key(&Some(name));
        for (from_last, child) in children.remove(&Some(name)).into_iter().flatten().rev().enumerate() {
            let (joint, below) = if from_last == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            to_visit.push((child, format!("{indent}{joint}"), format!("{indent}{below}")));
        }
        let status = picture.queue_statuses.get(name);
        let state =
            picture.lineage(name).map(|(name, spec)| state_of(picture, name, spec)).find(|it| *it != "Open");
        let lacks_quota = || {
            picture
                .lineage(name)
                .any(|(_, it)| limit_on(&it.quota, &Meter::overall(&Resource::Pods)) == Some(0))
        };
        let state = state.unwrap_or_else(|| match (is_parent, lacks_quota()) {
            (true, _) => "Parent",
            (false, true) => "NoQuota",
            (false, false) => "Open",
        });
        let conditions = status.into_iter().flat_map(|status| &status.conditions);
        let faults =
            conditions.filter(|it| it.type_ == reasons::WARNING || it.reason == reasons::INVALID_SPEC);
        let (waiting, running) = counts.get(name).copied().unwrap_or_default();
        branches.push(Branch {
            name,
            stem,
            state,
            waiting,
            running,
            bars: bars(picture, name, spec, every_resource),
            faults: faults.map(|it| it.message.as_str()).collect(),
        });
    }
    branches
}

/// How many groups wait and run in each queue and below it.
fn counts(picture: &Picture) -> BTreeMap<&Name, (i32, i32)> {
    let mut counts = BTreeMap::<_, (i32, i32)>::new();
    for (name, status) in &picture.queue_statuses {
        for above in BTreeSet::from_iter(picture.lineage(name).map(|(name, _)| name)) {
            let (waiting, running) = counts.entry(above).or_default();
            (*waiting, *running) =
                (waiting.saturating_add(status.waiting), running.saturating_add(status.running));
        }
    }
    counts
}

/// The queue's own state, whatever its ancestors' are.
fn state_of(picture: &Picture, name: &str, spec: &QueueSpec) -> &'static str {
    let mut conditions = picture.queue_statuses.get(name).into_iter().flat_map(|status| &status.conditions);
    match spec.state {
        QueueState::Open if !conditions.any(|it| it.reason == reasons::INVALID_SPEC) => "Open",
        QueueState::Paused => "Paused",
        QueueState::Closed(_) => "Closed",
        _ => "Invalid",
    }
}

fn bars(picture: &Picture, name: &str, spec: &QueueSpec, every_resource: bool) -> Vec<Bar> {
    let (used, borrowed) = (picture.used(name), picture.borrowed(name));
    let is_shown = |meter: &&Meter| {
        every_resource || (meter.pool.is_none() && matches!(meter.resource, Resource::Extended(_)))
    };
    let in_use = used.iter().map(|(meter, _)| meter).filter(is_shown);
    let meters =
        BTreeSet::from_iter(spec.quota.iter().chain(&spec.guaranteed).map(|(meter, _)| meter).chain(in_use));
    let bar = |meter @ Meter { pool, resource }: &Meter| {
        let pool = spec.pools.iter().find(|(_, nodes)| Some(nodes) == pool.as_ref());
        Bar {
            label: pool
                .map_or_else(|| resource.name().into(), |(pool, _)| format!("{} in {pool}", resource.name())),
            resource: resource.clone(),
            used: used.get(meter),
            quota: limit_on(&spec.quota, meter),
            guaranteed: limit_on(&spec.guaranteed, meter),
            borrowed: borrowed.get(meter).min(used.get(meter)),
            ceiling: picture
                .lineage(name)
                .find_map(|(_, it)| limit_on(&it.quota, meter))
                .or_else(|| of_nodes(picture, meter)),
        }
    };
    meters.into_iter().map(bar).collect()
}

fn of_nodes(picture: &Picture, Meter { pool, resource }: &Meter) -> Option<Amount> {
    let nodes =
        picture.objects.nodes.values().filter(|node| pool.as_ref().is_none_or(|it| it.matches(&node.labels)));
    Some(nodes.map(|node| node.allocatable.get(resource)).sum()).filter(|total| *total > 0)
}
