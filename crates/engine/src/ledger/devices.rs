//! What the charges have taken of the DRA devices.
//!
//! Invariant: a shared claim's devices are entered in their accounts once for each tenure, however many charges have them.

use std::ops::Deref;

use rustc_hash::FxHashMap;

use super::device_account::{DeviceAccount, Tenure};
use super::{Charge, Purpose};
use crate::inventory;
use crate::model::*;

#[derive(Clone, Default)]
pub struct Devices {
    pub(super) objects: inventory::Devices,
    /// No entry is left untouched.
    accounts: FxHashMap<Shared<DeviceId>, DeviceAccount<Capacities>>,
    /// How many charges have each shared claim, by their tenure and the devices that they expect it to have.
    sharers: FxHashMap<ObjectKey, FxHashMap<(Tenure, Vec<Pick>), u32>>,
    /// The allocations in the claims' own holds.
    held: FxHashMap<Vec<Pick>, u32>,
    /// What the charges hold for each shared claim, and how many do.
    promised: FxHashMap<ObjectKey, (Shared<Allocation>, u32)>,
}

impl Deref for Devices {
    type Target = inventory::Devices;

    fn deref(&self) -> &Self::Target {
        &self.objects
    }
}

impl Devices {
    /// What the claim has, counting what Muster has decided and not yet written.
    pub fn allocation(&self, key: &ObjectKey) -> Option<&Shared<Allocation>> {
        self.claim(key)?.allocation.as_ref().or_else(|| Some(&self.promised.get(key)?.0))
    }

    /// The same for a shared claim. If no charge keeps its devices, a plan has supposed all its pods gone, and
    /// Kubernetes will then take the allocation away.
    pub fn shared_allocation(&self, key: &ObjectKey) -> Option<&Shared<Allocation>> {
        let is_kept = |it: &&Shared<Allocation>| {
            self.held.contains_key(&it.picks)
                || self
                    .sharers
                    .get(key)
                    .is_some_and(|all| all.contains_key(&(Tenure::Used, it.picks.clone())))
        };
        self.claim(key)?.allocation.as_ref().filter(is_kept).or_else(|| Some(&self.promised.get(key)?.0))
    }

    pub fn is_promised(&self, key: &ObjectKey) -> bool {
        self.promised.contains_key(key)
    }

    /// How many pods have the shared claim, or are expected to.
    pub fn consumers(&self, key: &ObjectKey) -> u32 {
        self.promised.get(key).map_or(0, |(_, charges)| *charges)
    }

    pub fn account(&self, device: &Shared<DeviceId>) -> Option<&DeviceAccount<Capacities>> {
        self.accounts.get(device)
    }

    /// Whether other claims have got too much of one of the devices, or of the counters that it draws on.
    pub fn is_contested(&self, allocation: &Allocation) -> bool {
        allocation.picks.iter().filter(|pick| pick.portion != Portion::Admin).any(
            |Pick { device, .. }| {
                let capacity = self.pool_of(device).map_or(Capacities::NONE, |pool| pool.capacity(device));
                self.account(device).is_some_and(|it| it.is_overdrawn(capacity))
                    || self.lacks_counters(device, DeviceAccount::is_used)
            },
        )
    }

    /// Whether the devices with such accounts together overdraw a shared counter that this one draws on.
    fn lacks_counters(
        &self,
        device: &Shared<DeviceId>,
        counts: fn(&DeviceAccount<Capacities>) -> bool,
    ) -> bool {
        self.pool_of(device).filter(|pool| !pool.draws(device).is_empty()).is_some_and(|pool| {
            let left = pool.left_by(|other| self.account(other).is_some_and(counts));
            pool.draws(device).iter().any(|(counter, _)| left[*counter] < 0)
        })
    }

    /// Whether a waiting group is to have the shared claim's devices, or the claim with other devices, once the pods
    /// that now name it have gone.
    pub fn is_awaited(&self, claim: &ObjectKey, allocation: &Allocation) -> bool {
        let sharers = self.sharers.get(claim).into_iter().flat_map(|all| all.keys());
        let expected = sharers.filter(|(tenure, _)| *tenure != Tenure::Used);
        if expected.clone().any(|(_, picks)| *picks != allocation.picks) {
            return true;
        }
        let own = expected.count();
        allocation.picks.iter().filter(|pick| pick.portion != Portion::Admin).any(
            |Pick { device, .. }| {
                self.account(device).is_some_and(|it| it.waiting_holds() > own)
                    || self.lacks_counters(device, |it| !it.is_untouched())
            },
        )
    }

    pub(super) fn count(&mut self, charge: &Charge, present: bool) {
        for allotment in &charge.allotments {
            let (tenure, picks) = (Tenure::of(charge), &allotment.allocation.picks);
            if charge.hold().is_some_and(|hold| hold.purpose == Purpose::DeviceClaim) {
                count(&mut self.held, picks.clone(), present);
            }
            let is_first_or_last = match &allotment.shared {
                Some(key) => self.count_sharer(key, tenure, &allotment.allocation, present),
                None => true,
            };
            if is_first_or_last {
                picks.iter().for_each(|pick| self.count_pick(pick, tenure, if present { 1 } else { -1 }));
            }
        }
    }

    /// Returns whether the charge is the first to have the claim so, or was the last.
    fn count_sharer(
        &mut self,
        key: &ObjectKey,
        tenure: Tenure,
        allocation: &Shared<Allocation>,
        present: bool,
    ) -> bool {
        if tenure == Tenure::Used {
            let (_, charges) = self.promised.entry(key.clone()).or_insert((allocation.clone(), 0));
            *charges = if present { *charges + 1 } else { charges.saturating_sub(1) };
            if *charges == 0 {
                self.promised.remove(key);
            }
        }
        let sharers = self.sharers.entry(key.clone()).or_default();
        let before = sharers.len();
        count(sharers, (tenure, allocation.picks.clone()), present);
        let after = sharers.len();
        if after == 0 {
            self.sharers.remove(key);
        }
        before != after
    }

    fn count_pick(&mut self, pick: &Pick, tenure: Tenure, sign: i32) {
        let account = self.accounts.entry(pick.device.clone()).or_default();
        account.count_portion(tenure, &pick.portion, sign);
        if account.is_untouched() {
            self.accounts.remove(&pick.device);
        }
    }
}
