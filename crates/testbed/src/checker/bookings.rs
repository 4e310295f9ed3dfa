//! A Booking has the nodes that it asks for, nobody takes them who may not, and they are clear at its start.

use muster_engine::*;

use super::booked::Booked;
use super::cluster::*;
use super::moment::Moment;
use super::placement::Binding;
use super::verdicts::Promise::{LegalPlacement, TrueReasons};
use super::verdicts::Verdicts;

/// A Binding to a booked node. It is judged at the next quiet point, as only that shows whether the Booking has moved.
#[derive(Clone)]
pub struct Entry {
    booking: Name,
    pod: Name,
    node: Name,
    is_allowed: bool,
}

impl Entry {
    pub fn judge(&self, moment: &Moment, verdicts: &Verdicts) {
        let Self { booking, pod, node, is_allowed } = self;
        if moment.statuses.bookings.get(booking).is_some_and(|it| it.record.nodes.contains(node)) {
            verdicts.require(LegalPlacement, "bookings honoured", *is_allowed, || {
                format!("{pod} is bound to {node} of Booking {booking}")
            });
        }
    }
}

/// `bookings` are those of the last quiet point, and `quiet_at` its time.
pub fn entries(
    Binding { cluster, pod, history, changes, .. }: &Binding,
    bookings: &[Booked],
    quiet_at: Time,
    now: Time,
) -> Vec<Entry> {
    let Some((stamp, node)) =
        pod.stamp.as_ref().zip(pod.node.as_ref()).filter(|_| !changes.hardware && !changes.policy)
    else {
        return Vec::new();
    };
    let mut entries = Vec::new();
    for booked in bookings.iter().filter(|it| it.has(pod) && now < it.spec.end) {
        let start = booked.spec.start;
        let limits =
            history.written.iter().filter_map(|it| history.shortest_limit(it)).chain(stamp.terms.max_runtime);
        let ends_first = limits
            .min()
            .zip(history.earliest_start(pod))
            .is_some_and(|(limit, since)| since + limit <= start);
        let may_be_there =
            history.may_restart() || history.start(pod).is_some_and(|it| it.pods_bound > stamp.size.min(1));
        let may_borrow =
            booked.spec.evicts && (stamp.terms.preemptible || history.written.iter().any(|it| !it.protected));
        let is_allowed = booked.may_be_own(queue_of(pod), &history.written, cluster)
            || (quiet_at < start && (ends_first || may_borrow || may_be_there));
        entries.push(Entry {
            booking: booked.name.clone(),
            pod: pod.name.clone(),
            node: node.clone(),
            is_allowed,
        });
    }
    entries
}

/// Whether a Booking that evicts has a node of one of the victims, is not theirs, and is about to start.
pub fn is_cause_of(id: &GroupId, pods: &[&Pod], moment: &Moment) -> bool {
    let (cluster, specs) = (moment.cluster, &moment.histories[id].written);
    moment.bookings.iter().any(|booked| {
        let is_own =
            specs.iter().all(|it| booked.is_named_by(it)) && booked.is_for(moment.queue_of(id), cluster);
        booked.spec.evicts
            && !is_own
            && booked.drain_time(id, cluster) <= moment.now
            && pods.iter().any(|pod| booked.has(pod) || pod.node.is_none())
    })
}

/// `earlier` are those of the last quiet point, unless the nodes or the queues have changed since.
pub fn judge_at_rest(moment: &Moment, earlier: &[Booked], verdicts: &Verdicts) {
    judge_choices(moment, earlier, verdicts);
    let cluster = moment.cluster;
    for booked in &moment.bookings {
        for pod in cluster.on_nodes().filter(|pod| booked.has(pod) && pod.stamp.is_some() && is_live(pod)) {
            let Some(id) = group_of(pod)
                .filter(|id| !booked.may_be_own(queue_of(pod), &moment.histories[id].written, cluster))
            else {
                continue;
            };
            let is_listed =
                moment.statuses.bookings[&booked.name].in_the_way.iter().any(|it| it.name == id.name);
            verdicts.require(TrueReasons, "obstacles", is_listed, || {
                format!("Booking {} does not list {}", booked.name, id.name)
            });
            if booked.spec.evicts && booked.spec.start <= moment.now {
                verdicts.require(
                    LegalPlacement,
                    "drained nodes",
                    moment.now < moment.histories[&id].eviction_rests_until,
                    || format!("{} still runs on a node of Booking {}", pod.name, booked.name),
                );
            }
        }
    }
}

/// A Booking is refused only for a true reason. Otherwise it has as many nodes as it can, and no other has them then.
fn judge_choices(moment: &Moment, earlier: &[Booked], verdicts: &Verdicts) {
    let objects = moment.cluster.objects;
    let is_sound = |node: &Name| {
        !moment.avoided.contains(&node)
            && objects.nodes.get(node).is_some_and(|it| !it.cordoned && it.symptoms.signals.is_empty())
    };
    for (name, spec) in objects.bookings.iter().filter_map(|(name, it)| Some((name, it.spec.as_ref().ok()?)))
    {
        let status = &moment.statuses.bookings[name];
        let rivals = || {
            moment
                .bookings
                .iter()
                .filter(|it| it.name != *name && it.spec.start < spec.end && spec.start < it.spec.end)
        };
        let matching = Vec::from_iter(
            objects.nodes.values().filter(|it| selects(&spec.selector, &it.labels)).map(|it| &it.name),
        );
        let open = Vec::from_iter(matching.iter().filter(|node| rivals().all(|it| !it.nodes.contains(node))));
        let (needed, nodes) =
            (spec.count.map_or(matching.len().max(1), |it| it as usize), &status.record.nodes);
        let has_no_queue =
            !spec.queues.is_empty() && spec.queues.iter().all(|it| !objects.queues.contains_key(it));
        let is_right = match &status.phase {
            BookingPhase::Over => spec.end <= moment.now,
            BookingPhase::Refused(BookingRefusal::Overlap(other))
                if moment.statuses.bookings[other].phase == BookingPhase::Over =>
            {
                nodes.is_empty() && objects.bookings[other].spec.as_ref().is_ok_and(|it| spec.start < it.end)
            }
            BookingPhase::Refused(BookingRefusal::Overlap(_))
                if moment.statuses.bookings.values().any(|it| it.phase == BookingPhase::Over) =>
            {
                nodes.is_empty() && open.len() < matching.len()
            }
            BookingPhase::Refused(_) => nodes.is_empty() && (has_no_queue || open.len() < needed),
            phase => {
                // Once it has begun, maintenance gets no further nodes, and a team only those that it may clear.
                let is_fixed = spec.count.is_some() && *phase == BookingPhase::Begun && nodes.len() < needed;
                let is_kept = earlier
                    .iter()
                    .filter(|it| it.name == *name && it.spec == *spec && it.has_begun)
                    .all(|it| {
                        it.nodes
                            .iter()
                            .all(|node| nodes.contains(node) || !is_sound(node) || !open.contains(&&node))
                    });
                (*phase == BookingPhase::Begun) == (spec.start..spec.end).contains(&moment.now)
                    && !has_no_queue
                    && is_kept
                    && nodes.iter().all(|it| open.contains(&&it))
                    && (nodes.len() == needed.min(open.len()) || is_fixed)
            }
        };
        verdicts.require(TrueReasons, "booked nodes", is_right, || {
            format!("Booking {name} asks for {spec:?}, and has {status:?}")
        });
    }
}
