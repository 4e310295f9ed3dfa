//! The checker's own arithmetic over the API's objects. It shares the engine's types, and none of its logic.

use std::collections::{BTreeMap, BTreeSet};

use muster_engine::*;

use crate::hardware::driver_of;

/// A resource that a queue may limit: on the nodes of one pool, or overall.
pub type Item = (Option<Shared<Selector>>, Resource);

/// The objects, with their pods indexed.
pub struct Cluster<'a> {
    pub objects: &'a Objects,
    pub groups: BTreeMap<GroupId, Vec<&'a Pod>>,
    by_node: BTreeMap<&'a Name, Vec<&'a Pod>>,
}

impl<'a> Cluster<'a> {
    pub fn of(objects: &'a Objects) -> Self {
        let (mut groups, mut by_node) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for pod in objects.pods.values().map(Box::as_ref) {
            if let Some(id) = group_of(pod) {
                groups.entry(id).or_default().push(pod);
            }
            if let Some(node) = &pod.node
                && takes_room(pod)
            {
                by_node.entry(node).or_default().push(pod);
            }
        }
        // A group that restarts holds room while it has no pods.
        objects.groups.keys().for_each(|id| _ = groups.entry(id.clone()).or_default());
        Self { objects, groups, by_node }
    }

    pub fn members(&self, id: &GroupId) -> impl Iterator<Item = &'a Pod> + Clone {
        self.groups.get(id).into_iter().flatten().copied()
    }

    pub fn live(&self, id: &GroupId) -> impl Iterator<Item = &'a Pod> + Clone {
        self.members(id).filter(|pod| is_live(pod))
    }

    pub fn waiting(&self, id: &GroupId) -> impl Iterator<Item = &'a Pod> + Clone {
        self.members(id).filter(|pod| is_waiting(pod))
    }

    /// The pods that take room on the node.
    pub fn on(&self, node: &Name) -> impl Iterator<Item = &'a Pod> + Clone {
        self.by_node.get(node).into_iter().flatten().copied()
    }

    pub fn on_nodes(&self) -> impl Iterator<Item = &'a Pod> + Clone {
        self.by_node.values().flatten().copied()
    }

    pub fn node_of(&self, pod: &Pod) -> Option<&'a Node> {
        self.objects.nodes.get(pod.node.as_ref()?)
    }

    /// On how many nodes the signal fires.
    fn firing(&self, signal: &Name) -> usize {
        self.objects.nodes.values().filter(|it| it.symptoms.signals.contains(signal)).count()
    }

    /// A signal fires on it that Muster must trust, as it fires on fewer than three nodes.
    pub fn is_surely_unhealthy(&self, node: &Node) -> bool {
        node.symptoms.signals.iter().any(|it| self.firing(it) < 3)
    }

    pub fn may_be_unhealthy(&self, node: &Node) -> bool {
        self.is_surely_unhealthy(node)
            || node.symptoms.signals.iter().any(|it| 2 * self.firing(it) <= self.objects.nodes.len())
    }

    /// The PodGroup's spec, or a lone pod's own.
    pub fn spec(&self, id: &GroupId) -> Option<&'a GroupSpec> {
        let declaration = match id.lone {
            Some(uid) => self.objects.pods.get(&uid)?.template.declaration.as_ref()?,
            None => &self.objects.groups.get(id)?.declaration,
        };
        declaration.spec.as_ref().ok()
    }

    /// The queue that the group's running pods are charged to, or else the one that it names.
    pub fn queue_of(&self, id: &GroupId) -> Option<&'a Name> {
        self.live(id).find_map(queue_of).or_else(|| self.spec(id)?.queue.as_ref())
    }

    /// The queue, then those of its ancestors that exist.
    pub fn lineage(&self, queue: &Name) -> impl Iterator<Item = (&'a Name, &'a QueueSpec)> + Clone + use<'a> {
        let queues = &self.objects.queues;
        let parent = |(_, spec): &(&Name, &QueueSpec)| queues.get_key_value(spec.parent.as_ref()?);
        std::iter::successors(queues.get_key_value(queue), parent).take(8)
    }

    pub fn is_under(&self, queue: Option<&Name>, ancestor: &Name) -> bool {
        queue.is_some_and(|queue| self.lineage(queue).any(|(name, _)| name == ancestor))
    }

    /// Whether the queue takes any group: it is a leaf of a sound tree, and all above it are open too.
    pub fn is_open(&self, queue: &Name) -> bool {
        self.objects.queues.values().all(|other| other.parent.as_ref() != Some(queue))
            && self.lineage(queue).all(|(_, spec)| spec.state == QueueState::Open)
            && self.lineage(queue).last().is_some_and(|(_, root)| root.parent.is_none())
    }

    /// Whether the queue, or one above it, is guaranteed more than zero of anything.
    pub fn has_guarantee(&self, queue: &Name) -> bool {
        self.lineage(queue).flat_map(|(_, spec)| guarantees(spec)).any(|(_, amount)| amount > 0)
    }

    /// The tightest of each cap, of the queue and those above it.
    pub fn caps(&self, queue: &Name) -> Caps {
        let all = || self.lineage(queue).map(|(_, spec)| spec.caps);
        Caps {
            priority: all().filter_map(|it| it.priority).min(),
            hold: all().filter_map(|it| it.hold).min(),
            grace: all().filter_map(|it| it.grace).min(),
            default_runtime: all().filter_map(|it| it.default_runtime).min(),
            max_runtime: all().filter_map(|it| it.max_runtime).min(),
        }
    }

    pub fn charged_to(&self, queue: &Name) -> impl Iterator<Item = &'a Pod> + Clone {
        self.on_nodes().filter(move |pod| self.is_under(queue_of(pod), queue))
    }

    pub fn charged_to_user(&self, queue: &Name, user: &Name) -> impl Iterator<Item = &'a Pod> + Clone {
        self.charged_to(queue).filter(move |pod| pod.stamp.as_ref().is_some_and(|it| it.terms.user == *user))
    }

    /// Whether its PodGroup is on hold.
    pub fn is_on_hold(&self, id: &GroupId) -> bool {
        self.objects.groups.get(id).is_some_and(|object| object.is_on_hold)
    }

    /// Whether it asks for a longer time limit than the queue allows.
    pub fn asks_too_long(&self, id: &GroupId, queue: &Name) -> bool {
        self.spec(id)
            .and_then(|spec| spec.max_runtime)
            .zip(self.caps(queue).max_runtime)
            .is_some_and(|(asked, most)| asked > most)
    }

    /// What bound pods use of the item. A claim counts once, however many of them name it.
    pub fn use_of<'p>(&self, pods: impl IntoIterator<Item = &'p Pod>, item: &Item) -> Amount {
        let (mut sum, mut shared) = (0, BTreeSet::new());
        for pod in pods.into_iter().filter(|pod| is_in_pool(self.node_of(pod), item)) {
            let requested = pod.template.shape.requests.get(&item.1);
            let Some(claims) = &pod.identity.device_claims else {
                sum += requested;
                continue;
            };
            let devices = |name: &Name| {
                let picks = self.picks(&(pod.identity.namespace.clone(), name.clone()));
                picks
                    .filter(|pick| pick.portion != Portion::Admin && self.counts_as(&pick.class, &item.1))
                    .count() as Amount
            };
            sum += requested.max(claims.own.iter().chain(&claims.named).map(devices).sum());
            sum += claims.shared.iter().filter(|name| shared.insert(*name)).map(devices).sum::<Amount>();
        }
        sum
    }

    /// Whether a device of the class counts as one of the resource.
    pub fn counts_as(&self, class: &Name, resource: &Resource) -> bool {
        Resource::of_class(class) == *resource
            || self
                .objects
                .device_classes
                .get(driver_of(class))
                .is_some_and(|it| it.alias.as_ref() == Some(resource))
    }

    /// False if the device and its class still exist, and a selector of the class rejects it.
    pub fn may_be_of_its_class(&self, pick: &Pick) -> bool {
        let Objects { slices, device_classes, verdicts, .. } = self.objects;
        let device = slices.values().flat_map(|it| &it.devices).find(|it| it.id == pick.device);
        let mut selectors = device_classes.get(&pick.class).into_iter().flat_map(|it| &it.selectors);
        selectors.all(|it| device.and_then(|device| verdicts.get(it)?.on(device)) != Some(Ok(false)))
    }

    /// Whether a device of any class does.
    pub fn is_of_devices(&self, resource: &Resource) -> bool {
        self.objects.device_classes.keys().any(|class| self.counts_as(class, resource))
    }

    /// The extended resources of which the node's kubelet lists none, each with the class that would serve it.
    pub fn served_on(&self, node: &Node) -> Vec<(&'a Resource, Resource)> {
        let aliases = self
            .objects
            .device_classes
            .iter()
            .filter_map(|(name, it)| Some((it.alias.as_ref()?, Resource::of_class(name))));
        aliases.filter(|(alias, _)| node.allocatable.get(alias) == 0).collect()
    }

    /// The devices that the claim has.
    pub fn picks(&self, claim: &ObjectKey) -> impl Iterator<Item = &'a Pick> + use<'a> {
        self.objects
            .device_claims
            .get(claim)
            .into_iter()
            .flat_map(|it| &it.allocation)
            .flat_map(|it| &it.picks)
    }

    /// Whether some claim keeps its devices although no pod on a node uses it. Kubernetes is about to free those.
    pub fn has_lingering_claims(&self) -> bool {
        let is_on_node = |uid: &Uid| self.objects.pods.get(uid).is_some_and(|pod| takes_room(pod));
        self.objects
            .device_claims
            .values()
            .any(|it| it.allocation.is_some() && !it.consumers.iter().any(is_on_node))
    }

    /// Whether a waiting member has a PersistentVolumeClaim that has no volume yet, or a device that its driver has
    /// yet to prepare.
    pub fn awaits_preparation(&self, id: &GroupId) -> bool {
        let is_unready = |claim: &DeviceClaim| matches!(claim.unready, Some(Unready::Awaited { .. }));
        self.waiting(id).any(|pod| {
            self.volumes_of(pod).any(|volume| volume.is_none())
                || self.objects.device_claims_of(pod).any(|(_, claim)| is_unready(claim))
        })
    }

    /// The volume of each of the pod's claims.
    pub fn volumes_of(&self, pod: &Pod) -> impl Iterator<Item = Option<&'a Volume>> {
        pod.identity.mounts.iter().map(|mount| {
            match &self.objects.claims.get(&(pod.identity.namespace.clone(), mount.claim.clone()))?.state {
                ClaimState::Bound(volume) => self.objects.volumes.get(volume).map(Box::as_ref),
                _ => None,
            }
        })
    }
}

/// `None` for another scheduler's pod. A pod stays in the group that it was bound in, whatever its labels say.
pub fn group_of(pod: &Pod) -> Option<GroupId> {
    if pod.template.other_scheduler.is_some() {
        return None;
    }
    let name =
        pod.stamp.as_ref().map(|stamp| &stamp.group).or(pod.template.group.as_ref()).unwrap_or(&pod.name);
    let lone = (*name == pod.name).then_some(pod.uid);
    Some(GroupKey::id(pod.template.namespace.clone(), name.clone(), lone))
}

pub fn queue_of(pod: &Pod) -> Option<&Name> {
    pod.stamp.as_ref().map(|stamp| &stamp.terms.queue)
}

pub fn takes_room(pod: &Pod) -> bool {
    pod.node.is_some() && !matches!(pod.phase, PodPhase::Succeeded | PodPhase::Failed)
}

pub fn is_live(pod: &Pod) -> bool {
    takes_room(pod) && !pod.terminating
}

/// It is terminating, or is marked to be deleted.
pub fn is_leaving(pod: &Pod) -> bool {
    pod.terminating || pod.eviction_mark.is_some()
}

pub fn is_waiting(pod: &Pod) -> bool {
    pod.node.is_none() && !pod.terminating && !pod.gated
}

pub fn requests_of<'p>(pods: impl IntoIterator<Item = &'p Pod>) -> Resources {
    let mut sum = Resources::default();
    pods.into_iter().for_each(|pod| sum.add(&pod.template.shape.requests, 1));
    sum
}

/// What the spec's late roles and `minResources` ask for.
pub fn beyond_pods(spec: &GroupSpec) -> Resources {
    let mut sum = spec.min_resources.clone();
    for role in &spec.roles {
        role.late.iter().for_each(|late| sum.add(&late.shape.requests, role.min_member.into()));
    }
    sum
}

pub fn is_late(spec: &GroupSpec, role: &Option<Name>) -> bool {
    spec.roles.iter().any(|it| it.late.is_some() && Some(&it.name) == role.as_ref())
}

pub fn quotas(queue: &QueueSpec) -> impl Iterator<Item = (Item, Amount)> {
    queue.quota.iter().map(|(it, amount)| ((it.pool.clone(), it.resource.clone()), *amount))
}

pub fn user_quotas(queue: &QueueSpec) -> impl Iterator<Item = (Item, Amount)> {
    queue.user_quota.iter().map(|(it, amount)| ((None, it.resource.clone()), *amount))
}

pub fn guarantees(queue: &QueueSpec) -> impl Iterator<Item = (Item, Amount)> {
    queue.guaranteed.iter().map(|(it, amount)| ((it.pool.clone(), it.resource.clone()), *amount))
}

pub fn guarantee_of(queue: &QueueSpec, item: &Item) -> Option<Amount> {
    guarantees(queue).find(|(named, _)| named == item).map(|(_, amount)| amount)
}

/// Whether use on the node counts toward the item.
pub fn is_in_pool(node: Option<&Node>, (pool, _): &Item) -> bool {
    pool.as_ref().is_none_or(|pool| node.is_some_and(|node| selects(pool, &node.labels)))
}

pub fn selects(selector: &Selector, labels: &Labels) -> bool {
    let number = |key: &Name| labels.get(key)?.parse::<i64>().ok();
    selector.0.iter().all(|Requirement { key, test }| match test {
        Test::In(values) => labels.get(key).is_some_and(|value| values.contains(value)),
        Test::NotIn(values) => labels.get(key).is_none_or(|value| !values.contains(value)),
        Test::Exists => labels.get(key).is_some(),
        Test::DoesNotExist => labels.get(key).is_none(),
        Test::Gt(bound) => number(key).is_some_and(|it| it > *bound),
        Test::Lt(bound) => number(key).is_some_and(|it| it < *bound),
    })
}

/// Cordons, taints and node selectors.
pub fn allows(node: &Node, shape: &Shape) -> bool {
    let Constraints { tolerations, node_selector, .. } = &*shape.constraints;
    let is_tolerated = |taint: &Taint| {
        taint.effect == Effect::PreferNoSchedule
            || tolerations.iter().any(|it| it.key.as_ref() == Some(&taint.key))
    };
    !node.cordoned && node.taints.iter().all(is_tolerated) && selects(node_selector, &node.labels)
}

pub fn is_in_reach(volume: &Volume, node: &Node) -> bool {
    volume.reach.iter().all(|any| any.iter().any(|selector| selects(selector, &node.labels)))
}

pub fn reaches(node: &Node, slice: &Slice) -> bool {
    slice.reach.node.as_ref().is_none_or(|own| *own == node.name)
        && selects(&slice.reach.term.labels, &node.labels)
}

/// Whether a host port, or either pod's anti-affinity, keeps two pods off these two nodes.
pub fn clash((a, on_a): (&Pod, &Node), (b, on_b): (&Pod, &Node)) -> bool {
    let repels = |own: &Pod, other: &Pod| {
        own.template.shape.relations.anti_affinity.iter().any(|PodTerm { pods, topology_key, .. }| {
            let domain = on_a.labels.get(topology_key);
            domain.is_some()
                && domain == on_b.labels.get(topology_key)
                && selects(pods, &other.identity.labels)
        })
    };
    let [ports_a, ports_b] = [a, b].map(|pod| &pod.template.shape.relations.host_ports);
    (on_a.name == on_b.name && ports_a.iter().any(|port| ports_b.contains(port)))
        || repels(a, b)
        || repels(b, a)
}

/// The compute and memory that the shape takes of each of its cards.
pub fn per_card(shape: &Shape, all: &Cards) -> [i64; 2] {
    let asked = shape.cards.as_ref().map(|it| it.each).filter(|each| *each != CardShare::default());
    let each = asked.unwrap_or(all.each);
    [each.compute, each.memory]
}

/// The compute and memory that these pods leave of each of the node's cards.
pub fn free_cards<'p>(node: &Node, pods: impl Iterator<Item = &'p Pod> + Clone) -> Vec<[i64; 2]> {
    let Some(all) = &node.cards else { return Vec::new() };
    let free = |index| {
        let on_card = pods.clone().filter(|pod| pod.cards.indexes().any(|it| it == index));
        let taken = on_card.map(|pod| per_card(&pod.template.shape, all));
        taken
            .fold([all.each.compute, all.each.memory], |free, taken| [free[0] - taken[0], free[1] - taken[1]])
    };
    (0..all.count as usize).map(free).collect()
}
