//! A spare is where its gang could use it, is kept, is had back when a member is lost, and is then refilled.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_engine::*;

use super::changes::Changes;
use super::cluster::*;
use super::guarantees::RECLAIMS_WITHIN;
use super::moment::Moment;
use super::room::Gang;
use super::verdicts::Promise::{GuaranteeIsKept, QuotaHolds};
use super::verdicts::Verdicts;

#[derive(Clone, Default)]
pub struct Spares {
    /// How many each gang had at the last quiet point, of those that nobody may take.
    safe: BTreeMap<GroupId, usize>,
    /// Since when each gang has lacked a member that a spare could take in, with no room coming.
    neglected_since: BTreeMap<GroupId, Time>,
}

impl Spares {
    pub fn judge_at_rest(&mut self, moment: &Moment, changes: &Changes, verdicts: &Verdicts) {
        let Self { safe, neglected_since } = std::mem::take(self);
        let is_calm = !changes.hardware && !changes.policy && !changes.restarted;
        for id in moment.cluster.groups.keys() {
            let (nodes, is_calm) = (moment.spares_of(id), is_calm && !changes.touched.contains(id));
            judge_places(moment, id, verdicts);
            let Some(gang) = plain_gang(moment, id) else { continue };
            let (live, spec) = (moment.cluster.live(id).count() as u32, &moment.histories[id].written[0]);
            if live >= spec.min_member {
                // A further member of its own may take a spare's room.
                let has_grown = moment.cluster.live(id).any(|pod| changes.bound.contains(&pod.uid));
                if let Some(had) =
                    safe.get(id).filter(|_| is_calm && !has_grown && moment.bookings.is_empty())
                {
                    verdicts.require(GuaranteeIsKept, "spares kept", nodes.len() >= *had, || {
                        format!("{} had {had} spares, and has {nodes:?}", id.name)
                    });
                }
                let is_safe = moment
                    .cluster
                    .live(id)
                    .all(|pod| pod.stamp.as_ref().is_some_and(|it| !it.terms.preemptible));
                self.safe.extend(
                    (is_safe && !nodes.is_empty() && moment.bookings.is_empty())
                        .then(|| (id.clone(), nodes.len())),
                );
                if nodes.len() < spec.recovery.spares.min(spec.min_member) as usize {
                    judge_refill(moment, &gang, verdicts);
                }
            } else if live + 1 == spec.min_member && could_take_back(moment, &gang) {
                let is_coming = moment.is_preempting(id) || moment.cluster.on_nodes().any(is_leaving);
                let since = neglected_since
                    .get(id)
                    .filter(|_| is_calm && changes.departed.is_empty() && !is_coming)
                    .map_or(moment.now, |it| *it);
                self.neglected_since.extend((!is_coming).then(|| (id.clone(), since)));
                verdicts.require(
                    GuaranteeIsKept,
                    "spares used",
                    moment.now.since(since) < RECLAIMS_WITHIN,
                    || {
                        format!(
                            "{} has spares on {nodes:?}, and waits for {:?}",
                            id.name, moment.statuses.groups[id].blocker
                        )
                    },
                );
            }
        }
    }
}

fn judge_places(moment: &Moment, id: &GroupId, verdicts: &Verdicts) {
    let (cluster, nodes, specs) = (moment.cluster, moment.spares_of(id), &moment.histories[id].written);
    for name in nodes {
        let require = |is_kept, words: &str| {
            verdicts
                .require(QuotaHolds, "spares", is_kept, || format!("{}'s spare on {name} {words}", id.name))
        };
        require(
            cluster.spec(id).is_some_and(|it| nodes.len() <= it.recovery.spares.min(it.min_member) as usize),
            "is one too many",
        );
        require(
            cluster.live(id).next().is_some()
                || moment.histories[id].may_restart()
                || moment.is_being_admitted(id)
                || !moment.holds_of(id).is_empty(),
            "is for a gang that does not run",
        );
        let Some(node) = cluster.objects.nodes.get(name) else { return require(false, "is on no node") };
        require(!cluster.is_surely_unhealthy(node) && !node.cordoned, "is on a node that takes no pods");
        for key in specs[0]
            .layout
            .topology
            .required
            .iter()
            .filter(|key| specs.iter().all(|it| it.layout.topology.required.contains(key)))
        {
            let mut domains =
                cluster.live(id).filter_map(|pod| cluster.node_of(pod)?.labels.get(key)).peekable();
            require(
                domains.peek().is_none() || domains.any(|it| Some(it) == node.labels.get(key)),
                "is outside its gang's domain",
            );
        }
    }
}

/// One further pod of a gang that runs, whose spec has never been edited, and whose members are alike and plain.
fn plain_gang(moment: &Moment, id: &GroupId) -> Option<Gang> {
    let (cluster, history) = (moment.cluster, &moment.histories[id]);
    let (model, [spec]) = (cluster.live(id).next()?, &history.written[..]) else { return None };
    let is_plain = id.lone.is_none()
        && spec.recovery.spares > 0
        && spec.roles.is_empty()
        && spec.min_resources.is_empty()
        && spec.layout.segments.is_empty()
        && !history.has_had_claims
        && history.successes.is_empty()
        && !history.may_be_relaxed()
        && history.start(model).is_some_and(|it| it.seen_whole)
        && model.identity.mounts.is_empty()
        && model.template.shape.cards.is_none()
        && *model.template.shape.relations == Relations::default()
        && cluster.members(id).all(|pod| pod.template == model.template && (is_live(pod) || is_waiting(pod)));
    let pods = vec![Pod { node: None, ..model.clone() }];
    (is_plain && moment.waits_only_for_room(id)).then(|| Gang {
        id: id.clone(),
        pods,
        layout: spec.layout.clone(),
        min_resources: Resources::default(),
    })
}

fn judge_refill(moment: &Moment, gang: &Gang, verdicts: &Verdicts) {
    let (id, mut room) = (&gang.id, moment.sure_room(&gang.id, |_| true, |_| true));
    room.close(|node| {
        moment.spares_of(id).contains(&node.name)
            || moment.bookings.iter().any(|it| it.nodes.contains(&node.name))
    });
    let is_reserved = moment.statuses.groups.values().any(|it| it.reservation.is_some());
    if !is_reserved {
        verdicts.require(QuotaHolds, "spares refilled", !room.surely_holds(gang), || {
            format!("{} lacks a spare, and there is room", id.name)
        });
    }
}

/// Whether the replacement waits, and would surely fit on a spare's node without the borrowers that may be evicted now.
fn could_take_back(moment: &Moment, gang: &Gang) -> bool {
    let (cluster, id) = (moment.cluster, &gang.id);
    let may_go = |pod: &Pod| {
        let is_borrower = |other: &GroupId| {
            other != id
                && moment.histories[other].written.iter().all(|it| it.recovery.spares == 0)
                && moment.is_evictable(other, Duration::MAX)
                && moment.queue_of(other).is_some_and(|it| !cluster.has_guarantee(it))
        };
        pod.node.as_ref().is_some_and(|it| moment.spares_of(id).contains(it))
            && group_of(pod).is_some_and(|it| is_borrower(&it))
    };
    let mut room = moment.sure_room(id, |pod| !may_go(pod), |_| true);
    room.close(|node| {
        !moment.spares_of(id).contains(&node.name)
            || moment.bookings.iter().any(|it| it.nodes.contains(&node.name))
    });
    // A lost member's hold, or a spare, pays for the replacement, unless a quota has been lowered.
    room.quota = moment.sure_quota(id, !moment.histories[id].written[0].protected, |_| true, |_| true);
    room.quota.iter_mut().for_each(|((pool, resource), left)| {
        *left += if pool.is_none() { gang.requests().get(resource) } else { 0 }
    });
    cluster.waiting(id).next().is_some() && room.surely_holds(gang)
}
