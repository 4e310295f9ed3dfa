//! What each queue is billed for, with the queues below it: in all, and for each user.
//!
//! Invariant: [`bill`] alone says what a charge costs. An account pays for a shared ResourceClaim once, however many
//! pods under it name the claim.

use rustc_hash::{FxHashMap, FxHashSet};

use super::charge::{Charge, ChargeState};
use super::hold::{Hold, HoldScope, Purpose};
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
    let shape = charge.hold().and_then(Hold::lent_shape).unwrap_or(&charge.shape);
    let mut own = match charge.hold().map(|hold| &hold.scope) {
        Some(HoldScope::Quota(bill) | HoldScope::UserQuota(bill)) => bill.clone(),
        _ => Bill::of(&shape.requests, pools),
    };
    if !shape.devices.is_empty() {
        own.raise_to(&Bill::of(&aliases.spell_out(shape.as_asked()), pools));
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

/// One of the sums that an account keeps.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Total {
    /// Pods, and the holds of running groups.
    Used,
    /// The holds of waiting groups.
    Reserved,
    /// The part of those that is for claimants. Only a queue's own account has it.
    Claimed,
    /// The part of the use that is pods on their nodes, without those of the queues below.
    Bound,
}

type Account = [Bill; 4];

#[derive(Clone, Default, PartialEq)]
struct QueueAccounts {
    own: Account,
    users: FxHashMap<Name, Account>,
}

/// An account by its queue and user, one of its totals, and a shared claim's devices on one meter.
type Sharing = (Name, Option<Name>, Total, Option<ObjectKey>, Vec<Pick>, Meter);

/// No account is left empty.
#[derive(Clone, Default, PartialEq)]
pub struct Accounts {
    pub parents: FxHashMap<Name, Name>,
    pub aliases: Aliases,
    by_queue: FxHashMap<Name, QueueAccounts>,
    /// How many charges have each.
    sharers: FxHashMap<Sharing, u32>,
}

impl Accounts {
    pub fn under(parents: FxHashMap<Name, Name>, aliases: Aliases) -> Self {
        Self { parents, aliases, ..Self::default() }
    }

    /// Without a user, it is the total of the queue's own account.
    pub fn total(&self, queue: &str, user: Option<&str>, total: Total) -> &Bill {
        let account =
            self.by_queue.get(queue).and_then(|all| user.map_or(Some(&all.own), |it| all.users.get(it)));
        account.map_or(Bill::NONE, |account| &account[total as usize])
    }

    /// The queues that have any charge, in no order.
    pub fn queues(&self) -> impl Iterator<Item = &Name> {
        self.by_queue.keys()
    }

    /// The users who have any charge under the queue, in no order.
    pub fn users(&self, queue: &str) -> impl ExactSizeIterator<Item = &Name> + use<'_> {
        self.by_queue.get(queue).map(|all| all.users.keys()).unwrap_or_default()
    }

    pub fn count(&mut self, charge: &Charge, pools: &[Meter], sign: Amount) {
        let (of_queue, of_user): (&[Total], &[Total]) = match (&charge.state, charge.hold()) {
            (ChargeState::Bound, _) => (&[Total::Used, Total::Bound], &[Total::Used, Total::Bound]),
            (_, Some(hold)) if hold.purpose == Purpose::Preemption => {
                (&[Total::Reserved, Total::Claimed], &[Total::Reserved])
            }
            (_, Some(hold)) if matches!(hold.scope, HoldScope::UserQuota(_)) => (&[], &[Total::Reserved]),
            _ if charge.is_reserved() => (&[Total::Reserved], &[Total::Reserved]),
            _ => (&[Total::Used], &[Total::Used]),
        };
        self.count_in(of_queue, of_user, charge, pools, sign);
    }

    /// The charge's pod has been bound, and is billed as it was when it was assumed.
    pub fn count_binding(&mut self, charge: &Charge, pools: &[Meter]) {
        self.count_in(&[Total::Bound], &[Total::Bound], charge, pools, 1);
    }

    fn count_in(
        &mut self,
        of_queue: &[Total],
        of_user: &[Total],
        charge: &Charge,
        pools: &[Meter],
        sign: Amount,
    ) {
        let Self { parents, aliases, by_queue, sharers } = self;
        let Some(queue) = &charge.queue else { return };
        let (own, shared) = bill(charge, pools, aliases);
        let shared = Vec::from_iter(shared);
        for (level, queue) in std::iter::successors(Some(queue), |queue| parents.get(*queue)).enumerate() {
            let mut add = |account: &mut Account, user: Option<&Name>, total: Total| {
                if level > 0 && total == Total::Bound {
                    return;
                }
                account[total as usize].add(&own, sign);
                for ((claim, picks), bill) in &shared {
                    for (meter, amount) in bill.iter() {
                        let key = (
                            queue.clone(),
                            user.cloned(),
                            total,
                            claim.cloned(),
                            picks.to_vec(),
                            meter.clone(),
                        );
                        let was_paid = sharers.contains_key(&key);
                        count(sharers, key.clone(), sign > 0);
                        if was_paid != sharers.contains_key(&key) {
                            account[total as usize].add_one(meter, amount * sign);
                        }
                    }
                }
            };
            edit(by_queue, queue, |all| {
                of_queue.iter().for_each(|total| add(&mut all.own, None, *total));
                edit(&mut all.users, &charge.user, |account| {
                    of_user.iter().for_each(|total| add(account, Some(&charge.user), *total))
                });
            });
        }
    }

    pub fn lineage<'a>(&'a self, queue: &'a Name) -> impl Iterator<Item = &'a Name> {
        std::iter::successors(Some(queue), |queue| self.parents.get(*queue))
    }
}

/// Makes the entry if there is none, and removes one that the change leaves empty.
fn edit<V: Default + PartialEq>(map: &mut FxHashMap<Name, V>, key: &Name, change: impl FnOnce(&mut V)) {
    let value = match map.get_mut(key) {
        Some(value) => value,
        None => map.entry(key.clone()).or_default(),
    };
    change(value);
    if *value == V::default() {
        map.remove(key);
    }
}
