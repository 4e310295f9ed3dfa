//! Nobody starves: a group that could fit starts before the cluster's pods have all been replaced a few times.
//!
//! Time alone proves nothing, as running pods need never end. So a wait is measured in *generations*: one has passed
//! when every pod that ran at its beginning has gone.

use std::collections::{BTreeMap, BTreeSet};

use muster_engine::*;

use super::changes::Changes;
use super::cluster::*;
use super::moment::Moment;
use super::verdicts::Promise::NobodyStarves;
use super::verdicts::Verdicts;

/// A group may need one generation for its quota, one for its queue's turn and one for its nodes.
const GENERATIONS_FOR_ITSELF: usize = 3;

#[derive(Clone)]
struct Wait {
    generations: usize,
    /// Each group that was waiting already may go first, and take as long.
    allowed: usize,
    running: BTreeSet<Uid>,
}

#[derive(Clone, Default)]
pub struct Starvation(BTreeMap<GroupId, Wait>);

impl Starvation {
    pub fn judge_at_rest(&mut self, moment: &Moment, changes: &Changes, verdicts: &Verdicts) {
        let cluster = moment.cluster;
        let bound = Vec::from_iter(cluster.on_nodes().filter(|pod| changes.bound.contains(&pod.uid)));
        let running = || cluster.on_nodes().filter(|pod| pod.stamp.is_some()).map(|pod| pod.uid).collect();
        let waiting = Vec::from_iter(
            cluster
                .groups
                .keys()
                .filter(|id| cluster.members(id).next().is_some() && moment.rank_of(id).is_some()),
        );
        self.0.retain(|id, _| {
            // A higher priority in its queue goes first for as long as it comes.
            let outranks = |pod: &&Pod| {
                queue_of(pod) == moment.queue_of(id)
                    && group_of(pod)
                        .is_some_and(|other| moment.highest_priority_of(&other) > moment.priority_of(id))
            };
            waiting.contains(&id)
                && !changes.hardware
                && !changes.policy
                && !changes.touched.contains(id)
                && !bound.iter().any(outranks)
        });
        let is_large = |id: &GroupId| {
            let requests = requests_of(cluster.waiting(id));
            requests.get(&Resource::Pods) > 1
                || requests.iter().any(|(it, amount)| it.is_accelerator() && amount > 1)
        };
        // A large group may need a generation to itself, and small ones share theirs. Fair sharing may give a queue
        // just one turn in a generation, so each group that is ahead in the same queue may need one too.
        let allowed = |id: &GroupId| {
            let is_ahead = |it: &GroupId| {
                moment.queue_of(it) == moment.queue_of(id)
                    && (moment.rank_of(it) < moment.rank_of(id) || moment.take_turns(it, id))
            };
            let alone = waiting.iter().filter(|it| is_large(it) || is_ahead(it)).count();
            let turns = waiting.iter().filter(|it| is_ahead(it)).count() + 1;
            GENERATIONS_FOR_ITSELF
                + alone
                + turns * extra_turns_of_others(moment, id)
                + (waiting.len() - alone) / cluster.on_nodes().count().max(1)
        };
        for id in &waiting {
            let wait = self.0.entry((*id).clone()).or_insert_with(|| Wait {
                generations: 0,
                allowed: allowed(id),
                running: running(),
            });
            let has_gone = |uid: &Uid| cluster.objects.pods.get(uid).is_none_or(|pod| !takes_room(pod));
            if wait.running.is_empty() || !wait.running.iter().all(has_gone) {
                wait.running =
                    if wait.running.is_empty() { running() } else { std::mem::take(&mut wait.running) };
                continue;
            }
            (wait.generations, wait.running) = (wait.generations + 1, running());
            if could_start(moment, id) {
                verdicts.require(NobodyStarves, "starvation", wait.generations <= wait.allowed, || {
                    let status = &moment.statuses.groups[*id];
                    format!(
                        "{} has waited {} generations, for {:?} with {:?}",
                        id.name, wait.generations, status.blocker, status.reservation
                    )
                });
            }
        }
    }
}

/// Weights hold over time, so a sibling of three times the weight has two further turns for each of this queue's.
fn extra_turns_of_others(moment: &Moment, id: &GroupId) -> usize {
    let (cluster, levels) = (moment.cluster, moment.queue_of(id).into_iter());
    let extra = |(_, own): (&Name, &QueueSpec)| {
        let siblings = cluster.objects.queues.values().filter(|it| it.parent == own.parent);
        siblings.map(|it| it.weight.saturating_sub(1) / own.weight.max(1)).sum::<u32>() as usize
    };
    levels.flat_map(|queue| cluster.lineage(queue)).map(extra).sum()
}

/// Whether the group fits in an empty cluster, even beside all that other queues are guaranteed. Work within a
/// guarantee goes first for as long as it comes.
fn could_start(moment: &Moment, id: &GroupId) -> bool {
    let (Some(gang), true) = (moment.enough_pods(id), moment.waits_only_for_room(id)) else { return false };
    let cluster = moment.cluster;
    if cluster.spec(id).is_none_or(|spec| spec.protected) {
        return false;
    }
    let mut room = moment.best_room(id, |pod| pod.template.other_scheduler.is_some());
    room.sites.retain(|node, _| {
        !moment.avoided.contains(node) && moment.bookings.iter().all(|it| !it.nodes.contains(node))
    });
    let own = moment.queue_of(id);
    let has_rivals = |queue: &Name| {
        cluster.objects.queues.keys().any(|leaf| Some(leaf) != own && cluster.is_under(Some(leaf), queue))
    };
    for (queue, spec) in cluster.objects.queues.iter().filter(|(queue, _)| has_rivals(queue)) {
        for ((_, resource), mut owed) in guarantees(spec) {
            let shares_a_limit = own
                .is_some_and(|own| cluster.lineage(own).any(|(name, _)| cluster.is_under(Some(queue), name)));
            for (_, left) in
                room.quota.iter_mut().filter(|((_, limited), _)| shares_a_limit && *limited == resource)
            {
                *left -= owed;
            }
            // The guaranteed work may be anywhere, so it is taken to spoil the nodes that suit the gang best.
            let mut sites = Vec::from_iter(room.sites.values_mut());
            sites.sort_by_key(|site| {
                std::cmp::Reverse((
                    gang.pods.iter().all(|pod| allows(site.node, &pod.template.shape)),
                    site.free.get(&resource),
                ))
            });
            for site in sites.into_iter().filter(|site| site.free.get(&resource) > 0) {
                if owed > 0 {
                    owed -= site.free.get(&resource);
                    site.free = Resources::default();
                }
            }
        }
    }
    room.surely_holds(&gang)
}
