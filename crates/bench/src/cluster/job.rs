//! A job's objects, as each scheduler wants them.

use anyhow::{Context, Result};
use muster_api::keys;
use muster_local::Api;
use muster_local::objects::{self, GPU, PODS};
use serde_json::{Value, json};

pub const JOB_LABEL: &str = "batch.kubernetes.io/job-name";
const JOBS: &str = "/apis/batch/v1/namespaces/default/jobs";
const CORES_PER_POD: usize = 8;
const GIB_PER_POD: usize = 64;

/// Whose PodGroups are used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Muster,
    Volcano,
    Coscheduling,
}

impl Protocol {
    fn api_version(self) -> &'static str {
        match self {
            Self::Muster => "muster.dev/v1alpha1",
            Self::Volcano => "scheduling.volcano.sh/v1beta1",
            Self::Coscheduling => "scheduling.x-k8s.io/v1alpha1",
        }
    }

    pub fn pod_groups(self) -> String {
        format!("/apis/{}/namespaces/default/podgroups", self.api_version())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A Job's pods, which need not start together.
    Lone,
    /// A Job's pods, which must.
    Gang,
    /// A gang of pods that no controller owns.
    Bare,
}

/// Pods of one GPU each.
#[derive(Clone)]
pub struct Job {
    pub name: String,
    pub size: usize,
    pub kind: Kind,
    pub protocol: Protocol,
    pub env_bytes: usize,
}

impl Job {
    pub fn gang(number: usize, size: usize, protocol: Protocol) -> Self {
        Self { name: format!("job-{number:05}"), size, kind: Kind::Gang, protocol, env_bytes: 0 }
    }

    pub fn pod_name(&self, index: usize) -> String {
        format!("{}-{index}", self.name)
    }

    /// Creates all that comes before its pods, and returns those.
    pub async fn declare(&self, api: &Api) -> Result<impl Iterator<Item = Value>> {
        let mut template = self.template();
        if self.kind != Kind::Bare {
            let spec = json!({"parallelism": self.size, "template": {"spec": template["spec"]}});
            let job = api.create(JOBS, &json!({"metadata": {"name": self.name}, "spec": spec})).await?;
            let uid = job["metadata"]["uid"].as_str().context("the Job has no UID")?;
            template["metadata"]["labels"]["batch.kubernetes.io/controller-uid"] = uid.into();
            template = objects::owned(template, &self.name, uid);
        }
        if let Some(spec) = self.group_spec() {
            let (version, metadata) = (self.protocol.api_version(), json!({"name": self.name}));
            let group =
                json!({"apiVersion": version, "kind": "PodGroup", "metadata": metadata, "spec": spec});
            api.create(&self.protocol.pod_groups(), &group).await?;
            let (field, key) = match self.protocol {
                Protocol::Muster => ("labels", keys::POD_GROUP),
                Protocol::Volcano => ("annotations", "scheduling.k8s.io/group-name"),
                Protocol::Coscheduling => ("labels", "scheduling.x-k8s.io/pod-group"),
            };
            template["metadata"][field][key] = self.name.as_str().into();
        }
        Ok((0..self.size).map(move |index| {
            let mut pod = template.clone();
            pod["metadata"]["name"] = self.pod_name(index).into();
            if self.env_bytes > 0 {
                let value = format!("{}{}", self.pod_name(index), "x".repeat(self.env_bytes));
                pod["spec"]["containers"][0]["env"] = json!([{"name": "DATA", "value": value}]);
            }
            pod
        }))
    }

    pub async fn submit(&self, api: &Api) -> Result<()> {
        api.create_all(PODS, self.declare(api).await?).await
    }

    /// Of a job of the kind `Gang`.
    pub async fn delete(&self, api: &Api) -> Result<()> {
        let at_once = json!({"gracePeriodSeconds": 0});
        let delete =
            async |index| api.delete_with(&format!("{PODS}/{}", self.pod_name(index)), &at_once).await;
        futures::future::try_join_all((0..self.size).map(delete)).await?;
        api.delete(&format!("{}/{}", self.protocol.pod_groups(), self.name)).await?;
        api.delete(&format!("{JOBS}/{}", self.name)).await
    }

    fn template(&self) -> Value {
        let mut pod = objects::pod("", "", 1);
        pod["metadata"]["labels"][JOB_LABEL] = self.name.as_str().into();
        pod["spec"]["containers"][0]["resources"]["limits"] = resources(1);
        pod
    }

    fn group_spec(&self) -> Option<Value> {
        let size = self.size;
        match (self.protocol, self.kind) {
            // Volcano places no pod without a group. Its controller makes one like this for each owner.
            (Protocol::Volcano, Kind::Lone) => {
                Some(json!({"minMember": 1, "minResources": resources(1), "queue": "default"}))
            }
            (_, Kind::Lone) => None,
            (Protocol::Muster, _) => Some(json!({"minMember": size})),
            (Protocol::Volcano, _) => {
                Some(json!({"minMember": size, "minResources": resources(size), "queue": "default"}))
            }
            // Its members wait for the last of them only this long.
            (Protocol::Coscheduling, _) => Some(
                json!({"minMember": size, "minResources": resources(size), "scheduleTimeoutSeconds": (size / 10).max(10)}),
            ),
        }
    }
}

fn resources(pods: usize) -> Value {
    json!({GPU: pods.to_string(), "cpu": (pods * CORES_PER_POD).to_string(), "memory": format!("{}Gi", pods * GIB_PER_POD)})
}
