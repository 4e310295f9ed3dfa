//! Takes in storage, and works out which waiting pods it concerns.

use super::Engine;
use crate::model::{Blocker, ClaimState, ObjectKey, StorageFact, Uid};

impl Engine {
    pub(super) fn put_storage(&mut self, fact: StorageFact) {
        // The others only open or close nodes, which the ledger's version tells the groups that wait.
        let (claim, concerns_all) = match &fact {
            StorageFact::Claim(key, _) => (Some(key.clone()), false),
            StorageFact::Volume(_, volume) => {
                let claim = volume.as_ref().and_then(|volume| Some(volume.claim.as_ref()?.0.clone()));
                let concerns_all = claim.is_none();
                (claim, concerns_all)
            }
            fact => (None, matches!(fact, StorageFact::Class(..))),
        };
        if self.world.ledger.put_storage(fact) {
            self.shifts.storage |= concerns_all;
            claim.iter().for_each(|claim| self.restate_claimants(Some(claim)));
        }
    }

    /// Looks again at the unbound pods that mount this claim, or any.
    pub(super) fn restate_claimants(&mut self, claim: Option<&ObjectKey>) {
        let claimants = &self.world.claimants;
        let pods: Vec<Uid> = match claim {
            Some(claim) => claimants
                .range((claim.clone(), Uid(0))..=(claim.clone(), Uid(u128::MAX)))
                .map(|it| it.1)
                .collect(),
            None => claimants.iter().map(|(_, pod)| *pod).collect(),
        };
        let state = claim.map(|claim| self.world.ledger.storage().claim(claim).map(|claim| &claim.state));
        let is_settled = matches!(state, Some(None | Some(ClaimState::Bound(_))));
        for pod in pods {
            let Some(id) = self.world.pods.get(&pod).and_then(|entry| entry.pod.group()) else { continue };
            if let Some(group) = self.groups.get_mut(&id).filter(|_| is_settled) {
                group.backoff.take_if(|backoff| {
                    matches!(&backoff.blocker, Blocker::Claim { claim: name, .. } if claim.is_some_and(|key| key.1 == *name))
                });
            }
            self.to_review.insert(id.clone());
            self.update_pod(Some(id), pod, |_| {});
        }
    }
}
