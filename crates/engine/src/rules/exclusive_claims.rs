//! `ReadWriteOncePod`: one pod in the whole cluster.

use super::fit::{IncomingPod, Rule, Site};
use crate::ledger::Ledger;
use crate::model::{Access, Name, Rejection};

struct Exclusive {
    claim: Name,
    in_use: bool,
}

pub(super) fn set_up(ledger: &mut Ledger, incoming: &IncomingPod) -> Option<Box<dyn Rule>> {
    let storage = ledger.storage();
    let claims = storage.claims_of(&incoming.occupant.identity);
    let exclusive = claims.filter(|(_, claim)| claim.asks.access.contains(&Access::OnePod));
    let (in_use, (_, claim)) = exclusive.map(|(key, _)| (storage.is_in_use(&key), key)).max()?;
    Some(Box::new(Exclusive { claim, in_use }))
}

impl Rule for Exclusive {
    fn room(&self, _: &Site) -> Result<u32, Rejection> {
        if self.in_use { Err(Rejection::ClaimInUse(self.claim.clone())) } else { Ok(1) }
    }

    fn take(&mut self, _: &Site, _: u32) {
        self.in_use = true;
    }
}
