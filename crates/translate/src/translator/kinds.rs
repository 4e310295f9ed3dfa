//! The kinds of object of Kubernetes and of Muster that are watched, and what each becomes.

use muster_api::{BookingStatus, PodGroupStatus, keys};
use muster_engine::{
    ClassKind, DeviceFact, DisruptionBudget, Fact, GroupId, GroupObject, Name, ObjectKey, PriorityClass,
    StorageFact, Uid,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Translator;
use super::observed::{Observed, Stored};
use crate::convert::{
    booking, clock, devices, node, pod, pod_group, queue, record, selector, storage, usage,
};
use crate::output::{SplitStatus, StatusText, StoredGroup, StoredStatus, Versioned};
use crate::wire::{self, Meta};

pub trait Object: DeserializeOwned + Send + 'static {
    fn meta(&self) -> &Meta;

    fn uid(&self) -> Uid {
        pod::uid(&self.meta().uid)
    }
}

pub trait Kind: Object {
    /// The API group and version, as in a URL.
    const API: &'static str;
    const PLURAL: &'static str;
    /// What the engine knows the object by.
    type Key: Ord + Clone + Send + Sync + for<'a> From<&'a Meta>;

    /// The object is `None` once it is deleted. Any further facts are left in the translator's effects.
    fn fact(key: Self::Key, object: Option<&Self>, translator: &mut Translator) -> Fact;

    fn translate(&self, translator: &mut Translator) -> Fact {
        Self::fact(self.meta().into(), Some(self), translator)
    }
}

macro_rules! object {
    ($($kind:ident),*) => {$(
        impl Object for wire::$kind {
            fn meta(&self) -> &Meta {
                &self.metadata
            }
        }
    )*};
}

macro_rules! kind {
    ($kind:ident, $api:expr, $plural:literal, $key:ty, $fact:expr) => {
        object!($kind);

        impl Kind for wire::$kind {
            const API: &'static str = $api;
            const PLURAL: &'static str = $plural;
            type Key = $key;

            fn fact(key: $key, object: Option<&Self>, translator: &mut Translator) -> Fact {
                let fact: fn($key, Option<&Self>, &mut Translator) -> _ = $fact;
                Fact::from(fact(key, object, translator))
            }
        }
    };
}

object!(Anything, Foreign);

const CORE: &str = "api/v1";
const MUSTER: &str = "apis/muster.dev/v1alpha1";
const STORAGE: &str = "apis/storage.k8s.io/v1";

kind!(Pod, CORE, "pods", Uid, |uid, pod, translator| {
    let pod = pod.and_then(|pod| translator.pod(pod));
    if pod.is_none() {
        translator.forget_pod(uid);
    }
    Fact::Pod(uid, pod.map(Box::new))
});

kind!(Node, CORE, "nodes", Name, |name, it, translator| {
    Fact::Node(name, it.map(|it| node::of(it, translator.labels(&it.metadata), &translator.health_signals)))
});

kind!(Namespace, CORE, "namespaces", Name, |name, it, translator| translator.put_namespace(name, it));

kind!(PriorityClass, "apis/scheduling.k8s.io/v1", "priorityclasses", Name, |name, it, _| {
    let class = it.map(|it| {
        let kind = match it.global_default {
            true => ClassKind::GlobalDefault,
            false if name.starts_with("system-") => ClassKind::System,
            false => ClassKind::Ordinary,
        };
        let protects = it.metadata.annotations.get(crate::keys::yunikorn::ALLOW_PREEMPTION) == Some("false");
        PriorityClass { value: it.value, never_preempts: it.preemption_policy == "Never", protects, kind }
    });
    Fact::PriorityClass(name, class)
});

kind!(Queue, MUSTER, "queues", Name, |name, it, translator| {
    let fields = it.and_then(|it| it.status.as_ref());
    let status = fields.and_then(SplitStatus::read);
    let spec = it.map(|it| (queue::spec(it, status.as_ref().map(|it| &it.present)), it));
    let text = status.as_ref().and_then(|it| it.usage.as_ref());
    if translator.queues.is_new_usage(&name, text) {
        let record = fields.map(|_| {
            let text = text.ok_or("status.usage: is missing, as it is after an upgrade".to_owned());
            text.and_then(|it| usage::read(&it.read()?)).map(Box::new).map_err(Name::from)
        });
        translator.emit(Fact::Usage(name.clone(), record));
    }
    let stored = it.map(|it| StoredStatus::of(&it.metadata, status));
    translator.effects.push(Observed::Stored(Stored::Queue(name.clone(), stored.map(Box::new))));
    translator.queues.put_own(name, spec)
});

kind!(Booking, MUSTER, "bookings", Name, |name, it, translator| {
    let status = it.and_then(|it| BookingStatus::deserialize(&it.status).ok());
    let object = it.map(|it| Box::new(booking::of(it, status.as_ref())));
    let stored = it.map(|it| Box::new(StoredStatus::of(&it.metadata, status)));
    translator.effects.push(Observed::Stored(Stored::Booking(name.clone(), stored)));
    Fact::Booking(name, object)
});

kind!(PodGroup, MUSTER, "podgroups", GroupId, |id, it, translator| {
    let (object, stored) = it.map(|it| read_group(it, translator)).unzip();
    let owners = stored.iter().flat_map(|stored| &stored.owners).map(wire::owner).collect();
    translator.effects.push(Observed::Stored(Stored::Group(id.clone(), stored.map(Box::new))));
    translator.put_group(&id, object.map(|object| (object, owners)))
});

fn read_group(group: &wire::PodGroup, translator: &mut Translator) -> (GroupObject, StoredGroup) {
    let meta = &group.metadata;
    let declaration =
        wire::read_spec(&group.spec).map_or_else(pod_group::invalid, |spec| pod_group::declaration(&spec));
    let status = PodGroupStatus::deserialize(&group.status).ok();
    let object = GroupObject {
        declaration: translator.declarations.intern(declaration),
        generated: meta.label(keys::GENERATED) == Some("true"),
        is_on_hold: meta.annotations.ask_for_hold(),
        record: status.as_ref().and_then(record::read).map(Box::new),
        end: None,
    };
    let stored = StoredGroup {
        uid: meta.uid.clone(),
        generation: meta.generation,
        created: meta.creation_timestamp.map(clock::to_time).unwrap_or_default(),
        spec: object.declaration.source.clone(),
        owners: if object.generated { meta.owner_references.clone() } else { Vec::new() },
        status: Versioned {
            value: status.as_ref().map(StatusText::of),
            version: meta.resource_version.clone(),
        },
    };
    (object, stored)
}

kind!(Budget, "apis/policy/v1", "poddisruptionbudgets", ObjectKey, |key, it, translator| {
    translator.put_budget(key.clone(), it);
    let read = |it: &wire::Budget| {
        // Until its controller has seen the spec, a budget allows nothing.
        let is_current = it.status.observed_generation >= it.metadata.generation;
        let allowed = if is_current { u32::try_from(it.status.disruptions_allowed).unwrap_or(0) } else { 0 };
        Some(DisruptionBudget {
            pods: selector::from_label_selector(it.spec.selector.as_ref()?).ok()?,
            allowed,
        })
    };
    Fact::Budget(key, it.and_then(read))
});

kind!(Claim, CORE, "persistentvolumeclaims", ObjectKey, |key, it, _| {
    StorageFact::Claim(key, it.map(|it| Box::new(storage::claim(it))))
});
kind!(Volume, CORE, "persistentvolumes", Name, |name, it, translator| {
    StorageFact::Volume(name, it.map(|it| Box::new(storage::volume(it, translator.labels(&it.metadata)))))
});
kind!(StorageClass, STORAGE, "storageclasses", Name, |name, it, _| StorageFact::Class(
    name,
    it.map(storage::class)
));
kind!(CsiDriver, STORAGE, "csidrivers", Name, |name, it, _| {
    StorageFact::Driver(name, it.map(storage::driver))
});
kind!(CsiStorageCapacity, STORAGE, "csistoragecapacities", ObjectKey, |key, it, _| {
    StorageFact::Capacity(key, it.and_then(storage::capacity))
});
kind!(CsiNode, STORAGE, "csinodes", Name, |name, it, _| {
    StorageFact::NodeDrivers(name, it.map(storage::node_drivers))
});
kind!(VolumeAttachment, STORAGE, "volumeattachments", Name, |name, it, _| {
    StorageFact::Attachment(name, it.and_then(storage::attachment))
});

const DEVICES: &str = "apis/resource.k8s.io/v1";

kind!(ResourceSlice, DEVICES, "resourceslices", Name, |name, it, translator| {
    let slice = devices::slice(&name, it, &mut translator.devices);
    DeviceFact::Slice(name, slice.map(Box::new))
});
kind!(DeviceTaintRule, DEVICES, "devicetaintrules", Name, |name, it, _| {
    DeviceFact::TaintRule(name, it.and_then(|it| devices::taint_rule(&it.spec)))
});
kind!(BetaDeviceTaintRule, "apis/resource.k8s.io/v1beta2", "devicetaintrules", Name, |name, it, _| {
    // A server may serve a rule in both versions, and then stop serving this one.
    DeviceFact::TaintRule(format!("v1beta2/{name}").into(), it.and_then(|it| devices::taint_rule(&it.spec)))
});
kind!(DeviceClass, DEVICES, "deviceclasses", Name, |name, it, translator| {
    translator.put_device_class(name, it)
});
kind!(ResourceClaim, DEVICES, "resourceclaims", ObjectKey, |key, it, translator| {
    let claim = it.map(|it| Box::new(devices::claim(it, &mut translator.devices)));
    translator.put_device_ask(&key, claim.as_ref().map(|claim| claim.spec.clone()));
    translator.put_device_claim(key, claim)
});
kind!(
    ResourceClaimTemplate,
    DEVICES,
    "resourceclaimtemplates",
    ObjectKey,
    |(namespace, name), it, translator| {
        let key = (namespace, muster_engine::template_as_claim(&name));
        let claim = it.map(|it| Box::new(devices::claim_template(it, &mut translator.devices)));
        translator.put_device_ask(&key, claim.as_ref().map(|claim| claim.spec.clone()));
        translator.put_device_claim(key, claim)
    }
);
