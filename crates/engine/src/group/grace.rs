//! How Bookings shorten the grace period of the pods that Muster deletes.

use std::time::Duration;

use super::world::World;
use crate::inventory::Booked;
use crate::model::{Cause, Pod, capped};

/// A pod that is evicted for a Booking gets no longer to stop, or its owner could choose when the nodes are drained.
pub const LONGEST_GRACE: Duration = Duration::from_secs(600);

/// The longest grace period that has the pod gone when the next Booking that evicts from its node starts.
pub fn cap_by_bookings(pod: &Pod, cause: Cause, world: &World) -> Option<Duration> {
    let (charge, now) = (world.catalog.charge_of(pod.uid, &world.ledger)?, world.now());
    let cap = |booked: &Booked| match booked.spec.start.since(now).as_secs() {
        _ if booked.spec.start <= now => (cause == Cause::Booked).then_some(LONGEST_GRACE),
        seconds => Some(capped(
            Duration::from_secs(seconds.max(1)),
            (cause == Cause::Booked).then_some(LONGEST_GRACE),
        )),
    };
    world
        .catalog
        .bookings
        .values()
        .filter(|booked| booked.spec.evicts && charge.node.is_some_and(|node| booked.nodes.contains(node.0)))
        .filter_map(cap)
        .min()
}
