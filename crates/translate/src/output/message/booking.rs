//! Bookings, in words.

use muster_api::reasons;
use muster_engine::{BookingNote, BookingRefusal, Exit, Obstacle};

use crate::convert::clock::timestamp;

/// The reason, and the message.
pub fn refusal(refusal: &BookingRefusal) -> (&'static str, String) {
    match refusal {
        BookingRefusal::Invalid(problem) => (reasons::INVALID_SPEC, problem.to_string()),
        BookingRefusal::NoQueue(queues) => {
            (reasons::QUEUE_NOT_FOUND, format!("spec.queues: there is no Queue {}", queues.join(" or ")))
        }
        BookingRefusal::TooFewNodes { matching, needed } => (
            reasons::TOO_FEW_NODES,
            format!(
                "spec.nodeSelector: matches {matching} of the cluster's nodes, and the Booking needs {needed}"
            ),
        ),
        BookingRefusal::Overlap(other) => {
            (reasons::OVERLAP, format!("Booking {other} has nodes that it needs, for some of its time"))
        }
    }
}

pub fn obstacle(Obstacle { namespace, name, is_lone_pod, exit, gone_by, .. }: &Obstacle) -> String {
    let fate = match (exit, gone_by) {
        (Exit::Terminating, Some(time)) => {
            format!("is terminating, and will have gone at {:.0}", timestamp(*time))
        }
        (Exit::Terminating, None) => "is stuck in terminating".into(),
        (Exit::TimeLimit, Some(time)) => {
            format!("will have ended at {:.0}, by its time limit", timestamp(*time))
        }
        (Exit::Eviction, Some(_)) => "will be evicted in time".into(),
        (Exit::Eviction, None) => "is being evicted".into(),
        (Exit::TimeLimit | Exit::OwnEnd, _) => "has no time limit, and is left to end".into(),
        (Exit::EvictionRefused, _) => "cannot be evicted, as the API server refuses".into(),
        (Exit::OtherScheduler, _) => "is another scheduler's, and must be removed by hand".into(),
    };
    format!("{} {namespace}/{name} {fate}", if *is_lone_pod { "pod" } else { "group" })
}

/// For the message of a PodGroup.
pub fn note(note: &BookingNote) -> String {
    match note {
        BookingNote::WillEvict { booking, at } => {
            format!("Booking {booking} has some of its nodes, and evicts it at {:.0}", timestamp(*at))
        }
        BookingNote::NotInForce(name) => {
            format!("spec.booking: Booking {name} does not exist, is refused or has ended")
        }
        BookingNote::NotForQueue(name) => format!("spec.booking: Booking {name} is not for its queue"),
    }
}
