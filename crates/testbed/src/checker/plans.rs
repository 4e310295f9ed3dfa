//! A plan to evict for a claimant is allowed, is complete, takes no victim that it could spare, and is used.

use std::collections::{BTreeMap, BTreeSet};

use muster_engine::*;

use super::changes::Changes;
use super::cluster::*;
use super::evictions::Eviction;
use super::gangs::is_whole;
use super::guarantees::PROMPT;
use super::moment::Moment;
use super::verdicts::Promise::RunningWorkIsSafe;
use super::verdicts::Verdicts;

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

    /// How many members beyond its minimum the claimant's status says that it evicts for. It is 1 for any other claimant.
    fn further_members(&self) -> usize {
        let (cluster, history) = (self.moment.cluster, &self.moment.histories[self.claimant]);
        let live = Vec::from_iter(cluster.live(self.claimant));
        let reservation =
            self.moment.statuses.groups.get(self.claimant).and_then(|it| it.reservation.as_ref());
        let is_further =
            !live.is_empty() && is_whole(cluster.spec(self.claimant), history, &live, self.moment.now);
        reservation.filter(|_| is_further).map_or(1, |it| it.demand.get(&Resource::Pods).max(1) as usize)
    }

    /// A victim group without which the claimant would surely fit too.
    pub fn spare_victim(&self) -> Option<GroupId> {
        let (moment, victims, mut gang) =
            (self.moment, self.victims(), self.moment.enough_pods(self.claimant)?);
        // A running gang may reclaim for all its further members at once.
        if moment.cluster.live(self.claimant).next().is_some() {
            gang.pods = moment.cluster.waiting(self.claimant).cloned().collect();
        }
        let reclaims = self.evictions.iter().any(|it| it.cause == Cause::Reclaimed);
        let is_spare = |eviction: &&&Eviction| {
            let stays =
                |pod: &Pod| !victims.contains(&pod.uid) || eviction.pods.iter().any(|it| it.uid == pod.uid);
            let mut room = moment.sure_room(self.claimant, stays, |_| true);
            moment.close_booked(self.claimant, moment.now + PROMPT, &mut room);
            // Room in which the claimant would borrow gives it no right to its other victims.
            if reclaims && self.evictions.len() > 1 {
                room.quota = moment.sure_quota(self.claimant, false, stays, |_| true);
                let pools = room.quota.iter().filter_map(|((pool, _), _)| pool.clone());
                let pools = Vec::from_iter(pools);
                room.close(|node| !pools.iter().all(|pool| selects(pool, &node.labels)));
            }
            !self.may_have_holds(eviction) && room.surely_holds(&gang)
        };
        self.evictions.iter().find(is_spare).map(|eviction| eviction.id.clone())
    }

    pub(super) fn require(&self, check: &'static str, is_kept: bool, words: impl FnOnce() -> String) {
        let words = || format!("pods are evicted for {}, and {}", self.claimant.name, words());
        self.verdicts.require(RunningWorkIsSafe, check, is_kept, words);
    }

    /// A victim's holds, and its admission, end with the decision, so the statuses no longer show what they were.
    pub(super) fn may_have_holds(&self, Eviction { id, .. }: &Eviction) -> bool {
        let (cluster, live) = (self.moment.cluster, self.moment.cluster.live(id).count() as u32);
        cluster.waiting(id).any(|pod| !pod.identity.mounts.is_empty() || cluster.objects.may_have_claims(pod))
            || cluster.spec(id).is_some_and(|it| {
                live < it.min_member
                    || !it.roles.is_empty()
                    || !it.min_resources.is_empty()
                    || it.recovery.spares > 0
            })
    }
}

/// The plans whose claimants have not started yet.
#[derive(Clone, Default)]
pub struct OpenPlans {
    plans: BTreeMap<GroupId, OpenPlan>,
    /// The victims whose claimant has started without them, before their eviction began.
    unneeded: BTreeSet<Uid>,
    /// They are judged at the next quiet point, as only then do the statuses show who has their victims' room.
    started: Vec<StartedClaimant>,
}

#[derive(Clone)]
struct StartedClaimant {
    id: GroupId,
    queue: Name,
    victims: BTreeSet<Uid>,
    victims_nodes: BTreeSet<Name>,
    has_waited: bool,
}

impl StartedClaimant {
    /// It may start while all its victims are still there only if a guarantee has taken their room from it.
    fn judge(&self, moment: &Moment, verdicts: &Verdicts) {
        let has_taken_room = |rival: &&GroupId| {
            let reservation = moment.statuses.groups.get(*rival).and_then(|it| it.reservation.as_ref());
            moment.is_preempting(rival)
                && moment
                    .queue_of(rival)
                    .is_some_and(|it| *it != self.queue && moment.cluster.has_guarantee(it))
                && reservation.is_some_and(|it| !it.nodes.is_disjoint(&self.victims_nodes))
        };
        let is_used = self.has_waited || moment.keepers.iter().any(has_taken_room);
        verdicts.require(RunningWorkIsSafe, "room used", is_used, || {
            format!("{} started elsewhere, and {:?} were evicted for nothing", self.id.name, self.victims)
        });
    }
}

#[derive(Clone)]
struct OpenPlan {
    victims: BTreeSet<Uid>,
    /// How many of the claimant's pods must be bound before the plan has served its purpose.
    lacking: usize,
    /// Muster has begun to evict them.
    has_begun: bool,
    /// What Muster has been shown since it made the plan.
    changes: Changes,
    /// When it made the plan, other room was about to come free too.
    expects_other_room: bool,
    /// The claimant's queue, unless a group of another queue that has a guarantee has since taken or claimed room. That
    /// may have been this room.
    undisputed_queue: Option<Name>,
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
                lacking: plan.further_members(),
                has_begun: false,
                changes: Changes::default(),
                expects_other_room,
                undisputed_queue: moment.queue_of(plan.claimant).cloned(),
                shared_nodes,
            },
        );
    }

    /// `shown` does not have the fact yet.
    pub fn note(&mut self, shown: &Objects, fact: &Fact) {
        self.plans.values_mut().for_each(|plan| plan.changes.note(shown, fact));
    }

    /// A group of this queue has taken or claimed room.
    fn note_rival(&mut self, cluster: &Cluster, queue: Option<&Name>) {
        let Some(rival) = queue.filter(|queue| cluster.has_guarantee(queue)) else { return };
        self.plans.values_mut().for_each(|plan| _ = plan.undisputed_queue.take_if(|own| own != rival));
    }

    /// Something has happened that Muster's watches do not tell of, and that may spoil the claimant's plan.
    pub fn excuse(&mut self, is_spoilt: impl Fn(&GroupId) -> bool) {
        self.plans.retain(|claimant, _| !is_spoilt(claimant));
    }

    /// A Booking has opened or closed nodes, which no watch tells of either.
    pub fn excuse_all(&mut self) {
        self.plans.clear();
        self.started.clear();
    }

    /// Nobody is evicted for a claimant that has started.
    pub fn judge_eviction(&mut self, victims: &[Uid], cause: Cause, verdicts: &Verdicts) {
        if matches!(cause, Cause::Preempted | Cause::Reclaimed | Cause::SpareTaken) {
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
    pub fn judge_start(&mut self, shown: &Cluster, claimant: &GroupId) {
        self.note_rival(shown, shown.queue_of(claimant));
        // Members beyond a minimum start as their room comes, so the victims may be for those that still wait.
        if let Some(plan) = self.plans.get_mut(claimant).filter(|it| it.lacking > 1) {
            plan.lacking -= 1;
            return;
        }
        let Some(OpenPlan {
            victims,
            has_begun,
            changes,
            expects_other_room,
            shared_nodes,
            undisputed_queue,
            ..
        }) = self.plans.remove(claimant)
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
        if let Some(queue) = undisputed_queue.filter(|_| !has_changed && !expects_other_room && !is_in_place)
        {
            let pods = victims.iter().filter_map(|uid| shown.objects.pods.get(uid));
            let (victims_nodes, has_waited) =
                (pods.filter_map(|pod| pod.node.clone()).collect(), victims.iter().any(is_gone));
            self.started.push(StartedClaimant {
                id: claimant.clone(),
                queue,
                victims,
                victims_nodes,
                has_waited,
            });
        }
    }

    /// Once its victims have gone, a claimant starts, unless it or the cluster has changed.
    pub fn judge_at_rest(&mut self, moment: &Moment, verdicts: &Verdicts) {
        for rival in
            moment.keepers.iter().filter(|id| moment.is_preempting(id) || moment.is_charged_beyond_pods(id))
        {
            self.note_rival(moment.cluster, moment.queue_of(rival));
        }
        self.started.drain(..).for_each(|claimant| claimant.judge(moment, verdicts));
        let pods = &moment.cluster.objects.pods;
        let is_leaving = moment.cluster.on_nodes().any(is_leaving) || moment.cluster.has_lingering_claims();
        self.plans.retain(|claimant, OpenPlan { victims, has_begun, changes, undisputed_queue, .. }| {
            // A plan that is called off before its first mark has cost nobody anything.
            if !*has_begun {
                return moment.is_preempting(claimant);
            }
            if changes.hardware
                || changes.policy
                || changes.touched.contains(claimant)
                || moment.is_being_admitted(claimant)
                || (!moment.is_preempting(claimant)
                    && (undisputed_queue.is_none() || moment.cluster.waiting(claimant).next().is_none()))
            {
                return false;
            }
            // A pod that outlasts its grace period by 30 s is stuck, and Muster no longer counts on its room.
            if pods.values().any(|pod| pod.gone_by.is_some_and(|at| at.0 + 30_000 <= moment.now.0)) {
                return false;
            }
            let has_room =
                !is_leaving && victims.iter().all(|uid| pods.get(uid).is_none_or(|pod| !takes_room(pod)));
            // A plan for a hold has served when the hold has the room, though no pod may use it yet.
            let is_placed = |hold: &HoldRecord| {
                hold.node.as_ref().is_some_and(|it| moment.spares_of(claimant).contains(it))
            };
            if !moment.is_preempting(claimant)
                && !moment.waits_only_for_room(claimant)
                && moment.holds_of(claimant).iter().any(is_placed)
            {
                return false;
            }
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
