//! Whether a claimant has the right to evict a group: by priority in its own queue, by its queue's guarantee, or by its spare.

use std::time::Duration;

use muster_engine::*;

use super::cluster::*;
use super::evictions::Eviction;
use super::history::start_of;
use super::moment::Moment;
use super::plans::Plan;

type Side<'a> = Vec<(&'a Name, &'a QueueSpec)>;

impl Plan<'_> {
    pub(super) fn judge_right(&self, eviction: &Eviction) {
        let (moment, cluster) = (self.moment, self.moment.cluster);
        let (history, name) = (&moment.histories[eviction.id], &eviction.id.name);
        let Some((stamp, own_queue)) = eviction.pods[0].stamp.as_ref().zip(moment.queue_of(self.claimant))
        else {
            return self.require("rights", false, || format!("{name} was never admitted"));
        };
        let specs = history.specs_since(stamp.admitted_at);
        self.require("rights", specs.clone().any(|spec| !spec.protected), || {
            format!("{name} is not preemptible")
        });
        let since = moment.running_since(eviction.id, eviction.pods[0]).unwrap_or(stamp.admitted_at);
        let is_of_age =
            cluster.lineage(&stamp.terms.queue).all(|(_, it)| since + it.min_runtime <= moment.now);
        self.require("rights", is_of_age, || format!("{name} has not had its minRuntimeSeconds"));
        if eviction.cause == Cause::SpareTaken {
            let spares = moment.spares_of(self.claimant);
            let has_borrowed =
                cluster.members(eviction.id).flat_map(|pod| &pod.node).any(|node| spares.contains(node));
            let is_short =
                moment.statuses.groups.get(self.claimant).is_none_or(|it| it.progress != Progress::Whole)
                    || !moment.holds_of(self.claimant).is_empty()
                    || cluster.waiting(self.claimant).next().is_some();
            return self.require(
                "spares taken back",
                (has_borrowed || self.may_have_holds(eviction)) && is_short,
                || format!("{name} has no spare that it needs"),
            );
        }
        let may_preempt = cluster.waiting(self.claimant).all(|pod| !pod.template.never_preempts);
        self.require("rights", may_preempt, || "its preemptionPolicy is Never".into());

        if eviction.cause == Cause::Reclaimed {
            let is_owed =
                stamp.terms.queue != *own_queue && self.is_owed_by(own_queue, &stamp.terms.queue, eviction);
            return self.require("reclaimed", is_owed, || {
                format!("queue {} owes it nothing of {name}", stamp.terms.queue)
            });
        }
        let of_pods = cluster.members(eviction.id).map(|pod| pod.template.priority);
        let of_pods = of_pods
            .chain(history.start(eviction.pods[0]).and_then(|it| it.pod_priorities.first().copied()))
            .min();
        let priority = |spec: &GroupSpec| {
            spec.priority_class.as_ref().map_or(of_pods, |it| moment.classes.get(it).copied())
        };
        let (highest, cap) = (moment.highest_priority_of(self.claimant), cluster.caps(own_queue).priority);
        let outranks = specs.filter_map(priority).chain(moment.lowest_priority_cap).min()
            < highest.map(|it| it.min(cap.unwrap_or(it)));
        let preempts = stamp.terms.queue == *own_queue
            && cluster.objects.queues.get(own_queue).is_some_and(|it| it.preempts);
        self.require("preempted", preempts && outranks, || format!("it may not preempt {name}"));
    }

    /// Only the queues below their common ancestor count. The claimant's side must be owed something, and the victim
    /// must have borrowed that, or be under a reclaimable queue with no guarantee that covers it.
    fn is_owed_by(&self, own: &Name, other: &Name, eviction: &Eviction) -> bool {
        let cluster = self.moment.cluster;
        let below = |queue, rival| {
            Vec::from_iter(
                cluster.lineage(queue).take_while(|(name, _)| !cluster.is_under(Some(rival), name)),
            )
        };
        let (owed, side) = (self.owed_to(&below(own, other)), below(other, own));
        let is_within =
            |level, pod: &Pod, resource: &Resource| self.is_within(level, pod, resource, owed.len() == 1);
        let is_borrowed = |item: &Item| {
            let has_borrowed = |pod: &&Pod| {
                let mut verdicts = side.iter().filter_map(|level| is_within(*level, pod, &item.1)).peekable();
                cluster.use_of([*pod], item) > 0
                    && verdicts.peek().is_some()
                    && verdicts.all(|is_within| !is_within)
            };
            let names_it =
                || side.iter().flat_map(|(_, spec)| guarantees(spec)).any(|(it, _)| it.1 == item.1);
            cluster.live(eviction.id).any(|pod| has_borrowed(&pod))
                || (self.may_have_holds(eviction) && names_it())
        };
        let is_covered = |gpu: &Resource| {
            let users = || eviction.pods.iter().filter(|pod| pod.template.shape.requests.get(gpu) > 0);
            side.iter().any(|level| users().all(|pod| is_within(*level, pod, gpu) == Some(true)))
        };
        let is_reclaimable = side.iter().any(|(_, spec)| spec.reclaimable)
            && !requests_of(eviction.pods.iter().copied()).accelerator().is_some_and(is_covered);
        !owed.is_empty() && (is_reclaimable || owed.iter().any(is_borrowed))
    }

    /// The items of which the side's guarantees may have room for the claimant. There are none if it would borrow
    /// anything, by the highest queue that guarantees that overall.
    fn owed_to(&self, side: &Side) -> Vec<Item> {
        let (moment, cluster) = (self.moment, self.moment.cluster);
        let demand = moment.needed_pods(self.claimant).requests();
        let room = |queue: &Name, (item, guarantee): &(Item, Amount)| {
            let staying = cluster
                .charged_to(queue)
                .filter(|pod| !is_leaving(pod) && !moment.announced.contains(&pod.uid));
            (guarantee - cluster.use_of(staying, item)).max(0)
        };
        let (mut owed, mut settled) = (Vec::new(), Vec::new());
        for (queue, spec) in side.iter().rev() {
            for (item, guarantee) in guarantees(spec).filter(|(item, _)| !settled.contains(&item.1)) {
                let needed = if item.0.is_some() { 1 } else { demand.get(&item.1).max(1) };
                owed.extend((needed <= room(queue, &(item.clone(), guarantee))).then_some(item));
            }
            for (item, _) in guarantees(spec).filter(|(item, _)| item.0.is_none()) {
                // A pool's guarantee stands by itself, here or higher up.
                let pools =
                    side.iter().flat_map(|(queue, spec)| guarantees(spec).map(move |it| (*queue, it)));
                let pools =
                    pools.filter(|(_, (it, _))| it.0.is_some() && it.1 == item.1 && owed.contains(it));
                let in_pools: Amount = pools.map(|(queue, it)| room(queue, &it)).sum();
                if !settled.contains(&item.1) && !owed.contains(&item) && demand.get(&item.1) > in_pools {
                    return Vec::new();
                }
                settled.push(item.1);
            }
        }
        owed.sort();
        owed.dedup();
        owed
    }

    /// Whether the queue's guarantee surely covered the pod's use of the resource until its last victim went: that of
    /// the pod's pool, or else the overall one. `None` if it has neither.
    fn is_within(
        &self,
        (queue, spec): (&Name, &QueueSpec),
        pod: &Pod,
        resource: &Resource,
        is_only_item: bool,
    ) -> Option<bool> {
        let node = self.moment.cluster.node_of(pod);
        let named = guarantees(spec).filter(|(item, _)| item.1 == *resource && is_in_pool(node, item));
        let (item, guarantee) = named.max_by_key(|(item, _)| item.0.is_some())?;
        let is_only_item =
            is_only_item && !spec.reclaimable && guarantees(spec).all(|(item, _)| item.0.is_none());
        Some(self.use_before_last_victim(queue, &item, is_only_item) <= guarantee)
    }

    /// The most that the queue may have used when the last of its victims was chosen.
    fn use_before_last_victim(&self, queue: &Name, item: &Item, is_only_item: bool) -> Amount {
        let (moment, cluster) = (self.moment, self.moment.cluster);
        let is_under = |it: &&&Eviction| cluster.is_under(queue_of(it.pods[0]), queue);
        if self.evictions.iter().filter(is_under).any(|it| self.may_have_holds(it)) {
            return Amount::MAX;
        }
        let beyond = |id: &GroupId| {
            let reservation = moment.statuses.groups.get(id).and_then(|status| status.reservation.as_ref());
            let claimed =
                if moment.is_preempting(id) { reservation.map_or(0, |it| it.demand.get(&item.1)) } else { 0 };
            moment.charged_beyond_pods(id, item) + claimed
        };
        let used = cluster.use_of(cluster.charged_to(queue), item)
            + moment.keepers_under(queue).map(beyond).sum::<Amount>();
        let of_queue = |it: &&&Eviction| queue_of(it.pods[0]) == Some(queue);
        let taken =
            self.evictions.iter().filter(of_queue).map(|it| cluster.use_of(it.pods.iter().copied(), item));
        match is_only_item {
            true => used - taken.clone().sum::<Amount>() + taken.max().unwrap_or(0),
            false => used,
        }
    }
}

impl Moment<'_> {
    /// Whether the group runs, and nothing that the manual lists keeps it from being evicted within this time.
    pub fn is_evictable(&self, id: &GroupId, within: Duration) -> bool {
        let (cluster, history) = (self.cluster, &self.histories[id]);
        let Some((first, stamp)) = cluster.live(id).find_map(|pod| Some((pod, pod.stamp.as_ref()?))) else {
            return self.only_awaits_restart(id);
        };
        let cap = cluster.caps(&stamp.terms.queue).grace;
        let is_ready_to_go = |pod: &Pod| {
            start_of(pod) == start_of(first)
                && !is_leaving(pod)
                && cap.unwrap_or(Duration::MAX).min(pod.template.grace) <= within
        };
        history.specs_since(stamp.admitted_at).any(|spec| !spec.protected)
            && history.shown.last().is_some_and(|(_, spec)| !spec.protected)
            && cluster.spec(id).is_some_and(|spec| !spec.protected)
            && !history.has_had_eviction_fail
            && cluster
                .lineage(&stamp.terms.queue)
                .all(|(_, it)| stamp.admitted_at + it.min_runtime <= self.now)
            && cluster.members(id).filter(|pod| takes_room(pod)).all(is_ready_to_go)
    }

    /// Whether the group is preemptible, and has nothing but the room that is held for its restart.
    fn only_awaits_restart(&self, id: &GroupId) -> bool {
        let cluster = self.cluster;
        let run = self.statuses.groups.get(id).and_then(|status| status.run.as_ref());
        let start = run.filter(|run| run.restart_until.is_some()).and_then(|run| run.start.as_ref());
        start.is_some_and(|it| it.terms.preemptible && Some(&it.terms.queue) == cluster.queue_of(id))
            && cluster.spec(id).is_some_and(|spec| !spec.protected)
            && cluster.members(id).all(|pod| pod.phase.has_ended())
    }
}
