//! What operators and their webhooks add to a job's pods, as far as it bears on placement.

use std::collections::BTreeSet;

use muster_engine::Objects;
use serde_json::{Value, json};

use super::manifests::Manifest;

const JOB_SET: &str = "jobset.x-k8s.io/v1alpha2";
const BY_NODE_SELECTOR: &str = "alpha.jobset.sigs.k8s.io/node-selector";
const RAY_QUEUE: &str = "volcano.sh/queue-name";
const VOLCANO: &str = "volcano";

#[derive(Default)]
pub struct Remarks {
    pub notes: BTreeSet<String>,
    /// What may keep a job from starting, and is not in the rehearsal.
    pub unchecked: BTreeSet<String>,
}

/// The claims and claim templates that a controller makes for the object.
pub fn objects_for(manifest: &Manifest) -> Vec<Manifest> {
    let made = |api_version: &str, kind: &str, name: &str, spec: &Value| {
        let metadata = json!({"name": name, "namespace": manifest.text("/metadata/namespace")});
        Manifest {
            place: manifest.place.clone(),
            object: json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}),
        }
    };
    if manifest.is("resource.nvidia.com/v1beta1", "ComputeDomain") {
        let channel = json!({"name": "channel", "exactly": {"deviceClassName": "compute-domain-default-channel.nvidia.com"}});
        let (name, spec) = (
            manifest.text("/spec/channel/resourceClaimTemplate/name"),
            json!({"spec": {"devices": {"requests": [channel]}}}),
        );
        return Vec::from_iter(
            (!name.is_empty()).then(|| made("resource.k8s.io/v1", "ResourceClaimTemplate", name, &spec)),
        );
    }
    let claims = shared_claims(&manifest.object).into_iter().filter(|_| manifest.is(JOB_SET, "JobSet"));
    claims.map(|(_, claim, spec)| made("v1", "PersistentVolumeClaim", &claim, &spec)).collect()
}

/// The volume's name, the claim's name and the claim's spec, for each of a JobSet's `volumeClaimPolicies`.
fn shared_claims(set: &Value) -> Vec<(String, String, Value)> {
    let templates = items(&set["spec"]["volumeClaimPolicies"]).flat_map(|policy| items(&policy["templates"]));
    templates
        .map(|it| (name(it).to_owned(), format!("{}-{}", name(it), name(set)), it["spec"].clone()))
        .collect()
}

/// Edits the job's templates into those of the pods that it would get.
pub fn apply(job: &mut Value, objects: &Objects, scheduler_names: &[String], remarks: &mut Remarks) {
    let title = format!("{} {}", text(&job["kind"]), name(job));
    match (text(&job["apiVersion"]), text(&job["kind"])) {
        (JOB_SET, "JobSet") => to_job_set(job, &title, remarks),
        ("apps/v1", "StatefulSet") => to_stateful_pods(job, "/spec", &["template"], objects, remarks),
        (_, "LeaderWorkerSet") => to_stateful_pods(
            job,
            "/spec/leaderWorkerTemplate",
            &["leaderTemplate", "workerTemplate"],
            objects,
            remarks,
        ),
        ("ray.io/v1", _) => to_ray(job, &title, scheduler_names, remarks),
        ("kubeflow.org/v1", "MPIJob") => {
            let asked = json!({"cpu": "100m", "memory": "512Mi", "ephemeral-storage": "5Gi"});
            add_container(
                job.pointer_mut("/spec/mpiReplicaSpecs/Launcher/template"),
                "initContainers",
                "kubectl-delivery",
                requests(asked),
            );
        }
        ("kubeflow.org/v1", "PyTorchJob") if job["spec"]["pytorchReplicaSpecs"]["Master"].is_object() => {
            let asked = json!({"cpu": "50m", "memory": "10Mi"});
            add_container(
                job.pointer_mut("/spec/pytorchReplicaSpecs/Worker/template"),
                "initContainers",
                "init-pytorch",
                requests(asked),
            );
        }
        (_, "SparkApplication") => {
            let fields = [
                "/spec/driver/priorityClassName",
                "/spec/executor/priorityClassName",
                "/spec/dynamicAllocation/initialExecutors",
            ];
            let given = fields.into_iter().filter(|it| job.pointer(it).is_some());
            remarks
                .unchecked
                .extend(given.map(|it| {
                    format!("what the operator makes of {} in {title}", it[1..].replace('/', "."))
                }));
        }
        _ => {}
    }
}

fn to_job_set(set: &mut Value, title: &str, remarks: &mut Remarks) {
    let claims = shared_claims(set);
    if set.to_string().contains(BY_NODE_SELECTOR) {
        remarks.unchecked.insert(format!(
            "whether the nodes have the labels that {BY_NODE_SELECTOR} has the pods of {title} select"
        ));
    }
    let jobs = set.pointer_mut("/spec/replicatedJobs").and_then(Value::as_array_mut).into_iter().flatten();
    for pod in jobs.filter_map(|job| job.pointer_mut("/template/spec/template/spec")) {
        for (volume, claim, _) in &claims {
            let mut mounts = items(&pod["containers"])
                .chain(items(&pod["initContainers"]))
                .flat_map(|it| items(&it["volumeMounts"]));
            if mounts.any(|it| it["name"] == **volume) {
                put_named(
                    pod,
                    "volumes",
                    json!({"name": volume, "persistentVolumeClaim": {"claimName": claim}}),
                );
            }
        }
    }
}

/// Each pod gets a claim of its own, which placement cannot tell from an ephemeral volume's unless it exists already.
fn to_stateful_pods(job: &mut Value, at: &str, templates: &[&str], objects: &Objects, remarks: &mut Remarks) {
    let (namespace, own) = (text(&job["metadata"]["namespace"]).to_owned(), name(job).to_owned());
    for claim in Vec::from_iter(
        job.pointer(&format!("{at}/volumeClaimTemplates")).into_iter().flat_map(items).cloned(),
    ) {
        let prefix = format!("{}-{own}-", name(&claim));
        if objects.claims.keys().any(|(of, name)| **of == namespace && name.starts_with(&prefix)) {
            remarks
                .unchecked
                .insert(format!("where the volumes are of the claims {prefix}*, which exist already"));
        }
        let volume =
            json!({"name": name(&claim), "ephemeral": {"volumeClaimTemplate": {"spec": claim["spec"]}}});
        for template in templates {
            job.pointer_mut(&format!("{at}/{template}/spec"))
                .into_iter()
                .for_each(|pod| put_named(pod, "volumes", volume.clone()));
        }
    }
}

fn to_ray(job: &mut Value, title: &str, scheduler_names: &[String], remarks: &mut Remarks) {
    let queue = job["metadata"]["labels"][RAY_QUEUE].as_str().map(String::from);
    let by_volcano = queue.as_ref().filter(|_| scheduler_names.iter().any(|it| it == VOLCANO));
    let label = format!("the label {RAY_QUEUE} of {title}");
    _ = match (&queue, by_volcano) {
        (_, Some(_)) => remarks.notes.insert(format!(
            "{label} counts only if KubeRay runs with --batch-scheduler=volcano, as is supposed here"
        )),
        (Some(_), None) => remarks
            .unchecked
            .insert(format!("{label}; if Muster answers to volcano, give --scheduler-name volcano")),
        (None, None) => false,
    };
    let has_submitter = job["spec"]["submissionMode"] == "SidecarMode";
    let at = if job["kind"] == "RayJob" { "/spec/rayClusterSpec" } else { "/spec" };
    let Some(cluster) = job.pointer_mut(at) else { return };
    let (autoscales, options) =
        (cluster["enableInTreeAutoscaling"] == true, cluster["autoscalerOptions"]["resources"].clone());
    let autoscaler =
        if options.is_null() { requests(json!({"cpu": "500m", "memory": "512Mi"})) } else { options };
    let submitter = requests(json!({"cpu": "500m", "memory": "200Mi"}));
    for (_, name, resources) in
        [(autoscales, "autoscaler", autoscaler), (has_submitter, "ray-job-submitter", submitter)]
            .into_iter()
            .filter(|it| it.0)
    {
        add_container(cluster.pointer_mut("/headGroupSpec/template"), "containers", name, resources);
    }
    let workers = (0..items(&cluster["workerGroupSpecs"]).count())
        .map(|index| format!("/workerGroupSpecs/{index}/template"));
    for worker in workers.clone() {
        add_container(
            cluster.pointer_mut(&worker),
            "initContainers",
            "wait-gcs-ready",
            requests(json!({"cpu": "200m", "memory": "256Mi"})),
        );
    }
    for (path, queue) in
        workers.chain(["/headGroupSpec/template".into()]).filter_map(|path| Some((path, by_volcano?)))
    {
        let patch = json!({"metadata": {"annotations": {"scheduling.volcano.sh/queue-name": queue}}, "spec": {"schedulerName": VOLCANO}});
        cluster.pointer_mut(&path).into_iter().for_each(|template| merge(template, &patch));
    }
}

fn requests(amounts: Value) -> Value {
    json!({"requests": amounts})
}

/// It has the first container's image, which a dry run is sure to accept.
fn add_container(template: Option<&mut Value>, list: &str, name: &str, resources: Value) {
    if let Some(pod) = template.and_then(|it| it.get_mut("spec")) {
        put_named(
            pod,
            list,
            json!({"name": name, "image": pod["containers"][0]["image"], "resources": resources}),
        );
    }
}

/// Adds the item to the object's list, in place of any with its name.
fn put_named(object: &mut Value, list: &str, item: Value) {
    let others = Vec::from_iter(items(&object[list]).filter(|it| it["name"] != item["name"]).cloned());
    object
        .as_object_mut()
        .into_iter()
        .for_each(|it| _ = it.insert(list.into(), others.iter().chain([&item]).cloned().collect()));
}

/// As a strategic merge patch does: objects merge by key, lists of named items by name, and other lists are replaced.
pub fn merge(target: &mut Value, patch: &Value) {
    match (target, patch) {
        (_, Value::Null) => {}
        (Value::Object(fields), Value::Object(patch)) => patch
            .iter()
            .filter(|(_, it)| !it.is_null())
            .for_each(|(key, it)| merge(fields.entry(key).or_insert(Value::Null), it)),
        (Value::Array(old), Value::Array(new)) if new.iter().all(|it| it["name"].is_string()) => {
            for item in new {
                match old.iter_mut().find(|it| it["name"] == item["name"]) {
                    Some(old) => merge(old, item),
                    None => old.push(item.clone()),
                }
            }
        }
        (target, patch) => *target = patch.clone(),
    }
}

pub fn items(list: &Value) -> std::slice::Iter<'_, Value> {
    list.as_array().map_or(&[][..], Vec::as_slice).iter()
}

fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
