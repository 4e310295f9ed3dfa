//! The API objects of a simulated cluster. They become facts as real ones do, so every default is the operator's.

use muster_api::{Quantity, ResourceList, keys};
use muster_engine::{Fact, Pod};
use muster_translate::{Catalog, Kind, Seal, Translator, wire};
use serde_json::{Value, json};

use crate::job::SECOND;
use crate::{Hardware, Job, LARGE_GANG, Setup};

const GPU: &str = "nvidia.com/gpu";
const RACK: &str = "rack";
const NAMESPACE: &str = "simulation";
/// The kubelet's default.
const PODS_PER_NODE: u32 = 110;

pub fn translator() -> Translator {
    Translator::new(&[keys::SCHEDULER_NAME.into()], Catalog::empty(), Seal::new(&[]))
}

pub fn namespace(translator: &mut Translator) -> Fact {
    wire::Namespace { metadata: named(NAMESPACE.into()) }.translate(translator)
}

/// Numbers have one width, so that names sort in order. No rack has nodes of two pools.
pub fn nodes(setup: &Setup, translator: &mut Translator) -> Vec<Fact> {
    let Hardware { pools, racks } = &setup.hardware;
    let (width, mut nodes, mut rack) = (setup.hardware.nodes().to_string().len(), Vec::new(), 0);
    for pool in pools {
        for index in 0..pool.nodes {
            let mut node = wire::Node {
                metadata: named(format!("node-{:0width$}", nodes.len() + 1)),
                ..Default::default()
            };
            node.metadata.labels.extend(pool.name.iter().flat_map(|name| setup.labels_of(name)));
            if let Some(racks) = racks {
                rack += u32::from(index.is_multiple_of(racks.nodes));
                node.metadata.labels.insert(RACK.into(), rack.to_string());
            }
            node.status.allocatable =
                amounts(&[(GPU, pool.gpus_per_node), ("pods", PODS_PER_NODE.max(pool.gpus_per_node))]);
            nodes.push(node.translate(translator));
        }
    }
    nodes
}

/// What the job's pods have in common: all but name, UID, rank and age.
pub fn pod(index: usize, job: &Job, setup: &Setup, translator: &mut Translator) -> Pod {
    let Setup { hardware, declare_runtimes, faults, .. } = setup;
    // The engine breaks ties by the group's name, which thus follows the order of arrival.
    let group = format!("job-{index:08}");
    let owner =
        json!({"apiVersion": "batch/v1", "kind": "Job", "name": group, "uid": group, "controller": true});
    let runtime = ((job.duration + SECOND - 1) / SECOND).max(1);

    let mut container = wire::Container::default();
    container.resources.requests = amounts(&[(GPU, hardware.gpus_per_pod(job))]);
    let mut pod = wire::Pod::default();
    pod.spec.scheduler_name = keys::SCHEDULER_NAME.into();
    pod.spec.containers = vec![container];
    pod.spec.node_selector.extend(job.pool.iter().flat_map(|pool| setup.labels_of(pool)));
    (pod.spec.priority, pod.spec.priority_class_name) =
        (job.priority, (job.priority != 0).then(|| job.priority.to_string()));
    let meta = &mut pod.metadata;
    job.user.iter().for_each(|user| meta.annotations.set(keys::USER, user.to_string()));
    meta.namespace = NAMESPACE.into();
    meta.labels = [(keys::POD_GROUP.into(), group), (keys::QUEUE.into(), job.queue.to_string())].into();
    meta.annotations.set(keys::MIN_MEMBER, hardware.pods(job).to_string());
    let mut spec = serde_json::Map::new();
    spec.extend(declare_runtimes.then(|| ("maxRuntimeSeconds".into(), runtime.into())));
    spec.extend(
        faults.checkpoint_interval.map(|it| ("checkpointSeconds".into(), (it / SECOND).max(1).into())),
    );
    let has_spares = faults.spares > 0 && hardware.pods(job) >= LARGE_GANG;
    spec.extend(has_spares.then(|| ("recovery".into(), json!({"spares": faults.spares}))));
    let segment = |size| ("segment".into(), json!({"size": size, "topology": {"required": [RACK]}}));
    spec.extend(hardware.segment_size(job).map(segment));
    if !spec.is_empty() {
        meta.annotations.set(keys::SPEC, Value::Object(spec).to_string());
    }
    meta.owner_references.extend(serde_json::from_value(owner).ok());
    match pod.translate(translator) {
        Fact::Pod(_, Some(pod)) => *pod,
        _ => unreachable!("a pod that names Muster becomes a pod"),
    }
}

fn named(name: String) -> wire::Meta {
    wire::Meta { name, ..Default::default() }
}

fn amounts(list: &[(&str, u32)]) -> ResourceList {
    list.iter().map(|(name, amount)| (name.to_string(), Quantity::new(amount.to_string()))).collect()
}
