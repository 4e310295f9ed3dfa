//! A plan to evict for a claimant is allowed, is complete, takes no victim that it could spare, and is used.

use std::collections::{BTreeMap, BTreeSet};

use muster_engine::*;

use super::changes::Changes;
use super::cluster::*;
use super::evictions::Eviction;
use super::moment::Moment;
use super::verdicts::Promise::RunningWorkIsSafe;
use super::verdicts::Verdicts;
use crate::objects::Objects;

pub struct Plan<'a> {
    pub moment: &'a Moment<'a>,
    pub claimant: &'a GroupId,
    pub evictions: Vec<&'a Eviction<'a>>,
    pub verdicts: &'a Verdicts,
}

impl Plan<'_> {
    pub fn victims(&self) -> BTreeSet<Uid> {
        self.evictions.iter().flat_map(|it| &it.pods).map(|pod| pod.uid).collect()
    }

    pub fn judge(&self) {
        let (moment, victims) = (self.moment, self.victims());
        for eviction in &self.evictions {
            self.judge_right(eviction);
        }
        let is_gone = |pod: &Pod| is_leaving(pod) || moment.announced.contains(&pod.uid);
        let fits =
            moment.best_room(self.claimant, |pod| !is_gone(pod)).may_hold(&moment.needed_pods(self.claimant));
        self.require("complete plans", fits, || format!("it will not fit without {victims:?}"));
    }

    /// A victim group without which the claimant would surely fit too.
    pub fn spare_victim(&self) -> Option<GroupId> {
        let (moment, victims, gang) = (self.moment, self.victims(), self.moment.enough_pods(self.claimant)?);
        let is_spare = |eviction: &&&Eviction| {
            let stays =
                |pod: &Pod| !victims.contains(&pod.uid) || eviction.pods.iter().any(|it| it.uid == pod.uid);
            !self.may_have_holds(eviction)
                && moment.sure_room(self.claimant, stays, |_| true).surely_holds(&gang)
        };
        self.evictions.iter().find(is_spare).map(|eviction| eviction.id.clone())
    }

    fn require(&self, check: &'static str, is_kept: bool, words: impl FnOnce() -> String) {
        let words = || format!("pods are evicted for {}, and {}", self.claimant.name, words());
        self.verdicts.require(RunningWorkIsSafe, check, is_kept, words);
    }

    /// A victim's holds end with the decision, so the statuses no longer show what they were.
    fn may_have_holds(&self, Eviction { id, .. }: &Eviction) -> bool {
        let live = self.moment.cluster.live(id).count() as u32;
        self.moment
            .cluster
            .spec(id)
            .is_some_and(|it| live < it.min_member || !it.roles.is_empty() || !it.min_resources.is_empty())
    }

    fn judge_right(&self, eviction: &Eviction) {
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
        let is_of_age = cluster
            .lineage(&stamp.terms.queue)
            .all(|(_, it)| stamp.admitted_at + it.min_runtime <= moment.now);
        self.require("rights", is_of_age, || format!("{name} has not had its minRuntimeSeconds"));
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
        let outranks = specs.filter_map(priority).min() < moment.highest_priority_of(self.claimant);
        let preempts = stamp.terms.queue == *own_queue
            && cluster.objects.queues.get(own_queue).is_some_and(|it| it.preempts);
        self.require("preempted", preempts && outranks, || format!("it may not preempt {name}"));
    }

    /// Below their common ancestor, the claimant's side must stay within its highest guarantee, and the victim's side
    /// must be above all of its own until its last victim goes.
    fn is_owed_by(&self, own: &Name, other: &Name, eviction: &Eviction) -> bool {
        let (moment, cluster) = (self.moment, self.moment.cluster);
        let below = |queue, rival| {
            Vec::from_iter(
                cluster.lineage(queue).take_while(|(name, _)| !cluster.is_under(Some(rival), name)),
            )
        };
        let (own_side, other_side, demand) =
            (below(own, other), below(other, own), moment.needed_pods(self.claimant).requests());
        let mut highest = BTreeMap::new();
        for (queue, spec) in &own_side {
            highest.extend(guarantees(spec).map(|(item, amount)| (item, (*queue, amount))));
        }
        let is_covered = |(item, (queue, guarantee)): &(&Item, &(&Name, Amount))| {
            let staying = cluster
                .charged_to(queue)
                .filter(|pod| !is_leaving(pod) && !moment.announced.contains(&pod.uid));
            cluster.use_of(staying, item) + demand.get(&item.1).max(1) <= *guarantee
        };
        let asks_for = |item: &Item| item.0.is_none() && demand.get(&item.1) > 0;
        let would_borrow = highest.iter().any(|entry| asks_for(entry.0) && !is_covered(&entry));
        let owed = Vec::from_iter(highest.iter().filter(is_covered).map(|(item, _)| item));

        let is_borrowed = |item: &Item| {
            let named = |item: &Item| {
                Vec::from_iter(
                    other_side.iter().filter_map(|(name, it)| Some((*name, guarantee_of(it, item)?))),
                )
            };
            // A side with no guarantee in the pool is judged by the one that it has overall.
            let judged = if named(item).is_empty() { (None, item.1.clone()) } else { item.clone() };
            let is_above = |(queue, guarantee): (&Name, Amount)| {
                self.use_before_last_victim(queue, &judged, owed.len() == 1) > guarantee
            };
            let is_held =
                cluster.use_of(eviction.pods.iter().copied(), item) > 0 || self.may_have_holds(eviction);
            is_held && !named(&judged).is_empty() && named(&judged).into_iter().all(is_above)
        };
        !would_borrow && owed.iter().any(|item| is_borrowed(item))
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

/// The plans whose claimants have not started yet.
#[derive(Clone, Default)]
pub struct OpenPlans {
    plans: BTreeMap<GroupId, OpenPlan>,
    /// The victims whose claimant has started without them, before their eviction began.
    unneeded: BTreeSet<Uid>,
}

#[derive(Clone)]
struct OpenPlan {
    victims: BTreeSet<Uid>,
    /// Muster has begun to evict them.
    has_begun: bool,
    /// What Muster has been shown since it made the plan.
    changes: Changes,
    /// When it made the plan, other room was about to come free too.
    expects_other_room: bool,
    /// The victims' nodes that another group has reserved too. There it is all one who gets which room.
    shared_nodes: BTreeSet<Name>,
}

impl OpenPlans {
    pub fn open(&mut self, plan: &Plan) {
        let (moment, victims) = (plan.moment, plan.victims());
        let is_other_leaver = |pod: &Pod| {
            !victims.contains(&pod.uid) && (is_leaving(pod) || moment.announced.contains(&pod.uid))
        };
        // A group that may not borrow also evicts to get within its guarantee, which needs no pod to have gone yet.
        let expects_other_room = moment.may_lack_guarantee(plan.claimant)
            || moment.cluster.on_nodes().any(is_other_leaver)
            || moment.keepers.iter().any(|id| moment.is_charged_beyond_pods(id))
            || plan.evictions.iter().any(|it| plan.may_have_holds(it));
        let others = moment.statuses.groups.iter().filter(|(id, _)| *id != plan.claimant);
        let reserved =
            BTreeSet::from_iter(others.flat_map(|(_, it)| &it.reservation).flat_map(|it| &it.nodes));
        let nodes = plan.evictions.iter().flat_map(|it| &it.pods).flat_map(|pod| &pod.node);
        let shared_nodes = nodes.filter(|node| reserved.contains(node)).cloned().collect();
        self.unneeded.retain(|uid| !victims.contains(uid));
        self.plans.values_mut().for_each(|other| other.expects_other_room = true);
        self.plans.insert(
            plan.claimant.clone(),
            OpenPlan {
                victims,
                has_begun: false,
                changes: Changes::default(),
                expects_other_room,
                shared_nodes,
            },
        );
    }

    /// `shown` does not have the fact yet.
    pub fn note(&mut self, shown: &Objects, fact: &Fact) {
        self.plans.values_mut().for_each(|plan| plan.changes.note(shown, fact));
    }

    /// Something has happened that Muster's watches do not tell of, and that may spoil the claimant's plan.
    pub fn excuse(&mut self, is_spoilt: impl Fn(&GroupId) -> bool) {
        self.plans.retain(|claimant, _| !is_spoilt(claimant));
    }

    /// Nobody is evicted for a claimant that has started.
    pub fn judge_eviction(&mut self, victims: &[Uid], cause: Cause, verdicts: &Verdicts) {
        if matches!(cause, Cause::Preempted | Cause::Reclaimed) {
            verdicts.require(
                RunningWorkIsSafe,
                "room used",
                !victims.iter().any(|it| self.unneeded.contains(it)),
                || format!("{victims:?} are evicted for a group that has started"),
            );
        }
        for plan in self.plans.values_mut() {
            plan.has_begun |= victims.iter().any(|it| plan.victims.contains(it));
        }
    }

    /// A claimant that starts while all its victims are still there, and nothing else has changed, had no need of them.
    pub fn judge_start(&mut self, shown: &Cluster, claimant: &GroupId, verdicts: &Verdicts) {
        let Some(OpenPlan { victims, has_begun, changes, expects_other_room, shared_nodes, .. }) =
            self.plans.remove(claimant)
        else {
            return;
        };
        if !has_begun {
            return self.unneeded.extend(victims);
        }
        let is_gone = |uid: &Uid| shown.objects.pods.get(uid).is_none_or(|pod| !takes_room(pod));
        let has_changed = changes.hardware
            || changes.policy
            || !changes.undermined.is_empty()
            || !changes.departed.is_subset(&victims)
            || changes.touched.contains(claimant);
        let is_in_place =
            shown.live(claimant).flat_map(|pod| &pod.node).any(|node| shared_nodes.contains(node));
        if !has_changed && !expects_other_room && !is_in_place {
            verdicts.require(RunningWorkIsSafe, "room used", victims.iter().any(is_gone), || {
                format!("{} started elsewhere, and {victims:?} were evicted for nothing", claimant.name)
            });
        }
    }

    /// Once its victims have gone, a claimant starts, unless it or the cluster has changed.
    pub fn judge_at_rest(&mut self, moment: &Moment, verdicts: &Verdicts) {
        let pods = &moment.cluster.objects.pods;
        let is_lingering = |claim: &DeviceClaim| {
            claim.allocation.is_some()
                && !claim.consumers.iter().any(|uid| pods.get(uid).is_some_and(|it| takes_room(it)))
        };
        let is_leaving = moment.cluster.on_nodes().any(is_leaving)
            || moment.cluster.objects.device_claims.values().any(|it| is_lingering(it));
        self.plans.retain(|claimant, OpenPlan { victims, has_begun, changes, .. }| {
            // A plan that is called off before its first mark has cost nobody anything.
            if !*has_begun {
                return moment.is_preempting(claimant);
            }
            if changes.hardware
                || changes.policy
                || changes.touched.contains(claimant)
                || moment.is_being_admitted(claimant)
            {
                return false;
            }
            // A pod that outlasts its grace period by 30 s is stuck, and Muster no longer counts on its room.
            if pods.values().any(|pod| pod.gone_by.is_some_and(|at| at.0 + 30_000 <= moment.now.0)) {
                return false;
            }
            let has_room =
                !is_leaving && victims.iter().all(|uid| pods.get(uid).is_none_or(|pod| !takes_room(pod)));
            let is_expected = !has_room && moment.is_preempting(claimant);
            verdicts.require(RunningWorkIsSafe, "room kept", is_expected, || {
                format!(
                    "{victims:?} were evicted for {}, which waits for {:?}",
                    claimant.name, moment.statuses.groups[claimant].blocker
                )
            });
            true
        });
    }
}
