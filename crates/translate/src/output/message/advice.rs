//! What would let a group start. It follows from the blocker, so it cannot disagree with the reason.

use muster_api::{Eviction, keys};
use muster_engine::{Amount, Blocker, Denial, GroupView, Limit, Never, Progress, Rejection, Shortage, Time};

use super::one_line;
use crate::convert::amounts::readable;
use crate::convert::clock;

/// What its owner can do comes first, then what an admin can.
pub fn of(blocker: &Blocker, view: &GroupView, eviction: Option<&Eviction>) -> Vec<String> {
    let mut advice = Vec::from_iter(sweep(blocker, view));
    advice.extend(members_that_fit(blocker, view).and_then(|size| smaller(size, "the nodes have", view)));
    advice.extend(end_by(blocker).map(|time| {
        let time = clock::timestamp(time);
        format!("give it a maxRuntimeSeconds that ends it by {time:.0}, when the room is needed")
    }));
    match blocker {
        Blocker::Quota { never: Some(never), .. } => advice.extend([
            for_never(never, None),
            "ask an admin for nodes that can hold it, and for quota".into(),
        ]),
        Blocker::Quota { .. } => advice.extend(for_quota(blocker, view)),
        Blocker::Capacity(shortage) => advice.extend(for_nodes(shortage)),
        Blocker::Members { gated: 0, .. } | Blocker::SegmentMembers { .. } => {
            advice.push(for_members(view, eviction))
        }
        _ => advice.extend(usual_cure(blocker)),
    }
    advice.iter().map(|words| one_line(words)).collect()
}

/// `None` for a gang that runs, as a smaller minimum would not help the members that wait beyond it.
pub fn members_that_fit(blocker: &Blocker, view: &GroupView) -> Option<u32> {
    let Blocker::Capacity(it) = blocker else { return None };
    (it.fit > 0 && it.segments.is_none() && view.counts.bound < view.min_member)
        .then(|| (view.min_member + it.fit).saturating_sub(it.needed))
}

/// A time limit that ended the group by then would let it go first.
pub fn end_by(blocker: &Blocker) -> Option<Time> {
    match blocker {
        Blocker::BehindReservation { until: time, .. } | Blocker::NodesBooked { end_by: time, .. } => *time,
        _ => None,
    }
}

fn smaller(size: u32, what: &str, view: &GroupView) -> Option<String> {
    let pods = if size == 1 { "pod" } else { "pods" };
    (1..view.min_member)
        .contains(&size)
        .then(|| format!("make it smaller: {what} room for {size} {pods} now"))
}

/// An Indexed Job is a gang by default, and many are not meant to be.
fn sweep(blocker: &Blocker, view: &GroupView) -> Option<String> {
    let owners = view.generated.iter().flat_map(|it| &it.owners);
    let job = owners.into_iter().find(|it| (&*it.api_version, &*it.kind) == ("batch/v1", "Job"))?;
    let has_room_for_one = |never: &Never| !matches!(never, Never::Room { capacity: 0, .. } | Never::Devices);
    let one_could_start = match blocker {
        Blocker::Quota { needed, quota, never, .. } => {
            *needed <= quota.saturating_mul(view.min_member.into())
                && never.as_deref().is_none_or(has_room_for_one)
        }
        Blocker::Capacity(shortage) => shortage.why_never().as_ref().is_none_or(has_room_for_one),
        _ => false,
    };
    let is_too_large = one_could_start && view.progress == Progress::NotAdmitted && view.min_member > 1;
    is_too_large.then(|| {
        format!(
            "if its pods need not run together, as in a sweep, annotate Job {} with {}: \"false\"",
            job.name,
            keys::GANG
        )
    })
}

fn for_quota(blocker: &Blocker, view: &GroupView) -> Vec<String> {
    let Blocker::Quota { queue, pool, limit, resource, needed, used, quota, ahead, .. } = blocker else {
        return Vec::new();
    };
    let (members, free) = (Amount::from(view.min_member), (quota - used - ahead).max(0));
    // The need is then likely to be that of so many like pods.
    let is_even = view.progress == Progress::NotAdmitted && members > 0 && needed % members == 0;
    let size = free.saturating_mul(members).checked_div(*needed).and_then(|it| u32::try_from(it).ok());
    let mut advice =
        Vec::from_iter(size.filter(|_| is_even).and_then(|it| smaller(it, "the quota has", view)));
    let (field, rivals) = match limit {
        Limit::Quota => ("the quota", format!("queue {queue}")),
        Limit::UserQuota(user) => ("perUser.quota", format!("user {user}")),
        Limit::Guarantee => {
            advice.push("leave out preemptible: false, so that it may borrow".into());
            ("the guarantee", format!("queue {queue}"))
        }
    };
    let (ask, enough) = match needed > quota {
        true => (format!("ask for at most {} {}", readable(resource, *quota), resource.name()), *needed),
        false => (format!("wait for other jobs of {rivals} to end"), used + ahead + needed),
    };
    let place = pool.as_ref().map(|pool| format!(" in pool {pool}")).unwrap_or_default();
    let enough = format!("{} {}{place}", readable(resource, enough), resource.name());
    advice.extend((*quota > 0).then_some(ask));
    advice.push(format!("ask an admin to raise {field} of queue {queue} to {enough}"));
    advice
}

fn for_nodes(shortage: &Shortage) -> Vec<String> {
    let Shortage { census, domain, .. } = shortage;
    let Some(never) = shortage.why_never() else {
        let closed = census
            .rejected
            .iter()
            .filter(|_| census.lacking.is_empty())
            .filter_map(|(why, _)| for_rejection(why));
        return closed
            .take(1)
            .chain(["wait for other jobs to end, or ask an admin for more nodes".into()])
            .collect();
    };
    let has = |is_it: fn(&Rejection) -> bool| census.rejected.iter().any(|(why, _)| is_it(why));
    let lacks_domains = domain.is_empty() && has(|why| matches!(why, Rejection::NoDomain(_)));
    let mut advice = Vec::new();
    if census.capacity == 0 || lacks_domains {
        let mut rejected = Vec::from_iter(&census.rejected);
        rejected.sort_by_key(|(_, nodes)| std::cmp::Reverse(*nodes));
        advice.extend(rejected.into_iter().filter_map(|(why, _)| for_rejection(why)).take(2));
    }
    let is_closed_everywhere = (census.capacity == 0 || lacks_domains) && census.lacking.is_empty();
    advice.extend((!is_closed_everywhere).then(|| for_never(&never, Some(!domain.is_empty()))));
    if !matches!(never, Never::Consumers { .. }) {
        let is_any_out = has(is_out_of_service);
        advice.extend(
            is_any_out
                .then(|| "wait for the nodes that are out of service, if they would make enough".into()),
        );
        advice.push("ask an admin for nodes that can hold it; waiting for other jobs does not help".into());
    }
    advice
}

/// `is_in_domain` is `None` where no search has shown whether a topology confines the gang.
fn for_never(never: &Never, is_in_domain: Option<bool>) -> String {
    let looser = "or move the key from topology.required to topology.preferred";
    match (never, is_in_domain) {
        (Never::Room { capacity: 0, .. }, None) => {
            "check its requests, node selectors and topology.required: no node would take one of its pods"
                .into()
        }
        (Never::Room { capacity: 0, .. }, _) => {
            "ask for less in each pod, and check the resources' names: no node that is open to it has enough"
                .into()
        }
        (Never::Room { capacity, .. }, Some(true)) => format!(
            "make it smaller, as one domain holds at most {capacity} of these pods; or cut it into segments; {looser}"
        ),
        (Never::Room { capacity, .. }, _) => {
            format!("make it smaller: at most {capacity} of these pods would fit together")
        }
        (Never::Domains { .. }, _) => {
            format!("ask for fewer pods in each domain, or fewer segments; {looser}")
        }
        (Never::Sum { resource, .. }, _) => format!("ask for less {} in all", resource.name()),
        (Never::Apart { domains, .. }, _) => {
            format!("ask for at most {domains} such pods, or loosen their anti-affinity")
        }
        (Never::Devices, _) => "correct the device class, the selectors or the count in its claims".into(),
        (Never::Consumers { .. }, _) => "give its pods a ResourceClaimTemplate in place of the claim".into(),
    }
}

fn for_rejection(why: &Rejection) -> Option<String> {
    Some(match why {
        Rejection::NoDomain(key) => {
            format!("check the key {key} in topology.required against the nodes' labels")
        }
        Rejection::NodeSelector => "check its nodeSelector against the nodes' labels".into(),
        Rejection::NodeAffinity => "check its node affinity against the nodes' labels".into(),
        Rejection::Taint(key) if !is_out_of_service(why) => {
            format!("tolerate the taint {key}, if those nodes are meant for it")
        }
        _ => return None,
    })
}

fn is_out_of_service(why: &Rejection) -> bool {
    match why {
        Rejection::Taint(key) => key.starts_with("node.kubernetes.io/"),
        why => matches!(why, Rejection::Cordoned | Rejection::Unhealthy(_) | Rejection::Avoided),
    }
}

fn for_members(view: &GroupView, eviction: Option<&Eviction>) -> String {
    match eviction.filter(|_| view.progress == Progress::NotAdmitted) {
        Some(eviction) => format!(
            "Muster has evicted its pods ({}): wait for their controller to make them again, or create them anew if they have none",
            eviction.reason
        ),
        None => "see why its job has made no more pods, with kubectl describe on the job".into(),
    }
}

fn usual_cure(blocker: &Blocker) -> Option<String> {
    let words = match blocker {
        Blocker::OnHold(object) => {
            return Some(format!("remove the annotation {} from {object}", keys::HOLD));
        }
        Blocker::Suspended { kind, name, cause: None } => return Some(format!("resume {kind} {name}")),
        Blocker::QueueNotAllowed { denial: Denial::TiedTo(own), .. } => {
            return Some(format!("name no queue, so that it goes to the namespace's own, {own}"));
        }
        Blocker::Quota { .. } | Blocker::Capacity(_) | Blocker::SegmentMembers { .. } => return None,
        Blocker::Members { .. } => "wait for whoever set the scheduling gates to remove them",
        Blocker::EarlierJob { .. } | Blocker::EarlierRevision => {
            "wait for the old pods to go, or delete them"
        }
        Blocker::LostRanks => "wait for its controller to make the lost pods again",
        Blocker::WrongScheduler { .. } => "name Muster as the schedulerName in every pod template",
        Blocker::QueueNotFound { .. } => "correct the queue's name; muster queues lists them",
        Blocker::QueueIsInner { .. } => "name a queue that has none below it; muster queues lists them",
        Blocker::QueueNotOpen { .. } | Blocker::QueueNotAllowed { .. } => {
            "ask an admin for a queue that is open to this namespace"
        }
        Blocker::BehindReservation { .. } => "wait for the group ahead to start",
        Blocker::MinResources { .. } => "wait for other jobs to end, or lower minResources",
        Blocker::NodesBooked { .. } | Blocker::BookingAhead { .. } => "wait for the time that is named",
        Blocker::NotReadyInTime(_) => {
            "see why its pods were not Ready, or raise recovery.readyTimeoutSeconds; Muster tries again"
        }
        Blocker::Preempting | Blocker::BeingEvicted(_) => "wait for the evicted pods to stop",
        Blocker::Suspended { .. } => "wait: Muster resumes the job by itself",
        Blocker::Claim { .. } | Blocker::DeviceClaim { .. } | Blocker::LateClaim { .. } => {
            "see the claim that is named, with kubectl describe"
        }
        Blocker::BindRefused { .. } | Blocker::EvictionRefused { .. } | Blocker::ResumeRefused { .. } => {
            "ask an admin about the policy that refused it; Muster goes on trying"
        }
        Blocker::InvalidSpec { .. }
        | Blocker::Disagreement { .. }
        | Blocker::RuntimeTooLong { .. }
        | Blocker::PriorityClassNotFound { .. }
        | Blocker::NoRank { .. }
        | Blocker::Unsupported { .. } => "correct what is named; a change to a pod's spec needs a new pod",
        Blocker::TooCostly(_) => "simplify what is named, and submit it again",
        Blocker::TimedOut(_) | Blocker::JobEnded { .. } => "raise the time limit, or submit the job anew",
        Blocker::RanOutEarlierLimit => "wait for its controller to make new pods",
        Blocker::GroupNotFound { .. } | Blocker::Unresolved { .. } => {
            "create what is named, or ask an admin to let Muster read it"
        }
    };
    Some(words.into())
}
