//! The fields of a pod that decide its group.

use muster_engine::{Labels, Name, Owner};

use crate::wire;

/// The labels in which job operators name a pod's role.
pub const ROLE_LABELS: [&str; 7] = [
    "training.kubeflow.org/replica-type",
    "training.kubeflow.org/job-role",
    "jobset.sigs.k8s.io/replicatedjob-name",
    "ray.io/node-type",
    "spark-role",
    "volcano.sh/task-spec",
    "paddle-res-type",
];

/// All that grouping reads of a pod.
pub struct Clues<'a> {
    pub labels: &'a Labels,
    pub annotations: &'a wire::Annotations,
    pub controller: Option<&'a Owner>,
    pub scheduler: &'a str,
    /// The name of the PodGroup of Kubernetes' own that the pod is in.
    pub native_group: Option<&'a str>,
    /// The group that the pod was bound in.
    pub bound_in: Option<&'a Name>,
}

impl<'a> Clues<'a> {
    pub fn label(&self, key: &str) -> Option<&'a str> {
        self.labels.get(key).map(|value| &**value).filter(|value| !value.is_empty())
    }

    pub fn annotation(&self, key: &str) -> Option<&'a str> {
        self.annotations.get(key).filter(|value| !value.is_empty())
    }
}
