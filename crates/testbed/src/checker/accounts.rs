//! Quota holds and never leaks: use is that of real pods and live holds, and a waiting group is charged nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_engine::*;

use super::cluster::*;
use super::layouts;
use super::moment::Moment;
use super::placement::Binding;
use super::verdicts::Promise::{NobodyStarves, QuotaHolds};
use super::verdicts::Verdicts;

/// A gang that is bound in part holds room until it is undone.
const CUT_BIND_HOLD: Duration = Duration::from_secs(30);
const FOLLOWERS_HOLD: Duration = Duration::from_secs(600);

/// What each queue's status says that it uses.
pub type ShownUse = BTreeMap<(Name, Item), Amount>;

/// A replacement may take its predecessor's quota even if the quota has been lowered since the last quiet point.
pub fn judge_binding(
    Binding { cluster, pod, id, history, changes, verdicts }: &Binding,
    when_quiet: &ShownUse,
) {
    let (Some(queue), false) = (queue_of(pod), changes.policy) else { return };
    for (queue, spec) in cluster.lineage(queue) {
        for (item, quota) in quotas(spec).filter(|(item, _)| item.0.is_none() || !changes.hardware) {
            if cluster.use_of([*pod], &item) == 0 {
                continue;
            }
            let used = cluster.use_of(cluster.charged_to(queue), &item);
            let most = quota.max(when_quiet.get(&(queue.clone(), item.clone())).copied().unwrap_or(0));
            let check = if item.0.is_some() { "pool quotas" } else { "quotas" };
            verdicts.require(QuotaHolds, check, used <= most, || {
                format!("{queue} has {used} of {item:?} with {}", pod.name)
            });
        }
    }

    // A queue that admits nothing still lets a running gang replace what it has lost, and no more than that.
    let is_stopped = cluster
        .lineage(queue)
        .next()
        .is_none_or(|_| cluster.lineage(queue).any(|(_, it)| it.state == QueueState::Paused));
    if is_stopped && !cluster.awaits_preparation(id) && pod.identity.mounts.is_empty() {
        let size = history.start(pod).map_or(Resources::NONE, |start| &start.size);
        let is_replacement = pod.template.shape.requests.less(size).is_empty()
            && (cluster.members(id).count() > 1
                || history.earliest_start(pod) < pod.stamp.as_ref().map(|it| it.admitted_at));
        verdicts.require(NobodyStarves, "replacements", is_replacement, || {
            format!("{} was bound in the stopped queue {queue}, and replaces nothing so large", pod.name)
        });
    }
}

/// The groups that cannot be reclaimed use no more than their queue's guarantee.
pub fn judge_guarantee(
    Binding { cluster, pod, changes, verdicts, .. }: &Binding,
    is_protected: impl Fn(&Pod) -> bool,
) {
    let Some((queue, spec)) = queue_of(pod).and_then(|queue| cluster.lineage(queue).next()) else { return };
    if !is_protected(pod) || pod.stamp.as_ref().is_none_or(|stamp| stamp.size == 0) {
        return;
    }
    // A pool's guarantee stands by itself.
    let is_in_pool = |resource: &Resource| {
        let mut pools = guarantees(spec).filter(|(item, _)| item.0.is_some() && item.1 == *resource);
        pools.any(|(item, _)| changes.hardware || cluster.use_of([*pod], &item) > 0)
    };
    let is_judged =
        |item: &Item| item.0.is_none() && cluster.use_of([*pod], item) > 0 && !is_in_pool(&item.1);
    for (item, guarantee) in guarantees(spec).filter(|(item, _)| is_judged(item)) {
        let used =
            cluster.use_of(cluster.charged_to(queue).filter(|it| is_live(it) && is_protected(it)), &item);
        verdicts.require(QuotaHolds, "guarantees", used <= guarantee, || {
            format!("{} is not preemptible, and {queue} has {used} of {item:?} for such pods", pod.name)
        });
    }
}

pub fn judge_at_rest(moment: &Moment, verdicts: &Verdicts) -> ShownUse {
    for (id, status) in &moment.statuses.groups {
        judge_holds(moment, id, verdicts);
        let pods = || moment.cluster.members(id).filter(|pod| takes_room(pod));
        for resource in resources_in_use(moment, pods(), &status.charged) {
            let (item, shown) = ((None, resource.clone()), status.charged.get(&resource));
            let used = moment.cluster.use_of(pods(), &item);
            let range = used + moment.held(id, &item)..=used + moment.charged_beyond_pods(id, &item);
            verdicts.require(QuotaHolds, "groups' charges", range.contains(&shown), || {
                format!("{} is charged {shown} of {resource:?}, and uses {range:?}", id.name)
            });
        }
    }

    let mut shown_use = ShownUse::new();
    for (queue, (overall, pools)) in &moment.statuses.queues {
        let spec = &moment.cluster.objects.queues[queue];
        let pods = Vec::from_iter(moment.cluster.charged_to(queue));
        let groups = Vec::from_iter(moment.keepers_under(queue));
        let resources = resources_in_use(moment, pods.iter().copied(), &overall.used);
        let in_pools =
            quotas(spec).chain(guarantees(spec)).map(|(item, _)| item).filter(|item| item.0.is_some());
        for item in resources.into_iter().map(|resource| (None, resource)).chain(in_pools) {
            let pool = spec.pools.iter().position(|(_, pool)| Some(pool) == item.0.as_ref());
            let shown = pool.map_or(overall, |index| &pools[index].1).used.get(&item.1);
            let used = moment.cluster.use_of(pods.iter().copied(), &item);
            let least = used + groups.iter().map(|id| moment.held(id, &item)).sum::<Amount>();
            let most = used + groups.iter().map(|id| moment.charged_beyond_pods(id, &item)).sum::<Amount>();
            verdicts.require(QuotaHolds, "queues' charges", (least..=most).contains(&shown), || {
                format!("{queue} is charged {shown} of {item:?}, and uses from {least} to {most}")
            });
            shown_use.insert((queue.clone(), item), shown);
        }
    }
    shown_use
}

fn resources_in_use<'p>(
    moment: &Moment,
    pods: impl Iterator<Item = &'p Pod>,
    shown: &Resources,
) -> BTreeSet<Resource> {
    let mut resources = BTreeSet::from_iter(shown.iter().map(|(resource, _)| resource.clone()));
    for pod in pods {
        resources.extend(pod.template.shape.requests.iter().map(|(resource, _)| resource.clone()));
        let picks = pod.identity.device_claims().flat_map(|claim| moment.cluster.picks(&claim));
        resources.extend(picks.map(|pick| Resource::of_class(&pick.class)));
    }
    resources
}

/// Room is held only for a group that runs or restarts, for members that it lacks, and for no longer than its spec allows.
fn judge_holds(moment: &Moment, id: &GroupId, verdicts: &Verdicts) {
    let (cluster, holds, held_quota) = (moment.cluster, moment.holds_of(id), moment.held_quota_of(id));
    let require = |is_kept, words: &str| {
        verdicts.require(QuotaHolds, "holds", is_kept, || {
            format!("{} {words}: {holds:?} {held_quota:?}", id.name)
        })
    };
    if moment.is_being_admitted(id) {
        require(cluster.awaits_preparation(id), "is charged for pods that have no Binding on the way");
    }
    if holds.is_empty() && held_quota.is_empty() {
        return;
    }
    let (live, specs) = (cluster.live(id).count() as u32, &moment.histories[id].written);
    let history = &moment.histories[id];
    let is_active = |uid| cluster.objects.jobs.get(uid).is_some_and(|job| job.state == JobState::Active);
    let has_unread_job = |pod: &Pod| pod.template.job.is_none();
    let is_wanted = history.jobs.iter().any(is_active);
    if live == 0 && !cluster.awaits_preparation(id) {
        verdicts.require(QuotaHolds, "restart holds", is_wanted || history.has_had_failure, || {
            format!("{} does not run, will not restart, and has holds: {holds:?}", id.name)
        });
        require(
            holds.iter().all(|hold| hold.until.is_some()) && held_quota.is_empty(),
            "holds room with no end",
        );
    } else if !holds.is_empty() && !cluster.members(id).any(has_unread_job) {
        require(is_wanted, "holds room for a job that wants no pods");
    }
    let lacking = cluster
        .spec(id)
        .map_or(0, |it| if it.roles.is_empty() { it.min_member.saturating_sub(live) } else { it.min_member });
    // Each segment that has begun may be made whole, and only then counts toward the minimum.
    let gaps = cluster.spec(id).map_or(0, |GroupSpec { layout, .. }| {
        let begun = cluster
            .members(id)
            .filter(|pod| is_live(pod) || (moment.is_being_admitted(id) && is_waiting(pod)));
        // An admission may take only some of the pods that wait, and at least one of a segment that it begins.
        let gap = |pods: &Vec<&Pod>| {
            let live = Vec::from_iter(pods.iter().copied().filter(|pod| is_live(pod)));
            layouts::lack(layout, if live.is_empty() { &pods[..1] } else { &live })
        };
        layouts::by_segment(layout, begun).values().map(gap).sum()
    });
    require(
        holds.iter().map(|hold| hold.count).sum::<u32>() <= lacking + gaps,
        "holds room for more members than it lacks",
    );
    let has_followers = specs.iter().flat_map(|spec| &spec.layout.segments).any(|rule| rule.is_leader_first);
    let least = if has_followers { FOLLOWERS_HOLD } else { CUT_BIND_HOLD };
    let longest = specs
        .iter()
        .map(|spec| spec.recovery.hold.max(spec.recovery.restart_hold))
        .fold(least, Duration::max);
    let cap = moment.queue_of(id).and_then(|queue| cluster.caps(queue).hold);
    let longest = cap.map_or(longest, |cap| longest.min(cap.max(CUT_BIND_HOLD)));
    let is_current = |until: Time| moment.now < until && until <= moment.now + longest;
    require(
        holds.iter().filter_map(|hold| hold.until).all(is_current),
        "has a hold that ends at the wrong time",
    );
    let nodes = holds.iter().filter_map(|hold| cluster.objects.nodes.get(hold.node.as_ref()?));
    require(
        !nodes.into_iter().any(|node| cluster.is_surely_unhealthy(node)) || moment.is_being_admitted(id),
        "has a hold on a node that is broken",
    );
    let is_asked_for =
        held_quota.is_empty() || specs.iter().any(|spec| held_quota.less(&spec.min_resources).is_empty());
    require(is_asked_for, "holds more quota than its minResources");
}
