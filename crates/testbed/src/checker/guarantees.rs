//! A guarantee is kept: a group that its queue's guarantee covers, and that the nodes could hold if borrowers left, has
//! room coming free for it within two seconds. It does not wait for a slow pod if borrowers could leave promptly.
//!
//! That it then starts in that room is judged with the plans.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_engine::*;

use super::changes::Changes;
use super::cluster::*;
use super::moment::Moment;
use super::room::Gang;
use super::verdicts::Promise::GuaranteeIsKept;
use super::verdicts::Verdicts;

/// The manual's figures: when a claimant's victims are going, and how soon room must come free to count as prompt.
pub const RECLAIMS_WITHIN: Duration = Duration::from_secs(2);
pub const PROMPT: Duration = Duration::from_secs(300);
const STUCK_AFTER: Duration = Duration::from_secs(30);
/// If the cluster has changed in a longer time between two quiet points, Muster may only just have heard of it.
const HEARS_WITHIN: Duration = Duration::from_millis(100);

#[derive(Clone, Default)]
pub struct Guarantees {
    /// Since when each group has been owed room of which none is coming.
    neglected_since: BTreeMap<GroupId, Time>,
    judged_at: Time,
}

impl Guarantees {
    pub fn judge_at_rest(&mut self, moment: &Moment, changes: &Changes, verdicts: &Verdicts) {
        let has_changed =
            changes.hardware || changes.policy || !changes.touched.is_empty() || !changes.departed.is_empty();
        if changes.restarted || (has_changed && moment.now.since(self.judged_at) > HEARS_WITHIN) {
            self.neglected_since.clear();
        }
        let earlier = std::mem::take(&mut self.neglected_since);
        self.judged_at = moment.now;
        for id in moment.cluster.groups.keys() {
            let Some(claim) = Claim::of(moment, id) else { continue };
            let Some(within) = [PROMPT, Duration::MAX].into_iter().find(|within| claim.could_start(*within))
            else {
                continue;
            };
            let mut since = moment.now;
            if !claim.has_room_coming(within) {
                since = earlier.get(id).copied().unwrap_or(since);
                self.neglected_since.insert(id.clone(), since);
            }
            let check = if within == PROMPT { "prompt reclaims" } else { "slow reclaims" };
            verdicts.require(GuaranteeIsKept, check, moment.now.since(since) < RECLAIMS_WITHIN, || {
                format!(
                    "{} has been owed room since {since:?}, and waits for {:?}",
                    id.name, moment.statuses.groups[id].blocker
                )
            });
        }
    }

    /// An eviction has been refused, or has had no answer, so Muster must plan again.
    pub fn note_setback(&mut self) {
        self.neglected_since.clear();
    }
}

/// A group that waits for GPUs, and may evict.
struct Claim<'a> {
    moment: &'a Moment<'a>,
    id: &'a GroupId,
    queue: &'a Name,
    gang: Gang,
    gpu: Resource,
}

impl<'a> Claim<'a> {
    fn of(moment: &'a Moment<'a>, id: &'a GroupId) -> Option<Self> {
        let cluster = moment.cluster;
        cluster.waiting(id).next()?;
        let queue = moment.queue_of(id).filter(|queue| cluster.has_guarantee(queue))?;
        let gang = moment.enough_pods(id).filter(|_| moment.waits_only_for_room(id))?;
        let requests = gang.requests();
        let mut gpus = requests.iter().map(|(resource, _)| resource).filter(|it| it.is_accelerator());
        let (gpu, None) = (gpus.next()?.clone(), gpus.next()) else { return None };
        // Nobody is evicted for what `minResources` asks beyond the pods, nor for a gang that may yet be undone.
        let is_whole_or_waits =
            cluster.live(id).all(|pod| moment.histories[id].start(pod).is_some_and(|it| it.seen_whole));
        let may_evict = is_whole_or_waits
            && gang.min_resources.is_empty()
            && moment.held_quota_of(id).is_empty()
            && cluster.members(id).all(|pod| !pod.template.never_preempts && pod.identity.mounts.is_empty());
        may_evict.then_some(Self { moment, id, queue, gang, gpu })
    }

    /// Whether the group surely fits within a guarantee, once borrowers have left that take no longer than this.
    fn could_start(&self, within: Duration) -> bool {
        let named = self.moment.cluster.lineage(self.queue).flat_map(|(_, spec)| guarantees(spec));
        let pools = BTreeSet::from_iter(named.filter_map(|((pool, _), _)| pool));
        let grounds = if pools.is_empty() { vec![None] } else { Vec::from_iter(pools.into_iter().map(Some)) };
        let items = grounds.into_iter().map(|pool| (pool, self.gpu.clone()));
        items.filter(|item| self.is_covered(item, &self.gang.requests())).any(|item| {
            let (mut free_to_take, mut one_of) = (Vec::new(), Vec::new());
            for other in
                self.moment.cluster.groups.keys().filter(|other| self.moment.is_evictable(other, within))
            {
                match self.debt_of(other, &item) {
                    Some(Debt::Everything) => free_to_take.push(other),
                    Some(Debt::Something) => one_of.push(other),
                    None => {}
                }
            }
            let mut extras = [None].into_iter().chain(one_of.into_iter().map(Some));
            extras.any(|extra| {
                self.fits_without(&item, |other| free_to_take.contains(&other) || extra == Some(other))
            })
        })
    }

    /// Whether the group's own queue guarantees the item, and all guarantees above the group have room for it there.
    fn is_covered(&self, item: &Item, requests: &Resources) -> bool {
        let (moment, cluster) = (self.moment, self.moment.cluster);
        let has_room = |queue: &Name, item: &Item, owed: Amount| {
            let beyond = |other: &GroupId| {
                let reservation = moment.statuses.groups.get(other).and_then(|it| it.reservation.as_ref());
                let is_rival = other != self.id && moment.is_preempting(other);
                moment.charged_beyond_pods(other, item)
                    + reservation.filter(|_| is_rival).map_or(0, |it| it.demand.get(&item.1))
            };
            let used = cluster.use_of(cluster.charged_to(queue), item)
                + moment.keepers_under(queue).map(beyond).sum::<Amount>();
            used + requests.get(&item.1) <= owed
        };
        let judge = |spec: &QueueSpec, resource: &Resource| {
            let items = [(item.0.clone(), resource.clone()), (None, resource.clone())];
            items.into_iter().find_map(|item| Some((guarantee_of(spec, &item)?, item)))
        };
        let mut levels = cluster.lineage(self.queue);
        levels.clone().next().is_some_and(|(_, own)| judge(own, &self.gpu).is_some())
            && levels.all(|(queue, spec)| {
                requests
                    .iter()
                    .filter_map(|(it, _)| judge(spec, it))
                    .all(|(owed, item)| has_room(queue, &item, owed))
            })
    }

    /// What the running group's side owes the claimant's, if the group has any of that.
    fn debt_of(&self, id: &GroupId, item: &Item) -> Option<Debt> {
        let (moment, cluster) = (self.moment, self.moment.cluster);
        let queue = cluster.queue_of(id).filter(|queue| !cluster.is_under(Some(queue), self.queue))?;
        let side = Vec::from_iter(
            cluster.lineage(queue).take_while(|(name, _)| !cluster.is_under(Some(self.queue), name)),
        );
        let named = || {
            side.iter().flat_map(|(name, spec)| guarantees(spec).map(move |(item, owed)| (*name, item, owed)))
        };
        if side.iter().any(|(_, spec)| spec.reclaimable) && named().all(|(.., owed)| owed == 0) {
            return Some(Debt::Everything);
        }
        let (overall, of_gpu) =
            ((None, self.gpu.clone()), || named().filter(|(_, item, _)| item.1 == self.gpu));
        let has_some = cluster.use_of(cluster.live(id), item) + moment.held(id, item) > 0;
        if !has_some || !of_gpu().any(|(_, item, _)| item == overall) {
            return None;
        }
        if of_gpu().all(|(.., owed)| owed == 0) {
            return Some(Debt::Everything);
        }
        let is_above = |(queue, item, owed): (&Name, Item, Amount)| {
            item == overall
                && cluster.use_of(cluster.charged_to(queue).filter(|pod| !is_leaving(pod)), &item) > owed
        };
        of_gpu().all(is_above).then_some(Debt::Something)
    }

    fn fits_without(&self, item: &Item, is_gone: impl Fn(&GroupId) -> bool) -> bool {
        let (moment, cluster) = (self.moment, self.moment.cluster);
        // What is reserved for a queue that is owed nothing yields to a guarantee.
        let is_ahead =
            |other: &GroupId| moment.queue_of(other).is_none_or(|queue| cluster.has_guarantee(queue));
        let mut room =
            moment.sure_room(self.id, |pod| group_of(pod).is_none_or(|id| !is_gone(&id)), is_ahead);
        room.close(|node| !is_in_pool(Some(node), item) || !self.is_covered(item, &self.requests_on(node)));
        moment.close_booked(self.id, moment.now + PROMPT, &mut room);
        room.surely_holds(&self.gang)
    }

    /// On a node that serves them from devices, the group's GPUs count under their class's name too.
    fn requests_on(&self, node: &Node) -> Resources {
        let mut requests = self.gang.requests();
        for (alias, class) in self.moment.cluster.served_on(node) {
            requests.set(&class, requests.get(&class).max(requests.get(alias)));
        }
        requests
    }

    /// Whether the pods that will be gone within this time may leave it enough room.
    fn has_room_coming(&self, within: Duration) -> bool {
        let (moment, cluster) = (self.moment, self.moment.cluster);
        let is_going = |pod: &Pod| {
            is_leaving(pod)
                && pod
                    .gone_by
                    .is_none_or(|at| at.since(moment.now) <= within && moment.now < at + STUCK_AFTER)
        };
        (cluster.on_nodes().any(is_going) || cluster.has_lingering_claims())
            && moment.best_room(self.id, |pod| !is_going(pod)).may_hold(&moment.needed_pods(self.id))
    }
}

enum Debt {
    /// The side is owed nothing, so all such groups may go.
    Everything,
    /// The side is above its guarantees, so at least one may.
    Something,
}
