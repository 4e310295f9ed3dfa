//! The kinds of object that Muster watches, and what each becomes.

use muster_api::{PodGroupStatus, QueueStatus, keys};
use muster_engine::{
    Budget, Fact, GroupId, GroupKey, GroupObject, Name, Namespace, ObjectKey, PriorityClass, StorageFact, Uid,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::stored::{Stored, StoredGroup, StoredQueue, Versioned};
use crate::wire::{self, Meta};
use crate::{Translator, node, pod, pod_group, queue, record, selector, storage};

pub struct Observed {
    pub fact: Fact,
    /// For Muster's own kinds, while the object exists.
    pub stored: Option<Stored>,
}

impl From<Fact> for Observed {
    fn from(fact: Fact) -> Self {
        Self { fact, stored: None }
    }
}

pub trait Kind: DeserializeOwned + Send + 'static {
    /// The API group and version, as in a URL.
    const API: &'static str;
    const PLURAL: &'static str;
    /// What the engine knows the object by.
    type Key: Ord + Clone + Send + Sync;

    fn meta(&self) -> &Meta;
    fn key(meta: &Meta) -> Self::Key;
    fn gone(key: Self::Key) -> Fact;
    fn translate(&self, translator: &mut Translator) -> Observed;

    fn uid(&self) -> Uid {
        pod::uid(&self.meta().uid)
    }
}

impl Kind for wire::Pod {
    const API: &'static str = "api/v1";
    const PLURAL: &'static str = "pods";
    type Key = Uid;

    fn meta(&self) -> &Meta {
        &self.metadata
    }

    fn key(meta: &Meta) -> Uid {
        pod::uid(&meta.uid)
    }

    fn gone(uid: Uid) -> Fact {
        Fact::Pod(uid, None)
    }

    fn translate(&self, translator: &mut Translator) -> Observed {
        Fact::Pod(self.uid(), translator.pod(self).map(Box::new)).into()
    }
}

/// The part of [`Kind`] that is the same for all that the engine knows by name.
macro_rules! known_by_name {
    ($api:literal, $plural:literal, $fact:path) => {
        const API: &'static str = $api;
        const PLURAL: &'static str = $plural;
        type Key = Name;

        fn meta(&self) -> &Meta {
            &self.metadata
        }

        fn key(meta: &Meta) -> Name {
            meta.name.as_str().into()
        }

        fn gone(name: Name) -> Fact {
            $fact(name, None)
        }
    };
}

impl Kind for wire::Node {
    known_by_name!("api/v1", "nodes", Fact::Node);

    fn translate(&self, translator: &mut Translator) -> Observed {
        let node = node::of(self, translator.labels(&self.metadata));
        Fact::Node(node.name.clone(), Some(node)).into()
    }
}

impl Kind for wire::Namespace {
    known_by_name!("api/v1", "namespaces", Fact::Namespace);

    fn translate(&self, translator: &mut Translator) -> Observed {
        let labels = translator.labels(&self.metadata);
        let queue = labels.get(keys::QUEUE).filter(|queue| !queue.is_empty()).cloned();
        Fact::Namespace(Self::key(&self.metadata), Some(Namespace { labels, queue })).into()
    }
}

impl Kind for wire::PriorityClass {
    known_by_name!("apis/scheduling.k8s.io/v1", "priorityclasses", Fact::PriorityClass);

    fn translate(&self, _: &mut Translator) -> Observed {
        let class = PriorityClass { value: self.value, never_preempts: self.preemption_policy == "Never" };
        Fact::PriorityClass(Self::key(&self.metadata), Some(class)).into()
    }
}

impl Kind for wire::Queue {
    known_by_name!("apis/muster.dev/v1alpha1", "queues", Fact::Queue);

    fn translate(&self, _: &mut Translator) -> Observed {
        let Meta { uid, resource_version, generation, .. } = &self.metadata;
        let status = QueueStatus::deserialize(&self.status).ok();
        let fact = Fact::Queue(Self::key(&self.metadata), Some(queue::spec(self, status.as_ref())));
        let stored = StoredQueue {
            uid: uid.clone(),
            generation: *generation,
            status: Versioned { value: status, version: resource_version.clone() },
        };
        Observed { fact, stored: Some(Stored::Queue(Box::new(stored))) }
    }
}

impl Kind for wire::PodGroup {
    const API: &'static str = "apis/muster.dev/v1alpha1";
    const PLURAL: &'static str = "podgroups";
    type Key = GroupId;

    fn meta(&self) -> &Meta {
        &self.metadata
    }

    fn key(meta: &Meta) -> GroupId {
        GroupKey::named(meta.namespace.as_str(), meta.name.as_str())
    }

    fn gone(id: GroupId) -> Fact {
        Fact::Group(id, None)
    }

    fn translate(&self, translator: &mut Translator) -> Observed {
        let meta = &self.metadata;
        let declaration =
            wire::read_spec(&self.spec).map_or_else(pod_group::invalid, |spec| pod_group::declaration(&spec));
        let status = PodGroupStatus::deserialize(&self.status).ok();
        let object = GroupObject {
            declaration: translator.declarations.intern(declaration),
            generated: meta.labels.get(keys::GENERATED).is_some_and(|value| value == "true"),
            record: status.as_ref().and_then(record::read).map(Box::new),
        };
        let stored = StoredGroup {
            uid: meta.uid.clone(),
            generation: meta.generation,
            spec: object.declaration.source.clone(),
            owners: if object.generated { meta.owner_references.clone() } else { Vec::new() },
            status: Versioned { value: status, version: meta.resource_version.clone() },
        };
        Observed {
            fact: Fact::Group(Self::key(meta), Some(object)),
            stored: Some(Stored::Group(Box::new(stored))),
        }
    }
}

/// All of [`Kind`] for an object that becomes one value, from its key and what the engine keeps of it.
macro_rules! plain_kind {
    ($kind:ty, $api:expr, $plural:literal, $fact:path, $key:ty, $read:expr) => {
        impl Kind for $kind {
            const API: &'static str = $api;
            const PLURAL: &'static str = $plural;
            type Key = $key;

            fn meta(&self) -> &Meta {
                &self.metadata
            }

            fn key(meta: &Meta) -> $key {
                meta.into()
            }

            fn gone(key: $key) -> Fact {
                $fact(key, None).into()
            }

            fn translate(&self, translator: &mut Translator) -> Observed {
                let read: fn(&Self, &mut Translator) -> _ = $read;
                Fact::from($fact(Self::key(&self.metadata), read(self, translator))).into()
            }
        }
    };
}

impl From<&Meta> for Name {
    fn from(meta: &Meta) -> Name {
        meta.name.as_str().into()
    }
}

impl From<&Meta> for ObjectKey {
    fn from(meta: &Meta) -> ObjectKey {
        (meta.namespace.as_str().into(), meta.into())
    }
}

plain_kind!(wire::Budget, "apis/policy/v1", "poddisruptionbudgets", Fact::Budget, ObjectKey, |it, _| {
    // Until its controller has seen the spec, a budget allows nothing.
    let is_current = it.status.observed_generation >= it.metadata.generation;
    let allowed = u32::try_from(it.status.disruptions_allowed).ok().filter(|_| is_current).unwrap_or(0);
    Some(Budget { pods: selector::from_label_selector(it.spec.selector.as_ref()?).ok()?, allowed })
});

const STORAGE: &str = "apis/storage.k8s.io/v1";

plain_kind!(wire::Claim, "api/v1", "persistentvolumeclaims", StorageFact::Claim, ObjectKey, |it, _| {
    Some(Box::new(storage::claim(it)))
});
plain_kind!(wire::Volume, "api/v1", "persistentvolumes", StorageFact::Volume, Name, |it, translator| {
    Some(Box::new(storage::volume(it, translator.labels(&it.metadata))))
});
plain_kind!(wire::StorageClass, STORAGE, "storageclasses", StorageFact::Class, Name, |it, _| {
    Some(storage::class(it))
});
plain_kind!(wire::CsiDriver, STORAGE, "csidrivers", StorageFact::Driver, Name, |it, _| {
    Some(it.spec.storage_capacity)
});
plain_kind!(
    wire::CsiStorageCapacity,
    STORAGE,
    "csistoragecapacities",
    StorageFact::Capacity,
    ObjectKey,
    |it, _| { storage::capacity(it) }
);
plain_kind!(wire::CsiNode, STORAGE, "csinodes", StorageFact::AttachLimits, Name, |it, _| {
    Some(storage::attach_limits(it))
});
plain_kind!(wire::VolumeAttachment, STORAGE, "volumeattachments", StorageFact::Attachment, Name, |it, _| {
    storage::attachment(it)
});
