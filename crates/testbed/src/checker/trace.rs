//! One short line for each thing that happens, for reading a seed that fails.

use muster_engine::*;

pub fn of_fact(fact: &Fact) -> String {
    match fact {
        Fact::Pod(_, Some(pod)) => of_pod(pod),
        Fact::Pod(uid, None) => format!("pod {} is gone", uid.0),
        Fact::Node(name, Some(node)) => {
            let labels = ["zone", "rack", "model"].map(|key| node.labels.get(key).map_or("", |value| value));
            let marks = flags(&[
                (node.cordoned, "cordoned"),
                (!node.taints.is_empty(), "tainted"),
                (!node.symptoms.signals.is_empty(), "signal"),
            ]);
            format!("node {name} {} {labels:?}{marks}", amounts(&node.allocatable))
        }
        Fact::Group(id, object) => {
            format!("group {} {}", id.name, object.as_ref().map_or("is gone", |it| &it.declaration.source))
        }
        Fact::Job(uid, job) => {
            format!("job {uid} {:?}", job.as_ref().map(|it| (it.state, it.mark, it.successes, it.fragility)))
        }
        Fact::Devices(DeviceFact::Verdicts(selector, _)) => format!("verdicts of {selector:?}"),
        Fact::Devices(DeviceFact::Slice(name, slice)) => {
            format!(
                "slice {name} {:?}",
                slice.as_ref().map(|it| (&it.pool.0, &it.reach.node, it.devices.len()))
            )
        }
        Fact::Devices(DeviceFact::Claim((_, name), Some(claim))) => {
            let picks = claim.allocation.iter().flat_map(|it| &it.picks);
            let devices = Vec::from_iter(picks.map(|it| format!("{}/{}", it.device.pool, it.device.name)));
            format!("claim {name} {} {devices:?} for {:?}", claim.version, claim.consumers)
        }
        Fact::Storage(StorageFact::Claim((_, name), Some(it))) => {
            format!("volume claim {name} {:?} {:?}", it.state, it.selected_node)
        }
        other => format!("{other:?}"),
    }
}

fn of_pod(pod: &Pod) -> String {
    let Template { shape, group, role, owner, priority, .. } = &*pod.template;
    let Shape { constraints, relations, cards, devices, requests, .. } = &**shape;
    let marks = flags(&[
        (pod.terminating, "terminating"),
        (pod.eviction_mark.is_some(), "marked"),
        (pod.gated, "gated"),
        (owner.is_none(), "bare"),
        (true, owner.as_ref().map_or("", |it| &it.uid)),
        (!constraints.tolerations.is_empty(), "tolerant"),
        (!relations.host_ports.is_empty(), "port"),
        (!relations.anti_affinity.is_empty(), "anti-affinity"),
        (!pod.identity.mounts.is_empty(), "volume"),
        (pod.identity.device_claims.as_ref().is_some_and(|it| !it.shared.is_empty()), "shared claim"),
    ]);
    let selector = Vec::from_iter(constraints.node_selector.0.iter().map(|it| &it.test));
    let (cards, devices) = (cards.as_ref().map(|it| (it.count, it.each, pod.cards)), devices.len());
    let start = pod.stamp.as_ref().map(|it| (it.admitted_at.0, it.size, &it.terms.queue));
    format!(
        "pod {} of {group:?} {role:?} {:?} {:?} on {:?} {start:?}: {} priority {priority}{marks} {selector:?} {cards:?} {devices}",
        pod.name,
        pod.index,
        pod.phase,
        pod.node,
        amounts(requests)
    )
}

pub fn of_notice(notice: &Notice) -> String {
    match notice {
        Notice::Chosen { group, victims, claimant, .. } => {
            format!("{victims:?} of {} are chosen for {}", group.name, claimant.name)
        }
        Notice::Evicting { group, cause, victims } => format!("{cause:?} {victims:?} of {}", group.name),
        Notice::Started { group, .. } => format!("{} has started", group.name),
        Notice::Job { job, news, .. } => format!("job {}: {news:?}", job.uid),
        Notice::Evicted { pod, .. } => format!("{} is evicted", pod.name),
        other => format!("{other:?}"),
    }
}

pub fn of_status(id: &GroupId, status: &GroupView) -> String {
    let why = match &status.blocker {
        Some(Blocker::Capacity(it)) => format!("{} of {} fit, {:?}", it.fit, it.needed, it.census.rejected),
        other => format!("{other:?}"),
    };
    let reserved = status.reservation.as_ref().map(|it| (&it.nodes, it.start));
    let holds =
        status.run.iter().flat_map(|run| &run.holds).map(|it| (&it.node, &it.segment, it.count, it.until));
    format!(
        "{} in {}: {why}; reserves {reserved:?}; holds {:?}; spares {:?}",
        id.name,
        status.queue,
        Vec::from_iter(holds),
        status.run.as_ref().map(|it| &it.spares)
    )
}

fn amounts(amounts: &Resources) -> String {
    Vec::from_iter(amounts.iter().map(|(resource, amount)| format!("{amount} {}", resource.name())))
        .join(", ")
}

fn flags(all: &[(bool, &str)]) -> String {
    all.iter().filter(|(is_set, _)| *is_set).map(|(_, name)| format!(" {name}")).collect()
}
