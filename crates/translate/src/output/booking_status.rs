//! A Booking's status, as a pure function of the engine's view. The old status lends its transition times.

use muster_api::limits::{MAX_BOOKED_NODES, MAX_BOOKING_ITEMS};
use muster_api::{self as api, BookingStatus, reasons};
use muster_engine::{BookingPhase, BookingView, Exit, Obstacle, Time};

use super::message::{self, one_line};
use super::status::{Verdict, condition, whole_second};
use super::stored::StoredBooking;
use crate::convert::booking::ACTIVE;
use crate::convert::terms::signed;

pub fn of(view: &BookingView, stored: &StoredBooking, now: Time) -> BookingStatus {
    let mut status = BookingStatus::default();
    let phase = match view.phase {
        BookingPhase::Refused(_) => "Refused",
        BookingPhase::Ahead => "Upcoming",
        BookingPhase::Begun => ACTIVE,
        BookingPhase::Over => "Ended",
    };
    (status.phase, status.node_count) = (Some(phase.into()), signed(view.record.nodes.len() as u32));
    status.nodes =
        view.record.nodes.iter().take(MAX_BOOKED_NODES as usize).map(|node| node.to_string()).collect();
    status.in_the_way = view.in_the_way.iter().take(MAX_BOOKING_ITEMS).map(obstacle).collect();
    status.clear_at = view.clear_at().map(whole_second);
    let old = stored.status.value.as_ref().map_or(&[][..], |status| &status.conditions);
    let verdicts = [(reasons::ACCEPTED, acceptance(view)), (reasons::READY, readiness(view))];
    status.conditions =
        verdicts.map(|(kind, verdict)| condition(kind, verdict, old, stored.generation, now)).into();
    status
}

fn obstacle(known: &Obstacle) -> api::Obstacle {
    let exit = match known.exit {
        Exit::Terminating => "Terminating",
        Exit::TimeLimit => "TimeLimit",
        Exit::Eviction => "Eviction",
        Exit::OwnEnd => "OwnEnd",
        Exit::EvictionRefused => reasons::EVICTION_REFUSED,
        Exit::OtherScheduler => "OtherScheduler",
    };
    let mut shown = api::Obstacle::default();
    shown.kind = if known.is_lone_pod { "Pod" } else { "PodGroup" }.into();
    (shown.namespace, shown.name) = (known.namespace.to_string(), known.name.to_string());
    (shown.pods, shown.exit, shown.gone_by) =
        (signed(known.pods), exit.into(), known.gone_by.map(whole_second));
    shown
}

fn acceptance(view: &BookingView) -> Verdict {
    let (reason, words) = match &view.phase {
        BookingPhase::Refused(refusal) => message::booking::refusal(refusal),
        BookingPhase::Over if !view.record.is_accepted => (reasons::ENDED, "spec.end: is in the past".into()),
        _ if view.unknown_queues.is_empty() => (reasons::ACCEPTED, String::new()),
        _ => (
            reasons::ACCEPTED,
            format!("spec.queues: there is no Queue {}", view.unknown_queues.join(" or ")),
        ),
    };
    Verdict(view.record.is_accepted, reason.into(), one_line(&words))
}

fn readiness(view: &BookingView) -> Verdict {
    let (reason, words) = match (&view.phase, &view.in_the_way[..]) {
        (BookingPhase::Refused(refusal), _) => message::booking::refusal(refusal),
        (BookingPhase::Over, _) => (reasons::ENDED, "its time is over".into()),
        _ if view.lacking > 0 => (
            reasons::TOO_FEW_NODES,
            format!("it lacks {} of its nodes, which are broken or gone", view.lacking),
        ),
        (_, []) => (reasons::READY, "nothing is in the way".into()),
        (_, [last, others @ ..]) => {
            let others = (!others.is_empty()).then(|| format!("; {} more are in the way", others.len()));
            let reason = if view.is_ready() { reasons::READY } else { reasons::NODES_IN_USE };
            (reason, message::booking::obstacle(last) + &others.unwrap_or_default())
        }
    };
    Verdict(view.is_ready(), reason.into(), one_line(&words))
}
