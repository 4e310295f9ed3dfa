//! The cluster's objects as the engine's facts.

use std::sync::Arc;
use std::time::Duration;

use muster_engine::*;

use super::state::*;

pub fn id(group: &str) -> GroupId {
    GroupKey::named("ns", group)
}

pub fn all(state: &State) -> impl Iterator<Item = Fact> {
    std::iter::once(Fact::Namespace("ns".into(), Some(Namespace::default())))
        .chain(state.queues.iter().map(|(name, it)| Fact::Queue(name.as_str().into(), Some(it.clone()))))
        .chain(state.nodes.iter().map(|(name, it)| node(name, Some(it))))
        .chain(CLASSES.map(class))
        .chain(state.slices.iter().map(|(name, it)| slice(name, Some(it))))
        .chain(state.claims.iter().map(|(name, it)| claim(name, Some(it))))
        .chain(state.groups.keys().map(|name| group(state, name)))
        .chain(state.pods.iter().map(|(uid, it)| pod(*uid, it)))
}

fn resources(gpus: i64, cards: Option<&Cards>, pods: Amount) -> Resources {
    let memory = Resource::named("baidu.com/cgpu_memory");
    let of_cards = cards.map(|it| {
        [(compute(), it.compute()), (memory, Amount::from(it.each.memory) * Amount::from(it.count))]
    });
    [(gpu(), gpus.into()), (Resource::Pods, pods)].into_iter().chain(of_cards.into_iter().flatten()).collect()
}

fn labelled(name: &str, node: &GpuNode) -> Node {
    let each = Share { compute: Share::FULL, memory: CARD_MEMORY };
    let cards = (node.cards > 0).then(|| Cards { kind: compute(), count: node.cards, each });
    Node {
        name: name.into(),
        labels: [("model", node.model)].into_iter().collect(),
        allocatable: resources(node.gpus, cards.as_ref(), 110),
        cards,
        cordoned: node.cordoned,
        ..Node::default()
    }
}

pub fn node(name: &str, node: Option<&GpuNode>) -> Fact {
    Fact::Node(name.into(), node.map(|node| labelled(name, node)))
}

fn class(name: &'static str) -> Fact {
    let test = DeviceTest { source: name.into(), run: Arc::new(move |it| Ok(*it.id.driver == *name)) };
    DeviceFact::Class(name.into(), Some(DeviceClass { tests: vec![test], config: Name::default() })).into()
}

pub fn slice(name: &str, slice: Option<&GpuSlice>) -> Fact {
    let slice = slice.map(|GpuSlice { class, reach, devices }| {
        let device = |index: usize| {
            let id = DeviceId { driver: (*class).into(), pool: name.into(), name: index.to_string().into() };
            let numa = Shared::new(("numa".into(), Trait::Int(index as i64 / 2)));
            Shared::new(Device { id: Shared::new(id), traits: Box::new([numa]), unsupported: None })
        };
        let labels = if let Reach::Model(model) = reach { of_model(model) } else { Selector::default() };
        Box::new(Slice {
            pool: ((*class).into(), name.into()),
            generation: 1,
            slices_in_pool: 1,
            node: if let Reach::Node(node) = reach { Some(node.as_str().into()) } else { None },
            reach: NodeTerm { labels, name: Vec::new() },
            devices: (0..*devices).map(device).collect(),
        })
    });
    DeviceFact::Slice(name.into(), slice).into()
}

pub fn claim(name: &str, claim: Option<&DeviceClaim>) -> Fact {
    DeviceFact::Claim(("ns".into(), name.into()), claim.cloned().map(Box::new)).into()
}

pub fn group(state: &State, name: &str) -> Fact {
    let (queue, min) = &state.groups[name];
    let spec = GroupSpec {
        queue: Some(queue.as_str().into()),
        recovery: Recovery { hold: Duration::from_secs(60), requeue_after: None },
        ..GroupSpec::new(*min)
    };
    let object = GroupObject {
        declaration: Shared::new(Declaration { spec: Ok(spec), source: format!("{queue} {min}").into() }),
        generated: false,
        record: state.records.get(name).cloned().map(Box::new),
        end: None,
    };
    Fact::Group(id(name), Some(object))
}

pub fn pod(uid: u128, pod: &GpuPod) -> Fact {
    let node_selector = pod.model.map(of_model).unwrap_or_default();
    let shape = Shape {
        requests: resources(pod.gpus, pod.share.as_ref(), 1),
        constraints: Shared::new(Constraints { node_selector, ..Constraints::default() }),
        cards: pod.share.clone(),
        ..Shape::default()
    };
    let group = Name::from(pod.group.as_str());
    let template = Template {
        namespace: "ns".into(),
        shape: Shared::new(shape.with_devices(pod.asks.iter().cloned().map(Shared::new).collect())),
        other_scheduler: group.is_empty().then(|| "other".into()),
        owner: Some(Owner { name: group.clone(), uid: group.clone(), ..Owner::default() }),
        group: (!group.is_empty()).then_some(group),
        priority: pod.priority,
        ..Template::default()
    };
    let claims = DeviceClaims {
        own: pod.own_claims(uid).map(Name::from).collect(),
        shared: pod.shared_claim.as_deref().map(Name::from).into_iter().collect(),
    };
    let device_claims = (claims != DeviceClaims::default()).then(|| Box::new(claims));
    let (stamp, next_member) = pod.stamp.clone().unzip();
    let pod = Pod {
        uid: Uid(uid),
        name: format!("{}-{uid:06}", pod.group).into(),
        created: Time(pod.created / 1000 * 1000),
        template: Shared::new(template),
        identity: Shared::new(Identity { namespace: "ns".into(), device_claims, ..Identity::default() }),
        node: pod.node.as_deref().map(Name::from),
        cards: pod.cards,
        phase: pod.phase,
        terminating: pod.terminating,
        gone_by: pod.gone_by,
        stamp,
        next_member,
        doomed: pod.doomed,
        ..Pod::default()
    };
    Fact::Pod(Uid(uid), Some(Box::new(pod)))
}
