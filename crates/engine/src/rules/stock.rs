//! The devices that one node can reach, and what is left of them while a search hands them out.

use crate::inventory::{DevicePool, Draw, Reachable};
use crate::ledger::{DeviceAccount, Ledger, Tenure};
use crate::model::*;

pub type Account = DeviceAccount<Capacities>;

pub struct Stock<'a> {
    items: Vec<Item<'a>>,
    /// What is left of the shared counters of each pool that has any.
    counters: Vec<(&'a DevicePool, Vec<Amount>)>,
}

struct Item<'a> {
    listing: Reachable<'a>,
    account: Account,
    /// Its pool's place in [`Stock::counters`], and what it draws on them.
    draws: Option<(usize, &'a [Draw])>,
}

impl<'a> Stock<'a> {
    pub fn new<'b>(
        ledger: &'a Ledger,
        node: &'a Node,
        account_of: impl Fn(&Shared<DeviceId>) -> Option<&'b Account>,
    ) -> Self {
        let mut counters = Vec::<(&DevicePool, _)>::new();
        let mut item = |listing @ Reachable { pool, device, .. }: Reachable<'a>| {
            let draws = (!device.usage.draws.is_empty()).then(|| {
                let known = counters.iter().rposition(|(known, _)| std::ptr::eq(*known, pool));
                let index = known.unwrap_or_else(|| {
                    ledger.work().spend(Effort::Devices, pool.partitions.len());
                    counters
                        .push((pool, pool.left_by(|it| account_of(it).is_some_and(|it| !it.is_untouched()))));
                    counters.len() - 1
                });
                (index, pool.draws(&device.id))
            });
            Item { listing, account: account_of(&device.id).cloned().unwrap_or_default(), draws }
        };
        let mut items = Vec::from_iter(ledger.devices().reachable_from(node).map(&mut item));
        items.sort_by_key(|it| it.listing.pool.has_conditions);
        ledger.work().spend(Effort::Devices, 8 + items.len());
        Self { items, counters }
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn listing(&self, index: usize) -> Reachable<'a> {
        self.items[index].listing
    }

    /// Whether any pool may yet turn out to have other devices.
    pub fn is_unsettled(&self) -> bool {
        self.items.iter().any(|it| it.listing.pool.fault.is_some())
    }

    /// Whether some claim has the device to itself, or a waiting group keeps it.
    pub fn is_gone(&self, index: usize) -> bool {
        self.items[index].account.left_of(Capacities::NONE).is_none()
    }

    /// What the choice would take of the device. `None` if the device is too small for it, even when free.
    pub fn portion(&self, index: usize, choice: &DeviceChoice) -> Option<Portion> {
        let Usage { capacities, is_shareable, .. } = &*self.items[index].listing.device.usage;
        let mut share = Capacities::default();
        if *is_shareable || !choice.capacity.is_empty() {
            if !choice.capacity.iter().all(|(name, _)| capacities.iter().any(|it| it.name == *name)) {
                return None;
            }
            for capacity in capacities {
                let asked = choice.capacity.iter().find(|(name, _)| *name == capacity.name);
                share.set(&capacity.name, capacity.charge_for(asked.map(|(_, amount)| *amount))?);
            }
        }
        Some(match (choice.is_admin, is_shareable) {
            (true, _) => Portion::Admin,
            (false, true) => Portion::Share(share),
            (false, false) => Portion::Whole,
        })
    }

    /// Whether the device itself has that much left.
    pub fn has_room(&self, index: usize, portion: &Portion) -> bool {
        let Item { listing: Reachable { pool, device, .. }, account, .. } = &self.items[index];
        let is_share = matches!(portion, Portion::Share(_));
        account.has_room_for(portion, if is_share { pool.capacity(&device.id) } else { Capacities::NONE })
    }

    /// Whether the shared counters allow it too. A device that is in use has drawn on them already.
    pub fn can_give(&self, index: usize, portion: &Portion) -> bool {
        let Item { account, draws, .. } = &self.items[index];
        let has_counters = |(pool, draws): (usize, &[Draw])| {
            let times = Amount::from(account.is_untouched());
            draws.iter().all(|(counter, amount)| amount * times <= self.counters[pool].1[*counter])
        };
        self.has_room(index, portion) && (*portion == Portion::Admin || draws.is_none_or(has_counters))
    }

    /// A negative sign takes the portion back.
    pub fn give(&mut self, index: usize, portion: &Portion, sign: i32) {
        let Item { account, draws, .. } = &mut self.items[index];
        let was_untouched = account.is_untouched();
        account.count_portion(Tenure::Used, portion, sign);
        if was_untouched != account.is_untouched()
            && let Some((pool, draws)) = *draws
        {
            let left = &mut self.counters[pool].1;
            draws.iter().for_each(|(counter, amount)| left[*counter] -= amount * Amount::from(sign));
        }
    }
}
