//! What would let a group start.

use muster_api::reasons;
use muster_engine::{Amount, GroupId, Name, Resource, Resources};
use muster_translate::readable;

use super::Explanation;
use super::survey::Survey;
use crate::output::pods;
use crate::picture::Picture;

const QUEUES_NAMED: usize = 3;

/// A quota that a demand would pass.
pub struct Shortfall {
    pub queue: Name,
    pub resource: Resource,
    free: Amount,
    /// The quota that would cover it.
    enough: Amount,
}

/// The one that leaves the smallest part of the demand.
pub fn tightest(picture: &Picture, queue: &str, demand: &Resources) -> Option<Shortfall> {
    let shortfalls = picture.lineage(queue).flat_map(|(queue, spec)| {
        let used = picture.used(queue);
        spec.quota.iter().filter(|(meter, _)| meter.pool.is_none()).filter_map(move |(meter, quota)| {
            let (used, needed) = (used.get(meter), demand.get(&meter.resource));
            let shortfall = Shortfall {
                queue: queue.clone(),
                resource: meter.resource.clone(),
                free: (quota - used).max(0),
                enough: used + needed,
            };
            (needed > shortfall.free).then(|| (shortfall.free.saturating_mul(1_000_000) / needed, shortfall))
        })
    });
    shortfalls.min_by_key(|(part, _)| *part).map(|(_, shortfall)| shortfall)
}

pub fn of(it: &Explanation, survey: &Survey, id: &GroupId, demand: &Resources) -> Vec<String> {
    let Some(reason) = it.reason.as_deref() else { return Vec::new() };
    let (picture, queue) = (&survey.picture, it.queue.as_deref().unwrap_or_default());
    let leeway = picture.groups.get(id).and_then(|group| group.status.leeway.clone()).unwrap_or_default();
    let bound = picture.groups.get(id).map_or(0, |group| group.status.bound);
    let smaller = |size: i64, of: &str| {
        ((1..it.min_member).contains(&size) && i64::from(bound) < it.min_member)
            .then(|| format!("make it smaller: {of} room for {} now", pods(size)))
    };

    let mut advice = Vec::new();
    let short = tightest(picture, queue, demand).filter(|_| reason == reasons::QUOTA_EXCEEDED);
    if let Some(short) = &short {
        let size =
            Amount::from(it.min_member).saturating_mul(short.free) / demand.get(&short.resource).max(1);
        advice.extend(smaller(size as i64, "the quota has"));
        let (resource, enough) = (short.resource.name(), readable(&short.resource, short.enough));
        advice
            .push(format!("ask an admin to raise the quota of queue {} to {enough} {resource}", short.queue));
    }
    advice.extend(leeway.members.and_then(|members| smaller(members.into(), "the nodes have")));
    if let Some(end) = leeway.end_by {
        advice
            .push(format!("give it a maxRuntimeSeconds that ends it by {}, when the room is needed", end.0));
    }
    // Where the shortfall cannot be told, as in a pool, another queue may have the same.
    if short.is_some()
        || [reasons::QUEUE_NOT_FOUND, reasons::QUEUE_NOT_OPEN, reasons::QUEUE_NOT_ALLOWED].contains(&reason)
    {
        let has_room = |other: &&Name| {
            ***other != *queue
                && survey.access.view().takes_groups(other, &id.namespace)
                && tightest(picture, other, demand).is_none()
        };
        let others: Vec<_> =
            picture.queues.keys().filter(has_room).take(QUEUES_NAMED).map(|name| &**name).collect();
        let is_written =
            it.kind == "PodGroup" && picture.members(id).all(|pod| pod.template.declaration.is_none());
        let how = match is_written {
            true => "give the PodGroup spec.queue".into(),
            false => format!("submit it with the label {}", muster_api::keys::QUEUE),
        };
        let advise = || format!("{how}: {}, which has quota for it", others.join(" or "));
        advice.splice(..0, (!others.is_empty()).then(advise));
    }
    advice.extend(usual_cure(reason).map(String::from));
    advice
}

fn usual_cure(reason: &str) -> Option<&'static str> {
    Some(match reason {
        reasons::WAITING_FOR_MEMBERS => {
            "see why its job has made no more pods, with kubectl describe on the job"
        }
        reasons::WRONG_SCHEDULER => "set schedulerName: muster in every pod template",
        reasons::QUEUE_NOT_FOUND | reasons::QUEUE_NOT_OPEN | reasons::QUEUE_NOT_ALLOWED => {
            "ask an admin for a queue that is open to this namespace"
        }
        reasons::QUOTA_EXCEEDED => "wait for other groups of the queue to end",
        reasons::USER_QUOTA_EXCEEDED => {
            "end other groups of the same user, ask for less, or ask an admin to raise perUser.quota"
        }
        reasons::ON_HOLD => "remove the annotation, with kubectl annotate KIND NAME muster.dev/hold-",
        reasons::INSUFFICIENT_CAPACITY | reasons::UNSCHEDULABLE => {
            "wait for other groups to end, ask for less in each pod, or add nodes"
        }
        reasons::BEHIND_RESERVATION => "wait for the group ahead to start",
        reasons::NODES_BOOKED => {
            "wait for the time that is named; kubectl get bookings lists all, if you may read them"
        }
        reasons::READY_TIMEOUT => {
            "see why its pods were not Ready, or raise recovery.readyTimeoutSeconds; Muster tries again"
        }
        reasons::PREEMPTING | reasons::BEING_EVICTED => "wait for the evicted pods to stop",
        reasons::WAITING_FOR_VOLUMES | reasons::WAITING_FOR_DEVICES => {
            "see the claim that is named, with kubectl describe"
        }
        reasons::BIND_REFUSED | reasons::EVICTION_REFUSED => {
            "ask an admin about the policy that refused it; Muster goes on trying"
        }
        reasons::UNSUPPORTED | reasons::INVALID_SPEC => "change the field that is named, and submit it again",
        reasons::TOO_COSTLY => "simplify what is named, and submit it again",
        reasons::TIMED_OUT => "raise the time limit, or submit the job anew",
        reasons::POD_GROUP_NOT_FOUND => "create what is named, or ask an admin to let Muster read it",
        _ => return None,
    })
}
