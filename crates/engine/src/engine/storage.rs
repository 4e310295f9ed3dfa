//! Takes in storage, and works out which waiting pods it concerns.

use super::Engine;
use crate::model::{ObjectKey, StorageFact, Time, Uid};

impl Engine {
    pub(super) fn put_storage(&mut self, fact: StorageFact) {
        let storage = self.world.ledger.storage();
        // Other facts only open or close nodes, which the ledger's version tells the groups that wait.
        let (claim, class) = match &fact {
            StorageFact::Claim(key, _) => (Some(key.clone()), None),
            StorageFact::Class(name, _) => (None, Some(name.clone())),
            StorageFact::Volume(name, new) => match new.as_deref().or(storage.volume(name)) {
                Some(volume) if volume.claim.is_none() => (None, Some(volume.offers.class.clone())),
                volume => (volume.and_then(|volume| Some(volume.claim.as_ref()?.0.clone())), None),
            },
            _ => (None, None),
        };
        if self.world.ledger.put_storage(fact) {
            self.world.claims_to_reevaluate.extend(claim);
            self.shifts.storage_classes.extend(class);
        }
    }

    /// Looks again at the unbound pods whose claims have changed or sat out their pause. Returns whether
    /// there were any such claims.
    pub(super) fn reevaluate_claimants(&mut self) -> bool {
        let world = &mut self.world;
        let (storage, classes) = (world.ledger.storage(), std::mem::take(&mut self.shifts.storage_classes));
        // An edit to a class, or a free volume of it, may be the cure that a paused claim waits for.
        let of_class =
            |key: &&ObjectKey| storage.claim(key).is_some_and(|claim| classes.contains(&claim.asks.class));
        let cured =
            world.claimants.iter().take_while(|_| !classes.is_empty()).map(|(key, _)| key).filter(of_class);
        let is_over = |(until, _): &&(Time, ObjectKey)| *until <= world.now;
        let over = storage.backoffs.paused().take_while(is_over).map(|(_, key)| key);
        for claim in Vec::from_iter(cured.chain(over).cloned()) {
            world.ledger.backoffs_mut().end_pause(&claim);
            world.claims_to_reevaluate.insert(claim);
        }

        let claims = std::mem::take(&mut world.claims_to_reevaluate);
        for claim in &claims {
            let users = self.world.claimants.range((claim.clone(), Uid(0))..=(claim.clone(), Uid(u128::MAX)));
            for pod in Vec::from_iter(users.map(|(_, pod)| *pod)) {
                self.reevaluate_pod(pod);
            }
        }
        !claims.is_empty()
    }
}
