//! A blocker as a reason and a sentence with numbers.

pub mod advice;
pub mod booking;
pub mod health;
pub mod job;
mod shortage;
pub mod warning;

use muster_api::{keys, reasons};
use muster_engine::{
    Beneficiary, Blocker, Cause, Checkpoint, ClaimTrouble, Denial, DeviceTrouble, Effort, LateTrouble, Limit,
    MAX_NODE_REQUIREMENTS, MAX_POD_REQUIREMENTS, QueueState, Rejection, SegmentName, StuckVictim,
};

use crate::convert::amounts::readable;
use crate::convert::clock;
use crate::convert::text::device_trouble;
pub use crate::convert::text::one_line;

/// Begins the message of that blocker, and no other's. Muster reads it back from pods, so it must not be reworded.
pub(crate) const BEHIND_RESERVATION: &str = "it would fit, but the free";

pub fn reason(blocker: &Blocker) -> &'static str {
    let is_closed_by = |test: fn(&Rejection) -> bool| matches!(blocker, Blocker::Capacity(it) if it.census.rejected.iter().any(|(why, _)| test(why)));
    match blocker {
        Blocker::GroupNotFound { .. } | Blocker::Unresolved { .. } => reasons::POD_GROUP_NOT_FOUND,
        Blocker::InvalidSpec { .. }
        | Blocker::NoRank { .. }
        | Blocker::Disagreement { .. }
        | Blocker::RuntimeTooLong { .. }
        | Blocker::PriorityClassNotFound { .. } => reasons::INVALID_SPEC,
        Blocker::Members { .. }
        | Blocker::SegmentMembers { .. }
        | Blocker::EarlierJob { .. }
        | Blocker::EarlierRevision
        | Blocker::LostRanks => reasons::WAITING_FOR_MEMBERS,
        Blocker::WrongScheduler { .. } => reasons::WRONG_SCHEDULER,
        Blocker::Unsupported { .. } => reasons::UNSUPPORTED,
        Blocker::QueueNotFound { .. } => reasons::QUEUE_NOT_FOUND,
        Blocker::BehindReservation { .. } => reasons::BEHIND_RESERVATION,
        Blocker::Preempting => reasons::PREEMPTING,
        Blocker::NodesBooked { .. } | Blocker::BookingAhead { .. } => reasons::NODES_BOOKED,
        Blocker::NotReadyInTime(_) => reasons::READY_TIMEOUT,
        Blocker::QueueNotOpen { .. } | Blocker::QueueIsInner { .. } => reasons::QUEUE_NOT_OPEN,
        Blocker::QueueNotAllowed { .. } => reasons::QUEUE_NOT_ALLOWED,
        Blocker::OnHold(_) => reasons::ON_HOLD,
        Blocker::Quota { limit: Limit::UserQuota(_), .. } => reasons::USER_QUOTA_EXCEEDED,
        Blocker::Quota { .. } => reasons::QUOTA_EXCEEDED,
        Blocker::Capacity(_) | Blocker::MinResources { .. } if blocker.wants_nodes() => {
            reasons::INSUFFICIENT_CAPACITY
        }
        Blocker::TooCostly(_) => reasons::TOO_COSTLY,
        Blocker::DeviceClaim { trouble, .. }
        | Blocker::LateClaim {
            trouble: LateTrouble::Devices(trouble) | LateTrouble::DeviceTemplate(trouble),
            ..
        } => match trouble {
            DeviceTrouble::Unsupported(_) => reasons::UNSUPPORTED,
            DeviceTrouble::Invalid(_) => reasons::INVALID_SPEC,
            DeviceTrouble::TooCostly(_) => reasons::TOO_COSTLY,
            _ => reasons::WAITING_FOR_DEVICES,
        },
        Blocker::LateClaim { .. } => reasons::WAITING_FOR_VOLUMES,
        _ if is_closed_by(|why| matches!(why, Rejection::DeviceSelector { .. })) => reasons::INVALID_SPEC,
        _ if is_closed_by(|why| matches!(why, Rejection::DeviceClaimFull(_))) => reasons::WAITING_FOR_DEVICES,
        _ if is_closed_by(|why| *why == Rejection::DevicesTooCostly) => reasons::TOO_COSTLY,
        Blocker::Capacity(_) | Blocker::MinResources { .. } | Blocker::Claim { .. } => {
            reasons::WAITING_FOR_VOLUMES
        }
        Blocker::TimedOut(_) | Blocker::JobEnded { .. } | Blocker::RanOutEarlierLimit => reasons::TIMED_OUT,
        Blocker::Suspended { .. } => reasons::SUSPENDED,
        Blocker::ResumeRefused { .. } => reasons::RESUME_REFUSED,
        Blocker::BindRefused { .. } => reasons::BIND_REFUSED,
        Blocker::BeingEvicted(_) => reasons::BEING_EVICTED,
        Blocker::EvictionRefused { .. } => reasons::EVICTION_REFUSED,
    }
}

/// Autoscalers act on `Unschedulable`, so it is kept for what more nodes can cure.
pub fn pod_reason(blocker: &Blocker) -> &'static str {
    if blocker.wants_nodes() { reasons::UNSCHEDULABLE } else { reason(blocker) }
}

pub fn explain(blocker: &Blocker) -> String {
    one_line(&match blocker {
        Blocker::GroupNotFound { group } => {
            format!(
                "PodGroup {group} does not exist; create it, or annotate the pods with {}",
                keys::MIN_MEMBER
            )
        }
        Blocker::Unresolved { pod, cause } => format!("the group of pod {pod} is not known: {cause}"),
        Blocker::InvalidSpec { problem } => problem.to_string(),
        Blocker::Disagreement { pods: [a, b], specs: [spec_a, spec_b] } => {
            format!(
                "members disagree about the spec: pod {a} declares {spec_a}, and pod {b} declares {spec_b}"
            )
        }
        Blocker::PriorityClassNotFound { class } => {
            format!("spec.priorityClassName: PriorityClass {class} does not exist")
        }
        Blocker::RuntimeTooLong { queue, asked, most } => format!(
            "spec.maxRuntimeSeconds: is {}, and queue {queue} allows at most {}",
            asked.as_secs(),
            most.as_secs()
        ),
        Blocker::OnHold(object) => {
            format!("{object} has the annotation {}; the group keeps its place in line until that is removed", keys::HOLD)
        }
        Blocker::Members { role, present, needed, gated } => {
            let role = role.as_ref().map(|role| format!(" of role {role}")).unwrap_or_default();
            let hint = match (present, gated) {
                (0, 0) => String::new(),
                (_, 0) => "; if no more come, see their controller's events and any ResourceQuota".into(),
                _ => format!(", not counting {gated} behind a scheduling gate"),
            };
            format!("{present} of {needed} pods{role} exist{hint}")
        }
        Blocker::SegmentMembers { segment, present, needed } => {
            let role = segment.role.as_ref().map(|role| format!(" of role {role}")).unwrap_or_default();
            let name = &segment.name;
            let ranks = match name {
                SegmentName::Number(number) => {
                    let first = u64::from(*number) * u64::from(*needed);
                    format!("; unless labels say otherwise, it is ranks {first} to {}, counted from 0", first + u64::from(*needed) - 1)
                }
                _ => String::new(),
            };
            match present > needed {
                true => format!("segment {name}{role} has {present} pods for a size of {needed}, so too few segments exist{ranks}"),
                false => format!("{present} of the {needed} pods of segment {name}{role} exist, and a segment is bound whole{ranks}"),
            }
        }
        Blocker::NoRank { pod } => format!(
            "pod {pod} must be in a segment, and has no rank: give it a value for the label {}, or its number from 0 in its index label or, if it has none, at the end of its name",
            keys::SEGMENT
        ),
        Blocker::EarlierJob { kind, name } => format!("pods of an earlier {kind} {name} are still running"),
        Blocker::EarlierRevision => "a rollout is replacing the gang, whose new pods start together when the old ones have gone".into(),
        Blocker::LostRanks => "the gang waits for its lost ranks to be made again; the pods of its new size come after those".into(),
        Blocker::WrongScheduler { pod, scheduler } => {
            format!(
                "pod {pod} has the label {} but names scheduler {scheduler}; set its spec.schedulerName to Muster's",
                keys::POD_GROUP
            )
        }
        Blocker::Unsupported { pod, field } => format!("pod {pod} uses {field}, which Muster cannot check"),
        Blocker::Claim { pod, claim, trouble } => {
            format!("PersistentVolumeClaim {claim} of pod {pod} {}", claim_trouble(trouble))
        }
        Blocker::DeviceClaim { pod, trouble: DeviceTrouble::NotMade, .. } => {
            format!("a ResourceClaim of pod {pod} {}", device_trouble(&DeviceTrouble::NotMade))
        }
        Blocker::DeviceClaim { pod, claim, trouble } => {
            format!("ResourceClaim {claim} of pod {pod} {}", device_trouble(trouble))
        }
        Blocker::LateClaim { role, claim, trouble } => {
            let (kind, trouble) = match trouble {
                LateTrouble::Volume(trouble) if claim.is_empty() => ("a volume claim template", claim_trouble(trouble)),
                LateTrouble::Volume(trouble) => ("PersistentVolumeClaim ", claim_trouble(trouble)),
                LateTrouble::Devices(trouble) => ("ResourceClaim ", device_trouble(trouble)),
                LateTrouble::DeviceTemplate(trouble) => ("ResourceClaimTemplate ", device_trouble(trouble)),
            };
            format!("{kind}{claim}, which the pods of role {role} will use, {trouble}")
        }
        Blocker::QueueNotFound { queue } => format!("Queue {queue} does not exist"),
        Blocker::QueueNotOpen { queue, state } => format!("queue {queue} {}", queue_state(state)),
        Blocker::QueueNotAllowed { queue, namespace, denial } => {
            let why = match denial {
                Denial::NamespaceUnknown => "Muster has not seen the namespace yet".into(),
                Denial::NotSelected => "the queue's namespaceSelector does not pick it".into(),
                Denial::TiedTo(own) => format!("its label {} ties it to queue {own}", keys::QUEUE),
            };
            format!("namespace {namespace} may not use queue {queue}: {why}")
        }
        Blocker::QueueIsInner { queue } => format!("queue {queue} has queues below it; name one of those"),
        Blocker::Quota { queue, pool, limit, resource, needed, used, quota, ahead, never } => {
            let place = pool.as_ref().map(|pool| format!(" in pool {pool}")).unwrap_or_default();
            let (field, why) = match limit {
                Limit::Quota => ("quota", ""),
            Limit::UserQuota(_) => ("quota for each user", ""),
                Limit::Guarantee => {
                    ("guarantee", " guaranteed, and a group that is not preemptible may not borrow")
                }
            };
            let payer = match limit {
                Limit::UserQuota(user) => format!("in queue {queue}, user {user}"),
                Limit::Quota | Limit::Guarantee => format!("queue {queue}"),
            };
            let never = match never {
                Some(never) => format!("; and {}, so it can never fit these nodes", shortage::why_never(never, None)),
                None if needed > quota => format!(", so it cannot start unless the {field} is raised"),
                None => String::new(),
            };
            let ahead = (*ahead > 0)
                .then(|| format!(", and pods ahead of this one wait for {}", readable(resource, *ahead)));
            let [needed, used, quota] = [needed, used, quota].map(|amount| readable(resource, *amount));
            format!(
                "needs {needed} {}{place}; {payer} uses {used} of {quota}{why}{}{never}",
                resource.name(),
                ahead.unwrap_or_default()
            )
        }
        Blocker::BehindReservation { group, queue, quota, until, .. } => {
            let holder = group.as_ref().map_or_else(|| "a group".into(), |name| format!("group {name}"));
            let what = if quota.is_some() { "quota" } else { "room" };
            let backfill = until.map(|time| {
                format!("; it may go first if its maxRuntimeSeconds ends it by {:.0}", clock::timestamp(time))
            });
            format!(
                "{BEHIND_RESERVATION} {what} is reserved for {holder} of queue {queue}, which is ahead of it{}",
                backfill.unwrap_or_default()
            )
        }
        Blocker::NodesBooked { booking, end_by, free_at } => {
            let before = end_by.map(|time| format!("; it may go first if its maxRuntimeSeconds ends it by {:.0}", clock::timestamp(time)));
            format!("it would fit, but Booking {booking} has the free nodes until {:.0}{}", clock::timestamp(*free_at), before.unwrap_or_default())
        }
        Blocker::BookingAhead { booking, start } => {
            format!("its Booking {booking} begins at {:.0}, and no other room is free for it now", clock::timestamp(*start))
        }
        Blocker::NotReadyInTime(backoff) => {
            let again = if backoff.timeouts > 1 { format!(", {} times in a row", backoff.timeouts) } else { String::new() };
            format!("{}{again}; it may start again at {:.0}", eviction(Cause::NotReady), clock::timestamp(backoff.until))
        }
        Blocker::Preempting => "pods are being evicted for it, and it starts when they have gone".into(),
        Blocker::Capacity(shortage) => shortage::explain(shortage),
        Blocker::TooCostly(effort) => format!("it is too costly to judge; {}", simplification(*effort)),
        Blocker::MinResources { resource, needed, free } => {
            let [needed, free] = [needed, free].map(|amount| readable(resource, *amount));
            format!(
                "minResources needs {needed} {} beyond its pods; {free} would be free and not promised to others",
                resource.name()
            )
        }
        Blocker::TimedOut(cause) => {
            format!("{}; no pod is bound until the spec or the pods' owner changes", eviction(*cause))
        }
        Blocker::JobEnded { kind, name, cause } => format!(
            "{}, so Muster has ended {kind} {name}; no pod is bound while that has the annotation {}",
            eviction(*cause), keys::ENDED
        ),
        Blocker::Suspended { kind, name, cause: None } => format!("{kind} {name} is suspended, and not by Muster"),
        Blocker::Suspended { kind, name, cause: Some(cause) } => format!(
            "Muster has suspended {kind} {name}, and resumes it when its pods have gone: {}", eviction(*cause)
        ),
        Blocker::ResumeRefused { kind, name, message } => format!(
            "Muster has suspended {kind} {name}, and tries at least once a minute to resume it; the API server refuses: {message}"
        ),
        Blocker::RanOutEarlierLimit => {
            "the group ran longer than the maxRuntimeSeconds that it started with; its next pods start on the new one".into()
        }
        Blocker::BindRefused { pod, message } => format!("the Binding of pod {pod} was refused: {message}"),
        Blocker::BeingEvicted(cause) => {
            format!("its running pods are being evicted first: {}", eviction(*cause))
        }
        Blocker::EvictionRefused { pod, message } => refused_eviction(pod, message),
    })
}

fn simplification(effort: Effort) -> String {
    match effort {
        Effort::Nodes => format!(
            "give its pods fewer different shapes, or fewer tolerations and node affinity terms ({MAX_NODE_REQUIREMENTS} at most)"
        ),
        Effort::Members => "give it fewer late members, or its pods fewer different shapes".into(),
        Effort::Terms => format!(
            "give its pods fewer affinity and spread terms ({MAX_POD_REQUIREMENTS} at most), and have each select a label's value"
        ),
        Effort::Devices => "give its claims fewer requests, alternatives and constraints".into(),
    }
}

pub(crate) fn refused_eviction(pod: &str, words: &str) -> String {
    format!("the eviction of pod {pod} was refused: {words}")
}

pub(crate) fn stuck_victim(StuckVictim { node, is_refused, pod, refusal }: &StuckVictim) -> String {
    let pod = pod.as_ref().map_or_else(|| "a pod".into(), |name| format!("pod {name}"));
    let words = refusal.as_ref().map(|words| format!(": {words}")).unwrap_or_default();
    match is_refused {
        true => format!("; {pod} on node {node} was to be evicted for it, and the API server refused{words}"),
        false => format!("; {pod} on node {node} was evicted for it, and is stuck terminating"),
    }
}

fn claim_trouble(trouble: &ClaimTrouble) -> String {
    match trouble {
        ClaimTrouble::Missing => "does not exist".into(),
        ClaimTrouble::Lost => "has lost its volume".into(),
        ClaimTrouble::Deleting => "is being deleted".into(),
        ClaimTrouble::NotOwned => "is for an ephemeral volume, and the pod does not own it".into(),
        ClaimTrouble::Invalid(problem) => format!("is invalid: {problem}"),
        ClaimTrouble::NoClass(class) => format!("names StorageClass {class}, which does not exist"),
        ClaimTrouble::NoVolume(volume) => {
            format!("is bound to PersistentVolume {volume}, which does not exist")
        }
        ClaimTrouble::Unbound => "is not bound yet".into(),
        ClaimTrouble::Awaited => "is waiting for its volume; the group keeps its room meanwhile".into(),
        ClaimTrouble::Overdue(after) => {
            format!(
                "got no volume in {} s, so the group gave up its room; see the claim's events",
                after.as_secs()
            )
        }
        ClaimTrouble::Retracted => {
            "did not get the volume or node chosen for it; another will be tried".into()
        }
        ClaimTrouble::Refused(words) => format!("could not be given a volume: {words}"),
    }
}

pub fn eviction(cause: Cause) -> &'static str {
    match cause {
        Cause::BindUndone => "the rest of the gang could not be bound",
        Cause::Requeued => "replacements found no room within recovery.timeoutSeconds",
        Cause::WaitLimit => "the group waited longer than maxWaitSeconds",
        Cause::RuntimeLimit => "the group ran longer than maxRuntimeSeconds",
        Cause::Preempted => "a group of higher priority in the queue needs the room",
        Cause::Reclaimed => "the queue has borrowed beyond its guarantee, and another needs the room back",
        Cause::SpareTaken => "it had borrowed the spare of a gang that has lost a member",
        Cause::Booked => "its nodes are booked",
        Cause::NotReady => "its members were not all Ready within recovery.readyTimeoutSeconds",
    }
}

/// The same, with the group that gets the room.
pub fn eviction_for(cause: Cause, claimant: Option<&Beneficiary>) -> String {
    let whom = claimant.map(|claimant| match claimant {
        Beneficiary::Group { queue, name: Some(name) } => {
            format!("; the room is for group {name} of queue {queue}")
        }
        Beneficiary::Group { queue, name: None } => format!("; the room is for a group of queue {queue}"),
        Beneficiary::Booking(name) => format!("; the room is for Booking {name}"),
    });
    format!("{}{}", eviction(cause), whom.unwrap_or_default())
}

pub fn checkpoint_ignored(checkpoint: &Checkpoint) -> String {
    let why = match checkpoint {
        Ok(time) => format!("{:.0} is in the future", clock::timestamp(*time)),
        Err(text) => format!("{text:?} is no time in RFC 3339, such as 2027-01-07T08:00:00Z"),
    };
    format!("the annotation {} is ignored: {why}", keys::CHECKPOINTED_AT)
}

pub fn usage_lost(cause: &str) -> String {
    one_line(&format!("the queue's usage and fair share are counted afresh from now: {cause}"))
}

pub(crate) fn queue_state(state: &QueueState) -> String {
    match state {
        QueueState::Open => "is open".into(),
        QueueState::Paused => "is paused".into(),
        QueueState::Closed(_) => "is closed, and takes no new groups".into(),
        QueueState::Invalid(problem) => format!("is invalid: {problem}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::convert::text::MAX_BYTES;

    #[test]
    fn text_from_users_stays_one_bounded_line() {
        let message = explain(&Blocker::InvalidSpec { problem: "é\n\u{1b}[2J".repeat(500).into() });
        assert!(message.len() <= MAX_BYTES && !message.contains(char::is_control));
    }
}
