//! The simulation's objects as the engine's facts.

use std::time::Duration;

use muster_engine::*;

use super::state::*;

pub const GPU: &str = "nvidia.com/gpu";

pub fn id(group: &str) -> GroupId {
    GroupKey::named("ns", group)
}

pub fn all(state: &State, understatement: u32) -> impl Iterator<Item = Fact> {
    std::iter::once(Fact::Namespace("ns".into(), Some(Namespace::default())))
        .chain(state.queues.iter().map(|(name, it)| queue(name, Some(it))))
        .chain(state.nodes.iter().map(|(name, it)| node(name, Some(it))))
        .chain([class()])
        .chain(state.budgets.iter().map(|(group, allowed)| budget(group, *allowed)))
        .chain(state.claims.iter().flat_map(|(name, it)| claim(name, it)))
        .chain(state.groups.keys().map(move |name| group(state, name, understatement)))
        .chain(state.pods.iter().map(|(uid, it)| pod(*uid, it)))
}

fn resources(gpus: i64, cpus: i64, pods: i64) -> Resources {
    [(GPU, gpus), ("cpu", cpus), ("pods", pods)]
        .into_iter()
        .map(|(name, n)| (Resource::named(name), n.into()))
        .collect()
}

pub fn node(name: &str, node: Option<&SimNode>) -> Fact {
    let taint = |effect| Taint { key: "special".into(), value: "".into(), effect };
    let node = node.map(|node| Node {
        name: name.into(),
        labels: [("host", name.into()), ("zone", node.zone.to_string())]
            .into_iter()
            .chain(node.rack.map(|rack| ("rack", rack.to_string())))
            .collect(),
        allocatable: resources(node.gpus, node.cpus, node.max_pods),
        taints: [
            node.tainted.then_some(Effect::NoSchedule),
            node.disliked.then_some(Effect::PreferNoSchedule),
        ]
        .into_iter()
        .flatten()
        .map(taint)
        .collect(),
        cordoned: node.cordoned,
        cards: None,
        avoided: false,
    });
    Fact::Node(name.into(), node)
}

pub fn budget(group: &str, allowed: u32) -> Fact {
    Fact::Budget(("ns".into(), group.into()), Some(Budget { pods: term("group", group, "").pods, allowed }))
}

fn class() -> Fact {
    let class =
        StorageClass { waits_for_consumer: true, provisioner: Some("disks".into()), topologies: None };
    Fact::Storage(StorageFact::Class("lazy".into(), Some(class)))
}

/// The claim, and its volume if it has one.
pub fn claim(name: &str, given: &SimClaim) -> impl Iterator<Item = Fact> + use<> {
    let claim = Claim {
        uid: name.into(),
        version: given.version.to_string().into(),
        state: given.zone.map_or(ClaimState::Unbound, |_| ClaimState::Bound(name.into())),
        asks: VolumeTraits { class: "lazy".into(), access: vec![given.access], ..VolumeTraits::default() },
        selected_node: given.selected_node.as_deref().map(Name::from),
        ..Claim::default()
    };
    let key = (Name::from("ns"), Name::from(name));
    let volume = given.zone.map(|zone| Volume {
        claim: Some((key.clone(), None)),
        reach: vec![vec![Selector(vec![in_zone(zone)])]],
        ..Volume::default()
    });
    let volume = volume.map(|volume| StorageFact::Volume(name.into(), Some(Box::new(volume))));
    [StorageFact::Claim(key, Some(Box::new(claim)))].into_iter().chain(volume).map(Fact::Storage)
}

fn in_zone(zone: u8) -> Requirement {
    Requirement { key: "zone".into(), test: Test::In(vec![zone.to_string().into()]) }
}

/// Selects the pods with this label.
pub fn term(label: &str, value: &str, topology_key: &str) -> PodTerm {
    let pods = Selector(vec![Requirement { key: label.into(), test: Test::In(vec![value.into()]) }]);
    PodTerm { pods, topology_key: topology_key.into(), ..PodTerm::default() }
}

pub fn queue(name: &str, queue: Option<&SimQueue>) -> Fact {
    let spec = queue.map(|queue| QueueSpec {
        quota: queue.gpus.map(|gpus| (Resource::named(GPU), gpus.into())).into_iter().collect(),
        guaranteed: Vec::from_iter(queue.guaranteed.map(|gpus| (Resource::named(GPU), gpus.into()))),
        parent: queue.parent.map(Name::from),
        weight: queue.weight,
        preempts: queue.preempts,
        min_runtime: Duration::from_secs(queue.min_runtime),
        state: match (queue.paused, queue.closed) {
            (true, _) => QueueState::Paused,
            (_, true) => QueueState::Closed(None),
            _ => QueueState::Open,
        },
        ..QueueSpec::default()
    });
    Fact::Queue(name.into(), spec)
}

pub fn group(state: &State, name: &str, understatement: u32) -> Fact {
    let object = state.groups.get(name).map(|given| {
        let mut spec = GroupSpec::new(given.min.saturating_sub(understatement).max(1));
        spec.queue = Some(given.queue().into());
        for &(name, min_member) in &given.roles {
            let (gpus, cpus, seconds) = given.late;
            let shape = Shared::new(Shape { requests: resources(gpus, cpus, 1), ..Shape::default() });
            let late = (name == "late").then_some(Late { shape, hold: Duration::from_secs(seconds) });
            spec.roles.push(RoleSpec { name: name.into(), min_member, late });
        }
        spec.min_resources = resources(given.min_gpus, 0, 0);
        spec.protected = given.protected;
        spec.layout = given.layout.clone();
        spec.max_runtime = given.max_runtime.map(Duration::from_secs);
        spec.max_wait = given.max_wait.map(Duration::from_secs);
        spec.on_max_wait = given.on_max_wait;
        spec.recovery = Recovery {
            hold: Duration::from_secs(given.hold),
            requeue_after: given.requeue_after.map(Duration::from_secs),
        };
        GroupObject {
            end: None,
            declaration: Shared::new(Declaration { spec: Ok(spec), source: format!("{given:?}").into() }),
            generated: false,
            record: state.records.get(name).cloned().map(Box::new),
        }
    });
    Fact::Group(id(name), object)
}

pub fn pod(uid: u128, pod: &SimPod) -> Fact {
    let toleration = Toleration { key: Some("special".into()), ..Toleration::default() };
    let constraints = Constraints {
        node_selector: Selector(pod.zone.map(in_zone).into_iter().collect()),
        node_affinity: None,
        preferred: Vec::from_iter(
            pod.likes_zone
                .map(|zone| (1, NodeTerm { labels: Selector(vec![in_zone(zone)]), name: Vec::new() })),
        ),
        tolerations: pod.tolerant.then_some(toleration).into_iter().collect(),
    };
    let owner = |job| Owner {
        name: pod.group.as_str().into(),
        uid: format!("{}-{job}", pod.group).into(),
        ..Owner::default()
    };
    let template = Template {
        namespace: "ns".into(),
        shape: Shared::new(Shape {
            requests: resources(pod.gpus, pod.cpus, 1),
            constraints: Shared::new(constraints),
            relations: Shared::new(pod.relations.clone()),
            ..Shape::default()
        }),
        other_scheduler: pod.group.is_empty().then(|| "other".into()),
        group: (!pod.group.is_empty()).then(|| pod.group.as_str().into()),
        role: (!pod.role.is_empty()).then(|| pod.role.into()),
        owner: pod.job.map(owner),
        priority: pod.priority,
        never_preempts: pod.never_preempts,
        ..Template::default()
    };
    let (stamp, next_member) = pod.stamp.clone().unzip();
    let pod = Pod {
        uid: Uid(uid),
        name: format!("{}-{uid:06}", pod.group).into(),
        // The API server keeps whole seconds.
        created: Time(pod.created / 1000 * 1000),
        template: Shared::new(template),
        identity: Shared::new(Identity {
            namespace: "ns".into(),
            labels: [("group", pod.group.as_str()), ("role", pod.role), ("index", &uid.to_string())]
                .into_iter()
                .collect(),
            device_claims: None,
            mounts: Vec::from_iter(
                pod.claim.as_deref().map(|claim| Mount { claim: claim.into(), owner: None }),
            ),
        }),
        node: pod.node.as_deref().map(Name::from),
        phase: match pod.life {
            Life::Pending => PodPhase::Pending,
            Life::Ready => PodPhase::Ready,
            Life::Succeeded => PodPhase::Succeeded,
            Life::Failed => PodPhase::Failed,
        },
        terminating: pod.terminating,
        gone_by: pod.gone_by.map(Time),
        rejected: pod.rejected,
        gated: pod.gated,
        stamp,
        next_member,
        doomed: pod.doomed,
        ..Pod::default()
    };
    Fact::Pod(Uid(uid), Some(Box::new(pod)))
}
