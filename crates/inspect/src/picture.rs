//! As much of a cluster as has been read. Groups and queues are as Muster's leader has last written them.

use std::collections::{BTreeMap, BTreeSet};

use muster_api::{PodGroupStatus, QueueStatus};
use muster_engine::*;
use muster_translate::{Catalog, Kind, Observed, Seal, Stored, StoredGroup, Translator, resources_in};
use serde_json::Value;

#[derive(Default)]
pub struct Picture {
    pub nodes: BTreeMap<Name, Node>,
    pub pods: BTreeMap<Uid, Box<Pod>>,
    pub groups: BTreeMap<GroupId, Group>,
    pub queues: BTreeMap<Name, QueueSpec>,
    pub queue_statuses: BTreeMap<Name, QueueStatus>,
    /// The node of each slice that has one, and its number of GPUs.
    pub slices: BTreeMap<Name, (Name, usize)>,
    claims: BTreeMap<ObjectKey, Box<DeviceClaim>>,
}

pub struct Group {
    pub created: Time,
    pub min_member: i64,
    /// The kind and name of each job that owns it.
    pub jobs: Vec<(String, String)>,
    pub status: PodGroupStatus,
}

impl Group {
    fn of(stored: StoredGroup) -> Self {
        let spec: Value = serde_json::from_str(&stored.spec).unwrap_or_default();
        Self {
            created: stored.created,
            min_member: spec["minMember"].as_i64().unwrap_or_default(),
            jobs: stored.owners.into_iter().map(|owner| (owner.kind, owner.name)).collect(),
            status: stored.status.value.unwrap_or_default(),
        }
    }

    /// Empty until Muster has seen it.
    pub fn phase(&self) -> String {
        self.status.phase.map(|phase| format!("{phase:?}")).unwrap_or_default()
    }

    pub fn charged(&self) -> Resources {
        resources_in(&self.status.charged)
    }

    pub fn waits(&self) -> bool {
        self.status.waiting > 0 && self.status.reason.is_some()
    }
}

/// It cannot check seals, and has no need to.
pub fn translator(scheduler_names: &[String], catalog: Catalog) -> Translator {
    Translator::new(scheduler_names, catalog, Seal::unchecked())
}

impl Picture {
    pub fn of<K: Kind>(objects: &[Value]) -> Self {
        let mut picture = Self::default();
        let objects = objects.iter().filter_map(|object| K::deserialize(object).ok());
        picture.add(objects, &mut translator(&[], Catalog::empty()));
        picture
    }

    pub fn add<K: Kind>(&mut self, objects: impl IntoIterator<Item = K>, translator: &mut Translator) {
        for object in objects {
            let fact = object.translate(translator);
            translator.emit(fact);
        }
        translator.take_effects().into_iter().for_each(|observed| self.observe(observed));
    }

    pub fn observe(&mut self, observed: Observed) {
        match observed {
            Observed::Fact(Fact::Node(name, node)) => put(&mut self.nodes, name, node),
            Observed::Fact(Fact::Pod(uid, pod)) => put(&mut self.pods, uid, pod),
            Observed::Fact(Fact::Template(uid, template)) => {
                _ = self.pods.entry(uid).and_modify(|pod| pod.template = template)
            }
            Observed::Fact(Fact::Queue(name, spec)) => put(&mut self.queues, name, spec),
            Observed::Fact(Fact::Devices(DeviceFact::Slice(name, slice))) => {
                let of_gpus = slice.filter(|it| is_of_gpus(&it.pool.0));
                put(&mut self.slices, name, of_gpus.and_then(|it| Some((it.reach.node?, it.devices.len()))))
            }
            Observed::Fact(Fact::Devices(DeviceFact::Claim(key, claim))) => put(&mut self.claims, key, claim),
            Observed::Stored(Stored::Group(id, stored)) => {
                put(&mut self.groups, id, stored.map(|it| Group::of(*it)))
            }
            Observed::Stored(Stored::Queue(name, stored)) => {
                put(&mut self.queue_statuses, name, stored.and_then(|it| it.status.value))
            }
            Observed::Fact(_) | Observed::Stored(Stored::Booking(..) | Stored::Mirror(..)) => {}
        }
    }

    pub fn members<'a>(&'a self, id: &'a GroupId) -> impl Iterator<Item = &'a Pod> {
        self.pods.values().map(Box::as_ref).filter(move |pod| pod.group().as_ref() == Some(id))
    }

    /// The pod's claims that are not among those `counted`, which they join.
    fn further_claims<'a>(&'a self, pod: &Pod, counted: &mut BTreeSet<ObjectKey>) -> Vec<&'a DeviceClaim> {
        // Its requests include its extended resources, and those of its own claims that its shape has.
        let own = pod.identity.own_device_claims().skip(pod.template.shape.devices.len());
        let keys = own.chain(pod.identity.shared_device_claims()).filter(|key| counted.insert(key.clone()));
        keys.filter_map(|key| self.claims.get(&key).map(Box::as_ref)).collect()
    }

    /// Its requests, and the fewest devices of each class that its further claims ask for.
    pub fn asked_by(&self, pod: &Pod, counted: &mut BTreeSet<ObjectKey>) -> Resources {
        let mut asked = pod.template.shape.requests.clone();
        self.further_claims(pod, counted).iter().for_each(|claim| asked.add(&claim.spec.least(), 1));
        asked
    }

    /// How many GPUs its further claims have.
    pub fn claimed_gpus(&self, pod: &Pod, counted: &mut BTreeSet<ObjectKey>) -> usize {
        let allocations = self.further_claims(pod, counted).into_iter().flat_map(|it| &it.allocation);
        allocations
            .flat_map(|it| &it.picks)
            .filter(|pick| pick.portion != muster_engine::Portion::Admin && is_of_gpus(&pick.device.driver))
            .count()
    }

    /// The queue, then its ancestors. A ring of parents is cut short.
    pub fn lineage<'a>(&'a self, queue: &str) -> impl Iterator<Item = (&'a Name, &'a QueueSpec)> + use<'a> {
        let parent = |(_, spec): &(&Name, &QueueSpec)| self.queues.get_key_value(spec.parent.as_ref()?);
        std::iter::successors(self.queues.get_key_value(queue), parent).take(32)
    }

    /// The queue's use, overall and in its pools.
    pub fn used(&self, queue: &str) -> Bill {
        self.bill(queue, |status| &status.used, |pool| &pool.used)
    }

    pub fn borrowed(&self, queue: &str) -> Bill {
        self.bill(queue, |status| &status.borrowed, |pool| &pool.borrowed)
    }

    fn bill(
        &self,
        queue: &str,
        overall: fn(&muster_api::QueueStatus) -> &muster_api::ResourceList,
        in_pool: fn(&muster_api::PoolStatus) -> &muster_api::ResourceList,
    ) -> Bill {
        let Some((status, spec)) = self.queue_statuses.get(queue).zip(self.queues.get(queue)) else {
            return Bill::default();
        };
        let mut bill = Bill::of(&resources_in(overall(status)), []);
        for (name, pool) in &spec.pools {
            let amounts =
                status.pools.iter().find(|it| *it.name == **name).map(|it| resources_in(in_pool(it)));
            for (resource, amount) in amounts.unwrap_or_default().iter() {
                bill.set(&Meter { pool: Some(pool.clone()), resource: resource.clone() }, amount);
            }
        }
        bill
    }
}

/// Drivers are named as resources are, such as `gpu.nvidia.com`.
fn is_of_gpus(driver: &str) -> bool {
    Resource::of_class(driver).is_accelerator()
}

fn put<K: Ord, V>(map: &mut BTreeMap<K, V>, key: K, value: Option<V>) {
    _ = match value {
        Some(value) => map.insert(key, value),
        None => map.remove(&key),
    };
}
