//! Checks a Booking's spec, and reads back what its status keeps.

use muster_api::limits::MAX_BOOKED_NODES;
use muster_api::{self as api, reasons};
use muster_engine::{BookingObject, BookingRecord, BookingSpec, Name};
use serde_json::Value;

use super::{clock, selector};
use crate::wire;

/// The phase between the start and the end.
pub const ACTIVE: &str = "Active";

pub fn of(booking: &wire::Booking, status: Option<&api::BookingStatus>) -> BookingObject {
    let record = status.map(|status| {
        let mut conditions =
            status.conditions.iter().filter(|it| it.observed_generation == Some(booking.metadata.generation));
        BookingRecord {
            is_accepted: conditions.any(|it| it.type_ == reasons::ACCEPTED && it.status == "True"),
            was_active: status.phase.as_deref() == Some(ACTIVE),
            nodes: status.nodes.iter().map(|node| node.as_str().into()).collect(),
        }
    });
    BookingObject {
        created: booking.metadata.creation_timestamp.map(clock::to_time).unwrap_or_default(),
        spec: checked(&booking.spec).map_err(Name::from),
        record: record.unwrap_or_default(),
    }
}

fn checked(written: &Value) -> Result<BookingSpec, String> {
    let spec: api::BookingSpec = wire::read_spec(written)?;
    let count = spec.nodes.map(|count| {
        let sound = u32::try_from(count).ok().filter(|it| (1..=MAX_BOOKED_NODES).contains(it));
        sound.ok_or_else(|| format!("spec.nodes: is {count}, and must be from 1 to {MAX_BOOKED_NODES}"))
    });
    let [start, end] = [&spec.start, &spec.end].map(|time| clock::to_time(time.0));
    if end <= start {
        return Err("spec.end: must be after spec.start".into());
    }
    let evicts = match spec.at_start {
        None | Some(api::AtStart::Evict) => true,
        Some(api::AtStart::Wait) => false,
        Some(_) => return Err("spec.atStart: must be Evict or Wait".into()),
    };
    Ok(BookingSpec {
        selector: selector::from_map(&spec.node_selector.unwrap_or_default()),
        count: count.transpose()?,
        start,
        end,
        queues: spec.queues.iter().map(|queue| queue.as_str().into()).collect(),
        evicts,
    })
}
