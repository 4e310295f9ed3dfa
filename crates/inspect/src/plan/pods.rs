//! The objects that controllers would make for a job.

use std::ops::Range;

use anyhow::{Result, anyhow, ensure};
use muster_api::keys;
use muster_api::limits::MAX_MEMBERS;
use muster_translate::workloads::{self, WorkloadKind};
use serde_json::{Value, json};

use super::additions::{items, merge};
use super::manifests::Manifest;

const LEADER_WORKER_SET_KEY: &str = "leaderworkerset.sigs.k8s.io/group-key";

/// Pods that are alike.
pub struct Batch {
    pub pod: Value,
    /// What is merged in after the dry run. An operator's webhook would refuse a pod that has its label and not all else.
    pub patch: Value,
    /// The numbers that end their names, and so give their ranks.
    pub indexes: Range<u32>,
}

pub fn owned_by(owner: &Value) -> Value {
    json!([{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"], "controller": true}])
}

/// Late members are left out, as the engine holds room for those by itself.
pub fn of_job(kind: &WorkloadKind, job: &Value) -> Result<Vec<Batch>> {
    let outline = workloads::outline(kind, job).map_err(|problem| anyhow!(problem))?;
    ensure!(
        !outline.roles.is_empty(),
        "it has no pod templates that Muster knows; plan one of its pods instead"
    );
    let (replica_label, replicas) = outline.replicas.unwrap_or(("", 1));
    let total =
        outline.roles.iter().map(|role| u64::from(role.size)).sum::<u64>().saturating_mul(replicas.into());
    ensure!(total <= MAX_MEMBERS.into(), "it has {total} pods, and the limit is {MAX_MEMBERS}");

    let name = job["metadata"]["name"].as_str().unwrap_or_default();
    let mut batches = Vec::new();
    for role in outline.roles.iter().filter(|role| role.size > 0 && !role.is_late) {
        ensure!(
            role.template["spec"].is_object(),
            "role {} has no pod template",
            role.name.as_deref().unwrap_or(name)
        );
        for replica in 0..replicas {
            let mut labels = role.template["metadata"]["labels"].as_object().cloned().unwrap_or_default();
            role.name.iter().for_each(|role| _ = labels.entry(keys::ROLE).or_insert(role.as_str().into()));
            labels.extend(outline.replicas.map(|_| (replica_label.into(), replica.to_string().into())));
            let parts =
                [Some(name.to_owned()), outline.replicas.map(|_| replica.to_string()), role.name.clone()];
            let metadata = json!({
                "name": Vec::from_iter(parts.into_iter().flatten()).join("-"),
                "namespace": job["metadata"]["namespace"],
                "labels": labels,
                "annotations": role.template["metadata"]["annotations"].as_object().cloned().unwrap_or_default(),
                "ownerReferences": owned_by(job),
            });
            let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": role.template["spec"]});
            role.shuns.iter().for_each(|term| keep_apart(&mut pod, json!(term)));
            if let (Some(domain), "LeaderWorkerSet") = (&outline.settings.domain, &*kind.kind) {
                keep_replica_apart(&mut pod, replica, domain);
            }
            let own = Value::from_iter(kind.name_label.iter().map(|key| (key.clone(), name)));
            let patch = json!({"metadata": {"labels": own}});
            batches.push(Batch {
                pod,
                patch,
                indexes: role.first_index..role.first_index.saturating_add(role.size),
            });
        }
    }
    Ok(batches)
}

/// As the webhook does for a LeaderWorkerSet with exclusive topology.
fn keep_replica_apart(pod: &mut Value, replica: u32, domain: &str) {
    let (key, own) = (LEADER_WORKER_SET_KEY, format!("plan-{replica}"));
    merge(pod, &json!({"metadata": {"labels": {key: own}}}));
    let tests =
        json!([{"key": key, "operator": "Exists"}, {"key": key, "operator": "NotIn", "values": [own]}]);
    keep_apart(pod, json!({"labelSelector": {"matchExpressions": tests}, "topologyKey": domain}));
}

fn keep_apart(pod: &mut Value, term: Value) {
    let field = "requiredDuringSchedulingIgnoredDuringExecution";
    let terms =
        Value::from_iter(items(&pod["spec"]["affinity"]["podAntiAffinity"][field]).cloned().chain([term]));
    merge(pod, &json!({"spec": {"affinity": {"podAntiAffinity": {field: terms}}}}));
}

pub fn child(parent: &Manifest, api_version: &str, kind: &str, template: &Value) -> Manifest {
    let mut metadata = parent.object["metadata"].clone();
    for field in ["labels", "annotations"] {
        let own =
            template["metadata"][field].as_object().into_iter().chain(metadata[field].as_object()).flatten();
        metadata[field] = own.map(|(key, value)| (key.clone(), value.clone())).collect();
    }
    Manifest {
        place: parent.place.clone(),
        object: json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": template["spec"]}),
    }
}

pub fn job_of_cron_job(cron_job: &Manifest) -> Manifest {
    child(cron_job, "batch/v1", "Job", &cron_job.object["spec"]["jobTemplate"])
}

pub fn cluster_of_ray_service(service: &Manifest) -> Manifest {
    child(service, "ray.io/v1", "RayCluster", &json!({"spec": service.object["spec"]["rayClusterConfig"]}))
}
