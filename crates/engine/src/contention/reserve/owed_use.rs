//! What queues use within their guarantees, beside which a borrower has to fit.
//!
//! Owed work goes before any borrower, and takes what is reserved for one. So a borrower that does not fit beside it could
//! keep room idle for as long as such work comes.

use std::collections::{BTreeMap, BTreeSet};

use super::contenders::{Class, Contenders};
use crate::admission::added_bill;
use crate::group::{Catalog, Groups};
use crate::ledger::Ledger;
use crate::model::{Amount, Bill, Meter, Name, QueueSpec, Rank, Resource, limit_on};
use crate::quota::guarantee;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prospect {
    Fits,
    /// It fits once some owed work has ended. It reserves, but its seniority does not count.
    AfterOwedWork,
    /// Other queues have owed work waiting to take the place of that which ends. It reserves nothing.
    ShutOut,
}

/// Each resource's sums are worked out when they are first needed.
pub struct OwedUse<'a> {
    contenders: &'a Contenders,
    groups: &'a Groups,
    catalog: &'a Catalog,
    sums: BTreeMap<Resource, Sums<'a>>,
}

#[derive(Default)]
struct Sums<'a> {
    all: Amount,
    /// The part whose place some waiting group would take.
    replaced: Amount,
    /// What of that is waited for by this queue alone.
    replaced_by: BTreeMap<&'a Name, Amount>,
}

impl<'a> OwedUse<'a> {
    pub fn new(contenders: &'a Contenders, groups: &'a Groups, catalog: &'a Catalog) -> Self {
        Self { contenders, groups, catalog, sums: BTreeMap::new() }
    }

    /// The `bill` is what the group would add, and `found` that of the group's last reservation. Only nodes tell what a claim for all their devices costs.
    pub fn prospect_of(
        &mut self,
        class: &Class,
        (bill, found): (&Bill, Option<&Bill>),
        ledger: &Ledger,
    ) -> Prospect {
        let (queues, Class { queue, resource, .. }) = (&self.catalog.queues, class);
        if !queues.owed_resources().contains(resource) {
            return Prospect::Fits;
        }
        let meter = Meter::overall(resource);
        let left = ledger.nodes().allocatable().get(resource)
            - bill.get(&meter).max(found.map_or(0, |it| it.get(&meter)));
        // The sums go through all queues, and are of no use if the group would fit beside every guarantee.
        if left >= queues.most_owed(resource) || guarantee::covers(queues, ledger, queue, || bill.clone()) {
            return Prospect::Fits;
        }
        if !self.sums.contains_key(resource) {
            self.sums.insert(resource.clone(), self.sum(resource, ledger));
        }
        let Sums { all, replaced, replaced_by } = &self.sums[resource];
        // The groups of its own queue stay behind it.
        let by_others = replaced - replaced_by.get(queue).unwrap_or(&0);
        match (*all <= left, by_others <= left.max(0)) {
            (true, _) => Prospect::Fits,
            (false, true) => Prospect::AfterOwedWork,
            (false, false) => Prospect::ShutOut,
        }
    }

    /// A queue's use counts toward the highest guarantee above it.
    fn sum(&self, resource: &Resource, ledger: &Ledger) -> Sums<'a> {
        let (queues, meter) = (&self.catalog.queues, Meter::overall(resource));
        let mut tops = BTreeMap::<&Name, (Amount, BTreeSet<&Name>)>::new();
        // A queue that uses none and has no parent adds nothing.
        let may_count =
            |(queue, spec): &(&Name, &QueueSpec)| spec.parent.is_some() || ledger.used(queue).get(&meter) > 0;
        queues.specs.iter().filter(may_count).for_each(|(queue, _)| {
            let levels = queues
                .lineage(queue)
                .filter_map(|(name, it)| Some((name, limit_on(&it.guaranteed, &meter)?)));
            let Some((top, owed)) = levels.filter(|(_, owed)| *owed > 0).last() else { return };
            let would_be_owed = |(class, rank): (&Class, &Rank)| {
                class.resource == *resource
                    && self
                        .groups
                        .get(&rank.group)
                        .is_some_and(|it| added_bill(it, ledger).get(&meter) <= owed)
            };
            let (_, waiting) =
                tops.entry(top).or_insert((ledger.used(top).get(&meter).min(owed), BTreeSet::new()));
            waiting.extend(self.contenders.firsts_of(queue).any(would_be_owed).then_some(queue));
        });
        let mut sums = Sums::default();
        for (used, waiting) in tops.into_values() {
            sums.all += used;
            sums.replaced += if waiting.is_empty() { 0 } else { used };
            if let (Some(queue), 1) = (waiting.first(), waiting.len()) {
                sums.replaced_by.insert(queue, used);
            }
        }
        sums
    }
}
