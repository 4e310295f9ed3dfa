//! As much of a cluster as has been read, with the statuses as Muster's leader has last written them.

use std::collections::{BTreeMap, BTreeSet};

use muster_api::{PodGroupStatus, QueueStatus};
use muster_engine::*;
use muster_translate::{Catalog, Kind, Observed, Seal, Stored, StoredGroup, Translator, resources_in};
use serde_json::Value;

#[derive(Clone, Default)]
pub struct Picture {
    pub objects: Objects,
    pub groups: BTreeMap<GroupId, Group>,
    pub queue_statuses: BTreeMap<Name, QueueStatus>,
    lone_statuses: BTreeMap<Uid, Box<PodGroupStatus>>,
}

/// A PodGroup.
#[derive(Clone)]
pub struct Group {
    pub created: Time,
    pub min_member: i64,
    /// The kind and name of each job that owns it.
    pub jobs: Vec<(String, String)>,
    pub status: PodGroupStatus,
}

impl Group {
    fn of(stored: StoredGroup) -> Self {
        let status = stored.status().unwrap_or_default();
        let spec: Value = serde_json::from_str(&stored.spec).unwrap_or_default();
        Self {
            created: stored.created,
            min_member: spec["minMember"].as_i64().unwrap_or_default(),
            jobs: stored.owners.into_iter().map(|owner| (owner.kind, owner.name)).collect(),
            status,
        }
    }

    /// Empty until Muster has seen it.
    pub fn phase(&self) -> String {
        self.status.phase.map(|phase| format!("{phase:?}")).unwrap_or_default()
    }

    pub fn charged(&self) -> Resources {
        resources_in(&self.status.charged)
    }
}

impl Picture {
    pub fn of<K: Kind>(objects: &[Value]) -> Self {
        let mut translator = Translator::new(&[], Catalog::empty(), Seal::unchecked());
        for object in objects.iter().filter_map(|object| K::deserialize(object).ok()) {
            let fact = object.translate(&mut translator);
            translator.emit(fact);
        }
        Self::from_iter(translator.take_effects())
    }

    pub fn observe(&mut self, observed: Observed) {
        match observed {
            Observed::Fact(fact) => {
                if let Fact::Pod(uid, pod) = &fact
                    && pod.as_ref().is_none_or(|pod| pod.told.status == 0)
                {
                    self.lone_statuses.remove(uid);
                }
                self.objects.apply(fact)
            }
            Observed::Stored(Stored::Group(id, stored)) => {
                put(&mut self.groups, id, stored.map(|it| Group::of(*it)))
            }
            Observed::Stored(Stored::LonePod(uid, text)) => {
                put(&mut self.lone_statuses, uid, serde_json::from_str(&text).ok())
            }
            Observed::Stored(Stored::Queue(name, stored)) => {
                put(&mut self.queue_statuses, name, stored.and_then(|it| Some(it.status.value?.into_whole())))
            }
            Observed::Stored(Stored::Booking(..) | Stored::Mirror(..)) => {}
        }
    }

    /// A lone pod has one only while it waits.
    pub fn status_of(&self, id: &GroupId) -> Option<&PodGroupStatus> {
        match id.lone {
            Some(uid) => self.lone_statuses.get(&uid).map(Box::as_ref),
            None => self.groups.get(id).map(|group| &group.status),
        }
    }

    /// The spec of its PodGroup, or else the one that this member carries.
    pub fn spec_of<'a>(&'a self, id: &GroupId, member: Option<&'a Pod>) -> Option<&'a GroupSpec> {
        let written = self.objects.groups.get(id).map(|it| &it.declaration);
        written.or_else(|| member?.template.declaration.as_ref())?.spec.as_ref().ok()
    }

    pub fn pods(&self) -> impl Iterator<Item = &Pod> + Clone {
        self.objects.pods.values().map(Box::as_ref)
    }

    pub fn members<'a>(&'a self, id: &GroupId) -> impl Iterator<Item = &'a Pod> + use<'a> {
        let id = id.clone();
        self.pods()
            .filter(move |pod| pod.template.namespace == id.namespace && pod.group().as_ref() == Some(&id))
    }

    /// Its requests, and the fewest devices that its further claims ask for. A claim that is among those `counted` is
    /// left out, and the others join them.
    pub fn asked_by(&self, pod: &Pod, counted: &mut BTreeSet<ObjectKey>) -> Resources {
        // Its requests include its extended resources, and those of its own claims that its shape has.
        let own = pod.identity.own_device_claims().skip(pod.template.shape.devices.len());
        let keys = own.chain(pod.identity.shared_device_claims()).filter(|key| counted.insert(key.clone()));
        let mut asked = pod.template.shape.as_asked();
        keys.filter_map(|key| self.objects.device_claims.get(&key))
            .for_each(|it| asked.add(&it.spec.least(), 1));
        asked
    }

    /// The queue, then its ancestors. A ring of parents is cut short.
    pub fn lineage<'a>(&'a self, queue: &str) -> impl Iterator<Item = (&'a Name, &'a QueueSpec)> + use<'a> {
        let queues = &self.objects.queues;
        let parent = |(_, spec): &(&Name, &QueueSpec)| queues.get_key_value(spec.parent.as_ref()?);
        std::iter::successors(queues.get_key_value(queue), parent).take(32)
    }

    /// Whether the queue is `top`, or is below it.
    pub fn is_under(&self, queue: &str, top: &str) -> bool {
        queue == top || self.lineage(queue).any(|(name, _)| **name == *top)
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
        let Some((status, spec)) = self.queue_statuses.get(queue).zip(self.objects.queues.get(queue)) else {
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

impl FromIterator<Observed> for Picture {
    fn from_iter<I: IntoIterator<Item = Observed>>(observed: I) -> Self {
        let mut picture = Self::default();
        observed.into_iter().for_each(|it| picture.observe(it));
        picture
    }
}

pub fn is_waiting(pod: &Pod) -> bool {
    pod.node.is_none() && !pod.terminating && !pod.phase.has_ended()
}

/// The pod's job or, if that was not read, its controller.
pub fn maker(pod: &Pod) -> Option<&Owner> {
    pod.template.job.as_ref().or(pod.template.owner.as_ref())
}

fn put<K: Ord, V>(map: &mut BTreeMap<K, V>, key: K, value: Option<V>) {
    _ = match value {
        Some(value) => map.insert(key, value),
        None => map.remove(&key),
    };
}
