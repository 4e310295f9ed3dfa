//! What one claimant may take from each queue, as things stand before its plan takes anything.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::index::Entry;
use crate::group::{Catalog, Group};
use crate::ledger::{Charge, Ledger};
use crate::model::{Bill, GroupId, Name, Shape, Shared};
use crate::quota::guarantee::{EarlierUse, Reclaim, Usage, Use};

pub struct Claimant<'a> {
    pub group: &'a Group,
    pub bill: &'a Bill,
    /// The queues that are reclaimable, or above their guarantee.
    pub borrowers: &'a BTreeSet<Name>,
    /// What the ledger charges the claimants that are ahead of it, as if they had started.
    pub ahead: &'a BTreeMap<GroupId, Bill>,
}

/// The claimant's right to one queue's groups.
pub struct Right<'a> {
    /// The claimant is owed something by the queue.
    reclaim: Option<(Reclaim<'a>, EarlierUse)>,
    /// It may take the groups whose priority is less than this.
    below: Option<i64>,
    pub min_runtime: Duration,
    pub grace: Option<Duration>,
    /// Whether it reached pods of each shape, where their nodes do not matter.
    by_shape: RefCell<FxHashMap<Shared<Shape>, bool>>,
}

impl<'a> Right<'a> {
    pub fn to(queue: &Name, claimant: &Claimant, catalog: &'a Catalog, ledger: &Ledger) -> Self {
        let (queues, own) = (&catalog.queues, claimant.group.terms());
        let demand = claimant.group.any_demand().filter(|demand| demand.may_preempt);
        let reclaim =
            demand.and_then(|_| Reclaim::new(queues, ledger, &own.queue, Usage::new(claimant.bill), queue));
        let below = if *queue == own.queue {
            // Members beyond a minimum take nothing from their own queue.
            let preempts = demand.is_some_and(|it| it.is_for_minimum())
                && queues.get(queue).is_some_and(|it| it.preempts);
            preempts.then_some(own.priority.into())
        } else {
            let borrows = queues.lineage(queue).any(|(name, _)| claimant.borrowers.contains(name));
            (borrows && reclaim.is_some()).then_some(i64::MAX)
        };
        let used = reclaim.as_ref().map(|it| it.use_of_other_side(ledger));
        Self {
            reclaim: reclaim.zip(used),
            below,
            min_runtime: queues.lineage(queue).map(|(_, it)| it.min_runtime).max().unwrap_or_default(),
            grace: queues.caps(queue).grace,
            by_shape: RefCell::default(),
        }
    }

    /// Whether the claimant outranks such a group in its own queue, or is owed something by the group's.
    pub fn covers(&self, priority: i32) -> bool {
        self.below.is_some_and(|below| i64::from(priority) < below)
    }

    /// Whether a hold with this bill must make way.
    pub fn moves(&self, bill: &Bill, ledger: &Ledger) -> bool {
        self.reclaim.as_ref().is_some_and(|(reclaim, _)| reclaim.moves(ledger, bill))
    }

    /// Whether the claimant may take these charges of one group, at the use that the ledger now shows. The group has
    /// the `planned` use too.
    pub fn reaches(&self, charges: &[&Charge], planned: &Bill, ledger: &Ledger) -> bool {
        self.reclaim.as_ref().is_none_or(|(reclaim, _)| reaches(reclaim, ledger, (charges, planned), ledger))
    }

    /// The same for a whole group of the index, before anything was taken.
    pub fn reached(&self, entry: &Entry, ledger: &Ledger) -> bool {
        let Some((reclaim, used)) = &self.reclaim else { return true };
        let judge = || {
            let charges = Vec::from_iter(entry.pods.iter().map(|id| ledger.get(*id)));
            reaches(reclaim, used, (&charges, Bill::NONE), ledger)
        };
        // The verdict rests on which meters the pods are billed to, and not on how much.
        match entry
            .stake
            .only_shape()
            .filter(|_| !entry.has_devices && ledger.nodes().pool_meters().is_empty())
        {
            Some(shape) => {
                let known = self.by_shape.borrow().get(shape).copied();
                known.unwrap_or_else(|| *self.by_shape.borrow_mut().entry(shape.clone()).or_insert(judge()))
            }
            None => judge(),
        }
    }
}

fn reaches(
    reclaim: &Reclaim,
    used: &impl Use,
    (charges, planned): (&[&Charge], &Bill),
    ledger: &Ledger,
) -> bool {
    let each = charges.iter().map(|charge| ledger.bill([*charge]));
    reclaim.reaches(used, each, || ledger.bill(charges.iter().copied()), planned)
}
