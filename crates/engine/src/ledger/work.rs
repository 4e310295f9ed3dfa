//! Counts the work of deciding, and cuts off a search that has spent its limit. A unit is about one look at a node.
//!
//! Invariant: a search that is cut off finds no more room until it ends, so whatever it does find is sound. Only
//! its failure proves nothing.

use std::cell::Cell;

use crate::model::Effort;

const EFFORTS: [Effort; 4] = [Effort::Nodes, Effort::Members, Effort::Terms, Effort::Devices];

#[derive(Clone, Default)]
pub struct Work {
    total: Cell<u64>,
    /// The totals at which the search under way began, and at which it is cut off.
    search: Cell<Option<(u64, u64)>>,
    /// What that search has spent on each effort.
    by_effort: [Cell<u64>; EFFORTS.len()],
    is_cut_off: Cell<bool>,
}

impl Work {
    pub fn total(&self) -> u64 {
        self.total.get()
    }

    pub fn spend(&self, effort: Effort, units: usize) {
        self.total.update(|total| total + units as u64);
        self.by_effort[effort as usize].update(|spent| spent + units as u64);
    }

    /// Searches do not nest.
    pub fn begin_search(&self, limit: u64) {
        debug_assert!(self.search.get().is_none());
        self.search.set(Some((self.total(), self.total() + limit)));
        self.by_effort.iter().for_each(|spent| spent.set(0));
    }

    /// If the search was cut off, returns what most of its work went on.
    pub fn end_search(&self) -> Option<Effort> {
        self.search.set(None);
        let most = EFFORTS.into_iter().max_by_key(|effort| self.by_effort[*effort as usize].get());
        if self.is_cut_off.take() { most } else { None }
    }

    /// Whether the search has spent its limit. Ask only where a yes makes it give up.
    pub fn is_spent(&self) -> bool {
        !self.affords(Effort::Nodes, 0)
    }

    /// Whether the search may go on to spend so much more. If not, it is cut off as if it had.
    pub fn affords(&self, effort: Effort, units: usize) -> bool {
        if !self.is_cut_off.get()
            && self.search.get().is_some_and(|(_, end)| self.total() + units as u64 > end)
        {
            self.by_effort[effort as usize].update(|spent| spent + units as u64);
            self.is_cut_off.set(true);
        }
        !self.is_cut_off.get()
    }

    /// Work that may be left undone stops at half the limit, so that it is never why a search is cut off.
    pub fn is_half_spent(&self) -> bool {
        self.search.get().is_some_and(|(start, end)| self.total() > start.midpoint(end))
    }
}
