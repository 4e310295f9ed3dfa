//! What each queue is billed for, with the queues below it.
//!
//! Invariant: [`bill`] alone says what a charge costs. A queue pays for a shared ResourceClaim once, however many
//! pods under it name the claim.

use rustc_hash::{FxHashMap, FxHashSet};

use super::charge::Charge;
use super::hold::{HoldScope, Purpose};
use crate::model::{Aliases, Amount, Bill, Meter, Name, ObjectKey, Pick, Resources, count};

/// Two claims may have like shares of one device, so their picks alone do not tell them apart.
type SharedClaim<'a> = (Option<&'a ObjectKey>, &'a [Pick]);

/// What the charge costs by itself, and what each of its shared claims does, on a node with these pool meters.
fn bill<'a>(
    charge: &'a Charge,
    pools: &'a [Meter],
    aliases: &'a Aliases,
) -> (Bill, impl Iterator<Item = (SharedClaim<'a>, Bill)>) {
    let claims = |are_shared| charge.allotments.iter().filter(move |it| it.shared.is_some() == are_shared);
    let mut own = match charge.hold().map(|hold| &hold.scope) {
        Some(HoldScope::Quota(bill)) => bill.clone(),
        _ => Bill::of(&charge.shape.requests, pools),
    };
    if !charge.shape.devices.is_empty() {
        own.raise_to(&Bill::of(&aliases.spell_out(charge.shape.as_asked()), pools));
    }
    // The requests include the fewest devices that the pod's own claims can get, and they may have got more.
    let mut devices = Resources::default();
    claims(false).for_each(|it| devices.add(&it.allocation.by_class(), 1));
    if !devices.is_empty() {
        own.raise_to(&Bill::of(&aliases.spell_out(devices), pools));
    }
    (
        own,
        claims(true).map(move |it| {
            (
                (it.shared.as_ref(), &it.allocation.picks[..]),
                Bill::of(&aliases.spell_out(it.allocation.by_class()), pools),
            )
        }),
    )
}

/// What the charges cost together. Each comes with the pool meters of its node.
pub(super) fn bill_all<'a>(
    charges: impl Iterator<Item = (&'a Charge, &'a [Meter])>,
    aliases: &'a Aliases,
) -> Bill {
    let (mut sum, mut paid) = (Bill::default(), FxHashSet::default());
    for (own, shared) in charges.map(|(charge, pools)| bill(charge, pools, aliases)) {
        sum.add(&own, 1);
        for (claim, bill) in shared {
            let unpaid = bill.iter().filter(|(meter, _)| paid.insert((claim, (*meter).clone())));
            unpaid.for_each(|(meter, amount)| sum.add_one(meter, amount));
        }
    }
    sum
}

#[derive(Clone, Default, PartialEq)]
pub struct Accounts {
    pub parents: FxHashMap<Name, Name>,
    pub aliases: Aliases,
    pub used: FxHashMap<Name, Bill>,
    pub reserved: FxHashMap<Name, Bill>,
    /// The part of `reserved` that is for claimants.
    pub claimed: FxHashMap<Name, Bill>,
    /// How many charges under each queue have each shared claim's devices on each meter.
    sharers: FxHashMap<(Name, Option<ObjectKey>, Vec<Pick>, Meter), u32>,
}

impl Accounts {
    pub fn under(parents: FxHashMap<Name, Name>, aliases: Aliases) -> Self {
        Self { parents, aliases, ..Self::default() }
    }

    pub fn count(&mut self, charge: &Charge, pools: &[Meter], sign: Amount) {
        let Some(queue) = &charge.queue else { return };
        let totals = if charge.is_reserved() { &mut self.reserved } else { &mut self.used };
        let (own, shared) = bill(charge, pools, &self.aliases);
        let lineage = std::iter::successors(Some(queue), |queue| self.parents.get(*queue));
        lineage.clone().for_each(|queue| add_to(totals, queue, &own, sign));
        if charge.hold().is_some_and(|hold| hold.purpose == Purpose::Preemption) {
            lineage.clone().for_each(|queue| add_to(&mut self.claimed, queue, &own, sign));
        }
        for ((claim, picks), bill) in shared {
            for queue in lineage.clone() {
                let is_first_or_last = |(meter, _): &(&Meter, Amount)| {
                    let key = (queue.clone(), claim.cloned(), picks.to_vec(), (*meter).clone());
                    let was_paid = self.sharers.contains_key(&key);
                    count(&mut self.sharers, key.clone(), sign > 0);
                    was_paid != self.sharers.contains_key(&key)
                };
                let due = bill.iter().filter(is_first_or_last).map(|(meter, amount)| (meter.clone(), amount));
                add_to(totals, queue, &due.collect(), sign);
            }
        }
    }

    pub fn lineage<'a>(&'a self, queue: &'a Name) -> impl Iterator<Item = &'a Name> {
        std::iter::successors(Some(queue), |queue| self.parents.get(*queue))
    }
}

fn add_to(totals: &mut FxHashMap<Name, Bill>, queue: &Name, bill: &Bill, sign: Amount) {
    let total = match totals.get_mut(queue) {
        Some(total) => total,
        None => totals.entry(queue.clone()).or_default(),
    };
    total.add(bill, sign);
    if total.is_empty() {
        totals.remove(queue);
    }
}
