//! What a pod costs, by kube-scheduler's formula.

use muster_api::{Quantity, ResourceList};
use muster_engine::{Resource, Resources};

use super::amounts;
use crate::wire::{Container, Pod};

pub fn of(pod: &Pod) -> Resources {
    let mut total = Resources::default();
    for container in &pod.spec.containers {
        total.add(&while_resizing(pod, container), 1);
    }

    // Each init container runs beside the sidecars that were started before it.
    let mut sidecars = Resources::default();
    let mut init_peak = Resources::default();
    for container in &pod.spec.init_containers {
        if container.is_sidecar() {
            sidecars.add(&while_resizing(pod, container), 1);
        } else {
            let mut together = read(&container.resources.requests);
            together.add(&sidecars, 1);
            init_peak.raise_to(&together);
        }
    }
    total.add(&sidecars, 1);
    total.raise_to(&init_peak);

    let pod_level = read(&pod.spec.resources.requests);
    for name in pod.spec.resources.requests.keys() {
        if name == "cpu" || name == "memory" || name.starts_with("hugepages-") {
            let resource = Resource::named(name);
            total.set(&resource, pod_level.get(&resource));
        }
    }
    total.add(&read(&pod.spec.overhead), 1);

    let mut requests = amounts::round_up(&total);
    requests.set(&Resource::Pods, 1);
    requests
}

/// The larger of what is asked and what the kubelet has granted, unless it has refused the ask for good.
fn while_resizing(pod: &Pod, container: &Container) -> Resources {
    let asked = read(&container.resources.requests);
    let mut statuses = pod.status.container_statuses.iter().chain(&pod.status.init_container_statuses);
    let status = statuses.find(|status| status.name == container.name);
    let Some((status, actual)) = status.and_then(|status| Some((status, status.resources.as_ref()?))) else {
        return asked;
    };
    let mut granted = read(&actual.requests);
    granted.raise_to(&read(&status.allocated_resources));
    if pod.status.condition("PodResizePending", "True").is_none_or(|pending| pending.reason != "Infeasible") {
        granted.raise_to(&asked);
    }
    granted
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
        of(&serde_json::from_value(pod).unwrap()).get(&Resource::named(resource))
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
    fn enormous_requests_saturate() {
        let huge = json!({"resources": {"requests": {"memory": "9".repeat(100)}}});
        assert_eq!(cost(json!({"spec": {"containers": [huge, huge]}}), "memory"), i128::from(i64::MAX));
    }
}
