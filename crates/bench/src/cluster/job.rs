//! A job's objects, as each scheduler wants them.

use anyhow::{Context, Result};
use muster_api::keys;
use muster_local::Api;
use muster_local::objects::{self, GPU, PODS};
use serde_json::{Value, json};

use super::RACK_LABEL;

pub const JOB_LABEL: &str = "batch.kubernetes.io/job-name";
pub const NATIVE_API: &str = "scheduling.k8s.io/v1beta1";
const JOBS: &str = "/apis/batch/v1/namespaces/default/jobs";
const CORES_PER_POD: usize = 8;
const GIB_PER_POD: usize = 64;
const PODS_PER_SEGMENT: usize = 16;

/// Whose PodGroups are used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Muster,
    /// Kubernetes' own.
    Native,
    Volcano,
    Kai,
}

impl Protocol {
    fn api_version(self) -> &'static str {
        match self {
            Self::Muster => "muster.dev/v1alpha1",
            Self::Volcano => "scheduling.volcano.sh/v1beta1",
            Self::Native => NATIVE_API,
            Self::Kai => "scheduling.run.ai/v2alpha2",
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
    /// A gang whose pods go in segments, each in one rack. Only Muster is given it.
    Segments,
    /// A gang of a kind that no scheduler reads, so that its pods are simply deleted when it is evicted.
    Custom,
}

/// Pods of one GPU each.
#[derive(Clone)]
pub struct Job {
    pub name: String,
    pub size: usize,
    pub kind: Kind,
    pub protocol: Protocol,
    pub env_bytes: usize,
    /// Its queue, and its user.
    pub tenant: Option<(String, String)>,
}

impl Job {
    pub fn gang(number: usize, size: usize, protocol: Protocol) -> Self {
        Self {
            name: format!("job-{number:05}"),
            size,
            kind: Kind::Gang,
            protocol,
            env_bytes: 0,
            tenant: None,
        }
    }

    pub fn pod_name(&self, index: usize) -> String {
        format!("{}-{index}", self.name)
    }

    /// Creates all that comes before its pods, and returns those.
    pub async fn declare(&self, api: &Api) -> Result<impl Iterator<Item = Value>> {
        let mut template = self.template();
        if self.kind == Kind::Custom {
            template = objects::owned(template, &self.name, &self.name);
        } else if self.kind != Kind::Bare {
            let spec = json!({"parallelism": self.size, "template": {"spec": template["spec"]}});
            let job = api.create(JOBS, &json!({"metadata": {"name": self.name}, "spec": spec})).await?;
            let uid = job["metadata"]["uid"].as_str().context("the Job has no UID")?;
            template["metadata"]["labels"]["batch.kubernetes.io/controller-uid"] = uid.into();
            let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": self.name, "uid": uid, "controller": true});
            template["metadata"]["ownerReferences"] = json!([owner]);
        }
        if let Some(spec) = self.group_spec() {
            let (version, metadata) = (self.protocol.api_version(), json!({"name": self.name}));
            let group =
                json!({"apiVersion": version, "kind": "PodGroup", "metadata": metadata, "spec": spec});
            api.create(&self.protocol.pod_groups(), &group).await?;
            let place = match self.protocol {
                Protocol::Muster => &mut template["metadata"]["labels"][keys::POD_GROUP],
                Protocol::Native => &mut template["spec"]["schedulingGroup"]["podGroupName"],
                Protocol::Volcano => &mut template["metadata"]["annotations"]["scheduling.k8s.io/group-name"],
                Protocol::Kai => &mut template["metadata"]["annotations"]["pod-group-name"],
            };
            *place = self.name.as_str().into();
        }
        Ok((0..self.size).map(move |index| {
            let mut pod = template.clone();
            pod["metadata"]["name"] = self.pod_name(index).into();
            pad(&mut pod, self.env_bytes);
            pod
        }))
    }

    pub async fn submit(&self, api: &Api) -> Result<()> {
        api.create_all(PODS, self.declare(api).await?).await
    }

    /// For a gang. Some of its pods may have been evicted.
    pub async fn delete(&self, api: &Api) -> Result<()> {
        let at_once = json!({"gracePeriodSeconds": 0});
        let delete = async |index| {
            let deleted = api.delete_with(&format!("{PODS}/{}", self.pod_name(index)), &at_once).await;
            deleted.or_else(|error| if error.to_string().contains("not found") { Ok(()) } else { Err(error) })
        };
        futures::future::try_join_all((0..self.size).map(delete)).await?;
        api.delete(&format!("{}/{}", self.protocol.pod_groups(), self.name)).await?;
        if self.kind == Kind::Custom { Ok(()) } else { api.delete(&format!("{JOBS}/{}", self.name)).await }
    }

    fn template(&self) -> Value {
        let mut pod = objects::pod("", "", 1);
        pod["metadata"]["labels"][JOB_LABEL] = self.name.as_str().into();
        pod["spec"]["containers"][0]["resources"]["limits"] = resources(1);
        if let Some((_, user)) = &self.tenant {
            pod["metadata"]["annotations"][keys::USER] = user.as_str().into();
            // There is no kubelet to remove a victim.
            pod["spec"]["terminationGracePeriodSeconds"] = 0.into();
        }
        pod
    }

    fn group_spec(&self) -> Option<Value> {
        // Volcano and KAI place no pod without a group. Their controllers make one of this size for each owner.
        let size = if self.kind == Kind::Lone { 1 } else { self.size };
        let queue = self.tenant.as_ref().map_or("default", |(queue, _)| queue);
        Some(match (self.protocol, self.kind) {
            (Protocol::Volcano, _) => {
                json!({"minMember": size, "minResources": resources(size), "queue": queue})
            }
            (Protocol::Kai, _) => json!({"minMember": size, "queue": queue}),
            (_, Kind::Lone) => return None,
            (Protocol::Muster, Kind::Segments) => {
                json!({"minMember": size, "segment": {"size": PODS_PER_SEGMENT, "topology": {"required": [RACK_LABEL]}}})
            }
            (Protocol::Muster, _) => json!({"minMember": size, "queue": queue}),
            (Protocol::Native, _) => json!({"schedulingPolicy": {"gang": {"minCount": size}}}),
        })
    }
}

fn resources(pods: usize) -> Value {
    json!({GPU: pods.to_string(), "cpu": (pods * CORES_PER_POD).to_string(), "memory": format!("{}Gi", pods * GIB_PER_POD)})
}

/// Gives the pod an environment of this size, which no other pod has.
pub fn pad(pod: &mut Value, env_bytes: usize) {
    if env_bytes > 0 {
        let value = format!("{}{}", pod["metadata"]["name"], "x".repeat(env_bytes));
        pod["spec"]["containers"][0]["env"] = json!([{"name": "DATA", "value": value}]);
    }
}
