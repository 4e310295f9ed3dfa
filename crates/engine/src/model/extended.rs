//! Extended resources, such as `nvidia.com/gpu`, that a node serves from DRA devices.
//!
//! A pod asks for these as for any resource, and has no ResourceClaim until its admission makes one.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::{Amount, Name, ObjectKey, PodRef, Resource, Resources};

/// A resource that the node does not list as allocatable, and the DeviceClass whose devices stand in for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Served {
    pub resource: Resource,
    pub class: Name,
}

/// The extended resource that each class's devices also count as, by the class's own resource. Several classes may
/// count as one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Aliases(pub BTreeMap<Resource, Resource>);

impl Aliases {
    /// The amounts, with each class's devices counted under its alias too.
    pub fn spell_out(&self, mut amounts: Resources) -> Resources {
        self.0.iter().for_each(|(class, alias)| amounts.add_one(alias, amounts.get(class)));
        amounts
    }

    /// The `part` of some use, with each device under one name: it is in the part only if it is so under both.
    pub fn count_once(&self, used: &Resources, mut part: Resources) -> Resources {
        let mut left_out = Resources::default();
        for (class, alias) in &self.0 {
            left_out.add_one(alias, used.get(class) - part.get(class));
            part.set(alias, part.get(alias).min(used.get(alias) - left_out.get(alias)).max(0));
            part.set(class, 0);
        }
        part
    }

    pub fn contains(&self, alias: &Resource) -> bool {
        self.0.values().any(|it| it == alias)
    }
}

/// The devices of one extended resource that a container uses, as a stretch of those that its pod gets. The stretch of
/// an init container overlaps those of the containers that start after it has ended.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ContainerDevices {
    pub container: Name,
    pub resource: Resource,
    /// What Kubernetes would call a request for them.
    pub request: Name,
    pub first: u32,
    pub count: u32,
}

/// The ResourceClaim that is made for one pod's extended resources.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExtendedClaim {
    pub pod: PodRef,
    /// It differs with the requests, so a claim of this name needs no further look.
    pub name: Name,
    pub requests: Vec<ExtendedRequest>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ExtendedRequest {
    pub name: Name,
    pub resource: Resource,
    pub class: Name,
    pub count: u32,
    /// Those that use all of its devices.
    pub containers: Vec<Name>,
}

impl ExtendedClaim {
    /// Each of the `needs` is cut into requests wherever a container's stretch begins or ends. `None` if there are none.
    pub(crate) fn new(
        pod: PodRef,
        containers: &[ContainerDevices],
        needs: &[(&Served, Amount)],
    ) -> Option<Self> {
        if needs.is_empty() {
            return None;
        }
        let mut requests = Vec::<ExtendedRequest>::new();
        for (Served { resource, class }, total) in needs {
            let (total, users) = (
                u32::try_from(*total).unwrap_or(u32::MAX),
                containers.iter().filter(|it| it.resource == *resource),
            );
            let ends = users.clone().flat_map(|it| [it.first, it.first.saturating_add(it.count)]);
            let cuts = Vec::from_iter(BTreeSet::from_iter(ends.filter(|it| *it < total).chain([0, total])));
            for (from, to) in cuts.iter().zip(&cuts[1..]) {
                let users = Vec::from_iter(
                    users.clone().filter(|it| it.first <= *from && from - it.first < it.count),
                );
                let name = match users.last() {
                    Some(user) if user.first == *from => user.request.clone(),
                    Some(user) => format!("{}-{from}", user.request).into(),
                    None => format!("overhead-{}", requests.len()).into(),
                };
                let containers = users.iter().map(|it| it.container.clone()).collect();
                requests.push(ExtendedRequest {
                    name,
                    resource: resource.clone(),
                    class: class.clone(),
                    count: to - from,
                    containers,
                });
            }
        }
        let stem = String::from_iter(pod.name.chars().take(200));
        let suffix = FxBuildHasher.hash_one((pod.uid, &requests)) as u32;
        let name = format!("{}-extended-resources-{suffix:08x}", stem.trim_end_matches('.')).into();
        Some(Self { pod, name, requests })
    }

    pub(crate) fn key(&self) -> ObjectKey {
        (self.pod.namespace.clone(), self.name.clone())
    }

    /// Its requests, each as often as it has devices.
    pub(crate) fn per_device(&self) -> impl Iterator<Item = &ExtendedRequest> {
        self.requests.iter().flat_map(|it| std::iter::repeat_n(it, it.count as usize))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Uid;

    #[test]
    fn what_several_classes_leave_out_is_left_out_of_their_alias() {
        let (gpu, [a, b]) = (Resource::named("nvidia.com/gpu"), ["a", "b"].map(Resource::of_class));
        let aliases = Aliases([(a.clone(), gpu.clone()), (b.clone(), gpu.clone())].into());
        let used = aliases.spell_out([(a, 4), (b, 4)].into_iter().collect());
        assert!(aliases.count_once(&used, [(gpu, 8)].into_iter().collect()).is_empty());
    }

    #[test]
    fn an_init_container_uses_the_devices_of_those_that_follow_it() {
        let served = Served { resource: Resource::named("nvidia.com/gpu"), class: "gpu".into() };
        let containers =
            [("init", 0, 3), ("a", 0, 2), ("b", 2, 2)].map(|(name, first, count)| ContainerDevices {
                container: name.into(),
                resource: served.resource.clone(),
                request: name.into(),
                first,
                count,
            });
        let pod = PodRef { uid: Uid(1), namespace: "ns".into(), name: "p".into() };
        let claim = ExtendedClaim::new(pod, &containers, &[(&served, 4)]).unwrap();
        let requests =
            claim.requests.iter().map(|it| format!("{} {} {}", it.name, it.count, it.containers.join("+")));
        assert_eq!(Vec::from_iter(requests), ["a 2 init+a", "b 1 init+b", "b-3 1 b"]);
    }
}
