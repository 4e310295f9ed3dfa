//! The room that a search has found for a blocked group, node by node, and what must go first.

use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::waiting::{Wait, Waiting};
use crate::contention::earmark::Earmark;
use crate::ledger::{Charge, Ledger, NodeId};
use crate::model::{Amount, Resource, Resources, Uid};

pub const MAX_RUNNERS_UP: usize = 64;

#[derive(Clone, Default)]
pub struct Found {
    /// Its slots are in the order of their nodes.
    pub earmark: Earmark,
    /// In the order of their nodes. One without slots has only pods that are in the way from afar.
    plots: Vec<Arc<Plot>>,
    /// Those of the slots.
    pub nodes: FixedBitSet,
    /// The best of the nodes that were priced and not chosen, each with the wait for its first pod. The shortest is first.
    pub runners_up: Vec<(Wait, NodeId)>,
}

/// What a reservation waits for on one node.
#[derive(Default)]
pub struct Plot {
    pub node: Option<NodeId>,
    /// How many of the slots are on the node.
    pub slots: usize,
    /// For all the charges that must go. `None` if there are none.
    pub wait: Option<Wait>,
    pods: Vec<Uid>,
    /// Some of those pods are going, so the wait changes with time alone.
    pub has_leavers: bool,
    /// What they take besides the group's main resource.
    pub coming: Resources,
    /// The node's free room, without the group's holds.
    pub free: Resources,
}

impl Found {
    /// For a group that waits only for quota.
    pub fn of_quota(earmark: Earmark) -> Arc<Self> {
        Arc::new(Self { earmark, ..Self::default() })
    }

    /// The awaited charges are in the ledger, and the group's holds on these nodes are not.
    pub fn new(mut earmark: Earmark, waiting: Waiting, ledger: &Ledger) -> Self {
        earmark.slots.sort_by_key(|slot| slot.node);
        let mut plots = BTreeMap::<_, Plot>::new();
        earmark.slots.iter().for_each(|slot| plots.entry(slot.node).or_default().slots += 1);
        for (charge, wait) in &waiting.awaited {
            let plot = plots.entry(charge.node).or_default();
            plot.wait = Some(plot.wait.unwrap_or_default() + *wait);
            plot.pods.extend(charge.occupant.pod);
            plot.has_leavers |= charge.occupant.gone_by.is_some();
            plot.coming.add(&charge.shape.requests, 1);
        }
        let complete = |(node, mut plot): (Option<NodeId>, Plot)| {
            plot.coming.set(waiting.resource, 0);
            let free = node.map(|node| ledger.nodes().get(node).free.clone()).unwrap_or_default();
            Arc::new(Plot { node, free, ..plot })
        };
        let found = Self::of_plots(earmark, plots.into_iter().map(complete).collect());
        let mut listed = found.nodes.clone();
        let others = waiting.prices.into_iter().filter(|(_, node)| {
            listed.grow(node.0 + 1);
            !listed.put(node.0)
        });
        Self { runners_up: others.take(MAX_RUNNERS_UP).collect(), ..found }
    }

    /// For a search that has left out nodes which may be better than its runners-up.
    pub fn without_runners_up(self) -> Self {
        Self { runners_up: Vec::new(), ..self }
    }

    fn of_plots(earmark: Earmark, plots: Vec<Arc<Plot>>) -> Self {
        let mut found = Self { nodes: earmark.node_set(), earmark, plots, runners_up: Vec::new() };
        let all = found.plots.iter().filter_map(|plot| plot.wait).reduce(|sum, wait| sum + wait);
        found.earmark.start = all.and_then(Wait::end).filter(|_| found.earmark.anywhere.is_empty());
        found
    }

    /// The same, with what a search of these nodes has found in place of what it had there. The part must bill the same.
    pub fn with_part(&self, searched: &FixedBitSet, part: Self) -> Self {
        let stays = |node: Option<NodeId>| node.is_none_or(|node| !searched.contains(node.0));
        let Earmark { slots, anywhere, bill, .. } = &self.earmark;
        let mut slots =
            Vec::from_iter(slots.iter().filter(|it| stays(it.node)).cloned().chain(part.earmark.slots));
        let mut plots =
            Vec::from_iter(self.plots.iter().filter(|it| stays(it.node)).cloned().chain(part.plots));
        slots.sort_by_key(|slot| slot.node);
        plots.sort_by_key(|plot| plot.node);
        let earmark = Earmark { slots, anywhere: anywhere.clone(), bill: bill.clone(), ..Earmark::default() };
        Self { runners_up: part.runners_up, ..Self::of_plots(earmark, plots) }
    }

    /// Each plot, with its slots.
    pub fn plots(&self) -> impl Iterator<Item = (&Plot, &[Charge])> {
        self.plots
            .iter()
            .scan(&self.earmark.slots[..], |rest, plot| Some((&**plot, rest.split_off(..plot.slots)?)))
    }

    pub fn awaited_pods(&self) -> impl Iterator<Item = Uid> {
        self.plots.iter().flat_map(|plot| &plot.pods).copied()
    }

    pub fn is_all_idle(&self) -> bool {
        self.plots.iter().all(|plot| plot.wait.is_none())
    }

    /// The longest wait for any one node's room.
    pub fn longest(&self) -> Wait {
        self.plots.iter().filter_map(|plot| plot.wait).max().unwrap_or_default()
    }

    /// The nodes that it waits for longest, but for the `others`: enough of them to have so many slots.
    pub fn longest_waits(&self, mut slots: usize, others: &FixedBitSet) -> Vec<NodeId> {
        let waits =
            self.plots.iter().filter(|_| slots > 0).filter_map(|it| Some((it.wait?, it.node?, it.slots)));
        let mut waits = BinaryHeap::from_iter(waits.filter(|(_, node, _)| !others.contains(node.0)));
        let next = || {
            let (_, node, own) = waits.pop().filter(|_| slots > 0)?;
            slots = slots.saturating_sub(own);
            Some(node)
        };
        std::iter::from_fn(next).collect()
    }

    pub fn keeps_the_promise_of(&self, old: &Self) -> bool {
        old.earmark.start.is_none_or(|promised| self.earmark.start.is_some_and(|start| start <= promised))
    }

    /// Whether some of the resource is idle for the group, and not all. Its holds are in the ledger only on the `held` nodes.
    pub fn is_partly_idle(&self, resource: &Resource, held: &FixedBitSet, ledger: &Ledger) -> bool {
        let (mut needed, mut idle) = (0, 0);
        for (plot, slots, node) in self.plots().filter_map(|(plot, slots)| Some((plot, slots, plot.node?))) {
            let there: Amount = slots.iter().map(|slot| slot.shape.requests.get(resource)).sum();
            let free = if held.contains(node.0) {
                plot.free.get(resource)
            } else {
                ledger.nodes().free(node, resource)
            };
            (needed, idle) = (needed + there, idle + free.clamp(0, there));
        }
        (1..needed).contains(&idle)
    }
}
