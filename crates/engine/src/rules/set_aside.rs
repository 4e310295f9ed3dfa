//! A pod keeps off the booked nodes that are closed to its group, and out of the spares that it may not borrow.

use fixedbitset::FixedBitSet;

use super::fit::{ANY_NUMBER, IncomingPod, Rule, Site};
use crate::ledger::Ledger;
use crate::model::{GroupId, Rejection, Resources};

struct Bookings(FixedBitSet);

pub(super) fn set_up_for_bookings(_: &mut Ledger, incoming: &IncomingPod) -> Option<Box<dyn Rule>> {
    let closed = &incoming.access.closed;
    (!closed.is_clear()).then(|| Box::new(Bookings(closed.clone())) as _)
}

impl Rule for Bookings {
    fn room(&self, site: &Site) -> Result<u32, Rejection> {
        if self.0.contains(site.id.0) { Err(Rejection::Booked) } else { ANY_NUMBER }
    }
}

struct Spares {
    group: Option<GroupId>,
    requests: Resources,
}

pub(super) fn set_up_for_spares(ledger: &mut Ledger, incoming: &IncomingPod) -> Option<Box<dyn Rule>> {
    let applies = incoming.access.keeps_off_spares && !ledger.nodes().with_spares().is_clear();
    applies.then(|| {
        Box::new(Spares { group: incoming.occupant.group.clone(), requests: incoming.shape.requests.clone() })
            as _
    })
}

impl Rule for Spares {
    fn room(&self, site: &Site) -> Result<u32, Rejection> {
        if !site.ledger.nodes().with_spares().contains(site.id.0) {
            return ANY_NUMBER;
        }
        let room = site.ledger.free_beside_spares(site.id, self.group.as_ref()).holds(&self.requests);
        room.checked_sub(site.taken).filter(|room| *room > 0).ok_or(Rejection::Spare)
    }
}
