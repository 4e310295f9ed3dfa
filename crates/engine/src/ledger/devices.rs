//! Which DRA devices the charges have taken.

use std::ops::Deref;

use rustc_hash::FxHashMap;

use super::{Allotment, Charge, Purpose};
use crate::inventory;
use crate::model::*;

#[derive(Clone, Default)]
pub struct Devices {
    pub(super) objects: inventory::Devices,
    taken: FxHashMap<Shared<DeviceId>, u32>,
    reserved: FxHashMap<Shared<DeviceId>, u32>,
    /// The allocations that charges keep for each shared claim. Those in a claim's own hold have no key.
    kept: FxHashMap<(Option<ObjectKey>, Vec<Pick>), u32>,
    /// How many of the waiting groups' holds name each shared claim, by the devices that they expect it to have.
    reserved_claims: FxHashMap<ObjectKey, FxHashMap<Vec<Pick>, u32>>,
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
            [None, Some(key.clone())].into_iter().any(|key| self.kept.contains_key(&(key, it.picks.clone())))
        };
        self.claim(key)?.allocation.as_ref().filter(is_kept).or_else(|| Some(&self.promised.get(key)?.0))
    }

    pub fn is_promised(&self, key: &ObjectKey) -> bool {
        self.promised.contains_key(key)
    }

    /// How many charges have the device.
    pub fn takers(&self, device: &Shared<DeviceId>) -> u32 {
        self.taken.get(device).copied().unwrap_or(0)
    }

    /// Whether another claim has got one of the devices too. The allotment must be in a charge.
    pub fn is_contested(&self, Allotment { shared, allocation }: &Allotment) -> bool {
        let own = shared.as_ref().and_then(|key| self.promised.get(key)).map_or(1, |(_, charges)| *charges);
        allocation.picks.iter().any(|pick| self.takers(&pick.device) > own)
    }

    /// Whether a waiting group is to have the shared claim's devices, or the claim with other devices, once the pods
    /// that now name it have gone.
    pub fn is_awaited(&self, claim: &ObjectKey, allocation: &Allocation) -> bool {
        let expected = self.reserved_claims.get(claim);
        if expected.is_some_and(|all| all.keys().any(|picks| *picks != allocation.picks)) {
            return true;
        }
        let sharers = expected.and_then(|all| all.get(&allocation.picks)).copied().unwrap_or(0);
        allocation
            .picks
            .iter()
            .any(|pick| self.reserved.get(&pick.device).is_some_and(|holds| *holds > sharers))
    }

    pub fn is_free(&self, device: &Shared<DeviceId>) -> bool {
        !self.taken.contains_key(device) && !self.reserved.contains_key(device)
    }

    pub(super) fn count(&mut self, charge: &Charge, present: bool) {
        let is_reserved = charge.is_reserved();
        for allotment in &charge.allotments {
            let counts = if is_reserved { &mut self.reserved } else { &mut self.taken };
            allotment.allocation.picks.iter().for_each(|pick| count(counts, pick.device.clone(), present));
            let is_of_claim = charge.hold().is_some_and(|hold| hold.purpose == Purpose::DeviceClaim);
            if is_of_claim || (allotment.shared.is_some() && !is_reserved) {
                count(
                    &mut self.kept,
                    (allotment.shared.clone(), allotment.allocation.picks.clone()),
                    present,
                );
            }
            let Some(key) = &allotment.shared else { continue };
            if is_reserved {
                let expected = self.reserved_claims.entry(key.clone()).or_default();
                count(expected, allotment.allocation.picks.clone(), present);
                if expected.is_empty() {
                    self.reserved_claims.remove(key);
                }
                continue;
            }
            let (_, charges) = self.promised.entry(key.clone()).or_insert((allotment.allocation.clone(), 0));
            *charges = if present { *charges + 1 } else { charges.saturating_sub(1) };
            if *charges == 0 {
                self.promised.remove(key);
            }
        }
    }
}
