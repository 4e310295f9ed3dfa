//! What a pod costs, by kube-scheduler's formula.

use muster_api::{Quantity, ResourceList};
use muster_engine::{Resource, Resources};

use super::amounts;
use crate::wire::{Container, ContainerStatus, Pod};

/// How a pod is counted while it is resized. Each kubelet admits pods by the formula of its own version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Resizing {
    /// Until Kubernetes 1.36, each container counts at its largest size. That is seldom the less of the two.
    #[default]
    ByContainer,
    /// The pod is summed as asked, as allocated and as applied, and the largest sum counts.
    BySum,
}

impl Resizing {
    pub fn in_version(minor: u32) -> Self {
        if minor <= 36 { Self::ByContainer } else { Self::BySum }
    }
}

pub fn of(pod: &Pod, resizing: Resizing) -> Resources {
    let mut total = match resizing {
        Resizing::ByContainer => sum(pod, |container, stays| match stays {
            true => largest_size(pod, container),
            false => read(&container.resources.requests),
        }),
        Resizing::BySum => largest_sum(pod),
    };
    if pod.spec.resources.requests.keys().any(|name| is_pod_level(name)) {
        let mut lists = vec![&pod.spec.resources.requests];
        if let Some(applied) = &pod.status.resources {
            lists.truncate(usize::from(!is_infeasible(pod)));
            lists.extend([&applied.requests, &pod.status.allocated_resources]);
        }
        let pod_level = largest(lists.iter().map(|list| read(list)));
        for name in lists.iter().flat_map(|list| list.keys()).filter(|name| is_pod_level(name)) {
            let resource = Resource::named(name);
            total.set(&resource, pod_level.get(&resource));
        }
    }
    total.add(&read(&pod.spec.overhead), 1);

    let mut requests = amounts::round_up(&total);
    requests.set(&Resource::Pods, 1);
    requests
}

fn is_pod_level(resource: &str) -> bool {
    resource == "cpu" || resource == "memory" || resource.starts_with("hugepages-")
}

/// `size` is also told whether the container stays for the pod's whole life.
fn sum(pod: &Pod, size: impl Fn(&Container, bool) -> Resources) -> Resources {
    // Each init container runs beside the sidecars that were started before it.
    let (mut total, mut init_peak) = (Resources::default(), Resources::default());
    for container in &pod.spec.init_containers {
        if container.is_sidecar() {
            total.add(&size(container, true), 1);
        } else {
            let mut together = size(container, false);
            together.add(&total, 1);
            init_peak.raise_to(&together);
        }
    }
    pod.spec.containers.iter().for_each(|container| total.add(&size(container, true), 1));
    total.raise_to(&init_peak);
    total
}

fn largest_size(pod: &Pod, container: &Container) -> Resources {
    let asked = &container.resources.requests;
    let Some(ContainerStatus { resources: Some(applied), allocated_resources, .. }) =
        status_of(pod, container)
    else {
        return read(asked);
    };
    let asked = (!is_infeasible(pod)).then_some(asked);
    largest([&applied.requests, allocated_resources].into_iter().chain(asked).map(read))
}

fn largest_sum(pod: &Pod) -> Resources {
    let (status, is_infeasible) = (&pod.status, is_infeasible(pod));
    let asked = (!is_infeasible).then(|| sum(pod, |container, _| read(&container.resources.requests)));
    if let Some(applied) = status.resources.as_ref().and_then(|it| given(&it.requests))
        && let Some(allocated) = given(&status.allocated_resources)
    {
        return largest(asked.into_iter().chain([read(applied), read(allocated)]));
    }
    if status.container_statuses.is_empty() && status.init_container_statuses.is_empty() {
        return asked.unwrap_or_default();
    }
    let shown = |is_applied: bool| {
        sum(pod, |container, _| {
            let status = status_of(pod, container);
            let applied =
                status.and_then(|it| given(&it.resources.as_ref()?.requests)).filter(|_| is_applied);
            let allocated = status.and_then(|it| given(&it.allocated_resources));
            let asked = (!is_infeasible).then_some(&container.resources.requests);
            applied.or(allocated).or(asked).map(read).unwrap_or_default()
        })
    };
    largest(asked.into_iter().chain([shown(false), shown(true)]))
}

fn given(list: &ResourceList) -> Option<&ResourceList> {
    (!list.is_empty()).then_some(list)
}

fn largest(all: impl Iterator<Item = Resources>) -> Resources {
    all.fold(Resources::default(), |mut largest, next| {
        largest.raise_to(&next);
        largest
    })
}

fn status_of<'a>(pod: &'a Pod, container: &Container) -> Option<&'a ContainerStatus> {
    let mut statuses = pod.status.container_statuses.iter().chain(&pod.status.init_container_statuses);
    statuses.find(|status| status.name == container.name)
}

/// The kubelet has refused the new size for good, so what the spec asks does not count.
fn is_infeasible(pod: &Pod) -> bool {
    pod.status.condition("PodResizePending", "True").is_some_and(|pending| pending.reason == "Infeasible")
}

/// The server has checked the grammar, so a quantity that cannot be read here is an enormous one.
fn read(list: &ResourceList) -> Resources {
    amounts::nanos(list, Quantity::MAX_NANOS)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn cost(pod: Value, resource: &str) -> i128 {
        let [old, new] = costs(pod, resource);
        assert_eq!(old, new);
        new
    }

    fn costs(pod: Value, resource: &str) -> [i128; 2] {
        let pod = serde_json::from_value(pod).unwrap();
        [36, 37].map(|minor| of(&pod, Resizing::in_version(minor)).get(&Resource::named(resource)))
    }

    fn cpu(amount: &str) -> Value {
        json!({"name": "c", "resources": {"requests": {"cpu": amount}}})
    }

    fn sidecar(amount: &str) -> Value {
        json!({"restartPolicy": "Always", "resources": {"requests": {"cpu": amount}}})
    }

    #[test]
    fn sidecars_and_init_containers_are_counted() {
        for (init, millis) in [
            (json!([sidecar("250m")]), 1250),
            (json!([cpu("6")]), 6000),
            (json!([sidecar("1"), cpu("6")]), 7000),
            (json!([cpu("6"), sidecar("1")]), 6000),
        ] {
            assert_eq!(
                cost(json!({"spec": {"initContainers": init, "containers": [cpu("1")]}}), "cpu"),
                millis
            );
        }
    }

    #[test]
    fn pod_level_requests_replace_the_containers_and_overhead_is_added() {
        let gpu = json!({"resources": {"requests": {"cpu": "1", "amd.com/gpu": "2"}}});
        let pod = json!({"spec": {
            "containers": [gpu], "resources": {"requests": {"cpu": "4"}}, "overhead": {"cpu": "100m"},
        }});
        assert_eq!(
            [cost(pod.clone(), "cpu"), cost(pod.clone(), "amd.com/gpu"), cost(pod, "pods")],
            [4100, 2, 1]
        );
    }

    #[test]
    fn fractions_are_summed_before_they_are_rounded_up() {
        let half = json!({"resources": {"requests": {"memory": "500m"}}});
        assert_eq!(cost(json!({"spec": {"containers": [half, half, half]}}), "memory"), 2);
    }

    #[test]
    fn a_resize_costs_the_larger_size_unless_it_is_infeasible() {
        for (asked, reason, millis) in
            [("1", "Deferred", 2000), ("8", "Deferred", 8000), ("8", "Infeasible", 2000)]
        {
            let status = json!({
                "containerStatuses": [cpu("2")],
                "conditions": [{"type": "PodResizePending", "status": "True", "reason": reason}],
            });
            assert_eq!(cost(json!({"spec": {"containers": [cpu(asked)]}, "status": status}), "cpu"), millis);
        }
    }

    #[test]
    fn a_pod_level_resize_costs_the_larger_size() {
        let spec = json!({"containers": [cpu("1")], "resources": {"requests": {"cpu": "2"}}});
        let status = json!({"resources": {"requests": {"cpu": "6"}}, "allocatedResources": {"cpu": "2"}});
        assert_eq!(cost(json!({"spec": spec, "status": status}), "cpu"), 6000);
    }

    #[test]
    fn room_that_moves_between_containers_counts_twice_only_in_older_versions() {
        let sized = |a, b| {
            [("a", a), ("b", b)]
                .map(|(name, cpu)| json!({"name": name, "resources": {"requests": {"cpu": cpu}}}))
        };
        let pod = json!({"spec": {"containers": sized("1", "3")}, "status": {"containerStatuses": sized("3", "1")}});
        assert_eq!(costs(pod, "cpu"), [6000, 4000]);
    }

    #[test]
    fn enormous_requests_saturate() {
        let huge = json!({"resources": {"requests": {"memory": "9".repeat(100)}}});
        assert_eq!(cost(json!({"spec": {"containers": [huge, huge]}}), "memory"), i128::from(i64::MAX));
    }
}
