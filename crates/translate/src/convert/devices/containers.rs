//! Lays a pod's containers out over the devices that it gets for its extended resources.

use std::collections::BTreeMap;

use muster_engine::{ContainerDevices, Resource};

use crate::wire;

/// Containers that run at the same time get different devices. The count is that of the pod's requests.
pub fn of(spec: &wire::PodSpec) -> Vec<ContainerDevices> {
    let (mut all, mut taken) = (Vec::new(), BTreeMap::<&str, u32>::new());
    for (index, container) in spec.init_containers.iter().chain(&spec.containers).enumerate() {
        let stays = index >= spec.init_containers.len() || container.is_sidecar();
        for (place, (name, quantity)) in
            container.resources.requests.iter().enumerate().filter(|(_, (name, _))| name.contains('/'))
        {
            let count = quantity
                .nanos()
                .ok()
                .and_then(|it| u32::try_from(it / 1_000_000_000).ok())
                .unwrap_or(u32::MAX);
            let first = taken.entry(name).or_default();
            all.push(ContainerDevices {
                container: container.name.as_str().into(),
                resource: Resource::named(name),
                request: format!("container-{index}-request-{place}").into(),
                first: *first,
                count,
            });
            *first = first.saturating_add(if stays { count } else { 0 });
        }
    }
    all.shrink_to_fit();
    all
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_sidecar_keeps_its_devices_and_an_init_container_hands_them_on() {
        let container = |gpus: &str| json!({"resources": {"requests": {"cpu": "1", "nvidia.com/gpu": gpus}}});
        let mut sidecar = container("1");
        sidecar["restartPolicy"] = "Always".into();
        let spec = json!({"initContainers": [sidecar, container("4")], "containers": [container("2"), container("1")]});
        let laid_out = of(&serde_json::from_value(spec).unwrap());
        assert_eq!(
            Vec::from_iter(laid_out.iter().map(|it| (it.first, it.count))),
            [(0, 1), (1, 4), (1, 2), (3, 1)]
        );
        assert_eq!(&*laid_out[2].request, "container-2-request-1");
    }
}
