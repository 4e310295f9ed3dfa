//! Borrowers whose reserved nodes keep going to owed work.
//!
//! Such a group may wait for as long as that work comes. So it looks for nodes that no guarantee names, and the groups
//! behind it must not wait for it to start.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::found::Found;
use crate::group::Catalog;
use crate::ledger::{Ledger, NodeId};
use crate::model::{GroupId, Pool, Uid};

#[derive(Clone, Default)]
pub struct Setbacks(FxHashMap<GroupId, Setback>);

#[derive(Clone, Default)]
struct Setback {
    /// The pods that the group was waiting for when owed work took its room.
    awaited: Vec<Uid>,
    /// The guaranteed pools in which it has kept losing room.
    shunned: Vec<Pool>,
}

impl Setbacks {
    /// Owed work takes nodes, in these guaranteed pools, that were reserved as `lost`. Returns whether the group should
    /// let others go: that has gone on for as long as the pods ran that it waited for, and leaving pools has not helped.
    pub fn note(&mut self, group: &GroupId, lost: &Found, pools: &[&Pool], catalog: &Catalog) -> bool {
        let Setback { awaited, shunned } = self.0.entry(group.clone()).or_default();
        if awaited.is_empty() {
            awaited.extend(lost.awaited_pods());
            return false;
        }
        if awaited.iter().any(|pod| catalog.pods.get(pod).is_some_and(|it| it.charge.is_some())) {
            return false;
        }
        awaited.clear();
        let new = Vec::from_iter(pools.iter().copied().filter(|pool| !shunned.contains(pool)).cloned());
        shunned.extend(new.iter().cloned());
        new.is_empty()
    }

    /// The nodes that the group reserves only if no others will do. `None` if there are none.
    pub fn shunned_nodes(&self, group: &GroupId, ledger: &Ledger) -> Option<FixedBitSet> {
        let pools = self.0.get(group).map(|it| &it.shunned).filter(|pools| !pools.is_empty())?;
        let shunned = ledger.nodes().ids().filter(|id| pools.iter().any(|pool| is_in(pool, *id, ledger)));
        Some(shunned.map(|id| id.0).collect())
    }

    pub fn forget(&mut self, group: &GroupId) {
        self.0.remove(group);
    }
}

/// The pools that have one of the nodes, and in which some queue is owed something.
pub fn guaranteed_pools<'a>(nodes: &FixedBitSet, catalog: &'a Catalog, ledger: &Ledger) -> Vec<&'a Pool> {
    if nodes.is_clear() {
        return Vec::new();
    }
    let owed = catalog.queues.specs.values().flat_map(|spec| &spec.guaranteed).filter(|(_, owed)| *owed > 0);
    let mut pools = Vec::new();
    for pool in owed.filter_map(|(meter, _)| meter.pool.as_ref()) {
        if !pools.contains(&pool) && nodes.ones().any(|id| is_in(pool, NodeId(id), ledger)) {
            pools.push(pool);
        }
    }
    pools
}

fn is_in(pool: &Pool, node: NodeId, ledger: &Ledger) -> bool {
    ledger.nodes().check(node).is_some_and(|node| pool.matches(&node.labels))
}
