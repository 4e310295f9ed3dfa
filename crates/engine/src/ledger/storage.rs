//! What the charges have taken of the storage: the claims that are mounted, and the volumes that are promised.

use std::ops::Deref;

use rustc_hash::FxHashMap;

use super::Charge;
use crate::inventory;
use crate::model::*;

#[derive(Clone, Default)]
pub struct Storage {
    pub(super) objects: inventory::Storage,
    users: FxHashMap<ObjectKey, u32>,
    promised: FxHashMap<ObjectKey, Source>,
    promised_volumes: FxHashMap<Name, u32>,
}

impl Deref for Storage {
    type Target = inventory::Storage;

    fn deref(&self) -> &Self::Target {
        &self.objects
    }
}

impl Storage {
    /// The volumes that no claim has or is promised, in no order.
    pub fn free_volumes(&self) -> impl Iterator<Item = (&Name, &Volume)> {
        self.unclaimed_volumes().filter(|(name, _)| !self.promised_volumes.contains_key(*name))
    }

    /// Whether a pod that has a node mounts the claim.
    pub fn is_in_use(&self, claim: &ObjectKey) -> bool {
        self.users.contains_key(claim)
    }

    /// Where an unbound claim's volume will come from, counting what Muster has decided and not yet written.
    pub fn source(&self, key: &ObjectKey, claim: &VolumeClaim) -> Option<Source> {
        self.shown_source(key, claim).or_else(|| self.promised.get(key).cloned())
    }

    pub(super) fn count(&mut self, charge: &Charge, present: bool) {
        for claim in charge.occupant.identity.claims() {
            count(&mut self.users, claim, present);
        }
        for Provision { claim, source, .. } in &charge.provisions {
            put(&mut self.promised, claim, present.then(|| source.clone()));
            if let Source::Volume(volume) = source {
                count(&mut self.promised_volumes, volume.clone(), present);
            }
        }
    }
}
