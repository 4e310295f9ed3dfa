//! Finds the nodes that have enough of a resource free, without looking at each.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;

use crate::model::{Amount, Resource};

/// For each resource and level, the set of nodes that have at least that much free.
///
/// A query is a few word-wise ANDs, so it barely slows as the cluster grows.
#[derive(Clone, Default)]
pub struct RoomIndex {
    /// Entry `l` holds the nodes whose level is above `l`.
    above: BTreeMap<Resource, Vec<FixedBitSet>>,
}

/// Exact up to 16, which covers GPU counts; then four levels to each doubling.
fn level(amount: Amount) -> usize {
    if amount <= 16 {
        return amount.max(0) as usize;
    }
    let doublings = amount.ilog2() as usize;
    let quarter = (amount >> (doublings - 2)) as usize - 4;
    17 + (doublings - 4) * 4 + quarter
}

impl RoomIndex {
    pub fn update(&mut self, node: usize, resource: &Resource, before: Amount, after: Amount) {
        let (before, after) = (level(before), level(after));
        if before == after {
            return;
        }
        let sets = self.above.entry(resource.clone()).or_default();
        if sets.len() < after {
            sets.resize_with(after, FixedBitSet::new);
        }
        for set in &mut sets[before.min(after)..before.max(after)] {
            set.grow(node + 1);
            set.set(node, after > before);
        }
    }

    /// Drops nodes that lack `amount`. Some that lack it by less than a level remain.
    pub fn keep_with(&self, nodes: &mut FixedBitSet, resource: &Resource, amount: Amount) {
        match self.sets(resource).get(level(amount).saturating_sub(1)) {
            Some(set) => nodes.intersect_with(set),
            None => nodes.clear(),
        }
    }

    /// Visits `nodes`, which all have about `amount` or more, from the least free to the most,
    /// until `visit` returns false.
    pub fn tightest_first(
        &self,
        mut nodes: FixedBitSet,
        resource: &Resource,
        amount: Amount,
        mut visit: impl FnMut(usize) -> bool,
    ) {
        for roomier in self.sets(resource).iter().skip(level(amount)) {
            if nodes.is_clear() {
                return;
            }
            let mut tier = nodes.clone();
            tier.difference_with(roomier);
            if !tier.ones().all(&mut visit) {
                return;
            }
            nodes.intersect_with(roomier);
        }
        let _ = nodes.ones().all(visit);
    }

    fn sets(&self, resource: &Resource) -> &[FixedBitSet] {
        self.above.get(resource).map_or(&[], Vec::as_slice)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_never_fall_as_amounts_rise() {
        let amounts = (-2..5000).chain((13..100).map(|power| 1 << power));
        assert!(amounts.map(level).is_sorted());
    }
}
