//! Reads a gang from the job that owns its pods.

mod digest;
mod job;
mod job_set;
mod leader_worker_set;
mod mpi_job;
mod outline;
mod pytorch_job;
mod ray;
mod spark;
mod stateful_set;
mod table;
mod volcano_job;

pub(crate) use digest::{Part, Tags, Workload};
pub(crate) use job::INDEX as JOB_INDEX;
pub use outline::{Outline, Role};
use serde_json::Value;
pub use table::WorkloadKind;

use crate::field::Field;

pub(crate) const ANNOTATIONS: &[&str] =
    &[job_set::EXCLUSIVE, job_set::BY_NODE_SELECTOR, leader_worker_set::EXCLUSIVE];

/// The error names the field.
pub fn outline(kind: &WorkloadKind, job: &Value) -> Result<Outline, String> {
    let job = Field::root(job);
    let mut outline = kind.outline(&job)?;
    let refine = match (kind.api_version.as_str(), kind.kind.as_str()) {
        ("batch/v1", "Job") => job::refine,
        ("apps/v1", "StatefulSet") => stateful_set::refine,
        ("jobset.x-k8s.io/v1alpha2", "JobSet") => job_set::refine,
        ("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet") => leader_worker_set::refine,
        ("kubeflow.org/v1", "PyTorchJob") => pytorch_job::refine,
        ("kubeflow.org/v2beta1", "MPIJob") => mpi_job::refine,
        ("ray.io/v1", "RayCluster") => ray::refine_cluster,
        ("ray.io/v1", "RayJob") => ray::refine_job,
        ("sparkoperator.k8s.io/v1beta2", "SparkApplication") => spark::refine,
        ("batch.volcano.sh/v1alpha1", "Job") => volcano_job::refine,
        _ => return Ok(outline),
    };
    refine(&job, &mut outline)?;
    Ok(outline)
}
