//! Nothing idles without cause, and every wait has a true reason.

use muster_engine::*;

use super::layouts;
use super::moment::Moment;
use super::room::Room;
use super::verdicts::Promise::{NobodyStarves, TrueReasons};
use super::verdicts::Verdicts;

pub fn judge_at_rest(moment: &Moment, verdicts: &Verdicts) {
    for id in moment.cluster.groups.keys() {
        let reservation = moment.statuses.groups.get(id).and_then(|status| status.reservation.as_ref());
        let waits = moment.cluster.waiting(id).next().is_some();
        if reservation.is_some() {
            let others = |pod: &Pod| pod.template.other_scheduler.is_some() && !pod.terminating;
            let could_fit = moment.best_room(id, others).may_hold(&moment.needed_pods(id));
            let is_for_holds = moment.is_preempting(id) && !moment.holds_of(id).is_empty();
            verdicts.require(NobodyStarves, "reservations", (waits || is_for_holds) && could_fit, || {
                format!("{} can never start, and has {reservation:?}", id.name)
            });
        }
        if waits {
            judge_reason(moment, id, verdicts);
            judge_idleness(moment, id, verdicts);
        }
    }
}

fn judge_reason(moment: &Moment, id: &GroupId, verdicts: &Verdicts) {
    let cluster = moment.cluster;
    let blocker = moment.statuses.groups.get(id).and_then(|status| status.blocker.as_ref());
    let jobs = || cluster.members(id).filter_map(|pod| cluster.objects.job_of(pod));
    let is_true = match blocker {
        None => false,
        // At a quiet point an eviction is unfinished only if one of its requests has failed.
        Some(Blocker::BeingEvicted(_)) => moment.now < moment.histories[id].eviction_rests_until,
        Some(Blocker::Suspended { cause, .. }) => jobs().any(|job| {
            job.state == JobState::Suspended
                && cause.is_none_or(|cause| job.mark == Some(JobMark::Suspended(cause)))
        }),
        Some(Blocker::JobEnded { .. }) => jobs().any(|job| matches!(job.mark, Some(JobMark::Ended(_)))),
        Some(Blocker::GroupNotFound { .. }) => cluster.spec(id).is_none(),
        Some(Blocker::QueueNotFound { queue }) => !cluster.objects.queues.contains_key(queue),
        Some(Blocker::QueueNotOpen { queue, .. } | Blocker::QueueIsInner { queue }) => {
            !cluster.is_open(queue)
        }
        Some(Blocker::PriorityClassNotFound { class }) => {
            !cluster.objects.priority_classes.contains_key(class) && cluster.live(id).next().is_none()
        }
        Some(Blocker::Capacity(shortage)) if shortage.never.is_some() => {
            let mut empty = Room::new(cluster, |_| false);
            empty.sites.retain(|node, _| !moment.avoided.contains(node));
            !moment.enough_pods(id).is_some_and(|gang| empty.surely_holds(&gang))
        }
        Some(Blocker::TooCostly(_)) => {
            moment.histories[id].written.iter().any(|spec| spec.min_member > 1000)
                || cluster.waiting(id).any(is_intricate)
        }
        Some(Blocker::NodesBooked { booking, free_at, .. }) => {
            moment.bookings.iter().any(|it| it.name == *booking && it.spec.end == *free_at)
        }
        Some(Blocker::BookingAhead { booking, start }) => {
            moment.now < *start
                && moment.bookings.iter().any(|it| it.name == *booking && it.spec.start == *start)
        }
        Some(Blocker::NotReadyInTime(backoff)) => {
            moment.now < backoff.until && backoff.until <= moment.histories[id].backs_off_until
        }
        Some(Blocker::OnHold(_)) => cluster.is_on_hold(id),
        Some(Blocker::RuntimeTooLong { queue, .. }) => cluster.asks_too_long(id, queue),
        Some(Blocker::Members { present, needed, .. }) => present < needed,
        Some(Blocker::SegmentMembers { segment, present, needed }) => {
            let layout = cluster.spec(id).map(|spec| &spec.layout);
            let is_in_it =
                |pod: &&Pod| layout.and_then(|it| layouts::segment_of(it, pod)).as_ref() == Some(&**segment);
            match present < needed {
                true => {
                    cluster.live(id).chain(cluster.waiting(id)).filter(is_in_it).count() <= *present as usize
                }
                false => {
                    present > needed && cluster.members(id).filter(is_in_it).count() >= *present as usize
                }
            }
        }
        Some(Blocker::NoRank { pod }) => cluster.members(id).any(|it| it.name == *pod && it.index.is_none()),
        Some(Blocker::Quota { needed, used, ahead, quota, .. }) => needed + used + ahead > *quota,
        Some(Blocker::BindRefused { .. }) => moment.histories[id].has_had_bind_refused,
        Some(Blocker::DeviceClaim {
            trouble: DeviceTrouble::Failed(_) | DeviceTrouble::Overdue(_), ..
        }) => moment.histories[id].has_waited_for_driver,
        Some(Blocker::TimedOut(_) | Blocker::RanOutEarlierLimit) => moment.may_have_timed_out(id),
        Some(_) => true,
    };
    verdicts.require(TrueReasons, "reasons", is_true, || format!("{} waits for {blocker:?}", id.name));
}

/// Whether the pod has far more rules than any job needs.
fn is_intricate(pod: &Pod) -> bool {
    let Shape { constraints, relations, devices, .. } = &*pod.template.shape;
    let requests: usize = devices.iter().map(|claim| claim.requests.len()).sum();
    constraints.tolerations.len() + relations.anti_affinity.len() + relations.spread.len() + requests > 8
}

/// A group that fits starts at once, unless that takes room that is reserved for one ahead of it, or it is too
/// costly to judge.
fn judge_idleness(moment: &Moment, id: &GroupId, verdicts: &Verdicts) {
    let (Some(gang), true) = (moment.enough_pods(id), moment.waits_only_for_room(id)) else { return };
    if matches!(moment.statuses.groups[id].blocker, Some(Blocker::TooCostly(_))) {
        return;
    }
    let (rank, queue) = (moment.rank_of(id), moment.queue_of(id));
    let is_ahead = |other: &GroupId| {
        let is_behind = moment.queue_of(other) == queue
            && rank
                .zip(moment.rank_of(other))
                .is_some_and(|(own, its)| own.0 < its.0 || own < its && !moment.take_turns(id, other));
        !is_behind || moment.is_preempting(other)
    };
    let fits = moment.sure_room(id, |_| true, is_ahead).surely_holds(&gang);
    verdicts.require(NobodyStarves, "waiting gangs", !fits, || {
        format!("{} fits, and waits for {:?}", id.name, moment.statuses.groups[id].blocker)
    });
}
