//! What an API server holds, in the form in which the engine is told of it.
//!
//! Invariant: nothing is left of an object's earlier states, so an engine that is given these has seen a fresh list.

use std::collections::BTreeMap;

use super::{
    Aliases, BookingObject, DeviceClaim, DeviceClass, DeviceFact, DeviceSelector, DisruptionBudget, Fact,
    GroupId, GroupObject, Job, Name, Namespace, Node, ObjectKey, Pod, PriorityClass, QueueSpec, Resource,
    Slice, StorageFact, TaintRule, Uid, UsageRecord, Verdicts, Volume, VolumeClaim,
};

#[derive(Clone, Default)]
pub struct Objects {
    pub namespaces: BTreeMap<Name, Namespace>,
    pub priority_classes: BTreeMap<Name, PriorityClass>,
    pub budgets: BTreeMap<ObjectKey, DisruptionBudget>,
    pub queues: BTreeMap<Name, QueueSpec>,
    /// What each Queue's status has stored.
    pub usage: BTreeMap<Name, Result<Box<UsageRecord>, Name>>,
    pub nodes: BTreeMap<Name, Node>,
    pub bookings: BTreeMap<Name, Box<BookingObject>>,
    pub claims: BTreeMap<ObjectKey, Box<VolumeClaim>>,
    pub volumes: BTreeMap<Name, Box<Volume>>,
    /// The storage objects that only the engine reads, by kind, namespace and name.
    other_storage: BTreeMap<(&'static str, ObjectKey), StorageFact>,
    pub device_classes: BTreeMap<Name, DeviceClass>,
    pub slices: BTreeMap<Name, Box<Slice>>,
    pub taint_rules: BTreeMap<Name, Box<TaintRule>>,
    pub verdicts: BTreeMap<DeviceSelector, Box<Verdicts>>,
    pub device_claims: BTreeMap<ObjectKey, Box<DeviceClaim>>,
    /// By UID.
    pub jobs: BTreeMap<Name, Box<Job>>,
    pub groups: BTreeMap<GroupId, GroupObject>,
    pub pods: BTreeMap<Uid, Box<Pod>>,
}

impl Objects {
    /// The ResourceClaims that the pod names, and those that were made for its extended resources.
    pub fn device_claims_of<'a>(
        &'a self,
        pod: &'a Pod,
    ) -> impl Iterator<Item = (&'a ObjectKey, &'a DeviceClaim)> {
        let all = self.device_claims.iter().map(|(key, claim)| (key, &**claim));
        all.filter(|(key, claim)| {
            claim.extended_for() == Some(pod.uid) || pod.identity.device_claims().any(|it| it == **key)
        })
    }

    pub fn apply(&mut self, fact: Fact) {
        match fact {
            Fact::Namespace(name, it) => put(&mut self.namespaces, name, it),
            Fact::PriorityClass(name, it) => put(&mut self.priority_classes, name, it),
            Fact::Budget(key, it) => put(&mut self.budgets, key, it),
            Fact::Queue(name, it) => put(&mut self.queues, name, it),
            Fact::Usage(name, it) => put(&mut self.usage, name, it),
            Fact::Node(name, it) => put(&mut self.nodes, name, it),
            Fact::Booking(name, it) => put(&mut self.bookings, name, it),
            Fact::Storage(fact) => self.apply_storage(fact),
            Fact::Devices(DeviceFact::Class(name, it)) => put(&mut self.device_classes, name, it),
            Fact::Devices(DeviceFact::TaintRule(name, it)) => put(&mut self.taint_rules, name, it),
            Fact::Devices(DeviceFact::Slice(name, it)) => put(&mut self.slices, name, it),
            Fact::Devices(DeviceFact::Verdicts(selector, it)) => put(&mut self.verdicts, selector, it),
            Fact::Devices(DeviceFact::Claim(key, it)) => put(&mut self.device_claims, key, it),
            Fact::Job(uid, it) => put(&mut self.jobs, uid, it),
            Fact::Group(id, it) => put(&mut self.groups, id, it),
            Fact::Pod(uid, it) => put(&mut self.pods, uid, it),
            Fact::Template(uid, template) => {
                _ = self.pods.entry(uid).and_modify(|pod| pod.template = template)
            }
        }
    }

    /// `None` if the pod has no job, or that has been deleted.
    pub fn job_of(&self, pod: &Pod) -> Option<&Job> {
        self.jobs.get(&pod.template.job.as_ref()?.uid).map(Box::as_ref)
    }

    pub fn aliases(&self) -> Aliases {
        let alias =
            |(name, class): (&Name, &DeviceClass)| Some((Resource::of_class(name), class.alias.clone()?));
        Aliases(self.device_classes.iter().filter_map(alias).collect())
    }

    /// Whether the pod has ResourceClaims, or would get one on some nodes.
    pub fn may_have_claims(&self, pod: &Pod) -> bool {
        let mut aliases = self.device_classes.values().flat_map(|class| &class.alias);
        pod.identity.device_claims.is_some() || aliases.any(|it| pod.template.shape.requests.get(it) > 0)
    }

    fn apply_storage(&mut self, fact: StorageFact) {
        let global = |name: &Name| (Name::default(), name.clone());
        let (kind, key, exists) = match fact {
            StorageFact::Claim(key, it) => return put(&mut self.claims, key, it),
            StorageFact::Volume(name, it) => return put(&mut self.volumes, name, it),
            StorageFact::Class(ref name, ref it) => ("class", global(name), it.is_some()),
            StorageFact::Driver(ref name, ref it) => ("driver", global(name), it.is_some()),
            StorageFact::Capacity(ref key, ref it) => ("capacity", key.clone(), it.is_some()),
            StorageFact::NodeDrivers(ref name, ref it) => ("node drivers", global(name), it.is_some()),
            StorageFact::Attachment(ref name, ref it) => ("attachment", global(name), it.is_some()),
        };
        put(&mut self.other_storage, (kind, key), exists.then_some(fact));
    }

    /// Every object, in the order in which a new leader lists them.
    pub fn into_facts(self) -> impl Iterator<Item = Fact> {
        listed(self.namespaces, Fact::Namespace)
            .chain(listed(self.priority_classes, Fact::PriorityClass))
            .chain(listed(self.budgets, Fact::Budget))
            .chain(listed(self.queues, Fact::Queue))
            .chain(listed(self.usage, Fact::Usage))
            .chain(listed(self.nodes, Fact::Node))
            .chain(listed(self.bookings, Fact::Booking))
            .chain(self.other_storage.into_values().map(Fact::from))
            .chain(listed(self.claims, StorageFact::Claim))
            .chain(listed(self.volumes, StorageFact::Volume))
            .chain(listed(self.device_classes, DeviceFact::Class))
            .chain(listed(self.taint_rules, DeviceFact::TaintRule))
            .chain(listed(self.slices, DeviceFact::Slice))
            .chain(listed(self.verdicts, DeviceFact::Verdicts))
            .chain(listed(self.device_claims, DeviceFact::Claim))
            .chain(listed(self.jobs, Fact::Job))
            .chain(listed(self.groups, Fact::Group))
            .chain(listed(self.pods, Fact::Pod))
    }
}

fn put<K: Ord, V>(map: &mut BTreeMap<K, V>, key: K, value: Option<V>) {
    match value {
        Some(value) => map.insert(key, value),
        None => map.remove(&key),
    };
}

fn listed<K, V, F: Into<Fact>>(
    map: BTreeMap<K, V>,
    fact: fn(K, Option<V>) -> F,
) -> impl Iterator<Item = Fact> {
    map.into_iter().map(move |(key, value)| fact(key, Some(value)).into())
}
