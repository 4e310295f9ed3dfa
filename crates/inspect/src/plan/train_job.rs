//! The JobSet that Kubeflow Trainer makes of a TrainJob and its runtime.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::additions::{items, merge};
use super::manifests::Manifest;
use super::pods::child;

const STEP: &str = "trainer.kubeflow.org/trainjob-ancestor-step";
/// The name of the trainer's container, and of the replicated job that has the workers.
const NODE: &str = "node";

pub fn job_set(job: &Manifest, runtime: &Value) -> Result<Manifest> {
    let (spec, policy, mut template) =
        (&job.object["spec"], &runtime["spec"]["mlPolicy"], runtime["spec"]["template"].clone());
    patches(spec).iter().for_each(|patch| merge(&mut template, patch));
    let mut set = child(job, "jobset.x-k8s.io/v1alpha2", "JobSet", &template);
    let jobs = set.object.pointer_mut("/spec/replicatedJobs").and_then(Value::as_array_mut);
    let jobs = jobs.context("its runtime has no replicatedJobs")?;
    let workers = jobs.iter().position(|it| it["name"] == NODE);
    let trainer =
        jobs.iter().position(|it| it["template"]["metadata"]["labels"][STEP] == "trainer").or(workers);
    let trainer = trainer
        .with_context(|| format!("its runtime has no replicated job with the label {STEP}: trainer"))?;

    let (asked, resources) = (spec["trainer"]["numNodes"].as_u64(), &spec["trainer"]["resourcesPerNode"]);
    let by_policy = policy["numNodes"].as_u64().unwrap_or(1);
    // With MPI the trainer is the launcher, and the number of nodes is that of its workers.
    match workers.filter(|it| policy["mpi"].is_object() && *it != trainer) {
        Some(workers) => {
            let is_node_too = policy["mpi"]["runLauncherAsNode"] == true;
            let count = asked.map(|it| it.saturating_sub(is_node_too.into()).max(1));
            resize(&mut jobs[trainer], Some(by_policy), resources);
            resize(&mut jobs[workers], count, if is_node_too { resources } else { &Value::Null });
        }
        None => resize(&mut jobs[trainer], Some(asked.unwrap_or(by_policy)), resources),
    }
    Ok(set)
}

fn resize(job: &mut Value, pods: Option<u64>, resources: &Value) {
    let containers = &job["template"]["spec"]["template"]["spec"]["containers"];
    let name = items(containers).find(|it| it["name"] == NODE).unwrap_or(&containers[0])["name"].clone();
    let pod = json!({"spec": {"containers": [{"name": name, "resources": resources}]}});
    merge(
        job,
        &json!({"replicas": pods.map(|_| 1), "template": {"spec": {"parallelism": pods, "completions": pods, "template": pod}}}),
    );
}

/// The job's changes to its runtime's template, in each of the forms that versions of Trainer have had.
fn patches(spec: &Value) -> Vec<Value> {
    let to_pods = |change: &Value, pod: Value| {
        let job = |it: &Value| json!({"name": it["name"], "template": {"spec": {"template": pod}}});
        json!({"spec": {"replicatedJobs": Value::from_iter(items(&change["targetJobs"]).map(job))}})
    };
    let of_specs = items(&spec["podSpecOverrides"]).map(|it| {
        let mut pod = it.clone();
        pod.as_object_mut().map(|it| it.remove("targetJobs"));
        to_pods(it, json!({"spec": pod}))
    });
    let of_templates = items(&spec["podTemplateOverrides"])
        .map(|it| to_pods(it, json!({"metadata": it["metadata"], "spec": it["spec"]})));
    let of_runtime = items(&spec["runtimePatches"]).map(|it| it["trainingRuntimeSpec"]["template"].clone());
    let own = json!({"metadata": {"labels": spec["labels"], "annotations": spec["annotations"]}});
    of_specs.chain(of_templates).chain(of_runtime).chain([own]).collect()
}
