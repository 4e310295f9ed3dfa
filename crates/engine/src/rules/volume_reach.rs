//! The node affinity and zone labels of the volumes that the incoming pod's claims have, or are about to.

use super::fit::{ANY_NUMBER, IncomingPod, Rule, Site};
use crate::ledger::Ledger;
use crate::model::{ClaimState, Name, Rejection, Source};

/// Each claim with its volume.
struct Reach(Vec<(Name, Name)>);

pub(super) fn set_up(ledger: &mut Ledger, incoming: &IncomingPod) -> Option<Box<dyn Rule>> {
    let storage = ledger.storage();
    let volumes = storage.claims_of(&incoming.occupant.identity).filter_map(|(key, claim)| {
        let volume = match (&claim.state, storage.source(&key, claim)) {
            (ClaimState::Bound(volume), _) => volume.clone(),
            (_, Some(Source::Volume(volume))) => volume,
            _ => return None,
        };
        storage.volume(&volume).is_none_or(|volume| !volume.reach.is_empty()).then_some((key.1, volume))
    });
    let volumes: Vec<_> = volumes.collect();
    (!volumes.is_empty()).then(|| Box::new(Reach(volumes)) as _)
}

impl Rule for Reach {
    fn room(&self, site: &Site) -> Result<u32, Rejection> {
        let reaches = |name| {
            site.ledger.storage().volume(name).is_some_and(|it| it.is_reachable_from(&site.node.labels))
        };
        match self.0.iter().find(|(_, volume)| !reaches(volume)) {
            Some((claim, _)) => Err(Rejection::VolumeOutOfReach(claim.clone())),
            None => ANY_NUMBER,
        }
    }
}
